"""Choosing a train share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.frames import show_group
from eval_toolkit.core.seeds import stream
from eval_toolkit.inference.results import report_counts
from eval_toolkit.tables.evidence import Evidence
from eval_toolkit.tables.read import numbers_in
from eval_toolkit.tables.schema import RATIOS, UNDEFINED
from eval_toolkit.tables.scores import ScoreTable

_N_DRAWS = 4000


def _expected_errors(
    ratios: Array, means: Array, variances: Array, greater: bool | None = None
) -> tuple[Array, Array, Array]:
    """The bias, spread and root mean squared error of one hold-out score at each train share.

    The ratios run along the last axis.
    """
    shortfall = 1 / ratios - 1
    centred = shortfall - shortfall.mean()
    slope = (means - means[..., :1]) @ centred / (centred @ centred)
    if greater is not None:
        # Less data is never better, so a slope that says so is noise.
        slope = np.minimum(slope, 0) if greater else np.maximum(slope, 0)
    bias = np.multiply.outer(slope, shortfall)
    # Re-splitting one data set shows only about r of the variance of sampling a test part.
    spread = np.sqrt(variances / ratios)
    return bias, spread, np.hypot(bias, spread)


def _as_good(
    ratios: Array, means: Array, variances: Array, counts: Array, greater: bool | None, best: int
) -> Array:
    """Which ratios match `best` in at least 1 in 40 of the means and variances that fit."""
    random, shape = stream(0, "as_good"), (_N_DRAWS, len(ratios))
    drawn = variances * (counts - 1) / random.chisquare(counts - 1, shape)
    shifted = means + np.sqrt(drawn / counts) * random.standard_normal(shape)
    errors = _expected_errors(ratios, shifted, drawn, greater)[2]
    return np.asarray((errors <= errors[:, [best]]).mean(axis=0) >= 0.025)


def _rows(key: dict[str, Any], scores: Evidence, ratios: Array) -> list[dict[str, Any]]:
    values = pd.Series(scores.values).groupby(ratios)
    counts, sizes = values.count(), values.size()
    if len(counts) < 2 or counts.min() < 2:
        raise SplitError(
            f"The scores{show_group(key)} need at least 2 ratios with at least 2 defined scores "
            f"each, but have {counts.to_dict()}. Add ratios, or raise n_repeats."
        )
    seen = counts.index.to_numpy(), values.mean().to_numpy(), values.var().to_numpy()
    greater = scores.greater_is_better
    bias, spread, error = _expected_errors(*seen, greater)
    best = int(error.argmin())
    as_good = _as_good(*seen, counts.to_numpy(), greater, best)
    columns = (*seen[:2], bias, spread, error, np.arange(len(error)) == best, as_good)
    return [
        {"key": key, **dict(zip(RATIOS, row, strict=True)), UNDEFINED: undefined}
        for undefined, *row in zip(sizes - counts, *columns, strict=True)
    ]


def recommend_ratio(
    scores: pd.DataFrame, *, part: str = "test", by: str | Iterable[str] = ()
) -> pd.DataFrame:
    """Which train share gives the best estimate of the score of a model fitted on all rows?

    A small train part biases the score, and a small test part makes it noisy. This weighs the two
    from repeated hold-out scores at several ratios.

    Args:
        scores: A score table of repeated hold-out folds, with the tag `ratio`.
        part: The part whose scores to use.
        by: Columns to choose within.

    Returns:
        One row per model, metric, `by` group and ratio: `ratio`, `estimate` (the mean score),
        `bias, spread, expected_error, recommended`, `as_good` (whether these scores cannot tell it
        from the recommended one) and `n_undefined`.

    Raises:
        SplitError: Unless each group has at least 2 ratios with 2 scores each.

    Examples:
        >>> values = [0.69, 0.71, 0.77, 0.79, 0.72, 0.86]
        >>> scores = pd.DataFrame({"ratio": [0.5, 0.5, 0.8, 0.8, 0.9, 0.9], "value": values})
        >>> recommend_ratio(scores)[["ratio", "expected_error", "recommended"]].round(2)
           ratio  expected_error  recommended
        0    0.5            0.10        False
        1    0.8            0.03         True
        2    0.9            0.10        False
    """
    table = ScoreTable(scores, part, by, ["ratio"]).checked()
    scores = table.table
    if "subset" in scores and scores["subset"].notna().any():
        raise SplitError(
            "These scores come from folds inside one side of a split (column 'subset'). "
            "recommend_ratio takes hold-out scores: score the ratio splitter's own folds."
        )
    ratios = numbers_in(scores, "ratio")
    if not ((ratios > 0) & (ratios < 1)).all():
        raise SplitError("Column 'ratio' must hold train shares strictly between 0 and 1.")
    results = [
        row
        for key, rows in table.groups()
        for row in _rows(key, table.scores(rows, "unknown"), ratios[rows])
    ]
    return report_counts(results, table.keys, [*RATIOS, UNDEFINED])

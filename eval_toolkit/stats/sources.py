"""Statistics in which the source, and not the score, is the unit."""

import math
from collections.abc import Iterable

import pandas as pd

from eval_toolkit._base.arguments import check_probability
from eval_toolkit.errors import SplitError, warn
from eval_toolkit.stats._samples import corrected_t
from eval_toolkit.stats._selection import (
    numbers_in,
    select,
    source_means,
    source_overlap,
    summarise,
)


def source_interval(
    scores: pd.DataFrame,
    *,
    source: str = "held_out",
    part: str = "test",
    by: str | Iterable[str] = (),
    level: float = 0.95,
    corrected: bool = False,
) -> pd.DataFrame:
    """How well does the model do on average over sources, and at one new source?

    Scores are averaged within each source first, so seeds never count as more sources. When a
    fold holds out several sources, the new-source interval is NaN, with a warning.

    The folds' models share most of their training sources, so with fewer than about ten sources
    the intervals are somewhat too narrow. `corrected=True` widens them for that, by applying
    Nadeau and Bengio's correction to sources.

    Returns:
        One row per model, metric and `by` group: `estimate, low, high` for the average,
        `prediction_low, prediction_high` for one new source, `n` sources, and `n_undefined`.

    Examples:
        >>> scores = pd.DataFrame({"held_out": list("abcd"), "value": [0.81, 0.71, 0.90, 0.77]})
        >>> source_interval(scores).round(2)
           estimate   low  high  prediction_low  prediction_high  n  n_undefined
        0       0.8  0.67  0.92            0.51             1.08  4            0
    """
    level = check_probability("level", level, 0.95)
    scores, keys = select(scores, part, by, [source])
    count_col = str(source).replace("held_out", "n_held_out")
    count_col = count_col if count_col != source else "n_held_out"

    def pools_sources(rows: pd.DataFrame) -> bool:
        return count_col in rows and bool((numbers_in(rows, count_col) > 1).any())

    def summary(group: pd.DataFrame) -> tuple[float, ...]:
        means = source_means(group, source)
        overlap = source_overlap(len(means)) if corrected else 0.0
        average = corrected_t(means, overlap)
        # One new source adds its own variance to that of the average.
        new = corrected_t(means, overlap + 1).interval(level)
        new = (math.nan, math.nan) if pools_sources(group) else new
        return average.estimate, *average.interval(level), *new, len(means)

    columns = ["estimate", "low", "high", "prediction_low", "prediction_high", "n"]
    table = summarise(scores, keys, columns, summary, source)
    if pools_sources(scores):
        warn(
            f"Some folds hold out several sources ({count_col} > 1). Their scores are averages, "
            "so the interval for one new source would be too narrow, and is NaN. "
            "Pass k=None to hold out each source in turn."
        )
    return table


def variance_components(
    scores: pd.DataFrame,
    *,
    source: str = "held_out",
    part: str = "test",
    by: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Would more seeds help? Only if `within_fold` is large beside `between_folds`.

    With k sources and R seeds, the variance of the mean score is
    `(between_folds + within_fold / R) / k`. Seeds share their test rows, so `between_folds`
    includes the noise of sampling those rows, and is no measure of shift.

    Returns:
        One row per model, metric and `by` group: `between_folds, within_fold, n_undefined`.

    Examples:
        >>> scores = pd.DataFrame({"held_out": list("aabb"), "value": [0.6, 0.8, 0.9, 1.1]})
        >>> variance_components(scores).round(3)
           between_folds  within_fold  n_undefined
        0          0.035         0.02            0
    """
    scores, keys = select(scores, part, by, [source])
    if not scores.duplicated([*keys, source]).any():
        raise SplitError(
            f"Each value of {source!r} has one score, so the variance within a fold cannot be "
            "measured. Score each fold under at least two seeds."
        )

    def summary(group: pd.DataFrame) -> tuple[float, float]:
        values = group["value"] - group["value"].iloc[0]
        by_source = values.groupby(group[source], sort=False, observed=True)
        means, sizes = by_source.transform("mean"), by_source.size().to_numpy()
        n, k = len(values), len(sizes)
        if n == k:
            return math.nan, math.nan
        within = ((values - means) ** 2).sum() / (n - k)
        among = ((means - values.mean()) ** 2).sum() / (k - 1)
        typical_size = (n - (sizes**2).sum() / n) / (k - 1)
        return max(0.0, (among - within) / typical_size), within

    return summarise(scores, keys, ["between_folds", "within_fold"], summary, source)

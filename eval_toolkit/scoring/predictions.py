"""Scoring a table of predictions, whoever made it."""

import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import as_names
from eval_toolkit.core.columns import Array, combine, first_rows, rows_by_group
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.frames import group_numbers
from eval_toolkit.metrics.base import UNDEFINED, MetricSpec
from eval_toolkit.metrics.resolve import resolve_metrics
from eval_toolkit.tables import write
from eval_toolkit.tables.keys import key_at, varies_within
from eval_toolkit.tables.parts import metric_fields
from eval_toolkit.tables.pooled_design import records_of_groups, score_tags
from eval_toolkit.tables.predictions import PredictionTable, blaming_the_table
from eval_toolkit.tables.read import optional_numbers
from eval_toolkit.tables.schema import SCORES, WITH_REPLACEMENT

_UNEVEN = (
    f"{UNDEFINED}some rows were predicted more often than others, and the metric has no "
    "sample_weight argument to make up for it"
)


def _times_pooled(table: PredictionTable, groups: Array) -> Array:
    """How often each prediction's row is in its group. A bootstrap's copies count as rows."""
    if "row" not in table.table or table.kinds <= WITH_REPLACEMENT:
        return np.ones(len(groups))
    copies = combine([groups, table.row_ids])
    return np.bincount(copies)[copies]


def _batches(table: PredictionTable, groups: Array) -> Iterator[Array]:
    """The rows of groups that can be scored together: they fill the same columns, or fail alike."""
    sizes, first = np.bincount(groups), first_rows(groups)
    traits = [group_numbers(table.table, ["model"])[first]]
    traits.append(np.array([record.float32 for record in table.records])[table.record_codes[first]])
    for name in table.columns.names:
        n_missing = np.bincount(groups, table.columns.is_missing(name))
        traits.append(np.sign(n_missing) + (n_missing == sizes))
    codes, notes = table.failures
    failed = np.bincount(groups, np.array(list(map(bool, notes)))[codes]) > 0
    traits.append(np.where(failed, np.arange(len(sizes)), -1))
    batches = np.unique(np.column_stack(traits), axis=0, return_inverse=True)[1].ravel()
    yield from rows_by_group(batches[groups], int(batches.max()) + 1)


def _score(
    table: PredictionTable, metric: MetricSpec, groups: Array, rows: Array, shares: Array | None
) -> Iterator[tuple[int, tuple[float, str]]]:
    """Each group in a batch of rows, with its value and note."""
    present, codes = np.unique(groups[rows], return_inverse=True)
    with blaming_the_table(metric.name, key_at(table.table, ["model"], rows[0])):
        inputs = table.inputs(metric, rows)
        if shares is not None and not metric.takes_weights:
            inputs = _UNEVEN
        if isinstance(inputs, str):
            return zip(present.tolist(), [(math.nan, inputs)] * len(present), strict=True)
        if shares is not None:
            inputs = inputs._replace(weights=inputs.weights_or_ones() * shares[rows])
        return zip(present.tolist(), metric.scores(inputs, codes), strict=True)


def _training_sizes(table: pd.DataFrame, groups: Array) -> list[Any]:
    sizes = pd.Series(optional_numbers(table, "n_train")).groupby(groups).mean()
    return (sizes.astype(int) if (sizes % 1 == 0).all() else sizes).tolist()


def score_predictions(
    predictions: pd.DataFrame,
    metrics: Any,
    *,
    pos_label: Any = None,
    by: str | Iterable[str] | None = None,
    weight_col: Hashable = None,
) -> pd.DataFrame:
    """Turn a table of predictions, ours or yours, into a score table.

    Args:
        predictions: One row per prediction, with `y_true` and what the metrics need: `y_pred`,
            `proba_<class>` (one is enough for two classes), or `decision`. A higher `decision`
            must mean the label that sorts last: 1 rather than 0, "yes" rather than "no". Without
            `y_pred`, the most likely class is the prediction. `model`, `part`, `n_train` and `row`
            are optional. Other columns are tags, unless they are IDs, measurements, or were kept
            by `CVScorer.predict`.
        metrics: As for `CVScorer`.
        pos_label: The positive class, for metrics such as `f1`. By default it is the one that
            `CVScorer` was given.
        by: The tags and kept columns that get a score each, by default all tags. The folds whose
            tags you leave out are pooled, and a row that several of them predicted counts once.
            To score a subgroup in each fold, name the folds' tags too, as in
            `["repeat", "fold", "sex"]`.
        weight_col: The column that weights every metric. By default it is the one that `CVScorer`
            was given.

    Returns:
        A score table, as from `CVScorer.score`.

    Raises:
        SplitError: If a column is missing or cannot feed a metric.

    Examples:
        >>> y_true, y_pred = [0, 1, 1, 1], [0, 1, 1, 0]
        >>> table = pd.DataFrame({"site": list("aabb"), "y_true": y_true, "y_pred": y_pred})
        >>> score_predictions(table, "accuracy")[["site", "value", "n_scored"]]
          site  value  n_scored
        0    a    1.0         2
        1    b    0.5         2
        >>> score_predictions(table, "accuracy", by=[])["value"].tolist()
        [0.75]
    """
    named = None if by is None else as_names(by)
    table = PredictionTable(
        predictions,
        resolve_metrics(metrics),
        needed=named or (),
        pos_label=pos_label,
        weight_col=weight_col,
    )
    tags = score_tags(table, named)
    if taken := [name for name in tags if name in SCORES]:
        raise SplitError(f"Column {taken[0]!r} has the name of a score column. Rename or drop it.")
    keys = [*tags, "model", "part"]
    groups = group_numbers(table.table, keys)
    times, batches = _times_pooled(table, groups), list(_batches(table, groups))
    shares = 1 / times if varies_within(times, groups).any() else None
    scores = [
        dict(pair for rows in batches for pair in _score(table, metric, groups, rows, shares))
        for metric in table.metrics
    ]
    described = zip(
        table.table[keys].take(first_rows(groups)).itertuples(index=False, name=None),
        _training_sizes(table.table, groups),
        np.bincount(groups, 1 / times).round().astype(int).tolist(),
        records_of_groups(table, groups, tags),
        strict=True,
    )
    lines, fields = [], [metric_fields(metric, table.target) for metric in table.metrics]
    for group, (key, n_train, n_scored, record) in enumerate(described):
        for metric, results, own in zip(table.metrics, scores, fields, strict=True):
            value, note = results[group]
            note = note or (write.TUNED if record.tuned else "")
            cells = (*key, metric.name, value, n_train, n_scored, math.nan, note)
            design = write.design_cells(record._replace(**own, tuned=False))
            lines.append(dict(zip((*keys, *SCORES[2:]), cells, strict=True)) | design)
    score_table = write.score_table(lines)
    write.warn_of_notes(score_table, "score")
    return score_table

"""Another framework's scores, one for each fold, as a score table."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold
from eval_toolkit.core.slices import root_of
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.metrics.inputs import Target
from eval_toolkit.metrics.resolve import facts_by_name
from eval_toolkit.scoring._columns import labels_of
from eval_toolkit.scoring.outside.table import Group, OutsideTable
from eval_toolkit.tables import write
from eval_toolkit.tables.parts import PartWriter
from eval_toolkit.tables.read import notes_in, numbers_in, optional_numbers
from eval_toolkit.tables.schema import SCORES
from eval_toolkit.tables.values import Lookup

_KEYS = ["model", "part", "metric"]


def _members(group: Group, name: str) -> Array:
    """Which rows of the group's part have its value in this column of the data."""
    return Lookup([group.key[name]]).positions(group.part.column(name)) >= 0


def _subgroups(groups: list[Group], tags: list[str]) -> list[dict[str, Array]]:
    """For each score, the tags that name a subgroup of its part, with the rows of that subgroup."""
    masks = {
        name: [_members(group, name) for group in groups]
        for name in tags
        if name in groups[0].key and all(root_of(g.part).has_column(name) for g in groups)
    }
    names = [name for name in masks if any(mask.any() and not mask.all() for mask in masks[name])]
    return [{n: masks[n][i] for n in names if not masks[n][i].all()} for i in range(len(groups))]


def _metric_facts(groups: list[Group], horizon: float | None) -> dict[Any, MetricFacts]:
    """Those that a table of ours has recorded, or else those that a metric's name gives."""
    target = None  # Bounds may depend on the labels, as the Brier score's do on their number.
    with suppress(SplitError):
        target = Target(list(map(labels_of, groups[0].fold.values())), horizon=horizon)
    stated = {group.key["metric"]: group.stated.metric for group in groups if group.stated.version}
    names = dict.fromkeys(group.key["metric"] for group in groups)
    return {n: stated.get(n) or facts_by_name(n, target) or MetricFacts() for n in names}


def _refuse_unsound(
    outside: OutsideTable, values: Array, metrics: dict[Any, MetricFacts], writers: list[PartWriter]
) -> None:
    groups, cells = outside.groups, [name for name in ("metric", "value") if name in outside.table]
    again = (group.positions[1:] for group in groups)
    outside.refuse(again, "score(s) repeat another", outside.how_to_separate_runs(), cells)
    pairs = zip(groups, writers, strict=True)
    outside.refuse(
        (g.positions for g, writer in pairs if g.stated.scored_other_rows(writer.record)),
        "score(s) are of other rows than these folds hold, by their 'design_detail'",
        "Pass the folds that were scored or, if the frame was only re-sorted, drop that column.",
    )
    for name, metric in metrics.items():
        low, high = metric.bounds or (-math.inf, math.inf)
        rows = np.concatenate([group.positions for group in groups if group.key["metric"] == name])
        outside.refuse(
            [rows[(values[rows] < low - 1e-6) | (values[rows] > high + 1e-6)]],
            f"score(s) are impossible for a metric that lies from {low:g} to {high:g}",
            "Divide percentages by 100, call a negated error by its 'neg_' name, or give the "
            "metric a name of your own.",
            cells,
        )


def attach_scores(
    table: pd.DataFrame, folds: Sequence[Fold], tags: list[str], horizon: float | None
) -> pd.DataFrame:
    outside = OutsideTable(table, folds, tags, _KEYS, [n for n in SCORES if n not in _KEYS])
    groups, writers = outside.groups, list(outside.writers(horizon))
    values, notes = numbers_in(table, "value"), notes_in(table)
    values = np.where(np.isfinite(values), values, np.nan)
    notes[np.isnan(values) & (notes == "")] = "missing: the table has no finite value"
    metrics, subgroups = _metric_facts(groups, horizon), _subgroups(groups, tags)
    _refuse_unsound(outside, values, metrics, writers)
    if not any(subgroups):
        outside.check_size("n_scored", [group.part for group in groups])
    outside.refuse_absent_folds(set().union(*subgroups))

    given = {"value": values, "note": notes, "fit_seconds": optional_numbers(table, "fit_seconds")}
    columns = {name: table[name] for name in outside.carried} | given
    cells, rows = {name: column.tolist() for name, column in columns.items()}, []
    for group, writer, masks in zip(groups, writers, subgroups, strict=True):
        record, size, metric = writer.record, {}, group.key["metric"]
        if masks:
            scored = np.all(list(masks.values()), axis=0)
            record = writer.subgroup_records(np.where(scored, 0, 1), tuple(masks))[0]
            # A subgroup of missing values matches no row, but has at least one.
            size = {"n_scored": max(1, int(scored.sum()))}
        row = writer.score_row(group.key["model"], metric, record._replace(metric=metrics[metric]))
        rows.append(row | size | {name: cells[name][group.positions[0]] for name in cells})
    scores = write.score_table(rows, keep=outside.carried)
    write.warn_of_notes(scores, "score")
    return scores

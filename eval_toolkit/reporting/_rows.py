"""The rows of one result, as the methods paragraph reads them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import show_some
from eval_toolkit.inference.designs import DESIGNS
from eval_toolkit.reporting._study import Study
from eval_toolkit.reporting._wording import listed
from eval_toolkit.reporting.intervals import ROW_UNITS
from eval_toolkit.reporting.metric_names import facts_of
from eval_toolkit.tables.results import IntervalDetail, ResultTable
from eval_toolkit.tables.schema import HELD_OUT


class Row(NamedTuple):
    """`metric` is the metric's name in a sentence."""

    position: int
    metric: str
    detail: IntervalDetail

    @property
    def counts_rows(self) -> bool:
        """Whether the column `n` counts rows or items, and not scores."""
        return self.detail.unit in ROW_UNITS


def metrics_of(rows: list[Row]) -> str:
    return listed(row.metric for row in rows)


def by_wording(rows: list[Row], wording: Callable[[list[Row]], str]) -> dict[str, list[Row]]:
    """Metrics whose rows get the same words are grouped, so that they share a sentence.

    Those that get no words are left out.
    """
    groups: dict[str, list[Row]] = {}
    for metric in dict.fromkeys(row.metric for row in rows):
        of_metric = [row for row in rows if row.metric == metric]
        if words := wording(of_metric):
            groups.setdefault(words, []).extend(of_metric)
    return groups


class Rows(ResultTable):
    """A result of any release, and the study that it is of if that is known."""

    def __init__(self, name: str, table: pd.DataFrame, study: Study | None) -> None:
        super().__init__(name, table)
        self.study, self.rows = study, list[Row]()
        # Version 0.2.0 kept no detail, but only its intervals from predictions have a column `se`.
        older = IntervalDetail(
            unit="rows" if self.has("se") else "sources" if self.has("tau") else None,
            methods=("reml",) * self.has("tau"),
            paired=self.has("p_value"),
        )
        metrics = self.table.get("metric", ["the score"] * len(self.table))
        for position, (metric, detail) in enumerate(zip(metrics, self.details, strict=True)):
            facts = facts_of(metric, detail.metric)
            detail = (detail if detail.level else older)._replace(metric=facts)
            self.rows.append(Row(position, str(facts.label), detail))
        self.level = self.rows[0].detail.level or self.table.attrs.get("level")
        self.subgroups = [name for name in self.labels if name not in ("model", "metric")]
        sources = {HELD_OUT, *(study.source_columns if study else ())}
        self.is_by_source = len(self.subgroups) == 1 and self.subgroups[0] in sources
        self.is_of_items = any(
            row.detail.unit == "items" or {"item_means", "item_t"} & {*row.detail.methods}
            for row in self.rows
        )

    def has(self, name: str) -> bool:
        return self.column(name) is not None

    def values(self, name: str, rows: list[Row] | None = None) -> Array:
        """A column's values in those rows, without NaN. A column that is absent has none."""
        if not self.has(name):
            return np.array([])
        values = self.numbers(name)[[row.position for row in rows or self.rows]]
        return np.asarray(values[~np.isnan(values)])

    def n_sets(self, detail: IntervalDetail) -> int | None:
        """How many of the result's units the folds hold out, if those are what it counts."""
        rules = DESIGNS.get(detail.design or "")
        if self.study is None or rules is None or detail.unit != rules.unit or self.has("tau"):
            return None
        return self.study.n_sets(detail.design)

    def mismatch(self, detail: IntervalDetail) -> str:
        """What shows that a row is of other folds, if anything does."""
        if (study := self.study) is None or detail.design in (None, "unknown"):
            return ""
        if detail.design not in study.kinds and "unknown" not in study.kinds:
            return (
                f"is of folds with the design {detail.design!r}, but the design of these folds is "
                f"{show_some(study.kinds)}"
            )
        n_sets = self.n_sets(detail)
        # Scores by source may come from folds that each hold several.
        if n_sets is not None and detail.n_units > max(n_sets, study.n_sources):
            return (
                f"rests on {detail.n_units:,} {detail.unit}, but these folds have only {n_sets:,}"
            )
        if (ids := {detail.partition, detail.test_sets} - {None}) and ids.isdisjoint(study.ids):
            return "was scored on a test set that none of these folds has"
        return ""

"""Tables of intervals: writing them, and reading them back to pool, plan, lay out or draw."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from eval_toolkit.core.columns import Array, Bounds, missing_column, read_numbers
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.labels import declared_order
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.tables.evidence import Evidence
from eval_toolkit.tables.read import read_frame
from eval_toolkit.tables.record import free_name, from_text, to_text
from eval_toolkit.tables.schema import INTERVAL_DETAIL, MEASURED, PRECISION


class IntervalDetail(NamedTuple):
    """How one interval was made. It is stored as JSON in the column `interval_detail`.

    Attributes:
        by: The table's columns that say which model, metric or group a row is of.
        design: The kind of design of the folds, or None if there were no folds or none was stated.
        unit: What was counted as independent, in the plural: `rows`, `clusters`, `items`,
            `test sets`, `sources`, `periods` or `cells`.
        n_units: How many of those there were.
        methods: The keys of the steps that were applied, in order.
        bounds: The ends of the scale on which the interval was built: one finite end for the log
            scale, two for the logit, and None for the plain scale.
        paired: Whether the estimate is a difference between two models on the same data.
        proportion: Whether it is a share of independent successes.
        n_trials: For such a share, the effective size of its denominator.
        bias: How much too high the estimate tends to be in a test set of this size.
        n_resamples: The size of the bootstrap, if there was one.
        grouped: Whether a unit is a set of several sources.
        of_subgroups: Whether the estimate is a difference between two subgroups.
        compared: For a difference, the name of what it is of, and of what was subtracted.
        positive: The class that `n_positive` counts.
        n_fits_left_out: In an interval from predictions, the fits or repeats that had no value.
        test_sets: A digest of one of the scored parts, by which `describe_protocol` recognises
            the folds.
        partition: Likewise the ID of one of the repeats.
        one_source: In an interval from predictions, whether they are all of one held-out source.
        block: If so, which test part of its repeat that source is.
        without: If so, the estimate with each other test part also left out of training.
        failed: Whether a fit crashed.
        metric: The facts about the metric, so that nothing depends on its name.
        weights: The column that weighted the metric.
        horizon: The time at which a survival label was scored.
        tuning: What the fits did with held-out training rows.
        version: That of the library which made the result.
    """

    by: tuple[str, ...] = ()
    design: str | None = None
    unit: str | None = None
    n_units: int = 0
    level: float | None = None
    methods: tuple[str, ...] = ()
    bounds: Bounds | None = None
    paired: bool = False
    proportion: bool = False
    n_trials: float = 0
    bias: float = 0
    n_resamples: int = 0
    grouped: bool = False
    of_subgroups: bool = False
    compared: tuple[str, ...] = ()
    positive: str | None = None
    n_fits_left_out: int = 0
    test_sets: str | None = None
    partition: str | None = None
    one_source: bool = False
    block: int | None = None
    without: tuple[float | None, ...] = ()
    failed: bool = False
    metric: MetricFacts = MetricFacts()
    weights: str | None = None
    horizon: float | None = None
    tuning: tuple[tuple[str, str | int], ...] = ()
    version: str = ""

    @classmethod
    def of(cls, evidence: Evidence, **fields: Any) -> "IntervalDetail":
        """With what the table recorded of the folds, the metric and the fits."""
        records = evidence.records

        def one(name: str) -> Any:
            return min(filter(None, (getattr(record, name) for record in records)), default=None)

        return cls(
            design=evidence.stated,
            paired=evidence.paired,
            metric=evidence.facts,
            test_sets=one("rows"),
            partition=one("partition"),
            weights=one("weights"),
            horizon=one("horizon"),
            tuning=tuple(sorted({way for record in records for way in record.tuning}, key=str)),
        )._replace(**fields)


def result_table(
    rows: Iterable[dict[Any, Any]],
    keys: Sequence[Any],
    columns: Sequence[str],
    like: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Lay out a result. A row holds the values of `columns`, and the values of `keys` under "key".

    An `IntervalDetail` under `interval_detail` becomes text. `se`, `df` and `interval_detail` give
    way to a key of the same name, and gain an underscore. A key that is an ordered categorical in
    the table `like` stays one, so that tables and figures can follow its order.
    """
    if taken := [name for name in keys if name in columns and name not in PRECISION]:
        raise SplitError(f"by names {taken[0]!r}, a column of the result. Rename it.")
    names, by = [free_name(name, keys) for name in columns], tuple(map(str, keys))
    records = []
    for row in rows:
        if INTERVAL_DETAIL in row:
            row = {**row, INTERVAL_DETAIL: to_text(row[INTERVAL_DETAIL]._replace(by=by))}
        cells = (row.get(name, float("nan")) for name in columns)
        records.append([*(row["key"][name] for name in keys), *cells])
    table = pd.DataFrame(records, columns=[*keys, *names])
    for name in keys:
        if like is not None and name in like and declared_order(like[name]):
            table[name] = table[name].astype(like[name].dtype)
    return table


class ResultTable:
    """Any table of intervals: one of ours, of any release, or a hand-made one.

    Attributes:
        table: The table under a default index.
        details: One for each row. A row that has none gets an empty one.
    """

    def __init__(self, name: str, table: pd.DataFrame, needed: Iterable[str] = ()) -> None:
        self.table = read_frame(name, table, needed)
        columns = [c for c in self.table if str(c).rstrip("_") == INTERVAL_DETAIL]
        texts = self.table[columns[-1]].tolist() if columns else [None] * len(self.table)
        self.details = [from_text(IntervalDetail, INTERVAL_DETAIL, text) for text in texts]
        self._by = {name for detail in self.details for name in detail.by}

    def column(self, name: str) -> str | None:
        """The column that holds this quantity, and is no subgroup that has the same name."""
        column = free_name(name, self._by)
        return column if column in self.table else None

    def numbers(self, name: str) -> Array:
        if (column := self.column(name)) is None:
            raise missing_column(name, self.table.columns)
        return read_numbers(self.table[column], "numbers")

    @cached_property
    def labels(self) -> list[Any]:
        """The columns that say which model, metric, site or subgroup a row is of."""
        row_numbers = {"index", "level_0"} if self._by else set()  # What reset_index() leaves.
        return [
            name
            for name in self.table.columns.tolist()
            if str(name) in self._by or str(name).rstrip("_") not in MEASURED | row_numbers
        ]

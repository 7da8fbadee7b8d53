"""What the statistics are given: values, and codes that say which of them are independent."""

import math
from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Bounds, first_rows
from eval_toolkit.core.errors import SplitError
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.stats.samples import differences
from eval_toolkit.tables.keys import numbered
from eval_toolkit.tables.record import PartRecord

Reason = tuple[str, str]  # A cause and its remedy.

# Disjoint test sets hold no more than all the data. A few random hold-outs can be disjoint by
# chance, but not so many that they hold two thirds of it.
_LEAST_SHARE, _MOST_SHARE = 2 / 3, 1.5


class Axis(NamedTuple):
    """One way in which the test sets are new. Crossed folds have two.

    Attributes:
        units: For each score, the number of its test set, set of sources or period.
        partitions: The units of each distinct repeat, within which no two overlap.
        is_time: Whether the units are periods. They are then numbered in order of time.
    """

    units: Array
    partitions: list[frozenset[int]]
    is_time: bool = False


_ZEROS: Any = attrs.Factory(lambda self: np.zeros(len(self.values), np.intp), takes_self=True)


@attrs.frozen(eq=False, slots=False)
class Evidence:
    """One model's scores, item scores or predictions for one group. Codes count from 0.

    Attributes:
        values: The scores or, for predictions, their positions in the table.
        units: For each value, its test set, item or row of data.
        fits: For each value, its place in `records` and `n_scored`, and for scores in `n_train`.
        repeats: For each value, its repeat, in which no two units overlap. -1 is none.
        clusters: For each way in which units are related, each value's cluster.
        times: For each prediction of a time design, the rank of its time.
        notes: For each score, its note.
        kind: The design by which to read the values.
        stated: The design that the table states, or None.
        one_pool: Whether both kinds of cluster share their codes, as the members of pairs do.
        one_source: Whether the predictions are all of one held-out source.
        subtracted: If the values are differences between two models, the second one's mean.
        withheld: Why the values allow no interval.
        failure: Why they allow no estimate.
        pairs: The same for the folds that `leave_two_out` added.
    """

    values: Array
    units: Array
    fits: Array = _ZEROS
    repeats: Array = _ZEROS
    clusters: tuple[Array, ...] = ()
    times: Array | None = None
    notes: Array | None = None
    records: list[PartRecord] = attrs.Factory(lambda: [PartRecord()])
    n_train: Array = attrs.Factory(lambda: np.full(1, np.nan))
    n_scored: Array = attrs.Factory(lambda: np.full(1, np.nan))
    kind: str = "unknown"
    stated: str | None = None
    one_pool: bool = False
    one_source: bool = False
    subtracted: float | None = None
    withheld: Reason | None = None
    failure: Reason | None = None
    pairs: "Evidence | None" = None

    @classmethod
    def of_fits(
        cls,
        values: Array,
        records: list[PartRecord],
        n_train: Array,
        n_scored: Array,
        kind: str,
        stated: str | None,
    ) -> "Evidence":
        """One score for each fit. Those of the same sources, period or rows are one unit."""
        keys = (tuple(u.key for u in r.units) or r.rows or r.ids for r in records)
        units = numbered(key or position for position, key in enumerate(keys))
        repeats = numbered(record.partition for record in records)
        sizes: dict[str, Any] = {"records": records, "n_train": n_train, "n_scored": n_scored}
        return cls(values, units, np.arange(len(units)), repeats, kind=kind, stated=stated, **sizes)

    # The rest is for scores, each of which is a fit.

    def take(self, rows: Array) -> "Evidence":
        return attrs.evolve(
            self,
            values=self.values[rows],
            units=pd.factorize(self.units[rows])[0],
            fits=np.arange(len(rows)),
            repeats=self.repeats[rows],
            notes=None if self.notes is None else self.notes[rows],
            records=[self.records[row] for row in rows],
            n_train=self.n_train[rows],
            n_scored=self.n_scored[rows],
        )

    def defined(self) -> "Evidence":
        undefined = np.isnan(self.values)
        return self.take(np.flatnonzero(~undefined)) if undefined.any() else self

    def minus(self, other: "Evidence") -> "Evidence":
        """The differences from another model's scores on the same folds, in the same order."""
        mine, theirs, gaps = self.pairs, other.pairs, differences(self.values, other.values)
        subtracted = other.values[~np.isnan(gaps)]
        notes = self.notes
        if notes is not None and other.notes is not None:
            notes = np.where(notes == "", other.notes, notes)
        return attrs.evolve(
            self,
            values=gaps,
            notes=notes,
            records=[
                record._replace(many_features=record.many_features or other_record.many_features)
                for record, other_record in zip(self.records, other.records, strict=True)
            ],
            subtracted=float(subtracted.mean()) if len(subtracted) else math.nan,
            withheld=self.withheld or other.withheld,
            failure=self.failure or other.failure,
            pairs=mine.minus(theirs)
            if mine and theirs and _blocks(mine) == _blocks(theirs)
            else None,
        )

    @property
    def paired(self) -> bool:
        return self.subtracted is not None

    @cached_property
    def facts(self) -> MetricFacts:
        """Those of the metric, if the scores that know any agree on them."""
        distinct = {record.metric for record in self.records} - {MetricFacts()}
        if len(distinct) == 1:
            return distinct.pop()
        directions = {facts.greater for facts in distinct} - {None}
        return MetricFacts(greater=directions.pop() if len(directions) == 1 else None)

    @property
    def bounds(self) -> Bounds:
        """The range of the metric, or of a difference in it."""
        low, high = self.facts.bounds or (-math.inf, math.inf)
        return (low - high, high - low) if self.paired else (low, high)

    @property
    def greater_is_better(self) -> bool | None:
        return self.facts.greater

    @property
    def spans_sources(self) -> bool:
        """Whether the folds were drawn inside several different held-out parts."""
        return len({record.within for record in self.records}) > 1

    def _sizes_as_split(self) -> tuple[Array, Array]:
        """Of each test and train part, before division into subgroups or subsampling train."""
        n_test = np.maximum(self.n_scored, [record.part_size for record in self.records])
        return n_test, np.maximum(self.n_train, [record.pool for record in self.records])

    def test_to_train_ratio(self) -> float:
        for name, sizes in (("n_scored", self.n_scored), ("n_train", self.n_train)):
            if not (sizes > 0).all():
                raise SplitError(
                    f"The interval for random folds needs a column {name!r}, with the number of "
                    "rows for every score. Add it, or pass the table through attach_folds."
                )
        n_test, n_train = self._sizes_as_split()
        weights = 1 / np.bincount(self.units)[self.units]
        return float(weights @ n_test / (weights @ n_train))

    @cached_property
    def axes(self) -> list[Axis]:
        return [self._axis(axis) for axis in range(min(len(r.units) for r in self.records) or 1)]

    def _axis(self, axis: int) -> Axis:
        held_out = [record.units[axis] for record in self.records if record.units]
        kinds = {unit.kind for unit in held_out} if len(held_out) == len(self.units) else set()
        units = numbered(unit.key for unit in held_out) if kinds else self.units
        firsts = first_rows(units)
        everything = [frozenset(range(len(firsts)))]
        if kinds == {"time"}:
            ends = [held_out[first].ends() for first in firsts]
            order = sorted(range(len(ends)), key=ends.__getitem__)
            disjoint = all(ends[a][1] < ends[b][0] for a, b in pairwise(order))
            return Axis(np.argsort(order)[units], everything if disjoint else [], is_time=True)
        if kinds == {"sources"} and all(unit.size == 1 for unit in held_out):
            return Axis(units, everything)
        if kinds and all(unit.size and unit.total for unit in held_out):
            shares = np.array([unit.size / unit.total for unit in held_out])
        else:
            n_test, n_train = self._sizes_as_split()
            n_test = np.maximum(
                n_test, [unit.size for unit in held_out] if kinds == {"rows"} else 0
            )
            shares = n_test / np.maximum(n_test + n_train, 1)
        repeats = np.unique(self.repeats[self.repeats >= 0])
        partitions = dict.fromkeys(frozenset(units[self.repeats == r].tolist()) for r in repeats)
        totals = [shares[firsts[list(partition)]].sum() for partition in partitions]
        certain = all(record.k for record in self.records)
        if (
            totals
            and not certain
            and (np.mean(totals) <= _LEAST_SHARE or max(totals) >= _MOST_SHARE)
        ):
            return Axis(units, [])
        return Axis(units, list(partitions))

    def pair_scores(self) -> list[Array]:
        """For each repeat, a matrix of fold k's score when fold l is also left out of training.

        The diagonal holds the ordinary scores. There are no matrices unless every cell is known.
        """
        cells: dict[tuple[Any, ...], list[float]] = defaultdict(list)
        for scores in (self, self.pairs) if self.pairs else ():
            for key, value in zip(_blocks(scores), scores.values.tolist(), strict=True):
                cells[key].append(value)
        matrices = []
        for partition in sorted({key[0] for key in cells}):
            blocks = sorted({key[1] for key in cells if key[0] == partition})
            keys = [(partition, k, other) for k in blocks for other in blocks]
            means = [np.mean(cells.get(key, np.nan)) for key in keys]
            matrices.append(np.reshape(means, (len(blocks), -1)))
        return [] if any(np.isnan(matrix).any() for matrix in matrices) else matrices


def _blocks(scores: Evidence) -> list[tuple[Any, ...]]:
    """For each score, its repeat, its fold, and the other fold that was left out or else itself."""
    return [
        (r.partition or "", r.block or 0, (r.block or 0) if r.without is None else r.without)
        for r in scores.records
    ]


def failure_of(note: str) -> Reason:
    return (
        f"The model has no result on some folds ({note}), and its score on the others alone could "
        "flatter it.",
        "Mend the model and run it again, or leave those folds out for every model.",
    )

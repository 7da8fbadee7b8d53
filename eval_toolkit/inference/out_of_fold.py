"""One model's predictions for a group of rows, divided into the blocks that are scored together."""

import math
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, as_classes, first_rows, rows_by_group
from eval_toolkit.inference.methods.dependence import Dependence
from eval_toolkit.inference.sample import Block, MetricSample
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.inputs import RISK
from eval_toolkit.tables.evidence import Evidence
from eval_toolkit.tables.predictions import PredictionTable


def _split(codes: Array) -> list[Array]:
    return [group for group in rows_by_group(codes, int(codes.max()) + 1) if len(group)]


@attrs.frozen(eq=False, slots=False)
class OutOfFold:
    """The evidence's values are positions in the table, and its units are rows of data."""

    table: PredictionTable
    evidence: Evidence

    def of_fits(self, chosen: list[bool]) -> "OutOfFold":
        """The predictions of some of the fits, with their rows numbered anew."""
        old = self.evidence
        kept = np.flatnonzero(np.array(chosen)[old.fits])
        units = pd.factorize(old.units[kept])[0]
        codes = units, old.fits[kept], old.repeats[kept]
        return OutOfFold(self.table, Evidence(old.values[kept], *codes, records=old.records))

    @cached_property
    def first(self) -> Array:
        """The first prediction of each row of data."""
        return first_rows(self.evidence.units)

    @property
    def ids(self) -> Array:
        """For each row of data, its number in the whole table."""
        return np.asarray(self.table.row_ids[self.evidence.values[self.first]])

    @cached_property
    def labels(self) -> Array:
        return np.asarray(self.table.y[self.evidence.values[self.first]])

    @cached_property
    def dependence(self) -> Dependence:
        evidence, times = self.evidence, self.evidence.times
        clusters = tuple(codes[self.first] for codes in evidence.clusters)
        # One time among several stands for itself, as one held-out source does.
        if times is None or (not times.any() and self._table_has_other_times()):
            return Dependence(clusters, None, evidence.one_pool)
        return Dependence(clusters, times[self.first], evidence.one_pool)

    def _table_has_other_times(self) -> bool:
        return bool(self.table.table[self.table.design.time].nunique() > 1)

    @cached_property
    def _fits(self) -> list[Array]:
        return _split(self.evidence.fits)

    @property
    def cross_fitted(self) -> bool:
        """Whether the fits held out different rows, and so trained on each other's."""
        return max(map(len, self._fits)) < len(self.first)

    @property
    def holds_out_small_sources_alone(self) -> bool:
        in_turn = self.evidence.records[0].scheme == "leave-one-out" and self.evidence.clusters
        return bool(in_turn and np.median(self.evidence.n_scored) < 20)

    def pairs_with(self, other: "OutOfFold") -> bool:
        """Whether both predicted the same folds. One may have more runs of each, as under seeds."""
        if not np.array_equal(self.ids, other.ids) or not np.array_equal(self.labels, other.labels):
            return False
        mine, theirs = ({s.evidence.units[fit].tobytes() for fit in s._fits} for s in (self, other))
        return mine == theirs

    @cached_property
    def _label_classes(self) -> Array:
        """The class of each row of data, or 0 for all if the label has no classes."""
        labels = self.labels
        continuous = labels.dtype.kind == "f" and (labels != labels.round()).any()
        several = bool(self.table.columns.label_names)
        classes = None if several or continuous else as_classes(pd.Series(labels))
        return np.zeros(len(labels), dtype=np.intp) if classes is None else classes.codes

    def _classes(self, metric: MetricSpec) -> Array:
        if (events := self.events(metric)) is not None:
            return events.astype(np.intp)
        if (focal := metric.focal_class(self.table.target)) is not None:
            return np.asarray(self.labels == focal, dtype=np.intp)
        return self._label_classes

    def events(self, metric: MetricSpec) -> Array | None:
        """For a metric at a horizon, which rows had their event by then."""
        if (horizon := self.table.horizon) is None or metric.response != RISK:
            return None
        events, times = self.table.target.events_and_times(self.labels)
        return np.asarray(events & (times <= horizon))

    @cached_property
    def _times_predicted(self) -> Array:
        """Where rows are drawn with replacement, each copy counts, and a fit counts once."""
        rows, fits = self.evidence.units, self.evidence.fits
        is_new = (np.diff(rows, prepend=-1) != 0) | (np.diff(fits, prepend=-1) != 0)
        return np.bincount(rows[is_new])

    def blocks(self, metric: MetricSpec, pooled: bool = False) -> list[Block | str]:
        """What the metric is computed on, each in turn; or the reason why it has no value there.

        Random hold-outs form no whole repeats, so their predictions are `pooled`.
        """
        groups = self._fits
        if not metric.ranks:
            pooled = pooled or (np.ptp(self._times_predicted) > 0 and metric.takes_weights)
            groups = _split(self.evidence.repeats * (not pooled))
        classes = self._classes(metric)
        return [self._block(metric, predictions, classes) for predictions in groups]

    def _block(self, metric: MetricSpec, predictions: Array, classes: Array) -> Block | str:
        rows = self.evidence.units[predictions]
        if isinstance(inputs := self.table.inputs(metric, self.evidence.values[predictions]), str):
            return inputs
        shares = inputs.weights_or_ones() / self._times_predicted[rows]
        if not metric.ranks and metric.takes_weights and np.ptp(self._times_predicted):
            inputs = inputs._replace(weights=shares)
        value, note = metric.result(inputs)
        if math.isnan(value):
            return note
        inputs = metric.prepare(inputs)
        if metric.ranks:  # Every fit weighs the same, and its rare rows are what it knows.
            rare = classes[rows] != np.bincount(classes[rows]).argmax()
            shares = inputs.weights_or_ones() * rare
            shares = shares if shares.any() else inputs.weights_or_ones()
            shares = shares / shares.sum()
        return Block(inputs, rows, value, shares)

    def sample(self, metric: MetricSpec, blocks: list[Block]) -> MetricSample:
        return MetricSample(metric, blocks, self._classes(metric), self.cross_fitted)

"""What each row of `metric_interval` is of: one model's group, or its difference from another."""

import math
from collections.abc import Hashable, Iterator
from functools import partial, reduce
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.frames import show_group
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.inference.methods.bootstrap import Resampling
from eval_toolkit.inference.methods.combined import combined
from eval_toolkit.inference.methods.dependence import Dependence
from eval_toolkit.inference.methods.engine import interval
from eval_toolkit.inference.methods.influence import Influence, NoIntervalError
from eval_toolkit.inference.methods.metrics import influence_of
from eval_toolkit.inference.methods.nested import with_nested_variance
from eval_toolkit.inference.out_of_fold import OutOfFold
from eval_toolkit.inference.sample import Block, MetricSample
from eval_toolkit.metrics.base import FAILED, MetricSpec
from eval_toolkit.tables.evidence import Reason, failure_of
from eval_toolkit.tables.held_out import evidence_in
from eval_toolkit.tables.keys import row_groups
from eval_toolkit.tables.predictions import PredictionTable
from eval_toolkit.tables.values import as_label

_NOT_HELD_OUT = (
    "The model was fitted or tuned on these rows, so its score on them flatters it.",
    "Use the predictions of the part 'test'.",
)
_UNSTABLE = (
    "There are about as many features as training rows, so the fits may depend on each other "
    "more than their predictions show.",
    "Predict leave_two_out(folds), for five or more folds, which measures that. For folds of "
    "sources, pass their scores to summarize_scores.",
)
_LARGER_PARTS = "If the test parts are too small for it, use fewer folds, stratified if you can."
_WITHIN_SOURCES = (
    "Each fit predicted one small source. Ranking metrics such as ROC AUC are computed within each "
    "fit, so they compare only rows of the same source. To compare rows across sources, hold out "
    "several at a time, as with k=5."
)

Recorded = tuple[Estimate, dict[str, Any]]  # With fields for its `IntervalDetail`.


def _paired(resampling: Resampling, samples: list[MetricSample]) -> Influence:
    return reduce(Influence.minus, [influence_of(sample, resampling) for sample in samples])


def _within(influence: Influence, places: Array) -> Influence:
    """As a part of more rows, among which its own have these places."""
    return attrs.evolve(influence, shifts=lambda groups, n: influence.shifts(groups[places], n))


class Contrast(NamedTuple):
    """Some predictions, and then the baseline's or the reference subgroup's if there is one.

    Attributes:
        together: For two subgroups, the predictions of both.
    """

    key: dict[Any, Any]
    sides: list[OutOfFold]
    together: OutOfFold | None = None
    compared: tuple[str, ...] = ()

    def estimate(self, metric: MetricSpec, level: float, resampling: Resampling) -> Recorded:
        """The metric's sign must be positive."""
        outcomes = [side.blocks(metric) for side in self.sides]
        reasons = [outcome for side in outcomes for outcome in side if isinstance(outcome, str)]
        nothing = Estimate(math.nan, level)
        if failure := next((note for note in reasons if note.startswith(FAILED)), None):
            return nothing.withhold(*failure_of(failure)), {"failed": True}
        fits = [side.evidence.fits for side in self.sides]
        if self.together is None and np.array_equal(fits[0], fits[-1]):
            # Two models are compared where both have a value.
            both = [pair for pair in zip(*outcomes, strict=True) if str not in map(type, pair)]
            outcomes = [[pair[i] for pair in both] for i in range(len(outcomes))]
        blocks = [[block for block in side if isinstance(block, Block)] for side in outcomes]
        if not all(blocks):
            return nothing.withhold(f"The metric is {reasons[0]}.", _LARGER_PARTS), {}

        samples = [side.sample(metric, b) for side, b in zip(self.sides, blocks, strict=True)]
        try:
            if reason := self._reason_to_withhold():
                raise NoIntervalError(*reason)
            estimate, recorded = self._interval(samples, level, resampling)
        except NoIntervalError as error:
            value = samples[0].estimate - sum(sample.estimate for sample in samples[1:])
            estimate, recorded = Estimate(value, level).withhold(*error.args), {}
        if reasons:
            estimate = estimate.noting(
                f"{metric.name!r} has no value for some fits, which were left out ({reasons[0]}). "
                f"{_LARGER_PARTS}"
            )
        if metric.ranks and self.sides[0].holds_out_small_sources_alone:
            estimate = estimate.noting(_WITHIN_SOURCES)
        return estimate, recorded | {"n_fits_left_out": len(reasons)}

    def _reason_to_withhold(self) -> Reason | None:
        for side in self.sides:
            part = side.table.table["part"].iloc[side.evidence.values[0]]
            if part == "train" or any(record.tuned for record in side.evidence.records):
                return _NOT_HELD_OUT
        return next(filter(None, (side.evidence.withheld for side in self.sides)), None)

    def _has_many_features(self) -> bool:
        return any(record.many_features for s in self.sides for record in s.evidence.records)

    def _interval(
        self, samples: list[MetricSample], level: float, resampling: Resampling
    ) -> Recorded:
        if self.together is not None:
            return self._of_subgroups(self.together, samples, level, resampling), {}
        influence, dependence = _paired(resampling, samples), self.sides[0].dependence
        if not dependence.groupings:
            metric = samples[0].metric
            influence = with_nested_variance(
                influence, self.sides, metric, partial(_paired, resampling)
            )
        if influence.cross_fitted and dependence.times is None and self._has_many_features():
            raise NoIntervalError(*_UNSTABLE)
        n_trials = 0.0 if dependence.groupings else influence.n_trials
        recorded = {"proportion": n_trials > 0, "n_trials": n_trials, "bias": influence.bias}
        return interval(influence, dependence, level), recorded

    def _of_subgroups(
        self, together: OutOfFold, samples: list[MetricSample], level: float, resampling: Resampling
    ) -> Estimate:
        """Subgroups that share clusters, times or rows are compared by leaving each out of both."""
        dependence = together.dependence
        if not dependence.groupings:
            dependence = Dependence((np.arange(len(together.ids)),))
        places = [pd.Index(together.ids).get_indexer(pd.Index(side.ids)) for side in self.sides]
        first, second = (np.array(dependence.groupings)[:, rows] for rows in places)
        if any(np.isin(a, b).any() for a, b in zip(first, second, strict=True)):
            influences = [influence_of(sample, resampling) for sample in samples]
            return interval(Influence.minus(*map(_within, influences, places)), dependence, level)
        alone = (Contrast(self.key, [side]) for side in self.sides)
        parts = [
            c._interval([s], level, resampling)[0] for c, s in zip(alone, samples, strict=True)
        ]
        return combined(parts, [1, -1])


def _choose(argument: str, value: Hashable, table: PredictionTable, column: Any) -> Any:
    values = table.table[column].dropna().unique().tolist()
    value = value if value in values else as_label(value, values)
    if value not in values or len(values) < 2:
        what = "models" if column == "model" else f"values of {column!r}"
        raise SplitError(
            f"{argument}={value!r} must be one of several {what}: {show_some(values)}."
        )
    return value


def contrasts_in(
    table: PredictionTable,
    by: list[Any],
    cluster: list[Any],
    baseline: Hashable,
    reference: Hashable,
) -> Iterator[Contrast]:
    if reference is not None and (len(by) != 1 or baseline is not None):
        raise SplitError(
            f"reference={reference!r} needs by= to name exactly one column, and no baseline, but "
            f"by names {show_some(by)}. To compare within other groups, select each in turn."
        )

    def read(*groups: Array) -> OutOfFold:
        return OutOfFold(table, evidence_in(table, np.concatenate(groups), by, cluster))

    of_subgroups = reference is not None
    outer, inner = (["model"], by[0]) if of_subgroups else (by, "model")
    argument, chosen = ("reference", reference) if of_subgroups else ("baseline", baseline)
    chosen = None if chosen is None else _choose(argument, chosen, table, inner)
    for key, positions in row_groups(table.table, outer):
        groups = list(row_groups(table.table, [inner], positions if outer else None))
        if chosen is None:
            yield from (Contrast({**key, **name}, [read(group)]) for name, group in groups)
            continue
        is_chosen = [chosen in {name[inner]} for name, _ in groups]
        if not any(is_chosen):
            raise SplitError(f"The predictions{show_group(key)} have no {inner}={chosen!r}.")
        other = read(of_other := groups.pop(is_chosen.index(True))[1])
        for name, group in groups:
            rows, compared = read(group), (str(name[inner]), str(chosen))
            if not of_subgroups and not rows.pairs_with(other):
                raise SplitError(
                    f"{name[inner]!r} and {chosen!r} did not predict the same folds"
                    f"{show_group(key)}, so they are unpaired. Use the same folds for both."
                )
            together = read(group, of_other) if of_subgroups else None
            yield Contrast({**key, **name}, [rows, other], together, compared)

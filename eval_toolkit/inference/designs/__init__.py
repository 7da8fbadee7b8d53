"""The interval that each kind of design allows. Only this package branches on the kind.

`mean_score` finds the design in `DESIGNS`. The design's own file makes the interval, from a
formula in `stats.estimates`.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs
import numpy as np

from eval_toolkit.inference.designs import bootstrap, crossed, limits, rows, sources, time
from eval_toolkit.inference.designs.floor import poisson_floor
from eval_toolkit.inference.designs.unit_scores import UnitScores
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.inference.results import UNDEFINED_LEFT_OUT, Result
from eval_toolkit.metrics.base import PARTIAL
from eval_toolkit.stats.estimates import StudentT
from eval_toolkit.stats.one_sample import Scale
from eval_toolkit.tables.evidence import Evidence, Reason
from eval_toolkit.tables.results import IntervalDetail
from eval_toolkit.tables.schema import UNDEFINED


def _only_from_predictions(scores: UnitScores) -> Estimate:
    return scores.without_interval(
        "The test sets share sources, so their scores vary less than their error does.",
        limits.USE_PREDICTIONS,
    )


def _of_pairs(scores: UnitScores) -> Estimate:
    """Test sets whose pairs are new in both members share no member, as folds of sources do."""
    are_disjoint = all(record.new == "both" for record in scores.evidence.records)
    return (sources.interval if are_disjoint else _only_from_predictions)(scores)


class Rules(NamedTuple):
    """What follows from a kind of design.

    Attributes:
        unit: What counts as evidence, in the plural.
        claim: What a score speaks of.
        interval: From the defined scores of two or more test sets.
        axis: 0 if the units are sources or periods, and None if they are the test sets.
        is_random: Whether the test sets are drawn alike from one population of rows.
    """

    unit: str
    claim: str
    interval: Callable[[UnitScores], Estimate]
    axis: int | None = None
    is_random: bool = False


DESIGNS = {
    "rows": Rules("test sets", "new rows like these", rows.interval, is_random=True),
    "bootstrap": Rules("resamples", "new data like these", bootstrap.interval, is_random=True),
    "sources": Rules("sources", "a new source", sources.interval, axis=0),
    "time": Rules("periods", "another period", time.interval, axis=0),
    "crossed": Rules("cells", "new data in two ways at once", crossed.interval),
    "pairs": Rules("test sets", "pairs with new members", _of_pairs, axis=0),
    "last_events": Rules("test sets", "the next events of known sources", _only_from_predictions),
    "unknown": Rules("test sets", "unknown", _only_from_predictions),
}


def comparable(evidence: Evidence) -> Evidence:
    """With NaN for each mean over classes from a random fold that lacks a class which others have.

    Such a fold gives the missing class no weight, so its score is of another quantity.
    """
    if not DESIGNS[evidence.kind].is_random or evidence.notes is None:
        return evidence
    if len(set(evidence.notes[~np.isnan(evidence.values)])) < 2:
        return evidence
    is_partial = [note.startswith(PARTIAL) for note in evidence.notes]
    return attrs.evolve(evidence, values=np.where(is_partial, np.nan, evidence.values))


def _overruled(evidence: Evidence) -> Reason | None:
    """The caller may name the design. Only subgroups of random folds may stand in for sources."""
    stated, chosen = evidence.stated, evidence.kind
    if stated in (None, "unknown", chosen) or (stated, chosen) == ("rows", "sources"):
        return None
    return (
        f"These scores are of the design {stated!r}, which a formula for {chosen} does not fit.",
        "Use summarize_scores, or compare_models without source=, which follow the design.",
    )


def on_metric_scale(estimate: Estimate) -> Estimate:
    """Scores near a bound by luck also vary too little, except on the logit or log scale."""
    scale, error = Scale(*estimate.bounds), estimate.distribution
    if scale == Scale() or error is None or scale.is_at_bound(estimate.value):
        return estimate
    scaled = attrs.evolve(estimate, scale=scale, method=f"{estimate.method}, {scale.name}")
    return scaled.with_error(error)


def _estimate(scores: UnitScores, rules: Rules) -> Estimate:
    evidence = scores.evidence
    if reason := evidence.withheld or _overruled(evidence) or limits.why_no_interval(scores):
        return scores.without_interval(*reason)
    estimate = rules.interval(scores)
    estimate = estimate if evidence.paired else on_metric_scale(estimate)
    estimate = estimate.adjusted([poisson_floor], scores)
    if estimate.se != 0:
        return estimate
    estimate = estimate.withhold(*limits.NO_SPREAD)
    if evidence.paired and not evidence.values.any():  # The models tie, which is no difference.
        return attrs.evolve(estimate, p_value=1.0, distribution=StudentT(0, 0, 1))
    return estimate


def _mixed_training_sizes(evidence: Evidence) -> str:
    smallest = np.full(evidence.units.max() + 1, np.inf)
    np.fmin.at(smallest, evidence.units, evidence.n_train)
    return (
        "Scores of the same held-out data were averaged, though their n_train differ twofold or "
        "more. If a tag tells the training sizes apart, add it to by=."
    ) * bool((evidence.n_train >= 2 * smallest[evidence.units]).any())


def mean_score(evidence: Evidence, level: float, corrected: bool = True) -> Result:
    """The mean of the scores, with the interval that their design allows. It has no key yet."""
    rules = DESIGNS[evidence.kind]
    scores = UnitScores(comparable(evidence), level, corrected, rules.axis)
    defined = scores.evidence
    n_undefined, n_units = len(evidence.values) - len(defined.values), len(set(defined.units))
    claim = crossed.claim(evidence) if evidence.kind == "crossed" else rules.claim
    cells: dict[str, Any] = {"n": n_units, "claim": claim, UNDEFINED: n_undefined}
    detail = IntervalDetail.of(evidence, unit=rules.unit, n_units=n_units)

    if reason := limits.why_no_estimate(evidence, defined, rules.is_random):
        return Result({}, Estimate(math.nan, level).withhold(*reason), detail, cells)

    estimate = _estimate(scores, rules).noting(_mixed_training_sizes(defined))
    if evidence.kind == "sources":
        detail = detail._replace(grouped=any(unit.size != 1 for unit in scores.held_out))
        if not evidence.paired and (new := sources.new_source(estimate, scores)):
            estimate = estimate.after(sources.NEW_SOURCE)
            cells |= {"prediction_low": new.low, "prediction_high": new.high}
    return Result({}, estimate.noting(UNDEFINED_LEFT_OUT * bool(n_undefined)), detail, cells)

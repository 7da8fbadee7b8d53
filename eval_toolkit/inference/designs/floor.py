"""The least error that a score of classes can have, whatever the spread of its folds.

The folds hide three things. Stratified ones all have the data set's own class shares. Every fit
has nearly the same threshold, which is as uncertain as those shares. And few events often lack the
mistakes that others would bring. So take the score's shortfall from the best to be a Poisson count
of mistakes, each of some cost. Its variance is then the shortfall times the cost.
"""

import math
from typing import Literal, NamedTuple

import attrs
import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.inference.designs.unit_scores import UnitScores
from eval_toolkit.inference.estimate import Estimate, adjustment
from eval_toolkit.stats.estimates import StudentT, Widest


class Mistakes(NamedTuple):
    """How far a score is from the best, and how far one mistake moves it.

    Attributes:
        gain: How far the score is from that of guessing, if that is known.
        kind: Whether the metric counts predicted classes, ranks rows, or gives each row a loss.
    """

    shortfall: float
    cost: float
    gain: float = math.inf
    kind: Literal["classes", "ranking", "loss"] = "classes"


def _n_counted(scores: UnitScores, class_rows: Array) -> float:
    """The number of rows of which the score is a share."""
    facts = scores.evidence.facts
    if facts.rests_on == "rows":
        return scores.n_rows
    if facts.rests_on != "classes":
        positives = scores.n_positive
        return max(positives if facts.rests_on == "positives" else scores.n_rows - positives, 1)
    of_rarest = max(class_rows.min(), 1) * (len(class_rows) - 1)
    return float(min(scores.n_events, of_rarest if facts.average else math.inf))


def _mistakes(scores: UnitScores, class_rows: Array, value: float) -> Mistakes | None:
    facts, n_rows, n_events = scores.evidence.facts, scores.n_rows, scores.n_events
    if facts.rests_on == "numbers" and len(class_rows) > 2:  # Counts and ratings are no classes.
        return None
    if facts.is_ratio:
        return Mistakes(value, value / n_events, kind="loss")
    if facts.key == "net_benefit":  # At best it finds every event.
        return Mistakes(n_events / n_rows, 1 / n_rows, abs(value))
    low, high = facts.bounds or (-math.inf, math.inf)
    prefers_high = value - low > high - value if facts.greater is None else facts.greater
    best, worst = (high, low) if prefers_high else (low, high)
    shortfall, span = abs(best - value), high - low
    if best == 0 and facts.interval not in ("proportion", "calibration_error"):
        # A loss varies between the classes as the Brier score of their shares does, or by weight.
        shares = class_rows / n_rows
        purity = shares @ shares
        unevenness = 4 * (np.sum(shares**3) - purity**2) / (1 - purity) ** 2
        unevenness = max(unevenness, any(record.weights for record in scores.evidence.records), 0)
        cost = min(span - shortfall, unevenness * shortfall) / n_rows
        return Mistakes(shortfall, cost, kind="loss")
    if math.isinf(span):
        return None
    span = abs(best - (worst if facts.null is None else facts.null))
    span *= 1 - 1 / len(class_rows) if facts.null is None and facts.average == "macro" else 1
    shortfall = min(shortfall, span)
    cost = max(span / _n_counted(scores, class_rows), shortfall / n_events)
    return Mistakes(shortfall, cost, span - shortfall, "ranking" if facts.ranks else "classes")


def _variance_of_score(mistakes: Mistakes) -> float:
    """The data may also lack two mistakes. A ranking depends on the fit only near chance."""
    shortfall, cost, gain, kind = mistakes
    share = (shortfall / (shortfall + gain)) ** 2 if kind == "ranking" else 1
    return cost * (share * shortfall + 2 * cost)


def _variance_of_difference(gap: float, mistakes: Mistakes, n_events: float) -> float:
    """The `mistakes` are the better model's. Two models that seem to agree may not."""
    shortfall, cost, gain, kind = mistakes
    if kind == "ranking":
        return cost * max(gap, cost)
    if kind == "loss":
        cost = min(cost, gap / n_events)
    # Beside a model that never predicts a class, the other's whole error is the difference's.
    unshared = (gap / max(gain, gap)) ** 2 if gap else 0.0
    return cost * max(gap, unshared * shortfall, 2 * cost)


def _variance(scores: UnitScores, class_rows: Array, value: float) -> float:
    if (other := scores.evidence.subtracted) is None:
        mistakes = _mistakes(scores, class_rows, value)
        return _variance_of_score(mistakes) if mistakes else 0.0
    better = (min if scores.evidence.facts.greater is False else max)(other, other + value)
    mistakes = _mistakes(scores, class_rows, better)
    return _variance_of_difference(abs(value), mistakes, scores.n_events) if mistakes else 0.0


@adjustment(
    "poisson_floor",
    "Folds hide the variance of the class shares and of a fitted threshold, so the interval for "
    "{metrics} was at least as wide as if its mistakes were a Poisson count",
    label="widened for class counts",
    ours=True,
)
def poisson_floor(estimate: Estimate, scores: UnitScores) -> Estimate:
    if (class_rows := scores.class_rows) is None or not scores.corrected:
        return estimate
    se = math.sqrt(max(_variance(scores, class_rows, estimate.value), 0))
    floor, error = StudentT(estimate.value, se, scores.n_rows - 1), estimate.distribution
    tail = (1 - estimate.level) / 2
    half_width = error.half_width(tail) if error else (estimate.high - estimate.low) / 2
    if floor.half_width(tail) <= half_width:
        return estimate
    # The design's own distribution may still have the longer tail, and so give the p-value.
    widest = Widest(estimate.value, se, (floor, error)) if error else floor
    wider = attrs.evolve(estimate, scale=None).with_error(widest)
    return attrs.evolve(wider, scale=estimate.scale).reaching(estimate.low, estimate.high)

"""Folds that hold out whole sources."""

import math

import attrs
import numpy as np

from eval_toolkit.core.columns import first_rows
from eval_toolkit.inference.designs import limits
from eval_toolkit.inference.designs.unit_scores import UnitScores
from eval_toolkit.inference.estimate import Estimate, adjustment
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats.estimates import StudentT, corrected_t, leave_two_out_variance

_FEWEST_FOR_JACKKNIFE = 5  # With three test sets it covers as little as 70%.

T_OVER_SOURCES = Step(
    "sources_t", "a t interval over sources", label="t over sources", role="interval"
)
LEAVE_TWO_OUT = Step(
    "leave_two_out",
    "To allow for the training data that the folds share, the models were refitted without each "
    "pair of test sets, and the variance was the larger of the usual one and the jackknife's",
    "Efron and Stein 1981",
    label="leave-two-out jackknife",
)
UNCORRECTED = Step("uncorrected", "No correction was made for the training data that folds share")
NEW_SOURCE = Step(
    "new_source",
    "The prediction interval for a new source adds the variance between sources to that of their "
    "mean",
)


def _counts(scores: UnitScores) -> tuple[int, float, int]:
    """The numbers of test sets, of sources in one of them, and of sources in all."""
    held_out = scores.held_out
    sizes = [unit.size or 1 for unit in held_out]  # A size of 0 is not known.
    return len(sizes), float(np.mean(sizes)), max(unit.total for unit in held_out) or sum(sizes)


def _df(scores: UnitScores) -> float:
    """Test sets that overlap, however many, show only the sources that there are."""
    n, n_held_out, n_sources = _counts(scores)
    if n_held_out == 1 or round(n * n_held_out) == n_sources:
        return n - 1
    return 1 / (1 / (n - 1) + 1 / max(n_sources - 1, 1))


def _overlap(scores: UnitScores, by_chance: float) -> float:
    """The share of their rows that two test sets have in common.

    It is far above chance if only a few sources fit a ratio, and so are held out again and again.
    """
    sketches = [scores.evidence.records[row].sketch for row in first_rows(scores.evidence.units)]
    if not all(sketches):
        return by_chance
    counts = np.unique(np.concatenate(sketches), return_counts=True)[1]
    measured = counts @ (counts - 1) / (counts.sum() * (len(sketches) - 1))
    return min(measured, 0.95) if measured > by_chance + 0.15 else by_chance


@adjustment(
    "shared_training",
    "To allow for the training data that the folds share, we applied Nadeau and Bengio's (2003) "
    "correction with sources counted in place of rows",
    ours=True,
)
def shared_training(estimate: Estimate, scores: UnitScores) -> Estimate:
    n, n_held_out, n_sources = _counts(scores)
    rho = n_held_out / max(n_sources, n_held_out + 1)
    rho = _overlap(scores, rho) if n_held_out > 1 else rho
    correction = max(rho / (1 - rho), 1 / (max(min(n, n_sources), 2) - 1))
    corrected = estimate.with_error(corrected_t(scores.means, correction, _df(scores)))
    return attrs.evolve(corrected, method=f"corrected {estimate.method}")


def interval(scores: UnitScores) -> Estimate:
    if len(means := scores.means) < 2:
        return scores.without_interval(*limits.ONE_TEST_SET)
    plain = Estimate.of(T_OVER_SOURCES, corrected_t(means), scores.level, scores.evidence.bounds)
    if not scores.corrected:
        return plain.after(UNCORRECTED)
    repeats = scores.evidence.pair_scores()
    if min(map(len, repeats), default=0) >= _FEWEST_FOR_JACKKNIFE:
        error = StudentT(plain.value, math.sqrt(leave_two_out_variance(repeats)), _df(scores))
        return plain.with_error(error).after(LEAVE_TWO_OUT)
    if scores.evidence.kind == "sources" and limits.is_unstable(scores):
        return scores.without_interval(
            limits.UNSTABLE,
            "Score leave_two_out(folds), for five or more folds that each define the metric.",
        )
    return plain.adjusted([shared_training], scores)


def new_source(estimate: Estimate, scores: UnitScores) -> Estimate | None:
    """The score at one new source, which adds its own variance to that of the mean."""
    if not estimate.has_interval or any(unit.size != 1 for unit in scores.held_out):
        return None
    se = math.hypot(estimate.se, scores.means.std(ddof=1))
    error = StudentT(estimate.value, se, len(scores.means) - 1)
    return Estimate.of(NEW_SOURCE, error, scores.level, estimate.bounds)

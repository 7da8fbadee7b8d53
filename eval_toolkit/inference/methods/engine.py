"""The one route from an `Influence` to an interval: a standard error, and then adjustments."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from eval_toolkit.inference.estimate import Estimate, adjustment
from eval_toolkit.inference.methods.dependence import Dependence, standard_error
from eval_toolkit.inference.methods.influence import WILSON, Influence, NoIntervalError
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats.estimates import StudentT
from eval_toolkit.stats.one_sample import (
    Scale,
    clopper_pearson,
    exact_ends,
    hall,
    proportion,
    skew_of_mean,
)

_CLEAR_SIGNAL = 5  # In standard errors.
_ROWS_ADDED, _ENOUGH_ROWS = 2, 10

EFFECTIVE_SIZE = Step(
    "effective_size",
    "For {metrics}, that standard error gave an effective number of trials, on which we took "
    "Wilson's (1927) interval",
    "Korn and Graubard 1998",
    label="Wilson",
)
EXACT_END = Step(
    "clopper_pearson",
    "With one to three failures, the upper limit of a proportion was the exact one, and likewise "
    "the lower limit with one to three successes",
    "Clopper and Pearson 1934",
    label="exact near the bound",
)


class Rows(NamedTuple):
    influence: Influence
    dependence: Dependence


def _with_variance(estimate: Estimate, variance: float) -> Estimate:
    if not variance > estimate.se**2 * (1 + 1e-9):
        return estimate
    return estimate.with_error(StudentT(estimate.value, math.sqrt(variance), estimate.df))


def _doubt(z: float) -> float:
    """It falls from 1, for a signal of z = 0 standard errors, to 0 for a clear one."""
    return 1 - min(z / _CLEAR_SIGNAL, 1) ** 2


@adjustment(
    "cross_fitting",
    "Because the same rows trained some fits and tested others, the variance for {metrics} was "
    "raised, up to about twofold, where a result was within five standard errors of chance or of "
    "no difference, and further below chance",
    label="widened for cross-validation",
    ours=True,
)
def cross_fitting(estimate: Estimate, rows: Rows) -> Estimate:
    """If row i happens to help the model predict row j, then j also helps it predict i.

    So whatever a model learnt from noise enters a cross-validated score twice. That doubles the
    variance of a model that learnt nothing else, and matters less as the signal grows. A score
    below chance is that effect at its strongest: each fit errs opposite to its own test rows.
    """
    influence, dependence = rows
    if not influence.cross_fitted:
        return estimate
    gap = abs(estimate.t.statistic()) if influence.sides else math.inf
    # The signal counts rows, so with dependent rows it overstates how far below chance it is.
    z = max(min(influence.signal, gap), 0 if dependence.groupings else -_CLEAR_SIGNAL)
    variance = (2 + z**2 / 2 if z < 0 else 1 + _doubt(z)) * estimate.se**2
    if _doubt(gap) and estimate.se:
        # Two models may agree by luck. One more coefficient adds 4 / n of a score's variance.
        se_of_one = max(standard_error(side, dependence)[-1].se for side in influence.sides)
        variance += _doubt(gap) * 4 * se_of_one**2 / influence.n_rows
    return _with_variance(estimate, variance)


@adjustment(
    "unseen_rows",
    "A sample cannot show the kinds of row that it lacks, so where {metrics} rested on fewer than "
    "ten rows we added the variance of up to two more (after Bonett and Price 2012), and where it "
    "showed no spread we gave the exact binomial limit",
    label="widened for few rows",
    ours=True,
)
def unseen_rows(estimate: Estimate, rows: Rows) -> Estimate:
    """Wilson's interval allows for them already."""
    influence, (low, high) = rows.influence, estimate.bounds
    if influence.n_trials:
        return estimate
    shows_nothing = _is_at_bound(estimate, influence) or not (estimate.se or influence.one_row)
    if shows_nothing and math.isfinite(high - low):
        n_units = min(influence.n_rarest, rows.dependence.n_effective)
        reach = (high - low) * clopper_pearson(0, n_units, estimate.level)[1]
        return estimate.reaching(estimate.value - reach, estimate.value + reach)
    one = influence.one_row**2
    return _with_variance(estimate, min(estimate.se**2 + _ROWS_ADDED * one, _ENOUGH_ROWS * one))


@adjustment(
    "hall",
    "On the side of its long tail, the interval for {metrics} was extended to Hall's (1992) "
    "skew-corrected limit",
    label="one end by Hall",
    ours=True,
)
def long_tail(estimate: Estimate, rows: Rows) -> Estimate:
    """A sample tends to lack the values far out in the long tail."""
    influence, groupings = rows.influence, rows.dependence.groupings
    if not influence.is_mean or rows.dependence.times is not None:
        return estimate
    terms = [influence.shifts(groups, groups.max() + 1) for groups in groupings]
    skew = max(map(skew_of_mean, terms or [influence.deviations]), key=abs)
    low, high = hall(estimate.t, skew, estimate.level)
    return estimate.reaching(high=high) if skew > 0 else estimate.reaching(low=low)


@adjustment(
    "small_sample_bias",
    "Since {metrics} tends to be too high in a small test set, its lower limit was lowered by an "
    "estimate of that bias",
    label="allowing for bias",
    ours=True,
)
def small_sample_bias(estimate: Estimate, rows: Rows) -> Estimate:
    """More test sets narrow the interval, and leave the bias of each as it is."""
    return estimate.reaching(low=estimate.low - rows.influence.bias)


def _is_at_bound(estimate: Estimate, influence: Influence) -> bool:
    return not influence.sides and Scale(*estimate.bounds).is_at_bound(estimate.value)


def _as_proportion(estimate: Estimate, rows: Rows) -> Estimate:
    """Wilson's interval, on as many independent trials as would be as precise."""
    (low, high), level, n = estimate.bounds, estimate.level, rows.influence.n_trials
    share = float(np.clip((estimate.value - low) / (high - low), 0, 1))
    variance = share * (1 - share)
    if _is_at_bound(estimate, rows.influence):  # Perfect clusters say nothing of the next one.
        n, variance = min(n, rows.dependence.n_effective), 0.5 / (n + 1)
    if estimate.se:
        z, t = (StudentT(0, 1, df).interval(level)[1] for df in (math.inf, estimate.df))
        n = min(n, variance * ((high - low) / estimate.se) ** 2) * (z / t) ** 2
    if WILSON not in estimate.steps:
        estimate = estimate.after(EFFECTIVE_SIZE)
    if any(exact_ends(share, n)):
        estimate = estimate.after(EXACT_END)
    return estimate.with_ends(*(low + (high - low) * end for end in proportion(share, n, level)))


def interval(influence: Influence, dependence: Dependence, level: float) -> Estimate:
    """Student's t, on the scale that stretches a score's range over the whole line."""
    rows, bare = Rows(influence, dependence), Estimate(influence.estimate, level, influence.bounds)
    try:
        steps, label, error = standard_error(influence, dependence)
    except NoIntervalError as reason:
        return bare.withhold(*reason.args)
    scale = Scale() if influence.sides else Scale(*influence.bounds)
    label = f"paired {label}" if influence.sides else label
    label = label if influence.n_trials else f"{label}, {scale.name}"
    estimate = attrs.evolve(bare, scale=scale, steps=steps, method=label).with_error(error)
    estimate = estimate.adjusted([cross_fitting, unseen_rows], rows)
    if influence.n_trials:
        estimate = _as_proportion(estimate, rows)
    if math.isclose(estimate.low, estimate.high, rel_tol=1e-14):
        return estimate.withhold(
            "The estimate is the same without any one row, so the rows show no spread.",
            "If they have no events, score more rows together. Or look for constant predictions.",
        )
    return estimate.adjusted([long_tail, small_sample_bias], rows)

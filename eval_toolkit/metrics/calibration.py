"""Whether the predicted risks are as high as the observed ones."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit, logit

from eval_toolkit.core.columns import Array
from eval_toolkit.metrics.base import POSITIVE, UNBOUNDED, UNIT, Formula, MetricSpec, ratio
from eval_toolkit.metrics.inputs import PROBA, MetricInput, UndefinedError
from eval_toolkit.metrics.sums import of_sums

_N_BINS = 10

# From the labels, risks and weights to a coefficient of a logistic regression on the log odds,
# the fitted probabilities, and the design with that coefficient last.
_Fit = Callable[[Array, Array, Array], tuple[float, Array, Array]]


def _observed_and_expected(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    """At a horizon, the risks of the censored rows count too."""
    (true, risks), weights = metric.two_classes(inputs), inputs.weights_or_ones()
    own = weights if inputs.own_weights is None else inputs.own_weights
    return weights * true, weights, own * risks, own


def _ratio_of_means(observed: Array, n_known: Array, expected: Array, n: Array) -> Any:
    return observed / n_known / (expected / n)


def calibration_gaps(metric: MetricSpec, inputs: MetricInput) -> tuple[Array, Array]:
    """Each row's bin, of ten that are equally wide and closed on the right, and its residual."""
    true, risks = metric.two_classes(inputs)
    bins = (np.arange(1, _N_BINS) / _N_BINS).astype(risks.dtype).searchsorted(risks)
    return bins, true - risks.astype(float)


def _binned_gaps(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    bins, gaps = calibration_gaps(metric, inputs)
    return np.ones(len(bins)), *(gaps * (bins == number) for number in range(_N_BINS))


def _mean_gap(n: Array, *gaps: Array) -> Any:
    return sum(map(np.abs, gaps)) / n


def _intercept(true: Array, risks: Array, weights: Array) -> tuple[float, Array, Array]:
    """The shift of the log odds that makes the expected positives equal the observed."""
    log_odds = logit(risks)

    def excess(shift: float) -> float:
        return float(weights @ (true - expit(log_odds + shift)))

    if not excess(-800) > 0 > excess(800):
        raise UndefinedError("too many probabilities are exactly 0 or 1")
    intercept = brentq(excess, -800, 800)
    return intercept, expit(log_odds + intercept), np.ones((1, len(true)))


def _slope(true: Array, risks: Array, weights: Array) -> tuple[float, Array, Array]:
    """The slope of a logistic regression of the labels on the log odds (Cox 1958)."""
    if weights @ (risks == ~true):
        raise UndefinedError("a true class was given a probability of exactly 0")
    # A certainty that came true adds nothing to the likelihood.
    unsure = (risks != true) & (weights > 0)
    log_odds = logit(risks[unsure])
    high, low = log_odds[true[unsure]], log_odds[~true[unsure]]
    if not (len(high) and len(low) and high.min() < low.max() and low.min() < high.max()):
        raise UndefinedError("the probabilities are constant, or separate the classes")
    design, fitted = np.ones((2, len(true))), true.astype(float)
    design[1, unsure] = log_odds - log_odds.mean()
    scale = np.array([1, log_odds.std()])
    standardised = design[:, unsure] / scale[:, None]
    coefficients = _logistic_regression(true[unsure], standardised, weights[unsure])
    fitted[unsure] = expit(coefficients @ standardised)
    return coefficients[1] / scale[1], fitted, design


def _logistic_regression(true: Array, design: Array, weights: Array) -> Array:
    """The coefficients by Newton's method, halving any step that lowers the likelihood."""
    signed = design * np.where(true, 1, -1)
    beta = np.zeros(len(design))
    for _ in range(100):
        missed, before = expit(-beta @ signed), weights @ log_expit(beta @ signed)
        curvature = (design * weights * missed * (1 - missed)) @ design.T
        step = np.linalg.lstsq(curvature, signed @ (weights * missed), rcond=None)[0]
        while weights @ log_expit((beta + step) @ signed) < before * (1 + 1e-12):
            step /= 2
        beta += step
        if np.abs(step).max() < 1e-7 * (1 + np.abs(beta).max()):
            return beta
    raise UndefinedError("the regression on the log odds did not converge")


def _coefficient(fit: _Fit, metric: MetricSpec, inputs: MetricInput) -> float:
    true, risks = metric.two_classes(inputs)
    return fit(true, risks.astype(float), inputs.weights_or_ones())[0]


def _one_step(fit: _Fit, metric: MetricSpec, inputs: MetricInput, *_: Any) -> Array:
    """Without each row, by one Newton step from the fit to all rows (Pregibon 1981)."""
    (true, risks), weights = metric.two_classes(inputs), inputs.weights_or_ones()
    coefficient, fitted, design = fit(true, risks.astype(float), weights)
    variances = weights * fitted * (1 - fitted)
    directions = np.linalg.pinv((design * variances) @ design.T, hermitian=True) @ design
    leverage = variances * (design * directions).sum(axis=0)
    steps = ratio(directions[-1] * weights * (true - fitted), 1 - leverage)
    return np.where(np.where(true, true.sum(), (~true).sum()) > 1, coefficient - steps, np.nan)


def _regression(name: str, fit: _Fit, null: float, interval: str) -> MetricSpec:
    value, left_out = partial(_coefficient, fit), partial(_one_step, fit)
    formula = Formula(value, interval, left_out, only_rows=True)
    row = _OF_RISKS(f"calibration_{name}", f"calibration {name}", formula, bounds=UNBOUNDED)
    return attrs.evolve(row, null=null, check=MetricSpec.need_both_classes)


_OF_RISKS = partial(MetricSpec, response=PROBA, covers="positive")
_NONE_EXPECTED = "the model expects no positives"
_OE = of_sums(_observed_and_expected, "jackknife", _ratio_of_means, _NONE_EXPECTED, weighs=False)
_ECE = of_sums(_binned_gaps, "calibration_error", _mean_gap)

# The first three are best at their null values, so they have no direction.
ROWS = [
    _regression("slope", _slope, null=1, interval="calibration_slope"),
    _regression("intercept", _intercept, null=0, interval="jackknife"),
    _OF_RISKS("oe_ratio", "O/E ratio", _OE, bounds=POSITIVE, null=1, is_ratio=True),
    _OF_RISKS("ece", "expected calibration error", _ECE, bounds=UNIT, greater=False),
]

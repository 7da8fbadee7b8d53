"""Metrics of predicted numbers."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
from scipy.special import xlogy
from sklearn import metrics as sk

from eval_toolkit.core.arguments import is_number
from eval_toolkit.core.columns import Array
from eval_toolkit.metrics.base import LOSS, SKILL, Formula, MetricSpec, Row
from eval_toolkit.metrics.functions import BY_SKLEARN, by_sklearn, several_by_sklearn
from eval_toolkit.metrics.inputs import MetricInput, UndefinedError
from eval_toolkit.metrics.sums import mean_terms, of_sums

_ALL_EQUAL = "the part's labels are all equal"


def _absolute_error(y: Array, predicted: Array) -> Any:
    return np.abs(y - predicted)


def _squared_error(y: Array, predicted: Array) -> Any:
    return (y - predicted) ** 2


def _percentage_error(y: Array, predicted: Array) -> Any:
    return np.abs(y - predicted) / np.maximum(np.abs(y), np.finfo(float).eps)


def _squared_log_error(y: Array, predicted: Array) -> Any:
    if (lowest := min(y.min(), predicted.min())) <= -1:
        raise ValueError(f"a log error needs labels and predictions above -1, not {lowest:g}")
    return (np.log1p(y) - np.log1p(predicted)) ** 2


def _pinball_loss(y: Array, predicted: Array, alpha: float) -> Any:
    return (y - predicted) * (alpha - (y < predicted))


def _deviance(y: Array, mean: Array, p: float) -> Any:
    """Tweedie's, for a power `p` of at least 1. That of 1 is the Poisson, and of 2 the gamma."""
    if mean.min() <= 0 or y.min() < 0 or (p >= 2 and y.min() == 0):
        raise ValueError(
            f"the deviance of power {p:g} needs predictions above 0 and labels "
            f"{'above' if p >= 2 else 'of at least'} 0, but the lowest are {mean.min():g} "
            f"and {y.min():g}"
        )
    if p == 1:
        half = xlogy(y, y / mean) - y + mean
    elif p == 2:
        half = np.log(mean / y) + y / mean - 1
    else:
        half = y ** (2 - p) / ((1 - p) * (2 - p)) - y * mean ** (1 - p) / (1 - p)
        half += mean ** (2 - p) / (2 - p)
    return 2 * half.clip(0)


def _loss_terms(loss: Callable[..., Any], _: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    return mean_terms(loss(inputs.y.astype(float), inputs.response.astype(float)))


def _root_of_mean(total: Array, n: Array) -> Any:
    return np.sqrt(total / n)


def _mean(loss: Callable[..., Any], finish: Any = np.divide, **options: float) -> Formula:
    return of_sums(partial(_loss_terms, partial(loss, **options)), "mean_loss", finish)


def _with_alpha(metric: MetricSpec, alpha: Any = 0.5) -> MetricSpec:
    is_share = is_number(alpha) and 0 <= alpha <= 1
    return attrs.evolve(metric, formula=_mean(_pinball_loss, alpha=alpha)) if is_share else metric


def _with_power(metric: MetricSpec, power: Any = 0) -> MetricSpec:
    if is_number(power) and power >= 1:
        return attrs.evolve(metric, formula=_mean(_deviance, p=power))
    return attrs.evolve(metric, formula=_mean(_squared_error)) if power == 0 else metric


def _r2_terms(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    y = inputs.y.astype(float)
    centred = y - y.mean()
    return (y - inputs.response) ** 2, centred, centred**2, np.ones(len(y))


def _r2(missed: Array, total: Array, squares: Array, n: Array) -> Any:
    spread = squares - total**2 / n
    # A difference this much smaller than its terms is only rounding error.
    return np.where(spread > 1e-9 * squares, 1 - missed / spread, np.nan)


def _need_spread(metric: MetricSpec, inputs: MetricInput) -> None:
    if (inputs.y == inputs.y[0]).all(axis=0).any():
        raise UndefinedError(_ALL_EQUAL)


def _need_no_zero(metric: MetricSpec, inputs: MetricInput) -> None:
    if not inputs.y.all():
        raise UndefinedError("the part has a label of zero")


_LOSS: Row = partial(MetricSpec, for_labels=several_by_sklearn, rests_on="numbers", **LOSS)
_SKILL: Row = partial(MetricSpec, for_labels=several_by_sklearn, check=_need_spread, **SKILL)
_MAPE, _RMSLE = _mean(_percentage_error), _mean(_squared_log_error, _root_of_mean)

ROWS = [
    _LOSS("mae", "MAE", _mean(_absolute_error), sk.mean_absolute_error),
    _LOSS("mse", "MSE", _mean(_squared_error), sk.mean_squared_error),
    _LOSS("rmse", "RMSE", _mean(_squared_error, _root_of_mean), sk.root_mean_squared_error),
    _LOSS("mape", "MAPE", _MAPE, sk.mean_absolute_percentage_error, check=_need_no_zero),
    _LOSS("msle", "MSLE", _mean(_squared_log_error), sk.mean_squared_log_error),
    _LOSS("rmsle", "RMSLE", _RMSLE, sk.root_mean_squared_log_error),
    _LOSS(
        "pinball_loss", "pinball loss", BY_SKLEARN, sk.mean_pinball_loss, with_options=_with_alpha
    ),
    _LOSS("poisson_deviance", "Poisson deviance", _mean(_deviance, p=1), sk.mean_poisson_deviance),
    _LOSS("gamma_deviance", "gamma deviance", _mean(_deviance, p=2), sk.mean_gamma_deviance),
    _LOSS(
        "tweedie_deviance",
        "Tweedie deviance",
        BY_SKLEARN,
        sk.mean_tweedie_deviance,
        with_options=_with_power,
    ),
    _LOSS("median_absolute_error", "median absolute error", BY_SKLEARN, sk.median_absolute_error),
    by_sklearn(_LOSS("max_error", "maximum error", BY_SKLEARN, sk.max_error)),
    _SKILL("r2", "R²", of_sums(_r2_terms, "mean_loss", _r2, _ALL_EQUAL), sk.r2_score),
    _SKILL("explained_variance", "explained variance", BY_SKLEARN, sk.explained_variance_score),
    _SKILL("d2_absolute_error", "D² of the MAE", BY_SKLEARN, sk.d2_absolute_error_score),
    _SKILL("d2_pinball", "D² of the pinball loss", BY_SKLEARN, sk.d2_pinball_score),
    _SKILL("d2_tweedie", "D² of the Tweedie deviance", BY_SKLEARN, sk.d2_tweedie_score),
]

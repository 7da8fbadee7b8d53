"""Means over rows of what the scores of the classes say about the true one."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
from sklearn import metrics as sk

from eval_toolkit.core.arguments import is_whole
from eval_toolkit.core.columns import Array
from eval_toolkit.metrics.base import LOSS, POSITIVE, SHARE, SKILL, UNIT, MetricSpec
from eval_toolkit.metrics.functions import BY_SKLEARN, by_sklearn, with_formula
from eval_toolkit.metrics.inputs import DECISION, PROBA, RANKING, MetricInput, Target
from eval_toolkit.metrics.sums import mean_terms, of_sums


def _log_losses(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    scores = inputs.response
    floor = float(np.finfo(scores.values.dtype).eps)
    return mean_terms(-np.log(scores.at(scores.columns_of(inputs.y)).clip(floor, 1 - floor)))


def _squared_errors(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    true, risks = metric.two_classes(inputs)
    return mean_terms((true - risks.astype(float)) ** 2)


def _squared_errors_of_all_classes(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    values, of_truth = inputs.response.values, inputs.response.at(inputs.true_columns())
    squares = np.einsum("ij,ij->i", values, values, dtype=float)
    losses = (squares - of_truth**2).clip(0) + (1 - of_truth) ** 2
    # scikit-learn halves the loss of two classes, so that it lies between 0 and 1.
    return mean_terms(losses / 2 if values.shape[1] == 2 else losses)


def _brier_for_labels(metric: MetricSpec, target: Target) -> MetricSpec:
    if len(target.classes) <= 2 or metric.focal_class(target) is not None:
        return metric
    formula = of_sums(_squared_errors_of_all_classes, "mean_loss")
    bounds = POSITIVE if metric.bounds == UNIT else metric.bounds
    return with_formula(metric, formula, covers="label", bounds=bounds)


def _hinge_losses(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    """With several classes, the margin is over the best wrong one (Crammer and Singer 2001)."""
    values, columns = inputs.response.values, inputs.true_columns()
    margins = inputs.response.at(columns)
    if values.shape[1] > 2:
        wrong = np.arange(values.shape[1]) != columns[:, None]
        margins = margins - values.max(axis=1, where=wrong, initial=-np.inf)
    return mean_terms((1 - margins).clip(0))


def _among_top_k(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    """The later class wins a tie."""
    values, columns = inputs.response.values, inputs.true_columns()
    of_truth = inputs.response.at(columns)[:, None]
    later = np.arange(values.shape[1]) > columns[:, None]
    n_ahead = ((values > of_truth) | (later & (values == of_truth))).sum(axis=1)
    return mean_terms(n_ahead < metric.options.get("k", 2))


def _with_k(metric: MetricSpec, k: Any = 2) -> MetricSpec:
    is_valid = is_whole(k) and k > 0
    return attrs.evolve(metric, label=f"top-{k} accuracy") if is_valid else by_sklearn(metric)


def _top_k_for_labels(metric: MetricSpec, target: Target) -> MetricSpec:
    """scikit-learn has rules of its own for two classes."""
    return by_sklearn(metric) if len(target.classes) <= 2 else metric


def _need_two_classes(metric: MetricSpec, inputs: MetricInput) -> None:
    inputs.need_two_classes()


def _gains(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    (true, risks), threshold = metric.two_classes(inputs), metric.options["threshold"]
    return mean_terms(np.where(true, 1.0, -threshold / (1 - threshold)) * (risks >= threshold))


def net_benefit_at(threshold: float) -> MetricSpec:
    return _OF_RISKS(
        "net_benefit",
        f"net benefit at a threshold of {threshold:g}",
        of_sums(_gains, "mean_loss"),
        covers="positive",
        bounds=(-threshold / (1 - threshold), 1.0),
        greater=True,
        null=0,
        options={"threshold": threshold},
    )


_OF_RISKS = partial(MetricSpec, response=PROBA)
_SKILL = partial(_OF_RISKS, check=_need_two_classes, **SKILL)
_HINGE = of_sums(_hinge_losses, "mean_loss")

ROWS = [
    _OF_RISKS("log_loss", "log loss", of_sums(_log_losses, "mean_loss"), sk.log_loss, **LOSS),
    _OF_RISKS(
        "brier",
        "Brier score",
        of_sums(_squared_errors),
        sk.brier_score_loss,
        covers="two",
        for_labels=_brier_for_labels,
        bounds=UNIT,
        greater=False,
    ),
    MetricSpec("hinge_loss", "hinge loss", _HINGE, sk.hinge_loss, response=DECISION, **LOSS),
    MetricSpec(
        "top_k_accuracy",
        "top-k accuracy",
        of_sums(_among_top_k, "proportion"),
        sk.top_k_accuracy_score,
        response=RANKING,
        with_options=_with_k,
        for_labels=_top_k_for_labels,
        **SHARE,
    ),
    _SKILL("d2_log_loss", "D² of the log loss", BY_SKLEARN, sk.d2_log_loss_score),
]
if hasattr(sk, "d2_brier_score"):  # From scikit-learn 1.8.
    ROWS.append(_SKILL("d2_brier", "Brier skill score", BY_SKLEARN, sk.d2_brier_score))

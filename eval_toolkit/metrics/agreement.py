"""How well the predicted classes or clusters agree with the true ones, beyond chance."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
import pandas as pd
from sklearn import metrics as sk

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import show_some
from eval_toolkit.core.labels import distinct
from eval_toolkit.metrics.base import POSITIVE, SHARE, SIGNED, SKILL, UNIT, MetricSpec, Row, ratio
from eval_toolkit.metrics.classes import note_lacking
from eval_toolkit.metrics.confusion import check_classes, of_class_sums
from eval_toolkit.metrics.functions import BY_SKLEARN, by_sklearn
from eval_toolkit.metrics.inputs import ONE_CLASS, MetricInput


def _recalls(tp: Array, fn: Array, fp: Array, listed: Array) -> Sequence[Array]:
    return ratio(tp, tp + fn, 0.0), tp + fn > 0


def _mean_recall(recalls: Array, n_classes: Array, chance: int = 0) -> Any:
    mean = (np.clip(recalls, 0, n_classes) - chance) / (n_classes - chance)
    return np.where(n_classes > 1, mean, np.nan)


def _with_adjustment(metric: MetricSpec, adjusted: Any = False) -> MetricSpec:
    formula = of_class_sums(_recalls, partial(_mean_recall, chance=1), ONE_CLASS)
    changes: dict[str, Any] = {"label": f"adjusted {metric.label}", "bounds": None, "null": 0}
    return attrs.evolve(metric, formula=formula, **changes) if adjusted else metric


def _matthews_terms(tp: Array, fn: Array, fp: Array, listed: Array) -> Sequence[Array]:
    true, predicted = tp + fn, tp + fp
    return tp, true, true * predicted, true**2, predicted**2, true > 0, predicted > 0


def _matthews(*sums: Array) -> Any:
    """The correlation of the true and predicted classes. It is 0 for a constant prediction."""
    correct, n, products, true_squares, predicted_squares, n_true, n_predicted = sums
    variances = (n**2 - true_squares) * (n**2 - predicted_squares)
    correlation = np.clip((correct * n - products) / np.sqrt(variances), -1, 1)
    return np.where(n_true > 1, np.where(n_predicted > 1, correlation, 0), np.nan)


def _kappa_terms(tp: Array, fn: Array, fp: Array, listed: Array) -> Sequence[Array]:
    return tp, tp + fn, (tp + fn) * (tp + fp), tp + fn + fp > 0


def _kappa(correct: Array, n: Array, products: Array, n_classes: Array) -> Any:
    kappa = np.clip((correct * n - products) / (n**2 - products), -1, 1)
    return np.where(n_classes > 1, kappa, np.nan)


def _steps(metric: MetricSpec, inputs: MetricInput) -> tuple[Array, Array, Array, Array]:
    """The true and predicted step and the weight of each row, and the cost of each error."""
    if not (order := metric.options.get("labels")):
        # All the data's classes in their order, with room for any that is only predicted.
        known = inputs.target.order
        order = [*known, *(label for label in distinct(inputs.response) if label not in known)]
        order = sorted(order) if known == sorted(known) else order
    step_of = {label: step for step, label in enumerate(order)}
    codes, values = pd.factorize(np.concatenate([inputs.y, inputs.response]))
    steps = np.array([step_of.get(label, -1) for label in values.tolist()])
    if steps.max() < 0:
        raise ValueError(f"labels= names none of the classes {show_some(distinct(values))}")
    true, predicted = steps[codes].reshape(2, -1)
    weights = inputs.weights_or_ones() * ((true >= 0) & (predicted >= 0))
    ladder = np.arange(len(order), dtype=float)
    costs = np.abs(ladder[:, None] - ladder) ** (1 if metric.options["weights"] == "linear" else 2)
    return true.clip(0), predicted.clip(0), weights, costs


def _weighted_kappa(metric: MetricSpec, inputs: MetricInput) -> Any:
    true, predicted, weights, costs = _steps(metric, inputs)
    n_true, n_predicted = (np.bincount(side, weights, len(costs)) for side in (true, predicted))
    observed, expected = weights @ costs[true, predicted], n_true @ costs @ n_predicted
    return 1 - ratio(observed * weights.sum(), expected)


def _weighted_kappa_left_out(metric: MetricSpec, inputs: MetricInput, *_: Any) -> Array:
    true, predicted, weights, costs = _steps(metric, inputs)
    n_true, n_predicted = (np.bincount(side, weights, len(costs)) for side in (true, predicted))
    observed, total = weights * costs[true, predicted], n_true @ costs @ n_predicted
    against_all = (costs @ n_predicted)[true] + (n_true @ costs)[predicted]
    expected = total - weights * (against_all - observed)
    # A difference this much smaller than its terms is only rounding error.
    expected[expected < 1e-12 * total] = 0
    return 1 - ratio((observed.sum() - observed) * (weights.sum() - weights), expected)


def _with_weights(metric: MetricSpec, weights: Any = None, labels: Any = None) -> MetricSpec:
    if weights not in ("linear", "quadratic"):
        return metric if weights is None and labels is None else by_sklearn(metric)
    formula = metric.formula._replace(
        value=_weighted_kappa, left_out=_weighted_kappa_left_out, only_rows=True
    )
    return attrs.evolve(metric, formula=formula, label=f"kappa with {weights} weights")


def _of_clusters(func: Any, label: str, **scale: Any) -> MetricSpec:
    return by_sklearn(MetricSpec(func.__name__, label, BY_SKLEARN, func, covers="any", **scale))


_OF_CLASSES: Row = partial(MetricSpec, check=check_classes, rests_on="classes", greater=True)
_AGREEMENT: Row = partial(_OF_CLASSES, bounds=SIGNED, null=0)

ROWS = [
    _OF_CLASSES(
        "balanced_accuracy",
        "balanced accuracy",
        of_class_sums(_recalls, _mean_recall, ONE_CLASS),
        sk.balanced_accuracy_score,
        bounds=UNIT,
        average="macro",
        caveat=note_lacking,
        with_options=_with_adjustment,
    ),
    _AGREEMENT(
        "mcc",
        "Matthews correlation",
        of_class_sums(_matthews_terms, _matthews, ONE_CLASS),
        sk.matthews_corrcoef,
    ),
    _AGREEMENT(
        "cohen_kappa",
        "Cohen's kappa",
        of_class_sums(_kappa_terms, _kappa, "the labels and predictions are all one class"),
        sk.cohen_kappa_score,
        with_options=_with_weights,
    ),
    _of_clusters(sk.rand_score, "Rand index", **SHARE),
    _of_clusters(sk.adjusted_rand_score, "adjusted Rand index", **SKILL),
    _of_clusters(sk.fowlkes_mallows_score, "Fowlkes-Mallows index", **SHARE),
    _of_clusters(sk.homogeneity_score, "homogeneity", **SHARE),
    _of_clusters(sk.completeness_score, "completeness", **SHARE),
    _of_clusters(sk.v_measure_score, "V-measure", **SHARE),
    _of_clusters(sk.mutual_info_score, "mutual information", bounds=POSITIVE, greater=True),
    _of_clusters(sk.normalized_mutual_info_score, "normalized mutual information", **SHARE),
    _of_clusters(sk.adjusted_mutual_info_score, "adjusted mutual information", **SKILL),
]

"""Metrics of predicted classes: accuracy, the rates of one class, and their averages."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import attrs
import numpy as np
from sklearn import metrics as sk

from eval_toolkit.core.arguments import is_number
from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import show_some
from eval_toolkit.core.labels import distinct
from eval_toolkit.metrics.base import (
    LOSS,
    PARTIAL,
    POSITIVE,
    SHARE,
    UNIT,
    UNPREDICTED,
    Formula,
    MetricSpec,
    Row,
    ratio,
)
from eval_toolkit.metrics.confusion import Outcomes, check_classes, of_class_sums
from eval_toolkit.metrics.functions import BY_SKLEARN, by_sklearn, several_by_sklearn, with_formula
from eval_toolkit.metrics.inputs import MetricInput, Target
from eval_toolkit.metrics.sums import group_sums, mean_terms, of_sums

AVERAGES = {
    "macro": "macro-averaged",
    "micro": "micro-averaged",
    "samples": "row-averaged",
    "weighted": "support-weighted",
    "ovr": "one-vs-rest",
    "ovo": "one-vs-one",
    "ovr_weighted": "support-weighted one-vs-rest",
    "ovo_weighted": "support-weighted one-vs-one",
}

# The four cells of two classes. A sum such as `TN + FP` says what a row in each cell adds to it.
TP, FP, FN, TN = np.eye(4)
# A class scores tp / (tp + a * fn + b * fp) for the costs (a, b) of its errors (Tversky 1977).
Costs = tuple[float, float]
_NO_POSITIVES, _NO_NEGATIVES = "the part has no positive labels", "the part has no negative labels"


def _absent(metric: MetricSpec, inputs: MetricInput, values: Array) -> list[Any]:
    """The classes of a mean that are not among these labels or predictions."""
    if inputs.target.several:
        absent = np.flatnonzero(~values.any(axis=0)).tolist()
    else:
        present = set(distinct(values))
        absent = [label for label in inputs.target.classes if label not in present]
    return [label for label in absent if label in metric.options.get("labels", absent)]


def note_lacking(metric: MetricSpec, inputs: MetricInput) -> str:
    """A plain mean over the classes measures something else in a part that lacks one of them."""
    absent = _absent(metric, inputs, inputs.y)
    return f"{PARTIAL}the part lacks the class {show_some(absent)}" if absent else ""


def _note_unpredicted(empty: float, metric: MetricSpec, inputs: MetricInput) -> str:
    note = note_lacking(metric, inputs)
    if note or not (absent := _absent(metric, inputs, inputs.response)):
        return note
    return (
        f"{UNPREDICTED}the model never predicted the class {show_some(absent)}, whose precision "
        f"counts as {empty:g}"
    )


def averaged(metric: MetricSpec, average: Any) -> MetricSpec:
    """With the facts of that average over the classes."""
    by_row = average in ("micro", "samples", "weighted")
    is_of_one = len(metric.options.get("labels", ())) == 1
    return attrs.evolve(
        metric,
        key=f"{metric.key}_{average}",
        label=metric.label and f"{AVERAGES.get(average, average)} {metric.label}",
        average=average,
        covers="labels",
        rests_on="positives" if is_of_one else "rows" if by_row else "classes",
        caveat=note_lacking if average == "macro" else None,
    )


def _hits(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    return mean_terms(inputs.y == inputs.response)


def _errors(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    return mean_terms(inputs.y != inputs.response)


def _cell_terms(cells: Sequence[Array], metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    true, predicted = metric.two_classes(inputs)
    cell_of_row = 2 * ~predicted + ~true
    return [weights[cell_of_row] for weights in cells]


def _rate(numerator: Array, denominator: Array, undefined: str, empty: float = math.nan) -> Formula:
    """One sum of the cells over another, or `empty` if that is zero."""
    interval = "proportion" if set(denominator) <= {0, 1} else "jackknife"
    terms = partial(_cell_terms, (numerator, denominator))
    return of_sums(terms, interval, partial(ratio, otherwise=empty), undefined)


def _tversky_rate(costs: Costs, empty: float = math.nan) -> Formula:
    undefined = "there are neither positive labels nor positive predictions"
    if not all(costs):
        undefined = _NO_POSITIVES if costs[0] else "the model made no positive predictions"
    return _rate(TP, TP + costs[0] * FN + costs[1] * FP, undefined, empty)


def _pooled_terms(costs: Costs, metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    outcomes = Outcomes.of(metric, inputs._replace(weights=None))
    tp, fn, fp = group_sums(outcomes.counts, outcomes.rows, len(inputs.y))
    return tp, tp + costs[0] * fn + costs[1] * fp


def _pooled(costs: Costs, n_labels: int, empty: float) -> Formula:
    """The score of the classes' pooled counts: a proportion, if each row adds 0 or 1 below."""
    error_costs = {0: {sum(costs)}, 1: {*costs}}.get(n_labels, {*costs, sum(costs)})
    interval = "proportion" if error_costs <= {0, 1} else "jackknife"
    finish = partial(ratio, otherwise=empty)
    return of_sums(partial(_pooled_terms, costs), interval, finish, "no row counts toward it")


def _class_scores(
    costs: Costs, empty: float, tp: Array, fn: Array, fp: Array, listed: Array
) -> Sequence[Array]:
    scores = ratio(tp, tp + costs[0] * fn + costs[1] * fp, empty)
    included = (listed | (tp + fn + fp > 0)) & ~np.isnan(scores)
    scores, support = np.where(included, scores, 0), (tp + fn) * included
    return scores, included, scores * support, support, support > 0


def _mean_score(by_support: bool, *sums: Array) -> Array:
    """If no class that counts has any rows, the mean by support is the plain one."""
    scores, n_classes, weighted_scores, support, n_supported = sums
    is_weighted = by_support & (n_supported > 0)
    return np.where(is_weighted, weighted_scores / support, ratio(scores, n_classes)).clip(0, 1)


def _average_for_labels(metric: MetricSpec, target: Target) -> MetricSpec:
    if target.is_multilabel and not metric.options.get("labels") and metric.average != "samples":
        return with_formula(metric, metric.formula._replace(interval="jackknife"))
    return several_by_sklearn(metric, target)


def _with_average(
    costs: Costs,
    metric: MetricSpec,
    average: Any = "binary",
    labels: Any = None,
    zero_division: Any = None,
) -> MetricSpec:
    """By default 0 / 0 is undefined, but a class within a mean then scores 0, as in sklearn."""
    empty = 0 if zero_division == "warn" else zero_division
    is_known = empty is None or (is_number(empty) and (empty in (0, 1) or math.isnan(empty)))
    of_whole, of_class = (math.nan, 0) if empty is None else (empty, empty)
    if average != "binary":
        metric = attrs.evolve(averaged(metric, average), for_labels=_average_for_labels)
    if not is_known or average not in ("binary", "micro", "macro", "weighted"):
        return by_sklearn(metric)
    if average == "binary":
        return attrs.evolve(metric, formula=_tversky_rate(costs, of_whole))
    if (average, costs) == ("macro", (0, 1)) and not math.isnan(of_class):
        metric = attrs.evolve(metric, caveat=partial(_note_unpredicted, of_class))
    n_labels = len(labels or ())
    # The recalls, weighted by their denominators, add up to the pooled recall.
    if average == "micro" or n_labels == 1 or (average, costs) == ("weighted", (1, 0)):
        return attrs.evolve(metric, formula=_pooled(costs, n_labels, of_whole))
    terms = partial(_class_scores, costs, of_class)
    finish = partial(_mean_score, average == "weighted")
    return attrs.evolve(metric, formula=of_class_sums(terms, finish, "no class has a score"))


def _with_beta(
    metric: MetricSpec,
    beta: Any = None,
    average: Any = "binary",
    labels: Any = None,
    zero_division: Any = None,
) -> MetricSpec:
    if not (is_number(beta) and beta >= 0):
        return by_sklearn(metric)
    fp_cost, metric = 1 / (1 + beta**2), attrs.evolve(metric, label=f"F{beta:g}")
    return _with_average((1 - fp_cost, fp_cost), metric, average, labels, zero_division)


def _ratio_of_rates(called: Array, positives: Array, miscalled: Array, negatives: Array) -> Array:
    return np.asarray(called / positives / (miscalled / negatives))


def _need_classes_of_both_kinds(metric: MetricSpec, inputs: MetricInput) -> None:
    check_classes(metric, inputs)
    metric.need_both_classes(inputs)


def _tversky(key: str, label: str, costs: Costs, func: Any = None) -> MetricSpec:
    options = partial(_with_average, costs)
    return _OF_POSITIVES(key, label, _tversky_rate(costs), func, with_options=options)


def _likelihood_ratio(call: str, positives: Array, negatives: Array, **scale: Any) -> MetricSpec:
    """How much likelier a prediction, positive or negative, is for positives than for negatives."""
    terms = partial(_cell_terms, (positives, TP + FN, negatives, FP + TN))
    formula = of_sums(terms, finish=_ratio_of_rates, undefined="the ratio's denominator is zero")
    row = _OF_ONE_CLASS(f"{call}_likelihood_ratio", f"{call} likelihood ratio", formula, **scale)
    return attrs.evolve(row, null=1, is_ratio=True, check=_need_classes_of_both_kinds)


_OF_ROWS: Row = partial(MetricSpec, check=check_classes, for_labels=several_by_sklearn, bounds=UNIT)
_OF_ONE_CLASS: Row = partial(MetricSpec, check=check_classes, covers="positive", **SHARE)
_OF_POSITIVES: Row = partial(_OF_ONE_CLASS, rests_on="positives")
_OF_NEGATIVES: Row = partial(_OF_ONE_CLASS, rests_on="negatives")
_ERROR_RATE = of_sums(_errors, "proportion")
_NPV = _rate(TN, TN + FN, "the model made no negative predictions")

ROWS = [
    _OF_ROWS("accuracy", "accuracy", of_sums(_hits, "proportion"), sk.accuracy_score, greater=True),
    _OF_ROWS("zero_one_loss", "error rate", _ERROR_RATE, sk.zero_one_loss, greater=False),
    _OF_ROWS("hamming_loss", "Hamming loss", _ERROR_RATE, sk.hamming_loss, greater=False),
    _tversky("precision", "precision", (0, 1), sk.precision_score),
    _tversky("recall", "recall", (1, 0), sk.recall_score),
    _tversky("f1", "F1", (0.5, 0.5), sk.f1_score),
    _tversky("jaccard", "Jaccard index", (1, 1), sk.jaccard_score),
    _OF_POSITIVES("fbeta", "F-beta", BY_SKLEARN, sk.fbeta_score, with_options=_with_beta),
    _OF_POSITIVES("sensitivity", "sensitivity", _tversky_rate((1, 0))),
    _OF_NEGATIVES("specificity", "specificity", _rate(TN, TN + FP, _NO_NEGATIVES)),
    _OF_NEGATIVES("npv", "negative predictive value", _NPV),
    _OF_NEGATIVES("fpr", "false positive rate", _rate(FP, FP + TN, _NO_NEGATIVES), greater=False),
    _likelihood_ratio("positive", TP, FP, bounds=POSITIVE),
    _likelihood_ratio("negative", FN, TN, **LOSS),
]

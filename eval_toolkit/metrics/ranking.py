"""Metrics of how well scores put the rows in order, for one class or averaged over several."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations
from typing import Any, NamedTuple

import attrs
import numpy as np
from sklearn import metrics as sk

from eval_toolkit.core.columns import Array, rows_by_group
from eval_toolkit.core.errors import show_some
from eval_toolkit.metrics import roc
from eval_toolkit.metrics.base import SHARE, Formula, MetricSpec, Row, ratio
from eval_toolkit.metrics.classes import averaged
from eval_toolkit.metrics.functions import by_sklearn, with_formula
from eval_toolkit.metrics.inputs import PROBA, RANKING, MetricInput, Target, UndefinedError
from eval_toolkit.metrics.sums import group_sums, remainders


class Contrast(NamedTuple):
    """Some rows, of which the `true` ones should have the higher scores.

    Attributes:
        support: Which of the rows give the contrast its weight in a weighted average.
    """

    rows: Array | slice
    true: Array
    scores: Array
    support: Array


def _by_support(metric: MetricSpec) -> bool:
    """Whether a class weighs as much as its rows. An absent class is then left out."""
    return metric.options.get("average") == "weighted"


def _need_each_class(metric: MetricSpec, inputs: MetricInput) -> None:
    if inputs.target.several:
        n_positive = (inputs.y == 1).sum(axis=0)
        counted = n_positive[n_positive > 0] if _by_support(metric) else n_positive
        is_constant = not len(counted) or np.isin(counted, (0, len(inputs.y))).any()
        if is_constant and metric.average not in ("micro", "samples"):
            raise UndefinedError("one of the labels has only one class in the part")
    elif metric.covers != "labels" or len(inputs.response.classes) <= 2:
        metric.need_both_classes(inputs)
    else:
        inputs.need_two_classes()
        classes = inputs.response.classes
        sizes = np.bincount(inputs.response.columns_of(inputs.y), minlength=len(classes))
        if not sizes.all() and (not _by_support(metric) or metric.average == "ovo_weighted"):
            absent = [classes[column] for column in np.flatnonzero(sizes == 0)]
            raise UndefinedError(f"the part lacks the class {show_some(absent)}")


def contrasts(metric: MetricSpec, inputs: MetricInput) -> Iterator[Contrast]:
    """Each class or label against the rest, or each pair of classes (Hand and Till 2001)."""
    if inputs.target.several:
        pairs = zip((inputs.y == 1).T, inputs.response.T, strict=True)
        yield from (Contrast(slice(None), true, s, true) for true, s in pairs if true.any())
    elif metric.covers != "labels" or len(inputs.response.classes) <= 2:
        true, scores = metric.two_classes(inputs)
        yield Contrast(slice(None), true, scores, true)
    else:
        columns, scores = inputs.response.columns_of(inputs.y), inputs.response.values
        present = np.unique(columns)
        if metric.options.get("multi_class") != "ovo":
            for column in present:
                yield Contrast(slice(None), columns == column, scores[:, column], columns == column)
            return
        members = rows_by_group(columns, scores.shape[1])
        for first, second in permutations(present, 2):
            rows = np.concatenate([members[first], members[second]])
            yield Contrast(rows, columns[rows] == first, scores[rows, first], np.ones(len(rows)))


def _mean(binary: Callable[..., float], metric: MetricSpec, inputs: MetricInput) -> Any:
    weights, values, shares = inputs.weights_or_ones(), [], []
    for rows, true, scores, support in contrasts(metric, inputs):
        values.append(binary(true, scores, weights[rows]))
        shares.append(weights[rows] @ support if _by_support(metric) else 1.0)
    return np.minimum(1.0, np.dot(values, shares) / sum(shares))


def _mean_left_out(
    binary: Callable[..., Array],
    metric: MetricSpec,
    inputs: MetricInput,
    groups: Array | None,
    n_groups: int,
) -> Array:
    """The mean without each group, from a function that gives one contrast without each."""
    weights, total, shares = inputs.weights_or_ones(), np.zeros(n_groups), np.zeros(n_groups)
    for rows, true, scores, support in contrasts(metric, inputs):
        codes = None if groups is None else groups[rows]
        if codes is None and not isinstance(rows, slice):  # A pair of classes has only some rows.
            codes = rows
        share = np.ones(1)
        if _by_support(metric):
            share = remainders(group_sums([weights[rows] * support], codes, n_groups)[0])
        values = binary(true, scores, weights[rows], codes, n_groups)
        total += np.where(share > 0, share * values, 0)
        shares += share
    return ratio(total, shares)


def _auc_by_group(metric: MetricSpec, inputs: MetricInput, *groups: Any) -> Array:
    return roc.auc_by_group(*metric.two_classes(inputs), inputs.weights_or_ones(), *groups)


_MEAN_AUC = Formula(partial(_mean, roc.auc), "jackknife", partial(_mean_left_out, roc.auc_left_out))
_AUC = _MEAN_AUC._replace(interval="delong", by_group=_auc_by_group)
_PRECISION = Formula(
    partial(_mean, roc.average_precision),
    "average_precision",
    partial(_mean_left_out, roc.average_precision_left_out),
    only_rows=True,
)


def _with_average(metric: MetricSpec, average: Any = "macro") -> MetricSpec:
    return metric if average in ("macro", "weighted") else by_sklearn(metric)


def _with_multi_class(
    metric: MetricSpec, average: Any = "macro", multi_class: Any = "raise"
) -> MetricSpec:
    if multi_class != "raise":
        words = f"{multi_class}{'' if average == 'macro' else f'_{average}'}"
        metric = attrs.evolve(averaged(metric, words), formula=_MEAN_AUC, response=PROBA)
    return _with_average(metric, average if multi_class in ("raise", "ovr", "ovo") else None)


def _auc_for_labels(metric: MetricSpec, target: Target) -> MetricSpec:
    if target.several:
        average = metric.options.get("average", "macro")
        return with_formula(metric if metric.average else averaged(metric, average), _MEAN_AUC)
    is_binary = metric.covers == "labels" and len(target.classes) < 3 and len(target.order) < 3
    return with_formula(metric, _AUC, covers="two") if is_binary else metric


def _precision_for_labels(metric: MetricSpec, target: Target) -> MetricSpec:
    """With more than two classes it is their mean, unless one is named and no average is."""
    is_of_one = metric.focal_class(target) is not None and "average" not in metric.options
    if metric.average or not (target.several or (len(target.classes) > 2 and not is_of_one)):
        return metric
    return averaged(metric, metric.options.get("average", "macro"))


def _tpr(metric: MetricSpec, inputs: MetricInput) -> float:
    curve = roc.Roc.of(*metric.two_classes(inputs), inputs.weights_or_ones())
    return curve.tpr_at(metric.options["fpr"])


def tpr_at(fpr: float) -> MetricSpec:
    formula, label = Formula(_tpr, "tpr_at_fpr"), f"TPR at an FPR of {fpr:g}"
    return _OF_POSITIVES("tpr_at_fpr", label, formula, null=fpr, options={"fpr": fpr})


_RANKING: Row = partial(MetricSpec, response=RANKING, ranks=True, check=_need_each_class, **SHARE)
_OF_POSITIVES: Row = partial(_RANKING, covers="positive", rests_on="positives")

ROWS = [
    _RANKING(
        "roc_auc",
        "ROC AUC",
        _AUC,
        sk.roc_auc_score,
        covers="two",
        null=0.5,
        rests_on="classes",
        with_options=_with_multi_class,
        for_labels=_auc_for_labels,
    ),
    _OF_POSITIVES(
        "average_precision",
        "average precision",
        _PRECISION,
        sk.average_precision_score,
        with_options=_with_average,
        for_labels=_precision_for_labels,
    ),
]

"""How each of scikit-learn's metrics is fed, and where it has no value.

Left alone, those functions return a stand-in such as 0 where they are undefined, and match
probability columns to whichever labels happen to be in the part.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from eval_toolkit._data.columns import Array
from eval_toolkit.errors import show_some
from eval_toolkit.scoring._responses import Scores, UndefinedError, distinct
from eval_toolkit.scoring.metrics import formulas

PREDICT, PROBA = ("predict",), ("predict_proba",)
RANKING = ("decision_function", "predict_proba")


class Call(NamedTuple):
    """One metric function with its options, on a problem with these labels."""

    func: Any
    options: dict[str, Any]
    labels: list[Any]
    positive: Any


def _need_two_classes(y: Array) -> None:
    if (y == y[0]).all():
        raise UndefinedError("the part has only one class")


def _accuracy(call: Call, y: Array, predicted: Array) -> Any:
    # Anything but known labels goes to scikit-learn, which refuses scores given as labels.
    if call.options or not set(predicted.tolist()) <= set(call.labels) or y.dtype.kind == "f":
        return call.func(y, predicted, **call.options)
    return np.mean(y == predicted)


def _of_both_classes(call: Call, y: Array, predicted: Array) -> Any:
    _need_two_classes(y)
    return call.func(y, predicted, **call.options)


def _binarize(call: Call, y: Array, predicted: Array) -> tuple[Array, Array]:
    if len(seen := {*call.labels, call.positive, *predicted.tolist()}) > 2:
        raise ValueError(f"the labels and predictions are not two classes: {show_some(seen)}")
    return y == call.positive, predicted == call.positive


def _of_positives(call: Call, y: Array, predicted: Array) -> Any:
    if call.options.get("average", "binary") != "binary":
        return call.func(y, predicted, **call.options)
    true, said = _binarize(call, y, predicted)
    tp, n_true, n_said = (int(np.count_nonzero(flags)) for flags in (true & said, true, said))
    if "zero_division" not in call.options:
        if call.func is metrics.precision_score and not n_said:
            raise UndefinedError("the model made no positive predictions")
        if call.func is metrics.recall_score and not n_true:
            raise UndefinedError("the part has no positive labels")
        if not n_true and not n_said:
            raise UndefinedError("there are neither positive labels nor positive predictions")
    if call.func in formulas.OF_COUNTS and set(call.options) <= {"average"}:
        return formulas.OF_COUNTS[call.func](tp, n_said - tp, n_true - tp)
    return call.func(true, said, **call.options)


def _likelihood_ratio(call: Call, y: Array, predicted: Array) -> Any:
    _need_two_classes(y)
    true, said = _binarize(call, y, predicted)
    said = said if call.func.__name__.startswith("positive") else ~said
    if not said[~true].any():
        raise UndefinedError("the ratio's denominator is zero")
    return said[true].mean() / said[~true].mean()


def _regression(call: Call, y: Array, predicted: Array) -> Any:
    if call.options or call.func not in formulas.OF_RESIDUALS:
        return call.func(y, predicted, **call.options)
    y = y.astype(float)
    return formulas.OF_RESIDUALS[call.func](y, y - predicted)


def _explained(call: Call, y: Array, predicted: Array) -> Any:
    if (y == y[0]).all():
        raise UndefinedError("the part's labels are all equal")
    return _regression(call, y, predicted)


def _relative(call: Call, y: Array, predicted: Array) -> Any:
    if (y == 0).any():
        raise UndefinedError("the part has a label of zero")
    return call.func(y, predicted, **call.options)


def _ranking(call: Call, y: Array, scores: Scores) -> Any:
    _need_two_classes(y)
    columns = scores.columns_of(y)
    if len(scores.classes) > 2:
        present = distinct(y)
        if absent := [label for label in scores.classes if label not in present]:
            raise UndefinedError(f"the part lacks the class {show_some(absent)}")
        return call.func(columns, scores.values, **call.options)
    positive = scores.classes[1] if call.positive is None else call.positive
    if call.func is metrics.roc_auc_score and "max_fpr" not in call.options:
        return formulas.roc_auc(y == positive, scores.of(positive))
    return call.func(y == positive, scores.of(positive), **call.options)


def _over_classes(call: Call, y: Array, scores: Scores) -> Any:
    columns, values = scores.columns_of(y), scores.values
    if call.func is metrics.log_loss and not call.options:
        return formulas.log_loss(columns, values)
    if call.func.__name__.startswith("d2_"):
        _need_two_classes(y)
    if len(scores.classes) == 1:
        raise UndefinedError("training saw only one class")
    if len(scores.classes) == 2:
        values = values[:, 1]
        if "brier" in call.func.__name__:
            return call.func(columns, values, pos_label=1, **call.options)
    return call.func(columns, values, labels=np.arange(len(scores.classes)), **call.options)


def _unknown(call: Call, y: Array, response: Array | Scores) -> Any:
    """A function that we know nothing of gets what `make_scorer` would give it, as a copy."""
    if isinstance(response, Scores):
        response.columns_of(y)
        if len(response.classes) > 2:
            response = response.values
        else:
            response = response.of(call.labels[-1] if call.positive is None else call.positive)
    return call.func(y.copy(), response.copy(), **call.options)


class Rule(NamedTuple):
    """`positive` says when a metric needs to know the positive class."""

    compute: Callable[[Call, Array, Any], Any]
    response: tuple[str, ...] = PREDICT
    positive: str = "never"
    of_classes: bool = True


UNKNOWN = Rule(_unknown, of_classes=False)

# By name, since some of these exist only in newer releases of scikit-learn.
_RULES = {
    name: rule
    for names, rule in {
        "accuracy_score": Rule(_accuracy),
        "balanced_accuracy_score matthews_corrcoef": Rule(_of_both_classes),
        "precision_score recall_score f1_score fbeta_score jaccard_score": Rule(
            _of_positives, positive="unless averaged"
        ),
        "positive_likelihood_ratio negative_likelihood_ratio": Rule(
            _likelihood_ratio, positive="always"
        ),
        "roc_auc_score": Rule(_ranking, RANKING),
        "average_precision_score": Rule(_ranking, RANKING, "if binary"),
        "top_k_accuracy_score": Rule(_over_classes, RANKING),
        "hinge_loss": Rule(_over_classes, ("decision_function",)),
        "log_loss brier_score_loss d2_log_loss_score d2_brier_score": Rule(_over_classes, PROBA),
        "mean_absolute_error mean_squared_error root_mean_squared_error": Rule(
            _regression, of_classes=False
        ),
        "r2_score explained_variance_score d2_absolute_error_score d2_pinball_score "
        "d2_tweedie_score": Rule(_explained, of_classes=False),
        "mean_absolute_percentage_error": Rule(_relative, of_classes=False),
    }.items()
    for name in names.split()
}


def rule_for(func: Any) -> Rule:
    if isinstance(func, functools.partial):
        return rule_for(func.func)
    if not str(getattr(func, "__module__", "")).startswith("sklearn.metrics"):
        return UNKNOWN
    return _RULES.get(getattr(func, "__name__", ""), UNKNOWN)

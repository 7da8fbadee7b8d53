"""From the many ways to name a metric to one form that can be computed."""

import functools
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

import attrs
from sklearn import metrics as sk

from eval_toolkit._base.arguments import check_choice
from eval_toolkit._data.columns import Array
from eval_toolkit.errors import SplitError, show, show_some
from eval_toolkit.scoring._responses import Responses, UndefinedError, distinct
from eval_toolkit.scoring.metrics.rules import (
    PREDICT,
    PROBA,
    RANKING,
    UNKNOWN,
    Call,
    Rule,
    rule_for,
)

_SHORT_NAMES = {
    "rmse": "root_mean_squared_error",
    "mse": "mean_squared_error",
    "mae": "mean_absolute_error",
    "mape": "mean_absolute_percentage_error",
    "brier": "brier_score",
    "mcc": "matthews_corrcoef",
}


@attrs.frozen
class Metric:
    """Your own metric, with the model's method that feeds it.

    Args:
        name: Its name in the score table.
        func: Called as `func(y_true, response)`, with NumPy arrays.
        response: `"predict"`, `"predict_proba"` or `"decision_function"`. With two classes, the
            last two give one value a row: that of `pos_label`, or else of the later label. With
            more, they give a column for each class, in sorted order.

    Examples:
        >>> import pandas as pd
        >>> from eval_toolkit import score_predictions
        >>> gap = Metric("gap", lambda y, p: p.mean() - y.mean(), response="predict_proba")
        >>> predictions = pd.DataFrame({"y_true": [0, 1], "proba_1": [0.5, 1.0]})
        >>> score_predictions(predictions, gap)["value"].tolist()
        [0.25]
    """

    name: str
    func: Callable[[Any, Any], float]
    response: str = "predict"

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.name, str) or not callable(self.func):
            raise SplitError(
                f"Metric takes a name and a function, but got {show(self.name)} and "
                f"{show(self.func)}."
            )
        check_choice("response", self.response, (*PREDICT, *RANKING))


@attrs.frozen
class Measure:
    """A metric ready to compute. An empty `response` means `func(model, X, y)`."""

    name: str
    func: Any
    response: tuple[str, ...]
    options: dict[str, Any] = attrs.field(factory=dict)
    sign: int = 1

    @property
    def rule(self) -> Rule:
        rule = rule_for(self.func)
        # Someone who feeds labels to roc_auc_score by choice gets exactly that.
        return rule if (rule.response == PREDICT) == (self.response == PREDICT) else UNKNOWN

    def bind(self, labels: Callable[[], list[Any]], pos_label: Any) -> "BoundMeasure":
        """Check the metric against the labels of a problem, and find its positive class."""
        rule, options = self.rule, dict(self.options)
        classes = labels() if rule.of_classes or self.response not in (PREDICT, ()) else []
        own = options.get("pos_label") if rule is UNKNOWN else options.pop("pos_label", None)
        if rule.response != PREDICT:
            options.pop("labels", None)  # The model's own classes name its columns.
        positive = pos_label if own is None else own
        binary_only = rule.positive == "always" or (
            rule.positive == "unless averaged" and options.get("average", "binary") == "binary"
        )
        if len(classes) > 2 and (
            binary_only or (self.func is sk.roc_auc_score and "multi_class" not in options)
        ):
            raise SplitError(
                f"Metric {self.name!r} is for two classes, but the labels are {show_some(classes)}."
                " Use an average over classes, such as 'f1_macro' or 'roc_auc_ovr'."
            )
        if len(classes) == 2 and positive is not None and positive not in classes:
            raise SplitError(
                f"pos_label={positive!r} is not one of the labels {show_some(classes)}."
            )
        if positive is None and (
            binary_only or (rule.positive == "if binary" and len(classes) < 3)
        ):
            if not (set(classes) <= {0, 1} or set(classes) <= {-1, 1}):
                raise SplitError(
                    f"Metric {self.name!r} needs to know the positive class among the labels "
                    f"{show_some(classes)}. Pass pos_label=."
                )
            positive = 1
        return BoundMeasure(self, rule, Call(self.func, options, classes, positive))


@attrs.frozen
class BoundMeasure:
    measure: Measure
    rule: Rule
    call: Call

    def compute(self, responses: Responses) -> tuple[float, str]:
        """The value and an empty note, or NaN and the reason."""
        try:
            if self.measure.response:
                answer = responses.get(self.measure.response)
                value = self.rule.compute(self.call, responses.y_true, answer)
            elif responses.model_and_features is not None:
                value = self.call.func(*responses.model_and_features(), responses.y_true.copy())
            else:
                raise ValueError("it takes the model itself, which a table does not hold")
        except UndefinedError as reason:
            return math.nan, f"undefined: {reason}"
        if not math.isfinite(value := float(value)):
            return math.nan, f"undefined: the metric returned {value}"
        return self.measure.sign * value, ""


def bind_all(measures: list[Measure], labels: list[Array], pos_label: Any) -> list[BoundMeasure]:
    classes = functools.cache(lambda: distinct(*labels))
    return [measure.bind(classes, pos_label) for measure in measures]


def callable_name(func: Any) -> str:
    if isinstance(func, functools.partial):
        return callable_name(func.func)
    return str(getattr(func, "__name__", type(func).__name__))


def _from_function(
    name: str, func: Any, response: tuple[str, ...] | None, options: dict[str, Any], sign: int = 1
) -> Measure:
    if isinstance(func, functools.partial) and not func.args:
        func, options = func.func, {**func.keywords, **options}
    if response is None:
        response = PROBA if "multi_class" in options else rule_for(func).response
    return Measure(name, func, response, options, sign)


def _from_scorer(name: str, scorer: Any) -> Measure:
    # scikit-learn has no public way to read a scorer. Calling it would predict once a metric.
    methods = scorer._response_method
    methods = (methods,) if isinstance(methods, str) else tuple(methods)
    return _from_function(name, scorer._score_func, methods, dict(scorer._kwargs), scorer._sign)


def _from_name(name: str) -> Measure:
    full, known = _SHORT_NAMES.get(name, name), sk.get_scorer_names()
    if f"neg_{full}" in known:
        return attrs.evolve(_from_scorer(name, sk.get_scorer(f"neg_{full}")), sign=1)
    if full in known:
        return _from_scorer(name, sk.get_scorer(full))
    names = [*_SHORT_NAMES, *known, *(other.removeprefix("neg_") for other in known)]
    close = get_close_matches(name.lower(), set(names)) or ["accuracy", "roc_auc", "rmse"]
    raise SplitError(
        f"There is no metric {name!r}. Try {show_some(close)}, or any name from "
        "sklearn.metrics.get_scorer_names()."
    )


def _takes_the_model(func: Any) -> bool:
    try:
        parameters = inspect.signature(func).parameters.values()
    except ValueError:  # Compiled functions need not have a signature.
        return False
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 3


def _resolve(metric: Any) -> Measure:
    if isinstance(metric, str):
        return _from_name(metric)
    if isinstance(metric, Metric):
        return _from_function(metric.name, metric.func, (metric.response,), {})
    if hasattr(metric, "_score_func"):
        prefix = "neg_" if metric._sign < 0 else ""
        return _from_scorer(prefix + callable_name(metric._score_func), metric)
    if not callable(metric):
        raise SplitError(
            f"{show(metric)} is not a metric. Pass a name, a function, a scorer or a Metric."
        )
    if _takes_the_model(metric):
        return Measure(callable_name(metric), metric, ())
    return _from_function(callable_name(metric), metric, None, {})


def resolve_metrics(metrics: Any) -> list[Measure]:
    if isinstance(metrics, Mapping):
        measures = [attrs.evolve(_resolve(metric), name=name) for name, metric in metrics.items()]
    elif isinstance(metrics, Iterable) and not isinstance(metrics, str):
        ordered = sorted(metrics, key=str) if isinstance(metrics, set) else metrics
        measures = list(map(_resolve, ordered))
    else:
        measures = [_resolve(metrics)]
    names = [measure.name for measure in measures]
    if not names or len(set(names)) < len(names):
        raise SplitError(
            f"metrics must be one or more with distinct names, but the names are "
            f"{show_some(names)}. A mapping lets you name them."
        )
    return measures

"""Formulas that call a function: the user's own, or one of scikit-learn's."""

import inspect
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.metrics.base import UNBOUNDED, Formula, MetricSpec
from eval_toolkit.metrics.inputs import (
    PREDICT,
    MetricInput,
    Scores,
    Target,
    UndefinedError,
    has_fractions,
)
from eval_toolkit.metrics.sums import mean_terms, of_sums


def parameters_of(func: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(func).parameters
    except (ValueError, TypeError):  # Compiled functions need not have a signature.
        return {}


def _call(metric: MetricSpec, weights: Array | None, *arguments: Any, **options: Any) -> Any:
    if weights is not None:
        options["sample_weight"] = weights.copy()
    return metric.func(*arguments, **{**metric.options, **options})


def _as_number(metric: MetricSpec, value: Any) -> float:
    shape = getattr(value, "shape", ())
    try:
        return float(np.asarray(value).item() if shape else value)
    except (TypeError, ValueError):
        returned = f"an array of shape {tuple(shape)}" if shape else show(value)
        raise SplitError(
            f"Metric {metric.name!r} must return one number, but it returned {returned}. Make a "
            "metric for each number that you want. If there is one for each row, "
            "Metric(name, func, per_row=True) takes their mean."
        ) from None


def _evaluate(metric: MetricSpec, inputs: MetricInput) -> Any:
    """Call the user's function with what `make_scorer` would give it, as a copy."""
    if missing := [column for column in metric.columns if column not in inputs.columns]:
        raise SplitError(
            f"Metric {metric.name!r} reads the column {show_some(missing)}, but only labels and "
            "predictions are at hand here. Use a metric without columns=."
        )
    columns = {name: inputs.columns[column].copy() for name, column in metric.column_arguments}
    target, response = inputs.target, inputs.response
    if isinstance(response, Scores):
        response.columns_of(inputs.y)
        is_binary = len(response.classes) <= 2
        response = response.of(metric.positive(target)) if is_binary else response.values
    elif metric.response[0] not in PREDICT and not target.several:
        are_classes = len(target.classes) <= 2 or inputs.y.dtype == object
        if are_classes and np.isin(response, target.classes).all():
            raise ValueError("it takes scores, but there are only predicted classes")
    return _call(metric, inputs.weights, inputs.y.copy(), response.copy(), **columns)


def _value(metric: MetricSpec, inputs: MetricInput) -> float:
    return _as_number(metric, _evaluate(metric, inputs))


def _row_terms(metric: MetricSpec, inputs: MetricInput) -> Sequence[Array]:
    returned = np.asarray(_evaluate(metric, inputs._replace(weights=None)))
    if returned.shape not in ((n := len(inputs.y),), (n, 1)):
        what = f"shape {returned.shape}" if returned.ndim else "a single value"
        raise SplitError(
            f"Metric {metric.name!r} has per_row=True, so it must return one number for each "
            f"of the {n:,} rows, but it returned {what}. Take no mean over the rows yourself."
        )
    values, (low, high) = returned.ravel().astype(float), metric.bounds or UNBOUNDED
    if n_lacking := np.count_nonzero(~np.isfinite(values)):
        raise UndefinedError(f"the metric is NaN or infinite for {n_lacking:,} row(s)")
    if len(outside := values[(values < low - 1e-9) | (values > high + 1e-9)]):
        raise SplitError(
            f"Metric {metric.name!r} has bounds={metric.bounds}, but {len(outside):,} of its "
            f"values lie outside them, such as {outside[0]:g}. Widen the bounds."
        )
    return mean_terms(values)


def _for_labels(metric: MetricSpec, target: Target) -> MetricSpec:
    """A function with an argument `pos_label` is told the positive class, or its default holds."""
    named = target.pos_label if metric.pos_label is None else metric.pos_label
    if argument := parameters_of(metric.func).get("pos_label"):
        if named is not None:
            metric = attrs.evolve(metric, options={**metric.options, "pos_label": named})
        elif argument.default is not argument.empty:
            metric = attrs.evolve(metric, pos_label=argument.default)
    if metric.response == PREDICT or target.is_multilabel:
        return metric
    # A function that only seems to take scores gets `predict` if the labels are no classes.
    if PREDICT[0] in metric.response and (target.several or has_fractions(target.classes)):
        return attrs.evolve(metric, response=PREDICT, ranks=False)
    if not target.several and len(target.classes) == 2 and named is not None:
        metric.positive(target)
    return metric


def of_function(
    func: Any,
    response: tuple[str, ...],
    per_row: bool = False,
    columns: Mapping[str, Hashable] | None = None,
) -> MetricSpec:
    """The metric for a function that we know nothing of."""
    return MetricSpec(
        None,
        None,
        of_sums(_row_terms, "mean_loss") if per_row else Formula(_value),
        func,
        response=response,
        covers="any",
        ranks=not per_row and response != PREDICT,
        for_labels=_for_labels,
        column_arguments=tuple((columns or {}).items()),
        takes_weights=per_row or "sample_weight" in parameters_of(func),
    )


def _scorer_value(metric: MetricSpec, inputs: MetricInput) -> float:
    arguments = *inputs.response.model_and_features(), inputs.y.copy()
    return _as_number(metric, _call(metric, inputs.weights, *arguments))


def of_scorer(func: Any) -> MetricSpec:
    """The metric for a function that is called as `func(model, X, y)`."""
    # scikit-learn's own hand their keywords to the model's `score`.
    weighs = "sample_weight" in parameters_of(func) or type(func).__module__.startswith("sklearn.")
    metric = MetricSpec(None, None, Formula(_scorer_value), func, response=(), covers="any")
    return attrs.evolve(metric, greater=True, ranks=True, takes_weights=weighs)


def _sklearn_value(metric: MetricSpec, inputs: MetricInput) -> float:
    """Left alone, scikit-learn would match the scores' columns to the classes that have rows."""
    y, response, options = inputs.y, inputs.response, {}
    if metric.covers in ("positive", "two"):
        y, response = metric.two_classes(inputs)
    elif isinstance(response, Scores):
        y, response = inputs.true_columns(), response.values
        if "labels" in parameters_of(metric.func):
            options["labels"] = np.arange(response.shape[1])
        response = response[:, 1] if response.shape[1] == 2 else response
    if metric.ranks:
        response = np.nan_to_num(response)  # It refuses infinite scores.
    with np.errstate(over="ignore", invalid="ignore"):
        return _as_number(metric, _call(metric, inputs.weights, y, response, **options))


BY_SKLEARN = Formula(_sklearn_value)


def by_sklearn(metric: MetricSpec) -> MetricSpec:
    """The same metric, computed by scikit-learn, for options or labels that our formula lacks."""
    weighs = "sample_weight" in parameters_of(metric.func)
    return attrs.evolve(metric, formula=BY_SKLEARN, takes_weights=weighs)


def several_by_sklearn(metric: MetricSpec, target: Target) -> MetricSpec:
    if not target.several or target.has_records:
        return metric
    return attrs.evolve(by_sklearn(metric), covers="any")


def with_formula(metric: MetricSpec, formula: Formula, **changes: Any) -> MetricSpec:
    """With another of our formulas, unless its options have left the work to scikit-learn."""
    formula = BY_SKLEARN if metric.formula == BY_SKLEARN else formula
    return attrs.evolve(metric, formula=formula, **changes)

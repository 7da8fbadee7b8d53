"""Estimators and function models behind one way to fit them and to question them."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from eval_toolkit._data.columns import Array
from eval_toolkit.errors import SplitError, show
from eval_toolkit.folds import Fold
from eval_toolkit.scoring._responses import Responses, Scores, distinct, read_predictions
from eval_toolkit.scoring.metrics.resolve import callable_name
from eval_toolkit.slices import EvalSlice


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _within(value: Any) -> Iterator[Any]:
    """`value` and all that its parameters hold, down to the candidates in a search's grid."""
    yield value
    if _is_estimator(value) and not isinstance(value, FrozenEstimator):
        value = value.get_params(deep=False)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _within(item)


def _unseeded(estimator: Any) -> list[Any]:
    """The estimators in it that leave `random_state` at None."""
    return [
        inner
        for inner in _within(estimator)
        if _is_estimator(inner)
        and "random_state" in (params := inner.get_params(deep=False))
        and params["random_state"] is None
    ]


@attrs.frozen(eq=False)
class Model:
    """`unseeded` lists what to seed within `source`, if a deep copy can stand in for `clone`."""

    name: str
    source: Any
    is_function: bool = False
    unseeded: list[Any] | None = None

    def _seeded_clone(self, seed: int) -> Any:
        if self.unseeded is None:
            estimator = clone(self.source)
            for inner in _unseeded(estimator):
                inner.set_params(random_state=seed)
            return estimator
        # clone and set_params inspect signatures, which takes a fifth as long as a small fit.
        estimator, unseeded = copy.deepcopy((self.source, self.unseeded))
        for inner in unseeded:
            inner.random_state = seed
        return estimator

    def fit(self, fold: Fold, y_train: Array, seed: int) -> Any:
        if self.is_function:
            visible = {name: part for name, part in fold.items() if name in ("train", "val")}
            fitted = self.source(Fold(visible, fold.tags), seed)
            if not hasattr(fitted, "predict"):
                raise TypeError(f"the function returned {show(fitted)}, which has no predict")
            return fitted
        estimator = self._seeded_clone(seed)
        estimator.fit(fold["train"].X, y_train.copy())
        return estimator


def _resolve(name: str, model: Any) -> Model:
    if not (_is_estimator(model) and hasattr(model, "fit")):
        if isinstance(model, type) or not callable(model):
            raise SplitError(
                f"{show(model)} is not a model. Pass an estimator instance such as Ridge(), a "
                "function fit(fold, seed), or a mapping of names to those."
            )
        return Model(name, model, is_function=True)
    for inner in _within(model):
        shuffles = hasattr(inner, "get_n_splits") and getattr(inner, "shuffle", True)
        if shuffles and getattr(inner, "random_state", 0) is None:
            raise SplitError(
                f"Model {name!r} holds a {type(inner).__name__} that shuffles without a seed, so "
                "its scores would change between runs. Give that object a random_state."
            )
    template = clone(model)
    ordinary = all(
        type(inner).__module__.startswith("sklearn.") and not isinstance(inner, FrozenEstimator)
        for inner in filter(_is_estimator, _within(template))
    )
    return Model(name, template, unseeded=_unseeded(template) if ordinary else None)


def resolve_models(models: Any) -> list[Model]:
    named = models if isinstance(models, Mapping) else {callable_name(models): models}
    if not named:
        raise SplitError("models is empty. Pass at least one estimator or function.")
    return [_resolve(name, model) for name, model in named.items()]


def question(fitted: Any, part: EvalSlice, y_true: Array, y_train: Array) -> Responses:
    def ask(method: str) -> Any:
        # Each call gets its own features, since a model may overwrite them.
        raw = getattr(fitted, method)(part.X)
        if method == "predict":
            return read_predictions(raw, len(part))
        if hasattr(fitted, "classes_"):
            classes = np.asarray(fitted.classes_, dtype=object).tolist()
        elif method == "decision_function":
            classes = distinct(y_train)
        else:
            raise ValueError("the model has predict_proba but no classes_ to name its columns")
        if not set(classes) & set(y_train.tolist()):
            raise ValueError(f"the model's classes_ {show(classes)} are not the training labels")
        return Scores.read(raw, classes, method, len(part))

    return Responses(y_true, lambda method: hasattr(fitted, method), ask, lambda: (fitted, part.X))

"""Asking a fitted model about one part, and checking what it says."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit._data.columns import Array, plain
from eval_toolkit._data.labels import distinct, has_several
from eval_toolkit.errors import show
from eval_toolkit.scoring._seeding import within
from eval_toolkit.scoring.metrics.inputs import DECISION, PREDICT, PROBA, Scores
from eval_toolkit.slices import EvalSlice

METHODS = (*PREDICT, *PROBA, *DECISION)


@attrs.frozen(eq=False)
class Questioned:
    """A fitted model and some rows, for scorers that ask it themselves."""

    fitted: Any
    part: EvalSlice
    features_of: Callable[[EvalSlice], Any]

    def __getitem__(self, rows: Array) -> "Questioned":
        return attrs.evolve(self, part=self.part.take(rows))

    def model_and_features(self) -> tuple[Any, Any]:
        # Each call gets its own features, since a model may overwrite them.
        return self.fitted, self.features_of(self.part)


@attrs.define(eq=False)
class Responses:
    """What a model says about one part. It is asked at most once for each method."""

    offered: Sequence[str]
    ask: Callable[[str], Any]
    model: Questioned | None = None
    answers: dict[str, Any] = attrs.field(factory=dict)
    _failures: dict[str, Exception] = attrs.field(factory=dict, init=False)

    def choose(self, methods: Sequence[str]) -> str | None:
        return next((method for method in methods if method in self.offered), None)

    def gives(self, method: str) -> bool:
        """Whether the method is on offer and works. If it fails, `get` raises its error."""
        if method in self.offered and method not in self.answers and method not in self._failures:
            try:
                self.answers[method] = self.ask(method)
            except Exception as error:
                self._failures[method] = error
        return method in self.answers

    def get(self, methods: Sequence[str]) -> Any:
        """From the first method on offer; with no methods, the model itself."""
        if not methods:
            if self.model is None:
                raise ValueError("it takes the model itself, which a table does not hold")
            return self.model
        if (method := self.choose(methods)) is None:
            raise ValueError(f"the model offers no {' or '.join(methods)}")
        if not self.gives(method):
            raise self._failures[method]
        return self.answers[method]


def read_predictions(raw: Any, y_true: Array) -> Array:
    """One value a row, or one for each of several labels."""
    predicted, n_rows = np.asarray(raw.toarray() if hasattr(raw, "toarray") else raw), len(y_true)
    if predicted.shape not in ((n_rows,), (n_rows, 1), y_true.shape):
        raise ValueError(f"predict gave shape {predicted.shape} for {n_rows} rows")
    shape = y_true.shape if predicted.size > n_rows else (n_rows,)
    predicted = predicted.ravel()
    if predicted.dtype.kind in "OU":
        predicted = plain(pd.Series(predicted, dtype=object)).to_numpy()
    if (~np.isfinite(predicted) if predicted.dtype.kind == "f" else pd.isna(predicted)).any():
        raise ValueError("predict gave missing or infinite values")
    return predicted.reshape(shape)


def read_label_scores(raw: Any, classes: Any, y_true: Array) -> Array:
    """For several labels of 0 and 1, a matrix of the scores for 1."""
    if isinstance(raw, list):
        if not set(distinct(*map(np.asarray, classes))) <= {0, 1}:
            raise ValueError("probabilities for several labels need each to be 0 or 1")
        # One table for each label, which has one column if training saw one class.
        raw = np.column_stack([p @ np.asarray(c) for p, c in zip(raw, classes, strict=True)])
    values = np.asarray(raw)
    if values.shape != y_true.shape or not np.isfinite(values).all():
        raise ValueError(f"the scores must be finite, of shape {y_true.shape}, not {values.shape}")
    return values


def _decides_by_pairs(fitted: Any) -> bool:
    inner = within(getattr(fitted, "best_estimator_", fitted))
    return any(getattr(one, "decision_function_shape", None) == "ovo" for _, one in inner)


def question(model: Questioned, y_true: Array, y_train: Array) -> Responses:
    fitted = model.fitted

    def ask(method: str) -> Any:
        raw = getattr(fitted, method)(model.model_and_features()[1])
        if method in PREDICT:
            return read_predictions(raw, y_true)
        named = getattr(fitted, "classes_", None)
        if has_several(y_true):
            return read_label_scores(raw, named, y_true)
        if named is None and method in PROBA:
            raise ValueError("the model has predict_proba but no classes_ to name its columns")
        classes = distinct(y_train) if named is None else np.asarray(named, dtype=object).tolist()
        if y_train[0] not in classes and set(classes).isdisjoint(y_train.tolist()):
            raise ValueError(f"the model's classes_ {show(classes)} are not the training labels")
        return Scores.read(raw, classes, method, len(y_true))

    offered = [method for method in METHODS if hasattr(fitted, method)]
    several_classes = DECISION[0] in offered and len(getattr(fitted, "classes_", ())) > 2
    if several_classes and _decides_by_pairs(fitted):
        offered.remove(DECISION[0])
    return Responses(offered, ask, model)

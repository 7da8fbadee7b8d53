"""Labels and what a model said about them, checked and in one layout."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit._data.columns import Array, Series, encode, plain, refuse_missing, sort_order
from eval_toolkit.errors import show_some


class UndefinedError(Exception):
    """The metric has no value on this part. The message is the reason."""


def read_labels(column: Series) -> Array:
    """Labels in the plain dtype that scikit-learn expects. None may be missing."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        labels = column.to_numpy()
        refuse_missing(column.name, int(np.count_nonzero(labels != labels)))
        return labels
    coded = encode(column)
    return plain(pd.Series(coded.values, dtype=object)).to_numpy()[coded.codes]


def distinct(*arrays: Array) -> list[Any]:
    """The sorted values of all the arrays together."""
    values = list(set().union(*(array.tolist() for array in arrays)))
    return [values[i] for i in sort_order(values)]


@attrs.frozen(eq=False)
class Scores:
    """Probabilities or decision values, with a column for each of the sorted `classes`."""

    values: Array
    classes: list[Any]
    are_probabilities: bool

    @classmethod
    def read(cls, raw: Any, classes: Sequence[Any], method: str, n_rows: int) -> "Scores":
        values, probabilities = np.asarray(raw), method == "predict_proba"
        values = values if values.dtype.kind == "f" else values.astype(float)
        if len(classes) == 2 and values.shape in ((n_rows,), (n_rows, 1)):
            second = values.ravel()
            values = np.column_stack([1 - second if probabilities else -second, second])
        if values.shape != (n_rows, len(classes)):
            raise ValueError(
                f"{method} gave shape {values.shape} for {n_rows} rows and {len(classes)} classes"
            )
        if not np.isfinite(values).all():
            raise ValueError(f"{method} gave NaN or infinite values")
        if probabilities and (
            values.min() < -1e-6 or np.abs(values.sum(axis=1) - 1).max() > 0.005 * len(classes)
        ):
            # The tolerance lets through probabilities that were saved with two decimals.
            raise ValueError(f"{method} gave rows that are negative or do not sum to 1")
        order = sort_order(list(classes))
        values = values.clip(0, 1) if probabilities else values
        return cls(values[:, order], [classes[i] for i in order], probabilities)

    def columns_of(self, y_true: Array) -> Array:
        """The column of each row's true class."""
        columns = np.full(len(y_true), -1)
        for column, label in enumerate(self.classes):
            columns[y_true == label] = column
        if columns.min() < 0:
            unseen = show_some(distinct(y_true[columns < 0]))
            raise UndefinedError(f"training never saw the class {unseen}")
        return columns

    def of(self, label: Any) -> Array:
        if label not in self.classes:
            raise UndefinedError(f"training never saw the class {label!r}")
        return self.values[:, self.classes.index(label)]


def read_predictions(raw: Any, n_rows: int) -> Array:
    predicted = np.asarray(raw)
    if predicted.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"predict gave shape {predicted.shape} for {n_rows} rows")
    predicted = predicted.ravel()
    if predicted.dtype.kind in "OU":
        predicted = plain(pd.Series(predicted, dtype=object)).to_numpy()
    if (~np.isfinite(predicted) if predicted.dtype.kind == "f" else pd.isna(predicted)).any():
        raise ValueError("predict gave missing or infinite values")
    return predicted


@attrs.define(eq=False)
class Responses:
    """What a model says about one part. It is asked at most once for each method."""

    y_true: Array
    offers: Callable[[str], bool]
    ask: Callable[[str], Any]
    model_and_features: Callable[[], tuple[Any, Any]] | None = None
    _answers: dict[str, Any] = attrs.field(factory=dict, init=False)

    def get(self, methods: Sequence[str]) -> Any:
        """From the first method on offer: an array for `predict`, and otherwise `Scores`."""
        method = next(filter(self.offers, methods), None)
        if method is None:
            raise ValueError(f"the model offers no {' or '.join(methods)}")
        if method not in self._answers:
            self._answers[method] = self.ask(method)
        return self._answers[method]

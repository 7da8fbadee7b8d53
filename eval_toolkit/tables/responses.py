"""The labels and the model's outputs in a prediction table, however they were saved."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from eval_toolkit.core.columns import Array, missing_column, plain, read_numbers, sort_order
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.labels import class_name, distinct, read_labels
from eval_toolkit.metrics.inputs import Scores, UndefinedError
from eval_toolkit.metrics.responses import Responses, read_label_scores, read_predictions
from eval_toolkit.tables.schema import DECISION, PREFIXES, RISK, Y_PRED, Y_TRUE, is_output_column
from eval_toolkit.tables.values import Lookup, as_floats

_PROBA, _DECISION = PREFIXES


def _after(table: pd.DataFrame, prefix: str) -> dict[str, str]:
    names = table.columns.tolist()
    return {c.removeprefix(prefix): c for c in names if isinstance(c, str) and c.startswith(prefix)}


def _has_text(values: Iterable[Any]) -> bool:
    return any(isinstance(value, str) for value in values)


def response_names(table: pd.DataFrame, labels: Iterable[Hashable], has_horizon: bool) -> list[Any]:
    """The columns that hold what a model predicted. `labels` names several labels, or none."""
    outputs = sorted(filter(is_output_column, table), key=lambda name: (len(str(name)), name))
    predicted = [Y_PRED, *([f"{Y_PRED}_{label}" for label in labels] or outputs)]
    scores = [name for prefix in PREFIXES.values() for name in _after(table, prefix).values()]
    return [n for n in (*predicted, *scores, DECISION, *[RISK] * has_horizon) if n in table]


def retyped(table: pd.DataFrame) -> pd.DataFrame:
    """If the whole table was read as text, its labels and predictions as the numbers they were."""
    names = [name for name in table.columns.tolist() if isinstance(name, str)]
    numeric = [
        c for c in names if c in ("n_train", DECISION) or c.startswith((*PREFIXES.values(),))
    ]
    labels = [name for start in (Y_TRUE, Y_PRED) for name in names if name.startswith(start)]
    if not labels or any(infer_dtype(table[name]) != "string" for name in numeric[:1] + labels[:1]):
        return table
    numbers = {name: as_floats(table[name]) for name in labels}
    if any((np.isnan(numbers[name]) & table[name].notna()).any() for name in labels):
        return table
    merges = len(np.unique(numbers[labels[0]])) < table[labels[0]].nunique()  # "1" and "01".
    return table if merges else table.assign(**numbers)


class ResponseColumns:
    """Reads the columns `y_true`, `y_pred`, `proba_<class>` and `decision`.

    Attributes:
        label_names: The names of several labels, or none for one.
        names: The columns that hold what the models predicted.
    """

    def __init__(self, table: pd.DataFrame, has_horizon: bool = False) -> None:
        self._table = table
        self.label_names = [] if Y_TRUE in table else list(_after(table, f"{Y_TRUE}_"))
        if Y_TRUE not in table and len(self.label_names) < 2:
            if "value" in table and "metric" in table:
                raise SplitError("This is a score table, with no 'y_true'. Use CVScorer.predict.")
            raise missing_column(Y_TRUE, table.columns)
        self._score_columns = {method: _after(table, prefix) for method, prefix in PREFIXES.items()}
        self.names = response_names(table, self.label_names, has_horizon)
        # A fit's rows are read from each column, and pandas is slow to hand one out.
        self._column = column = cache(lambda name: table[str(name)])
        self._numbers_in = cache(lambda name: read_numbers(column(name), "numbers"))
        self._is_float32 = cache(lambda name: str(column(name).dtype).lower() == "float32")
        self.is_missing = cache(lambda name: column(name).isna().to_numpy())

    @cached_property
    def y(self) -> Array:
        table = self._table
        if self.label_names:
            columns = table[[f"{Y_TRUE}_{name}" for name in self.label_names]]
            return read_labels(columns.set_axis(self.label_names, axis=1))
        y = read_labels(table[Y_TRUE])
        names = [name for named in self._score_columns.values() for name in named]
        if Y_PRED in table and table[Y_PRED].dtype.kind not in "biuf":
            names += (value for value in table[Y_PRED].unique() if isinstance(value, str))
        if y.dtype.kind in "iuf" and names:
            # Classes such as "0", "1" and "2+", of which this column happens to hold only digits.
            labels = distinct(y)
            classes = set(map(Lookup(labels).label, names))
            if _has_text(classes) and not classes.isdisjoint(labels):
                return np.array(list(map(class_name, y.tolist())), dtype=object)
        return y

    @cached_property
    def classes(self) -> list[Any]:
        return distinct(self.y)

    @cached_property
    def class_columns(self) -> dict[str, dict[Any, str]]:
        """For each method, the column of each class."""
        columns: dict[str, dict[Any, str]] = {}
        for method, named in self._score_columns.items():
            labels = self.classes if named else []
            cased = {str(label).casefold(): str(label) for label in labels}  # For PROBA_CAT.
            names = [name if name in labels else cased.get(name.casefold(), name) for name in named]
            columns[method] = dict(
                zip(map(Lookup(labels).label, names), named.values(), strict=True)
            )
            lone = len(labels) == 1 and _has_text(labels) == _has_text(columns[method])
            if named and set(columns[method]).isdisjoint(labels) and not lone:
                raise SplitError(
                    f"Column {show_some(named.values())} names none of the labels "
                    f"{show_some(labels)}. Call each {PREFIXES[method]}<label>."
                )
        return columns

    def named_classes(self) -> list[Array]:
        """The classes that the model knew, unless its columns name none of the labels."""
        with suppress(SplitError):
            named = [] if self.label_names else filter(None, self.class_columns.values())
            return [plain(pd.Series([*classes], dtype=object)).to_numpy() for classes in named]
        return []

    def responses(self, rows: Array, float32: bool) -> Responses:
        """What the model said in these rows. `float32` says that it computed in 32 bits."""
        filled = {name for name in self.names if not self.is_missing(name)[rows].all()}
        n_filled = {m: len(filled & {*named.values()}) for m, named in self._score_columns.items()}
        offered = [m for m in PREFIXES if n_filled[m] or (m == _DECISION and DECISION in filled)]
        predicted = [name for name in self.names if name in filled and name.startswith(Y_PRED)]

        def ask(method: str) -> Any:
            if method == RISK:
                return self._numbers_in(RISK)[rows]
            if method != "predict":
                return self._scores(method, rows, filled, float32)
            if predicted:
                return self._predicted(predicted, rows)
            if not n_filled[_PROBA] and (n_filled[_DECISION] < 2 or self.label_names):
                raise ValueError("a decision value has no known threshold, so y_pred is needed")
            return self._likeliest(self._scores(offered[0], rows, filled, float32), offered[0])

        methods = ["predict", *offered] if offered or predicted else []
        return Responses(methods + [RISK] * (RISK in filled), ask)

    def _numbers(self, names: list[str], rows: Array, float32: bool) -> Array:
        float32 = float32 or all(map(self._is_float32, names))
        values = np.column_stack([self._numbers_in(name)[rows] for name in names])
        return values.astype(np.float32) if float32 else values

    def _predicted(self, names: list[str], rows: Array) -> Array:
        names = [Y_PRED] if Y_PRED in names else names
        expected = self.label_names or range(len(names))
        if names not in ([Y_PRED], [f"{Y_PRED}_{name}" for name in expected]):
            raise ValueError(f"only {show_some(names)} hold predictions")
        raw = np.column_stack([np.asarray(self._column(name).array[rows]) for name in names])
        predicted = read_predictions(raw, self.y[rows])
        if object not in (predicted.dtype, self.y.dtype):
            return predicted
        lookup = Lookup(self.classes if self.y.dtype.kind in "bO" else [])
        return lookup.labels(pd.Series(predicted.ravel())).reshape(predicted.shape)

    def _likeliest(self, scores: Any, method: str) -> Array:
        if self.label_names:
            return np.asarray(scores > 0.5).astype(self.y.dtype)
        classes = scores.classes
        # Probabilities that lack a class do not sum to 1, but decision values cannot show it.
        if method == _DECISION and (absent := {*self.classes} - {*self.class_columns[method]}):
            raise SplitError(
                f"There is no decision column for the class {show_some(absent)}, so nothing says "
                "whether it was predicted. Add that column, or y_pred."
            )
        if None in classes:  # One column, and no row of the other class to name it.
            named = next(label for label in classes if label is not None)
            if named not in (0, 1):
                raise ValueError(f"nothing names the class other than {named!r}")
            classes = [type(named)(1 - named) if label is None else label for label in classes]
        labels = plain(pd.Series(classes, dtype=object)).to_numpy()
        return np.asarray(np.take(labels, np.argmax(scores.values, axis=1)))

    def _scores(self, method: str, rows: Array, filled: set[str], float32: bool) -> Any:
        if self.label_names:
            names = [PREFIXES[method] + label for label in self.label_names]
            return read_label_scores(self._numbers(names, rows, float32), None, self.y[rows])
        named = self.class_columns[method]
        classes = [label for label, name in named.items() if name in filled]
        values = self._numbers([named[label] for label in classes] or [DECISION], rows, float32)
        # A fit that saw one class is certain of it. Any other lone column is one of two.
        lone = len(classes) == 1 and len(self.classes) <= 2 and not (values == 1).all()
        if len(named) < 2 or not classes or lone:
            # One column is that of its class against the other, or of the later class.
            others = [label for label in {*self.classes, *named} if label not in classes]
            others = [others[i] for i in sort_order(others)]
            classes = (others or [None]) + classes
            classes = [None, *classes] if len(classes) == 1 else classes
        elif (missing := np.isnan(values)).any() and not missing.all(axis=1).any():
            raise UndefinedError(
                "a class's column is blank in some rows, as if a fold never saw it"
            )
        return Scores.read(values, classes, method, len(rows))

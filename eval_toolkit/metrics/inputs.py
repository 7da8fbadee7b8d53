"""What a metric is given: the labels, and a model's predictions for some rows."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from types import MappingProxyType
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, loose_text, sort_order
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.labels import distinct, has_several

PREDICT, PROBA, DECISION = ("predict",), ("predict_proba",), ("decision_function",)
RANKING = (*DECISION, *PROBA)
# A survival model's risk of an event by the horizon, and its predicted time with the sign changed.
RISK, NEGATED_TIME = ("risk",), ("negated_time",)
ONE_CLASS = "the part has only one class"


class UndefinedError(Exception):
    """The metric has no value on these rows. The message is the reason."""


def is_respelt(first: Iterable[Any], second: Iterable[Any]) -> bool:
    """Whether a value of each is the same but for its type, case or spacing."""
    return not set(map(loose_text, first)).isdisjoint(map(loose_text, second))


def has_fractions(values: Iterable[Any]) -> bool:
    return any(isinstance(value, float) and not value.is_integer() for value in values)


def _columns(labels: Array) -> list[Array]:
    names = labels.dtype.names
    return [labels[name] for name in names] if names else list(labels.T)


@attrs.frozen(eq=False, slots=False)
class Target:
    """The labels of all parts of a fold.

    Attributes:
        read_order: Gives all the data's classes, in their order.
        horizon: For a survival label, the time by which an event makes a row positive.
    """

    labels: Sequence[Array]
    pos_label: Any = None
    weighted: bool = False
    read_order: Callable[[], list[Any]] | None = None
    horizon: float | None = None

    @cached_property
    def classes(self) -> list[Any]:
        return distinct(*self.labels)

    @cached_property
    def order(self) -> list[Any]:
        return self.classes if self.read_order is None else self.read_order()

    @property
    def several(self) -> bool:
        return has_several(self.labels[0])

    @property
    def has_records(self) -> bool:
        return self.labels[0].dtype.names is not None

    @property
    def is_multilabel(self) -> bool:
        """Whether there are several labels, each of them 0 or 1."""
        return self.labels[0].ndim == 2 and set(self.classes) <= {0, 1}

    @cached_property
    def event_column(self) -> int | None:
        """If the labels are a time beside an event that is boolean or 0 and 1, which is which."""
        columns = _columns(np.concatenate(self.labels)) if self.several else []
        if len(columns) != 2 or any(column.dtype.kind not in "biuf" for column in columns):
            return None
        is_event = [column.dtype.kind == "b" for column in columns]
        if not any(is_event):
            is_event = [bool(np.isin(column, (0, 1)).all()) for column in columns]
        return is_event.index(True) if sum(is_event) == 1 else None

    @property
    def is_survival(self) -> bool:
        return self.event_column is not None

    def events_and_times(self, labels: Array) -> tuple[Array, Array]:
        """The two columns of some rows of a survival label."""
        assert self.event_column is not None
        columns = _columns(labels)
        return columns[self.event_column].astype(bool), columns[1 - self.event_column]

    def positive(self, needed: bool = True, named: Any = None, asker: str = "The call") -> Any:
        """The positive class. If it is not `needed` and nobody named it, the later label."""
        if self.horizon is not None:
            return 1
        classes, named = self.classes, self.pos_label if named is None else named
        if named is not None:
            # A rare class may have no rows here, although the data or the model has it.
            if len(classes) > 1 and named not in classes and named not in self.order:
                raise SplitError(
                    f"pos_label={named!r} is not one of the labels {show_some(classes)}."
                )
            return named
        if needed and not (set(classes) <= {0, 1} or set(classes) <= {-1, 1}):
            raise SplitError(
                f"{asker} needs to know the positive class among the labels "
                f"{show_some(classes)}. Pass pos_label=."
            )
        return 1 if needed else classes[-1]

    def check_spellings(self) -> None:
        """Refuse parts that spell a class differently, or have as many classes but share none."""
        has_text = len(self.labels) > 1 and any(labels.dtype == object for labels in self.labels)
        for first, second in combinations(map(distinct, self.labels), 2) if has_text else ():
            only_first, only_second = {*first} - {*second}, {*second} - {*first}
            are_renamed = 1 < len(first) == len(second) == len(only_first)
            if are_renamed or is_respelt(only_first, only_second):
                raise SplitError(
                    f"One part of the fold has the labels {show_some(first)}, but another has "
                    f"{show_some(second)}. If those are other names for the same classes, recode "
                    "them. If not, a model cannot predict them: use a metric of clusters."
                )


@attrs.frozen(eq=False)
class Scores:
    """Probabilities or decision values, with a column for each of the sorted `classes`."""

    values: Array
    classes: list[Any]

    @classmethod
    def read(cls, raw: Any, classes: Sequence[Any], method: str, n_rows: int) -> "Scores":
        values, probabilities = np.asarray(raw), method in PROBA
        classes = [label.item() if isinstance(label, np.generic) else label for label in classes]
        values = values.astype(values.dtype if values.dtype.kind == "f" else float)
        if len(classes) == 1:
            # Boosted trees give two columns all the same.
            return cls(np.ones((n_rows, 1)), list(classes))
        if len(classes) == 2 and values.shape in ((n_rows,), (n_rows, 1)):
            second = values.ravel()
            values = np.column_stack([1 - second if probabilities else -second, second])
        if values.shape != (n_rows, len(classes)):
            raise ValueError(
                f"{method} gave shape {values.shape} for {n_rows} rows and {len(classes)} classes"
            )
        if np.isnan(values).any():  # An infinite decision value still has a rank.
            raise ValueError(f"{method} gave NaN values")
        if probabilities and (
            values.min() < -1e-6 or np.abs(values.sum(axis=1) - 1).max() > 0.005 * len(classes)
        ):
            # The tolerance lets through probabilities that were saved with two decimals.
            raise ValueError(f"{method} gave rows that are negative or do not sum to 1")
        if len(classes) == 2 and not probabilities and (values[:, 0] != -values[:, 1]).any():
            # Of a network's two logits, only the difference says which class is likelier.
            differ = values[:, 0] != values[:, 1]
            margins = np.subtract(*values.T[::-1], out=np.zeros_like(values[:, 0]), where=differ)
            values = np.column_stack([-margins, margins])
        order = sort_order(list(classes))
        values = values.clip(0, 1) if probabilities else values
        in_order = order == sorted(order)
        return cls(values if in_order else values[:, order], [classes[i] for i in order])

    def __getitem__(self, rows: Array) -> "Scores":
        return Scores(self.values[rows], self.classes)

    def columns_of(self, y_true: Array) -> Array:
        """The column of each row's true class."""
        if len(self.classes) == 2:
            columns = (y_true == self.classes[0]) + 2 * (y_true == self.classes[1]) - 1
        else:
            codes, labels = pd.factorize(y_true)
            column_of = {label: column for column, label in enumerate(self.classes)}
            columns = np.array([column_of.get(label, -1) for label in labels.tolist()])[codes]
        if columns.min() < 0:
            unseen = show_some(distinct(y_true[columns < 0]))
            raise UndefinedError(f"training never saw the class {unseen}")
        return np.asarray(columns)

    def at(self, columns: Array) -> Array:
        """Each row's score in its own one of these columns."""
        return np.asarray(self.values[np.arange(len(columns)), columns], dtype=float)

    def of(self, label: Any) -> Array:
        if label not in self.classes:
            raise UndefinedError(f"training never saw the class {label!r}")
        return self.values[:, self.classes.index(label)]


class MetricInput(NamedTuple):
    """Some rows.

    Attributes:
        response: `Scores` for one label's probabilities or decision values, else mostly an array.
        columns: The columns of the data that the metric asks for.
        own_weights: At a horizon, the rows' weights before those for censoring multiplied them.
    """

    y: Array
    response: Any
    weights: Array | None
    target: Target
    columns: Mapping[Hashable, Array] = MappingProxyType({})
    own_weights: Array | None = None

    def take(self, rows: Array) -> "MetricInput":
        weights, own = (None if w is None else w[rows] for w in (self.weights, self.own_weights))
        columns = {name: values[rows] for name, values in self.columns.items()}
        return MetricInput(self.y[rows], self.response[rows], weights, self.target, columns, own)

    def weights_or_ones(self) -> Array:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def need_two_classes(self) -> None:
        if (self.y == self.y[0]).all():
            raise UndefinedError(ONE_CLASS)

    def true_columns(self) -> Array:
        """The column of each row's class in the scores, which must be of two classes or more."""
        columns = self.response.columns_of(self.y)
        if len(self.response.classes) == 1:
            raise UndefinedError("training saw only one class")
        return np.asarray(columns)

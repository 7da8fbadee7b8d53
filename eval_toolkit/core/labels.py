"""Labels as the arrays that models and metrics take."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, encode, plain, refuse_missing, sort_order


def missing_label_remedy(name: Hashable, several: bool) -> str:
    """Unlike a missing source, a missing label must not be filled in."""
    if not several:
        return "Leave those rows out with .where(). Labels that were guessed would bias the scores."
    return (
        "Labels that were guessed would bias the scores, so split and score each label on its "
        f"measured rows: EvalSlice(df.dropna(subset=[{name!r}]), label_col={name!r})."
    )


def _read_one(column: Series, several: bool = False) -> Array:
    remedy = missing_label_remedy(column.name, several)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        labels = column.to_numpy()
        refuse_missing(column.name, int(np.count_nonzero(labels != labels)), remedy)
        return labels
    coded = encode(column, remedy=remedy)
    return np.asarray(plain(pd.Series(coded.values, dtype=object)).to_numpy()[coded.codes])


def as_records(columns: dict[Any, Array]) -> Array:
    fields = [(str(name), values.dtype) for name, values in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), dtype=fields)).view(fields)


def event_column(labels: pd.DataFrame) -> Hashable:
    """The event of a survival label, which is a boolean beside a number. Otherwise None."""
    if labels.shape[1] != 2:
        return None
    kinds = [plain(column.dropna()).dtype.kind for _, column in labels.items()]
    is_survival = sorted(kinds) in (["b", "f"], ["b", "i"], ["b", "u"])
    return labels.columns[kinds.index("b")] if is_survival else None


def read_labels(labels: Series | pd.DataFrame, structured: bool = False) -> Array:
    """Labels in the plain dtype that scikit-learn expects, with none missing.

    Several make a matrix. A survival label makes records with the event first, as scikit-survival
    expects.
    """
    if isinstance(labels, pd.Series):
        return _read_one(labels)
    if not structured and (event := event_column(labels)) is not None:
        labels, structured = labels[[event, *labels.columns.drop([event])]], True
    # The event and the time of a survival label cannot be scored apart.
    columns = {name: _read_one(column, several=not structured) for name, column in labels.items()}
    return as_records(columns) if structured else np.column_stack(list(columns.values()))


def has_several(labels: Array) -> bool:
    return labels.ndim > 1 or labels.dtype.names is not None


def distinct(*arrays: Array) -> list[Any]:
    """The sorted values of all the arrays together."""
    # pandas is quicker only once its overhead is paid for.
    few = (pd.unique(array.ravel()) if array.size > 2000 else array.ravel() for array in arrays)
    values = list(set().union(*(array.tolist() for array in few)))
    return [values[i] for i in sort_order(values)]


def declared_order(column: Series) -> list[Any] | None:
    """The classes of an ordered categorical, in its order."""
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    return column.cat.categories.tolist() if ordered else None


def class_name(label: Any) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)

"""Reading and checking the coordinates or vectors of a slice's rows."""

import math
import re
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from eval_toolkit.core.arguments import is_number
from eval_toolkit.core.columns import Array, Series, read_numbers
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.slices import EvalSlice, peek, root_of
from eval_toolkit.links.algorithms.points import on_sphere
from eval_toolkit.links.algorithms.vectors import squared_norms
from eval_toolkit.links.values import check_columns

METRICS = ("euclidean", "cosine", "jaccard", "km")


class Points(NamedTuple):
    values: Any  # A matrix with a row for each of the slice's; sparse if the features are.
    rounding: Array  # For each dimension, the largest relative error of the type it was stored in.


def check_optional_columns(cols: Hashable | Iterable[Hashable]) -> tuple[Any, ...] | None:
    return None if cols is None else check_columns(cols)


def check_length(name: str, value: Any, zero: bool) -> None:
    if not is_number(value) or not (0 < value < math.inf or (zero and value == 0)):
        raise SplitError(f"{name}={show(value)} must be a positive distance, as a plain number.")


def _rounding(first_row: Any, n_dimensions: int) -> Array:
    """Integers are exact. Doubles are allowed a few more roundings, for our own arithmetic."""
    dtype = np.asarray(list(first_row)).dtype
    error = max(float(np.finfo(dtype).eps) / 2, 2**-51) if dtype.kind == "f" else 0.0
    return np.full(n_dimensions, error)


def _stack_vectors(values: Any, name: str) -> Points:
    rows = list(values)
    if missing := sum(row is None or (np.ndim(row) == 0 and pd.isna(row)) for row in rows):
        raise SplitError(f"{name} is missing in {missing:,} row(s). Fill them in, or drop them.")
    try:
        matrix = np.array(rows).reshape(len(rows), -1)
        matrix = matrix if matrix.dtype.kind in "biuf" else matrix.astype(float)
    except (TypeError, ValueError) as error:
        raise SplitError(f"{name} must hold numbers, or vectors of one length: {error}") from error
    return Points(matrix, _rounding(rows[:1], matrix.shape[1]))


def _read_column(column: Series) -> Points:
    if column.dtype.kind == "O" and any(map(np.ndim, column.head(100))):
        return _stack_vectors(column, f"Column {column.name!r}")
    exact = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu"
    numbers = column.to_numpy() if exact else read_numbers(column, "numbers, or vectors of them")
    return Points(numbers, _rounding(column.head(1).to_numpy(), 1))


def _read_columns(columns: Iterable[Series]) -> Points:
    values, rounding = zip(*map(_read_column, columns), strict=True)
    return Points(np.column_stack(values), np.concatenate(rounding))


def _read_features(X: Any) -> Points:
    if isinstance(X, pd.DataFrame | pd.Series):
        return _read_columns(column for _, column in pd.DataFrame(X).items())
    if sparse.issparse(X):
        matrix = sparse.csr_matrix(X, dtype=float)
    elif isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        matrix = X.reshape(len(X), -1)
    else:
        return _stack_vectors(X, "X")
    return Points(matrix, _rounding(np.zeros(1, X.dtype), matrix.shape[1]))


def _latitude_first(names: list[str]) -> list[int]:
    """The order in which to read two columns. Their names decide, if they say which is which."""
    if len(names) != 2:
        return [0, 1]
    first, second = (len(re.findall("lon|lng", n)) - n.count("lat") for n in map(str.lower, names))
    return [1, 0] if first - second >= 2 else [0, 1]


def _on_globe(given: Points, names: list[Any]) -> Points:
    if sparse.issparse(given.values) or given.values.shape[1] != 2:
        raise SplitError("metric='km' takes two columns: the latitude, and then the longitude.")
    order = _latitude_first(list(map(str, names)))
    points = given.values[:, order]
    if outside := np.count_nonzero(np.abs(points[:, 0]) > 90):
        raise SplitError(
            f"{outside:,} latitude(s) lie beyond ±90°. Are the columns swapped? Give the latitude "
            "first, in degrees. For projected coordinates, use metric='euclidean'."
        )
    if outside := np.count_nonzero(np.abs(points[:, 1]) > 360):
        raise SplitError(f"{outside:,} longitude(s) lie beyond ±360°. Give them in degrees.")
    return Points(points, given.rounding[order])


def read_points(data: EvalSlice, cols: tuple[Any, ...] | None, metric: str) -> Points:
    """The rows as float64, or for `jaccard` as a sparse matrix of ones."""
    if cols is None:
        X = data.X
        names, (points, rounding) = list(getattr(X, "columns", ())), _read_features(X)
    else:
        names = list(root_of(data).names(cols))
        points, rounding = _read_columns(peek(data, name) for name in names)
    if not np.isfinite(points.data if sparse.issparse(points) else points).all():
        count = np.count_nonzero(~np.isfinite(points.sum(axis=1)))
        raise SplitError(
            f"{count:,} row(s) have missing or infinite values in "
            f"{'the features' if cols is None else show_some(cols)}. Fill them in, or drop them."
        )
    if metric == "jaccard":
        return Points(sparse.csr_matrix(points != 0, dtype=np.float32), rounding)
    floats = Points(points.astype(float, copy=False), rounding)
    return _on_globe(floats, names) if metric == "km" else floats


def as_vectors(rows: Any, metric: str) -> Any:
    """Rows whose Euclidean distance rises with the metric's. Those for `jaccard` stay sets."""
    if metric == "km":
        return on_sphere(*rows.T)
    if metric != "cosine":
        return rows
    norms = np.sqrt(squared_norms(rows))
    if zeros := np.count_nonzero(norms == 0):
        raise SplitError(
            f"{zeros:,} row(s) are zero vectors, which have no cosine distance. Drop them."
        )
    return sparse.diags(1 / norms) @ rows if sparse.issparse(rows) else rows / norms[:, None]


def comparable(a: Any, b: Any) -> tuple[Any, Any]:
    """The vectors of two slices, which may come from different frames, as matrices of one kind."""
    if a.shape[1] != b.shape[1]:
        raise SplitError(
            f"The rows of one part have {a.shape[1]} dimensions, but those of the other "
            f"{b.shape[1]}. Give both the same features."
        )
    if sparse.issparse(a) != sparse.issparse(b):
        return sparse.csr_matrix(a), sparse.csr_matrix(b)
    return a, b

"""Reading and checking the coordinates or vectors of a slice's rows."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from eval_toolkit._base.arguments import is_number
from eval_toolkit._data.columns import Series, read_numbers
from eval_toolkit.errors import SplitError, show, show_some, warn
from eval_toolkit.links.values import check_columns
from eval_toolkit.slices import EvalSlice, peek, root_of


def check_optional_columns(cols: Hashable | Iterable[Hashable]) -> tuple[Any, ...] | None:
    return None if cols is None else check_columns(cols)


def check_length(name: str, value: Any, zero: bool) -> None:
    if not is_number(value) or not (0 < value < math.inf or (zero and value == 0)):
        raise SplitError(f"{name}={show(value)} must be a positive distance, as a plain number.")


def _stack_vectors(values: Any, name: str) -> Any:
    rows = list(values)
    if missing := sum(row is None or (np.ndim(row) == 0 and pd.isna(row)) for row in rows):
        raise SplitError(f"{name} is missing in {missing:,} row(s). Fill them in, or drop them.")
    try:
        return np.array(rows, dtype=float).reshape(len(rows), -1)
    except (TypeError, ValueError) as error:
        raise SplitError(f"{name} must hold numbers, or vectors of one length: {error}") from error


def _read_column(column: Series) -> Any:
    if column.dtype.kind == "O" and any(map(np.ndim, column.head(100))):
        return _stack_vectors(column, f"Column {column.name!r}")
    return read_numbers(column, "numbers, or vectors of them")


def _check_globe(points: Any, cols: tuple[Any, ...] | None) -> None:
    if sparse.issparse(points) or points.shape[1] != 2:
        raise SplitError("metric='km' takes two columns: the latitude, and then the longitude.")
    if outside := np.count_nonzero(np.abs(points[:, 0]) > 90):
        raise SplitError(
            f"{outside:,} latitude(s) lie beyond ±90°. Are the columns swapped? Give the latitude "
            "first, in degrees. For projected coordinates, use metric='euclidean'."
        )
    if outside := np.count_nonzero(np.abs(points[:, 1]) > 360):
        raise SplitError(f"{outside:,} longitude(s) lie beyond ±360°. Give them in degrees.")
    if cols and str(cols[0]).lower().startswith(("lon", "lng")):
        warn(f"metric='km' takes the latitude first. Are the columns {show_some(cols)} swapped?")


def read_points(data: EvalSlice, cols: tuple[Any, ...] | None, metric: str) -> Any:
    """A float matrix with a row for each of the slice's; sparse if the features are."""
    if cols is not None:
        columns = [peek(data, name) for name in root_of(data).names(cols)]
        points = np.column_stack(list(map(_read_column, columns)))
    elif isinstance(X := data.X, pd.DataFrame | pd.Series):
        points = np.column_stack([_read_column(column) for _, column in pd.DataFrame(X).items()])
    elif sparse.issparse(X):
        points = sparse.csr_matrix(X, dtype=float)
    elif isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        points = X.astype(float).reshape(len(X), -1)
    else:
        points = _stack_vectors(X, "X")
    if not np.isfinite(points.data if sparse.issparse(points) else points).all():
        count = np.count_nonzero(~np.isfinite(points.sum(axis=1)))
        raise SplitError(
            f"{count:,} row(s) have missing or infinite values in "
            f"{'the features' if cols is None else show_some(cols)}. Fill them in, or drop them."
        )
    if metric == "km":
        _check_globe(points, cols)
    return points

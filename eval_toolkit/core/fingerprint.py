"""Digests of rows' content that do not depend on dtypes, time zones or library versions."""

import hashlib
from collections.abc import Collection
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from eval_toolkit.core.columns import Array, Series, plain, ticks
from eval_toolkit.core.root import Root
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.core.values import stable_text


def _number_bytes(values: Array) -> bytes:
    # Adding zero turns -0.0 into 0.0.
    return np.asarray(values.astype(float) + 0.0, dtype="<f8").tobytes()


def _column_digest(column: Series) -> str:
    missing = column.isna().to_numpy()
    values = plain(column[~missing])
    if not len(values):
        content = b""
    elif values.dtype.kind in "biuf" and np.abs(values.to_numpy(dtype=float)).max() < 2**53:
        content = _number_bytes(values.to_numpy())
    elif values.dtype.kind in "mM":
        content = ticks(values, "us").astype("<i8").tobytes()
    else:
        content = "\n".join(map(stable_text, values)).encode()
    return hashlib.sha256(missing.tobytes() + content).hexdigest()


def _sparse_rows(X: Any) -> list[bytes]:
    X = X.tocsr()
    X.sum_duplicates()
    X.eliminate_zeros()
    columns, values, ends = _number_bytes(X.indices), _number_bytes(X.data), X.indptr.tolist()
    return [columns[8 * a : 8 * b] + values[8 * a : 8 * b] for a, b in pairwise(ends)]


def sparse_row_codes(X: Any) -> Array:
    return pd.factorize(np.array(_sparse_rows(X), dtype=object))[0]


def feature_rows(root: Root, positions: Array) -> Series:
    """A value for each row that is equal exactly when the rows' features are."""
    X = root.take_features(positions)
    if sparse.issparse(X):
        rows = _sparse_rows(X)
    elif isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        rows = [_number_bytes(np.where(row != row, np.nan, row)) for row in X]
    else:
        items = X.itertuples(index=False, name=None) if isinstance(X, pd.DataFrame) else X
        rows = [stable_text(item).encode() for item in items]
    return pd.Series(
        [hashlib.sha256(row).hexdigest() for row in rows[: len(positions)]], dtype=object
    )


def content_digests(data: EvalSlice, only: Collection[str] | None = None) -> dict[str, str]:
    """Of all that the rows hold, by name: the columns, and features that are not among them."""
    columns = {stable_text(name): column for name, column in data.df.items()}
    if root_of(data).X is not None:
        columns["X"] = feature_rows(root_of(data), data.rows)
    return {name: _column_digest(columns[name]) for name in columns if only is None or name in only}

"""Short digests that say which rows, or which sources, were scored.

They stand in saved tables beside those of later releases, so they must never change.
"""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, factorize, plain, ticks
from eval_toolkit.core.root import Root, once_per_root
from eval_toolkit.core.values import stable_text


def short_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _text(value: object) -> str:
    return str(value) if type(value) in (str, int) else stable_text(value)


def values_digest(values: Iterable[object]) -> str:
    return short_digest("\x1f".join(map(_text, values)).encode(errors="surrogatepass"))


def _hashes(column: Series) -> Array:
    """Eight bytes for each value, whatever its dtype or time zone."""
    if column.dtype.kind in "mM" and not isinstance(column.dtype, pd.ArrowDtype):
        return ticks(column, "us").astype("<i8").view("<u8")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        numbers = column.to_numpy(dtype="<f8") + 0.0
        return np.asarray(np.where(numbers == numbers, numbers.view("<u8"), 0), "<u8")
    coded = factorize(column)
    values = plain(pd.Series(coded.values, dtype=object))
    if values.dtype.kind in "biufmM":
        hashes = _hashes(values)
    else:
        texts = (_text(value).encode(errors="surrogatepass") for value in coded.values)
        hashes = np.frombuffer(b"".join(hashlib.sha256(t).digest()[:8] for t in texts), "<u8")
    row_hashes: Array = np.append(hashes, np.zeros(1, "<u8"))[coded.codes]
    return row_hashes


@once_per_root
def _row_hashes(root: Root) -> Array:
    index = pd.Series(root.frame.index.to_flat_index())
    return np.column_stack(list(map(_hashes, [index, *root.label_columns()])))


def rows_digest(root: Root, rows: Array) -> str:
    """Of the rows' positions, index and labels. Features stay out, so that an ablation pairs."""
    rows = np.sort(rows).astype("<i8")
    return short_digest(rows.tobytes() + _row_hashes(root).take(rows, axis=0).tobytes())

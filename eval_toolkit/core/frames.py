"""Reading and grouping tables, whoever built them."""

import re
from collections.abc import Hashable, Iterable
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import EXACT_IN_FLOAT, Series, combine, missing_column
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.values import native

# The row numbers that pandas writes to a CSV file have no header. These are the names under
# which pandas, and polars or Arrow, read them back.
_ROW_NUMBERS = re.compile(r"Unnamed: \d+(\.\d+)*|(_duplicated_\d+)?")
_WIDE_INTEGERS = (nw.Int64, nw.UInt64)


def _would_round(column: "nw.Series[Any]") -> bool:
    """pandas turns integers with nulls into floats, which would merge large IDs."""
    if column.dtype not in _WIDE_INTEGERS or not 0 < column.null_count() < len(column):
        return False
    return bool(max(-column.min(), column.max()) > EXACT_IN_FLOAT)


def _exact_integers(column: "nw.Series[Any]") -> Series:
    dtype = "Int64" if column.dtype == nw.Int64 else "UInt64"
    exact: Series = pd.Series(column.to_list(), dtype=dtype, name=column.name)
    return exact


def as_pandas(value: Any) -> Any:
    """A polars or Arrow table or column as pandas, and anything else as it is."""
    if isinstance(value, pd.DataFrame | pd.Series | list | np.ndarray):
        return value
    foreign = nw.from_native(value, pass_through=True, allow_series=True)
    if isinstance(foreign, nw.LazyFrame):
        raise SplitError("The table is lazy, but its rows are needed. Call .collect() first.")
    if not isinstance(foreign, nw.DataFrame | nw.Series):
        return value
    if find_spec("pyarrow") is None:
        raise ImportError(
            "Reading polars data needs pyarrow. Install the 'polars' extra: "
            "pip install 'eval-toolkit-splits[polars]', or pip install pyarrow."
        )
    converted = foreign.to_pandas()
    if isinstance(foreign, nw.Series):
        return _exact_integers(foreign) if _would_round(foreign) else converted
    for name, dtype in foreign.schema.items():
        if dtype in _WIDE_INTEGERS and _would_round(foreign[name]):
            converted[name] = _exact_integers(foreign[name]).array
    return converted


def read_table(name: str, table: pd.DataFrame, needed: Iterable[Hashable]) -> pd.DataFrame:
    """The table under a default index. Named index levels become columns."""
    table = as_pandas(table)
    if not isinstance(table, pd.DataFrame) or table.empty or table.columns.has_duplicates:
        raise SplitError(f"{name} must be a DataFrame with rows and distinct column names.")
    levels = [level for level in table.index.names if level is not None and level not in table]
    table = (table.reset_index(levels) if levels else table).reset_index(drop=True)
    for column in needed:
        if column not in table:
            raise missing_column(column, table.columns)
        if _ROW_NUMBERS.fullmatch(str(column)):
            raise SplitError(
                f"Column {column!r} of {name} has no header, so it is taken for the row numbers "
                "that pandas writes to a CSV file, and is ignored. If it holds data, rename it."
            )
    numbering = [c for c in table.columns.tolist() if _ROW_NUMBERS.fullmatch(str(c))]
    return table.drop(columns=numbering) if numbering else table


def group_numbers(table: pd.DataFrame, by: list[str]) -> Any:
    """Numbered in order of appearance. A missing value is a key like any."""
    codes = [table[name].array.factorize()[0] for name in by]
    return combine(codes) if by else np.zeros(len(table), dtype=np.intp)


def show_group(key: dict[str, Any]) -> str:
    return " of " + ", ".join(f"{k}={show(native(v))}" for k, v in key.items()) if key else ""


def with_tags_first(table: pd.DataFrame, columns: Iterable[Hashable]) -> pd.DataFrame:
    last = list(columns)
    order = [*(name for name in table.columns.tolist() if name not in last), *last]
    return table if order == table.columns.tolist() else table.reindex(columns=order)

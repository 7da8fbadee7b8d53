"""Grouping a table's rows by the columns that identify folds, rows or subgroups."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, combine, factorize, rows_by_group, sort_order
from eval_toolkit.core.frames import group_numbers
from eval_toolkit.tables.values import as_typed


def ranks_of(column: Series) -> Array:
    """Each value's place among the distinct values in sorted order. Missing values come last."""
    if column.dtype == np.int64 and 0 <= column.min() <= column.max() < 2**31:
        return combine([column.to_numpy()], sort=True)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pd.factorize(column.to_numpy(), sort=True, use_na_sentinel=False)[0]
    coded = factorize(column)
    places = np.argsort(sort_order(as_typed(coded.values)))
    return np.append(places, len(places)).astype(np.intp)[coded.codes]


def sorted_codes(ranks: list[Array], n_rows: int) -> Array:
    """Number the combinations of several columns' ranks, in sorted order."""
    return combine([*filter(np.any, ranks)] or [np.zeros(n_rows, np.intp)], sort=True)


def numbered(keys: Iterable[Hashable]) -> Array:
    """The same number for equal keys, in order of appearance."""
    return pd.factorize(pd.Series(list(keys), dtype=object))[0]


def key_at(table: pd.DataFrame, names: Iterable[Any], row: int) -> dict[Any, Any]:
    return {name: table[name].iloc[row] for name in names}


def varies_within(codes: Array, groups: Array) -> Array:
    """For each group, whether its rows have more than one code."""
    example = np.empty(groups.max() + 1, dtype=codes.dtype)
    example[groups] = codes
    return np.bincount(groups[codes != example[groups]], minlength=len(example)) > 0


def row_groups(
    table: pd.DataFrame, names: list[Any], rows: Array | None = None
) -> Iterator[tuple[dict[Any, Any], Array]]:
    """The key and the positions of each group, in order of appearance.

    `rows` limits them to these positions, which must be ascending.
    """
    columns = table if rows is None or len(rows) == len(table) else table[names].take(rows)
    codes = group_numbers(columns, names)
    groups = rows_by_group(codes, codes.max() + 1)
    del codes  # A caller may work long on each group.
    for group in groups:
        yield key_at(columns, names, group[0]), group if rows is None else rows[group]


def count_distinct(ids: Array, groups: Array) -> Array:
    """For each group, the number of different IDs in it."""
    n_ids = int(ids.max()) + 1
    return np.bincount(pd.unique(groups.astype(np.int64) * n_ids + ids) // n_ids)


def n_values(column: Series) -> int:
    """A missing value counts as one, and each list or dictionary as one of its own."""
    try:
        return column.nunique(dropna=False)
    except (TypeError, NotImplementedError):
        return len(column)

"""The helpers behind the built-in splitters. With them, yours gets the same checks and messages."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eval_toolkit.core import times
from eval_toolkit.core.arguments import check_whole, is_number
from eval_toolkit.core.columns import EXACT_IN_FLOAT, Array, Coded, Series
from eval_toolkit.core.design import Design
from eval_toolkit.core.durations import read_duration
from eval_toolkit.core.errors import SplitError, show, warn
from eval_toolkit.core.folds import Fold, check_parts
from eval_toolkit.core.seeds import check_seed, stream
from eval_toolkit.core.slices import (
    EvalSlice,
    as_slice,
    check_distinct_rows,
    check_slice,
    peek,
    source_codes,
)
from eval_toolkit.splitters.algorithms import allocation, balancing

__all__ = [
    "Sources",
    "apportion",
    "balance_sources",
    "check_data",
    "fold_from_codes",
    "random_stream",
    "read_duration",
    "read_sources",
    "read_times",
]


def check_data(data: Any) -> EvalSlice:
    """Check that the data can be split. Call it first in `iter_folds`, and use what it returns.

    Args:
        data: What `iter_folds` was given: a slice, or a pandas, polars or Arrow table.

    Returns:
        The slice, or the table as `EvalSlice(table)`.

    Raises:
        SplitError: If it is neither, is empty, or holds a row twice.

    Examples:
        >>> import pandas as pd
        >>> check_data(pd.DataFrame({"x": [0, 1]}))
        EvalSlice('data', 2 rows)
    """
    checked = as_slice(data)
    if not len(checked):
        raise SplitError(f"Slice {checked.name!r} is empty: it has no rows to split.")
    check_distinct_rows(checked)
    return checked


class Sources:
    """The sources of a slice's rows. Get them from `read_sources`, and not from this class.

    They are numbered in sorted order, so that nothing built on them depends on the rows' order.

    Attributes:
        names: The distinct sources, sorted.

    Examples:
        >>> sources = read_sources(EvalSlice.from_arrays([[0]] * 3, site=list("bab")), "site")
        >>> sources.spread([7, 9]).tolist()
        [9, 7, 9]
    """

    def __init__(self, coded: Any) -> None:
        self._coded: Coded = coded.sorted()
        self.names: list[Any] = self._coded.values

    @property
    def codes(self) -> Array:
        """Each row's source, as a position in `names`."""
        return self._coded.codes

    @property
    def counts(self) -> Array:
        """The number of rows of each source."""
        return self._coded.counts

    def spread(self, values: ArrayLike) -> Array:
        """Give each row the value of its source, such as the number of the source's part.

        Args:
            values: One for each of `names`.

        Returns:
            One for each row.
        """
        return np.asarray(np.asarray(values)[self.codes])

    def crosstab(self, codes: Array) -> Array:
        """Count each source's rows by category, as `balance_sources` takes them.

        Args:
            codes: Each row's category, counted from 0.

        Returns:
            A source × category table.
        """
        height, width = len(self.names), int(codes.max()) + 1
        cells = np.bincount(self.codes * width + codes, minlength=height * width)
        return cells.reshape(height, width)


def read_sources(data: EvalSlice, column: Hashable) -> Sources:
    """Read a column of any dtype as sources.

    Values that differ only in case, spacing, punctuation or type are one source, with a warning.

    Args:
        data: The slice to split.
        column: The column's name.

    Returns:
        The sorted `names`, each row's `codes`, and each source's `counts`.

    Raises:
        SplitError: If the column is not there, or has missing or blank values.

    Examples:
        >>> sources = read_sources(EvalSlice.from_arrays([[0]] * 3, site=list("bab")), "site")
        >>> sources.names, sources.codes.tolist(), sources.counts.tolist()
        (['a', 'b'], [1, 0, 1], [1, 2])
    """
    data = check_data(data)
    values = peek(data, column)
    if values.dtype.kind == "f" and values.abs().max() > EXACT_IN_FLOAT:
        warn(
            f"Column {column!r} holds floats as large as {values.abs().max():.3g}, so IDs that "
            "differ in their last digits may have been merged. One missing value makes pandas "
            f"read integers as floats. Load the column again with dtype={{{column!r}: 'Int64'}}."
        )
    return Sources(source_codes(data, column, quiet=False))


def read_times(data: EvalSlice, column: Hashable) -> Series:
    """Read a column of numbers, dates, periods or text as times that can be compared.

    Args:
        data: The slice to split.
        column: The column's name.

    Returns:
        Numbers, timedeltas or datetimes; in UTC if they have a time zone.

    Raises:
        SplitError: If the column is not there, has missing values, or is ambiguous.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 2, day=["2024-03-01", "2023-12-31"])
        >>> read_times(data, "day").dt.year.tolist()
        [2024, 2023]
    """
    data = check_data(data)
    return times.read_times(times.time_column(data, column)).copy()


def random_stream(seed: int, purpose: str, repeat: int = 0) -> np.random.RandomState:
    """A private random stream that is the same on every machine and in every release.

    Args:
        seed: An integer from 0 to 2³² − 1.
        purpose: Any text. It keeps nested splitters that share a seed independent.
        repeat: Another number gives an independent stream.

    Returns:
        A new `RandomState`, whose methods NumPy has frozen.

    Raises:
        SplitError: If `seed` is not such an integer.

    Examples:
        >>> random_stream(0, "mine").rand() == random_stream(0, "mine").rand()
        True
    """
    return stream(check_seed(check_whole("seed", seed, 0)), purpose, repeat)


def apportion(n: int, shares: Iterable[float | Fraction]) -> list[int]:
    """Turn shares of `n` rows into whole sizes, in exact arithmetic.

    Each size is first rounded down. The rows left over go to the shares with the largest
    remainders, and ties go to the earlier share.

    Args:
        n: The number of rows.
        shares: Positive numbers, which need not sum to 1. Each is read as the decimal typed.

    Returns:
        A whole size for each share. They sum to `n`.

    Raises:
        SplitError: If a share is not a positive number.

    Examples:
        >>> apportion(100, [0.29, 0.71]), apportion(10, [1, 1, 1])
        ([29, 71], [4, 3, 3])
    """
    listed = list(shares)
    if not listed or not all(is_number(share) and 0 < share < np.inf for share in listed):
        raise SplitError(f"shares={show(listed)} must be positive numbers, such as [0.8, 0.2].")
    exact = [Fraction(str(share)) for share in listed]
    total = sum(exact)
    return allocation.apportion(check_whole("n", n, 0), [share / total for share in exact])


def balance_sources(counts: ArrayLike, k: int) -> Array:
    """Assign whole sources to `k` non-empty folds, with sizes as even as a search can find.

    Args:
        counts: Each source's rows, or a source × category table to balance the categories too.
        k: The number of folds.

    Returns:
        Each source's fold, counted from 0.

    Raises:
        SplitError: If the counts are not whole, or there are fewer than `k` sources.

    Examples:
        >>> balance_sources([5, 3, 2], k=2).tolist()
        [0, 1, 1]
    """
    table, k = np.asarray(counts), check_whole("k", k, 1)
    if table.ndim not in (1, 2) or table.dtype.kind not in "iu" or (table < 0).any():
        raise SplitError(f"counts={show(counts)} must hold a whole number of rows for each source.")
    if len(table) < k:
        raise SplitError(f"k={k} needs at least {k} sources, but there are {len(table)}. Lower k.")
    table = table.astype(np.int64).reshape(len(table), -1)
    if not table.any(axis=1).all():
        raise SplitError("counts has a source with no rows. Leave it out.")
    return balancing.pack_evenly(table[:, table.any(axis=0)], k)


def fold_from_codes(
    data: EvalSlice,
    codes: ArrayLike,
    parts: Sequence[str] = ("train", "test"),
    *,
    tags: Mapping[str, Hashable] | None = None,
    design: Design | Mapping[str, Design] | None = None,
) -> Fold:
    """Make a fold from each row's part. Its parts are disjoint, and in the order of `data`.

    Args:
        data: The slice to split.
        codes: For each row, the position of its part in `parts`, or −1 to leave the row out.
            With booleans, True is the second part.
        parts: The parts' names.
        tags: The fold's tags.
        design: How the held-out parts were separated from `train`.

    Returns:
        The fold.

    Raises:
        SplitError: If the codes do not fit the rows and parts, or a part is empty.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 4)
        >>> fold_from_codes(data, [0, 0, -1, 1], tags={"fold": 0}, design=Design("time"))
        Fold(train: 2, test: 1 | fold=0)
    """
    numbers = np.asarray(codes)
    if numbers.shape != (len(check_slice(data)),) or numbers.dtype.kind not in "biu":
        raise SplitError(f"codes must hold {len(data):,} integers or booleans, one for each row.")
    if not -1 <= int(numbers.min(initial=0)) <= int(numbers.max(initial=0)) < len(parts):
        raise SplitError(f"codes must lie from -1 to {len(parts) - 1}, for the parts {parts}.")
    fold = Fold(
        {name: data.where(numbers == i, name) for i, name in enumerate(parts)}, tags, design
    )
    check_parts(fold, "The data has too few rows or sources to fill every part.")
    return fold

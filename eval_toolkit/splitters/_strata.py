"""Reading strata from a slice, and shuffling rows within them."""

import numpy as np
import pandas as pd

from eval_toolkit._data.columns import (
    Array,
    Coded,
    MissingColumnError,
    Series,
    as_numbers,
    combine,
    encode,
    is_continuous,
)
from eval_toolkit.errors import SplitError, show_some, warn
from eval_toolkit.slices import EvalSlice
from eval_toolkit.splitters._options import Stratify


def check_bins_apply(stratify: Stratify, bins: int | None) -> None:
    if bins is not None and not stratify:
        raise SplitError(f"bins={bins} has no effect with stratify=False. Drop one of the two.")


def _read_column(column: Series, bins: int | None) -> Coded:
    coded = encode(column)
    if bins is None:
        if is_continuous(column, coded):
            raise SplitError(
                f"Column {column.name!r} looks continuous ({len(coded.values):,} values in "
                f"{len(column):,} rows), so it has no strata. Pass bins=, such as bins=5, to cut "
                "it at quantiles, or make it categorical if its values are classes."
            )
        return coded
    numbers = as_numbers(column, coded)
    if numbers is None or len(numbers) <= bins:
        return coded
    # A value goes to the bin of its middle rank, so tied rows stay together.
    order = np.argsort(numbers)
    counts = coded.counts[order]
    bin_of = np.empty_like(order)
    bin_of[order] = (2 * counts.cumsum() - counts) * bins // (2 * len(column))
    codes, used = pd.factorize(bin_of[coded.codes])
    return Coded(codes, [f"bin {number + 1} of {bins}" for number in used])


def read_strata(data: EvalSlice, stratify: Stratify, bins: int | None) -> Coded:
    """The stratum of each row, numbered by first appearance so that spelling has no effect."""
    if not stratify:
        return Coded(np.zeros(len(data), dtype=np.intp), [None])
    try:
        columns = [data.y] if stratify is True else [data.column(name) for name in stratify]
    except MissingColumnError as error:
        raise SplitError(f"Cannot stratify. {error}") from None
    coded = [_read_column(column, bins) for column in columns]
    if len(coded) == 1:
        return coded[0]
    codes = combine([column.codes for column in coded])
    examples = np.unique(codes, return_index=True)[1]
    return Coded(codes, [tuple(c.values[c.codes[row]] for c in coded) for row in examples])


def warn_of_small_strata(strata: Coded, needed: int, consequence: str) -> None:
    if small := [strata.values[i] for i in np.flatnonzero(strata.counts < needed)]:
        warn(
            f"These strata have fewer than {needed} rows, so {consequence}: {show_some(small)}. "
            "Merge rare values, or use fewer bins, if that matters."
        )


def shuffle_within(strata: Coded, parts: Array, random: np.random.RandomState) -> Array:
    """A part for each row. `parts` lists them stratum by stratum, and is shuffled within each."""
    parts = parts.copy()
    for of_stratum in np.split(parts, strata.counts.cumsum()[:-1]):
        random.shuffle(of_stratum)
    if len(strata.values) == 1:
        return parts
    # NumPy sorts narrow integers by radix, in linear time.
    narrow = strata.codes.astype(np.min_scalar_type(len(strata.values)))
    part_of_row = np.empty_like(parts)
    part_of_row[np.argsort(narrow, kind="stable")] = parts
    return part_of_row


def part_numbers(n_parts: int, times: int) -> Array:
    """0, 1, ..., `n_parts - 1`, that many times over."""
    return np.tile(np.arange(n_parts, dtype=np.min_scalar_type(n_parts)), times)


def deal(strata: Coded, table: Array, random: np.random.RandomState) -> Array:
    """A random part for each row, with `table[stratum, part]` rows of each kind."""
    parts = part_numbers(table.shape[1], len(table)).repeat(table.ravel())
    return shuffle_within(strata, parts, random)

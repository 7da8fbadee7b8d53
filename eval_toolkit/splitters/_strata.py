"""Reading strata from a slice, and dealing their rows to parts."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import (
    Array,
    Coded,
    MissingColumnError,
    Series,
    as_numbers,
    encode,
    encode_together,
    is_continuous,
    narrow,
)
from eval_toolkit.core.errors import SplitError, show_some, warn
from eval_toolkit.core.labels import missing_label_remedy
from eval_toolkit.core.slices import EvalSlice, peek, root_of, single_label
from eval_toolkit.extend import apportion
from eval_toolkit.splitters._options import Stratify
from eval_toolkit.splitters.algorithms.allocation import allocate, deal, deal_in_turn
from eval_toolkit.splitters.algorithms.multilabel import balance_rows, membership, reach_every_part

MAX_CATEGORIES = 10_000  # Keeps the squared loads of the balancing within 64 bits.


def _read_column(data: EvalSlice, column: Series, bins: int | None) -> Coded:
    root = root_of(data)
    if column.name in (root.label_cols or (root.label_col,)):
        coded = encode(column, remedy=missing_label_remedy(column.name, bool(root.label_cols)))
    else:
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


def _named_columns(data: EvalSlice, names: tuple[Hashable, ...], verb: str) -> list[Series]:
    try:
        return [peek(data, name) for name in root_of(data).names(names)]
    except MissingColumnError as error:
        raise SplitError(f"Cannot {verb}. {error}") from None


def _resolved(data: EvalSlice, stratify: Stratify, bins: int | None) -> Stratify:
    """A survival label is stratified by its event. With `bins`, its time is balanced too."""
    event = root_of(data).event_col if stratify is True and bins is None else None
    return stratify if event is None else (event,)


def read_strata(data: EvalSlice, stratify: Stratify, bins: int | None) -> Coded:
    """The stratum of each row, numbered by first appearance so that spelling has no effect."""
    stratify = _resolved(data, stratify, bins)
    if not stratify:
        return Coded(np.zeros(len(data), dtype=np.intp), [None])
    if stratify is True:
        return _read_column(data, single_label(data, "stratify=True here"), bins)
    columns = _named_columns(data, stratify, "stratify")
    return encode_together([_read_column(data, column, bins) for column in columns])


@attrs.frozen(eq=False)
class Proportions:
    """What a splitter keeps in proportion: one column of strata, or columns `separately`.

    `settings` are the splitter's `stratify`, `balance` and `bins` as they apply to this data.
    """

    columns: list[Coded]
    separately: bool
    settings: dict[str, Any]

    @cached_property
    def _membership(self) -> Any:
        return membership([column.codes for column in self.columns])

    def warn_of_small_strata(self, needed: int, consequence: str) -> None:
        strata = self.columns[0]
        if not self.separately and len(small := np.flatnonzero(strata.counts < needed)):
            warn(
                f"These strata have fewer than {needed} rows, so {consequence}: "
                f"{show_some(strata.values[i] for i in small)}. "
                "Merge rare values, or use fewer bins, if that matters."
            )

    def deal_evenly(self, k: int, random: np.random.RandomState) -> Array:
        """One of `k` parts of equal size for each row."""
        if not self.separately:
            return deal_in_turn(self.columns[0], k, random)
        sizes = apportion(len(self.columns[0].codes), [1] * k)
        return balance_rows(self._membership, sizes, random)

    def deal_by_size(self, sizes: dict[str, int], random: np.random.RandomState) -> Array:
        """Each row's position in `sizes`. Every category reaches every part, or at least train."""
        wanted, train = list(sizes.values()), list(sizes).index("train")
        if self.separately:
            part_of_row = balance_rows(self._membership, wanted, random)
            return reach_every_part(self._membership, part_of_row, train, random)
        (strata,) = self.columns
        tiebreak = random.permutation(len(strata.counts))
        return deal(strata, allocate(strata.counts, wanted, train, tiebreak), random)


def read_proportions(
    data: EvalSlice, stratify: Stratify, balance: tuple[Hashable, ...], bins: int | None
) -> Proportions:
    root, stratify = root_of(data), _resolved(data, stratify, bins)
    stratify = tuple(root.names(stratify)) if isinstance(stratify, tuple) else stratify
    balance = balance and tuple(root.names(balance))
    in_force = root.has_label if stratify is True else stratify
    settings = {"stratify": in_force, "balance": balance, "bins": bins}
    if stratify is True and (root.label_cols or (balance and not root.has_label)):
        stratify, balance = False, (*root.label_cols, *balance)
    if not balance:
        return Proportions([read_strata(data, stratify, bins)], False, settings)
    read = (_read_column(data, column, bins) for column in _named_columns(data, balance, "balance"))
    columns = [Coded(narrow(column.codes), column.values) for column in read]
    columns += [read_strata(data, stratify, bins)] if stratify else []
    if (count := sum(len(column.values) for column in columns)) > MAX_CATEGORIES:
        raise SplitError(
            f"{count:,} categories to balance is above the limit of {MAX_CATEGORIES:,}. "
            "Name fewer columns, or merge rare values."
        )
    return Proportions(columns, True, settings)

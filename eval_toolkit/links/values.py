"""Rows that share an ID."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import sparse

from eval_toolkit.core.arguments import as_names
from eval_toolkit.core.columns import Array, Series, factorize, merge_spellings
from eval_toolkit.core.errors import SplitError, warn
from eval_toolkit.core.slices import EvalSlice, peek, root_of
from eval_toolkit.links.algorithms.goals import connect_by_codes
from eval_toolkit.links.algorithms.pairs import Pairs, one_hot, pairs_sharing_a_key
from eval_toolkit.links.base import BuiltInLink


def check_columns(cols: Hashable | Iterable[Hashable]) -> tuple[Any, ...]:
    if cols is None or not as_names(cols) or isinstance(cols, pd.Series | pd.DataFrame):
        raise SplitError("cols must name one or more columns. Pass names, not values.")
    return tuple(as_names(cols))


class KeyedLink(BuiltInLink):
    """Rows are linked when they have the same key of any one kind."""

    __slots__ = ()

    @abstractmethod
    def _codes(self, *slices: EvalSlice) -> list[Array]:
        """For each kind of key, codes over all the slices in turn, with -1 for no key."""

    def pairs(self, a: EvalSlice, b: EvalSlice) -> Pairs:
        kinds = [one_hot(codes, codes.max(initial=0) + 1) for codes in self._codes(a, b)]
        keys = sparse.hstack(kinds, format="csr")
        return pairs_sharing_a_key(keys[: len(a)], keys[len(a) :])

    def linked(self, a: EvalSlice, b: EvalSlice) -> Array:
        is_linked = np.zeros(len(a), dtype=bool)
        for codes in self._codes(a, b):
            codes_a, codes_b = codes[: len(a)], codes[len(a) :]
            is_linked |= (codes_a >= 0) & np.isin(codes_a, codes_b, kind="table")
        return is_linked

    def groups(self, data: EvalSlice) -> Array:
        return connect_by_codes(self._codes(data))


@attrs.frozen
class SameValue(KeyedLink):
    """Rows that have the same value in any one of the columns, such as a patient or a device.

    Missing and blank values link nothing. Values that differ only in case, spacing or punctuation
    are linked, and a warning says how to keep them apart.

    Args:
        cols: One or more columns. A value is compared only with others in the same column.

    Raises:
        SplitError: If a column is not there.

    Examples:
        >>> from eval_toolkit import link_sources
        >>> df = pd.DataFrame({"patient": [1, 1, 2, 3, 4], "device": ["a", "b", "b", None, None]})
        >>> link_sources(df, SameValue(["patient", "device"])).tolist()
        [0, 0, 0, 1, 2]
    """

    cols: tuple[Any, ...] = attrs.field(converter=check_columns)

    def _codes(self, *slices: EvalSlice) -> list[Array]:
        columns, warned = [], self._kept()
        for name in root_of(slices[0]).names(self.cols):
            values = pd.concat([peek(data, name) for data in slices], ignore_index=True)
            ids, merged = merge_spellings(name, factorize(values))
            if merged and name not in warned:
                warned[name] = True
                warn(merged)
            columns.append(ids.codes)
        return columns

    def examples(self, data: EvalSlice) -> Series:
        columns = [peek(data, name) for name in root_of(data).names(self.cols)]
        return columns[0] if len(columns) == 1 else pd.Series(list(zip(*columns, strict=True)))

    def _ranks(self, data: EvalSlice) -> list[Array]:
        return [factorize(peek(data, n)).sorted().codes for n in root_of(data).names(self.cols)]

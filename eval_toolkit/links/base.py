"""The base class of all links, and what the built-in ones add to it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, cast

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from eval_toolkit.core.columns import Array, Series, combine, first_rows
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.links.algorithms.batches import even_batches, with_progress
from eval_toolkit.links.algorithms.butina import butina
from eval_toolkit.links.algorithms.goals import connect
from eval_toolkit.links.algorithms.pairs import Pairs, collect_pairs

_PAIRS_AT_ONCE = 4_000_000


class Link(ABC):
    """A rule that says which rows must not lie on opposite sides of a split.

    To write your own link, subclass this and write `pairs`. The link then works in `link_sources`,
    `purge_linked` and `audit_folds`, which call `pairs` on a few rows at a time. You can also
    override `linked` and `groups` if you know a faster way to compute them.

    Examples:
        >>> from eval_toolkit import link_sources
        >>> class SameInitial(Link):
        ...     def pairs(self, a, b):
        ...         first, second = (side.column("name").str[0].to_numpy() for side in (a, b))
        ...         return np.nonzero(first[:, None] == second)
        >>> link_sources(pd.DataFrame({"name": ["ash", "elm", "alder"]}), SameInitial()).tolist()
        [0, 1, 0]
    """

    __slots__ = ()

    @abstractmethod
    def pairs(self, a: EvalSlice, b: EvalSlice) -> tuple[ArrayLike, ArrayLike]:
        """The linked pairs between two slices.

        Args:
            a: The first slice.
            b: The second slice, which may share rows with `a`.

        Returns:
            Two integer arrays `i` and `j` of equal length. For each `k`, row `i[k]` of `a` is
            linked to row `j[k]` of `b`. Rows are counted from 0 within each slice.

        Raises:
            SplitError: The built-in links refuse to list more than 100 million pairs.
        """

    def linked(self, a: EvalSlice, b: EvalSlice) -> Array:
        """Which rows of one slice are linked to any row of another.

        Args:
            a: The rows to ask about.
            b: The rows that they may be linked to.

        Returns:
            A boolean for each row of `a`.
        """
        is_linked = np.zeros(len(a), dtype=bool)
        for i, _ in _pairs_in_batches(self, a, b):
            is_linked[i] = True
        return is_linked

    def groups(self, data: EvalSlice) -> Array:
        """The groups of rows that are linked, directly or through other rows.

        Args:
            data: The rows.

        Returns:
            Each row's group, as an integer that is at least 0.
        """
        return connect(len(data), _pairs_in_batches(self, data, data))

    def examples(self, data: EvalSlice) -> Series:
        """The values that `audit_folds` quotes as examples of linked rows.

        Args:
            data: The linked rows.

        Returns:
            A value for each row. By default, it is the row's index label.
        """
        return pd.Series(root_of(data).frame.index.take(data.rows).to_flat_index())


@attrs.frozen
class BuiltInLink(Link):
    """A link whose `pairs` bounds its own memory, and that can tell which rows are equal to it."""

    # What a copy from `for_one_call` keeps from one fold to the next.
    _memo: dict[Any, Any] | None = attrs.field(default=None, init=False, eq=False, repr=False)

    @abstractmethod
    def _ranks(self, data: EvalSlice) -> list[Array]:
        """The ranks of what the link reads in each row. Rows that tie have the same links."""

    def _with_memo(self) -> Link:
        link = copy.copy(self)
        object.__setattr__(link, "_memo", {})
        return link

    def _kept(self) -> dict[Any, Any]:
        return {} if self._memo is None else self._memo


def for_one_call(links: Iterable[Link]) -> list[Link]:
    """The links to ask in a loop over folds, so that each reads its data and warns only once."""
    return [link._with_memo() if isinstance(link, BuiltInLink) else link for link in links]


def _are_positions(pairs: list[Array], sizes: tuple[int, int]) -> bool:
    return len(pairs) == 2 and all(
        side.shape == (pairs[0].size,)
        and (not side.size or (side.dtype.kind in "iu" and 0 <= side.min() <= side.max() < size))
        for side, size in zip(pairs, sizes, strict=True)
    )


def _pairs_in_batches(link: Link, a: EvalSlice, b: EvalSlice) -> Iterator[Pairs]:
    """Ask about so few rows of `a` at a time that even a table of all their pairs is small."""
    step = max(16, _PAIRS_AT_ONCE // max(1, len(b)))
    for batch in with_progress(even_batches(len(a), step), "rows"):
        rows = a.take(np.arange(batch.start, batch.stop))
        pairs = [np.asarray(side) for side in link.pairs(rows, b)]
        if not _are_positions(pairs, (len(rows), len(b))):
            raise SplitError(
                f"{type(link).__name__}.pairs must return two integer arrays of one length: "
                f"positions within a, and within b. It returned {show(pairs)}."
            )
        yield pairs[0].astype(np.intp) + batch.start, pairs[1].astype(np.intp)


def _pairs_within(links: list[Link], data: EvalSlice) -> Iterator[Pairs]:
    for link in links:
        if isinstance(link, BuiltInLink):
            yield cast(Pairs, link.pairs(data, data))
        else:
            yield from _pairs_in_batches(link, data, data)


def around_centres(links: list[Link], data: EvalSlice, index_ranks: Array) -> Array:
    """Each row's group, in which every row is linked to one centre.

    Equal rows are compared once. Ties between centres go by the rows' values, and for a user's
    link, which does not tell those, by `index_ranks`.
    """
    ranks: list[Array] = []
    for link in links:
        ranks += link._ranks(data) if isinstance(link, BuiltInLink) else [index_ranks]
    codes = combine(ranks, sort=True)
    i, j = collect_pairs(_pairs_within(links, data.take(first_rows(codes))))
    return or_alone(butina(i, j, np.bincount(codes))[codes])


def or_alone(labels: Array) -> Array:
    """The labels of groups, with a group of its own for each row whose label is -1."""
    return np.where(labels >= 0, labels, labels.max(initial=0) + 1 + np.arange(len(labels)))


def check_links(links: Link | Iterable[Link], least: int = 1) -> list[Link]:
    listed: list[Any] = list(links) if isinstance(links, list | tuple) else [links]
    if len(listed) < least or not all(isinstance(link, Link) for link in listed):
        raise SplitError(
            f"Expected links, such as SameValue('patient'), but got {show(links)}. "
            "link_sources and purge_linked take each as an argument of its own."
        )
    return listed

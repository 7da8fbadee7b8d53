"""Listing linked pairs, whose number can grow with the square of the rows."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError
from eval_toolkit.links.algorithms.batches import batches, with_progress

Pairs: TypeAlias = tuple[Array, Array]  # The positions of the first and of the second ends.

MAX_PAIRS = 100_000_000  # They take 1.6 GB, and twice that while they are collected.


def check_pair_count(at_least: float) -> None:
    if at_least > MAX_PAIRS:
        raise SplitError(
            f"At least {at_least:,.0f} pairs of rows are linked, above the limit of {MAX_PAIRS:,} "
            "that can be listed. Tighten the link, pass fewer rows, or use purge_linked or "
            "link_sources with chain=True, which do not list the pairs."
        )


def collect_pairs(pieces: Iterable[Pairs]) -> Pairs:
    """Join pieces of pairs into two arrays, and stop as soon as they pass the limit."""
    collected, count = [np.empty((2, 0), dtype=np.intp)], 0
    for piece in pieces:
        count += len(piece[0])
        check_pair_count(count)
        collected.append(np.array(piece))
    i, j = np.hstack(collected)
    return i, j


def incidence(rows: Array, keys: Array, shape: tuple[int, int]) -> Any:
    """A sparse row × key matrix that is true at these cells."""
    return sparse.csr_matrix((np.ones(len(rows), dtype=bool), (rows, keys)), shape=shape)


def one_hot(codes: Array, n_keys: int) -> Any:
    """The `incidence` of each row with its code. A code of -1 gives an empty row."""
    rows = np.flatnonzero(codes >= 0)
    return incidence(rows, codes[rows], (len(codes), n_keys))


def pairs_sharing_a_key(keys_a: Any, keys_b: Any) -> Pairs:
    """The pairs of rows of two sparse row × key matrices that have a key in common."""
    count_a, count_b = (keys.getnnz(axis=0).astype(float) for keys in (keys_a, keys_b))
    # A row has at least as many partners as its commonest key has rows on the other side.
    check_pair_count((keys_a @ sparse.diags(count_b)).max(axis=1).sum() if count_a.any() else 0)
    rows_of_key = keys_b.T.tocsr()

    def pieces() -> Iterator[Pairs]:
        for batch in with_progress(batches(keys_a @ count_b, 20_000_000), "rows"):
            i, j = (keys_a[batch] @ rows_of_key).sorted_indices().nonzero()
            yield i + batch.start, j

    return collect_pairs(pieces())

"""What a search for links should produce, so that it can skip the pairs that change nothing.

A goal says which pairs it `wants`, and is told of the linked ones through `record`. Its `probes`
hold at least one end of every wanted pair, and its `leads` are best to compare other items with.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from eval_toolkit.core.columns import Array
from eval_toolkit.links.algorithms.pairs import Pairs


class Groups:
    """The connected groups, in `labels`."""

    def __init__(self, n: int) -> None:
        self.labels: Array = np.arange(n)
        self.leads: Array = np.ones(n, dtype=bool)

    def wants(self, i: Array, j: Array) -> Array:
        apart: Array = self.labels[i] != self.labels[j]
        return apart

    def record(self, i: Array, j: Array) -> None:
        new = self.wants(i, j)
        if new.any():
            n, ends = self.labels.max() + 1, (self.labels[i[new]], self.labels[j[new]])
            graph = sparse.coo_matrix((np.ones(len(ends[0]), dtype=bool), ends), shape=(n, n))
            self.labels = connected_components(graph, directed=False)[1][self.labels]

    def probes(self, items: Array) -> Array:
        labels = self.labels[items]
        outside: Array = labels != np.bincount(labels).argmax()
        return outside


class Reach:
    """Which of the `waiting` items are linked to one of `leads`. Those stop waiting."""

    def __init__(self, waiting: Array, leads: Array) -> None:
        self.waiting, self.leads = waiting, leads

    def wants(self, i: Array, j: Array) -> Array:
        across: Array = (self.waiting[i] & self.leads[j]) | (self.waiting[j] & self.leads[i])
        return across

    def record(self, i: Array, j: Array) -> None:
        self.waiting[i[self.leads[j]]] = False
        self.waiting[j[self.leads[i]]] = False

    def probes(self, items: Array) -> Array:
        waiting: Array = self.waiting[items]
        return waiting


Goal = Groups | Reach


def connect(n: int, pieces: Iterable[Pairs]) -> Array:
    """The connected group of each of `n` items."""
    groups = Groups(n)
    for i, j in pieces:
        groups.record(i, j)
    return groups.labels


def to_leaders(items: Array, keys: Array) -> Pairs:
    """Pairs that join each item to one holder of its key, which connects all of the holders."""
    leader = np.empty(keys.max(initial=0) + 1, dtype=np.intp)
    leader[keys] = items
    leaders = leader[keys]
    return items[leaders != items], leaders[leaders != items]


def connect_by_codes(columns: list[Array]) -> Array:
    """The groups of items that share a code in any column. A code of -1 joins nothing."""
    i, j = np.hstack([to_leaders(np.flatnonzero(c >= 0), c[c >= 0]) for c in columns])
    return connect(len(columns[0]), [(i, j)])

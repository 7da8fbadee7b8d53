"""What a search for links is after. It can skip any pair that its goal does not want."""

from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from eval_toolkit._data.columns import Array


class Goal(Protocol):
    leads: Array  # The items that are best to compare others with.

    def wants(self, i: Array, j: Array) -> Array:
        """The pairs whose link would be news."""

    def record(self, i: Array, j: Array) -> None:
        """Take note of linked pairs."""

    def probes(self, items: Array) -> Array:
        """A mask of the items, with at least one end of every wanted pair among them."""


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

    def record_codes(self, *columns: Array) -> None:
        """Join the items that share a code in any column. A code of -1 joins nothing."""
        ends = []
        for codes in columns:
            items = np.flatnonzero(codes >= 0)
            leader = np.empty(codes.max() + 1, dtype=np.intp)
            leader[codes[items]] = items
            leaders = leader[codes[items]]
            ends.append([side[leaders != items] for side in (items, leaders)])
        self.record(*np.hstack(ends))

    def probes(self, items: Array) -> Array:
        labels = self.labels[items]
        outside: Array = labels != np.bincount(labels).argmax()
        return outside


class Reach:
    """Which of the `waiting` items are linked to one of `leads`. Those stop waiting."""

    def __init__(self, waiting: Array, leads: Array) -> None:
        self.waiting, self.leads = waiting & ~leads, leads

    def wants(self, i: Array, j: Array) -> Array:
        across: Array = (self.waiting[i] & self.leads[j]) | (self.waiting[j] & self.leads[i])
        return across

    def record(self, i: Array, j: Array) -> None:
        self.waiting[i[self.leads[j]]] = False
        self.waiting[j[self.leads[i]]] = False

    def probes(self, items: Array) -> Array:
        waiting: Array = self.waiting[items]
        return waiting


class AllPairs:
    """Every linked pair, in both orders, and each item with itself."""

    def __init__(self, n: int) -> None:
        self.leads: Array = np.ones(n, dtype=bool)
        self.found = [np.tile(np.arange(n), (2, 1))]

    def wants(self, i: Array, j: Array) -> Array:
        different: Array = i != j
        return different

    def record(self, i: Array, j: Array) -> None:
        self.found += [np.array([i, j]), np.array([j, i])]

    def probes(self, items: Array) -> Array:
        return np.ones(len(items), dtype=bool)


def ranges(starts: Array, lengths: Array) -> Array:
    """The runs `start, start + 1, ...` of these lengths, one after another."""
    found: Array = np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)
    return found


def batches(costs: Array, budget: float, most: int = 2**16) -> list[slice]:
    """Runs of items that cost about `budget` each, and hold at most `most`."""
    if not len(costs):
        return []
    spent = np.maximum(costs, budget / (most - 1)).cumsum() // budget
    cuts = [0, *(np.flatnonzero(np.diff(spent)) + 1).tolist(), len(costs)]
    return list(map(slice, cuts, cuts[1:]))


def expand(a: Array, b: Array, i: Array, j: Array) -> tuple[Array, Array]:
    """From linked codes `i` and `j` to the pairs of rows of `a` and `b` that have them."""
    n = max(a.max(initial=0), b.max(initial=0), i.max(initial=0), j.max(initial=0)) + 1

    def ones(rows: Array, columns: Array, height: int) -> sparse.csr_matrix:
        known = columns >= 0
        cells = (np.ones(known.sum(), dtype=bool), (rows[known], columns[known]))
        return sparse.csr_matrix(cells, shape=(height, n))

    of_a, of_b = (ones(np.arange(len(codes)), codes, len(codes)) for codes in (a, b))
    rows, columns = (of_a @ ones(i, j, n) @ of_b.T).nonzero()
    return rows, columns

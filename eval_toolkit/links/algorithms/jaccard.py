"""Finding the pairs of sets whose Jaccard similarity reaches a threshold."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.seeds import stream
from eval_toolkit.links.algorithms.batches import batches, ranges, with_progress
from eval_toolkit.links.algorithms.goals import Goal, Reach
from eval_toolkit.links.algorithms.grams import SLACK, GramSets
from eval_toolkit.links.algorithms.pairs import (
    Pairs,
    check_pair_count,
    collect_pairs,
    incidence,
    one_hot,
    pairs_sharing_a_key,
)

EXACT_UP_TO = 5_000
MAX_CANDIDATES = 10**10
_MISS = 1e-3  # The chance that MinHash overlooks a pair that is exactly at the threshold.
_HASHES = 150
_SMALL_BUCKET = 30
_SAMPLED_PAIRS = 2_000


def _verified(sets: GramSets, i: Array, j: Array, threshold: float, goal: Goal) -> Pairs:
    wanted = goal.wants(i, j)
    return sets.similar(i[wanted], j[wanted], threshold)


def _prefixes(sets: GramSets, items: Array, threshold: float) -> tuple[Any, Any]:
    """Each set's rarest grams, its prefix. Similar sets share a gram of their prefixes (Chaudhuri
    et al. 2006), and a shorter prefix is enough for the smaller set (Xiao et al. 2008)."""
    sizes = sets.sizes[items]
    ids = pd.factorize(sets.take(items))[0]
    counts = np.bincount(ids)
    rank = np.argsort(np.argsort(counts, kind="stable"))
    owner = np.arange(len(items)).repeat(sizes)
    ranks = np.sort(owner * len(rank) + rank[ids]) % len(rank)

    def prefix(overlap: float) -> Any:
        lengths = sizes - np.ceil(overlap * sizes - SLACK).astype(int).clip(min=1) + 1
        chosen = ranges(sizes.cumsum() - sizes, lengths)
        chosen = chosen[ranks[chosen] >= np.count_nonzero(counts == 1)]
        return incidence(owner[chosen], ranks[chosen], (len(items), len(rank)))

    return prefix(2 * threshold / (1 + threshold)), prefix(threshold)


def search_exactly(sets: GramSets, items: Array, threshold: float, goal: Goal) -> Iterator[Pairs]:
    """The similar pairs among the items that the goal wants, each in one order."""
    short, long = _prefixes(sets, items, threshold)
    order = np.argsort(np.argsort(sets.sizes[items], kind="stable"))
    probing = goal.probes(items)
    # A probe meets every larger set, and the smaller ones that are no probes themselves.
    passive = sparse.diags((~probing).astype(float)) @ short
    ways = [(short, long.T.tocsr(), np.less), (long, passive.T.tocsr(), np.greater)]
    probes = np.flatnonzero(probing)
    costs = np.add(
        *(prefixes[probes] @ np.diff(index.indptr).astype(float) for prefixes, index, _ in ways)
    )
    if (candidates := np.minimum(costs, len(items)).sum()) > MAX_CANDIDATES:
        raise SplitError(
            f"{len(items):,} texts are so alike that {candidates:,.0f} pairs need comparing, above "
            f"the limit of {MAX_CANDIDATES:,}. Raise threshold or ngram, or strip what they share."
        )
    for batch in with_progress(batches(costs, 2_000_000), "texts"):
        for prefixes, index, in_order in ways:
            i, j = (prefixes[probes[batch]] @ index).nonzero()
            i = probes[batch][i]
            kept = in_order(order[i], order[j])
            yield _verified(sets, items[i[kept]], items[j[kept]], threshold, goal)


def _sampled_pair_count(sets: GramSets, a: Array, b: Array, threshold: float) -> float:
    """A lower bound on the linked pairs of rows: five standard errors under a sample's count."""
    random = stream(0, "pair count")
    i, j = (random.choice(codes, _SAMPLED_PAIRS) for codes in (a, b))
    n_similar = len(sets.similar(i, j, threshold)[0])
    return (n_similar - 5 * math.sqrt(n_similar)) / _SAMPLED_PAIRS * len(a) * len(b)


def similar_rows(sets: GramSets, a: Array, b: Array, threshold: float) -> Pairs:
    """All linked pairs between two lists of rows, each given as its set's number, or -1."""
    n, present = len(sets.sizes), [codes[codes >= 0] for codes in (a, b)]
    count_a, count_b = (np.bincount(codes, minlength=n) for codes in present)
    check_pair_count(int(count_a @ count_b))  # The rows of one set are all linked.
    if min(map(len, present)) and max(map(len, present)) > _SAMPLED_PAIRS:
        check_pair_count(_sampled_pair_count(sets, present[0], present[1], threshold))
    across = Reach(count_a > 0, count_b > 0)  # Nothing is recorded, so no set stops waiting.
    i, j = collect_pairs(search_exactly(sets, np.arange(n), threshold, across))
    similar = incidence(i, j, (n, n)) + sparse.identity(n, dtype=bool)
    return pairs_sharing_a_key(one_hot(a, n) @ (similar + similar.T), one_hot(b, n))


def _banding(threshold: float) -> tuple[int, int]:
    """As many hashes in a band as we can afford, and enough bands to miss next to nothing."""

    def bands(width: int) -> int:
        agree = min(threshold**width, 1 - _MISS)
        return math.ceil(math.log(_MISS) / math.log1p(-max(agree, 1e-9)) - SLACK)

    width = max((w for w in range(1, 17) if w * bands(w) <= _HASHES), default=1)
    return bands(width), width


def _band_keys(sets: GramSets, bands: int, width: int) -> Array:
    """A band × set table, in which sets agree where all the band's MinHash values do."""
    odd = stream(0, "minhash").randint(2**31, size=(bands, width)).astype(np.uint32) * 2 + 1
    keys = np.zeros((bands, len(sets.sizes)), dtype=np.uint64)
    for batch in with_progress(batches(sets.sizes, 50_000), "texts"):
        starts = sets.starts[batch] - sets.starts[batch.start]
        grams = sets.grams[sets.starts[batch.start] :][: sets.sizes[batch].sum()].astype(np.uint32)
        least = [np.minimum.reduceat(grams * factor, starts) for factor in odd.ravel()]
        for values in np.reshape(least, (width, bands, -1)):
            keys[:, batch] = keys[:, batch] * np.uint64(0x9E3779B97F4A7C15) + values
    return keys


def _buckets(keys: Array, leads: Array) -> tuple[Array, Array]:
    """The sets that share a key, bucket by bucket with a lead first, and the buckets' sizes."""
    codes = pd.factorize(keys)[0]
    shared = np.flatnonzero(np.bincount(codes)[codes] > 1)
    members = shared[np.lexsort((~leads[shared], codes[shared]))]
    return members, np.unique(codes[members], return_counts=True)[1]


def _search_by_minhash(sets: GramSets, threshold: float, goal: Goal) -> Array:
    """Verify the pairs that MinHash proposes (Broder 1997). Returns the sets of large buckets."""
    crowded = np.zeros(len(sets.sizes), dtype=bool)
    for keys in _band_keys(sets, *_banding(threshold)):
        members, sizes = _buckets(keys, goal.leads)
        starts, bucket = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
        leaders = members[starts][bucket]
        goal.record(*_verified(sets, leaders, members, threshold, goal))
        unsettled = np.bincount(bucket, goal.wants(leaders, members))[bucket] > 0
        small = (sizes <= _SMALL_BUCKET)[bucket]
        crowded[members[unsettled & ~small]] = True
        at = np.flatnonzero(unsettled & small & (members != leaders))
        later = (starts + sizes)[bucket[at]] - at - 1
        i, j = members[at.repeat(later)], members[ranges(at + 1, later)]
        goal.record(*_verified(sets, i, j, threshold, goal))
    return np.flatnonzero(crowded)


def search(sets: GramSets, threshold: float, goal: Goal) -> None:
    """Fill in the goal. Few sets, a low threshold and large buckets go to the exact search."""
    items, (_, width) = np.arange(len(sets.sizes)), _banding(threshold)
    if len(items) > EXACT_UP_TO and width >= 3:
        items = _search_by_minhash(sets, threshold, goal)
    if len(items):
        for i, j in search_exactly(sets, items, threshold, goal):
            goal.record(i, j)

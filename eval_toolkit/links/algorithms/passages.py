"""Finding the passages, or runs of words, that texts share, and short texts inside longer ones.

Every passage is hashed, and sorting the hashes brings equal passages together. The words are then
compared, so two passages that merely share a hash are never taken for equal.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from eval_toolkit.core.columns import Array, combine
from eval_toolkit.links.algorithms.batches import batches, even_batches, ranges, with_progress
from eval_toolkit.links.algorithms.pairs import incidence, one_hot
from eval_toolkit.links.algorithms.words import Words

_ODD = np.uint64(0x9E3779B97F4A7C15)
_BATCH = 100_000  # So many hashes stay in the processor's cache.


def _mix(values: Array) -> Array:
    mixed: Array = (values ^ (values >> np.uint64(29))) * _ODD
    return mixed


def _hash_passages(words: Array, length: int) -> Array:
    """A hash of the passage at each position. Each step joins the hashes of two shorter ones."""
    hashes, covered = _mix(words), 1
    while covered < length:
        step = min(covered, length - covered)
        hashes = _mix(hashes[:-step] * _ODD + hashes[step:])
        covered += step
    return hashes


def _sorted_keys(words: Words, length: int, position_mask: np.uint64, like: Array | None) -> Array:
    """A key for each passage, with its hash in the high bits and its position in the low ones.

    With both in one number, the keys sort in place, which is much faster than an argsort. `like` is
    as for `_repeated_runs`.
    """
    wanted = None
    if like is not None:
        examples = words.numbers[ranges(like, np.full(len(like), length))]
        wanted = pd.Index(_hash_passages(examples, length)[::length]).unique()
    sizes = words.ends - words.starts
    n_passages = np.maximum(sizes - length + 1, 0)
    keys, end = np.empty(n_passages.sum(), dtype=np.uint64), 0
    for batch in with_progress(batches(sizes, _BATCH), "texts"):
        if len(positions := ranges(words.starts[batch], n_passages[batch])):
            stretch = words.numbers[positions[0] : positions[-1] + length]
            hashes = _hash_passages(stretch, length)[positions - positions[0]]
            found = hashes & ~position_mask | positions.astype(np.uint64)
            if wanted is not None:
                found = found[wanted.get_indexer(pd.Index(hashes)) >= 0]
            keys[end : (end := end + len(found))] = found
    keys[:end].sort()
    return keys[:end]


def _confirm(words: Array, length: int, positions: Array, hashes: Array) -> Array:
    """Number the candidates from 0, so that they share a number only if their words are equal.

    Each is compared with the first one that has its hash. The few that differ go another round.
    """
    passages = sliding_window_view(words, length)
    first_equal, unsettled = np.empty(len(positions), dtype=np.intp), np.arange(len(positions))
    while len(unsettled):
        is_first = np.append(True, np.diff(hashes[unsettled]) != 0)
        first_equal[unsettled] = unsettled[is_first][is_first.cumsum() - 1]
        a, b = positions[unsettled], positions[first_equal[unsettled]]
        pieces = even_batches(len(a), max(1, 10 * _BATCH // length))
        differs = [(passages[a[at]] != passages[b[at]]).any(axis=1) for at in pieces]
        unsettled = unsettled[np.concatenate(differs)]
    numbers: Array = (first_equal == np.arange(len(positions))).cumsum()[first_equal] - 1
    return numbers


class _Runs(NamedTuple):
    """Runs of tokens of one length. They share a code, counted from 0, only if they are equal."""

    texts: Array
    starts: Array
    codes: Array
    length: int

    def longer(self, words: Words, chosen: Array) -> "_Runs":
        """The chosen runs with one more token, unless their text has no more."""
        chosen = chosen & (self.starts + self.length < words.ends[self.texts])
        tokens = pd.factorize(words.numbers[self.starts[chosen] + self.length])[0]
        codes = combine([self.codes[chosen], tokens])
        return _Runs(self.texts[chosen], self.starts[chosen], codes, self.length + 1)


def _repeated_runs(words: Words, length: int, like: Array | None = None) -> Iterator[_Runs]:
    """The runs of `length` tokens whose hash repeats, in batches that keep equal runs together.

    With `like`, only those that hash as one of the runs that start at these positions.
    """
    position_mask = np.uint64(2 ** len(words.numbers).bit_length() - 1)
    keys = _sorted_keys(words, length, position_mask, like)
    cuts = np.unique(keys.searchsorted(keys[::_BATCH] & ~position_mask)).tolist()
    for batch in with_progress(list(map(slice, cuts, [*cuts[1:], len(keys)])), "passages"):
        hashes = keys[batch] & ~position_mask
        same_as_next = np.append(hashes[:-1] == hashes[1:], False)
        if (repeats := same_as_next | np.roll(same_as_next, 1)).any():
            starts = (keys[batch][repeats] & position_mask).astype(np.intp)
            codes = _confirm(words.numbers, length, starts, hashes[repeats])
            yield _Runs(words.ends.searchsorted(starts, side="right"), starts, codes, length)


def index_passages(words: Words, length: int) -> Any:
    """A sparse text × passage matrix that says which texts contain which runs of `length` words.

    Most passages occur only once, and one column stands for all such passages of a text.
    """
    n_unique, blocks = np.maximum(words.ends - words.starts - length + 1, 0), []
    for runs in _repeated_runs(words, length):
        np.subtract.at(n_unique, runs.texts, 1)
        while len(runs.texts):  # Tokens that count for part of a word take more than one round.
            is_complete = words.between(runs.starts, runs.starts + runs.length) >= length
            codes, found = pd.factorize(runs.codes[is_complete])
            blocks.append(incidence(codes, runs.texts[is_complete], (len(found), len(n_unique))))
            runs = runs.longer(words, ~is_complete)
    blocks.append(sparse.identity(len(n_unique), dtype=bool, format="csr")[n_unique > 0])
    return sparse.vstack(blocks, format="csr").T.tocsr()


def index_quotations(words: Words, is_phrase: Array, shortest: int) -> tuple[Any, Any]:
    """Two sparse text × phrase matrices: which text is each phrase, and which texts contain it.

    The phrases are the chosen texts. One of under `shortest` words counts only in equal texts.
    """
    spans = zip(words.starts[is_phrase].tolist(), words.ends[is_phrase].tolist(), strict=True)
    spelt = np.array([words.numbers[start:end].tobytes() for start, end in spans], dtype=object)
    phrase_of = np.full(len(is_phrase), -1)
    phrase_of[is_phrase] = pd.factorize(spelt)[0]
    equal = one_hot(phrase_of, phrase_of.max() + 1)
    is_sought = is_phrase & (words.between(words.starts, words.ends) >= shortest)
    if not is_sought.any():
        return equal, equal
    found = []
    for runs in _repeated_runs(words, shortest, like=words.starts[is_sought]):
        while len(runs.texts):  # Runs are followed for as long as they equal a phrase's opening.
            opens = is_sought[runs.texts] & (runs.starts == words.starts[runs.texts])
            is_whole = opens & (runs.starts + runs.length == words.ends[runs.texts])
            phrase_of_code = np.full(len(runs.codes), -1)
            phrase_of_code[runs.codes[is_whole]] = phrase_of[runs.texts[is_whole]]
            phrases = phrase_of_code[runs.codes]
            found.append([runs.texts[phrases >= 0], phrases[phrases >= 0]])
            runs = runs.longer(words, np.isin(runs.codes, runs.codes[opens], kind="table"))
    texts, phrases = np.hstack([equal.nonzero(), *found])
    return equal, incidence(texts, phrases, equal.shape)

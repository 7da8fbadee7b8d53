"""Texts as sequences of word numbers, without case or punctuation."""

import re
import sys
import unicodedata
from collections import defaultdict
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, fold_case
from eval_toolkit.links.algorithms.batches import batches, with_progress

# Some scripts put no spaces between words. There each character is a token, and counts for so many
# quarters of a word. The keys are how Unicode's character names begin.
QUARTERS = 4
_UNSPACED_SCRIPTS = {
    ("CJK", "IDEOGRAPHIC", "YI "): 4,
    ("HIRAGANA", "KATAKANA", "BOPOMOFO"): 2,
    ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "TAI ", "NEW TAI", "JAVANESE", "BALINESE"): 1,
}
_CLEAN_ASCII = re.sub(rb"[^a-z0-9]", b" ", bytes(range(256)).lower())  # For `bytes.translate`.
_FIRST_BYTES = np.array([256**n - 1 for n in range(9)], dtype=np.uint64)
_BATCH = 300_000  # Characters.

_UNSEEN, _LETTER, _SEPARATOR, _UNSPACED = range(4)  # The roles of characters.


def _quarters_if_unspaced(character: str) -> int | None:
    name = unicodedata.name(character, "")
    return next((n for names, n in _UNSPACED_SCRIPTS.items() if name.startswith(names)), None)


def _role(character: str) -> int:
    # Letters, numbers, and marks such as the vowel signs of Hindi.
    if unicodedata.category(character)[0] not in "LNM":
        return _SEPARATOR
    return _UNSPACED if _quarters_if_unspaced(character) else _LETTER


def _clean(text: str, role_of: Array) -> bytes:
    """The text as UTF-8, in lower case, with only spaces between its words.

    `role_of` has a role for each code point, and is filled in as characters are met.
    """
    if text.isascii():
        return text.encode().translate(_CLEAN_ASCII)
    codes = np.frombuffer(fold_case(text).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    if not (roles := role_of.take(codes)).all():
        unseen = np.unique(codes[roles == _UNSEEN])
        role_of[unseen] = [_role(chr(code)) for code in unseen]
        roles = role_of.take(codes)
    codes = codes.copy()
    codes[roles == _SEPARATOR] = ord(" ")
    if len(words := np.flatnonzero(roles == _UNSPACED)):
        codes = np.insert(codes, np.concatenate([words, words + 1]), ord(" "))
    return codes.tobytes().decode("utf-32-le").encode()


def _number_clean_words(data: bytes, long_words: dict[bytes, int]) -> tuple[Array, Array]:
    """Each word's number and first byte. `data` must begin with one space and end with eight.

    The bytes of a short word are its number, so only long words need looking up. Their numbers
    have a zero as the first byte, which no word has.
    """
    is_space = np.frombuffer(data, dtype=np.uint8) == ord(" ")
    starts, ends = (np.flatnonzero(is_space[1:] != is_space[:-1]) + 1).reshape(-1, 2).T
    eight_bytes: Array = np.ndarray(len(data) - 7, dtype="<u8", buffer=data, strides=(1,))
    numbers = eight_bytes[starts] & _FIRST_BYTES[np.minimum(ends - starts, 8)]
    long = np.flatnonzero(ends - starts > 8)
    spans = zip(starts[long].tolist(), ends[long].tolist(), strict=True)
    numbers[long] = np.array([long_words[data[a:b]] for a, b in spans], dtype=np.uint64)
    return numbers, starts


class Words(NamedTuple):
    """Text `i` has the tokens `numbers[starts[i]:ends[i]]`. Only equal tokens share a number."""

    numbers: Array
    starts: Array
    ends: Array
    quarters: Array | None  # The quarters of a word before each token, unless all are whole words.

    def between(self, starts: Array, ends: Array) -> Array:
        """The length in words of each of these runs of tokens."""
        if self.quarters is None:
            return np.asarray(ends - starts)
        return np.asarray((self.quarters[ends] - self.quarters[starts]) / QUARTERS)


def _quarters(numbers: Array, role_of: Array) -> Array | None:
    characters = map(chr, np.flatnonzero(role_of == _UNSPACED))
    met = {int.from_bytes(c.encode(), "little"): _quarters_if_unspaced(c) for c in characters}
    if set(met.values()) <= {QUARTERS}:
        return None
    found = pd.Index(np.array(list(met), dtype=np.uint64)).get_indexer(pd.Index(numbers))
    each = np.array([*met.values(), QUARTERS], dtype=np.uint8)[found]
    return np.insert(each, 0, 0).cumsum(dtype=np.uint32)  # An overflow cancels in a difference.


def number_words(texts: list[str]) -> Words:
    role_of, words, sizes = np.full(sys.maxunicode + 1, _UNSEEN, dtype=np.uint8), [], []
    long_words: dict[bytes, int] = defaultdict(count(256, 256).__next__)
    for batch in with_progress(batches(np.array(list(map(len, texts))), _BATCH), "texts"):
        cleaned = [_clean(text, role_of) for text in texts[batch]]
        numbers, starts = _number_clean_words(b" ".join([b"", *cleaned, b" " * 8]), long_words)
        text_ends = np.cumsum([1 + len(text) for text in cleaned])
        words.append(numbers)
        sizes.append(np.diff(starts.searchsorted(text_ends), prepend=0))
    numbers, edges = np.concatenate(words), np.concatenate([[0], *sizes]).cumsum()
    return Words(numbers, edges[:-1], edges[1:], _quarters(numbers, role_of))

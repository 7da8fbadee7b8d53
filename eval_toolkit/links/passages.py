"""Rows whose texts have a passage in common."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from eval_toolkit.core.arguments import check_whole
from eval_toolkit.core.columns import Array, Series, factorize
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.slices import EvalSlice, peek, root_of
from eval_toolkit.links.algorithms.goals import connect, to_leaders
from eval_toolkit.links.algorithms.pairs import Pairs, pairs_sharing_a_key
from eval_toolkit.links.algorithms.passages import index_passages, index_quotations
from eval_toolkit.links.algorithms.words import number_words
from eval_toolkit.links.base import BuiltInLink, or_alone
from eval_toolkit.links.text import read_texts

MAX_BYTES = 2_000_000_000  # Of UTF-8. That is about 330 million English words, which take 7 GB.
MIN_QUOTED_WORDS = 5  # Fewer words in a row are too often a common phrase.


def _size_in_bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


@attrs.frozen
class SharedPassage(BuiltInLink):
    """Rows whose texts contain the same run of words, such as a question quoted in a document.

    `SimilarText` compares whole texts, so it misses a short text inside a long one. This link
    finds it. The search is exact: no link is false, and none is missed.

    A text with fewer than `words` words is linked to every text that contains all of it, as long as
    it has at least 5 words. A still shorter one is linked only to a text with the same words.
    Missing texts, and texts with no words at all, link nothing.

    Case, Unicode form and invisible characters are ignored. A word is a run of letters and digits,
    so punctuation and symbols only separate words. In scripts without spaces, a word is one Chinese
    character, two Japanese kana, or four characters of Thai, Lao, Khmer and the like.

    Args:
        col: The column of texts.
        words: The number of consecutive words that two texts must share.
        max_rows: A passage that occurs in more rows than this is boilerplate, such as a licence,
            and links nothing. Rows are counted in the whole frames that the slices come from, so
            splitting or purging does not change what is boilerplate. `None` sets no limit.

    Raises:
        SplitError: If the column holds values that are not text, or more than 2 GB of text.

    Examples:
        >>> import pandas as pd
        >>> from eval_toolkit import link_sources
        >>> texts = [
        ...     "Which planet is closest to the sun?",
        ...     "Quiz night! 1) which planet is closest to the Sun - Mercury.",
        ...     "Which planet has the most moons?",
        ... ]
        >>> link_sources(pd.DataFrame({"text": texts}), SharedPassage("text", words=5)).tolist()
        [0, 0, 1]
    """

    col: Hashable
    words: int = 13
    max_rows: int | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_whole("words", self.words, 1)
        if self.max_rows is not None:
            check_whole("max_rows", self.max_rows, 2)

    def _index(self, texts: list[str]) -> tuple[Any, Any]:
        """Two sparse text × key matrices: the keys that a text owns, and those that it contains.

        A text owns its passages, or itself if it is short. It is linked to the texts that contain
        a key that it owns. So two documents that quote one short text are not linked to each other.
        """
        if (size := sum(map(_size_in_bytes, texts))) > MAX_BYTES:
            raise SplitError(
                f"Column {self.col!r} has {size:,} bytes of text, above the limit of "
                f"{MAX_BYTES:,}. Load the corpus a piece at a time, and call purge_linked on "
                "each piece with the whole test set."
            )
        words = number_words(texts)
        length = min(int(self.words), int((words.ends - words.starts).max()) + 1)
        lengths = words.between(words.starts, words.ends)
        passages = index_passages(words, length)
        phrases = index_quotations(words, (lengths > 0) & (lengths < length), MIN_QUOTED_WORDS)
        owned, contained = (sparse.hstack([passages, keys], format="csr") for keys in phrases)
        return owned, contained

    def _whole_columns(self, slices: Iterable[EvalSlice]) -> list[list[str | None]]:
        """The texts of each frame behind the slices. A frame that was sliced twice counts once."""
        columns: list[Series] = []
        for root in dict.fromkeys(map(root_of, slices)):
            if not any(map(root.column(self.col).equals, columns)):
                columns.append(root.column(self.col))
        return list(map(read_texts, columns))

    def _read(self, *slices: EvalSlice) -> tuple[Any, Any, list[Array]]:
        """The matrices of `_index` without the boilerplate, and each slice's rows in them."""
        columns = [read_texts(peek(data, self.col)) for data in slices]
        columns += [] if self.max_rows is None else self._whole_columns(slices)
        texts, kept = dict.fromkeys(chain([None], *columns)), self._kept()
        if not texts.keys() <= kept.get("numbers", {}).keys():  # Else the last fold's index serves.
            kept["matrices"] = self._index([text or "" for text in texts])
            kept["numbers"] = {text: number for number, text in enumerate(texts)}
        owned, contained = kept["matrices"]
        codes = [np.fromiter(map(kept["numbers"].get, column), np.intp) for column in columns]
        if self.max_rows is not None:
            copies = np.bincount(np.hstack(codes[len(slices) :]), minlength=owned.shape[0])
            is_rare = copies @ contained <= self.max_rows
            owned, contained = owned[:, is_rare], contained[:, is_rare]
        return owned, contained, codes[: len(slices)]

    def pairs(self, a: EvalSlice, b: EvalSlice) -> Pairs:
        owned, contained, (in_a, in_b) = self._read(a, b)
        return pairs_sharing_a_key(
            sparse.hstack([owned[in_a], contained[in_a]], format="csr"),
            sparse.hstack([contained[in_b], owned[in_b]], format="csr"),
        )

    def linked(self, a: EvalSlice, b: EvalSlice) -> Array:
        owned, contained, (in_a, in_b) = self._read(a, b)
        is_in_b = np.isin(np.arange(owned.shape[0]), in_b)
        is_linked: Array = (owned @ (is_in_b @ contained) | contained @ (is_in_b @ owned))[in_a]
        return is_linked

    def groups(self, data: EvalSlice) -> Array:
        owned, contained, (codes,) = self._read(data)
        texts, codes = np.unique(codes, return_inverse=True)  # Only these may form a chain.
        keys = contained[texts][:, owned[texts].getnnz(axis=0) > 0]
        labels = connect(len(texts), [to_leaders(*keys.nonzero())])
        return or_alone(np.where(keys.getnnz(axis=1) > 0, labels, -1)[codes])

    def examples(self, data: EvalSlice) -> Series:
        return peek(data, self.col)

    def _ranks(self, data: EvalSlice) -> list[Array]:
        return [factorize(peek(data, self.col)).sorted().codes]

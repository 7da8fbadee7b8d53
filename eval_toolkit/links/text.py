"""Rows with nearly the same text."""

from collections.abc import Hashable, Iterable

import attrs
import numpy as np

from eval_toolkit.core.arguments import as_names, check_whole, is_number
from eval_toolkit.core.columns import Array, Series, fold_case
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.slices import EvalSlice, peek
from eval_toolkit.links.algorithms.goals import Groups, Reach
from eval_toolkit.links.algorithms.grams import GramSets
from eval_toolkit.links.algorithms.jaccard import search, similar_rows
from eval_toolkit.links.algorithms.pairs import Pairs
from eval_toolkit.links.base import BuiltInLink, or_alone

MAX_CHARACTERS = 1_000_000_000  # Their n-grams take 8 GB.
MAX_NGRAM = 100


def read_texts(column: Series) -> list[str | None]:
    """The column's texts, with `None` for each missing one."""
    values: list[str | None] = column.astype(object).where(column.notna().to_numpy(), None).tolist()
    if others := [value for value in values if not isinstance(value, str | None)]:
        raise SplitError(
            f"Column {column.name!r} must hold text, but {len(others):,} value(s) are not, such as "
            f"{show(others[0])}. Convert them with .astype('string')."
        )
    return values


def _normalize(text: str) -> str:
    return " ".join(fold_case(text).split())


def _check_ignored(texts: str | Iterable[str]) -> tuple[str, ...]:
    if not all(isinstance(text, str) for text in as_names(texts)):
        raise SplitError(f"ignore={show(texts)} must hold texts, such as ['Untitled'].")
    return tuple(as_names(texts))


@attrs.frozen
class SimilarText(BuiltInLink):
    """Rows whose texts share most of their character n-grams.

    An n-gram is a run of `ngram` characters. Case, extra white space, Unicode form and invisible
    characters are ignored. Equal texts are linked however short they are, and missing texts link
    nothing. To find a short text inside a long one, use `SharedPassage` instead.

    Every link is verified, so none is false. With more than 5,000 distinct texts the search is
    approximate: it misses a pair that is exactly at the threshold with a chance of at most 0.1%,
    and a more similar pair far less often.

    Args:
        col: The column of texts.
        threshold: The lowest Jaccard similarity at which two texts are linked. That is the number
            of n-grams in both texts, divided by the number in either.
        ngram: The number of characters in an n-gram, up to 100. For Chinese, try 2 or 3.
        ignore: Texts that link nothing, such as `"Untitled"`.

    Raises:
        SplitError: If the column holds values that are not text, or over a billion characters.

    Examples:
        >>> import pandas as pd
        >>> from eval_toolkit import link_sources
        >>> titles = ["View of the harbour at dawn", "view of the  harbour at dawn.", "Cows", None]
        >>> link_sources(pd.DataFrame({"title": titles}), SimilarText("title")).tolist()
        [0, 0, 1, 2]
    """

    col: Hashable
    threshold: float = 0.8
    ngram: int = attrs.field(default=5, kw_only=True)
    ignore: tuple[str, ...] = attrs.field(default=(), converter=_check_ignored, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_whole("ngram", self.ngram, 1)
        if self.ngram > MAX_NGRAM:
            raise SplitError(
                f"ngram={self.ngram:,} is above the limit of {MAX_NGRAM} characters. To find long "
                "runs of text that two rows share, use SharedPassage."
            )
        if not is_number(self.threshold) or not 0 < self.threshold <= 1:
            raise SplitError(
                f"threshold={show(self.threshold)} must be a similarity above 0 and at most 1, "
                "such as 0.8."
            )

    def _number(self, *slices: EvalSlice) -> tuple[list[str], Array]:
        """The distinct texts in sorted order, and each row's number among them, or -1."""
        given = [text for data in slices for text in read_texts(peek(data, self.col))]
        plain: dict[str | None, str] = {t: _normalize(t) for t in set(given) if t is not None}
        texts = sorted(set(plain.values()) - set(map(_normalize, self.ignore)))
        if (characters := sum(max(len(text), self.ngram) for text in texts)) > MAX_CHARACTERS:
            raise SplitError(
                f"Column {self.col!r} has {characters:,} characters, above the limit of "
                f"{MAX_CHARACTERS:,}. Compare the start of each text, as with .str[:1000]."
            )
        number: dict[str | None, int] = {text: i for i, text in enumerate(texts)}
        codes = np.array([number.get(plain.get(text), -1) for text in given], dtype=np.intp)
        return texts, codes

    def _read(self, *slices: EvalSlice) -> tuple[GramSets, Array]:
        texts, codes = self._number(*slices)
        return GramSets.of(texts or [""], self.ngram), codes

    def _ranks(self, data: EvalSlice) -> list[Array]:
        return [self._number(data)[1]]

    def pairs(self, a: EvalSlice, b: EvalSlice) -> Pairs:
        sets, codes = self._read(a, b)
        return similar_rows(sets, codes[: len(a)], codes[len(a) :], self.threshold)

    def linked(self, a: EvalSlice, b: EvalSlice) -> Array:
        sets, codes = self._read(a, b)
        codes_a, codes_b, texts = codes[: len(a)], codes[len(a) :], np.arange(len(sets.sizes))
        in_a, in_b = np.isin(texts, codes_a), np.isin(texts, codes_b)
        goal = Reach(in_a & ~in_b, in_b)
        search(sets, self.threshold, goal)
        is_linked: Array = (codes_a >= 0) & ~goal.waiting[codes_a]
        return is_linked

    def groups(self, data: EvalSlice) -> Array:
        sets, codes = self._read(data)
        goal = Groups(len(sets.sizes))
        search(sets, self.threshold, goal)
        return or_alone(np.where(codes >= 0, goal.labels[codes], -1))

    def examples(self, data: EvalSlice) -> Series:
        return peek(data, self.col)

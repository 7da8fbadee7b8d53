"""Knowing a tag, an ID or a label again after a file has changed its type."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, encode, factorize, parse_numbers, plain
from eval_toolkit.core.labels import class_name
from eval_toolkit.core.times import read_times

_WORDS: dict[str, Any] = {"true": 1, "false": 0}
_WORDS |= dict.fromkeys(["", "na", "n/a", "<na>", "nan", "nat", "none", "null"])
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?")
_DURATION = re.compile(r"-?\d+ days?\b.*")
_LONGEST_TUPLE = 10  # A longer list is no tag or ID, but data such as an embedding.


def _number(text: str) -> int | float:
    with suppress(ValueError):
        return int(text)
    number = float(text)
    # Writers and parsers of text differ in the last digits of a fraction.
    return int(number) if number.is_integer() else float(f"{number:.12g}")


def meaning(value: Any) -> Hashable:
    """One form for all that a file may make of a value: 7, 7.0 and "007" share one."""
    if isinstance(value, tuple):
        return tuple(map(meaning, value))
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]  # type: ignore[no-any-return]
    with suppress(ValueError):
        if _ISO_TIME.fullmatch(text):
            time = pd.Timestamp(text)
            return time.tz_convert("UTC") if time.tz else time
        return pd.Timedelta(text) if _DURATION.fullmatch(text) else _number(text)
    return text


def as_typed(values: list[Any]) -> list[Any]:
    """Distinct values, as numbers if they are all distinct numbers that were read as text."""
    if not all(isinstance(value, str) for value in values):
        return values
    numbers = parse_numbers(values)
    return numbers.tolist() if numbers is not None and numbers.is_unique else values


def times_in(column: Series) -> Series:
    """A column of times, whose numbers may have been read as text."""
    if column.dtype.kind not in "OU":
        return read_times(column)
    coded = encode(column, warn_alike=False)
    return read_times(pd.Series(as_typed(coded.values), name=column.name)).take(coded.codes)


def as_floats(column: Series) -> Array:
    """With 1 and 0 for booleans, and NaN for missing values and for any other text."""
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    coded = factorize(column)
    texts = pd.Series(coded.values, dtype=str).str.strip().str.lower()
    numbers = pd.to_numeric(texts.replace({"true": "1", "false": "0"}), errors="coerce")
    return np.asarray(np.append(numbers.to_numpy(dtype=float), np.nan)[coded.codes])


class Lookup:
    """Finds which of some known values a value from a file may stand for."""

    def __init__(self, known: Sequence[Any]) -> None:
        self._known = known
        self._by_text: dict[str, list[int]] = defaultdict(list)
        self._by_meaning: dict[Hashable, list[int]] = defaultdict(list)
        for position, value in enumerate(known):
            self._by_text[str(value)].append(position)
            self._by_meaning[meaning(value)].append(position)

    def candidates(self, value: Any) -> list[int]:
        """Their positions. Text that is spelt exactly like one of them stands for no other."""
        exact = self._by_text.get(value) if isinstance(value, str) else None
        return exact or self._by_meaning.get(meaning(value), [])

    def positions(self, column: Series) -> Array:
        """Each row's position among the known values, or -1 unless there is exactly one."""
        coded = factorize(column)
        matches = map(self.candidates, [*coded.values, None])
        return np.array([match[0] if len(match) == 1 else -1 for match in matches])[coded.codes]

    def label(self, name: Any) -> Any:
        """The known label that a name stands for, or else the name in the type of the labels."""
        if len(found := self.candidates(name)) == 1:
            return self._known[found[0]]
        if any(isinstance(label, str) for label in self._known):
            return class_name(name)
        if not isinstance(number := meaning(name), int | float):
            return name
        return bool(number) if self._known and isinstance(self._known[0], bool) else number

    def labels(self, column: Series) -> Array:
        """The `label` of each row, or None where it is missing."""
        coded = factorize(column)
        labels = [*map(self.label, coded.values), *[None] * bool((coded.codes < 0).any())]
        return np.asarray(plain(pd.Series(labels, dtype=object)).to_numpy()[coded.codes])


def as_label(name: Any, labels: Sequence[Any]) -> Any:
    return Lookup(labels).label(name)


def with_one_type(column: Series) -> Series:
    """A column of mixed types or of lists, with the values as they were before they were saved.

    Parquet turns tuples into arrays. Where a reloaded table was stacked on a fresh one, some
    values have become text.
    """
    cells = column.tolist()
    lists = (cell for cell in cells if isinstance(cell, list | np.ndarray))
    if any(len(cell) > _LONGEST_TUPLE and np.asarray(cell[0]).dtype.kind == "f" for cell in lists):
        return column  # Embeddings are data, and are slow to hash.
    cells = [tuple(cell) if isinstance(cell, list | np.ndarray) else cell for cell in cells]
    coded = factorize(pd.Series(cells, name=column.name, dtype=object))
    typed = [value for value in coded.values if not isinstance(value, str)]
    lookup = Lookup(typed if len(typed) < len(coded.values) else [])
    matches = (lookup.candidates(v) if isinstance(v, str) else [] for v in coded.values)
    values = [typed[m[0]] if m else v for v, m in zip(coded.values, matches, strict=True)]
    return pd.Series([*values, np.nan], dtype=object).take(coded.codes).set_axis(column.index)

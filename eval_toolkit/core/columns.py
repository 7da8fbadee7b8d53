"""From a column of any dtype to checked integer codes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from eval_toolkit.core.errors import SplitError, show, show_some, warn
from eval_toolkit.core.values import native

Array: TypeAlias = NDArray[Any]
Bounds: TypeAlias = tuple[float, float]
if TYPE_CHECKING:
    Series: TypeAlias = pd.Series[Any]
else:
    Series = pd.Series

EXACT_IN_FLOAT = 2**53  # Above this, a 64-bit float cannot tell neighbouring integers apart.


class MissingColumnError(SplitError):
    """Carries the name, so that scikit-learn's `groups` can stand in for the column."""

    column: Hashable = None


def missing_column(
    name: Hashable, present: Iterable[Hashable], levels: Iterable[Hashable] = ()
) -> MissingColumnError:
    present = list(present)
    close = get_close_matches(str(name), map(str, present), n=1)
    remedy = f"Did you mean {close[0]!r}?" if close else "Name one of those, or add it."
    if name is not None and name in levels:
        remedy = "It is in the index: make it a column with df.reset_index()."
    error = MissingColumnError(
        f"There is no column {name!r}. The columns are: {show_some(present, 20)}. {remedy}"
    )
    error.column = name
    return error


_FILL_OR_DROP = "Fill them in, or leave those rows out with .where()."


def refuse_missing(name: Hashable, count: int, remedy: str = _FILL_OR_DROP) -> None:
    if count:
        raise SplitError(
            f"Column {name!r} has {count:,} missing or blank value(s), but every row in use "
            f"needs one. {remedy}"
        )


def plain(column: Series) -> Series:
    """The same values without a nullable, Arrow, categorical or needless object dtype."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return column
    return column.astype(object).infer_objects()


def ticks(times: Series, unit: Any) -> Array:
    """Datetimes, counted from 1970 in UTC, or timedeltas, as integers of `unit`."""
    return np.asarray(times.array.as_unit(unit).asi8)  # type: ignore[attr-defined]


def sort_order(values: list[Any]) -> list[int]:
    try:
        return sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        return sorted(range(len(values)), key=lambda i: (type(values[i]).__name__, str(values[i])))


@attrs.frozen(eq=False)
class Coded:
    """A column as `values[codes]`. Every value occurs; a missing row has code -1."""

    codes: Array
    values: list[Any]

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.values))

    def take(self, rows: Array) -> "Coded":
        """The codes of some rows, none of them missing. The values keep their order."""
        codes, present = pd.factorize(self.codes[rows], sort=True)
        return Coded(codes, [self.values[code] for code in present.tolist()])

    def sorted(self) -> "Coded":
        """Renumbered by value, so that the codes do not depend on the order of the rows."""
        order = sort_order(self.values)
        rank = np.append(np.argsort(order), -1)
        return Coded(rank[self.codes], [self.values[i] for i in order])


def _is_blank(value: object) -> bool:
    if isinstance(value, str | bytes):
        return not value.strip()
    if isinstance(value, tuple):
        return any(map(_is_blank, value))
    return value is None or value is pd.NA or value != value


def _as_two_values(column: Series) -> Coded | None:
    """Many labels of 0 and 1 would spend most of their time in a hash table."""
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind not in "biu":
        return None
    numbers = column.to_numpy()
    if not len(numbers) or not 0 <= numbers[:100].min() <= numbers[:100].max() <= 1:
        return None
    if (ends := [numbers.min().item(), numbers.max().item()]) != [0, 1]:
        return None
    return Coded((numbers != numbers[0]).astype(np.intp), ends[::-1] if numbers[0] else ends)


def factorize(column: Series) -> Coded:
    """Codes in order of first appearance, with -1 for missing values and blank text."""
    if (coded := _as_two_values(column)) is not None:
        return coded
    if str(column.dtype).startswith("dictionary"):
        column = column.astype(object)  # Arrow would keep its unused levels.
    try:
        codes, uniques = (
            pd.factorize(column.to_numpy()) if column.dtype == object else column.array.factorize()
        )
    except (TypeError, NotImplementedError) as error:
        raise SplitError(
            f"Column {column.name!r} holds values that cannot be compared ({error}). "
            "Convert them to text or tuples."
        ) from error
    values = np.asarray(uniques.astype(object)).tolist()
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return Coded(codes, values)
    if set(map(type, values)) == {str} and all(map(str.strip, values)):
        return Coded(codes, values)  # IDs come by the million, and need none of what follows.
    kept = np.array([not _is_blank(value) for value in values], dtype=bool)
    if not kept.all():
        codes = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[codes]
    return Coded(codes, [native(value) for value, keep in zip(values, kept, strict=True) if keep])


# Marks that part or end words. Signs, as in "A+" and "A-", and those within numbers do count.
_IDLE_MARKS = re.compile(r"[.,;'\u2019](?!\d)|(?<=[^\W\d])[-_](?=[^\W\d])")
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:\.0*)?")
# Characters that are not drawn: soft hyphens, zero-width spaces and joiners, marks of direction,
# and variation selectors.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e0fff]"
)


def fold_case(text: str) -> str:
    """The text without case, Unicode form or invisible characters."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    # Turkish pairs its dotted and dotless i with other capitals than English does.
    return text.replace("i\u0307", "i").replace("\u0131", "i")


def loose_text(value: object) -> str:
    """What remains of a value without type, case, spacing, punctuation and leading zeros."""
    if isinstance(value, tuple):
        return "\x1f".join(map(loose_text, value))  # pandas 2 would cut the text at a null.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = fold_case(str(value))
    text = " ".join(_IDLE_MARKS.sub(" ", text).split()) or text
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def _may_look_alike(values: list[Any]) -> Array:
    """The values that share their letters and digits with another, which is quick to test."""
    texts = pd.Series(
        [
            value
            if isinstance(value, str) and value.isascii()
            else loose_text(value).encode("ascii", "ignore").decode()
            for value in values
        ]
    )
    rough = texts.str.lower().str.replace(r"\.0*[^a-z0-9]*$|[^a-z0-9]", "", regex=True)
    return np.flatnonzero(rough.str.lstrip("0").duplicated(keep=False))


def _lookalikes(values: list[Any]) -> list[list[int]]:
    """The positions of the values in each set that has one `loose_text`."""
    if not any(isinstance(value, str | tuple) for value in values):
        return []
    spellings = defaultdict(list)
    is_worth_sifting = len(values) > 1000
    for position in _may_look_alike(values).tolist() if is_worth_sifting else range(len(values)):
        spellings[loose_text(values[position])].append(position)
    return [positions for positions in spellings.values() if len(positions) > 1]


def _show_lookalikes(name: Hashable, values: list[Any], sets: list[list[int]]) -> str:
    examples = "; ".join(" / ".join(show(values[i]) for i in alike[:5]) for alike in sets[:5])
    return (
        f"Column {name!r} has {len(sets):,} set(s) of values that differ only in case, spacing, "
        f"punctuation or type: {examples}."
    )


def warn_of_lookalikes(name: Hashable, values: list[Any]) -> None:
    if sets := _lookalikes(values):
        warn(
            f"{_show_lookalikes(name, values, sets)} They are kept apart. If they mean the same, "
            "make them equal."
        )


def merge_spellings(name: Hashable, coded: Coded) -> tuple[Coded, str]:
    """One source for all its spellings, under the commonest, and a sentence if there were any."""
    if not (sets := _lookalikes(coded.values)):
        return coded, ""
    counts, chosen = np.bincount(coded.codes + 1)[1:], np.arange(len(coded.values))
    values = coded.values
    for alike in sets:
        chosen[alike] = max(alike, key=lambda i: (counts[i], -len(str(values[i])), repr(values[i])))
    codes, kept = pd.factorize(chosen)
    merged = Coded(np.append(codes, -1)[coded.codes], [values[i] for i in kept.tolist()])
    return merged, (
        f"{_show_lookalikes(name, values, sets)} Each set counts as one source. To keep "
        f"them apart, number them first: df[{name!r}] = pd.factorize(df[{name!r}])[0]."
    )


def encode(column: Series, *, warn_alike: bool = True, remedy: str = _FILL_OR_DROP) -> Coded:
    """Codes of a column of sources, strata, IDs or labels, in which no value may be missing."""
    coded = factorize(column)
    refuse_missing(column.name, int(np.count_nonzero(coded.codes < 0)), remedy)
    if warn_alike:
        warn_of_lookalikes(column.name, coded.values)
    return coded


def encode_sources(column: Series, *, quiet: bool = False) -> Coded:
    """`encode` for a column of sources, in which all spellings of a name are one source."""
    sources, merged = merge_spellings(column.name, encode(column, warn_alike=False))
    if merged and not quiet:
        warn(merged)
    return sources


def as_numbers(column: Series, coded: Coded) -> Array | None:
    """The distinct values as floats if they are quantities; a categorical's never are."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    numeric = ("integer", "floating", "mixed-integer-float", "decimal")
    if pd.api.types.infer_dtype(coded.values) not in numeric:
        return None
    return np.array(coded.values, dtype=float)


def parse_numbers(values: Iterable[object]) -> Series | None:
    """The values as numbers, or None unless each is a number or the text of one."""
    numbers = pd.to_numeric(pd.Series(list(map(str, values)), dtype=object), errors="coerce")
    return numbers if numbers.notna().all() else None


def is_continuous(column: Series, coded: Coded) -> bool:
    """Whether the values are measurements and not classes."""
    numbers = as_numbers(column, coded)
    if numbers is None:
        return False
    if (numbers != np.floor(numbers)).any():
        return True
    distinct, rows = len(numbers), len(coded.codes)
    if distinct <= 5 or 4 * distinct <= rows:
        return False
    # Prices cluster on round numbers, so they repeat, yet many of them occur only once.
    singles = np.count_nonzero(np.bincount(coded.codes + 1)[1:] == 1)
    return bool(2 * distinct > rows or (distinct > 20 and 4 * singles > distinct))


def as_classes(column: Series) -> Coded | None:
    """The sorted classes of a label column, or None if it is continuous."""
    coded = factorize(column)
    return None if is_continuous(column, coded) else coded.sorted()


def narrow(codes: Array) -> Array:
    """The codes in the smallest signed dtype, which saves memory and is compared faster."""
    return codes.astype(np.min_scalar_type(-int(codes.max(initial=0)) - 1))


def first_rows(codes: Array) -> Array:
    """Where each of the codes 0, 1, 2 and so on first occurs."""
    first = np.empty(codes.max(initial=-1) + 1, dtype=np.intp)
    first[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    return first


def rows_by_group(codes: Array, n_groups: int) -> list[Array]:
    ends = np.bincount(codes, minlength=n_groups).cumsum()
    order = np.argsort(narrow(codes), kind="stable")  # Narrow codes get a radix sort.
    return np.split(order, ends[:-1])


def combine(columns: list[Array], sort: bool = False) -> Array:
    """Number the distinct combinations of several columns' codes, in order of first appearance.

    With `sort`, they are in the order of the first column's codes, then the second's, and so on.
    """
    packed, n_codes = np.zeros(len(columns[0]), dtype=np.int64), 1
    for codes in columns:  # Several columns fit in one integer, which saves most of the hashing.
        radix = int(codes.max(initial=0)) + 2  # They run from -1, for a missing value.
        if n_codes * radix >= 2**62:
            packed, n_codes = pd.factorize(packed, sort=sort)[0], len(packed) + 1
        packed, n_codes = packed * radix + codes, n_codes * radix
    if not sort or n_codes > 4 * len(packed):
        return pd.factorize(packed, sort=sort)[0]
    packed -= packed.min()
    occurs = np.zeros(n_codes, dtype=bool)  # Marking a few codes is quicker than hashing them.
    occurs[packed] = True
    return occurs.cumsum(dtype=np.min_scalar_type(len(packed)))[packed].astype(np.intp) - 1


def _combinations(columns: list[Coded], sort: bool = False) -> Coded:
    """`combine`, with each combination's values as a tuple."""
    codes = combine([column.codes for column in columns], sort)
    values = [tuple(c.values[c.codes[row]] for c in columns) for row in first_rows(codes)]
    return Coded(codes, values)


def encode_together(columns: list[Coded]) -> Coded:
    """The combinations of several columns' values, or the one column itself."""
    return columns[0] if len(columns) == 1 else _combinations(columns)


def subgroups_by(columns: list[Coded]) -> Coded:
    """The combinations of the columns' values as tuples, sorted. None is a missing value."""
    ranked = (column.sorted() for column in columns)
    # A missing value has the code -1, which this moves to a last value, None.
    filled = [Coded(c.codes % (len(c.values) + 1), [*c.values, None]) for c in ranked]
    return _combinations(filled, sort=True)


def read_numbers(column: Series, what: str) -> Array:
    """A column of any dtype as floats, with NaN for what is missing."""
    try:
        plain_numbers = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
        numbers = column if plain_numbers else pd.to_numeric(column.astype(object))
        return numbers.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise SplitError(f"Column {column.name!r} must hold {what}: {error}.") from error


def check_weights(weights: Array, column: Hashable, where: str = "") -> Array:
    if bad := int(np.count_nonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise SplitError(
            f"Column {column!r} has {bad:,} missing, infinite or negative weight(s){where}. "
            "Fill them in, or leave those rows out."
        )
    if not weights.any():
        raise SplitError(
            f"All {len(weights):,} weight(s) of column {column!r}{where} are zero, so there is "
            "nothing to fit or score."
        )
    return weights

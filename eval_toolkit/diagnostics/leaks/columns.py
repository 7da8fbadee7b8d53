"""Every column of a slice as sorted integer codes, whatever it holds."""

import re
from collections.abc import Hashable
from functools import cached_property
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, narrow, plain, ticks
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.fingerprint import feature_rows
from eval_toolkit.core.slices import EvalSlice, peek, root_of
from eval_toolkit.core.times import as_dates
from eval_toolkit.core.values import native

# A column with fewer values than this is a set of categories: neither a scale nor an ID.
MANY_VALUES = 10
MAX_CELLS = 500_000_000

# A "serial" column holds every whole number from 0 or 1 to its largest.
Kind = Literal["serial", "integer", "fraction", "date", "text", "other date", "prose", "nested"]
# A "matrix" is a sparse or many-dimensional X, of which only whole rows are compared.
Place = Literal["frame", "index", "array", "matrix"]

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_LIKE = (
    r"(?i)(\d\d?|\d{4})[-/. ]\d\d?[-/. ]\d\d?(\d\d)?(\b|T)(?![-/.])"
    rf"|\d{{4}}([-/]\d\d?$|\W?[QW]\d)|(\w+\W+){{0,2}}{_MONTH}\W+\d\d?\w*(\W+\d|$)"
)
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,2}|\S+")  # Some scripts have no spaces.
_PROSE_WORDS = 6
_MAX_PLACEHOLDERS = 5  # Texts such as "unknown" or "?" that may stand among numbers or dates.
AS_NUMBERS = ".astype(object).pipe(pd.to_numeric, errors='coerce')"
_AS_TEXT = ".astype('string').str.strip()"


@attrs.frozen(eq=False, slots=False)
class Column:
    """`codes` number the distinct values in sorted order, from 1. A missing value has code 0.

    `position` counts among the levels of the index, or the columns of `X`. `numbers` are the
    distinct values, if they are numbers or times. `cleaning` is the code, to follow the column in a
    remedy, that makes cells equal where their codes are. Several columns may act as one key, which
    has them as its `members`.
    """

    name: Hashable
    codes: Array
    kind: Kind
    numbers: Array | None = None
    cleaning: str = ""
    is_feature: bool = False
    place: Place = "frame"
    position: int = 0
    members: tuple["Column", ...] = ()

    @cached_property
    def counts(self) -> Array:
        """The number of rows with each code, beginning with the missing ones."""
        return np.bincount(self.codes)

    @property
    def n_values(self) -> int:
        return len(self.counts) - 1

    @property
    def varies(self) -> bool:
        return bool(self.counts.max() < len(self.codes))

    @property
    def is_number(self) -> bool:
        return self.kind in ("serial", "integer", "fraction")

    @property
    def is_numbering(self) -> bool:
        """Whether it counts further than an age or a percentage does, and so must be an ID."""
        return self.kind == "serial" and self.n_values > 120

    @property
    def is_identifier(self) -> bool:
        return not self.members and self.kind != "fraction"

    @property
    def is_ordered(self) -> bool:
        return self.is_number or self.kind == "date"

    @property
    def is_monotonic(self) -> bool:
        steps = np.diff(self.codes)
        return bool((steps >= 0).all() or (steps <= 0).all())

    def columns(self) -> list["Column"]:
        return list(self.members) or [self]

    def ranks(self) -> Array:
        """Each code's mid-rank, from 0 to 1. Missing values get the middle."""
        counts = self.counts[1:]
        return np.append(0.5, (counts.cumsum() - counts / 2) / max(counts.sum(), 1))

    def take(self, rows: Array) -> "Column":
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.counts)) > 0
        is_used[0] = True
        numbers = None if self.numbers is None else self.numbers[: self.n_values][is_used[1:]]
        codes = (is_used.cumsum() - 1).astype(codes.dtype)[codes]
        return attrs.evolve(self, codes=codes, numbers=numbers)


def _of_numbers(values: Array, cleaning: str = "") -> Column:
    numbers, codes = np.unique(values, return_inverse=True)
    numbers = numbers[numbers == numbers]
    is_new = np.ones(len(numbers), dtype=bool)
    kind: Kind = "integer"
    if not len(numbers) or (numbers.dtype.kind == "f" and (numbers != np.floor(numbers)).any()):
        # Reading a CSV file may change a number's last digits.
        kind, is_new[1:] = "fraction", ~np.isclose(numbers[1:], numbers[:-1], rtol=1e-12, atol=0)
        cleaning += "" if is_new.all() else ".astype('float32')"
    elif numbers[0] in (0, 1) and numbers[-1] <= len(numbers):
        kind = "serial"
    elif 1900_01_01 <= numbers[0] <= numbers[-1] <= 2100_12_31:
        months, days = np.divmod(numbers.astype(int), 100)
        firsts = pd.to_datetime(pd.Series(months.astype(str)), format="%Y%m", errors="coerce")
        if firsts.notna().all() and 1 <= days.min() <= days.max() <= 31:
            # A day that its month lacks, such as 20210231, keeps its place in the order.
            days = np.minimum(days, firsts.dt.days_in_month + days / 100)
            kind, numbers = "date", ticks(firsts + pd.to_timedelta(days - 1, unit="D"), "us")
    return Column(None, np.append(is_new.cumsum(), 0)[codes], kind, numbers[is_new], cleaning)


def _of_times(times: Series, cleaning: str = "") -> Column:
    column = _of_numbers(np.where(times.isna(), np.nan, ticks(times, "us")), cleaning)
    return attrs.evolve(column, kind="date" if times.dtype.kind == "M" else "fraction")


def _is_nearly_all(is_read: Series) -> bool:
    n_unread = len(is_read) - int(is_read.sum())
    return n_unread == 0 or n_unread <= min(_MAX_PLACEHOLDERS, is_read.sum() / MANY_VALUES)


def _of_texts(texts: Series, n_rows: int) -> Column:
    """Distinct texts, which may spell numbers or dates."""
    texts = texts.str.strip()
    known = texts[texts != ""]
    head = known.head(200)  # Most text is told from numbers and dates without reading all of it.
    if _is_nearly_all(pd.to_numeric(head, errors="coerce").notna()):
        numbers = pd.to_numeric(known, errors="coerce", dtype_backend="numpy_nullable").dropna()
        is_read = known.index.to_series().isin(numbers.index)
        # Among whole numbers, a text such as "136A" is one more ID and not a missing value.
        are_ids = known[~is_read].str.contains(r"\d").any() and (numbers % 1 == 0).all()
        if _is_nearly_all(is_read) and not are_ids:
            column = _of_numbers(np.array(numbers.tolist()), AS_NUMBERS)
            spread = pd.Series(column.codes, numbers.index).reindex(texts.index, fill_value=0)
            return attrs.evolve(column, codes=spread.to_numpy())
    kind: Kind = "text"
    if head.str.match(_DATE_LIKE).mean() > 0.5:
        is_date, kind = known.str.match(_DATE_LIKE), "other date"
        if _is_nearly_all(is_date) and (dates := as_dates(known[is_date].tolist())) is not None:
            dates = dates.set_axis(known.index[is_date]).reindex(texts.index)
            others = texts[dates.isna()].unique().tolist()
            cleaning = _AS_TEXT + (f".replace({others!r}, pd.NA)" if others else "")
            return _of_times(dates, cleaning)
    if len(known) >= MANY_VALUES and head.map(_WORD.findall).map(len).mean() >= _PROSE_WORDS:
        kind = "prose"
    # The names of groups and categories mean the same in any case. Keys such as SMILES do not.
    is_name = known.str.lower().nunique() < 0.9 * n_rows
    names = known.str.lower() if is_name else known
    codes = pd.factorize(names.reindex(texts.index), sort=True)[0]
    cleaning = f"{_AS_TEXT}{'.str.lower()' * is_name}.replace('', pd.NA)"
    return Column(None, codes + 1, kind, None, cleaning)


def _nested_text(value: Any) -> str:
    return str(value.tolist() if isinstance(value, np.ndarray) else value)


def _encode(values: Series) -> Column:
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf":
        return _of_numbers(values.to_numpy())
    try:
        codes, uniques = pd.factorize(values)
    except (TypeError, NotImplementedError):
        texts = values.astype(object).map(_nested_text, na_action="ignore")
        codes = pd.factorize(texts, sort=True)[0]
        return Column(None, codes + 1, "nested", None, ".astype(object).map(str)")
    distinct = plain(pd.Series(uniques))
    if isinstance(distinct.dtype, pd.PeriodDtype):
        distinct = pd.Series(distinct.dt.to_timestamp())
    if distinct.dtype.kind in "mM":
        column = _of_times(distinct)
    elif distinct.dtype.kind in "biuf":
        column = _of_numbers(distinct.to_numpy())
    else:
        texts = distinct.astype(object).map(str, na_action="ignore").fillna("").astype(object)
        column = _of_texts(texts, len(values))
    if column.n_values == len(distinct) and "mixed" not in pd.api.types.infer_dtype(distinct):
        column = attrs.evolve(column, cleaning="")
    codes = np.append(column.codes, 0)[codes]
    return attrs.evolve(column, codes=codes).take(np.arange(len(codes)))  # Drops unused values.


def read_column(name: Hashable, values: Series, **role: Any) -> Column:
    column = _encode(values)
    return attrs.evolve(column, name=native(name), codes=narrow(column.codes), **role)


def _is_tabular(X: Any) -> bool:
    """Whether features are single values, or rows of single values of one length."""
    if not isinstance(X, list):
        return isinstance(X, np.ndarray | pd.Series | pd.DataFrame) and X.ndim <= 2
    if all(isinstance(row, list | tuple | np.ndarray) for row in X):
        return len(set(map(len, X))) == 1 and all(map(np.isscalar, X[0]))
    return all(map(np.isscalar, X))


def feature_table(data: EvalSlice) -> pd.DataFrame:
    """The features, or else all columns but the labels. Of a matrix, it has each row's digest."""
    root = root_of(data)
    if root.features is None:
        return data.df.drop(columns=[label.name for label in root.label_columns()])
    if _is_tabular(X := data.X):
        return pd.DataFrame(X)
    return feature_rows(root, data.rows).map(lambda digest: [digest]).to_frame()


def _unnamed_features(data: EvalSlice) -> list[Column]:
    table, place = feature_table(data), "array" if _is_tabular(data.X) else "matrix"
    names = ["X"] if table.shape[1] == 1 else [f"X[:, {i}]" for i in range(table.shape[1])]
    return [
        read_column(name, table.iloc[:, i], is_feature=True, place=place, position=i)
        for i, name in enumerate(names)
    ]


def _index_levels(data: EvalSlice) -> list[Column]:
    """The levels that have a name or hold dates. Other levels only number the rows."""
    frame, columns = root_of(data).frame, []
    for position, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(position)
        holds_dates = isinstance(level, pd.DatetimeIndex | pd.PeriodIndex)
        if (name is not None or holds_dates) and name not in frame.columns:
            values = pd.Series(level.take(data.rows))
            shown = "index" if name is None else name
            columns.append(read_column(shown, values, place="index", position=position))
    return columns


def _check_size(data: EvalSlice) -> None:
    if not len(data):
        raise SplitError(f"Slice {data.name!r} has no rows to screen. Check how it was filtered.")
    root = root_of(data)
    is_table = isinstance(root.X, np.ndarray) and root.X.ndim == 2
    width = root.frame.shape[1] + (root.X.shape[1] if is_table else 0)
    if len(data) * width > MAX_CELLS:
        raise SplitError(
            f"{len(data):,} rows × {width:,} columns is above the limit of {MAX_CELLS:,} cells. "
            "Screen fewer columns, or one stretch of the rows."
        )


def read_slice(data: EvalSlice) -> tuple[list[Column], list[Column]]:
    """The labels, and all the other columns that vary."""
    _check_size(data)
    root = root_of(data)
    label_names = [label.name for label in root.label_columns()]
    feature_names = set(root.frame if root.features is None else root.names(root.feature_cols))
    columns = [
        read_column(name, peek(data, name), is_feature=name in feature_names)
        for name in root.frame.columns
        if name not in label_names
    ]
    columns += _index_levels(data)
    if root.X is not None:
        columns += _unnamed_features(data)
    labels = [read_column(name, peek(data, name)) for name in label_names]
    return labels, [column for column in columns if column.varies]

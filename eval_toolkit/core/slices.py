"""A named, immutable set of rows."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from eval_toolkit.core.columns import (
    Array,
    Coded,
    Series,
    factorize,
    merge_spellings,
    plain,
    refuse_missing,
)
from eval_toolkit.core.errors import SplitError, show, show_some, warn
from eval_toolkit.core.frames import as_pandas
from eval_toolkit.core.labels import as_records
from eval_toolkit.core.root import Root, once_per_root, root_from_arrays, root_from_frame

# These classes of a table stop MathJax from reading the text between two dollar signs as a formula.
NO_FORMULAS = "tex2jax_ignore mathjax_ignore"


class EvalSlice:
    """Your table, or some of its rows, together with which columns are labels and features.

    Wrap your data in a slice to split it. The parts of a fold are slices too. They hold only
    positions into the table that you first wrapped, called the root frame, so a thousand folds
    copy no data. Editing `df` afterwards, or anything that the slice returns, never changes it.

    Args:
        df: The rows: a pandas frame under any index, or a polars or Arrow table.
        name: Shown in reprs and messages.
        label_col: The column behind `y`. It need only exist when labels are used. A list names
            several labels. For survival, list a boolean event column and a numeric time column.
        feature_cols: The columns behind `X`. They are never guessed, since an ID or site column
            would leak. One name, not in a list, gives a Series, as text pipelines expect.

    Raises:
        SplitError: If the table is empty, lacks a named column, or has a label among the features.

    Examples:
        >>> df = pd.DataFrame({"text": ["a", "b", "c"], "label": [0, 1, 1]}, index=[7, 8, 9])
        >>> data = EvalSlice(df, feature_cols="text")
        >>> data
        EvalSlice('data', 3 rows, label='label', features='text')
        >>> ones = data.where(data.y == 1)
        >>> ones.rows.tolist(), ones.X.tolist(), ones.df.index.tolist()
        ([1, 2], ['b', 'c'], [8, 9])
    """

    __slots__ = ("_name", "_root", "_rows")
    _name: str
    _root: Root
    _rows: Array | None  # None stands for the whole root, in order.

    def __init__(
        self,
        df: Any,
        name: str = "data",
        *,
        label_col: Hashable | list[Any] = "label",
        feature_cols: Hashable | Iterable[Hashable] = None,
    ) -> None:
        self._root = root_from_frame(df, label_col, feature_cols)
        self._name, self._rows = name, None

    @staticmethod
    def from_arrays(X: Any, y: Any = None, *, name: str = "data", **columns: Any) -> "EvalSlice":
        """A slice of an array, a sparse matrix, a frame or a list of texts.

        Args:
            X: The features, which keep their type.
            y: The labels, which become the column `label`. A matrix becomes `label_0`, `label_1`
                and so on. A frame, or the records of a survival label, keep their names.
            name: Shown in reprs and messages.
            **columns: Further columns with one value for each row, such as `source=`. Splitters
                can use them, and models do not see them.

        Returns:
            The slice of all rows.

        Raises:
            SplitError: If the inputs' lengths or indexes disagree.

        Examples:
            >>> data = EvalSlice.from_arrays(np.eye(3), [0, 1, 1], source=["a", "a", "b"])
            >>> data.take([2]).X, data.df.columns.tolist()
            (array([[0., 0., 1.]]), ['label', 'source'])
        """
        return slice_of(root_from_arrays(X, y, columns), None, name)

    @property
    def name(self) -> str:
        """The name. A part of a splitter's fold is named after the part."""
        return self._name

    @property
    def rows(self) -> Array:
        """The positions of the rows in the root frame, read-only."""
        rows = np.arange(len(self._root)) if self._rows is None else self._rows.view()
        rows.flags.writeable = False
        return rows

    @property
    def df(self) -> pd.DataFrame:
        """A new frame of the rows, with your index. An unnamed `X` (an array) is not in it."""
        return self._root.frame.take(self.rows)

    @property
    def X(self) -> Any:
        """The features."""
        return self._root.take_features(self.rows)

    @property
    def y(self) -> Any:
        """The labels: a Series; for several a frame, or records if they were given as records."""
        if self._root.label_cols:
            table = self._root.frame[list(self._root.label_cols)].take(self.rows)
            records = self._root.structured
            return as_records({k: v.to_numpy() for k, v in table.items()}) if records else table
        if not self._root.has_label:
            raise SplitError(
                f"Labels are needed, but there is no column {self._root.label_col!r}. Pass y, or "
                f"label_col= from {show_some(self._root.frame.columns, 20)}."
            )
        return self.column(self._root.label_col)

    def column(self, name: Hashable) -> Series:
        """One column, without building `df`.

        Args:
            name: The column's name.

        Returns:
            A new Series, with your index.

        Raises:
            SplitError: If there is no such column. The message suggests the nearest name.
        """
        column = peek(self, name)
        return column.copy() if self._rows is None else column

    def take(self, positions: ArrayLike, name: str | None = None) -> "EvalSlice":
        """The rows at `positions`, which count from 0 within this slice, in the order given.

        Args:
            positions: Integers, which may repeat. They are not index labels.
            name: The new slice's name; by default this one's.

        Returns:
            A slice of the same root frame.

        Raises:
            SplitError: If a position lies outside the slice.
        """
        chosen = np.asarray(positions)
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
            raise SplitError(
                f"positions must be a list of integers, but got {show(positions)}. "
                "For a mask of booleans, use .where()."
            )
        if chosen.size and not 0 <= chosen.min() <= chosen.max() < len(self):
            raise SplitError(
                f"positions run from {chosen.min()} to {chosen.max()}, but must lie from 0 to "
                f"{len(self) - 1}. They count within this slice, and are not index labels."
            )
        return self._at(chosen.astype(np.intp), name)

    def where(self, mask: ArrayLike, name: str | None = None) -> "EvalSlice":
        """The rows at which `mask`, one boolean for each row of this slice, is true.

        Args:
            mask: Booleans. A Series must have this slice's index.
            name: The new slice's name; by default this one's.

        Returns:
            A slice of the same root frame.

        Raises:
            SplitError: If the mask has another length or index, or missing values.
        """
        return self._at(np.flatnonzero(check_mask(self, mask)), name)

    def _at(self, positions: Array, name: str | None) -> "EvalSlice":
        rows = positions if self._rows is None else self._rows[positions]
        return slice_of(self._root, rows, self._name if name is None else name)

    def __len__(self) -> int:
        return len(self._root if self._rows is None else self._rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return slice_of, (self._root, self._rows, self._name)

    def _roles(self) -> dict[str, str]:
        roles, features = {}, self._root.features
        if self._root.has_label:
            roles["label"] = show(list(self._root.label_cols) or self._root.label_col)
        if isinstance(features, pd.DataFrame):
            roles["features"] = f"[{show_some(features.columns, 4)}]"
        elif isinstance(features, pd.Series):
            roles["features"] = show(features.name)
        elif features is not None:
            roles["features"] = type(features).__name__
        return roles

    def __repr__(self) -> str:
        roles = "".join(f", {role}={text}" for role, text in self._roles().items())
        return f"EvalSlice({show(self._name)}, {len(self):,} rows{roles})"

    def _repr_html_(self) -> str:
        facts = {
            "name": self._name,
            "rows": f"{len(self):,} of {len(self._root):,}",
            **self._roles(),
            "columns": show_some(self._root.frame.columns, 12),
        }
        return pd.DataFrame({"EvalSlice": facts}).to_html(classes=NO_FORMULAS)


def slice_of(root: Root, rows: Array | None, name: str) -> EvalSlice:
    """A slice over trusted positions, which it takes over."""
    data = object.__new__(EvalSlice)
    if rows is not None:
        rows.flags.writeable = False
    data._root, data._rows, data._name = root, rows, name
    return data


def root_of(data: EvalSlice) -> Root:
    """The snapshot that `data.rows` count in."""
    return data._root


def peek(data: EvalSlice, name: Hashable) -> Series:
    """A column that may be the root's own, so it is only for reading."""
    column = data._root.column(name)
    return column if data._rows is None else column.take(data._rows)


@once_per_root
def _merged_sources(root: Root, names: tuple[Hashable, ...]) -> tuple[Coded, str]:
    columns = list(map(root.column, names))
    pool = pd.concat(columns) if len(names) > 1 else columns[0]
    return merge_spellings(names[0], factorize(pool))


def member_codes(data: EvalSlice, names: tuple[Hashable, ...], quiet: bool = True) -> list[Coded]:
    """Columns that draw on one pool of sources, with one list of `values` for them all.

    Spellings are merged over the whole root, so that a source has one name in every part.
    """
    root = data._root
    for name in names:
        root.column(name)  # A list in place of a name gets its message, and is not hashed.
    sources, merged = _merged_sources(root, names)
    by_column = sources.codes.reshape(len(names), -1)
    for name, codes in zip(names, by_column, strict=True):
        in_use = codes if data._rows is None else codes[data._rows]
        refuse_missing(name, int(np.count_nonzero(in_use < 0)))
    if merged and not quiet:
        warn(merged)
    if data._rows is not None:
        sources = sources.take((data._rows + len(root) * np.arange(len(names))[:, None]).ravel())
    return [Coded(codes, sources.values) for codes in sources.codes.reshape(len(names), -1)]


def source_codes(data: EvalSlice, name: Hashable, *, quiet: bool = True) -> Coded:
    """A column of sources, in which all spellings of a name are one source."""
    return member_codes(data, (name,), quiet)[0]


def single_label(data: EvalSlice, user: str) -> Series:
    if names := data._root.label_cols:
        raise SplitError(
            f"{user} needs one label, but the slice has several: {show_some(names)}. Name one."
        )
    labels: Series = data.y
    return labels


def check_slice(data: object, name: str = "data") -> EvalSlice:
    if not isinstance(data, EvalSlice):
        raise SplitError(
            f"{name} must be an EvalSlice, but got a {type(data).__name__}. "
            "Wrap it with EvalSlice(df) or EvalSlice.from_arrays(X, y)."
        )
    return data


def as_slice(data: Any) -> EvalSlice:
    """A slice as it is, and a pandas, polars or Arrow table as `EvalSlice(table)`."""
    table = data if isinstance(data, EvalSlice) else as_pandas(data)
    return EvalSlice(table) if isinstance(table, pd.DataFrame) else check_slice(data)


def check_mask(data: EvalSlice, mask: ArrayLike) -> Array:
    if isinstance(mask, pd.Series) and len(mask) == len(data):
        if not mask.index.equals(data._root.frame.index.take(data.rows)):
            raise SplitError(
                "The mask's index differs from the slice's, so their rows may not match. Build "
                "the mask from data.column(...), or pass .to_numpy() to pair rows by position."
            )
        mask = plain(mask)
    flags = np.asarray(mask)
    if flags.shape != (len(data),) or (flags.size and flags.dtype != bool):
        raise SplitError(
            f"mask must hold {len(data):,} booleans, none missing, but has shape {flags.shape} "
            f"and dtype {flags.dtype}. For positions, use .take()."
        )
    return flags


def check_distinct_rows(data: EvalSlice) -> None:
    rows = data._rows
    if rows is not None and (np.diff(rows) <= 0).any() and pd.Index(rows).has_duplicates:
        raise SplitError(
            f"Slice {data.name!r} holds some rows more than once, so they could land on both "
            "sides of a split. Split first, and resample afterwards."
        )


def positions_in(data: EvalSlice, part: EvalSlice) -> Array:
    """Where each row of `part` lies within `data`, whose rows are distinct; -1 if outside it."""
    if part._root is not data._root:
        return np.full(len(part), -1)
    if data._rows is None:
        return part.rows.copy()
    return pd.Index(data._rows).get_indexer(pd.Index(part.rows))

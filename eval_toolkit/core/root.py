"""The one snapshot of the user's data that a family of slices shares."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property, wraps
from typing import Any, TypeVar, cast

import attrs
import numpy as np
import pandas as pd
from scipy import sparse

from eval_toolkit.core.arguments import as_names
from eval_toolkit.core.columns import EXACT_IN_FLOAT, Array, Series, missing_column
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.frames import as_pandas
from eval_toolkit.core.labels import event_column

Reader = TypeVar("Reader", bound=Callable[..., Any])

# From pandas 3 on, a shallow copy is copied when either side is written to.
_DEEP = int(pd.__version__.split(".")[0]) < 3


@attrs.frozen(eq=False)
class Root:
    """`frame` has the named columns. The features are `feature_cols` of it, or else `X`.

    Several labels are in `label_cols`, and `structured` if they came as records.
    """

    frame: pd.DataFrame
    label_col: Hashable
    X: Any = None
    feature_cols: Any = None  # One name, or an Index of names.
    label_cols: tuple[Hashable, ...] = ()
    structured: bool = False

    @cached_property
    def features(self) -> Any:
        """What a model is given, or None. It is not pickled, so workers get each column once."""
        if not isinstance(self.feature_cols, pd.Index):
            return self.X if self.feature_cols is None else self.frame[self.feature_cols]
        features = self.frame[self.feature_cols]
        features.columns = self.feature_cols
        return features

    @cached_property
    def _memo(self) -> dict[Hashable, Any]:
        return {}

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def label_names(self) -> tuple[Hashable, ...]:
        return self.label_cols or (self.label_col,)

    @property
    def has_label(self) -> bool:
        return self.label_names[0] in self.frame.columns

    def label_columns(self) -> list[Series]:
        return list(map(self.column, self.label_names)) if self.has_label else []

    @cached_property
    def event_col(self) -> Hashable:
        return event_column(self.frame[list(self.label_cols)])

    def has_column(self, name: Hashable) -> bool:
        return isinstance(name, Hashable) and isinstance(self.frame.get(name), pd.Series)

    def names(self, cols: Hashable | Iterable[Hashable]) -> list[Any]:
        """One name or several. A tuple is one name if a column has it, as under a MultiIndex."""
        return [cols] if isinstance(cols, tuple) and self.has_column(cols) else as_names(cols)

    def column_or_level(self, name: Hashable) -> Series:
        if not self.has_column(name) and name is not None and name in self.frame.index.names:
            return self.frame.index.get_level_values(name).to_series(index=self.frame.index)  # type: ignore[arg-type]
        return self.column(name)

    def column(self, name: Hashable) -> Series:
        if not isinstance(name, Hashable):
            raise SplitError(
                f"Expected the name of one column, but got a {type(name).__name__}. "
                "Put those values in one column of the frame, and pass its name."
            )
        column = self.frame.get(name)
        if not isinstance(column, pd.Series):
            raise missing_column(name, self.frame.columns, self.frame.index.names)
        return column

    def check_features(self) -> None:
        if self.features is None:
            others = [name for name in self.frame.columns if name not in self.label_names]
            raise SplitError(
                "The slice has no features. They are never guessed, since a site or ID column "
                f"would leak: pass feature_cols= from {show_some(others, 40) or 'new columns'}."
            )

    def take_features(self, rows: Array) -> Any:
        self.check_features()
        if isinstance(self.features, pd.DataFrame | pd.Series):
            return self.features.take(rows)
        if isinstance(self.features, list):
            return [self.features[row] for row in rows.tolist()]
        return self.features[rows]


def once_per_root(read: Reader) -> Reader:
    """Keep the result of `read(root, *arguments)` with the root, since every fold asks again."""

    @wraps(read)
    def remembered(root: Root, *arguments: Hashable) -> Any:
        if (key := (read, *arguments)) not in root._memo:
            root._memo[key] = read(root, *arguments)
        return root._memo[key]

    return cast("Reader", remembered)


def _check_frame(given: object) -> pd.DataFrame:
    df = as_pandas(given)
    if not isinstance(df, pd.DataFrame):
        kind = f"{type(df).__module__.split('.')[0]}.{type(df).__name__}"
        remedy = ".to_pandas()" if hasattr(df, "to_pandas") else "EvalSlice.from_arrays(X, y)"
        if isinstance(df, str | os.PathLike):
            remedy = f"pd.read_csv({str(df)[:200]!r}), or its like, to load the file first"
        raise SplitError(
            f"Expected a pandas, polars or Arrow table, but got a {kind}. Use {remedy}."
        )
    if len(df) == 0:
        raise SplitError("The data is empty: it has no rows. Check how it was loaded or filtered.")
    if df.columns.has_duplicates:
        repeated = df.columns[df.columns.duplicated()].unique()
        raise SplitError(
            f"The frame has duplicate column names: {show_some(repeated)}. Rename or drop them."
        )
    return df.copy(deep=_DEEP)


def _with_labels(root: Root, label_col: Hashable | Iterable[Hashable]) -> Root:
    if isinstance(label_col, Hashable):
        return attrs.evolve(root, label_col=label_col)
    if not (names := as_names(label_col)):
        raise SplitError("label_col is an empty list. Name at least one column.")
    for name in names:
        root.column(name)
    if len(names) == 1:
        return attrs.evolve(root, label_col=names[0])
    return attrs.evolve(root, label_cols=tuple(names))


def root_from_frame(
    df: Any,
    label_col: Hashable | Iterable[Hashable],
    feature_cols: Hashable | Iterable[Hashable],
) -> Root:
    root = _with_labels(Root(_check_frame(df), None), label_col)
    if feature_cols is None:
        return root
    names, labels = root.names(feature_cols), root.label_names
    for name in names:
        if name not in root.frame.columns:
            raise missing_column(name, root.frame.columns)
    if not names or set(labels) & set(names):
        raise SplitError(
            f"feature_cols must name at least one column, and not the label {show_some(labels)}, "
            f"which would leak. It names {show_some(names)}."
        )
    single = isinstance(feature_cols, Hashable) and names == [feature_cols]
    return attrs.evolve(root, feature_cols=names[0] if single else pd.Index(names))


def _snapshot_features(X: Any) -> Any:
    if isinstance(X, pd.DataFrame) or hasattr(X, "to_pandas"):
        return _check_frame(X)
    if isinstance(X, pd.Series):
        return X.copy(deep=_DEEP)
    if sparse.issparse(X):
        return X.copy() if X.format in ("csr", "csc") else X.tocsr(copy=True)
    if isinstance(X, list | tuple):
        return list(X)
    features = np.array(X, subok=np.ma.isMaskedArray(X))
    if features.ndim == 0:
        raise SplitError(
            f"X must be an array, a sparse matrix, a frame or a list, not a {type(X).__name__}."
        )
    return features


def count_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def as_column(name: Hashable, values: Any, n_rows: int) -> Series:
    """One value a row, under a default index."""
    values = as_pandas(values)
    if getattr(values, "ndim", 1) == 2 and values.shape[1] == 1:
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else np.ravel(values)
    if (
        not pd.api.types.is_list_like(values, allow_sets=False)
        or isinstance(values, Mapping)
        or getattr(values, "ndim", 1) != 1
    ):
        raise SplitError(f"{name!r} must hold one value for each row: pass a list or a 1-D array.")
    column: Series = pd.Series(values, name=name, copy=True).reset_index(drop=True)
    if (
        not hasattr(values, "dtype")
        and column.dtype == float
        and column.abs().max() > EXACT_IN_FLOAT
    ):
        # One None turns a list of large IDs into floats, which would merge them.
        column = pd.Series(
            pd.array(values.to_pylist() if hasattr(values, "to_pylist") else values), name=name
        )
    if len(column) != n_rows:
        raise SplitError(f"{name!r} has {len(column):,} values, but X has {n_rows:,} rows.")
    return column


def _shared_index(inputs: Mapping[str, Any], n_rows: int) -> "pd.Index[Any]":
    indexed = [(k, v.index) for k, v in inputs.items() if isinstance(v, pd.Series | pd.DataFrame)]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise SplitError(
                f"The indexes of {indexed[0][0]!r} and {name!r} disagree, so their rows may not "
                "match. Align them with .loc, or pass .to_numpy() to pair rows by position."
            )
    return indexed[0][1].copy() if indexed else pd.RangeIndex(n_rows)


def _by_column(matrix: Array) -> Array:
    """The transpose, copied in blocks that fit the processor's cache."""
    return np.hstack([block.T.copy() for block in np.array_split(matrix, len(matrix) // 2000 + 1)])


def label_table(y: Any, n_rows: int, name: str = "label") -> dict[Any, Series]:
    """`y` as named columns: `name` for one label, and `name_0`, `name_1`, ... for a matrix."""
    y = y.toarray() if sparse.issparse(y) else as_pandas(y)
    nested = isinstance(y, list) and all(isinstance(row, list | np.ndarray) for row in y)
    if nested and len(set(map(len, y))) == 1:
        y = np.array(y)
    if isinstance(y, np.ndarray) and y.dtype.names:
        given = {field: y[field] for field in y.dtype.names}
    elif getattr(y, "ndim", 1) != 2 or y.shape[1] < 2:
        given = {name: y}
    elif isinstance(y, pd.DataFrame):
        given = dict(_check_frame(y).items())
    else:
        given = {f"{name}_{i}": column for i, column in enumerate(_by_column(np.asarray(y)))}
    return {key: as_column(key, values, n_rows) for key, values in given.items()}


def root_from_arrays(X: Any, y: Any, columns: Mapping[str, Any]) -> Root:
    foreign = not isinstance(X, pd.DataFrame | pd.Series)  # Then it has no index to compare.
    features = _snapshot_features(as_pandas(X))
    n_rows = count_rows(features)
    labels = {} if y is None else label_table(y, n_rows)
    if twice := [name for name in columns if name in labels]:
        raise SplitError(f"Both y and {twice[0]}= give the labels. Pass only y.")
    facts = labels | {name: as_column(name, values, n_rows) for name, values in columns.items()}
    index = _shared_index({"X": None if foreign else X, "y": y, **columns}, n_rows)
    frame = pd.DataFrame(facts, index=pd.RangeIndex(n_rows))
    feature_cols = None
    if isinstance(features, pd.DataFrame):
        named = features.reset_index(drop=True)
        for name in (*(labels or ["label"]), *columns):
            is_label = name in labels or name == "label"
            if name in named and (is_label or not named[name].equals(frame[name])):
                raise SplitError(
                    f"X has a column {name!r}, a name that is taken by "
                    f"{'the labels' if is_label else name + '='}. Rename or drop it."
                )
        frame = pd.concat([named, frame.drop(columns=list(named), errors="ignore")], axis=1)
        features, feature_cols = None, named.columns
    root = Root(_check_frame(frame.set_axis(index)), "label", features, feature_cols)
    structured = isinstance(y, np.ndarray) and y.dtype.names is not None
    return attrs.evolve(_with_labels(root, list(labels) or "label"), structured=structured)

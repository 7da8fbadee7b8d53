"""The one snapshot of the user's data that a family of slices shares."""

from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd
from scipy import sparse

from eval_toolkit._base.arguments import as_names
from eval_toolkit._data.columns import Array, Series, missing_column
from eval_toolkit.errors import SplitError, show_some

# From pandas 3 on, a shallow copy is copied when either side is written to.
_DEEP = int(pd.__version__.split(".")[0]) < 3


@attrs.frozen(eq=False)
class Root:
    """`frame` has the named columns. The features are `feature_cols` of it, or else `X`."""

    frame: pd.DataFrame
    label_col: Hashable
    X: Any = None
    feature_cols: Any = None  # One name, or an Index of names.

    @cached_property
    def features(self) -> Any:
        """What a model is given, or None. It is not pickled, so workers get each column once."""
        if not isinstance(self.feature_cols, pd.Index):
            return self.X if self.feature_cols is None else self.frame[self.feature_cols]
        features = self.frame[self.feature_cols]
        features.columns = self.feature_cols
        return features

    @cached_property
    def numeric_labels(self) -> Array | None:
        """The labels, if they are plain numbers with none missing, which need no more checks."""
        labels = self.frame.get(self.label_col)
        if not isinstance(labels, pd.Series) or not isinstance(labels.dtype, np.dtype):
            return None
        return labels.to_numpy() if labels.dtype.kind in "biuf" and not labels.hasnans else None

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def has_label(self) -> bool:
        return self.label_col in self.frame.columns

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
            raise SplitError(
                "The slice has no features. They are never guessed, since a site or ID column "
                f"would leak: pass feature_cols= from {show_some(self.frame.columns, 40)}."
            )

    def take_features(self, rows: Array) -> Any:
        self.check_features()
        if isinstance(self.features, pd.DataFrame | pd.Series):
            return self.features.take(rows)
        if isinstance(self.features, list):
            return [self.features[row] for row in rows.tolist()]
        return self.features[rows]


def _check_frame(df: object) -> pd.DataFrame:
    if not isinstance(df, pd.DataFrame):
        kind = f"{type(df).__module__.split('.')[0]}.{type(df).__name__}"
        remedy = ".to_pandas()" if hasattr(df, "to_pandas") else "EvalSlice.from_arrays(X, y)"
        raise SplitError(f"Expected a pandas DataFrame, but got a {kind}. Use {remedy}.")
    if len(df) == 0:
        raise SplitError("The data is empty: it has no rows. Check how it was loaded or filtered.")
    if df.columns.has_duplicates:
        repeated = df.columns[df.columns.duplicated()].unique()
        raise SplitError(
            f"The frame has duplicate column names: {show_some(repeated)}. Rename or drop them."
        )
    return df.copy(deep=_DEEP)


def root_from_frame(
    df: pd.DataFrame, label_col: Hashable, feature_cols: Hashable | Iterable[Hashable]
) -> Root:
    root = Root(_check_frame(df), label_col)
    if feature_cols is None:
        return root
    names = as_names(feature_cols)
    for name in names:
        if name not in root.frame.columns:
            raise missing_column(name, root.frame.columns)
    if not names or label_col in names:
        raise SplitError(
            f"feature_cols must name at least one column, and not the label {label_col!r}, "
            f"which would leak. It names {show_some(names)}."
        )
    single = isinstance(feature_cols, str) or not isinstance(feature_cols, Iterable)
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
    if getattr(values, "ndim", 1) == 2 and values.shape[1] == 1:
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else np.ravel(values)
    if (
        not pd.api.types.is_list_like(values, allow_sets=False)
        or isinstance(values, Mapping)
        or getattr(values, "ndim", 1) != 1
    ):
        raise SplitError(f"{name!r} must hold one value for each row: pass a list or a 1-D array.")
    column: Series = pd.Series(values, name=name, copy=True).reset_index(drop=True)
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


def root_from_arrays(X: Any, y: Any, columns: Mapping[str, Any]) -> Root:
    features = _snapshot_features(X)
    n_rows = count_rows(features)
    if y is not None and "label" in columns:
        raise SplitError("Both y and label= give the labels. Pass only y.")
    given = dict(columns) if y is None else {"label": y, **columns}
    facts = {name: as_column(name, values, n_rows) for name, values in given.items()}
    index = _shared_index({"X": X, "y": y, **columns}, n_rows)
    frame = pd.DataFrame(facts, index=pd.RangeIndex(n_rows))
    feature_cols = None
    if isinstance(features, pd.DataFrame):
        named = features.reset_index(drop=True)
        for name in ("label", *columns):
            if name in named and (name == "label" or not named[name].equals(frame[name])):
                raise SplitError(
                    f"X has a column {name!r}, a name that is taken by "
                    f"{'the labels' if name == 'label' else name + '='}. Rename or drop it."
                )
        frame = pd.concat([named, frame.drop(columns=list(named), errors="ignore")], axis=1)
        features, feature_cols = None, named.columns
    return Root(_check_frame(frame.set_axis(index)), "label", features, feature_cols)

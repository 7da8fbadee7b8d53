"""Our splitters and folds in the form that scikit-learn's `cv=` takes."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import Any

import attrs
import pandas as pd

from eval_toolkit._base.arguments import check_two_parts
from eval_toolkit._data.columns import Array, MissingColumnError, Series, factorize
from eval_toolkit._data.root import Root, as_column, count_rows
from eval_toolkit.errors import SplitError, show_some, warn
from eval_toolkit.folds import Fold, each_fold, part_of, show_tags
from eval_toolkit.slices import EvalSlice, check_distinct_rows, check_slice, positions_in, slice_of


def _positions(fold: Fold, data: EvalSlice, parts: tuple[str, str] | None) -> tuple[Array, Array]:
    if parts is None and set(fold) != {"train", "test"}:
        raise SplitError(
            f"scikit-learn takes two parts, but the fold has {show_some(fold)}. "
            "Choose two with as_cv(folds, data, parts=('train', 'val'))."
        )
    names = parts or ("train", "test")
    pair = [positions_in(data, part_of(fold, name)) for name in names]
    for name, positions in zip(names, pair, strict=True):
        if outside := int((positions < 0).sum()):
            raise SplitError(
                f"{outside:,} row(s) of part {name!r} in the fold ({show_tags(fold.tags)}) are "
                f"outside the slice {data.name!r}. Pass a slice that the folds were made from."
            )
    return pair[0], pair[1]


def as_cv(
    folds: Iterable[Fold], data: EvalSlice, *, parts: tuple[str, str] | None = None
) -> list[tuple[Array, Array]]:
    """Composed folds as pairs of positions, for `cv=` in scikit-learn.

    Args:
        folds: Folds whose rows all lie in `data`.
        data: The slice that the search will be fitted on. Positions count within it.
        parts: The parts to fit and to score. Needed unless they are just train and test.

    Examples:
        >>> data = EvalSlice.from_arrays([[0], [1], [2], [3], [4]]).take([2, 3, 4])
        >>> as_cv([Fold.hold_out(data, [False, True, False])], data)
        [(array([0, 2]), array([1]))]
    """
    check_distinct_rows(check_slice(data))
    if parts is not None:
        check_two_parts("parts", parts)
    return [_positions(fold, data, parts) for fold in each_fold(folds)]


def _as_slice(X: Any, y: Any, columns: dict[Hashable, Series]) -> EvalSlice:
    """Rows pair by position here, as everywhere in scikit-learn, and `X` is not copied."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if hasattr(X, "tocsr"):
        X = X.tocsr()
    n_rows = count_rows(X)
    frame = X.copy(deep=False) if isinstance(X, pd.DataFrame) else pd.DataFrame(index=range(n_rows))
    label_col = "label"
    while y is not None and label_col in frame:
        label_col += "_"
    # Labels with several columns are fine for a splitter that does not read them.
    if y is not None and getattr(y, "shape", ())[1:] in ((), (1,)):
        columns = {label_col: as_column("y", y, n_rows), **columns}
    for name, column in columns.items():
        frame[name] = column.array
    return slice_of(Root(frame, label_col, list(X) if isinstance(X, tuple) else X), None, "X")


def _named_columns(splitter: Any) -> Iterator[Hashable]:
    for field in attrs.fields(type(splitter)) if attrs.has(type(splitter)) else ():
        value = getattr(splitter, field.name)
        if hasattr(value, "iter_folds"):
            yield from _named_columns(value)
        elif isinstance(value, str) or field.name.endswith("_col"):
            yield value


def _repeats_a_column(groups: Series, splitter: Any, X: Any) -> bool:
    codes = factorize(groups).codes
    return any(
        name in getattr(X, "columns", ()) and (factorize(pd.Series(X[name])).codes == codes).all()
        for name in _named_columns(splitter)
    )


def split_arrays(
    splitter: Any, X: Any, y: Any, groups: Any, *, warn_unused: bool
) -> Iterator[tuple[Array, Array]]:
    def start(columns: dict[Hashable, Series]) -> tuple[EvalSlice, Iterator[Fold]]:
        data = _as_slice(X, y, columns)
        folds = each_fold(splitter.iter_folds(data))
        return data, chain([next(folds)], folds)

    if isinstance(X, EvalSlice):
        raise SplitError("split() takes arrays, for scikit-learn. For a slice, use iter_folds().")
    if groups is not None:
        groups = as_column("groups", groups, count_rows(X))
    try:
        data, folds = start({})
    except (MissingColumnError, KeyError) as error:
        # A user's splitter does not declare its columns, so asking is the way to learn the name.
        name = error.column if isinstance(error, MissingColumnError) else error.args[0]
        if groups is None:
            raise SplitError(
                f"{type(splitter).__name__} needs the column {name!r}. "
                "Pass X as a frame that has it, or pass its values as groups=."
            ) from error
        data, folds = start({name: groups})
    else:
        if warn_unused and groups is not None and not _repeats_a_column(groups, splitter, X):
            warn(
                f"groups is ignored: {type(splitter).__name__} needs no column that X lacks. To "
                "keep groups apart, use a source-disjoint splitter whose source_col is not in X."
            )
    for fold in folds:
        yield _positions(fold, data, None)

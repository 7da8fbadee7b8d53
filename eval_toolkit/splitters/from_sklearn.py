"""A scikit-learn splitter as one of ours."""

import copy
from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np
from sklearn import model_selection as sk

from eval_toolkit.core.arguments import is_whole
from eval_toolkit.core.columns import encode, plain
from eval_toolkit.core.design import Design
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.folds import Fold, check_parts
from eval_toolkit.core.partitions import with_partitions
from eval_toolkit.core.slices import EvalSlice, root_of, single_label
from eval_toolkit.core.values import native
from eval_toolkit.extend import check_data, read_sources
from eval_toolkit.splitters._options import check_fold_count, in_force
from eval_toolkit.splitters.base import BuiltInSplitter

_ROW_K_FOLDS = (sk.KFold, sk.StratifiedKFold, sk.RepeatedKFold, sk.RepeatedStratifiedKFold)
# The kind and scheme of scikit-learn's own splitters. A subclass may do anything.
_DESIGNS: dict[type, tuple[str, str | None]] = {
    **dict.fromkeys(_ROW_K_FOLDS, ("rows", "k-fold")),
    **dict.fromkeys((sk.ShuffleSplit, sk.StratifiedShuffleSplit), ("rows", "ratio")),
    **dict.fromkeys((sk.GroupKFold, sk.StratifiedGroupKFold), ("sources", "k-fold")),
    sk.GroupShuffleSplit: ("sources", "ratio"),
    sk.LeaveOneOut: ("rows", "leave-one-out"),
    sk.LeavePOut: ("rows", None),
    sk.LeaveOneGroupOut: ("sources", "leave-one-out"),
    sk.LeavePGroupsOut: ("sources", None),
    sk.TimeSeriesSplit: ("time", "walk-forward"),
}


def kind_of_cv(cv: Any) -> str:
    return _DESIGNS.get(type(cv), ("unknown", None))[0]


def _check_cv(cv: Any) -> Any:
    if isinstance(cv, type) or not (hasattr(cv, "split") and hasattr(cv, "get_n_splits")):
        raise SplitError(f"cv={show(cv)} must be a scikit-learn splitter, such as KFold(5).")
    shuffles = getattr(cv, "shuffle", hasattr(cv, "random_state"))
    if shuffles and not is_whole(getattr(cv, "random_state", None)):
        raise SplitError(
            f"{type(cv).__name__} shuffles without a fixed seed, so its folds would change "
            "between calls. Give it an integer random_state."
        )
    return copy.deepcopy(cv)


@attrs.frozen
class SklearnSplitter(BuiltInSplitter):
    """Wrap a scikit-learn splitter, so that it yields `Fold` objects. Tag: `fold`.

    The folds are scikit-learn's, so they can change with its version. Folds of scikit-learn's
    own classes get the matching design. Those of any other class have the design `unknown`.

    Args:
        cv: The splitter. If it shuffles, it needs an integer `random_state`.
        groups_col: The column to pass to it as `groups`.

    Raises:
        SplitError: If it has no fixed seed, cannot split the data, or puts a row on both sides.

    Examples:
        >>> from sklearn.model_selection import TimeSeriesSplit
        >>> data = EvalSlice.from_arrays(np.zeros((6, 1)))
        >>> list(SklearnSplitter(TimeSeriesSplit(2)).iter_folds(data))
        [Fold(train: 2, test: 2 | fold=0), Fold(train: 4, test: 2 | fold=1)]
    """

    cv: Any = attrs.field(converter=_check_cv)
    groups_col: Hashable = attrs.field(default=None, kw_only=True)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        return with_partitions(self._split(data))

    def _design(self, n_folds: int) -> Design:
        kind, scheme = _DESIGNS.get(type(self.cv), ("unknown", None))
        n_repeats = n_folds if scheme == "ratio" else getattr(self.cv, "n_repeats", 1)
        settings = {"cv": type(self.cv).__name__}
        if kind == "time":
            settings |= {"gap": self.cv.gap, "window": self.cv.max_train_size}
        return Design(kind, columns=self.needed_columns() if kind == "sources" else []).stamped(
            scheme=scheme,
            k=None if scheme in (None, "ratio") else n_folds // n_repeats,
            n_repeats=n_repeats,
            seed=native(getattr(self.cv, "random_state", None)) if scheme else None,
            settings=in_force(**settings),
        )

    def _split(self, data: EvalSlice) -> Iterator[Fold]:
        data = check_data(data)
        name, kind, root = type(self.cv).__name__, kind_of_cv(self.cv), root_of(data)
        if "Stratified" in name and (kind != "unknown" or not root.label_cols):
            encode(single_label(data, name))
        X = np.empty((len(data), 0)) if root.features is None else data.X
        y = None
        if root.has_label:
            y = np.asarray(data.y if root.label_cols else plain(data.y))
        groups = None if self.groups_col is None else read_sources(data, self.groups_col).codes
        try:
            n_folds = int(self.cv.get_n_splits(X, y, groups))
            check_fold_count(n_folds, name, "Ask it for fewer.")
            design = self._design(n_folds)
            for number, (train, test) in enumerate(self.cv.split(X, y, groups)):
                parts = {"train": np.sort(train), "test": np.sort(test)}
                fold = Fold({k: data.take(rows, k) for k, rows in parts.items()}, {"fold": number})
                check_parts(fold, f"Ask {name} for fewer folds.")
                if np.isin(test, train).any():
                    raise SplitError(f"{name} puts rows in both train and test of fold {number}.")
                yield fold.with_design(test=design)
        except SplitError:
            raise
        except ValueError as error:
            hint = " Pass groups_col=." if groups is None and "groups" in str(error) else ""
            raise SplitError(f"{name} cannot split this data: {error}{hint}") from error

    def fold_count(self) -> int | None:
        try:
            return int(self.cv.get_n_splits())
        except (TypeError, ValueError):
            return None

"""The base class of all splitters."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

from eval_toolkit._data.columns import Array
from eval_toolkit.errors import SplitError
from eval_toolkit.folds import Fold
from eval_toolkit.slices import EvalSlice, check_distinct_rows, check_slice
from eval_toolkit.splitters.to_sklearn import split_arrays


class Splitter(ABC):
    """Subclass this as a frozen attrs class and write `iter_folds`.

    The subclass composes with `Fold.refine` and `CrossedSplitter`, and works as `cv=` in
    scikit-learn. `eval_toolkit.testing.check_splitter` tests that it keeps the promises.

    Examples:
        >>> import attrs
        >>> @attrs.frozen
        ... class LeaveOneYearOut(Splitter):
        ...     year_col: str
        ...
        ...     def iter_folds(self, data):
        ...         years = data.column(self.year_col)
        ...         for year in sorted(years.unique()):
        ...             yield Fold.hold_out(data, years == year, year=year)
        >>> pairs = LeaveOneYearOut("year").split([[0], [1], [2]], groups=[2020, 2021, 2021])
        >>> [test.tolist() for train, test in pairs]
        [[0], [1, 2]]
    """

    __slots__ = ()

    @abstractmethod
    def iter_folds(self, data: EvalSlice) -> Iterator[Fold]:
        """Yield the folds of `data`: the same ones on every call.

        Parts never overlap, are never empty, and list their rows in the order of `data`.
        """

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield train and test positions, as scikit-learn asks of `cv=`.

        Columns come from `X` if it is a frame that has them. `groups` stands in for one source
        or time column that `X` lacks; if it goes unused, there is a warning.
        """
        return split_arrays(self, X, y, groups, warn_unused=True)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds. The data is needed only if the number depends on it."""
        if (count := self._fold_count()) is not None:
            return count
        if X is None and groups is None:
            raise SplitError(
                f"The number of folds of {type(self).__name__} depends on the data. Pass X."
            )
        rows = [None] * len(groups) if X is None else X
        return sum(1 for _ in split_arrays(self, rows, y, groups, warn_unused=False))

    def get_metadata_routing(self) -> Any:
        """Request `groups` when scikit-learn's metadata routing is on."""
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request

    def _fold_count(self) -> int | None:
        """The number of folds, if the arguments alone decide it."""
        return None


def check_data(data: EvalSlice) -> None:
    if not len(check_slice(data)):
        raise SplitError(f"Slice {data.name!r} is empty: it has no rows to split.")
    check_distinct_rows(data)


def fold_from_codes(
    data: EvalSlice, part_of_row: Array, names: Iterable[str], **tags: Hashable
) -> Fold:
    return Fold({name: data.where(part_of_row == i, name) for i, name in enumerate(names)}, tags)

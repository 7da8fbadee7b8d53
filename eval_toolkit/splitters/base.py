"""The base class of all splitters, and what the built-in ones add to it."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold
from eval_toolkit.splitters.to_sklearn import split_arrays


class Splitter(ABC):
    """The base class of all splitters. To write one, subclass it and define `iter_folds`.

    Make the subclass a frozen attrs class. It then works with `Fold.refine` and `CrossedSplitter`,
    and as `cv=` in scikit-learn. Build it from the helpers in `eval_toolkit.extend`, and test it
    with `eval_toolkit.testing.check_splitter`.

    Examples:
        >>> import attrs
        >>> from eval_toolkit import Design, extend
        >>> @attrs.frozen
        ... class LeaveOneYearOut(Splitter):
        ...     year_col: str
        ...
        ...     def needed_columns(self):
        ...         return [self.year_col]
        ...
        ...     def iter_folds(self, data):
        ...         data = extend.check_data(data)
        ...         years = extend.read_sources(data, self.year_col)
        ...         design = Design("sources", columns=[self.year_col])
        ...         for code, year in enumerate(years.names):
        ...             fold = Fold.hold_out(data, years.codes == code, year=year)
        ...             yield fold.with_design(test=design)
        >>> pairs = LeaveOneYearOut("year").split([[0], [1], [2]], groups=[2020, 2021, 2021])
        >>> [test.tolist() for train, test in pairs]
        [[0], [1, 2]]
    """

    __slots__ = ()

    @abstractmethod
    def iter_folds(self, data: Any) -> Iterator[Fold]:
        """Yield the folds of `data`: the same ones on every call.

        Parts never overlap, are never empty, and list their rows in the order of `data`.

        Args:
            data: The slice to split. The built-in splitters also take a pandas, polars or Arrow
                table, as they would `EvalSlice(table)`.

        Returns:
            The folds, lazily.

        Raises:
            SplitError: Before the first fold, if the data cannot be split in this way.
        """

    def needed_columns(self) -> Sequence[Hashable] | None:
        """Declare the source, ID or time columns that `iter_folds` reads.

        Returns:
            Their names, so that scikit-learn's `groups` can stand in for one; None if undeclared.
        """
        return None

    def fold_count(self) -> int | None:
        """Declare the number of folds.

        Returns:
            The number, if the arguments alone decide it; otherwise None.
        """
        return None

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Yield train and test positions, as scikit-learn asks of `cv=`.

        Args:
            X: The features. Columns come from it if it is a frame that has them.
            y: The labels.
            groups: Stands in for one source or time column that `X` lacks. If the splitter has
                no use for it, it must keep the groups whole anyway.

        Returns:
            A pair of arrays for each fold, lazily.

        Raises:
            SplitError: If a column is missing, the folds have more than two parts, or they would
                divide groups that the splitter ignores.
        """
        return split_arrays(self, X, y, groups, check_groups=True)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds. The data is needed only if the number depends on it.

        Args:
            X: As for `split`.
            y: As for `split`.
            groups: As for `split`.

        Returns:
            The number.

        Raises:
            SplitError: If it depends on the data, and there is none.
        """
        if (count := self.fold_count()) is not None:
            return count
        if X is None and groups is None:
            raise SplitError(
                f"The number of folds of {type(self).__name__} depends on the data. Pass X."
            )
        rows = [None] * len(groups) if X is None else X
        return sum(1 for _ in split_arrays(self, rows, y, groups, check_groups=False))

    def get_metadata_routing(self) -> Any:
        """Request `groups` when scikit-learn's metadata routing is on.

        Returns:
            scikit-learn's `MetadataRequest`.
        """
        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request


class BuiltInSplitter(Splitter):
    """The built-in splitters name their arguments alike, so their declarations follow."""

    __slots__ = ()

    def needed_columns(self) -> list[Hashable]:
        arguments = ("source_col", "id_col", "groups_col", "time_col", "label_end_col")
        given = (getattr(self, argument, None) for argument in arguments)
        return [name for name in given if name is not None]

    def fold_count(self) -> int | None:
        k = getattr(self, "k", 1)
        return None if k is None else int(k * getattr(self, "n_repeats", 1))

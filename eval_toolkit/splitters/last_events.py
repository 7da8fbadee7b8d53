"""Each source's latest rows as the test set."""

from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np

from eval_toolkit.core.arguments import check_whole
from eval_toolkit.core.design import Design, holding_out
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold, masked_fold
from eval_toolkit.core.times import read_order, time_column
from eval_toolkit.extend import check_data, read_sources
from eval_toolkit.splitters._options import check_column, in_force
from eval_toolkit.splitters.algorithms.events import last_events
from eval_toolkit.splitters.base import BuiltInSplitter


@attrs.frozen
class LastEventsSplitter(BuiltInSplitter):
    """Test on each source's last rows, such as each user's last ratings. One fold, with no tags.

    The score is for the next events of sources that the model knows, and its interval treats the
    sources as clusters. Training holds other sources' later rows, so a model can learn what became
    popular afterwards. To rule that out, split by date with `TimeRatioSplitter`.

    Rows of a source that have the same time stay together, in the later part.

    Args:
        source_col: The column of sources, such as users.
        time_col: The column with each row's time.
        n: How many of each source's last rows are `test`.
        n_val: How many rows before those are `val`.
        min_train: A source that would keep fewer rows than this in `train` stays there whole.

    Raises:
        SplitError: If a column is missing or has missing values, or no source has enough rows.

    Examples:
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 6, user=list("aaabbc"), t=[1, 3, 2, 8, 9, 5])
        >>> (fold,) = LastEventsSplitter("user", "t").iter_folds(data)
        >>> fold["train"].rows.tolist(), fold["test"].rows.tolist()
        ([0, 2, 3, 5], [1, 4])
    """

    source_col: Hashable = attrs.field(converter=check_column)
    time_col: Hashable = attrs.field(converter=check_column)
    n: int = 1
    n_val: int = attrs.field(default=0, kw_only=True)
    min_train: int = attrs.field(default=1, kw_only=True)

    def __attrs_post_init__(self) -> None:
        for name, least in (("n", 1), ("n_val", 0), ("min_train", 1)):
            check_whole(name, getattr(self, name), least)
        if self.source_col == self.time_col:
            raise SplitError(
                f"source_col and time_col are both {self.time_col!r}. Name two columns."
            )

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        sources = read_sources(data, self.source_col)
        times = read_order(time_column(data, self.time_col))
        sizes = {"val": self.n_val, "test": self.n} if self.n_val else {"test": self.n}
        parts = last_events(sources.codes, times, list(sizes.values()), self.min_train)
        if not parts.any():
            raise SplitError(
                f"No source of column {self.source_col!r} has enough rows at distinct times of "
                f"{self.time_col!r} for n={self.n}, n_val={self.n_val} and "
                f"min_train={self.min_train}. Lower those, or check the two columns."
            )
        design = Design("last_events", columns=self.needed_columns(), n_units=len(sources.names))
        settings = in_force(n=self.n, n_val=self.n_val, min_train=self.min_train)
        is_tested = np.bincount(sources.codes[parts > 0], minlength=len(sources.names)) > 0
        design = design.stamped(scheme="last events", settings=settings)
        masks = {name: parts == number for number, name in enumerate(["train", *sizes])}
        yield masked_fold(data, masks, {}, holding_out(design, sources.names, is_tested))

"""K-fold in time, with purging and an embargo."""

import math
from collections.abc import Hashable, Iterator
from itertools import combinations, count
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import check_probability, check_whole
from eval_toolkit.core.durations import Duration
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold, masked_fold
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.core.spans import Spans
from eval_toolkit.extend import check_data
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._periods import TimeSplitter
from eval_toolkit.splitters.algorithms.timeline import Period, clear_of, cut_time, with_embargo

MAX_PATH_LINES = 100_000_000


@attrs.frozen
class PurgedKFoldSplitter(TimeSplitter):
    """K-fold over blocks of time, without training labels that overlap the test. Tag: `fold`.

    The blocks hold about equal numbers of rows, and rows with the same time share a block. A test
    block reaches from its first time to the latest end of its labels, plus the embargo. Every
    other row whose label touches that stretch is dropped, which is called purging. Training rows
    come from before and after the test block. To use only the past, see `WalkForwardSplitter`.

    Args:
        time_col: The column with each row's time, at which its label starts.
        k: The number of blocks.
        horizon: How far ahead each label looks: a number, or for dates text such as `"7D"` or
            `"P3M"`. Pass 0 if a label is known at its row's time.
        label_end_col: A column with each label's end time. Give either this or `horizon`.
        embargo: A further duration to drop after each test block, for features that look back.
        embargo_share: The embargo as a share of all distinct times, rounded up. If both
            embargoes are given, the longer applies.
        n_test_blocks: Above 1, every combination of that many blocks is a fold.

    Raises:
        SplitError: If a duration does not suit the times, there are too few distinct times, or
            purging leaves nothing to train on.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 20, t=range(20))
        >>> fold = list(PurgedKFoldSplitter("t", k=5, horizon=2, embargo=1).iter_folds(data))[2]
        >>> fold["test"].rows.tolist(), fold["train"].rows.tolist()
        ([8, 9, 10, 11], [0, 1, 2, 3, 4, 5, 15, 16, 17, 18, 19])
    """

    k: int = attrs.field(default=5, converter=options.check_k)
    horizon: Duration | None = attrs.field(default=None, kw_only=True)
    label_end_col: Hashable = attrs.field(default=None, kw_only=True)
    embargo: Duration = attrs.field(default=0, kw_only=True)
    embargo_share: float = attrs.field(default=0, kw_only=True)
    n_test_blocks: int = attrs.field(default=1, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.embargo_share != 0:
            check_probability("embargo_share", self.embargo_share, 0.01)
        if check_whole("n_test_blocks", self.n_test_blocks, 1) >= self.k:
            raise SplitError(
                f"n_test_blocks={self.n_test_blocks} must be below k={self.k}, "
                "so that a block is left to train on."
            )
        request = f"k={self.k} with n_test_blocks={self.n_test_blocks}"
        options.check_fold_count(self.fold_count(), request, "Lower either.")

    def _split(self, data: EvalSlice, spans: Spans) -> Iterator[Fold]:
        periods = self._cut(spans)
        windows = with_embargo(spans, periods, self.embargo_share)
        self._check_training_rows(spans, windows)
        several = self.n_test_blocks if self.n_test_blocks > 1 else None
        for fold, blocks in enumerate(combinations(range(self.k), self.n_test_blocks)):
            train = clear_of(spans, [windows[block] for block in blocks])
            test = np.logical_or.reduce([periods[block].holds(spans.start) for block in blocks])
            tested = Period(periods[blocks[0]].first, periods[blocks[-1]].last)
            design = self._design(spans, tested, "purged k-fold", n_test_blocks=several)
            yield masked_fold(data, {"train": train, "test": test}, {"fold": fold}, design)

    def paths(self, data: Any) -> pd.DataFrame:
        """The backtest paths of the combinatorial folds (López de Prado 2018).

        A path predicts every row once. Path j takes each block from the jth fold that tests it.

        Args:
            data: The slice that was split.

        Returns:
            `fold, row, path`, with a line for each test row of each fold. Merge it with the
            predictions on `fold` and `row`.

        Raises:
            SplitError: If that would be more than 100,000,000 lines.

        Examples:
            >>> data = EvalSlice.from_arrays([[0]] * 3, t=range(3))
            >>> paths = PurgedKFoldSplitter("t", k=3, horizon=0, n_test_blocks=2).paths(data)
            >>> paths.pivot(index="path", columns="row", values="fold").values.tolist()
            [[0, 0, 1], [1, 2, 2]]
        """
        data = check_data(data)
        spans = self._read_spans(data)
        if (lines := len(data) * math.comb(self.k - 1, self.n_test_blocks - 1)) > MAX_PATH_LINES:
            raise SplitError(
                f"The paths would take {lines:,} lines, above the limit of {MAX_PATH_LINES:,}. "
                "Lower k or n_test_blocks."
            )
        rows = [data.rows[period.holds(spans.start)] for period in self._cut(spans)]
        next_path, pieces = [count() for _ in rows], []
        for fold, blocks in enumerate(combinations(range(self.k), self.n_test_blocks)):
            pieces += [np.broadcast_arrays(fold, rows[b], next(next_path[b])) for b in blocks]
        return pd.DataFrame(np.hstack(pieces).T, columns=["fold", "row", "path"])

    def _cut(self, spans: Spans) -> list[Period]:
        return cut_time(spans.start, [1] * self.k, f"k={self.k}", self.time_col)

    def _check_training_rows(self, spans: Spans, windows: list[Period]) -> None:
        first_end, last_start = spans.end.min(), spans.start.max()
        for fold, closed in enumerate(combinations(windows, self.n_test_blocks)):
            # A row before all windows or after them settles most folds without a pass over rows.
            if first_end < closed[0].first or last_start > max(last for _, last in closed):
                continue
            if not clear_of(spans, closed).any():
                raise SplitError(
                    f"Purging leaves fold {fold} with no training rows. "
                    "Shorten the labels or the embargo, or raise k."
                )

    def fold_count(self) -> int:
        return math.comb(self.k, self.n_test_blocks)

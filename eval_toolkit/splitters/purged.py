"""K-fold in time, with purging and an embargo."""

import math
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Any

import attrs
import numpy as np

from eval_toolkit._base.arguments import check_probability, check_whole
from eval_toolkit._data.columns import Array
from eval_toolkit._data.times import Duration, Spans, check_label_span, read_duration, read_spans
from eval_toolkit.errors import SplitError
from eval_toolkit.folds import Fold
from eval_toolkit.slices import EvalSlice
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters.algorithms.timeline import Timeline
from eval_toolkit.splitters.base import Splitter, check_data


def closed_windows(
    spans: Spans, timeline: Timeline, embargo: float, embargo_times: int
) -> list[tuple[Any, Any]]:
    """For each block, the first and last time that no training label may touch."""
    windows = []
    for block in range(timeline.n_blocks):
        label_end = spans.end[timeline.in_block(block)].max()
        last = label_end + embargo
        if embargo_times:
            after = int(np.searchsorted(timeline.times, label_end, side="right"))
            last = max(last, timeline.times[min(after + embargo_times, len(timeline.times)) - 1])
        windows.append((timeline.first_time(block), last))
    return windows


def clear_of(spans: Spans, windows: Sequence[tuple[Any, Any]]) -> Array:
    """The rows whose labels touch none of the windows."""
    clear = np.ones(len(spans.start), dtype=bool)
    for first, last in windows:
        clear &= (spans.end < first) | (spans.start > last)
    return clear


@attrs.frozen
class PurgedKFoldSplitter(Splitter):
    """Contiguous test blocks in time, and no training label that overlaps one. Tag: `fold`.

    Blocks hold whole timestamps and are balanced by rows. A block closes the times from its first
    to the latest end of its labels, plus the embargo, and every other row whose label touches
    those times is dropped. Train lies on both sides of the test block; to train on the past
    alone, use `WalkForwardSplitter`.

    Args:
        time_col: When each row's label starts.
        k: The number of blocks.
        horizon: How long each label lasts: a number, or for dates a Timedelta or `"7D"`.
        label_end_col: When each label ends. Give exactly one of this and `horizon`.
        embargo: A further duration to drop after each test block.
        embargo_share: The embargo as a share of all distinct times, rounded up. If both
            embargoes are given, the longer applies.
        n_test_blocks: Above 1, every combination of that many blocks is a fold.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 20, t=range(20))
        >>> fold = list(PurgedKFoldSplitter("t", k=5, horizon=2, embargo=1).iter_folds(data))[2]
        >>> fold["test"].rows.tolist(), fold["train"].rows.tolist()
        ([8, 9, 10, 11], [0, 1, 2, 3, 4, 5, 15, 16, 17, 18, 19])
    """

    time_col: Hashable = attrs.field(converter=options.check_column)
    k: int = attrs.field(default=5, converter=options.check_k)
    horizon: Duration | None = attrs.field(default=None, kw_only=True)
    label_end_col: Hashable = attrs.field(default=None, kw_only=True)
    embargo: Duration = attrs.field(default=0, kw_only=True)
    embargo_share: float = attrs.field(default=0, kw_only=True)
    n_test_blocks: int = attrs.field(default=1, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_label_span(self.horizon, self.label_end_col)
        read_duration("embargo", self.embargo)
        if self.embargo_share != 0:
            check_probability("embargo_share", self.embargo_share, 0.01)
        if check_whole("n_test_blocks", self.n_test_blocks, 1) >= self.k:
            raise SplitError(
                f"n_test_blocks={self.n_test_blocks} must be below k={self.k}, "
                "so that a block is left to train on."
            )
        request = f"k={self.k} with n_test_blocks={self.n_test_blocks}"
        options.check_fold_count(self._fold_count(), request, "Lower either.")

    def iter_folds(self, data: EvalSlice) -> Iterator[Fold]:
        check_data(data)
        spans = read_spans(
            data.column, self.time_col, self.horizon, self.label_end_col, embargo=self.embargo
        )
        timeline = Timeline.cut(spans.start, [1] * self.k, f"k={self.k}", self.time_col)
        embargo_times = math.ceil(Fraction(str(self.embargo_share)) * len(timeline.times))
        windows = closed_windows(spans, timeline, spans.lengths["embargo"], embargo_times)
        self._check_training_rows(spans, windows)
        for fold, blocks in enumerate(combinations(range(self.k), self.n_test_blocks)):
            train = clear_of(spans, [windows[block] for block in blocks])
            test = np.logical_or.reduce([timeline.in_block(block) for block in blocks])
            parts = {"train": data.where(train, "train"), "test": data.where(test, "test")}
            yield Fold(parts, {"fold": fold})

    def _check_training_rows(self, spans: Spans, windows: list[tuple[Any, Any]]) -> None:
        first_end, last_start = spans.end.min(), spans.start.max()
        for fold, closed in enumerate(combinations(windows, self.n_test_blocks)):
            # A row before all windows or after them settles most folds without a pass over rows.
            if first_end < closed[0][0] or last_start > max(last for _, last in closed):
                continue
            if not clear_of(spans, closed).any():
                raise SplitError(
                    f"Purging leaves fold {fold} with no training rows. "
                    "Shorten the labels or the embargo, or raise k."
                )

    def _fold_count(self) -> int:
        return math.comb(self.k, self.n_test_blocks)

"""Splits that train on the past and test on what follows."""

from collections.abc import Hashable, Iterator

import attrs

from eval_toolkit.core.arguments import check_whole
from eval_toolkit.core.durations import Duration
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold, check_parts, masked_fold
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.core.spans import Spans
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._periods import TimeSplitter
from eval_toolkit.splitters.algorithms.timeline import cut_time, known_before


@attrs.frozen
class WalkForwardSplitter(TimeSplitter):
    """Train on the past and test on what follows, `k` times. Tag: `fold`.

    The rows are cut by time into `k + 1` blocks of about equal size. Each block but the first is
    tested in turn. Training rows whose labels reach into the test block are dropped.

    Args:
        time_col: The column with each row's time, at which its label starts.
        k: The number of folds.
        horizon: How far ahead each label looks: a number, or for dates text such as `"7D"` or
            `"P3M"`. Pass 0 if a label is known at its row's time.
        label_end_col: A column with each label's end time. Give either this or `horizon`.
        gap: Also drop training rows whose labels end within this long of the test block.
        window: Train only on rows that start at most this long before the gap.

    Raises:
        SplitError: If a duration does not suit the times, there are too few distinct times, or
            purging leaves nothing to train on.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 9, t=range(9))
        >>> for fold in WalkForwardSplitter("t", k=2, horizon=1).iter_folds(data):
        ...     print(fold["train"].rows, fold["test"].rows)
        [0 1] [3 4 5]
        [0 1 2 3 4] [6 7 8]
    """

    k: int = 5
    horizon: Duration | None = attrs.field(default=None, kw_only=True)
    label_end_col: Hashable = attrs.field(default=None, kw_only=True)
    gap: Duration = attrs.field(default=0, kw_only=True)
    window: Duration | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        options.check_fold_count(check_whole("k", self.k, 1), f"k={self.k}", "Lower k.")
        super().__attrs_post_init__()

    def _split(self, data: EvalSlice, spans: Spans) -> Iterator[Fold]:
        _, *periods = cut_time(spans.start, [1] * (self.k + 1), f"k={self.k}", self.time_col)
        for fold, period in enumerate(periods):
            if not known_before(spans, period.first).any():
                raise SplitError(
                    f"Purging leaves fold {fold} with no training rows. "
                    "Shorten the labels or the gap, widen the window, or lower k."
                )
        for fold, period in enumerate(periods):
            masks = {"train": known_before(spans, period.first), "test": period.holds(spans.start)}
            design = self._design(spans, period, "walk-forward")
            yield masked_fold(data, masks, {"fold": fold}, design)


@attrs.frozen
class TimeRatioSplitter(TimeSplitter):
    """One split in time: train is oldest, test is newest, other parts lie between. Tag: `ratio`.

    The cuts fall between whole timestamps, nearest to the ratio. Then each part loses the rows
    whose labels reach the next part, so the earlier parts end up below their shares.

    Args:
        time_col: The column with each row's time, at which its label starts.
        ratio: The train share, or a mapping such as `{"train": 0.7, "val": 0.1, "test": 0.2}`.
        horizon: How far ahead each label looks: a number, or for dates text such as `"7D"` or
            `"P3M"`. Pass 0 if a label is known at its row's time.
        label_end_col: A column with each label's end time. Give either this or `horizon`.
        gap: Also drop rows whose labels end within this long of the next part.

    Raises:
        SplitError: If a duration does not suit the times, there are too few distinct times, or
            purging leaves nothing to train on.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 10, t=range(10))
        >>> (fold,) = TimeRatioSplitter("t", 0.7, horizon=2).iter_folds(data)
        >>> fold["train"].rows.tolist(), fold["test"].rows.tolist()
        ([0, 1, 2, 3, 4], [7, 8, 9])
    """

    ratio: options.Ratio = attrs.field(default=0.8, converter=options.check_ratio)
    horizon: Duration | None = attrs.field(default=None, kw_only=True)
    label_end_col: Hashable = attrs.field(default=None, kw_only=True)
    gap: Duration = attrs.field(default=0, kw_only=True)

    def _split(self, data: EvalSlice, spans: Spans) -> Iterator[Fold]:
        given = options.part_sizes(len(data), self.ratio)
        names = sorted(given, key=lambda name: (name == "test") - (name == "train"))
        sizes = {name: given[name] for name in names}
        periods = cut_time(spans.start, list(sizes.values()), f"ratio={self.ratio}", self.time_col)
        masks = [period.holds(spans.start) for period in periods]
        options.warn_if_far(sizes, [int(mask.sum()) for mask in masks], "timestamps")
        ratio, designs = options.train_share(self.ratio), {}
        for before, name, period in zip(masks, names[1:], periods[1:], strict=False):
            before &= known_before(spans, period.first)
            designs[name] = self._design(spans, period, "time ratio", ratio=ratio)
        fold = masked_fold(data, dict(zip(names, masks, strict=True)), {"ratio": ratio}, designs)
        check_parts(fold, "Purging took them all: shorten the labels or the gap.")
        yield fold

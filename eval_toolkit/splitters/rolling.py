"""Forecast origins that follow the calendar."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import as_names
from eval_toolkit.core.clock import NAIVE, NUMBERS, ZONED, kind_of
from eval_toolkit.core.columns import ticks
from eval_toolkit.core.durations import Duration
from eval_toolkit.core.errors import SplitError, show_some, warn
from eval_toolkit.core.folds import Fold, masked_fold
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.core.spans import Spans
from eval_toolkit.core.times import read_times
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._periods import TimeSplitter
from eval_toolkit.splitters.algorithms.timeline import Period, known_before


def _check_cutoffs(cutoffs: Any) -> tuple[Any, ...] | None:
    return None if cutoffs is None else tuple(as_names(cutoffs))


def _read_cutoffs(cutoffs: tuple[Any, ...], spans: Spans, time_col: Hashable) -> list[Any]:
    times, clock = read_times(pd.Series(cutoffs, dtype=object, name="cutoffs")), spans.clock
    if (kind_of(times), clock.kind) == (NAIVE, ZONED):
        on_axis = clock.from_wall(pd.DatetimeIndex(times))
    elif kind_of(times) != clock.kind:
        raise SplitError(
            f"cutoffs holds {kind_of(times)}, but column {time_col!r} holds {clock.kind}. "
            "Convert one to match the other."
        )
    else:
        on_axis = times.to_numpy() if clock.kind == NUMBERS else ticks(times, clock.unit)
    return list(np.unique(on_axis))


@attrs.frozen
class RollingOriginSplitter(TimeSplitter):
    """At each cutoff, train on the past and test on the next period. Tags: `fold`, `cutoff`.

    A fold tests on the times from its cutoff up to, but not including, cutoff + `test_length`.
    A cutoff with no test rows is skipped, with one warning. A last period that the data does not
    fill is kept. Durations may follow the calendar, as `"P3M"` and `"5B"` do.

    Args:
        time_col: The column with each row's time, at which its label starts.
        test_length: How long each test period is.
        initial: The first cutoff lies this long after the first time.
        cutoffs: The cutoffs themselves. Give exactly one of this and `initial`. Dates without a
            time zone are read in the column's time zone.
        step: With `initial`, the nth cutoff lies n steps after the first, for as long as the data
            reaches it. By default `test_length`, and each period then ends where the next begins.
        window: Train only on rows that start at most this long before the gap.
        gap: Also drop training rows whose labels end within this long of the cutoff.
        horizon: How far ahead each label looks. Pass 0 if a label is known at its row's time.
        label_end_col: A column with each label's end time. Give either this or `horizon`.

    Raises:
        SplitError: If a duration does not suit the times, no cutoff has test rows, or one has
            nothing to train on.

    Examples:
        >>> days = pd.date_range("2024-01-01", "2024-04-10")
        >>> data = EvalSlice.from_arrays([[0]] * len(days), day=days)
        >>> splitter = RollingOriginSplitter("day", test_length="P1M", initial="P2M", horizon=0)
        >>> for fold in splitter.iter_folds(data):
        ...     print(fold.tags["cutoff"].date(), len(fold["train"]), len(fold["test"]))
        2024-03-01 60 31
        2024-04-01 91 10
    """

    test_length: Duration = attrs.field(kw_only=True)
    initial: Duration | None = attrs.field(default=None, kw_only=True)
    cutoffs: Iterable[Any] | None = attrs.field(
        default=None, converter=_check_cutoffs, kw_only=True
    )
    step: Duration | None = attrs.field(default=None, kw_only=True)
    window: Duration | None = attrs.field(default=None, kw_only=True)
    gap: Duration = attrs.field(default=0, kw_only=True)
    horizon: Duration | None = attrs.field(default=None, kw_only=True)
    label_end_col: Hashable = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if (self.initial is None) == (not self.cutoffs):
            raise SplitError(
                "Give exactly one of initial and cutoffs, to say where testing starts."
            )
        if self.cutoffs and self.step is not None:
            raise SplitError("step has no effect with cutoffs. Drop it, or give initial instead.")
        options.check_fold_count(len(list(self.cutoffs or ())), "cutoffs", "Give fewer.")

    def fold_count(self) -> None:
        return None

    def _durations(self) -> dict[str, Duration]:
        durations = super()._durations()
        return durations | {"step": durations.get("step", self.test_length)}

    def _split(self, data: EvalSlice, spans: Spans) -> Iterator[Fold]:
        periods = self._filled(spans, self._cutoffs_and_ends(spans))
        for cutoff, _ in periods:
            if not known_before(spans, cutoff - spans.slack).any():
                raise SplitError(
                    f"The cutoff {spans.clock.value(cutoff)} has no training rows. "
                    "Start later, shorten the labels or the gap, or widen the window."
                )
        for number, (cutoff, period) in enumerate(periods):
            train = known_before(spans, cutoff - spans.slack)
            masks = {"train": train, "test": period.holds(spans.start)}
            tags = {"fold": number, "cutoff": spans.clock.value(cutoff)}
            yield masked_fold(data, masks, tags, self._design(spans, period, "rolling origin"))

    def _cutoffs_and_ends(self, spans: Spans) -> list[tuple[Any, Any]]:
        def after(time: Any, duration: str, steps: int = 1) -> Any:
            return spans.clock.shift(time, spans.lengths[duration], steps, latest=False)

        if self.cutoffs:
            cutoffs = _read_cutoffs(tuple(self.cutoffs), spans, self.time_col)
            return [(cutoff, after(cutoff, "test_length")) for cutoff in cutoffs]
        # Each is reckoned from the first, so that a short month does not drag the rest back.
        first, last = after(spans.start.min(), "initial"), spans.start.max() + spans.slack
        typical = (after(first, "step", 2) - after(first, "step")).item()
        options.check_fold_count(int((last - first) // typical), "This step", "Lengthen it.")
        cutoffs = [first]
        while cutoffs[-1] <= last:
            cutoffs.append(after(first, "step", len(cutoffs)))
        if spans.lengths["step"] == spans.lengths["test_length"]:
            return list(pairwise(cutoffs))
        return [(cutoff, after(cutoff, "test_length")) for cutoff in cutoffs[:-1]]

    def _filled(self, spans: Spans, asked: list[tuple[Any, Any]]) -> list[tuple[Any, Period]]:
        """The cutoffs that have test rows, each with the period from the first to the last."""
        times = np.sort(spans.start)
        starts, ends = times.searchsorted(np.reshape(asked, (-1, 2)) - spans.slack).T
        if not len(filled := np.flatnonzero(starts < ends)):
            raise SplitError(
                f"No cutoff has test rows: column {self.time_col!r} runs from "
                f"{spans.clock.value(times[0])} to {spans.clock.value(times[-1])}. "
                "Shorten initial, or give cutoffs within that time."
            )
        if empty := [str(spans.clock.value(asked[i][0])) for i in np.flatnonzero(starts >= ends)]:
            warn(
                f"{len(empty):,} cutoff(s) without test rows are skipped: {show_some(empty, 4)}. "
                "Lengthen test_length, or give other cutoffs, to fill every period."
            )
        return [(asked[i][0], Period(times[starts[i]], times[ends[i] - 1])) for i in filled]

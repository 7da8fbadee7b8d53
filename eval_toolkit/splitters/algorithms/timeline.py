"""Cutting time into periods, and which rows may be trained on beside a period that is tested."""

import math
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.spans import Spans
from eval_toolkit.splitters.algorithms.allocation import cut_blocks


class Period(NamedTuple):
    """A stretch of time that includes both its ends."""

    first: Any
    last: Any

    def holds(self, times: Array) -> Array:
        return np.asarray((times >= self.first) & (times <= self.last))


def cut_time(times: Array, sizes: Sequence[int], request: str, time_col: Hashable) -> list[Period]:
    """Periods of whole timestamps, whose rows are about in the proportions of `sizes`."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < len(sizes):
        raise SplitError(
            f"{request} needs at least {len(sizes)} distinct times, but column {time_col!r} "
            f"has {len(distinct)}. Ask for fewer blocks, or use finer times."
        )
    return [Period(distinct[a], distinct[b - 1]) for a, b in pairwise(cut_blocks(counts, sizes))]


def known_before(spans: Spans, time: float) -> Array:
    """The rows whose labels end more than the gap before `time`, and that start in the window."""
    cutoff = spans.shift(time, "gap", -1)
    known: Array = spans.end < cutoff
    if spans.lengths.get("window"):
        known &= spans.start >= spans.shift(cutoff, "window", -1) - spans.slack
    return known


def with_embargo(spans: Spans, periods: list[Period], share: float) -> list[Period]:
    """For each tested period, the time that no training label may touch.

    That reaches past the period's labels by the embargo, and by a `share` of the distinct times.
    """
    ends = [spans.end[period.holds(spans.start)].max() for period in periods]
    lasts = [spans.shift(end, "embargo") for end in ends]
    if share:
        times = np.unique(spans.start)
        after = times.searchsorted(ends, "right") + math.ceil(Fraction(str(share)) * len(times))
        lasts = list(map(max, lasts, times[after.clip(max=len(times)) - 1]))
    return [Period(period.first, last) for period, last in zip(periods, lasts, strict=True)]


def clear_of(spans: Spans, periods: Iterable[Period]) -> Array:
    """The rows whose labels touch none of the periods."""
    clear = np.ones(len(spans.start), dtype=bool)
    for first, last in periods:
        clear &= (spans.end < first) | (spans.start > last)
    return clear

"""What the splitters of time share: reading their columns, and the design of a period."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator
from functools import partial
from typing import Any

import attrs

from eval_toolkit.core.design import Design
from eval_toolkit.core.durations import Duration, check_label_span
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.folds import Fold
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.core.spans import Spans, read_spans
from eval_toolkit.core.times import time_column
from eval_toolkit.core.units import Unit
from eval_toolkit.core.values import native
from eval_toolkit.extend import check_data, read_duration
from eval_toolkit.splitters._options import check_column, in_force
from eval_toolkit.splitters.algorithms.timeline import Period
from eval_toolkit.splitters.base import BuiltInSplitter

_SETTINGS = ("horizon", "label_end_col", "gap", "window", "embargo", "embargo_share", "test_length")


@attrs.frozen
class TimeSplitter(BuiltInSplitter):
    """A subclass has the arguments `horizon` and `label_end_col`, and may have other durations."""

    time_col: Hashable = attrs.field(converter=check_column)

    def __attrs_post_init__(self) -> None:
        given = attrs.asdict(self, recurse=False)
        check_label_span(given["horizon"], given["label_end_col"])
        for name, duration in self._durations().items():
            if not read_duration(name, duration) and name not in ("gap", "embargo"):
                remedy = " Pass None for all the past." if name == "window" else ""
                raise SplitError(f"{name}={show(duration)} must be longer than zero.{remedy}")

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        yield from self._split(data, self._read_spans(data))

    @abstractmethod
    def _split(self, data: EvalSlice, spans: Spans) -> Iterator[Fold]:
        """The folds, given when each row's label starts and ends."""

    def _durations(self) -> dict[str, Duration]:
        """The durations that the splitter has besides the horizon, by name."""
        given = attrs.asdict(self, recurse=False)
        required = [name for name in ("gap", "embargo", "test_length") if name in given]
        optional = [name for name in ("window", "initial", "step") if given.get(name) is not None]
        return {name: given[name] for name in required + optional}

    def _read_spans(self, data: EvalSlice) -> Spans:
        label_span = getattr(self, "horizon", None), getattr(self, "label_end_col", None)
        column = partial(time_column, data)
        return read_spans(column, self.time_col, *label_span, **self._durations())

    def _design(self, spans: Spans, tested: Period, scheme: str, **more: Any) -> Design:
        first, last = map(spans.clock.value, tested)
        period = Unit.period(first, last, (self.time_col,))
        settings = in_force(**{name: getattr(self, name, None) for name in _SETTINGS}, **more)
        return Design("time", columns=period.columns).stamped(
            scheme=scheme, k=native(getattr(self, "k", None)), settings=settings, units=(period,)
        )

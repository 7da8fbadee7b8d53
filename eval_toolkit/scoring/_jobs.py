"""One model on one fold: what is asked of that job, and what it sends back."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import attrs

from eval_toolkit.core.folds import Fold, resolved_fold
from eval_toolkit.core.slices import root_of, slice_of
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.responses import Responses
from eval_toolkit.scoring._models import FitSettings, Model, Tuning
from eval_toolkit.scoring.execution.relay import Caught
from eval_toolkit.tables.schema import PAIR_PARTS
from eval_toolkit.tables.write import Block, Record


@attrs.frozen(eq=False, kw_only=True)
class Request:
    """What all jobs of a call share. Four flags say what they send back.

    Attributes:
        weight_col: The column that the predictions record as their weights, or None.
        weight_col_of: By each metric's name, the column that weights it, or None.
    """

    settings: FitSettings
    metrics: list[MetricSpec]
    pos_label: Any
    weight_col: Hashable
    record_errors: bool
    weight_col_of: dict[str, Hashable] = attrs.field(factory=dict)
    warning_filters: list[Any] = attrs.field(factory=list)
    parts: tuple[str, ...] | None = None
    by: tuple[Hashable, ...] = ()
    keep: tuple[Hashable, ...] = ()
    scores: bool = False
    predictions: bool = False
    estimator: bool = False
    entry: bool = False

    def parts_of(self, fold: Fold) -> list[str]:
        """A fold of `leave_two_out` serves the test sets' interval, and has nothing else to say."""
        names = [*fold]
        if set(names).issuperset(PAIR_PARTS):
            return [*PAIR_PARTS] if self.parts is None or "test" in self.parts else []
        return [name for name in names if name != "train"] if self.parts is None else [*self.parts]


@attrs.frozen(eq=False, repr=False)
class Job:
    """The unit that is sent to workers and kept in the cache."""

    number: int
    request: Request
    model: Model
    fold: Fold

    def with_roots(self, replace: Callable[[Any], Any]) -> "Job":
        """Swaps each root for a stand-in, so that the data can travel apart, or swaps it back."""
        fold = self.fold
        parts = {k: slice_of(replace(root_of(v)), v.rows, v.name) for k, v in fold.items()}
        return attrs.evolve(self, fold=resolved_fold(parts, fold.tags, fold.design))


class Entry(NamedTuple):
    """What a fit leaves for the cache. Its `parts` are made by `stored_responses`."""

    parts: dict[str, Responses]
    seconds: float
    warnings: list[Caught]
    tuning: Tuning


def _fail(method: str) -> None:
    raise ValueError(f"{method} failed")


def stored_responses(offered: Sequence[str], answers: dict[str, Any]) -> Responses:
    """Responses with no model behind them. A method that is offered but has no answer failed."""
    return Responses(offered, _fail, None, answers)


class Outcome(NamedTuple):
    """What a job sends back. The caller adds its fold, if the estimator is wanted."""

    number: int
    scores: list[Record]
    predictions: list[Block]
    warnings: list[Caught]
    estimator: Any
    entry: Entry | None
    fold: Any = None

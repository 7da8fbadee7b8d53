"""One model on one fold: the unit that is sent to workers and kept in the cache."""

import math
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import attrs
import sklearn

from eval_toolkit._data.columns import Array
from eval_toolkit._data.frames import SCORE_COLUMNS
from eval_toolkit._data.root import Root
from eval_toolkit.errors import ScoringError
from eval_toolkit.folds import Fold, show_tags
from eval_toolkit.scoring._layout import response_columns
from eval_toolkit.scoring._models import Model, question
from eval_toolkit.scoring._responses import read_labels
from eval_toolkit.scoring.execution.relay import Caught, capture
from eval_toolkit.scoring.metrics.resolve import Measure, bind_all
from eval_toolkit.seeds import seed_for_tags
from eval_toolkit.slices import EvalSlice, slice_of


@attrs.frozen(eq=False)
class Plan:
    """What all jobs of a call share. Without `measures`, they return predictions."""

    measures: list[Measure] | None
    pos_label: Any
    seed: int
    record_errors: bool
    sklearn_config: dict[str, Any]


@attrs.frozen(eq=False)
class Job:
    """A fold as positions only. Each part names its root by number, and the roots travel apart."""

    number: int
    plan: Plan
    model: Model
    tags: dict[str, Hashable]
    parts: dict[str, tuple[int, Array, str]]

    @classmethod
    def of(cls, number: int, plan: Plan, model: Model, fold: Fold) -> tuple["Job", list[Root]]:
        roots = list(dict.fromkeys(part._root for part in fold.values()))
        parts = {k: (roots.index(part._root), part.rows, part.name) for k, part in fold.items()}
        return cls(number, plan, model, dict(fold.tags), parts), roots

    def fold(self, roots: Sequence[Root]) -> Fold:
        parts = {k: slice_of(roots[i], rows, name) for k, (i, rows, name) in self.parts.items()}
        return Fold(parts, self.tags)


class Outcome(NamedTuple):
    """`records` hold the table's columns: single values for scores, arrays for predictions."""

    number: int
    records: list[dict[str, Any]]
    warnings: list[Caught]
    failed: bool


class _Attempts:
    """Turns an exception in the user's code into a ScoringError, or into a note."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.notes: list[str] = []

    @contextmanager
    def at(self, step: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = f"{step} raised {type(error).__name__}: {error}"
            if not self.job.plan.record_errors:
                raise ScoringError(
                    f"Model {self.job.model.name!r} failed on the fold "
                    f"({show_tags(self.job.tags)}): {cause}. To carry on past failures, pass "
                    "on_error='record'."
                ) from error
            self.notes.append(f"failed: {cause}")


def _labels(part: EvalSlice) -> Array:
    ready = part._root.numeric_labels
    return read_labels(part.y) if ready is None else ready[part.rows]


def _records(job: Job, fold: Fold, attempts: _Attempts) -> Iterator[dict[str, Any]]:
    plan, n_train = job.plan, len(fold["train"])
    labels = {name: _labels(part) for name, part in fold.items()}
    measures = bind_all(plan.measures or [], list(labels.values()), plan.pos_label)
    fitted, started = None, time.perf_counter()
    with attempts.at("fitting"):
        fitted = job.model.fit(fold, labels["train"], seed_for_tags(plan.seed, fold.tags))
    seconds = time.perf_counter() - started
    for name, part in fold.items():
        if name == "train":
            continue
        responses = question(fitted, part, labels[name], labels["train"])
        if plan.measures is None:
            said: dict[str, Any] | None = None
            if fitted is not None:
                with attempts.at("predicting"):
                    said = response_columns(responses)
            where = {"model": job.model.name, "part": name, "n_train": n_train, "row": part.rows}
            said = said or {"note": attempts.notes[-1]}
            yield {**job.tags, **where, "y_true": labels[name], **said}
        for bound in measures:
            result, metric = None, bound.measure.name
            if fitted is not None:
                with attempts.at(f"scoring {metric!r}"):
                    result = bound.compute(responses)
            value, note = result or (math.nan, attempts.notes[-1])
            row = (job.model.name, name, metric, value, n_train, len(part), seconds, note)
            yield {**job.tags, **dict(zip(SCORE_COLUMNS, row, strict=True))}


def run_job(job: Job, *roots: Root) -> Outcome:
    attempts = _Attempts(job)
    with capture() as caught, sklearn.config_context(**job.plan.sklearn_config):
        records = list(_records(job, job.fold(roots), attempts))
    return Outcome(job.number, records, list(caught), bool(attempts.notes))

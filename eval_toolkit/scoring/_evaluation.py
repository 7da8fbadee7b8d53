"""Running one job: from a fit, or a cached one, to rows of the two tables."""

import functools
import math
import time
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar

import sklearn

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import ScoringError, SplitError, warn
from eval_toolkit.core.folds import show_tags
from eval_toolkit.core.seeds import seed_for_tags
from eval_toolkit.core.slices import root_of
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.horizon import target_at_horizon
from eval_toolkit.metrics.inputs import NEGATED_TIME, PREDICT, RISK, MetricInput, Target
from eval_toolkit.metrics.responses import Responses
from eval_toolkit.scoring import _columns as columns
from eval_toolkit.scoring import _survival as survival
from eval_toolkit.scoring._jobs import Entry, Job, Outcome, stored_responses
from eval_toolkit.scoring._models import Tuning
from eval_toolkit.scoring._responses import Predictor
from eval_toolkit.scoring.execution.relay import capture
from eval_toolkit.tables import parts, write
from eval_toolkit.tables.record import PartRecord
from eval_toolkit.tables.write import Block, Record

T = TypeVar("T")


class _Evaluation:
    """One model on one fold. The labels are checked against the metrics when it is made."""

    def __init__(self, job: Job) -> None:
        request, fold = job.request, job.fold
        self.request, self.model, self.fold = request, job.model, fold
        self.labels = {name: columns.labels_of(part) for name, part in fold.items()}
        if len({(y.shape[1:], y.dtype.names) for y in self.labels.values()}) > 1:
            raise SplitError("The fold's parts have different label columns. Give them the same.")
        order = functools.partial(columns.classes_in_order, root_of(fold["train"]))
        horizon = request.settings.horizon
        self._targets = {
            weighted: Target([*self.labels.values()], request.pos_label, weighted, order, horizon)
            for weighted in {column is not None for column in request.weight_col_of.values()}
        }
        if horizon is not None:  # It is checked even if no metric reads it.
            target_at_horizon(self._target(request.metrics[0]), "")
        wanted = request.metrics if request.scores else []
        self.metrics = [metric.bind(self._target(metric)) for metric in wanted]
        self.failure = ""
        self.tuning: Tuning = ()
        self.seconds = math.nan
        self.responses: dict[str, Responses] = {}  # By part. There are none after a failed fit.

    def fit(self, names: list[str]) -> Any:
        """Fit the model, and get ready to ask it about these parts."""
        model, fold, settings = self.model, self.fold, self.request.settings
        seed, started = seed_for_tags(settings.seed, fold.tags), time.perf_counter()
        fitted, self.tuning = self._attempt("fitting", model.fit, fold, seed) or (None, ())
        self.seconds = time.perf_counter() - started
        if fitted is not None:
            predictor = Predictor(model, fitted, fold["train"], self.labels["train"], seed)
            for name in names:
                self.responses[name] = predictor.responses(
                    fold[name], self.labels[name], settings.horizon
                )
        return fitted

    def _tuned_on(self, name: str) -> bool:
        return name == "val" and any(where == "val" for _, where in self.tuning)

    def _facts(self, weight_col: Hashable) -> dict[str, Any]:
        """The fields of a `PartRecord` that describe the fit and the scorer."""
        settings = parts.settings(weight_col, self.request.pos_label, self.request.settings.horizon)
        return settings | {"tuning": self.tuning}

    def _weight_col(self, metric: MetricSpec) -> Hashable:
        return self.request.weight_col_of[metric.name]

    def _target(self, metric: MetricSpec) -> Target:
        return self._targets[self._weight_col(metric) is not None]

    def _attempt(self, step: str, work: Callable[..., T], *arguments: Any) -> T | None:
        """Turns an exception in the user's code into a ScoringError, or into `failure`."""
        try:
            return work(*arguments)
        except Exception as error:
            cause = f"{step} raised {type(error).__name__}: {error}"
            if step == "fitting" and survival.has_numeric_event(self.labels["train"]):
                cause = f"{cause.rstrip('.')}. Is this a survival model? {survival.HOW_TO_DECLARE}"
            if not self.request.record_errors:
                raise ScoringError(
                    f"Model {self.model.name!r} failed on the fold ({show_tags(self.fold.tags)}): "
                    f"{cause.rstrip('.')}. Mend the model or its features. To carry on past "
                    "failures of single fits, pass on_error='record'."
                ) from error
            self.failure = f"failed: {cause}"
            return None

    def _subgroups(
        self, writer: parts.PartWriter
    ) -> tuple[Array | None, list[Record], list[PartRecord]]:
        """Each row's subgroup, the cells that name and count each, and each one's record."""
        if not (by := self.request.by):
            return None, [{}], [writer.record]
        merged = (design for design in self.fold.design.values() if not design.exact_sources)
        units = (unit for design in merged for unit in design.units if unit.kind == "sources")
        sources = frozenset(column for unit in units for column in unit.columns)
        groups = columns.subgroups(root_of(writer.part), by, sources).take(writer.part.rows)
        values = zip(by, zip(*groups.values, strict=True), strict=True)
        dividing = tuple(str(name) for name, column in values if len(set(column)) > 1)
        sized = zip(groups.values, groups.counts.tolist(), strict=True)
        cells = [dict(zip(by, key, strict=True)) | {"n_scored": size} for key, size in sized]
        return groups.codes, cells, writer.subgroup_records(groups.codes, dividing)

    def _score(
        self, name: str, metric: MetricSpec, groups: Array | None
    ) -> list[tuple[float, str]]:
        part = self.fold[name]
        weights = columns.weights_of(part, self._weight_col(metric))
        needed = {c: columns.plain_values(root_of(part), c)[part.rows] for c in metric.columns}
        response = self.responses[name].get(metric.response)
        inputs = MetricInput(self.labels[name], response, weights, self._target(metric), needed)
        return metric.scores(inputs, groups)

    def scores(self, name: str) -> Iterator[Record]:
        writer = parts.PartWriter(self.fold, name)
        groups, cells, records = self._subgroups(writer)
        fitted, usual_note = name in self.responses, write.TUNED if self._tuned_on(name) else ""
        for metric in self.metrics:
            step, facts = f"scoring {metric.name!r}", self._facts(self._weight_col(metric))
            facts |= parts.metric_fields(metric, self._target(metric))
            results = self._attempt(step, self._score, name, metric, groups) if fitted else None
            results = results or [(math.nan, self.failure)] * len(cells)
            for own, record, (value, note) in zip(cells, records, results, strict=True):
                described = record._replace(**facts)
                result = {"value": value, "fit_seconds": self.seconds, "note": note or usual_note}
                yield writer.score_row(self.model.name, metric.name, described) | own | result

    def _response_columns(self, responses: Responses, labels: tuple[Hashable, ...]) -> Record:
        for metric in self.request.metrics:
            if responses.choose(metric.response):
                responses.get(metric.response)  # Its failure is ignored only if nothing needs it.
        if NEGATED_TIME[0] in responses.offered:
            self._warn_of_negated_times()
        if self.request.settings.horizon is not None:
            responses.get(RISK)
        predicted = responses.get([*NEGATED_TIME, *PREDICT, *RISK])
        return write.response_columns(predicted, responses, labels)

    def _warn_of_negated_times(self) -> None:
        for metric in self.request.metrics:
            if metric.response == PREDICT:
                warn(
                    f"Model {self.model.name!r} predicts survival times, but y_pred holds risks, "
                    f"which are the negated times. score gives {metric.name!r} the times, so "
                    "negate y_pred before you compute that metric from this table."
                )

    def predictions(self, name: str) -> Block:
        part, request, responses = self.fold[name], self.request, self.responses.get(name)
        root = root_of(part)
        predicted = responses and self._attempt(
            "predicting", self._response_columns, responses, root.label_cols
        )
        return parts.PartWriter(self.fold, name, **self._facts(request.weight_col)).predictions(
            self.model.name,
            self.labels[name],
            predicted or {"note": self.failure},
            {column: root.column_or_level(column).array.take(part.rows) for column in request.keep},
            tuned=self._tuned_on(name),
        )


def _all_answers(responses: Responses) -> Responses:
    """Asks for every response, so that any later metric finds what it needs."""
    working = filter(responses.gives, responses.offered)
    return stored_responses(responses.offered, {m: responses.get([m]) for m in working})


def run_job(job: Job, cached: Entry | None = None) -> Outcome:
    """Fit, or take the responses of a `cached` fit, and then score them."""
    request, names = job.request, job.request.parts_of(job.fold)
    fitted = entry = None
    with (
        capture(request.warning_filters) as caught,
        sklearn.config_context(**request.settings.sklearn_config),
    ):
        evaluation = _Evaluation(job)
        if cached:
            evaluation.responses, evaluation.seconds, warnings, evaluation.tuning = cached
            caught.update(dict.fromkeys(warnings))
        else:
            fitted = evaluation.fit(names)
        if request.entry and fitted is not None:
            answers = {name: _all_answers(evaluation.responses[name]) for name in names}
            entry = Entry(answers, evaluation.seconds, list(caught), evaluation.tuning)
        scores = [row for name in names if request.scores for row in evaluation.scores(name)]
        predictions = list(map(evaluation.predictions, names)) if request.predictions else []
    estimator = fitted if request.estimator else None
    return Outcome(job.number, scores, predictions, list(caught), estimator, entry)

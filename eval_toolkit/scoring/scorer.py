"""The scorer: models × folds × metrics."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, Literal

import pandas as pd
import sklearn
from tqdm import tqdm

from eval_toolkit._base.arguments import check_choice, is_whole
from eval_toolkit._data.frames import SCORE_COLUMNS
from eval_toolkit._data.root import Root
from eval_toolkit.errors import SplitError, show, show_some
from eval_toolkit.folds import Fold, check_parts, check_tag_names, each_fold, part_of, show_tags
from eval_toolkit.scoring._layout import is_prediction_column, prediction_table, score_table
from eval_toolkit.scoring._models import resolve_models
from eval_toolkit.scoring.execution.cache import Cache, check_cacheable
from eval_toolkit.scoring.execution.jobs import Job, Plan
from eval_toolkit.scoring.execution.pool import run_jobs
from eval_toolkit.scoring.execution.relay import Caught, replay
from eval_toolkit.scoring.metrics.resolve import Measure, resolve_metrics
from eval_toolkit.seeds import check_seed


class CVScorer:
    """Fits models on each fold's `train` part, and scores them on every other part.

    Args:
        models: An estimator, a function, or a mapping of names to either. An estimator is cloned
            for each fold. A function is called as `fit(fold, seed)`, sees only the `train` and
            `val` parts, and returns an object with `predict`, and optionally `predict_proba` with
            `classes_`, or `decision_function`.
        metrics: One, a list or a mapping of: names, metric functions, scorers, or `Metric`s.
            A function from outside scikit-learn is given `predict`; if it needs probabilities,
            wrap it in `Metric`.
        pos_label: The positive class. Needed for metrics such as `f1` unless the labels are 0 and
            1, −1 and 1, or booleans.
        n_jobs: Processes to fit in; −1 for all cores. `None` follows `joblib.parallel_config`.
        seed: With a fold's tags, it seeds every `random_state` that was left at `None`. Functions
            get that same number.
        on_error: `"raise"` a `ScoringError` when a model fails, or `"record"` NaN and a note.
        progress: Whether to show a bar. `None` shows one on a terminal or in a notebook.
        cache: A folder in which finished fits are kept, so that a killed run can resume.
        cache_key: A text that you change whenever your own code changes. Needed to cache a
            function, or a class from outside an installed package.

    Examples:
        >>> from sklearn.dummy import DummyRegressor
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 4, [1.0, 3.0, 5.0, 7.0])
        >>> folds = [Fold.hold_out(data, [False, False, True, True], year=2020)]
        >>> scorer = CVScorer(DummyRegressor(), "mae")
        >>> scorer.score(folds).drop(columns=["fit_seconds", "note"])
           year           model  part metric  value  n_train  n_scored
        0  2020  DummyRegressor  test    mae    4.0        2         2
        >>> scorer.predict(folds)
           year           model  part  n_train  row  y_true  y_pred
        0  2020  DummyRegressor  test        2    2     5.0     2.0
        1  2020  DummyRegressor  test        2    3     7.0     2.0
    """

    def __init__(
        self,
        models: Any,
        metrics: Any,
        *,
        pos_label: Any = None,
        n_jobs: int | None = None,
        seed: int | None = 0,
        on_error: Literal["raise", "record"] = "raise",
        progress: bool | None = None,
        cache: str | os.PathLike[str] | None = None,
        cache_key: str | None = None,
    ) -> None:
        check_choice("on_error", on_error, ("raise", "record"))
        check_choice("progress", progress, (True, False, None))
        if n_jobs is not None and not (is_whole(n_jobs) and n_jobs):
            raise SplitError(f"n_jobs={show(n_jobs)} must be a number of processes, -1 or None.")
        self._models, self._measures = resolve_models(models), resolve_metrics(metrics)
        self._pos_label, self._n_jobs, self._seed = pos_label, n_jobs, check_seed(seed)
        self._on_error, self._progress = on_error, progress
        self._cache, self._cache_key = cache, cache_key
        if cache is not None:
            if not isinstance(cache, str | os.PathLike) or os.path.isfile(cache):
                raise SplitError(f"cache={show(cache)} must be the path of a folder.")
            check_cacheable(self._models, self._measures, cache_key)

    @property
    def seed(self) -> int:
        """The seed, also when it was drawn because you passed `None`."""
        return self._seed

    def score(self, folds: Iterable[Fold]) -> pd.DataFrame:
        """The score table: one row per fold, model, part and metric.

        Its columns are the tags, then `model, part, metric, value, n_train, n_scored, fit_seconds,
        note`. A metric that is undefined on a part is NaN, with the reason in `note`.
        """
        return score_table(self._run(folds, self._measures))

    def predict(self, folds: Iterable[Fold]) -> pd.DataFrame:
        """The prediction table: one row per prediction, for `score_predictions`.

        Its columns are the tags, then `model, part, n_train, row, y_true, y_pred`, and
        `proba_<class>` or else `decision` (`decision_<class>` for more than two classes). `row`
        is the position in the root frame. Recorded failures add a `note` column.
        """
        return prediction_table(self._run(folds, None))

    def _run(self, folds: Iterable[Fold], measures: list[Measure] | None) -> list[dict[str, Any]]:
        record_errors = self._on_error == "record"
        plan = Plan(measures, self._pos_label, self._seed, record_errors, sklearn.get_config())
        cache = None
        if self._cache is not None:
            cache = Cache(self._cache, self._cache_key, plan, self._models)
        records: dict[int, list[dict[str, Any]]] = {}
        caught: dict[Caught, None] = {}
        keys: dict[int, str] = {}

        def missing_jobs() -> Iterator[tuple[Job, list[Root]]]:
            for job, roots in self._jobs(folds, plan):
                if cache is not None:
                    key = cache.key(job, roots)
                    if (kept := cache.read(key)) is not None:
                        records[job.number] = kept
                        tick()
                        continue
                    keys[job.number] = key
                yield job, roots

        total = len(folds) * len(self._models) if isinstance(folds, Sequence) else None
        with _progress_bar(self._progress, total) as tick:
            for outcome in run_jobs(missing_jobs(), self._n_jobs):
                records[outcome.number] = outcome.records
                caught.update(dict.fromkeys(outcome.warnings))
                if cache is not None and not outcome.failed:
                    cache.write(keys.pop(outcome.number), outcome.records)
                tick()
        replay(caught)
        return [record for number in range(len(records)) for record in records[number]]

    def _jobs(self, folds: Iterable[Fold], plan: Plan) -> Iterator[tuple[Job, list[Root]]]:
        numbers = count()
        for fold in each_fold(folds):
            taken = filter(is_prediction_column, fold.tags)
            check_tag_names(fold, SCORE_COLUMNS if plan.measures else list(taken))
            _check_fold(fold)
            for model in self._models:
                yield Job.of(next(numbers), plan, model, fold)

    def __repr__(self) -> str:
        models = show_some(model.name for model in self._models)
        metrics = show_some(measure.name for measure in self._measures)
        return f"CVScorer(models=[{models}], metrics=[{metrics}], seed={self._seed})"


def _check_fold(fold: Fold) -> None:
    part_of(fold, "train")
    if len(fold) < 2:
        raise SplitError(f"The fold ({show_tags(fold.tags)}) has no part to score besides train.")
    check_parts(fold, "Leave that fold out.")
    for part in fold.values():
        part._root.check_features()


@contextmanager
def _progress_bar(show_bar: bool | None, total: int | None) -> Iterator[Any]:
    """Yields the function to call after each fit."""
    if show_bar is None:
        show_bar = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not show_bar:
        yield lambda: None
        return
    with tqdm(total=total, unit=" fits", leave=False) as bar:
        yield bar.update

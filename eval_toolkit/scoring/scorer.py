"""The scorer: models × folds × metrics."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, Literal

import attrs
import pandas as pd
import sklearn

from eval_toolkit.core.arguments import as_names, check_choice, is_whole
from eval_toolkit.core.errors import SplitError, show, show_some, warn
from eval_toolkit.core.folds import Fold
from eval_toolkit.core.seeds import check_seed
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.horizon import check_horizon
from eval_toolkit.metrics.resolve import resolve_metrics
from eval_toolkit.scoring._final import fit_on_all
from eval_toolkit.scoring._jobs import Outcome, Request
from eval_toolkit.scoring._models import FitSettings, Model, resolve_models
from eval_toolkit.scoring._routing import check_alias, routing_is_on
from eval_toolkit.scoring.execution.cache import Cache, check_cacheable
from eval_toolkit.scoring.execution.relay import current_filters, replay
from eval_toolkit.scoring.execution.runs import run
from eval_toolkit.tables.schema import WEIGHTS
from eval_toolkit.tables.write import prediction_table, score_table, warn_of_notes

Names = Hashable | Iterable[Hashable]


@attrs.frozen(eq=False)
class Fit:
    """One model on one fold, as `CVScorer.iter_fits` yields it.

    Attributes:
        fold: The fold.
        model_name: The model's name.
        estimator: The fitted model, or None after a recorded failure.
        scores: Its rows of the score table.
        predictions: Its rows of the prediction table.

    Examples:
        >>> from sklearn.linear_model import LinearRegression
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0], [1], [2]], [1.0, 3.0, 5.0])
        >>> folds = [Fold.hold_out(data, [False, False, True])]
        >>> fit = next(CVScorer(LinearRegression(), "mae").iter_fits(folds))
        >>> fit, fit.estimator.coef_
        (Fit('LinearRegression', Fold(train: 2, test: 1)), array([2.]))
    """

    fold: Fold
    model_name: str
    estimator: Any
    scores: pd.DataFrame
    predictions: pd.DataFrame

    def __repr__(self) -> str:
        return f"Fit({self.model_name!r}, {self.fold!r})"


def _fit_columns(weight_col: Hashable, pass_to_fit: Any) -> dict[str, Hashable]:
    given = {} if pass_to_fit is None else pass_to_fit
    if not isinstance(weight_col, Hashable):
        raise SplitError(f"weight_col must be a column's name, not a {type(weight_col).__name__}.")
    if not isinstance(given, Mapping) or not all(
        isinstance(name, str) and isinstance(column, Hashable) for name, column in given.items()
    ):
        raise SplitError(
            f"pass_to_fit={show(given)} must map arguments of fit to names of columns, such as "
            "{'groups': 'site'}."
        )
    if weight_col is not None and WEIGHTS in given:
        raise SplitError("weight_col and pass_to_fit both give sample_weight. Keep one.")
    return dict(given) if weight_col is None else {**given, WEIGHTS: weight_col}


class CVScorer:
    """Fits models on each fold's `train` part, and scores them on every other part.

    A model that holds out some of its own training rows does so by the fold's design. A search, a
    `...CV` estimator, a calibrator or a stack whose `cv` is `None` or a number gets inner folds of
    whole sources, or forward in time. Boosted trees stop early on `val`, or else on such a share.

    Args:
        models: An estimator, a function, or a mapping of names to either. An estimator is cloned
            for each fold. A function is called as `fit(fold, seed)`, and sees only the `train` and
            `val` parts. It returns an object with a `predict` method. For metrics of scores, that
            object also needs `predict_proba` and `classes_`, or else `decision_function`.
        metrics: One metric, a list of them, or a mapping of names to them. A metric is a name, a
            function, a scikit-learn scorer or a `Metric`. A function of your own gets the output
            of `predict`, unless its second argument is named like `y_score`. To choose its input,
            wrap it in `Metric`.
        pos_label: The positive class. Needed for metrics such as `f1` unless the labels are 0 and
            1, −1 and 1, or booleans.
        n_jobs: The number of processes to fit in, or −1 for one on each core. `None` follows
            `joblib.parallel_config`.
        seed: Together with a fold's tags, it decides the seed of every `random_state` that was left
            at `None`. Each step of a model gets a different one. A function model gets the seed
            that an estimator's last step would get. NumPy's and Python's global states get it too.
        on_error: What to do when a model fails. `"raise"` raises a `ScoringError`, and `"record"`
            carries on, with NaN and a note in the table.
        progress: Whether to show a progress bar. `None` shows one on a terminal or in a notebook.
        cache: A folder in which predictions are kept, so that a killed run can resume and a new
            metric needs no fit.
        cache_key: A text that you change whenever your own code changes. Needed to cache a
            function, or a class from outside an installed package.
        weight_col: The column that weights the fit and every metric. In a pipeline the last step
            gets it, and a function model takes it as `sample_weight`. With scikit-learn's metadata
            routing on, a model or scorer that declines the weights goes without.
        pass_to_fit: Arguments of `fit`, and the columns that fill them. `{"groups": "site"}`
            reaches a search that has a splitter of your own as its `cv`. With routing on, it also
            fills the aliases under which models and scorers request their weights.
        horizon: For a survival label, the time at which to score the risk of an event, with any
            metric of probabilities. The model needs `predict_survival_function`, as in
            scikit-survival. A function model may return a fitted lifelines model.

    Raises:
        SplitError: If a model, a metric or an option is not valid.

    Examples:
        >>> from sklearn.dummy import DummyRegressor
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 4, [1.0, 3.0, 5.0, 7.0])
        >>> folds = [Fold.hold_out(data, [False, False, True, True], year=2020)]
        >>> scorer = CVScorer(DummyRegressor(), "mae")
        >>> scorer.score(folds).loc[:, :"n_scored"]
           year           model  part metric  value  n_train  n_scored
        0  2020  DummyRegressor  test    mae    4.0        2         2
        >>> scorer.predict(folds).loc[:, :"y_pred"]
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
        weight_col: Hashable = None,
        pass_to_fit: Mapping[str, Hashable] | None = None,
        horizon: float | None = None,
    ) -> None:
        check_choice("on_error", on_error, ("raise", "record"))
        check_choice("progress", progress, (True, False, None))
        if n_jobs is not None and not (is_whole(n_jobs) and n_jobs):
            raise SplitError(f"n_jobs={show(n_jobs)} must be a number of processes, -1 or None.")
        self._models = resolve_models(models)
        self._fit_columns = _fit_columns(weight_col, pass_to_fit)
        self._n_jobs, self._progress, self._cache = n_jobs, progress, cache
        self._options = Request(
            metrics=resolve_metrics(metrics),
            settings=FitSettings(
                seed=check_seed(seed), horizon=check_horizon(horizon), cache_key=cache_key
            ),
            pos_label=pos_label,
            weight_col=weight_col,
            record_errors=on_error == "record",
            entry=cache is not None,
        )
        if cache is not None:
            check_cacheable(cache, self._models, cache_key)

    @property
    def seed(self) -> int:
        """The seed, also when it was drawn because you passed `None`."""
        return self._options.settings.seed

    def score(self, folds: Iterable[Fold], *, by: Names = (), parts: Names = None) -> pd.DataFrame:
        """The score table: one row per fold, model, part, metric and subgroup.

        Args:
            folds: Any folds with a `train` part.
            by: Columns of the data. Each combination of their values gets a score of its own.
            parts: The parts to score, by default every part except `train`.

        Returns:
            The tags, the `by` columns, then `model, part, metric, value, n_train, n_scored,
            fit_seconds, note, design_kind, design_detail`. A metric that is undefined on a part
            is NaN, with the reason in `note`.

        Raises:
            SplitError: If a fold, its labels or its weights cannot be scored. This is checked
                before that fold is fitted.
            ScoringError: If a model fails, unless `on_error="record"`.
        """
        request = self._request(parts, by=by, scores=True)
        records = [record for outcome in self._finish(request, folds) for record in outcome.scores]
        table = score_table(records, request.by)
        warn_of_notes(table, "score")
        return table

    def predict(
        self, folds: Iterable[Fold], *, keep: Names = (), parts: Names = None
    ) -> pd.DataFrame:
        """The prediction table: one row per prediction, for `metric_interval` and the plots.

        Args:
            folds: Any folds with a `train` part.
            keep: Columns or index levels of the data to carry along. `weight_col`, and the
                columns that a `Metric` reads, are always kept.
            parts: The parts to predict, by default every part except `train`.

        Returns:
            The tags, then `model, part, n_train, row, y_true, y_pred`, and `proba_<class>` or else
            `decision` (`decision_<class>` for more than two classes), the kept columns and the
            design. `row` is the position in the root frame. Recorded failures add `note`. Several
            predicted columns for one label, such as quantiles, are numbered from `y_pred_0`.

        Raises:
            SplitError: If a fold or its labels cannot be used. This is checked before that fold
                is fitted.
            ScoringError: If a model fails, unless `on_error="record"`.
        """
        request = self._request(parts, keep=keep, predictions=True)
        records = [
            record for outcome in self._finish(request, folds) for record in outcome.predictions
        ]
        table = prediction_table(records, request.keep)
        warn_of_notes(table, "prediction")
        return table

    def iter_fits(
        self, folds: Iterable[Fold], *, by: Names = (), keep: Names = (), parts: Names = None
    ) -> Iterator[Fit]:
        """Yield each fitted model with its scores and predictions.

        The cache holds no models, so every fold is fitted again even if it is in the cache.

        Args:
            folds: Any folds with a `train` part.
            by: As for `score`.
            keep: As for `predict`.
            parts: The parts to score and predict, by default every part except `train`.

        Returns:
            A `Fit` for each fold and model, lazily and in order.

        Raises:
            SplitError: As `score` does.
            ScoringError: If a model fails, unless `on_error="record"`.
        """
        request = self._request(parts, by, keep, scores=True, predictions=True, estimator=True)
        raised: set[Any] = set()
        warned = False
        for outcome in self._run(request, folds):
            replay(outcome.warnings, raised)
            scores = score_table(outcome.scores, request.by)
            if not warned:
                warn_of_notes(scores, "score")
                warned = bool(scores["value"].isna().any())
            name = self._models[outcome.number % len(self._models)].name
            predictions = prediction_table(outcome.predictions, request.keep)
            yield Fit(outcome.fold, name, outcome.estimator, scores, predictions)

    def fit_final(self, folds: Iterable[Fold]) -> dict[str, Any]:
        """Fit each model once on all the rows that the folds use, to put it to work.

        It is tuned by the same design, and has the same weights and threshold rule. So the score
        to claim for it is the summary of `score(folds)`. If the folds have a `val` part, a model
        that reads it gets the same share of the rows as `val`, held out in the same way.
        Without `val`, early stopping still holds out its usual share.

        Args:
            folds: The folds that were scored. They must come from one frame, by one design.

        Returns:
            Each fitted model, by its name.

        Raises:
            SplitError: If the folds are of several frames or designs, or cannot be scored.
            ScoringError: If a model fails, whatever `on_error` says.

        Examples:
            >>> from sklearn.linear_model import RidgeCV
            >>> from eval_toolkit import EvalSlice, SourceDisjointKFoldSplitter
            >>> X = [[0], [1], [2], [3], [4], [5]]
            >>> data = EvalSlice.from_arrays(X, [1.0, 3, 5, 7, 9, 11], site=list("aabbcc"))
            >>> folds = SourceDisjointKFoldSplitter("site", k=3).iter_folds(data)
            >>> CVScorer({"ridge": RidgeCV()}, "mae").fit_final(folds)["ridge"].coef_.round(1)
            array([2.])
        """
        return fit_on_all(folds, self._request(None), self._wired_models())

    def _weight_col_of(self, metric: MetricSpec) -> Hashable:
        if (asked := metric.weight_request) is None or not routing_is_on():
            return self._options.weight_col
        check_alias(f"Metric {metric.name!r}", asked, self._fit_columns)
        return self._fit_columns.get(WEIGHTS if asked is True else asked) if asked else None

    def _request(self, parts: Names, by: Names = (), keep: Names = (), **wanted: Any) -> Request:
        """The options, with the arguments of one call and the settings in force when it is made."""
        if parts is not None and not as_names(parts):
            raise SplitError("parts is empty. Name some, such as ['train', 'test'].")
        options = self._options
        by, keep = ([] if names is None else as_names(names) for names in (by, keep))
        weight_col_of = {metric.name: self._weight_col_of(metric) for metric in options.metrics}
        recorded, *others = dict.fromkeys(weight_col_of.values())
        if wanted.get("predictions"):
            keep += [c for c in (options.weight_col, recorded, *others) if c is not None]
            keep += [column for metric in options.metrics for column in metric.columns]
            if others:
                warn(
                    f"The metrics are routed different weights, {weight_col_of}, but predictions "
                    f"record only weight_col={options.weight_col!r}. To compute a metric from them "
                    "with other weights, pass those as weight_col=, or a column of ones for none."
                )
        return attrs.evolve(
            options,
            settings=attrs.evolve(options.settings, sklearn_config=sklearn.get_config()),
            weight_col=options.weight_col if others else recorded,
            weight_col_of=weight_col_of,
            warning_filters=current_filters(),
            parts=None if parts is None else tuple(as_names(parts)),
            by=tuple(by),
            keep=tuple(as_names(keep)),
            **wanted,
        )

    def _wired_models(self) -> list[Model]:
        asked = (metric.weight_request for metric in self._options.metrics)
        for_metrics = [alias for alias in asked if isinstance(alias, str) and routing_is_on()]
        models = [model.wired(self._fit_columns, for_metrics) for model in self._models]
        if "groups" in self._fit_columns and not any("groups" in model.wiring for model in models):
            raise SplitError("pass_to_fit names 'groups', but no model takes it. Leave it out.")
        return models

    def _run(self, request: Request, folds: Iterable[Fold]) -> Iterator[Outcome]:
        models = self._wired_models()
        cache = None if self._cache is None else Cache(self._cache, request.settings, models)
        return run(folds, request, models, cache, self._n_jobs, self._progress)

    def _finish(self, request: Request, folds: Iterable[Fold]) -> list[Outcome]:
        outcomes = list(self._run(request, folds))
        replay((caught for outcome in outcomes for caught in outcome.warnings), set())
        return outcomes

    def __repr__(self) -> str:
        models = show_some(model.name for model in self._models)
        metrics = show_some(metric.name for metric in self._options.metrics)
        return f"CVScorer(models=[{models}], metrics=[{metrics}], seed={self.seed})"

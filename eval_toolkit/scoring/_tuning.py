"""Fitting an estimator so that the rows which it holds out follow the design of the fold.

A step with a `cv` is lent inner folds. A last step that stops early, or that searches over models
which hold out rows themselves, needs more than that, so a proxy takes over its `fit`.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Self

import attrs
import numpy as np
import sklearn
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, _safe_indexing, get_tags

from eval_toolkit._compat import bundled_scorers
from eval_toolkit.core.arguments import is_whole
from eval_toolkit.core.columns import Array
from eval_toolkit.core.folds import Fold
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.scoring import _inner_cv as inner_cv
from eval_toolkit.scoring import _routing as routing
from eval_toolkit.scoring import _steps as steps
from eval_toolkit.scoring import _stopping as stopping
from eval_toolkit.scoring._columns import weights_of
from eval_toolkit.scoring._seeding import unfitted_copy
from eval_toolkit.splitters.inner import NoInnerFolds, inner_design, inner_folds, inner_holdout
from eval_toolkit.tables.schema import WEIGHTS

Params = dict[str, Any]
Fact = tuple[str, str | int]


class Rows(NamedTuple):
    """Some rows as one step sees them. `params` are the keywords of its `fit`, a value a row."""

    part: EvalSlice
    X: Any
    y: Any
    params: Params

    def take(self, positions: Array) -> "Rows":
        X, y = (_safe_indexing(values, positions) for values in (self.X, self.y))
        params = {name: _safe_indexing(values, positions) for name, values in self.params.items()}
        return Rows(self.part.take(positions), X, y, params)


@attrs.frozen(eq=False, kw_only=True)
class Training:
    """What one fit works from.

    Attributes:
        fold: Read for its design alone.
        facts: Filled during the fit with how the model was tuned. A step that was left with
            random rows has the reason and a remedy beside it.
    """

    fold: Fold
    train: Rows
    val: Rows | None
    weight_col: Hashable
    stratify: bool
    seed: int
    facts: dict[Fact, str] = attrs.field(factory=dict)

    def divide(self, how: Callable[..., Any], size: float, **options: Any) -> Any:
        return how(
            self.fold, self.train.part, size, stratify=self.stratify, seed=self.seed, **options
        )

    def leave(self, step: Any, why: str) -> None:
        """Record that the step holds out random rows, although the fold was split otherwise."""
        self.facts["unreached", type(step).__name__] = why


class _Proxy:
    """Stands in for an estimator inside a container, which then calls `work` to fit it."""

    def __init__(self, estimator: Any, work: Callable[[Any, Any, Any, Params], None]) -> None:
        self.proxied, self._work = estimator, work

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        self._work(self.proxied, X, y, params)
        return self

    def set_params(self, **params: Any) -> Self:
        self.proxied.set_params(**params)
        return self

    def __sklearn_clone__(self) -> "_Proxy":
        return _Proxy(unfitted_copy(self.proxied), self._work)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.proxied)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "proxied"), name)


Finish = Callable[[Any, Training], None]


def _as_is(model: Any, training: Training) -> None:
    _, X, y, params = training.train
    model.fit(X, y, **params)


def _passed_through(container: Any, val: Rows) -> Rows:
    """`val` as the last step must see it, once the container has fitted all before that step."""
    if not steps.is_pipeline(container):
        y = np.asarray(val.y)
        y_new = np.asarray(container.transformer_.transform(y.reshape(len(y), -1)))
        return val._replace(y=y_new.ravel() if y.ndim == 1 else y_new)
    return val._replace(X=steps.transformed((step for _, step in container.steps[:-1]), val.X))


def _fit_to_last(model: Any, training: Training, finish: Finish) -> None:
    """Let the containers fit their earlier steps, and hand the last to `finish`."""
    if steps.last_step(model) is model:
        return finish(model, training)

    def work(inner: Any, X: Any, y: Any, params: Params) -> None:
        val = training.val and _passed_through(model, training.val)
        train = Rows(training.train.part, X, y, params)
        _fit_to_last(inner, attrs.evolve(training, train=train, val=val), finish)

    if steps.is_pipeline(model):
        name, inner = model.steps[-1]
        model.steps[-1] = name, _Proxy(inner, work)
        _as_is(model, training)
        model.steps[-1] = name, inner
    else:
        model.regressor = _Proxy(model.regressor, work)
        _as_is(model, training)
        model.regressor, model.regressor_ = model.regressor.proxied, model.regressor_.proxied


def _stop_on_val(step: Any, training: Training) -> None:
    (_, X, y, params), val = training.train, training.val
    assert val is not None
    weights = weights_of(val.part, training.weight_col) if WEIGHTS in params else None
    stopping.fit_with_val(step, X, y, params, (val.X, val.y, weights))


def _with_rows_to_stop_on(step: Any, training: Training) -> Training | None:
    """None if the step does not stop early, or must be left to hold out its own rows."""
    share = stopping.stopping_share(step, len(training.train.part))
    if not share or not stopping.takes_val(step):
        return None
    if training.val is not None:
        training.facts["early_stopping", "val"] = ""
        return training
    if (at_random := inner_design(training.fold) is None) and not stopping.needs_val(step):
        return None
    try:
        kept, held = training.divide(inner_holdout, share)
        training.facts["early_stopping", "rows" if at_random else "design"] = ""
    except NoInnerFolds as error:
        no_design = attrs.evolve(training, fold=Fold({"train": training.train.part}))
        kept, held = no_design.divide(inner_holdout, share)
        training.leave(step, f"{error}. {stopping.REMEDY}")
    return attrs.evolve(training, train=training.train.take(kept), val=training.train.take(held))


def _fit_candidate(training: Training, model: Any, positions: Array, *_: Any) -> None:
    train = training.train.take(positions.ravel())
    facts = training.facts if len(train.part) == len(training.train.part) else {}
    # Each candidate gets its own copy of val, since a step may overwrite it.
    val = training.val and training.val.take(np.arange(len(training.val.part)))
    fit(model, attrs.evolve(training, train=train, val=val, facts=facts))


def _score_candidate(scorer: Any, rows: Rows, proxy: _Proxy, positions: Array, _: Any) -> Any:
    _, X, y, params = rows.take(positions.ravel())
    return scorer(proxy.proxied, X, y, **params)


def _search(search: Any, training: Training) -> None:
    """Run the search on positions in place of features, so that each candidate knows its rows."""
    train, own = training.train, {n: getattr(search, n) for n in ("estimator", "scoring", "cv")}
    scorer = check_scoring(search.estimator, search.scoring)
    to_fit, to_split, to_score = routing.within_search(
        search, scorer, train.params, weights_of(train.part, training.weight_col)
    )
    cv = check_cv(search.cv, train.y, classifier=is_classifier(search.estimator))
    candidates = attrs.evolve(training, train=train._replace(params=to_fit))
    search.cv = list(cv.split(train.X, train.y, **to_split))
    search.estimator = _Proxy(search.estimator, functools.partial(_fit_candidate, candidates))
    search.scoring = functools.partial(_score_candidate, scorer, train._replace(params=to_score))
    search.fit(np.arange(len(train.part))[:, None], train.y)
    vars(search).update(own, scorer_=bundled_scorers(scorer) or scorer)
    if search.refit:
        search.best_estimator_ = search.best_estimator_.proxied


def _weigh_penalties(ridge: Any, training: Training) -> None:
    # Before scikit-learn 1.7, only routing takes the weights to the score of a penalty.
    with sklearn.config_context(enable_metadata_routing=True):
        _as_is(ridge, training)


def may_hold_out(step: Any) -> bool:
    """Whether the step holds out rows, or would with other values of its parameters."""
    return steps.is_estimator(step) and (
        inner_cv.has_folds(step) or stopping.takes_val(step) or hasattr(step, "validation_fraction")
    )


def _needs_proxy(search: Any, training: Training) -> bool:
    tags = steps.tags_of(search)
    if not (steps.is_search(search) and inner_cv.is_known(search) and tags):
        return False
    nested = any(may_hold_out(inner) for path, inner in steps.within(search) if path)
    return not tags.input_tags.pairwise and (nested or training.weight_col is not None)


def _lend_folds(step: Any, same_rows: bool, training: Training) -> None:
    if inner_design(training.fold) is None or not inner_cv.splits_rows(step.cv):
        training.facts["own_folds", type(step).__name__] = ""
    elif why := inner_cv.obstacle(step, same_rows):
        training.leave(step, why)
    else:
        try:
            if step.cv is None or is_whole(step.cv):
                partition = inner_cv.needs_partition(step)
                pairs = training.divide(inner_folds, step.cv or 5, partition=partition)
            else:
                pairs = [training.divide(inner_holdout, step.cv)]
        except NoInnerFolds as error:
            return training.leave(step, f"{error}. {inner_cv.remedy(step)}")
        inner_cv.lend(step, pairs)
        training.facts["inner_folds", len(pairs)] = ""


def fit(model: Any, training: Training) -> None:
    """Fit the model in place. It ends with the parameters that it had."""
    last = steps.last_step(model)
    finish: Finish | None = None
    if stopped := _with_rows_to_stop_on(last, training):
        training, finish = stopped, _stop_on_val
    reached = any(step is last and same_rows for step, same_rows in steps.steps_of(model))
    if reached and _needs_proxy(last, training):
        finish = _search
    for step, same_rows in list(steps.steps_of(model, skip=last if finish else None)):
        if inner_cv.has_folds(step):
            _lend_folds(step, same_rows, training)
        elif not (step is last and finish) and stopping.holds_out(step, len(training.train.part)):
            if inner_design(training.fold) is None:
                training.facts["early_stopping", "rows"] = ""
            else:
                training.leave(step, stopping.obstacle(step))
    if training.weight_col is not None and inner_cv.scores_squared_error(last):
        finish = _weigh_penalties
    if finish:
        _fit_to_last(model, training, finish)
    else:
        _as_is(model, training)
    inner_cv.take_back(model)

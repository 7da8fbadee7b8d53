"""Estimators and function models behind one way to fit them."""

import copy
import weakref
from collections.abc import Collection, Hashable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
from sklearn import config_context

from eval_toolkit.core.errors import SplitError, show, warn
from eval_toolkit.core.folds import Fold, resolved_fold
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.metrics.functions import parameters_of
from eval_toolkit.metrics.resolve import callable_name
from eval_toolkit.scoring import _routing as routing
from eval_toolkit.scoring import _seeding as seeding
from eval_toolkit.scoring import _steps as steps
from eval_toolkit.scoring import _stopping as stopping
from eval_toolkit.scoring import _tuning as tuning
from eval_toolkit.scoring._columns import labels_of, weights_of
from eval_toolkit.tables.schema import WEIGHTS

Tuning = tuple[tuning.Fact, ...]
_FITTED: "weakref.WeakSet[Model]" = weakref.WeakSet()


@attrs.frozen(eq=False, kw_only=True)
class FitSettings:
    """All that decides a fit's output, beside its model and fold. The cache hashes it whole."""

    seed: int
    horizon: float | None
    cache_key: str | None
    sklearn_config: dict[str, Any] = attrs.field(factory=dict)


@attrs.frozen(eq=False, slots=False)
class Model:
    """A function `source(fold, seed)`, and the base of other kinds of model.

    Attributes:
        wiring: For each argument that the user asked for, its keyword here and its column.
        weight_col: The one of those columns that holds weights, if any.
    """

    name: str
    source: Any
    wiring: dict[str, tuple[str, Hashable]] = attrs.field(factory=dict)
    weight_col: Hashable = None

    def keyword(self, argument: str) -> str | None:
        """The name under which the fit takes this argument, if it does."""
        if argument in parameters_of(self.source):
            return argument
        return argument if argument != WEIGHTS and routing.takes_any_keyword(self.source) else None

    def wired(self, columns: Mapping[str, Hashable], optional: Collection[str]) -> Self:
        """The model, told which column fills which argument."""
        wiring = {}
        for argument, column in columns.items():
            if keyword := self.keyword(argument):
                wiring[argument] = keyword, column
            elif argument not in optional:
                routing.check_may_go_without(self.name, self.source, argument)
        requests = routing.requests_for(self.source, WEIGHTS)
        for request in requests:
            routing.check_alias(f"Model {self.name!r}", request, columns)
        weights = (columns[name] for name in wiring if name.endswith(WEIGHTS) or name in requests)
        return attrs.evolve(self, wiring=wiring, weight_col=next(weights, None))

    def check(self, fold: Fold) -> None:
        """Refuse a fold that the model cannot use."""

    def features(self, part: EvalSlice, train: EvalSlice) -> Any:
        return part.X

    def reads_val(self, n_train: int) -> bool:
        return True

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        """The setting in which the model's own code runs."""
        return seeding.seeded_global_state(seed, self.name)

    def arguments(self, train: EvalSlice) -> dict[str, Any]:
        return {
            keyword: weights_of(train, column)
            if keyword.endswith(WEIGHTS)
            else root_of(train).column_or_level(column).take(train.rows)
            for keyword, column in self.wiring.values()
        }

    def fit(self, fold: Fold, seed: int) -> tuple[Any, Tuning]:
        """The fitted model, and how it was tuned."""
        visible = {name: part for name, part in fold.items() if name in ("train", "val")}
        designs = {name: design for name, design in fold.design.items() if name in visible}
        shown = resolved_fold(visible, fold.tags, designs)
        with self.seeded(seed):
            fitted = self.source(shown, seed, **self.arguments(fold["train"]))
        if not hasattr(fitted, "predict") and not hasattr(fitted, "predict_survival_function"):
            raise TypeError(f"the function returned {show(fitted)}, which has no predict")
        return fitted, ()


@attrs.frozen(eq=False, slots=False, kw_only=True)
class EstimatorModel(Model):
    """An estimator, cloned for each fit.

    Attributes:
        pairwise: Whether its features are a kernel.
        holds_out: Whether any step may hold out some of its training rows.
        simple: Whether it is scikit-learn's own, has only scalars as parameters, and holds out
            no rows. Such a one draws only from its `random_state`, and has a quicker fit.
    """

    unseeded: list[steps.Path]
    pairwise: bool
    classifies: bool
    holds_out: bool
    simple: bool

    @classmethod
    def of(cls, name: str, estimator: Any, **fields: Any) -> Self:
        for _, inner in steps.within(estimator):
            shuffles = hasattr(inner, "get_n_splits") and getattr(inner, "shuffle", True)
            if shuffles and getattr(inner, "random_state", 0) is None:
                raise SplitError(
                    f"Model {name!r} holds a {type(inner).__name__} that shuffles without a seed, "
                    "so its scores would change between runs. Give that object a random_state."
                )
        template = seeding.unfitted_copy(estimator)
        tags = steps.tags_of(template)
        holds_out = any(tuning.may_hold_out(inner) for _, inner in steps.within(template))
        return cls(
            name=name,
            source=template,
            unseeded=seeding.unseeded_paths(template),
            pairwise=tags is not None and tags.input_tags.pairwise,
            classifies=tags is not None and tags.estimator_type == "classifier",
            holds_out=holds_out,
            simple=not holds_out and seeding.holds_only_scalars(template),
            **fields,
        )

    def keyword(self, argument: str) -> str | None:
        return routing.fit_keyword(self.source, argument)

    def check(self, fold: Fold) -> None:
        root = root_of(fold["train"])
        if self.pairwise and (
            getattr(root.features, "shape", None) != (len(root), len(root))
            or any(root_of(part) is not root for part in fold.values())
        ):
            raise SplitError(
                f"Model {self.name!r} takes a precomputed kernel, so X must be one square matrix "
                "with a row and a column for every row of the data."
            )

    def features(self, part: EvalSlice, train: EvalSlice) -> Any:
        X = part.X
        if not self.pairwise:
            return X
        X = X.to_numpy() if isinstance(X, pd.DataFrame) else X
        return X[:, np.asarray(train.rows)]

    def reads_val(self, n_train: int) -> bool:
        return self.holds_out and any(
            stopping.takes_val(step) and stopping.stopping_share(step, n_train)
            for step, _ in steps.steps_of(self.source)
        )

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        return nullcontext() if self.simple else super().seeded(seed)

    def fit(self, fold: Fold, seed: int) -> tuple[Any, Tuning]:
        train = fold["train"]
        X, y, params = self.features(train, train), labels_of(train), self.arguments(train)
        if self.simple:
            return self._fit_simple(X, y, params, seed), ()
        estimator = seeding.seeded_clone(self.source, self.unseeded, seed)
        if self.holds_out:
            return estimator, self._tune(estimator, tuning.Rows(train, X, y, params), fold, seed)
        with self.seeded(seed):
            estimator.fit(X, y, **params)
        return estimator, ()

    def _fit_simple(self, X: Any, y: Any, params: dict[str, Any], seed: int) -> Any:
        """Skips what slows a small fit: `clone`, repeated checks, and a seed that is never used."""
        estimator = copy.copy(self.source)
        if self.unseeded and not seeding.never_draws(estimator):
            estimator.random_state = seed
        # Parameters that have passed scikit-learn's checks will pass again.
        with config_context(skip_parameter_validation=self in _FITTED or None):
            estimator.fit(X, y, **params)
        _FITTED.add(self)
        if self.unseeded:
            estimator.random_state = seed
        return estimator

    def _tune(self, estimator: Any, train: tuning.Rows, fold: Fold, seed: int) -> Tuning:
        val = fold.get("val")
        training = tuning.Training(
            fold=fold,
            train=train,
            val=None if val is None else tuning.Rows(val, val.X, labels_of(val), {}),
            weight_col=self.weight_col,
            stratify=self.classifies and train.y.ndim == 1,
            seed=seed,
        )
        with self.seeded(seed):
            tuning.fit(estimator, training)
        for (how, step), why in training.facts.items():
            if how == "unreached":
                warn(
                    f"The scores of model {self.name!r} are right, but it might do better: its "
                    f"{step} tunes on random rows, and not as the folds were split, since {why}"
                )
        return tuple(sorted(training.facts))


def can_fit(model: Any) -> bool:
    return steps.is_estimator(model) and hasattr(model, "fit")


def _resolve(name: str, model: Any) -> Model:
    if isinstance(model, Model):
        return attrs.evolve(model, name=name)
    if can_fit(model):
        return EstimatorModel.of(name, model)
    if isinstance(model, type) or not callable(model):
        raise SplitError(
            f"{show(model)} is not a model. Pass an estimator instance such as Ridge(), a "
            "function fit(fold, seed), or a mapping of names to those."
        )
    return Model(name, model)


def resolve_models(models: Any) -> list[Model]:
    if not isinstance(models, Mapping):
        models = {models.name if isinstance(models, Model) else callable_name(models): models}
    if not models:
        raise SplitError("models is empty. Pass at least one estimator or function.")
    return [_resolve(name, model) for name, model in models.items()]

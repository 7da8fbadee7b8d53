"""Giving every random part of an estimator a seed of its own."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression

from eval_toolkit.core.errors import warn
from eval_toolkit.core.seeds import spawn_seeds
from eval_toolkit.metrics.functions import parameters_of
from eval_toolkit.scoring._steps import Path, is_estimator, within

_OTHER_SEED = "random_seed"


def _is_unseeded(value: Any, searches_seeds: bool) -> bool:
    params = value.get_params(deep=False) if is_estimator(value) else {}
    if is_estimator(value) and params.keys().isdisjoint(["random_state", _OTHER_SEED]):
        # CatBoost lists only the parameters that were set, and takes its seed under either name.
        unset = parameters_of(type(value)).get("random_state")
        return unset is not None and unset.default is None and not searches_seeds
    # scikit-learn refuses a seed for what does not shuffle, if it hands both to a splitter.
    idle = params.get("shuffle") is False and "cv" in params
    return params.get("random_state", 0) is None and not idle


def unseeded_paths(estimator: Any) -> list[Path]:
    """Where `random_state` is None. The main model, the last of the outermost, comes first."""
    contents = list(within(estimator))
    grids = (inner for _, inner in contents if isinstance(inner, dict))
    searches_seeds = any(str(name).endswith(_OTHER_SEED) for grid in grids for name in grid)
    paths = [path for path, inner in contents if _is_unseeded(inner, searches_seeds)]
    return sorted(paths, key=len, reverse=True)[::-1]


def unfitted_copy(value: Any) -> Any:
    """`clone`, also for a model such as CatBoost's, whose `get_params` copies its lists."""
    if type(value).__name__ == "CatBoost":  # The general class takes one dictionary.
        return type(value)(value.get_params())
    try:
        return clone(value, safe=False)
    except (RuntimeError, TypeError):
        if isinstance(value, list | tuple):
            return type(value)(map(unfitted_copy, value))
        if isinstance(value, dict):
            return {name: unfitted_copy(item) for name, item in value.items()}
        given = unfitted_copy(value.get_params(deep=False))
        copied = type(value)(**given)
        held = copied.get_params(deep=False)
        if any(
            held[k] is not v and joblib.hash(held[k]) != joblib.hash(v) for k, v in given.items()
        ):
            raise  # Its constructor changes an argument, so the copy is another model.
        return copied


def holds_only_scalars(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("sklearn.") and all(
        isinstance(value, int | float | str | None) for value in vars(estimator).values()
    )


def never_draws(estimator: Any) -> bool:
    """Whether its fit builds a generator from `random_state`, which is slow, and never uses it."""
    exact = ("lbfgs", "newton-cg", "newton-cholesky")
    return type(estimator) is LogisticRegression and estimator.solver in exact


def seeded_clone(estimator: Any, paths: list[Path], seed: int) -> Any:
    """A copy of an estimator that has never been fitted, with a seed at each of the paths."""
    seeded = unfitted_copy(estimator)
    others = spawn_seeds(seed, len(paths) - 1) if len(paths) > 1 else []
    for path, step_seed in zip(paths, [seed, *(other >> 1 for other in others)], strict=False):
        inner = seeded
        for step in path:
            inner = inner.get_params(deep=False)[step] if is_estimator(inner) else inner[step]
        if type(inner).set_params is BaseEstimator.set_params:
            inner.random_state = step_seed  # set_params would inspect the signature again.
        else:
            inner.set_params(random_state=step_seed)
    return seeded


class _GlobalState:
    """NumPy's and Python's global states, which a model with no seed of its own draws from.

    Threads share them, so the first one in saves them and the last one out puts them back.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.fitting: list[int] = []
        self.crossings = 0
        self.saved: Any = None

    @contextmanager
    def seeded(self, seed: int, name: str) -> Iterator[None]:
        thread = threading.get_ident()
        with self.lock:
            if not self.fitting:
                self.saved = np.random.get_state(legacy=False), random.getstate()
            crossings = self.crossings
            self.crossings += bool(set(self.fitting) - {thread})
            self.fitting.append(thread)
            np.random.seed(seed)
            random.seed(seed)
        try:
            yield
        finally:
            with self.lock:
                raced = self.crossings > crossings and _was_drawn_from()
                self.fitting.remove(thread)
                if not self.fitting:
                    np.random.set_state(self.saved[0])
                    random.setstate(self.saved[1])
        if raced:
            warn(
                f"A step of model {name!r}, or of one beside it, draws from the global random "
                "state, which threads share, so another run may give other scores. Use processes, "
                "as in joblib.parallel_config(backend='loky')."
            )


def _was_drawn_from() -> bool:
    # Seeding leaves the Mersenne Twister at the end of its 624 words.
    positions = {np.random.get_state(legacy=False)["state"].get("pos"), random.getstate()[1][-1]}
    return positions != {624}


seeded_global_state = _GlobalState().seeded

"""A contract test for splitters, yours and ours."""

import pickle
import random
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import zip_longest
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import MissingColumnError
from eval_toolkit.core.errors import EvalToolkitWarning, SplitError
from eval_toolkit.core.fingerprint import content_digests
from eval_toolkit.core.folds import Fold, is_bootstrap
from eval_toolkit.core.seeds import stream
from eval_toolkit.core.slices import (
    EvalSlice,
    check_distinct_rows,
    check_slice,
    positions_in,
    root_of,
    slice_of,
)
from eval_toolkit.splitters.base import Splitter

__all__ = ["check_splitter"]


def _require(promise: str, holds: object, evidence: str) -> None:
    if not holds:
        raise AssertionError(f"The splitter breaks the promise of {promise}: {evidence}.")


def _rebuilt(data: EvalSlice, index: Any = None, copies: int = 1) -> EvalSlice:
    """The same rows in a root of their own, after `copies - 1` copies that are not in the slice."""
    rows, old = np.tile(data.rows, copies), root_of(data)
    frame = old.frame.take(rows)
    X: Any = None if old.X is None else old.take_features(rows)
    if index is not None:
        frame = frame.set_axis(index)
        X = X.set_axis(index) if hasattr(X, "set_axis") else X
    kept = np.arange(len(rows) - len(data), len(rows))
    return slice_of(attrs.evolve(old, frame=frame, X=X), kept, data.name)


def _outline(folds: Iterable[Any], data: EvalSlice) -> list[Any]:
    """Folds as plain values: their tags, their parts' positions, and whether train may repeat."""
    listed = list(folds)
    _require("yielding folds", listed, "it yielded none")
    _require("yielding folds", all(isinstance(f, Fold) for f in listed), "some are not a Fold")
    return [
        (
            dict(fold.tags),
            {name: positions_in(data, part).tolist() for name, part in fold.items()},
            is_bootstrap(fold),
        )
        for fold in listed
    ]


def _check_parts(outline: list[Any]) -> None:
    for tags, parts, resampled in outline:
        rows = [
            row
            for name, part in parts.items()
            for row in (set(part) if resampled and name == "train" else part)
        ]
        _require("train and test parts", {"train", "test"} <= set(parts), f"it made {list(parts)}")
        _require("non-empty parts", all(parts.values()), f"fold {tags} has an empty one")
        _require("parts taken from the data", min(rows) >= 0, "use data.take or data.where")
        _require("disjoint parts", len(set(rows)) == len(rows), f"fold {tags} repeats a row")
        in_order = all(part == sorted(part) for part in parts.values())
        _require("rows in the parent's order", in_order, "sort the positions")
    distinct = {frozenset(tags.items()) for tags, *_ in outline}
    _require("distinct tags", len(distinct) == len(outline), "two folds have the same tags")


def _content(data: EvalSlice) -> list[Any]:
    return [content_digests(data), data.df.index.tolist(), data.rows.tolist()]


def _global_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


def _check(splitter: Splitter, given: EvalSlice) -> None:
    def run(data: EvalSlice, subject: Splitter = splitter) -> list[Any]:
        return _outline(subject.iter_folds(data), data)

    data = _rebuilt(given)
    _seed_globals(20_250_101)
    content, state = _content(data), _global_state()
    first = run(data)
    _require("untouched input", _content(data) == content, "the data changed")
    _require("untouched global random state", _global_state() == state, "use your own seed")
    _check_parts(first)
    count = splitter.fold_count()
    _require("its number of folds", count in (None, len(first)), f"{len(first)} are not {count}")

    def require_same(promise: str, situation: str, run_again: Callable[[], object]) -> None:
        try:
            _require(promise, run_again() == first, f"{situation}, it gave other folds")
        except AssertionError:
            raise
        except Exception as error:
            _require(promise, False, f"{situation}, it raised {error!r}")

    def interleaved() -> list[Any] | None:
        pairs = list(zip_longest(splitter.iter_folds(data), splitter.iter_folds(data)))
        return _outline((a for a, _ in pairs), data) if all(a == b for a, b in pairs) else None

    _seed_globals(20_250_102)
    require_same("repeatability", "called again", partial(run, data))
    require_same("repeatability", "in two interleaved iterations", interleaved)
    n = len(data)
    for kind, index in {
        "default": pd.RangeIndex(n),
        "shuffled": pd.Index(stream(0, "index").permutation(n)),
        "duplicated": pd.Index([0] * n),
        "text": pd.Index([f"row {n - i}" for i in range(n)]),
    }.items():
        reindexed = partial(run, _rebuilt(given, index))
        require_same("independence of the index", f"under a {kind} index", reindexed)
    within = partial(run, _rebuilt(given, copies=2))
    require_same("positions that count within the slice", "on a part of a larger frame", within)
    require_same(
        "pickling", "when pickled", lambda: run(data, pickle.loads(pickle.dumps(splitter)))
    )


def check_splitter(splitter: Splitter, data: EvalSlice | None = None) -> None:
    """Check that a splitter keeps the promises that all splitters make.

    - Each fold has `train` and `test` parts. Its parts are not empty, do not overlap, and hold
      rows of the data in the data's order. A row may be in `train` several times only if the
      fold's design is `bootstrap`.
    - No two folds have the same tags, and `fold_count` is right if it gives a number.
    - Splitting changes neither the data nor the global random state.
    - The folds are the same on every call, under any index, when the slice is part of a larger
      frame, and after the splitter has been pickled.

    Args:
        splitter: The splitter to check.
        data: Data that it can split. Needed if it names columns; the default has only numeric
            features and a binary label.

    Raises:
        AssertionError: If a promise is broken. The message names it.
        SplitError: If the splitter cannot split the data at all.

    Examples:
        >>> from eval_toolkit import KFoldSplitter
        >>> check_splitter(KFoldSplitter())
    """
    _require("being a Splitter", isinstance(splitter, Splitter), "pass an instance of a subclass")
    given = data
    if given is None:
        given = EvalSlice.from_arrays(stream(0, "features").randn(120, 3), [0, 1, 1] * 40)
    check_distinct_rows(check_slice(given))
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with warnings.catch_warnings(action="ignore", category=EvalToolkitWarning):
            _check(splitter, given)
    except (MissingColumnError, KeyError) as error:
        if data is not None:
            raise
        raise SplitError(
            f"The splitter names a column, so pass data= that has it. {error}"
        ) from error
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)

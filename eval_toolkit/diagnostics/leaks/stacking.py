"""A training table and a test table as one slice."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.frames import as_pandas
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.diagnostics.labelled import as_labelled
from eval_toolkit.diagnostics.leaks.remedies import literal


class Stack(NamedTuple):
    """The rows of both tables, in the columns that both have, and the label.

    `setup` is the code that gathers the rows to split again, as `table`.
    """

    data: EvalSlice
    is_test: Array
    is_test_labelled: bool
    unshared: list[Hashable]
    numeric: list[Hashable]  # The columns that hold numbers in at least one table.
    setup: list[str]


def _loose(name: Hashable) -> str:
    return str(name).strip().lower()


def stack(train: Any, test: Any, label_col: Any, feature_cols: Any) -> Stack:
    setup, frames = [], []
    for name, given in (("train", train), ("test", test)):
        if not isinstance(frame := as_pandas(given), pd.DataFrame):
            raise SplitError(
                f"{name} must be a pandas, polars or Arrow table, not a {type(given).__name__}. "
                "Use pd.DataFrame(X).assign(label=y) for arrays, and .df for a slice."
            )
        setup += [f"{name} = {name}.to_pandas()"] * (frame is not given)
        frames.append(root_of(EvalSlice(frame)).frame)
    train, test = frames
    near = {_loose(name): name for name in train if name not in test}
    if names := {c: near.pop(_loose(c)) for c in test if c not in train and _loose(c) in near}:
        test = test.rename(columns=names)
        setup.append(f"test = test.rename(columns={names!r})")
    named = as_labelled(train, None if label_col == "label" else label_col)
    labels = [label.name for label in root_of(named).label_columns()]
    train, test = (frame.dropna(axis=1, how="all") for frame in (train, test))
    if not (shared := [name for name in train if name in test and name not in labels]):
        raise SplitError(
            f"The tables share no column to compare: train has {show_some(train, 4)}, and test has "
            f"{show_some(test, 4)}. If they came from files, check sep=, header= and skiprows=."
        )
    unshared = [name for name in {**train, **test} if name not in [*shared, *labels]]
    is_labelled = all(name in test for name in labels)
    pooled = "pd.concat([train, test], join='inner')" if unshared else "pd.concat([train, test])"
    setup.append(f"table = {pooled if is_labelled else 'train  # The old test has no labels.'}")
    sides = [side.filter([*shared, *labels]).dropna(how="all") for side in (train, test)]
    table = pd.concat(sides).reindex(columns=shared + labels)
    setup += ["table = table.dropna(how='all')"] * (len(table) < len(train) + len(test))
    dtypes = {name: [side[name].dtype for side in sides if name in side] for name in table}
    for name in table:
        if {str(dtype).lower() for dtype in dtypes[name]} == {"float32", "float64"}:
            table[name] = table[name].astype("float32")
            setup.append(f"table = table.astype({{{literal(name)}: 'float32'}})")
    if feature_cols is not None:
        features = root_of(named).names(feature_cols)
        feature_cols = [name for name in features if name not in unshared] or features
    data = EvalSlice(table, label_col=label_col, feature_cols=feature_cols)
    is_test = np.arange(len(table)) >= len(sides[0])
    numeric = [name for name in table if any(dtype.kind in "iuf" for dtype in dtypes[name])]
    return Stack(data, is_test, is_labelled, unshared, numeric, setup)

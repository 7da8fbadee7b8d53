"""The columns that the scorer reads beside the features: labels, weights and subgroups."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from eval_toolkit.core.columns import (
    Array,
    Coded,
    check_weights,
    factorize,
    merge_spellings,
    plain,
    read_numbers,
    subgroups_by,
    warn_of_lookalikes,
)
from eval_toolkit.core.labels import declared_order, read_labels
from eval_toolkit.core.root import Root, once_per_root
from eval_toolkit.core.slices import EvalSlice, root_of


@once_per_root
def _numeric_labels(root: Root) -> Array | None:
    """The labels, if they are plain numbers with none missing, which need no more checks."""
    labels = root.label_columns()
    if len(labels) != 1 or not isinstance(labels[0].dtype, np.dtype) or labels[0].hasnans:
        return None
    return labels[0].to_numpy() if labels[0].dtype.kind in "biuf" else None


def labels_of(part: EvalSlice) -> Array:
    """A new array, which a model may overwrite."""
    root = root_of(part)
    if (numbers := _numeric_labels(root)) is not None:
        return numbers.take(part.rows)
    return np.array(
        read_labels(part.df[list(root.label_cols)] if root.structured else part.y, root.structured)
    )


@once_per_root
def classes_in_order(root: Root) -> list[Any]:
    """All the data's classes: in their declared order, or else sorted."""
    (column,) = root.label_columns()
    return declared_order(column) or factorize(column).sorted().values


@once_per_root
def _weights(root: Root, column: Hashable) -> Array:
    return read_numbers(root.column_or_level(column), "weights")


def weights_of(part: EvalSlice, column: Hashable) -> Array | None:
    if column is None:
        return None
    weights = _weights(root_of(part), column)[part.rows]
    return check_weights(weights, column, f" in part {part.name!r}")


@once_per_root
def plain_values(root: Root, column: Hashable) -> Array:
    """A column that a metric reads, in a plain dtype."""
    return plain(root.column_or_level(column)).to_numpy()


@once_per_root
def subgroups(root: Root, columns: tuple[Hashable, ...], sources: frozenset[Hashable]) -> Coded:
    coded = {name: factorize(root.column_or_level(name)) for name in columns}
    for name in columns:
        if name in sources:  # The splitter has merged the spellings, and has said so.
            coded[name] = merge_spellings(name, coded[name])[0]
        else:
            warn_of_lookalikes(name, coded[name].values)
    return subgroups_by([coded[name] for name in columns])

"""Rows that agree in several columns more often than chance would have them. No label is used."""

from collections.abc import Sequence

import numpy as np

from eval_toolkit.core.columns import Array, combine
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column

MIN_EXCESS = 10  # Ties must be this many times as common as chance would make them.


def joint_codes(columns: Sequence[Column]) -> Array:
    return combine([column.codes for column in columns])


def as_key(features: Sequence[Column]) -> Column:
    """One column in which rows agree exactly when they agree in all of these."""
    if len(features) == 1:
        return features[0]
    return Column(None, joint_codes(features) + 1, "text", is_feature=True, members=(*features,))


def is_constant_within(groups: Array, codes: Array) -> bool:
    """Whether `codes` are the same in all the rows of each group. Group 0 is no group."""
    example = np.zeros(int(groups.max()) + 1, dtype=codes.dtype)
    example[groups] = codes
    return bool(((example[groups] == codes) | (groups == 0)).all())


def count_pairs(counts: Array) -> float:
    return float(counts @ (counts - 1.0) / 2)


def count_ties(columns: Sequence[Column], is_test: Array | None = None) -> float:
    """The pairs of rows that agree in all the columns; with `is_test`, those across the split."""
    counts = np.bincount(codes := joint_codes(columns))
    if is_test is None:
        return count_pairs(counts)
    tested = np.bincount(codes, weights=is_test)
    return float(tested @ (counts - tested))


def richest_first(columns: Sequence[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: count_pairs(column.counts))


def chance_ties(columns: Sequence[Column], ties: float, is_test: Array | None = None) -> float:
    """The ties that the near misses predict.

    Cut the columns in two. If agreeing in one side were independent of agreeing in the other, the
    pairs that agree in both would number (only the first) × (only the second) / (neither). This
    allows for dependence within a side, so the cut that predicts the most ties is the fairest.
    """
    n_rows = len(columns[0].codes)
    n_pairs = n_rows * (n_rows - 1) / 2 if is_test is None else is_test.sum() * (~is_test).sum()
    sides = [list(columns[: len(columns) // 2])]
    for column in richest_first(columns)[:5]:
        # Across a split, what a column determines goes with it, as its square goes with an age.
        others = [] if is_test is None else columns
        side = [other for other in others if is_constant_within(column.codes, other.codes)]
        sides.append(side if 0 < len(side) < len(columns) else [column])
    predictions = []
    for side in sides:
        first = count_ties(side, is_test) - ties
        second = count_ties([column for column in columns if column not in side], is_test) - ties
        # The one keeps a small table, which may have no near miss, from ruling chance out.
        predictions.append((first * second + 1) / max(n_pairs - first - second - ties, 1))
    return max(predictions)


def has_excess_ties(columns: Sequence[Column]) -> bool:
    ties = count_ties(columns)
    return ties >= MANY_VALUES and ties >= MIN_EXCESS * chance_ties(columns, ties)


def compared_features(columns: list[Column]) -> list[Column]:
    """The features, less those that differ in every row: a copy may have an ID of its own."""
    return [column for column in columns if column.is_feature and column.counts.max() > 1]

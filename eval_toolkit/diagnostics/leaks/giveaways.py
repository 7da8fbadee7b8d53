"""How well one column alone predicts the label."""

from typing import NamedTuple

import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import show
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column
from eval_toolkit.diagnostics.leaks.findings import Finding
from eval_toolkit.diagnostics.leaks.labels import is_quantity, sums_by_code

# The R² from which a feature is reported. An honest measurement often follows a quantity closely.
MIN_R2_CLASSES = 0.8
MIN_R2_QUANTITY = 0.95
MIN_R2_MISSING = 0.25
# From here on, a feature leaves too little of the label for the other checks to work on.
DECISIVE_R2 = 0.95
_N_BINS = 50


class Association(NamedTuple):
    """The share of the label's variance that a column's values explain, and its being missing."""

    values: float
    missing: float


def _best_split(counts: Array, sums: Array) -> float:
    """The R² of the best single threshold. It finds even a rare class at one end of a scale."""
    n_rows = counts.sum()
    below, sum_below = counts.cumsum()[:-1], sums.cumsum(axis=0)[:-1]
    explained = (sum_below**2).sum(axis=1) / np.maximum(below * (n_rows - below), 1)
    return float(explained.max(initial=0))


def _held_out_r2(counts: Array, sums: Array, squares: Array, is_category: Array) -> float:
    """One minus half the mean squared difference between the labels of similar rows.

    In a category, those are its other rows. Otherwise they are the rows of the next bin, so an ID
    is not credited with the label that a patient's rows share, nor a clock with a smooth series.
    """
    means, mean_squares = sums / counts[:, None], squares / counts
    within = (mean_squares - (means**2).sum(axis=1)) * counts / np.maximum(counts - 1, 1)
    neighbour = np.append(np.arange(1, len(counts)), len(counts) - 2)
    between = (mean_squares + mean_squares[neighbour]) / 2 - (means * means[neighbour]).sum(axis=1)
    errors = np.where(is_category & (counts > 1), within, between)
    return float(1 - np.average(errors, weights=counts))


def association(column: Column, label: Column, scores: Array) -> Association:
    counts, sums = column.counts, sums_by_code(column.codes, scores)
    squares = np.bincount(column.codes, weights=(scores**2).sum(axis=1))
    n_rows, n_missing = len(scores), counts[0]
    missing = float((sums[0] ** 2).sum() / max(n_missing * (n_rows - n_missing), 1))
    has_categories = column.n_values < MANY_VALUES or (
        not is_quantity(label) and column.n_values <= label.n_values
    )
    is_category = has_categories | (counts > n_rows / MANY_VALUES)
    is_category[0] = True
    # A bin starts at each quantile, and on either side of a category.
    quantiles = (column.ranks() * _N_BINS).astype(int)
    is_start = np.append(True, (np.diff(quantiles) != 0) | is_category[1:] | is_category[:-1])
    starts = np.flatnonzero(is_start & (counts > 0))
    bin_counts, bin_sums, bin_squares = (
        np.add.reduceat(x, starts) for x in (counts, sums, squares)
    )
    held_out = _held_out_r2(bin_counts, bin_sums, bin_squares, is_category[starts])
    return Association(max(held_out, _best_split(counts, sums)), missing)


def giveaway(column: Column, label: Column, r2: Association, chance: float) -> Finding | None:
    """`chance` is the R² that the best of the table's features might reach on shuffled labels."""
    least = MIN_R2_QUANTITY if is_quantity(label) else MIN_R2_CLASSES
    is_trend = column.kind == "date" and is_quantity(label)  # That is for the test of order.
    by_values = r2.values >= max(least, chance) and not is_trend
    if r2.missing >= max(least if by_values else MIN_R2_MISSING, chance):
        subject, effect = f"Whether {show(column.name)} is missing", min(r2.missing, 1.0)
    elif by_values:
        subject, effect = f"{show(column.name)} alone", min(r2.values, 1.0)
    else:
        return None
    message = (
        f"{subject} explains {effect:.0%} of the variation in {show(label.name)}. "
        "Is it known at the time of prediction, or is it set by the outcome?"
    )
    return Finding("giveaway", [column], effect, message)

"""The labels to screen, as standardised numbers, and how much evidence they can hold."""

import math

import numpy as np
from scipy.special import gammaln

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import show, show_some
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column

MAX_LABELS = 8
MAX_DIMENSIONS = 8
MIN_ROWS = 10
FEW_ROWS = 50
_ONLY_DUPLICATES = "so only duplicates and synthetic rows were looked for"


def _is_usable(label: Column) -> bool:
    """Text that differs in nearly every row, such as a translation, has no classes to compare."""
    repeats = 2 * label.n_values <= label.counts[1:].sum()
    return label.n_values > 1 and bool(label.is_ordered or repeats)


def usable_labels(
    data: EvalSlice, labels: list[Column], is_used: Array
) -> tuple[list[Column], Array, list[str]]:
    """The labels to screen, the rows that have them, and sentences on what that leaves out.

    Only the rows where `is_used` holds are meant to have a label that can be used.
    """
    if not labels:
        name = show(root_of(data).label_col)
        gap = f"There is no label column {name}, {_ONLY_DUPLICATES}: pass label_col."
        return [], np.arange(0), [gap]
    screened = [label for label in labels if _is_usable(label)][:MAX_LABELS]
    is_labelled = is_used.copy()
    for label in screened:
        is_labelled &= label.codes > 0
    rows = np.flatnonzero(is_labelled)
    if len(rows) < MIN_ROWS:
        return [], rows, [f"Only {len(rows)} real row(s) have a label, {_ONLY_DUPLICATES}."]
    screened = [label for label in (label.take(rows) for label in screened) if label.varies]
    if not screened:
        names = show_some(label.name for label in labels)
        gap = f"The label {names} is constant, or is text that seldom repeats, {_ONLY_DUPLICATES}."
        return [], rows, [gap]
    gaps = []
    screened_names = [label.name for label in screened]
    if skipped := [label.name for label in labels if label.name not in screened_names]:
        gaps.append(
            f"At most {MAX_LABELS} labels that vary are screened, so {show_some(skipped)} "
            "were not: pass them as label_col in another call."
        )
    if n_unlabelled := is_used.sum() - len(rows):
        gaps.append(f"{n_unlabelled:,} row(s) have no label, so their errors are unknown.")
    if len(rows) < FEW_ROWS:
        gaps.append(f"With {len(rows)} rows, only a very strong leak can be found.")
    return screened, rows, gaps


def is_quantity(label: Column) -> bool:
    return label.is_ordered and label.n_values >= MANY_VALUES


def label_scores(label: Column, random: np.random.RandomState) -> Array:
    """A matrix with a row for each row. Its columns have mean 0, and variances that sum to 1.

    Numbers become ranks, and classes become indicators. Many classes get random points in a few
    dimensions instead, which keeps the shares of variance about the same.
    """
    if label.is_ordered or label.n_values == 2:
        points = label.ranks()[:, None]
    elif label.n_values <= MAX_DIMENSIONS:
        points = np.eye(label.n_values + 1)[:, 1:]
    else:
        points = random.normal(size=(label.n_values + 1, MAX_DIMENSIONS))
    scores = points[label.codes]
    scores -= scores.mean(axis=0)
    return np.asarray(scores / np.sqrt(scores.var(axis=0).sum()))


def chance_r2(label: Column, level: float) -> float:
    """The R² with which shuffled labels follow a given pattern about as seldom as `level`.

    They reach r about once in exp(r × I) times, where I is the logarithm of the number of ways to
    arrange the labels, and at most that of two even classes.
    """
    n_rows = len(label.codes)
    repeats = max(gammaln(label.counts + 1).sum(), 2 * gammaln(n_rows / 2 + 1))
    return math.log(2 / level) / float(gammaln(n_rows + 1) - repeats)


def sums_by_code(codes: Array, scores: Array) -> Array:
    """A row for each code, with the sums of the scores of its rows."""
    return np.column_stack([np.bincount(codes, weights=score) for score in scores.T])


def means_by_code(codes: Array, scores: Array) -> Array:
    return np.asarray(sums_by_code(codes, scores) / np.maximum(np.bincount(codes), 1)[:, None])

"""What a stiff additive model leaves of the label. A flexible one would memorise the groups."""

import numpy as np
from sklearn.linear_model import Ridge

from eval_toolkit.core.columns import Array
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column

MAX_FEATURES = 50
MAX_FITTED_ROWS = 20_000
UNITS_PER_FEATURE = 10


def _basis(column: Column) -> Array:
    """A row for each code: indicators of categories, or a quadratic spline with three knots."""
    if column.n_values < MANY_VALUES:
        return np.eye(column.n_values + 1)
    is_missing = np.arange(column.n_values + 1) == 0
    ranks = 2 * column.ranks() - 1
    return np.column_stack([is_missing, ranks, ranks**2, ranks * np.abs(ranks)])


def _is_modelled(column: Column) -> bool:
    """Dates, and numbers that only count the rows or their groups, would hide what is sought."""
    if column.n_values < MANY_VALUES:
        return True
    is_sorted = column.kind == "serial" and column.is_monotonic
    return column.is_number and not (is_sorted or column.is_numbering)


def choose_features(strengths: dict[Column, float], fingerprint: Column | None) -> list[Column]:
    """The strongest features, but too few to memorise the rows or the fingerprint's groups."""
    features = sorted(filter(_is_modelled, strengths), key=lambda column: -strengths[column])
    if fingerprint is not None:
        shared = [column for column in features if column in fingerprint.members]
        surplus = shared[max(1, fingerprint.n_values // UNITS_PER_FEATURE) :]
        features = [column for column in features if column not in surplus]
    n_rows = len(features[0].codes) if features else 0
    return features[: min(MAX_FEATURES, max(1, n_rows // UNITS_PER_FEATURE))]


def fit_residuals(features: list[Column], scores: Array, random: np.random.RandomState) -> Array:
    """Every row's residuals, from a ridge regression that is fitted to a sample of the rows."""
    if not features:
        return scores
    rows = random.permutation(len(scores))[:MAX_FITTED_ROWS]
    blocks = [_basis(column)[column.codes[rows]] for column in features]
    model = Ridge(alpha=1.0).fit(np.hstack(blocks), scores[rows])
    ends = np.cumsum([block.shape[1] for block in blocks])
    weights = np.split(model.coef_.reshape(scores.shape[1], -1).T, ends[:-1])
    residuals = scores.copy()
    for column, weight in zip(features, weights, strict=True):
        residuals -= (_basis(column) @ weight)[column.codes]
    return np.asarray(residuals - residuals.mean(axis=0))

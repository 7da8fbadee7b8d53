"""The common metrics without scikit-learn's input checks, which cost more than a small fit.

Each is property-tested against the function that it stands in for.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import metrics

from eval_toolkit._base.ranks import u_statistic
from eval_toolkit._data.columns import Array

# Of the counts of true positives, false positives and false negatives.
OF_COUNTS: dict[Any, Callable[[int, int, int], float]] = {
    metrics.precision_score: lambda tp, fp, fn: tp / (tp + fp),
    metrics.recall_score: lambda tp, fp, fn: tp / (tp + fn),
    metrics.f1_score: lambda tp, fp, fn: 2 * tp / (2 * tp + fp + fn),
}

# Of the true values and the residuals.
OF_RESIDUALS: dict[Any, Callable[[Array, Array], Any]] = {
    metrics.mean_absolute_error: lambda y, miss: np.abs(miss).mean(),
    metrics.mean_squared_error: lambda y, miss: (miss**2).mean(),
    metrics.root_mean_squared_error: lambda y, miss: np.sqrt((miss**2).mean()),
    metrics.r2_score: lambda y, miss: 1 - (miss**2).sum() / ((y - y.mean()) ** 2).sum(),
}


def roc_auc(positive: Array, scores: Array) -> float:
    """The share of positive-negative pairs that are ranked rightly, with ties counting half."""
    high, low = scores[positive], scores[~positive]
    return u_statistic(high, low) / (len(high) * len(low))


def log_loss(columns: Array, probabilities: Array) -> float:
    floor = np.finfo(probabilities.dtype).eps
    of_truth = probabilities[np.arange(len(columns)), columns].clip(floor, 1 - floor)
    return float(-np.log(of_truth.astype(float)).mean())

"""The count of ordered pairs behind both ROC AUC and the Mann-Whitney test."""

import numpy as np

from eval_toolkit._data.columns import Array


def u_statistic(a: Array, b: Array) -> float:
    """The pairs in which `a` is larger, with ties counting half."""
    a, b = np.sort(a), np.sort(b)  # Searching for sorted values is quicker.
    return float((b.searchsorted(a, "left") + b.searchsorted(a, "right")).sum() / 2)

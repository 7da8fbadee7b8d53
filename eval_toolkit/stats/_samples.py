"""Samples of numbers: reading them, and telling a difference from rounding noise."""

import math

import attrs
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from eval_toolkit._data.columns import Array
from eval_toolkit.errors import SplitError, show

_NOISE = 1e-12


def read_sample(name: str, values: ArrayLike, least: int = 2) -> Array:
    try:
        sample = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise SplitError(f"{name} must hold numbers, none missing: {show(values)}.") from error
    if sample.ndim != 1 or len(sample) < least:
        raise SplitError(
            f"{name} must be a flat list of at least {least} number(s), "
            f"but has shape {sample.shape}."
        )
    if bad := int(np.count_nonzero(~np.isfinite(sample))):
        raise SplitError(
            f"{name} has {bad} NaN or infinite value(s). Find out why they are undefined, "
            "and drop them if that is safe."
        )
    return sample


def merge_ties(values: Array) -> Array:
    """The values, with those that differ only by rounding made equal."""
    order = np.argsort(values)
    ordered = values[order]
    size = np.maximum(np.abs(ordered[1:]), np.median(np.abs(values)))
    starts = np.concatenate([[True], np.diff(ordered) > _NOISE * size])
    merged = np.empty_like(values)
    merged[order] = ordered[starts][starts.cumsum() - 1]
    return merged


def differences(a: Array, b: Array) -> Array:
    """`a - b`, and exactly 0 where they differ only by rounding."""
    return np.where(np.abs(a - b) <= _NOISE * np.abs(a), 0.0, a - b)


def mean_and_variance(values: Array) -> tuple[float, float]:
    """Both are exact for a constant sample, which a plain sum does not give."""
    offsets = values - values[0]
    return float(values[0] + offsets.mean()), float(offsets.var(ddof=1))


@attrs.frozen
class StudentT:
    """An estimate with its standard error. With no error at all, it is certain."""

    estimate: float
    error: float
    df: float

    def interval(self, level: float) -> tuple[float, float]:
        half = float(stdtrit(self.df, (1 + level) / 2)) * self.error
        return self.estimate - half, self.estimate + half

    def statistic(self, null: float = 0.0) -> float:
        gap = self.estimate - null
        if self.error:
            return gap / self.error
        return 0.0 if abs(gap) <= _NOISE * abs(null) else math.copysign(math.inf, gap)

    def p_value(self) -> float:
        return 2 * float(stdtr(self.df, -abs(self.statistic())))

    def above(self, bound: float) -> float:
        return float(stdtr(self.df, self.statistic(bound)))

    def below(self, bound: float) -> float:
        return float(stdtr(self.df, -self.statistic(bound)))


def corrected_t(values: Array, overlap: float = 0.0) -> StudentT:
    """The mean of `values`. `overlap` is Nadeau and Bengio's term, n_scored / n_train."""
    mean, variance = mean_and_variance(values)
    return StudentT(mean, math.sqrt((1 / len(values) + overlap) * variance), len(values) - 1)

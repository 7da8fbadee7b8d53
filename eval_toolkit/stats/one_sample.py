"""Intervals from one sample of rows or clusters."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv, expit, ndtri, stdtrit

from eval_toolkit.core.columns import Array
from eval_toolkit.stats.estimates import StudentT

Ends = tuple[float, float]
_MOST_STRETCH = math.e**2 - 1
_USUAL = {"plain": (-math.inf, math.inf), "logit": (0.0, 1.0), "log": (0.0, math.inf)}


class Scale(NamedTuple):
    """A metric's range, stretched over the whole line so that no interval can leave it."""

    low: float = -math.inf
    high: float = math.inf

    @property
    def name(self) -> str:
        kind = ("plain", "log", "logit")[math.isfinite(self.low) + math.isfinite(self.high)]
        return f"{kind} scale" + (
            "" if self == _USUAL[kind] else f" from {self.low:g} to {self.high:g}"
        )

    def transform(self, value: Any) -> Any:
        above = np.log(value - self.low) if math.isfinite(self.low) else 0
        below = np.log(self.high - value) if math.isfinite(self.high) else 0
        return value if self == Scale() else above - below

    def slope(self, value: Any) -> Any:
        return (
            np.ones_like(value)
            if self == Scale()
            else 1 / (value - self.low) + 1 / (self.high - value)
        )

    def inverse(self, value: Any) -> Any:
        if math.isfinite(self.low) and math.isfinite(self.high):
            return self.low + (self.high - self.low) * expit(value)
        with np.errstate(over="ignore"):
            if math.isfinite(self.low):
                return self.low + np.exp(value)
            return self.high - np.exp(-value) if math.isfinite(self.high) else value

    def is_at_bound(self, value: float) -> bool:
        if math.isfinite(self.high - self.low):
            return not self.low + 1e-12 < value < self.high - 1e-12
        return not self.low < value < self.high

    def interval(self, t: StudentT, level: float) -> Ends:
        """Symmetric on this scale. The estimate must not lie at a bound.

        With few degrees of freedom that can span many powers of ten. So an end lies at most e²
        times as far from the opposite bound as the estimate, or as far as on the plain scale.
        """
        value, plain = t.estimate, t.half_width((1 - level) / 2)
        half = plain * self.slope(value)
        low, high = self.inverse(self.transform(value) + np.array([-half, half]))
        down, up = (max(plain, _MOST_STRETCH * d) for d in (self.high - value, value - self.low))
        return float(np.clip(low, value - down, value)), float(np.clip(high, value, value + up))


def effective_size(weights: Array) -> float:
    """Kish's: how many rows of equal weight would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights))


def wilson(share: float, n: float, level: float) -> Ends:
    z = float(ndtri((1 + level) / 2))
    half = z * math.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)
    low, high = ((share + z * z / (2 * n) + side * half) / (1 + z * z / n) for side in (-1, 1))
    return min(share, max(0.0, low)), max(share, min(1.0, high))


def clopper_pearson(share: float, n: float, level: float) -> Ends:
    """The exact binomial interval. The number of successes need not be whole."""
    successes, failures, tail = share * n, (1 - share) * n, (1 - level) / 2
    low = betaincinv(successes, failures + 1, tail) if successes > 0 else 0.0
    high = betaincinv(successes + 1, failures, 1 - tail) if failures > 0 else 1.0
    return float(low), float(high)


def exact_ends(share: float, n: float) -> tuple[bool, bool]:
    """Whether `proportion` takes the exact lower limit, and the exact upper one."""
    return 0 < share * n < 3 + 1e-9, 0 < (1 - share) * n < 3 + 1e-9


def proportion(share: float, n: float, level: float) -> Ends:
    """Wilson's interval. With one to three failures its upper limit is too low, so that is then
    Clopper and Pearson's exact one. The same holds for successes and the lower limit."""
    usual, exact = wilson(share, n, level), clopper_pearson(share, n, level)
    exact_low, exact_high = exact_ends(share, n)
    return (exact if exact_low else usual)[0], (exact if exact_high else usual)[1]


def _unskew(quantile: float, skew: float) -> float:
    """Where a skewed sample's t statistic has this quantile, by Hall's (1992) cubic."""
    a = skew / 3
    root = math.cbrt(1 + 3 * a * (quantile - a / 2))
    # This is (root - 1) / a, in a form that holds as the skew goes to zero.
    return 3 * (quantile - a / 2) / (root**2 + root + 1)


def skew_of_mean(sample: Array) -> float:
    if not (spread := sample.std(ddof=1)):
        return 0.0
    return float((((sample - sample.mean()) / spread) ** 3).mean()) / math.sqrt(len(sample))


def hall(mean: StudentT, skew: float, level: float) -> Ends:
    t = float(stdtrit(mean.df, (1 + level) / 2))
    low, high = (mean.estimate - mean.se * _unskew(q, skew) for q in (t, -t))
    return low, high


def effective_df(values: Array) -> float:
    """Satterthwaite's degrees of freedom for a variance: a few large terms count as fewer."""
    squares, n = (values - values.mean()) ** 2, len(values)
    unevenness = ((squares / squares.sum()) ** 2).sum() - 1 / n if squares.any() else 0
    return min(n - 1, 2 / float(unevenness)) if unevenness > 0 else n - 1

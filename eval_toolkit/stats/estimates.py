"""An estimate with its uncertainty, from which intervals and tests follow alike."""

import math
from collections.abc import Sequence

import attrs
import numpy as np
from scipy.optimize import brentq
from scipy.special import betainc, stdtr, stdtridf, stdtrit

from eval_toolkit.core.columns import Array
from eval_toolkit.stats.samples import NOISE, mean_and_variance, merge_ties

_LEAST_LOG_TAIL = -100
MODEST_AUTOCORRELATION = 0.5  # The cosine interval holds its level up to this.


@attrs.frozen
class Distribution:
    """An estimate, and the distribution of its error. With no error at all, it is certain."""

    estimate: float
    se: float

    def half_width(self, tail: float) -> float:
        """How far the estimate overshoots with probability `tail`, which is at most a half."""
        raise NotImplementedError

    def as_t(self, level: float) -> "StudentT":
        """The standard error and degrees of freedom that give the same interval at this level."""
        raise NotImplementedError

    def tail(self, gap: float) -> float:
        """The inverse of `half_width`."""
        if gap >= self.half_width(math.exp(_LEAST_LOG_TAIL)):
            return math.exp(_LEAST_LOG_TAIL)
        if gap <= self.half_width(0.5 - 1e-9):
            return 0.5
        ends = _LEAST_LOG_TAIL, math.log(0.5 - 1e-9)
        return math.exp(brentq(lambda log: self.half_width(math.exp(log)) - gap, *ends))

    def interval(self, level: float) -> tuple[float, float]:
        half = self.half_width((1 - level) / 2)
        return self.estimate - half, self.estimate + half

    def statistic(self, null: float = 0.0) -> float:
        gap = self.estimate - null
        if self.se:
            return gap / self.se
        return 0.0 if abs(gap) <= NOISE * abs(null) else math.copysign(math.inf, gap)

    def _beyond(self, bound: float) -> float:
        if self.se:
            return self.tail(abs(self.estimate - bound))
        return 0.0 if self.statistic(bound) else 0.5

    def p_value(self) -> float:
        return 2 * self._beyond(0.0)

    def above(self, bound: float) -> float:
        return 1 - self._beyond(bound) if self.estimate > bound else self._beyond(bound)

    def below(self, bound: float) -> float:
        return 1 - self._beyond(bound) if self.estimate < bound else self._beyond(bound)


@attrs.frozen
class StudentT(Distribution):
    df: float

    def half_width(self, tail: float) -> float:
        return -float(stdtrit(self.df, tail)) * self.se

    def tail(self, gap: float) -> float:
        return float(stdtr(self.df, -gap / self.se))

    def as_t(self, level: float) -> "StudentT":
        return self


@attrs.frozen
class Widest(Distribution):
    """Whichever of several estimates of one quantity gives the widest interval."""

    candidates: tuple[Distribution, ...]

    def half_width(self, tail: float) -> float:
        return max(t.half_width(tail) for t in self.candidates)

    def as_t(self, level: float) -> StudentT:
        return max(self.candidates, key=lambda t: t.half_width((1 - level) / 2)).as_t(level)


@attrs.frozen
class SumOfErrors(Distribution):
    """An estimate with several independent errors, whose half-widths add in squares."""

    errors: tuple[Distribution, ...]

    def half_width(self, tail: float) -> float:
        return math.hypot(*(error.half_width(tail) for error in self.errors))

    def as_t(self, level: float) -> StudentT:
        se, tail = math.hypot(*(e.as_t(level).se for e in self.errors)), (1 - level) / 2
        df = float(stdtridf(tail, -self.half_width(tail) / se)) if se else math.inf
        return StudentT(self.estimate, se, df)


def corrected_t(values: Array, correction: float = 0.0, df: float | None = None) -> StudentT:
    """The mean of `values`. Nadeau and Bengio's `correction` is the test-to-train ratio."""
    mean, variance = mean_and_variance(values)
    se = math.sqrt((1 / len(values) + correction) * variance)
    return StudentT(mean, se, df or len(values) - 1)


def leave_two_out_variance(repeats: Sequence[Array]) -> float:
    """Of the mean of K folds' scores: the jackknife's, or s² / K if that is larger.

    In a repeat's matrix, x[k, l] is the score of fold k when fold l is also left out of training,
    and x[k, k] its ordinary score. The rest of column l gives the whole estimate without fold l.
    """
    plain, jackknife = [], []
    for x in repeats:
        k = len(x)
        theta = (x.sum(axis=0) - x.diagonal()) / (k - 1)
        plain.append(mean_and_variance(x.diagonal())[1] / k)
        jackknife.append((k - 1) ** 2 / k * mean_and_variance(merge_ties(theta))[1])
    return float(max(np.mean(plain), np.mean(jackknife)))


def cosine_df(n: float) -> int:
    """The number of waves for a series of this length."""
    return max(1, int(0.4 * n ** (2 / 3) + 1e-9))


def cosine_t(values: Array, most_df: int | None = None) -> StudentT:
    """The mean of a series, with its variance read from the slowest waves (Lazarus et al. 2018)."""
    n, mean = len(values), mean_and_variance(values)[0]
    df = min(cosine_df(n), most_df or n)
    waves = np.cos(np.pi * np.outer(np.arange(1, df + 1), np.arange(n) + 0.5) / n)
    long_run_variance = np.mean((waves @ (values - mean)) ** 2) * 2 / n
    return StudentT(mean, math.sqrt(long_run_variance / n), df)


def autoregressive_t(values: Array) -> StudentT | None:
    """The mean of a series whose autocorrelation seems more than modest, or else None.

    With an autocorrelation r, corrected for its bias (Marriott and Pope 1954), the series counts as
    n(1 − r) / (1 + r) independent values (Zwiers and von Storch 1995), and at least two.
    """
    n, (mean, variance) = len(values), mean_and_variance(values)
    if not variance or cosine_df(n) < 2:  # So short a series shows no autocorrelation.
        return None
    lag_one = float((values[1:] - mean) @ (values[:-1] - mean)) / (variance * (n - 1))
    if (rho := lag_one + (1 + 4 * lag_one) / n) <= MODEST_AUTOCORRELATION:
        return None
    df = max(n * (1 - rho) / (1 + rho) - 1, 1)
    return StudentT(mean, math.sqrt(variance * (n - 1) / n / df), df)


def autocorrelation_p_value(values: Array, rho: float) -> float:
    """One-sided, against an autocorrelation above `rho`.

    At `rho`, the innovations are independent, and von Neumann's (1941) ratio of their squared
    successive differences to their squares, over four, is very nearly a symmetric beta variable.
    """
    innovations = merge_ties(values[1:] - rho * values[:-1])
    if (n := len(innovations)) < 4 or not np.ptp(innovations):
        return 1.0
    ratio = np.sum(np.diff(innovations) ** 2) / (n * innovations.var())
    shape = ((n**2 - 1) / (n - 2) - 1) / 2
    return float(betainc(shape, shape, ratio / 4))


def holm(p_values: Array) -> Array:
    """Holm's (1979) adjustment. NaN stays NaN."""
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)

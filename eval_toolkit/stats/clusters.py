"""Standard errors for dependent rows, from how far leaving out each group moves an estimate."""

import math

import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.stats.estimates import StudentT, autoregressive_t, cosine_t
from eval_toolkit.stats.one_sample import effective_df

MOST_WAVES = 8  # More would reach the frequencies at which errors that persist have less power.


def jackknife(estimate: float, shifts: Array) -> StudentT:
    """For independent rows or clusters, with Satterthwaite's (1946) degrees of freedom."""
    return StudentT(estimate, math.sqrt((len(shifts) - 1) * np.var(shifts)), effective_df(shifts))


def series(estimate: float, shifts: Array) -> tuple[StudentT, bool]:
    """For the shifts of successive times. It also says whether their drift widened it."""
    values = (len(shifts) - 1) * shifts
    cosine = cosine_t(values, MOST_WAVES)
    t = max(cosine, autoregressive_t(values) or cosine, key=lambda t: t.half_width(0.025))
    return StudentT(estimate, t.se, t.df), t is not cosine


def multiway(ways: list[StudentT], cells: StudentT) -> StudentT:
    """Cameron, Gelbach and Miller's (2011) sum, and no less than any one way alone."""
    variances = [way.se**2 for way in ways]
    variance = max(sum(variances) - (len(ways) - 1) * cells.se**2, *variances)
    return StudentT(cells.estimate, math.sqrt(variance), min(way.df for way in ways))


def dyadic(estimate: float, members: Array, pairs: StudentT) -> StudentT:
    """For rows that are related if they share a member (Aronow, Samii and Assenova 2015).

    The shifts of the `members` count each pair twice, so the pairs' own variance is taken off.
    """
    t = jackknife(estimate, members)
    return StudentT(estimate, math.sqrt(max(t.se**2 - pairs.se**2, pairs.se**2)), t.df)

"""Metrics that are functions of a few sums over rows, so subgroups and jackknives cost little."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.metrics.base import Formula, MetricSpec
from eval_toolkit.metrics.inputs import MetricInput

Terms = Callable[[MetricSpec, MetricInput], Sequence[Array]]


def group_sums(values: Any, codes: Array | None, n_groups: int) -> Array:
    """The sums by group of each of several arrays. Without codes, each row is its own group."""
    sums = values if codes is None else [np.bincount(codes, row, n_groups) for row in values]
    return np.asarray(sums, dtype=float)


def remainders(sums: Array) -> Array:
    """For each group, what all the other groups add up to."""
    return np.asarray(sums.sum(axis=-1, keepdims=True) - sums)


@attrs.frozen
class _Sums:
    terms: Terms
    finish: Callable[..., Any]
    weighs: bool

    def weighted(self, metric: MetricSpec, inputs: MetricInput) -> Array:
        terms = np.array(self.terms(metric, inputs), dtype=float)
        return terms * inputs.weights if self.weighs and inputs.weights is not None else terms

    def value(self, metric: MetricSpec, inputs: MetricInput) -> Any:
        with np.errstate(all="ignore"):
            sums = self.weighted(metric, inputs).sum(axis=1)
            value = self.finish(*sums)
        if math.isfinite(value):
            return value
        # Finite sums were divided by zero. Any others have overflowed.
        return math.nan if np.isfinite(sums).all() else math.inf

    def by_group(self, metric: MetricSpec, inputs: MetricInput, *groups: Any) -> Array:
        return np.asarray(self.finish(*group_sums(self.weighted(metric, inputs), *groups)))

    def left_out(self, metric: MetricSpec, inputs: MetricInput, *groups: Any) -> Array:
        sums = group_sums(self.weighted(metric, inputs), *groups)
        return np.asarray(self.finish(*remainders(sums)))


def of_sums(
    terms: Terms,
    interval: str = "jackknife",
    finish: Callable[..., Any] = np.divide,
    undefined: str = "the rows have no weight",
    weighs: bool = True,
) -> Formula:
    """The formula `finish(*sums)`, by default the quotient of two sums.

    Args:
        terms: What each row adds to each sum.
        interval: The key of the interval method.
        finish: From the sums, which may be arrays, to the value.
        undefined: The reason if `finish` gives no number.
        weighs: Whether to multiply the terms by the rows' weights.
    """
    sums = _Sums(terms, finish, weighs)
    return Formula(sums.value, interval, sums.left_out, sums.by_group, terms, undefined=undefined)


def mean_terms(values: Array) -> Sequence[Array]:
    """The terms of the mean of these values."""
    return values, np.ones(len(values))

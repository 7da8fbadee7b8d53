"""How far two sides differ in each variable, for many splits at once."""

import math
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from scipy import sparse

from eval_toolkit.core.columns import Array


def _standardised_difference(a: Array, b: Array) -> float:
    if not len(a) or not len(b):
        return 0.0
    gap = abs(float((a - a[0]).mean() - (b - a[0]).mean()))
    variances = [(side - side[0]).var(ddof=1) for side in (a, b) if len(side) > 1] or [0.0]
    spread = math.sqrt(np.mean(variances))
    return gap / spread if spread else math.inf * gap if gap else 0.0


@attrs.frozen(eq=False, slots=False)
class Numbers:
    """Whatever is not finite counts as missing."""

    values: Array

    @cached_property
    def _centred(self) -> Array:
        known = np.isfinite(self.values)
        offsets = np.where(known, self.values, np.nan) - self.values[known.argmax()]
        centred = np.where(known, offsets - np.nansum(offsets) / max(known.sum(), 1), 0)
        return np.column_stack([centred] if known.all() else [centred, known - known.mean()])

    def gaps(self, members: Array) -> Array:
        """A row for each split, whose second side `members` marks, and a column for each gap."""
        sums = np.abs(members @ self._centred)
        return np.asarray(np.where(sums > 1e-10 * np.abs(self._centred).sum(axis=0), sums, 0))

    def effect(self, second: Array) -> float:
        known = np.isfinite(self.values)
        return max(
            _standardised_difference(self.values[known & ~second], self.values[known & second]),
            _standardised_difference(1.0 * known[~second], 1.0 * known[second]),
        )


@attrs.frozen(eq=False, slots=False)
class Categories:
    values: Array

    @cached_property
    def _indicators(self) -> Any:
        n = len(self.values)
        return sparse.csr_array((np.ones(n), self.values, np.arange(n + 1)))

    def gaps(self, members: Array) -> Array:
        n, n_second = members.shape[1], members[0].sum()
        excess = n * (members @ self._indicators) - n_second * np.bincount(self.values)
        distances = np.abs(excess).sum(axis=1, keepdims=True) / (2 * n_second * (n - n_second))
        return np.asarray(distances)

    def effect(self, second: Array) -> float:
        return float(self.gaps(1.0 * second[None])[0, 0])


Variable = Numbers | Categories


def westfall_young(gaps: list[Array]) -> tuple[Array, Array]:
    """Each variable's p-value, and that by step-down max-T. The observed split comes first."""

    def extremity(of_variable: Array) -> Array:
        varies = np.ptp(of_variable, axis=0) > 1e-9 * of_variable.max(axis=0)
        spreads = np.where(varies, of_variable.std(axis=0), 1)
        standard = (of_variable - of_variable.mean(axis=0)) / spreads
        return np.asarray(np.where(varies, standard, -np.inf).max(axis=1))

    z = np.column_stack(list(map(extremity, gaps)))
    order = np.argsort(z[0])
    most = np.maximum.accumulate(z[:, order], axis=1)
    adjusted = np.empty(len(gaps))
    adjusted[order] = np.maximum.accumulate((most >= z[0, order] - 1e-9).mean(axis=0)[::-1])[::-1]
    return (z >= z[0] - 1e-9).mean(axis=0), adjusted

"""What every design starts from: one mean score for each independent unit."""

import math
from functools import cached_property
from itertools import zip_longest

import attrs
import numpy as np

from eval_toolkit.core.columns import Array, first_rows
from eval_toolkit.core.units import Unit
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.stats.samples import merge_ties
from eval_toolkit.tables.evidence import Evidence


def means_by(values: Array, codes: Array) -> Array:
    """The mean under each code. Means that differ only by rounding are made equal."""
    return merge_ties(values[0] + np.bincount(codes, values - values[0]) / np.bincount(codes))


@attrs.frozen(eq=False, slots=False)
class UnitScores:
    """Scores, and what the caller asked of them.

    Attributes:
        all_scores: With the undefined ones, whose rows count towards the size of the data.
        corrected: Whether to allow for the training sources that the folds share.
        axis: Which of the two ways to look along, if the folds are crossed.
    """

    all_scores: Evidence
    level: float
    corrected: bool = True
    axis: int | None = None

    @cached_property
    def evidence(self) -> Evidence:
        return self.all_scores.defined()

    @cached_property
    def _firsts(self) -> Array:
        return first_rows(self.all_scores.units)

    @cached_property
    def means(self) -> Array:
        """Of each test set, set of sources or period. Periods are in order of time."""
        evidence = self.evidence
        of_test_sets = means_by(evidence.values, evidence.units)
        if self.axis is None:
            return of_test_sets
        return means_by(of_test_sets, evidence.axes[self.axis].units[first_rows(evidence.units)])

    @cached_property
    def held_out(self) -> list[Unit]:
        """The sources that each of `means` stands for."""
        firsts = first_rows(self.evidence.axes[self.axis or 0].units)
        return [self.evidence.records[first].units[self.axis or 0] for first in firsts]

    @cached_property
    def n_sources(self) -> int:
        """How many sources were split, or 0 if none were or that is not known."""
        return max((unit.total for r in self.evidence.records for unit in r.units), default=0)

    @cached_property
    def share_in_each(self) -> float:
        """The mean share of the scored rows that one test set holds."""
        evidence, share = self.evidence, 0.0
        if evidence.kind == "sources" and self.n_sources:
            share = float(np.mean([unit.size for unit in self.held_out])) / self.n_sources
        elif evidence.kind in ("rows", "bootstrap") and (evidence.n_train > 0).all():
            share = 1 / (1 + 1 / evidence.test_to_train_ratio())
        return max(share, 1 / len(self._firsts))

    @cached_property
    def n_rows(self) -> float:
        """About how many different rows were scored. It is NaN if that is not known."""
        return float(self.all_scores.n_scored[self._firsts].mean() / self.share_in_each)

    @cached_property
    def class_rows(self) -> Array | None:
        """The same for each class that occurs. It is None if the label has no classes."""
        sizes = [self.all_scores.records[row].class_sizes for row in self._firsts]
        if not all(sizes) or max(map(len, sizes)) < 2 or math.isnan(self.n_rows):
            return None
        totals = np.array([*map(sum, zip_longest(*sizes, fillvalue=0))])
        return np.asarray(self.n_rows * totals[totals > 0] / totals.sum())

    @cached_property
    def n_events(self) -> float:
        """The same for the rows outside the commonest class. Without classes it is infinite."""
        rows = self.class_rows
        return math.inf if rows is None else round(float(rows.sum() - rows.max()), 1)

    @property
    def n_positive(self) -> float:
        """The same for the positive class, which older tables must take to be the rare one."""
        counts = [self.all_scores.records[row].n_positive for row in self._firsts]
        return self.n_events if None in counts else float(np.mean(counts)) / self.share_in_each

    def without_interval(self, cause: str, remedy: str) -> Estimate:
        mean = float(means_by(self.evidence.values, self.evidence.units).mean())
        return Estimate(mean, self.level, self.evidence.bounds).withhold(cause, remedy)

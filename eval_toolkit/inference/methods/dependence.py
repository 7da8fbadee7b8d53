"""The standard error, for each way in which rows can depend on each other."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.core.seeds import stream
from eval_toolkit.inference.designs.time import AUTOREGRESSIVE
from eval_toolkit.inference.methods.influence import WILSON, Influence, NoIntervalError
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats import clusters
from eval_toolkit.stats.estimates import StudentT
from eval_toolkit.stats.one_sample import effective_df, effective_size
from eval_toolkit.stats.samples import NOISE

CLUSTERS = Step(
    "clusters",
    "the leave-one-cluster-out jackknife, with Student's t on fewer degrees of freedom where the "
    "clusters' influence was unequal",
    "Satterthwaite 1946",
    label="jackknife of {n:,} clusters",
    role="interval",
)
TWO_WAY = Step(
    "two_way",
    "the jackknife with two-way clustering",
    "Cameron et al. 2011",
    label="two-way jackknife",
    role="interval",
)
DYADIC = Step(
    "dyadic",
    "the jackknife, taking pairs that share a member to be related",
    "Aronow et al. 2015",
    label="jackknife of {n:,} members",
    role="interval",
)
SERIES = Step(
    "series",
    "the equal-weighted cosine estimator on the jackknife values of successive times, which "
    "assumes that their autocorrelation is at most about 0.8",
    "Lazarus et al. 2018",
    label="cosine t over time",
    role="interval",
)
DEGREES = Step(
    "few_degrees",
    "For {metrics}, Student's t had fewer degrees of freedom where a class had few rows, or a few "
    "rows had most of the influence",
    "Satterthwaite 1946",
)


class Dependence(NamedTuple):
    """How the rows of data are related. Each array numbers the rows' groups from 0, with no gaps.

    Attributes:
        clusters: None, one or two kinds of cluster.
        times: The rank of each row's time, if the rows form a series.
        one_pool: Whether two kinds of cluster are the two members of a pair, numbered together.
    """

    clusters: tuple[Array, ...] = ()
    times: Array | None = None
    one_pool: bool = False

    @property
    def groupings(self) -> tuple[Array, ...]:
        return self.clusters if self.times is None else (*self.clusters, self.times)

    @property
    def unit(self) -> str:
        return "clusters" if self.clusters else "rows" if self.times is None else "times"

    @property
    def n_units(self) -> int:
        """The number of members, or of the scarcest kind of group. It is 0 for independent rows."""
        counts = [int(groups.max()) + 1 for groups in self.groupings]
        return max(counts) if self.one_pool else min(counts, default=0)

    @property
    def n_effective(self) -> float:
        """How many units there are if all the rows of a group are alike."""
        return min((effective_size(np.bincount(g)) for g in self.groupings), default=math.inf)


def _shifts(influence: Influence, groups: Array, n_groups: int = 0) -> Array:
    """Neighbouring groups are joined if the metric is too slow to compute without each one."""
    n_groups = n_groups or int(groups.max()) + 1
    n_joined = int(min(n_groups, influence.most_groups))
    shifts = influence.shifts(groups * n_joined // n_groups, n_joined)
    if n_groups < 2 or np.isnan(shifts).any():
        raise NoIntervalError(
            "The metric rests on a single cluster or time, which says nothing about others.",
            "Hold out several.",
        )
    return shifts


def _of_cells(influence: Influence, *groupings: Array) -> StudentT:
    places = np.ravel_multi_index(groupings, [groups.max() + 1 for groups in groupings])
    cells = np.unique(places, return_inverse=True)[1]
    # Cells that get joined must be unrelated, and neighbours share their first cluster.
    shuffled = stream(0, "cells").permutation(cells.max() + 1)[cells]
    return clusters.jackknife(influence.estimate, _shifts(influence, shuffled))


def _of_rows(influence: Influence) -> StudentT:
    estimate, (low, high) = influence.estimate, influence.bounds
    if influence.method is WILSON:
        variance = max((estimate - low) * (high - estimate), 0) / influence.n_trials
        return StudentT(estimate, math.sqrt(variance), math.inf)
    deviations, df = influence.deviations[np.isfinite(influence.deviations)], influence.most_df
    if influence.own_deviations is None:
        df = min(df, effective_df(deviations))
    se = math.sqrt(influence.variance or len(deviations) * np.var(deviations))
    return StudentT(estimate, se, math.inf if influence.n_trials else df)


def _of_clusters(influence: Influence, groups: Array) -> StudentT:
    """Clusters of uneven size count as fewer, and few events limit them as they limit rows."""
    error = clusters.jackknife(influence.estimate, _shifts(influence, groups))
    most_df = max(min(effective_size(np.bincount(groups)) - 1, influence.most_df), 1)
    return attrs.evolve(error, df=min(error.df, most_df))


def _error(influence: Influence, dependence: Dependence) -> tuple[tuple[Step, ...], StudentT]:
    groupings, estimate = dependence.groupings, influence.estimate
    if not groupings:
        return (influence.method, *[DEGREES] * (not influence.n_trials)), _of_rows(influence)
    if dependence.one_pool:
        n_members = int(np.max(groupings)) + 1
        members = np.sum([_shifts(influence, side, n_members) for side in groupings], axis=0)
        pairs = _of_cells(influence, *np.sort(groupings, axis=0))
        return (DYADIC,), clusters.dyadic(estimate, members, pairs)
    steps: list[Step] = []
    ways = [_of_clusters(influence, groups) for groups in dependence.clusters]
    if dependence.times is not None:
        over_time, drifts = clusters.series(estimate, _shifts(influence, dependence.times))
        steps = [SERIES, AUTOREGRESSIVE] if drifts else [SERIES]
        ways.append(over_time)
    if len(ways) == 1:
        return (*steps,) or (CLUSTERS,), ways[0]
    return (TWO_WAY, *steps), clusters.multiway(ways, _of_cells(influence, *groupings))


@np.errstate(over="ignore", invalid="ignore")
def standard_error(
    influence: Influence, dependence: Dependence
) -> tuple[tuple[Step, ...], str, StudentT]:
    """The methods that apply, their name for the reader, and the estimate's error."""
    steps, error = _error(influence, dependence)
    if not math.isfinite(error.se):
        raise NoIntervalError("Its variance is too large to compute.", "Mend the wild predictions.")
    if error.se <= NOISE * max(abs(one.estimate) for one in influence.sides or [influence]):
        error = attrs.evolve(error, se=0.0)
    label = " and ".join(step.label for step in steps if step.role == "interval")
    return steps, label.format(n=dependence.n_units), error

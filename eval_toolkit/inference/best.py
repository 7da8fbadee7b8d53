"""What to report for the best of many models."""

import math
from collections.abc import Iterable, Iterator

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import check_choice, check_probability
from eval_toolkit.core.columns import Array
from eval_toolkit.core.seeds import check_seed
from eval_toolkit.inference._candidates import Candidates
from eval_toolkit.inference.designs import mean_score
from eval_toolkit.inference.designs.bootstrap import OUT_OF_BAG
from eval_toolkit.inference.designs.floor import poisson_floor
from eval_toolkit.inference.designs.unit_scores import UnitScores
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.inference.results import Result, report
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats.estimates import StudentT
from eval_toolkit.stats.selection import MOST_ENUMERATED, N_RESAMPLES, corrected_best
from eval_toolkit.tables.evidence import Axis
from eval_toolkit.tables.schema import INTERVAL, PRECISION, UNDEFINED
from eval_toolkit.tables.scores import ScoreTable

COLUMNS = ("apparent", *INTERVAL, "n_models", "n", "method", "claim", UNDEFINED, *PRECISION)
BIAS_CORRECTION = Step(
    "bias_corrected_best",
    "For {metrics}, we report the best of {n_models}, corrected for that choice by bootstrap bias "
    "correction: within each repeat the folds were resampled, and the best model on the folds "
    "drawn was scored on those left out",
    "Tsamardinos et al. 2018",
    label="bootstrap bias correction",
    role="estimate",
)
IN_HALVES = Step(
    "best_in_halves",
    "For {metrics}, we report the best of {n_models}, corrected for that choice by choosing on "
    "each half of the periods and scoring on the other",
    role="estimate",
)
QUANTILES = Step(
    "best_quantiles",
    "the quantiles of the chosen models' scores on the folds left out",
    "Paraschakis et al. 2024",
    role="interval",
)
_OVERLAPPING = (
    "The correction chooses a model on some test sets and scores it on others, so they must not "
    "overlap. These are not two or more disjoint periods, or disjoint folds that cover most of the "
    "data.",
    "Score the models on all the folds of a k-fold split, or score the chosen one on untouched "
    "data. If another framework made such scores, use attach_folds.",
)
_FEWEST_TEST_SETS = 4
_TOO_FEW = (
    f"Under {_FEWEST_TEST_SETS} test sets cannot show how much the chosen model's score varies.",
    "Use more folds, or score the chosen model on untouched data.",
)
_LASTING_LUCK = (
    "Over periods or crossed folds a model's luck lasts for many test sets, so even the corrected "
    "estimate may be too good.",
    "Choose the model on earlier periods or on other sources, and use summarize_scores on its "
    "scores in the rest.",
)


def _repeats(values: Array, axis: Axis) -> Iterator[Array]:
    """The models' scores in each repeat that has a test set to choose on and one to score on."""
    defined = ~np.isnan(values[0])
    units, codes = np.unique(axis.units[defined], return_inverse=True)
    means = np.array([np.bincount(codes, row) for row in values[:, defined]]) / np.bincount(codes)
    for partition in axis.partitions:
        if np.count_nonzero(is_in_repeat := np.isin(units, list(partition))) < 2:
            continue
        if axis.is_time:  # Neighbours are alike, so the earlier ones stay together.
            yield np.column_stack([half.mean(axis=1) for half in np.array_split(means, 2, axis=1)])
        else:
            yield means[:, is_in_repeat]


def _corrected(
    by_axis: list[list[Array]], usual: Estimate, n: int, sign: int, seed: int
) -> Estimate:
    """`usual` is the winner's own estimate, from `n` test sets."""
    # Crossed folds are new in two ways, and the way that lowers the score more decides.
    mean, low, high, spread = min(corrected_best(axis, usual.level, seed) for axis in by_axis)
    low, high = sorted((sign * low, sign * high))
    estimate = Estimate(sign * mean, usual.level, usual.bounds, notes=usual.notes)
    estimate = estimate.after(BIAS_CORRECTION)
    if n < _FEWEST_TEST_SETS:
        return estimate.withhold(*_TOO_FEW)
    # The quantiles lie within the range of the n scores, which misses their median with a
    # probability of 2 ** (1 - n). At the level 0.95 they take five test sets.
    if n >= round(1 - math.log2(1 - usual.level)):
        return attrs.evolve(estimate, low=low, high=high, se=spread).after(QUANTILES)
    return estimate.with_error(StudentT(estimate.value, spread, n - 1)).after(OUT_OF_BAG)


def _best(candidates: Candidates, level: float, seed: int) -> Result:
    model, winner = next(iter(candidates.scores.items()))
    _, usual, detail, cells = mean_score(winner, level)
    values = candidates.sign * np.array([scores.values for scores in candidates.scores.values()])
    cells = {**cells, "apparent": usual.value, "n_models": len(values)}
    by_axis = [list(_repeats(values, axis)) for axis in winner.axes]
    if math.isnan(usual.value):
        return Result({"model": model}, usual, detail, cells)
    if not all(by_axis):
        estimate = Estimate(math.nan, level, notes=usual.notes).withhold(*_OVERLAPPING)
        return Result({"model": model}, estimate, detail, cells)

    estimate = _corrected(by_axis, usual, cells["n"], candidates.sign, seed)
    if len(by_axis) == 1 and winner.axes[0].is_time:
        estimate = attrs.evolve(estimate, steps=(IN_HALVES,))
    if len(by_axis) > 1 or winner.axes[0].is_time:
        estimate = estimate.withhold(*_LASTING_LUCK)
    elif usual.withheld:
        estimate = estimate.withhold(usual.withheld, "")
    estimate = estimate.adjusted([poisson_floor], UnitScores(winner, level))
    if any(repeat.shape[1] > MOST_ENUMERATED for repeats in by_axis for repeat in repeats):
        detail = detail._replace(n_resamples=N_RESAMPLES)
    return Result({"model": model}, estimate, detail, cells)


def summarize_best(
    scores: pd.DataFrame,
    *,
    part: str = "test",
    by: str | Iterable[str] = (),
    level: float = 0.95,
    greater_is_better: bool | None = None,
    seed: int | None = 0,
) -> pd.DataFrame:
    """What should I report for the best of many models that were compared on the same folds?

    The winner's own score is too good, since it was chosen for that score. This corrects it
    without fitting anything again, by bootstrap bias correction (Tsamardinos et al. 2018): it
    resamples the folds, picks the best model on those drawn, and scores it on those left out.
    The estimate is the mean of those scores, and the interval their quantiles (Paraschakis et al.
    2024), or Student's for fewer than five test sets. A model that failed, or lacks scores that
    others have, is named and left out.

    The test sets of a repeat must be disjoint, as in k-fold, or when sources are held out in
    turn. Random hold-outs and bootstrap resamples get only `apparent`, with a warning. Periods
    and crossed folds get an estimate but no interval.

    Args:
        scores: A score table of every model that you tried, on the same folds.
        part: The part whose scores to choose by.
        by: Columns to choose within.
        level: The confidence level.
        greater_is_better: The metric's direction, if the table does not know it.
        seed: The seed of the resamples. Up to seven folds need none, since all are enumerated.

    Returns:
        One row per metric and `by` group: the winning `model`; its mean score, `apparent`; the
        corrected `estimate`, with `low` and `high`; `n_models`; and `n, method, claim,
        n_undefined, se, df` and `interval_detail`. Each metric chooses its own winner.

    Raises:
        SplitError: If there is one model, the models were scored on different folds, or a
            direction is unknown.

    Examples:
        >>> values = [0.80, 0.78, 0.83, 0.79, 0.81] + [0.77, 0.82, 0.80, 0.785, 0.80]
        >>> scores = pd.DataFrame({"model": list("aaaaabbbbb"), "fold": [*range(5)] * 2})
        >>> scores = scores.assign(value=values, n_train=80, n_scored=20, design_kind="rows")
        >>> summarize_best(scores, greater_is_better=True).round(4).loc[:, :"n"]
          model  apparent  estimate     low  high  n_models  n
        0     a     0.802    0.7964  0.7775  0.83         2  5
    """
    level, seed = check_probability("level", level, 0.95), check_seed(seed)
    check_choice("greater_is_better", greater_is_better, (True, False, None))
    table, results = ScoreTable(scores, part, by, ["model"]).checked(), []
    for key, rows in table.groups(across_models=True):
        candidates = Candidates.of(table, key, rows, greater_is_better)
        if candidates.scores:
            best = _best(candidates, level, seed)
            best = best._replace(estimate=best.estimate.noting(candidates.note))
        else:
            n_undefined = min(candidates.left_out.values())
            cells = {"n_models": 0, "n": 0, "claim": "unknown", UNDEFINED: n_undefined}
            best = Result({"model": None}, candidates.no_estimate(level), cells=cells)
        results.append(best._replace(key={**best.key, **key}))
    return report(results, table.keys, COLUMNS, table.table)

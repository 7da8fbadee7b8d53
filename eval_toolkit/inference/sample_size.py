"""Planning the size of a study from the result of a pilot."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from eval_toolkit.core.arguments import check_probability, is_number
from eval_toolkit.core.errors import SplitError, show, warn
from eval_toolkit.core.frames import show_group
from eval_toolkit.inference.estimate import UNBOUNDED
from eval_toolkit.stats.clusters import MOST_WAVES
from eval_toolkit.stats.estimates import cosine_df
from eval_toolkit.stats.sample_size import MAX_UNITS, Growth, size_for_mean, size_for_proportion
from eval_toolkit.tables.keys import key_at
from eval_toolkit.tables.results import IntervalDetail, ResultTable, result_table

_PILOTS = (
    "summarize_items, metric_interval, or summarize_scores or compare_models over sources or "
    "periods"
)
_NO_PILOTS = {  # By the key of a step.
    "two_way": "it has two kinds of cluster",
    "dyadic": "it is of pairs",
    "reml": "it pools sources that were given different weights",
    "best": "it is the best of several models",
    "bias_corrected_best": "it is the best of several models",
}


def _refusal(detail: IntervalDetail, se: float, high: float, needs_pairs: bool) -> str:
    """Why a study cannot be planned from this row, or nothing if it can."""
    if detail.unit == "test sets":
        return (
            "it summarises random folds, and more folds add no data. To learn how many rows you "
            "need, pass the result of metric_interval on the predictions."
        )
    if detail.grouped:
        return (
            "each of its folds holds out several sources, so the spread between single sources is "
            "not known. Hold out one at a time, or use metric_interval on the predictions."
        )
    if detail.design in ("crossed", "bootstrap"):
        return f"its design {detail.design!r} has no unit to add more of. Use one of {_PILOTS}."
    for key in filter(_NO_PILOTS.__contains__, detail.methods):
        return f"{_NO_PILOTS[key]}. Use a pilot from {_PILOTS}."
    if detail.unit not in ("rows", "items", "clusters", "sources", "periods", "times"):
        return (
            "it does not say how its interval was made, as with a result of version 0.2.0 or one "
            f"without the column 'interval_detail'. Compute it again with {_PILOTS}."
        )
    if needs_pairs and not (detail.paired or detail.of_subgroups):
        return (
            "difference= needs a paired result. Compute the pilot with baseline=, or with "
            "compare_models. For one model's score, pass half_width=."
        )
    if detail.bounds and high > detail.bounds[1]:
        return (
            f"it lies within {detail.bounds}, but its 'high' is {high:g}. Pass it as it was "
            "computed, and not as a percentage, and give the goal on that scale."
        )
    if not (se > 0 or (detail.proportion and se == 0)):
        return (
            f"its standard error is {se:g}, which says nothing about the spread of new "
            f"{detail.unit}. Run a larger pilot, or leave that row out."
        )
    return ""


def _span(detail: IntervalDetail) -> float:
    low, high = detail.bounds or detail.metric.bounds or UNBOUNDED
    return high - low


def _growth(detail: IntervalDetail, pilot_df: float) -> Growth:
    if detail.unit in ("periods", "times"):
        # The cosine interval is the least that will be reported, whichever the pilot got.
        most = MOST_WAVES if detail.unit == "times" else math.inf
        return Growth(lambda n: 1 / n, lambda n: min(cosine_df(n), most))
    if {"shared_training", "sources_corrected"} & {*detail.methods}:
        return Growth(lambda n: 1 / n + 1 / (n - 1), lambda n: n - 1)
    # Uneven clusters, long tails and rare classes leave a share of the degrees of freedom.
    share = (pilot_df + 1) / detail.n_units if pilot_df < detail.n_units else 1
    return Growth(lambda n: 1 / n, lambda n: share * n - 1)


def _has_heavy_tail(detail: IntervalDetail, df: float) -> bool:
    """Squared normal errors leave a seventh of the degrees of freedom, and heavy tails fewer."""
    is_mean = detail.unit == "items" or (detail.unit, detail.metric.interval) == (
        "rows",
        "mean_loss",
    )
    return is_mean and math.isinf(_span(detail)) and df < detail.n_units / 12


def _check_goal(half_width: Any, difference: Any) -> float:
    if (half_width is None) == (difference is None):
        raise SplitError(
            "Give exactly one goal: half_width= for the precision of an interval, or difference= "
            "for the gap between two models that a test should detect."
        )
    name, goal = ("half_width", half_width) if difference is None else ("difference", difference)
    if not (is_number(goal) and 0 < goal < math.inf):
        raise SplitError(
            f"{name}={show(goal)} must be a positive number in the metric's units, such as 0.02."
        )
    return float(goal)


def required_size(
    result: pd.DataFrame,
    *,
    half_width: float | None = None,
    difference: float | None = None,
    power: float = 0.8,
    level: float | None = None,
) -> pd.DataFrame:
    """How many items, rows, clusters, sources or periods does a study need?

    It scales the standard error of a pilot study. New units are assumed to be like the pilot's:
    clusters keep their size, and tasks and classes keep their shares. No pilot can show a tail of
    losses that it happens to lack, so squared errors often need more than even the `safe` size.

    Args:
        result: The pilot's result, from `summarize_items` or `metric_interval`, or from
            `summarize_scores`, `source_interval` or `compare_models` over sources or periods.
        half_width: The goal is an interval of the estimate plus or minus this much.
        difference: The goal is to detect a true difference of this size. The result must be of
            differences, such as one with `baseline`.
        power: The chance of detecting that difference.
        level: The confidence level of the planned study. By default it is the pilot's.

    Returns:
        For each row of the result, its labels, the `unit`, the pilot's number of units `n`, and
        two totals. A study of the `typical` size reaches the goal about half of the time. The
        `safe` size allows for the pilot's own noise, and reaches it about nine times in ten (Harris
        et al. 1948). It is missing if the pilot's losses have a heavy tail. For a difference
        between subgroups, the sizes are those of the row's subgroup alone, and the reference
        subgroup must grow by the same factor.

    Raises:
        SplitError: Unless there is exactly one goal, within the metric's range; if the result is of
            random folds, of a crossed or bootstrap design, or of folds that hold several sources;
            if a row has no standard error, or has been rescaled; or if more than 10^15 units would
            be needed.

    Examples:
        >>> from eval_toolkit import summarize_items
        >>> pilot = pd.DataFrame({"item": range(50), "value": [1] * 40 + [0] * 10})
        >>> required_size(summarize_items(pilot), half_width=0.03)
            unit   n  typical  safe
        0  items  50      682   861
    """
    goal, power = _check_goal(half_width, difference), check_probability("power", power, 0.8)
    if level is not None:
        level = check_probability("level", level, 0.95)
    pilot = ResultTable("result", result)
    if pilot.column("se") is None or pilot.column("df") is None:
        raise SplitError(
            f"result must be a table from {_PILOTS}, with its columns 'se', 'df' and "
            "'interval_detail'. If it was saved by version 0.2.0, compute it again."
        )
    keys = [key_at(pilot.table, pilot.labels, row) for row in range(len(pilot.table))]
    estimates = pilot.numbers("estimate" if pilot.column("estimate") else "difference")
    numbers = zip(estimates, *map(pilot.numbers, ("low", "high", "se", "df")), strict=True)
    rows, heavy, levels = [], [], set()
    for key, detail, (estimate, low, high, se, df) in zip(
        keys, pilot.details, numbers, strict=True
    ):
        if refusal := _refusal(detail, se, high, needs_pairs=difference is not None):
            raise SplitError(f"The result{show_group(key)} cannot serve as a pilot: {refusal}")
        if goal >= (span := _span(detail)) / (1 if difference else 2):
            raise SplitError(
                f"A goal of {goal:g}{show_group(key)} is too wide, since the metric's whole range "
                f"is {span:g} wide. Give it in the metric's units, such as 0.02 for an AUC."
            )
        levels.add(its_level := level or detail.level or 0.95)
        if detail.proportion:
            share = float(np.clip((estimate - (detail.bounds or (0, 1))[0]) / span, 0, 1))
            counts = detail.n_trials, detail.n_units
            size = partial(size_for_proportion, share, *counts, goal / span, its_level)
        else:
            growth, upper = _growth(detail, df), (1 + (detail.level or 0.95)) / 2
            if half_width and "hall" in detail.methods:  # Such an interval is wider than its `se`.
                se = (high - low) / 2 / stdtrit(df, upper)
            elif "poisson_floor" in detail.methods:  # Its degrees of freedom count rows.
                se *= stdtrit(df, upper) / stdtrit(growth.df(detail.n_units), upper)
            quantiles = [(1 + its_level) / 2, *([power] if difference else [])]
            size = partial(size_for_mean, se, detail.n_units, growth, goal, quantiles)
        if is_heavy := _has_heavy_tail(detail, df):
            heavy.append(key)
        sizes = {"typical": size(safe=False), "safe": math.nan if is_heavy else size(safe=True)}
        if None in sizes.values():
            raise SplitError(
                f"A goal of {goal:g}{show_group(key)} needs more than the limit of "
                f"{MAX_UNITS:.0e} {detail.unit}. Set a wider goal, or run a larger pilot."
            )
        unit = f"{detail.unit} in this subgroup" if detail.of_subgroups else detail.unit
        rows.append({"key": key, "unit": unit, "n": detail.n_units, **sizes})
    if heavy:
        warn(
            f"{len(heavy):,} row(s), such as that{show_group(heavy[0])}, have no safe size. A few "
            "losses carry much of the pilot's variance, and a larger study tends to meet larger "
            "ones still. Plan for a loss with a lighter tail, such as 'mae'."
        )
    table = result_table(rows, pilot.labels, ["unit", "n", "typical", "safe"])
    table.attrs["goal"] = {
        "half_width": None if half_width is None else goal,
        "difference": None if difference is None else goal,
        "power": power,
        "level": levels.pop() if len(levels) == 1 else None,
    }
    return table

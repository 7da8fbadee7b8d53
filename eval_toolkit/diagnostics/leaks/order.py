"""Dependence along time or along the rows, and rows that are sorted by their label."""

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import show
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column
from eval_toolkit.diagnostics.leaks.findings import Finding
from eval_toolkit.diagnostics.leaks.giveaways import association
from eval_toolkit.diagnostics.leaks.groups import Grouping, without_group_means
from eval_toolkit.diagnostics.leaks.labels import sums_by_code
from eval_toolkit.diagnostics.leaks.permutation import (
    MAX_TESTED_ROWS,
    permutation_p_value,
    trimmed_sum,
)
from eval_toolkit.diagnostics.leaks.ties import is_constant_within

MIN_AUTOCORRELATION = 0.1
_STRETCH = 100


def find_order(
    times: Array,
    clock: Column | None,
    residuals: Array,
    level: float,
    random: np.random.RandomState,
) -> Finding | None:
    """The correlation between the residuals of successive times, if it is large and significant.

    `times` are sorted codes, and `clock` is the column that follows them, if there is one.
    Rows of one time are not compared with each other: that is a group.
    """
    residuals = residuals - residuals[times > 0].mean(axis=0)
    roots = np.sqrt(np.bincount(times)[1:])
    series = sums_by_code(times, residuals)[1:] / roots[:, None]
    covariance = (series[1:] * series[:-1]).sum() / (roots[1:] @ roots[:-1])
    effect = min(float(covariance / max(residuals.var(axis=0).sum(), 1e-9)), 1.0)
    if effect < MIN_AUTOCORRELATION:
        return None
    if len(series) > MAX_TESTED_ROWS:
        starts = np.linspace(0, len(series) - _STRETCH, MAX_TESTED_ROWS // _STRETCH).astype(int)
        series = series[(starts[:, None] + np.arange(_STRETCH)).ravel()]

    def statistic(orders: Array) -> Array:
        shuffled = series[orders]
        return trimmed_sum((shuffled[:, 1:] * shuffled[:, :-1]).sum(axis=2))

    if (p_value := permutation_p_value(statistic, np.zeros(len(series)), random)) > level:
        return None
    evidence = f"have related errors (autocorrelation {effect:.2f})"
    if clock is None:
        message = (
            f"Neighbouring rows {evidence}. Are the rows in order of time, oldest first? "
            "If they are in order of place or subject instead, split by that."
        )
        return Finding("order", [], effect, message, p_value)
    question = "Will" if clock.kind == "date" else "Is it a time, and will"
    message = (
        f"Rows that are close in {show(clock.name)} {evidence}. "
        f"{question} the model predict later times?"
    )
    return Finding("order", [clock], effect, message, p_value)


def clock_of_rows(columns: list[Column]) -> Column | None:
    """The column, if any, that rises or falls with the rows, and seldom stands still."""
    clocks = [
        column
        for column in columns
        if column.is_ordered and not column.counts[0] and 2 * column.n_values >= len(column.codes)
        if column.is_monotonic
    ]
    return max(clocks, key=lambda clock: (clock.kind == "date", clock.n_values), default=None)


def is_period(design: Grouping, order: Array, residuals: Array) -> bool:
    """Whether a key only cuts a series into stretches, as the month does.

    Then the residuals drift within each stretch, and carry on from one stretch into the next.
    """
    codes = design.key.codes[order]
    is_border = codes[1:] != codes[:-1]
    if is_border.mean() > 0.5:
        return False
    within = without_group_means(design, residuals)[order]
    drift = (within[1:] * within[:-1]).sum() / max((within**2).sum(), 1e-9)
    steps = (np.diff(residuals[order], axis=0) ** 2).sum(axis=1)
    unrelated_step = 2 * residuals.var(axis=0).sum()
    carries_on = steps[is_border].mean() < (steps[~is_border].mean() + unrelated_step) / 2
    return bool(drift >= MIN_AUTOCORRELATION and carries_on)


def is_calendar(column: Column, date: Column) -> bool:
    """Whether a column follows from the date's place in the year, week or day, and so recurs."""
    dates = pd.DatetimeIndex(np.asarray(date.numbers, dtype=np.int64).astype("datetime64[us]"))
    week = dates.isocalendar().week
    fields = (32 * dates.month + dates.day, dates.day_of_year, week, dates.day_of_week, dates.hour)
    return any(
        is_constant_within(np.append(0, np.asarray(field, dtype=int) + 1)[date.codes], column.codes)
        for field in fields
        if 2 * field.nunique() <= len(dates)
    )


def _is_sorted_by(label: Column) -> bool:
    """Whether the labels rise or fall, or lie in blocks. Two sorted files may have been joined."""
    steps = np.diff(label.codes)
    n_rises, n_falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if label.n_values >= MANY_VALUES and min(n_rises, n_falls) <= 1:
        return True
    if n_rises + n_falls < 2 * label.n_values <= len(label.codes) / 5:
        return True
    # All the controls may come first, and then the cases in any order.
    is_commonest = label.codes == label.counts.argmax()
    return bool(is_commonest.mean() >= 0.2 and np.count_nonzero(np.diff(is_commonest)) == 1)


def find_sorting(label: Column, scores: Array, chance_r2: float) -> Finding | None:
    if not _is_sorted_by(label):
        return None
    position = Column(None, np.arange(1, len(scores) + 1), "integer")
    r2 = min(association(position, label, scores).values, 1.0)
    message = (
        f"The rows are sorted by {show(label.name)}, so a row's position gives its label away. "
        "Does a row number reach the model, or does any step split the rows without shuffling?"
    )
    return Finding("sorted_by_label", [label], r2, message) if r2 >= chance_r2 else None

"""A table of intervals, laid out for a paper."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import check_whole
from eval_toolkit.core.columns import rows_by_group
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.reporting._markup import Report
from eval_toolkit.reporting.intervals import Intervals
from eval_toolkit.reporting.numbers import choose_decimals, show_count, show_interval, show_range
from eval_toolkit.tables.record import free_name
from eval_toolkit.tables.results import ResultTable
from eval_toolkit.tables.schema import N_POSITIVE

MAX_DIGITS = 100
_SIZES = ("n", "typical", "safe")


def _decimals(tables: list[Intervals], digits: int | None) -> list[list[int]]:
    """For each row of each table. A metric's sites and its pooled row are chosen for together."""
    decimals = [np.zeros(len(table.values), dtype=int) for table in tables]
    for metric in {metric for table in tables for metric in table.rows_of_metrics}:
        rows = [table.rows_of_metrics.get(metric, np.array([], dtype=int)) for table in tables]
        values = np.concatenate([table.values[at] for table, at in zip(tables, rows, strict=True)])
        chosen = np.split(choose_decimals(values, digits), [len(rows[0])])
        for places, at, numbers in zip(decimals, rows, chosen, strict=False):
            places[at] = numbers
    return [places.tolist() for places in decimals]


def _rows(
    intervals: Intervals, decimals: list[int], with_counts: bool
) -> list[dict[Hashable, Any]]:
    """One row for each model, site or subgroup, with a cell for each metric."""
    intervals.refuse_repeats()
    counted = filter(intervals.has, ("n", N_POSITIVE)) if with_counts else ()
    counts = {name: intervals.numbers(name) for name in counted}
    if taken := [m for m in intervals.rows_of_metrics if m in (*intervals.names, *counts)]:
        raise SplitError(f"The metric {taken[0]!r} has the name of a column. Rename it.")
    labels, has_sides = intervals.names, any(intervals.compared)
    extras, several = intervals.extras(decimals), len(intervals.rows_of_metrics) > 1
    order, names = intervals.order(), {*labels, *intervals.rows_of_metrics}
    groups = pd.factorize(intervals.groups(list(labels))[order])[0]
    rows = []
    for positions in (order[group] for group in rows_by_group(groups, int(groups.max()) + 1)):
        first = positions[0]
        row: dict[Hashable, Any] = {c: column[first] for c, column in labels.items()}
        if has_sides:
            row[free_name("difference_of", names)] = " minus ".join(intervals.compared[first])
        for name, column in counts.items():
            ends = np.fmin.reduce(column[positions]), np.fmax.reduce(column[positions])
            row[name] = show_range(*map(float, ends))
        for position in positions:
            metric = intervals.metrics[position]
            row[metric] = show_interval(intervals.values[position], decimals[position])
            for name, texts in extras.items():
                row[free_name(f"{metric} {name}" if several else name, names)] = texts[position]
        rows.append(row)
    return rows


def _pooled_rows(
    intervals: Intervals, pooled: Intervals, decimals: list[int]
) -> list[dict[Hashable, Any]]:
    pooled_over = [name for name in intervals.names if name not in pooled.names]
    if not pooled_over or set(pooled.names) - set(intervals.names):
        raise SplitError(
            f"pooled must have the table's columns of names, less those that it pools. The table "
            f"has {[*intervals.names]}, and pooled has {[*pooled.names]}."
        )
    names = dict.fromkeys(pooled_over, "") | {pooled_over[0]: "pooled"}
    return [row | names for row in _rows(pooled, decimals, with_counts=False)]


def format_scores(
    table: pd.DataFrame, pooled: pd.DataFrame | None = None, *, digits: int | None = None
) -> pd.DataFrame:
    """Lay out any result for a paper, with cells like `0.812 (0.744, 0.880)`.

    Sites and subgroups come in their natural order, with "site 2" before "site 10". To choose
    another, make the column an ordered categorical. Models keep the table's order, and so do four
    or more rows that are sorted by their estimate.

    Args:
        table: A result, such as one from `summarize_scores`, `metric_interval`, `compare_models`,
            `rank_models`, `summarize_items` or `required_size`.
        pooled: From `pool_sources` or `summarize_scores`, for a last row. Its `n` counts something
            else than the table's, so that row shows none.
        digits: Decimal places. By default there are three, or more for a metric whose values or
            intervals are too small to be told apart with three. A cell that is not zero is never
            shown as nothing but zeros.

    Returns:
        A frame with a row for each model, site or subgroup, its counts, and a column for each
        metric. Any p-values, ranks and apparent scores follow their metric. Differences get a
        column `difference_of`, with cells like "forest minus logistic". Names stay text in its
        `to_markdown()` (which needs tabulate), `to_latex()` and `style` (jinja2), and `to_excel()`
        (openpyxl), which puts an apostrophe before a name like `=1+1`. Use that for a spreadsheet,
        which would read such a name in a CSV file as a formula.

    Raises:
        SplitError: If a table lacks `estimate`, `low` or `high`, or has a row twice.

    Examples:
        >>> table = pd.DataFrame({"model": ["ridge"], "metric": "r2", "estimate": 0.8123, "n": 5})
        >>> format_scores(table.assign(low=0.744, high=0.88))
           model  n                    r2
        0  ridge  5  0.812 (0.744, 0.880)
    """
    if digits is not None and (digits := check_whole("digits", digits, 0)) > MAX_DIGITS:
        raise SplitError(f"digits={show(digits)} is above the limit of {MAX_DIGITS}. Try 3.")
    results = ResultTable("table", table)
    if all(map(results.column, _SIZES)) and not results.column("estimate") and pooled is None:
        sizes = {name: list(map(show_count, results.numbers(name))) for name in _SIZES}
        return Report(results.table.assign(**sizes))
    tables = [Intervals("table", table), *([] if pooled is None else [Intervals("pooled", pooled)])]
    decimals = _decimals(tables, digits)
    rows = _rows(tables[0], decimals[0], with_counts=True)
    if pooled is not None:
        rows += _pooled_rows(tables[0], tables[1], decimals[1])
    cells = pd.DataFrame(rows, dtype=object)
    return Report(cells.where(cells.notna(), ""))

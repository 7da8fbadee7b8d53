"""The forest plot."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.plots import _style as style
from eval_toolkit.plots._text_columns import TextColumns, text_width
from eval_toolkit.reporting.intervals import USUAL_POSITIVES, Intervals
from eval_toolkit.reporting.metric_names import axis_title, facts_of
from eval_toolkit.reporting.numbers import choose_decimals, show_count, show_interval, show_number
from eval_toolkit.tables.schema import N_POSITIVE, NEW_SOURCE

MAX_ROWS = 200
_HEADINGS = {
    "held_out": "Source",
    "model": "Model",
    "apparent": "Apparent (○)",
    "harrell": "Harrell",
    "out_of_bag": "Out of bag",
    "difference": "Minus leader",
    "n_models": "Models",
    "rank": "Rank",
    "mean_rank": "Mean rank",
    "wins/ties/losses": "Wins/ties/losses",
    "failures": "Failures",
    "p_value": "p",
    "p_adjusted": "Adjusted p",
    "could_be_best": "Could be best",
}


def _names(intervals: Intervals) -> tuple[str, list[str]]:
    """A heading, and each row's name."""
    table, labels = intervals.table, list(intervals.names)
    varying = [name for name in labels if table[name].nunique(dropna=False) > 1] or labels[-1:]
    if not varying and any(map(intervals.has, ("rank", "tau", "difference"))):
        intervals.refuse_repeats()  # The names may be in a column that is named like a statistic.
    headings = [_HEADINGS[c] if c in ("held_out", "model") else str(c) for c in varying]
    names = [_name(intervals, row, varying) for row in table.index]
    if any(intervals.compared) and not varying:
        headings = ["Comparison"]
    return style.short(", ".join(headings)), names


def _name(intervals: Intervals, row: int, columns: list[Any]) -> str:
    """Such as "site 3", or "forest − logistic, site 3" for a difference."""
    values = [intervals.names[column][row] for column in columns]
    if not (sides := intervals.compared[row]):
        return style.short(", ".join(map(style.short, values)))
    difference = " − ".join(style.short(side, 24) for side in sides)
    names, texts = [style.short(value, 24) for value in values], list(map(str, values))
    if sides[0] in texts:
        names[texts.index(sides[0])] = difference
    else:
        names.append(difference)
    return ", ".join(names)


def _pooled_rows(pooled: Intervals, intervals: Intervals) -> dict[str, Array]:
    """The (estimate, low, high) of the pooled row, and of a new source if there is one."""
    matches = np.ones(len(pooled.table), dtype=bool)
    for name in ("metric", *pooled.names):
        if name in intervals.table and name in pooled.table:
            matches &= pooled.table[name].astype(str).isin(intervals.table[name].astype(str))
    if matches.sum() != 1:
        raise SplitError(
            f"pooled has {matches.sum()} rows for the plotted metric and models, but one is "
            "needed. Select one model and group in both tables."
        )
    row = int(np.argmax(matches))
    new_source = np.array([np.nan, *(pooled.optional(end)[row] for end in NEW_SOURCE)])
    has_range = not np.isnan(new_source[1:]).any()
    return {"pooled": pooled.values[row]} | ({"one new source": new_source} if has_range else {})


def _columns(
    intervals: Intervals, order: Array, pooled: dict[str, Array], heading: str
) -> dict[str, list[str]]:
    values = np.vstack([intervals.values, *pooled.values()])
    size = np.abs(values[np.isfinite(values)]).max(initial=0)
    decimals = choose_decimals(values, None, least=2 if size < 100 else 0)
    cells = list(map(show_interval, values, decimals))
    if "one new source" in pooled:
        ends = (show_number(end, decimals[-1]) for end in values[-1, 1:])
        cells[-1] = "({}, {})".format(*ends)

    def in_order(texts: list[str]) -> list[str]:
        return [texts[row] for row in order] + (texts[len(order) :] or [""] * len(pooled))

    if intervals.level and not np.isnan(values[:, 1]).all():
        heading += f" ({100 * intervals.level:g}% CI)"
    counts = filter(intervals.has, ("n", N_POSITIVE))
    names = {"n": intervals.unit.capitalize() if intervals.unit else "n", N_POSITIVE: "Events"}
    if intervals.positive not in (None, *USUAL_POSITIVES):
        names[N_POSITIVE] += f" ('{style.short(intervals.positive, 16)}')"
    columns = {names[c]: list(map(show_count, intervals.numbers(c))) for c in counts}
    columns[heading] = cells
    columns |= {_HEADINGS[name]: texts for name, texts in intervals.extras(decimals).items()}
    return {name: in_order(texts) for name, texts in columns.items()}


def _log_ticks(low: float, high: float) -> list[float]:
    if high < 5 * low:
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    elif high < 300 * low:
        ticks = LogLocator(subs=(1, 2, 5), numticks=9).tick_values(low, high)
    else:
        ticks = LogLocator(numticks=7).tick_values(low, high)
    return [tick for tick in ticks if low <= tick <= high]


def _scale_axis(ax: Axes, values: Array, metric: MetricFacts) -> None:
    """Show every finite value and the null value. A log axis leaves out zeros."""
    shown = np.append(values[np.isfinite(values)], [] if metric.null is None else metric.null)
    positive = shown[shown > 0]
    is_wide = len(shown) and shown.min() > 0 and shown.max() > 1000 * shown.min()
    if (metric.is_ratio and shown.min() >= 0) or is_wide:
        margin = np.exp(np.clip(0.06 * np.ptp(np.log(positive)), 0.02, 2))
        limits = positive.min() / margin, positive.max() * margin
        ax.set_xscale("log")
        ax.set(xticks=_log_ticks(*limits), xlim=limits)
        ax.xaxis.set_minor_locator(NullLocator())
    elif len(shown):
        margin = 0.06 * (np.ptp(shown) or abs(shown[0]) or 1)
        ax.set_xlim(shown.min() - margin, shown.max() + margin)
        n_ticks = 7 if 0.05 < np.ptp(shown) < 1000 else 4  # Long numbers need more room.
        ax.xaxis.set_major_locator(MaxNLocator(n_ticks, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:z.6g}"))
    if metric.null is not None:
        ax.axvline(metric.null, color="black", linewidth=0.8, zorder=1)


def _draw_intervals(ax: Axes, values: Array) -> None:
    """An arrowhead marks an end that is off the axis, such as 0 on a log axis."""
    left, right = ax.get_xlim()
    rows = np.arange(len(values))
    estimates, lows, highs = np.clip(values, left, right).T
    ax.hlines(rows, lows, highs, color=style.BLUE, linewidth=1.3)
    within = np.where(estimates == values[:, 0], estimates, np.nan)
    ax.plot(within, rows, "s", color=style.BLUE, markersize=4.5)
    for edge, is_beyond, arrow in ((left, values < left, "<"), (right, values > right, ">")):
        if len(at := rows[is_beyond.any(axis=1)]):
            ax.plot([edge] * len(at), at, arrow, color=style.BLUE, markersize=5, clip_on=False)


def _draw_pooled(ax: Axes, pooled: dict[str, Array], row: int) -> None:
    middle, low, high = np.clip(pooled["pooled"], *ax.get_xlim())
    ax.axvline(middle, color=style.RED, linewidth=0.8, linestyle=":", zorder=1)
    ax.axhline(row - 0.5, color=style.GREY, linewidth=0.8)
    ax.fill([low, middle, high, middle], row + np.array([0, 0.35, 0, -0.35]), color=style.RED)
    if "one new source" in pooled:
        ends = np.clip(pooled["one new source"][1:], *ax.get_xlim())
        ax.plot(ends, [row + 1] * 2, color=style.ORANGE, linewidth=5, solid_capstyle="butt")


def _quantity(intervals: Intervals) -> MetricFacts:
    """What is on the axis, with the axis' title as its label."""
    style.refuse_several(intervals.table, "metric")
    name = str(intervals.metrics[0])
    if intervals.has("mean_rank"):
        return MetricFacts(label="Mean rank over the data sets (1 is best)", null=1)
    if "metric" not in intervals.table:
        return MetricFacts(label=name.capitalize(), null=0 if intervals.is_difference else None)
    if not intervals.is_difference:
        return facts_of(name, intervals.details[0].metric)._replace(label=axis_title(name))
    is_caption = " " in name  # A phrase is the user's own title.
    return MetricFacts(
        label=name if is_caption else f"Difference in {facts_of(name).label}", null=0
    )


def plot_forest(
    intervals: pd.DataFrame, pooled: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each row's estimate and interval, and print them beside it with the counts.

    A line marks the metric's null value: 0.5 for ROC AUC, 1 for a calibration slope or a ratio,
    and 0 for a difference. Ratios get a log axis, and so do positive values that differ more than
    a thousandfold. The rows come in the order that `format_scores` gives them. A difference is
    named by its two sides, as in "forest − logistic". A ranking over data sets shows the mean
    ranks.

    Args:
        intervals: Any result with estimates of one metric, such as one from
            `metric_interval(..., by=site)`, `summarize_items` or `rank_models`.
        pooled: From `pool_sources` or `summarize_scores`. It adds the pooled interval, and the
            range to expect at one new source.
        ax: Where to draw.

    Returns:
        The axes.

    Raises:
        SplitError: If there are several metrics, over 200 rows, or not one pooled row for them.

    Examples:
        >>> table = pd.DataFrame({"site": ["b", "a"], "estimate": 0.8, "low": 0.7, "high": 0.9})
        >>> [label.get_text() for label in plot_forest(table).get_yticklabels()]
        ['a', 'b']
    """
    result = Intervals("intervals", intervals)
    quantity = _quantity(result)
    style.check_count(len(result.table), "rows", MAX_ROWS)
    totals = {} if pooled is None else _pooled_rows(Intervals("pooled", pooled), result)
    order = result.order()
    names_heading, names = _names(result)
    names = [*(names[row] for row in order), *totals]
    heading = "Mean score" if result.has("mean_rank") else "Estimate"
    heading = "Difference" if result.is_difference else heading
    columns = TextColumns(_columns(result, order, totals, heading))

    width = 3.4 + columns.inches + text_width([*names, names_heading]) / 72
    ax = style.axes(ax, 0.9 + len(names) * (0.26 if len(names) < 25 else 0.19), width)
    apparent = result.optional("apparent")[order]
    drawn = result.values[order]
    if result.has("mean_rank"):
        drawn[:, 0] = result.numbers("mean_rank")[order]
    _scale_axis(ax, np.concatenate([drawn.ravel(), apparent, *totals.values()]), quantity)
    _draw_intervals(ax, drawn)
    if result.has("apparent"):
        hollow: dict[str, Any] = {"color": style.DARK_GREY, "markerfacecolor": "white"}
        ax.plot(apparent, range(len(order)), "o", markersize=4.5, **hollow)
    if totals:
        _draw_pooled(ax, totals, len(order))
    ax.set_ylim(len(names) - 0.4, -0.6)
    style.label_rows(ax, names, margin=0.8)
    columns.draw(ax, names_heading)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0, pad=7)
    ax.tick_params(labeltop=len(names) > 40)
    ax.grid(axis="y", color=style.GREY, linewidth=0.3)
    ax.set_axisbelow(True)
    scale = " (log scale)" if ax.get_xscale() == "log" else ""
    ax.set_xlabel(style.short(quantity.label, 60) + scale, **style.LITERAL)
    return ax

"""Scores along time."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D

from eval_toolkit.core.arguments import as_names
from eval_toolkit.core.columns import Array, Series
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.plots import _style as style
from eval_toolkit.tables.keys import row_groups
from eval_toolkit.tables.record import read_records
from eval_toolkit.tables.schema import SETTING_TAGS, named_like
from eval_toolkit.tables.scores import ScoreTable

MAX_SUBGROUPS = 24


class _Group(NamedTuple):
    name: str
    rows: Array
    look: dict[str, Any]


def _starts(scores: pd.DataFrame) -> Series:
    codes, records = read_records(scores)
    periods = [next((u for u in record.units if u.kind == "time"), None) for record in records]
    starts = [period.ends()[0] for period in periods if period is not None]
    if len(starts) < len(periods):
        raise SplitError(
            "These scores do not say which period they are of. Score the folds of a time splitter, "
            "or declare Design('time', columns=[...]), and keep the table's design columns."
        )
    return pd.Series(starts).take(codes).set_axis(scores.index)


def _subgroups(scores: pd.DataFrame, columns: list[Any]) -> list[_Group]:
    groups = style.natural_groups(scores, columns)
    style.check_count(len(groups), f"values of {show_some(columns)}", MAX_SUBGROUPS)
    colours, subgroups = colormaps["viridis"](np.linspace(0, 0.88, len(groups))), []
    for (key, rows), colour in zip(groups, colours, strict=True):
        words = (f"{style.short(name, 20)} {style.short(key[name], 20)}" for name in columns)
        subgroups.append(_Group(", ".join(words), rows, {"color": colour}))
    return subgroups


def _lines(scores: pd.DataFrame, columns: list[Any]) -> tuple[list[_Group], list[_Group]]:
    """The lines, and the legend's entries. Subgroups take the colour from the models."""
    groups = row_groups(scores, ["model"] if "model" in scores else [])
    models = [
        _Group(style.short(key.get("model", "score")), rows, look)
        for (key, rows), look in zip(groups, style.looks(), strict=False)
    ]
    style.check_count(len(models), "lines", style.MAX_LINES)
    if not columns:
        return models, models
    subgroups = _subgroups(scores, columns)
    lines = [
        _Group("", rows, model.look | subgroup.look)
        for model, subgroup in product(models, subgroups)
        if len(rows := np.intersect1d(model.rows, subgroup.rows))
    ]
    in_grey = [model._replace(look=model.look | {"color": style.DARK_GREY}) for model in models]
    return lines, subgroups + in_grey * (len(models) > 1)


def plot_over_time(scores: pd.DataFrame, ax: Axes | None = None, *, part: str = "test") -> Axes:
    """Draw each model's mean score in each period, with any single scores behind it as dots.

    Scores by subgroup, such as by lead time, get a line for each subgroup, from dark to light.
    A period whose scores are all undefined leaves a gap, and a cross on the axis.

    Args:
        scores: A score table of time folds, for one metric.
        ax: Where to draw.
        part: The part whose scores to draw.

    Returns:
        The axes.

    Raises:
        SplitError: If the design has no periods, or there are several metrics, over 12 models
            or over 24 subgroups.

    Examples:
        >>> from sklearn.dummy import DummyRegressor
        >>> from eval_toolkit import CVScorer, EvalSlice, WalkForwardSplitter
        >>> data = EvalSlice.from_arrays([[0]] * 6, [1.0, 1, 2, 2, 4, 4], t=range(6))
        >>> folds = WalkForwardSplitter("t", 2, horizon=0).iter_folds(data)
        >>> plot_over_time(CVScorer(DummyRegressor(), "mae").score(folds)).lines[0].get_xydata()
        array([[2. , 1. ], [4. , 2.5]])
    """
    table = ScoreTable(scores, part)
    subgroups = as_names([*named_like(table.tags, *SETTING_TAGS), *table.subgroups])
    subgroups = [name for name in subgroups if table.table[name].nunique(dropna=False) > 1]
    table.refuse_duplicates()
    scores = table.table
    metric, starts = style.only_metric(scores), _starts(scores)
    lines, entries = _lines(scores, subgroups)
    ax = style.axes(ax, 3.6 + 0.05 * len(entries))
    for _, rows, look in lines:
        values, times = scores["value"].take(rows), starts.take(rows)
        means = values.groupby(times).mean()
        ax.plot(means.index, means.to_numpy(), markersize=4, **look)
        if len(rows) > len(means):
            ax.scatter(times, values, s=6, color=look["color"], alpha=0.25)
        if len(gaps := means.index[means.isna()]):
            on_axis: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
            ax.plot(gaps, [0] * len(gaps), "x", color=look["color"], **on_axis)
    if starts.dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    ax.set_xlabel("Start of the test period")
    ax.set_ylabel(metric, **style.LITERAL)
    style.legend(ax, [(Line2D([], [], markersize=4, **look), name) for name, _, look in entries])
    return ax

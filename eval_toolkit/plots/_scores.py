"""Plots of single scores, as dots."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from eval_toolkit.core.columns import Array
from eval_toolkit.inference.sources import read_with_sources, source_interval
from eval_toolkit.plots import _style as style
from eval_toolkit.tables.keys import row_groups
from eval_toolkit.tables.read import without_pairs
from eval_toolkit.tables.scores import check_table

MAX_GROUPS = 2_000


def _samples(scores: pd.DataFrame, column: str) -> list[tuple[str, Array]]:
    style.check_count(scores[column].nunique(), f"values of {column!r}", MAX_GROUPS)
    has_order = column in ("model", "part", "subset")  # Those come in an order that has a meaning.
    groups = row_groups(scores, [column]) if has_order else style.natural_groups(scores, [column])
    values = scores["value"].to_numpy()
    return [(style.short(key[column]), values[rows]) for key, rows in groups]


def _draw_rows(ax: Axes, samples: Sequence[tuple[str, Array]]) -> tuple[Artist, Artist]:
    """One row of dots for each sample, fanned out so that ties show, and a bar at its mean.

    A sample that has undefined scores gets no bar, since those may be its worst.
    """
    values = [sample for _, sample in samples]
    rows = [row + np.linspace(-0.3, 0.3, len(v) + 2)[1:-1] for row, v in enumerate(values)]
    dots = ax.scatter(
        np.concatenate(values), np.concatenate(rows), s=14, color=style.BLUE, zorder=3
    )
    means = [sample.mean() for sample in values]
    (bars,) = ax.plot(means, range(len(means)), "|", color="black", markersize=10, zorder=4)
    ax.set_ylim(len(samples) - 0.5, -0.5)
    gaps = ((name, np.isnan(sample).sum()) for name, sample in samples)
    labels = [f"{name} ({n:,} undefined)" if n else name for name, n in gaps]
    style.label_rows(ax, labels)
    ax.grid(axis="y", color=style.GREY, linewidth=0.4)
    ax.tick_params(labeltop=len(samples) > 60)
    return dots, bars


def plot_sources(
    scores: pd.DataFrame,
    ax: Axes | None = None,
    *,
    source: str = "held_out",
    part: str = "test",
    level: float = 0.95,
    corrected: bool = True,
) -> Axes:
    """Draw each held-out source with its seeds as dots, over the intervals of `source_interval`.

    Args:
        scores: A score table for one model and metric.
        ax: Where to draw.
        source: The column of sources.
        part: The part whose scores to draw.
        level: The confidence level.
        corrected: As for `source_interval`.

    Returns:
        The axes.

    Raises:
        SplitError: If the table has several models or metrics, or one source.

    Examples:
        >>> values = [0.7, 0.7, 0.9, 0.8, 0.6, 0.5]
        >>> scores = pd.DataFrame({"held_out": list("aabbcc"), "value": values})
        >>> [label.get_text() for label in plot_sources(scores).get_yticklabels()]
        ['a', 'b', 'c']
    """
    scores = read_with_sources(scores, source, part, ()).table
    style.refuse_several(scores, "model")
    metric = style.only_metric(scores)
    samples = _samples(scores, source)
    interval = source_interval(
        scores, source=source, part=part, level=level, corrected=corrected
    ).iloc[0]
    ax = style.axes(ax, style.height_for(len(samples)) + 0.4)
    entries = list(zip(_draw_rows(ax, samples), ("one score", "source mean"), strict=True))
    for low, high, alpha, label in (
        ("low", "high", 0.5, "average over sources"),
        ("prediction_low", "prediction_high", 0.17, "one new source"),
    ):
        if not np.isnan(interval[low]):
            band = ax.axvspan(
                interval[low], interval[high], color=style.ORANGE, alpha=alpha, linewidth=0
            )
            entries.append((band, f"{label} ({100 * level:g}% interval)"))
    ax.axvline(interval["estimate"], color=style.RED, linewidth=1)
    ax.set_xlabel(metric, **style.LITERAL)
    style.legend(ax, entries)
    return ax


def plot_distributions(
    scores: pd.DataFrame, between: str = "subset", ax: Axes | None = None
) -> Axes:
    """Draw the samples of scores behind a comparison, one row for each value of `between`.

    Args:
        scores: The rows of a score table that were compared, for one metric.
        between: The column that tells the samples apart, such as `"subset"` or `"model"`.
        ax: Where to draw.

    Returns:
        The axes.

    Raises:
        SplitError: If the table has several models, parts or metrics besides `between`.

    Examples:
        >>> scores = pd.DataFrame({"subset": ["train", "test"] * 2, "value": [0.8, 0.9, 0.6, 1.0]})
        >>> [label.get_text() for label in plot_distributions(scores).get_yticklabels()]
        ['train', 'test']
    """
    scores = without_pairs(check_table(scores, [between]))
    for column in ("model", "part"):
        if column != between:
            style.refuse_several(scores, column)
    metric = "Score" if between == "metric" else style.only_metric(scores)
    samples = _samples(scores, between)
    ax = style.axes(ax, style.height_for(len(samples)) + 0.6)
    style.legend(ax, zip(_draw_rows(ax, samples), ("one score", "mean"), strict=True))
    ax.set_xlabel(metric, **style.LITERAL)
    ax.set_ylabel(style.short(between), **style.LITERAL)
    return ax

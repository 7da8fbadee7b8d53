"""The calibration plot."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from eval_toolkit.core.columns import Array
from eval_toolkit.plots import _style as style
from eval_toolkit.plots._predictions import ModelPredictions, Risks, read_models
from eval_toolkit.stats.one_sample import proportion
from eval_toolkit.stats.smoothing import lowess

_N_GROUPS = 10
_MOST_POINTS = 2000  # For the smooth curve, more risks than this are joined with their neighbours.
_FEWEST_POINTS = 5
_STRIP = 0.18  # The height of the strip with the risks, as a share of the axis.


def _groups(risks: Risks) -> Iterator[tuple[float, ...]]:
    """The mean risk, and the observed share with its interval, for each tenth of the rows."""
    tenths = np.quantile(risks.risks, np.arange(1, _N_GROUPS) / _N_GROUPS).searchsorted(risks.risks)
    for rows in (tenths == tenth for tenth in np.unique(tenths)):
        is_event, predicted, weights, row_weights = (column[rows] for column in risks)
        share = min(1.0, np.average(is_event, weights=weights))
        n = weights.sum() ** 2 / (weights @ row_weights)  # Kish's, with each row counted once.
        yield np.average(predicted, weights=weights), share, *proportion(share, n, 0.95)


def _smooth_curve(risks: Risks) -> tuple[Array, Array]:
    """It leaves out the half percent of the risks at each end, where it would rest on little."""
    values, codes = np.unique(risks.risks, return_inverse=True)
    if len(values) < _FEWEST_POINTS:
        return np.array([]), np.array([])
    if len(values) > _MOST_POINTS:
        codes = codes * _MOST_POINTS // len(values)
    weights = np.bincount(codes, risks.weights)
    x, y = (np.bincount(codes, risks.weights * v) / weights for v in (risks.risks, risks.is_event))
    first, last = np.quantile(risks.risks, [0.005, 0.995])
    at = np.linspace(first, last, 100)
    return at, np.clip(lowess(x, y, weights, at), 0, 1)


def _histogram(risks: Risks, rows: Array, edges: Array) -> Array:
    """With its highest bar at 1. Risks beyond the axis are in the last bar."""
    within = np.minimum(risks.risks[rows], edges[-1])
    counts = np.histogram(within, edges, weights=risks.weights[rows])[0]
    return np.asarray(counts / (counts.max() or 1))


def _draw_risks(ax: Axes, drawn: list[tuple[ModelPredictions, Risks]], top: float) -> None:
    """Below the curves: one model's events above a line and the rest below, or each model's."""
    edges, height = np.linspace(0, top, 51), _STRIP * top
    note: dict[str, Any] = {"fontsize": 8, "color": style.DARK_GREY, "ha": "right", "va": "center"}
    if len(drawn) == 1:
        ((model, risks),) = drawn
        middle = -0.6 * height
        for rows, side, name in ((risks.is_event, 1, "events"), (~risks.is_event, -1, "others")):
            bars = middle + side * 0.4 * height * _histogram(risks, rows, edges)
            colour = model.look["color"] if side > 0 else style.DARK_GREY
            ax.stairs(bars, edges, baseline=middle, fill=True, color=colour, alpha=0.7)
            ax.text(-0.03 * top, middle + side * 0.2 * height, name, **note)
        return
    for model, risks in drawn:
        bars = height * (0.8 * _histogram(risks, np.arange(len(risks.risks)), edges) - 1)
        look = {name: model.look[name] for name in ("color", "linestyle")}
        ax.stairs(bars, edges, baseline=-height, **look)
    ax.text(-0.03 * top, -0.6 * height, "risks", **note)


def plot_calibration(
    predictions: pd.DataFrame,
    ax: Axes | None = None,
    *,
    part: str = "test",
    pos_label: Any = None,
    weight_col: Hashable = None,
) -> Axes:
    """Draw the observed share of events against the predicted probability.

    Each model gets a smooth curve (lowess, with a span of two thirds) and a point for each tenth
    of the rows. The points' bars are 95% intervals that take the rows to be independent. A strip
    below shows how the predicted risks are distributed: for one model, among the events and among
    the other rows. Each of those histograms is scaled to its own highest bar.

    Args:
        predictions: A prediction table with probabilities, or with risks at a survival horizon.
        ax: Where to draw.
        part: The part whose predictions to draw.
        pos_label: The positive class. By default it is the scorer's, or else the label that sorts
            last. Among more than two classes, it is drawn against the rest.
        weight_col: A column of weights, by default the scorer's.

    Returns:
        The axes.

    Raises:
        SplitError: If the table lacks what the plot needs, or has more than 12 models.

    Examples:
        >>> table = pd.DataFrame({"y_true": [0, 1, 1, 1], "proba_1": [0.4, 0.4, 0.9, 0.9]})
        >>> plot_calibration(table).lines[1].get_xydata().tolist()
        [[0.4, 0.5], [0.9, 1.0]]
    """
    models = read_models(predictions, "brier", "the calibration curve", part, pos_label, weight_col)
    ax, top = style.axes(ax, 5 + 4 * _STRIP + 0.2 * len(models), 4.8), 0.0
    (diagonal,) = ax.plot([0, 1], [0, 1], color=style.GREY, zorder=0)
    drawn = [(model, model.risks()) for model in models if model.blocks]
    for model, risks in drawn:
        predicted, shares, lows, highs = np.transpose(list(_groups(risks)))
        at, smooth = _smooth_curve(risks)
        if len(at):
            ax.plot(at, smooth, **model.styled(marker="", linewidth=1.8))
        ax.vlines(predicted, lows, highs, color=model.look["color"], alpha=0.5, linewidth=1)
        ax.plot(predicted, shares, markersize=4, **model.styled(linestyle=""))
        top = max(top, *predicted, *highs, *at, *smooth)

    top = 1.1 * top if 0 < top < 0.6 else 1.0  # Rare events would huddle in the corner.
    _draw_risks(ax, drawn, top)
    ticks = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(0, top))
    ticks = ticks[(ticks >= 0) & (ticks <= top * 1.001)]
    ax.set(xticks=ticks, xlim=(-0.01 * top, 1.01 * top))
    ax.set(yticks=ticks, ylim=(-1.05 * _STRIP * top, 1.01 * top))
    ax.set_xlabel(f"Predicted probability of {models[0].positive}", **style.LITERAL)
    ax.set_ylabel(f"Observed proportion of {models[0].positive}", **style.LITERAL)
    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], markersize=4, **model.look), model.label) for model in models
    ]
    tenths = Line2D([], [], color=style.DARK_GREY, marker="o", markersize=4, linestyle="")
    entries += [(tenths, "tenths of the rows (95% CI); curves are lowess"), (diagonal, "ideal")]
    style.legend(ax, entries, ncols=1)
    return ax

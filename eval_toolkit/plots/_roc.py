"""The ROC curve."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from eval_toolkit.core.columns import Array
from eval_toolkit.metrics.roc import Roc
from eval_toolkit.plots import _style as style
from eval_toolkit.plots._predictions import ModelPredictions, read_models

_RATES = np.append(0, np.linspace(0, 1, 1001))  # With 0 twice, since a curve may rise there.
_MOST_FAINT_CURVES = 200


def _curves(model: ModelPredictions) -> list[Array]:
    """Each fit's true positive rates, at the same false positive rates."""
    inputs = (block.inputs for block in model.blocks)
    rocs = (Roc.of(*model.metric.two_classes(fit), fit.weights_or_ones()) for fit in inputs)
    points = ((r.negatives / r.negatives[-1], r.positives / r.positives[-1]) for r in rocs)
    return [np.append(0, np.interp(_RATES[1:], *rates)) for rates in points]


def plot_roc(
    predictions: pd.DataFrame,
    ax: Axes | None = None,
    *,
    part: str = "test",
    pos_label: Any = None,
    weight_col: Hashable = None,
) -> Axes:
    """Draw each model's ROC curve. Over several fits it is their mean, and so is the AUC.

    The mean is taken at each false positive rate. If there is one model, its fits are drawn
    faintly behind it.

    Args:
        predictions: A prediction table with probabilities, decision values or risks at a horizon.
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
        >>> table = pd.DataFrame({"y_true": [0, 1, 0, 1], "proba_1": [0.1, 0.4, 0.5, 0.9]})
        >>> plot_roc(table).get_legend().get_texts()[0].get_text()
        'model (AUC 0.750)'
    """
    models = read_models(predictions, "roc_auc", "the ROC curve", part, pos_label, weight_col)
    ax = style.axes(ax, 4.8 + 0.2 * len(models), 4.8)
    ax.plot([0, 1], [0, 1], color=style.GREY, zorder=0)
    entries: list[tuple[Artist, str]] = []
    notes: list[tuple[Artist, str]] = []
    for model in models:
        curves, look = _curves(model), model.styled(marker="", linewidth=2)
        if len(models) == 1 and 1 < len(curves) <= _MOST_FAINT_CURVES:
            faint = ax.plot(
                _RATES, np.transpose(curves), color=look["color"], alpha=0.2, linewidth=0.7
            )
            notes.append((faint[0], f"each of the {len(curves)} fits that are averaged"))
        (line,) = ax.plot(_RATES, np.mean(curves, axis=0) if curves else _RATES * np.nan, **look)
        auc = f" (AUC {np.mean([block.value for block in model.blocks]):.3f})" if curves else ""
        entries.append((line, model.label + auc))
    ax.set(xlim=(-0.01, 1.01), xlabel="False positive rate (1 − specificity)")
    ax.set_ylim(-0.01, 1.01)
    ax.set_ylabel(f"True positive rate (sensitivity) for {models[0].positive}", **style.LITERAL)
    style.legend(ax, entries + notes, ncols=1)
    return ax

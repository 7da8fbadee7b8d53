"""Colours, figures and labels that all plots share."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.reporting.metric_names import axis_title
from eval_toolkit.reporting.order import natural_ranks
from eval_toolkit.tables.keys import row_groups

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
RED, PURPLE, SKY = "#D55E00", "#CC79A7", "#56B4E9"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED)
GREY, DARK_GREY = "#D0D0D0", "#666666"

# Users' text stays text: no formulas between dollar signs, and no LaTeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_INCHES_PER_LABEL = 0.15
UNUSED = "purged or unused"
_PART_COLOURS = {"train": BLUE, "val": GREEN, "test": ORANGE, UNUSED: GREY}
MAX_LINES = 12


def part_colours(names: Iterable[str]) -> list[str]:
    spare = cycle((PURPLE, SKY, RED))
    return [_PART_COLOURS.get(name) or next(spare) for name in names]


def looks() -> Iterator[dict[str, Any]]:
    """For lines that stay distinct without colour."""
    for colour, marker, dashes in zip(
        cycle(PALETTE), cycle("os^Dv"), cycle(["-", "--", ":", "-."])
    ):
        yield {"color": colour, "marker": marker, "linestyle": dashes}


def check_count(count: int, what: str, most: int) -> None:
    if count > most:
        raise SplitError(f"{count:,} {what} are above the plot's limit of {most:,}. Pass some.")


class _StandaloneAxes(Axes):
    """A notebook shows only pyplot's figures by itself, and these stay out of pyplot."""

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        if isinstance(self.figure, Figure):
            self.figure.savefig(picture, format="png", dpi=100)
        return picture.getvalue()


def axes(ax: Axes | None, height: float = 3.8, width: float = 7.5) -> Axes:
    if ax is not None:
        return ax
    figure = Figure(figsize=(width, min(height, 40)), dpi=150, layout="constrained")
    made: Axes = figure.add_subplot(axes_class=_StandaloneAxes)
    made.spines[["top", "right"]].set_visible(False)
    return made


def height_for(n_rows: int) -> float:
    return 1.4 + max(min(0.35 * n_rows, 4), 1.1 * _INCHES_PER_LABEL * n_rows)


def short(value: object, most: int = 40) -> str:
    """One line that keeps both ends of a long name, since names often differ only at one."""
    if isinstance(value, float) and not value.is_integer():
        value = f"{value:.7g}"
    text = " ".join(str(value).split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def label_rows(ax: Axes, labels: Sequence[str], margin: float = 1.2) -> None:
    """Label as many rows as fit. `margin` is the height of all else in our figure, in inches."""
    inches = ax.figure.bbox.height / ax.figure.dpi - margin
    if not isinstance(ax, _StandaloneAxes):
        inches = ax.bbox.height / ax.figure.dpi
    step = -(-len(labels) // max(1, int(inches / _INCHES_PER_LABEL)))
    ax.set_yticks(
        range(0, len(labels), step),
        labels[::step],
        fontsize=9 if len(labels) < 25 else 8,
        **LITERAL,
    )


def legend(ax: Axes, entries: Iterable[tuple[Artist, str]], ncols: int | None = None) -> None:
    handles, labels = zip(*entries, strict=True)
    ticks_on_top = any(tick.label2.get_visible() for tick in ax.xaxis.get_major_ticks())
    box = ax.legend(
        handles,
        [""] * len(labels),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        borderaxespad=2.2 if ticks_on_top else 0.5,
        ncols=ncols or (4 if max(map(len, labels)) < 20 else 2),
        frameon=False,
        fontsize=9,
    )
    # Set afterwards, since matplotlib may drop a label that starts with an underscore.
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)


def natural_groups(table: pd.DataFrame, columns: list[Any]) -> list[tuple[dict[Any, Any], Array]]:
    """The key and the positions of each group, in the natural order of the columns."""
    order = np.lexsort([natural_ranks(table[name]) for name in reversed(columns)])
    return [(key, order[rows]) for key, rows in row_groups(table[columns].take(order), columns)]


def refuse_several(table: pd.DataFrame, column: str) -> None:
    if column in table and len(values := table[column].unique().tolist()) > 1:
        raise SplitError(
            f"The plot shows one {column}, but the table has {show_some(values)}. "
            f"Select one, as in table[table[{column!r}] == {values[0]!r}]."
        )


def only_metric(table: pd.DataFrame) -> str:
    """The table's one metric, as an axis names it."""
    refuse_several(table, "metric")
    return short(axis_title(table["metric"].iloc[0]) if "metric" in table else "Score", 60)

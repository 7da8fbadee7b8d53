"""The fold diagram."""

from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from eval_toolkit.core.columns import Array, Coded, Series, encode_sources, factorize, first_rows
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.folds import Fold, without_pairs
from eval_toolkit.core.slices import EvalSlice, root_of, slice_of
from eval_toolkit.core.times import read_times, time_column
from eval_toolkit.plots import _style as style
from eval_toolkit.reporting.order import natural_ranks

MAX_FOLDS = 200
MAX_MAP_LINES = 4_000
_WIDTH = 600


class _Layout(NamedTuple):
    """Where each of `rows` is drawn within a fold's band, and how the x axis is labelled."""

    rows: Array
    line: Array
    column: Array
    lines: list[str]
    ticks: dict[float, str]
    label: str


def _ticks(times: "pd.Index[Any]", width: int) -> dict[float, str]:
    at = np.unique(np.linspace(0, len(times) - 1, 5).astype(int))
    shown = times[at]
    if isinstance(shown, pd.DatetimeIndex):
        daily = shown.normalize().is_unique
        shown = shown.strftime("%Y-%m-%d" if daily else "%Y-%m-%d\n%H:%M:%S")
    return {(i + 0.5) * width / len(times): str(t)[:20] for i, t in zip(at, shown, strict=True)}


def _layout(data: EvalSlice, source_cols: list[Any], time_col: Hashable) -> _Layout:
    n, width = len(data), min(len(data), _WIDTH)
    one_line, across = np.zeros(n, dtype=np.intp), np.arange(n) * width // n
    axes = [_sources(data.column(name)) for name in source_cols]
    if time_col is not None:
        rank, times = pd.factorize(read_times(time_column(data, time_col)), sort=True)
        axes.append(Coded(rank, times.tolist()))
    if not axes:
        return _Layout(data.rows, one_line, across, [""], _ticks(pd.RangeIndex(n), width), "Row")
    last, label = axes[-1], style.short(source_cols[-1] if time_col is None else time_col)
    if len(axes) == 2:
        names = [style.short(name, 16) for name in axes[0].values]
        width = min(len(last.values), width)
        ticks, column = _ticks(pd.Index(last.values), width), last.codes * width // len(last.values)
        return _Layout(data.rows, axes[0].codes, column, names, ticks, label)
    order = np.argsort(last.codes, kind="stable")
    if time_col is not None:
        ticks = _ticks(times[rank[order]], width)
    else:
        ticks, previous = {}, -np.inf
        middles = (last.counts.cumsum() - last.counts / 2) * width / n
        for middle, name in zip(middles, last.values, strict=True):
            if middle - previous > width / 35:
                ticks[middle], previous = style.short(name, 20), middle
    return _Layout(data.rows[order], one_line, across, [""], ticks, f"Rows by {label}")


def _band(fold: Fold, layout: _Layout, names: list[str], n_root: int) -> Array:
    """The number in `names` of the part at each cell; one past them where there is no row."""
    part_of_row = np.full(n_root, names.index(style.UNUSED), dtype=np.int16)
    for name, part in fold.items():
        part_of_row[part.rows] = names.index(name)
    parts = part_of_row[layout.rows]
    band = np.full((len(layout.lines), layout.column.max() + 1), len(names))
    band[layout.line, layout.column] = parts
    # A cell shows one of its rows, so a tiny part could vanish.
    for lost in np.setdiff1d(np.flatnonzero(np.bincount(parts)), band):
        first = (parts == lost).argmax()
        band[layout.line[first], layout.column[first]] = lost
    return band


def _naming_tags(folds: list[Fold]) -> pd.DataFrame:
    """The tags that differ between the folds. A lone held-out source stands for its fold number."""
    tags = pd.DataFrame([dict(fold.tags) for fold in folds], dtype=object)
    hidden = {"n_held_out", "fold"} if "held_out" in tags else set()
    if {"fold", "n_held_out"} <= {*tags} and (tags["n_held_out"] != 1).any():
        hidden = {"n_held_out", "held_out"}
    return tags[[c for c in tags.columns if tags[c].nunique(dropna=False) > 1 and c not in hidden]]


def _in_order(folds: list[Fold]) -> list[Fold]:
    """Folds by source come shuffled, and are drawn in the order of their names or numbers."""
    tags = _naming_tags(folds)
    names = [name for name in tags if name in ("repeat", "fold", "held_out")]
    if not names or "held_out" not in folds[0].tags or tags.columns[0] != names[0]:
        return folds
    return [folds[i] for i in np.lexsort([natural_ranks(tags[name]) for name in names[::-1]])]


def _fold_label(fold: Fold, names: Iterable[str]) -> str:
    words = []
    for name in (name for name in names if name in fold.tags):
        words.append(("" if name == "held_out" else f"{name} ") + style.short(fold.tags[name]))
        if name == "fold" and (n_sources := fold.tags.get("n_held_out")):
            words[-1] += f" ({n_sources} source{'s' * (n_sources != 1)})"
    return style.short(", ".join(words))


def _sources(column: Series) -> Coded:
    """Numbered in their natural order."""
    sources = encode_sources(column, quiet=True)
    order = np.argsort(natural_ranks(column.take(first_rows(sources.codes))))
    return Coded(np.argsort(order)[sources.codes], [sources.values[i] for i in order])


def _rows_to_draw(folds: list[Fold], columns: Iterable[Hashable]) -> EvalSlice:
    root, *others = {root_of(part) for fold in folds for part in fold.values()}
    if others:
        raise SplitError("plot_folds needs folds that were all made from one EvalSlice.")
    data = slice_of(root, None, "data")
    for name in columns:
        data = data.where(factorize(data.column(name)).codes >= 0)
    return data


def plot_folds(
    folds: Iterable[Fold],
    ax: Axes | None = None,
    *,
    source_col: Hashable | list[Hashable] = None,
    time_col: Hashable = None,
) -> Axes:
    """Draw which rows are train, val, test or purged, in one band for each fold.

    All rows of the root frame are drawn; above 600, an evenly spaced sample of them. At most 200
    folds fit. Folds that hold out sources are drawn in the order of their names or numbers. The
    extra folds of `leave_two_out` are not drawn.

    Args:
        folds: Folds made from one slice.
        ax: Where to draw.
        source_col: Order the rows by source. With a list of two columns, as for pairs or crossed
            sources, each band is a map of one by the other.
        time_col: Order the rows by time. With both, each band is a source × time map.

    Returns:
        The axes.

    Raises:
        SplitError: If there are too many folds, or they come from different slices.

    Examples:
        >>> from eval_toolkit import PurgedKFoldSplitter
        >>> data = EvalSlice.from_arrays([[0]] * 20, t=range(20))
        >>> ax = plot_folds(PurgedKFoldSplitter("t", horizon=2).iter_folds(data), time_col="t")
        >>> [text.get_text() for text in ax.get_legend().get_texts()]
        ['train', 'test', 'purged or unused']
    """
    listed = list(islice(without_pairs(folds), MAX_FOLDS + 1))
    if len(listed) > MAX_FOLDS:
        raise SplitError(f"plot_folds has a limit of {MAX_FOLDS} folds. Pass a few of them.")
    listed = _in_order(listed)
    named = source_col if isinstance(source_col, list) else [source_col]
    sources = [name for name in named if name is not None]
    if len(columns := sources if time_col is None else [*sources, time_col]) > 2:
        raise SplitError(f"A map has two axes, but got {show_some(columns)}. Leave one out.")
    data = _rows_to_draw(listed, columns)
    layout = _layout(data, sources, time_col)
    lines = len(layout.lines)
    if len(listed) * lines > MAX_MAP_LINES:
        raise SplitError(
            f"{len(listed)} folds × {lines:,} sources is above the limit of {MAX_MAP_LINES:,} "
            "lines in a map. Pass fewer folds, or name only one column."
        )
    names = [*dict.fromkeys(name for fold in listed for name in fold), style.UNUSED]
    colours = [*style.part_colours(names), "white"]
    rgb = np.array([to_rgb(colour) for colour in colours])
    ax = style.axes(ax, style.height_for(len(listed) * min(lines, 3)))
    drawn: set[int] = set()
    for number, fold in enumerate(listed):
        band = _band(fold, layout, names, len(root_of(data)))
        drawn.update(np.unique(band).tolist())
        extent = (0, band.shape[1], number + 0.42, number - 0.42)
        ax.imshow(rgb[band], extent=extent, aspect="auto", interpolation="nearest")
        for line, name in enumerate(layout.lines if 1 < lines <= 4 else ()):
            y = number - 0.42 + 0.84 * (line + 0.5) / lines
            ax.text(band.shape[1] * 1.005, y, name, va="center", fontsize=7, **style.LITERAL)
    ax.set_ylim(len(listed) - 0.5, -0.5)
    tag_names = _naming_tags(listed).columns.tolist()
    style.label_rows(ax, [_fold_label(fold, tag_names) for fold in listed])
    turned: dict[str, Any] = {}
    if sources and time_col is None and max(map(len, layout.ticks.values())) > 3:
        turned = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(list(layout.ticks), layout.ticks.values(), fontsize=8, **turned, **style.LITERAL)
    within = f" (each band has a line for each {style.short(sources[0])})" if lines > 4 else ""
    ax.set_xlabel(layout.label + within, **style.LITERAL)
    entries = [(i, name) for i, name in enumerate(names) if i in drawn]
    style.legend(ax, [(Patch(color=colours[i]), style.short(name)) for i, name in entries])
    return ax

"""Folds within a fold's training rows that follow its design, for models that tune themselves."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, factorize, first_rows
from eval_toolkit.core.design import Design, read_axis
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.folds import Fold
from eval_toolkit.core.seeds import stream
from eval_toolkit.core.slices import EvalSlice, peek, root_of
from eval_toolkit.core.spans import read_spans
from eval_toolkit.core.times import read_order, time_column
from eval_toolkit.extend import Sources
from eval_toolkit.splitters.algorithms.balancing import pack_at_random
from eval_toolkit.splitters.algorithms.events import last_events
from eval_toolkit.splitters.algorithms.timeline import cut_time, known_before
from eval_toolkit.splitters.pairs import pair_masks
from eval_toolkit.splitters.sources import MAX_CELLS

Masks = Iterator[tuple[Array, Array]]
Random = np.random.RandomState

_MOST_TWO_WAY_BLOCKS = 5  # A held-out share that is new in two ways has 1 / k² of the rows.


class NoInnerFolds(SplitError):
    """The message is a clause that says why."""


def inner_design(fold: Fold) -> Design | None:
    """The design that tuning has to follow, or None if random rows will do."""
    designs = sorted(fold.design.items(), key=lambda item: not item[0].startswith("test"))
    if designs and (designs[0][1].kind not in ("rows", "unknown") or designs[0][1].links):
        return designs[0][1]
    return next((design for _, design in designs if design.kind == "bootstrap"), None)


def _in_turn(block_of_row: Array, k: int) -> Masks:
    return ((block_of_row != block, block_of_row == block) for block in range(k))


def _of_rows(classes: Array, k: int, random: Random) -> Masks:
    block_of_row = np.empty(len(classes), dtype=np.intp)
    block_of_row[np.lexsort((random.permutation(len(classes)), classes))] = np.arange(len(classes))
    return _in_turn(block_of_row % k, min(k, len(classes)))


def _of_sources(design: Design, rows: EvalSlice, classes: Array, k: int, random: Random) -> Masks:
    sources = Sources(read_axis(rows, design)[0])
    if (height := len(sources.names)) < 2:
        raise NoInnerFolds(f"the training rows hold only 1 source of {show_some(design.columns)}")
    too_many = height * (classes.max() + 1) > MAX_CELLS
    counts = sources.counts[:, None] if too_many else sources.crosstab(classes)
    # With two classes, a test part that lacks one has no AUC to tune on.
    with_rarest = max(2, int(np.count_nonzero(counts, axis=0).min()))
    k = min(k, with_rarest if counts.shape[1] == 2 else height)
    return _in_turn(pack_at_random(counts, [1] * k, random, n_starts=1)[sources.codes], k)


def _of_time(design: Design, rows: EvalSlice, k: int) -> Masks:
    """Forward in time, the latest period first."""
    given = design.settings
    gap = given.get("gap", 0)
    if "cv" in given:  # scikit-learn's TimeSeriesSplit goes by the order of the rows.
        spans = read_spans(lambda _: pd.Series(np.arange(len(rows))), "row", 0, None, gap=gap)
    elif "horizon" in given or "label_end_col" in given:
        label_span = given.get("horizon"), given.get("label_end_col")
        spans = read_spans(partial(time_column, rows), design.columns[0], *label_span, gap=gap)
    else:
        raise NoInnerFolds("the folds' design does not record how far ahead a label looks")
    n_blocks = min(k + 1, len(pd.unique(spans.start)))
    for period in reversed(cut_time(spans.start, [1] * n_blocks, "", None)[1:]):
        yield known_before(spans, period.first), period.holds(spans.start)


def _of_last_events(design: Design, rows: EvalSlice) -> Masks:
    """Each source's last events, then those before them, and so on."""
    codes = read_axis(rows, design)[0].codes
    times = read_order(time_column(rows, design.columns[1]))
    sizes, min_train = [design.settings.get("n", 1)], design.settings.get("min_train", 1)
    train = np.ones(len(rows), dtype=bool)
    while True:
        test = np.zeros(len(rows), dtype=bool)
        test[train] = last_events(codes[train], times[train], sizes, min_train) > 0
        train = train & ~test
        yield train, test


def _of_pairs(design: Design, rows: EvalSlice, k: int, random: Random) -> Masks:
    a, b = (members.sorted() for members in read_axis(rows, design))
    k = max(2, min(k, len(a.values) // 2))
    group_of = random.permutation(len(a.values)) % k
    new = design.settings.get("new", "both")
    return (pair_masks(group_of[a.codes], group_of[b.codes], group, new) for group in range(k))


def _along(design: Design, rows: EvalSlice, classes: Array, k: int, random: Random) -> Masks:
    if design.kind == "time":
        return _of_time(design, rows, k)
    if design.kind == "last_events":
        return islice(_of_last_events(design, rows), k)
    if design.kind == "pairs":
        return _of_pairs(design, rows, k, random)
    if design.kind == "sources" and not design.columns:
        raise NoInnerFolds("the folds' design names no column of sources")
    if design.kind == "sources" or (design.columns and not design.sides):
        return _of_sources(design, rows, classes, k, random)
    return _of_rows(classes, k, random)


def _folds(design: Design, train: EvalSlice, classes: Array, k: int, seed: int) -> Masks:
    """The folds that have rows on both sides, as masks over `train`."""
    if any(isinstance(link, str) for link in design.links):
        raise NoInnerFolds("the folds' file could not keep the link by which they were purged")
    if missing := [name for name in design.columns if not root_of(train).has_column(name)]:
        raise NoInnerFolds(f"the data lacks the column {missing[0]!r} of the folds' design")
    # The distinct rows are split, so that the copies of a row go wherever it does.
    row_of_copy = pd.factorize(train.rows)[0]
    firsts, random = first_rows(row_of_copy), stream(seed, "inner folds")
    rows = train.take(firsts)
    along_axes = [_along(axis, rows, classes[firsts], k, random) for axis in design.axes]
    # Crossed designs get the diagonal of their grid, which is k folds and not k².
    for sides in zip(*along_axes, strict=False):
        fitted, tested = np.logical_and.reduce(sides)
        for link in design.links:
            if fitted.any() and tested.any():
                fitted[fitted] = ~link.linked(rows.where(fitted), rows.where(tested))
        if fitted.any() and tested.any():
            yield fitted[row_of_copy], tested[row_of_copy]


def _classes(rows: EvalSlice, stratify: bool) -> Array:
    root = root_of(rows)
    name = root.event_col if root.label_cols else root.label_col
    if not stratify or not root.has_column(name):
        return np.zeros(len(rows), dtype=np.intp)
    return np.maximum(factorize(peek(rows, name)).sorted().codes, 0)


def _has_classes(masks: tuple[Array, ...], classes: Array) -> bool:
    return not classes.any() or all(np.ptp(classes[mask]) for mask in masks)


_TOO_FEW = "the training rows hold too few sources, periods or rows to be split in the same way"


def inner_folds(
    fold: Fold,
    train: EvalSlice,
    k: int = 5,
    *,
    stratify: bool = False,
    seed: int = 0,
    partition: bool = False,
) -> list[tuple[Array, Array]]:
    """Up to `k` folds of the fold's design, as positions within `train`.

    With `stratify`, folds that have only one class on a side are dropped if others remain. With
    `partition`, every row has to be tested exactly once, as `cross_val_predict` demands.
    """
    design, classes = inner_design(fold) or Design("rows"), _classes(train, stratify)
    folds = list(_folds(design, train, classes, k, seed))[::-1]
    if folds and partition and (np.sum([tested for _, tested in folds], axis=0) != 1).any():
        raise NoInnerFolds(f"folds of the design {design.kind!r} do not test every row once")
    if not partition:
        can_fit = [masks for masks in folds if _has_classes(masks[:1], classes)]
        folds = [masks for masks in can_fit if _has_classes(masks, classes)] or can_fit
    if not folds:
        raise NoInnerFolds(_TOO_FEW)
    return [(np.flatnonzero(fitted), np.flatnonzero(tested)) for fitted, tested in folds]


def inner_holdout(
    fold: Fold, train: EvalSlice, share: float = 0.1, *, stratify: bool = False, seed: int = 0
) -> tuple[Array, Array]:
    """One split of the fold's design that holds out about `share` of `train`, as positions."""
    design, classes = inner_design(fold) or Design("rows"), _classes(train, stratify)
    k = max(2, round(1 / share)) - (design.kind == "time")
    if design.kind in ("crossed", "pairs"):
        k = min(k, _MOST_TWO_WAY_BLOCKS)
    for fitted, tested in _folds(design, train, classes, k, seed):
        # A model cannot be scored on a class that it was never shown.
        if np.isin(classes[tested], classes[fitted]).all() and _has_classes((fitted,), classes):
            return np.flatnonzero(fitted), np.flatnonzero(tested)
    raise NoInnerFolds(_TOO_FEW)

"""What to do with links: keep linked rows together, or drop those that would leak."""

from collections.abc import Iterable, Sized
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, factorize
from eval_toolkit.core.design import after_purging
from eval_toolkit.core.errors import warn
from eval_toolkit.core.folds import Fold, check_parts, each_fold, part_of, resolved_fold, show_tags
from eval_toolkit.core.progress import progress_bar
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.links.algorithms.goals import connect_by_codes
from eval_toolkit.links.base import Link, around_centres, check_links, for_one_call


def _index_order(index: "pd.Index[Any]") -> Array:
    if index.is_monotonic_increasing:
        return np.arange(len(index))
    keys = pd.Series(index.to_flat_index())
    ranks = keys if keys.dtype.kind in "iufmM" else factorize(keys).sorted().codes
    return np.argsort(np.asarray(ranks), kind="stable")


def link_sources(data: Any, *links: Link, chain: bool = True) -> Series:
    """Give each group of linked rows a number, so that a splitter can keep the group together.

    Add the result to your frame, and pass that column as a splitter's `source_col`. The groups do
    not depend on the order of the rows. There is a warning when one group holds more than half of
    the rows.

    Args:
        data: A slice or a frame.
        *links: One or more links. Two rows are linked if any one of these links them.
        chain: By default, if A is linked to B and B to C, all three are in one group. With `False`,
            each row joins a centre that it is linked to directly, so that no giant group forms.
            The rows with the most links become centres first (Butina 1999). Some links then cross
            between groups, so follow the split with `purge_linked`.

    Returns:
        An integer Series named `source`, on the index of `data`.

    Raises:
        SplitError: If a link cannot read its columns, or `chain=False` meets more than 100 million
            linked pairs of different rows.

    Examples:
        >>> from eval_toolkit import Nearby
        >>> df = pd.DataFrame({"x": [0, 0, 1, 2, 3, 4, 20]})
        >>> link_sources(df, Nearby("x", 1)).tolist()
        [0, 0, 0, 0, 0, 0, 1]
        >>> link_sources(df, Nearby("x", 1), chain=False).tolist()
        [0, 0, 0, 0, 1, 1, 2]
    """
    data = data if isinstance(data, EvalSlice) else EvalSlice(data)
    index, listed = root_of(data).frame.index.take(data.rows), check_links(links)
    if not len(data):
        return pd.Series([], index, dtype=np.int64, name="source")
    order = _index_order(index)
    if chain:
        labels = connect_by_codes([link.groups(data) for link in listed])
    else:
        labels = around_centres(listed, data, np.argsort(order))
    largest = np.bincount(labels).max()
    if len(data) >= 10 and 2 * largest > len(data):
        remedy = ", or pass chain=False and follow the split with purge_linked" if chain else ""
        warn(
            f"One group holds {largest:,} of the {len(data):,} rows, so it leaves little to split. "
            f"Tighten the links{remedy}."
        )
    # Groups are numbered by their first index label, so that shuffling a frame keeps the numbers.
    numbers = np.empty(len(data), dtype=np.int64)
    numbers[order] = pd.factorize(labels[order])[0]
    return pd.Series(numbers, index, name="source")


def _purge(fold: Fold, given: list[Link], links: list[Link]) -> Fold:
    train = part_of(fold, "train")
    for link in links:
        for name, part in fold.items():
            if name != "train" and len(part) and len(train):
                train = train.where(~link.linked(train, part))
    designs = {name: after_purging(design, given) for name, design in fold.design.items()}
    purged = resolved_fold({**fold, "train": train}, fold.tags, designs)
    check_parts(purged, "If purging took them all, tighten the links, or split by link_sources.")
    return purged


def purge_linked(folds: Iterable[Fold], *links: Link) -> list[Fold]:
    """Drop the training rows that are linked directly to a row of another part.

    Use it to leave a buffer around the test rows on a map, or to remove the texts of a fixed test
    set from the training data. Chains of links are not followed. There is a warning when more than
    half of a `train` part is dropped.

    Args:
        folds: The folds to purge. A fold's parts may come from different frames.
        *links: One or more links.

    Returns:
        The folds, with their tags and their other parts unchanged. A `rows` or `bootstrap` design
        becomes `unknown`, because the training rows that remain are not a random sample.

    Raises:
        SplitError: If nothing is left to train on, or a link cannot read its columns.

    Examples:
        >>> from eval_toolkit import Nearby
        >>> data = EvalSlice.from_arrays([[0], [1], [2], [3]])
        >>> fold = Fold.hold_out(data, [True, False, False, False])
        >>> purge_linked([fold], Nearby(None, 1))[0]["train"].rows.tolist()
        [2, 3]
    """
    purged, shares_left = [], []
    n_folds = len(folds) if isinstance(folds, Sized) else None
    given = check_links(links)
    listed = for_one_call(given)
    with progress_bar(n_folds, "folds") as tick:
        for fold in each_fold(folds):
            purged.append(_purge(fold, given, listed))
            shares_left.append(len(purged[-1]["train"]) / len(fold["train"]))
            tick()
    if min(shares_left) < 0.5:
        worst = purged[int(np.argmin(shares_left))]
        warn(
            f"Purging drops most of train: {min(shares_left):.0%} is left in the fold "
            f"({show_tags(worst.tags)}). Tighten the links, or first split by blocks from "
            "link_sources, so that fewer rows lie near the held-out ones."
        )
    return purged

"""How far each held-out row lies from the training data."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import check_choice
from eval_toolkit.core.columns import Array, combine, factorize, merge_spellings
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.fingerprint import feature_rows
from eval_toolkit.core.folds import Fold, check_tag_names, each_fold, part_of
from eval_toolkit.core.slices import EvalSlice, peek, root_of
from eval_toolkit.links import _coordinates as coordinates
from eval_toolkit.links.algorithms import points, vectors


def _is_unseen(held: EvalSlice, train: EvalSlice, cols: tuple[Any, ...] | None) -> Array:
    if cols is None:
        values = [[feature_rows(root_of(side), side.rows) for side in (held, train)]]
    else:
        values = [[peek(held, name), peek(train, name)] for name in root_of(held).names(cols)]
    columns = [merge_spellings(None, factorize(pd.concat(pair)))[0].codes for pair in values]
    codes, is_missing = combine(columns), np.min(columns, axis=0) < 0
    is_unseen: Array = is_missing[: len(held)] | ~np.isin(codes[: len(held)], codes[len(held) :])
    return is_unseen


def _distances(
    held: EvalSlice, train: EvalSlice, cols: tuple[Any, ...] | None, metric: str
) -> Array:
    if metric == "same":
        return _is_unseen(held, train, cols).astype(float)
    rows = (coordinates.read_points(side, cols, metric).values for side in (held, train))
    a, b = coordinates.comparable(*(coordinates.as_vectors(side, metric) for side in rows))
    if points.suits_a_tree(a):
        lengths = points.nearest_distances(a, b)
    else:
        vectors.check_work(a, b, vectors.MAX_WORK, "Use fewer held-out rows or dimensions.")
        search = vectors.nearest_set_distances if metric == "jaccard" else vectors.nearest_distances
        lengths = search(a, b)
    if metric == "km":
        return np.asarray(2 * points.EARTH_KM * np.arcsin((lengths / 2).clip(max=1)))
    return lengths**2 / 2 if metric == "cosine" else lengths


def distance_to_train(
    folds: Iterable[Fold],
    cols: Hashable | Iterable[Hashable] = None,
    *,
    metric: str = "euclidean",
    part: str = "test",
) -> pd.DataFrame:
    """The distance from each held-out row to the nearest training row of its fold.

    Merge the result with a table of predictions, to see how the error grows as rows become less
    like the training data. The search is exact.

    Args:
        folds: The folds. Those that lack `part` are skipped.
        cols: Numeric columns, one column of vectors, or `None` for the features. They are not
            scaled, so standardise columns of different units first.
        metric: `"euclidean"`, `"cosine"`, `"jaccard"` or `"km"`, as for `Nearby`. `"same"` takes
            columns of any type, such as a user's ID. It gives 0 if a training row has the same
            values in all of them, and otherwise 1. A missing value equals no other.
        part: The part whose rows to measure.

    Returns:
        One line for each row of each fold: the fold's tags, `row` as in a table of predictions,
        and `distance`.

    Raises:
        SplitError: If no fold has the part, a column cannot be read, or a fold needs more than 10¹³
            pairs × dimensions of work in more than 12 dimensions.

    Examples:
        >>> data = EvalSlice.from_arrays([[0], [1], [4], [9]])
        >>> distance_to_train([Fold.hold_out(data, [False, False, True, True], fold=0)])
           fold  row  distance
        0     0    2       3.0
        1     0    3       8.0
    """
    check_choice("metric", metric, (*coordinates.METRICS, "same"))
    columns, tags, rows, distances = coordinates.check_optional_columns(cols), [], [], []
    parts: dict[str, None] = {}
    for fold in each_fold(folds):
        parts |= dict.fromkeys(fold)
        if part in fold and len(held := fold[part]):
            check_tag_names(fold, ("row", "distance"))
            if not len(train := part_of(fold, "train")):
                raise SplitError("Part 'train' has no rows, so there is nothing to measure from.")
            tags.append(dict(fold.tags))
            rows.append(held.rows)
            distances.append(_distances(held, train, columns, metric))
    if not rows:
        raise SplitError(f"No fold has rows in a part {part!r}. The parts are {show_some(parts)}.")
    fold_of_row = np.arange(len(rows)).repeat(list(map(len, rows)))
    table = pd.DataFrame(tags, index=range(len(tags))).take(fold_of_row).reset_index(drop=True)
    return table.assign(row=np.concatenate(rows), distance=np.concatenate(distances))

"""Matching each prediction to its row of the data, by ID."""

from collections import Counter
from collections.abc import Hashable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, refuse_missing
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.root import Root
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.core.values import native
from eval_toolkit.scoring.outside.folds import SAME_FOLDS
from eval_toolkit.scoring.outside.table import OutsideTable
from eval_toolkit.tables.values import Lookup


def _order_for(given: Array, wanted: Array) -> Array | None:
    """The positions at which `given` holds `wanted`, or None if they are not the same rows.

    A row that is wanted several times, as in a bootstrap, is given that often, or else once.
    """
    if len(given) == len(wanted):
        places = np.argsort(np.argsort(wanted, kind="stable"), kind="stable")
    else:
        places = np.unique(wanted, return_inverse=True)[1]
    if len(given) != places.max() + 1:
        return None
    order = np.argsort(given)[places]
    return order if np.array_equal(given[order], wanted) else None


def _positions_among(known: "pd.Index[Any]", ids: Series) -> Array:
    both_integers = all(isinstance(d, np.dtype) and d.kind == "i" for d in (known.dtype, ids.dtype))
    if both_integers or (known.dtype == ids.dtype and ids.dtype != object):
        codes = pd.concat([known.to_series(), ids], ignore_index=True).factorize()[0][len(known) :]
        if 0 <= codes.min() <= codes.max() < len(known):
            return codes
    return Lookup(known.tolist()).positions(ids)


def _ids_in(root: Root, id_col: Hashable) -> "pd.Index[Any]":
    return root.frame.index.to_flat_index() if id_col is None else pd.Index(root.column(id_col))


def _where(id_col: Hashable) -> str:
    return "the data's index" if id_col is None else f"the data's column {id_col!r}"


def _rows_in(root: Root, parts: list[EvalSlice], id_col: Hashable, ids: Series) -> Array:
    """The row of the root that each ID names, or -1 if none of the parts has it."""
    in_use = np.zeros(len(root), dtype=bool)
    for part in (part for part in parts if root_of(part) is root):
        in_use[part.rows] = True
    known = _ids_in(root, id_col) if in_use.all() else _ids_in(root, id_col)[in_use]
    refuse_missing(id_col or "index", int(np.count_nonzero(known.isna())))
    if not known.is_unique:
        raise SplitError(
            f"{known.duplicated().sum():,} ID(s) in {_where(id_col)} repeat, such as "
            f"{show_some(known[known.duplicated()].tolist(), 3)}, so it cannot name rows. "
            "Use a column with a unique ID for each row as id_col."
        )
    return np.asarray(np.append(np.flatnonzero(in_use), -1)[_positions_among(known, ids)])


def align(outside: OutsideTable, id_col: Hashable, ids: Series) -> list[Array]:
    """For each group, the position in the table of the prediction for each row of its part."""
    groups, parts = outside.groups, [part for fold in outside.folds for part in fold.values()]
    rows_in = cache(lambda root: _rows_in(root, parts, id_col, ids))
    given = [rows_in(root_of(group.part))[group.positions] for group in groups]
    orders = [_order_for(rows, group.part.rows) for rows, group in zip(given, groups, strict=True)]
    if all(order is not None for order in orders):
        return [group.positions[order] for group, order in zip(groups, orders, strict=True)]

    unknown, trained, stray, repeated = [], [], [], []
    for group, rows in zip(groups, given, strict=True):
        part, train, at = group.part, group.fold["train"], group.positions
        is_stray = ~np.isin(rows, part.rows)
        is_trained = is_stray & np.isin(rows_in(root_of(train))[at], train.rows)
        copies = np.bincount(part.rows, minlength=len(root_of(part)))
        unknown.append(at[(rows < 0) & ~is_trained])
        trained.append(at[is_trained])
        stray.append(at[is_stray])
        repeated.append(at[pd.Series(rows).groupby(rows).cumcount() >= copies[rows]])
    known = show_some(_ids_in(root_of(parts[0]), id_col)[parts[0].rows[:3]].tolist())
    faults = {
        "have an ID that names no one row of the folds": (
            unknown,
            f"The IDs are those of {_where(id_col)}, such as {known}. Pass the id_col that you "
            "gave to fold_assignments, and read IDs from a file as text.",
        ),
        "are for training rows": (trained, f"Drop them, or give them part='train'. {SAME_FOLDS}"),
        "are not in their part": (stray, f"Name their part in a column 'part'. {SAME_FOLDS}"),
        "repeat an ID within one run": (repeated, outside.how_to_separate_runs()),
    }
    for fault, (faulty, remedy) in faults.items():
        outside.refuse(faulty, f"prediction(s) {fault}", remedy, [ids.name])

    group = groups[first := [order is None for order in orders].index(True)]
    lacking = Counter(group.part.rows.tolist()) - Counter(given[first].tolist())
    raise SplitError(
        f"{lacking.total():,} row(s) have no prediction, such as ID "
        f"{show(native(_ids_in(root_of(group.part), id_col)[next(iter(lacking))]))} in "
        f"{outside.describe(group)}. A score on the other rows could be biased, so predict every "
        "row. A data loader may have dropped its last batch, or their 'model' may be misspelt."
    )

"""Reading the predictions of bootstrap resamples, beside those of a fit on all the data."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, rows_by_group
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.frames import group_numbers, show_group
from eval_toolkit.core.identity import short_digest
from eval_toolkit.tables.keys import key_at
from eval_toolkit.tables.predictions import PredictionTable
from eval_toolkit.tables.read import optional_numbers
from eval_toolkit.tables.record import PartRecord
from eval_toolkit.tables.values import as_typed

_HOW_TO_RESAMPLE = 'scorer.predict(BootstrapSplitter().iter_folds(data), parts=["train", "test"])'
_HOW_TO_FIT_ALL = 'scorer.predict([Fold({"train": data})], parts="train")'


class Resample(NamedTuple):
    """The positions of one fit's predictions in the table, each in the order of `row`.

    Attributes:
        drawn: Every copy of the rows that it was trained on.
        all_rows: Each row of the data once.
        detail: The record of the out-of-bag rows.
    """

    drawn: Array
    out_of_bag: Array
    all_rows: Array
    detail: PartRecord


def check_design(table: PredictionTable) -> None:
    """Where no design is stated, `read_resamples` shows that it is the bootstrap."""
    if others := sorted(map(str, table.kinds - {"bootstrap", None})):
        raise SplitError(
            f"predictions must be of bootstrap resamples, but have the design {show_some(others)}. "
            f"Make them with {_HOW_TO_RESAMPLE}, and pass the fit on all the data second."
        )


def _fits(table: PredictionTable, positions: Array) -> list[Array]:
    """The predictions of each fit, in the order of `row`."""
    positions = positions[np.argsort(table.row_ids[positions], kind="stable")]
    names = ["model", *table.fit_tags(())]
    codes = group_numbers(table.table[names].take(positions), names)
    return [positions[fit] for fit in rows_by_group(codes, codes.max() + 1)]


def _show_fit(table: PredictionTable, fit: Array) -> str:
    return show_group(key_at(table.table, ["model", *table.fit_tags(())], fit[0]))


def read_resamples(table: PredictionTable, positions: Array) -> list[Resample]:
    """Of one model. Each must have predicted all the rows that it drew, and all the others."""
    is_train, is_test = (table.table["part"].isin([part]).to_numpy() for part in ("train", "test"))
    sizes = optional_numbers(table.table, "n_train")
    n_rows, resamples = len(pd.unique(table.row_ids[positions])), []
    for fit in _fits(table, positions):
        drawn, out_of_bag = fit[is_train[fit]], fit[is_test[fit]]
        both = fit[is_train[fit] | is_test[fit]]
        all_rows = both[np.unique(table.row_ids[both], return_index=True)[1]]
        n_distinct = np.count_nonzero(np.diff(table.row_ids[drawn])) + 1
        fault = ""
        if not len(drawn) or not len(out_of_bag):
            fault = f"has no predictions for part {'test' if len(drawn) else 'train'!r}"
        elif n_distinct + len(out_of_bag) > len(all_rows):
            fault = "has rows in 'test' that are also in 'train', or there twice"
        elif len(all_rows) < n_rows:
            fault = f"predicted only {len(all_rows):,} of the {n_rows:,} rows"
        elif abs(sizes[drawn[0]] - len(drawn)) > 0:
            fault = (
                f"was trained on {sizes[drawn[0]]:,.0f} rows, counting copies, but has "
                f"{len(drawn):,} predictions for 'train'"
            )
        elif n_distinct == len(drawn):
            fault = "has no row twice in 'train', so it was not drawn with replacement"
        if fault:
            raise SplitError(
                f"The resample{_show_fit(table, fit)} {fault}. Each needs a prediction for every "
                f"copy of a row that it drew, and for every other row, as from {_HOW_TO_RESAMPLE}."
            )
        detail = table.records[table.record_codes[out_of_bag[0]]]
        ids = short_digest(table.row_ids[out_of_bag].tobytes())
        resamples.append(Resample(drawn, out_of_bag, all_rows, detail._replace(ids=ids)))
    return resamples


def _same_labels(first: Array, second: Array) -> bool:
    if first.shape != second.shape or first.dtype.names != second.dtype.names:
        return False
    if first.dtype.names:
        return all(_same_labels(first[name], second[name]) for name in first.dtype.names)
    if {first.dtype.kind, second.dtype.kind} <= set("biuf"):
        return np.allclose(first, second, rtol=1e-6, atol=0)  # A file can change the last digits.
    return np.array_equal(first.astype(str), second.astype(str))


def _identities(table: PredictionTable, positions: Array) -> tuple[list[Any], Array]:
    return as_typed(table.table["row"].take(positions).tolist()), table.y[positions]


def read_apparent(
    apparent: PredictionTable, positions: Array, table: PredictionTable, all_rows: Array
) -> list[Array]:
    """The predictions of each fit on all the data, which must be of `all_rows` of `table`."""
    rows, labels = _identities(table, all_rows)
    sizes, fits = optional_numbers(apparent.table, "n_train"), []
    for fit in _fits(apparent, positions):
        fit_rows, fit_labels = _identities(apparent, fit)
        fault = ""
        if len(fit) != len(rows):
            fault = f"has {len(fit):,} predictions, but the resamples are of {len(rows):,} rows"
        elif fit_rows != rows or not _same_labels(fit_labels, labels):
            fault = "has other values of 'row', or other labels, than the resamples"
        elif abs((n_train := sizes[fit[0]]) - len(rows)) > 0:
            fault = f"was trained on {n_train:,.0f} rows, and not on all {len(rows):,}"
        if fault:
            raise SplitError(
                f"In apparent, the fit{_show_fit(apparent, fit)} {fault}. Make that table from "
                f"the same slice, with {_HOW_TO_FIT_ALL}."
            )
        fits.append(fit)
    return fits

"""The one place where a user's frame is settled, before any reader gives its columns a role."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from eval_toolkit.core.columns import (
    Array,
    Series,
    factorize,
    loose_text,
    missing_column,
    read_numbers,
)
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.frames import group_numbers, read_table
from eval_toolkit.tables import schema
from eval_toolkit.tables.keys import varies_within
from eval_toolkit.tables.record import read_records
from eval_toolkit.tables.values import with_one_type

_DEFAULTS = {"model": "model", "part": "test", "metric": "score"}


def _folded(name: object) -> str:
    return "_".join(str(name).split()).casefold()


def _documented_name(column: Hashable, known: dict[str, Any]) -> Any:
    """The name that a header stands for in any case and spacing, or else the header."""
    name = _folded(column)
    if name in known:
        return known[name]
    if name in (*schema.SCORES, *schema.DESIGN) or schema.named_like([name], *schema.TAGS):
        return name
    for prefix in (*schema.PREFIXES.values(), f"{schema.Y_TRUE}_", f"{schema.Y_PRED}_"):
        if name.startswith(prefix):  # The class or the label keeps its own spelling.
            return prefix + str(column).strip()[len(prefix) :]
    return name if schema.is_prediction_column(name) else column


def _with_documented_names(table: pd.DataFrame, wanted: list[Any]) -> pd.DataFrame:
    known = {_folded(name): name for name in wanted}
    names = {c: _documented_name(c, known) for c in table.columns.tolist() if c not in wanted}
    if not (names := {column: name for column, name in names.items() if name not in table}):
        return table
    data = {name for record in read_records(table)[1] for name in (*record.kept, *record.by)}
    names = {
        column: name
        for column, name in names.items()
        if str(column) not in data
        and (table[column].dtype.kind in "iuf" or not str(name).startswith(schema.DECISION))
    }
    for name in names.values():
        if len(near := [column for column in names if names[column] == name]) > 1:
            raise SplitError(
                f"The columns {show_some(near)} could each be {name!r}. Give the right one exactly "
                "that name."
            )
    return table.rename(columns=names)


def _is_mixed(column: Series) -> bool:
    if column.dtype == object:
        return infer_dtype(column) in ("mixed", "mixed-integer")
    return str(column.dtype).startswith("list")


def _refuse_two_spellings(table: pd.DataFrame, name: str) -> None:
    spellings: dict[str, Any] = {}
    for value in factorize(table[name]).values:
        if (other := spellings.setdefault(loose_text(value), value)) != value:
            raise SplitError(
                f"Column {name!r} has both {show(other)} and {show(value)}, which differ only in "
                "case, spacing or punctuation. Spell them alike, or rename one if they differ."
            )


def read_frame(
    argument: str, frame: Any, needed: Iterable[Hashable] = (), names: Iterable[Hashable] = ()
) -> pd.DataFrame:
    """A table as a file may have left it, under a default index and the documented names.

    `needed` are the columns that it must have, and `names` any others that the caller knows.
    """
    needed = list(needed)
    table = _with_documented_names(read_table(argument, frame, ()), [*needed, *names])
    if table.shape[1] <= 1 and not {*table} & {"value", *needed}:
        raise SplitError(
            f"{argument} has only one named column, {show_some(table)}. If its file has another "
            "separator or a title above the header, pass sep= or skiprows= to read_csv."
        )
    if table.iloc[:, 0].hasnans:  # Spreadsheets leave empty rows, which hold nothing to lose.
        table = read_table(argument, table.dropna(how="all"), ())
    for name in (name for name in needed if name not in table):
        raise missing_column(name, table.columns)
    if "part" in table and (blank := factorize(table["part"]).codes < 0).any():
        # Such rows were stacked on ours, and had no such column.
        table = table.assign(part=table["part"].astype(object).mask(blank, "test"))
    for name in [name for name, column in table.items() if _is_mixed(column)]:
        with suppress(SplitError):  # Dictionaries are only carried along.
            table = table.copy(deep=False)
            table[name] = with_one_type(table[name])
    for name in (name for name in ("model", "part", "metric") if name in table):
        _refuse_two_spellings(table, name)
    return table


def with_defaults(table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """The table with those of the columns `model`, `part` and `metric`, if it lacks them."""
    for name in (name for name in names if name not in table):
        codes, default = np.zeros(len(table), np.int8), pd.Index([_DEFAULTS[name]])
        table = table.assign(**{name: pd.Categorical.from_codes(codes, default)})
    return table


def numbers_in(table: pd.DataFrame, name: str) -> Array:
    if name not in table:
        raise missing_column(name, table.columns)
    return read_numbers(table[name], "numbers")


def optional_numbers(table: pd.DataFrame, name: str) -> Array:
    """They are all NaN if the table has no such column."""
    return numbers_in(table, name) if name in table else np.full(len(table), np.nan)


def notes_in(table: pd.DataFrame) -> Array:
    """A new array of each row's note, which is empty if it has none."""
    notes = table.get("note", pd.Series("", table.index))
    return notes.astype("string").fillna("").to_numpy(object, copy=True)


def rows_of_part(table: pd.DataFrame, part: str) -> pd.DataFrame:
    if "part" not in table:
        return table
    parts = factorize(table["part"]).values
    if not (chosen := table["part"].isin([p for p in parts if _folded(p) == _folded(part)])).any():
        raise SplitError(f"No row has part={part!r}. The parts are {show_some(parts)}.")
    table = table if chosen.all() else table[chosen].reset_index(drop=True)
    return table if part in schema.PAIR_PARTS else without_pairs(table)


def pair_rows(table: pd.DataFrame) -> pd.DataFrame | None:
    """The rows of the folds that `leave_two_out` added, if there are any."""
    if schema.PAIR_TAG not in table or not (is_pair := table[schema.PAIR_TAG].notna()).any():
        return None
    return table[is_pair].reset_index(drop=True)


def without_pairs(table: pd.DataFrame) -> pd.DataFrame:
    """The table as it would be without `leave_two_out`."""
    if schema.PAIR_TAG not in table:
        return table
    return table[table[schema.PAIR_TAG].isna()].drop(columns=schema.PAIR_TAG).reset_index(drop=True)


def refuse_pooling(table: pd.DataFrame, by: list[Any], columns: Iterable[Any]) -> None:
    for name in columns:
        if name not in table or name in by or len(values := table[name].unique()) == 1:
            continue
        if varies_within(group_numbers(table, [name]), group_numbers(table, by)).any():
            raise SplitError(
                f"The scores mix values of {name!r} ({show_some(values.tolist())}), "
                f"which measure different things. Add {name!r} to by=, or select one."
            )

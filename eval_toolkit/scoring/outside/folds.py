"""Matching each row of another framework's table to its fold, by tags or by position."""

import datetime as dt
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, factorize, first_rows
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.folds import Fold, is_pair_fold, show_tags
from eval_toolkit.core.frames import group_numbers
from eval_toolkit.core.times import as_dates
from eval_toolkit.tables.schema import PAIR_PARTS
from eval_toolkit.tables.values import Lookup

SPLIT = "split"
SAME_FOLDS = "Pass the folds that the models were trained on."


def _has_dates(values: list[Any]) -> bool:
    return any(isinstance(value, dt.date) for value in values)


def _read(column: Series, known: list[Any]) -> list[Any]:
    """The column's values, with None for a blank, and as dates if the known ones are."""
    coded = factorize(column)
    dates = as_dates(coded.values) if _has_dates(known) else None
    values = [*(coded.values if dates is None else dates), None]
    return [values[code] for code in coded.codes.tolist()]


def _why_none(values: dict[str, Any], known: dict[str, list[Any]], folds: Sequence[Fold]) -> str:
    stray = next((name for name in known if not Lookup(known[name]).candidates(values[name])), None)
    if stray is None:
        return "Each of these values occurs, but not in one fold."
    if not any(stray in fold.tags for fold in folds):
        return (
            f"'split' is a fold's position, from 0 to {len(folds) - 1}. A column that holds "
            "'train' and 'test' must be called 'part'."
        )
    cause = f"In the folds, {stray!r} is {show_some(dict.fromkeys(known[stray]), 5)}."
    if _has_dates(known[stray]):
        cause += " Write dates as 2024-01-31, in the same time zone, or parse them first."
    return cause


def _how_to_tell_apart(a: Fold, b: Fold, names: Collection[str]) -> str:
    differing = [name for name in {**a.tags, **b.tags} if a.tags.get(name) != b.tags.get(name)]
    if lacking := [name for name in differing if name not in names]:
        return f"Add the column(s) {show_some(lacking)}, or 'split' for the fold's position."
    if differing:
        return f"Read the column(s) {show_some(differing)} as text, or add a column 'split'."
    return "Add a column 'split' with each fold's position in folds."


def fold_numbers(table: pd.DataFrame, folds: Sequence[Fold], known: dict[str, list[Any]]) -> Array:
    """Each row's position in `folds`. `known` has each fold's value for some of the columns."""
    codes = group_numbers(table, [*known, "part"])
    distinct = table.take(first_rows(codes))
    columns = {name: _read(distinct[name], known[name]) for name in known}
    lookups = {name: Lookup(values) for name, values in known.items()}
    having = cache(lambda name, value: frozenset(lookups[name].candidates(value)))

    matches = []
    for row, part in enumerate(distinct["part"]):
        of_each = sorted((having(name, columns[name][row]) for name in known), key=len)
        numbers = sorted(frozenset.intersection(*of_each) if known else range(len(folds)))
        if len(numbers) > 1 and part not in PAIR_PARTS:
            # A pair fold has all the tags of the fold that it was made from.
            numbers = [number for number in numbers if not is_pair_fold(folds[number])]
        matches.append(numbers)
    if not (wrong := np.array([len(numbers) != 1 for numbers in matches])).any():
        return np.asarray(np.ravel(matches)[codes])

    values = {name: columns[name][wrong.argmax()] for name in known}
    fault = (
        f"{wrong[codes].sum():,} row(s) of the table do not name one fold. Those with "
        f"{show_tags(values)} match"
    )
    if not (found := [folds[number] for number in matches[wrong.argmax()]]):
        raise SplitError(f"{fault} no fold. {_why_none(values, known, folds)} {SAME_FOLDS}")
    raise SplitError(
        f"{fault} several folds, such as ({show_tags(found[0].tags)}) and "
        f"({show_tags(found[1].tags)}). {_how_to_tell_apart(found[0], found[1], known)}"
    )

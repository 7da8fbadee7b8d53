"""What score tables and prediction tables have in common, whoever built them."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import pandas as pd

from eval_toolkit._base.values import native
from eval_toolkit._data.columns import missing_column
from eval_toolkit.errors import SplitError, show

# What a score table has after its tags: the contract between scoring and statistics.
SCORE_COLUMNS = ("model", "part", "metric", "value", "n_train", "n_scored", "fit_seconds", "note")


def read_table(name: str, table: pd.DataFrame, needed: Iterable[Hashable]) -> pd.DataFrame:
    """The table under a default index. Named index levels become columns."""
    if not isinstance(table, pd.DataFrame) or table.empty or table.columns.has_duplicates:
        raise SplitError(f"{name} must be a pandas DataFrame with rows and distinct column names.")
    levels = [level for level in table.index.names if level is not None and level not in table]
    table = (table.reset_index(levels) if levels else table).reset_index(drop=True)
    for column in needed:
        if column not in table:
            raise missing_column(column, table.columns)
    # pandas reads the row numbers that it wrote to a CSV file back under this name.
    return table.drop(columns="Unnamed: 0", errors="ignore")


def group_numbers(table: pd.DataFrame, by: list[str]) -> Any:
    return table.groupby(by, sort=False, dropna=False, observed=True).ngroup().to_numpy()


def groups_of(table: pd.DataFrame, by: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each group's key and rows, in order of appearance. A missing value is a key like any."""
    if not by:
        yield {}, table
        return
    for _, group in table.groupby(group_numbers(table, by), sort=False):
        yield {name: group[name].iloc[0] for name in by}, group


def show_group(key: dict[str, Any]) -> str:
    return " of " + ", ".join(f"{k}={show(native(v))}" for k, v in key.items()) if key else ""


def with_tags_first(table: pd.DataFrame, columns: Iterable[Hashable]) -> pd.DataFrame:
    last = list(columns)
    return table.reindex(columns=[*(name for name in table if name not in last), *last])

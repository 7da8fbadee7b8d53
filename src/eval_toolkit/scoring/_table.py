"""Assembling result tables, with the tags first."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from eval_toolkit._tables import SCORE_COLUMNS, with_tags_first
from eval_toolkit.errors import warn


def warn_of_notes(notes: Iterable[str], unit: str) -> None:
    if given := [note for note in notes if note]:
        reasons = "; ".join(list(dict.fromkeys(given))[:3])
        warn(f"{len(given):,} {unit}(s) are NaN, with the reason in the 'note' column: {reasons}")


def score_table(records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(records)
    warn_of_notes(table["note"], "score")
    return with_tags_first(table, SCORE_COLUMNS)

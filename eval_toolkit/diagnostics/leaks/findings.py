"""The table of findings, with what could not be tested."""

import math
import textwrap
from typing import Any, NamedTuple

import pandas as pd

from eval_toolkit.core.errors import show_some, warn
from eval_toolkit.diagnostics.leaks.columns import Column

_ALWAYS = [
    "Steps that saw all the rows, such as choosing features, were not tested: use check_pipeline.",
    "A feature with fewer than 10 values was not tested as a group: leave it out of feature_cols.",
    "Times held as plain numbers, nearness in space and similar vectors were not tested.",
]
_GAPS_BY_KIND = {
    "prose": "Texts in {} were compared only whole: SimilarText finds near-duplicates.",
    "nested": "Lists or matrices in {} were compared only whole: Nearby finds close vectors.",
    "other date": "{} may hold dates, but they cannot be read in just one way, so their order was "
    "not tested: convert them with pd.to_datetime(format=..., errors='coerce', utc=True).",
}
# The others have rank 0. Those that no other split can cure come first.
_RANKS = {"giveaway": -2, "synthetic_rows": -1, "sorted_by_label": 1}
_DTYPES: dict[str, Any] = {
    "check": str,
    "columns": object,
    "effect": float,
    "p_adjusted": float,
    "n_groups": "Int64",
    "message": str,
    "n_rows": "Int64",
    "remedy": str,
}


class Finding(NamedTuple):
    """The message gives the evidence, and then the question that only the user can answer."""

    check: str
    columns: list[Column]
    effect: float
    message: str
    p_value: float = math.nan
    n_groups: int | None = None
    n_rows: int | None = None
    remedy: str = ""


class FindingsTable(pd.DataFrame):
    """A frame that, when it is empty, prints what was not tested."""

    def __repr__(self) -> str:
        if not self.empty:
            return super().__repr__()
        limits = self.attrs["not_tested"]
        items = (textwrap.fill(f"- {limit}", 100, subsequent_indent="  ") for limit in limits)
        return "\n".join(["No leak was found, within these limits:", *items])

    def _repr_html_(self) -> Any:
        return None if self.empty else super()._repr_html_()  # type: ignore[misc]


def state_limits(function: str, columns: list[Column], gaps: list[str]) -> list[str]:
    """Warn of what could not be tested in this table, and return that with the usual limits."""
    for kind, sentence in _GAPS_BY_KIND.items():
        if names := [column.name for column in columns if column.kind == kind]:
            gaps = [*gaps, sentence.format(show_some(names))]
    if gaps:
        warn(f"{function} could not test everything. {' '.join(gaps)}")
    return gaps + _ALWAYS


def as_table(findings: list[Finding], n_tests: int, limits: list[str]) -> FindingsTable:
    """The findings, from the most serious."""
    rows = [
        found._asdict()
        | {"columns": tuple(c.name for c in found.columns), "p_adjusted": found.p_value * n_tests}
        for found in sorted(findings, key=lambda found: (_RANKS.get(found.check, 0), -found.effect))
    ]
    table = FindingsTable(pd.DataFrame(rows, columns=list(_DTYPES)).astype(_DTYPES))
    table.attrs["not_tested"] = limits
    return table

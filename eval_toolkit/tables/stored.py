"""What older and hand-made tables do not record, read from their tags instead."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Bounds, encode_sources, read_numbers
from eval_toolkit.core.units import Unit
from eval_toolkit.core.values import native
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.metrics.resolve import facts_by_name
from eval_toolkit.tables.keys import ranks_of, sorted_codes
from eval_toolkit.tables.schema import DESIGN_TIME, FOLD_TAGS, HELD_OUT, named_like
from eval_toolkit.tables.values import times_in

_OLD_KEYS = {"crowded": "many_features", "whole": "part_size", "single": "float32"}
_SCALE = re.compile(r"(plain|logit|log) scale(?: from (\S+) to (\S+))?")
_USUAL_BOUNDS = {"plain": (-math.inf, math.inf), "logit": (0.0, 1.0), "log": (0.0, math.inf)}


def with_current_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """The JSON cell of version 0.2.0 or 0.3.0 as it would be written today."""
    if "rows" in fields and "metric" not in fields:
        fields["metric"] = {name: fields[name] for name in ("bounds", "greater") if name in fields}
    return {_OLD_KEYS.get(name, name): value for name, value in fields.items()}


def facts_of(name: Any, known: MetricFacts, values: Array) -> MetricFacts:
    """A metric's facts by its name, as far as the scores and what is `known` agree with them."""
    if known.key or (facts := facts_by_name(str(name).strip().lower())) is None:
        return known
    if known != MetricFacts():
        return facts._replace(bounds=known.bounds, greater=known.greater)
    low, high = facts.bounds or (-math.inf, math.inf)
    if not ((values < low - 1e-6) | (values > high + 1e-6)).any():
        return facts
    are_percentages = high == 1 and not ((values < 100 * low) | (values > 100)).any()
    return facts._replace(bounds=(100 * low, 100), null=None) if are_percentages else known


def filled_tag(tags: pd.DataFrame, *names: str) -> Any:
    """The first column with one of these names that has a value in every row, or None."""
    columns = (column for name in names for column in named_like(tags, name))
    return next((column for column in columns if tags[column].notna().all()), None)


def implied_kind(tags: pd.DataFrame) -> str | None:
    """`held_out` and `cutoff` state a design, except for folds inside one side of a split."""
    ways = {"sources": [HELD_OUT], "time": ["cutoff", DESIGN_TIME]}
    kinds = [kind for kind in ways if filled_tag(tags, *ways[kind]) and "subset" not in tags]
    return "crossed" if len(kinds) > 1 else next(iter(kinds), None)


def sources_in(table: pd.DataFrame, column: Hashable, alone: bool = False) -> list[Unit]:
    """Each score's source. A fold that held out several, by `n_held_out`, gets no size."""
    prefix = str(column).removesuffix(HELD_OUT) if named_like([column], HELD_OUT) else ""
    counts = f"{prefix}n_held_out"
    several = not alone and counts in table and (read_numbers(table[counts], "counts") > 1).any()
    codes = encode_sources(table[column]).codes
    return [Unit("sources", code, size=0 if several else 1) for code in codes.tolist()]


def units_in(tags: pd.DataFrame, kind: str) -> list[tuple[Unit, ...]] | None:
    """The sources or the period of each score, if the tags give what this design needs."""
    source, order = filled_tag(tags, HELD_OUT), filled_tag(tags, "cutoff", "fold")
    needed = {"sources": [source], "time": [order], "crossed": [source, filled_tag(tags, "cutoff")]}
    if not all(needed.get(kind, [None])):
        return None
    axes = [] if kind == "time" else [sources_in(tags, source)]
    if kind != "sources":
        axes.append([Unit.period(native(time), native(time)) for time in times_in(tags[order])])
    return list(zip(*axes, strict=True))


def in_order_of_repeats(tags: Iterable[Any]) -> list[Any]:
    """The tags that may number the repeats, and then those that differ within a repeat."""
    return sorted(tags, key=lambda name: (bool(named_like([name], *FOLD_TAGS)), str(name)))


def find_repeats(units: Array, sketches: Sequence[tuple[int, ...]], tags: pd.DataFrame) -> Array:
    """For each score, a number that disjoint test sets share, or -1.

    Version 0.3.0 kept a sketch of each test set's rows, so the test sets are joined in the order
    of their tags until one overlaps. Without sketches, the tag `fold` is taken at its word.
    """
    ranks = {name: ranks_of(tags[name]) for name in in_order_of_repeats(tags)}
    if not all(sketches):
        folds = [name for name in named_like(tags, *FOLD_TAGS) if ranks[name].any()]
        others = [ranks[name] for name in ranks if name not in folds]
        return sorted_codes(others, len(units)) if folds else np.full(len(units), -1)
    repeat_of: dict[int, int] = {}
    seen: set[int] = set()
    repeat = 0
    for score in np.argsort(sorted_codes(list(ranks.values()), len(units))).tolist():
        if units[score] not in repeat_of:
            if not seen.isdisjoint(sketches[score]):
                repeat, seen = repeat + 1, set()
            repeat_of[units[score]] = repeat
            seen.update(sketches[score])
    return np.array([repeat_of[unit] for unit in units])


def bounds_in_method(methods: Iterable[object]) -> Bounds | None:
    """Version 0.2.0 gave an interval's scale only in words, in the column `method`."""
    for match in filter(None, (_SCALE.search(str(method)) for method in methods)):
        return (float(match[2]), float(match[3])) if match[2] else _USUAL_BOUNDS[match[1]]
    return None

"""One model's held-out predictions as evidence: by row of data, fit, repeat, cluster and time."""

import datetime as dt
import warnings
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from eval_toolkit.core.columns import (
    Array,
    Series,
    encode_sources,
    factorize,
    first_rows,
    rows_by_group,
)
from eval_toolkit.core.errors import SplitError
from eval_toolkit.tables import stored
from eval_toolkit.tables.evidence import Evidence, Reason, failure_of
from eval_toolkit.tables.keys import key_at, n_values, ranks_of, sorted_codes, varies_within
from eval_toolkit.tables.predictions import PredictionTable
from eval_toolkit.tables.record import is_partly_stated, stated_kind
from eval_toolkit.tables.schema import DESIGN_SOURCES, FOLD_TAGS, HELD_OUT, TAGS, named_like
from eval_toolkit.tables.values import times_in

_NO_TIMES = (
    "The design is one of time, but the table has no column 'design_time' with each row's time.",
    "Pass it through attach_folds or, for several periods, use summarize_scores on its scores.",
)
_NO_SOURCES = (
    "The design holds out sources, but the table does not name each row's.",
    "Name their column, or both columns, in cluster=, or pass the table through attach_folds.",
)
_SEVERAL_FOLDS = (
    "The predictions are of several folds, which state no design.",
    "Declare it with fold.with_design() or, if the rows are independent, add design_kind='rows'.",
)
_SEVERAL_FRAMES = (
    "The predictions come from several frames, and nothing says whether those hold the same rows.",
    "Make all the folds from one EvalSlice, or keep a column of IDs and name it in cluster=.",
)


def _repeats(fits: Array, units: Array) -> Array:
    """In their order, each fit joins the first repeat that has none of its rows yet."""
    repeats, depth = np.zeros_like(fits), np.zeros(units.max() + 1, dtype=np.intp)
    for fit in rows_by_group(fits, fits.max() + 1) if len(units) > len(depth) else ():
        repeats[fit] = repeat = depth[units[fit]].max()
        depth[units[fit]] = repeat + 1
    return repeats


def _by_fit(table: PredictionTable, positions: Array, by: Sequence[Any]) -> Evidence:
    """Everything is put in an order that does not depend on the table's."""
    if table.weights is not None and table.weights[positions].any():
        positions = positions[table.weights[positions] > 0]
    tags = stored.in_order_of_repeats(table.fit_tags(tuple(by)))
    ranks = [ranks_of(table.table[name].take(positions)) for name in tags]
    if all(record.rows for record in table.records_in(positions)):
        partitions = np.unique([str(r.partition) for r in table.records], return_inverse=True)[1]
        ranks = [partitions[table.record_codes[positions]], *ranks, table.test_sets[positions]]
    fits = sorted_codes(ranks, len(positions))
    order = np.argsort(table.row_ids[positions] * (fits.max() + 1) + fits, kind="stable")
    positions, fits = positions[order], fits[order]
    units, first = sorted_codes([table.row_ids[positions]], len(fits)), positions[first_rows(fits)]
    if (table.y[positions] != table.y[positions[first_rows(units)]][units]).any():
        raise SplitError(
            "Some values of 'row' have different labels in different places, so they are not "
            "the same row. Give every row of data an ID of its own, or name a tag in by=."
        )
    failed = table.failure_in(positions)
    return Evidence(
        positions,
        units,
        fits,
        _repeats(fits, units),
        records=[table.records[code] for code in table.record_codes[first]],
        n_scored=np.bincount(fits),
        failure=failure_of(failed) if failed else None,
    )


def _cluster_codes(columns: pd.DataFrame, units: Array, one_pool: bool) -> tuple[Array, ...]:
    def code(column: Series) -> Array:
        # The splitter has settled the spellings in our own columns.
        read = factorize if str(column.name).startswith(DESIGN_SOURCES) else encode_sources
        return read(column).sorted().codes

    stacks = [columns[name] for name in columns]
    if one_pool:
        codes = np.split(code(pd.concat(stacks).rename(stacks[0].name)), 2)
    else:
        codes = list(map(code, stacks))
    for name, clusters in zip(columns, codes, strict=True):
        if varies_within(clusters, units).any():
            raise SplitError(f"Some rows have several values of {name!r}, so it names no clusters.")
    return tuple(codes)


def _holds_dates(column: Series) -> bool:
    value = column.dropna().iloc[0]
    if not isinstance(value, str) or value.strip().isalnum():
        return isinstance(value, dt.date | dt.timedelta | pd.Period)
    with warnings.catch_warnings(action="ignore"):  # pandas warns if the day comes first.
        return guess_datetime_format(value.strip()) is not None


def _doubtful_column(columns: pd.DataFrame) -> Reason | None:
    """Constant columns, IDs and measurements cannot say that rows are related. Any other can."""
    for name, column in columns.items():
        if (count := n_values(column)) == 1:
            continue
        is_tag = bool(named_like([name], *TAGS))
        if is_tag or count < len(column) or _holds_dates(column):
            meaning = "number folds of any design" if is_tag else "join related rows, or order them"
            return (
                f"The predictions state no design, and column {name!r} could {meaning}.",
                "For random rows, add design_kind='rows', and name any related ones in cluster=. "
                "For sources or periods, add a column 'held_out' or 'design_time'. Or pass the "
                "table through attach_folds.",
            )
    return None


def _with_design(
    table: PredictionTable, evidence: Evidence, by: Sequence[Any], cluster: Sequence[Any]
) -> Evidence:
    design, records, positions = table.design, evidence.records, evidence.values
    present = table.records_in(positions)
    names = dict.fromkeys([*table.others, *cluster, *filter(None, design[2:])])
    columns = table.table[list(names)].take(positions)
    partly = is_partly_stated(present)
    stated = None if partly else stated_kind(present) or stored.implied_kind(columns)
    kind = stated or "unknown"

    # The design says in how many ways the rows are related, and the table must show each.
    has_time = kind == "time" or any(unit.kind == "time" for unit in records[0].units)
    has_time |= kind == "crossed" and not records[0].units
    n_ways = {"sources": 1, "last_events": 1, "pairs": 2, "crossed": 2 - has_time}.get(kind, 0)
    filled = [name for name in design[2:] if name and columns[name].notna().all()]
    sources = [name for name in filled if name != design.time and not partly]
    held_out = stored.filled_tag(columns, HELD_OUT) if n_ways and not sources else None
    # In repeated folds of several sources, that tag names the fold, and a row is in several.
    if held_out and not varies_within(ranks_of(columns[held_out]), evidence.units).any():
        sources = [held_out]
    varying = [name for name in sources if kind == "pairs" or n_values(columns[name]) > 1]
    chosen = list(cluster) or varying
    one_pool = kind == "pairs" and len(chosen) == 2 and {*chosen} <= {*design, *records[0].columns}
    clusters = _cluster_codes(columns[chosen], evidence.units, one_pool)
    timed = has_time and design.time in filled

    withheld = None
    if kind == "unknown":
        doubtful = [name for name in names if name not in (*by, *cluster, *sources)]
        # Random folds that were purged of linked rows lack only their clusters.
        if not (cluster and all(record.scheme for record in records)):
            untagged = _SEVERAL_FOLDS if len({record.rows for record in records}) > 1 else None
            withheld = _doubtful_column(columns[doubtful]) or untagged
    elif has_time and not timed:
        withheld = _NO_TIMES
    elif not cluster and len(sources) < n_ways:
        withheld = _NO_SOURCES
    if not clusters and len({record.frame for record in records} - {None}) > 1:
        withheld = withheld or _SEVERAL_FRAMES
    reruns = [name for name in named_like(names, "repeat", "seed") if n_values(columns[name]) > 1]
    if reruns and not clusters and "row" not in table.table:
        cause = f"Each value of {reruns[0]!r} may have predicted the same rows again."
        withheld = withheld or (cause, "Add a column 'row' with each row's ID.")
    return attrs.evolve(
        evidence,
        clusters=clusters,
        times=ranks_of(times_in(columns[design.time])) if timed else None,
        kind="rows" if kind == "unknown" and not withheld else kind,
        stated=stated,
        one_pool=one_pool,
        one_source=bool(sources) and not varying,
        withheld=withheld,
    )


def _of_pair_folds(
    table: PredictionTable, evidence: Evidence, by: Sequence[Any]
) -> Evidence | None:
    if table.pairs is None:
        return None
    # A pair fold has the tags of its first fold, so its parts are known by their rows instead.
    by = [name for name in by if not named_like([name], *FOLD_TAGS)]
    scored = {record.rows for record in evidence.records}
    chosen = np.array([r.rows in scored for r in table.pairs.records])[table.pairs.record_codes]
    for name, value in key_at(table.table, ["model", *by], evidence.values[0]).items():
        chosen &= table.pairs.table[name].isin([value]).to_numpy()
    if not chosen.any():
        return None
    pairs = _by_fit(table.pairs, np.flatnonzero(chosen), by)
    rows = table.table["row"].take(evidence.values[first_rows(evidence.units)])
    units = pd.Index(rows).get_indexer(pd.Index(table.pairs.table["row"].take(pairs.values)))
    return attrs.evolve(pairs, units=units) if units.min() >= 0 else None


def evidence_in(
    table: PredictionTable, positions: Array, by: Sequence[Any] = (), cluster: Sequence[Any] = ()
) -> Evidence:
    """The predictions at these positions, which are one model's for one group of `by`."""
    evidence = _with_design(table, _by_fit(table, positions, by), by, cluster)
    return attrs.evolve(evidence, pairs=_of_pair_folds(table, evidence, by))

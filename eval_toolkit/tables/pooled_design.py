"""Which predictions get a score together, and the design that the score inherits from them."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, factorize, first_rows
from eval_toolkit.core.identity import values_digest
from eval_toolkit.tables import stored
from eval_toolkit.tables.keys import count_distinct, n_values, sorted_codes, varies_within
from eval_toolkit.tables.parts import class_sizes, few_classes, settings
from eval_toolkit.tables.predictions import PredictionTable
from eval_toolkit.tables.record import PartRecord, kinds_of
from eval_toolkit.tables.schema import SETTING_TAGS, TAGS, named_like
from eval_toolkit.tables.values import as_typed

# The fields that say how to read predictions, and that scores therefore leave at their defaults.
_OF_PREDICTIONS: dict[str, Any] = {"kept": (), "classes": (), "float32": False}


def score_tags(table: PredictionTable, by: list[Any] | None) -> list[Any]:
    """The columns whose values get a score each: `by`, or else the tags."""
    fit_tags = table.fit_tags((*named_like(table.tags, *SETTING_TAGS), *(by or ())))
    if by is not None:
        return table.grouping_columns(by)
    tags = {*named_like(table.tags, *TAGS), *fit_tags}
    if table.has_records:
        # A tag of leave-one-out folds differs in every row, and yet is no measurement.
        tags |= {name for name in table.tags if n_values(table.table[name]) <= len(table.records)}
    if table.has_records or (table.kinds == {None} and not stored.implied_kind(table.table)):
        tags |= {*table.undocumented}
    return table.grouping_columns([name for name in table.tags if name in tags])


def _is_subgroup(table: PredictionTable, name: Any) -> bool:
    """Whether the column divides the rows that one fit scored.

    A seed may vary within equal parts, but each of its values has all the part's rows.
    """
    if not table.has_records or "row" not in table.table:
        return name not in table.tags
    parts, pieces = table.cells([], table.record_codes), table.cells([name], table.record_codes)
    described = np.array([bool(record.rows) for record in table.records])[table.record_codes]
    if not (varies_within(pieces, parts)[parts] & described).any():
        return False
    of_part, of_piece = (count_distinct(table.row_ids, codes)[codes] for codes in (parts, pieces))
    return bool((of_piece < of_part)[described].any())


def _hashes(column: Series) -> Array:
    """Eight bytes for each value, the same for 1, 1.0 and "1"."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        numbers = column.to_numpy()
        whole = numbers.dtype.kind != "f" or (numbers == numbers.round()).all()
        return np.asarray(pd.util.hash_array(numbers.astype(np.int64 if whole else float)))
    coded = factorize(column)
    values = pd.Series(as_typed(coded.values))
    if values.dtype.kind in "biuf":
        return np.append(_hashes(values), np.uint64(0))[coded.codes]
    hashes = pd.util.hash_array(np.array(list(map(str, coded.values)), dtype=object))
    return np.append(hashes, np.uint64(0))[coded.codes]


def _id_digests(table: PredictionTable, groups: Array) -> list[str]:
    """For each group, a digest of its rows' IDs and labels, whatever their order."""
    hashes = _hashes(table.table["row"])
    if not table.columns.label_names:
        # Rounded, since a CSV file can change a float's last digit.
        labels = table.y.astype(np.float32) if table.y.dtype.kind == "f" else table.y
        hashes = pd.util.hash_array(hashes + np.uint64(3) * _hashes(pd.Series(labels)))
    sums = np.zeros(groups.max() + 1, dtype=np.uint64)
    np.add.at(sums, groups, hashes)
    return [f"{total:016x}" for total in sums.tolist()]


def _pooled(records: list[PartRecord]) -> PartRecord:
    """Pooled parts keep their design only if they stand for the same sources, period or rows."""
    first, digests = records[0], sorted({str(record.rows) for record in records})
    alike = len(digests) == 1 or (first.units and all(r.units == first.units for r in records))
    if len(kinds_of(records)) > 1 or not alike:
        return PartRecord(kind="unknown")
    digest = first.rows if len(digests) == 1 else values_digest(digests)
    return first._replace(rows=digest, **_OF_PREDICTIONS)


def _with_class_sizes(
    table: PredictionTable, groups: Array, records: list[PartRecord]
) -> list[PartRecord]:
    """Counted from the labels, for subgroups and for older tables. A pooled row counts once."""
    labels = [] if table.columns.label_names else [pd.Series(table.y)]
    codes, names = few_classes(labels) or (np.zeros(len(groups), np.uint8), ())
    rows = first_rows(sorted_codes([groups, table.row_ids], len(groups)))
    sized = zip(records, class_sizes(codes[rows], len(names), groups[rows]), strict=True)
    return [record._replace(class_sizes=sizes, class_names=names) for record, sizes in sized]


def records_of_groups(table: PredictionTable, groups: Array, tags: list[Any]) -> list[PartRecord]:
    """The record of each of the groups that these tags make."""
    by = tuple(str(name) for name in tags if _is_subgroup(table, name))
    part_sizes = count_distinct(table.row_ids, table.record_codes) if by else None
    told = settings(table.weight_col, table.target.pos_label, table.horizon)

    @functools.cache
    def record_of(codes: tuple[int, ...]) -> PartRecord:
        record = _pooled([table.records[code] for code in codes])._replace(**told)
        if part_sizes is None:
            return record
        return record._replace(by=by, part_size=int(part_sizes[codes[0]]))

    examples = first_rows(sorted_codes([groups, table.record_codes], len(groups)))
    of_groups = np.split(table.record_codes[examples], first_rows(groups[examples])[1:])
    records = [record_of(tuple(codes.tolist())) for codes in of_groups]
    if by or not all(record.version for record in table.records):
        records = _with_class_sizes(table, groups, records)
    if "row" in table.table and not all(record.rows for record in records):
        named = zip(records, _id_digests(table, groups), strict=True)
        records = [record if record.rows else record._replace(ids=ids) for record, ids in named]
    return records

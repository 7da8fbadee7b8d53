"""The design columns of score and prediction tables, and the record in their JSON cell."""

import functools
import json
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from eval_toolkit.core.arguments import check_bounds
from eval_toolkit.core.columns import Array, first_rows, narrow
from eval_toolkit.core.design import KINDS
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.frames import group_numbers
from eval_toolkit.core.units import Unit
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.tables import stored
from eval_toolkit.tables.schema import DESIGN, DESIGN_DETAIL, DESIGN_KIND
from eval_toolkit.tables.values import meaning

T = TypeVar("T")
VERSION = 2


class PartRecord(NamedTuple):
    """What was known of a part when it was scored. The fields' names are a stored format."""

    rows: str | None = None  # A digest of the rows. A hand-made table has none.
    version: int = 0  # Of this format. Releases before 0.4.0 wrote none.
    ids: str | None = None  # In scores of hand-made predictions, a digest of the column `row`.
    # These are the `Design`'s.
    kind: str | None = None  # It is stored in a column of its own, and is None if that is blank.
    scheme: str | None = None
    k: int | None = None
    columns: tuple[str, ...] = ()
    new: str | None = None
    partition: str | None = None
    block: int | None = None
    without: int | None = None
    units: tuple[Unit, ...] = ()
    within: str | None = None
    pool: int = 0
    sketch: tuple[int, ...] = ()  # Without a partition, a few rows show how much parts overlap.
    # These describe the data and the fit.
    class_sizes: tuple[int, ...] = ()  # The scored rows in each class. Version 0.3.0 sorted them.
    class_names: tuple[str, ...] = ()  # Those classes.
    many_features: bool = False  # Whether there were about as many features as training rows.
    by: tuple[str, ...] = ()  # The columns that divide the part into subgroups.
    part_size: int = 0  # The size of the whole part, if they do.
    kept: tuple[str, ...] = ()  # The columns that are data, and not tags.
    tuning: tuple[tuple[str, str | int], ...] = ()
    # These are the scorer's arguments. "" says that it had none, and None that nothing is known.
    weights: str | None = None
    positive: str | None = None
    horizon: float | None = None
    # These say how to read predictions.
    tuned: bool = False  # Whether the model was tuned on this part.
    frame: str | None = None  # A digest of the frame that was split, in which `row` counts.
    classes: tuple[str, ...] = ()  # In their declared order, if they have one.
    float32: bool = False  # Whether the probabilities were 32-bit floats.
    metric: MetricFacts = MetricFacts()  # Of a score.

    @property
    def n_positive(self) -> int | None:
        """The scored rows of the positive class, if the record shows which class that is."""
        labels = list(map(meaning, self.class_names))
        if self.positive and meaning(self.positive) in labels:
            return self.class_sizes[labels.index(meaning(self.positive))]
        # Our scorer takes the later of two labels. Of any other, that is known only for 0 and 1.
        takes_later = self.positive == "" or (self.positive is None and labels in ([0, 1], [-1, 1]))
        return self.class_sizes[1] if takes_later and len(labels) == 2 else None

    def scored_other_rows(self, other: "PartRecord") -> bool:
        digests = ((self.rows, other.rows), (self.ids, other.ids))
        return any(a and b and a != b for a, b in digests)

    def text(self) -> str:
        return to_text(self)


def to_text(record: Any) -> str:
    """A named tuple as one JSON object, without the fields that are at their default."""
    named = zip(record._field_defaults.items(), record, strict=True)
    fields = {name: value for (name, default), value in named if value != default}
    fields.pop("kind", None)
    if "units" in fields:
        fields["units"] = [unit.store() for unit in record.units]
    if "bounds" in fields:
        fields["bounds"] = [end if math.isfinite(end) else None for end in record.bounds]
    if "metric" in fields:
        fields["metric"] = _facts_as_json(record.metric)
    return _encode(fields)


_facts_as_json = functools.lru_cache(MetricFacts.to_json)
_encode = json.JSONEncoder(separators=(",", ":")).encode


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


@functools.lru_cache(maxsize=4096)
def _parse(kind: Any, text: str) -> Any:
    found = stored.with_current_keys(json.loads(text))
    fields = {name: _as_tuples(found[name]) for name in kind._fields if name in found}
    if "units" in fields:
        fields["units"] = tuple(map(Unit.load, fields["units"]))
    if "bounds" in fields:
        fields["bounds"] = check_bounds(fields["bounds"])
    if "metric" in fields:
        fields["metric"] = MetricFacts.from_json(fields["metric"])
    return kind(**fields)


def from_text(kind: Callable[..., T], column: str, text: object) -> T:
    """The inverse of `to_text`. A blank cell gives the defaults."""
    try:
        record: T = _parse(kind, "{}" if pd.isna(text) or not text else text)
    except (ValueError, TypeError, AttributeError) as error:
        raise SplitError(
            f"Column {column!r} is damaged: {show(text)}. Restore the table from a copy."
        ) from error
    return record


def free_name(name: str, taken: Collection[Hashable]) -> str:
    """A tag that has the name of a design column keeps it, and ours gets an underscore."""
    return free_name(f"{name}_", taken) if name in taken else name


class DesignColumns(NamedTuple):
    """Which columns of a table hold its design, in the order of `schema.DESIGN`."""

    kind: str | None
    detail: str | None
    source: str | None
    second_source: str | None
    time: str | None

    @classmethod
    def of(cls, table: pd.DataFrame) -> "DesignColumns":
        """Ours is the one with the most underscores: see `free_name`."""
        texts = sorted(name for name in table.columns.tolist() if isinstance(name, str))
        return cls(*map({name.rstrip("_"): name for name in texts}.get, DESIGN))


def _read_record(kind: Any, text: Any) -> PartRecord:
    kind = "" if pd.isna(kind) else str(kind).strip().lower()
    return from_text(PartRecord, DESIGN_DETAIL, text)._replace(kind=kind or None)


def read_records(table: pd.DataFrame) -> tuple[Array, list[PartRecord]]:
    """Each row's number in a list of the distinct records. Blank cells give the defaults."""
    design = DesignColumns.of(table)
    codes = narrow(group_numbers(table, [name for name in (design.kind, design.detail) if name]))
    first = first_rows(codes)
    kinds, texts = (
        table[name].take(first).tolist() if name else [None] * len(first)
        for name in (design.kind, design.detail)
    )
    return codes, list(map(_read_record, kinds, texts))


def kinds_of(records: Iterable[PartRecord]) -> set[str | None]:
    kinds = {record.kind for record in records}
    if stray := sorted(map(str, kinds - {*KINDS, None})):
        raise SplitError(
            f"Column {DESIGN_KIND!r} holds {show(stray[0])}, which is not a kind of design. "
            f"Use one of {show_some(KINDS)}."
        )
    return kinds


def stated_kind(records: Sequence[PartRecord]) -> str | None:
    """The one kind that a group's cells state. Where all are blank, the units may show it."""
    stated = sorted(filter(None, kinds_of(records)))
    if len(stated) > 1 and "unknown" not in stated:
        raise SplitError(
            f"The table mixes the designs {show_some(stated)}, which answer different questions. "
            "Select one, or name a column that tells them apart in by=."
        )
    if not stated and len(ways := {tuple(u.kind for u in r.units) for r in records}) == 1:
        axes = [kind for kind in ways.pop() if kind != "rows"]
        return "crossed" if len(axes) > 1 else next(iter(axes), None)
    return "unknown" if "unknown" in stated else next(iter(stated), None)


def is_partly_stated(records: Sequence[PartRecord]) -> bool:
    """Whether only some of a group's rows state a design, which may not be that of the others."""
    kinds = kinds_of(records)
    return len(kinds) > 1 and None in kinds and not all(record.rows for record in records)

"""How a held-out part was separated from `train`."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import as_names, check_choice, check_whole
from eval_toolkit.core.columns import (
    Array,
    Coded,
    encode,
    encode_sources,
    encode_together,
    factorize,
    rows_by_group,
)
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.identity import rows_digest, values_digest
from eval_toolkit.core.slices import EvalSlice, member_codes, peek, root_of, source_codes
from eval_toolkit.core.times import as_dates, read_times, time_column
from eval_toolkit.core.units import Unit
from eval_toolkit.core.values import FrozenMapping, native

KINDS = ("rows", "sources", "time", "crossed", "bootstrap", "unknown", "last_events", "pairs")


def _as_columns(names: Hashable | Iterable[Hashable]) -> tuple[Hashable, ...]:
    return tuple(as_names(names))


def _as_notes(notes: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str, as_names(notes)))


def _check_units(n_units: int | None) -> int | None:
    return None if n_units is None else check_whole("n_units", n_units, 1)


def _stamp(default: Any = None) -> Any:
    return attrs.field(default=default, init=False, eq=False, repr=False)


@attrs.frozen(slots=False)
class Design:
    """How a held-out part of a fold was separated from `train`.

    The design travels with the scores. The statistics use it to choose a valid interval, and the
    scorer to tune models on folds of the same kind. The built-in splitters set it, so you need
    this class only for your own folds or splitters. Designs are equal when their arguments are.

    Args:
        kind: What is new about the part. `"rows"`: other rows like the training rows.
            `"sources"`: other sites, patients or the like. `"time"`: another period.
            `"crossed"`: two of those at once. `"bootstrap"`: the rows, or with `columns` the
            sources, that a resample with replacement left out. `"last_events"`: later rows of
            known sources. `"pairs"`: pairs with new members. Otherwise `"unknown"`.
        columns: The columns of sources or times. For `"crossed"`, name both; a column of dates
            then counts as time, and any other as sources. For `"last_events"`, name the sources
            and then the times. For `"pairs"`, name the two columns of members.
        n_units: How many sources were split. By default, those in the fold.
        notes: Short phrases that `describe_protocol` adds to its methods paragraph.

    Attributes:
        scheme: How a built-in splitter made the part, such as `"k-fold"`. Otherwise None.
        k: The number of test parts in a repeat, if the scheme has one.
        n_repeats: How many repeats the splitter made.
        seed: The splitter's seed, if that shaped the parts.
        settings: The splitter's other arguments that were in force, such as `horizon`.
        partition: An ID that the disjoint test parts of one repeat share.
        block: The part's number within its partition.

    Raises:
        SplitError: If `kind` is none of those, or lacks the two columns that it needs.

    Examples:
        >>> from eval_toolkit import SourceDisjointKFoldSplitter
        >>> data = EvalSlice.from_arrays([[0]] * 4, site=list("abcc"))
        >>> design = next(SourceDisjointKFoldSplitter("site", k=2).iter_folds(data)).design["test"]
        >>> design, design.scheme, design.k
        (Design(kind='sources', columns=('site',), n_units=3, notes=()), 'k-fold', 2)
    """

    kind: str
    columns: tuple[Hashable, ...] = attrs.field(default=(), converter=_as_columns, kw_only=True)
    n_units: int | None = attrs.field(default=None, converter=_check_units, kw_only=True)
    notes: tuple[str, ...] = attrs.field(default=(), converter=_as_notes, kw_only=True)

    scheme: str | None = _stamp()
    k: int | None = _stamp()
    n_repeats: int = _stamp(1)
    seed: int | None = _stamp()
    settings: Mapping[str, Any] = _stamp(FrozenMapping({}))
    partition: str | None = _stamp()
    block: int | None = _stamp()
    without: int | None = _stamp()  # The other block that `leave_two_out` took out of train.
    units: tuple[Unit, ...] = _stamp(())  # What the part held, before any subsampling.
    sides: tuple["Design", ...] = _stamp(())  # The designs that were crossed.
    within: str | None = _stamp()  # The held-out sources inside which the fold was drawn.
    pool: int = _stamp(0)  # The size of train before it was subsampled, if it was.
    subsampled: Mapping[str, int] = _stamp(FrozenMapping({}))  # The rows kept, by part.
    links: tuple[Any, ...] = _stamp(())  # Those by which train was purged.
    exact_sources: bool = _stamp(False)  # Whether spellings of one source were kept apart.

    def __attrs_post_init__(self) -> None:
        check_choice("kind", self.kind, KINDS)
        if self.kind in ("last_events", "pairs") and len(self.columns) != 2:
            raise SplitError(
                f"A design of kind {self.kind!r} needs two columns, but got "
                f"{show_some(self.columns)}. Name both in columns=."
            )

    def stamped(self, **facts: Any) -> "Design":
        """A copy with these attributes set, for the library's own splitters.

        Args:
            **facts: The attributes, which are not checked.

        Returns:
            The copy.
        """
        design = object.__new__(Design)
        vars(design).update(vars(self), **facts)
        return design

    @property
    def axes(self) -> tuple["Design", ...]:
        """A design for each way in which the part is new. Random rows count only on their own."""
        return tuple(side for side in self.sides if side.units) or (self,)


UNKNOWN = Design("unknown")


def after_purging(design: Design, links: Iterable[Any]) -> Design:
    """Random rows and resamples are no longer random once `links` have dropped training rows."""
    design = design.stamped(links=(*design.links, *links))
    if design.kind == "bootstrap":
        return design.stamped(kind="unknown", units=())
    return design.stamped(kind="unknown") if design.kind == "rows" else design


def before_narrowing(design: Design, part: EvalSlice) -> Design:
    """The design for pieces of `part`, which together count as one test set."""
    whole = Unit("rows", rows_digest(root_of(part), part.rows), len(part))
    return design.stamped(units=design.units or (whole,))


def _source_columns(design: Design) -> tuple[Hashable, ...]:
    return design.columns[:1] if design.kind == "last_events" else design.columns


def _holding(design: Design, held: list[Any], n_sources: int) -> Design:
    total = design.n_units or n_sources
    unit = Unit("sources", values_digest(held), len(held), total, _source_columns(design))
    return design.stamped(units=(unit,))


def holding_out(design: Design, names: list[Any], is_held_out: Array) -> Design:
    """The design of a part that holds some of all the sources, whose `names` are sorted."""
    return _holding(design, [names[i] for i in np.flatnonzero(is_held_out).tolist()], len(names))


def partition_of(design: Design, names: list[Any], block_of: Array) -> list[Design]:
    """The design of each block, given the block of each source, whose `names` are sorted."""
    blocks = rows_by_group(block_of, int(block_of.max()) + 1)
    designs = [_holding(design, [names[i] for i in held.tolist()], len(names)) for held in blocks]
    partition = values_digest(design.units[0].key for design in designs)
    return [design.stamped(partition=partition, block=i) for i, design in enumerate(designs)]


def read_axis(part: EvalSlice, axis: Design) -> list[Coded]:
    """The part's sources as the splitter read them. Pairs have two, with one list of values."""
    if axis.kind == "pairs":
        return member_codes(part, axis.columns)
    names = _source_columns(axis)
    if axis.exact_sources:
        return [encode_together([encode(peek(part, name), warn_alike=False) for name in names])]
    return [encode_together([source_codes(part, name) for name in names])]


def sources_in(part: EvalSlice, design: Design) -> list[Coded]:
    """The part's sources along each axis that has some, or none if their columns are gone."""
    axes = [a for a in design.axes if a.columns and a.units and a.units[0].kind == "sources"]
    if not all(root_of(part).has_column(name) for axis in axes for name in axis.columns):
        return []
    return [sources for axis in axes for sources in read_axis(part, axis)]


def _read_sources(design: Design, name: str, parts: Mapping[str, EvalSlice]) -> Design:
    if not design.columns:
        digest = rows_digest(root_of(parts[name]), parts[name].rows)
        return design.stamped(units=(Unit("sources", digest, total=design.n_units or 0),))

    def read(*columns: Hashable) -> Coded:
        values = pd.concat([peek(part, column) for column in columns for part in parts.values()])
        if design.exact_sources:
            return encode(values, warn_alike=False)
        return encode_sources(values, quiet=True)

    columns = _source_columns(design)
    coded = read(*columns) if design.kind == "pairs" else encode_together(list(map(read, columns)))
    sources = coded.sorted()
    part_of_row = np.repeat(list(parts), list(map(len, parts.values())))
    codes, every = sources.codes.reshape(-1, len(part_of_row)), np.arange(len(sources.values))
    held, trained = (np.isin(every, codes[:, part_of_row == key]) for key in (name, "train"))
    if design.kind == "pairs":
        held &= ~trained
    elif design.kind != "last_events" and len(shared := np.flatnonzero(held & trained)):
        raise SplitError(
            f"Part {name!r} is declared to hold out sources of {show_some(columns)}, but shares "
            f"{show_some(sources.values[i] for i in shared)} with train, in this or another "
            "spelling. Split with SourceDisjointKFoldSplitter, or declare another design."
        )
    return holding_out(design, sources.values, held)


def _side_for(part: EvalSlice, name: Hashable) -> Design:
    column = time_column(part, name)
    has_dates = column.dtype.kind in "mM" or as_dates(factorize(column).values) is not None
    return Design("time" if has_dates else "sources", columns=[name])


def declare(design: Design, name: str, parts: Mapping[str, EvalSlice]) -> Design:
    """Read from the data which sources or period the part stands for."""
    part = parts[name]
    design = design.stamped(units=(), partition=None, block=None, without=None)
    resamples_rows = design.kind == "bootstrap" and not design.columns
    if design.kind in ("rows", "unknown") or resamples_rows or not len(part):
        return design
    if design.kind == "crossed" or design.sides:
        sides = design.sides or [_side_for(part, column) for column in design.columns]
        return with_sides(design, [declare(side, name, parts) for side in sides])
    if design.kind != "time":
        return _read_sources(design, name, parts)
    times = read_times(time_column(part, design.columns[0])) if design.columns else part.rows
    period = Unit.period(native(times.min()), native(times.max()), design.columns)
    return design.stamped(units=(period,))


def with_sides(design: Design, sides: Iterable[Design]) -> Design:
    """The design with these sides, and with the units and the partition that follow from them."""
    sides = tuple(
        side.stamped(units=() if design.kind == "unknown" or side.kind == "rows" else side.units)
        for side in sides
    )
    held = [side for side in sides if side.units]
    design = design.stamped(sides=sides, units=tuple(u for side in held for u in side.units))
    if len(held) != 1:
        return design
    return design.stamped(partition=held[0].partition, block=held[0].block)


def cross(a: Design, b: Design) -> Design:
    """The design of a part that is held out in both ways at once."""
    kinds = [design.kind for design in (a, b) if design.kind != "rows"] or ["rows"]
    design = Design("rows", columns=a.columns + b.columns, notes=a.notes + b.notes).stamped(
        kind="unknown" if "unknown" in kinds else kinds[0] if len(kinds) == 1 else "crossed",
        n_units=a.n_units or b.n_units,
        scheme="crossed",
        links=a.links + b.links,
    )
    if design.kind == "rows" and a.partition and b.partition and a.k and b.k:
        block = (a.block or 0) * b.k + (b.block or 0)
        partition = values_digest([a.partition, b.partition])
        design = design.stamped(partition=partition, block=block, k=a.k * b.k)
    return with_sides(design, (a.sides or (a,)) + (b.sides or (b,)))

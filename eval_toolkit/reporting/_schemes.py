"""The words for how one part of the folds was held out."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import attrs
import pandas as pd

from eval_toolkit.core.design import Design
from eval_toolkit.core.root import Root
from eval_toolkit.core.slices import slice_of
from eval_toolkit.core.times import read_times, shared_zone, time_column
from eval_toolkit.core.units import Unit
from eval_toolkit.reporting._wording import counted, listed, percent, span

_SCHEMES: dict[Hashable, str] = {
    "k-fold": "{k}-fold cross-validation",
    ("k-fold", "sources"): "{k}-fold cross-validation over whole sources",
    "leave-one-out": "leave-one-out cross-validation",
    ("leave-one-out", "sources"): "leave-one-source-out cross-validation",
    "pairs": "{k}-fold cross-validation over the members of pairs",
    "purged k-fold": "{k}-fold cross-validation over periods",
    "walk-forward": "walk-forward validation",
    "rolling origin": "rolling-origin validation",
    "time ratio": "temporal validation",
    "last events": "a split by the last events of each source",
}
_SETTINGS = {
    "stratify": "stratified by {}",
    "bins": "strata from {} bins",
    "balance": "balanced on {}",
    "id_col": "by a hash of '{}'",
    "salt": "salt '{}'",
    "cv": "by scikit-learn's {}",
    "n_test_blocks": "{} test periods at a time",
    "horizon": "purging labels that last {}",
    "label_end_col": "purging labels that last until '{}'",
    "gap": "a gap of {}",
    "embargo": "an embargo of {}",
    "embargo_share": "an embargo of {} of all times",
    "window": "a training window of {}",
}
# By kind of design: what its sources are called, and which of their rows it holds out.
_SOURCE_NOUNS = {"pairs": "member"}
_ROWS_OF_SOURCES = {"last_events": "the last events of ", "pairs": "the pairs of "}


def _columns(names: Sequence[Hashable]) -> str:
    return f" (column{'s' * (len(names) > 1)} {listed(map(repr, names))})" if names else ""


def _on_wall_clock(stored: object, root: Root, column: Hashable) -> object:
    """A period's ends are kept in UTC, but the reader knows them in the column's time zone."""
    if not isinstance(stored, str) or not root.has_column(column):
        return stored
    time = pd.Timestamp(stored)
    example = time_column(slice_of(root, None, "data"), column).dropna().iloc[:1]
    if read_times(example).dt.tz is not None:
        time = time.tz_localize("UTC").tz_convert(shared_zone(example)).tz_localize(None)
    return str(time).removesuffix(" 00:00:00")


def _held_out(units: list[Unit], root: Root) -> str:
    """Such as "each source in turn", or "3 periods of 'year', from 2020 to 2022"."""
    if units[0].kind == "sources":
        if all(unit.size == 1 and unit.total == len(units) > 1 for unit in units):
            return "each source in turn"
        sizes = [unit.size for unit in units]
        at_a_time = " at a time" * (len(units) > 1)
        return span(sizes, "source") + at_a_time if all(sizes) else "whole sources"
    first, last = min(units, key=Unit.ends), max(units, key=lambda unit: unit.ends()[1])
    if not first.columns:
        return f"{counted(len(units), 'period')} in the order of the rows"
    column = first.columns[0]
    start, end = (_on_wall_clock(time, root, column) for time in (first.key[0], last.key[1]))
    return f"{counted(len(units), 'period')} of {column!r}, from {start} to {end}"


def _options(design: Design) -> Iterator[str]:
    for side in design.sides or (design,):
        if side.scheme == "purged k-fold":
            yield "training on both sides of each test period"
        for name, phrase in _SETTINGS.items():
            if value := side.settings.get(name):
                value = listed(map(repr, value), 4) if isinstance(value, tuple) else value
                yield phrase.format("the label" if value is True else value)
    yield from (f"dropping training rows linked by {link}" for link in design.links)
    yield from (f"{part} subsampled to {n:,} rows" for part, n in design.subsampled.items())
    yield from design.notes


def training_shares(ratios: Iterable[Any]) -> str:
    shares = sorted({ratio for ratio in ratios if isinstance(ratio, float) and 0 < ratio < 1})
    if len(shares) > 1:
        return f" with training shares of {listed(map(percent, shares))}"
    return f" with a training share of {percent(shares[0])}" if shares else ""


@attrs.define
class HeldOutParts:
    """The parts that have the same name and the same kind of design, in all the folds."""

    name: str
    root: Root
    designs: list[Design] = attrs.field(factory=list)
    sizes: list[int] = attrs.field(factory=list)
    digests: set[str] = attrs.field(factory=set)

    @property
    def title(self) -> str:
        return "validation" if self.name == "val" else self.name

    @property
    def axes(self) -> list[list[Unit]]:
        """The different sets of sources, or periods, for each way in which the part is new."""
        axes = zip(*(design.units for design in self.designs), strict=True)
        return [
            list({u.key: u for u in units}.values()) for units in axes if units[0].kind != "rows"
        ]

    @property
    def n_sets(self) -> int:
        """Parts that hold the same sources or period count as one, as in the statistics."""
        keys = {tuple(unit.key for unit in design.units) for design in self.designs}
        return len(self.digests) if keys == {()} else len(keys)

    @property
    def sources(self) -> str:
        """Such as " from 5 sources (column 'site')"."""
        noun = _SOURCE_NOUNS.get(self.designs[0].kind, "source")
        counts = [
            span((unit.total for unit in units), noun) + _columns(units[0].columns)
            for units in self.axes
            if units[0].total
        ]
        return f" from {listed(counts)}" if counts else ""

    def _name(self) -> str:
        design, axes, n_sets = self.designs[0], self.axes, self.n_sets
        if name := _SCHEMES.get((design.scheme, design.kind)) or _SCHEMES.get(design.scheme):
            name = name.format(k=listed(str(other.k) for other in self.designs))
            n_repeats = min(design.n_repeats, len({other.partition for other in self.designs}))
            if design.partition and n_sets < min(other.k or 0 for other in self.designs):
                return f"{counted(n_sets, 'fold')} of {name}"
            return f"{name} repeated {n_repeats:,} times" if n_repeats > 1 else name
        if design.kind == "bootstrap":
            return counted(n_sets, "bootstrap resample") + " of whole sources" * bool(axes)
        if design.sides:
            return counted(len(self.digests), "crossed split")
        if axes and axes[0][0].kind == "sources":
            return f"{counted(n_sets, 'split')} holding out {_held_out(axes[0], self.root)}"
        if design.kind == "unknown" and not design.scheme and not any(_options(design)):
            return f"{counted(n_sets, 'split')} (by a rule that the folds do not record)"
        return counted(n_sets, "random split" if design.scheme == "ratio" else "split")

    @property
    def scheme(self) -> str:
        """Such as "5-fold cross-validation repeated 3 times (stratified by the label; seed 0)"."""
        options = list(dict.fromkeys(text for design in self.designs for text in _options(design)))
        if len(options) > 10:
            options = [*options[:9], f"{len(options) - 9:,} more variations"]
        sides = [side for design in self.designs for side in design.sides or (design,)]
        if seeds := sorted({side.seed for side in sides if side.seed is not None}):
            options.append(f"seed{'s' * (len(seeds) > 1)} {listed(map(str, seeds), 10)}")
        shares = training_shares(design.settings.get("ratio") for design in self.designs)
        return self._name() + shares + (f" ({'; '.join(options)})" if options else "")

    def held_out(self) -> Iterator[str]:
        """What the name of the scheme leaves unsaid."""
        design, axes = self.designs[0], self.axes
        if design.scheme == "last events" and self.name == "test":
            n_val = design.settings.get("n_val")
            before = f", and the validation set the {counted(n_val, 'row')} before" if n_val else ""
            yield (
                f"For {counted(axes[0][0].size, 'source')} with enough rows, the test set held the "
                f"last {counted(design.settings['n'], 'row')} by {design.columns[1]!r}{before}. "
                "Rows with the same time stayed together. The training set could hold other "
                "sources' later rows."
            )
        elif design.scheme == "pairs":
            members = "both members" if design.settings["new"] == "both" else "exactly one member"
            yield (
                f"Each {self.title} pair had {members} in the held-out group, and each training "
                "pair had none."
            )
        elif design.sides and axes:
            ways = [
                _ROWS_OF_SOURCES.get(axis.kind, "") + _held_out(units, self.root)
                for axis, units in zip(design.axes, axes, strict=False)
            ]
            ways += ["random rows"] * any(side.kind == "rows" for side in design.sides)
            yield f"We held out {', crossed with '.join(ways)}."
        elif axes and axes[0][0].kind == "time":
            yield f"The {self.title} data covered {_held_out(axes[0], self.root)}."
        elif design.kind == "bootstrap":
            yield f"The rows that a resample left out were its {self.title} set."

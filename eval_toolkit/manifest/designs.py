"""A design as it stands in a file of saved folds."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs
import pandas as pd

from eval_toolkit.core.design import Design, with_sides
from eval_toolkit.core.folds import Fold, resolved_fold
from eval_toolkit.core.partitions import with_partitions
from eval_toolkit.core.units import Unit
from eval_toolkit.core.values import FrozenMapping, from_json, to_json
from eval_toolkit.links.cells import SameCell
from eval_toolkit.links.nearby import Nearby
from eval_toolkit.links.passages import SharedPassage
from eval_toolkit.links.text import SimilarText
from eval_toolkit.links.values import SameValue

_LINKS = {link.__name__: link for link in (Nearby, SameCell, SameValue, SharedPassage, SimilarText)}


def _store_value(value: Any) -> Any:
    if not isinstance(value, pd.offsets.BaseOffset):
        return to_json(value)
    # A business day's calendar is rebuilt from its week and its holidays.
    given = {name: one for name, one in value.kwds.items() if name != "calendar"}
    arguments = {"n": value.n, "normalize": getattr(value, "normalize", False), **given}
    return [type(value).__name__, {k: to_json(v, _clock_time) for k, v in arguments.items()}]


def _clock_time(value: Any) -> Any:
    """Business hours start and end at times of day."""
    return value.strftime("%H:%M") if hasattr(value, "strftime") else to_json(value)


def _load_value(stored: Any) -> Any:
    """A list is a link or a pandas offset, as the name of its class and its arguments."""
    if not isinstance(stored, list):
        return from_json(stored)
    name, arguments = stored
    kind = _LINKS.get(name) or getattr(pd.offsets, name)
    return kind(**{k: from_json(v) for k, v in arguments.items()})


def _store_link(link: Any) -> Any:
    """A user's own link is code, of which a file can keep only the description."""
    if type(link) not in _LINKS.values():
        return str(link)
    names = [field.name for field in attrs.fields(type(link)) if field.init]
    return [type(link).__name__, {name: to_json(getattr(link, name)) for name in names}]


def _store_unit(unit: Unit) -> Any:
    return [unit.store(), list(map(to_json, unit.columns))]


def _load_unit(stored: Any) -> Unit:
    return Unit.load(stored[0])._replace(columns=tuple(map(from_json, stored[1])))


def store_design(design: Design) -> dict[str, Any]:
    """The attributes that are not at their defaults, as JSON."""
    stored = {}
    for field in attrs.fields(Design):
        if (value := getattr(design, field.name)) == field.default:
            continue
        if isinstance(value, Mapping):
            value = {name: _store_value(setting) for name, setting in value.items()}
        elif field.name in _ITEMS:
            value = list(map(_ITEMS[field.name][0], value))
        stored[field.name] = value
    return stored


def load_design(stored: dict[str, Any]) -> Design:
    facts = {}
    for name, value in stored.items():
        if isinstance(value, dict):
            value = FrozenMapping({key: _load_value(setting) for key, setting in value.items()})
        facts[name] = tuple(map(_ITEMS[name][1], value)) if name in _ITEMS else value
    return Design("unknown").stamped(**facts)


# How to store and to load the items of each attribute that is a tuple.
_ITEMS: dict[str, tuple[Any, Any]] = {
    "columns": (to_json, from_json),
    "notes": (str, str),
    "units": (_store_unit, _load_unit),
    "sides": (store_design, load_design),
    "links": (_store_link, _load_value),
}


def _from_format_2(design: Design) -> Design:
    """Format 2 kept k and the seed among the notes, and was made before spellings were merged."""
    design = design.stamped(exact_sources=True)
    if design.kind == "crossed":
        sides = (
            Design(unit.kind, columns=unit.columns).stamped(units=(unit,), exact_sources=True)
            for unit in design.units
        )
        return with_sides(design, sides)
    for name, pattern in (("k", r"(\d+)-fold"), ("seed", r"seed (\d+)")):
        if len(found := [m for note in design.notes if (m := re.fullmatch(pattern, note))]) == 1:
            notes = tuple(note for note in design.notes if note != found[0][0])
            design = design.stamped(notes=notes, **{name: int(found[0][1])})
    if design.kind == "bootstrap" and design.seed is not None:
        return design.stamped(scheme="bootstrap")
    return design.stamped(scheme="k-fold" if design.k else None if design.seed is None else "ratio")


def _restamped(folds: Iterable[Fold], change: Callable[[Design], Design]) -> list[Fold]:
    return [resolved_fold(f, f.tags, {k: change(v) for k, v in f.design.items()}) for f in folds]


def upgrade_designs(folds: list[Fold]) -> list[Fold]:
    """The folds of an older file, with what can be recovered of the facts that it lacks."""
    folds = list(with_partitions(_restamped(folds, _from_format_2)))
    sizes: dict[str | None, dict[int | None, int]] = defaultdict(dict)
    for design in (design for fold in folds for design in fold.design.values()):
        if design.kind == "sources" and design.partition:
            sizes[design.partition][design.block] = design.units[0].size

    def with_k(design: Design) -> Design:
        held = sizes[design.partition].values()
        if not held or sum(held) != design.n_units:
            return design
        return design.stamped(scheme="k-fold" if max(held) > 1 else "leave-one-out", k=len(held))

    return _restamped(folds, with_k)

"""A fold: named parts, and tags that say where it came from."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from eval_toolkit.core.arguments import check_two_parts
from eval_toolkit.core.columns import Array, Series
from eval_toolkit.core.design import UNKNOWN, Design, before_narrowing, declare
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.identity import values_digest
from eval_toolkit.core.slices import (
    NO_FORMULAS,
    EvalSlice,
    check_mask,
    check_slice,
    root_of,
    slice_of,
)
from eval_toolkit.core.values import FrozenMapping, native

if TYPE_CHECKING:
    from eval_toolkit.splitters.base import Splitter

Tags: TypeAlias = Mapping[str, Hashable]
Designs: TypeAlias = Design | Mapping[str, Design]


class Fold(Mapping[str, EvalSlice]):
    """One split of the data: a read-only mapping from names, such as `train`, to slices.

    The slices are the fold's parts. A fold also has tags, which say where it came from, and a
    design, which says how its parts were separated. Splitters make folds, and you can make one by
    hand. It accepts any parts, even ones that leak, so check those with `audit_folds`. Two folds
    are equal when their rows and tags are.

    Args:
        parts: Slices by name, such as `train`, `val` and `test`.
        tags: Small hashable values that say where the fold came from. They become columns of
            every table, and seed the models.
        design: A `Design` for each held-out part, by the part's name, or one for all of them.
            The statistics choose their interval by it. Without one, the design is `unknown`.

    Raises:
        SplitError: If a part is not a slice, a tag is not hashable, or a design names a part or a
            column that is not there.

    Examples:
        >>> data = EvalSlice.from_arrays(np.zeros((5, 1)))
        >>> fold = Fold({"train": data.take([0, 1, 2]), "test": data.take([3, 4])}, {"year": 2020})
        >>> fold
        Fold(train: 3, test: 2 | year=2020)
        >>> fold["test"].rows.tolist()
        [3, 4]
    """

    def __init__(
        self,
        parts: Mapping[str, EvalSlice],
        tags: Mapping[str, Hashable] | None = None,
        design: Design | Mapping[str, Design] | None = None,
    ) -> None:
        tags = {} if tags is None else tags
        for name, given in (("parts", parts), ("tags", tags)):
            if not isinstance(given, Mapping) or not all(isinstance(key, str) for key in given):
                raise SplitError(f"{name} must be a mapping with text keys, not {show(given)}.")
        if not parts:
            raise SplitError("A fold needs parts, such as {'train': ..., 'test': ...}.")
        self._parts = {name: check_slice(part, f"Part {name!r}") for name, part in parts.items()}
        self._tags = FrozenMapping(_check_tags(tags))
        self._designs = _for_each_part(_declared({} if design is None else design, parts), parts)

    @property
    def tags(self) -> Mapping[str, Hashable]:
        """Where the fold came from."""
        return self._tags

    @property
    def design(self) -> Mapping[str, Design]:
        """For each held-out part, the `Design` that says how it was separated from `train`."""
        return self._designs

    @classmethod
    def hold_out(cls, data: EvalSlice, mask: ArrayLike, **tags: Hashable) -> "Fold":
        """Make a fold that tests on the rows where `mask` is true, and trains on the rest.

        Args:
            data: The slice to split.
            mask: One boolean for each of its rows.
            **tags: The fold's tags.

        Returns:
            The fold. Its design is `unknown` until you call `with_design`.

        Raises:
            SplitError: If either part would be empty.

        Examples:
            >>> data = EvalSlice.from_arrays(np.zeros((3, 1)), site=["a", "a", "b"])
            >>> Fold.hold_out(data, data.column("site") == "b", site="b")
            Fold(train: 2, test: 1 | site='b')
        """
        held = check_mask(check_slice(data), mask)
        fold = cls({"train": data.where(~held, "train"), "test": data.where(held, "test")}, tags)
        check_parts(fold, "The mask must be true for some rows and false for others.")
        return fold

    def tagged(self, /, **tags: Hashable) -> "Fold":
        """A copy with these tags set.

        Args:
            **tags: New tags, or new values for old ones.

        Returns:
            The fold, with the same parts and design.

        Raises:
            SplitError: If a value is not hashable.

        Examples:
            >>> data = EvalSlice.from_arrays(np.zeros((2, 1)))
            >>> Fold.hold_out(data, [False, True]).tagged(seed=42).tags
            {'seed': 42}
        """
        return resolved_fold(self._parts, {**self._tags, **_check_tags(tags)}, self._designs)

    def with_design(self, /, **design: Design) -> "Fold":
        """A copy that declares how these parts were separated from `train`.

        Args:
            **design: A `Design` for each part to declare.

        Returns:
            The fold, with the same parts and tags.

        Raises:
            SplitError: If a part or a design's column is not there, or it has missing values.

        Examples:
            >>> data = EvalSlice.from_arrays(np.zeros((2, 1)), year=[2020, 2021])
            >>> fold = Fold.hold_out(data, [False, True])
            >>> fold.with_design(test=Design("sources", columns=["year"])).design["test"].kind
            'sources'
        """
        return resolved_fold(self._parts, self._tags, {**self._designs, **_declared(design, self)})

    def refine(
        self, part: str, splitter: "Splitter", into: tuple[str, str] = ("train", "val")
    ) -> Iterator["Fold"]:
        """Split one part in two, and keep the other parts.

        Use it to add a validation part: `fold.refine("train", splitter)` gives folds with `train`,
        `val` and the original `test`. To leave the other parts out, use `inside`.

        Args:
            part: The part to divide.
            splitter: A splitter that makes two parts.
            into: The new names of the splitter's `train` and `test`.

        Returns:
            One fold for each of the splitter's. It has this fold's tags, and the splitter's with
            the prefix `inner_`. A part cut from `train` has the splitter's design. The pieces of
            a held-out part keep that part's design.

        Raises:
            SplitError: If a name in `into` is taken, the splitter makes other parts, or `part` is
                a bootstrap resample.

        Examples:
            >>> from eval_toolkit import RandomRatioSplitter
            >>> fold = Fold.hold_out(EvalSlice.from_arrays(np.zeros((12, 1))), np.arange(12) < 2)
            >>> list(fold.refine("train", RandomRatioSplitter(0.8)))
            [Fold(train: 8, val: 2, test: 2 | inner_ratio=0.8, inner_repeat=0)]
        """
        check_two_parts("into", into)
        refuse_pair_fold(self, "refine")
        part_of(self, part)
        if taken := [name for name in into if name != part and name in self]:
            raise SplitError(
                f"into={into!r} would overwrite the part {taken[0]!r}. Choose other names."
            )
        for inner in self._split_part(part, splitter):
            if set(inner) != {"train", "test"}:
                raise SplitError(
                    f"refine keeps a splitter's train and test, but this one makes "
                    f"{show_some(inner)}. Use a two-part splitter, and refine again for more."
                )
            if is_bootstrap(inner) and (part, into[0]) != ("train", "train"):
                raise SplitError(
                    f"A bootstrap resample repeats rows, so it can only replace 'train', but here "
                    f"it would replace {part!r} and be named {into[0]!r}. Refine 'train' into "
                    f"('train', 'val'), or resample one part alone with inside({part!r}, ...)."
                )
            replacement = dict(zip(into, (inner["train"], inner["test"]), strict=True))
            parts: dict[str, EvalSlice] = {}
            for name in self:
                parts.update(replacement if name == part else {name: self[name]})
            designs = dict(self._designs)
            if part != "train":
                designs |= dict.fromkeys(into, before_narrowing(self._designs[part], self[part]))
            elif into[1] == "train":
                designs[into[0]] = declare(inner.design["test"], into[0], parts)
            else:
                designs[into[1]] = inner._designs["test"]
            yield resolved_fold(
                parts, merge_tags(self._tags, inner.tags, "inner_", always=True), designs
            )

    def inside(self, part: str, splitter: "Splitter") -> Iterator["Fold"]:
        """Split one part as if it were all the data, and leave the other parts out.

        Use it to cross-validate within a part. To keep the other parts, use `refine`.

        Args:
            part: The part to work within.
            splitter: Any splitter.

        Returns:
            The splitter's folds, with its design. They have this fold's tags, the tag
            `subset=part`, and the splitter's tags with the prefix `inner_`.

        Raises:
            SplitError: If the fold has no such part, or the part is a bootstrap resample.

        Examples:
            >>> from eval_toolkit import KFoldSplitter
            >>> fold = Fold.hold_out(EvalSlice.from_arrays(np.zeros((12, 1))), np.arange(12) < 4)
            >>> next(fold.inside("test", KFoldSplitter(4)))
            Fold(train: 3, test: 1 | subset='test', inner_repeat=0, inner_fold=0)
        """
        outer = merge_tags(self._tags, {"subset": part}, "inner_")
        keys = [u.key for held in self._designs.values() for u in held.units if u.kind == "sources"]
        within = values_digest(keys) if keys else None
        for inner in self._split_part(part, splitter):
            designs = inner.design
            if within:
                designs = {k: held.stamped(within=within) for k, held in designs.items()}
            yield resolved_fold(
                inner, merge_tags(outer, inner.tags, "inner_", always=True), designs
            )

    def _split_part(self, part: str, splitter: "Splitter") -> Iterator["Fold"]:
        if isinstance(splitter, type) or not hasattr(splitter, "iter_folds"):
            raise SplitError(
                f"splitter={show(splitter)} is not a Splitter instance. "
                "Wrap one of scikit-learn's in SklearnSplitter(...)."
            )
        if part == "train" and is_bootstrap(self):
            raise SplitError(
                "Part 'train' is a bootstrap resample, so copies of one row would land on both "
                "sides of a split. Split first, and resample each fold afterwards with "
                "fold.refine('train', BootstrapSplitter())."
            )
        return each_fold(splitter.iter_folds(part_of(self, part)))

    def __getitem__(self, name: str) -> EvalSlice:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fold):
            return NotImplemented
        return (
            self._tags == other._tags
            and self.keys() == other.keys()
            and all(np.array_equal(self[name].rows, other[name].rows) for name in self)
        )

    def __hash__(self) -> int:
        return hash((self._tags, frozenset((name, len(part)) for name, part in self.items())))

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {len(part):,}" for name, part in self.items())
        return f"Fold({sizes} | {show_tags(self._tags)})" if self._tags else f"Fold({sizes})"

    def _repr_html_(self) -> str:
        total = max(1, sum(map(len, self.values())))
        rows = [(name, f"{len(p):,}", f"{len(p) / total:.1%}") for name, p in self.items()]
        table = pd.DataFrame(rows, columns=[f"Fold ({show_tags(self._tags)})", "rows", "share"])
        return table.to_html(index=False, classes=NO_FORMULAS)


def _declared(given: Any, parts: Mapping[str, EvalSlice]) -> dict[str, Design]:
    held_out = [name for name in parts if name != "train"]
    given = given if isinstance(given, Mapping) else dict.fromkeys(held_out, given)
    for name, design in given.items():
        if name not in held_out or not isinstance(design, Design):
            raise SplitError(
                f"A design is a Design for one of the parts {show_some(held_out)}, such as "
                f"test=Design('rows'), but got {name}={show(design)}."
            )
    return {name: declare(design, name, parts) for name, design in given.items()}


def _for_each_part(designs: Designs, parts: Collection[str]) -> Mapping[str, Design]:
    """One design for each held-out part, and for no other."""
    given = dict.fromkeys(parts, designs) if isinstance(designs, Design) else designs
    return FrozenMapping({name: given.get(name, UNKNOWN) for name in parts if name != "train"})


def resolved_fold(parts: Mapping[str, EvalSlice], tags: Tags, designs: Designs) -> Fold:
    """A fold of parts, tags and designs that need no checks, and are kept as they are."""
    fold = object.__new__(Fold)
    fold._parts, fold._tags = dict(parts), FrozenMapping(tags)
    fold._designs = _for_each_part(designs, parts)
    return fold


def masked_fold(data: EvalSlice, masks: Mapping[str, Array], tags: Tags, designs: Designs) -> Fold:
    """`resolved_fold`, from a boolean for each row of `data` and each part."""
    parts = {name: data.where(mask, name) for name, mask in masks.items()}
    return resolved_fold(parts, tags, designs)


def is_bootstrap(fold: Fold) -> bool:
    """Whether `train` was drawn with replacement."""
    return any(design.kind == "bootstrap" for design in fold.design.values())


def is_pair_fold(fold: Fold) -> bool:
    """Whether this is one of the extra folds of `leave_two_out`."""
    return any(design.without is not None for design in fold.design.values())


def refuse_pair_fold(fold: Fold, step: str) -> None:
    """A pair fold must keep the training rows of the fold that it was made from."""
    if is_pair_fold(fold):
        raise SplitError(
            f"{step} cannot take the extra folds of leave_two_out. Apply leave_two_out once, last."
        )


def _check_tags(tags: Tags) -> dict[str, Hashable]:
    for name, value in tags.items():
        if not pd.api.types.is_hashable(value):
            raise SplitError(
                f"Tag {name}={show(value)} is not hashable. Use a number, text or a tuple."
            )
    return {name: native(value) for name, value in tags.items()}


def show_tags(tags: Tags) -> str:
    return ", ".join(f"{name}={show(value)}" for name, value in tags.items()) or "no tags"


def merge_tags(kept: Tags, added: Tags, prefix: str, always: bool = False) -> dict[str, Hashable]:
    """Both sets of tags, with `prefix` put before an added name until it is free."""
    tags = dict(kept)
    for name, value in added.items():
        free = prefix + name if always else name
        while free in tags:
            free = prefix + free
        tags[free] = value
    return tags


def part_of(fold: Fold, name: str) -> EvalSlice:
    if name not in fold:
        raise SplitError(
            f"The fold ({show_tags(fold.tags)}) has no part {name!r}. It has {show_some(fold)}."
        )
    return fold[name]


def check_parts(fold: Fold, remedy: str) -> None:
    for name, part in fold.items():
        if not len(part):
            raise SplitError(
                f"Part {name!r} of the fold ({show_tags(fold.tags)}) has no rows. {remedy}"
            )


def check_tag_names(fold: Fold, columns: Collection[Hashable]) -> None:
    for name in fold.tags:
        if name in columns:
            raise SplitError(
                f"The tag {name!r} has the name of a column of the result. "
                f"Rename it, for example to '{name}_tag'."
            )


def each_fold(folds: Iterable[Fold] | Fold) -> Iterator[Fold]:
    """The folds, lazily. Having none is an error, so that a spent generator cannot pass."""
    if isinstance(folds, Fold) or not isinstance(folds, Iterable):
        folds = [folds]
    empty = True
    for fold in folds:
        if not isinstance(fold, Fold):
            raise SplitError(
                f"Expected folds, but got a value of type {type(fold).__name__}. "
                "Pass splitter.iter_folds(data), or a flat list of Fold objects."
            )
        empty = False
        yield fold
    if empty:
        raise SplitError(
            "There are no folds. A generator is spent after one use: "
            "call iter_folds again, or keep the folds in a list."
        )


def without_pairs(folds: Iterable[Fold] | Fold) -> Iterator[Fold]:
    """`each_fold`, without the extra folds of `leave_two_out`."""
    return (fold for fold in each_fold(folds) if not is_pair_fold(fold))


def rows_in_use(folds: Iterable[Fold]) -> list[EvalSlice]:
    """For each root that the folds draw on, the slice of all its rows that they use."""
    parts = [part for fold in folds for part in fold.values()]
    used = {root: np.zeros(len(root), dtype=bool) for root in dict.fromkeys(map(root_of, parts))}
    for part in parts:
        used[root_of(part)][part.rows] = True
    return [slice_of(root, np.flatnonzero(mask), "data") for root, mask in used.items()]


def stacked(fold: Fold, column: Hashable) -> Series:
    """A column over all parts, one after another. The parts may have different roots."""
    return pd.concat([part.column(column) for part in fold.values()])


def stacked_labels(fold: Fold) -> Series | None:
    """The labels of all parts, unless a row has none or several."""
    parts = [part for part in fold.values() if len(part)]
    if not parts or any(len(root_of(part).label_columns()) != 1 for part in parts):
        return None
    labels: Series = pd.concat([part.y for part in parts])
    return labels


def unstacked(fold: Fold, values: Array) -> dict[str, Array]:
    """Values in the order of `stacked`, cut back into parts."""
    ends = np.cumsum([len(part) for part in fold.values()])
    return dict(zip(fold, np.split(values, ends[:-1]), strict=True))

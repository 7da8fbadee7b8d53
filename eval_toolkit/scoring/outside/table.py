"""Dividing another framework's table into the runs on each part of each fold."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, factorize, missing_column, rows_by_group
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.folds import Fold, check_tag_names, is_pair_fold, part_of, show_tags
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.core.values import native
from eval_toolkit.scoring._checks import check_unseen
from eval_toolkit.scoring.outside.folds import SAME_FOLDS, SPLIT, fold_numbers
from eval_toolkit.tables.keys import sorted_codes
from eval_toolkit.tables.parts import PartWriter
from eval_toolkit.tables.read import numbers_in, with_defaults
from eval_toolkit.tables.record import PartRecord, read_records
from eval_toolkit.tables.schema import DESIGN, PAIR_PARTS


class Group(NamedTuple):
    """The rows of the table that one run gave for one part of one fold.

    Attributes:
        number: The fold's position in the list of folds.
        key: The values of the user's `tags`, `model`, `part` and, for scores, `metric`.
        positions: Where the rows are in the table.
        stated: What a table of ours has recorded of them already.
    """

    fold: Fold
    number: int
    key: dict[str, Any]
    positions: Array
    stated: PartRecord

    @property
    def part(self) -> EvalSlice:
        return self.fold[self.key["part"]]


def _groups(
    table: pd.DataFrame, folds: Sequence[Fold], numbers: Array, keys: list[str]
) -> Iterator[Group]:
    """By fold, then by run as the table first names them, and then in the order of the parts."""
    columns = {name: factorize(table[name]) for name in keys}
    ranks = {name: column.codes + 1 for name, column in columns.items()}
    places = {name: i for i, name in enumerate(dict.fromkeys(n for fold in folds for n in fold), 1)}
    of_parts = [0, *(places.get(name, 0) for name in columns["part"].values)]
    ranks["part"] = np.take(of_parts, ranks["part"])
    codes = sorted_codes([numbers, *ranks.values()], len(table))
    record_codes, records = read_records(table)
    for positions in rows_by_group(codes, codes.max() + 1):
        row = positions[0]
        key = {n: c.values[c.codes[row]] if c.codes[row] >= 0 else None for n, c in columns.items()}
        number = int(numbers[row])
        yield Group(folds[number], number, key, positions, records[record_codes[row]])


class OutsideTable:
    """Another framework's table, in which every row has been matched to a part of a fold.

    Args:
        table: The table, under a default index.
        folds: The folds.
        tags: The columns that tell runs apart, besides `model`.
        keys: `model`, `part` and, for scores, `metric`. Each has a default.
        reserved: The other columns that have a meaning here or in the result.

    Attributes:
        groups: The rows by fold, run and part, in the order in which `CVScorer` gives them.
        carried: The columns that have no meaning here, which the result keeps as data.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        folds: Sequence[Fold],
        tags: list[str],
        keys: list[str],
        reserved: Collection[Hashable],
    ) -> None:
        self.table, self.folds = table, folds
        for fold in folds:
            part_of(fold, "train")
            check_tag_names(fold, [*keys, *reserved])
        if absent := [name for name in tags if name not in table]:
            raise missing_column(absent[0], table.columns)
        if taken := [name for name in tags if name in reserved]:
            raise SplitError(
                f"tags names {taken[0]!r}, a column that has a meaning of its own. Name only "
                "columns that tell runs apart, such as a training seed."
            )
        fold_tags = dict.fromkeys(name for fold in folds for name in fold.tags)
        known = {n: [fold.tags.get(n) for fold in folds] for n in fold_tags if n in table}
        if SPLIT in table and SPLIT not in (*fold_tags, *tags, *reserved):
            known[SPLIT] = list(range(len(folds)))
        self._tags = [name for name in tags if name not in (*fold_tags, *keys)]
        self.carried = [c for c in table if c not in {*known, *tags, *keys, *reserved, *DESIGN}]
        table = with_defaults(table, keys)
        numbers = fold_numbers(table, folds, known)
        self.groups = list(_groups(table, folds, numbers, [*self._tags, *keys]))
        self._check_parts()

    def _check_parts(self) -> None:
        for name in self.groups[0].key:
            blank = (group.positions for group in self.groups if group.key[name] is None)
            self.refuse(blank, f"row(s) have a blank {name!r}", "Fill it in.")
        stray = (group.positions for group in self.groups if group.key["part"] not in group.fold)
        remedy = f"In the column 'part', name one of {show_some(self.folds[0])}."
        self.refuse(stray, "row(s) are for a part that their fold lacks", remedy)
        for number, part in dict.fromkeys((g.number, g.key["part"]) for g in self.groups):
            check_unseen(self.folds[number], "train", [part])
        self.check_size("n_train", [group.fold["train"] for group in self.groups])

    def refuse(
        self, faulty: Iterable[Array], fault: str, remedy: str, cells: Iterable[Hashable] = ()
    ) -> None:
        """If there are any `faulty` positions, count them in an error that shows the first."""
        if len(rows := np.unique(np.concatenate([np.empty(0, np.intp), *faulty]))):
            group = next(group for group in self.groups if rows[0] in group.positions)
            shown = show_tags({str(name): native(self.table[name].iloc[rows[0]]) for name in cells})
            example = f"that with {shown}" if cells else "one"
            raise SplitError(
                f"{len(rows):,} {fault}, such as {example} in {self.describe(group)}. {remedy}"
            )

    def _tags_of(self, group: Group) -> dict[str, Any]:
        return {**group.fold.tags, **{name: group.key[name] for name in self._tags}}

    def writers(self, horizon: float | None) -> Iterator[PartWriter]:
        """The folds give the design, but only the table can know what its scorer was told."""
        writer_of = cache(lambda number, part: PartWriter(self.folds[number], part))
        for group in self.groups:
            yield writer_of(group.number, group.key["part"]).of_run(
                self._tags_of(group),
                weights=group.stated.weights,
                positive=group.stated.positive,
                tuning=group.stated.tuning,
                horizon=horizon or group.stated.horizon,
                kept=tuple(map(str, self.carried)),
            )

    def describe(self, group: Group) -> str:
        """Where the rows belong, for a message."""
        model = f" for model {show(group.key['model'])}" if "model" in self.table else ""
        return f"part {group.key['part']!r} of the fold ({show_tags(self._tags_of(group))}){model}"

    def how_to_separate_runs(self) -> str:
        hint = f" The table also has {show_some(self.carried)}." if self.carried else ""
        return (
            "Drop the copies or, if they are from different runs, tell those apart with the column "
            f"'model' or with tags=.{hint}"
        )

    def check_size(self, column: str, parts: list[EvalSlice]) -> None:
        """Refuse a column that disagrees with the size of each group's part in `parts`."""
        if column in self.table:
            sizes, positions = numbers_in(self.table, column), (g.positions for g in self.groups)
            pairs = zip(positions, parts, strict=True)
            wrong = (rows[np.abs(sizes[rows] - len(part)) > 0] for rows, part in pairs)
            self.refuse(wrong, "row(s) disagree with the size of a part", SAME_FOLDS, [column])

    def _folds_of_runs(self, ignored: Collection[str]) -> dict[tuple[Any, ...], set[int]]:
        numbers = defaultdict(set)
        for group in self.groups:
            run = tuple(item for item in group.key.items() if item[0] not in ignored)
            numbers[run].add(group.number)
        return numbers

    def refuse_absent_folds(self, subgroups: Collection[str] = ()) -> None:
        """A fold may lack a subgroup, but no run may lack a fold."""
        folds_of_run = self._folds_of_runs(subgroups)
        if all(len(numbers) == 1 for numbers in folds_of_run.values()):
            # Tags such as a job's ID are new in every fold.
            folds_of_run = self._folds_of_runs(self._tags)
        absent = [
            (number, run)
            for run, numbers in folds_of_run.items()
            for number, fold in enumerate(self.folds)
            if number not in numbers
            and dict(run)["part"] in (PAIR_PARTS if is_pair_fold(fold) else fold)
        ]
        if absent:
            number, run = absent[0]
            raise SplitError(
                f"{len({number for number, _ in absent}):,} of the {len(self.folds):,} folds are "
                f"absent from at least one run, such as ({show_tags(self.folds[number].tags)}) "
                f"from the run with {show_tags(dict(run))}. A mean over the others could be "
                "biased. Add them or, to look at an unfinished run, pass only the folds that ran."
            )

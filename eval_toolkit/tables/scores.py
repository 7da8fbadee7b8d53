"""Reading a score table, ours or the user's, and refusing one that would mislead."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import as_names
from eval_toolkit.core.columns import Array, encode_sources, first_rows, missing_column
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.frames import group_numbers, show_group
from eval_toolkit.tables import stored
from eval_toolkit.tables.evidence import Evidence, Reason, failure_of
from eval_toolkit.tables.keys import key_at, n_values, numbered, row_groups, varies_within
from eval_toolkit.tables.read import (
    notes_in,
    numbers_in,
    optional_numbers,
    pair_rows,
    read_frame,
    refuse_pooling,
    rows_of_part,
)
from eval_toolkit.tables.record import (
    DesignColumns,
    PartRecord,
    is_partly_stated,
    kinds_of,
    read_records,
    stated_kind,
)
from eval_toolkit.tables.schema import HELD_OUT, SCORES, SETTING_TAGS, TAGS, Y_TRUE, named_like

_NO_DESIGN = (
    "The table states no design, so nothing says how its test sets differ from the training data.",
    "Pass it through attach_folds, or add design_kind='rows' for random folds of independent rows, "
    "a column 'held_out' for sources, or a column 'cutoff' for periods.",
)
_UNKNOWN_DESIGN = (
    "The folds' design is unknown.",
    "Declare it with fold.with_design(), or call cv_interval for random folds or source_interval "
    "for sources. If score_predictions pooled several folds, add their tags to its by=.",
)
_NEEDS = {
    "sources": "Add a column 'held_out', or use attach_folds.",
    "time": "Add a column 'cutoff' or 'fold', or use attach_folds.",
}
_RANDOM = ("rows", "bootstrap")  # The kinds whose test sets stand for no sources or period.


def check_table(
    scores: pd.DataFrame, needed: Iterable[str], by: Iterable[Any] = ()
) -> pd.DataFrame:
    """The table under a default index, with `value` as floats."""
    scores = read_frame("scores", scores, names=[*needed, *by])
    if Y_TRUE in scores and "value" not in scores:
        raise SplitError(
            "This is a prediction table, which has no column 'value'. Turn it into scores with "
            "score_predictions, or use metric_interval."
        )
    for name in (name for name in ("value", *needed, *by) if name not in scores):
        remedy = " To score each subgroup, pass by= to CVScorer.score." * (name in by)
        raise SplitError(f"{missing_column(name, scores.columns)}{remedy}")
    values = numbers_in(scores, "value")
    if infinite := int(np.isinf(values).sum()):
        raise SplitError(f"Column 'value' has {infinite} infinite score(s). Set them to NaN.")
    return scores.assign(value=values)


class ScoreTable:
    """A checked score table, in which the role of every column is settled.

    Attributes:
        table: The scores under a default index: those of `part`, or all if that is None.
        keys: The columns whose values get a result each: `model`, `metric` and those in `by`.
        tags: The columns that tell folds apart.
        subgroups: Those of the tags that divide a fold's rows.
    """

    def __init__(
        self,
        scores: pd.DataFrame,
        part: str | None,
        by: str | Iterable[str] = (),
        needed: Sequence[Any] = (),
    ) -> None:
        self.by, self._needed = as_names(by), list(needed)
        table = check_table(scores, needed, self.by)
        self._pair_rows = pair_rows(table) if part == "test" else None
        self.table = table = table if part is None else rows_of_part(table, part)
        self.keys = as_names([*(name for name in ("model", "metric") if name in table), *self.by])
        codes, records = read_records(table)
        self._stated = [records[code] for code in codes.tolist()]
        self._is_ours = all(record.rows for record in records)
        carried = {name for record in records for name in record.kept} - {*map(str, self.by)}
        ours = (*SCORES, *filter(None, DesignColumns.of(table)))
        tags = [c for c in table.columns.tolist() if c not in ours and str(c) not in carried]
        # Dictionaries, such as a search's parameters, can only be data.
        tags = [name for name in tags if all(map(pd.api.types.is_hashable, table[name].tolist()))]
        self.tags = tags if self._is_ours else self._without_measurements(tags)
        dividing = {name for record in records for name in record.by}
        self.subgroups = [name for name in self.tags if str(name) in dividing]

    def _without_measurements(self, tags: list[Any]) -> list[Any]:
        """A column that differs in every row, such as a run time, is a tag only if it must be."""
        table, named = self.table, [*named_like(tags, *TAGS), *self.by, *self._needed]
        rest = [name for name in tags if name in named or n_values(table[name]) < len(table)]
        keys = as_names([*rest, *self.keys, *{"part"} & {*table}])
        return rest if group_numbers(table, keys).max() + 1 == len(table) else tags

    def checked(self) -> "ScoreTable":
        """Refuse scores that would be pooled though they differ, or would be counted twice."""
        unlike = [*named_like(self.tags, *SETTING_TAGS), *self.subgroups]
        refuse_pooling(self.table, self.keys, [name for name in unlike if name not in self._needed])
        self.refuse_duplicates()
        return self

    def refuse_duplicates(self) -> None:
        if set(self.tags) <= {*self._needed, *self.by}:
            return  # The table does not name its folds, so it cannot be checked.
        others = [name for name in ("model", "part", "metric") if name in self.table]
        if (repeated := self.table.duplicated([*self.tags, *others]).to_numpy()).any():
            example = key_at(self.table, self.tags, int(repeated.argmax()))
            raise SplitError(
                f"{repeated.sum():,} score(s) duplicate a fold, such as that{show_group(example)}, "
                "and would count as new evidence. Drop them or, if they are different folds, tell "
                "them apart with a tag, such as fold.tagged(seed=seed)."
            )

    def groups(self, across_models: bool = False) -> Iterator[tuple[dict[Any, Any], Array]]:
        """The key and the rows of each result."""
        if not across_models:
            return row_groups(self.table, self.keys)
        self._average_unshared_runs()
        return row_groups(self.table, [name for name in self.keys if name != "model"])

    def _average_unshared_runs(self) -> None:
        """If only some models have a tag, such as a seed, pair their means over it."""
        models = group_numbers(self.table, ["model"])
        unshared = [
            name
            for name in self.tags
            if name not in (*self.keys, *self._needed)
            and 0 < np.count_nonzero(np.bincount(models, self.table[name].notna())) <= models.max()
        ]
        if not unshared:
            return
        tags = [name for name in self.tags if name not in unshared]
        runs = group_numbers(self.table, as_names([*tags, *self.keys]))
        test_sets = np.array([record.rows or record.ids or "" for record in self._stated])
        if all(test_sets) and not varies_within(test_sets, runs).any():
            values = self.table["value"].to_numpy()
            first = first_rows(runs)
            # A run without a value leaves the mean without one, and its note says why.
            first[runs[np.isnan(values)]] = np.flatnonzero(np.isnan(values))
            means = np.bincount(runs, values) / np.bincount(runs)
            self.table = self.table.take(first).reset_index(drop=True).assign(value=means)
            self.tags, self._stated = tags, [self._stated[row] for row in first]

    @cached_property
    def _folds(self) -> Array:
        """A number that the scores of one fold and metric share."""
        return np.asarray(group_numbers(self.table, [*self.tags, *{"metric"} & {*self.table}]))

    @cached_property
    def _records(self) -> list[PartRecord]:
        """Each score's record. A blank one is taken from another model on the same fold."""
        stated = list(zip(self._folds.tolist(), self._stated, strict=True))
        of_fold = {fold: r for fold, r in stated if r.rows and r.kind and self.tags}
        records = [r if r.rows and r.kind else of_fold.get(fold, r) for fold, r in stated]
        if "metric" in self.table and not all(record.version for record in records):
            for key, rows in row_groups(self.table, ["metric"]):
                values = self._numbers[0][rows]
                named = cache(partial(stored.facts_of, key["metric"], values=values))
                for row in (row for row in rows.tolist() if not records[row].version):
                    records[row] = records[row]._replace(metric=named(records[row].metric))
        return records

    @cached_property
    def _numbers(self) -> list[Array]:
        return [optional_numbers(self.table, name) for name in ("value", "n_train", "n_scored")]

    @cached_property
    def _notes(self) -> Array:
        """An unexplained NaN, on a fold where another model has a score, counts as a failure."""
        texts = notes_in(self.table)
        if (missing := np.isnan(self._numbers[0])).any() and self.tags:
            gaps = missing & (np.bincount(self._folds, ~missing)[self._folds] > 0)
            gaps[gaps] = [not text.startswith(("undefined: ", "failed: ")) for text in texts[gaps]]
            texts[gaps] = "failed: its score is NaN where another model has one"
        return texts

    def scores(self, rows: Array, kind: str | None = None) -> Evidence:
        """The scores in these rows, under this kind of design or else the table's own."""
        records = [self._records[row] for row in rows]
        stated = stated_kind(records)
        chosen = kind or stated or "unknown"
        if chosen != "unknown" and all(r.rows and (r.units or chosen in _RANDOM) for r in records):
            stacked = self._stacked_data_sets(rows, records)
            return self._evidence(rows, records, chosen, stated, stacked)

        # The records do not say enough, so the tags must.
        tags = self.table[self.tags].take(rows)
        stated = stated or stored.implied_kind(tags)
        kind, withheld = kind or (None if is_partly_stated(records) else stated), None
        if kind is None or kind == "unknown":
            withheld = _UNKNOWN_DESIGN if kind else _NO_DESIGN
        elif kind in _RANDOM:
            withheld = _doubtful_tag(tags, [record.ids for record in records])
        elif units := stored.units_in(tags, kind):
            records = [r._replace(units=u) for r, u in zip(records, units, strict=True)]
        else:
            cause = f"The design is {kind!r}, but nothing says what each fold held out."
            withheld = cause, _NEEDS.get(kind, "Pass the table through attach_folds.")
            kind = None
        return self._evidence(rows, records, kind or "unknown", stated, withheld)

    def _stacked_data_sets(self, rows: Array, records: list[PartRecord]) -> Reason | None:
        """A column of the user's under each of whose values another frame was split repeatedly."""
        if len({record.frame for record in records} - {None}) < 2:
            return None
        frames, test_sets = (numbered([getattr(r, f) for r in records]) for f in ("frame", "rows"))
        known = [*named_like(self.tags, *TAGS), *self._needed]
        for name in (name for name in self.tags if name not in known):
            values = np.asarray(group_numbers(self.table.take(rows), [name]))
            if not varies_within(frames, values).any() and varies_within(test_sets, values).any():
                return (
                    f"Column {name!r} tells different data sets apart, and the folds of one are no "
                    "evidence about another.",
                    f"Pass by={name!r} or, to rank or compare models over them, datasets={name!r}.",
                )
        return None

    def _evidence(
        self,
        rows: Array,
        records: list[PartRecord],
        kind: str,
        stated: str | None,
        withheld: Reason | None = None,
    ) -> Evidence:
        values, n_train, n_scored = (column[rows] for column in self._numbers)
        scores = Evidence.of_fits(values, records, n_train, n_scored, kind, stated)
        repeats, notes = scores.repeats, self._notes[rows]
        if kind not in ("time", "bootstrap") and not all(record.version for record in records):
            sketches, tags = [record.sketch for record in records], self.table[self.tags].take(rows)
            repeats = stored.find_repeats(scores.units, sketches, tags)
        failed = next((note for note in notes if note.startswith("failed: ")), None)
        return attrs.evolve(
            scores,
            repeats=repeats,
            notes=notes,
            withheld=withheld,
            failure=failure_of(failed) if failed else None,
            pairs=self._pairs.get(self._key(rows[0])) if self._pairs else None,
        )

    def _key(self, row: int) -> tuple[str, ...]:
        return tuple(map(str, key_at(self.table, self.keys, row).values()))

    @cached_property
    def _pairs(self) -> dict[tuple[str, ...], Evidence]:
        """For each group, the scores of its pair folds, in one order for every model."""
        if self._pair_rows is None:
            return {}
        table, pairs = ScoreTable(self._pair_rows, None, self.by), {}
        for _, rows in table.groups():
            records = [table._records[row] for row in rows]
            keys = [(str(r.partition), r.block or 0, r.without or 0) for r in records]
            order = sorted(range(len(rows)), key=keys.__getitem__)
            pairs[table._key(rows[0])] = table.scores(rows[order])
        return pairs

    def by_source(self, rows: Array, source: Hashable) -> Evidence:
        """The scores of these rows, with the values of a column as their sources."""
        table, divides, scores = self.table.take(rows), source in self.subgroups, self.scores(rows)
        agrees = np.array_equal(encode_sources(table[source], quiet=True).codes, scores.units)
        if scores.kind == "sources" and (agrees or source == HELD_OUT) and not divides:
            return scores  # The design knows more about them.
        sources = stored.sources_in(table, source, alone=divides)
        named = zip(scores.records, sources, strict=True)
        records = [record._replace(within=None, units=(unit,)) for record, unit in named]
        return attrs.evolve(self._evidence(rows, records, "sources", scores.stated), pairs=None)

    def name_sources(self, source: Any) -> None:
        """Make sure of the column of sources. The design can stand in for `held_out`."""
        self._needed.append(source)
        if source in self.table:
            return
        if source != HELD_OUT or kinds_of(self._records) != {"sources"}:
            raise missing_column(source, self.table.columns)
        sources = self.scores(np.arange(len(self.table))).units
        # A tag that tells the same sources apart gives them their names.
        alike = (t for t in self.tags if np.array_equal(group_numbers(self.table, [t]), sources))
        tag = next(alike, None)
        self.table = self.table.assign(**{source: sources if tag is None else self.table[tag]})

    def models(self, rows: Array | None = None) -> list[Any]:
        column = self.table["model"]
        return list((column if rows is None else column.take(rows)).unique().tolist())

    def aligned(self, rows: Array, models: Sequence[Any]) -> list[Array]:
        """Of these rows, each model's, in one order of folds. Unpaired scores are refused."""
        if not self.tags and not self._is_ours:
            raise SplitError("Nothing says which scores share a fold. Add a column such as 'fold'.")
        rows = rows[np.argsort(self._folds[rows], kind="stable")]
        places = pd.Index(models, dtype=object).get_indexer(
            pd.Index(self.table["model"].take(rows))
        )
        sides = [rows[places == place] for place in range(len(models))]
        for model, side in zip(models[1:], sides[1:], strict=True):
            self._refuse_unpaired(sides[0], side, models[0], model)
        return sides

    def _refuse_unpaired(self, first: Array, second: Array, a: Hashable, b: Hashable) -> None:
        folds, both = self._folds, np.concatenate([first, second])
        n_a, n_b = (np.bincount(folds[side], minlength=folds.max() + 1) for side in (first, second))
        if len(unpaired := both[((n_a != 1) | (n_b != 1))[folds[both]]]):
            names = [*self.tags, *{"metric"} & {*self.table}]
            raise SplitError(
                f"{len(unpaired):,} score(s) are unpaired or duplicated, such as that"
                f"{show_group(key_at(self.table, names, unpaired.min()))}. Each fold needs one "
                f"score from {a!r} and one from {b!r}. Folds are told apart by "
                f"{show_some(self.tags)}; drop any of those that is not a tag. If only one model "
                "has several runs of a fold, average them first."
            )
        sizes, records = self._numbers[2], self._records
        pairs = ((records[i], records[j]) for i, j in zip(first, second, strict=True))
        other_rows = any(x.scored_other_rows(y) for x, y in pairs)
        if other_rows or not np.array_equal(sizes[first], sizes[second], equal_nan=True):
            raise SplitError(
                f"{a!r} and {b!r} were scored on different rows under the same tags, so their "
                "folds are unpaired. Score both on the same folds."
            )


def _doubtful_tag(tags: pd.DataFrame, ids: list[str | None]) -> Reason | None:
    """Each score of random folds counts as a new test set, unless it has another's `ids`."""
    for name in tags.columns.tolist():
        if (count := n_values(tags[name])) > 1 and named_like([name], "seed") and not all(ids):
            return (
                f"Nothing says whether the values of {name!r} share their folds.",
                "If they do, average over them first. If each drew new folds, rename the column "
                "to 'repeat'. Or pass the table through attach_folds.",
            )
        if not 1 < count < len(tags) or named_like([name], *TAGS):
            continue
        if not all(ids) or not varies_within(group_numbers(tags, [name]), numbered(ids)).any():
            return (
                f"Column {name!r} could tell different data sets or experiments apart.",
                f"If it does, pass by={name!r}. If it numbers folds or repeats, rename it to "
                "'fold' or 'repeat'. Otherwise drop it.",
            )
    return None

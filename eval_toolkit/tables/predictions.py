"""Reading a prediction table, whoever made it and however it was saved."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import (
    Array,
    check_weights,
    encode_sources,
    factorize,
    first_rows,
    missing_column,
    narrow,
    plain,
    read_numbers,
    warn_of_lookalikes,
)
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.frames import group_numbers, show_group
from eval_toolkit.core.labels import distinct
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.inputs import MetricInput, Target, UndefinedError
from eval_toolkit.tables.keys import key_at, n_values, ranks_of, sorted_codes, varies_within
from eval_toolkit.tables.read import (
    pair_rows,
    read_frame,
    refuse_pooling,
    rows_of_part,
    with_defaults,
)
from eval_toolkit.tables.record import DesignColumns, PartRecord, kinds_of, read_records
from eval_toolkit.tables.responses import ResponseColumns, retyped
from eval_toolkit.tables.schema import (
    HELD_OUT,
    PREDICTION_KEYS,
    SETTING_TAGS,
    TAGS,
    WITH_REPLACEMENT,
    is_prediction_column,
    named_like,
)
from eval_toolkit.tables.values import as_label, meaning


class PredictionTable:
    """A checked prediction table, in which the role of every column is settled.

    Attributes:
        table: The predictions under a default index: those of `part`, or all if that is None.
        metrics: The metrics, bound to the table's labels.
        others: The columns that are not ours, and that no metric reads.
        tags: Those of them that are not known to be data.
        records: The distinct records of the parts, which `record_codes` numbers for each row.
        kinds: Their kinds of design. None stands for a blank.
        pairs: With the part `test`, the predictions of the folds that `leave_two_out` added.
    """

    def __init__(
        self,
        predictions: Any,
        metrics: Sequence[MetricSpec],
        *,
        part: str | None = None,
        needed: Sequence[Hashable] = (),
        pos_label: Any = None,
        weight_col: Hashable = None,
    ) -> None:
        data = [name for metric in metrics for name in metric.columns]
        named: list[Any] = [*needed, *data, *([] if weight_col is None else [weight_col])]
        whole = read_frame("predictions", predictions, names=named)
        table = retyped(whole if part is None else rows_of_part(whole, part))
        self.table = table = with_defaults(table, ["model", "part"])
        self.design = DesignColumns.of(table)
        self.record_codes, self.records = read_records(table)
        self.kinds = kinds_of(self.records)
        self.horizon = self._recorded("horizon", "Select the models of one.")
        self.columns = ResponseColumns(table, self.horizon is not None)
        for name in (name for name in named if name not in table):
            advice = " To carry a column along, pass keep= to CVScorer.predict." * (name != "row")
            raise SplitError(f"{missing_column(name, table.columns)}{advice}")

        self.y, (self.weight_col, self.weights) = self.columns.y, self._read_weights(weight_col)
        ours = (*data, self.weight_col)
        self.others = [c for c in table.columns.tolist() if not self.is_ours(c) and c not in ours]
        kept = {name for record in self.records for name in record.kept}
        self.tags = [name for name in self.others if str(name) not in kept]
        self._codes_of = cache(lambda name: narrow(group_numbers(self.table, [name])))
        self.fit_tags = cache(self._find_fit_tags)
        labels, weighted = [self.y, *self.columns.named_classes()], self.weights is not None
        positive = self._read_positive(pos_label)
        self.target = Target(labels, positive, weighted, self._class_order, self.horizon)
        self.metrics = [metric.bind(self.target) for metric in metrics]
        self.pairs: PredictionTable | None = None
        if part == "test" and (pairs := pair_rows(whole)) is not None:
            self.pairs = PredictionTable(
                pairs, metrics, pos_label=self.target.pos_label, weight_col=self.weight_col
            )

    def _recorded(self, name: str, remedy: str, default: Any = "") -> Any:
        """The argument that the scorer was given. Predictions from elsewhere follow it too."""
        given = {getattr(record, name) for record in self.records} - {None}
        if len({meaning(value or default) for value in given}) > 1:
            argument = {"weights": "weight_col", "positive": "pos_label"}.get(name, name)
            raise SplitError(
                f"The table stacks predictions that were made with different values of {argument}: "
                f"{show_some(value or None for value in sorted(given))}. {remedy}"
            )
        return max(given, default=None) or None

    def _read_positive(self, label: Any) -> Any:
        if label is None:
            default = "" if self.columns.label_names or not self.is_binary else "1"
            label = self._recorded("positive", "Pass the one to use as pos_label=.", default)
        is_name = isinstance(label, str) and not self.columns.label_names
        return as_label(label, self.columns.classes) if is_name else label

    def _read_weights(self, name: Hashable) -> tuple[Hashable, Array | None]:
        remedy = "Pass the weights to use as weight_col=, or a column of ones for none."
        if name is None:
            if (recorded := self._recorded("weights", remedy)) is None:
                return None, None
            if (name := next((c for c in self.table if str(c) == recorded), None)) is None:
                raise SplitError(
                    f"The table has lost its weights, the column {recorded!r}. {remedy}"
                )
        weights = read_numbers(self.table[name], "weights")
        if np.isnan(weights).any() and "row" in self.table:
            # Predictions that were stacked on weighted ones take the weights of the same rows.
            of_row = pd.Series(weights).groupby(self.row_ids).transform("first").to_numpy()
            weights = np.where(np.isnan(weights), of_row, weights)
        return name, check_weights(weights, name)

    def _class_order(self) -> list[Any]:
        if declared := next((r.classes for r in self.records if r.classes), ()):
            return [as_label(name, self.columns.classes) for name in declared]
        return distinct(self.y, *self.columns.named_classes())

    def is_ours(self, name: Hashable) -> bool:
        several = bool(self.columns.label_names)
        return is_prediction_column(name, several) or name in (*self.design, *self.columns.names)

    @cached_property
    def is_binary(self) -> bool:
        return not self.columns.label_names and len(pd.unique(self.y)) == 2

    @property
    def has_records(self) -> bool:
        return any(record.rows for record in self.records)

    def records_in(self, rows: Array) -> list[PartRecord]:
        """The distinct records of these rows."""
        return [self.records[code] for code in np.flatnonzero(np.bincount(self.record_codes[rows]))]

    def grouping_columns(self, by: list[Any]) -> list[Any]:
        """`by` without `model` and `part`. From here on, a source among them has one spelling."""
        names = [name for name in by if name not in ("model", "part")]
        if stray := list(filter(self.is_ours, names)):
            raise SplitError(f"by names {stray[0]!r}, which is not a tag. Copy it to a new column.")
        sources = {name for record in self.records for name in record.columns}
        for name in (name for name in names if self.table[name].dtype.kind in "OU"):
            column, spellings = self.table[name], factorize(self.table[name]).values
            if name not in (*sources, HELD_OUT) or column.hasnans:
                warn_of_lookalikes(name, spellings)
                continue
            merged = encode_sources(column, quiet=name in sources)
            if len(merged.values) < len(spellings):
                respelt = pd.Series(merged.values).to_numpy()[merged.codes]
                self.table = self.table.assign(**{name: respelt})
        return names

    @cached_property
    def failures(self) -> tuple[Array, list[str]]:
        """Each row's number in a list of notes, which are empty unless the model failed."""
        if "note" not in self.table:
            return np.zeros(len(self.table), np.int8), [""]
        codes, notes = pd.factorize(self.table["note"], use_na_sentinel=False)
        return codes, [note if str(note).startswith("failed: ") else "" for note in notes]

    def failure_in(self, rows: Array) -> str:
        """The note of a fit that failed among these rows, or an empty one."""
        codes, notes = self.failures
        return str(max(notes[code] for code in np.unique(codes[rows]))) if any(notes) else ""

    def inputs(self, metric: MetricSpec, rows: Array) -> MetricInput | str:
        """What the metric is given for these rows, or the note that says why it has no value."""
        if failure := self.failure_in(rows):
            return failure
        responses = self.columns.responses(rows, self.records[self.record_codes[rows[0]]].float32)
        try:
            response = responses.get(metric.response)
        except UndefinedError as reason:
            return f"undefined: {reason}"
        weights = None if self.weights is None else self.weights[rows]
        columns = {name: self._data_column(name, rows) for name in metric.columns}
        return MetricInput(self.y[rows], response, weights, self.target, columns)

    def _data_column(self, name: Hashable, rows: Array) -> Array:
        column = plain(self.table[name].take(rows))
        numbers = pd.to_numeric(column, errors="coerce") if column.dtype.kind == "O" else column
        return (numbers if numbers.count() == column.count() else column).to_numpy()

    @cached_property
    def row_ids(self) -> Array:
        """One number for each row of data, however often it was predicted.

        The numbers follow `row`, so that shuffling the table changes nothing. Without that
        column or another ID, each model is taken to predict the same rows in the same order.
        """
        table = self.table
        if "row" in table:
            ids, frames = ranks_of(table["row"]), [record.frame or "" for record in self.records]
            if len({*frames} - {""}) < 2:  # A blank cell is no other frame.
                return ids
            return sorted_codes([ids, ranks_of(pd.Series(frames))[self.record_codes]], len(ids))
        if (runs := self.cells([])).any():
            for name in (name for name in self.others if name not in ("index", "level_0")):
                in_every_run = n_values(table[name]) * (runs.max() + 1) == len(table)
                if in_every_run and self.cells([name]).max() + 1 == len(table):
                    return ranks_of(table[name])
            return table.groupby(runs).cumcount().to_numpy()
        content = [c for c in table.columns if self.is_ours(c) and c not in PREDICTION_KEYS]
        keys = [ranks_of(table[name]) for name in content]
        return np.argsort(np.lexsort(keys if self.weights is None else [*keys, self.weights]))

    @cached_property
    def test_sets(self) -> Array:
        """For each prediction, the rank of its part's partition and digest."""
        keys = [f"{record.partition} {record.rows}" for record in self.records]
        return np.asarray(np.unique(keys, return_inverse=True)[1][self.record_codes])

    @cached_property
    def undocumented(self) -> list[Any]:
        """The tags whose names mean nothing, fewest values first. IDs and measurements are out."""
        others = [name for name in self.tags if not named_like([name], *TAGS)]
        counts = {name: n_values(self.table[name]) for name in others}
        most = int(np.bincount(self.cells([])).max())
        return sorted(
            (name for name in others if counts[name] < max(most, 2)), key=counts.__getitem__
        )

    def cells(self, names: list[Any], *codes: Array) -> Array:
        """Numbers each combination of model, part, these columns and these codes."""
        return sorted_codes([*map(self._codes_of, ["model", "part", *names]), *codes], len(self.y))

    def _find_fit_tags(self, by: tuple[Any, ...]) -> list[Any]:
        """The columns that tell one fit from another within a group.

        They have a documented name, or are needed to tell two predictions of one row apart.
        """
        tags = [name for name in named_like(self.tags, *TAGS) if name not in by]
        refuse_pooling(self.table, ["model", *by], named_like(tags, *SETTING_TAGS))
        if "row" in self.table:
            tags += self._separating([*by, *tags])
            self._refuse_repeated_rows([*by], tags)
        return tags

    def _separating(self, known: list[Any]) -> list[Any]:
        needed = [name for name in self.undocumented if name not in known]
        most = self.cells([*known, *needed], self.row_ids).max() if needed else 0
        for name in needed[::-1]:
            fewer = [other for other in needed if other != name]
            if self.cells([*known, *fewer], self.row_ids).max() == most:
                needed = fewer
        return needed

    def _refuse_repeated_rows(self, by: list[Any], tags: list[Any]) -> None:
        """A row that one fit predicts twice, or that is tried again, would gain weight."""
        table = self.table
        runs = self.cells([*by, *named_like(tags, "cutoff")])
        if (rows := sorted_codes([runs, self.row_ids], len(table))).max() + 1 == len(table):
            return
        fits = self.cells([*by, *tags], self.test_sets)
        drawn = table["part"].isin(["train"]).to_numpy() | (self.kinds <= WITH_REPLACEMENT)
        cells = sorted_codes([fits, self.row_ids], len(table))
        if (twice := (first_rows(cells)[cells] != np.arange(len(table))) & ~drawn).any():
            raise SplitError(
                f"{twice.sum():,} prediction(s) repeat a value of 'row' within one fit, such as "
                f"{show_some(table['row'][twice].unique()[:3].tolist())}. Drop them if they are "
                "copies, add a column 'seed' if they are other runs, or give each row its own ID."
            )
        if self.has_records or drawn.any():
            return
        sizes, first, largest = np.bincount(fits), first_rows(fits), np.empty_like(rows)
        by_size = np.argsort(sizes[fits], kind="stable")
        largest[rows[by_size]] = fits[by_size]  # The largest fit that predicted each row.
        inside = ~varies_within(largest[rows], fits) & (sizes[largest[rows[first]]] > sizes)
        if inside.any():
            raise SplitError(
                f"The predictions{show_group(key_at(table, tags, first[inside.argmax()]))} are of "
                "only some of the rows of another run, as after retrying failures, and would bias "
                "the score. Keep one run, or name the column that tells them apart in by=. If the "
                "values of 'row' start again in each group, give each row its own ID."
            )


@contextmanager
def blaming_the_table(name: str, key: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except SplitError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise SplitError(
            f"Cannot compute {name!r}{show_group(key)}: {error}. "
            "Check the columns y_pred (for predict), proba_<class> and decision."
        ) from error

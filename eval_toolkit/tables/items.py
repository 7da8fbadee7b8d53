"""Reading and checking a table with one score for each model and item."""

import contextlib
import math
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import as_names
from eval_toolkit.core.columns import (
    Array,
    Bounds,
    Coded,
    combine,
    encode,
    encode_sources,
    factorize,
    first_rows,
    missing_column,
)
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.frames import group_numbers, show_group
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.metrics.resolve import facts_by_name
from eval_toolkit.tables.keys import (
    count_distinct,
    key_at,
    ranks_of,
    row_groups,
    varies_within,
)
from eval_toolkit.tables.read import read_frame, refuse_pooling, without_pairs
from eval_toolkit.tables.record import PartRecord, read_records
from eval_toolkit.tables.schema import FOLD_TAGS, SCORES, Y_TRUE, named_like
from eval_toolkit.tables.values import as_floats

_LARGEST = 1e100  # The cube of a score must fit in a float.
_ROUNDING = 1e-6  # A score computed in 32-bit floats may pass its bound by this much.
_MISSING = (
    "Leaving them out would flatter a model that fails on hard items. Score each as a failure, or "
    "drop the item for all models."
)


class ItemGroup(NamedTuple):
    """The scores of one metric and `by` group, in which all models saw the same items.

    Attributes:
        scores: The mean of the samples, with a row for each model and a column for each item.
        tasks: Each item's task. The items are sorted by task, and then by cluster.
        clusters: Each item's cluster. An ID that recurs in another task keeps its number.
    """

    key: dict[Any, Any]
    facts: MetricFacts
    models: list[Any]
    scores: Array
    tasks: Array
    clusters: Array


class ItemTable:
    """A table of item scores, with the role of every column settled.

    Attributes:
        keys: The columns that the result has a row for: `model`, `metric` and those of `by`.
        models: The models in order of appearance, or [None] if the table names none.
    """

    def __init__(
        self,
        items: pd.DataFrame,
        *,
        value: Hashable,
        item: Hashable,
        cluster: Hashable,
        across: Hashable,
        sample: list[Any],
        by: list[Any],
    ) -> None:
        self._value, self._item, self._across, self._by = value, item, across, by
        self._cluster = cluster
        self._roles = [item, *(name for name in (cluster, across) if name is not None)]
        if not all(isinstance(name, Hashable) for name in (value, *self._roles)):
            raise SplitError(
                "value, item, cluster and across each name one column. To use several, join them "
                "into one column first."
            )
        table = read_frame("items", items, [*self._roles, *sample, *by], [value, "sample"])
        self._table = table = without_pairs(table)
        self._check_columns()
        usual_keys = [n for n in ("model", "metric") if n in table and n not in self._roles]
        self.keys = as_names([*(name for name in usual_keys if name != value), *by])
        if "part" not in (value, *self._roles):
            refuse_pooling(table, by, ["part"])

        models = self._labels("model" if "model" in self.keys else None)
        self.models, self._model_codes = models.values, models.codes
        self._metric_codes = self._labels("metric" if "metric" in self.keys else None).codes
        self._task_codes = self._labels(across, are_sources=True).codes
        item_ids = self._labels(item).codes
        self._item_codes = item_ids if across is None else combine([self._task_codes, item_ids])
        self._cluster_ids = item_ids if cluster is None else self._labels(cluster, True).codes
        self._values = self._read_values()

        self._record_codes, self._records = read_records(table)
        self._is_scored = any(record != PartRecord(kind=record.kind) for record in self._records)
        if any(record.rows and not record.by for record in self._records) and "n_train" in table:
            raise SplitError(
                f"These are scores of whole folds, and {item!r} is not a subgroup within them. "
                "Folds share training data, so they are not items. Use summarize_scores."
            )
        folds = named_like(table, *FOLD_TAGS, "repeat", "seed") if self._is_scored else []
        self._sample = as_names([*sample, *(n for n in ("sample", "seed") if n in table), *folds])

    def _check_columns(self) -> None:
        table = self._table
        if self._value not in table:
            remedy = (
                "This is a prediction table: score it with score_predictions(..., by=) first."
                if Y_TRUE in table
                else "Pass the column of scores as value=. If each model has its own column, "
                "reshape the table with melt(..., var_name='model')."
            )
            raise SplitError(f"{missing_column(self._value, table.columns)} {remedy}")
        if self._value in (*self._roles, *self._by):
            raise SplitError(
                f"Column {self._value!r} holds the scores, so it cannot also be item, cluster, "
                "across or by. Name another column."
            )

    def _describe(self, row: Any, with_model: bool = True) -> str:
        """Such as "item=3 of model='a', task='algebra'"."""
        names = [*self.keys, *([] if self._across is None else [self._across])]
        key = key_at(self._table, (name for name in names if with_model or name != "model"), row)
        return show_group(key_at(self._table, [self._item], row))[4:] + show_group(key)

    def _labels(self, name: Hashable, are_sources: bool = False) -> Coded:
        if name is None:
            return Coded(np.zeros(len(self._table), dtype=np.intp), [None])
        coded = encode(self._table[name], warn_alike=False, remedy="Fill them in, or drop them.")
        return encode_sources(self._table[name]) if are_sources else coded

    def _read_values(self) -> Array:
        column = self._table[self._value]
        values = as_floats(column)
        if not len(rows := np.flatnonzero(~(np.abs(values) < _LARGEST))):
            return values
        if len(unreadable := rows[(texts := factorize(column.iloc[rows])).codes >= 0]):
            raise SplitError(
                f"Column {self._value!r} must hold booleans or numbers below {_LARGEST:g}, but has "
                f"{len(unreadable):,} other value(s), such as {show(texts.values[0])} for "
                f"{self._describe(unreadable[0])}. Correct or convert them."
            )
        raise SplitError(
            f"Column {self._value!r} has {len(rows):,} missing score(s), such as for "
            f"{self._describe(rows[0])}. {_MISSING}"
        )

    def _scale(self, rows: Array, bounds: Bounds | None) -> MetricFacts:
        """Those of the metric in these rows. Scores outside the bounds are refused."""
        values, facts = (
            self._values[rows],
            self._records[int(self._record_codes[rows].max())].metric,
        )
        if facts == MetricFacts() and "metric" in self.keys:
            facts = facts_by_name(self._table["metric"].iloc[rows[0]]) or facts
        if bounds is None and (bounds := facts.bounds) is None:
            is_share = values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING
            bounds = (0.0, 1.0) if is_share else (-math.inf, math.inf)
        elif bounds is facts.bounds and bounds[1] == 1:
            is_percent = 2 * np.sum(values > 1 + _ROUNDING) > np.sum(values > 0)
            bounds = (100 * bounds[0], 100.0) if is_percent else bounds
        low, high = bounds + _ROUNDING * np.maximum(1, np.abs(bounds)) * [-1, 1]
        if len(outside := rows[(values < low) | (values > high)]):
            raise SplitError(
                f"Column {self._value!r} has {len(outside):,} score(s) outside the bounds "
                f"{bounds}, such as {self._values[outside[0]]:g} for "
                f"{self._describe(outside[0])}. Correct the scores, or pass other bounds."
            )
        return facts._replace(bounds=bounds)

    def _setting(self, rows: Array, samples: Array) -> Hashable:
        """A column in which two or more values each occur in nearly all of these samples."""
        samples, measured = pd.factorize(samples)[0], SCORES if self._is_scored else [self._value]
        for name in self._table.columns.drop([*self._roles, *measured], errors="ignore"):
            with contextlib.suppress(SplitError):  # Lists and dictionaries are not settings.
                codes = factorize(self._table[name].take(rows)).codes
                n_samples = count_distinct(samples, codes + 1)
                if np.count_nonzero(n_samples >= 0.9 * (samples.max() + 1)) > 1:
                    return name
        return None

    def _refuse_unlike_rows(self, rows: Array, cells: Array) -> None:
        """The rows of one model and item are averaged, which is right only if they are samples."""
        numbers = group_numbers(self._table[self._sample].take(rows), self._sample)
        samples = combine([cells, numbers])
        if not varies_within(self._values[rows], samples).any():
            return
        repeats = np.bincount(samples)[samples] > 1
        if (name := self._setting(rows[repeats], samples[repeats])) is not None:
            raise SplitError(
                f"Items such as {self._describe(rows[repeats][0])} have a row for several values "
                f"of {name!r}. If those are systems or settings, pass by={name!r}. If they are "
                f"tasks whose IDs start again, pass across={name!r}. If they number the samples "
                f"or versions of an item, pass sample={name!r}."
            )
        runs = combine([self._model_codes[rows], self._task_codes[rows]])
        if len(uneven := rows[varies_within(repeats, runs)[runs] & repeats]):
            raise SplitError(
                f"Only some items have several rows, such as {self._describe(uneven[0])}, and no "
                "column says why. If failures were tried again, their mean is too high: keep the "
                "first tries. If the IDs start again in each task, pass across= or by=. If the "
                "rows are samples, pass the column that numbers them as sample=."
            )

    def _refuse_retries(self, rows: Array, cells: Array, n_samples: Array) -> None:
        """Numbered samples are biased too, if only the items that first failed got more."""
        order = np.argsort(ranks_of(self._table[self._sample[0]].take(rows)), kind="stable")
        firsts = rows[order][first_rows(cells[order])].reshape(n_samples.shape)
        for of_model, retried in zip(firsts, n_samples > 1, strict=True):
            failed = self._values[of_model] == self._values[of_model].min()
            if failed[retried].all() and failed.mean() ** retried.sum() < 1e-4:
                raise SplitError(
                    "Only items whose first sample failed have further samples, such as "
                    f"{self._describe(of_model[retried][0])}, so their mean is too high. Keep the "
                    f"rows with the first value of {self._sample[0]!r}."
                )

    def _refuse_absent_items(self, rows: Array, models: Array, items: Array) -> None:
        n_items, n_seen = items.max() + 1, count_distinct(items, models)
        of_model = models == n_seen.argmin()
        absent = rows[~np.isin(items, items[of_model])][0]
        raise SplitError(
            f"{show(self.models[self._model_codes[rows[of_model][0]]])} has no score for "
            f"{n_items - n_seen.min():,} of the {n_items:,} items, such as "
            f"{self._describe(absent, with_model=False)}. {_MISSING} If the models were meant to "
            "see different items, add 'model' to by=."
        )

    def _scores(self, rows: Array, bounds: Any) -> tuple[list[Any], Array, Array, Array]:
        """The models, their scores, and the items' tasks and clusters."""
        models, model_codes = pd.factorize(self._model_codes[rows])
        items = pd.factorize(self._item_codes[rows])[0]
        split = varies_within(self._cluster_ids[rows], items)
        if split.any():
            raise SplitError(
                f"Some items are in several clusters of {self._cluster!r}, such as "
                f"{self._describe(rows[split[items]][0], with_model=False)}. If the IDs start "
                "again in each task, name the tasks in across= or by=. If they start again in each "
                "cluster, join the two columns into one ID."
            )
        item_rows = rows[first_rows(items)]
        tasks, clusters = self._task_codes[item_rows], self._cluster_ids[item_rows]
        order, n_cells = np.lexsort([clusters, tasks]), len(model_codes) * len(item_rows)
        cells = models * len(item_rows) + np.argsort(order)[items]
        if n_cells > len(rows) or not (n_samples := np.bincount(cells, minlength=n_cells)).all():
            self._refuse_absent_items(rows, models, items)
        counts = n_samples.reshape(len(model_codes), -1)
        if n_cells < len(rows):
            self._refuse_unlike_rows(rows, cells)
        if self._sample and not self._is_scored and counts.min() == 1 < counts.max():
            self._refuse_retries(rows, cells, counts)
        means = np.bincount(cells, self._values[rows]).reshape(counts.shape) / counts
        names = [self.models[code] for code in model_codes]
        return names, np.clip(means, *bounds), tasks[order], clusters[order]

    def groups(self, bounds: Bounds | None) -> Iterator[ItemGroup]:
        """Each metric and `by` group. Unless `bounds` is given, each metric has its own."""
        metrics = row_groups(self._table, [name for name in self.keys if name == "metric"])
        scales = [self._scale(rows, bounds) for _, rows in metrics]
        names = [name for name in self.keys if name != "model" or name in self._by]
        for key, rows in row_groups(self._table, names):
            facts = scales[self._metric_codes[rows[0]]]
            yield ItemGroup(key, facts, *self._scores(rows, facts.bounds))

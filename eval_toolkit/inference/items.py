"""Error bars, paired differences and ranks for a benchmark of fixed models."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import as_names, check_bounds, check_choice, check_probability
from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.frames import show_group
from eval_toolkit.inference.estimate import UNBOUNDED, Estimate
from eval_toolkit.inference.methods.combined import combined
from eval_toolkit.inference.methods.influence import WILSON
from eval_toolkit.inference.methods.means import mean_interval
from eval_toolkit.inference.results import Result, report
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats.item_pairs import TaskMeans, are_related, rank_intervals
from eval_toolkit.tables.items import ItemGroup, ItemTable
from eval_toolkit.tables.results import IntervalDetail
from eval_toolkit.tables.schema import INTERVAL, INTERVAL_DETAIL

MAX_RANKED_MODELS = 2000
_ITEMS = Step("item_means", "Repeated samples of an item were averaged first", role="estimate")
_TASKS = Step("fixed_tasks", "Tasks were weighted equally and treated as fixed", role="estimate")
_RANKS = Step(
    "holm_ranks",
    "The intervals for the ranks hold for all models at once. They come from paired t tests of all "
    "pairs of models, with Holm's (1979) adjustment",
)


def _obstacle(tasks: list[TaskMeans], unit: str) -> tuple[str, str] | None:
    """Why no model can have an interval, and the remedy."""
    if any(len(task.clusters) < 2 for task in tasks):
        return (
            f"It needs at least 2 {unit}{' in every task' * (len(tasks) > 1)}.",
            "Merge small tasks or groups. For a claim about new tasks, pass them as cluster= "
            "and not as across=.",
        )
    if len(tasks) > 1 and are_related(tasks):
        return (
            f"The scores of {unit} with the same ID in different tasks are related.",
            "If they are versions of one item, such as translations, pass that column as "
            "sample= and not as across=. Otherwise give each task IDs of its own.",
        )
    return None


class _Benchmark:
    """The results of one metric and `by` group."""

    def __init__(self, group: ItemGroup, clustered: bool, level: float) -> None:
        self._group, self._clustered, self._level = group, clustered, level
        self._unit = "clusters" if clustered else "items"
        ends = np.flatnonzero(np.diff(group.tasks, prepend=-1, append=-1))
        self._tasks = list(map(slice, ends[:-1], ends[1:]))
        self._means = [TaskMeans.of(group.scores[:, t], group.clusters[t]) for t in self._tasks]
        self._obstacle = _obstacle(self._means, self._unit)

    def _result(self, model: Any, scores: Array, baseline: Array | None = None) -> Result:
        group, n_tasks = self._group, len(self._tasks)
        of_tasks = [
            mean_interval(
                scores[task],
                self._level,
                bounds=group.facts.bounds or UNBOUNDED,
                clusters=group.clusters[task] if self._clustered else None,
                baseline=None if baseline is None else baseline[task],
            )
            for task in self._tasks
        ]
        estimate = of_tasks[0].after(_ITEMS)
        if n_tasks > 1:
            estimate = combined(of_tasks, [1 / n_tasks] * n_tasks).after(_ITEMS).after(_TASKS)
        if self._obstacle:
            estimate = Estimate(estimate.value, self._level).withhold(*self._obstacle)
        n_units = sum(len(task.clusters) for task in self._means)
        detail = IntervalDetail(unit=self._unit, n_units=n_units, metric=group.facts)
        if n_tasks == 1 and WILSON in estimate.steps:
            detail = detail._replace(proportion=True, n_trials=n_units)
        key = group.key if model is None else {"model": model, **group.key}
        return Result(key, estimate, detail, {"n": len(scores)})

    def scores(self) -> list[Result]:
        return list(map(self._result, self._group.models, self._group.scores))

    def ranked(self, greater_is_better: bool | None) -> list[Result]:
        results, known = self.scores(), self._group.facts.greater
        greater, note = greater_is_better if known is None else known, ""
        if len(results) > MAX_RANKED_MODELS:
            note = f"More than {MAX_RANKED_MODELS:,} models get no ranks. Rank a shortlist."
        elif greater is None:
            note = (
                "The models get no ranks, since nothing says whether higher scores are better. "
                "Pass greater_is_better=True, or False for a loss."
            )
        if note or self._obstacle:
            return [result._replace(estimate=result.estimate.noting(note)) for result in results]
        lows, highs = rank_intervals(self._means, 1 if greater else -1, self._level)
        return [
            Result(key, estimate.after(_RANKS), detail, {**n, "rank_low": low, "rank_high": high})
            for (key, estimate, detail, n), low, high in zip(results, lows, highs, strict=True)
        ]

    def differences(self, baseline: Hashable) -> Iterator[Result]:
        scores = dict(zip(self._group.models, self._group.scores, strict=True))
        if (reference := scores.pop(baseline, None)) is None or not scores:
            raise SplitError(
                f"The scores{show_group(self._group.key)} cannot be paired, because that needs "
                f"both {show(baseline)} and another model. Score them, or leave that group out."
            )
        for model, values in scores.items():
            result, sides = self._result(model, values, reference), (str(model), str(baseline))
            yield result._replace(detail=result.detail._replace(paired=True, compared=sides))


def summarize_items(
    items: pd.DataFrame,
    *,
    value: Hashable = "value",
    item: Hashable = "item",
    cluster: Hashable = None,
    across: Hashable = None,
    sample: Hashable = None,
    by: str | Iterable[str] = (),
    baseline: Hashable = None,
    bounds: tuple[float, float] | None = None,
    greater_is_better: bool | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """How well do fixed models do on new items like those of a benchmark?

    Use it when each item has a score of its own, such as a graded answer, a query's NDCG or a
    user's recall. An item's samples are averaged first. The intervals are those of
    `metric_interval`, clustered and paired as Miller (2024) advises. Nothing is trained, so nothing
    is corrected for shared training data.

    Args:
        items: One row for each model, item and sample. The columns `model` and `metric` are
            optional. A score table by subgroup, such as `score_predictions(..., by="user")`, is
            valid with `item="user"`.
        value: The column of scores, which are numbers or booleans.
        item: The column of item IDs. They may start again in each task or `by` group.
        cluster: A column of related items, such as the passage that several questions share.
        across: A column of tasks, which then weigh equally. The interval is for new items of these
            same tasks.
        sample: The column that numbers an item's samples. Columns called `sample` or `seed` need no
            naming. Once it tells an item's rows apart, all other columns are ignored.
        by: Columns to summarise within. With `"model"`, the models may have seen different items.
        baseline: A model's name. The other models are then reported as their paired difference
            from it.
        bounds: The lowest and highest possible score. By default they are those of the metric, if
            the table records it or its name is known, in shares or in percent. Otherwise they are
            (0, 1) if all of a metric's scores lie in that range.
        greater_is_better: The direction of the ranks, for a metric that is not known.
        level: The confidence level.

    Returns:
        One row per model, metric and `by` group, with `estimate, low, high, se, df`, the number of
        items `n`, `method` and `interval_detail`. A baseline adds `p_value`, which is not adjusted
        for the number of models. Otherwise several models add `rank_low` and `rank_high`, which
        hold the true ranks of all the group's models at once. Rank 1 is the best. There are no
        ranks without a direction, or for over 2,000 models.

    Raises:
        SplitError: If a score or an ID is missing, a score is out of bounds, an item is in several
            clusters, the models saw different items, or an item's rows are not all samples.

    Examples:
        >>> correct = {"small": [1] * 20 + [0] * 20, "large": [1] * 32 + [0] * 8}
        >>> items = pd.DataFrame(correct).reset_index(names="item").melt("item", var_name="model")
        >>> result = summarize_items(items, greater_is_better=True).round(2)
        >>> result[["model", "estimate", "low", "high", "n", "rank_low", "rank_high"]]
           model  estimate   low  high   n  rank_low  rank_high
        0  small       0.5  0.35  0.65  40         2          2
        1  large       0.8  0.65  0.90  40         1          1
        >>> summarize_items(items, baseline="small").round(2).loc[:, :"high"]
           model  estimate   low  high
        0  large       0.3  0.14  0.46
    """
    level, bounds = check_probability("level", level, 0.95), check_bounds(bounds)
    check_choice("greater_is_better", greater_is_better, (True, False, None))
    roles, by = {"value": value, "item": item, "cluster": cluster, "across": across}, as_names(by)
    table = ItemTable(items, **roles, sample=[] if sample is None else as_names(sample), by=by)
    if baseline is not None and (len(table.models) < 2 or baseline not in table.models):
        raise SplitError(
            f"baseline={show(baseline)} must be one of several models in the column 'model'. "
            f"The table has {show_some(name for name in table.models if name is not None)}."
        )

    results: list[Result] = []
    ranked = len(table.models) > 1 and baseline is None and "model" not in by
    groups = list(table.groups(bounds))
    directions = {group.facts.greater for group in groups}
    if greater_is_better is not None and directions == {not greater_is_better}:
        raise SplitError(
            f"greater_is_better={greater_is_better} contradicts the metric. Leave it out."
        )
    for group in groups:
        benchmark = _Benchmark(group, cluster is not None, level)
        if baseline is None:
            results += benchmark.ranked(greater_is_better) if ranked else benchmark.scores()
        else:
            results += benchmark.differences(baseline)
    model_order = {model: position for position, model in enumerate(table.models)}
    results.sort(key=lambda result: model_order[result.key.get("model")])
    tests = ["rank_low", "rank_high"] if ranked else [] if baseline is None else ["p_value"]
    return report(
        results, table.keys, [*INTERVAL, "se", "df", "n", "method", *tests, INTERVAL_DETAIL]
    )

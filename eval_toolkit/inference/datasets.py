"""Ranking and comparing models over many data sets, each of which counts once."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, encode, encode_sources
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.frames import group_numbers, show_group
from eval_toolkit.inference._candidates import direction
from eval_toolkit.inference.designs import comparable
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.inference.results import Result, report
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats.datasets import fewest_pairs, hodges_lehmann, signed_rank_test
from eval_toolkit.stats.estimates import holm
from eval_toolkit.stats.samples import differences, merge_ties
from eval_toolkit.tables.keys import row_groups
from eval_toolkit.tables.results import IntervalDetail
from eval_toolkit.tables.schema import DIFFERENCE, FOLD_TAGS, INTERVAL_DETAIL, UNDEFINED, named_like
from eval_toolkit.tables.scores import ScoreTable

MAX_DATASETS, MAX_MODELS = 5000, 300
_MEANS = Step("dataset_means", "Scores were averaged within each data set", role="estimate")
_FAILURES = Step(
    "dataset_failures",
    "A model that failed on a data set ranked last there, and lost to each other model by more "
    "than any observed difference",
    role="estimate",
)
_HODGES_LEHMANN = Step(
    "hodges_lehmann",
    "Wilcoxon's signed-rank test over the data sets, with the Hodges–Lehmann estimate",
    "Wilcoxon 1945; Hodges and Lehmann 1963",
    role="interval",
)
_ALL_PAIRS = Step(
    "wilcoxon_holm",
    "Every pair of models was compared by Wilcoxon's signed-rank test with Holm's adjustment, and "
    "a model was ruled out as the best if another was significantly better",
    "Holm 1979; Benavoli et al. 2016",
)


class _Means(NamedTuple):
    """`scores` has a row for each model and a column for each data set, with NaN for a failure."""

    key: dict[Any, Any]
    models: list[Any]
    scores: Array
    greater: bool | None
    detail: IntervalDetail

    def estimate(self, value: float, level: float) -> Estimate:
        estimate = Estimate(value, level).after(_MEANS)
        return estimate.after(_FAILURES) if np.isnan(self.scores).any() else estimate

    @property
    def sign(self) -> int:
        return direction(self.key, self.greater, None)

    def gaps(self, first: int, second: int) -> tuple[Array, float]:
        """The differences, and a size that only a failure's exceeds, even when it is averaged."""
        a, b = self.scores[[first, second]]
        gaps = np.nan_to_num(differences(a, b))
        gaps = np.sign(gaps) * merge_ties(np.abs(gaps))
        largest = float(np.abs(gaps).max()) or 1.0
        if (failures := 1.0 * np.isnan(b) - np.isnan(a)).any():
            gaps += self.sign * failures * 4 * largest
        return gaps, largest


def _dataset_means(table: pd.DataFrame, datasets: Hashable, models: list[Any]) -> Array:
    """A fold on which no model has a score is left out, and so is such a data set."""
    model = pd.Index(models, dtype=object).get_indexer(pd.Index(table["model"], dtype=object))
    encode(table[datasets], warn_alike=False, remedy="Fill them in, or drop those rows.")
    coded = encode_sources(table[datasets])
    if len(coded.values) > MAX_DATASETS or len(models) > MAX_MODELS:
        raise SplitError(
            f"There are {len(coded.values):,} data sets and {len(models):,} models, but the limits "
            f"are {MAX_DATASETS:,} and {MAX_MODELS:,}. Select some, or use summarize_items."
        )
    tags = [name for name in named_like(table, "repeat", *FOLD_TAGS) if name != datasets]
    runs = table.groupby([coded.codes, model]).cumcount()
    folds = group_numbers(table, tags) if tags else runs.to_numpy()
    values = table["value"].groupby([coded.codes, folds, model])
    counts = values.size().unstack(fill_value=0)
    is_absent = (counts == 0) & (counts.groupby(level=0).transform("sum") > 0)
    if len(absent := np.argwhere(is_absent.to_numpy())):
        fold, lacking = absent[0].tolist()
        raise SplitError(
            f"Model {show(models[lacking])} lacks folds of {datasets}="
            f"{show(coded.values[counts.index[fold][0]])} that another model has. Score all on the "
            "same folds. For a fit that failed, add a row whose value is NaN."
        )
    of_folds = values.mean().where(values.count() == values.size()).unstack().dropna(how="all")
    failed = of_folds.isna().groupby(level=0).any()
    return np.asarray(of_folds.groupby(level=0).mean().mask(failed)).T


def _groups(
    table: ScoreTable, datasets: Hashable, greater: bool | None, models: list[Any] | None = None
) -> Iterator[_Means]:
    if datasets in table.keys:
        raise SplitError(f"datasets={show(datasets)} cannot also be the model, metric or in by=.")
    for key, rows in row_groups(table.table, [name for name in table.keys if name != "model"]):
        present = table.models(rows)
        if len(present) < 2:
            raise SplitError(
                f"The scores{show_group(key)} are of one model, {show_some(present)}. Add others."
            )
        facts, values = table.scores(rows[:1]).facts, table.table["value"].to_numpy(copy=True)
        if facts.average == "macro":  # A random fold that lacks a class scores another quantity.
            for _, run in row_groups(table.table, [datasets, "model"], rows):
                values[run] = comparable(table.scores(run)).values
        frame = table.table.take(rows).assign(value=values[rows])
        scores = _dataset_means(frame, datasets, models or present)
        if not scores.size:
            raise SplitError(f"All the scores{show_group(key)} are undefined. Leave them out.")
        higher = facts.greater if greater is None else direction(key, facts.greater, greater) > 0
        detail = IntervalDetail(unit="data sets", n_units=scores.shape[1], metric=facts)
        yield _Means(key, models or present, scores, higher, detail)


def _ranking(means: _Means, level: float) -> Iterator[Result]:
    n_models, n = means.scores.shape
    failed = np.isnan(means.scores)
    merged = merge_ties(np.nan_to_num(-means.sign * means.scores).ravel()).reshape(n_models, n)
    mean_ranks = pd.DataFrame(np.where(failed, np.inf, merged)).rank().mean(axis=1)
    pairs = list(combinations(range(n_models), 2))
    statistics, p_values = np.transpose([signed_rank_test(means.gaps(*pair)[0]) for pair in pairs])
    adjusted = np.ones(n_models)
    for (a, b), statistic, p_value in zip(pairs, statistics, holm(p_values), strict=True):
        loser = b if means.sign * statistic > 0 else a
        adjusted[loser] = min(adjusted[loser], p_value)
    note = ""
    if n < (fewest := fewest_pairs((1 - level) / len(pairs))):
        note = (
            f"With {n} data set(s), none of {n_models} models can be ruled out, whatever their "
            f"scores. That takes at least {fewest} data sets. Add some, or rank fewer models."
        )
    ranks = mean_ranks.rank(method="min").astype(int).tolist()
    for i in sorted(range(n_models), key=lambda i: (ranks[i], str(means.models[i]))):
        estimate = means.estimate(means.scores[i].mean(), level).after(_ALL_PAIRS).noting(note)
        cells = {"mean_rank": mean_ranks[i], "rank": ranks[i], "p_adjusted": adjusted[i], "n": n}
        cells |= {"could_be_best": adjusted[i] > 1 - level, UNDEFINED: failed[i].sum()}
        yield Result({"model": means.models[i], **means.key}, estimate, means.detail, cells)


def _comparison(means: _Means, level: float) -> Result:
    gaps, largest = means.gaps(0, 1)
    value, low, high = (
        np.copysign(np.inf, end) if abs(end) > largest else end
        for end in hodges_lehmann(gaps, level)
    )
    estimate = attrs.evolve(means.estimate(value, level).after(_HODGES_LEHMANN), low=low, high=high)
    if not estimate.has_interval:
        estimate = estimate.withhold(
            f"With {len(gaps)} data set(s), no difference can be significant.",
            f"That takes at least {fewest_pairs(1 - level)} data sets. Add some.",
        )
    statistic, p_value = signed_rank_test(gaps)
    cells: dict[str, Any] = {"difference": value, "statistic": statistic, "p_value": p_value}
    n_failures = np.isnan(means.scores).any(axis=0).sum()
    cells |= {"ties": np.sum(gaps == 0), "n": len(gaps), UNDEFINED: n_failures}
    if means.greater is None:
        estimate = estimate.noting(
            "Wins and losses are not counted, since nothing says whether higher scores are better. "
            "Pass greater_is_better=True, or False for a loss."
        )
    else:
        cells |= {"wins": np.sum(means.sign * gaps > 0), "losses": np.sum(means.sign * gaps < 0)}
    detail = means.detail._replace(paired=True, compared=tuple(map(str, means.models)))
    return Result(means.key, estimate, detail, cells)


def rank_over_datasets(
    table: ScoreTable, datasets: Hashable, level: float, greater_is_better: bool | None
) -> pd.DataFrame:
    """`rank_models` with `datasets`."""
    groups = _groups(table, datasets, greater_is_better)
    results = (result for means in groups for result in _ranking(means, level))
    columns = ["estimate", "mean_rank", "rank", "p_adjusted", "could_be_best", "n", UNDEFINED]
    return report(results, table.keys, [*columns, INTERVAL_DETAIL], table.table)


def compare_over_datasets(
    table: ScoreTable,
    pair: Iterable[Hashable],
    datasets: Hashable,
    level: float,
    greater_is_better: bool | None,
) -> pd.DataFrame:
    """`compare_models` with `datasets`. The table holds only that pair of models."""
    groups = _groups(table, datasets, greater_is_better, list(pair))
    columns = [*DIFFERENCE, "wins", "ties", "losses", "n", UNDEFINED, INTERVAL_DETAIL]
    results = (_comparison(means, level) for means in groups)
    return report(results, table.keys[1:], columns, table.table)

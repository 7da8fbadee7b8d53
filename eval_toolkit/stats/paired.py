"""Comparing two models on the same folds."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from eval_toolkit._base.arguments import check_margin, check_probability
from eval_toolkit._data.frames import group_numbers, show_group
from eval_toolkit.errors import SplitError, show_some, warn
from eval_toolkit.stats._samples import corrected_t, differences, merge_ties
from eval_toolkit.stats._selection import (
    check_table,
    held_out_columns,
    numbers_in,
    overlap,
    select,
    source_means,
    source_overlap,
    summarise,
    tag_columns,
)


def _pair(scores: pd.DataFrame, a: Hashable, b: Hashable) -> pd.DataFrame:
    """The rows of `a`, with `value` as its lead over `b` on the same fold."""
    if not (tags := tag_columns(scores)):
        raise SplitError("Nothing says which scores share a fold. Add a column such as 'fold'.")
    on = [*tags, *(["metric"] if "metric" in scores else [])]
    fold = group_numbers(scores, on)
    is_a = scores["model"].isin([a]).to_numpy()
    n_a, n_b = (np.bincount(fold[side], minlength=fold.max() + 1) for side in (is_a, ~is_a))
    if (unpaired := ((n_a != 1) | (n_b != 1))[fold]).any():
        example = {name: scores.loc[unpaired, name].iloc[0] for name in on}
        raise SplitError(
            f"{unpaired.sum():,} score(s) are unpaired or duplicated, such as that"
            f"{show_group(example)}. Each fold needs one score from {a!r} and one from {b!r}. "
            f"Folds are told apart by {show_some(tags)}; drop any of those that is not a tag."
        )
    first, second = (scores[side].iloc[np.argsort(fold[side])] for side in (is_a, ~is_a))
    if "n_scored" in scores and not np.array_equal(
        numbers_in(first, "n_scored"), numbers_in(second, "n_scored"), equal_nan=True
    ):
        raise SplitError(
            f"{a!r} and {b!r} have different n_scored under the same tags, so their folds are "
            "unpaired. Score both on the same folds."
        )
    lead = differences(first["value"].to_numpy(), second["value"].to_numpy())
    return first.assign(value=lead).drop(columns="model")


def _choose_source(scores: pd.DataFrame, source: str | None) -> str | None:
    held_out = held_out_columns(scores)
    if source == "auto":
        return held_out[0] if held_out else None
    if source is None and held_out:
        warn(
            f"The scores come from held-out sources (column {held_out[0]!r}), but source=None "
            "counts every fold and seed as evidence, which overstates it. Use source='auto'."
        )
    return source


def compare_models(
    scores: pd.DataFrame,
    a: Hashable,
    b: Hashable,
    *,
    source: str | None = "auto",
    margin: float | None = None,
    part: str = "test",
    by: str | Iterable[str] = (),
    level: float = 0.95,
    corrected: bool = False,
) -> pd.DataFrame:
    """Is model `a` different from model `b`?

    The two are paired on their folds' tags. On random folds this is the corrected resampled
    t-test (Nadeau and Bengio 2003); across sources, a t-test on each source's mean difference.

    Args:
        scores: A score table with both models.
        a: The name of one model.
        b: The name of the other.
        source: The column whose values are the units, or `None` for random folds. `"auto"` takes
            `held_out` if it is there.
        margin: The largest difference that does not matter.
        part: The part whose scores to compare.
        by: Columns to compare within.
        level: The confidence level.
        corrected: Across sources, allow for the training sources that folds share, as in
            `source_interval`. Use it with fewer than about ten. Random folds are always corrected.

    Returns:
        One row per metric and `by` group: `difference` (a − b), `low, high, statistic, p_value`
        and `n_undefined`. With a margin also `prob_greater, prob_equivalent, prob_less`: the
        posterior that the difference is above, within or below it (Benavoli et al. 2017).

    Examples:
        >>> values = [.82, .81, .83, .79, .85] + [.8] * 5
        >>> scores = pd.DataFrame({"model": list("aaaaabbbbb"), "fold": [*range(5)] * 2})
        >>> compare_models(scores.assign(value=values, n_train=80, n_scored=20), "a", "b").round(3)
           difference    low   high  statistic  p_value  n_undefined
        0        0.02 -0.022  0.062      1.333    0.253            0
    """
    level, margin = check_probability("level", level, 0.95), check_margin(margin)
    scores = check_table(scores, ["model"])
    models = scores["model"].unique().tolist()
    if a == b or a not in models or b not in models:
        raise SplitError(
            f"a={a!r} and b={b!r} must be two different models from {show_some(models)}."
        )
    scores = scores[scores["model"].isin([a, b])]
    unit = _choose_source(scores, source)
    scores, keys = select(scores, part, by, ["n_train", "n_scored"] if unit is None else [unit])

    def summary(group: pd.DataFrame) -> tuple[float, ...]:
        if unit is None:
            lead = corrected_t(merge_ties(group["value"].to_numpy()), overlap(group))
        else:
            means = merge_ties(source_means(group, unit))
            lead = corrected_t(means, source_overlap(len(means)) if corrected else 0.0)
        found = (lead.estimate, *lead.interval(level), lead.statistic(), lead.p_value())
        if margin is None:
            return found
        greater, less = lead.above(margin), lead.below(-margin)
        return *found, greater, max(0.0, 1 - greater - less), less

    columns = ["difference", "low", "high", "statistic", "p_value"]
    if margin is not None:
        columns += ["prob_greater", "prob_equivalent", "prob_less"]
    keys.remove("model")
    return summarise(_pair(scores, a, b), keys, columns, summary, unit)

"""Reading score tables, ours or the user's, and refusing those that would mislead."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit._base.arguments import as_names
from eval_toolkit._data.columns import Array, encode
from eval_toolkit._data.frames import SCORE_COLUMNS, groups_of, read_table, show_group
from eval_toolkit.errors import SplitError, show_some, warn


def check_table(scores: pd.DataFrame, needed: Iterable[str]) -> pd.DataFrame:
    """The table under a default index, with `value` as floats."""
    scores = read_table("scores", scores, ["value", *needed])
    values = numbers_in(scores, "value")
    if infinite := int(np.isinf(values).sum()):
        raise SplitError(f"Column 'value' has {infinite} infinite score(s). Set them to NaN.")
    return scores.assign(value=values)


def numbers_in(scores: pd.DataFrame, name: str) -> Array:
    try:
        return pd.to_numeric(scores[name].astype(object)).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise SplitError(f"Column {name!r} must hold numbers: {error}.") from error


def tag_columns(scores: pd.DataFrame) -> list[str]:
    return [name for name in scores.columns if name not in SCORE_COLUMNS]


def refuse_pooling(scores: pd.DataFrame, by: list[str], columns: Iterable[str]) -> None:
    for name in columns:
        if name in scores and name not in by:
            distinct = scores[[*by, name]].drop_duplicates()
            if distinct.duplicated(by).any() if by else len(distinct) > 1:
                values = show_some(distinct[name].unique().tolist())
                raise SplitError(
                    f"The scores mix values of {name!r} ({values}), "
                    f"which measure different things. Add {name!r} to by=, or select one."
                )


def refuse_duplicates(scores: pd.DataFrame, grouping: Sequence[str]) -> None:
    """A table with no tags beyond `grouping` does not name its folds, so it cannot be checked."""
    tags = tag_columns(scores)
    if set(tags) <= set(grouping):
        return
    repeated = scores.duplicated([*tags, *(c for c in ("model", "part", "metric") if c in scores)])
    if repeated.any():
        example = {name: scores.loc[repeated, name].iloc[0] for name in tags}
        raise SplitError(
            f"{repeated.sum():,} score(s) duplicate a fold, such as that{show_group(example)}, and "
            "would count as new evidence. Drop them or, if they are different folds, tell them "
            "apart with a tag, such as fold.tagged(seed=seed)."
        )


def select(
    scores: pd.DataFrame, part: str, by: str | Iterable[str], needed: Sequence[str]
) -> tuple[pd.DataFrame, list[str]]:
    """The checked rows of one part, and the columns to group them by."""
    by = as_names(by)
    scores = check_table(scores, [*needed, *by])
    if "part" in scores:
        parts, scores = scores["part"].unique(), scores[scores["part"].isin([part])]
        if scores.empty:
            raise SplitError(f"No score has part={part!r}. The parts are {show_some(parts)}.")
    keys = as_names([*(name for name in ("model", "metric") if name in scores), *by])
    refuse_pooling(scores, keys, [name for name in ("ratio", "subset") if name not in needed])
    refuse_duplicates(scores, [*needed, *by])
    return scores, keys


def result_table(rows: list[dict[str, Any]], keys: list[str], columns: list[str]) -> pd.DataFrame:
    if taken := [name for name in keys if name in columns]:
        raise SplitError(f"by names {taken[0]!r}, a column of the result. Rename it.")
    table = pd.DataFrame(rows, columns=[*keys, *columns, "n_undefined"])
    if undefined := int(table["n_undefined"].sum()):
        warn(
            f"{undefined:,} undefined score(s) were left out (see n_undefined), so the result "
            "describes only the folds on which the metric is defined."
        )
    return table


def summarise(
    scores: pd.DataFrame,
    keys: list[str],
    columns: list[str],
    summary: Callable[[pd.DataFrame], Sequence[float]],
    source: str | None = None,
) -> pd.DataFrame:
    """`summary` of each group's defined scores, given two scores, or two sources if named."""

    def count(group: pd.DataFrame) -> int:
        return len(group) if source is None else group[source].nunique()

    if source is not None:
        encode(scores[source])
    rows = []
    for key, group in groups_of(scores, keys):
        if count(group) < 2:
            unit = "fold" if source is None else f"source (column {source!r})"
            raise SplitError(
                f"The scores{show_group(key)} come from one {unit}, but at least 2 are needed to "
                "measure their spread. For a single test part, use pointwise_interval."
            )
        defined = group[group["value"].notna()]
        found = dict(zip(columns, summary(defined), strict=True)) if count(defined) > 1 else {}
        rows.append({**key, "n": count(defined), **found, "n_undefined": len(group) - len(defined)})
    return result_table(rows, keys, columns)


def held_out_columns(scores: pd.DataFrame) -> list[str]:
    """The tags that show the test parts to be held-out sources."""
    names = [c for c in scores.columns if str(c) == "held_out" or str(c).endswith("_held_out")]
    return [c for c in names if not f"_{c}".endswith("_n_held_out") and scores[c].notna().any()]


def overlap(scores: pd.DataFrame) -> float:
    """Nadeau and Bengio's correction for training sets that share rows."""
    sizes = {name: numbers_in(scores, name) for name in ("n_scored", "n_train")}
    for name, values in sizes.items():
        if not (values > 0).all():
            raise SplitError(f"Column {name!r} must give the number of rows for every score.")
    return float(sizes["n_scored"].mean() / sizes["n_train"].mean())


def source_overlap(n_sources: int) -> float:
    """The same correction with sources as the rows: one is scored, and the rest train."""
    return 1 / (n_sources - 1)


def source_means(scores: pd.DataFrame, source: str) -> Array:
    return scores.groupby(source, sort=False, observed=True)["value"].mean().to_numpy()

"""Scoring a table of predictions, whoever made it."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit._base.arguments import as_names
from eval_toolkit._data.columns import Array
from eval_toolkit._data.frames import SCORE_COLUMNS, groups_of, read_table, show_group
from eval_toolkit.errors import SplitError, show_some, warn
from eval_toolkit.scoring._layout import PREFIXES, class_name, is_prediction_column, score_table
from eval_toolkit.scoring._responses import (
    Responses,
    Scores,
    UndefinedError,
    distinct,
    read_labels,
    read_predictions,
)
from eval_toolkit.scoring.metrics.resolve import bind_all, resolve_metrics


def _class_columns(table: pd.DataFrame, prefix: str, y_true: Array) -> dict[Any, str]:
    """Each class's column. The names are text, so they are read back as the labels' type."""
    names = {
        c.removeprefix(prefix): c for c in table if isinstance(c, str) and c.startswith(prefix)
    }
    if not names:
        return {}
    labels = distinct(y_true)
    known = {text: label for label in labels for text in (class_name(label), str(label))}
    if y_true.dtype.kind == "b":
        known |= {"False": False, "0": False, "True": True, "1": True}
    for name in names.keys() - known.keys():
        number = pd.to_numeric(name, errors="coerce")
        if y_true.dtype.kind in "biuf" and math.isnan(number):
            raise SplitError(
                f"Column {names[name]!r} names none of the labels {show_some(labels)}."
            )
        known[name] = number if y_true.dtype.kind in "biuf" else name
    if not {known[name] for name in names} & set(labels) and len(labels) > 1:
        raise SplitError(
            f"The columns {show_some(names.values())} name none of the labels "
            f"{show_some(labels)}. Call each {prefix}<label>."
        )
    return {known[name]: column for name, column in names.items()}


def _responses(
    rows: pd.DataFrame,
    y_true: Array,
    columns: dict[str, dict[Any, str]],
    all_labels: Callable[[], list[Any]],
) -> Responses:
    def filled(name: str) -> bool:
        return name in rows and bool(rows[name].notna().any())

    def offers(method: str) -> bool:
        if method == "predict":
            return "y_pred" in rows
        single = method == "decision_function" and filled("decision")
        return single or any(map(filled, columns[method].values()))

    def ask(method: str) -> Any:
        if method == "predict":
            return read_predictions(rows["y_pred"].astype(object), len(rows))
        present = {label: name for label, name in columns[method].items() if filled(name)}
        names, classes = list(present.values()) or ["decision"], list(present)
        values = rows[names].to_numpy(dtype=float, na_value=np.nan)
        if len(columns[method]) < 2 or not present:
            # One column is that of its class against the other, or of the later class.
            others = [label for label in all_labels() if label not in classes]
            classes = (others or [None]) + classes
        elif np.isnan(values).any() and not np.isnan(values).all(axis=1).any():
            raise UndefinedError("some of the pooled folds never saw one of the classes")
        return Scores.read(values, classes, method, len(rows))

    return Responses(y_true, offers, ask)


def score_predictions(
    predictions: pd.DataFrame,
    metrics: Any,
    *,
    pos_label: Any = None,
    by: str | Iterable[str] | None = None,
) -> pd.DataFrame:
    """Turn a table of predictions, ours or yours, into a score table.

    Args:
        predictions: One row per prediction, with `y_true` and what the metrics need: `y_pred`,
            `proba_<class>` (one is enough for two classes), or `decision`, which rises with the
            later of two labels in sorted order. `model`, `part`, `n_train` and `row` are
            optional. Every other column is a tag.
        metrics: As for `CVScorer`.
        pos_label: The positive class, for metrics such as `f1`.
        by: The tags to keep, by default all. Keeping fewer pools the predictions, as sites with
            one class need.

    Examples:
        >>> y_true, y_pred = [0, 1, 1, 1], [0, 1, 1, 0]
        >>> table = pd.DataFrame({"site": list("aabb"), "y_true": y_true, "y_pred": y_pred})
        >>> score_predictions(table, "accuracy")[["site", "value", "n_scored"]]
          site  value  n_scored
        0    a    1.0         2
        1    b    0.5         2
        >>> score_predictions(table, "accuracy", by=[])["value"].tolist()
        [0.75]
    """
    measures = resolve_metrics(metrics)
    table, tags = _check_table(predictions, by)
    y_true = read_labels(table["y_true"])
    bound = bind_all(measures, [y_true], pos_label)
    columns = {method: _class_columns(table, text, y_true) for method, text in PREFIXES.items()}
    keys, records = [*tags, "model", "part"], []
    if "row" in table and table.duplicated([*keys, "row"]).any():
        warn(
            "Some rows are pooled more than once, as from repeats or seeds, so n_scored counts "
            "predictions and overstates the evidence. Keep those tags in by= to avoid it."
        )
    if by is None and tags and "row" not in table and not table.duplicated(keys).any():
        warn(
            f"Each prediction is scored alone, because {show_some(tags)} count as tags. "
            "Call a column of IDs 'row', or name the tags in by=."
        )
    all_labels = functools.cache(lambda: distinct(y_true))
    for key, rows in groups_of(table, keys):
        responses = _responses(rows, y_true[rows.index], columns, all_labels)
        failure = next((n for n in rows.get("note", ()) if str(n).startswith("failed: ")), None)
        n_train = (
            rows["n_train"].iloc[0] if rows["n_train"].nunique() < 2 else rows["n_train"].mean()
        )
        for one in bound:
            try:
                value, note = (math.nan, failure) if failure else one.compute(responses)
            except (ValueError, TypeError) as error:
                raise SplitError(
                    f"Cannot compute {one.measure.name!r}{show_group(key)}: {error}. "
                    "Check the columns y_pred (for predict), proba_<class> and decision."
                ) from error
            found = (one.measure.name, value, n_train, len(rows), math.nan, note)
            records.append({**key, **dict(zip(SCORE_COLUMNS[2:], found, strict=True))})
    return score_table(records)


def _check_table(
    predictions: pd.DataFrame, by: str | Iterable[str] | None
) -> tuple[pd.DataFrame, list[str]]:
    by = None if by is None else as_names(by)
    table = read_table("predictions", predictions, ["y_true", *(by or ())])
    defaults: dict[str, Any] = {"model": "model", "part": "test", "n_train": math.nan}
    table = table.assign(**{name: v for name, v in defaults.items() if name not in table})
    named = list(table.columns) if by is None else by
    tags = [name for name in named if not is_prediction_column(name)]
    if taken := [name for name in tags if name in SCORE_COLUMNS]:
        raise SplitError(f"Column {taken[0]!r} has the name of a score column. Rename or drop it.")
    if stray := [name for name in named if by is not None and name not in (*tags, "model", "part")]:
        raise SplitError(f"by names {stray[0]!r}, which is not a tag. Copy it to a new column.")
    return table, tags

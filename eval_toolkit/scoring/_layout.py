"""The layout of the score table and of the prediction table."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import pandas as pd

from eval_toolkit._base.arguments import as_names
from eval_toolkit._data.columns import Array
from eval_toolkit._data.frames import SCORE_COLUMNS, with_tags_first
from eval_toolkit.errors import warn
from eval_toolkit.scoring._responses import Responses

_FIXED = ("model", "part", "n_train", "row", "y_true", "y_pred", "decision", "note")
PREFIXES = {"predict_proba": "proba_", "decision_function": "decision_"}


def _warn_of_notes(notes: Iterable[str], unit: str) -> None:
    if given := [note for note in notes if note]:
        reasons = "; ".join(list(dict.fromkeys(given))[:3])
        warn(f"{len(given):,} {unit}(s) are NaN, with the reason in the 'note' column: {reasons}")


def score_table(records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(records)
    _warn_of_notes(table["note"], "score")
    return with_tags_first(table, SCORE_COLUMNS)


def is_prediction_column(name: Hashable) -> bool:
    return name in _FIXED or str(name).startswith(tuple(PREFIXES.values()))


def class_name(label: Any) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def response_columns(responses: Responses) -> dict[str, Array]:
    columns = {"y_pred": responses.get(["predict"])}
    for method in filter(responses.offers, PREFIXES):
        scores = responses.get([method])
        if method == "decision_function" and len(scores.classes) == 2:
            return {**columns, "decision": scores.values[:, 1]}
        names = [PREFIXES[method] + class_name(label) for label in scores.classes]
        return {**columns, **dict(zip(names, scores.values.T, strict=True))}
    return columns


def prediction_table(records: Sequence[dict[str, Any]]) -> pd.DataFrame:
    def frame(record: dict[str, Any]) -> pd.DataFrame:
        n = len(record["row"])
        # pandas would read a tag that is a tuple as a column of values.
        return pd.DataFrame(
            {k: [v] * n if isinstance(v, tuple | frozenset) else v for k, v in record.items()}
        )

    table = pd.concat(map(frame, records), ignore_index=True)
    tags = [name for name in table if not is_prediction_column(name)]
    table = table.reindex(columns=as_names([*tags, *_FIXED[:6], *table.columns]))
    if "note" in table:
        table["note"] = table.pop("note").fillna("")
        _warn_of_notes(table["note"], "prediction")
    return table

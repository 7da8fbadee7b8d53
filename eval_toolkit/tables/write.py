"""Writing the score table and the prediction table, whoever fitted the models."""

import functools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Coded
from eval_toolkit.core.design import KINDS
from eval_toolkit.core.errors import warn
from eval_toolkit.core.frames import with_tags_first
from eval_toolkit.core.labels import class_name, has_several
from eval_toolkit.metrics.responses import Responses
from eval_toolkit.tables.record import PartRecord, free_name
from eval_toolkit.tables.schema import (
    DECISION,
    DESIGN,
    PREDICTION_KEYS,
    PREFIXES,
    RISK,
    SCORES,
    Y_PRED,
    Y_TRUE,
)

Record = dict[Any, Any]
TUNED = "tuned: the model was tuned on this part"

# The design columns' names until the table is built, when they give way to any tag's.
_DESIGN = [f"\x1f{name}" for name in DESIGN]
KIND, DETAIL, *_SOURCES, TIME = _DESIGN


@functools.lru_cache(maxsize=4096)
def design_cells(record: PartRecord) -> Record:
    """The cells `design_kind` and `design_detail`. Many subgroups have the same."""
    return {KIND: record.kind, DETAIL: record.text()}


def _finish(table: pd.DataFrame, last: Iterable[Hashable]) -> pd.DataFrame:
    design = [name for name in _DESIGN if name in table]
    table = with_tags_first(table, [*last, *design])
    return table.rename(columns={name: free_name(name[1:], table.columns) for name in design})


def warn_of_notes(table: pd.DataFrame, unit: str) -> None:
    """Of the scores that are NaN, or of the predictions of fits that failed."""
    if "note" not in table:
        return
    notes = table["note"]
    notes = notes[table["value"].isna() if unit == "score" else notes.str.startswith("failed: ")]
    if len(notes):
        reasons = "; ".join(notes.unique()[:3])
        warn(f"{len(notes):,} {unit}(s) are NaN, with the reason in the 'note' column: {reasons}")


def score_table(
    records: Sequence[Record], by: Sequence[Hashable] = (), keep: Sequence[Hashable] = ()
) -> pd.DataFrame:
    return _finish(pd.DataFrame(records), [*by, *SCORES, *keep])


def _spread(prefix: str, values: Array, names: Sequence[Any]) -> dict[str, Array]:
    columns = [values[name] for name in values.dtype.names] if values.dtype.names else values.T
    return {
        f"{prefix}{name}": c for name, c in zip(values.dtype.names or names, columns, strict=True)
    }


def label_columns(name: str, values: Array, labels: Sequence[Hashable]) -> dict[str, Array]:
    return _spread(f"{name}_", values, labels) if has_several(values) else {name: values}


def response_columns(
    predicted: Array, responses: Responses, labels: Sequence[Hashable]
) -> dict[str, Array]:
    """The predictions, and whatever else the model gives. `labels` names several."""
    # Several columns for one label, such as quantiles, are numbered.
    columns = label_columns(Y_PRED, predicted, labels or range(predicted.shape[-1]))
    for method in filter(responses.gives, PREFIXES):
        scores = responses.get([method])
        if labels:
            columns |= _spread(PREFIXES[method], scores, labels)
        elif method == "decision_function" and len(scores.classes) == 2:
            columns[DECISION] = scores.values[:, 1]
        else:
            columns |= _spread(PREFIXES[method], scores.values, [*map(class_name, scores.classes)])
    return columns | ({RISK: responses.get([RISK])} if responses.gives(RISK) else {})


class Block(NamedTuple):
    """The rows of a prediction table that hold one model's predictions for one part.

    Attributes:
        shared: What all the rows have in common: the tags, `model`, `part`, `n_train` and design.
        columns: `row`, the labels, the responses, the kept columns, any `note` and the times.
        sources: Each row's source, for each of up to two kinds of source.
    """

    shared: Record
    columns: Record
    sources: list[Coded]


def _shared_columns(blocks: Sequence[Block]) -> Record:
    """The design becomes categorical before it is repeated, so that a row costs a few bytes."""
    shared = pd.DataFrame([block.shared for block in blocks])
    shared[KIND] = pd.Categorical(shared[KIND], KINDS)
    shared[DETAIL] = pd.Categorical(shared[DETAIL])
    block_of_row = np.arange(len(blocks)).repeat([len(block.columns["row"]) for block in blocks])
    return dict(shared.take(block_of_row).reset_index(drop=True).items())


def _source_column(blocks: Sequence[Block], way: int) -> Any:
    """With `s:` before each name, so that no reader of a file takes it for a number or a blank."""
    numbers: dict[str, int] = {}
    codes = []
    for block in blocks:
        if way < len(block.sources):
            values = block.sources[way].values
            names = (", ".join(map(str, v)) if isinstance(v, tuple) else v for v in values)
            of_name = [numbers.setdefault(f"s:{name}", len(numbers)) for name in names]
            codes.append(np.array(of_name, np.int32)[block.sources[way].codes])
        else:
            codes.append(np.full(len(block.columns["row"]), -1, np.int32))
    column = pd.Categorical.from_codes(np.concatenate(codes), pd.Index(list(numbers)))
    return column.reorder_categories(sorted(numbers))


def prediction_table(blocks: Sequence[Block], keep: Sequence[Hashable]) -> pd.DataFrame:
    frames = (pd.DataFrame(block.columns, copy=False) for block in blocks)
    columns: Record = dict(pd.concat(frames, ignore_index=True).items())
    if "note" in columns:
        columns["note"] = columns["note"].fillna("")
    last = [*keep, *{"note"}.intersection(columns)]
    outputs = [name for name in columns if name not in ("row", TIME, *last)]
    if outputs == [Y_TRUE]:  # Every fit failed.
        columns[Y_PRED] = np.full(len(columns["row"]), np.nan)
    first = [*PREDICTION_KEYS, *(name for name in (Y_TRUE, Y_PRED) if name in columns)]
    for way, name in enumerate(_SOURCES[: max(len(block.sources) for block in blocks)]):
        columns[name] = _source_column(blocks, way)
    table = pd.DataFrame(_shared_columns(blocks) | columns, copy=False)
    return _finish(table, dict.fromkeys([*first, *outputs, *last]))

"""Another framework's predictions as a prediction table."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, missing_column, read_numbers
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold
from eval_toolkit.core.labels import distinct, read_labels
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.scoring._columns import labels_of
from eval_toolkit.scoring.outside.rows import align
from eval_toolkit.scoring.outside.table import OutsideTable
from eval_toolkit.tables import write
from eval_toolkit.tables.read import notes_in
from eval_toolkit.tables.responses import response_names
from eval_toolkit.tables.schema import RISK, Y_PRED, Y_TRUE, is_output_column
from eval_toolkit.tables.values import Lookup, as_floats


def _typed_like(column: Series, labels: Array | None) -> Array:
    """The column in the type of the labels, which a file may have changed; or else as numbers."""
    if labels is not None and labels.dtype.kind not in "iuf":
        return Lookup(distinct(labels)).labels(column)
    if (values := column.to_numpy()).dtype.kind not in "biuf":
        return read_numbers(column, "numbers")
    return values.astype(np.float32) if values.dtype == np.float16 else values


def _disagree(given: Array, labels: Array) -> Array:
    if labels.dtype.kind != "f":
        return np.asarray(given != labels)
    # Measurements may have been saved with fewer digits. Misaligned ones differ by far more.
    return ~np.isclose(given, labels, rtol=1e-6, atol=1e-3 * labels.std())


def _labels(table: pd.DataFrame, part: EvalSlice, positions: Array) -> Array:
    """The data's labels, or the table's if the data has none."""
    if not root_of(part).has_label and Y_TRUE in table:
        return read_labels(table[Y_TRUE].take(positions))
    return labels_of(part)


def _refuse_misaligned(
    outside: OutsideTable, order: Array, labels: dict[str, Array], id_name: Hashable
) -> None:
    """`order` has the table's position for each row of the result, and `labels` the data's."""
    table = outside.table
    if "row" in table and id_name != "row":  # A table of ours has it. Any other would be lost.
        rows = np.concatenate([group.part.rows for group in outside.groups])
        outside.refuse(
            [order[as_floats(table["row"])[order] != rows]],
            "row(s) have a 'row' that is not their position in the data, as the result's will be",
            "Rename or drop it.",
            ["row"],
        )
    for name in (name for name in labels if name in table):
        outside.refuse(
            [order[_disagree(_typed_like(table[name], labels[name])[order], labels[name])]],
            "label(s) in the table disagree with the data",
            "The predictions may not line up with their IDs, as after a shuffling data loader. If "
            "the labels were encoded or scaled, undo that in the labels and the predictions.",
            [id_name, name],
        )


def _filled_responses(
    outside: OutsideTable, columns: dict[str, Array], aligned: list[Array], id_name: Hashable
) -> list[dict[str, Array]]:
    """The columns that each group fills, and any note. A group that failed may fill none."""
    names, filled, blank = [name for name in columns if name != "note"], [], []
    for rows in aligned:
        own = {name: values[rows] for name, values in columns.items()}
        gaps = {name: pd.isna(own[name]) for name in names}
        empty = [name for name in names if gaps[name].all()]
        filled.append({name: values for name, values in own.items() if name not in empty})
        blank += [rows[gaps[name]] for name in names if name not in empty]
        if empty == names and not own.get("note", [""])[0].startswith("failed: "):
            blank.append(rows)
    outside.refuse(
        blank,
        "prediction(s) are blank",
        "Predict every row. If a class is called 'NA' or 'None', read the file with "
        "keep_default_na=False.",
        [id_name, *names],
    )
    return filled


def attach_predictions(
    table: pd.DataFrame,
    folds: Sequence[Fold],
    id_col: Hashable,
    tags: list[str],
    horizon: float | None,
) -> pd.DataFrame:
    root, id_name = root_of(next(iter(folds[0].values()))), "id" if id_col is None else id_col
    if id_name not in table:
        raise SplitError(
            f"{missing_column(id_name, table.columns)} Predictions are matched to rows by the ID "
            "column that fold_assignments writes, so pass the same id_col to both."
        )
    if horizon is not None and RISK not in table:
        raise SplitError(
            f"horizon={horizon:g} needs a column 'risk', with each row's probability of an event "
            "by then. Add it, or leave horizon out."
        )
    names = response_names(table, root.label_cols, horizon is not None)
    if Y_PRED in names and not root.label_cols:  # Beside it, `y_pred_1` is the user's own data.
        names = [name for name in names if not is_output_column(name)]
    label_names = [Y_TRUE, *(f"{Y_TRUE}_{label}" for label in root.label_cols)]
    reserved = [id_name, "n_train", "row", "note", *label_names, *names]
    outside = OutsideTable(table, folds, tags, ["model", "part"], reserved)
    aligned = align(outside, id_col, table[id_name])
    labels = [_labels(table, g.part, rows) for g, rows in zip(outside.groups, aligned, strict=True)]
    expected = write.label_columns(Y_TRUE, np.concatenate(labels), root.label_cols)
    _refuse_misaligned(outside, np.concatenate(aligned), expected, id_name)
    predicted = {name.replace(Y_TRUE, Y_PRED, 1): values for name, values in expected.items()}
    columns = {name: _typed_like(table[name], predicted.get(name)) for name in names}
    if "note" in table:
        columns["note"] = notes_in(table)
    responses = _filled_responses(outside, columns, aligned, id_name)
    outside.refuse_absent_folds()

    blocks = []
    for i, (group, writer) in enumerate(zip(outside.groups, outside.writers(horizon), strict=True)):
        kept = {name: table[name].array.take(aligned[i]) for name in outside.carried}
        model, tuned = group.key["model"], group.stated.tuned
        blocks.append(writer.predictions(model, labels[i], responses[i], kept, tuned=tuned))
    result = write.prediction_table(blocks, outside.carried)
    write.warn_of_notes(result, "prediction")
    return result

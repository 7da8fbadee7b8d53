"""Saving folds by row ID, so that they come back on the same rows or not at all."""

import hashlib
import json
import os
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit._base.files import write_atomically
from eval_toolkit._base.values import from_json, to_json
from eval_toolkit._data.columns import Series, encode
from eval_toolkit._data.fingerprint import column_digest, content_columns
from eval_toolkit._data.frames import with_tags_first
from eval_toolkit.errors import SplitError, show_some
from eval_toolkit.folds import Fold, check_tag_names, each_fold
from eval_toolkit.slices import EvalSlice, check_slice, slice_of

_FORMAT, _VERSION = "eval-toolkit-folds", 1


def _id_column(data: EvalSlice, id_col: Hashable) -> Series:
    if id_col is not None:
        return data.column(id_col)
    return pd.Series(data._root.frame.index.take(data.rows).to_flat_index(), name="index")


def _unique_ids(data: EvalSlice, id_col: Hashable) -> list[Any]:
    ids = encode(_id_column(data, id_col), warn_alike=False)
    if len(ids.values) < len(data):
        where = "The index" if id_col is None else f"Column {id_col!r}"
        repeated = [ids.values[i] for i in np.flatnonzero(ids.counts > 1)]
        raise SplitError(
            f"{where} has duplicate IDs ({show_some(repeated, 5)}), so it cannot name rows. "
            "Use a column with a unique ID for each row as id_col."
        )
    return ids.values


def _rows_in_use(folds: list[Fold]) -> list[EvalSlice]:
    """For each root that the folds draw on, the slice of all its rows that they use."""
    parts = [part for fold in folds for part in fold.values()]
    used = {root: np.zeros(len(root), dtype=bool) for root in {p._root: None for p in parts}}
    for part in parts:
        used[part._root][part.rows] = True
    return [slice_of(root, np.flatnonzero(mask), "data") for root, mask in used.items()]


def _checksum(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest()


def save_folds(
    folds: Iterable[Fold], path: str | os.PathLike[str], *, id_col: Hashable = None
) -> None:
    """Write the folds' parts, row order and tags to one JSON file, keyed by row ID.

    A failed save leaves an existing file whole.

    Args:
        folds: Folds made from one slice.
        path: The file to write.
        id_col: A column with a unique ID for each row. With `None` the index is the ID, and
            since an index may say nothing about a row, a fingerprint of the content is saved too.

    Examples:
        >>> import tempfile
        >>> data = EvalSlice(pd.DataFrame({"id": ["a", "b", "c"]}))
        >>> folds = [Fold.hold_out(data, [True, False, False])]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save_folds(folds, f"{folder}/folds.json", id_col="id")
        ...     json.loads(Path(folder, "folds.json").read_text())["content"]["folds"]
        [{'tags': {}, 'parts': {'train': [1, 2], 'test': [0]}}]
    """
    listed = list(each_fold(folds))
    used, *others = _rows_in_use(listed)
    if others:
        raise SplitError(
            "The folds draw on several frames, but load_folds takes one. "
            "Concatenate the frames, and make the folds from one EvalSlice."
        )
    ids, number_of_row = _unique_ids(used, id_col), np.zeros(len(used._root), dtype=np.intp)
    number_of_row[used.rows] = np.arange(len(used))
    columns = content_columns(used) if id_col is None else {}
    try:
        content = {
            "id_col": to_json(id_col),
            "ids": list(map(to_json, ids)),
            "fingerprint": {name: column_digest(column) for name, column in columns.items()},
            "folds": [
                {
                    "tags": {name: to_json(value) for name, value in fold.tags.items()},
                    "parts": {name: number_of_row[p.rows].tolist() for name, p in fold.items()},
                }
                for fold in listed
            ],
        }
    except TypeError as error:
        raise SplitError(
            f"A tag or ID cannot be saved: {error}. Use text, numbers, dates or tuples of them."
        ) from error
    header = {"format": _FORMAT, "version": _VERSION, "sha256": _checksum(content)}
    text = json.dumps({**header, "content": content}, separators=(",", ":"))
    write_atomically(Path(path), f"{text}\n".encode())


def _read(path: Path) -> Any:
    try:
        saved = json.loads(path.read_bytes())
    except ValueError as error:
        raise SplitError(
            f"{path} is truncated, damaged or not a folds file ({error}). Restore it from a copy."
        ) from error
    if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
        raise SplitError(f"{path} is not a folds file. Pass a file that save_folds wrote.")
    if saved.get("version") != _VERSION:
        raise SplitError(
            f"{path} has format version {saved.get('version')!r}, but this release reads version "
            f"{_VERSION}. If the file is newer, upgrade eval-toolkit-splits."
        )
    if saved.get("sha256") != _checksum(saved.get("content")):
        raise SplitError(
            f"{path} was altered after it was saved: its checksum is wrong. Restore it from a copy."
        )
    return saved["content"]


def _check_fingerprint(used: EvalSlice, fingerprint: dict[str, str]) -> None:
    columns = content_columns(used) if fingerprint else {}
    changed = [
        name
        for name, saved in fingerprint.items()
        if name not in columns or column_digest(columns[name]) != saved
    ]
    if changed:
        raise SplitError(
            f"The rows' content does not match the saved fingerprint: {', '.join(changed[:8])} "
            "changed or went missing. Was the frame re-sorted and its index reset? Load the "
            "data as it was, or save with id_col= so that rows are found by ID alone."
        )


def load_folds(path: str | os.PathLike[str], data: EvalSlice) -> list[Fold]:
    """The saved folds on `data`, with the same rows, order and tags.

    `data` may be re-sorted, and may have more rows or columns. Missing rows, duplicate IDs, and a
    damaged or newer file are errors, as is changed content if the folds were saved by index.

    Examples:
        >>> import tempfile
        >>> df = pd.DataFrame({"id": ["a", "b", "c"]})
        >>> folds = [Fold.hold_out(EvalSlice(df), [True, False, False])]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save_folds(folds, f"{folder}/folds.json", id_col="id")
        ...     (fold,) = load_folds(f"{folder}/folds.json", EvalSlice(df[::-1]))
        >>> fold["train"].column("id").tolist()
        ['b', 'c']
    """
    check_slice(data)
    content = _read(Path(path))
    ids = list(map(from_json, content["ids"]))
    position = {value: i for i, value in enumerate(_unique_ids(data, from_json(content["id_col"])))}
    if missing := [value for value in ids if value not in position]:
        raise SplitError(
            f"{len(missing):,} of the {len(ids):,} saved rows are missing from the data: "
            f"{show_some(missing, 5)}. Its IDs look like {show_some(position, 3)}. "
            "Load the full data, with IDs of the same type."
        )
    used = data.take([position[value] for value in ids])
    _check_fingerprint(used, content["fingerprint"])
    return [
        Fold(
            {name: used.take(numbers, name) for name, numbers in fold["parts"].items()},
            {name: from_json(value) for name, value in fold["tags"].items()},
        )
        for fold in content["folds"]
    ]


def fold_assignments(folds: Iterable[Fold], *, id_col: Hashable = None) -> pd.DataFrame:
    """The folds as a long table: the tags, `part`, and each row's ID.

    The last column is named after `id_col`. With `None` it is `id`, and holds the index.

    Examples:
        >>> data = EvalSlice(pd.DataFrame({"x": [0, 0]}, index=["a", "b"]))
        >>> fold_assignments([Fold.hold_out(data, [True, False], year=2020)])
           year   part id
        0  2020  train  b
        1  2020   test  a
    """
    listed, name = list(each_fold(folds)), "id" if id_col is None else id_col
    if name == "part":
        raise SplitError("id_col='part' has the name of a column of the result. Rename it.")
    for used in _rows_in_use(listed):
        _unique_ids(used, id_col)
    for fold in listed:
        check_tag_names(fold, ["part", name])
    heads = pd.DataFrame([{**fold.tags, "part": part} for fold in listed for part in fold])
    ids = [_id_column(part, id_col) for fold in listed for part in fold.values()]
    table = heads.take(np.arange(len(ids)).repeat(list(map(len, ids)))).reset_index(drop=True)
    table[name] = pd.concat(ids, ignore_index=True)
    return with_tags_first(table, ["part", name])

"""Saving folds by row ID, so that they come back on the same rows or not at all."""

import hashlib
import json
import os
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array, Series, encode
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.files import write_atomically
from eval_toolkit.core.fingerprint import content_digests
from eval_toolkit.core.folds import Fold, check_tag_names, each_fold, resolved_fold, rows_in_use
from eval_toolkit.core.frames import with_tags_first
from eval_toolkit.core.slices import EvalSlice, check_slice, root_of
from eval_toolkit.core.values import from_json, to_json, unify
from eval_toolkit.manifest.designs import load_design, store_design, upgrade_designs

_FORMAT, _VERSION = "eval-toolkit-folds", 3


def _id_column(data: EvalSlice, id_col: Hashable) -> Series:
    if id_col is not None:
        return data.column(id_col)
    return pd.Series(root_of(data).frame.index.take(data.rows).to_flat_index(), name="index")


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


def _encode(content: Any) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode()


def _pieces(head: dict[str, Any], folds: list[Fold], number_of_row: Array) -> Iterator[bytes]:
    """The file, one fold at a time. Its checksum comes last, when it is known."""

    def content() -> Iterator[bytes]:
        yield _encode(head)[:-1] + b',"folds":['
        for number, fold in enumerate(folds):
            stored = {
                "tags": {name: to_json(value) for name, value in fold.tags.items()},
                "parts": {name: number_of_row[part.rows].tolist() for name, part in fold.items()},
                "design": {name: store_design(design) for name, design in fold.design.items()},
            }
            yield b"," * (number > 0) + _encode(stored)
        yield b"]}"

    checksum = hashlib.sha256()
    yield _encode({"format": _FORMAT, "version": _VERSION})[:-1] + b',"content":'
    for piece in content():
        checksum.update(piece)
        yield piece
    yield f',"sha256":"{checksum.hexdigest()}"}}\n'.encode()


def save_folds(
    folds: Iterable[Fold], path: str | os.PathLike[str], *, id_col: Hashable = None
) -> None:
    """Write the folds' parts, row order, tags and design to one JSON file, keyed by row ID.

    A failed save leaves an existing file whole.

    Args:
        folds: Folds made from one slice.
        path: The file to write.
        id_col: A column with a unique ID for each row. With `None` the index is the ID, and
            since an index may say nothing about a row, a fingerprint of the content is saved too.

    Raises:
        SplitError: If IDs repeat, the folds draw on several frames, or a tag cannot be saved.
        OSError: If the file cannot be written.

    Examples:
        >>> import tempfile
        >>> data = EvalSlice(pd.DataFrame({"id": ["a", "b", "c"]}))
        >>> folds = [Fold.hold_out(data, [True, False, False])]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     save_folds(folds, f"{folder}/folds.json", id_col="id")
        ...     json.loads(Path(folder, "folds.json").read_text())["content"]["folds"][0]["parts"]
        {'train': [1, 2], 'test': [0]}
    """
    listed = list(each_fold(folds))
    used, *others = rows_in_use(listed)
    if others:
        raise SplitError(
            "The folds draw on several frames, but load_folds takes one. "
            "Concatenate the frames, and make the folds from one EvalSlice."
        )
    ids, number_of_row = _unique_ids(used, id_col), np.zeros(len(root_of(used)), dtype=np.intp)
    number_of_row[used.rows] = np.arange(len(used))
    try:
        head = {
            "id_col": to_json(id_col),
            "ids": list(map(to_json, ids)),
            "fingerprint": content_digests(used) if id_col is None else {},
        }
        write_atomically(Path(path), _pieces(head, listed, number_of_row))
    except TypeError as error:
        raise SplitError(
            f"A tag, ID or setting cannot be saved: {error}. "
            "Use text, numbers, dates or tuples of them."
        ) from error


def _read(path: Path) -> tuple[Any, int]:
    try:
        saved = json.loads(path.read_bytes())
    except ValueError as error:
        raise SplitError(
            f"{path} is truncated, damaged or not a folds file ({error}). Restore it from a copy."
        ) from error
    if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
        raise SplitError(f"{path} is not a folds file. Pass a file that save_folds wrote.")
    if saved.get("version") not in range(1, _VERSION + 1):
        raise SplitError(
            f"{path} has format version {saved.get('version')!r}, but this release reads "
            f"versions 1 to {_VERSION}. If the file is newer, upgrade eval-toolkit-splits."
        )
    if saved.get("sha256") != hashlib.sha256(_encode(saved.get("content"))).hexdigest():
        raise SplitError(
            f"{path} was altered after it was saved: its checksum is wrong. Restore it from a copy."
        )
    return saved["content"], saved["version"]


def _check_fingerprint(used: EvalSlice, fingerprint: dict[str, str]) -> None:
    present = content_digests(used, only=fingerprint) if fingerprint else {}
    if changed := [name for name, saved in fingerprint.items() if present.get(name) != saved]:
        raise SplitError(
            f"The rows' content does not match the saved fingerprint: {', '.join(changed[:8])} "
            "changed or went missing. Was the frame re-sorted and its index reset? Load the "
            "data as it was, or save with id_col= so that rows are found by ID alone."
        )


def load_folds(path: str | os.PathLike[str], data: EvalSlice) -> list[Fold]:
    """Load saved folds onto `data`, with the same rows, row order, tags and design.

    Args:
        path: A file that `save_folds` wrote. In one of format 1, every design is `unknown`.
            One of format 2 has no horizon, so models cannot be tuned forward in time on it.
        data: The rows. They may be re-sorted, and there may be more rows or columns.

    Returns:
        The folds, as a list.

    Raises:
        SplitError: For missing rows, duplicate IDs, a damaged or newer file, or changed content
            if the folds were saved by index.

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
    content, version = _read(Path(path))
    # In their own zone, the two passes of an hour that the clocks repeat would share a hash.
    ids = [unify(from_json(value)) for value in content["ids"]]
    present = map(unify, _unique_ids(data, from_json(content["id_col"])))
    position = {value: i for i, value in enumerate(present)}
    if missing := [value for value in ids if value not in position]:
        raise SplitError(
            f"{len(missing):,} of the {len(ids):,} saved rows are missing from the data: "
            f"{show_some(missing, 5)}. Its IDs look like {show_some(position, 3)}. "
            "Load the full data, with IDs of the same type."
        )
    used = data.take([position[value] for value in ids])
    _check_fingerprint(used, content["fingerprint"])
    folds = [
        resolved_fold(
            {name: used.take(numbers, name) for name, numbers in fold["parts"].items()},
            {name: from_json(value) for name, value in fold["tags"].items()},
            {name: load_design(stored) for name, stored in fold.get("design", {}).items()},
        )
        for fold in content["folds"]
    ]
    return folds if version >= 3 else upgrade_designs(folds)


def fold_assignments(folds: Iterable[Fold], *, id_col: Hashable = None) -> pd.DataFrame:
    """List which rows are in which part of each fold, as one long table.

    Use it to train in another framework, or to join the folds to data that is stored elsewhere.

    Args:
        folds: Any folds, from a splitter or made by hand.
        id_col: A column with a unique ID for each row. With `None` the index is the ID.

    Returns:
        One line for each row of each part: the fold's tags, `part`, and the row's ID. The ID
        column has the name in `id_col`, or else `id`.

    Raises:
        SplitError: If IDs repeat, or a tag has the name of one of those columns.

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
    for used in rows_in_use(listed):
        _unique_ids(used, id_col)
    for fold in listed:
        check_tag_names(fold, ["part", name])
    heads = pd.DataFrame([{**fold.tags, "part": part} for fold in listed for part in fold])
    ids = [_id_column(part, id_col) for fold in listed for part in fold.values()]
    table = heads.take(np.arange(len(ids)).repeat(list(map(len, ids)))).reset_index(drop=True)
    table[name] = pd.concat(ids, ignore_index=True)
    return with_tags_first(table, ["part", name])

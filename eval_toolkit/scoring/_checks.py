"""What the scorer refuses before a fit."""

from collections.abc import Hashable
from itertools import chain
from typing import Any

import numpy as np

from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.fingerprint import feature_rows
from eval_toolkit.core.folds import Fold, check_parts, check_tag_names, part_of, show_tags
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.scoring._columns import weights_of
from eval_toolkit.scoring._jobs import Request
from eval_toolkit.scoring._models import Model
from eval_toolkit.tables.schema import SCORES, is_prediction_column

_ROWS_COMPARED = 100


def _check_names(fold: Fold, request: Request) -> None:
    several = bool(root_of(fold["train"]).label_cols)
    taken: list[Hashable] = [*SCORES] if request.scores else []
    if request.predictions:
        taken += (
            name for name in (*fold.tags, *request.keep) if is_prediction_column(name, several)
        )
    check_tag_names(fold, [*taken, *request.by, *request.keep])
    if clash := [name for name in (*request.by, *request.keep) if name in (*taken, *SCORES)]:
        raise SplitError(
            f"The data's column {clash[0]!r} has the name of a column of the result. "
            "Copy it under another name."
        )


def _contents(part: EvalSlice) -> set[tuple[Any, ...]]:
    root = root_of(part)
    labels = (column.take(part.rows) for column in root.label_columns())
    index = root.frame.index.take(part.rows)
    return set(zip(index, feature_rows(root, part.rows), *labels, strict=True))


def _count_shared(part: EvalSlice, seen: EvalSlice) -> int:
    """Two frames share the rows of their common index labels if those rows are all equal."""
    if (root := root_of(part)) is root_of(seen):
        is_seen = np.zeros(len(root), dtype=bool)
        is_seen[seen.rows] = True
        return int(np.count_nonzero(is_seen[part.rows]))
    ours, theirs = (root_of(p).frame.index.take(p.rows).to_flat_index() for p in (part, seen))
    common = np.flatnonzero(ours.isin(theirs))
    if not len(common) or root.features is None or root_of(seen).features is None:
        return 0
    some = common[:_ROWS_COMPARED]
    twins = seen.where(theirs.isin(ours[some]))
    return len(common) if _contents(part.take(some)) <= _contents(twins) else 0


def check_unseen(fold: Fold, fitted: str, scored: list[str]) -> None:
    for name in (name for name in scored if name not in ("train", fitted)):
        if shared := _count_shared(fold[name], fold[fitted]):
            raise SplitError(
                f"{shared:,} row(s) of part {name!r} of the fold ({show_tags(fold.tags)}) are also "
                f"in {fitted!r}, so its scores would flatter the model. Take them out of either "
                "part. To score the training rows themselves, pass parts='train'."
            )


def check_fold(fold: Fold, request: Request, models: list[Model]) -> None:
    train = part_of(fold, "train")
    if not (scored := request.parts_of(fold)):
        raise SplitError(f"The fold ({show_tags(fold.tags)}) has no part to score besides train.")
    check_parts(fold, "Leave that fold out.")
    for name in ("train", *scored):
        part = part_of(fold, name)
        root_of(part).check_features()
        for column in {request.weight_col, *request.weight_col_of.values()} - {None}:
            weights_of(part.take(np.arange(len(part)), name), column)
    for name in scored:
        for column in chain(request.by, request.keep, *(m.columns for m in request.metrics)):
            root_of(fold[name]).column_or_level(column)
    _check_names(fold, request)
    check_unseen(fold, "train", scored)
    if "val" in fold and any(model.reads_val(len(train)) for model in models):
        check_unseen(fold, "val", scored)
    for model in models:
        model.check(fold)
        model.arguments(train)

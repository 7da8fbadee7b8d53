"""Fitting each model on all the rows, in the way that the folds have scored."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from eval_toolkit.core.errors import ScoringError, SplitError, show_some
from eval_toolkit.core.folds import Fold, resolved_fold, rows_in_use, without_pairs
from eval_toolkit.core.seeds import seed_for_tags
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.scoring._checks import check_fold
from eval_toolkit.scoring._jobs import Request
from eval_toolkit.scoring._models import Model
from eval_toolkit.splitters.inner import inner_holdout


def _with_val(fold: Fold, data: EvalSlice, share: float, seed: int) -> dict[str, EvalSlice]:
    """All the rows, divided as `val` was divided from `train`."""
    design = fold.design["val"]
    inner = resolved_fold({"train": fold["train"], "val": fold["val"]}, {}, {"val": design})
    stratify = design.settings.get("stratify") is True
    kept, held = inner_holdout(inner, data, share, stratify=stratify, seed=seed)
    return {"train": data.take(kept, "train"), "val": data.take(held, "val")}


def fit_on_all(folds: Iterable[Fold], request: Request, models: list[Model]) -> dict[str, Any]:
    given = list(without_pairs(folds))
    first, (data, *other_frames) = given[0], rows_in_use(given)
    designs = {str({k: (d.kind, d.columns) for k, d in fold.design.items()}) for fold in given}
    if other_frames:
        raise SplitError(
            "fit_final needs the rows of one frame, but the folds draw on several. Stack the "
            "frames with pd.concat before you split, or pass the folds of one of them."
        )
    if len(designs) > 1:
        raise SplitError(
            f"fit_final tunes by the folds' design, but they have several: "
            f"{show_some(sorted(designs))}. Pass the folds whose score you will claim."
        )
    check_fold(first, request, models)
    seed, fitted = seed_for_tags(request.settings.seed, {}), {}
    for model in models:
        # No model sees the other held-out parts, which stay for the sake of their design.
        parts = {name: part for name, part in first.items() if name != "val"} | {"train": data}
        if "val" in first and model.reads_val(len(data)):
            shares = [len(fold["val"]) / (len(fold["train"]) + len(fold["val"])) for fold in given]
            parts |= _with_val(first, data, float(np.mean(shares)), seed)
        fold = resolved_fold(parts, {}, {k: d for k, d in first.design.items() if k in parts})
        try:
            fitted[model.name] = model.fit(fold, seed)[0]
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise ScoringError(f"Model {model.name!r} failed on all the rows: {cause}") from error
    return fitted

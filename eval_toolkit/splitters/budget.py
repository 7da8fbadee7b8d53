"""Giving folds the same number of rows."""

from collections.abc import Hashable, Iterable

import numpy as np

from eval_toolkit.core.arguments import as_names, check_whole
from eval_toolkit.core.design import before_narrowing
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.folds import (
    Fold,
    check_parts,
    each_fold,
    is_bootstrap,
    part_of,
    refuse_pair_fold,
    resolved_fold,
    show_tags,
)
from eval_toolkit.core.seeds import check_seed, seed_for_tags, stream
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.core.values import FrozenMapping
from eval_toolkit.splitters._options import Stratify, check_bins, check_bins_apply, check_stratify
from eval_toolkit.splitters._strata import read_strata
from eval_toolkit.splitters.algorithms.allocation import deal, draw_in_proportion, one_each


def _subsample(
    data: EvalSlice, n: int, stratify: Stratify, bins: int | None, random: np.random.RandomState
) -> EvalSlice:
    strata = read_strata(data, stratify, bins)
    counts, tiebreak = strata.counts, random.permutation(len(strata.values))
    at_least = one_each(counts, counts > 0, n, tiebreak)
    kept = draw_in_proportion(counts, n, at_least, counts, tiebreak)
    return data.where(deal(strata, np.column_stack([kept, counts - kept]), random) == 0)


def _group_of(fold: Fold, by: list[str]) -> tuple[Hashable, ...]:
    if missing := [name for name in by if name not in fold.tags]:
        raise SplitError(
            f"by names {show_some(missing)}, but a fold has only the tags {show_some(fold.tags)}."
        )
    return tuple(fold.tags[name] for name in by)


def match_budget(
    folds: Iterable[Fold],
    *,
    n: int | None = None,
    part: str = "train",
    by: str | Iterable[str] = (),
    stratify: Hashable | Iterable[Hashable] = False,
    bins: int | None = None,
    seed: int | None = 0,
) -> list[Fold]:
    """Subsample one part of each fold, usually `train`, to the same number of rows.

    Holding out a large source leaves less to train on, so its score falls for a reason that has
    nothing to do with the source. Equal training sizes remove that effect. With several values of
    `n`, the scores trace a learning curve.

    Args:
        folds: The folds. Their order, tags, design and other parts stay.
        n: The size. By default, that of the smallest such part among folds that share `by`.
        part: The part to subsample.
        by: Names of tags. Sizes are then matched only among folds that agree in those tags.
        stratify: `True` for the label (for survival, its event), `False` for none, or columns.
        bins: Cut numeric strata that have more values than this at their quantiles.
        seed: With a fold's tags, this decides its sample.

    Returns:
        The folds, as a list.

    Raises:
        SplitError: If a part has fewer than `n` rows, a fold lacks the part or a tag, or a fold
            is a bootstrap resample.

    Examples:
        >>> from eval_toolkit import SourceDisjointKFoldSplitter
        >>> data = EvalSlice.from_arrays([[0]] * 6, source=list("aaabbc"))
        >>> folds = SourceDisjointKFoldSplitter(k=None).iter_folds(data)
        >>> [len(fold["train"]) for fold in match_budget(folds)]
        [3, 3, 3]
    """
    seed, by, bins = check_seed(seed), as_names(by), check_bins(bins)
    strata = check_stratify(stratify)
    check_bins_apply(strata, bins)
    n = None if n is None else check_whole("n", n, 1)
    listed = list(each_fold(folds))
    smallest: dict[tuple[Hashable, ...], int] = {}
    for fold in listed:
        check_parts(fold, "There is no budget to match.")
        refuse_pair_fold(fold, "match_budget")
        if is_bootstrap(fold):
            raise SplitError(
                f"The fold ({show_tags(fold.tags)}) is a bootstrap resample, whose statistics "
                "need all its rows. Subsample the data before resampling it, or use k-fold splits."
            )
        size, group = len(part_of(fold, part)), _group_of(fold, by)
        if n is not None and size < n:
            raise SplitError(
                f"n={n} is more than the {size} rows in part {part!r} of the fold "
                f"({show_tags(fold.tags)}). Lower n, or leave it out to match the smallest."
            )
        smallest[group] = min(size, smallest.get(group, size))
    matched = []
    for fold in listed:
        random = stream(seed_for_tags(seed, fold.tags), f"budget of {part}")
        sample = _subsample(fold[part], n or smallest[_group_of(fold, by)], strata, bins, random)
        designs = dict(fold.design)
        for name, design in fold.design.items():
            kept = FrozenMapping({**design.subsampled, part: len(sample)})
            if part == "train":
                designs[name] = design.stamped(subsampled=kept, pool=design.pool or len(fold[part]))
            elif name == part:
                designs[name] = before_narrowing(design, fold[part]).stamped(subsampled=kept)
        matched.append(resolved_fold({**fold, part: sample}, fold.tags, designs))
    return matched

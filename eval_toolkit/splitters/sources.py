"""Splits that keep every source on one side."""

from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np
import pandas as pd
from attrs.converters import optional

from eval_toolkit.core.columns import Array, first_rows, narrow
from eval_toolkit.core.design import Design, holding_out, partition_of
from eval_toolkit.core.errors import SplitError, warn
from eval_toolkit.core.folds import Fold, masked_fold
from eval_toolkit.core.seeds import check_seed
from eval_toolkit.extend import Sources, balance_sources, check_data, random_stream, read_sources
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._strata import MAX_CATEGORIES, Proportions, read_proportions
from eval_toolkit.splitters.algorithms.balancing import pack_at_random
from eval_toolkit.splitters.base import BuiltInSplitter

MAX_CELLS = 20_000_000


def _counts_to_balance(sources: Sources, proportions: Proportions) -> Array:
    """A source × category table of rows."""
    height, width = len(sources.names), sum(len(column.values) for column in proportions.columns)
    if width == 1:
        return sources.counts[:, None]
    if height * width > MAX_CELLS or width > MAX_CATEGORIES:
        raise SplitError(
            f"{height:,} sources × {width:,} strata is above the limit of {MAX_CELLS:,} pairs "
            f"and {MAX_CATEGORIES:,} strata. Stratify on something coarser."
        )
    return np.hstack([sources.crosstab(column.codes) for column in proportions.columns])


def _rows_per_part(sources: Sources, part_of: Array) -> list[int]:
    return [int(n) for n in np.bincount(part_of, weights=sources.counts)]


def _warn_if_unbalanced(source_col: Hashable, counts: Array, part_of: Array) -> bool:
    """Warn and return True if a part has far more or fewer rows of a category than its share."""
    loads = np.zeros((part_of.max() + 1, counts.shape[1]))
    np.add.at(loads, part_of, counts)
    due = np.outer(loads.sum(axis=1), loads.sum(axis=0)) / loads.sum()
    if (far := np.abs(loads - due) > np.maximum(5, due / 2)).any():
        warn(
            f"Whole sources of {source_col!r} cannot balance {far.any(axis=0).sum()} of the "
            f"{counts.shape[1]} categories: a part has {loads[far][0]:,.0f} rows of one of them, "
            f"but its share is {due[far][0]:,.0f}. Use fewer, larger parts, or report the counts."
        )
    return bool(far.any())


@attrs.frozen
class SourceDisjointKFoldSplitter(BuiltInSplitter):
    """K-fold over whole sources, for the score on a source that training never saw.

    A source is a set of related rows, which scikit-learn calls a group. The test parts hold about
    equal numbers of rows, and of each class if you stratify. Which sources a fold holds, and its
    `fold` number, never depend on the order of the rows, and with one repeat not on the seed.

    Tags: `fold`, `held_out`, `n_held_out`, and with several repeats `repeat`. `held_out` is the
    source itself when every fold has one, and otherwise a short label.

    Args:
        source_col: The column of sources: sites, patients, authors.
        k: The number of folds. `None` holds out each source in turn.
        n_repeats: With more than one, each repeat is another balanced partition of the sources,
            drawn from the seed. Repeats make the interval steadier. With few sources, some may be
            the same.
        seed: An integer, or `None` to draw one now. With one repeat, it only orders the folds.
        stratify: `True` for the label (for survival, its event), `False` for none, or columns.
        bins: Cut numeric strata that have more values than this at their quantiles.
        balance: More columns to keep in proportion. Each is balanced separately, whereas
            `stratify` uses combinations. With several labels, `stratify=True` balances each.
            You get a warning if whole sources do not allow a good balance.

    Raises:
        SplitError: If the column is missing, has missing values, or has too few sources.

    Examples:
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 6, source=list("aaabbc"))
        >>> folds = SourceDisjointKFoldSplitter(k=None).iter_folds(data)
        >>> sorted((fold.tags["held_out"], fold["test"].rows.tolist()) for fold in folds)
        [('a', [0, 1, 2]), ('b', [3, 4]), ('c', [5])]
    """

    source_col: Hashable = attrs.field(default="source", converter=options.check_column)
    k: int | None = attrs.field(default=5, converter=optional(options.check_k))
    n_repeats: int = attrs.field(default=1, converter=options.check_repeats, kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)
    stratify: options.Stratify = attrs.field(
        default=False, converter=options.check_stratify, kw_only=True
    )
    bins: int | None = attrs.field(default=None, converter=options.check_bins, kw_only=True)
    balance: tuple[Hashable, ...] = attrs.field(
        default=(), converter=options.check_balance, kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        options.check_bins_apply(self.stratify or self.balance, self.bins)
        if self.k is None and self.n_repeats > 1:
            raise SplitError(
                f"n_repeats={self.n_repeats} cannot be used with k=None, since there is only one "
                "way to hold out each source in turn. Pass a number for k, or drop n_repeats."
            )
        options.check_total(self.k or 1, self.n_repeats)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        sources = read_sources(data, self.source_col)
        proportions = read_proportions(data, self.stratify, self.balance, self.bins)
        counts = _counts_to_balance(sources, proportions)
        k, is_repeated = self._check_k(len(sources.names)), self.n_repeats > 1
        design = Design("sources", columns=[self.source_col], n_units=len(sources.names)).stamped(
            scheme="leave-one-out" if k == len(sources.names) else "k-fold",
            k=k,
            n_repeats=self.n_repeats,
            seed=self.seed if is_repeated else None,
            settings=options.in_force(**proportions.settings),
        )
        for repeat in range(self.n_repeats):
            fold_of = self._partition(counts, k, repeat)
            if not repeat and proportions.separately:
                _warn_if_unbalanced(self.source_col, counts, fold_of)
            if not repeat and self.k:
                self._warn_if_uneven(_rows_per_part(sources, fold_of))
            labels = sources.names if k == len(fold_of) else _label_folds(sources.names, fold_of)
            fold_of_row, n_held_out = sources.spread(narrow(fold_of)), np.bincount(fold_of).tolist()
            designs = partition_of(design, sources.names, fold_of)
            for fold in random_stream(self.seed, "source order", repeat).permutation(k).tolist():
                tags = {"fold": fold, "held_out": labels[fold], "n_held_out": n_held_out[fold]}
                tags = {"repeat": repeat, **tags} if is_repeated else tags
                test = fold_of_row == fold
                yield masked_fold(data, {"train": ~test, "test": test}, tags, designs[fold])

    def _partition(self, counts: Array, k: int, repeat: int) -> Array:
        """Each source's fold. The folds are numbered by their first source."""
        if k == len(counts):
            return np.arange(k)
        if self.n_repeats == 1:
            return pd.factorize(balance_sources(counts, k))[0]
        random = random_stream(self.seed, "source k-fold", repeat)
        return pd.factorize(pack_at_random(counts, [1] * k, random))[0]

    def _warn_if_uneven(self, sizes: list[int]) -> None:
        if not np.mean(sizes) / 4 <= min(sizes) <= max(sizes) <= 2 * np.mean(sizes):
            warn(
                f"Whole sources of {self.source_col!r} cannot balance the folds: test parts have "
                f"from {min(sizes):,} to {max(sizes):,} rows. Lower k, or read scores by source."
            )

    def _check_k(self, n_sources: int) -> int:
        if n_sources < (needed := self.k or 2):
            remedy = "Lower k, or pass k=None to hold out each in turn."
            raise SplitError(
                f"k={self.k} needs at least {needed} sources, but column {self.source_col!r} has "
                f"{n_sources}. {remedy if n_sources > 1 else 'Check source_col.'}"
            )
        options.check_fold_count(self.k or n_sources, "k=None", "Pass a number for k.")
        return self.k or n_sources


def _label_folds(names: list[Hashable], fold_of: Array) -> list[Hashable]:
    firsts, sizes = first_rows(fold_of), np.bincount(fold_of)
    return [
        f"fold {fold}: {str(names[first])[:24]}" + (f" +{size - 1}" if size > 1 else "")
        for fold, (first, size) in enumerate(zip(firsts, sizes, strict=True))
    ]


@attrs.frozen
class SourceDisjointRatioSplitter(BuiltInSplitter):
    """A random split of whole sources, by a ratio that counts rows. Tags: `ratio`, `repeat`.

    It warns when whole sources do not come near the ratio. A source too large for the test share
    is never tested; to test every source, use `SourceDisjointKFoldSplitter`. That also gives a
    narrower interval, because more repeats here add no new sources.

    Args:
        source_col: The column of sources.
        ratio: The train share, or a mapping such as `{"train": 0.7, "val": 0.1, "test": 0.2}`.
        stratify: `True` for the label (for survival, its event), `False` for none, or columns.
        bins: Cut numeric strata that have more values than this at their quantiles.
        n_repeats: How many splits to draw. With few sources, some may be the same.
        seed: An integer, or `None` to draw one now.
        balance: More columns to keep in proportion. Each is balanced separately, whereas
            `stratify` uses combinations. With several labels, `stratify=True` balances each.
            You get a warning if whole sources do not allow a good balance.

    Raises:
        SplitError: If the column is missing, has missing values, or has too few sources.

    Examples:
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 100, source=["big"] * 80 + list("abcd") * 5)
        >>> list(SourceDisjointRatioSplitter(ratio=0.8).iter_folds(data))
        [Fold(train: 80, test: 20 | ratio=0.8, repeat=0)]
    """

    source_col: Hashable = attrs.field(default="source", converter=options.check_column)
    ratio: options.Ratio = attrs.field(default=0.8, converter=options.check_ratio)
    stratify: options.Stratify = attrs.field(
        default=False, converter=options.check_stratify, kw_only=True
    )
    bins: int | None = attrs.field(default=None, converter=options.check_bins, kw_only=True)
    n_repeats: int = attrs.field(default=1, converter=options.check_repeats, kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)
    balance: tuple[Hashable, ...] = attrs.field(
        default=(), converter=options.check_balance, kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        options.check_bins_apply(self.stratify or self.balance, self.bins)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        sources = read_sources(data, self.source_col)
        proportions = read_proportions(data, self.stratify, self.balance, self.bins)
        counts = _counts_to_balance(sources, proportions)
        sizes = options.part_sizes(len(data), self.ratio)
        if len(sources.names) < len(sizes):
            raise SplitError(
                f"{len(sizes)} parts need at least {len(sizes)} sources, but column "
                f"{self.source_col!r} has {len(sources.names)}. Check source_col."
            )
        share, warned = options.train_share(self.ratio), False
        settings = options.in_force(ratio=share, **proportions.settings)
        design = Design("sources", columns=[self.source_col], n_units=len(sources.names)).stamped(
            scheme="ratio", n_repeats=self.n_repeats, seed=self.seed, settings=settings
        )
        for repeat in range(self.n_repeats):
            random = random_stream(self.seed, "source ratio", repeat)
            part_of = pack_at_random(counts, list(sizes.values()), random)
            if not warned:
                warned = options.warn_if_far(sizes, _rows_per_part(sources, part_of), "sources")
            if not warned and proportions.separately:
                warned = _warn_if_unbalanced(self.source_col, counts, part_of)
            parts = {name: part_of == number for number, name in enumerate(sizes)}
            held_out = (name for name in parts if name != "train")
            designs = {name: holding_out(design, sources.names, parts[name]) for name in held_out}
            masks = {name: sources.spread(members) for name, members in parts.items()}
            yield masked_fold(data, masks, {"ratio": share, "repeat": repeat}, designs)

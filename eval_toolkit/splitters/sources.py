"""Splits that keep every source on one side."""

from collections.abc import Hashable, Iterator

import attrs
import numpy as np
import pandas as pd

from eval_toolkit._data.columns import Array, Coded, encode, sort_order
from eval_toolkit.errors import SplitError, warn
from eval_toolkit.folds import Fold
from eval_toolkit.seeds import check_seed, stream
from eval_toolkit.slices import EvalSlice
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._strata import check_bins_apply, read_strata
from eval_toolkit.splitters.algorithms.allocation import part_sizes, warn_if_far
from eval_toolkit.splitters.algorithms.balancing import pack_at_random, pack_evenly
from eval_toolkit.splitters.base import Splitter, check_data, fold_from_codes

MAX_CELLS = 20_000_000
MAX_STRATA = 10_000  # Keeps the squared loads of the balancing within 64 bits.


@attrs.frozen(eq=False)
class _Sources:
    """The sources in sorted order, so that nothing built on them depends on the rows' order."""

    names: list[Hashable]
    counts: Array  # source × stratum
    _coded: Coded
    _order: list[int]

    def spread(self, bin_of_source: Array) -> Array:
        """The bin of each row."""
        by_code = np.empty(len(self.names), dtype=np.min_scalar_type(bin_of_source.max()))
        by_code[self._order] = bin_of_source
        return by_code[self._coded.codes]

    def rows_per_bin(self, bin_of_source: Array) -> list[int]:
        return [int(n) for n in np.bincount(bin_of_source, weights=self.counts.sum(axis=1))]


def _read_sources(
    data: EvalSlice, source_col: Hashable, stratify: options.Stratify, bins: int | None
) -> _Sources:
    check_data(data)
    sources = encode(data._peek(source_col))
    order = sort_order(sources.values)
    if stratify:
        strata = read_strata(data, stratify, bins)
        height, width = len(order), len(strata.values)
        if height * width > MAX_CELLS or width > MAX_STRATA:
            raise SplitError(
                f"{height:,} sources × {width:,} strata is above the limit of {MAX_CELLS:,} pairs "
                f"and {MAX_STRATA:,} strata. Stratify on something coarser."
            )
        cells = np.bincount(sources.codes * width + strata.codes, minlength=height * width)
        counts = cells.reshape(height, width)
    else:
        counts = sources.counts[:, None]
    return _Sources([sources.values[i] for i in order], counts[order], sources, order)


def _check_optional_k(k: int | None) -> int | None:
    return None if k is None else options.check_k(k)


@attrs.frozen
class SourceDisjointKFoldSplitter(Splitter):
    """K-fold over whole sources, for the score on a source that training never saw.

    Test sizes are balanced by rows, and by stratum if asked. Membership and the `fold` number
    depend on neither the seed nor the order of the rows.

    Tags: `fold`, `held_out`, `n_held_out`. `held_out` is the source itself when every fold has
    one, and otherwise a short label.

    Args:
        source_col: The column of sources: sites, patients, authors.
        k: The number of folds. `None` holds out each source in turn.
        seed: Orders the folds, and does nothing else.
        stratify: `True` for the label, `False` for none, or one or more column names.
        bins: Cut numeric strata that have more values than this at their quantiles.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 6, source=list("aaabbc"))
        >>> folds = SourceDisjointKFoldSplitter(k=None).iter_folds(data)
        >>> sorted((fold.tags["held_out"], fold["test"].rows.tolist()) for fold in folds)
        [('a', [0, 1, 2]), ('b', [3, 4]), ('c', [5])]
    """

    source_col: Hashable = attrs.field(default="source", converter=options.check_column)
    k: int | None = attrs.field(default=5, converter=_check_optional_k)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)
    stratify: options.Stratify = attrs.field(
        default=False, converter=options.check_stratify, kw_only=True
    )
    bins: int | None = attrs.field(default=None, converter=options.check_bins, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_bins_apply(self.stratify, self.bins)

    def iter_folds(self, data: EvalSlice) -> Iterator[Fold]:
        sources = _read_sources(data, self.source_col, self.stratify, self.bins)
        k = self._check_k(len(sources.names))
        if k == len(sources.names):
            fold_of, labels = np.arange(k), sources.names
        else:
            fold_of = pd.factorize(pack_evenly(sources.counts, k))[0]
            labels = _label_folds(sources.names, fold_of)
        sizes = sources.rows_per_bin(fold_of)
        if self.k and not len(data) / 4 <= k * min(sizes) <= k * max(sizes) <= 2 * len(data):
            warn(
                f"Whole sources of {self.source_col!r} cannot balance the folds: test parts have "
                f"from {min(sizes):,} to {max(sizes):,} rows. Lower k, or read scores by source."
            )
        fold_of_row, n_held_out = sources.spread(fold_of), np.bincount(fold_of)
        for fold in stream(self.seed, "source order").permutation(k).tolist():
            yield Fold.hold_out(
                data,
                fold_of_row == fold,
                fold=fold,
                held_out=labels[fold],
                n_held_out=n_held_out[fold],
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

    def _fold_count(self) -> int | None:
        return self.k


def _label_folds(names: list[Hashable], fold_of: Array) -> list[Hashable]:
    _, firsts, sizes = np.unique(fold_of, return_index=True, return_counts=True)
    return [
        f"fold {fold}: {str(names[first])[:24]}" + (f" +{size - 1}" if size > 1 else "")
        for fold, (first, size) in enumerate(zip(firsts, sizes, strict=True))
    ]


@attrs.frozen
class SourceDisjointRatioSplitter(Splitter):
    """A random split of whole sources, by a ratio that counts rows. Tags: `ratio`, `repeat`.

    It warns when whole sources do not come near the ratio. A source too large for the test share
    is never tested; to test every source, use `SourceDisjointKFoldSplitter`. Use that for an
    interval too, if there are fewer than about 20 sources: repeats here add no sources.

    Args:
        source_col: The column of sources.
        ratio: The train share, or a mapping such as `{"train": 0.7, "val": 0.1, "test": 0.2}`.
        stratify: `True` for the label, `False` for none, or one or more column names.
        bins: Cut numeric strata that have more values than this at their quantiles.
        n_repeats: How many splits to draw. With few sources, some may be the same.
        seed: An integer, or `None` to draw one now.

    Examples:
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

    def __attrs_post_init__(self) -> None:
        check_bins_apply(self.stratify, self.bins)

    def iter_folds(self, data: EvalSlice) -> Iterator[Fold]:
        sources = _read_sources(data, self.source_col, self.stratify, self.bins)
        sizes = part_sizes(len(data), self.ratio)
        if len(sources.names) < len(sizes):
            raise SplitError(
                f"{len(sizes)} parts need at least {len(sizes)} sources, but column "
                f"{self.source_col!r} has {len(sources.names)}. Check source_col."
            )
        warned = False
        for repeat in range(self.n_repeats):
            random = stream(self.seed, "source ratio", repeat)
            part_of = pack_at_random(sources.counts, list(sizes.values()), random)
            warned = warned or warn_if_far(sizes, sources.rows_per_bin(part_of), "sources")
            parts = sources.spread(part_of)
            yield fold_from_codes(
                data, parts, sizes, ratio=options.train_share(self.ratio), repeat=repeat
            )

    def _fold_count(self) -> int:
        return self.n_repeats

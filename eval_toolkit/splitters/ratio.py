"""Random splits by ratio."""

from collections.abc import Iterator

import attrs

from eval_toolkit.folds import Fold
from eval_toolkit.seeds import check_seed, stream
from eval_toolkit.slices import EvalSlice
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._strata import check_bins_apply, deal, read_strata, warn_of_small_strata
from eval_toolkit.splitters.algorithms.allocation import allocate, part_sizes
from eval_toolkit.splitters.base import Splitter, check_data, fold_from_codes


@attrs.frozen
class StratifiedRatioSplitter(Splitter):
    """Random parts of exact sizes, with the strata in proportion. Tags: `ratio`, `repeat`.

    A stratum with enough rows reaches every part where the sizes allow. A smaller one goes to
    train first, with a warning.

    Args:
        ratio: The train share, or a mapping such as `{"train": 0.7, "val": 0.1, "test": 0.2}`.
        stratify: `True` for the label, `False` for none, or one or more column names.
        bins: Cut numeric columns that have more values than this at their quantiles.
        n_repeats: How many independent splits to draw.
        seed: An integer, or `None` to draw one now.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 30, [0] * 28 + [1] * 2)
        >>> (fold,) = StratifiedRatioSplitter(0.8).iter_folds(data)
        >>> {name: (len(part), int(part.y.sum())) for name, part in fold.items()}
        {'train': (24, 1), 'test': (6, 1)}
    """

    ratio: options.Ratio = attrs.field(default=0.8, converter=options.check_ratio)
    stratify: options.Stratify = attrs.field(
        default=True, converter=options.check_stratify, kw_only=True
    )
    bins: int | None = attrs.field(default=None, converter=options.check_bins, kw_only=True)
    n_repeats: int = attrs.field(default=1, converter=options.check_repeats, kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_bins_apply(self.stratify, self.bins)

    def iter_folds(self, data: EvalSlice) -> Iterator[Fold]:
        check_data(data)
        sizes = part_sizes(len(data), self.ratio)
        strata = read_strata(data, self.stratify, self.bins)
        counts, train = strata.counts, list(sizes).index("train")
        warn_of_small_strata(strata, len(sizes), "they go to train first")
        for repeat in range(self.n_repeats):
            random = stream(self.seed, "ratio", repeat)
            table = allocate(counts, list(sizes.values()), train, random.permutation(len(counts)))
            parts = deal(strata, table, random)
            yield fold_from_codes(
                data, parts, sizes, ratio=options.train_share(self.ratio), repeat=repeat
            )

    def _fold_count(self) -> int:
        return self.n_repeats


@attrs.frozen
class RandomRatioSplitter(Splitter):
    """Random parts of exact sizes, for independent rows. Tags: `ratio`, `repeat`.

    Shares are read as the decimals typed and rounded by largest remainder; ties go to the
    earlier part.

    Args:
        ratio: The train share, or a mapping such as `{"train": 0.7, "val": 0.1, "test": 0.2}`.
        n_repeats: How many independent splits to draw.
        seed: An integer, or `None` to draw one now.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 100)
        >>> list(RandomRatioSplitter(0.29).iter_folds(data))
        [Fold(train: 29, test: 71 | ratio=0.29, repeat=0)]
    """

    ratio: options.Ratio = attrs.field(default=0.8, converter=options.check_ratio)
    n_repeats: int = attrs.field(default=1, converter=options.check_repeats, kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)

    def iter_folds(self, data: EvalSlice) -> Iterator[Fold]:
        return StratifiedRatioSplitter(
            self.ratio, stratify=False, n_repeats=self.n_repeats, seed=self.seed
        ).iter_folds(data)

    def _fold_count(self) -> int:
        return self.n_repeats

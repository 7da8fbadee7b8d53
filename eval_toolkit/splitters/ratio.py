"""Random splits by ratio."""

from collections.abc import Hashable, Iterator
from typing import Any

import attrs

from eval_toolkit.core.design import Design
from eval_toolkit.core.folds import Fold
from eval_toolkit.core.seeds import check_seed
from eval_toolkit.extend import check_data, fold_from_codes, random_stream
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._strata import read_proportions
from eval_toolkit.splitters.base import BuiltInSplitter


@attrs.frozen
class StratifiedRatioSplitter(BuiltInSplitter):
    """Split at random by a ratio, with each class in proportion. Tags: `ratio`, `repeat`.

    A stratum is the set of rows that share a class, or the values of the `stratify` columns.
    Where the sizes allow, every part gets at least one row of each stratum, and of each value of
    a balanced column. A stratum with fewer rows than there are parts goes to train first, with a
    warning.

    Args:
        ratio: The train share, or a mapping such as `{"train": 0.7, "val": 0.1, "test": 0.2}`.
        stratify: `True` for the label (for survival, its event), `False` for none, or columns.
        bins: Cut numeric columns that have more values than this at their quantiles.
        n_repeats: How many independent splits to draw.
        seed: An integer, or `None` to draw one now.
        balance: More columns to keep in proportion. Each is balanced separately, whereas
            `stratify` uses combinations. With several labels, `stratify=True` balances each.

    Raises:
        SplitError: If an argument is out of range, or does not fit the data.

    Examples:
        >>> from eval_toolkit import EvalSlice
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
    balance: tuple[Hashable, ...] = attrs.field(
        default=(), converter=options.check_balance, kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        options.check_bins_apply(self.stratify or self.balance, self.bins)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        sizes = options.part_sizes(len(data), self.ratio)
        proportions = read_proportions(data, self.stratify, self.balance, self.bins)
        proportions.warn_of_small_strata(len(sizes), "they go to train first")
        share = options.train_share(self.ratio)
        settings = options.in_force(ratio=share, **proportions.settings)
        design = Design("rows").stamped(
            scheme="ratio", n_repeats=self.n_repeats, seed=self.seed, settings=settings
        )
        for repeat in range(self.n_repeats):
            part_of_row = proportions.deal_by_size(sizes, random_stream(self.seed, "ratio", repeat))
            tags = {"ratio": share, "repeat": repeat}
            yield fold_from_codes(data, part_of_row, list(sizes), tags=tags, design=design)


@attrs.frozen
class RandomRatioSplitter(BuiltInSplitter):
    """Split independent rows at random by a ratio. Tags: `ratio`, `repeat`.

    The sizes are exact, so 0.29 of 100 rows is 29. Rows left over by rounding go to the parts with
    the largest remainders, and ties go to the earlier part.

    Args:
        ratio: The train share, or a mapping such as `{"train": 0.7, "val": 0.1, "test": 0.2}`.
        n_repeats: How many independent splits to draw.
        seed: An integer, or `None` to draw one now.

    Raises:
        SplitError: If an argument is out of range, or does not fit the data.

    Examples:
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 100)
        >>> list(RandomRatioSplitter(0.29).iter_folds(data))
        [Fold(train: 29, test: 71 | ratio=0.29, repeat=0)]
    """

    ratio: options.Ratio = attrs.field(default=0.8, converter=options.check_ratio)
    n_repeats: int = attrs.field(default=1, converter=options.check_repeats, kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        return StratifiedRatioSplitter(
            self.ratio, stratify=False, n_repeats=self.n_repeats, seed=self.seed
        ).iter_folds(data)

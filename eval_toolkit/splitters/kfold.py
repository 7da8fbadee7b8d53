"""Shuffled k-fold splits."""

from collections.abc import Iterator

import attrs

from eval_toolkit.errors import SplitError
from eval_toolkit.folds import Fold
from eval_toolkit.seeds import check_seed, stream
from eval_toolkit.slices import EvalSlice
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._strata import (
    check_bins_apply,
    part_numbers,
    read_strata,
    shuffle_within,
    warn_of_small_strata,
)
from eval_toolkit.splitters.base import Splitter, check_data


def _check_total(k: int, n_repeats: int) -> None:
    options.check_fold_count(k * n_repeats, f"k={k} with n_repeats={n_repeats}", "Lower either.")


@attrs.frozen
class StratifiedKFoldSplitter(Splitter):
    """Shuffled k-fold, with every stratum spread evenly. Tags: `repeat`, `fold`.

    Test parts differ by at most one row, in all and in each stratum.

    Args:
        k: The number of folds in a repeat.
        stratify: `True` for the label, `False` for none, or one or more column names.
        bins: Cut numeric columns that have more values than this at their quantiles.
        n_repeats: How many times to shuffle and split.
        seed: An integer, or `None` to draw one now.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 9, list("aaaaaabbb"))
        >>> [fold["test"].y.tolist() for fold in StratifiedKFoldSplitter(3).iter_folds(data)]
        [['a', 'a', 'b'], ['a', 'a', 'b'], ['a', 'a', 'b']]
    """

    k: int = attrs.field(default=5, converter=options.check_k)
    stratify: options.Stratify = attrs.field(
        default=True, converter=options.check_stratify, kw_only=True
    )
    bins: int | None = attrs.field(default=None, converter=options.check_bins, kw_only=True)
    n_repeats: int = attrs.field(default=1, converter=options.check_repeats, kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_bins_apply(self.stratify, self.bins)
        _check_total(self.k, self.n_repeats)

    def iter_folds(self, data: EvalSlice) -> Iterator[Fold]:
        check_data(data)
        if self.k > len(data):
            raise SplitError(
                f"k={self.k} needs at least {self.k} rows, but slice {data.name!r} has "
                f"{len(data)}. Lower k."
            )
        strata = read_strata(data, self.stratify, self.bins)
        warn_of_small_strata(strata, self.k, "some test parts lack them")
        in_turn = part_numbers(self.k, len(data) // self.k + 1)[: len(data)]
        for repeat in range(self.n_repeats):
            fold_of_row = shuffle_within(strata, in_turn, stream(self.seed, "k-fold", repeat))
            for fold in range(self.k):
                yield Fold.hold_out(data, fold_of_row == fold, repeat=repeat, fold=fold)

    def _fold_count(self) -> int:
        return self.k * self.n_repeats


@attrs.frozen
class KFoldSplitter(Splitter):
    """Shuffled k-fold, for independent rows: each is tested once a repeat. Tags: `repeat`, `fold`.

    Args:
        k: The number of folds in a repeat.
        n_repeats: How many times to shuffle and split.
        seed: An integer, or `None` to draw one now.

    Examples:
        >>> data = EvalSlice.from_arrays([[0]] * 5)
        >>> list(KFoldSplitter(2).iter_folds(data))
        [Fold(train: 2, test: 3 | repeat=0, fold=0), Fold(train: 3, test: 2 | repeat=0, fold=1)]
    """

    k: int = attrs.field(default=5, converter=options.check_k)
    n_repeats: int = attrs.field(default=1, converter=options.check_repeats, kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)

    def __attrs_post_init__(self) -> None:
        _check_total(self.k, self.n_repeats)

    def iter_folds(self, data: EvalSlice) -> Iterator[Fold]:
        return StratifiedKFoldSplitter(
            self.k, stratify=False, n_repeats=self.n_repeats, seed=self.seed
        ).iter_folds(data)

    def _fold_count(self) -> int:
        return self.k * self.n_repeats

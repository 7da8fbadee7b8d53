"""Shuffled k-fold splits."""

from collections.abc import Hashable, Iterator
from typing import Any

import attrs

from eval_toolkit.core.design import Design
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold, masked_fold
from eval_toolkit.core.identity import short_digest
from eval_toolkit.core.seeds import check_seed
from eval_toolkit.extend import check_data, random_stream
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters._strata import read_proportions
from eval_toolkit.splitters.base import BuiltInSplitter


@attrs.frozen
class StratifiedKFoldSplitter(BuiltInSplitter):
    """Shuffled k-fold, with each class spread evenly over the folds. Tags: `repeat`, `fold`.

    A stratum is the set of rows that share a class, or the values of the `stratify` columns. The
    test parts' sizes differ by at most one row, and so do their counts of each stratum.

    Args:
        k: The number of folds in a repeat.
        stratify: `True` for the label (for survival, its event), `False` for none, or columns.
        bins: Cut numeric columns that have more values than this at their quantiles.
        n_repeats: How many times to shuffle and split.
        seed: An integer, or `None` to draw one now.
        balance: More columns to keep in proportion. Each is balanced separately, whereas
            `stratify` uses combinations. With several labels, `stratify=True` balances each.

    Raises:
        SplitError: If an argument is out of range, or does not fit the data.

    Examples:
        >>> from eval_toolkit import EvalSlice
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
    balance: tuple[Hashable, ...] = attrs.field(
        default=(), converter=options.check_balance, kw_only=True
    )

    def __attrs_post_init__(self) -> None:
        options.check_bins_apply(self.stratify or self.balance, self.bins)
        options.check_total(self.k, self.n_repeats)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        if self.k > len(data):
            raise SplitError(
                f"k={self.k} needs at least {self.k} rows, but slice {data.name!r} has "
                f"{len(data)}. Lower k."
            )
        proportions = read_proportions(data, self.stratify, self.balance, self.bins)
        proportions.warn_of_small_strata(self.k, "some test parts lack them")
        design = Design("rows").stamped(
            scheme="k-fold",
            k=self.k,
            n_repeats=self.n_repeats,
            seed=self.seed,
            settings=options.in_force(**proportions.settings),
        )
        for repeat in range(self.n_repeats):
            random = random_stream(self.seed, "k-fold", repeat)
            fold_of_row = proportions.deal_evenly(self.k, random)
            # A sample of the rows is enough to tell the slices of one frame apart.
            rows = data.rows[:: len(data) // 1000 + 1].astype("<i8")
            partition = short_digest(fold_of_row.astype("<u2").tobytes() + rows.tobytes())
            for fold in range(self.k):
                test, tags = fold_of_row == fold, {"repeat": repeat, "fold": fold}
                held = design.stamped(partition=partition, block=fold)
                yield masked_fold(data, {"train": ~test, "test": test}, tags, held)


@attrs.frozen
class KFoldSplitter(BuiltInSplitter):
    """Shuffled k-fold, for independent rows. Tags: `repeat`, `fold`.

    Each row is tested once in every repeat.

    Args:
        k: The number of folds in a repeat.
        n_repeats: How many times to shuffle and split.
        seed: An integer, or `None` to draw one now.

    Raises:
        SplitError: If an argument is out of range, or does not fit the data.

    Examples:
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 5)
        >>> list(KFoldSplitter(2).iter_folds(data))
        [Fold(train: 2, test: 3 | repeat=0, fold=0), Fold(train: 3, test: 2 | repeat=0, fold=1)]
    """

    k: int = attrs.field(default=5, converter=options.check_k)
    n_repeats: int = attrs.field(default=1, converter=options.check_repeats, kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)

    def __attrs_post_init__(self) -> None:
        options.check_total(self.k, self.n_repeats)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        return StratifiedKFoldSplitter(
            self.k, stratify=False, n_repeats=self.n_repeats, seed=self.seed
        ).iter_folds(data)

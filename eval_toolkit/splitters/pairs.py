"""Splits of pairs whose two members come from one pool."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import attrs
import numpy as np

from eval_toolkit.core.arguments import as_names, check_choice
from eval_toolkit.core.columns import Array
from eval_toolkit.core.design import Design, partition_of
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.folds import Fold, masked_fold
from eval_toolkit.core.seeds import check_seed
from eval_toolkit.core.slices import member_codes
from eval_toolkit.extend import check_data, random_stream
from eval_toolkit.splitters._options import check_column, check_k, in_force
from eval_toolkit.splitters.base import BuiltInSplitter


def _check_two_columns(cols: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if not isinstance(cols, list | tuple) or len(as_names(map(check_column, cols))) != 2:
        raise SplitError(
            f"cols={show(cols)} must name two different columns, such as ['drug_a', 'drug_b']."
        )
    return tuple(as_names(cols))


def pair_masks(first: Array, second: Array, group: int, new: str) -> tuple[Array, Array]:
    """The training and test rows of one fold, given the groups of each pair's two members."""
    a, b = first == group, second == group
    return ~(a | b), a & b if new == "both" else a ^ b


@attrs.frozen
class PairSplitter(BuiltInSplitter):
    """K-fold for pairs from one pool, such as drug and drug, with new members in test. Tag: `fold`.

    The members of both columns are dealt at random into `k` groups of equal size. Each group is
    held out in turn, and `train` has the pairs with no member in it. The other pairs that are not
    tested are left out. For two pools, such as drugs and proteins, use `CrossedSplitter`.

    Args:
        cols: The two columns of members.
        k: The number of groups.
        new: `"both"` tests on the pairs with both members in the group, about 1 / k² of the rows.
            `"one"` tests on those with exactly one, so most rows are tested in two folds.
        seed: An integer, or `None` to draw one now.

    Raises:
        SplitError: If a column is missing or has missing values, or there are too few members or
            pairs to fill every part.

    Examples:
        >>> import pandas as pd
        >>> pairs = pd.DataFrame([(a, b) for a in range(6) for b in range(a)], columns=["a", "b"])
        >>> next(PairSplitter(["a", "b"], k=2).iter_folds(pairs))
        Fold(train: 3, test: 3 | fold=0)
    """

    cols: tuple[Hashable, ...] = attrs.field(converter=_check_two_columns)
    k: int = attrs.field(default=5, converter=check_k)
    new: str = attrs.field(default="both", kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_choice("new", self.new, ("both", "one"))

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        a, b = (members.sorted() for members in member_codes(data, self.cols, quiet=False))
        columns = f"columns {self.cols[0]!r} and {self.cols[1]!r}"
        if len(a.values) < (needed := self.k * (1 + (self.new == "both"))):
            raise SplitError(
                f"k={self.k} needs at least {needed} members, but {columns} have "
                f"{len(a.values)}. Lower k."
            )
        group_of = random_stream(self.seed, "pairs").permutation(len(a.values)) % self.k
        groups = [group_of.astype(np.min_scalar_type(self.k))[side.codes] for side in (a, b)]
        for fold in range(self.k):
            train, test = pair_masks(groups[0], groups[1], fold, self.new)
            if not train.any() or not test.any():
                remedy = "Lower k" + ", or pass new='one'" * (self.new == "both")
                remedy = remedy if train.any() else "Raise k, or drop the commonest members"
                raise SplitError(
                    f"Fold {fold} has no {'test' if train.any() else 'training'} rows, since "
                    f"{columns} hold too few pairs for k={self.k}. {remedy}."
                )
        design = Design("pairs", columns=self.cols, n_units=len(a.values)).stamped(
            scheme="pairs", k=self.k, seed=self.seed, settings=in_force(new=self.new)
        )
        for fold, held in enumerate(partition_of(design, a.values, group_of)):
            train, test = pair_masks(groups[0], groups[1], fold, self.new)
            yield masked_fold(data, {"train": train, "test": test}, {"fold": fold}, held)

    def needed_columns(self) -> list[Hashable]:
        return list(self.cols)

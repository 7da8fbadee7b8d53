"""Two splitters at once."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import product, zip_longest
from typing import Any, NamedTuple

import attrs
import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.core.design import Design, cross, sources_in
from eval_toolkit.core.errors import SplitError, show, show_some, warn
from eval_toolkit.core.folds import (
    Fold,
    each_fold,
    is_bootstrap,
    masked_fold,
    merge_tags,
    show_tags,
)
from eval_toolkit.core.slices import EvalSlice, positions_in
from eval_toolkit.extend import check_data
from eval_toolkit.splitters._options import check_fold_count
from eval_toolkit.splitters.base import Splitter


class _Packed(NamedTuple):
    """A fold at one bit for each row and part, so that all of a splitter's can be held."""

    bits: dict[str, Array]
    tags: Mapping[str, Hashable]
    designs: Mapping[str, Design]
    kept_share: float  # The share of train that `match_budget` left.


def _pack(fold: Fold, data: EvalSlice, splitter: Splitter) -> _Packed:
    bits = {}
    for name, part in fold.items():
        positions = positions_in(data, part)
        if (positions < 0).any():
            raise SplitError(f"{type(splitter).__name__} yields rows from outside its data.")
        mask = np.zeros(len(data), dtype=bool)
        mask[positions] = True
        if np.count_nonzero(mask) < len(part) or is_bootstrap(fold):
            raise SplitError(
                f"{type(splitter).__name__} repeats rows in part {name!r}, and crossing would drop "
                "the copies. Split with the other splitter first, and resample each of its folds "
                "with fold.refine('train', BootstrapSplitter())."
            )
        bits[name] = np.packbits(mask)
    designs = fold.design
    pool = max((design.pool for design in designs.values()), default=0)
    return _Packed(bits, fold.tags, designs, len(fold["train"]) / pool if pool else 1.0)


def _pack_both(first: Splitter, second: Splitter, data: EvalSlice) -> list[list[_Packed]]:
    """Both splitters' folds, drawn in turn so that a request for too many fails early."""
    sides: list[list[_Packed]] = [[], []]
    splitters = (first, second)
    declared = [splitter.fold_count() or 1 for splitter in splitters]
    for pair in zip_longest(*(each_fold(splitter.iter_folds(data)) for splitter in splitters)):
        for side, fold, splitter in zip(sides, pair, splitters, strict=True):
            if fold is not None:
                side.append(_pack(fold, data, splitter))
        a, b = (max(len(side), count) for side, count in zip(sides, declared, strict=True))
        check_fold_count(a * b, f"Crossing at least {a:,} folds with at least {b:,}", "Lower k.")
    return sides


def _cross(first: _Packed, second: _Packed) -> _Packed:
    if first.bits.keys() != second.bits.keys():
        raise SplitError(
            f"Crossed splitters must make the same parts, but one makes {show_some(first.bits)} "
            f"and the other {show_some(second.bits)}. Add a part afterwards with Fold.refine."
        )
    bits: dict[str, Array] = {name: first.bits[name] & second.bits[name] for name in first.bits}
    designs = {name: cross(first.designs[name], second.designs[name]) for name in first.designs}
    if 0 < (kept_share := first.kept_share * second.kept_share) < 1:
        # The rows that subsampling dropped are gone, so their number is estimated from their share.
        pool = round(int(np.unpackbits(bits["train"]).sum()) / kept_share)
        designs = {name: design.stamped(pool=pool) for name, design in designs.items()}
    return _Packed(bits, merge_tags(first.tags, second.tags, "second_"), designs, kept_share)


def _is_testable(pair: _Packed) -> bool:
    if not all(bits.any() for name, bits in pair.bits.items() if name != "train"):
        return False
    if not pair.bits["train"].any():
        raise SplitError(
            f"The crossed fold ({show_tags(pair.tags)}) has no training rows: the two splitters' "
            "train parts share none. Raise k, or cross columns that are less entangled."
        )
    return True


def _warn_of_one_pool(data: EvalSlice, design: Design | None) -> None:
    """Numbers prove nothing, since users and items are often both counted from 1."""
    if design is None or len(sources := sources_in(data, design)) != 2:
        return
    a, b = ({v for v in side.values if isinstance(v, str) and not v.isdigit()} for side in sources)
    if 2 * len(a & b) > min(len(side.values) for side in sources) and len(design.columns) == 2:
        warn(
            f"Columns {show_some(design.columns)} share {len(a & b):,} IDs, such as "
            f"{show(min(a & b))}. One that is held out in one column is still trained on in the "
            f"other. If they are one pool, use PairSplitter({list(design.columns)})."
        )


def _check_splitter(splitter: Splitter) -> Splitter:
    if not isinstance(splitter, Splitter):
        raise SplitError(
            f"CrossedSplitter takes two Splitter instances, but got {show(splitter)}. "
            "Wrap one of scikit-learn's in SklearnSplitter(...)."
        )
    return splitter


@attrs.frozen
class CrossedSplitter(Splitter):
    """Combine two splitters, so that test rows are new in two ways at once.

    Use it for a new source in a new period, or a new drug with a new protein. For two columns
    of one pool, such as drug and drug, use `PairSplitter`.

    For each pair of the splitters' folds, it trains on the rows that both train on, and tests on
    those that both test. Pairs with no test rows are skipped, with one warning. A fold has the
    tags of both splitters. Where a name is in both, the second's gets the prefix `second_`.

    Args:
        first: One splitter.
        second: The other, which makes the same parts.

    Raises:
        SplitError: If they make more than 100,000 pairs, a pair has nothing to train on, or
            either splitter is a bootstrap.

    Examples:
        >>> from eval_toolkit import SourceDisjointKFoldSplitter, TimeRatioSplitter
        >>> data = EvalSlice.from_arrays([[0]] * 8, source=list("aaaabbbb"), t=[0, 1, 2, 3] * 2)
        >>> by_time = TimeRatioSplitter("t", 0.5, horizon=0)
        >>> folds = CrossedSplitter(SourceDisjointKFoldSplitter(k=2), by_time).iter_folds(data)
        >>> sorted((fold["train"].rows.tolist(), fold["test"].rows.tolist()) for fold in folds)
        [([0, 1], [6, 7]), ([4, 5], [2, 3])]
    """

    first: Splitter = attrs.field(converter=_check_splitter)
    second: Splitter = attrs.field(converter=_check_splitter)

    def __attrs_post_init__(self) -> None:
        count = (self.first.fold_count() or 1) * (self.second.fold_count() or 1)
        check_fold_count(count, "Crossing these splitters", "Lower k in either.")

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        pairs = list(product(*_pack_both(self.first, self.second, data)))
        kept = [pair for pair in pairs if _is_testable(_cross(*pair))]
        if not kept:
            raise SplitError("No crossed fold has test rows: the splitters' test parts share none.")
        if len(kept) < len(pairs):
            warn(
                f"{len(pairs) - len(kept):,} of {len(pairs):,} crossed folds have no test rows, "
                "and are skipped. Lower k to fill more of them."
            )
        _warn_of_one_pool(data, _cross(*kept[0]).designs.get("test"))
        for pair in kept:
            bits, tags, designs, _ = _cross(*pair)
            masks = {name: np.unpackbits(bits[name], count=len(data)).view(bool) for name in bits}
            yield masked_fold(data, masks, tags, designs)

    def needed_columns(self) -> list[Hashable] | None:
        first, second = self.first.needed_columns(), self.second.needed_columns()
        return None if first is None or second is None else list(dict.fromkeys([*first, *second]))

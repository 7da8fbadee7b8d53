"""A split that a row keeps as the data grows."""

import hashlib
import math
from collections.abc import Hashable, Iterator
from itertools import accumulate
from typing import Any

import attrs
import numpy as np

from eval_toolkit.core.arguments import is_whole
from eval_toolkit.core.columns import EXACT_IN_FLOAT, encode, sort_order
from eval_toolkit.core.design import Design, holding_out
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.folds import Fold, masked_fold
from eval_toolkit.extend import check_data
from eval_toolkit.splitters import _options as options
from eval_toolkit.splitters.base import BuiltInSplitter


def _check_salt(salt: str) -> str:
    if not isinstance(salt, str):
        raise SplitError(f"salt={show(salt)} must be text, such as 'study-1'.")
    return salt


@attrs.frozen
class HashSplitter(BuiltInSplitter):
    """Split by a hash of each row's ID. Tag: `ratio`.

    Use it for data that grows: a row keeps its part when other rows are added or removed.

    The first 8 bytes, big-endian, of the SHA-256 of the UTF-8 text `f"{salt}:{id}"`, divided by
    2⁶⁴, give a number in [0, 1). The parts take consecutive ranges: train first, then the rest in
    the order given. Sizes follow the ratio only on average. Rows with one ID stay together.

    Args:
        id_col: A column of text or integers.
        ratio: The train share, or a mapping such as `{"train": 0.7, "val": 0.1, "test": 0.2}`.
        salt: Another text gives an independent split.

    Raises:
        SplitError: If an ID is missing or of another type, or too few leave a part empty.

    Examples:
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 100, id=range(100))
        >>> (early,) = HashSplitter("id").iter_folds(data.take(range(50)))
        >>> (late,) = HashSplitter("id").iter_folds(data)
        >>> set(early["test"].rows) < set(late["test"].rows)
        True
    """

    id_col: Hashable = attrs.field(converter=options.check_column)
    ratio: options.Ratio = attrs.field(default=0.8, converter=options.check_ratio)
    salt: str = attrs.field(default="", converter=_check_salt, kw_only=True)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        column = data.column(self.id_col)
        ids = encode(column)
        # One missing value turns a column of integers into floats, which are exact up to here.
        exact = 2**24 if "32" in str(column.dtype) else EXACT_IN_FLOAT
        digests = b"".join(self._digest(value, exact) for value in ids.values)
        shares = options.shares_of(self.ratio)
        shares = {"train": shares["train"], **shares}
        edges = [math.ceil(share * 2**64) for share in accumulate(shares.values())][:-1]
        part_of_id = np.searchsorted(
            np.array(edges, dtype=np.uint64), np.frombuffer(digests, dtype=">u8"), side="right"
        )
        parts = {name: part_of_id == i for i, name in enumerate(shares)}
        if empty := [name for name, members in parts.items() if not members.any()]:
            raise SplitError(
                f"Part {empty[0]!r} has no rows. {len(ids.values):,} IDs are too few for a hash "
                "to fill every part."
            )
        ratio = options.train_share(self.ratio)
        settings = options.in_force(ratio=ratio, id_col=self.id_col, salt=self.salt)
        design = Design("rows").stamped(scheme="hash", settings=settings, exact_sources=True)
        designs = {name: design for name in parts if name != "train"}
        if len(ids.values) < len(data):
            design = design.stamped(kind="sources", columns=(self.id_col,), n_units=len(ids.values))
            order = sort_order(ids.values)
            names = [ids.values[i] for i in order]
            designs = {name: holding_out(design, names, parts[name][order]) for name in designs}
        masks = {name: members[ids.codes] for name, members in parts.items()}
        yield masked_fold(data, masks, {"ratio": ratio}, designs)

    def _digest(self, value: object, exact: int) -> bytes:
        if isinstance(value, float) and value.is_integer() and abs(value) < exact:
            value = int(value)
        if not (isinstance(value, str) or is_whole(value)):
            raise SplitError(
                f"Column {self.id_col!r} holds {show(value)}, but IDs must be text or integers, "
                "which are always spelt one way. Convert the column."
            )
        return hashlib.sha256(f"{self.salt}:{value}".encode()).digest()[:8]

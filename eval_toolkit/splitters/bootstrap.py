"""Resamples drawn with replacement."""

from collections.abc import Hashable, Iterator
from typing import Any

import attrs
import numpy as np
from attrs.converters import optional

from eval_toolkit.core.columns import Array
from eval_toolkit.core.design import Design, holding_out
from eval_toolkit.core.errors import SplitError
from eval_toolkit.core.folds import Fold, resolved_fold
from eval_toolkit.core.seeds import check_seed
from eval_toolkit.extend import check_data, random_stream, read_sources
from eval_toolkit.splitters._options import check_column, check_repeats
from eval_toolkit.splitters.base import BuiltInSplitter


def _times_drawn(n_units: int, random: np.random.RandomState) -> Array:
    """How often each unit comes up in `n_units` draws. A resample that has them all is redrawn."""
    while True:
        draws = random.randint(n_units, size=n_units, dtype=np.int64)
        counts = np.bincount(draws, minlength=n_units)
        if not counts.all():
            return counts


@attrs.frozen
class BootstrapSplitter(BuiltInSplitter):
    """Train on a resample drawn with replacement, and test on the rest. Tag: `repeat`.

    Use it with `correct_optimism` when there are too few rows to hold some out. `train` is as
    large as the data, and holds a row once for each time that it was drawn. The rows that were
    never drawn, about 37% of them, are `test`. They are also called the out-of-bag rows.
    A resample that leaves no row out is drawn again.

    Args:
        n_repeats: How many resamples to draw.
        source_col: A column of sources, such as patients or sites. Whole sources are then drawn
            in place of rows, as many as there are, so the size of `train` varies.
        seed: An integer, or `None` to draw one now.

    Raises:
        SplitError: If there are fewer than 2 rows or sources, or the column has missing values.

    Examples:
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0]] * 6)
        >>> for fold in BootstrapSplitter(2).iter_folds(data):
        ...     print(fold["train"].rows, fold["test"].rows)
        [0 0 2 3 5 5] [1 4]
        [0 1 4 4 5 5] [2 3]
    """

    n_repeats: int = attrs.field(default=200, converter=check_repeats)
    source_col: Hashable = attrs.field(default=None, converter=optional(check_column), kw_only=True)
    seed: int = attrs.field(default=0, converter=check_seed, kw_only=True)

    def iter_folds(self, data: Any) -> Iterator[Fold]:
        data = check_data(data)
        sources = None if self.source_col is None else read_sources(data, self.source_col)
        n_units = len(data) if sources is None else len(sources.names)
        if n_units < 2:
            units = "rows" if sources is None else f"sources in column {self.source_col!r}"
            raise SplitError(
                f"A bootstrap needs at least 2 {units}, so that one can be left out, but slice "
                f"{data.name!r} has 1. Pass more data."
            )
        design = Design("bootstrap", columns=self.needed_columns())
        design = design.stamped(scheme="bootstrap", n_repeats=self.n_repeats, seed=self.seed)
        design = design if sources is None else design.stamped(n_units=n_units)
        for repeat in range(self.n_repeats):
            counts = _times_drawn(n_units, random_stream(self.seed, "bootstrap", repeat))
            copies = counts if sources is None else sources.spread(counts)
            parts = {
                "train": data.take(np.arange(len(data)).repeat(copies), "train"),
                "test": data.where(copies == 0, "test"),
            }
            held = design if sources is None else holding_out(design, sources.names, counts == 0)
            yield resolved_fold(parts, {"repeat": repeat}, held)

"""Working on runs of unequal length, a bounded amount at a time."""

from collections.abc import Iterator

import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.core.progress import progress_bar


def ranges(starts: Array, lengths: Array) -> Array:
    """The runs `start, start + 1, ...` of these lengths, one after another."""
    offsets = starts - (lengths.cumsum() - lengths)
    positions: Array = np.arange(lengths.sum()) + offsets.repeat(lengths)
    return positions


def batches(costs: Array, budget: float, most: int = 2**16) -> list[slice]:
    """Runs of items that cost about `budget` each, and hold at most `most`."""
    if not len(costs):
        return []
    spent = np.maximum(costs, budget / (most - 1)).cumsum() // budget
    cuts = [0, *(np.flatnonzero(np.diff(spent)) + 1).tolist(), len(costs)]
    return list(map(slice, cuts, cuts[1:]))


def even_batches(n: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def with_progress(runs: list[slice], unit: str) -> Iterator[slice]:
    """The runs, with a progress bar that counts their items."""
    with progress_bar(runs[-1].stop if runs else 0, unit) as tick:
        for run in runs:
            yield run
            tick(run.stop - run.start)

"""How many rows of each stratum each part gets, and which. All arithmetic is exact."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from eval_toolkit.core.columns import Array, Coded, narrow


def apportion(n: int, shares: Sequence[Fraction]) -> list[int]:
    """Whole sizes that sum to `n`, by largest remainder. Ties go to the earlier share."""
    sizes = [int(n * share) for share in shares]
    by_remainder = sorted(range(len(shares)), key=lambda i: sizes[i] - n * shares[i])
    for i in by_remainder[: n - sum(sizes)]:
        sizes[i] += 1
    return sizes


def one_each(counts: Array, eligible: Array, size: int, tiebreak: Array) -> Array:
    """A row for each eligible stratum; for the largest ones if `size` rows do not go round."""
    order = np.lexsort((tiebreak, -counts))
    reserved = np.zeros_like(counts)
    reserved[order[eligible[order]][:size]] = 1
    return reserved


def draw_in_proportion(counts: Array, size: int, low: Array, high: Array, tiebreak: Array) -> Array:
    """Rows from each stratum, `size` in all, as near to proportion as the bounds allow."""
    total = int(counts.sum())
    taken: Array = np.clip(counts * size // total, low, high)
    while short := size - int(taken.sum()):
        sign = 1 if short > 0 else -1
        room = high - taken if short > 0 else taken - low
        able = np.flatnonzero(room)
        owed = counts[able] * size - taken[able] * total
        chosen = able[np.lexsort((tiebreak[able], -sign * owed))[: abs(short)]]
        taken[chosen] += sign * np.minimum(room[chosen], abs(short) // len(chosen))
    return taken


def allocate(counts: Array, sizes: Sequence[int], train: int, tiebreak: Array) -> Array:
    """A stratum × part table of rows, with sums `counts` and `sizes`. `tiebreak` orders ties.

    A row of each stratum is first reserved for train, and for every other part if the stratum
    has enough. Then the parts draw in proportion, the smallest first, since rounding hurts it most.
    """
    table = np.column_stack(
        [
            one_each(counts, (counts >= len(sizes)) | (part == train), size, tiebreak)
            for part, size in enumerate(sizes)
        ]
    )
    left, reserved = counts.copy(), table.sum(axis=1)
    for part in np.argsort(sizes, kind="stable").tolist():
        reserved -= table[:, part]
        table[:, part] = draw_in_proportion(
            left, sizes[part], table[:, part], left - reserved, tiebreak
        )
        left -= table[:, part]
    return table


def _shuffle_within(strata: Coded, parts: Array, random: np.random.RandomState) -> Array:
    """A part for each row. `parts` lists them stratum by stratum, and is shuffled within each."""
    for of_stratum in np.split(parts, strata.counts.cumsum()[:-1]):
        random.shuffle(of_stratum)
    if len(strata.values) == 1:
        return parts
    part_of_row = np.empty_like(parts)
    # NumPy sorts narrow integers by radix, in linear time.
    part_of_row[np.argsort(narrow(strata.codes), kind="stable")] = parts
    return part_of_row


def deal(strata: Coded, table: Array, random: np.random.RandomState) -> Array:
    """A random part for each row, with `table[stratum, part]` rows of each kind."""
    parts = np.tile(narrow(np.arange(table.shape[1])), len(table))
    return _shuffle_within(strata, parts.repeat(table.ravel()), random)


def deal_in_turn(strata: Coded, k: int, random: np.random.RandomState) -> Array:
    """A random part for each row. The `k` parts differ by one row at most, in each stratum too."""
    n = len(strata.codes)
    return _shuffle_within(strata, np.tile(narrow(np.arange(k)), n // k + 1)[:n], random)


def cut_blocks(counts: Array, sizes: Sequence[int]) -> Array:
    """Edges that cut a sequence of groups into non-empty blocks of about `sizes` rows."""
    before = np.concatenate([[0], np.cumsum(counts)])
    edges, rows_due = [0], sum(sizes)
    for block, size in enumerate(sizes[:-1]):
        # Aim at a share of what is left, so that one crowded group does not starve later blocks.
        done = int(before[edges[-1]])
        goal = done + Fraction((int(before[-1]) - done) * size, rows_due)
        above = int(np.searchsorted(before, int(goal), side="right"))
        nearest = above - (goal - int(before[above - 1]) < int(before[above]) - goal)
        edges.append(min(max(nearest, edges[-1] + 1), len(counts) - (len(sizes) - 1 - block)))
        rows_due -= size
    return np.array([*edges, len(counts)])

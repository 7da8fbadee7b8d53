"""Keys whose rows have related residuals."""

from typing import NamedTuple

import numpy as np

from eval_toolkit.core.columns import Array, first_rows
from eval_toolkit.core.errors import show, show_some
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column
from eval_toolkit.diagnostics.leaks.findings import Finding
from eval_toolkit.diagnostics.leaks.keys import is_contiguous, recognisable
from eval_toolkit.diagnostics.leaks.labels import means_by_code, sums_by_code
from eval_toolkit.diagnostics.leaks.permutation import (
    MAX_TESTED_ROWS,
    permutation_p_value,
    trimmed_sum,
)
from eval_toolkit.diagnostics.leaks.ties import is_constant_within

MIN_EFFECT = 0.03
MAX_GROUP_SHARE = 0.2  # A commoner value is a default, such as 0 or "other", and not an ID.
MIN_SITES = 3
_MAX_TESTED_PER_GROUP = 200
_MEASUREMENT_DISCOUNT = 0.8


class Grouping(NamedTuple):
    """The rows that share a key with another, their groups from 0, and each group's block.

    Groups are compared only within a block.
    """

    key: Column
    rows: Array
    groups: Array
    blocks: Array


class Groups(NamedTuple):
    key: Column
    effect: float
    p_value: float


def grouping(key: Column) -> Grouping | None:
    """How to test a key, or None if too few of its values repeat."""
    is_group = key.counts > 1
    is_group[0] = False
    # A column that was kept out of the features is no ordinary category, so a few sites will do.
    has_few_sites = not key.is_feature and key.n_values < 2 * MANY_VALUES
    if not has_few_sites:
        is_group &= key.counts <= MAX_GROUP_SHARE * len(key.codes)
    n_groups = int(is_group.sum())
    if n_groups < (MIN_SITES if has_few_sites else MANY_VALUES):
        return None
    blocks = np.zeros(n_groups, dtype=np.intp)
    is_scale = key.is_ordered and not key.is_numbering
    if is_scale and n_groups >= MANY_VALUES and not is_contiguous(key):
        # Neighbouring ages resemble each other and neighbouring IDs do not, so compare neighbours.
        blocks = np.minimum(np.arange(n_groups) // 2, n_groups // 2 - 1)
    rows = np.flatnonzero(is_group[key.codes])
    return Grouping(key, rows, (is_group.cumsum() - 1)[key.codes[rows]], blocks)


def group_effect(design: Grouping, residuals: Array) -> float:
    """The intraclass correlation by analysis of variance, times the share of rows in groups."""
    values, blocks = residuals[design.rows], design.blocks
    sizes, sums = np.bincount(design.groups), sums_by_code(design.groups, values)
    block_sizes, block_sums = np.bincount(blocks, weights=sizes), sums_by_code(blocks, sums)
    of_groups = ((sums**2).sum(axis=1) / sizes).sum()
    of_blocks = ((block_sums**2).sum(axis=1) / block_sizes).sum()
    within = ((values**2).sum() - of_groups) / (len(values) - len(sizes))
    excess = of_groups - of_blocks - (len(sizes) - len(block_sizes)) * within
    between = excess / (len(values) - (sizes**2 / block_sizes[blocks]).sum())
    variance = max(between + within, residuals.var(axis=0).sum(), 1e-9)
    return float(between / variance * len(values) / len(residuals))


def _tested_rows(design: Grouping, random: np.random.RandomState) -> Array:
    """Positions among the grouped rows, sorted by group. A large table gives a sample of groups."""
    sizes = np.bincount(design.groups)
    kept = np.arange(len(design.groups))
    if len(kept) > MAX_TESTED_ROWS:
        tested_sizes = np.minimum(sizes, _MAX_TESTED_PER_GROUP)
        units = design.blocks if design.blocks.any() else np.arange(len(sizes))
        priority = random.permutation(units.max() + 1)[units]
        is_chosen = np.bincount(priority, weights=tested_sizes).cumsum() <= MAX_TESTED_ROWS
        chances = is_chosen[priority] * tested_sizes / sizes
        kept = kept[random.random_sample(len(kept)) < chances[design.groups]]
    return kept[np.argsort(design.groups[kept], kind="stable")]


def group_p_value(design: Grouping, residuals: Array, random: np.random.RandomState) -> float:
    """A permutation test of the sum of squares between the groups of each block."""
    tested = _tested_rows(design, random)
    groups, values = design.groups[tested], residuals[design.rows[tested]]
    blocks = design.blocks[groups]
    values = values - means_by_code(blocks, values)[blocks]
    _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
    block_starts = np.unique(blocks[starts], return_index=True)[1]

    def statistic(orders: Array) -> Array:
        squares = (np.add.reduceat(values[orders], starts, axis=1) ** 2).sum(axis=2) / sizes
        if len(block_starts) > 1:
            squares = np.add.reduceat(squares, block_starts, axis=1)
        return trimmed_sum(squares)

    return permutation_p_value(statistic, blocks, random)


def without_group_means(design: Grouping, residuals: Array) -> Array:
    remaining = residuals.copy()
    means = means_by_code(design.groups, residuals[design.rows])
    remaining[design.rows] -= means[design.groups]
    return remaining


def _enclosing_groups(
    inner: Column, keys: list[Column], residuals: Array, level: float, random: np.random.RandomState
) -> list[Groups]:
    """The strongest key that holds whole groups of `inner`, as a hospital holds patients.

    Each inner group counts as one row, or its own effect would be found again.
    """
    examples = np.sort(first_rows(inner.codes)[1:])
    means = means_by_code(inner.codes, residuals)[inner.codes[examples]]
    share_between = min(means.var(axis=0).sum() / residuals.var(axis=0).sum(), 1)
    candidates = []
    for key in keys:
        is_coarser = 2 * key.n_values <= inner.n_values and key.is_identifier
        if not is_coarser or not is_constant_within(inner.codes, key.codes):
            continue
        design = grouping(key.take(examples))
        if design and (effect := share_between * group_effect(design, means)) >= MIN_EFFECT:
            candidates.append(Groups(key, effect, group_p_value(design, means, random)))
    significant = [groups for groups in candidates if groups.p_value <= level]
    return sorted(significant, key=lambda groups: groups.effect)[-1:]


def _priority(key: Column, effect: float) -> tuple[float, bool, bool]:
    """Of keys that group the rows much alike, an ID is the one that the user will recognise."""
    discounted = effect if key.is_identifier else _MEASUREMENT_DISCOUNT * effect
    return round(discounted, 6), not key.is_feature, not key.is_number


def find_groups(
    designs: list[Grouping],
    keys: list[Column],
    residuals: Array,
    level: float,
    random: np.random.RandomState,
) -> tuple[list[Groups], Array]:
    """The keys with related residuals, and the residuals without the effects of all but dates.

    The strongest key's means are subtracted before the others are tested, which hides its aliases.
    Any of `keys` may enclose a group that is found, whether or not it is among `designs`.
    """
    findings: list[Groups] = []
    with_date_effects = residuals
    effects = [group_effect(design, residuals) for design in designs]
    variance = residuals.var(axis=0).sum()
    for i in sorted(range(len(designs)), key=lambda i: _priority(designs[i].key, effects[i]))[::-1]:
        design = designs[i]
        if effects[i] < MIN_EFFECT or any(design.key is groups.key for groups in findings):
            continue
        effect = group_effect(design, residuals) * residuals.var(axis=0).sum() / variance
        if effect < MIN_EFFECT or (p_value := group_p_value(design, residuals, random)) > level:
            continue
        others = [key for key in keys if all(key is not groups.key for groups in findings)]
        findings.append(Groups(design.key, effect, p_value))
        findings.extend(_enclosing_groups(design.key, others, residuals, level, random))
        residuals = without_group_means(design, residuals)
        if design.key.kind != "date":
            with_date_effects = without_group_means(design, with_date_effects)
    return findings, with_date_effects


def describe_groups(groups: Groups, columns: list[Column]) -> Finding:
    """The finding, under those of the table's `columns` that the user will best recognise."""
    key, effect, p_value = groups
    first, *others = columns = recognisable(key, columns)
    evidence = f"have related errors (correlation {effect:.2f}, {key.n_values:,} groups)"
    if first.is_identifier and not others:
        name = show(first.name)
        message = f"Rows that share {name} {evidence}. Will future rows bring new values of {name}?"
        return Finding("groups", columns, effect, message, p_value, key.n_values)
    message = (
        f"Rows that agree in {show_some((column.name for column in columns), 5)} {evidence}. "
        "They may come from one subject, batch or place. Will future rows come from new ones?"
    )
    return Finding("hidden_groups", columns, effect, message, p_value, key.n_values)

"""The checks of a table's rows, in turn."""

import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array
from eval_toolkit.core.slices import EvalSlice
from eval_toolkit.diagnostics.leaks import groups, order
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column
from eval_toolkit.diagnostics.leaks.duplicates import find_duplicates
from eval_toolkit.diagnostics.leaks.findings import Finding
from eval_toolkit.diagnostics.leaks.giveaways import DECISIVE_R2, association, giveaway
from eval_toolkit.diagnostics.leaks.keys import candidate_keys, find_fingerprint, is_contiguous
from eval_toolkit.diagnostics.leaks.labels import MAX_LABELS, chance_r2, label_scores, usable_labels
from eval_toolkit.diagnostics.leaks.residuals import choose_features, fit_residuals
from eval_toolkit.diagnostics.leaks.ties import joint_codes


def count_tests(columns: list[Column], labels: list[Column]) -> int:
    # Each column may be a group, each date an order, and each feature a giveaway of each label.
    # The others test the fingerprint, the whole row, duplicates, synthetic rows, order and sorting.
    n_labels = min(len(labels), MAX_LABELS)
    return 6 + sum(1 + (c.kind == "date") + c.is_feature * n_labels for c in columns)


def check_rows(
    data: EvalSlice,
    labels: list[Column],
    columns: list[Column],
    is_used: Array,
    level: float,
    random: np.random.RandomState,
) -> tuple[list[Finding], list[str]]:
    """The findings, and what could not be tested. Labels are read only where `is_used` holds."""
    findings = []
    if copies := find_duplicates(columns, labels, level):
        findings.append(copies)
        # Copies have equal errors, which would make a group of anything that they share.
        is_used = is_used & ~pd.Index(joint_codes(copies.columns + labels)).duplicated()
    labels, rows, gaps = usable_labels(data, labels, is_used)
    if labels:
        # A remedy splits all the rows, so a finding gets its columns back in full.
        in_full = {c if len(rows) == len(data) else c.take(rows): c for c in columns}
        for found in _check_labels([c for c in in_full if c.varies], labels, level, random):
            findings.append(found._replace(columns=[in_full.get(c, c) for c in found.columns]))
    return findings, gaps


def _check_labels(
    columns: list[Column], labels: list[Column], level: float, random: np.random.RandomState
) -> list[Finding]:
    """What gives the labels away, and then what relates the errors of a model without that."""
    scores = [label_scores(label, random) for label in labels]
    strengths: dict[Column, float] = {}  # Each feature's R² for the label that it predicts best.
    giveaways: dict[Column, Finding] = {}
    sorting = []
    for label, score in zip(labels, scores, strict=True):
        chance = chance_r2(label, level)
        for column in columns:
            if column.is_feature and column.place != "matrix" and column not in giveaways:
                r2 = association(column, label, score)
                strengths[column] = max(*r2, strengths.get(column, 0.0))
                if found := giveaway(column, label, r2, chance):
                    giveaways[column] = found
        if found := order.find_sorting(label, score, chance):
            sorting.append(found)

    decisive = [column for column in giveaways if giveaways[column].effect >= DECISIVE_R2]
    others = [column for column in columns if column not in decisive]
    fingerprint = find_fingerprint(others, random)
    usable = {column: r2 for column, r2 in strengths.items() if column not in decisive}
    residuals = fit_residuals(choose_features(usable, fingerprint), np.hstack(scores), random)
    # IDs that were handed out class by class give the label away, and are groups too.
    repeated = [column for column in decisive if np.mean(column.counts[1:] > 1) > 0.9]
    keys = candidate_keys(others + repeated, fingerprint, labels)
    dependence = _check_errors(columns, keys, residuals, bool(sorting), level, random)
    return [*giveaways.values(), *sorting, *dependence]


def _check_errors(
    columns: list[Column],
    keys: list[Column],
    residuals: Array,
    is_sorted: bool,
    level: float,
    random: np.random.RandomState,
) -> list[Finding]:
    """Groups first, and then order in what they leave. Rows sorted by label are no timeline."""
    positions = np.arange(len(residuals))
    dates = [c for c in columns if c.kind == "date" and c.n_values >= MANY_VALUES]
    timelines = [np.argsort(date.codes, kind="stable") for date in dates]
    timelines += [] if is_sorted else [positions]
    designs = [
        design
        for design in map(groups.grouping, keys)
        if design and not any(order.is_period(design, rows, residuals) for rows in timelines)
    ]
    related, remaining = groups.find_groups(designs, keys, residuals, level, random)
    ordered = {
        date: found
        for date in dates
        if (found := order.find_order(date.codes, date, remaining, level, random))
    }

    def is_of_time(key: Column) -> bool:
        """A split in time also keeps days, and other stretches of the same dates, together."""
        is_stretch = any(key is date or is_contiguous(key, date) for date in ordered)
        return is_stretch or any(all(order.is_calendar(c, d) for c in key.columns()) for d in dates)

    findings = [groups.describe_groups(g, columns) for g in related if not is_of_time(g.key)]
    if ordered:
        findings.append(max(ordered.values(), key=lambda found: found.effect))
    elif not is_sorted and not any(is_contiguous(group.key) for group in related):
        clock = order.clock_of_rows(columns)
        if found := order.find_order(positions + 1, clock, remaining, level, random):
            findings.append(found)
    return findings

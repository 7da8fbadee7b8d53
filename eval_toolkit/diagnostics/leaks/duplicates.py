"""Identical rows that chance does not explain, within a table or across a split."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from eval_toolkit.core.columns import Array, combine
from eval_toolkit.core.root import Root
from eval_toolkit.core.slices import slice_of
from eval_toolkit.diagnostics.leaks.columns import MANY_VALUES, Column, feature_table, read_column
from eval_toolkit.diagnostics.leaks.findings import Finding
from eval_toolkit.diagnostics.leaks.ties import (
    MIN_EXCESS,
    chance_ties,
    compared_features,
    count_ties,
    joint_codes,
)

MIN_COPIED_ROWS = 5
MIN_COPY_SHARE = 0.005
Content = tuple[list[Column], list[Column]]  # Features and labels.
_ID_KINDS = ("serial", "integer", "text")


class Duplicates(NamedTuple):
    """`n_copies` rows repeat one of `n_copied` others."""

    features: list[Column]
    n_copies: int
    n_copied: int
    p_value: float


def _p_of_more_matches(codes: Array, is_test: Array) -> float:
    """Fisher's test that test rows equal a training row more often than other training rows do."""
    is_matched = np.bincount(codes, weights=~is_test)[codes] > ~is_test
    counts = np.array([(is_matched & is_test).sum(), len(codes), is_matched.sum(), is_test.sum()])
    n_both, *margins = counts // 2  # Matches come in pairs, which hold half as much evidence.
    return float(stats.hypergeom.sf(n_both - 1, *margins))


def _equal_rows(
    columns: list[Column], labels: list[Column], is_test: Array | None = None
) -> Duplicates | None:
    """Rows that are equal in their features and labels, and the chance of as many.

    With `is_test`, a copy is a test row that equals a training row.
    """
    features = compared_features(columns)
    unique = [column for column in columns if column.is_feature and column not in features]
    if not features or any(column.kind not in _ID_KINDS for column in unique):
        return None
    compared = features + [label for label in labels if label.varies]
    counts = np.bincount(codes := joint_codes(compared))
    copies = counts - 1 if is_test is None else np.bincount(codes, weights=is_test)
    copies = copies[(copies > 0) & (copies < counts)]
    if not len(copies):
        return None
    p_value = 1.0 if is_test is None else _p_of_more_matches(codes, is_test)
    is_tally = len(counts) < len(codes) / MANY_VALUES  # A few patterns, which every row repeats.
    # The values of a lone column have no near misses, and numbers and categories repeat by nature.
    is_document = features[0].kind in ("prose", "nested")
    is_labelled_text = features[0].kind == "text" and len(compared) > 1
    if not is_tally and (len(features) > 1 or is_document or is_labelled_text):
        ties = count_ties(compared, is_test)
        expected = chance_ties(compared, ties, is_test) if len(compared) > 1 else 0.0
        if ties >= MIN_EXCESS * expected:
            p_value = min(p_value, stats.poisson.sf(len(copies) - 1, expected * len(copies) / ties))
    return Duplicates(features, int(copies.sum()), len(copies), float(p_value))


def find_duplicates(columns: list[Column], labels: list[Column], level: float) -> Finding | None:
    if (duplicates := _equal_rows(columns, labels)) is None:
        return None
    features, n_copies, n_copied, p_value = duplicates
    n_rows = len(features[0].codes)
    if p_value > level or n_copied < MIN_COPIED_ROWS or n_copies < MIN_COPY_SHARE * n_rows:
        return None
    message = (
        f"{n_copies:,} of the {n_rows:,} rows repeat an earlier row, which is more than chance "
        "would give. Were they recorded twice, or will future rows repeat old ones as often?"
    )
    return Finding("duplicates", features, n_copies / n_rows, message, p_value, n_copied)


def is_row_id(column: Column, is_test: Array) -> bool:
    """Whether a column tells apart the rows of each side. It may start again in the second."""
    sides = (column.codes[is_test], column.codes[~is_test])
    return column.kind in _ID_KINDS and all(
        np.count_nonzero(np.bincount(codes)) >= 0.9 * len(codes) for codes in sides
    )


def _tells_sides_apart(column: Column, is_test: Array) -> bool:
    """Whether a column names the side, codes its classes otherwise there, or is missing there."""
    tested = column.codes[is_test]
    is_few = column.n_values < MANY_VALUES or not tested.any()
    return is_few and not np.isin(tested, column.codes[~is_test], kind="table").any()


def find_copies(columns: list[Column], labels: list[Column], is_test: Array) -> Duplicates | None:
    """Test rows that equal a training row, whatever their row IDs."""
    columns, labels = (
        [column for column in given if column.varies and not _tells_sides_apart(column, is_test)]
        for given in ([column for column in columns if column.is_feature], labels)
    )
    content = [column for column in columns if not is_row_id(column, is_test)]
    # What looks like an ID may be the content, as a molecule's formula is.
    trials = [content, columns] if len(content) < len(columns) else [columns]
    found = filter(None, (_equal_rows(trial, labels, is_test) for trial in trials))
    return min(found, key=lambda copies: copies.p_value, default=None)


def read_content(roots: tuple[Root, ...]) -> Content:
    """The features and labels of frames, one after another, or none if no two rows are equal."""
    table = pd.concat([feature_table(slice_of(root, None, "")) for root in roots], join="inner")
    columns, codes = [], np.zeros(len(table), dtype=np.intp)
    for name, values in table.items():
        columns.append(column := read_column(name, values, is_feature=True))
        if column.kind not in _ID_KINDS or 3 * column.n_values < len(table):
            codes = combine([codes, column.codes])
            if codes.max() + 1 == len(table):
                return [], []
    labels = zip(*(root.label_columns() for root in roots), strict=False)
    return columns, [read_column(None, pd.concat(sides)) for sides in labels]

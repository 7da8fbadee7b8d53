"""`check_split`: the findings of the screen that reach across a given split."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import check_probability
from eval_toolkit.core.columns import Array, Series
from eval_toolkit.core.errors import show, show_some
from eval_toolkit.core.seeds import check_seed, stream
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.diagnostics.leaks.checks import check_rows, count_tests
from eval_toolkit.diagnostics.leaks.columns import Column, read_slice
from eval_toolkit.diagnostics.leaks.duplicates import find_copies, is_row_id
from eval_toolkit.diagnostics.leaks.findings import Finding, as_table, state_limits
from eval_toolkit.diagnostics.leaks.groups import MAX_GROUP_SHARE
from eval_toolkit.diagnostics.leaks.remedies import remedy_for_split
from eval_toolkit.diagnostics.leaks.stacking import Stack, stack
from eval_toolkit.diagnostics.leaks.synthetic import find_synthetic
from eval_toolkit.diagnostics.leaks.ties import as_key
from eval_toolkit.links.text import SimilarText

# Copies are a finding from this many test rows, or from this share of them.
MIN_COPIES, MIN_COPY_SHARE = 5, 0.01


def _read(
    stacked: Stack, random: np.random.RandomState
) -> tuple[list[Column], list[Column], Array]:
    """The labels and other columns, and the order in which they list the rows.

    That order is drawn from the content, so the order of the rows and columns cannot matter.
    """
    labels, columns = read_slice(stacked.data)
    columns.sort(key=lambda column: str(column.name))
    digest = stacked.is_test.astype(np.int64)
    for i, column in enumerate(columns + labels):
        if i >= len(columns) or not is_row_id(column, stacked.is_test):
            digest = digest * 1_000_003 + column.codes
        elif column.kind == "serial" or str(column.name).startswith("Unnamed: "):
            # Row numbers are no features unless they are named as such.
            is_named = column.is_feature and root_of(stacked.data).features is not None
            columns[i] = attrs.evolve(column, is_feature=is_named)
    order = random.permutation(np.argsort(digest, kind="stable"))
    return [c.take(order) for c in labels], [c.take(order) for c in columns], order


def _n_sharing(key: Column, is_test: Array) -> int:
    """The test rows whose group has training rows. A feature's commonest values are no groups."""
    is_trained = np.bincount(key.codes, weights=~is_test) > 0
    is_trained[0] = False
    if key.is_feature:
        is_trained &= key.counts <= MAX_GROUP_SHARE * len(is_test)
    return int(is_trained[key.codes[is_test]].sum())


def _crossing(found: Finding, is_test: Array) -> Finding | None:
    """A finding of the screen as one about the split, if it concerns any test row."""
    n_test, first = int(is_test.sum()), found.columns[0]
    if found.check == "giveaway":
        return found._replace(n_rows=n_test)
    if found.check == "order":
        is_earlier = (first.codes > 0) & (first.codes < first.codes[~is_test].max())
        check, n_rows = "time_overlap", int((is_earlier & is_test).sum())
        how = "are earlier than a training row"
    else:
        check, n_rows = "shared_groups", _n_sharing(as_key(found.columns), is_test)
        how = "share a group with training rows"
        if len(found.columns) == 1 and first.kind == "fraction" and 2 * n_rows < n_test:
            return None  # A few groups have the same measurement by coincidence.
    message = f"{n_rows:,} of the {n_test:,} test rows {how}. {found.message}"
    return found._replace(check=check, message=message, n_rows=n_rows) if n_rows else None


def _similar_texts(texts: Series, column: Column) -> Column:
    """A column of the groups of similar texts. It tells a remedy how to find them again."""
    groups = SimilarText("text").groups(EvalSlice(texts.astype("string").to_frame("text")))
    code = ".astype('string').to_frame('text').pipe(et.link_sources, et.SimilarText('text'))"
    return attrs.evolve(column, codes=pd.factorize(groups)[0] + 1, cleaning=code)


def _check_copies(
    data: EvalSlice, labels: list[Column], columns: list[Column], is_test: Array, level: float
) -> tuple[list[Finding], list[str]]:
    """Test rows that equal a training row or nearly have its text, and what hid the latter."""
    findings: list[Finding] = []
    gaps, n_copies, n_test = [], 0, int(is_test.sum())
    least = min(MIN_COPIES, MIN_COPY_SHARE * n_test)

    def report(check: str, how: str, key: Column, n_rows: int, p_value: float) -> None:
        names = show_some((column.name for column in key.columns()), 5)
        message = (
            f"{n_rows:,} of the {n_test:,} test rows {how} a training row in {names}. Were they "
            "recorded twice or oversampled, or will future rows repeat old ones as often?"
        )
        n_groups = int(np.count_nonzero(key.counts[1:] > 1))
        share = n_rows / n_test
        findings.append(Finding(check, key.columns(), share, message, p_value, n_groups, n_rows))

    copies = find_copies(columns, labels, is_test)
    if copies and copies.p_value <= level and copies.n_copies >= least:
        n_copies = copies.n_copies
        report("copies", "equal", as_key(copies.features), n_copies, copies.p_value)
    for column in columns:
        # A text that most rows repeat is a category, and a family of most texts is a template.
        if column.kind == "prose" and column.place == "frame" and 5 * column.n_values > len(data):
            key = _similar_texts(data.column(column.name), column)
            if key.counts.max() > MAX_GROUP_SHARE * len(data):
                gaps.append(
                    f"The texts in {show(column.name)} follow a template, which hides near copies: "
                    "remove the words that they all share."
                )
            elif (n_rows := _n_sharing(key, is_test)) - n_copies >= least:
                report("near_copies", "have nearly the same text as", key, n_rows, math.nan)
    return findings, gaps


def check_split(
    train: Any,
    test: Any,
    *,
    label_col: Hashable | list[Any] = "label",
    feature_cols: Hashable | Iterable[Hashable] = None,
    alpha: float = 0.05,
    seed: int | None = 0,
) -> pd.DataFrame:
    """Look for leaks between a training table and a test table that were split already.

    | `check` | finds |
    |---|---|
    | `copies` | more test rows equal to a training row than chance would give, whatever their IDs |
    | `near_copies` | test rows with nearly the same text as a training row |
    | `shared_groups` | columns that join rows with related errors, and have values on both sides |
    | `time_overlap` | related errors along a date column, with training rows later than test rows |
    | `synthetic_rows` | test rows that lie between two others of their class, as from SMOTE |
    | `giveaway` | a feature, or its being missing, that nearly determines the label |

    It screens all the rows as `find_leaks` does, and keeps what reaches across the split. The
    tables may differ in their dtypes and in the order of their columns, and `test` needs no label.
    An empty result does not certify a split, and prints what was not tested. Those sentences are
    always in `attrs["not_tested"]`, and one warning gives those that are particular to your tables.

    Args:
        train: A pandas, polars or Arrow table. Keep its IDs and dates in it.
        test: The other table.
        label_col: The label. Without one, only copies and synthetic rows can be found.
        feature_cols: What the model sees, by default all the other columns but row numbers.
        alpha: The significance level, for all the tests together.
        seed: For the permutation tests. An integer, or `None` to draw one.

    Returns:
        The table of `find_leaks`, with `n_rows`, the number of test rows concerned. Each `remedy`
        is code that replaces your `train` and `test`. A new split closes all the leaks that a
        split can close, so you need run only one of those. Synthetic rows cannot all be told
        from real ones, so their remedy needs your table from before oversampling, as `original`.

    Raises:
        SplitError: If a table is empty, a named column is missing, the tables share no column, or
            they have more than 500 million cells.

    Examples:
        >>> random = np.random.RandomState(0)
        >>> df = pd.DataFrame(random.normal(size=(200, 3)), columns=["a", "b", "label"])
        >>> check_split(df[:150], df[140:])[["check", "columns", "n_rows"]]
            check columns  n_rows
        0  copies  (a, b)      10
        >>> check_split(df[:150], df[150:]).empty
        True
    """
    alpha, random = check_probability("alpha", alpha, 0.05), stream(check_seed(seed), "check split")
    stacked = stack(train, test, "label" if label_col is None else label_col, feature_cols)
    labels, columns, order = _read(stacked, random)
    data, is_test = stacked.data.take(order), stacked.is_test[order]
    n_tests = count_tests(columns, labels)
    level, is_used = alpha / n_tests, ~is_test | stacked.is_test_labelled
    if find_synthetic(columns, labels, ~is_test, level, random):
        is_used &= is_test  # Synthetic training rows have related errors, yet may do no harm.
    screened, gaps = check_rows(data, labels, columns, is_used, level, random)
    # The rows were shuffled, so whatever was found in their order is chance.
    structure = [f for f in screened if f.check != "sorted_by_label" and f.columns]
    structure = [f for f in structure if f.check != "order" or f.columns[0].kind == "date"]
    # Copies across the split have a test of their own.
    crossing = (_crossing(f, is_test) for f in structure if f.check != "duplicates")

    if stacked.unshared:
        gaps.append(f"Only one table has {show_some(stacked.unshared)}: add it to the other.")
    if clashing := [c for c in columns + labels if c.numbers is None and c.name in stacked.numeric]:
        gaps.append(
            f"Only one table has numbers in {show_some(c.name for c in clashing)}, where the other "
            "has text: convert that, or read its file with thousands= or decimal=."
        )
    known, features = ([c for c in side if c not in clashing] for side in (labels, columns))
    copies, templates = _check_copies(data, known, features, is_test, level)
    findings = [*filter(None, crossing), *copies]
    if synthetic := find_synthetic(columns, labels, is_test, level, random):
        # Interpolation makes groups of its own, by rounding to the same numbers.
        findings = [f for f in findings if f.check != "shared_groups" or not f.columns[0].is_number]
        findings.append(synthetic)

    for i, found in enumerate(findings):
        remedy = remedy_for_split(found, structure + copies, stacked.setup, is_test.mean())
        findings[i] = found._replace(remedy=remedy)
    whole = [column for column in columns if column.kind != "prose"]
    return as_table(findings, n_tests, state_limits("check_split", whole, gaps + templates))

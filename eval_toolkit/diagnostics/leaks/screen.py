"""`find_leaks`: from a slice to its table of findings."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import check_probability
from eval_toolkit.core.seeds import check_seed, stream
from eval_toolkit.core.slices import EvalSlice, check_distinct_rows
from eval_toolkit.diagnostics.labelled import as_labelled
from eval_toolkit.diagnostics.leaks.checks import check_rows, count_tests
from eval_toolkit.diagnostics.leaks.columns import read_slice
from eval_toolkit.diagnostics.leaks.findings import as_table, state_limits
from eval_toolkit.diagnostics.leaks.remedies import remedy_for_table
from eval_toolkit.diagnostics.leaks.synthetic import find_synthetic


def find_leaks(
    data: Any, *, label_col: Hashable | list[Any] = None, alpha: float = 0.05, seed: int | None = 0
) -> pd.DataFrame:
    """Screen a table for structure that would leak across a random split, and say how to split.

    | `check` | finds | `effect` |
    |---|---|---|
    | `giveaway` | a feature, or its being missing, that nearly determines the label | R² |
    | `groups` | a column whose values join rows with related errors | their correlation |
    | `hidden_groups` | the same with no ID: rows that agree in some features | their correlation |
    | `order` | related errors along a date column, or along the rows | the autocorrelation |
    | `duplicates` | more identical rows than chance would give | the share of copies |
    | `synthetic_rows` | rows between two others, as SMOTE makes them | their share of a class |
    | `sorted_by_label` | rows whose position gives their label away | R² |

    The errors are those of a simple additive model. Any column or named index level may be a group
    or a date, but only features can be giveaways. If the slice declares no features, all columns
    but the label count as features. The data cannot tell a patient from an occupation, so each
    message ends with the question that decides whether the finding is a leak.

    An empty result does not certify a table. Among other things, a feature with fewer than 10
    values is never taken for a group, and near-duplicates are not looked for. One warning lists
    what could not be tested in this table. Those sentences and the usual limits are in the result's
    `attrs["not_tested"]`, and an empty result prints them.

    Args:
        data: A slice, or a pandas, polars or Arrow table, with the rows in their original order.
        label_col: The label of a table, by default `"label"`. A slice has its own.
        alpha: The significance level, for all the tests together.
        seed: For the permutation tests. An integer, or `None` to draw one.

    Returns:
        A row for each finding, with giveaways first and then the largest effects:
        `check, columns, effect, p_adjusted, n_groups, message, remedy`. `columns` is a tuple, which
        is empty for the order of the rows. Giveaways and sorting have no p-value. A `remedy` that
        begins with `import` is code that makes `folds` from your `data`. Any other is an
        instruction.

    Raises:
        SplitError: If an argument is out of range, or the slice is empty, has been resampled with
            replacement, or has more than 500 million cells.

    Examples:
        >>> import numpy as np
        >>> random = np.random.RandomState(0)
        >>> cow = np.repeat(np.arange(30), 8)
        >>> feed = random.normal(size=240)
        >>> milk = feed + random.normal(size=30)[cow] + random.normal(size=240)
        >>> df = pd.DataFrame({"cow": cow, "feed": feed, "milk": milk})
        >>> leaks = find_leaks(EvalSlice(df, label_col="milk", feature_cols=["feed"]))
        >>> leaks[["check", "columns", "n_groups"]]
            check columns  n_groups
        0  groups  (cow,)        30
        >>> print(leaks["remedy"][0])
        import eval_toolkit as et
        folds = list(et.SourceDisjointKFoldSplitter('cow', k=5).iter_folds(data))
    """
    is_frame = not isinstance(data, EvalSlice)
    data, alpha = as_labelled(data, label_col), check_probability("alpha", alpha, 0.05)
    check_distinct_rows(data)
    random = stream(check_seed(seed), "find leaks")
    labels, columns = read_slice(data)
    n_tests, everywhere = count_tests(columns, labels), np.ones(len(data), dtype=bool)
    level = alpha / n_tests
    findings, gaps = check_rows(data, labels, columns, everywhere, level, random)
    if synthetic := find_synthetic(columns, labels, everywhere, level, random):
        findings.append(synthetic)
    findings = [f._replace(remedy=remedy_for_table(f, data, is_frame)) for f in findings]
    table = as_table(findings, n_tests, state_limits("find_leaks", columns, gaps))
    del table["n_rows"]
    return table

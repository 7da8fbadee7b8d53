"""Do two parts of a fold differ more than a random split of their rows would?"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from eval_toolkit.core.arguments import check_two_parts, check_whole
from eval_toolkit.core.columns import Array, Series
from eval_toolkit.core.errors import SplitError, show
from eval_toolkit.core.folds import Fold, check_parts, is_bootstrap, is_pair_fold, part_of
from eval_toolkit.core.progress import progress_bar
from eval_toolkit.core.seeds import check_seed, stream
from eval_toolkit.core.slices import EvalSlice, root_of, slice_of
from eval_toolkit.diagnostics.leaks.columns import read_column
from eval_toolkit.stats.permutation import Categories, Numbers, Variable, westfall_young
from eval_toolkit.tables.schema import PART_DIFFERENCES

MAX_COLUMNS, MAX_WORK = 10_000, 200_000_000_000
_CELLS_AT_ONCE = 4_000_000


def _default_columns(part: EvalSlice) -> dict[Hashable, Series]:
    root = root_of(part)
    X: Any = None if root.features is None else part.X
    if getattr(X, "ndim", 1) > 2 or (getattr(X, "ndim", 1) == 2 and X.shape[1] > MAX_COLUMNS):
        raise SplitError(
            f"X has shape {X.shape}, but the limit is a table of {MAX_COLUMNS:,} columns. "
            "Name some columns of the frame in cols."
        )
    features = pd.DataFrame(X.toarray() if sparse.issparse(X) else X)
    features = features if isinstance(X, pd.DataFrame | pd.Series) else features.add_prefix("x")
    labels = {label.name: part.column(label.name) for label in root.label_columns()}
    return dict(features.items()) | labels


def _columns(sides: list[EvalSlice], cols: Any) -> dict[Hashable, Series]:
    """Each column over both parts, one after the other."""
    if cols is None:
        first, second = map(_default_columns, sides)
    else:
        names = root_of(sides[0]).names(cols)
        first, second = ({name: side.column(name) for name in names} for side in sides)
    if not first or first.keys() != second.keys():
        raise SplitError("The parts share no features and label to compare. Name columns in cols.")
    return {name: pd.concat([first[name], second[name]], ignore_index=True) for name in first}


def _variable(values: Series) -> Variable:
    column = read_column(values.name, values)
    is_categorical = isinstance(values.dtype, pd.CategoricalDtype)
    is_coded = is_categorical and column.is_number and values.cat.categories.dtype.kind != "m"
    if column.numbers is None or is_coded or column.numbers.dtype == bool:
        return Categories(column.codes.astype(np.intp))
    return Numbers(np.append(np.nan, column.numbers)[column.codes])


def compare_parts(
    fold: Fold,
    cols: Hashable | Iterable[Hashable] = None,
    *,
    parts: tuple[str, str] = ("train", "test"),
    n_resamples: int = 999,
    seed: int | None = 0,
) -> pd.DataFrame:
    """Test, column by column, whether two parts of a fold differ more than chance allows.

    The two parts' rows are split again at random, many times. `p_adjusted` allows for the number of
    columns (Westfall and Young 1993), so only 1 random split in 20 has any column at 0.05 or
    below. Rows are taken to be independent, so a split by source or time is expected to differ.
    In a bootstrap resample, each row counts once. In a pair fold of `leave_two_out`, `test` means
    `test_a` and `test_b` together.

    Args:
        fold: The fold.
        cols: The columns to compare, by default the features and the label.
        parts: The two parts.
        n_resamples: How many random splits to compare with.
        seed: The seed of those splits.

    Returns:
        One row per column: `column, effect, p_value, p_adjusted`. For numbers and dates, `effect`
        is the absolute standardised mean difference, of the values or of being missing, whichever
        is larger. For anything else it is the total variation distance, with missing as a category.
        Dates may be datetimes, `date` objects, periods or text. Numbers may be text too.
        To compare numeric codes as categories, make their column categorical.

    Raises:
        SplitError: If a part or a column is missing, or the work is above the stated limit.

    Examples:
        >>> data = EvalSlice(pd.DataFrame({"age": range(40), "sex": list("fm") * 20}))
        >>> compare_parts(Fold.hold_out(data, data.column("age") >= 30), ["age", "sex"]).round(3)
          column  effect  p_value  p_adjusted
        0    age   3.038    0.001       0.001
        1    sex   0.000    1.000       1.000
    """
    if not isinstance(fold, Fold):
        raise SplitError(f"compare_parts takes one Fold, not {show(fold)}. Take one with next().")
    check_two_parts("parts", parts)
    n_resamples = check_whole("n_resamples", n_resamples, 19)
    random = stream(check_seed(seed), "compare_parts")
    if is_pair_fold(fold):
        both = np.union1d(fold["test_a"].rows, fold["test_b"].rows)
        fold = Fold({**fold, "test": slice_of(root_of(fold["test_a"]), both, "test")}, fold.tags)
    sides = [part_of(fold, name) for name in parts]
    if is_bootstrap(fold):  # Copies of a row would pass for independent rows.
        sides = [side.take(np.unique(side.rows, return_index=True)[1]) for side in sides]
    check_parts(Fold(dict(zip(parts, sides, strict=True)), fold.tags), "Compare other parts.")
    columns, n = _columns(sides, cols), len(sides[0]) + len(sides[1])
    if (work := n * (len(columns) + 20) * n_resamples) > MAX_WORK:
        raise SplitError(
            f"Rows × (columns + 20) × n_resamples is {work:,}, above the limit of {MAX_WORK:,}. "
            "Name fewer cols, or lower n_resamples."
        )
    variables = list(map(_variable, columns.values()))
    observed = (np.arange(n) >= len(sides[0])).astype(float)
    # Re-splits are dealt in an order of content, so that the order of the rows cannot matter.
    place = np.argsort(np.lexsort([variable.values for variable in variables]))
    batch = max(1, _CELLS_AT_ONCE // n)

    def gaps(members: Array) -> list[Array]:
        return [variable.gaps(members) for variable in variables]

    batches = [gaps(observed[None])]
    with progress_bar(n_resamples, "re-splits") as tick:
        for start in range(0, n_resamples, batch):
            size = min(batch, n_resamples - start)
            members = [random.permutation(observed)[place] for _ in range(size)]
            batches.append(gaps(np.array(members)))
            tick(size)
    p_values, adjusted = westfall_young(list(map(np.concatenate, zip(*batches, strict=True))))
    effects = [variable.effect(observed > 0) for variable in variables]
    cells = (pd.Series(list(columns), dtype=object).infer_objects(), effects, p_values, adjusted)
    return pd.DataFrame(dict(zip(PART_DIFFERENCES, cells, strict=True)))

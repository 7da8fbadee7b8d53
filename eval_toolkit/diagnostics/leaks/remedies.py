"""Code that closes a leak. It works on `table`, a pandas frame of all the rows."""

import ast
from collections.abc import Hashable, Sequence

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.errors import show
from eval_toolkit.core.slices import EvalSlice, root_of
from eval_toolkit.core.values import native
from eval_toolkit.diagnostics.leaks.columns import AS_NUMBERS, Column
from eval_toolkit.diagnostics.leaks.findings import Finding
from eval_toolkit.diagnostics.leaks.ties import as_key, is_constant_within

_N_FOLDS = 5
_INSTRUCTIONS = {
    "giveaway": "Leave {} out of the features, unless it is known before the outcome.",
    "sorted_by_label": "Keep row numbers out of the features, and never split by position.",
    "synthetic_rows": "Split the rows as they were before oversampling. To oversample each fold's "
    "training rows, use the model imblearn.pipeline.make_pipeline(SMOTE(), model).",
}


def literal(name: Hashable) -> str:
    """A column's name as code. Some names, such as dates, can only be looked up."""
    try:
        ast.literal_eval(text := repr(native(name)))
    except (SyntaxError, ValueError):
        return f"next(name for name in table if str(name) == {str(name)!r})"
    return text


def _literals(names: Sequence[Hashable]) -> str:
    return f"[{', '.join(map(literal, names))}]"


def _script(lines: list[str]) -> str:
    imports = ["import pandas as pd"] if any("pd." in line for line in lines) else []
    return "\n".join([*imports, "import eval_toolkit as et", *lines])


def _values_of(column: Column) -> str:
    if column.place == "index":
        return f"table.index.get_level_values({column.position}).to_series(){column.cleaning}"
    if column.place == "array":
        return f"pd.DataFrame(data.X)[{column.position}]{column.cleaning}"
    return f"table[{literal(column.name)}]{column.cleaning}"


def _is_ready(columns: Sequence[Column]) -> bool:
    """Whether a splitter can read the column as it is."""
    first = columns[0]
    return len(columns) == 1 and first.place == "frame" and not (first.cleaning or first.counts[0])


def _group_numbers(columns: Sequence[Column], name: str) -> list[str]:
    """Lines that number the groups, as the variable `name`."""
    if len(columns) == 1:
        # SameValue makes a group of each row that has no value.
        keys = f"{_values_of(columns[0])}.to_frame('key')"
        return [f"{name} = et.link_sources({keys}, et.SameValue('key')).to_numpy()"]
    is_array = columns[0].place == "array"
    names = [column.position if is_array else column.name for column in columns]
    table = "pd.DataFrame(data.X)" if is_array else "table"
    cleaned = [(literal(n), c.cleaning) for n, c in zip(names, columns, strict=True) if c.cleaning]
    return [
        f"keys = {table}[{_literals(names)}].reset_index(drop=True)",
        *(f"keys[{key}] = keys[{key}]{cleaning}" for key, cleaning in cleaned),
        f"{name} = keys.groupby(list(keys), dropna=False, observed=True).ngroup().to_numpy()",
    ]


def _roles(data: EvalSlice) -> str:
    """The arguments that give another slice this one's labels and features."""
    root, roles = root_of(data), ""
    if root.has_label:
        labels = _literals(root.label_cols) if root.label_cols else literal(root.label_col)
        roles += f", label_col={labels}"
    if isinstance(root.feature_cols, pd.Index):
        roles += ", feature_cols=list(data.X.columns)"
    elif root.feature_cols is not None:
        roles += f", feature_cols={literal(root.feature_cols)}"
    return roles


def _with_column(data: EvalSlice, name: str, values: str) -> tuple[list[str], str]:
    """Lines that make the slice `extended`, which has one more column, and that column's name."""
    root = root_of(data)
    while name in root.frame.columns:
        name += "_"
    if root.X is not None:
        labels = "data.y, " if root.has_label else ""
        return [f"extended = et.EvalSlice.from_arrays(data.X, {labels}{name}={values})"], repr(name)
    n_levels = root.frame.columns.nlevels
    key = repr(name if n_levels == 1 else (name,) * n_levels)
    return [f"table[{key}] = {values}", f"extended = et.EvalSlice(table{_roles(data)})"], key


def remedy_for_table(finding: Finding, data: EvalSlice, is_frame: bool) -> str:
    """An instruction, or code that makes `folds` from `data`, which is a slice or else a frame."""
    check, columns = finding.check, finding.columns
    if check in _INSTRUCTIONS:
        return _INSTRUCTIONS[check].format(show(columns[0].name))
    if columns and columns[0].place == "matrix":
        return "Give equal rows of X one number, and split with that as source_col."
    is_clock = check == "order" and columns and columns[0].is_number and columns[0].place == "frame"
    if is_clock and isinstance(data.column(columns[0].name).dropna().iloc[0], str):
        columns = [attrs.evolve(columns[0], cleaning=AS_NUMBERS)]
    rows = "extended"
    lines: list[str]
    if columns and _is_ready(columns):
        lines, name = [], literal(columns[0].name)
        rows = f"et.EvalSlice(data{_roles(data)})" if is_frame else "data"
    elif check != "order":
        lines, name = _with_column(data, "group", "groups")
        lines = _group_numbers(columns, "groups") + lines
    elif not columns:
        lines, name = _with_column(data, "position", "range(len(data))")
    else:
        lines, name = _with_column(data, "time", f"{_values_of(columns[0])}.array")
        rows += f".where(extended.column({name}).notna())" if columns[0].counts[0] else ""
    if finding.n_groups is None:
        splitter = f"WalkForwardSplitter({name}, k={_N_FOLDS}, horizon=0)"
    else:
        splitter = f"SourceDisjointKFoldSplitter({name}, k={min(_N_FOLDS, finding.n_groups)})"
    lines.append(f"folds = list(et.{splitter}.iter_folds({rows}))")
    setup = f"table = {'et.EvalSlice(data)' if is_frame else 'data'}.df"
    return _script([setup] * any("table" in line for line in lines) + lines)


def _outermost_keys(findings: list[Finding]) -> list[Column]:
    """The keys of the groups that were found, less those whose groups lie within another's."""
    keys: list[Column] = []
    grouped = (as_key(found.columns) for found in findings if found.n_groups is not None)
    for key in sorted(grouped, key=lambda key: key.n_values):
        if not any(is_constant_within(key.codes, o.codes) and o.codes.all() for o in keys):
            keys.append(key)
    return keys


def _split_again(findings: list[Finding], test_share: float) -> list[str]:
    """A new split respects all the structure at once, or closing one leak would open another."""
    lines, ways = [], []
    date = next((found.columns[0] for found in findings if found.check == "order"), None)
    if date is not None and date.counts[0]:
        lines.append(f"table = table[{_values_of(date)}.notna().to_numpy()]")
    for number, key in enumerate(_outermost_keys(findings)):
        if _is_ready(key.columns()):
            ways.append(f"groups={_values_of(key)}")
        else:
            lines += _group_numbers(key.columns(), name := f"groups{number or ''}")
            ways.append(f"groups={name}")
    if date is not None:
        ways[:1] = [", ".join([*ways[:1], f"time={_values_of(date)}, horizon=0"])]
    size = f"test_size={np.clip(test_share, 0.1, 0.5):.2g}"
    if len(ways) == 1:
        return [*lines, f"train, test = et.train_test_split(table, {size}, {ways[0]})"]
    return [
        *lines,
        "# A row is kept if all of these splits put it on the same side.",
        "splits = [",
        *(f"    et.train_test_split(range(len(table)), {size}, {way})," for way in ways),
        "]",
        "train, test = (table.iloc[list(set(a).intersection(*b))] for a, *b in zip(*splits))",
    ]


def remedy_for_split(
    finding: Finding, structure: list[Finding], setup: list[str], test_share: float
) -> str:
    """Code that replaces `train` and `test`. The lines `setup` make `table` from them."""
    if finding.check == "giveaway":
        name = literal(finding.columns[0].name)
        lines = [line for line in setup if not line.startswith("table")]
        lines += ["table = train"] if "table" in name else []
        lines.append(f"train, test = (rows.drop(columns=[{name}]) for rows in (train, test))")
    elif finding.check == "synthetic_rows":
        lines = [
            "# Load the rows as they were before oversampling, and call them `original`.",
            f"train, test = et.train_test_split(original, test_size={test_share:.2g})",
            "# Now oversample train alone.",
        ]
    else:
        lines = setup + _split_again(structure, test_share)
    return _script(lines)

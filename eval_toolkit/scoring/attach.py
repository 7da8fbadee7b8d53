"""Giving the results of a model that was trained elsewhere the design of its folds."""

from collections.abc import Hashable, Iterable

import pandas as pd

from eval_toolkit.core.arguments import as_names
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.folds import Fold, part_of
from eval_toolkit.core.partitions import with_partitions
from eval_toolkit.core.slices import root_of
from eval_toolkit.metrics.horizon import check_horizon
from eval_toolkit.scoring.outside.folds import SPLIT
from eval_toolkit.scoring.outside.predictions import attach_predictions
from eval_toolkit.scoring.outside.scores import attach_scores
from eval_toolkit.tables.read import read_frame
from eval_toolkit.tables.record import read_records
from eval_toolkit.tables.responses import response_names
from eval_toolkit.tables.schema import RISK


def attach_folds(
    table: pd.DataFrame,
    folds: Iterable[Fold],
    *,
    id_col: Hashable = None,
    tags: str | Iterable[str] = (),
    horizon: float | None = None,
) -> pd.DataFrame:
    """Turn another framework's predictions or scores into the table that `CVScorer` would make.

    The result has the folds' design, so every statistic counts the evidence as it would for our
    own fits. Each row of `table` is matched to one fold by those of the folds' tags that it has,
    even if a file has changed their types. A column `split` can stand in for them: it is the
    fold's position in `folds`, as scikit-learn counts.

    Args:
        table: Predictions have one row for each run and predicted row: the ID, and `y_pred`,
            `proba_<class>`, `decision_<class>` or `decision`. If they have `y_true`, it is checked
            against the data. Scores have one row for each run, fold and metric: `value`, and
            `metric`, whose name gives the bounds and direction if we know it. Both may have
            `model`, and `part`, which is `test` by default. Other columns are carried as data.
        folds: The folds that the models were trained on.
        id_col: The column of IDs, in the data and in `table`, as you gave it to
            `fold_assignments`. With `None`, the column `id` holds values of the data's index.
        tags: The columns that tell runs of one model apart, such as a training seed. In scores,
            one that is a column of the data names a subgroup, as `by` does in `CVScorer.score`.
        horizon: For a survival label, the time by which the column `risk` gives the probability
            of an event.

    Returns:
        A prediction table as from `CVScorer.predict`, in which `row` replaces the ID, or a score
        table as from `CVScorer.score`. A table of ours keeps its weights, positive class and
        horizon.

    Raises:
        SplitError: If a row matches no fold or several; if a run lacks a fold, or a part lacks
            rows; if a scored part shares rows with `train`; if an ID is unknown, repeated within
            a run, or not in its part; if a label disagrees with the data; or if a score is
            repeated, or impossible for its metric.

    Examples:
        >>> from eval_toolkit import EvalSlice, SourceDisjointKFoldSplitter
        >>> df = pd.DataFrame({"name": list("pqr"), "site": list("aab"), "label": [0, 1, 1]})
        >>> folds = list(SourceDisjointKFoldSplitter("site", k=None).iter_folds(EvalSlice(df)))
        >>> table = pd.DataFrame({"held_out": list("aab"), "name": list("qpr")})
        >>> predictions = attach_folds(table.assign(y_pred=[0, 0, 1]), folds, id_col="name")
        >>> predictions[["held_out", "n_train", "row", "y_true", "y_pred", "design_kind"]]
          held_out  n_train  row  y_true  y_pred design_kind
        0        b        2    2       1       1     sources
        1        a        1    0       0       0     sources
        2        a        1    1       1       0     sources
        >>> scores = pd.DataFrame({"split": [0, 1], "metric": "accuracy", "value": [0.5, 1.0]})
        >>> attach_folds(scores, folds)[["held_out", "value", "n_train", "n_scored"]]
          held_out  value  n_train  n_scored
        0        b    0.5        2         1
        1        a    1.0        1         2
    """
    tags = [] if tags is None else as_names(tags)
    if not isinstance(id_col, Hashable) or not all(isinstance(name, str) for name in tags):
        raise SplitError(
            f"id_col={show(id_col)} must be the name of one column, and tags={show(tags)} the "
            "names of columns, as text."
        )
    listed, id_name = list(with_partitions(folds)), "id" if id_col is None else id_col
    fold_tags = {name for fold in listed for name in fold.tags}
    names = [id_name, SPLIT, *tags, *fold_tags, *([] if horizon is None else [RISK])]
    table = read_frame("table", table, names=names)
    if horizon is None:
        horizon = next((r.horizon for r in read_records(table)[1] if r.horizon), None)
    else:
        horizon = check_horizon(horizon)
    if response_names(table, root_of(part_of(listed[0], "train")).label_cols, horizon is not None):
        return attach_predictions(table, listed, id_col, tags, horizon)
    if "value" in table:
        return attach_scores(table, listed, tags, horizon)
    remedy = "Rename the column that holds them."
    if RISK in table:
        remedy = "If 'risk' is the probability of an event by some time, pass that as horizon=."
    if "split0_test_score" in table:
        remedy = "Melt cv_results_ into the columns 'model', 'split' (0, 1 and so on) and 'value'."
    raise SplitError(
        "The table has neither predictions ('y_pred', 'proba_<class>', 'decision_<class>' or "
        f"'decision') nor scores ('value'). Its columns are {show_some(table.columns, 20)}. "
        + remedy
    )

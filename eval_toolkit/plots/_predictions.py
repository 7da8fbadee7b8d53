"""Each model's predictions for one class against the rest, as the curves need them."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show_some, warn
from eval_toolkit.inference.out_of_fold import OutOfFold
from eval_toolkit.inference.sample import Block
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.resolve import resolve_metrics
from eval_toolkit.plots import _style as style
from eval_toolkit.tables.held_out import evidence_in
from eval_toolkit.tables.keys import row_groups
from eval_toolkit.tables.predictions import PredictionTable, blaming_the_table


class Risks(NamedTuple):
    """All of one model's predicted probabilities.

    Attributes:
        weights: Those of a row add up to its weight, which allows for any censoring.
        row_weights: The whole weight of each one's row.
    """

    is_event: Array
    risks: Array
    weights: Array
    row_weights: Array


class ModelPredictions(NamedTuple):
    """There is a block for each fit if the metric ranks rows, and otherwise for each repeat.

    Those on which the metric is undefined are left out. `positive` is such as "class 1".
    """

    name: str
    metric: MetricSpec
    blocks: list[Block]
    look: dict[str, Any]
    positive: str

    @property
    def label(self) -> str:
        return self.name if self.blocks else f"{self.name} (undefined)"

    def styled(self, **changes: Any) -> dict[str, Any]:
        return self.look | changes

    def risks(self) -> Risks:
        pairs = [self.metric.two_classes(block.inputs) for block in self.blocks]
        is_event, risks = map(np.concatenate, zip(*pairs, strict=True))
        weights = np.concatenate([block.inputs.weights_or_ones() for block in self.blocks])
        rows = np.concatenate([block.rows for block in self.blocks])
        columns = is_event, risks, weights, np.bincount(rows, weights)[rows]
        return Risks(*(column[weights > 0] for column in columns))


def _positive(table: PredictionTable) -> str:
    if table.horizon is not None:
        return f"an event by time {table.horizon:,g}"
    if table.columns.label_names:
        raise SplitError(
            "The plot needs one label of two classes, but there are several labels. For a survival "
            "label, pass horizon= to CVScorer."
        )
    classes = pd.unique(table.y).tolist()
    if len(classes) < 2 or (len(classes) > 2 and table.target.pos_label is None):
        remedy = " Pass pos_label= to draw one class against the rest." * (len(classes) > 2)
        raise SplitError(f"The plot needs two classes, but has {show_some(classes)}.{remedy}")
    return f"class {style.short(table.target.positive(needed=False), 20)}"


def _blocks(table: PredictionTable, rows: Array, metric: MetricSpec, model: Any) -> list[Block]:
    if (evidence := evidence_in(table, rows)).failure:
        warn(f"The model {model!r} is not drawn. {' '.join(evidence.failure)}")
        return []
    outcomes = OutOfFold(table, evidence).blocks(metric)
    if reasons := [outcome for outcome in outcomes if isinstance(outcome, str)]:
        remedy = " Fewer, stratified folds would each hold both classes." * metric.ranks
        noun = "fit" if metric.ranks else "repeat"
        warn(
            f"{len(reasons):,} of the {len(outcomes):,} {noun}(s) of {model!r} are not drawn "
            f"({reasons[0]}).{remedy}"
        )
    return [outcome for outcome in outcomes if isinstance(outcome, Block)]


def read_models(
    predictions: pd.DataFrame, like: str, plot: str, part: str, pos_label: Any, weight_col: Hashable
) -> list[ModelPredictions]:
    """The predictions as the metric `like` reads them. Messages call that metric `plot`."""
    table = PredictionTable(predictions, [], part=part, pos_label=pos_label, weight_col=weight_col)
    positive, models = _positive(table), []
    style.check_count(table.table["model"].nunique(), "lines", style.MAX_LINES)
    metric = attrs.evolve(resolve_metrics(like)[0], name=plot).bind(table.target)
    for (key, rows), look in zip(row_groups(table.table, ["model"]), style.looks(), strict=False):
        with blaming_the_table(plot, key):
            blocks = _blocks(table, rows, metric, key["model"])
        models.append(ModelPredictions(style.short(key["model"]), metric, blocks, look, positive))
    return models

"""The one type of metric. Each built-in metric is a row of this type, beside its formula."""

import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from eval_toolkit.core.columns import Array, Bounds, rows_by_group
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.metrics.facts import MetricFacts, RestsOn
from eval_toolkit.metrics.horizon import at_horizon, target_at_horizon
from eval_toolkit.metrics.inputs import (
    DECISION,
    PREDICT,
    PROBA,
    RANKING,
    RISK,
    MetricInput,
    Scores,
    Target,
    UndefinedError,
)

UNIT, POSITIVE, UP_TO_ONE = (0.0, 1.0), (0.0, math.inf), (-math.inf, 1.0)
SIGNED, UNBOUNDED = (-1.0, 1.0), (-math.inf, math.inf)

# The ranges and directions that most metrics have.
SHARE: dict[str, Any] = {"bounds": UNIT, "greater": True}
LOSS: dict[str, Any] = {"bounds": POSITIVE, "greater": False}
SKILL: dict[str, Any] = {"bounds": UP_TO_ONE, "greater": True, "null": 0}

# How the note begins of a score that has no value, and of one that has a value with a caveat.
UNDEFINED, FAILED = "undefined: ", "failed: "
PARTIAL, UNPREDICTED = "partial: ", "unpredicted: "


def ratio(numerator: Any, denominator: Any, otherwise: float = math.nan) -> Array:
    """The quotient where the denominator is positive, and `otherwise` elsewhere."""
    quotient = np.full(np.broadcast(numerator, denominator).shape, float(otherwise))
    return np.asarray(np.divide(numerator, denominator, out=quotient, where=denominator > 0))


class Formula(NamedTuple):
    """How a metric is computed. Each function takes the metric and the rows, and ignores `sign`.

    Attributes:
        value: The metric's value. If there is none, it gives NaN or raises `UndefinedError`.
        interval: The key of the interval method that suits it, in `inference.methods`.
        left_out: A shortcut to the value without each group of rows in turn, for the jackknife.
            It also takes each row's group, or None if each is its own, and the number of groups.
        only_rows: Whether `left_out` serves only for single rows.
        by_group: A shortcut to the value within each group, with the same arguments.
        terms: What each row adds to each sum, if the metric is a function of sums.
        undefined: What it means if `value` gives NaN.
    """

    value: Callable[..., Any]
    interval: str = "bootstrap"
    left_out: Callable[..., Array] | None = None
    by_group: Callable[..., Array] | None = None
    terms: Callable[..., Sequence[Array]] | None = None
    only_rows: bool = False
    undefined: str = "the metric returned nan"


@attrs.frozen
class MetricSpec:
    """All that is known of one metric. `MetricFacts` explains the attributes that it shares.

    Attributes:
        name: What the user calls it.
        func: The user's function, or scikit-learn's function for the same metric.
        response: The model's methods that can feed it, best first. With none, it gets the model.
        covers: The labels that it takes. "two" is two classes, or one against the rest, and
            "positive" is the same when it matters which class is the positive one. "label" is one
            label of any kind, and "labels" may be several of 0 and 1. "any" is not checked.
        check: Raises `UndefinedError` for rows on which it has no value, whatever the formula.
        caveat: Gives the note, if any, of rows on which it has a value.
        with_options: Takes the row and the options that it knows, and returns the row for those.
        for_labels: Takes the row and the `Target`, and returns the row for such labels.
        sign: It is -1 for a negated loss. `bounds` and `greater` hold before it is applied.
        pos_label: The positive class that it names, which comes before the scorer's.
        options: The constant keyword arguments of its function.
        column_arguments: The arguments that a column of the data fills, each with its column.
        weight_request: What `set_score_request` has said of its weights: True, False or an alias.
    """

    key: str | None
    label: str | None
    formula: Formula
    func: Any = None
    name: str = ""
    response: tuple[str, ...] = PREDICT
    covers: Literal["positive", "two", "label", "labels", "any"] = "label"
    bounds: Bounds | None = None
    greater: bool | None = None
    null: float | None = None
    is_ratio: bool = False
    ranks: bool = False
    average: str | None = None
    rests_on: RestsOn = "rows"
    check: Callable[["MetricSpec", MetricInput], None] | None = None
    caveat: Callable[["MetricSpec", MetricInput], str] | None = None
    with_options: Callable[..., "MetricSpec"] | None = None
    for_labels: Callable[["MetricSpec", Target], "MetricSpec"] | None = None
    sign: int = 1
    pos_label: Any = None
    options: dict[str, Any] = attrs.field(factory=dict, hash=False)
    column_arguments: tuple[tuple[str, Hashable], ...] = ()
    takes_weights: bool = True
    weight_request: bool | str | None = None

    @property
    def interval(self) -> str:
        return self.formula.interval

    @property
    def columns(self) -> tuple[Hashable, ...]:
        """The columns of the data that it needs in `MetricInput.columns`."""
        return tuple(dict.fromkeys(column for _, column in self.column_arguments))

    @cached_property
    def facts(self) -> MetricFacts:
        facts = MetricFacts(*(getattr(self, name) for name in MetricFacts._fields))
        return facts if self.sign > 0 else facts.negated()

    def bind(self, target: Target) -> "MetricSpec":
        """The metric for such labels, or else an error that says why there is none."""
        takes_risks = self.response == RISK or PROBA[0] in self.response
        needs_risks = takes_risks and PREDICT[0] not in self.response and target.is_survival
        if needs_risks or (takes_risks and target.horizon is not None):
            return attrs.evolve(self.bind(target_at_horizon(target, self.name)), response=RISK)
        if target.weighted and not self.takes_weights:
            raise SplitError(
                f"Metric {self.name!r} has no sample_weight argument, so it would ignore the "
                "weights of weight_col or of a horizon. Give it one, or leave the metric out."
            )
        metric = self if self.for_labels is None else self.for_labels(self, target)
        if metric.covers == "any":
            return metric
        metric._check_labels(target)
        # One class's decision value ignores the others', so it ranks worse than its probability.
        if metric.ranks and metric.response == RANKING and len(target.classes) > 2:
            return attrs.evolve(metric, response=PROBA + DECISION)
        return metric

    def _check_labels(self, target: Target) -> None:
        if target.has_records:
            raise SplitError(
                f"Metric {self.name!r} cannot score survival data, whose label is several columns. "
                "Use 'c_index', or pass horizon= and use a metric of probabilities such as 'brier'."
            )
        if target.several and not (self.covers == "labels" and target.is_multilabel):
            raise SplitError(
                f"Metric {self.name!r} needs one label, but the data has several. Use one that "
                "averages over labels, such as 'f1_macro', 'roc_auc' or 'rmse', or 'c_index'."
            )
        target.check_spellings()
        if self.covers in ("positive", "two"):
            if len(target.classes) > 2 and self.focal_class(target) is None:
                raise SplitError(
                    f"Metric {self.name!r} is for two classes, but the labels are "
                    f"{show_some(target.classes)}. Pass pos_label= to score one class against the "
                    "rest, or use an average over classes, such as 'f1_macro' or 'roc_auc_ovr'."
                )
            self.positive(target)

    def positive(self, target: Target) -> Any:
        """The positive class. If it does not matter and nobody named it, the later label."""
        return target.positive(self.covers == "positive", self.pos_label, f"Metric {self.name!r}")

    def focal_class(self, target: Target) -> Any:
        """The named class that it sets against all the others, however many they are, or None."""
        if self.covers in ("positive", "two"):
            return target.pos_label if self.pos_label is None else self.pos_label
        labels = self.options.get("labels")
        return labels[0] if self.average and labels is not None and len(labels) == 1 else None

    def two_classes(self, inputs: MetricInput) -> tuple[Array, Array]:
        """Which rows are positive, and their scores for that class or whether it is predicted."""
        response, positive = inputs.response, self.positive(inputs.target)
        if not isinstance(response, Scores):
            return inputs.y == positive, response == positive
        if len(response.classes) == 1 or self.focal_class(inputs.target) is None:
            inputs.true_columns()
            if len(response.classes) > 2:
                absent = [label for label in response.classes if label not in inputs.y]
                raise UndefinedError(f"the part lacks the class {show_some(absent)}")
        return inputs.y == positive, response.of(positive)

    def need_both_classes(self, inputs: MetricInput) -> None:
        inputs.need_two_classes()
        if not np.any(inputs.y == (positive := self.positive(inputs.target))):
            raise UndefinedError(f"the part lacks the class {positive!r}")

    def prepare(self, inputs: MetricInput) -> MetricInput:
        """The rows as the formula takes them: at a horizon, with a weighted yes-or-no label."""
        converts = self.response == RISK and inputs.target.horizon is not None
        return at_horizon(inputs) if converts else inputs

    def _checked(self, inputs: MetricInput) -> MetricInput:
        is_matrix = isinstance(inputs.response, np.ndarray) and inputs.response.ndim > 1
        if is_matrix and not inputs.target.several and self.key is not None:
            raise SplitError(
                f"Metric {self.name!r} needs one prediction for each row, but there are "
                f"{inputs.response.shape[1]} predicted columns. For quantiles or bounds, pass a "
                "function that picks its column, such as Metric('mae', lambda y, columns: "
                "abs(y - columns[:, 1]), per_row=True). For class probabilities, the model's "
                "predict must give classes, and its predict_proba the probabilities."
            )
        inputs = self.prepare(inputs)
        if self.check is not None:
            self.check(self, inputs)
        return inputs

    def result(self, inputs: MetricInput) -> tuple[float, str]:
        """The value and an empty note, or NaN and the reason."""
        if not (len(inputs.y) if inputs.weights is None else inputs.weights.any()):
            return math.nan, f"{UNDEFINED}the rows have no weight"
        try:
            value = float(self.formula.value(self, self._checked(inputs)))
        except UndefinedError as reason:
            return math.nan, f"{UNDEFINED}{reason}"
        if math.isinf(value):  # Leaving such a score out of a mean would flatter the model.
            return math.nan, f"{FAILED}the score is infinite, or too large to compute"
        if math.isnan(value):
            return math.nan, UNDEFINED + self.formula.undefined
        return self.sign * value, ""

    def scores(self, inputs: MetricInput, codes: Array | None = None) -> list[tuple[float, str]]:
        """The value and note of each subgroup, or of all rows. Rows without weight are absent."""
        n_groups = 1 if codes is None else int(codes.max()) + 1
        if inputs.weights is not None and not inputs.weights.all():
            rows = np.flatnonzero(inputs.weights)
            inputs, codes = inputs.take(rows), None if codes is None else codes[rows]
        if codes is None or n_groups == 1:
            return [self._noted_result(inputs)]
        values = np.full(n_groups, np.nan)
        # At a horizon, each subgroup has censoring weights of its own.
        if self.formula.by_group is not None and self.response != RISK:
            with suppress(UndefinedError), np.errstate(all="ignore"):
                values = self.formula.by_group(self, self._checked(inputs), codes, n_groups)
        results = [(self.sign * value, "") for value in values.tolist()]
        if len(remaining := np.flatnonzero(~np.isfinite(values))):
            groups = rows_by_group(codes, n_groups)
            for group in remaining:
                results[group] = self._noted_result(inputs.take(groups[group]))
        return results

    def _noted_result(self, inputs: MetricInput) -> tuple[float, str]:
        value, note = self.result(inputs)
        return value, note if note or self.caveat is None else self.caveat(self, inputs)

    def terms(self, inputs: MetricInput) -> Sequence[Array]:
        """For the interval "proportion", a success and a trial. For "mean_loss", a loss first."""
        assert self.formula.terms is not None
        return self.formula.terms(self, self.prepare(inputs))

    def left_out(self, inputs: MetricInput, codes: Array | None, n_groups: int) -> Array | None:
        """The value without each group in turn, or NaN. It is None if there is no shortcut."""
        if self.formula.left_out is None or (self.formula.only_rows and codes is not None):
            return None
        with np.errstate(all="ignore"):
            values = self.formula.left_out(self, self.prepare(inputs), codes, n_groups)
        sizes = 1 if codes is None else np.bincount(codes, minlength=n_groups)
        return np.where(np.isfinite(values) & (sizes < len(inputs.y)), self.sign * values, np.nan)

    def left_out_rows(self, inputs: MetricInput) -> Array | None:
        return self.left_out(inputs, None, len(inputs.y))


Row = Callable[..., MetricSpec]  # Makes a row, with the defaults of its family.

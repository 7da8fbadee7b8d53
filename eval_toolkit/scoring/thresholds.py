"""A threshold that is chosen on `val`, and then applied to `test`."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from eval_toolkit.core.arguments import check_probability, is_number
from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show, show_some, warn
from eval_toolkit.core.folds import Fold, show_tags
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.inputs import DECISION, PREDICT, PROBA, MetricInput, Scores, Target
from eval_toolkit.metrics.resolve import callable_name, resolve_metrics
from eval_toolkit.metrics.roc import Roc
from eval_toolkit.scoring._columns import labels_of, weights_of
from eval_toolkit.scoring._models import EstimatorModel, Tuning, can_fit


@attrs.define(eq=False)
class Thresholded:
    """A fitted classifier that calls a row positive if its score is at least `threshold_`."""

    estimator_: Any
    threshold_: float
    pos_label: Any

    def scores(self, X: Any) -> Array:
        (method,) = PROBA if hasattr(self.estimator_, "predict_proba") else DECISION
        raw = getattr(self.estimator_, method)(X)
        return Scores.read(raw, np.asarray(self.classes_).tolist(), method, len(raw)).of(
            self.pos_label
        )

    def predict(self, X: Any) -> Array:
        classes = np.asarray(self.classes_)
        negative_first = classes if classes[1] == self.pos_label else classes[::-1]
        return np.asarray(negative_first[(self.scores(X) >= self.threshold_).astype(int)])

    def __getattr__(self, name: str) -> Any:
        if name not in (*PROBA, *DECISION, "classes_"):
            raise AttributeError(f"{name!r} may be on the fitted estimator, .estimator_")
        return getattr(self.estimator_, name)


def _best(metric: MetricSpec, roc: Roc, val: MetricInput, scores: Array, classes: Array) -> int:
    """The index of the best threshold. Only the curve's corners can be, and its ends."""
    gains, costs = np.diff(roc.positives) > 0, np.diff(roc.negatives) > 0
    corners = np.flatnonzero(np.append(True, gains & np.append(costs[1:], True)))
    candidates = np.union1d(corners, [len(gains)])
    metric = metric.bind(val.target)

    def at(index: int) -> MetricInput:
        if not metric.takes_weights:
            return val._replace(response=classes[(scores >= roc.thresholds[index]).astype(int)])
        # The four cells of the confusion matrix stand for all the rows.
        tp, fp = roc.positives[index], roc.negatives[index]
        weights = np.array([tp, fp, roc.positives[-1] - tp, roc.negatives[-1] - fp])
        cells = MetricInput(classes[[1, 0, 1, 0]], classes[[1, 1, 0, 0]], weights, val.target)
        return cells.take(np.flatnonzero(weights > 0))

    values = np.array([metric.result(at(index))[0] for index in candidates.tolist()])
    if np.isnan(values).all():
        raise ValueError(f"{metric.name!r} is undefined on val at every threshold")
    return int(candidates[np.nanargmax(values)])


@attrs.frozen(eq=False, slots=False, kw_only=True, repr=False)
class ThresholdModel(EstimatorModel):
    max_fpr: float | None
    min_tpr: float | None
    maximize: MetricSpec | None
    pos_label: Any

    def _classes(self, fold: Fold) -> Array:
        """The negative class and the positive."""
        target = Target([labels_of(fold["train"]), labels_of(fold["val"])], self.pos_label)
        if target.several or len(target.classes) != 2:
            labels = "several labels" if target.several else show_some(target.classes)
            raise SplitError(f"with_threshold needs one label of two classes, but got {labels}.")
        positive = target.positive(asker="with_threshold")
        ordered = sorted(target.classes, key=lambda label: label == positive)
        return np.array(ordered, dtype=target.labels[0].dtype)

    def check(self, fold: Fold) -> None:
        if "val" not in fold:
            raise SplitError(
                f"with_threshold chooses on 'val', but the fold ({show_tags(fold.tags)})"
                " has no such part. Make one with fold.refine('train', splitter)."
            )
        self._classes(fold)
        super().check(fold)

    def reads_val(self, n_train: int) -> bool:
        return True

    def _warn_of_few_rows(self, true: Array) -> None:
        if self.max_fpr and (n := np.count_nonzero(~true)) * self.max_fpr < 1 - 1e-9:
            kind, rate = "negative", self.max_fpr
        elif self.min_tpr and 0 < (n := np.count_nonzero(true)) * (1 - self.min_tpr) < 1 - 1e-9:
            kind, rate = "positive", 1 - self.min_tpr
        else:
            return
        warn(
            f"val has {n:,} {kind} rows, which cannot show an error rate of {100 * rate:.3g}%, so "
            f"expect more errors on test. It takes at least {np.ceil(1 / rate - 1e-9):,.0f}."
        )

    def _choose(self, val: MetricInput, scores: Array, classes: Array) -> float:
        true = val.y == classes[1]
        roc = Roc.of(true, scores, val.weights_or_ones())
        lacks_negatives = not roc.negatives[-1] and self.min_tpr is None
        if lacks_negatives or (not roc.positives[-1] and self.max_fpr is None):
            raise ValueError("val has only one class, so no threshold can be chosen on it")
        self._warn_of_few_rows(true)
        if self.max_fpr is not None:
            index = roc.last_within(self.max_fpr)
        elif self.maximize is not None:
            index = _best(self.maximize, roc, val, scores, classes)
        else:
            index = int(
                np.searchsorted(roc.positives, self.min_tpr * roc.positives[-1] * (1 - 1e-12))
            )
        return float(roc.thresholds[index])

    def fit(self, fold: Fold, seed: int) -> tuple[Thresholded, Tuning]:
        val, classes = fold["val"], self._classes(fold)
        estimator, tuning = super().fit(fold, seed)
        fitted = Thresholded(estimator, np.inf, classes.tolist()[1])
        with self.seeded(seed):
            scores, labels = fitted.scores(self.features(val, fold["train"])), labels_of(val)
        weights = weights_of(val, self.weight_col)
        target = Target([classes], fitted.pos_label, weights is not None)
        fitted.threshold_ = self._choose(
            MetricInput(labels, None, weights, target), scores, classes
        )
        return fitted, tuple(sorted([*tuning, ("threshold", "val")]))

    def __call__(self, fold: Fold, seed: int) -> Thresholded:
        self.check(fold)
        return self.fit(fold, seed)[0]

    def __repr__(self) -> str:
        return f"with_threshold({self.source!r})"


def _check_rate(name: str, value: Any, end: int, example: float) -> float | None:
    if value is None or (is_number(value) and value == end):
        return None if value is None else float(value)
    return check_probability(name, value, example)


def with_threshold(
    estimator: Any,
    *,
    max_fpr: float | None = None,
    min_tpr: float | None = None,
    maximize: Any = None,
    pos_label: Any = None,
) -> Callable[[Fold, int], Any]:
    """Make a model that is fitted on `train`, and then chooses its threshold on `val`.

    A row is positive if its probability, or else its decision value, is at least the threshold.
    Give exactly one rule. Scores on `val` carry a note that they were tuned there.

    Args:
        estimator: A classifier of two classes.
        max_fpr: Take the lowest threshold whose false positive rate on `val` is at most this.
        min_tpr: Take the highest threshold whose true positive rate on `val` is at least this.
        maximize: Take the threshold at which this metric of predicted classes, such as `"f1"`,
            is largest on `val`.
        pos_label: The positive class, unless the labels are 0 and 1, −1 and 1, or booleans.

    Returns:
        A function `fit(fold, seed)` to pass to `CVScorer` as a model. The fitted model that it
        returns has the attributes `threshold_` and `estimator_`.

    Raises:
        SplitError: If there is not exactly one valid rule. Fitting raises it for a fold that has
            no `val` part.

    Examples:
        >>> from sklearn.svm import LinearSVC
        >>> from eval_toolkit import EvalSlice
        >>> data = EvalSlice.from_arrays([[0], [9], [1], [7], [8]], [0, 1, 0, 0, 1])
        >>> fold = Fold({"train": data.take([0, 1]), "val": data.take([2, 3, 4])})
        >>> with_threshold(LinearSVC(), max_fpr=0)(fold, seed=0).predict([[7], [8]])
        array([0, 1])
    """
    if sum(rule is not None for rule in (max_fpr, min_tpr, maximize)) != 1:
        raise SplitError("with_threshold takes exactly one of max_fpr, min_tpr and maximize.")
    if not can_fit(estimator):
        raise SplitError(f"{show(estimator)} is no estimator, such as LogisticRegression().")
    metric, *others = [None] if maximize is None else resolve_metrics(maximize)
    if metric is not None and (
        others or metric.response != PREDICT or metric.facts.greater is False
    ):
        raise SplitError(
            f"maximize={show(maximize)} must be one metric of predicted classes for which greater "
            "is better, such as 'f1', 'balanced_accuracy' or 'mcc'."
        )
    if metric is not None and metric.columns:
        raise SplitError(
            f"maximize={metric.name!r} reads the column {metric.columns[0]!r}, but a threshold is "
            "chosen from the labels and weights alone. Put costs that vary by row in weight_col."
        )
    return ThresholdModel.of(
        callable_name(estimator),
        estimator,
        max_fpr=_check_rate("max_fpr", max_fpr, 0, 0.01),
        min_tpr=_check_rate("min_tpr", min_tpr, 1, 0.95),
        maximize=metric,
        pos_label=pos_label,
    )

"""The confusion matrix of any number of classes: what may enter it, and formulas on it.

Each formula is a function of a few counts for each class. Leaving out a row changes the counts of
at most two classes, so the jackknife needs neither a rows-by-classes array nor a loop over rows.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score

from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.labels import distinct
from eval_toolkit.metrics.base import Formula, MetricSpec
from eval_toolkit.metrics.inputs import MetricInput, has_fractions, is_respelt
from eval_toolkit.metrics.sums import group_sums

Terms = Callable[..., Sequence[Array]]


def _refuse_other_coding(inputs: MetricInput, predicted: list[object], strays: set[object]) -> None:
    """Any other prediction that is no class, such as an abstention, is simply wrong."""
    labels = inputs.target.classes
    are_numbers = not any(isinstance(value, str) for value in predicted)
    is_shifted = are_numbers and len(strays) == 1 and len(predicted) == len(labels)
    # Among answers that hardly repeat, as in an exam, either may happen by chance.
    is_recoded = 2 < 2 * len(labels) <= len(inputs.y) and (is_shifted or strays == {*predicted})
    if is_recoded or is_respelt(strays, labels):
        respelt = [value for value in predicted if value in strays and is_respelt([value], labels)]
        shown = [label for label in labels if is_respelt([label], respelt[:8])] or labels
        raise SplitError(
            f"The labels include {show_some(shown)}, but the predictions "
            f"{show_some(respelt or predicted)}. If those are other names for the same classes, "
            "recode them. To count them as wrong, use Metric('accuracy', np.equal, per_row=True)."
        )


def check_classes(metric: MetricSpec, inputs: MetricInput) -> None:
    """Refuse predictions that are scores, or that name the classes differently from the labels."""
    y, response, target = inputs.y, inputs.response, inputs.target
    if target.several:
        if response.shape != y.shape or not ((response == 0) | (response == 1)).all():
            accuracy_score(y, response)  # It raises scikit-learn's own error if they are invalid.
        return
    predicted = distinct(response)
    strays = set(predicted).difference(target.classes)
    if has_fractions([*strays, *target.classes]):
        accuracy_score(y, response)
    if strays := strays and strays.difference(target.order):
        _refuse_other_coding(inputs, predicted, strays)
        is_binary = metric.covers == "positive" and len(target.classes) <= 2
        if is_binary and len(seen := {*target.classes, metric.positive(target), *strays}) > 2:
            raise ValueError(f"the labels and predictions are not two classes: {show_some(seen)}")
        accuracy_score(y, response)


class Outcomes(NamedTuple):
    """A sparse table with an entry for each row and class that is true or predicted there.

    Attributes:
        rows: Each entry's row, or group of rows.
        codes: Each entry's class, as a number.
        counts: Each entry's true positives, false negatives and false positives, weighted.
        listed: For each class, whether it counts even when no row has it.
    """

    rows: Array
    codes: Array
    counts: Array
    listed: Array

    @classmethod
    def of(cls, metric: MetricSpec, inputs: MetricInput) -> "Outcomes":
        if inputs.target.several:
            true, predicted = inputs.y == 1, inputs.response == 1
            rows, codes = np.nonzero(true | predicted)
            is_true, is_predicted = true[rows, codes], predicted[rows, codes]
            counts = np.array([is_true & is_predicted, ~is_predicted, ~is_true], dtype=float)
            listed = np.ones(true.shape[1], dtype=bool)
        else:
            n, labels = len(inputs.y), set(metric.options.get("labels") or ())
            both, values = pd.factorize(np.concatenate([inputs.y, inputs.response]))
            correct = both[:n] == both[n:]
            wrong = np.flatnonzero(~correct)
            rows = np.concatenate([np.arange(n), wrong])
            codes = np.concatenate([both[:n], both[n + wrong]])
            counts = np.zeros((3, len(rows)))
            counts[0, :n], counts[1, :n], counts[2, n:] = correct, ~correct, 1
            listed = np.array([c in labels for c in dict.fromkeys([*values.tolist(), *labels])])
            if labels:
                counts *= listed[codes]
        if inputs.weights is not None:
            counts *= inputs.weights[rows]
        return cls(rows, codes, counts, listed)

    def totals(self) -> Array:
        """The three counts of each class."""
        return group_sums(self.counts, self.codes, len(self.listed))

    def grouped(self, groups: Array) -> "Outcomes":
        """With one entry for each group and class. `groups` numbers the group of each row."""
        n_classes = len(self.listed)
        entries, keys = pd.factorize(groups[self.rows].astype(np.int64) * n_classes + self.codes)
        counts = group_sums(self.counts, entries, len(keys))
        return Outcomes(keys // n_classes, keys % n_classes, counts, self.listed)


def _of_totals(terms: Terms, finish: Any, metric: MetricSpec, inputs: MetricInput) -> Any:
    outcomes = Outcomes.of(metric, inputs)
    with np.errstate(all="ignore"):
        return finish(*np.sum(terms(*outcomes.totals(), outcomes.listed), axis=1, dtype=float))


def _left_out(
    terms: Terms, finish: Any, metric: MetricSpec, inputs: MetricInput, groups: Array | None, n: int
) -> Array:
    outcomes = Outcomes.of(metric, inputs)
    outcomes = outcomes if groups is None else outcomes.grouped(groups)
    totals, (rows, codes, counts, listed) = outcomes.totals(), outcomes
    before = np.array(terms(*totals, listed), dtype=float)
    changes = terms(*totals[:, codes] - counts, listed[codes]) - before[:, codes]
    return np.asarray(finish(*before.sum(axis=1, keepdims=True) + group_sums(changes, rows, n)))


def of_class_sums(terms: Terms, finish: Callable[..., Any], undefined: str) -> Formula:
    """As `of_sums`, but `terms(tp, fn, fp, listed)` says what each class adds to each sum."""
    value, left_out = partial(_of_totals, terms, finish), partial(_left_out, terms, finish)
    return Formula(value, "jackknife", left_out, undefined=undefined)

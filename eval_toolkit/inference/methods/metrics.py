"""From a metric's predictions to its `Influence`. A metric names its entry in `METHODS`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from eval_toolkit.core.columns import Array
from eval_toolkit.inference.methods.bootstrap import Resampling, by_bootstrap
from eval_toolkit.inference.methods.influence import (
    JACKKNIFE,
    Influence,
    NoIntervalError,
    as_proportion,
)
from eval_toolkit.inference.methods.sample_facts import influence_from
from eval_toolkit.inference.sample import Block, MetricSample
from eval_toolkit.inference.steps import Step
from eval_toolkit.metrics.base import MetricSpec, ratio
from eval_toolkit.metrics.calibration import calibration_gaps
from eval_toolkit.metrics.ranking import contrasts
from eval_toolkit.metrics.roc import Roc
from eval_toolkit.stats.one_sample import effective_size

DELONG = Step(
    "delong", "DeLong's standard error", "DeLong et al. 1988", label="DeLong", role="interval"
)
LINNET = Step(
    "linnet",
    "Linnet's standard error, which allows for the estimated threshold",
    "see Zhou and Qin 2005",
    label="Linnet",
    role="interval",
)
_MOST_GROUPS_TO_RECOMPUTE = 30
_FEWEST_EVENTS_FOR_A_SLOPE = 10


def _summed(without_rows: Array, block: Block, codes: Array, n_groups: int) -> Array:
    """The value without each group, from its rows' jackknife values. For a mean it is exact."""
    weights = block.inputs.weights_or_ones() / block.inputs.weights_or_ones().sum()
    moved = np.bincount(codes, (without_rows - block.value) * (1 - weights), n_groups)
    return block.value + ratio(moved, 1 - np.bincount(codes, weights, n_groups))


def jackknife(sample: MetricSample) -> Influence:
    """For a metric that has a shortcut to its value without each row."""
    metric = sample.metric

    def left_out(block: Block, codes: Array, n_groups: int) -> Array:
        if n_groups == len(codes):
            return np.asarray(metric.left_out_rows(block.inputs))
        if (values := metric.left_out(block.inputs, codes, n_groups)) is not None:
            return values
        if n_groups > _MOST_GROUPS_TO_RECOMPUTE:
            return _summed(np.asarray(metric.left_out_rows(block.inputs)), block, codes, n_groups)
        rests = (block.inputs.take(np.flatnonzero(codes != code)) for code in range(n_groups))
        return np.array([metric.result(rest)[0] for rest in rests])

    return influence_from(sample, left_out)


def delong(sample: MetricSample) -> Influence:
    """DeLong's variance is the jackknife's, with each class taken as a sample of its own."""
    influence, sizes = jackknife(sample), np.bincount(sample.classes)[sample.classes]
    factors = np.sqrt((1 - 1 / sizes) / (1 - 1 / sample.n_rows))
    return attrs.evolve(
        influence,
        own_deviations=lambda: influence.deviations * factors,
        method=DELONG if len(sample.blocks) == 1 else JACKKNIFE,
    )


def proportion(sample: MetricSample) -> Influence:
    """The metric's second term says which rows are trials."""
    trials = sample.per_row(lambda inputs: sample.metric.terms(inputs)[1])
    trials /= np.maximum(sample.per_row(lambda inputs: np.ones(len(inputs.y))), 1)
    weights = sample.weights
    if not weights @ trials:
        raise NoIntervalError("The metric is a share of no rows.", "Score more rows together.")
    n_trials = float((weights @ trials) ** 2 / (weights**2 @ trials))
    return as_proportion(jackknife(sample), n_trials)


def _is_share(metric: MetricSpec, block: Block) -> bool:
    """Whether it is the plain mean of values that are all 0 or 1."""
    if metric.bounds not in (None, (0, 1), (0, math.inf), (-math.inf, math.inf)):
        return False
    values = metric.terms(block.inputs)[0]
    mean = np.average(values, weights=block.inputs.weights)
    return bool(np.isin(values, (0, 1)).all()) and math.isclose(block.value, mean)


def mean_loss(sample: MetricSample) -> Influence:
    """The metric's first term is each row's loss."""
    if all(_is_share(sample.metric, block) for block in sample.blocks):
        return proportion(sample)
    return attrs.evolve(jackknife(sample), is_mean=True, most_df=math.inf)


def _precision_bias(true: Array, scores: Array, weights: Array, estimate: float) -> float:
    """How much the positives raise the precision at their own scores, by counting themselves.

    For a positive that is alone at the top, the `estimate` stands in for the other rows' precision.
    """
    order = np.argsort(-scores)
    true, descending, weights = true[order], -scores[order], weights[order]
    last = np.searchsorted(descending, descending[true], "right") - 1
    hits, flagged = np.cumsum(weights * true)[last], np.cumsum(weights)[last]
    itself = weights[true]
    of_others = ratio(hits - itself, flagged - itself, otherwise=estimate)
    return float(np.average(ratio(hits, flagged, 0.0) - of_others, weights=itself))


def average_precision(sample: MetricSample) -> Influence:
    biases = [
        _precision_bias(true, scores, block.inputs.weights_or_ones()[rows], sample.estimate)
        for block in sample.blocks
        for rows, true, scores, _ in contrasts(sample.metric, block.inputs)
    ]
    return attrs.evolve(jackknife(sample), bias=float(np.mean(biases)))


def calibration_error(sample: MetricSample) -> Influence:
    """Noise in a bin cannot cancel, so it adds up to its mean absolute size."""
    errors = []
    for inputs, *_ in sample.blocks:
        (bins, gaps), weights = calibration_gaps(sample.metric, inputs), inputs.weights_or_ones()
        errors.append(np.sqrt(np.bincount(bins, (weights * gaps) ** 2)).sum() / weights.sum())
    return attrs.evolve(jackknife(sample), bias=math.sqrt(2 / math.pi) * float(np.mean(errors)))


def calibration_slope(sample: MetricSample) -> Influence:
    """The fit that is tested on an event lacks it, and so gives all its rows lower risks.

    Where the risks otherwise hardly vary, that alone nearly separates a few events from the rest.
    """
    if sample.cross_fitted and sample.class_sizes.min() < _FEWEST_EVENTS_FOR_A_SLOPE:
        raise NoIntervalError(
            f"With under {_FEWEST_EVENTS_FOR_A_SLOPE} events, a slope over the predictions of "
            "several fits can follow the differences between the fits.",
            "Report 'calibration_intercept' or 'brier'.",
        )
    return jackknife(sample)


class _Threshold(NamedTuple):
    """One fit's ROC curve, taken as a straight line near a false positive rate."""

    without_rows: Array
    bias: float
    n_false_positives: float


def _threshold(sample: MetricSample, block: Block) -> _Threshold:
    fpr, weights = sample.metric.options["fpr"], block.inputs.weights_or_ones()
    true, scores = sample.metric.two_classes(block.inputs)
    roc, n_negative = Roc.of(true, scores, weights), effective_size(weights[~true])
    # The slope is read between the negatives that bound the true threshold, 19 times in 20.
    allowed, reach = fpr * n_negative, 1.96 * math.sqrt(fpr * (1 - fpr) * n_negative)
    low, high = (
        max(math.floor(allowed - reach), 0),
        math.floor(min(allowed + reach + 1, n_negative)),
    )
    rise = roc.tpr_at((high + 0.5) / n_negative) - roc.tpr_at((low + 0.5) / n_negative)
    slope = rise * (n_negative + 1) / max(high - low, 1)
    passed = scores >= roc.thresholds[roc.last_within(fpr)]
    surprise = passed - np.where(true, block.value, weights @ (passed & ~true) / roc.negatives[-1])
    others = np.where(true, roc.positives[-1], roc.negatives[-1]) - weights
    without_rows = block.value + np.where(true, -1, slope) * ratio(weights * surprise, others)
    # The threshold lies at the first negative that may not pass.
    expected_fpr = (math.floor(allowed + 1e-9) + 1) / (n_negative + 1)
    return _Threshold(without_rows, slope * (expected_fpr - fpr), allowed)


def tpr_at_fpr(sample: MetricSample) -> Influence:
    """The jackknife fails for a quantile, so each row's effect comes from the curve's slope."""
    fits = {id(block): _threshold(sample, block) for block in sample.blocks}
    if np.median([fit.n_false_positives for fit in fits.values()]) < 1 - 1e-9:
        raise NoIntervalError(
            "The test sets have too few negatives to show so low a false positive rate.",
            "Choose a higher rate, or use fewer and larger test sets.",
        )
    influence = influence_from(
        sample, lambda block, codes, n: _summed(fits[id(block)].without_rows, block, codes, n)
    )
    is_positive = sample.per_row(lambda inputs: sample.metric.two_classes(inputs)[0])
    n_positive = effective_size(sample.weights[is_positive > 0])
    bias = float(np.mean([fit.bias for fit in fits.values()]))
    return attrs.evolve(as_proportion(influence, n_positive), method=LINNET, bias=bias)


METHODS: dict[str, Callable[[MetricSample], Influence]] = {
    "average_precision": average_precision,
    "calibration_error": calibration_error,
    "calibration_slope": calibration_slope,
    "delong": delong,
    "jackknife": jackknife,
    "mean_loss": mean_loss,
    "proportion": proportion,
    "tpr_at_fpr": tpr_at_fpr,
}


def influence_of(sample: MetricSample, resampling: Resampling) -> Influence:
    """The metric's sign must be positive."""
    if sample.metric.interval == "bootstrap":
        return by_bootstrap(sample, resampling)
    return METHODS[sample.metric.interval](sample)

"""A random-effects summary of the sources' own estimates."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import check_choice, check_probability
from eval_toolkit.core.columns import Array, encode
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.frames import show_group
from eval_toolkit.core.seeds import stream
from eval_toolkit.inference.designs.sources import LEAVE_TWO_OUT, shared_training
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.inference.methods.engine import small_sample_bias
from eval_toolkit.inference.results import Result, report
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats.estimates import StudentT
from eval_toolkit.stats.one_sample import Scale, effective_size
from eval_toolkit.stats.random_effects import jackknife_variance, new_source_draws, reml
from eval_toolkit.tables import stored
from eval_toolkit.tables.evidence import Reason
from eval_toolkit.tables.keys import row_groups
from eval_toolkit.tables.results import IntervalDetail, ResultTable
from eval_toolkit.tables.schema import N_POSITIVE, NEW_SOURCE, POOLED, PRECISION, UNDEFINED

_FEWEST_ROWS, _FEWEST_FOR_JACKKNIFE = 10, 5
_MANY_AT_BOUND = 0.25  # As a share of the sources.
_OF_FOLDS = ("metric", "design", "paired", "test_sets", "partition", "weights", "horizon", "tuning")
_TOGETHER = "Use metric_interval on all the sources together."

REML = Step(
    "reml",
    "a random-effects meta-analysis of the sources' estimates, fitted by REML",
    role="interval",
)
KNAPP_HARTUNG = Step(
    "knapp_hartung",
    "We used the modified Knapp–Hartung method, which never lets the standard error fall below "
    "the conventional one",
    "Röver et al. 2015",
)
SMOOTHED = Step(
    "smoothed",
    "Since a small source's own variance is unreliable, each was replaced by one common variance "
    "divided by that source's number of rows",
    "after Berkey et al. 1995",
)
AT_BOUND = Step(
    "source_at_bound",
    "As a continuity correction, a source at the metric's bound was moved in by half a row or "
    "event. The range for a new source was extended to that bound, as was the interval if over a "
    "quarter of the sources lay there",
)
UNEVEN = Step(
    "uneven_sources",
    "The degrees of freedom came from the effective number of sources",
    "Kish 1965",
)
PREDICTION = Step(
    "prediction_interval",
    "The prediction interval for a new source allows for the uncertainty of the variance between "
    "sources, by a parametric bootstrap",
    "Nagashima et al. 2019",
)


class _Sources(NamedTuple):
    """For each source its estimate, standard error and rows, and the width of its interval.

    Attributes:
        n_events: Its rows in the rarer of two classes, or else all its rows.
    """

    estimates: Array
    errors: Array
    sizes: Array
    n_events: Array
    widths: Array
    details: list[IntervalDetail]

    def take(self, rows: Array) -> "_Sources":
        columns: list[Any] = [column[rows] for column in self[:-1]]
        columns.append([self.details[row] for row in rows])
        return _Sources(*columns)


def _read(results: ResultTable, smooth: bool) -> _Sources:
    estimates, errors = results.numbers("estimate"), results.numbers("se")
    sizes = results.numbers("n") if smooth else np.full(len(errors), np.inf)
    if (errors < 0).any() or not (sizes > 0).all():
        raise SplitError("Column 'se' may not be negative, and 'n' must be positive.")
    low, high, n_positive = (
        results.numbers(name) if results.column(name) else np.full(len(errors), np.nan)
        for name in ("low", "high", N_POSITIVE)
    )
    n_events = np.fmin(sizes, np.minimum(n_positive, sizes - n_positive))
    return _Sources(estimates, errors, sizes, n_events, high - low, results.details)


def _scale(results: ResultTable, rows: Array, estimates: Array, smooth: bool) -> Scale:
    """That of the sources' own intervals. Hand-made estimates from 0 to 1 get the logit."""
    details = [results.details[row] for row in rows]
    if details[0].level is not None:
        return Scale(*next((detail.bounds for detail in details if detail.bounds), ()))
    methods = results.table["method"].take(rows) if results.column("method") else ()
    are_shares = smooth and not ((estimates < 0) | (estimates > 1)).any()
    return Scale(*stored.bounds_in_method(methods) or ((0, 1) if are_shares else ()))


def _usable(sources: _Sources, scale: Scale, smooth: bool) -> Array:
    """A score at a bound can be moved in, but only a smoothed variance can go with it."""
    inside = (sources.estimates > scale.low) & (sources.estimates < scale.high)
    return np.asarray(np.isfinite(sources.estimates) if smooth else inside & (sources.errors > 0))


def _reason_not_to_pool(sources: _Sources, scale: Scale, usable: Array) -> Reason | None:
    if any(detail.failed for detail in sources.details):
        return (
            "The model failed at some sources, and its score at the others could flatter it.",
            "Mend the model and run it again.",
        )
    if usable.sum() < 2 or not (sources.errors[usable] > 0).any():
        return "Too few sources have an estimate with a standard error.", _TOGETHER
    if np.median(sources.sizes) < _FEWEST_ROWS:
        return f"Most sources have under {_FEWEST_ROWS} rows, which biases each one.", _TOGETHER
    if np.mean([*map(scale.is_at_bound, sources.estimates[np.isfinite(sources.estimates)])]) > 0.5:
        return "Most sources score at the metric's bound, such as an AUC of 1.", _TOGETHER
    return None


def _refitted(sources: _Sources, scale: Scale) -> Array | None:
    """Each source's value when each other is also left out of training, if that is of use."""
    k, blocks = len(sources.details), np.array([detail.block for detail in sources.details])
    if k < _FEWEST_FOR_JACKKNIFE or not all(detail.without for detail in sources.details):
        return None
    without = np.array([detail.without for detail in sources.details], dtype=float)[:, blocks]
    values = _on_scale(sources, without.T, scale).T
    is_known = np.isfinite(values).sum() == k * (k - 1)
    # With few events the jackknife is too low.
    return values if is_known and np.median(sources.n_events) >= _FEWEST_ROWS else None


def _on_scale(sources: _Sources, estimates: Array, scale: Scale) -> Array:
    """A perfect score has no logit, and a ratio of 0 no logarithm, so each moves in half a row."""
    at_ends = [estimates <= scale.low, estimates >= scale.high]
    if np.any(at_ends) and math.isinf(scale.high - scale.low):
        # One event moves a ratio of counts by its variance over its value.
        known = sources.take(np.flatnonzero(sources.errors > 0))
        of_one_event = known.sizes * known.errors**2 * scale.slope(known.estimates)
        step = 0.5 * np.median(of_one_event) / sources.sizes
    else:  # A perfect score's 95% interval is about 3.7 rows wide.
        step = np.fmax(0.5 / (sources.sizes + 1), sources.widths / 7.4)
    moved = np.select(at_ends, [scale.low + step, scale.high - step], estimates)
    return np.asarray(scale.transform(moved))


def _pool(
    sources: _Sources, scale: Scale, level: float, smooth: bool, corrected: bool
) -> tuple[Estimate, dict[str, Any]]:
    values, k = _on_scale(sources, sources.estimates, scale), len(sources.estimates)
    variances = (sources.errors * scale.slope(scale.inverse(values))) ** 2
    steps = [REML, KNAPP_HARTUNG, *[SMOOTHED] * smooth]
    if smooth:
        variances = np.mean((sources.sizes * variances)[sources.errors > 0]) / sources.sizes

    mean, tau2, i2 = reml(values, variances)
    weights = 1 / (variances + tau2)
    variance = max(1, weights @ (values - mean) ** 2 / (k - 1)) / weights.sum()
    inflation = 1.0
    if corrected and smooth and any(detail.one_source for detail in sources.details):
        if (refitted := _refitted(sources, scale)) is None:
            inflation = 1 + k / (k - 1)  # As for scores, 1 / k grows to 1 / k + 1 / (k - 1).
        else:
            inflation = max(1, jackknife_variance(refitted, weights) / variance)
        steps.append(shared_training.step if refitted is None else LEAVE_TWO_OUT)

    typical = float(scale.inverse(mean))
    # Beside one large source, small ones can hide how much the sources differ.
    df = max(round(effective_size(weights)) - 1, 1) if smooth else k - 1
    error = StudentT(typical, math.sqrt(inflation * variance) / float(scale.slope(typical)), df)
    steps += [*[UNEVEN] * (df < k - 1), PREDICTION]
    estimate = Estimate(typical, level, scale, scale=scale, steps=tuple(steps))
    order = np.lexsort([variances, values])  # So that the table's order changes no draw.
    new = new_source_draws(values[order], variances[order], inflation, stream(0, "pool_sources"))
    ends = scale.inverse(np.quantile(new, [(1 - level) / 2, (1 + level) / 2]))
    estimate = estimate.with_error(error)
    if (bias := np.average([detail.bias for detail in sources.details], weights=weights)) > 0:
        # Every source has it, so pooling more of them does not lessen it.
        estimate = estimate.reaching(low=estimate.low - bias).after(small_sample_bias.step)
        ends[0] = max(ends[0] - bias, scale.low)
    # A source at a bound may truly lie far nearer to it than the half row that it was moved.
    at_bounds = np.mean(sources.estimates[:, None] == np.array(scale), axis=0)
    cells = dict(zip(NEW_SOURCE, np.where(at_bounds > 0, scale, ends), strict=True))
    if at_bounds.any():
        reach = np.where(at_bounds > _MANY_AT_BOUND, scale, typical)
        estimate = estimate.reaching(*reach).after(AT_BOUND)
    return estimate, cells | {"tau": math.sqrt(tau2), "i2": i2}


def _check_poolable(key: dict[Any, Any], names: Any, details: list[IntervalDetail]) -> None:
    if len(names) < 2 or names.duplicated().any():
        raise SplitError(
            f"The intervals{show_group(key)} need at least 2 sources, each once. Pass "
            f"metric_interval(..., by={names.name!r}), without added columns."
        )
    if any(detail.metric.key == "ece" or "ece_bias" in detail.methods for detail in details):
        raise SplitError(
            f"The intervals{show_group(key)} are of the expected calibration error, which noise "
            "raises in every source, so pooling keeps that bias. Pool 'calibration_intercept' and "
            "'calibration_slope' instead."
        )


def pool_sources(
    intervals: pd.DataFrame,
    *,
    source: str = "held_out",
    level: float = 0.95,
    smooth: bool = True,
    corrected: bool = True,
) -> pd.DataFrame:
    """How much do the sources really differ, beyond the noise of their samples?

    It is a random-effects meta-analysis by REML, on the scale of the sources' own intervals: the
    logit for a metric within 0 and 1.

    Args:
        intervals: From `metric_interval(..., by=source)`, or any table with `estimate`, `se` and
            `n`. Other columns, such as `model` and `metric`, name the groups to pool within.
        source: The column of sources.
        level: The confidence level.
        smooth: A small source's own variance is noisy, so by default all sources share one,
            divided by each one's `n`. `False` gives the textbook analysis, which uses `se` as
            given, needs no `n` and is never `corrected`. It agrees with metafor's
            `rma(test="adhoc")`, on the plain scale for a table of your own.
        corrected: If the intervals are of held-out sources, allow for the training sources that
            their models share, as `summarize_scores` does. After `leave_two_out` that is measured,
            and not assumed. Pass `False` if no model was trained on any of the pooled sources.

    Returns:
        One row per group: `estimate, low, high` for the typical source; `prediction_low,
        prediction_high` for the true score at a new one; `tau`, the spread between sources on
        that scale; `i2`, its share of all the variance; `n` sources; `n_undefined`, the sources
        that were left out because they have no usable estimate; `se, df` and `interval_detail`.
        Sources that are tiny, or mostly perfect, give no result, and a warning says so.

    Raises:
        SplitError: If a group has one source or the same source twice, or the metric is `ece`.

    Examples:
        >>> sites = pd.DataFrame({"held_out": list("abcd"), "estimate": [.81, .71, .90, .77]})
        >>> sites = sites.assign(se=[.03, .04, .02, .05], n=[200, 100, 200, 100])
        >>> pool_sources(sites).round(2).loc[:, :"tau"]
           estimate   low  high  prediction_low  prediction_high   tau
        0      0.81  0.64  0.91            0.27             0.98  0.51
    """
    level = check_probability("level", level, 0.95)
    check_choice("smooth", smooth, (True, False))
    check_choice("corrected", corrected, (True, False))
    results = ResultTable("intervals", intervals, [source])
    table, every_source = results.table, _read(results, smooth)
    encode(table[source])
    keys, pooled = [name for name in results.labels if name != source], []
    for key, rows in row_groups(table, keys):
        sources, names = every_source.take(rows), table[source].take(rows)
        _check_poolable(key, names, sources.details)
        scale = _scale(results, rows, sources.estimates, smooth)
        n = int((usable := _usable(sources, scale, smooth)).sum())
        cells: dict[str, Any] = {}
        if reason := _reason_not_to_pool(sources, scale, usable):
            estimate = Estimate(math.nan, level).withhold(*reason)
        else:
            kept = sources.take(np.flatnonzero(usable))
            estimate, cells = _pool(kept, scale, level, smooth, corrected)
        if cells and n < len(rows):
            estimate = estimate.noting(
                f"The sources {show_some(names[~usable].tolist())} have no estimate that can be "
                "pooled (see n_undefined), so the result describes only the others. To count "
                "them, use metric_interval on all the sources together."
            )
        of_folds = {name: getattr(sources.details[0], name) for name in _OF_FOLDS}
        detail = IntervalDetail(unit="sources", n_units=n, **of_folds)
        pooled.append(Result(key, estimate, detail, {**cells, "n": n, UNDEFINED: len(rows) - n}))
    return report(pooled, keys, [*POOLED, UNDEFINED, *PRECISION])

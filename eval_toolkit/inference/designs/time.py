"""Folds that hold out periods."""

from eval_toolkit.inference.designs.limits import ONE_TEST_SET
from eval_toolkit.inference.designs.unit_scores import UnitScores
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats.estimates import (
    MODEST_AUTOCORRELATION,
    Widest,
    autocorrelation_p_value,
    autoregressive_t,
    corrected_t,
    cosine_t,
)

_DRIFT_ALPHA = 0.01

OVER_PERIODS = Step(
    "over_periods",
    "the wider of a t interval over periods and the equal-weighted cosine interval",
    "Lazarus et al. 2018",
    role="interval",
)
MODEST_DRIFT = Step(
    "modest_drift",
    "The intervals assume that the scores of neighbouring periods correlate by at most "
    f"{MODEST_AUTOCORRELATION}, which a one-sided test at the {_DRIFT_ALPHA:.0%} level did not "
    "reject",
    "von Neumann 1941",
)
AUTOREGRESSIVE = Step(
    "autoregressive",
    f"Where the autocorrelation was estimated to be above {MODEST_AUTOCORRELATION}, we used the t "
    "interval on the equivalent number of independent values if that was wider",
    "Zwiers and von Storch 1995",
    label="widened for drift",
)


def interval(scores: UnitScores) -> Estimate:
    if len(series := scores.means) < 2:
        return scores.without_interval(*ONE_TEST_SET)
    if not scores.evidence.axes[scores.axis or 0].partitions:
        return scores.without_interval(
            "The test periods overlap.",
            "Make them disjoint, with n_test_blocks=1 or a step of at least test_length.",
        )
    if autocorrelation_p_value(series, MODEST_AUTOCORRELATION) < _DRIFT_ALPHA:
        return scores.without_interval(
            f"The scores drift: their autocorrelation is clearly above {MODEST_AUTOCORRELATION}, "
            "so their mean says little of another period.",
            "Show them with plot_over_time. If they wander without a trend, use longer periods.",
        )
    cosine, plain = cosine_t(series), corrected_t(series)
    drifting = autoregressive_t(series)
    candidates = (cosine, plain, *filter(None, [drifting]))
    error = Widest(plain.estimate, max(t.se for t in candidates), candidates)
    widest = error.as_t(scores.level)
    estimate = Estimate(error.estimate, scores.level, scores.evidence.bounds).with_error(error)
    estimate = estimate.after(OVER_PERIODS, "cosine " * (widest is cosine) + "t over periods")
    return (estimate.after(AUTOREGRESSIVE) if widest is drifting else estimate).after(MODEST_DRIFT)

"""The allowances that keep intervals honest near chance, near a bound, and with few events."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics as sk

import eval_toolkit as et
from tests.helpers import close, doubted


def rows(**columns):
    return pd.DataFrame(columns).assign(row=lambda df: df.index, design_kind="rows")


def first(table, metric, **options):
    return et.metric_interval(table, metric, **options).iloc[0]


def with_hits(n_right, n=100):
    y = np.arange(n) % 2
    return rows(y_true=y, y_pred=np.where(np.arange(n) < n_right, y, 1 - y))


def in_folds(table):
    return table.assign(fold=table["row"] % 5)


@pytest.mark.parametrize(
    ("n_right", "factor"), [(20, 14.5), (40, 4), (50, 2), (60, 2 - 0.4**2), (80, 1)]
)
@pytest.mark.parametrize("metric", ["accuracy", "mcc"])
def test_cross_validation_doubles_the_variance_at_chance_and_not_with_a_clear_signal(
    metric, n_right, factor
):
    table = with_hits(n_right)
    one_fit, several = first(table, metric), first(in_folds(table), metric)
    assert several["se"] ** 2 == pytest.approx(factor * one_fit["se"] ** 2)
    assert ("cross-validation" in several["method"]) == (factor > 1)


def test_a_regressions_loss_is_not_widened_but_its_r2_is():
    table = rows(y_true=np.random.RandomState(0).randn(200)).assign(y_pred=lambda t: -t.y_true / 9)
    for metric, factor in (("mae", 1), ("r2", 14.5)):
        ratio = first(in_folds(table), metric)["se"] / first(table, metric)["se"]
        assert ratio**2 == pytest.approx(factor)


def test_a_cross_validated_difference_near_zero_is_widened_alike_in_both_directions():
    y, a, b = np.random.RandomState(1).randn(3, 200)
    both = pd.concat([rows(y_true=y, y_pred=y + e, model=m) for m, e in (("a", a), ("b", b))])
    plain = first(both, "mae", baseline="a")
    factor = 2 - (plain["estimate"] / plain["se"] / 5) ** 2
    se_of_one = et.metric_interval(both, "mae")["se"].max()
    expected = np.sqrt(factor * plain["se"] ** 2 + (factor - 1) * 4 * se_of_one**2 / 200)
    for baseline in "ab":
        assert first(in_folds(both), "mae", baseline=baseline)["se"] == pytest.approx(expected)


def test_models_that_never_disagree_may_still_differ_by_a_few_rows():
    both = pd.concat([with_hits(80).assign(model=name) for name in "ab"])
    result = et.metric_interval(both, "accuracy", baseline="a")
    close(result, estimate=0, se=np.sqrt(2) / 100, p_value=1)
    assert "few rows" in result["method"][0]


def test_many_disagreements_need_no_allowance():
    both = pd.concat([with_hits(80).assign(model="a"), with_hits(60).assign(model="b")])
    differences = np.arange(100) < 20
    close(et.metric_interval(both, "accuracy", baseline="a"), se=stats.sem(differences))


def test_a_rare_class_that_is_always_missed_leaves_room_above_chance():
    table = rows(y_true=np.arange(200) < 5, y_pred=np.arange(200) >= 198)
    # A sensitivity of 0.3 misses all five rows in one sample of six.
    assert first(table, "balanced_accuracy")["high"] > (0.3 + 0.99) / 2


def test_average_precision_of_small_fits_reaches_down_to_the_truth():
    row = np.arange(2000)
    scores = np.random.RandomState(0).randn(2000)
    result = first(rows(y_true=row % 20 == 0, decision=scores, fold=row // 20), "average_precision")
    assert result["estimate"] - 3 * result["se"] > 0.05 > result["low"]


def test_the_bias_of_average_precision_is_what_a_row_adds_to_its_own_precision():
    y, scores = np.tile([0, 1, 0, 1, 1, 0], 10), -np.arange(60.0)
    result = first(rows(y_true=y, decision=scores), "average_precision")
    others = np.mean([y[:rank].mean() for rank in np.flatnonzero(y)])
    estimate = sk.average_precision_score(y, scores)
    half = stats.t.ppf(0.975, result["df"]) * result["se"] / (estimate * (1 - estimate))
    assert result["low"] == pytest.approx(expit(logit(estimate) - half) - (estimate - others))


def test_uneven_weights_lower_the_degrees_of_freedom():
    table = rows(y_true=np.arange(100) % 2, decision=np.random.RandomState(0).randn(100))
    for weights, df in ((np.full(100, 3), 49), (np.repeat([1, 3], 50), 39)):
        assert first(table.assign(w=weights), "roc_auc", weight_col="w")["df"] == df


def test_two_equal_true_positive_rates_of_few_events_may_still_differ_by_a_few_of_them():
    y = np.arange(200) < 8
    both = pd.concat(rows(y_true=y, decision=y + np.arange(200) / 999, model=m) for m in "ab")
    close(et.metric_interval(both, et.tpr_at_fpr(0.1), baseline="a"), estimate=0, se=2**0.5 / 8)


def test_the_tpr_of_small_fits_reaches_down_to_the_truth():
    """With 10 negatives, the threshold for a rate of 0.1 lets 2 in 11 new ones pass."""
    row = np.arange(8000)
    table = rows(y_true=row % 2, decision=np.random.RandomState(0).randn(8000), fold=row // 20)
    result = first(table, et.tpr_at_fpr(0.1))
    assert result["estimate"] - 3 * result["se"] > 0.1 > result["low"]


@pytest.mark.parametrize(("n_events", "se"), [(10, 2**0.5 * 0.05), (25, 0)])
def test_two_perfect_rankings_of_few_events_may_still_differ(n_events, se):
    y = np.arange(200) < n_events
    both = pd.concat(rows(y_true=y, decision=y * 1.0, model=m) for m in "ab")
    result = et.metric_interval(both, "roc_auc", baseline="a")
    close(result, estimate=0, se=se, p_value=1)
    assert result["high"][0] > 0.1


def test_an_infinite_score_does_not_hide_that_a_model_is_near_chance():
    table = in_folds(rows(y_true=np.arange(200) % 2, decision=np.random.RandomState(0).randn(200)))
    table.loc[0, "decision"] = np.inf
    assert "cross-validation" in first(table, "roc_auc")["method"]


def test_the_slope_of_several_fits_needs_ten_events():
    risks = np.random.RandomState(0).uniform(0.01, 0.1, 200)
    table = rows(y_true=(np.arange(200) < 10).astype(int), proba_1=risks)
    assert np.isfinite(first(table[1:], "calibration_slope")["low"])
    assert np.isfinite(first(in_folds(table), "calibration_slope")["low"])
    with doubted("under 10 events.*'calibration_intercept'"):
        assert np.isnan(first(in_folds(table[1:]), "calibration_slope")["low"])
    assert np.isfinite(first(in_folds(table[1:]), "calibration_intercept")["low"])


def test_a_ratio_of_one_event_spans_no_powers_of_ten():
    result = first(rows(y_true=(np.arange(100) < 1).astype(int), proba_1=0.03), "oe_ratio")
    exact_high = stats.gamma.ppf(0.975, 2) / 3
    assert exact_high < result["high"] < 3 * exact_high

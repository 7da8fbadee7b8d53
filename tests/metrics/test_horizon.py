"""Survival at a horizon. The tests that need scikit-survival or lifelines skip without them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eval_toolkit as et
from eval_toolkit.core.labels import as_records
from eval_toolkit.metrics.horizon import predict_risk
from eval_toolkit.metrics.inputs import MetricInput, Target
from eval_toolkit.metrics.resolve import resolve_metrics
from tests.helpers import doubted, quietly, refused, through_csv, value_of

METRICS = [
    *["roc_auc", "brier", "oe_ratio", "calibration_slope", "calibration_intercept", "ece"],
    *["log_loss", "average_precision", et.net_benefit(0.3), et.tpr_at_fpr(0.3)],
]
# An event, a time, a risk in tenths and a weight.
ROWS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(1, 7), st.integers(1, 9), st.integers(1, 3)),
    min_size=4,
    max_size=25,
).map(lambda rows: np.array(rows).T)


def bound(metric, events, times, risks, horizon, weights=None):
    y = as_records({"event": np.array(events, bool), "time": np.array(times)})
    target = Target([y], horizon=horizon)
    return resolve_metrics([metric])[0].bind(target), MetricInput(y, risks, weights, target)


def value_at(*arguments):
    metric, inputs = bound(*arguments)
    return metric.result(inputs)[0]


def cohort(n=300, seed=0):
    random = np.random.RandomState(seed)
    x, z = random.randn(2, n)
    event_times, lost = random.exponential(np.exp(-x)), random.exponential(2, n)
    df = pd.DataFrame({"x": x, "z": z, "event": event_times <= lost, "site": np.arange(n) % 2})
    return df.assign(time=np.minimum(event_times, lost), w=1 + np.arange(n) % 3)


def slice_of(df):
    return et.EvalSlice(df, label_col=["event", "time"], feature_cols=["x", "z"])


def true_model(fold, seed, sample_weight=None):
    """It has the interface of a model of lifelines."""
    return SimpleNamespace(
        predict=lambda X: X["x"].to_numpy(),
        predict_survival_function=lambda X, times: np.exp(-np.outer(times, np.exp(X["x"]))),
    )


@pytest.mark.parametrize(
    ("metric", "value"), [("roc_auc", 0.657609), ("brier", 0.230463), ("oe_ratio", 0.46 / 0.435)]
)
def test_reference_values(metric, value):
    events = [1, 0, 1, 1, 0, 1, 0, 1, 0, 0]
    risks = np.array([0.8, 0.3, 0.4, 0.7, 0.5, 0.2, 0.45, 0.6, 0.1, 0.3])
    assert value_at(metric, events, range(1, 11), risks, 6.5) == pytest.approx(value, abs=1e-6)


@given(ROWS)
def test_the_observed_risk_is_kaplan_and_meiers_even_with_ties(rows):
    events, times, risks, weights = rows
    assume(((times > 4) | ((times == 4) & (events == 0))).any())
    data = stats.CensoredData.right_censored(times.repeat(weights), events.repeat(weights) == 0)
    expected = stats.ecdf(data).cdf.evaluate(4) / np.average(risks / 10, weights=weights)
    assert value_at("oe_ratio", events, times, risks / 10, 4, weights * 1.0) == pytest.approx(
        expected
    )


@settings(max_examples=60)
@given(ROWS, st.sampled_from(METRICS))
def test_without_early_censoring_it_is_the_metric_of_a_yes_or_no_label(rows, metric):
    _, times, risks, weights = rows
    assume(times.max() > 4)
    # Follow-up that ends at the horizon is enough.
    value = value_at(metric, times <= 4, np.minimum(times, 4), risks / 10, 4, weights * 1.0)
    expected = value_of(metric, None, "w", y_true=times <= 4, proba_True=risks / 10, w=weights)
    assert value == pytest.approx(expected, nan_ok=True, abs=1e-6)


@settings(max_examples=60)
@given(ROWS, st.sampled_from(METRICS))
def test_each_subgroup_has_its_own_censoring_weights(rows, metric):
    events, times, risks, groups = rows
    assume(times.max() > 4)
    metric, inputs = bound(metric, events, times, risks / 10, 4)
    together = metric.scores(inputs, groups - 1)
    subgroups = (np.flatnonzero(groups == group + 1) for group in range(groups.max()))
    alone = [metric.result(inputs.take(subgroup)) for subgroup in subgroups]
    np.testing.assert_allclose([pair[0] for pair in together], [pair[0] for pair in alone])


@pytest.mark.parametrize("weight_col", [None, "w"])
def test_every_route_gives_one_number(weight_col):
    folds = list(et.KFoldSplitter(2).iter_folds(slice_of(cohort())))
    metrics = [*METRICS, "c_index"]
    scorer = et.CVScorer(true_model, metrics, horizon=1, weight_col=weight_col)
    scores, predictions = scorer.score(folds, by="site"), scorer.predict(folds, keep="site")
    assert scores["value"].notna().all()
    order = ["fold", "site", "metric"]
    again = et.score_predictions(through_csv(predictions), metrics, by=["fold", "site"])
    np.testing.assert_allclose(*(table.sort_values(order)["value"] for table in (scores, again)))
    first = predictions[predictions["fold"] == 0]
    with quietly():
        intervals = et.metric_interval(first, metrics, by="site").sort_values(order[1:])
    expected = scores[scores["fold"] == 0].sort_values(order)["value"]
    np.testing.assert_allclose(intervals["estimate"], expected)
    assert intervals["estimate"].between(intervals["low"], intervals["high"]).all()


@pytest.mark.parametrize(
    ("metric", "horizon", "message"),
    [
        ("brier", None, r"none is set.*horizon=0\.\d+, the median"),
        ("roc_auc", 5000, r"horizon=5000 is beyond the follow-up.*horizon=0\.\d+"),
        ("accuracy", 1, "cannot score survival data"),
        ("brier", "1Y", "horizon='1Y' must be a positive number"),
    ],
)
def test_a_missing_or_impossible_horizon_is_refused(metric, horizon, message):
    with refused(message):
        et.CVScorer(true_model, metric, horizon=horizon).score(
            et.KFoldSplitter(2).iter_folds(slice_of(cohort()))
        )


def test_a_function_of_probabilities_gets_the_weighted_yes_or_no_label():
    def squared(y_true, y_prob, sample_weight):
        return np.average((y_true - y_prob) ** 2, weights=sample_weight)

    folds = list(et.KFoldSplitter(2).iter_folds(slice_of(cohort())))
    values = et.CVScorer(true_model, [squared, "brier"], horizon=1).score(folds)["value"]
    assert values[0] == pytest.approx(values[1])
    with refused("would ignore the weights"):
        et.CVScorer(true_model, lambda y_true, y_prob: 0, horizon=1).score(folds)


def test_risks_in_percent_are_refused():
    with refused("Divide percentages by 100"):
        value_at("brier", [1, 0], [1, 3], np.array([80, 20]), 2)


def test_a_horizon_needs_a_survival_label():
    data = et.EvalSlice(cohort(), label_col="event", feature_cols=["x"])
    with refused("needs a survival label"):
        et.CVScorer(true_model, "brier", horizon=1).score(et.KFoldSplitter(2).iter_folds(data))


def test_a_part_in_which_nobody_is_followed_to_the_horizon_is_undefined():
    df = cohort()
    fold = et.Fold.hold_out(slice_of(df), (df["time"] < 0.5).to_numpy())
    with doubted("nobody in the part was followed to the horizon"):
        assert np.isnan(et.CVScorer(true_model, "brier", horizon=1).score(fold)["value"][0])


@pytest.mark.parametrize("seed", range(3))
def test_auc_and_brier_are_scikit_survivals(seed):
    peer, df = pytest.importorskip("sksurv.metrics"), cohort(seed=seed)
    risks = 1 - np.exp(-np.exp(df["x"].round(1).to_numpy()))
    y = bound("brier", df["event"], df["time"], risks, 1)[1].y
    expected = {
        "roc_auc": peer.cumulative_dynamic_auc(y, y, risks, [1])[0][0],
        "brier": peer.brier_score(y, y, 1 - risks, [1])[1][0],
    }
    actual = {name: value_at(name, df["event"], df["time"], risks, 1) for name in expected}
    assert actual == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["cox", "pipeline", "forest"])
def test_a_model_of_scikit_survival_gives_its_risk(kind):
    peer = pytest.importorskip("sksurv.metrics")
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    model = {
        "cox": CoxPHSurvivalAnalysis(),
        "pipeline": make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()),
        "forest": RandomSurvivalForest(3, random_state=0),
    }[kind]
    df = cohort(1300).set_axis(np.arange(1300)[::-1])
    train, test = df[:200], df[200:]
    fold = et.Fold.hold_out(slice_of(df), np.arange(1300) >= 200)
    y_train, y = (
        as_records({c: p[c].to_numpy() for c in ("event", "time")}) for p in (train, test)
    )
    curves = model.fit(train[["x", "z"]], y_train).predict_survival_function(test[["x", "z"]])
    expected = peer.brier_score(y, y, [curve(1) for curve in curves], [1])[1][0]
    assert et.CVScorer(model, "brier", horizon=1).score(fold)["value"][0] == pytest.approx(expected)
    assert not predict_risk(model, test[["x", "z"]], 1e-9).any()
    with pytest.raises(ValueError, match="beyond the training rows' follow-up"):
        predict_risk(model, test[["x", "z"]], 1e9)


@pytest.mark.parametrize("name", ["CoxPHFitter", "WeibullAFTFitter"])
def test_a_model_of_lifelines_gives_its_risk(name):
    fitter, df = getattr(pytest.importorskip("lifelines"), name), cohort()

    def fit(fold, seed):
        return fitter().fit(fold["train"].df[["x", "z", "time", "event"]], "time", "event")

    fold = et.Fold.hold_out(slice_of(df), np.arange(300) >= 200)
    scorer = et.CVScorer(fit, ["brier", "roc_auc", "c_index"], horizon=1)
    expected = 1 - fit(fold, 0).predict_survival_function(df[200:], times=[1]).iloc[0]
    predictions = scorer.predict(fold)
    np.testing.assert_allclose(predictions["risk"], expected)
    again = et.score_predictions(predictions, ["brier", "roc_auc", "c_index"])["value"]
    np.testing.assert_allclose(again, scorer.score(fold)["value"])
    assert again[2] > 0.6

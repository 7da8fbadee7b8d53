"""Rows that depend on each other: in one or two kinds of cluster, in pairs, and in time."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.fft import dct
from scipy.special import expit

import eval_toolkit as et
from tests.helpers import close, doubted, refused, through_csv

ERROR = et.Metric("error", lambda y, said: y - said, per_row=True)
FUNCTION = et.Metric("error", lambda y, said: np.mean(y - said))
ZERO = et.CVScorer(lambda fold, seed: SimpleNamespace(predict=lambda X: np.zeros(len(X))), ERROR)


def jackknife_variance(table, *columns):
    """Of the mean of `y_true`, by computing it without each group."""
    groups = table.groupby(list(columns)).indices.values()
    return (len(groups) - 1) * np.var([np.delete(table["y_true"], rows).mean() for rows in groups])


def ratings(n=600, one_pool=False):
    random = np.random.RandomState(0)
    user = random.randint(24, size=n)
    item = (user + random.randint(1, 24, size=n)) % 24 if one_pool else random.randint(15, size=n)
    effects = random.randn(2, 24)
    label = effects[0, user] + effects[1 - one_pool, item] + random.randn(n)
    frame = pd.DataFrame({"x": 0.0, "user": user, "item": item, "label": label})
    return et.EvalSlice(frame, feature_cols=["x"])


@pytest.mark.parametrize("metric", [ERROR, FUNCTION])
def test_crossed_sources_are_clustered_both_ways(metric):
    sides = [et.SourceDisjointKFoldSplitter(name, 3) for name in ("user", "item")]
    table = ZERO.predict(et.CrossedSplitter(*sides).iter_folds(ratings()), keep=["user", "item"])
    a, b, ab = (jackknife_variance(table, *c) for c in (["user"], ["item"], ["user", "item"]))
    found = et.metric_interval(through_csv(table), metric)
    assert found["se"][0] ** 2 >= a + b - ab - 1e-12 > max(a, b)
    by_hand = table[["y_true", "y_pred", "user", "item"]]
    named = et.metric_interval(by_hand, metric, cluster=["user", "item"])
    close(named, se=np.sqrt(a + b - ab), df=found["df"][0])
    assert named["df"][0] <= 14


def test_nested_clusters_give_the_variance_of_the_coarser():
    table = ratings().df.rename(columns={"label": "y_true", "x": "y_pred"})
    table["item"] = table["user"] // 3
    close(
        et.metric_interval(table, ERROR, cluster=["user", "item"]),
        se=np.sqrt(jackknife_variance(table, "item")),
    )
    with refused("one column or two"):
        et.metric_interval(table.assign(day=1), ERROR, cluster=["user", "item", "day"])


def test_pairs_that_share_a_member_in_either_column_are_related():
    folds = et.PairSplitter(["user", "item"], 3, new="one").iter_folds(ratings(3000, one_pool=True))
    table = ZERO.predict(folds, keep=["user", "item"])
    rows = table.drop_duplicates("row")
    members = np.eye(24)[rows["user"]] + np.eye(24)[rows["item"]]
    residuals = (rows["y_true"] - rows["y_true"].mean()).to_numpy() / len(rows)
    dyadic = residuals @ (members @ members.T > 0) @ residuals
    found = et.metric_interval(table, ERROR)
    assert found["se"][0] == pytest.approx(np.sqrt(dyadic), rel=0.05)
    assert found["method"][0].startswith("jackknife of 24 members")


def test_the_last_events_of_a_source_are_one_cluster():
    data = et.EvalSlice(ratings().df.assign(time=range(600)), feature_cols=["x"])
    table = ZERO.predict(et.LastEventsSplitter("user", "time", 3).iter_folds(data), keep="user")
    close(et.metric_interval(table, ERROR), se=np.sqrt(jackknife_variance(table, "user")))


def series(n_times, rows_a_time=2):
    time = np.arange(n_times).repeat(rows_a_time)
    label = np.sin(time / 9) / 3 + np.random.RandomState(0).randn(len(time))
    frame = pd.DataFrame({"x": 0.0, "time": time, "label": label}).sample(frac=1, random_state=0)
    return et.EvalSlice(frame, feature_cols=["x"])


@pytest.mark.parametrize("metric", [ERROR, FUNCTION])
@pytest.mark.parametrize(("n_times", "df"), [(12, 1), (24, 2), (100, 5), (400, 8)])
def test_one_hold_out_period_gets_the_cosine_interval_over_its_times(metric, n_times, df):
    folds = et.TimeRatioSplitter("time", 0.5, horizon=0).iter_folds(series(n_times))
    table = ZERO.predict(folds, keep="time")
    means = table.groupby("time")["y_true"].mean().to_numpy()
    se = np.sqrt(np.mean(dct(means, norm="ortho")[1 : df + 1] ** 2) / len(means))
    high = means.mean() + stats.t.isf(0.025, df) * se
    close(et.metric_interval(through_csv(table[::-1]), metric), se=se, df=df, high=high)


def test_errors_that_drift_get_the_interval_of_their_periods_scores():
    label = [0] * 40 + [0, 1, 3, 2, 4, 4, 2, 1, 0, -2, -1, 0, 2, 3, 2, 1, 0, -1, 1, 1.5]
    frame = pd.DataFrame({"x": 0.0, "time": range(60), "label": label})
    rolling = et.RollingOriginSplitter("time", test_length=1, initial=40, horizon=0)
    folds = list(rolling.iter_folds(et.EvalSlice(frame, feature_cols=["x"])))
    predictions = ZERO.predict(folds)
    expected = et.summarize_scores(et.score_predictions(predictions, ERROR))
    assert "drift" in expected["method"][0]
    close(et.metric_interval(predictions, ERROR), se=expected["se"][0], df=expected["df"][0])


def test_a_single_time_gets_no_interval_unless_it_is_one_of_several():
    data = series(8, 30)
    last = ZERO.predict(et.TimeRatioSplitter("time", 7 / 8, horizon=0).iter_folds(data))
    with doubted("single cluster or time.*Hold out several"):
        assert et.metric_interval(last, ERROR)["low"].isna().all()
    rolling = et.RollingOriginSplitter("time", test_length=1, initial=4, horizon=0)
    table = ZERO.predict(rolling.iter_folds(data))
    assert et.metric_interval(table, ERROR)["df"][0] == 1
    each = et.metric_interval(table, ERROR, by="cutoff")
    assert each["se"].tolist() == pytest.approx(table.groupby("cutoff")["y_true"].sem().tolist())


def test_an_auc_that_differs_between_periods_has_that_in_its_variance():
    """Within each fit, the rows' jackknife values add up to zero."""
    random, time = np.random.RandomState(0), np.arange(4000)
    y = random.rand(4000) < 0.5
    table = pd.DataFrame({"design_time": time, "cutoff": time // 1000, "y_true": y})
    errors = [
        et.metric_interval(table.assign(decision=y * shift + random.randn(4000)), "roc_auc")["se"][
            0
        ]
        for shift in (1, time // 1000 * 0.7)
    ]
    assert errors[1] > 4 * errors[0]


@pytest.mark.parametrize("metric", ["average_precision", "calibration_slope"])
def test_many_clusters_sum_their_rows_jackknife_values(metric):
    random = np.random.RandomState(0)
    patient = np.arange(400) // 5
    risks = expit(random.randn(400))
    y = (random.rand(80)[patient] < risks) * 1
    table = pd.DataFrame({"y_true": y, "proba_1": risks, "patient": patient})
    others = pd.concat(table[patient != p].assign(without=p) for p in range(80))
    exact = et.score_predictions(others, metric, by="without")["value"]
    found = et.metric_interval(table, metric, cluster="patient")["se"][0]
    assert found == pytest.approx(np.sqrt(79 * exact.var(ddof=0)), rel=0.03)


def test_subgroups_that_share_their_clusters_are_compared_within_them():
    table = ratings().df.rename(columns={"label": "y_true", "x": "y_pred"}).drop(columns="item")
    table["half"] = table.index % 2

    def gap(rows):
        return rows.groupby("half")["y_true"].mean().diff()[1]

    left_out = [gap(table[table["user"] != user]) for user in range(24)]
    found = et.metric_interval(table, ERROR, by="half", reference=0, cluster="user")
    close(found, estimate=gap(table), se=np.sqrt(23 * np.var(left_out)))

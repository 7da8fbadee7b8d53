"""A Metric's per_row and columns, and several predicted columns for one label."""

import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression

import eval_toolkit as et
from eval_toolkit.metrics.inputs import Target
from eval_toolkit.metrics.resolve import resolve_metrics
from tests.helpers import doubted, quietly, refused, study, through_csv, value_of

ENDS = ["estimate", "low", "high"]


def scaled_error(y, predicted, scale):
    return abs(y - predicted) / scale


MASE = et.Metric("mase", scaled_error, per_row=True, columns={"scale": "naive_mae"})
PINBALL = et.Metric("pinball", lambda y, q: (y - q[:, 2]) * (0.9 - (y < q[:, 2])), per_row=True)
COVERAGE = et.Metric("coverage", lambda y, q: (q[:, 0] <= y) & (y <= q[:, 2]), per_row=True)


def quantiles(fold, seed, sample_weight=None):
    middle = LinearRegression().fit(fold["train"].X, fold["train"].y)
    return SimpleNamespace(predict=lambda X: middle.predict(X)[:, None] + [-1.2, 0, 1.2])


@pytest.fixture(scope="module")
def folds():
    random, n = np.random.RandomState(0), 90
    x = random.randn(n)
    df = pd.DataFrame({"x": x, "label": x + random.randn(n), "shop": np.arange(n) % 3})
    df = df.assign(naive_mae=random.uniform(1, 3, n), w=random.uniform(0.5, 2, n))
    data = et.EvalSlice(df.set_axis(random.permutation(n)), feature_cols=["x"])
    return list(et.KFoldSplitter(3).iter_folds(data))


def check_every_route(model, metric, oracle, folds, weight_col):
    """`oracle` takes rows of the prediction table, and their weights."""

    def expected(rows):
        return oracle(rows, rows[weight_col] if weight_col else None)

    scorer = et.CVScorer(model, metric, weight_col=weight_col)
    with quietly():
        predictions, scores = scorer.predict(folds, keep="shop"), scorer.score(folds, by="shop")
    by_shop = [expected(rows) for _, rows in predictions.groupby(["fold", "shop"])]
    assert scores["value"].tolist() == pytest.approx(by_shop)
    for table in (predictions, through_csv(predictions.sample(frac=1, random_state=0))):
        again = et.score_predictions(table, metric, by=["fold", "shop"], weight_col=weight_col)
        assert again.sort_values(["fold", "shop"])["value"].tolist() == pytest.approx(by_shop)
        interval = et.metric_interval(table, metric, weight_col=weight_col, n_resamples=100).iloc[0]
        assert interval["estimate"] == pytest.approx(expected(predictions))
        assert interval["low"] < interval["estimate"] < interval["high"]


@pytest.mark.parametrize("weight_col", [None, "w"])
@pytest.mark.parametrize("per_row", [True, False])
def test_a_metric_reads_a_column_of_the_data(folds, weight_col, per_row):
    def mean_scaled_error(y, predicted, scale, sample_weight=None):
        return np.average(scaled_error(y, predicted, scale), weights=sample_weight)

    def oracle(rows, weights):
        scaled = (rows[name] / rows["naive_mae"] for name in ("y_true", "y_pred"))
        return sk.mean_absolute_error(*scaled, sample_weight=weights)

    metric = MASE if per_row else et.Metric("mase", mean_scaled_error, columns=MASE.columns)
    check_every_route(LinearRegression(), metric, oracle, folds, weight_col)


@pytest.mark.parametrize("weight_col", [None, "w"])
def test_quantiles_reach_a_metric_as_a_matrix(folds, weight_col):
    def pinball(rows, weights):
        y, upper = rows["y_true"], rows["y_pred_2"]
        return sk.mean_pinball_loss(y, upper, alpha=0.9, sample_weight=weights)

    def coverage(rows, weights):
        covered = rows["y_true"].between(rows["y_pred_0"], rows["y_pred_2"])
        return np.average(covered, weights=weights)

    check_every_route(quantiles, PINBALL, pinball, folds, weight_col)
    check_every_route(quantiles, COVERAGE, coverage, folds, weight_col)


def test_more_than_ten_predicted_columns_keep_their_order():
    columns = {f"y_pred_{i}": [float(i)] for i in sorted(range(12), key=str)}
    in_order = et.Metric("m", lambda y, q: (q == np.arange(12)).all(axis=1), per_row=True)
    assert value_of(in_order, y_true=[0.5], **columns) == 1


@pytest.mark.parametrize("metric", ["mae", "r2", "accuracy", sk.median_absolute_error])
def test_a_built_in_metric_refuses_several_predicted_columns(folds, metric):
    square = {f"y_pred_{i}": [1.0, 2, 3] for i in range(3)}
    with refused("needs one prediction for each row, but there are 3 predicted columns"):
        value_of(metric, y_true=[1, 2, 3], **square)
    with pytest.raises(et.ScoringError, match="3 predicted columns"):
        et.CVScorer(quantiles, metric).score(folds, by="shop")


@pytest.mark.parametrize("options", [{}, {"weight_col": "w"}, {"cluster": "shop"}])
def test_a_mean_over_rows_gets_the_interval_of_the_built_in_metric(folds, options):
    predictions = et.CVScorer(LinearRegression(), "mae").predict(folds, keep=["w", "shop"])
    errors = et.Metric("errors", lambda y, p: abs(y - p), bounds=(0, None), per_row=True)
    signs = predictions.assign(**(predictions[["y_true", "y_pred"]] > 0))
    hits = et.Metric("hits", np.equal, bounds=(0, 1), per_row=True)
    for table, metrics in ((predictions, [errors, "mae"]), (signs, [hits, "accuracy"])):
        with quietly():
            ours, built_in = et.metric_interval(table, metrics, **options)[ENDS].to_numpy()
        np.testing.assert_allclose(ours, built_in)


def test_a_coverage_of_all_rows_gets_the_interval_of_a_proportion():
    table = pd.DataFrame({"y_true": np.zeros(20), "y_pred_0": -1, "y_pred_1": 0, "y_pred_2": 1})
    interval = et.metric_interval(table.assign(design_kind="rows"), COVERAGE)
    assert interval[ENDS].iloc[0].tolist() == pytest.approx([1, 20 / (20 + 1.959964**2), 1])


def test_a_mean_over_rows_of_probabilities_pools_the_folds():
    squared = et.Metric("squared", lambda y, p: (y - p) ** 2, "predict_proba", per_row=True)
    scorer = et.CVScorer(LogisticRegression(), squared)
    predictions = scorer.predict(et.KFoldSplitter(7).iter_folds(study()))
    expected = sk.brier_score_loss(predictions["y_true"], predictions["proba_1"])
    assert et.metric_interval(predictions, squared)["estimate"][0] == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_a_row_without_a_value_leaves_only_its_subgroup_undefined():
    table = pd.DataFrame({"y_true": [1, 2, 3], "y_pred": 0, "naive_mae": [1, 0, 2]})
    with doubted("NaN or infinite for 1 row"):
        scores = et.score_predictions(table.assign(shop=list("aab")), MASE, by="shop")
    assert scores["value"].tolist() == pytest.approx([np.nan, 1.5], nan_ok=True)


def test_a_column_that_a_metric_reads_is_not_a_tag():
    table = pd.DataFrame({"y_true": [3, 50], "y_pred": [4, 40], "naive_mae": [2, 10]})
    assert et.score_predictions(table, MASE)["value"].tolist() == [0.75]
    with refused("naive_mae"):
        et.score_predictions(table.drop(columns="naive_mae"), MASE)


@pytest.mark.parametrize(
    ("func", "options", "message"),
    [
        (sk.mean_absolute_error, {}, "each of the 2 rows, but it returned a single value"),
        (np.outer, {}, r"returned shape \(2, 2\)"),
        (np.subtract, {"bounds": (0, None)}, "1 of its values lie outside them, such as -2"),
    ],
)
def test_the_values_of_the_rows_are_checked(func, options, message):
    with refused(message):
        value_of(et.Metric("m", func, per_row=True, **options), y_true=[1, 2], y_pred=[3, 1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"per_row": "yes"}, "per_row"),
        ({"columns": ["scale"]}, "must map arguments"),
        ({"columns": {"naive_mae": "scale"}}, "'naive_mae', but .* takes 'scale'"),
        ({"columns": {"sample_weight": "w"}}, "weight_col"),
    ],
)
def test_the_new_options_are_checked(options, message):
    with refused(message):
        et.Metric("m", scaled_error, **options)


def test_a_metric_with_columns_can_be_pickled_and_used_as_a_key():
    assert {MASE: 1}[pickle.loads(pickle.dumps(MASE))] == 1


def test_declared_bounds_hold_for_several_labels_too():
    func = partial(sk.f1_score, average="macro", labels=[0], zero_division=0)
    metric = et.Metric("f1", func, bounds=(0, 2), greater_is_better=False)
    facts = resolve_metrics(metric)[0].bind(Target([np.eye(2)])).facts
    assert (facts.bounds, facts.greater) == ((0, 2), False)

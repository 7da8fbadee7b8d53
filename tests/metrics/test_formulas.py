"""Our own metrics, and every shortcut, against slow oracles."""

import functools
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_expit, logit
from sklearn import metrics as sk

import eval_toolkit as et
from eval_toolkit.metrics.inputs import MetricInput, Scores, Target
from eval_toolkit.metrics.resolve import NAMES, resolve_metrics
from tests.helpers import quietly, refused, value_of

Y = [0, 0, 1, 0, 0, 1, 0, 1, 1, 1]
P = [0.1, 0.2, 0.3, 0.3, 0.4, 0.6, 0.7, 0.7, 0.8, 0.95]
BINARY = [
    *["sensitivity", "specificity", "fpr", "npv", "oe_ratio", "ece"],
    *["calibration_slope", "calibration_intercept"],
    *[
        "accuracy",
        "f1",
        "precision",
        "jaccard",
        "roc_auc",
        "average_precision",
        "brier",
        "log_loss",
        "mcc",
    ],
    *["balanced_accuracy", "positive_likelihood_ratio", "rmse", "mae", "r2"],
    functools.partial(sk.fbeta_score, beta=2),
    et.tpr_at_fpr(0.25),
    et.net_benefit(0.3),
]
# A label, a probability in tenths, a weight and a subgroup.
ROWS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(1, 9), st.integers(0, 3), st.integers(0, 2)),
    min_size=4,
    max_size=25,
).map(lambda rows: np.array(rows).T)


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("calibration_slope", 1.317157),
        ("calibration_intercept", -0.028137),
        ("oe_ratio", 0.990099),
        ("ece", 0.215),
        (et.net_benefit(0.3), 0.371429),
        (et.tpr_at_fpr(0.1), 0.4),
        (et.tpr_at_fpr(0.2), 0.8),
    ],
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_reference_values(metric, value, dtype):
    p = np.array(P, dtype=dtype)
    assert value_of(metric, y_true=Y, proba_1=p) == pytest.approx(value, abs=1e-6)
    names = np.array(["well", "ill"])[Y]
    assert value_of(metric, "ill", y_true=names, proba_ill=p) == pytest.approx(value, abs=1e-6)


@given(ROWS)
def test_rates_and_curves_match_scikit_learn_with_weights_and_ties(rows):
    y, p, w = rows[0], rows[1] / 10, rows[2] + 0.5
    assume(0 < y.sum() < len(y))
    predicted = (p > 0.5).astype(int)
    options = {"sample_weight": w, "zero_division": np.nan}
    fpr, tpr, _ = sk.roc_curve(y, p, sample_weight=w, drop_intermediate=False)
    bins = pd.cut(p, np.arange(11) / 10)
    expected = {
        "sensitivity": sk.recall_score(y, predicted, **options),
        "specificity": sk.recall_score(y, predicted, pos_label=0, **options),
        "fpr": 1 - sk.recall_score(y, predicted, pos_label=0, **options),
        "npv": sk.precision_score(y, predicted, pos_label=0, **options),
        "roc_auc": sk.roc_auc_score(y, p, sample_weight=w),
        "brier": sk.brier_score_loss(y, p, sample_weight=w),
        "log_loss": sk.log_loss(y, p, sample_weight=w),
        "r2": sk.r2_score(y, predicted, sample_weight=w),
        "oe_ratio": w @ y / (w @ p),
        "ece": pd.Series(w * (y - p)).groupby(bins, observed=True).sum().abs().sum() / w.sum(),
        et.tpr_at_fpr(0.25): tpr[fpr <= 0.25 + 1e-12].max(),
        et.net_benefit(0.4): np.average((p >= 0.4) * (y - (1 - y) * 0.4 / 0.6), weights=w),
    }
    with quietly():
        table = pd.DataFrame({"y_true": y, "y_pred": predicted, "proba_1": p, "w": w})
        actual = et.score_predictions(table, list(expected), weight_col="w")["value"].tolist()
    assert actual == pytest.approx(list(expected.values()), nan_ok=True, abs=1e-12)


@given(ROWS)
def test_calibration_maximises_the_likelihood(rows):
    y, p, w = rows[0], rows[1] / 10, rows[2] + 0.5
    columns = {"weight_col": "w", "w": w, "y_true": y, "proba_1": p}
    slope, intercept = (value_of(f"calibration_{n}", **columns) for n in ("slope", "intercept"))
    assume(not np.isnan(slope))

    def loss(a, b):
        return -w @ log_expit((2 * y - 1) * (a + b * logit(p)))

    best = functools.partial(minimize, method="Nelder-Mead", tol=1e-9)
    assert slope == pytest.approx(best(lambda x: loss(*x), [0.5, 1]).x[1], abs=1e-4)
    assert intercept == pytest.approx(best(lambda x: loss(x[0], 1), [0.5]).x[0], abs=1e-4)


def test_calibration_has_no_slope_where_the_likelihood_has_no_peak():
    assert np.isnan(value_of("calibration_slope", y_true=[0, 0, 1], proba_1=[0.1, 0.2, 0.3]))
    assert np.isnan(value_of("calibration_slope", y_true=[*Y, 1], proba_1=[*P, 0]))
    sure = value_of("calibration_slope", y_true=[*Y, 1, 0], proba_1=[*P, 1, 0])
    assert sure == pytest.approx(1.317157, abs=1e-6)


@given(ROWS)
def test_integer_weights_are_repeated_rows(rows):
    y, p, w, _ = rows
    assume(w.any())
    table = pd.DataFrame({"y_true": y, "y_pred": (p > 4).astype(int), "proba_1": p / 10})
    with quietly():
        actual = et.score_predictions(table.assign(w=w), BINARY, weight_col="w")
        expected = et.score_predictions(table.loc[table.index.repeat(w)], BINARY)
    assert actual["value"].tolist() == pytest.approx(
        expected["value"].tolist(), nan_ok=True, abs=1e-6
    )


@given(ROWS, st.sampled_from([*BINARY, "neg_log_loss"]))
def test_every_shortcut_gives_what_the_rows_themselves_give(rows, metric):
    y, p, w, groups = rows
    (resolved,) = resolve_metrics([metric])
    predicted = (p > 4).astype(int)
    response = (
        predicted
        if "predict" in resolved.response
        else Scores.read(p / 10, [0, 1], "predict_proba", len(y))
    )
    inputs = MetricInput(y, response, w + 1.0, Target([np.arange(2)]))

    def on(rows):
        return pytest.approx(resolved.result(inputs.take(rows))[0], nan_ok=True, abs=1e-9)

    def as_list(values):
        return np.where(np.isfinite(values), values, np.nan).tolist()

    inside = [on(np.flatnonzero(groups == group)) for group in range(groups.max() + 1)]
    assert [value for value, _ in resolved.scores(inputs, groups)] == inside
    if resolved.result(inputs)[1]:
        return
    if (without := resolved.left_out(inputs, groups, 3)) is not None:
        assert as_list(without) == [on(np.flatnonzero(groups != group)) for group in range(3)]


def c_index(times, events, risks, **more):
    return value_of("c_index", y_true_time=times, y_true_event=events, y_pred=risks, **more)


@pytest.mark.parametrize("kind", [int, bool])
def test_concordance_reference_value(kind):
    assert c_index([9, 8, 7, 7, 5, 5, 4, 6, 2, 2], np.array(Y, kind), P) == pytest.approx(27.5 / 29)


@given(ROWS)
def test_concordance_counts_the_comparable_pairs(rows):
    events, risks, w, times = rows[0], rows[1], rows[2] + 0.5, rows[3] + 2
    pairs = [
        (w[i] * w[j], (np.sign(risks[i] - risks[j]) + 1) / 2)
        for i, j in permutations(range(len(w)), 2)
        if events[i] and (times[i] < times[j] or (times[i] == times[j] and not events[j]))
    ]
    expected = sum(a * b for a, b in pairs) / sum(a for a, _ in pairs) if pairs else np.nan
    assert c_index(times, events, risks, weight_col="w", w=w) == pytest.approx(
        expected, nan_ok=True
    )


def scale_of(metric):
    facts = resolve_metrics([metric])[0].facts
    return facts.bounds, facts.greater


def test_every_built_in_metric_knows_its_range_and_direction():
    best_in_between = {"calibration_slope", "calibration_intercept", "oe_ratio"}
    for resolved in resolve_metrics({*NAMES, *sk.get_scorer_names()}):
        bounds, greater = scale_of(resolved)
        assert bounds[0] < bounds[1], resolved.name
        words = (
            "loss",
            "error",
            "deviance",
            "brier",
            "negative_l",
            "fpr",
            "ece",
            "mse",
            "mae",
            "ms",
        )
        is_loss = any(word in resolved.name for word in (*words, "mape"))
        lower = is_loss and not resolved.name.startswith(("neg_", "d2_"))
        assert greater == (None if resolved.name in best_in_between else not lower), resolved.name
    assert scale_of("neg_log_loss") == ((-np.inf, 0), True)
    assert scale_of("rmse") == ((0, np.inf), False)
    assert scale_of(lambda y, predicted: 0) == (None, None)


def test_a_rate_must_be_a_share():
    for make in (et.tpr_at_fpr, et.net_benefit):
        with refused("=5 must lie"):
            make(5)

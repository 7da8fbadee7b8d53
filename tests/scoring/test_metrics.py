import functools
import math
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.svm import LinearSVC

import eval_toolkit as et
from tests.helpers import quietly

REGRESSION = ("error", "deviance", "r2", "explained")
BINARY_ONLY = (
    "f1",
    "precision",
    "recall",
    "jaccard",
    "roc_auc",
    "neg_brier_score",
    "average_precision",
)


def value_of(metric, pos_label=None, **columns):
    with quietly():
        return et.score_predictions(pd.DataFrame(columns), metric, pos_label=pos_label)["value"][0]


def one_fold(train, test):
    data = et.EvalSlice.from_arrays(np.zeros((len(train) + len(test), 1)), [*train, *test])
    return [et.Fold.hold_out(data, np.arange(len(data)) >= len(train))]


def problem(n_classes=2):
    X, y = make_classification(150, 6, n_informative=4, n_classes=n_classes, random_state=0)
    return X, y, np.arange(150) >= 100


@given(
    st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 8)), min_size=2, max_size=30)
)
def test_classification_formulas_match_scikit_learn(rows):
    y, said, p = np.array(rows).T
    p = p / 8
    for name in ("precision", "recall", "f1"):
        expected = getattr(sk, f"{name}_score")(y, said, zero_division=np.nan)
        assert value_of(name, y_true=y, y_pred=said) == pytest.approx(expected, nan_ok=True)
    assert value_of("accuracy", y_true=y, y_pred=said) == sk.accuracy_score(y, said)
    expected = sk.log_loss(y, p, labels=[0, 1])
    assert value_of("log_loss", y_true=y, proba_1=p) == pytest.approx(expected)
    assume(0 < y.sum() < len(y))
    assert value_of("roc_auc", y_true=y, proba_1=p) == pytest.approx(sk.roc_auc_score(y, p))


@given(
    st.lists(st.tuples(st.integers(0, 255), st.integers(0, 255)), min_size=2),
    st.sampled_from(["uint8", "float64"]),
)
def test_regression_formulas_match_scikit_learn(rows, dtype):
    y, said = np.array(rows, dtype=float).T
    assume(np.ptp(y))
    for func in (
        sk.r2_score,
        sk.mean_absolute_error,
        sk.mean_squared_error,
        sk.root_mean_squared_error,
    ):
        assert value_of(func, y_true=y.astype(dtype), y_pred=said.astype(dtype)) == pytest.approx(
            func(y, said)
        )


@pytest.mark.parametrize(
    "name", [n for n in sk.get_scorer_names() if not n.endswith("_samples") and n != "max_error"]
)
def test_every_scorer_name_gives_scikit_learns_value(name):
    regression = any(word in name for word in REGRESSION)
    for n_classes in (2,) if name in BINARY_ONLY or "ratio" in name or "brier" in name else (2, 3):
        X, y, test = problem(n_classes)
        y, model = (y + 1.5, PoissonRegressor()) if regression else (y, LogisticRegression())
        fold = et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            expected = sk.get_scorer(name)(model.fit(X[~test], y[~test]), X[test], y[test])
            assert et.CVScorer(model, name).score(fold)["value"][0] == pytest.approx(expected)


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("names", [("no", "yes"), ("well", "ill"), (2, 1), (True, False)])
def test_pos_label_gives_the_scores_of_zero_and_one(model, names):
    X, y, test = problem()
    method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    mine = et.Metric("mean", lambda y, scores: scores.mean(), method)
    metrics = ["f1", "recall", "roc_auc", "average_precision", "positive_likelihood_ratio", mine]
    expected = et.CVScorer(model, metrics).score(
        et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test)
    )
    fold = et.Fold.hold_out(et.EvalSlice.from_arrays(X, pd.Categorical(np.array(names)[y])), test)
    scorer = et.CVScorer(model, metrics, pos_label=names[1])
    pooled = et.score_predictions(scorer.predict(fold), metrics, pos_label=names[1])
    for found in (scorer.score(fold), pooled):
        assert found["value"].tolist() == pytest.approx(expected["value"].tolist())


def test_every_form_of_metric_gets_the_response_it_needs():
    X, y, test = problem()
    model = LogisticRegression().fit(X[~test], y[~test])
    p, said, true = model.predict_proba(X[test])[:, 1], model.predict(X[test]), y[test]
    cases = {
        "function": (sk.roc_auc_score, sk.roc_auc_score(true, p)),
        "partial": (
            functools.partial(sk.roc_auc_score, max_fpr=0.5),
            sk.roc_auc_score(true, p, max_fpr=0.5),
        ),
        "scorer": (
            sk.make_scorer(sk.fbeta_score, beta=2, pos_label=0),
            sk.fbeta_score(true, said, beta=2, pos_label=0),
        ),
        "callable scorer": (lambda model, X, y: model.score(X, y), (said == true).mean()),
        "bare": (lambda y, said: said.mean(), said.mean()),
        "chosen": (et.Metric("auc", sk.roc_auc_score), sk.roc_auc_score(true, said)),
        "error": ("brier", sk.brier_score_loss(true, p)),
    }
    scorer = et.CVScorer(model, {name: metric for name, (metric, _) in cases.items()})
    scores = scorer.score(et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test))
    found = dict(zip(scores["metric"], scores["value"], strict=True))
    assert found == pytest.approx({name: value for name, (_, value) in cases.items()})


@pytest.mark.parametrize(
    ("train", "test", "metric", "reason"),
    [
        ([0, 1], [1, 1], "roc_auc", "only one class"),
        ([0, 1], [0, 0], "average_precision", "only one class"),
        ([0, 1], [0, 0], "balanced_accuracy", "only one class"),
        ([0, 0, 1], [0, 0], "f1", "neither"),
        ([0, 0, 1], [0, 1], "precision", "no positive predictions"),
        ([0, 1, 1], [0, 0], "recall", "no positive labels"),
        ("aabb", "abc", "log_loss", "never saw the class 'c'"),
        ("abc", "ab", "roc_auc_ovr", "lacks the class 'c'"),
        ([0, 1], [1, 1], "r2", "all equal"),
        ([0, 1], [0, 1], "mape", "zero"),
        ([0, 1], [0, 1], lambda y, said: math.nan, "returned nan"),
    ],
)
def test_an_undefined_metric_is_nan_with_the_reason_and_one_warning(train, test, metric, reason):
    with pytest.warns(et.EvalToolkitWarning, match=reason) as caught:
        scores = et.CVScorer(DummyClassifier(), metric).score(one_fold(train, test) * 2)
    assert len(caught) == 1
    assert scores["value"].isna().all()
    assert reason in scores["note"][0]


@pytest.mark.parametrize(
    ("train", "test", "metric", "value"),
    [
        ([0, 0, 1], [0, 1], "f1", 0),
        ([0, 1, 1], [0, 0], "f1", 0),
        ("abcabc", "ab", "log_loss", math.log(3)),
        ("abcabc", "ab", functools.partial(sk.log_loss, labels=list("abc")), math.log(3)),
        ("abbb", "aa", "brier", 0.75**2),
    ],
)
def test_edge_values(train, test, metric, value):
    scores = et.CVScorer(DummyClassifier(), metric).score(one_fold(train, test))
    assert (scores["value"][0], scores["note"][0]) == (pytest.approx(value), "")


@pytest.mark.parametrize(
    ("labels", "metric", "pos_label", "message"),
    [
        ("ab", "f1", None, "'a', 'b'.*pos_label"),
        ([1, 2], "average_precision", None, "1, 2.*pos_label"),
        ("ab", "f1", "c", "pos_label='c'"),
        ("abc", "f1", "a", "f1_macro"),
        ("abc", "roc_auc", None, "roc_auc_ovr"),
        (["a", " "], "accuracy", None, "1 missing or blank"),
        ([0.5, np.nan], "mae", None, "1 missing"),
        ("ab", "acuracy", None, "Try 'accuracy'"),
        ("ab", ["f1", "f1"], None, "distinct names"),
    ],
)
def test_label_problems_stop_before_any_fit(labels, metric, pos_label, message):
    def fit(fold, seed):
        pytest.fail("fitted")

    with pytest.raises(et.SplitError, match=message):
        et.CVScorer(fit, metric, pos_label=pos_label, on_error="record").score(
            one_fold(labels, labels)
        )

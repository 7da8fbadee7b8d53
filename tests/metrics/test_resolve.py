import functools
import math
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.svm import SVC, LinearSVC

import eval_toolkit as et
from eval_toolkit.metrics.inputs import Target
from eval_toolkit.metrics.resolve import resolve_metrics
from tests.helpers import doubted, quietly, refused, value_of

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


def one_fold(train, test):
    data = et.EvalSlice.from_arrays(np.zeros((len(train) + len(test), 1)), [*train, *test])
    return [et.Fold.hold_out(data, np.arange(len(data)) >= len(train))]


def target(n_classes=2):
    X, y = make_classification(150, 6, n_informative=4, n_classes=n_classes, random_state=0)
    return X, y, np.arange(150) >= 100


@given(
    st.lists(st.tuples(st.booleans(), st.booleans(), st.integers(0, 8)), min_size=2, max_size=30)
)
def test_classification_formulas_match_scikit_learn(rows):
    y, predicted, p = np.array(rows).T
    p = p / 8
    for name in ("precision", "recall", "f1"):
        expected = getattr(sk, f"{name}_score")(y, predicted, zero_division=np.nan)
        assert value_of(name, y_true=y, y_pred=predicted) == pytest.approx(expected, nan_ok=True)
    assert value_of("accuracy", y_true=y, y_pred=predicted) == sk.accuracy_score(y, predicted)
    expected = sk.log_loss(y, p, labels=[0, 1])
    assert value_of("log_loss", y_true=y, proba_1=p) == pytest.approx(expected)
    assume(0 < y.sum() < len(y))
    assert value_of("roc_auc", y_true=y, proba_1=p) == pytest.approx(sk.roc_auc_score(y, p))


@given(
    st.lists(st.tuples(st.integers(0, 255), st.integers(0, 255)), min_size=2),
    st.sampled_from(["uint8", "float64"]),
)
def test_regression_formulas_match_scikit_learn(rows, dtype):
    y, predicted = np.array(rows, dtype=float).T
    assume(np.ptp(y))
    for func in (
        sk.r2_score,
        sk.mean_absolute_error,
        sk.mean_squared_error,
        sk.root_mean_squared_error,
    ):
        assert value_of(
            func, y_true=y.astype(dtype), y_pred=predicted.astype(dtype)
        ) == pytest.approx(func(y, predicted))


@pytest.mark.parametrize(
    "name", [n for n in sk.get_scorer_names() if not n.endswith("_samples") and n != "max_error"]
)
def test_every_scorer_name_gives_scikit_learns_value(name):
    regression = any(word in name for word in REGRESSION)
    for n_classes in (2,) if name in BINARY_ONLY or "ratio" in name or "brier" in name else (2, 3):
        X, y, test = target(n_classes)
        y, model = (y + 1.5, PoissonRegressor()) if regression else (y, LogisticRegression())
        fold = et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            expected = sk.get_scorer(name)(model.fit(X[~test], y[~test]), X[test], y[test])
            assert et.CVScorer(model, name).score(fold)["value"][0] == pytest.approx(expected)


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("names", [("no", "yes"), ("well", "ill"), (2, 1), (True, False)])
def test_pos_label_gives_the_scores_of_zero_and_one(model, names):
    X, y, test = target()
    method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    mine = et.Metric("mean", lambda y, scores: scores.mean(), method)
    metrics = ["f1", "recall", "roc_auc", "average_precision", "positive_likelihood_ratio", mine]
    expected = et.CVScorer(model, metrics).score(
        et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test)
    )
    fold = et.Fold.hold_out(et.EvalSlice.from_arrays(X, pd.Categorical(np.array(names)[y])), test)
    scorer = et.CVScorer(model, metrics, pos_label=names[1])
    pooled = et.score_predictions(scorer.predict(fold), metrics, pos_label=names[1])
    for actual in (scorer.score(fold), pooled):
        assert actual["value"].tolist() == pytest.approx(expected["value"].tolist())


def test_every_form_of_metric_gets_the_response_it_needs():
    X, y, test = target()
    model = LogisticRegression().fit(X[~test], y[~test])
    p, predicted, true = model.predict_proba(X[test])[:, 1], model.predict(X[test]), y[test]
    cases = {
        "function": (sk.roc_auc_score, sk.roc_auc_score(true, p)),
        "partial": (
            functools.partial(sk.roc_auc_score, max_fpr=0.5),
            sk.roc_auc_score(true, p, max_fpr=0.5),
        ),
        "scorer": (
            sk.make_scorer(sk.fbeta_score, beta=2, pos_label=0),
            sk.fbeta_score(true, predicted, beta=2, pos_label=0),
        ),
        "callable scorer": (lambda model, X, y: model.score(X, y), (predicted == true).mean()),
        "bare": (lambda y, predicted: predicted.mean(), predicted.mean()),
        "chosen": (et.Metric("auc", sk.roc_auc_score), sk.roc_auc_score(true, predicted)),
        "error": ("brier", sk.brier_score_loss(true, p)),
    }
    scorer = et.CVScorer(model, {name: metric for name, (metric, _) in cases.items()})
    scores = scorer.score(et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test))
    actual = dict(zip(scores["metric"], scores["value"], strict=True))
    assert actual == pytest.approx({name: value for name, (_, value) in cases.items()})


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
        ([0, 1], [0, 1], lambda y, predicted: math.nan, "returned nan"),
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
        ("abc", "f1", None, "pos_label.*f1_macro"),
        ("abc", "f1", "d", "pos_label=.d. is not one"),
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


def test_another_packages_function_is_told_the_positive_class():
    def sensitivity(y_true, y_pred, *, pos_label=1):
        return np.mean(y_pred[y_true == pos_label] == pos_label)

    assert value_of(sensitivity, 2, y_true=[1, 1, 1, 1, 2, 2], y_pred=[1, 1, 1, 1, 1, 2]) == 0.5


def auc_of_zeros(y_true, y_score, pos_label=0):
    return sk.roc_auc_score(y_true == pos_label, y_score)


def lenient(estimator, X, y=None):
    return estimator.score(X, y)


@pytest.mark.parametrize(
    "scorer",
    [
        sk.make_scorer(auc_of_zeros, response_method="predict_proba"),
        sk.make_scorer(auc_of_zeros, response_method="decision_function"),
        lenient,
        sk.check_scoring(LogisticRegression()),
        sk.check_scoring(LogisticRegression(), ["f1", "neg_log_loss"]),
    ],
)
def test_any_scorer_gives_what_it_gives_scikit_learn(scorer):
    X, y, test = target()
    model = LogisticRegression().fit(X[~test], y[~test])
    expected = scorer(model, X[test], y[test])
    actual = et.CVScorer(model, scorer).score(
        et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test)
    )
    expected = list(expected.values()) if isinstance(expected, dict) else [expected]
    assert sorted(actual["value"]) == pytest.approx(sorted(expected))


@pytest.mark.parametrize("name", ["y_score", "y_prob", "probabilities", "y_pred_proba", "scores"])
def test_a_bare_function_gets_the_scores_that_its_argument_is_named_for(name):
    X, y, test = target()
    fold = et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test)
    metrics = {"mine": eval(f"lambda y, {name}: sk.roc_auc_score(y, {name})"), "ours": "roc_auc"}
    scorer = et.CVScorer(LogisticRegression(), metrics)
    for scores in (scorer.score(fold), et.score_predictions(scorer.predict(fold), metrics)):
        assert scores["value"][0] == pytest.approx(scores["value"][1])


def test_a_function_of_scores_takes_a_regressors_predictions_but_no_classes():
    def top(y_true, y_score):
        return y_true[np.argmax(y_score)]

    assert value_of(top, y_true=[0, 1, 0], y_pred=[0.2, 0.7, 0.1]) == 1
    assert not resolve_metrics(top)[0].bind(Target([np.array([0.5, 2])])).ranks
    with refused("takes scores, but there are only predicted classes"):
        value_of(top, y_true=[0, 1, 0], y_pred=[0, 1, 1])


@pytest.mark.parametrize("metric", ["accuracy", "f1_macro", "balanced_accuracy", "cohen_kappa"])
@pytest.mark.parametrize(
    ("y", "predicted", "shown"),
    [
        (["cat", "dog"], ["Cat", "dog"], "'cat', but the predictions 'Cat'"),
        (["Yes ", "No "], ["yes", "yes"], "'Yes ', but the predictions 'yes'"),
        (["yes", "no"], ["oui", "non"], "'no', 'yes', but the predictions 'non', 'oui'"),
        ([1, 2], [0, 1], "1, 2, but the predictions 0, 1"),
    ],
)
def test_predictions_in_another_coding_are_refused(metric, y, predicted, shown):
    with refused(shown):
        value_of(metric, y_true=y * 2, y_pred=predicted * 2)


def test_the_remedy_for_another_coding_counts_it_as_wrong():
    exact = et.Metric("accuracy", np.equal, per_row=True)
    assert value_of(exact, y_true=["cat", "dog"], y_pred=["Cat", "dog"]) == 0.5


def test_an_abstention_or_a_wrong_free_answer_is_an_error_like_any_other():
    assert value_of("accuracy", y_true=list("abab"), y_pred=list("a?a?")) == 0.5
    assert value_of("accuracy", y_true=[12, 7, 300], y_pred=[13, 8, 301]) == 0


def test_kappa_counts_steps_between_all_the_datas_classes_in_their_order():
    names = np.array(["low", "mid", "high"])
    labels = pd.Categorical(names[[0, 1, 2, 0, 0, 1, 1, 2, 2]], names, ordered=True)
    data = et.EvalSlice.from_arrays(np.arange(9)[:, None], labels)
    predicted = names[[0, 0, 0, 0, 1, 1, 2, 1, 2]]
    kappa = functools.partial(sk.cohen_kappa_score, weights="quadratic")
    scorer = et.CVScorer(
        lambda fold, seed: SimpleNamespace(predict=lambda X: predicted[X[:, 0]]), kappa
    )
    fold = et.Fold.hold_out(data, np.arange(9) > 2)
    for scores in (scorer.score(fold), et.score_predictions(scorer.predict(fold), kappa)):
        assert scores["value"][0] == pytest.approx(4 / 7)
    predicted, gapped = np.array([0, 0, 0, 1, 3, 1]), np.array([2, 0, 1, 0, 3, 3])
    fold = et.Fold.hold_out(
        et.EvalSlice.from_arrays(np.arange(6)[:, None], gapped), np.arange(6) > 1
    )
    assert scorer.score(fold)["value"][0] == pytest.approx(
        kappa(gapped[2:], predicted[2:], labels=range(4))
    )


def test_rounded_probabilities_are_scored():
    rows = [[0.3333] * 3, [0.1, 0.8, 0.1], [0.1, 0.1, 0.8], [0.8, 0.1, 0.1]]
    columns = {f"proba_{i}": column for i, column in enumerate(np.transpose(rows))}
    assert value_of("roc_auc_ovr", y_true=[0, 1, 2, 0], **columns) == 1


@pytest.mark.parametrize("model", [DummyClassifier(), HistGradientBoostingClassifier(max_iter=1)])
def test_training_on_one_class_leaves_only_metrics_of_both_undefined(model):
    with doubted("never saw the class 1"):
        scores = et.CVScorer(model, ["accuracy", "roc_auc", "brier"]).score(
            one_fold([0] * 9, [0, 1])
        )
    assert scores["value"].tolist() == pytest.approx([0.5, np.nan, np.nan], nan_ok=True)


def test_decisions_for_pairs_of_classes_are_not_taken_for_classes():
    X, y, test = target(3)
    fold = et.Fold.hold_out(et.EvalSlice.from_arrays(X, y), test)
    assert "decision_0" in et.CVScorer(SVC(), "accuracy").predict(fold)
    assert "decision_0" not in et.CVScorer(SVC(decision_function_shape="ovo"), "accuracy").predict(
        fold
    )


@pytest.mark.parametrize(
    "options", [{"bounds": (1, 0)}, {"bounds": 1}, {"greater_is_better": "yes"}, {"response": "x"}]
)
def test_a_metrics_options_are_checked(options):
    with refused(next(iter(options))):
        et.Metric("m", max, **options)


def test_kappa_of_a_table_makes_room_for_a_class_that_is_only_predicted():
    kappa, y, predicted = (
        functools.partial(sk.cohen_kappa_score, weights="linear"),
        [0, 2, 2, 0],
        [1, 2, 2, 0],
    )
    assert value_of(kappa, y_true=y, y_pred=predicted) == pytest.approx(kappa(y, predicted))


def two_frames(train, test):
    parts = {"train": train, "test": test}
    return et.Fold(
        {
            name: et.EvalSlice(pd.DataFrame({"x": 0.0, "label": labels}), feature_cols=["x"])
            for name, labels in parts.items()
        }
    )


@pytest.mark.parametrize("test", [["Cat", "Dog"], ["cat", "dog "], ["chat", "chien"]])
def test_parts_that_name_their_classes_differently_are_refused(test):
    with refused(f"'cat', 'dog', but another has '{test[0]}', '{test[1]}'"):
        et.CVScorer(DummyClassifier(), "accuracy").score(two_frames(["cat", "dog"], test))


def test_classes_that_differ_in_case_within_a_part_are_not_taken_for_two_codings():
    with quietly():
        fold = two_frames(list("aAAb"), list("Ab"))
        assert et.CVScorer(DummyClassifier(), "accuracy").score(fold)["value"][0] == 0.5


def test_a_label_without_positives_has_no_weight_in_a_weighted_average():
    y = np.array([[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 0]])
    risks = np.array([[0.9, 0.6, 0.1], [0.7, 0.5, 0.2], [0.4, 0.8, 0.3], [0.1, 0.2, 0.4]])
    columns = {f"y_true_{i}": y[:, i] for i in range(3)} | {
        f"proba_{i}": risks[:, i] for i in range(3)
    }
    for func in (sk.average_precision_score, sk.roc_auc_score):
        weighted = functools.partial(func, average="weighted")
        assert value_of(weighted, **columns) == pytest.approx(weighted(y[:, :2], risks[:, :2]))
        assert np.isnan(value_of(func, **columns))


def test_a_class_without_rows_has_no_weight_in_a_weighted_average():
    y, risks = np.array([0, 1, 1, 0, 1]), np.random.RandomState(0).dirichlet([1, 1, 1], 5)
    each = [sk.roc_auc_score(y == label, risks[:, label]) for label in (0, 1)]
    value = value_of(
        "roc_auc_ovr_weighted", y_true=y, **{f"proba_{i}": risks[:, i] for i in range(3)}
    )
    assert value == pytest.approx(np.average(each, weights=[2, 3]))


@pytest.mark.parametrize(
    ("metric", "returned"),
    [
        (sk.confusion_matrix, r"an array of shape \(2, 2\)"),
        (functools.partial(sk.f1_score, average=None), r"an array of shape \(2,\)"),
        (lambda y, predicted: {"f1": 1}, "{'f1': 1}"),
        (lambda y, predicted: None, "None"),
    ],
)
def test_a_metric_must_return_one_number(metric, returned):
    with refused(f"must return one number, but it returned {returned}"):
        value_of(metric, y_true=[0, 1], y_pred=[0, 1])
    with pytest.raises(et.ScoringError, match="must return one number"):
        et.CVScorer(DummyClassifier(), metric).score(one_fold([0, 1], [0, 1]))


def test_two_logits_rank_by_their_difference():
    logits = {"decision_0": [9.0, -5.0, 3.0], "decision_1": [8.0, -4.0, 1.0]}
    assert value_of("roc_auc", y_true=[0, 1, 0], **logits) == 1


def test_a_model_that_predicts_a_numeric_event_and_its_time_is_told_of_survival_labels():
    data = et.EvalSlice.from_arrays(np.eye(8), np.column_stack([[0, 1] * 4, range(2, 10)]))
    with pytest.raises(et.ScoringError, match=r"one risk.*make the event boolean"):
        et.CVScorer(Ridge(), "c_index").score(et.KFoldSplitter(2).iter_folds(data))

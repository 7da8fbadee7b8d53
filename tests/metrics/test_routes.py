"""`score`, and `predict` followed by `score_predictions`, give one number."""

import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.svm import LinearSVC

import eval_toolkit as et
from eval_toolkit.metrics.inputs import Target
from eval_toolkit.metrics.resolve import NAMES, resolve_metrics
from tests.helpers import doubted, quietly, refused, value_of

# One name for each built-in metric and average, and those that take a setting.
BUILT_IN = [
    *{metric.key: metric.name for metric in resolve_metrics(list(NAMES))}.values(),
    *["neg_log_loss", et.tpr_at_fpr(0.2), et.net_benefit(0.3)],
    functools.partial(sk.fbeta_score, beta=2),
]
OF_NUMBERS = ("error", "deviance", "r2", "explained", "pinball", "tweedie")


def is_of_numbers(metric):
    return isinstance(metric, str) and any(word in metric for word in OF_NUMBERS)


class Fixed:
    """Its features are its outputs. Probabilities saturate, and rank unlike the decision values."""

    def __init__(self, fold):
        self.classes_ = np.unique(fold["train"].y)

    def decision_function(self, X):
        decisions = np.asarray(X)[:, : len(self.classes_)] * 30
        return decisions[:, 1] if len(self.classes_) == 2 else decisions

    def predict_proba(self, X):
        powers = np.exp(np.asarray(X)[:, : len(self.classes_)] * 30)
        return powers / powers.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def applies(metric, labels, pos_label, weighted):
    try:
        resolve_metrics([metric])[0].bind(Target([labels], pos_label, weighted))
    except et.SplitError:
        return False
    return not str(metric).endswith("_samples")


def check_routes(kind, metrics, df, label_col="label", **options):
    def model(fold, seed, sample_weight=None):
        return kind(fold)

    data = et.EvalSlice(df, label_col=label_col, feature_cols=["a", "b", "c"])
    scorer, folds = (
        et.CVScorer(model, metrics, **options),
        list(et.KFoldSplitter(2).iter_folds(data)),
    )
    with quietly():
        expected, actual = scorer.score(folds), et.score_predictions(scorer.predict(folds), metrics)
    assert actual["metric"].tolist() == expected["metric"].tolist()
    np.testing.assert_allclose(actual["value"], expected["value"], rtol=1e-9, atol=1e-12)
    assert expected["value"].notna().mean() > 0.5


def frame(seed, n=40):
    random = np.random.RandomState(seed)
    df = pd.DataFrame(random.randn(n, 3).round(1), columns=["a", "b", "c"])
    return random, df.assign(w=random.choice([0, 0.5, 1, 3], n))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("weight_col", [None, "w"])
@pytest.mark.parametrize("classes", [(0, 1), (1, 2), (False, True), ("x", "y", "z"), (0, 1, 2)])
@settings(max_examples=2)
@given(seed=st.integers(0, 10**6))
def test_every_metric_of_classes_with_each_pos_label(classes, weight_col, seed):
    random, df = frame(seed)
    df["label"] = labels = np.array(classes)[random.permutation(40) % len(classes)]
    for pos_label in (None, *classes):
        metrics = [
            metric
            for metric in BUILT_IN
            if not is_of_numbers(metric) and applies(metric, labels, pos_label, bool(weight_col))
        ]
        check_routes(Fixed, metrics, df, pos_label=pos_label, weight_col=weight_col)


class Positive:
    def __init__(self, fold):
        self.shape = np.shape(fold["train"].y)[1:]

    def predict(self, X):
        return np.exp(np.asarray(X)[:, : 2 if self.shape else 1]).squeeze()


@pytest.mark.parametrize("weight_col", [None, "w"])
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_every_metric_of_numbers(weight_col, seed):
    random, df = frame(seed)
    df["label"] = labels = random.lognormal(size=40)
    metrics = [
        m for m in BUILT_IN if is_of_numbers(m) and applies(m, labels, None, bool(weight_col))
    ]
    check_routes(Positive, metrics, df, weight_col=weight_col)
    df["second"] = random.lognormal(size=40)
    check_routes(Positive, ["rmse", "r2"], df, ["label", "second"], weight_col=weight_col)


@pytest.mark.parametrize("weight_col", [None, "w"])
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_every_metric_of_several_labels(weight_col, seed):
    class Labels(Positive):
        def decision_function(self, X):
            return np.asarray(X)[:, :2]

        def predict(self, X):
            return (self.decision_function(X) > 0) * 1

    random, df = frame(seed)
    df[["p", "q"]] = labels = random.randint(0, 2, (40, 2))
    metrics = [m for m in BUILT_IN if not is_of_numbers(m) and applies(m, labels, None, True)]
    metrics = [m for m in metrics if "ovo" not in m and "ovr" not in m]
    check_routes(Labels, metrics, df, ["p", "q"], weight_col=weight_col)


def both_routes(model, metric, X, y):
    folds = list(et.StratifiedKFoldSplitter(2).iter_folds(et.EvalSlice.from_arrays(X, y)))
    scorer = et.CVScorer(model, metric)
    scores, predictions = scorer.score(folds), scorer.predict(folds)
    again = et.score_predictions(predictions, metric)
    assert again["value"].tolist() == pytest.approx(scores["value"].tolist())
    return scores["value"][0], predictions[predictions["fold"] == 0]


def test_more_than_two_classes_are_ranked_by_their_probabilities():
    model = LogisticRegression(max_iter=500)
    value, rows = both_routes(model, "average_precision", *load_iris(return_X_y=True))
    expected = sk.average_precision_score(rows["y_true"], rows.filter(like="proba_"))
    assert value == pytest.approx(expected)


def test_two_classes_are_ranked_by_decision_values_where_probabilities_saturate():
    data = load_breast_cancer(return_X_y=True)
    value, rows = both_routes(SGDClassifier(loss="log_loss"), "roc_auc", *data)
    assert value == pytest.approx(sk.roc_auc_score(rows["y_true"], rows["decision"]))
    assert value > sk.roc_auc_score(rows["y_true"], rows["proba_1"]) + 0.02
    value, rows = both_routes(SGDClassifier(loss="log_loss"), "hinge_loss", *data)
    assert value == pytest.approx(sk.hinge_loss(rows["y_true"], rows["decision"]))


def test_a_function_of_logits_gets_decision_values():
    value, rows = both_routes(
        LinearSVC(), lambda y, logits: logits.min(), [[0], [1]] * 4, [0, 1] * 4
    )
    assert value == rows["decision"].min()


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("roc_auc", 3.5 / 4),
        ("average_precision", 5 / 6),
        (et.tpr_at_fpr(0), 0.5),
        (functools.partial(sk.roc_auc_score, max_fpr=1), 3.5 / 4),
    ],
)
def test_infinite_decision_values_are_ranked(metric, value):
    decisions = [-np.inf, 1, 1, np.inf]
    assert value_of(metric, y_true=[0, 0, 1, 1], decision=decisions) == pytest.approx(value)


@pytest.mark.parametrize("metric", ["mse", "rmse", "r2", "explained_variance"])
def test_a_score_that_overflows_is_a_failure_and_never_left_out_of_a_mean(metric):
    table = pd.DataFrame({"y_true": np.arange(12.0), "y_pred": [1e200, *range(11)]})
    table = table.assign(fold=np.arange(12) % 3, n_train=8, design_kind="rows")
    with doubted("failed: the score is infinite, or too large"):
        scores = et.score_predictions(table, metric)
    assert scores["value"].isna().tolist() == [True, False, False]
    with quietly():
        assert np.isnan(et.summarize_scores(scores)["estimate"][0])
    assert value_of("mae", y_true=[0, 0], y_pred=[1e200, 0]) == 5e199


@pytest.mark.parametrize("metric", ["balanced_accuracy", "f1_macro"])
def test_a_mean_over_classes_notes_the_class_that_a_fold_lacks(metric):
    y = np.repeat([0, 1, 2], [48, 48, 4])
    data = et.EvalSlice.from_arrays(np.minimum(y, 1)[:, None], y)
    folds = list(et.KFoldSplitter(10).iter_folds(data))
    scorer = et.CVScorer(LogisticRegression(), metric)
    predictions = scorer.predict(folds)
    lacks = [2 not in np.asarray(fold["test"].y) for fold in folds]
    for scores in (scorer.score(folds), et.score_predictions(predictions, metric)):
        assert (scores["note"] == "partial: the part lacks the class 2").tolist() == lacks
        assert (scores["value"][lacks] == 1).all()
        with doubted("metric_interval"):
            assert np.isnan(et.summarize_scores(scores)["estimate"][0])
    with quietly():
        pooled = et.metric_interval(predictions, metric)["estimate"][0]
    assert pooled == pytest.approx(2 / 3, abs=0.02)


def test_macro_precision_notes_a_class_that_was_never_predicted():
    table = pd.DataFrame({"site": list("aaabb"), "y_true": [0, 1, 2, 0, 1]})
    scores = et.score_predictions(table.assign(y_pred=[0, 1, 1, 0, 0]), "precision_macro")
    assert scores["value"].tolist() == [0.5, 0.25]
    assert scores["note"].tolist() == [
        "unpredicted: the model never predicted the class 2, whose precision counts as 0",
        "partial: the part lacks the class 2",
    ]


def test_a_row_that_is_pooled_several_times_counts_once():
    table = pd.DataFrame({"row": [0, 1, 2, 0], "seed": [0, 0, 1, 1], "y_true": 1})
    table = pd.concat([table, table.tail(2).assign(seed=2)]).assign(y_pred=lambda t: t["row"] % 2)
    scores = et.score_predictions(table, "accuracy", by=[])
    assert scores[["value", "n_scored"]].iloc[0].tolist() == pytest.approx([1 / 3, 3])
    with doubted("no sample_weight argument"):
        assert np.isnan(et.score_predictions(table, lambda y, p: p.mean(), by=[])["value"][0])
    weighted = lambda y, p, sample_weight: np.average(p, weights=sample_weight)  # noqa: E731
    assert et.score_predictions(table, weighted, by=[])["value"][0] == pytest.approx(1 / 3)


def test_a_metric_without_weights_is_refused_under_weight_col():
    df = frame(0)[1].assign(label=np.arange(40) % 2)
    with refused("'max_error' has no sample_weight"):
        check_routes(Positive, "max_error", df, weight_col="w")

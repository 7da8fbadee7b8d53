"""Scores of classes are at least as uncertain as a Poisson count of their mistakes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier

import eval_toolkit as et
from benchmarks.error_rates import hard_cases
from benchmarks.error_rates.search import scores as studies
from tests.helpers import close, doubted, folds_of, quietly, through_csv

OWN_LOSS = et.Metric(
    "own", lambda y, p: 0.0, "predict_proba", bounds=(0, 1), greater_is_better=False
)


def stratified(*class_sizes):
    y = np.repeat(range(len(class_sizes)), class_sizes)
    data = et.EvalSlice.from_arrays(np.zeros((len(y), 1)), y)
    return folds_of(et.StratifiedKFoldSplitter(), data)


def equal_scores(metric, value, class_sizes=(900, 100), **options):
    """The folds show no spread at all, so the floor is the whole interval."""
    scorer = et.CVScorer({str(value): DummyClassifier()}, metric, **options)
    return scorer.score(stratified(*class_sizes)).assign(value=value, note="")


@pytest.mark.parametrize(
    ("metric", "value", "shortfall", "cost"),
    [
        ("accuracy", 0.9, 0.1, 1 / 1000),
        ("accuracy", 0.7, 0.3, 0.3 / 100),
        ("zero_one_loss", 0.1, 0.1, 1 / 1000),
        ("recall", 0.2, 0.8, 1 / 100),
        ("recall", 1.0, 0.0, 1 / 100),
        ("specificity", 0.99, 0.01, 1 / 900),
        ("roc_auc", 0.8, 0.2 * 0.4**2, 0.5 / 100),
        ("roc_auc", 0.5, 0.5, 0.5 / 100),
        ("balanced_accuracy", 0.3, 0.5, 0.5 / 100),
        ("balanced_accuracy", 0.8, 0.2, 0.5 / 100),
        ("mcc", 0.4, 0.6, 1 / 100),
        ("brier", 0.09, 0.09, 0.09 / 100 * 0.64 / 0.9),
        ("neg_brier_score", -0.09, 0.09, 0.09 / 100 * 0.64 / 0.9),
        (OWN_LOSS, 0.09, 0.09, 0.09 / 100 * 0.64 / 0.9),
        ("oe_ratio", 1.2, 1.2, 1.2 / 100),
        (et.net_benefit(0.2), 0.02, 0.1, 1 / 1000),
    ],
)
def test_the_least_variance_is_the_shortfall_times_the_cost_of_a_mistake(
    metric, value, shortfall, cost
):
    scores = equal_scores(metric, value)
    for table in (scores, through_csv(scores)):
        close(et.summarize_scores(table), se=np.sqrt(cost * (shortfall + 2 * cost)), df=999)


def test_scores_of_hand_made_predictions_have_the_floor_too():
    y = (np.arange(1000) < 100).astype(int)
    table = pd.DataFrame({"fold": np.arange(1000) % 5, "y_true": y, "y_pred": 0, "n_train": 800})
    scores = et.score_predictions(table.assign(design_kind="rows"), "accuracy")
    close(et.summarize_scores(scores), se=np.sqrt(0.102 / 1000))


def test_a_common_positive_class_counts_its_own_rows():
    expected = et.summarize_scores(equal_scores("specificity", 0.99))["se"][0]
    close(et.summarize_scores(equal_scores("recall", 0.99, pos_label=0)), se=expected)
    close(et.summarize_scores(equal_scores("recall", 0.99, (100, 900))), se=expected)


def test_the_rarest_class_decides_a_mean_over_classes():
    cost = 1 / 3 / 20  # One of its rows moves the mean of three recalls by this much.
    result = et.summarize_scores(equal_scores("balanced_accuracy", 0.9, (500, 480, 20)))
    close(result, se=np.sqrt(cost * (0.1 + 2 * cost)))


def test_a_model_that_never_finds_an_event_may_still_find_some():
    result = et.summarize_scores(equal_scores("recall", 0.0))
    close(result, estimate=0, low=0)
    assert 0.15 < result["high"][0] < 0.25


@pytest.mark.parametrize(
    ("a", "b", "shortfall"), [(0.8, 0.8, 0.02), (0.8, 0.7, 0.1), (0.1, 0.0, 0.9), (0.0, 0.1, 0.9)]
)
def test_a_difference_counts_the_mistakes_that_the_models_cannot_share(a, b, shortfall):
    scores = pd.concat([equal_scores("recall", a), equal_scores("recall", b).assign(model="b")])
    result = et.compare_models(scores, str(a), "b")
    close(result, difference=a - b, se=np.sqrt(shortfall / 100))


def test_the_best_of_many_has_the_floor_too():
    scores = pd.concat([equal_scores("accuracy", 0.9), equal_scores("accuracy", 0.5)])
    close(et.summarize_best(scores), low=et.summarize_scores(scores)["low"].max())


def test_small_whole_numbers_are_no_classes_for_a_regression():
    scores = equal_scores("mae", 0, (900, 60, 40)).assign(value=[0.2, 0.21, 0.2, 0.21, 0.2])
    close(et.summarize_scores(scores), df=4)


def test_a_wide_spread_is_left_as_it_is():
    values = np.array([0.6, 0.95, 0.7, 0.9, 0.8])
    result = et.summarize_scores(equal_scores("accuracy", 0).assign(value=values))
    close(result, se=values.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4), df=4)


def test_folds_without_a_score_count_when_the_events_are_counted():
    y = np.random.RandomState(0).permutation(200) < 4
    data = et.EvalSlice.from_arrays(y[:, None] + np.arange(200)[:, None] / 999, y)
    with quietly():
        scorer = et.CVScorer(LinearDiscriminantAnalysis(), "roc_auc")
        scores = scorer.score(folds_of(et.KFoldSplitter(10, n_repeats=3), data))
    with doubted("Undefined scores"):
        close(et.summarize_scores(scores), estimate=1, se=np.sqrt(2) * 0.5 / 4)


def test_the_f1_of_a_model_that_seldom_predicts_the_rare_class_is_covered():
    """The corrected resampled t interval alone covers about 80% here."""
    setting = "f1", 1300, 0.7, 0.2, hard_cases.k_fold(10, 3)
    with quietly():
        (cells,) = hard_cases.fitted(
            np.random.RandomState(0), 150, studies.summarize, *setting
        ).values()
    assert float(cells["covers"]) > 92
    assert cells["warns"] == "0"


def test_a_pilot_whose_floor_meets_the_goal_needs_no_more_sources():
    row = np.arange(800)
    data = et.EvalSlice.from_arrays(np.zeros((800, 1)), (row % 4 == 0) * 1, source=row // 100)
    folds = et.SourceDisjointKFoldSplitter(k=None).iter_folds(data)
    pilot = et.summarize_scores(et.CVScorer(DummyClassifier(), "accuracy").score(folds))
    goal = 1.001 * (pilot["high"] - pilot["low"])[0] / 2
    assert et.required_size(pilot, half_width=goal)["typical"][0] == 8

"""An interval from scores holds or is withheld, and the remedy in each warning gives one."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier

import eval_toolkit as et
from eval_toolkit.inference.steps import STEPS
from eval_toolkit.stats.estimates import autocorrelation_p_value
from tests.helpers import close, doubted, folds_of, quietly, scores_of, through_csv

AUC = et.Metric("score", lambda y, p: 0.0, bounds=(0, 1), greater_is_better=True)
EACH = et.SourceDisjointKFoldSplitter(k=None)


def labelled(n, n_positive, n_features=2, n_sources=5):
    """With `n_positive=None` the label is a number."""
    random = np.random.RandomState(0)
    y = random.randn(n) if n_positive is None else random.permutation(n) < n_positive
    X = random.randn(n, n_features) + y[:, None]
    return et.EvalSlice.from_arrays(X, y, source=np.arange(n) % n_sources, t=np.arange(n))


def has_interval(result):
    return (result["low"] < result["high"]).all()


def test_at_most_eight_rules_are_our_own():
    assert len([step.key for step in STEPS.values() if step.ours]) <= 8


def five_sources():
    y = [1.0, 2, 3, 2, 4, 6, 1, 5, 9, 4, 4, 7, 0, 3, 12.0]
    data = et.EvalSlice.from_arrays(np.zeros((15, 1)), np.array(y) + 0.5, source=np.arange(15) // 3)
    return folds_of(EACH, data)


def test_leave_two_out_reference_values():
    scorer = et.CVScorer(DummyRegressor(), "mae")
    close(et.summarize_scores(scorer.score(five_sources())).round(4), estimate=2.5, se=0.8936)
    scores = scorer.score(et.leave_two_out(five_sources()))
    for table in (scores, through_csv(scores.sample(frac=1, random_state=0))):
        for function in (et.summarize_scores, et.source_interval):
            close(function(table).round(4), estimate=2.5, se=0.5957, df=4, n=5)


@pytest.mark.parametrize("n_seeds", [0, 2])
def test_the_jackknife_is_that_of_the_whole_study_without_each_source(n_seeds):
    data = labelled(60, None, n_features=25, n_sources=6)
    X, y, source = np.asarray(data.X), np.asarray(data.y), np.arange(60) % 6
    folds = folds_of(EACH, data)
    if n_seeds:
        inner = et.RandomRatioSplitter(0.9, n_repeats=n_seeds)
        folds = [refined for fold in folds for refined in fold.refine("train", inner)]
    scorer = et.CVScorer({"a": Ridge(0.01), "b": DummyRegressor()}, "mae")
    scores = scorer.score(et.leave_two_out(folds), parts="test")
    result = et.compare_models(scores, "a", "b")
    plain = et.compare_models(scorer.score(folds), "a", "b", corrected=False)
    close(result, difference=plain["difference"][0], df=5)
    assert result["se"][0] >= plain["se"][0]
    assert "jackknife" in et.summarize_scores(scores)["method"][0]

    def gap(held_out, dropped):
        train, test = ~np.isin(source, [held_out, dropped]), source == held_out
        errors = Ridge(0.01).fit(X[train], y[train]).predict(X[test]) - y[test]
        return np.abs(errors).mean() - np.abs(y[train].mean() - y[test]).mean()

    if not n_seeds:
        theta = [np.mean([gap(k, j) for k in range(6) if k != j]) for j in range(6)]
        assert np.sqrt(5 * np.var(theta)) > plain["se"][0]
        close(result, se=np.sqrt(5 * np.var(theta)))


def test_a_model_that_crashed_on_some_sources_gets_no_estimate():
    def fragile(fold, seed):
        if fold.tags["held_out"] > 2:
            raise MemoryError
        return Ridge().fit(fold["train"].X, fold["train"].y)

    scorer = et.CVScorer({"fragile": fragile, "twin": Ridge()}, "mae", on_error="record")
    with quietly():
        scores = scorer.score(folds_of(EACH, labelled(100, None)))
    with doubted("model='fragile'.* has no estimate.*MemoryError"):
        assert et.summarize_scores(scores)["estimate"].isna().tolist() == [True, False]
    with doubted("no estimate"):
        close(et.compare_models(scores, "twin", "fragile"), difference=np.nan, p_value=np.nan)
    assert has_interval(et.summarize_scores(scores[scores["held_out"] <= 2]))


def test_random_folds_that_lack_a_rare_class_do_not_flatter_a_mean_over_classes():
    y = np.repeat([0, 1, 2], [100, 100, 4])
    data = et.EvalSlice.from_arrays(np.minimum(y, 1)[:, None], y, source=np.arange(204) % 10)
    scorer = et.CVScorer(LogisticRegression(), "balanced_accuracy")
    folds = folds_of(et.KFoldSplitter(10), data)
    with doubted("no estimate.*lack a class.*metric_interval"):
        close(et.summarize_scores(scorer.score(folds)), estimate=np.nan)
    close(et.metric_interval(scorer.predict(folds), "balanced_accuracy"), estimate=2 / 3)
    scores = scorer.score(folds_of(et.KFoldSplitter(3, n_repeats=4), data))
    with doubted("Undefined scores"):
        close(et.summarize_scores(scores), estimate=2 / 3)
    close(et.summarize_scores(scorer.score(EACH.iter_folds(data))), estimate=0.6 + 0.4 * 2 / 3)


@pytest.mark.parametrize(
    ("data", "model", "metric", "k", "message"),
    [
        (labelled(40, None), Ridge(), "r2", 20, "no estimate.*R²"),
        (labelled(200, 19), LogisticRegression(), "oe_ratio", 4, "19 rows.*With under 20"),
        (labelled(200, 20), RidgeClassifier(200), "precision_macro", 4, "never predicted"),
    ],
)
def test_where_scores_show_too_little_the_predictions_give_the_interval(
    data, model, metric, k, message
):
    folds, scorer = folds_of(et.KFoldSplitter(k), data), et.CVScorer(model, metric)
    scores = scorer.score(folds)
    with doubted(f"{message}.*metric_interval"):
        close(et.summarize_scores(scores), low=np.nan)
    assert has_interval(et.metric_interval(scorer.predict(folds), metric))


def test_sources_that_each_have_one_class_are_not_short_of_events():
    source = np.arange(60) // 5
    data = et.EvalSlice.from_arrays(np.zeros((60, 1)), source % 2, source=source)
    assert has_interval(et.summarize_scores(scores_of(folds_of(EACH, data), np.arange(12) / 12)))


def test_as_many_features_as_rows_take_leave_two_out():
    data, scorer = labelled(60, None, n_features=40), et.CVScorer(Ridge(), "mae")
    by_rows, by_source = folds_of(et.KFoldSplitter(), data), folds_of(EACH, data)
    for folds in (by_rows, by_source):
        with doubted("as many features as training rows.*leave_two_out"):
            close(et.summarize_scores(scorer.score(folds)), low=np.nan)
    assert has_interval(et.summarize_scores(scorer.score(et.leave_two_out(by_source))))
    assert has_interval(et.metric_interval(scorer.predict(et.leave_two_out(by_rows)), "mae"))


def test_subsampling_train_leaves_the_correction_as_it_was():
    folds = et.match_budget(et.KFoldSplitter(5).iter_folds(labelled(1000, None)), n=80)
    values = np.array([0.7, 0.8, 0.75, 0.72, 0.78])
    close(et.summarize_scores(scores_of(folds, values)), se=values.std(ddof=1) * np.sqrt(0.45))


def test_hold_outs_that_keep_choosing_the_same_sources_still_cover():
    """Five sources have a 14th row, and six make a fifth only if those are nearly all in."""
    source = np.arange(408) * 31 // 408
    data = et.EvalSlice.from_arrays(np.zeros((408, 1)), np.zeros(408), source=source)
    folds = folds_of(et.SourceDisjointRatioSplitter(n_repeats=10), data)
    effects = np.random.RandomState(0).randn(200, 31)[:, source]
    values = np.column_stack([effects[:, fold["test"].rows].mean(axis=1) for fold in folds])
    trials = scores_of(folds, 0.0).iloc[np.tile(range(10), 200)]
    result = et.summarize_scores(trials.assign(value=values.ravel(), model=np.arange(2000) // 10))
    assert np.mean((result["low"] < 0) & (result["high"] > 0)) > 0.9


def test_pairs_get_an_interval_only_if_their_test_sets_share_no_member():
    random = np.random.RandomState(0)
    members = {name: random.randint(40, size=900) for name in "ab"}
    data = et.EvalSlice.from_arrays(random.randn(900, 1), random.randn(900), **members)
    both, one = (folds_of(et.PairSplitter(["a", "b"], new=new), data) for new in ("both", "one"))
    scorer = et.CVScorer(Ridge(), "mae")
    scores = scorer.score(both)
    close(et.summarize_scores(scores), se=scores["value"].std() * np.sqrt(1 / 5 + 1 / 4))
    with doubted("share sources.*metric_interval"):
        close(et.summarize_scores(scorer.score(one)), low=np.nan)
    assert has_interval(et.metric_interval(scorer.predict(one), "mae"))

    crossed = et.CrossedSplitter(*(et.SourceDisjointKFoldSplitter(name, 3) for name in "ab"))
    result = et.summarize_scores(scorer.score(folds_of(crossed, data)))
    assert result["claim"][0] == "a new 'a' and a new 'b'"


def autoregressive(rho, n_series, length):
    series = np.random.RandomState(0).randn(length, n_series)
    for t in range(1, length):
        series[t] = rho * series[t - 1] + np.sqrt(1 - rho**2) * series[t]
    return series.T


@pytest.mark.parametrize("length", [6, 12, 40])
def test_the_test_of_drift_holds_its_level(length):
    p_values = [autocorrelation_p_value(x, 0.5) for x in autoregressive(0.5, 4000, length)]
    assert np.mean(np.less(p_values, 0.01)) == pytest.approx(0.01, abs=0.006)


def test_the_test_of_drift_agrees_with_the_autocorrelation_of_the_innovations():
    (series,) = autoregressive(0.7, 1, 400)
    innovations = series[1:] - 0.5 * series[:-1]
    z = -np.corrcoef(innovations[1:], innovations[:-1])[0, 1] * np.sqrt(400)
    assert stats.norm.ppf(autocorrelation_p_value(series, 0.5)) == pytest.approx(z, rel=0.03)


def of_periods(series):
    n_series, length = series.shape
    codes = {
        "model": np.arange(n_series).repeat(length),
        "cutoff": np.tile(range(length), n_series),
    }
    with quietly():
        return et.summarize_scores(pd.DataFrame({**codes, "value": series.ravel()}))


def test_a_series_that_seems_to_drift_counts_as_fewer_periods():
    series = np.array([0, 1, 3, 2, 4, 4, 2, 1, 0, -2, -1, 0, 2, 3, 2, 1, 0, -1, 1, 1.0])
    centred = series - series.mean()
    lag_one = centred[1:] @ centred[:-1] / (centred @ centred)
    rho = lag_one + (1 + 4 * lag_one) / 20
    df = max(20 * (1 - rho) / (1 + rho), 2) - 1
    result = of_periods(series[None])
    close(result, se=series.std() / np.sqrt(df), df=df)
    assert "drift" in result["method"][0]


def test_a_strong_drift_is_covered_nine_times_in_ten_and_a_calm_series_is_left_as_it_is():
    drifting = of_periods(autoregressive(0.8, 300, 24)).dropna(subset="low")
    assert np.mean((drifting["low"] < 0) & (drifting["high"] > 0)) > 0.89
    assert of_periods(autoregressive(0, 100, 24))["method"].str.contains("drift").mean() < 0.05


def test_scores_that_wander_get_an_interval_from_longer_periods():
    (y,) = autoregressive(0.97, 1, 1300)
    data = et.EvalSlice.from_arrays(np.zeros((1300, 1)), y + 9, t=np.arange(1300))
    scorer = et.CVScorer(DummyRegressor(strategy="constant", constant=0), "mae")
    short, long = (
        scorer.score(
            et.RollingOriginSplitter("t", test_length=n, initial=1000, horizon=0).iter_folds(data)
        )
        for n in (4, 40)
    )
    with doubted("drift.*longer periods"):
        close(et.summarize_scores(short), low=np.nan)
    assert has_interval(et.summarize_scores(long))


def test_fewer_stratified_folds_define_the_metric_on_each():
    data, scorer = labelled(200, 6), et.CVScorer(LogisticRegression(), "roc_auc")
    with quietly():
        scores = scorer.score(folds_of(et.KFoldSplitter(10), data))
    with doubted("Undefined scores.*fewer folds, stratified"):
        assert et.summarize_scores(scores)["n_undefined"][0] >= 4
    scores = scorer.score(folds_of(et.StratifiedKFoldSplitter(3), data))
    close(et.summarize_scores(scores), n=3, n_undefined=0)


def test_a_metric_that_one_test_set_defines_needs_stratified_folds():
    y = np.arange(60) < 6
    data = et.EvalSlice.from_arrays(
        np.random.RandomState(0).randn(60, 1), y, source=np.arange(60) // 20
    )
    folds, scorer = folds_of(EACH, data), et.CVScorer(DummyClassifier(), "recall")
    with quietly():
        scores = scorer.score(folds)
    with doubted("fewer than two test sets.*stratified"):
        close(et.summarize_scores(scores), estimate=np.nan)
    assert has_interval(
        et.summarize_scores(scorer.score(folds_of(et.StratifiedKFoldSplitter(3), data)))
    )


def test_a_class_that_is_never_predicted_leaves_macro_f1_its_interval():
    folds = folds_of(et.KFoldSplitter(4), labelled(200, 20))
    models = {"dull": RidgeClassifier(200), "keen": RidgeClassifier(class_weight="balanced")}
    with doubted("never predicted.*'f1_macro'"):
        scores = et.CVScorer(models, "precision_macro").score(folds)
        close(et.compare_models(scores, "keen", "dull"), low=np.nan)
    scores = et.CVScorer(models, "f1_macro").score(folds)
    assert has_interval(et.compare_models(scores, "keen", "dull"))


def test_folds_inside_several_sources_are_summarised_by_source():
    outer = folds_of(EACH, labelled(200, None))
    inside = [inner for fold in outer for inner in fold.inside("test", et.KFoldSplitter(4))]
    scores = et.CVScorer(Ridge(), "mae").score(inside)
    with doubted("inside several.*by="):
        close(et.summarize_scores(scores), low=np.nan)
    assert has_interval(et.summarize_scores(scores, by="held_out"))


def test_equal_scores_of_crossed_folds_give_no_interval():
    periods = et.RollingOriginSplitter("t", test_length=20, initial=40, horizon=0)
    folds = folds_of(et.CrossedSplitter(EACH, periods), labelled(100, None))
    with doubted("all equal"):
        close(et.summarize_scores(scores_of(folds, 0.5, AUC)), estimate=0.5, low=np.nan)


def test_wild_scores_get_no_absurd_interval():
    folds = folds_of(EACH, labelled(100, None))
    scores = et.CVScorer(Ridge(), "mae").score(folds)
    result = et.summarize_scores(scores.assign(value=[1, 1, 1, 1, 96]))
    close(result, low=20 * np.exp(-stats.t.ppf(0.975, 4) * 19 * 1.5 / 20), high=20 * np.e**2)
    result = et.summarize_scores(scores_of(folds, [1, 1, 1, 1, 0.98], AUC))
    close(result, low=1 - 0.004 * np.e**2)
    with doubted("too large"):
        close(et.summarize_scores(scores.assign(value=[1, 1, 1, 1, 1e200])), low=np.nan)


def test_periods_get_an_interval_once_they_are_disjoint_or_from_the_predictions():
    data, scorer = labelled(400, None), et.CVScorer({"a": Ridge(), "b": Ridge(99)}, "mae")

    def rolling(step):
        splitter = et.RollingOriginSplitter("t", test_length=25, step=step, initial=99, horizon=0)
        return scorer.score(folds_of(splitter, data))

    with doubted("overlap.*step of at least test_length"):
        close(et.summarize_scores(rolling(10)), low=np.nan)
    scores = rolling(25)
    assert has_interval(et.summarize_scores(scores))
    with doubted("design 'time'.*summarize_scores"):
        close(et.cv_interval(scores), low=np.nan)

    with doubted("luck lasts.*earlier periods"):
        winner = et.summarize_best(scores[scores["fold"] < 6])["model"][0]
    later = scores[(scores["fold"] >= 6) & (scores["model"] == winner)]
    assert has_interval(et.summarize_scores(later))

    one = folds_of(et.TimeRatioSplitter("t", horizon=0), data)
    with doubted("same held-out.*metric_interval"):
        close(et.summarize_scores(scorer.score(one)), low=np.nan)
    assert has_interval(et.metric_interval(scorer.predict(one), "mae"))


def test_more_scores_let_a_test_reject():
    comparator = et.DistributionComparator("mannwhitney")
    sides = pd.DataFrame({"side": list("ab") * 5, "value": np.arange(10) + [0, 50] * 5})
    with doubted("Use more folds"):
        comparator.compare_groups(sides[:6], "side")
    assert not comparator.compare_groups(sides, "side")["similar"][0]
    with doubted("Use more scores"):
        comparator.compare([1, 2, 3], [7, 8, 9])
    assert comparator.compare([1, 2, 3, 4], [6, 7, 8, 9]).similar is False
    with doubted("at least 19"):
        et.resplit_test(99, range(18))
    assert et.resplit_test(99, range(19)).p_value == 0.05

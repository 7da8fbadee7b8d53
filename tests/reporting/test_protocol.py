import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

import eval_toolkit as et
from eval_toolkit.plots import plot_forest
from tests.helpers import quietly, refused, study, study_frame, table, through_csv

SAVED = {
    version: json.loads(
        (Path(__file__).parents[1] / "data" / f"results-{version}.json").read_text()
    )
    for version in ("0.2.0", "0.3.0")
}
SCORER = et.CVScorer({"logistic": LogisticRegression(), "bayes": GaussianNB()}, "roc_auc")


def states(text, *facts):
    assert not [fact for fact in facts if fact not in text], text
    assert "\n" not in text
    assert "{" not in text


@pytest.fixture(scope="module")
def hospitals():
    """Fourteen sites, three of which have no deaths and so no AUC."""
    random = np.random.RandomState(0)
    frame = pd.DataFrame(
        {"x": random.randn(700), "z": random.randn(700), "site": np.arange(700) % 14}
    )
    frame["died"] = ((frame["x"] + random.randn(700) > 1) & (frame["site"] > 2)).astype(int)
    frame["sex"] = random.choice(["f", "m"], 700)
    return et.EvalSlice(frame, label_col="died", feature_cols=["x", "z"])


@pytest.fixture(scope="module")
def by_site(hospitals):
    folds = list(et.SourceDisjointKFoldSplitter("site", k=None).iter_folds(hospitals))
    predictions = SCORER.predict(folds)
    with quietly():
        return folds, et.score_predictions(predictions, "roc_auc"), predictions


@pytest.fixture(scope="module")
def at_random(hospitals):
    folds = list(et.StratifiedKFoldSplitter(3, n_repeats=2).iter_folds(hospitals))
    predictions = SCORER.predict(folds, keep=["sex"])
    return folds, et.score_predictions(predictions, "roc_auc"), predictions


def test_it_gives_the_size_of_the_study_and_the_sources_that_were_really_scored(hospitals, by_site):
    folds, scores, _ = by_site
    with quietly():
        summary = et.summarize_scores(scores, level=0.9)
    text = et.describe_protocol(folds=iter(folds), summary=summary)
    states(
        text,
        "We used leave-one-source-out cross-validation on 700 rows from 14 sources (column 'site')",
        f"{hospitals.y.sum()} ({100 * hospitals.y.mean():.3g}%) had died = 1",
        "The test sets had 50 rows and the training sets had 650 rows.",
        "11 of the 14 sources",
        "For ROC AUC, the 90% confidence intervals came from a t interval over sources",
        f"eval_toolkit {et.__version__}.",
    )
    assert et.describe_protocol(folds, through_csv(summary, dtype=str)) == text


def test_it_says_which_metric_got_which_interval_and_how_the_sites_were_pooled(by_site):
    folds, _, predictions = by_site
    own = et.Metric("squared", lambda y, predicted: np.mean(y == predicted) ** 2)
    with quietly():
        sites = et.metric_interval(predictions, ["roc_auc", "oe_ratio", "accuracy"], by="held_out")
        pooled, unsmoothed = et.pool_sources(sites), et.pool_sources(sites, smooth=False)
        resampled = et.metric_interval(predictions.query("held_out == 5"), own, n_resamples=50)
    states(
        et.describe_protocol(folds, [sites, pooled, resampled]),
        "We could compute ROC AUC for 11 of the 14 sources.",
        "For the separate sources, each estimate rests on 50 rows",
        "came from DeLong's standard error (DeLong et al. 1988), on the logit scale.",
        "For O/E ratio, they came from the delete-one jackknife, on the log scale.",
        "For accuracy, they came from Wilson's",
        "For the meta-analysis, each estimate of ROC AUC rests on 11 of the 14",
        "modified Knapp–Hartung method",
        "one common variance",
        "For squared, the 95% confidence intervals came from a bootstrap standard error from 50",
    )
    assert "common variance" not in et.describe_protocol(folds, unsmoothed)


def test_it_describes_comparisons(at_random):
    folds, scores, predictions = at_random
    results = [
        et.compare_models(scores, "logistic", "bayes", margin=0.01),
        et.rank_models(scores),
        et.summarize_best(scores),
        et.metric_interval(predictions, "roc_auc", baseline="bayes"),
        et.metric_interval(predictions, "roc_auc", by="sex", reference="f"),
    ]
    states(
        et.describe_protocol(folds, results),
        "3-fold cross-validation repeated 2 times (stratified by the label; seed 0) on 700 rows.",
        "For the paired differences between models ('logistic' minus 'bayes'), each",
        "came from the corrected resampled t",
        "For the ranking of the models, each",
        "Benavoli",
        "Holm's",
        "the best of 2",
        "ROC AUC within each fit",
        "between the subgroups of 'sex' ('m' minus 'f')",
        "Newcombe 1998",
    )


def test_a_result_of_other_folds_is_refused(by_site, at_random):
    summary = et.summarize_scores(at_random[1])
    with refused("summary is of folds with the design 'rows', but .* is 'sources'"):
        et.describe_protocol(by_site[0], summary)
    with refused(r"summary\[0\] rests on 6 test sets, but these folds have only 3"):
        et.describe_protocol(at_random[0][:3], [summary])
    with refused("must be a result"):
        et.describe_protocol(at_random[0], at_random[1])
    with refused("Pass a result second"):
        et.describe_protocol(summary)
    with refused("nothing to describe"):
        et.describe_protocol(None, [])


@pytest.mark.parametrize("splitter", [et.KFoldSplitter(10), et.StratifiedKFoldSplitter(3, seed=9)])
def test_a_result_of_another_run_of_the_same_design_is_refused(hospitals, at_random, splitter):
    _, scores, predictions = at_random
    results = [
        et.summarize_scores(scores.query("repeat == 0")),
        et.compare_models(scores.query("repeat == 0"), "logistic", "bayes"),
        et.metric_interval(predictions, "brier"),
    ]
    for result in results:
        with refused("summary was scored on a test set that none of these folds has"):
            et.describe_protocol(splitter.iter_folds(hospitals), through_csv(result))


def test_a_metrics_name_changes_no_sentence(at_random):
    folds, _, predictions = at_random
    texts = [
        et.describe_protocol(
            folds,
            [
                et.metric_interval(predictions, metrics),
                et.summarize_scores(et.score_predictions(predictions, metrics)),
            ],
        )
        for metrics in ("roc_auc", {"AUROC": "roc_auc"}, {"brier": "roc_auc"})
    ]
    assert len(set(texts)) == 1
    states(texts[0], "ROC AUC within each fit")


def test_it_says_how_tuning_was_nested(hospitals, by_site, at_random):
    models = {
        "tuned": GridSearchCV(LogisticRegression(), {"fit_intercept": [True, False]}, cv=3),
        "boosted": HistGradientBoostingClassifier(max_iter=3, early_stopping=True),
        "plain": GaussianNB(),
    }
    scorer, by_source = et.CVScorer(models, "brier"), by_site[0][:5]
    with quietly():
        of_sources = et.metric_interval(scorer.predict(by_source), "brier")
    text = et.describe_protocol(by_source, through_csv(of_sources))
    states(
        text,
        "For 'tuned', tuning was nested: within each training set, "
        "it used 3 inner folds of whole sources.",
    )
    assert "'plain'" not in text
    states(
        et.describe_protocol(None, et.summarize_scores(scorer.score(at_random[0]))),
        "GridSearchCV used its own inner folds",
        "For 'boosted', training was stopped early on random rows of the training set.",
    )


def test_the_extra_folds_of_leave_two_out_get_a_sentence_and_change_no_count(hospitals):
    folds = list(et.SourceDisjointKFoldSplitter("site", k=5, n_repeats=2).iter_folds(hospitals))
    extra = (
        "Another 20 fits each left out two test sets. They served only to measure how much the "
        "fits depend on each other. "
    )
    text = et.describe_protocol(et.leave_two_out(folds))
    states(text, "5-fold cross-validation over whole sources repeated 2 times (seed 0)", extra)
    assert text.replace(extra, "") == et.describe_protocol(folds)


def test_it_describes_last_events_and_pairs():
    states(
        et.describe_protocol(
            et.LastEventsSplitter("source", "time", 2, n_val=1).iter_folds(study())
        ),
        "For 9 sources with enough rows, the test set held the last 2 rows by 'time', and the",
        "The training set could hold other sources' later rows.",
    )
    last, new = et.LastEventsSplitter("source", "time"), et.SourceDisjointKFoldSplitter("half", k=2)
    crossed = et.CrossedSplitter(last, new).iter_folds(
        study(study_frame().assign(half=[0, 1] * 60))
    )
    states(et.describe_protocol(crossed), "the last events of 9 sources, crossed with each source")
    a, b = np.indices((9, 9)).reshape(2, -1)
    states(
        et.describe_protocol(et.PairSplitter(["a", "b"], 3, new="one").iter_folds(table(a=a, b=b))),
        "3-fold cross-validation over the members of pairs (seed 0) on 81 rows from 9 members",
        "Each test pair had exactly one member in the held-out group",
    )


def test_it_says_how_many_folds_of_pairs_were_scored_and_that_their_seeds_count_once():
    data = study(study_frame().assign(a=np.arange(120) % 11, b=np.arange(120) % 12))
    folds = et.PairSplitter(["a", "b"], 3, new="one").iter_folds(data)
    folds = [fold.tagged(seed=seed) for fold in folds for seed in (1, 2)]
    with quietly():
        summary = et.summarize_scores(et.CVScorer(GaussianNB(), "brier").score(folds[:4]))
    states(et.describe_protocol(folds, summary), "2 of the 3 test sets", "averaged first")


@pytest.mark.parametrize("positive", ["N", "Y"])
def test_it_names_the_class_of_the_events(positive):
    frame = study_frame().assign(immune=list("NYY") * 40)
    data = et.EvalSlice(frame, label_col="immune", feature_cols=["x"])
    folds = list(et.StratifiedKFoldSplitter(3).iter_folds(data))
    result = et.metric_interval(SCORER.predict(folds), "brier", pos_label=positive)
    events = f"with {(frame['immune'] == positive).sum()} events"
    states(et.describe_protocol(folds, result), f"{events} (class {positive})")


def test_it_counts_the_fits_that_were_left_out(by_site):
    folds, _, predictions = by_site
    with quietly():
        result = et.metric_interval(predictions, ["roc_auc", "brier"])
    text = et.describe_protocol(folds, result)
    states(text, "at most 700 rows in 14 clusters (the sources)", "ROC AUC in 3 of the fits")
    assert "rests on" not in text
    assert "left out" not in et.describe_protocol(folds, result.query("metric == 'brier'"))


def test_it_gives_the_goal_and_the_size_of_a_planned_study(by_site):
    folds, _, predictions = by_site
    with quietly():
        pilot = et.metric_interval(predictions, "brier", baseline="bayes")
        sizes = et.required_size(pilot, difference=0.0002, power=0.9)
        width = et.describe_protocol(None, et.required_size(pilot, half_width=0.0001))
    numbers = f"about {sizes['typical'][0]:,} sources", f"it needs {sizes['safe'][0]:,}."
    goal = (
        "a difference of 0.0002 in Brier score with 90% power in a two-sided test at the 5% level"
    )
    states(et.describe_protocol(folds, sizes), goal, *numbers)
    states(et.describe_protocol(folds, through_csv(sizes)), "the planned precision", *numbers)
    states(width, "95% confidence interval of ±0.0001 for Brier score")


def test_what_several_results_share_is_said_once_and_no_departure_is_lost(at_random):
    folds, scores, predictions = at_random
    results = [
        et.summarize_scores(scores),
        et.metric_interval(predictions, "roc_auc"),
        et.metric_interval(predictions, "roc_auc", by="sex"),
        et.metric_interval(predictions, "roc_auc", baseline="bayes"),
    ]
    text = et.describe_protocol(folds, results)
    assert len(sentences := text.split(". ")) == len(set(sentences))
    states(
        text,
        "For the scores of the folds, each",
        "For the held-out predictions, each",
        "For the subgroups of 'sex', each",
        "The intervals were made in the same way.",
        "The following applies to several of these results.",
    )
    alone = " ".join(et.describe_protocol(folds, result) for result in results).split(". ")
    departures = {s for s in alone if "toolkit's own" in s or "Student's t" in s}
    assert len(departures) > 1
    assert departures <= set(sentences)
    twice = et.describe_protocol(folds, [results[0], results[0]])
    assert twice.count("Nadeau") == 1


def test_a_benchmark_needs_no_folds():
    random = np.random.RandomState(0)
    items = pd.DataFrame({"model": np.repeat(["a", "b"], 60), "item": np.tile(np.arange(60), 2)})
    items = items.assign(passage=items["item"] // 3, value=random.rand(120))
    ranked = et.summarize_items(items, cluster="passage", greater_is_better=True)
    paired = et.summarize_items(items, baseline="a")
    states(
        et.describe_protocol(None, [ranked, paired, et.required_size(paired, difference=0.1)]),
        "60 items in 20 clusters",
        "The 95% confidence intervals came from the leave-one-cluster-out jackknife",
        "samples of an item were averaged first",
        "intervals for the ranks",
        "paired differences between models ('b' minus 'a')",
    )


def test_it_describes_bootstrap_validation(hospitals):
    folds = list(et.BootstrapSplitter(10).iter_folds(hospitals))
    scorer = et.CVScorer(LogisticRegression(), "roc_auc")
    apparent = scorer.predict([et.Fold({"train": hospitals})], parts="train")
    with quietly():
        result = et.correct_optimism(
            scorer.predict(folds, parts=["train", "test"]),
            apparent,
            ["roc_auc", "calibration_slope"],
        )
    states(
        et.describe_protocol(folds, result),
        "We used 10 bootstrap resamples (seed 0) on 700 rows.",
        "apparent ROC AUC for optimism by the .632+ bootstrap",
        "apparent calibration slope by subtracting the mean optimism",
    )
    with quietly():
        in_bag = et.summarize_scores(scorer.score(folds, parts="train"), part="train")
    states(et.describe_protocol(folds, in_bag), "10 resamples")


def test_it_states_the_design_of_each_part_with_its_repeats_and_ratios():
    folds = et.match_budget(
        fold.tagged(seed=seed)
        for outer in et.SourceDisjointKFoldSplitter(k=3).iter_folds(study())
        for seed in (1, 2)
        for fold in outer.refine("train", et.StratifiedRatioSplitter(0.8, seed=seed))
    )
    summary = et.summarize_scores(et.CVScorer(LogisticRegression(), "f1").score(folds))
    states(
        et.describe_protocol(folds, summary),
        "3-fold cross-validation over whole sources",
        "from 9 sources",
        "For the validation data, we used 6 random splits with a training share of 80%",
        "seeds 1 and 2",
        "subsampled",
        "6 folds in all, over 2 values of 'seed'",
        "rests on 3 test sets",
        "averaged first",
    )
    sweep = (
        fold
        for ratio in (0.5, 0.8)
        for outer in et.StratifiedRatioSplitter(ratio, n_repeats=3).iter_folds(study())
        for fold in outer.inside("train", et.KFoldSplitter(4))
    )
    states(
        et.describe_protocol(sweep),
        "4-fold cross-validation",
        "inside the train part of 6 outer splits, with training shares of 50% and 80%.",
    )


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_it_gives_periods_and_claims_nothing_of_unknown_folds(zone):
    data = table(day=pd.date_range("2024-01-01", "2024-04-30", tz=zone))
    splitter = et.RollingOriginSplitter("day", test_length="P1M", initial="P2M", horizon="2D")
    folds = list(splitter.iter_folds(data))
    states(
        et.describe_protocol(folds),
        "2 periods of 'day', from 2024-03-01 to 2024-04-30",
        "labels that last 2D",
        "test sets had 30 to 31 rows",
    )
    assert "do not record" in et.describe_protocol([et.Fold(folds[0])])


def test_the_words_in_the_column_method_are_not_read_when_there_is_a_detail(at_random):
    folds, scores, _ = at_random
    summary = et.summarize_scores(scores)
    text = et.describe_protocol(folds, summary)
    assert et.describe_protocol(folds, summary.assign(method="DeLong")) == text
    later = json.loads(summary["interval_detail"][0]) | {"methods": ["corrected_t", "novel"]}
    assert "'novel'" in et.describe_protocol(
        folds, summary.assign(interval_detail=json.dumps(later))
    )


@pytest.mark.parametrize(("version", "name"), [(v, name) for v in SAVED for name in SAVED[v]])
def test_the_results_that_earlier_releases_saved_still_format_plot_and_describe(version, name):
    result = pd.DataFrame(SAVED[version][name]["data"], columns=SAVED[version][name]["columns"])
    text = et.describe_protocol(None, result)
    states(text, "came from" if "low" in result else "leading", "do not record which version")
    names_its_method = version == "0.3.0" or "method" in result or "tau" in result
    assert not names_its_method or "a method that the results do not record" not in text
    laid_out = et.format_scores(result)
    assert any(str(name).endswith("p_value") for name in laid_out) == ("p_value" in result)
    one = result[result["metric"] == result["metric"][0]] if "metric" in result else result
    assert len(plot_forest(one).get_yticklabels()) == len(one)


# Every key that version 0.3.0 could store.
KEYS_OF_0_3 = """
632_plus across_fits at_bound before_subsampling best best_logit bootstrap class_shares
clopper_pearson clusters constant_task corrected_t cosine cross_fitting crossed delong ece_bias
equal_tasks exact_binomial exact_high exact_low few_rows hall harrell holm holm_ranks item_clusters
item_t jackknife knapp_hartung margin mean_near_bound near_bound new_source new_source_reml newcombe
optimism_span out_of_bag out_of_bag_logit out_of_bag_root out_of_bag_sources paired_delong
periods_plain precision_bias rare_classes rarest_class reml satterthwaite shared_sources sign_test
skew_widened small_task smoothed sources_corrected sources_plain tpr_at_fpr unadjusted wilson
wilson_floor
"""


def test_every_step_that_the_last_release_stored_is_put_into_words():
    saved = pd.DataFrame(**SAVED["0.3.0"]["summarize_scores"])
    states(
        et.describe_protocol(None, saved),
        "a t interval over sources",
        "equal-weighted cosine interval",
        "Nadeau and Bengio's (2003) correction with sources counted in place of rows",
    )
    one_fit = et.describe_protocol(None, pd.DataFrame(**SAVED["0.3.0"]["one_fit"]))
    states(one_fit, "the order statistics of the negatives and Wilson's (1927) method. ")
    detail = json.loads(saved["interval_detail"][0]) | {"methods": KEYS_OF_0_3.split()}
    text = et.describe_protocol(None, saved.assign(interval_detail=json.dumps(detail)))
    assert not [key for key in KEYS_OF_0_3.split() if repr(key) in text]


@pytest.mark.parametrize(
    ("labels", "label_col", "fact"),
    [
        ({"y": [None, "no", "yes", "yes"] * 3}, "y", "Of these rows, 6 (50%) had y = 'yes'."),
        ({"y": list("abcc") * 3}, "y", "There were 3 classes of 3 to 6 rows."),
        ({"y": np.arange(12) / 7}, "y", "on 12 rows. The test set"),
        (
            {"died": [0, 0, 1] * 4, "days": range(12)},
            ["died", "days"],
            "4 (33.3%) had died = 1. The",
        ),
    ],
)
def test_it_counts_the_events_of_any_label_and_says_when_folds_are_missing(labels, label_col, fact):
    data = et.EvalSlice(pd.DataFrame(labels), label_col=label_col)
    first = next(et.KFoldSplitter(3).iter_folds(data))
    states(et.describe_protocol([first]), fact, "one fold of 3-fold cross-validation")


def test_it_describes_the_results_of_a_ratio_sweep():
    scores = pd.DataFrame({"ratio": [0.5] * 4 + [0.8] * 4, "value": [6, 7, 5, 9, 8, 8.5, 7, 9]})
    verdicts = et.DistributionComparator("welch").compare_groups(scores, between="ratio")
    text = et.describe_protocol(None, [verdicts, et.recommend_ratio(scores)])
    states(text, "compared by Welch's t test,", "The training share was chosen")

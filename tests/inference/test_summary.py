"""Every statistic reads the design."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import LeaveOneGroupOut

import eval_toolkit as et
from eval_toolkit.inference.sources import read_with_sources
from tests.helpers import close, doubted, quietly, refused, scores_of, through_csv

N = 240
DATA = et.EvalSlice.from_arrays(
    np.zeros((N, 1)),
    np.arange(N) % 2,
    source=np.arange(N) % 4,
    many=np.arange(N) % 20,
    t=np.arange(N) // 4,
    half=np.arange(N) // 7 % 2,
)
SHARE = et.Metric("share", lambda y, said: 0.0, greater_is_better=True, bounds=(0, 1))
FOUR, FIVE = [0.81, 0.71, 0.90, 0.77], [0.80, 0.82, 0.78, 0.75, 0.77]
EACH = et.SourceDisjointKFoldSplitter(k=None)


def folds(splitter):
    return list(splitter.iter_folds(DATA))


def forward(n):
    return et.RollingOriginSplitter("t", test_length=2, initial=60 - 2 * n, horizon=0)


def noise(n, seed=0):
    return np.random.RandomState(seed).normal(0.5, 0.05, n)


def against_zero(scores):
    return pd.concat([scores, scores.assign(model="zero", value=0.0)])


def mangled(scores):
    return through_csv(scores.sample(frac=1, random_state=0), dtype=str).iloc[:, ::-1]


@pytest.mark.parametrize("change", [lambda scores: scores, mangled])
def test_reference_values_hold_after_shuffling_and_saving(change):
    found = et.summarize_scores(change(scores_of(folds(EACH), FOUR)))
    close(found, low=0.603683, high=0.991317, n=4, claim="a new source")
    half = stats.t.ppf(0.975, 3) * np.std(FOUR, ddof=1) * np.sqrt(1 + 1 / 4 + 1 / 3)
    close(found, prediction_low=0.7975 - half, prediction_high=0.7975 + half)
    found = et.summarize_scores(change(scores_of(folds(forward(5)), FIVE)))
    close(found, estimate=0.784, low=0.533592, high=1.034408, claim="another period")
    found = et.summarize_scores(
        change(scores_of(folds(et.KFoldSplitter()), [0.82, 0.81, 0.83, 0.79, 0.85]))
    )
    close(found, low=0.778353, high=0.861647, n=5, claim="new rows like these")
    assert (
        " ".join(found)
        == "model metric estimate low high n method claim n_undefined se df interval_detail"
    )


@pytest.mark.parametrize("level", [0.5, 0.99])
def test_the_level_is_obeyed_everywhere(level):
    by_rows, by_source = scores_of(folds(et.KFoldSplitter(4)), FOUR), scores_of(folds(EACH), FOUR)
    high = 0.7975 + stats.t.ppf((1 + level) / 2, 3) * 0.0609018
    for scores, own in ((by_rows, et.cv_interval), (by_source, et.source_interval)):
        for function in (et.summarize_scores, own):
            close(function(scores, level=level), high=high)
        close(et.compare_models(against_zero(scores), "m", "zero", level=level), high=high)


def test_an_interval_stays_within_the_metrics_bounds():
    half = stats.t.ppf(0.975, 4) * 0.06 / (0.94 * 0.06)
    scores = scores_of(folds(et.KFoldSplitter()), [1, 1, 0.9, 1, 0.8], SHARE)
    for function in (et.summarize_scores, et.cv_interval):
        close(function(scores), low=1 - 0.06 * np.e**2, high=expit(logit(0.94) + half))
    close(et.source_interval(scores_of(folds(EACH), FOUR, SHARE)), prediction_high=1)
    close(et.compare_models(against_zero(scores), "m", "zero"), high=1)


def test_repeats_of_the_same_evidence_count_once():
    plain = scores_of(folds(et.KFoldSplitter(4)), FOUR)
    stacked = pd.concat([plain.assign(run=1), plain.assign(run=2)])
    nested = [inner for fold in folds(et.KFoldSplitter(4)) for inner in fold.refine("train", EACH)]
    nested = scores_of(nested, np.repeat(FOUR, 4) + np.tile([-0.01, 0.01], 8)).assign(n_train=180)
    for scores in (stacked, nested, plain.assign(n_rows_held_out=60)):
        close(et.cv_interval(scores), low=0.603683, n=4)
        close(et.compare_models(against_zero(scores), "m", "zero"), low=0.603683)


def test_subsampled_test_parts_are_still_their_sources():
    seeded = [fold.tagged(seed=seed) for fold in folds(EACH) for seed in range(10)]
    scores = scores_of(et.match_budget(seeded, part="test", n=9), np.repeat(FOUR, 10))
    close(et.summarize_scores(scores), low=0.603683, n=4)


def test_averaging_very_different_training_sizes_is_doubted():
    sized = [f.tagged(size=n) for n in (50, 100) for f in et.match_budget(folds(EACH), n=n)]
    with doubted("n_train differ twofold"):
        et.summarize_scores(scores_of(sized, FOUR * 2))
    assert len(et.summarize_scores(scores_of(sized, FOUR * 2), by="size")) == 2


def test_overlapping_sets_of_sources_lose_degrees_of_freedom():
    values = noise(12)
    found = et.summarize_scores(
        scores_of(folds(et.SourceDisjointRatioSplitter("many", n_repeats=12)), values)
    )
    half = stats.t.ppf(0.975, 1 / (1 / 11 + 1 / 19)) * values.std(ddof=1) * np.sqrt(1 / 12 + 4 / 16)
    close(found, high=values.mean() + half, prediction_low=np.nan, n=12)
    found = et.summarize_scores(scores_of(folds(et.SourceDisjointKFoldSplitter("many", 4)), FOUR))
    close(found, low=0.603683, prediction_low=np.nan)


def test_periods_are_never_surer_than_the_plain_t_and_drift_is_withheld():
    zigzag = 0.5 + 0.1 * (-1) ** np.arange(12)
    scores = scores_of(folds(forward(12)), zigzag)
    plain = stats.ttest_1samp(zigzag, 0)
    close(et.summarize_scores(scores), low=plain.confidence_interval().low)
    assert et.compare_models(against_zero(scores), "m", "zero")["p_value"][0] >= plain.pvalue
    with doubted("drift"):
        close(et.summarize_scores(scores.assign(value=np.linspace(0.5, 0.9, 12))), low=np.nan)


def test_crossed_designs_add_the_half_widths_of_their_axes():
    values = noise((4, 5)) + np.array(FOUR)[:, None]
    with quietly():
        scores = scores_of(folds(et.CrossedSplitter(EACH, forward(5))), values.ravel())
        axes = [
            scores_of(folds(EACH), values.mean(axis=1)),
            scores_of(folds(forward(5)), values.mean(axis=0)),
        ]
        half = np.hypot(*(et.summarize_scores(axis)["high"][0] - values.mean() for axis in axes))
        close(
            et.summarize_scores(scores),
            high=values.mean() + half,
            claim="a new source and another period",
        )
        p, p_of_periods = (
            et.compare_models(against_zero(t), "m", "zero")["p_value"][0] for t in (scores, axes[1])
        )
        close(et.compare_models(against_zero(scores), "m", "zero", level=1 - p), low=0)
    assert p > p_of_periods


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (
            [folds(et.RandomRatioSplitter())[0].tagged(seed=seed) for seed in range(10)],
            "metric_interval",
        ),
        (folds(et.RandomRatioSplitter()), "metric_interval"),
        (folds(et.PurgedKFoldSplitter("t", 4, horizon=0, n_test_blocks=2)), "n_test_blocks=1"),
        (
            folds(et.RollingOriginSplitter("t", test_length=3, step=2, initial=30, horizon=0)),
            "step",
        ),
        ([et.Fold(fold, fold.tags) for fold in folds(EACH)], "with_design"),
    ],
)
def test_a_design_that_allows_no_interval_gives_one_warning_that_names_the_cure(made, message):
    scores = scores_of(made, noise(len(made)))
    with doubted(message) as caught:
        found = et.summarize_scores(pd.concat([scores, scores.assign(model="other")]))
    close(found, estimate=scores["value"].mean(), low=np.nan, high=np.nan, method="none")
    assert len(caught) == 1


def test_equal_scores_give_no_interval():
    with doubted("all equal"):
        close(et.summarize_scores(scores_of(folds(EACH), 1.0)), estimate=1, low=np.nan)


@pytest.mark.parametrize(
    ("splitter", "call"),
    [
        (forward(5), et.cv_interval),
        (et.SourceDisjointRatioSplitter("many", n_repeats=3), et.cv_interval),
        (et.SklearnSplitter(LeaveOneGroupOut(), groups_col="source"), et.cv_interval),
        (et.CrossedSplitter(EACH, forward(2)), et.source_interval),
        (
            forward(5),
            lambda scores: et.compare_models(against_zero(scores), "m", "zero", source=None),
        ),
    ],
)
def test_a_formula_that_does_not_fit_the_design_names_the_right_call(splitter, call):
    made = folds(splitter)
    with doubted("summarize_scores"):
        call(scores_of(made, noise(len(made))))


def test_what_measures_different_things_is_not_pooled():
    fold = folds(et.KFoldSplitter(2))[0]
    ratios = [
        f for ratio in (0.5, 0.8) for f in fold.refine("train", et.RandomRatioSplitter(ratio))
    ]
    with refused("'inner_ratio'"):
        et.cv_interval(scores_of(ratios, FOUR[:2]))
    with refused("mixes the designs"):
        et.summarize_scores(
            pd.concat([scores_of(folds(s), FOUR) for s in (EACH, et.KFoldSplitter(4))])
        )
    inside = [inner for outer in folds(EACH) for inner in outer.inside("test", et.KFoldSplitter(2))]
    with doubted("inside several"):
        et.summarize_scores(scores_of(inside, noise(8)))


def by_half(splitter):
    scorer = et.CVScorer({"m": DummyRegressor()}, "mae")
    scores = scorer.score(folds(splitter), by="half")
    return scores.assign(value=np.repeat(FOUR, 2))


@pytest.mark.parametrize(
    "call",
    [
        et.summarize_scores,
        et.cv_interval,
        lambda scores: et.compare_models(against_zero(scores), "m", "zero"),
        lambda scores: et.rank_models(against_zero(scores)),
        lambda scores: et.DistributionComparator().compare_groups(
            scores.assign(side=scores["fold"] % 2), "side"
        ),
    ],
)
def test_subgroups_are_not_extra_folds(call):
    with refused("Add 'half' to by="):
        call(mangled(by_half(et.KFoldSplitter(4))).astype({"fold": int}))


def test_a_subgroups_folds_share_as_much_as_the_whole_folds():
    close(et.summarize_scores(by_half(et.KFoldSplitter(4)), by="half"), se=0.060902, n=4)
    scores = by_half(et.KFoldSplitter(4)).assign(value=noise(8))
    assert et.source_interval(scores, source="half")["n"][0] == 2


def test_added_columns_and_outside_scores_work_as_ever():
    ours = scores_of(folds(EACH), FOUR)
    outside = pd.DataFrame(
        {"model": "zero", "metric": "score", "part": "test", "value": 0.0}, index=range(4)
    )
    outside = outside.join(ours[["fold", "held_out", "n_held_out", "n_scored"]])
    close(et.compare_models(pd.concat([ours, outside]), "m", "zero"), low=0.603683)
    close(et.source_interval(ours.assign(site=list("aabb")), source="site"), n=2)
    methods = [
        ours.assign(method="lodo"),
        scores_of(folds(et.KFoldSplitter(4)), FOUR).assign(method="cv"),
    ]
    found = et.compare_models(against_zero(pd.concat(methods)), "m", "zero", by="method")
    assert found["low"].tolist() == pytest.approx([0.603683] * 2)


@pytest.mark.parametrize(
    "call", [lambda scores: et.compare_models(scores, "m", "b"), et.rank_models]
)
def test_models_scored_on_different_rows_under_equal_tags_are_refused(call):
    tables = [
        scores_of(folds(et.KFoldSplitter(4, seed=i)), FOUR, SHARE, name)
        for i, name in enumerate("mb")
    ]
    with refused("different rows"):
        call(pd.concat(tables))


def test_an_ablation_pairs_up_but_two_outside_test_sets_do_not_collide():
    other = et.EvalSlice.from_arrays(np.ones((N, 3)), DATA.y)
    tables = [
        scores_of(et.KFoldSplitter(4).iter_folds(d), v, model=m)
        for d, v, m in [(DATA, FOUR, "a"), (other, 0.0, "b")]
    ]
    close(et.compare_models(pd.concat(tables), "a", "b"), low=0.603683)
    tests = [et.EvalSlice.from_arrays(np.zeros((9, 1)), np.arange(9) % 4 == i) for i in range(4)]
    made = [et.Fold({"train": DATA, "test": test}, {"set": i}) for i, test in enumerate(tests)]
    close(et.cv_interval(scores_of(made, FOUR)), n=4)


def three_models():
    values = {"b": 0.8, "a": [0.82, 0.81, 0.83, 0.79, 0.85], "c": [0.75, 0.76, 0.75, 0.74, 0.77]}
    return pd.concat(
        [scores_of(folds(et.KFoldSplitter()), v, SHARE, m) for m, v in values.items()],
        ignore_index=True,
    )


def test_ranking_reference_values():
    found = et.rank_models(mangled(three_models()))
    assert found[["model", "rank", "could_be_best"]].values.tolist() == [
        ["a", 1, True],
        ["b", 2, True],
        ["c", 3, False],
    ]
    assert found["p_adjusted"].tolist() == pytest.approx([1, 0.253288, 0.005822], abs=1e-6)
    assert found["difference"].tolist() == pytest.approx([0, -0.02, -0.066])
    assert et.rank_models(three_models(), level=0.999)["could_be_best"].all()


def test_the_direction_comes_from_the_table_or_must_be_given():
    bare = three_models().drop(columns="design_detail")
    with refused("greater_is_better"):
        et.rank_models(bare)
    assert et.rank_models(bare, greater_is_better=False)["model"].tolist() == list("cba")
    with refused("worst first"):
        et.rank_models(three_models(), greater_is_better=False)


def test_a_fold_on_which_no_model_has_a_score_is_left_out():
    scores = three_models()
    with doubted("Undefined scores"):
        found = et.rank_models(scores.assign(value=scores["value"].mask(scores["fold"] == 4)))
    assert found["estimate"].tolist() == pytest.approx([0.8125, 0.8, 0.75])
    assert found["n_undefined"].tolist() == [1, 1, 1]


@pytest.mark.parametrize("note", ["", "failed: no memory", "undefined: no positive prediction"])
def test_one_models_gaps_cost_the_others_no_folds(note):
    values = {
        "a": [0.90, 0.70, 0.72, 0.71, 0.73],
        "b": [0.85, 0.84, 0.86, 0.83, 0.85],
        "c": [0.5, *[np.nan] * 4],
    }
    scores = pd.concat([scores_of(folds(et.KFoldSplitter()), values[m], SHARE, m) for m in values])
    scores["note"] = np.where(scores["value"].isna(), note, "")
    with doubted("'c' failed on some folds") as caught:
        ranked = et.rank_models(scores)
    assert len(caught) == 1
    assert ranked["model"].tolist() == list("bac")
    assert ranked["estimate"].tolist() == pytest.approx([0.846, 0.752, np.nan], nan_ok=True)
    with doubted("'c' failed on some folds"):
        close(et.summarize_best(scores), model="b", apparent=0.846, n=5, n_models=2)
    mended = scores.assign(value=scores["value"].fillna(0.6), note="")
    assert et.rank_models(mended)["rank"].tolist() == [1, 2, 3]


def ratio_scores(n_repeats, slope, metric=SHARE):
    ratios = np.repeat([0.5, 0.7, 0.8, 0.9], n_repeats)
    values = 0.8 + slope * (1 / ratios - 1) + (noise(len(ratios)) - 0.5) * 0.2 / np.sqrt(1 - ratios)
    one = scores_of(folds(et.RandomRatioSplitter()), 0.0, metric).iloc[[0] * len(ratios)]
    return one.assign(ratio=ratios, repeat=range(len(ratios)), value=values)


def test_less_data_is_never_fitted_as_better():
    assert not et.recommend_ratio(ratio_scores(20, 0.05))["bias"].any()
    assert (et.recommend_ratio(ratio_scores(20, -0.05))["bias"] < 0).all()


def test_ratios_that_cannot_be_told_apart_are_as_good_until_repeats_tell():
    few, many = (et.recommend_ratio(ratio_scores(n, -0.02)) for n in (5, 3000))
    assert few["as_good"].sum() >= 2
    assert many["as_good"].tolist() == many["recommended"].tolist()


def test_each_metric_is_ranked_in_its_own_direction():
    error = et.Metric("error", lambda y, said: 0.0, greater_is_better=False)
    detail = scores_of(folds(et.KFoldSplitter()), 0.0, error)["design_detail"].tolist() * 3
    both = pd.concat([three_models(), three_models().assign(metric="error", design_detail=detail)])
    assert et.rank_models(both)["model"].tolist() == list("abccba")


def test_less_data_is_never_fitted_as_a_smaller_error():
    error = et.Metric("error", lambda y, said: 0.0, greater_is_better=False)
    assert not et.recommend_ratio(ratio_scores(20, -0.05, error))["bias"].any()
    assert (et.recommend_ratio(ratio_scores(20, 0.05, error))["bias"] > 0).all()


def test_a_crossed_design_with_one_period_says_why_it_has_no_interval():
    with doubted("metric_interval"):
        close(
            et.summarize_scores(scores_of(folds(et.CrossedSplitter(EACH, forward(1))), FOUR)),
            low=np.nan,
        )


def test_sources_without_the_usual_tag_are_named_by_the_tag_that_tells_them_apart():
    made = [et.Fold(f, {"seed": 0, "site": f.tags["held_out"] + 10}, f.design) for f in folds(EACH)]
    scores = scores_of(made, FOUR)
    assert sorted(read_with_sources(scores, "held_out", "test", ()).table["held_out"]) == [
        10,
        11,
        12,
        13,
    ]
    with refused("no column 'clinic'"):
        et.source_interval(scores, source="clinic")

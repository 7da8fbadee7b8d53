import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RepeatedKFold, ShuffleSplit

import eval_toolkit as et
from eval_toolkit.stats import selection
from eval_toolkit.tables.results import ResultTable
from tests.helpers import close, doubted, folds_of, quietly, refused, scores_of, study, through_csv

A, B = [0.80, 0.78, 0.83, 0.79], [0.77, 0.82, 0.80, 0.785]
SCORE = et.Metric("score", lambda y, y_pred: 0.0, greater_is_better=True)
NUMBERS = ["apparent", "estimate", "low", "high", "n_models", "n", "se", "df"]


def contest(folds, values, metric=SCORE):
    """The score table of these folds, with a model for each row of `values`."""
    blank = scores_of(folds, 0.0, metric)
    tables = (blank.assign(model=f"m{number}", value=row) for number, row in enumerate(values))
    return pd.concat(tables, ignore_index=True)


def noise(n_models, n_folds, seed=0):
    return 0.7 + 0.03 * np.random.RandomState(seed).standard_normal((n_models, n_folds))


def k_fold(k=4, n_repeats=1):
    return folds_of(et.KFoldSplitter(k, n_repeats=n_repeats), study())


def out_of_bag(values):
    """Every ordered resample of the folds, one at a time."""
    values, outcomes = np.array(values), []
    n_folds = values.shape[1]
    for drawn in itertools.product(range(n_folds), repeat=n_folds):
        if left_out := [fold for fold in range(n_folds) if fold not in drawn]:
            means = values[:, drawn].mean(axis=1)
            outcomes.append(values[np.isclose(means, means.max(), rtol=1e-11)][:, left_out].mean())
    return outcomes


def oracle(values):
    return np.mean(out_of_bag(values))


def same(first, second):
    pd.testing.assert_frame_equal(first[NUMBERS], second[NUMBERS], rtol=1e-9)


@pytest.mark.parametrize("greater", [True, False])
@pytest.mark.parametrize("level", [0.95, 0.8])
def test_the_interval_is_the_quantiles_of_the_out_of_bag_scores(greater, level):
    values, sign = noise(4, 5), 1 if greater else -1
    metric = et.Metric("score", lambda y, y_pred: 0.0, greater_is_better=greater)
    outcomes = sign * np.array(out_of_bag(sign * values))
    low, high = np.quantile(outcomes, [(1 - level) / 2, (1 + level) / 2], method="inverted_cdf")
    best = et.summarize_best(contest(k_fold(5), values, metric), level=level)
    close(best, estimate=outcomes.mean(), low=low, high=high, n_models=4, n=5)
    assert ResultTable("best", best).details[0].methods == ("bias_corrected_best", "best_quantiles")


@pytest.mark.parametrize(("k", "level"), [(4, 0.95), (5, 0.99)])
def test_too_few_test_sets_for_the_quantiles_get_students_interval(k, level):
    outcomes = out_of_bag(values := noise(3, k))
    half = stats.t.ppf((1 + level) / 2, k - 1) * np.std(outcomes)
    best = et.summarize_best(contest(k_fold(k), values), level=level)
    close(best, low=np.mean(outcomes) - half, high=np.mean(outcomes) + half)


@given(st.integers(2, 5), st.integers(2, 4), st.integers(0, 1000))
def test_the_estimate_is_the_mean_over_every_resample_with_ties_shared(n_models, n_folds, seed):
    values = np.random.RandomState(seed).randint(1, 5, (n_models, n_folds)) / 10
    assert selection.corrected_best([values], 0.95, 0).mean == pytest.approx(oracle(values))


def test_drawn_resamples_agree_with_enumerated_ones_in_any_batches(monkeypatch):
    arguments = [noise(20, 7)], 0.9, 0
    exact = selection.corrected_best(*arguments)
    monkeypatch.setattr(selection, "MOST_ENUMERATED", 1)
    drawn = selection.corrected_best(*arguments)
    assert drawn == pytest.approx(exact, abs=0.004)
    monkeypatch.setattr(selection, "_CELLS_AT_ONCE", 3000)
    assert selection.corrected_best(*arguments) == pytest.approx(drawn)


def test_a_clear_winner_keeps_its_mean():
    close(et.summarize_best(contest(k_fold(), [A, np.array(B) - 0.3])), estimate=0.8)


def shuffled_sources(seed):
    cv = GroupKFold(4, shuffle=True, random_state=seed)
    folds = folds_of(et.SklearnSplitter(cv, groups_col="time"), study())
    return [fold.tagged(repeat=seed) for fold in folds]


@pytest.mark.parametrize(
    "folds",
    [
        k_fold(4, 4),
        folds_of(et.StratifiedKFoldSplitter(4, n_repeats=4), study()),
        folds_of(
            et.SklearnSplitter(RepeatedKFold(n_splits=4, n_repeats=4, random_state=0)), study()
        ),
        [fold for seed in range(4) for fold in shuffled_sources(seed)],
    ],
)
def test_each_repeat_is_resampled_alone_whatever_the_tags_are_called(folds):
    values = noise(6, 16)
    scores = contest(folds, values)
    best = et.summarize_best(scores)
    close(best, estimate=np.mean([oracle(repeat) for repeat in np.split(values, 4, axis=1)]))
    for names in ({"fold": "repeat", "repeat": "fold"}, {"fold": "z", "repeat": "seed"}):
        same(et.summarize_best(scores.rename(columns=names).sample(frac=1, random_state=0)), best)


@pytest.mark.parametrize("part", ["train", "test"])
def test_subsampled_folds_are_still_repeats(part):
    values = noise(3, 8)
    with quietly():
        folds = list(et.match_budget(k_fold(4, 2), n=15, part=part))
    best = et.summarize_best(contest(folds, values))
    close(best, estimate=(oracle(values[:, :4]) + oracle(values[:, 4:])) / 2)


@pytest.mark.parametrize(
    "splitter",
    [
        et.RandomRatioSplitter(0.8, n_repeats=5),
        et.RandomRatioSplitter(0.9, n_repeats=2),
        et.SklearnSplitter(ShuffleSplit(15, test_size=0.2, random_state=0)),
        et.SourceDisjointRatioSplitter("time", 0.75, n_repeats=8),
        et.BootstrapSplitter(20),
        et.BootstrapSplitter(20, source_col="source"),
    ],
)
def test_overlapping_test_sets_get_only_the_apparent_score(splitter):
    folds = folds_of(splitter, study())
    values = noise(4, len(folds))
    with doubted("must not overlap"):
        best = et.summarize_best(contest(folds, values))
    close(best, apparent=values.mean(axis=1).max(), estimate=np.nan, low=np.nan, high=np.nan)
    assert best["method"][0] == "none"
    assert et.summarize_best(contest(k_fold(), noise(4, len(k_fold()))))["low"].notna().all()


def test_one_test_set_gets_only_the_apparent_score():
    folds = [fold.tagged(seed=seed) for fold in k_fold()[:1] for seed in range(4)]
    with doubted("must not overlap"):
        close(et.summarize_best(contest(folds, [A, B])), apparent=0.8, estimate=np.nan, n=1)


def test_sources_are_resampled_whole():
    sources = folds_of(et.SourceDisjointKFoldSplitter("source", k=None), study())
    inner = [f for fold in sources for f in fold.refine("train", et.KFoldSplitter(2))]
    values = noise(5, len(inner))
    means = values.reshape(5, -1, 2).mean(axis=2)
    best = et.summarize_best(contest(inner, values))
    same(best, et.summarize_best(contest(sources, means)))
    assert best["claim"][0] == "a new source"


def test_periods_get_an_estimate_from_their_halves_and_overlapping_ones_none():
    disjoint = folds_of(et.PurgedKFoldSplitter("time", 4, horizon=0), study())
    scores = contest(disjoint, [A, B])
    scores["fold"] = scores["fold"] * 2 % 5  # The tags need not follow time.
    with doubted("luck lasts"):
        best = et.summarize_best(scores)
    # B wins the first half and A the second, and each is scored on the other.
    close(best, apparent=0.8, estimate=(0.7925 + 0.79) / 2, low=np.nan, high=np.nan)
    assert "each half of the periods" in et.describe_protocol(disjoint, best)
    rolling = et.RollingOriginSplitter("time", test_length=20, step=5, initial=20, horizon=0)
    overlapping = folds_of(rolling, study())
    with doubted("must not overlap"):
        best = et.summarize_best(contest(overlapping, noise(3, len(overlapping))))
    close(best, estimate=np.nan, low=np.nan)


def test_crossed_folds_take_the_lower_of_the_two_ways():
    frame = pd.DataFrame({"site": np.arange(120) % 3, "time": np.arange(120) // 6, "x": 0.0})
    data = et.EvalSlice(frame.assign(label=0), feature_cols=["x"])
    periods = et.PurgedKFoldSplitter("time", 4, horizon=0)
    folds = folds_of(
        et.CrossedSplitter(et.SourceDisjointKFoldSplitter("site", k=None), periods), data
    )
    values = noise(6, 12)
    cells = values.reshape(6, 3, 4)
    with quietly():
        best = et.summarize_best(contest(folds, values))
    halves = cells.reshape(6, 3, 2, 2).mean(axis=(1, 3))
    close(best, estimate=min(oracle(cells.mean(axis=2)), oracle(halves)), low=np.nan)


def test_scoring_the_same_folds_again_adds_nothing():
    folds, values = k_fold(8, 2), noise(5, 16)
    again = [fold.tagged(seed=seed) for fold in folds for seed in range(3)]
    best = et.summarize_best(contest(folds, values))
    same(et.summarize_best(contest(again, values.repeat(3, axis=1))), best)


def test_only_the_seed_decides_what_is_drawn():
    scores = contest(k_fold(10), noise(5, 10))
    best = et.summarize_best(scores)
    renamed = scores.assign(model=scores["model"].str.replace("m0", "z"), fold=9 - scores["fold"])
    for table in (renamed.sample(frac=1, random_state=1), through_csv(scores, dtype=str)):
        same(et.summarize_best(table), best)
    assert 0 < abs(et.summarize_best(scores, seed=1)["estimate"][0] - best["estimate"][0]) < 0.002
    assert ResultTable("best", best).details[0].n_resamples == 2000


@pytest.mark.parametrize(
    "cv",
    [KFold(5), RepeatedKFold(n_splits=3, n_repeats=3, random_state=0)],
    ids=["once", "repeated"],
)
def test_a_grid_searchs_results_give_what_the_scorers_do(cv):
    data, alphas = study(), [0.1, 10, 100]
    folds = folds_of(et.SklearnSplitter(cv), data)
    search = GridSearchCV(Ridge(), {"alpha": alphas}, cv=cv, scoring="r2").fit(data.X, data.y)
    rows = [
        {"model": f"{alpha}", "split": split, "metric": "r2", "value": value, "alpha": alpha}
        for split in range(len(folds))
        for alpha, value in zip(alphas, search.cv_results_[f"split{split}_test_score"], strict=True)
    ]
    best = et.summarize_best(et.attach_folds(pd.DataFrame(rows), folds))
    scorer = et.CVScorer({f"{alpha}": Ridge(alpha) for alpha in alphas}, "r2")
    same(best, et.summarize_best(scorer.score(folds)))
    same(best, et.summarize_best(et.score_predictions(scorer.predict(folds), "r2")))
    close(best, apparent=search.best_score_, model=f"{search.best_params_['alpha']}")
    assert best["estimate"].notna().all()


def test_a_table_without_a_design_gets_its_interval_once_it_states_one():
    scores = contest(k_fold(4, 4), noise(5, 16))
    bare = scores.drop(columns=["design_kind", "design_detail"])
    expected = et.summarize_best(scores)
    with doubted("states no design"):
        found = et.summarize_best(bare, greater_is_better=True)
    close(found, estimate=expected["estimate"][0], low=np.nan)
    same(et.summarize_best(bare.assign(design_kind="rows"), greater_is_better=True), expected)
    run_together = bare.assign(fold=bare.pop("repeat") * 4 + bare["fold"], design_kind="rows")
    with doubted("use attach_folds"):
        close(et.summarize_best(run_together, greater_is_better=True), estimate=np.nan)


def test_an_unknown_design_gets_an_estimate_and_no_interval():
    folds = [et.Fold(dict(fold), fold.tags) for fold in k_fold()]
    with doubted("design is unknown"):
        close(et.summarize_best(contest(folds, [A, B])), estimate=oracle([A, B]), low=np.nan)


def test_a_fold_that_every_model_lacks_is_left_out():
    values = np.array([[*A, np.nan], [*B, np.nan], [np.nan] * 5])
    with doubted("Undefined scores"), doubted("'m2' failed"):
        best = et.summarize_best(contest(k_fold(5), values))
    close(best, apparent=0.8, estimate=oracle([A, B]), n_models=2, n=4, n_undefined=1)
    with doubted("no estimate.*'m0', 'm1' failed"):
        close(et.summarize_best(contest(k_fold(), np.full((2, 4), np.nan))), n_models=0, low=np.nan)


def test_each_group_has_its_own_winner():
    first, second = (contest(k_fold(), values) for values in ([A, B], [B, A]))
    best = et.summarize_best(
        pd.concat([first.assign(task="x"), second.assign(task="y")]), by="task"
    )
    assert best[["model", "task"]].values.tolist() == [["m0", "x"], ["m1", "y"]]


def test_bad_input_is_refused():
    scores = contest(k_fold(), [A, B])
    with refused("of one model"):
        et.summarize_best(scores[scores["model"] == "m0"])
    with refused("unpaired"):
        et.summarize_best(scores.iloc[1:])
    with refused("whether higher scores"):
        et.summarize_best(contest(k_fold(), [A, B], et.Metric("score", lambda y, y_pred: 0.0)))
    with refused("a column of the result"):
        et.summarize_best(scores.assign(apparent=1), by="apparent")
    for name, value in {"level": 95, "seed": -1, "greater_is_better": "yes"}.items():
        with refused(name):
            et.summarize_best(scores, **{name: value})


def test_three_test_sets_give_no_interval_but_more_folds_do():
    scorer = et.CVScorer({alpha: Ridge(alpha) for alpha in (1, 30)}, "mae")
    three, four = (scorer.score(et.KFoldSplitter(k).iter_folds(study())) for k in (3, 4))
    with doubted("Under 4 test sets.*more folds"):
        result = et.summarize_best(three)
    assert result["estimate"].notna().all()
    assert result["low"].isna().all()
    assert et.summarize_best(four)["low"].notna().all()

"""Score tables on which the count of independent units once went wrong."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import eval_toolkit as et
from tests.helpers import close, doubted, quietly, scores_of, study, through_csv

RANDOM = np.random.RandomState(0).rand(1000)
DAYS = et.EvalSlice.from_arrays(
    np.zeros((150, 1)), np.arange(150) % 2, day=pd.date_range("2024-01-01", periods=150, tz="CET")
)
WEEKS = list(
    et.RollingOriginSplitter("day", test_length="7D", initial="28D", horizon=0).iter_folds(DAYS)
)


def own_folds(n_folds, n_seeds):
    table = pd.DataFrame({"row": range(100), "y_true": 1, "y_pred": (RANDOM[:100] < 0.8) * 1})
    table = table.assign(fold=np.arange(100) % n_folds, n_train=80, design_kind="rows")
    return pd.concat([table.assign(seed=seed) for seed in range(n_seeds)])


def test_own_predictions_of_one_test_set_give_no_interval():
    table = own_folds(1, 5).assign(y_pred=(RANDOM[:500] < 0.8) * 1)
    with doubted("same held-out rows"):
        close(et.summarize_scores(et.score_predictions(table, "accuracy")), low=np.nan, n=1)


def test_own_seeds_are_no_new_folds_even_if_scored_one_by_one():
    table = own_folds(5, 10)
    by_seed = [through_csv(rows, dtype=str if s % 2 else None) for s, rows in table.groupby("seed")]
    for scores in (
        et.score_predictions(table, "accuracy"),
        pd.concat([et.score_predictions(rows, "accuracy") for rows in by_seed]),
    ):
        close(et.summarize_scores(scores), n=5)


def test_own_scores_under_several_seeds_get_no_interval():
    scores = et.score_predictions(own_folds(5, 3), "accuracy").drop(columns="design_detail")
    with doubted("values of 'seed' share their folds"):
        et.summarize_scores(scores.assign(design_kind="rows"))


def two_models(folds):
    values = RANDOM[: 2 * len(folds)].reshape(2, -1)
    return [scores_of(folds, row, model=name) for name, row in zip("ab", values, strict=True)]


def test_a_reloaded_table_pairs_with_a_fresh_one():
    a, b = two_models(WEEKS)
    expected = et.compare_models(pd.concat([a, b]), "a", "b")
    for dtype in (None, str):
        stacked = pd.concat([a, through_csv(b, dtype=dtype)])
        pd.testing.assert_frame_equal(et.compare_models(stacked, "a", "b"), expected)


def test_a_model_without_details_gets_the_interval_for_time():
    a, b = two_models(WEEKS)
    expected = et.summarize_scores(pd.concat([a, b]))
    result = et.summarize_scores(pd.concat([a, b.loc[:, :"note"]]))
    pd.testing.assert_frame_equal(result, expected)


def test_the_cosine_interval_has_the_published_degrees_of_freedom():
    """With 17 periods, 0.4 × 17^(2/3) is 2.6, and with 0.5 it would be 3.3."""
    series = np.sin(np.arange(17) / 5) + np.arange(17) % 2 / 2
    result = et.summarize_scores(scores_of(WEEKS[:17], series))
    waves = [np.cos(np.pi * j * (np.arange(17) + 0.5) / 17) @ series for j in (1, 2)]
    se = np.sqrt(np.mean(np.square(waves)) * 2 / 17 / 17)
    close(result, se=se, df=2, high=series.mean() + stats.t.ppf(0.975, 2) * se)
    close(result, method="cosine t over periods")
    close(et.summarize_scores(scores_of(WEEKS[:16], np.arange(16) % 2)), method="t over periods")


def test_crossed_folds_obey_corrected():
    periods = et.RollingOriginSplitter("time", test_length=10, initial=20, horizon=0)
    folds = list(
        et.CrossedSplitter(et.SourceDisjointKFoldSplitter(k=3), periods).iter_folds(study())
    )
    with quietly():
        wide, narrow = (
            et.compare_models(pd.concat(two_models(folds)), "a", "b", corrected=corrected).iloc[0]
            for corrected in (True, False)
        )
    assert narrow["high"] < wide["high"]
    assert wide["high"] - wide["difference"] == pytest.approx(
        stats.t.ppf(0.975, wide["df"]) * wide["se"]
    )


@pytest.mark.parametrize(
    "call",
    [lambda s: et.compare_models(s, "a", "b"), lambda s: et.rank_models(s, greater_is_better=True)],
)
def test_comparisons_refuse_what_the_summary_refuses(call):
    folds = list(et.KFoldSplitter().iter_folds(study()))
    unknown = two_models([et.Fold(fold, fold.tags) for fold in folds])
    constant = [scores_of(folds, value, model=name) for name, value in (("a", 0.9), ("b", 0.8))]
    for tables, message in ((unknown, "design is unknown"), (constant, "all equal")):
        with doubted(message):
            assert call(pd.concat(tables)).filter(like="p_").iloc[-1].isna().all()


@pytest.mark.parametrize("name", ["se", "df", "rank", "tau"])
def test_a_subgroup_may_have_the_name_of_a_later_column(name):
    scores = scores_of(list(et.KFoldSplitter().iter_folds(study())), RANDOM[:5])
    result = et.summarize_scores(scores.assign(**{name: "x"}), by=name)
    assert result[name][0] == "x"
    assert result[f"{name}_" if name == "se" else "se"][0] == et.summarize_scores(scores)["se"][0]


def test_the_details_show_a_time_design_whose_kind_was_dropped():
    scores = pd.concat(two_models(WEEKS))
    result = et.summarize_scores(scores.drop(columns="design_kind"))
    pd.testing.assert_frame_equal(result, et.summarize_scores(scores))

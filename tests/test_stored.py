"""What each release saved still opens, and gives the same results."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import eval_toolkit as et
from eval_toolkit.tables.scores import ScoreTable
from tests import released
from tests.helpers import doubted, quietly, study, through_csv, without_timing

DATA = Path(__file__).parent / "data"
RESULTS = {
    (version, name): pd.DataFrame(**table)
    for version in ("0.2.0", "0.3.0")
    for name, table in json.loads((DATA / f"results-{version}.json").read_text()).items()
}
NUMBERS = ["estimate", "low", "high", "n"]


def saved_tables(version):
    return [pd.read_csv(DATA / f"{name}-{version}.csv") for name in ("scores", "predictions")]


def test_scores_are_the_same():
    saved = without_timing(pd.read_csv(DATA / "scores-0.1.0.csv")).drop(columns="note")
    scores = released.scorer().score(released.folds())
    pd.testing.assert_frame_equal(scores[list(saved)], saved, check_dtype=False)


def test_a_models_seed_comes_from_the_scorers_seed_and_the_tags():
    seeds = []

    def fit(fold, seed):
        seeds.append(seed)
        return SimpleNamespace(predict=lambda X: np.zeros(len(X)))

    fold = et.Fold.hold_out(study(), np.arange(120) < 9, fold=1, held_out="a")
    et.CVScorer(fit, "mae", seed=42).score([fold, fold.tagged(held_out="b")])
    assert seeds[0] == 1372499934 != seeds[1]


def test_saved_tables_give_the_same_results():
    scores = pd.read_csv(DATA / "scores-0.1.0.csv").query("part == 'test'")
    again = et.score_predictions(pd.read_csv(DATA / "predictions-0.1.0.csv"), released.METRICS)
    assert again["value"].tolist() == pytest.approx(scores["value"][: len(again)].tolist())
    found = et.compare_models(scores, "logistic", "sgd", corrected=True)
    means = scores.pivot_table("value", "metric", "model")
    assert found["difference"].tolist() == pytest.approx(list(means["logistic"] - means["sgd"]))


def test_tables_of_version_0_1_get_their_intervals_once_the_design_is_stated():
    scores, predictions = saved_tables("0.1.0")
    expected = et.summarize_scores(released.scorer().score(released.folds()))
    assert et.summarize_scores(scores)["estimate"].tolist() == pytest.approx(
        expected["estimate"].tolist()
    )
    for table, read in [
        (scores.query("seed == 1"), et.summarize_scores),
        (predictions, lambda table: et.metric_interval(table, "accuracy")),
    ]:
        of_random_folds = table.drop(columns=["held_out", "n_held_out"])
        with doubted("no design"):
            bare = read(of_random_folds)
        stated = read(of_random_folds.assign(design_kind="rows"))
        assert bare["estimate"].tolist() == pytest.approx(stated["estimate"].tolist())
        assert bare["low"].isna().all()
        assert stated["low"].notna().all()


STUDIES = {
    "0.2.0": (lambda: et.CVScorer(LogisticRegression(), "accuracy"), released.designed_folds),
    "0.3.0": (released.scorer_of_0_3, released.folds_of_0_3),
    "0.4.0": (released.scorer_of_0_3, released.folds_of_0_4),
}


@pytest.mark.parametrize("version", STUDIES)
def test_saved_tables_keep_their_design_and_pair_with_new_ones(version):
    (saved, predictions), (scorer, folds) = saved_tables(version), (f() for f in STUDIES[version])
    metric = saved["metric"][0]
    with quietly():
        scores = scorer.score(folds)
        expected, of_saved, of_predictions = (
            et.summarize_scores(table, by="family").loc[:, :"df"]
            for table in (scores, saved, et.score_predictions(predictions, metric))
        )
        pd.testing.assert_frame_equal(of_predictions, expected)
        # Older scores seldom record the sizes of the classes, without which there is no floor.
        known = ~expected["method"].str.contains("class counts") | (version == "0.4.0")
        pd.testing.assert_frame_equal(of_saved[known], expected[known])
        assert of_saved["estimate"].tolist() == pytest.approx(expected["estimate"].tolist())
        both = pd.concat([saved.assign(model="old"), through_csv(scores).assign(model="new")])
        both = both[both["family"] != "last events"]  # Its one fold allows no comparison.
        assert not et.compare_models(both, "old", "new", by="family")["difference"].round(12).any()

        old, new = (
            et.metric_interval(table, metric, by="family").set_index("family")[NUMBERS]
            for table in (predictions, scorer.predict(folds))
        )
    if version != "0.4.0":  # They have no times.
        new.loc[["time", "crossed"], ["low", "high"]] = np.nan
    pd.testing.assert_frame_equal(old, new)


def test_older_predictions_of_periods_get_an_interval_through_attach_folds():
    folds = [fold for fold in released.folds_of_0_3() if fold.tags["family"] == "time"]
    saved = saved_tables("0.3.0")[1].query("family == 'time'").dropna(axis=1)
    with doubted("design_time.*attach_folds"):
        assert et.metric_interval(saved, "recall")["low"].isna().all()
    attached = et.attach_folds(saved.assign(id=saved["row"]), folds)
    fresh = released.scorer_of_0_3().predict(folds)
    found, expected = (et.metric_interval(t, "recall")[NUMBERS] for t in (attached, fresh))
    pd.testing.assert_frame_equal(found, expected)
    assert found["low"].notna().all()


@pytest.mark.parametrize(
    ("name", "folds"),
    [
        ("0.2.0", released.designed_folds),
        ("0.3.0", released.folds_of_0_3),
        ("0.3.0-repeats", released.repeated_folds),
    ],
)
def test_the_partitions_of_older_tables_are_found_again(name, folds):
    def partitions(scores):
        table = ScoreTable(scores, "test", "family")
        return [[axis.partitions for axis in table.scores(rows).axes] for _, rows in table.groups()]

    expected = partitions(released.scorer_of_0_3().score(folds()))
    assert partitions(pd.read_csv(DATA / f"scores-{name}.csv")) == expected
    assert any(axes[0] for axes in expected)


@pytest.fixture(scope="module")
def results():
    with quietly():
        return released.results_of_0_3()


@pytest.mark.parametrize(("version", "name"), RESULTS)
def test_results_keep_their_columns_and_estimates(version, name, results):
    saved = RESULTS[version, name]
    assert [column for column in results[name] if column in saved] == list(saved)
    # Pooling weighs each site by its standard error, which has changed.
    slack = 0.01 if name == "pool_sources" else 1e-6
    for column in saved.columns.intersection(["estimate", "difference", "apparent", "n", "rank"]):
        assert results[name][column].tolist() == pytest.approx(saved[column].tolist(), abs=slack)


@pytest.mark.parametrize(("version", "name"), RESULTS)
def test_saved_results_are_laid_out_and_described(version, name):
    saved = through_csv(RESULTS[version, name])
    if "low" in saved:
        assert f"{saved['high'][0]:.3f}" in et.format_scores(saved, digits=3).to_string()
    if version == "0.3.0" and name == "summarize_best":
        assert "95%" in et.describe_protocol(et.KFoldSplitter(5).iter_folds(study()), saved)


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_saved_intervals_are_pooled_as_they_were(version):
    with quietly():
        pooled = et.pool_sources(RESULTS[version, "by_site"], corrected=False)
    saved = RESULTS[version, "pool_sources"][NUMBERS]
    pd.testing.assert_frame_equal(pooled[NUMBERS], saved, check_dtype=False, atol=1e-6)

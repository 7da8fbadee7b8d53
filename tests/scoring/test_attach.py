"""Results from another framework become exactly the tables that `CVScorer` makes."""

import functools
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import eval_toolkit as et
from eval_toolkit.tables.schema import DESIGN
from tests.helpers import doubted, folds_of, quietly, refused, study, study_frame, through_csv
from tests.scoring.test_columns import Risk
from tests.splitters.test_contract import SPLITTERS

DF = study_frame()
DATA = study(DF)
MODELS = {"bayes": GaussianNB(), "ridge": RidgeClassifier()}
SCORER = et.CVScorer(MODELS, ["accuracy", "roc_auc", "neg_mean_absolute_error"])
OURS = ["n_train", "n_scored", "row", "design_kind", *DESIGN]
SITES = folds_of(et.SourceDisjointKFoldSplitter(k=3), DATA)


def through_parquet(table, **options):
    return pd.read_parquet(io.BytesIO(table.to_parquet()), **options)


ROUTES = {
    "memory": lambda table: table,
    "csv": through_csv,
    "text": functools.partial(through_csv, dtype=str),
    "parquet": through_parquet,
    "arrow": functools.partial(through_parquet, dtype_backend="pyarrow"),
    "polars": lambda table: pytest.importorskip("polars").from_pandas(table),
}
COMPOSITIONS = {
    "alone": lambda folds: folds,
    "seeds": lambda folds: [fold.tagged(seed=seed) for fold in folds for seed in (1, 2)],
    "refined": lambda folds: [
        inner
        for fold in folds
        for inner in fold.refine("test", et.RandomRatioSplitter(0.5), into=("test", "late"))
    ],
    "inside": lambda folds: [i for f in folds for i in f.inside("test", et.KFoldSplitter(2))],
    "budget": lambda folds: et.match_budget(folds, part="test"),
    "mixed": lambda folds: [*folds, *(fold.tagged(again=True) for fold in SITES[:1])],
}


def elsewhere(table, ids=DF["id"]):
    """What another framework would have saved: IDs, and nothing of the design."""
    table = table.assign(id=np.asarray(ids)[table["row"]]) if "row" in table else table
    return table.drop(columns=OURS, errors="ignore")


def without_settings(table):
    """Only the scorer can record how it was set up."""

    def rest(text):
        fields = json.loads(text)
        return str({k: fields[k] for k in fields if k not in ("weights", "positive", "tuning")})

    if "design_detail" not in table:
        return table
    return table.assign(design_detail=table["design_detail"].astype(str).map(rest))


def assert_same(attached, expected):
    """In any order of the models and metrics, which follows the table that was given."""
    keys = [name for name in ("model", "metric") if name in expected]
    attached, expected = (
        without_settings(table).sort_values(keys, kind="stable", ignore_index=True)
        for table in (attached, expected)
    )
    pd.testing.assert_frame_equal(
        attached, expected, check_dtype=False, check_like=True, rtol=1e-12
    )


def numbers_of(result):
    return result.drop(columns="interval_detail")


def check_round_trip(splitter, composition, route, seed):
    bootstrap = isinstance(splitter, et.BootstrapSplitter)
    with quietly():
        folds = folds_of(splitter, DATA)[:3]
        folds = folds if bootstrap else COMPOSITIONS[composition](folds)
        parts = ["train", "test"] if bootstrap else None
        for table in (SCORER.predict(folds, parts=parts), SCORER.score(folds, parts=parts)):
            saved = elsewhere(table).sample(frac=1, random_state=seed).reset_index(drop=True)
            assert_same(et.attach_folds(ROUTES[route](saved), folds, id_col="id"), table)


@pytest.mark.parametrize("number", range(len(SPLITTERS)))
def test_every_splitter_gives_the_scorers_tables(number):
    composition, route = list(COMPOSITIONS)[number % 6], list(ROUTES)[(number + number // 6) % 6]
    check_round_trip(SPLITTERS[number], composition, route, number)


@pytest.mark.slow
@settings(max_examples=150, phases=[Phase.generate])
@given(*(st.sampled_from(list(of)) for of in (SPLITTERS, COMPOSITIONS, ROUTES)), st.integers(0, 99))
def test_any_splitter_composition_and_route_gives_them(splitter, composition, route, seed):
    check_round_trip(splitter, composition, route, seed)


def test_a_table_in_the_scorers_order_comes_back_with_its_order_and_dtypes():
    folds = list(SITES[0].refine("train", et.KFoldSplitter(2)))
    for table in (SCORER.predict(folds), SCORER.score(folds)):
        attached = et.attach_folds(elsewhere(table), folds, id_col="id")
        pd.testing.assert_frame_equal(without_settings(attached), without_settings(table))
    table = SCORER.predict(folds, keep="id")
    pd.testing.assert_frame_equal(et.attach_folds(table, folds, id_col="id"), SCORER.predict(folds))


@pytest.mark.parametrize("route", ROUTES)
def test_training_seeds_are_repeats_of_the_same_periods(route):
    days = pd.Timestamp("2024-03-01", tz="Europe/Paris") + pd.to_timedelta(DF["time"], unit="D")
    splitter = et.RollingOriginSplitter("day", test_length="240h", initial="480h", horizon="1h")
    folds = folds_of(splitter, study(DF.assign(day=days)))
    expected = SCORER.predict(COMPOSITIONS["seeds"](folds))
    saved = elsewhere(expected).drop(columns=["fold", "part", "y_true"])
    attached = et.attach_folds(ROUTES[route](saved), folds, id_col="id", tags="seed")
    assert_same(attached.astype({"seed": int}), expected)
    with quietly():
        summary = et.summarize_scores(et.score_predictions(attached, "accuracy"))
    assert summary["n"].tolist() == [len(folds)] * 2


@pytest.mark.parametrize("route", ["memory", "csv", "text", "parquet"])
@pytest.mark.parametrize(
    "values",
    [
        ["007", "010", "x"],
        ["007", "010", "1e3"],
        ["NA", "ZA", "true"],
        [0.1 + 0.2, 1 / 3, 2.0],
        [2**60 + 1, 2**60 + 2, 2**60 + 3],
        [("a", "1"), ("a", "2"), ("b", "1")],
        pd.date_range("2024-01-01", periods=3),
        pd.date_range("2024-01-01", periods=3).date,
        pd.date_range("2024-10-27", periods=3, freq="2h", tz="Europe/Paris"),
        pd.period_range("2024-01", periods=3, freq="M"),
        pd.to_timedelta([1, 2, 3], unit="D"),
    ],
)
def test_tags_and_ids_of_any_type_are_found_again(values, route):
    values = pd.Series(list(values))
    data = et.EvalSlice(pd.DataFrame({"label": [5, 6, 7], "id": values}))
    folds = [et.Fold.hold_out(data, np.arange(3) == i, site=values[i]) for i in (2, 0, 1)]
    table = pd.DataFrame({"site": values, "id": values, "y_pred": [1, 2, 3]})
    attached = et.attach_folds(ROUTES[route](table), folds, id_col="id")
    assert attached[["y_true", "y_pred"]].values.tolist() == [[7, 3], [5, 1], [6, 2]]
    assert attached["site"].tolist() == values[[2, 0, 1]].tolist()


@pytest.mark.parametrize(
    "index", [DF["id"][::-1].tolist(), pd.MultiIndex.from_frame(DF[["source", "id"]])]
)
def test_the_ids_that_fold_assignments_writes_come_back(index):
    folds = folds_of(et.KFoldSplitter(2), study(DF.set_axis(index)))
    table = et.fold_assignments(folds).query("part == 'test'").assign(y_pred=range(120))
    attached = et.attach_folds(through_csv(table[::-1]), folds)
    assert attached["row"].tolist() == [row for fold in folds for row in fold["test"].rows]
    assert attached["y_pred"].tolist() == list(range(120))


@pytest.mark.parametrize("route", ["memory", "csv", "text"])
@pytest.mark.parametrize(
    ("labels", "model", "metric"),
    [
        ({"y": DF["label"] > 0}, GaussianNB(), "f1"),
        ({"y": DF["label"].map({0: "01", 1: "02"})}, GaussianNB(), "accuracy"),
        ({"y": pd.Categorical.from_codes(DF["id"] % 3, list("cab"), True)}, GaussianNB(), "mcc"),
        ({"y": DF["x"] * 1e-7 + DF["z"] ** 2 / 1e8}, Ridge(), "mae"),
        ({"p": DF["label"], "q": DF["id"] % 2}, KNeighborsClassifier(), "f1_macro"),
        ({"days": 9 - DF["x"], "died": DF["id"] % 3 > 0}, Risk(), "c_index"),
    ],
)
def test_every_kind_of_label_comes_back_in_the_datas_type(labels, model, metric, route):
    data = et.EvalSlice(DF.assign(**labels), label_col=list(labels), feature_cols=["x", "z"])
    folds = folds_of(et.KFoldSplitter(2), data)
    expected = et.CVScorer(model, metric).predict(folds)
    assert_same(et.attach_folds(ROUTES[route](elsewhere(expected)), folds, id_col="id"), expected)


def test_rounded_labels_agree_and_the_datas_own_are_used():
    folds = folds_of(et.KFoldSplitter(2), et.EvalSlice(DF, label_col="z", feature_cols=["x"]))
    expected = et.CVScorer(Ridge(), "mae").predict(folds)
    saved = elsewhere(expected).round({"y_true": 3})
    assert_same(et.attach_folds(saved, folds, id_col="id"), expected)


@pytest.mark.parametrize(("scale", "mean"), [(1e-6, 0), (1, 0), (1e6, 0), (1, 100)])
def test_labels_that_are_off_by_more_than_rounding_are_refused(scale, mean):
    data = et.EvalSlice(DF.assign(z=DF["z"] * scale + mean), label_col="z", feature_cols=["x"])
    folds = folds_of(et.KFoldSplitter(2), data)
    saved = elsewhere(et.CVScorer(Ridge(), "mae").predict(folds))
    saved.loc[7, "y_true"] += 0.003 * saved["y_true"].std()
    with refused("1 label.*disagree"):
        et.attach_folds(saved, folds, id_col="id")


def test_other_columns_are_carried_as_data():
    expected = SCORER.predict(SITES, keep=["z", "time"])
    assert_same(et.attach_folds(elsewhere(expected), SITES, id_col="id"), expected)
    scores = SCORER.score(SITES)
    attached = et.attach_folds(
        elsewhere(scores).assign(params=[{"C": i} for i in range(18)]), SITES
    )
    assert attached["params"][17] == {"C": 17}
    with quietly():
        for statistic in (et.summarize_scores, et.rank_models):
            pd.testing.assert_frame_equal(*(numbers_of(statistic(t)) for t in (attached, scores)))


def test_a_logit_for_each_class_gives_the_scores_of_its_softmax():
    scorer = et.CVScorer(LogisticRegression(), ["accuracy", "roc_auc"])
    saved = elsewhere(scorer.predict(SITES))
    shift = 9 * np.sin(saved["id"])
    logits = {f"decision_{c}": np.log(saved.pop(f"proba_{c}")) + shift for c in (0, 1)}
    attached = et.attach_folds(saved.drop(columns="y_pred").assign(**logits), SITES, id_col="id")
    scores = et.score_predictions(attached, ["accuracy", "roc_auc"])
    assert scores["value"].tolist() == pytest.approx(scorer.score(SITES)["value"].tolist())


def test_parts_may_come_from_different_frames_with_the_same_ids():
    fold = et.Fold({"train": study(DF[:70]), "test": study(DF[70:].reset_index(drop=True))})
    expected = SCORER.predict(fold, parts=["train", "test"])
    assert_same(et.attach_folds(elsewhere(expected, range(120)), fold), expected)


def test_folds_without_labels_take_them_from_the_table():
    folds = folds_of(et.SourceDisjointKFoldSplitter(k=3), et.EvalSlice(DF[["id", "source"]]))
    expected = SCORER.predict(SITES)
    attached = et.attach_folds(elsewhere(expected), folds, id_col="id")
    assert_same(attached.drop(columns="design_detail"), expected.drop(columns="design_detail"))
    with refused("Labels are needed"):
        et.attach_folds(elsewhere(expected).drop(columns="y_true"), folds, id_col="id")


def test_a_bootstraps_training_rows_may_be_predicted_once_each():
    folds = folds_of(et.BootstrapSplitter(2), DATA)
    expected = SCORER.predict(folds, parts=["train", "test"])
    saved = elsewhere(expected)
    once = saved.drop_duplicates(["repeat", "model", "id"])
    assert_same(et.attach_folds(once, folds, id_col="id"), expected)
    with refused(r"1 row\(s\) have no prediction"):
        et.attach_folds(saved.drop(saved.index.difference(once.index)[0]), folds, id_col="id")


def test_a_searchs_results_are_matched_by_position_and_not_by_the_tag_fold():
    folds = folds_of(et.KFoldSplitter(2, n_repeats=2), DATA)[::-1]
    search = GridSearchCV(Ridge(), {"alpha": [1, 99]}, cv=et.as_cv(folds, DATA), scoring="r2")
    results = pd.DataFrame(search.fit(DATA.X, DATA.y).cv_results_)
    with refused("Melt cv_results_"):
        et.attach_folds(results, folds)
    values = (
        results.set_index("param_alpha").filter(regex=r"split\d+_test").set_axis(range(4), axis=1)
    )
    long = values.rename_axis(index="model", columns="split").stack().rename("value").to_frame()
    expected = et.CVScorer({alpha: Ridge(alpha) for alpha in (1, 99)}, "r2").score(folds)
    assert_same(
        et.attach_folds(long.assign(metric="r2"), folds), expected.assign(fit_seconds=np.nan)
    )


def test_bounds_and_direction_come_from_the_metrics_name():
    metrics = ["f1", "brier", "neg_log_loss", "oe_ratio", et.tpr_at_fpr(0.25), et.net_benefit(0.2)]
    metrics.append(et.Metric("mine", lambda y, predicted: 7.0))
    scores = et.CVScorer(LogisticRegression(), metrics).score(SITES)
    assert_same(et.attach_folds(elsewhere(scores), SITES), scores)
    classes = folds_of(et.KFoldSplitter(2), study(DF.assign(label=DF["id"] % 3)))
    scores = et.CVScorer(GaussianNB(), "log_loss").score(classes)
    assert_same(et.attach_folds(elsewhere(scores), classes), scores)


def test_failed_fits_and_undefined_scores_stay_in_the_table_with_a_warning():
    scorer = et.CVScorer({**MODELS, "bad": lambda fold, seed: 1 / 0}, "f1", on_error="record")
    with quietly():
        tables = scorer.predict(SITES), scorer.score(SITES)
    for table in tables:
        with doubted("are NaN.*ZeroDivisionError"):
            assert_same(et.attach_folds(through_csv(elsewhere(table)), SITES, id_col="id"), table)
    with doubted(r"2 score\(s\) are NaN"):
        scores = et.attach_folds(
            pd.DataFrame({"split": range(3), "value": [1, None, np.inf]}), SITES
        )
    assert scores["value"].isna().tolist() == [False, True, True]


def test_absent_folds_are_refused_until_only_the_folds_that_ran_are_passed():
    seeded = COMPOSITIONS["seeds"](SITES)
    for table in (SCORER.predict(seeded), SCORER.score(seeded)):
        saved = elsewhere(table).query("not (fold == 1 and seed == 2 and model == 'ridge')")
        with refused("1 of the 3 folds are absent.*fold=1.*seed=2, model='ridge'"):
            et.attach_folds(saved, SITES, id_col="id", tags=["seed"])
    jobs = pd.DataFrame({"split": range(3), "job": [71, 72, 73], "value": 0.5})
    assert len(et.attach_folds(jobs, SITES, tags="job")) == 3
    with refused("1 of the 3 folds.*pass only the folds that ran"):
        et.attach_folds(jobs[:2], SITES, tags="job")
    assert len(et.attach_folds(jobs[:2], SITES[:2], tags="job")) == 2


CLEAN = elsewhere(et.CVScorer(GaussianNB(), "f1").predict(SITES))
SCORES = pd.DataFrame({"fold": range(3), "metric": "accuracy", "value": [0.7, 0.8, 0.9]})
TRAINED = SITES[0]["train"].column("id").iloc[0]


def edited(table, rows, **values):
    table = table.astype(dict.fromkeys(values, object))
    table.loc[rows, list(values)] = list(values.values())
    return table.infer_objects()


def test_empty_rows_and_stray_spaces_change_nothing():
    spaced = CLEAN["held_out"].str.replace(" ", "\N{NO-BREAK SPACE}") + " "
    untidy = CLEAN.assign(held_out=spaced).reindex(range(-1, 122))
    assert_same(
        et.attach_folds(untidy, SITES, id_col="id"), et.attach_folds(CLEAN, SITES, id_col="id")
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (edited(CLEAN, [0, 1], fold=9), r"2 row\(s\) .*fold=9.* match no fold.*'fold' is 1, 0, 2"),
        (edited(CLEAN, [0], fold=2), "1 row.*not in one fold"),
        (CLEAN.assign(split="test"), "120 row.*must be called 'part'"),
        (CLEAN[["id", "y_pred"]], "120 row.*several folds.*Add the column.*'fold', 'held_out'"),
        (edited(CLEAN, [0, 1], part="val"), "2 row.*part that their fold lacks.*part 'val'"),
        (edited(CLEAN, [3], model=None), "1 row.*a blank 'model'"),
        (edited(CLEAN, [0, 99], id=5), "2 prediction.*names no one row.*id=5 in part 'test'"),
        (edited(CLEAN, [0], id=None), "1 prediction.*names no one row"),
        (edited(CLEAN, [0], id=TRAINED), f"1 prediction.*training rows.*id={TRAINED}"),
        (CLEAN.assign(part="train"), "120 prediction.*not in their part"),
        (CLEAN.take([*range(120), 5, 5]), f"2 prediction.*repeat an ID.*id={CLEAN['id'][5]}"),
        (pd.concat([CLEAN.assign(seed=1), CLEAN.assign(seed=2)]), "120 pred.*tags=.*has 'seed'"),
        (CLEAN.drop([7, 8]), f"2 row.*have no prediction, such as ID {CLEAN['id'][7]}"),
        (CLEAN.assign(y_true=1 - CLEAN["y_true"]), "120 label.*disagree.*y_true="),
        (edited(CLEAN, [4], y_true=None), "1 label.*disagree"),
        (edited(CLEAN, [4, 9], proba_1=None), "2 prediction.*blank.*proba_1=(nan|None)"),
        (CLEAN.assign(y_pred=None, proba_0=None, proba_1=None), "120 prediction.*blank"),
        (CLEAN.assign(proba_1="0,5"), "'proba_1' must hold numbers.*0,5"),
        (CLEAN.assign(n_train=50), "120 row.*disagree with the size.*n_train=50"),
        (CLEAN.assign(row=CLEAN["id"]), "'row'.*Rename or drop"),
        (CLEAN.rename(columns={"id": "key"}), "no column 'id'.*fold_assignments"),
        (CLEAN[["fold", "id"]].assign(logit=0), "neither predictions.*'logit'"),
        (SCORES.take([0, 1, 2, 2]), r"1 score\(s\) repeat another.*fold=2"),
        (SCORES.assign(value=[70, 70, 0.9]), "2 score.*impossible.*from 0 to 1.*value=70"),
        (SCORES.assign(metric="mae", value=-1), "3 score.*impossible.*'neg_'"),
        (SCORES.assign(n_scored=3), "size of a part.*n_scored=3"),
        (SCORES.assign(split=[0, 1, 2]), "2 row.*match no fold"),
        (SCORES.assign(value="high"), "'value' must hold numbers"),
        (pd.DataFrame({"fold;value": ["0;0.5"]}), "only one.*sep= or skiprows="),
        ("scores.csv", "must be a DataFrame"),
    ],
)
def test_a_faulty_table_is_refused_with_a_count_and_an_example(table, message):
    with refused(message):
        et.attach_folds(table, SITES, id_col="id")


@pytest.mark.parametrize("text", ["21/03/2024", "3/21/2024", "21 Mar 2024", "2024/03/21"])
def test_a_date_with_only_one_reading_finds_its_fold(text):
    folds = [SITES[0].tagged(cutoff=pd.Timestamp("2024-03-21"))]
    assert len(et.attach_folds(pd.DataFrame({"cutoff": [text], "value": 0.5}), folds)) == 1


def test_a_date_in_a_local_format_is_never_guessed():
    folds = [SITES[0].tagged(cutoff=pd.Timestamp("2024-01-04"))]
    with refused("cutoff='04/01/2024'.*Write dates as"):
        et.attach_folds(pd.DataFrame({"cutoff": ["04/01/2024"], "value": 0.5}), folds)


def test_faulty_arguments_are_refused():
    for options, message in [
        ({"id_col": "id", "tags": "sede"}, "no column 'sede'"),
        ({"id_col": "id", "tags": "y_pred"}, "meaning of its own"),
        ({"id_col": DF["id"]}, "name of one column"),
        ({}, "data's index.*Pass the id_col"),
    ]:
        with refused(message):
            et.attach_folds(CLEAN, SITES, **options)
    with refused("in the data's column 'time' repeat"):
        et.attach_folds(CLEAN.rename(columns={"id": "time"}), SITES, id_col="time")


def test_values_that_a_file_has_made_alike_are_never_guessed():
    data = et.EvalSlice(pd.DataFrame({"id": ["1", "01"], "label": [0, 1]}))
    folds = [et.Fold.hold_out(data, data.column("id") == i, site=i) for i in ("1", "01")]
    table = pd.DataFrame({"site": ["1", "01"], "id": ["1", "01"], "y_pred": [0, 1]})
    assert et.attach_folds(table, folds, id_col="id")["y_true"].tolist() == [0, 1]
    with refused("several folds.*'site' as text"):
        et.attach_folds(through_csv(table), folds, id_col="id")
    with refused("read IDs from a file as text"):
        et.attach_folds(table.astype({"id": int}), folds, id_col="id")


def test_long_tags_large_integers_and_columns_named_like_outputs_come_through():
    folds = list(et.KFoldSplitter(3).iter_folds(study()))
    tagged = [fold.tagged(features=tuple("abcdefghijk")) for fold in folds]
    scores = et.CVScorer(LogisticRegression(), "accuracy").score(tagged)
    runs = pd.array([2**60 + 1, None, 5], dtype="Int64")
    saved = pd.read_parquet(io.BytesIO(scores.assign(run=runs).to_parquet()))
    attached = et.attach_folds(saved, tagged)
    assert attached["features"].tolist() == scores["features"].tolist()
    assert attached["run"][0] == 2**60 + 1
    rows = et.fold_assignments(folds).query("part == 'test'")
    assert set(et.attach_folds(rows.assign(y_pred=1, y_pred_1="x"), folds)["y_pred_1"]) == {"x"}

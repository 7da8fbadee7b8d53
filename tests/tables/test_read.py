"""A table gives the same result however a file has left it, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import eval_toolkit as et
from eval_toolkit.tables.values import Lookup, as_floats
from tests.helpers import quietly, refused, study, study_frame, through_csv

FOLDS = list(et.KFoldSplitter(3).iter_folds(study()))
SCORER = et.CVScorer({"net": LogisticRegression()}, "roc_auc")
SCORES, PREDICTIONS = SCORER.score(FOLDS), SCORER.predict(FOLDS, keep="id")
READERS = {
    "scores": (SCORES, et.summarize_scores),
    "predictions": (PREDICTIONS, lambda table: et.metric_interval(table, "roc_auc")),
    "attached scores": (SCORES, lambda table: et.attach_folds(table, FOLDS)),
    "attached": (PREDICTIONS, lambda table: et.attach_folds(table, FOLDS, id_col="id")),
}
each_reader = pytest.mark.parametrize(("table", "read"), READERS.values(), ids=READERS)


@each_reader
@pytest.mark.parametrize(
    "respell", [str.upper, str.title, " {} ".format, lambda c: c.replace("_", " ")]
)
def test_documented_columns_are_found_in_any_case_and_spacing(table, read, respell):
    respelt = table.rename(columns=lambda name: name if name == "id" else respell(name))
    pd.testing.assert_frame_equal(read(respelt), read(table))


def test_a_class_and_a_part_are_found_in_any_case():
    table = pd.DataFrame({"PART": " Test", "Y_TRUE": ["no", "yes"], "PROBA_YES": [0.25, 0.5]})
    with quietly():
        assert et.metric_interval(table, "brier")["estimate"].tolist() == [(0.25**2 + 0.25) / 2]


def test_an_exact_name_wins_and_two_near_ones_are_refused():
    table = pd.DataFrame({"y_true": [1, 2, 3], "Y_TRUE": [0, 4, 9], "y_pred": [1, 2, 3]})
    assert et.score_predictions(table, "mae")["value"].tolist() == [0]
    with refused("'Y_true', 'Y_TRUE' could each be 'y_true'"):
        et.score_predictions(table.rename(columns={"y_true": "Y_true"}), "mae")


def test_text_is_no_decision_value():
    table = pd.DataFrame({"y_true": [0, 1], "proba_1": [0.2, 0.7], "Decision maker": "a court"})
    assert et.score_predictions(table, "roc_auc")["value"].tolist() == [1]


def test_a_kept_column_keeps_a_name_that_is_near_one_of_ours():
    data = study(study_frame().assign(Ratio=np.arange(120) % 2, Decision="none"))
    predictions = SCORER.predict(et.KFoldSplitter(3).iter_folds(data), keep=["Ratio", "Decision"])
    expected = et.score_predictions(PREDICTIONS, "roc_auc")["value"].tolist()
    assert et.score_predictions(predictions, "roc_auc")["value"].tolist() == expected


@each_reader
def test_empty_rows_are_ignored(table, read):
    found = read(through_csv(table.reindex(range(-2, len(table) + 2))))
    pd.testing.assert_frame_equal(found, read(table), check_dtype=False)


@each_reader
def test_two_spellings_of_a_model_are_refused_and_shown(table, read):
    with refused("'model' has both 'net' and 'Net '"):
        read(table.assign(model=np.where(table.index == 1, "Net ", "net")))


@each_reader
@pytest.mark.parametrize(("title", "sep"), [("", ";"), ("", "\t"), ("Results,,,,,,,,,,,,\n", ",")])
def test_a_file_that_was_read_as_one_column_names_the_remedies(table, read, title, sep):
    text = title + table.drop(columns="design_detail").to_csv(sep=sep, index=False)
    with refused("only one named column.*sep= or skiprows="):
        read(pd.read_csv(io.StringIO(text)))
    assert len(read(pd.read_csv(io.StringIO(text), sep=sep, skiprows=title.count("\n"))))


@each_reader
@pytest.mark.parametrize("blank", [None, "", " "])
def test_a_blank_part_is_the_test_part(table, read, blank):
    found = read(table.assign(part=np.where(table["fold"] == 1, blank, "test")))
    pd.testing.assert_frame_equal(found, read(table))


def test_one_source_in_two_spellings_is_one_source():
    scores = pd.DataFrame({"held_out": list("aabbcc"), "seed": [1, 2] * 3, "value": range(6)})
    with pytest.warns(et.EvalToolkitWarning, match="'A '"):
        found = et.summarize_scores(scores.assign(held_out=["a", "A ", *"bbcc"]))
    pd.testing.assert_frame_equal(found, et.summarize_scores(scores))


def test_a_source_that_the_splitter_merged_gets_one_interval():
    df = study_frame()
    df.loc[0, "source"] = "S0 "
    with quietly():
        folds = et.SourceDisjointKFoldSplitter(k=3).iter_folds(study(df))
        found = et.metric_interval(SCORER.predict(folds, keep="source"), "brier", by="source")
    assert sorted(found["source"]) == sorted(study_frame()["source"].unique())


def test_a_class_without_a_decision_column_needs_y_pred():
    table = pd.DataFrame({"y_true": [0, 1, 2], "decision_0": [2, 0, 1], "decision_1": [0, 2, 0]})
    with refused("no decision column for the class 2.*y_pred"):
        et.score_predictions(table, "accuracy")
    assert et.score_predictions(table.assign(y_pred=[0, 1, 2]), "accuracy")["value"][0] == 1


def test_booleans_and_numbers_are_read_in_any_spelling():
    texts = pd.Series(["TRUE", " false", "1.0", "007", "", None, "high", True], dtype=object)
    np.testing.assert_array_equal(as_floats(texts), [1, 0, 1, 7, np.nan, np.nan, np.nan, 1])
    assert Lookup([False, True]).labels(texts[:3]).tolist() == [True, False, True]
    assert Lookup(["007", "7"]).labels(pd.Series(["7", "007"])).tolist() == ["7", "007"]


@pytest.mark.parametrize("cell", [{"C": 1}, np.ones(384)], ids=["dictionary", "embedding"])
@each_reader
def test_a_column_of_dictionaries_or_embeddings_is_carried_as_it_is(table, read, cell):
    found = read(table.assign(extra=[cell] * len(table)))
    assert all(kept is cell for kept in found.get("extra", []))
    expected = read(table).drop(columns="design_detail", errors="ignore")
    pd.testing.assert_frame_equal(found[expected.columns], expected)


def test_arrow_text_is_read_as_other_text_is():
    table = PREDICTIONS[["y_true", "proba_1"]]
    timed = table.assign(design_time=range(120))
    pd.testing.assert_frame_equal(
        et.metric_interval(timed.astype(str).convert_dtypes(dtype_backend="pyarrow"), "brier"),
        et.metric_interval(timed, "brier"),
    )
    sites = table.assign(held_out=["a", "b", "A ", "a"] * 30)
    with pytest.warns(et.EvalToolkitWarning, match="'A '"):
        scores = et.score_predictions(sites.convert_dtypes(dtype_backend="pyarrow"), "brier")
    assert scores["n_scored"].tolist() == [90, 30]

"""Predictions remember the scorer's weights, positive class and horizon, by every route."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import eval_toolkit as et
from eval_toolkit.tables.record import read_records
from tests.helpers import refused, study, study_frame, through_csv

DF = study_frame().assign(w=lambda df: 1 + 5 * (df["x"] > 0.8))


def folds_with(labels):
    return list(
        et.KFoldSplitter(3).iter_folds(study(DF.assign(label=np.take(labels, DF["label"]))))
    )


def outside(predictions):
    return predictions[["repeat", "fold", "row", "y_true", "y_pred"]].assign(model="other")


def attached(table, folds):
    return et.attach_folds(table, folds, id_col="id")


ROUTES = {
    "csv": lambda table, folds: through_csv(table),
    "attached again": attached,
    "stacked": lambda table, folds: pd.concat([outside(table), table]),
    "stacked on attached": lambda table, folds: pd.concat(
        [table, attached(outside(table).assign(id=table["id"]), folds)]
    ),
    "attached together": lambda table, folds: attached(
        pd.concat([outside(table).assign(id=table["id"]), table]), folds
    ),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("labels", "pos_label"), [([0, 1], 0), ([1, 2], 1), (["n", "y"], "n")])
def test_every_model_in_the_table_is_scored_as_the_scorer_was_told(route, labels, pos_label):
    folds = folds_with(labels)
    scorer = et.CVScorer(LogisticRegression(), "recall", pos_label=pos_label, weight_col="w")
    predictions = scorer.predict(folds, keep="id")
    table = ROUTES[route](predictions, folds)
    table = table.assign(design_kind="rows")
    for _, scores in et.score_predictions(table, "recall").groupby("model"):
        assert scores["value"].tolist() == pytest.approx(scorer.score(folds)["value"].tolist())
    positives = predictions[predictions["y_true"] == pos_label]
    recall = np.average(positives["y_pred"] == pos_label, weights=positives["w"])
    assert set(et.metric_interval(table, "recall")["estimate"].round(9)) == {round(recall, 9)}


@pytest.mark.parametrize(("argument", "value"), [("pos_label", 0), ("weight_col", "w")])
def test_scorers_that_were_told_different_things_need_the_argument(argument, value):
    folds = folds_with([0, 1])
    table = pd.concat(
        et.CVScorer({name: LogisticRegression()}, "recall", **options).predict(folds)
        for name, options in {"a": {}, "b": {argument: value}}.items()
    )
    with refused(f"different values of {argument}.*{argument}="):
        et.score_predictions(table, "recall")
    assert len(et.score_predictions(table, "recall", **{argument: value})) == 6


def test_naming_the_usual_positive_class_changes_nothing():
    folds = folds_with([False, True])
    table = pd.concat(
        et.CVScorer({str(label): LogisticRegression()}, "recall", pos_label=label).predict(folds)
        for label in (None, True, 1)
    )
    assert et.metric_interval(table, "recall")["estimate"].nunique() == 1


def test_weights_that_were_dropped_are_not_forgotten():
    table = et.CVScorer(LogisticRegression(), "accuracy", weight_col="w").predict(
        folds_with([0, 1])
    )
    with refused("lost its weights.*'w'.*column of ones"):
        et.metric_interval(table.drop(columns="w"), "accuracy")
    plain = et.metric_interval(table.assign(one=1), "accuracy", weight_col="one")
    assert plain["estimate"][0] == pytest.approx((table["y_true"] == table["y_pred"]).mean())


def test_outside_risks_are_scored_at_their_horizon():
    """The reference values are scikit-survival's."""
    events = np.array([1, 0, 1, 1, 0, 1, 0, 1, 0, 0, 1], dtype=bool)
    data = et.EvalSlice(
        pd.DataFrame({"died": events, "days": range(1, 12)}), label_col=["died", "days"]
    )
    fold = et.Fold.hold_out(data, np.arange(11) < 10)
    table = pd.DataFrame(
        {"id": range(10), "risk": [0.8, 0.3, 0.4, 0.7, 0.5, 0.2, 0.45, 0.6, 0.1, 0.3]}
    )
    predictions = et.attach_folds(table, fold, horizon=6.5)
    again = et.attach_folds(through_csv(predictions).assign(id=range(10)), fold)
    for saved in (
        predictions,
        through_csv(predictions),
        through_csv(predictions, dtype=str),
        again,
    ):
        scores = et.score_predictions(saved, ["roc_auc", "brier"])
        assert scores["value"].tolist() == pytest.approx([0.657609, 0.230463], abs=1e-6)
    with refused("pass that as horizon="):
        et.attach_folds(table, fold)
    with refused("needs a column 'risk'"):
        et.attach_folds(table.rename(columns={"risk": "y_pred"}), fold, horizon=6.5)
    with refused("horizon=-1"):
        et.attach_folds(table, fold, horizon=-1)
    with refused("different values of horizon"):
        later = et.attach_folds(table.assign(model="later"), fold, horizon=7)
        et.score_predictions(pd.concat([predictions, later]), "brier")


@pytest.mark.parametrize("by", [[], ["half"]])
@pytest.mark.parametrize(
    ("labels", "pos_label", "positive"),
    [([0, 1], None, 1), ([False, True], 0, False), (["y", "n"], "n", "n"), (["y", "n"], None, "y")],
)
def test_a_score_records_its_positive_rows(labels, pos_label, positive, by):
    df = DF.assign(label=np.take(labels, DF["label"]), half=DF["id"] % 2)
    folds = list(et.KFoldSplitter(3).iter_folds(study(df)))
    scorer = et.CVScorer(LogisticRegression(), "roc_auc", pos_label=pos_label)
    predictions, scores = scorer.predict(folds, keep=by), scorer.score(folds, by=by)
    keys = ["fold", *by]
    expected = predictions.assign(n=predictions["y_true"] == positive).groupby(keys)["n"].sum()
    for table in (
        scores,
        et.score_predictions(through_csv(predictions), "roc_auc", by=keys),
        et.attach_folds(scores, folds, tags=by),
    ):
        codes, records = read_records(table.sort_values(keys))
        assert [records[code].n_positive for code in codes] == expected.tolist()
    if not by:  # Nothing says which of two names another framework took as positive.
        (record, *_) = read_records(et.attach_folds(scores[["fold", "value"]], folds))[1]
        assert (record.n_positive is None) == isinstance(positive, str)


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_scores_of_older_predictions_count_their_classes_from_the_labels(version):
    predictions = pd.read_csv(Path(__file__).parents[1] / "data" / f"predictions-{version}.csv")
    scores = et.score_predictions(predictions, "accuracy")
    codes, records = read_records(scores)
    sizes = np.sum([records[code].class_sizes for code in codes], axis=0)
    assert sizes.tolist() == predictions["y_true"].value_counts().sort_index().tolist()
    assert {record.class_names for record in records} == {("0", "1")}

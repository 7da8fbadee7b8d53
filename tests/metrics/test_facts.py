"""The facts of a metric, which do not depend on what the user calls it."""

import json
import pickle
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk

import eval_toolkit as et
from eval_toolkit.metrics import resolve
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.metrics.inputs import Target
from eval_toolkit.metrics.resolve import NAMES, facts_by_name, resolve_metrics


def facts_of(metric, n_classes=2, **options):
    return resolve_metrics(metric)[0].bind(Target([np.arange(n_classes)], **options)).facts


@pytest.mark.parametrize("name", sk.get_scorer_names())
def test_a_name_and_its_scorer_are_one_metric(name):
    by_name, by_scorer = (resolve_metrics([form])[0] for form in (name, sk.get_scorer(name)))
    assert by_name.facts.label
    if name != "max_error":  # scikit-learn 1.6 negates it.
        assert (by_name.facts, by_name.response) == (by_scorer.facts, by_scorer.response)


def test_a_built_in_name_needs_no_scorer(monkeypatch):
    monkeypatch.delattr(resolve, "get_scorer")
    resolve._from_name.cache_clear()
    assert len(resolve_metrics(sk.get_scorer_names())) > 50


def test_the_users_name_changes_no_fact():
    expected = MetricFacts("roc_auc", "ROC AUC", (0, 1), True, 0.5, False, True, None, "delong")
    expected = expected._replace(rests_on="classes")
    for metric in ({"AUROC": "roc_auc"}, sk.roc_auc_score, {"rmse": sk.get_scorer("roc_auc")}):
        assert facts_of(metric) == expected
    assert facts_of({"roc_auc": lambda y, predicted: 0}) == MetricFacts()


def test_the_facts_say_how_the_classes_were_averaged():
    assert facts_of("f1_macro", 3)[:2] == ("f1_macro", "macro-averaged F1")
    assert facts_of("average_precision", 3).average == "macro"
    assert facts_of("average_precision", 3, pos_label=1).average is None
    assert facts_of("roc_auc_ovo_weighted", 3).average == "ovo_weighted"
    assert facts_of(partial(sk.fbeta_score, beta=2)).label == "F2"
    assert facts_of(partial(sk.roc_auc_score, max_fpr=0.1)).label is None
    assert facts_of(partial(sk.average_precision_score, unknown=1), 3).label is None


@pytest.mark.parametrize(
    ("rests_on", "metrics"),
    [
        ("positives", ["precision", "f1", "sensitivity", "average_precision", et.tpr_at_fpr(0.1)]),
        ("positives", [partial(sk.recall_score, labels=[1], average="macro")]),
        ("negatives", ["specificity", "fpr", "npv"]),
        ("classes", ["roc_auc_ovo_weighted", "balanced_accuracy", "mcc", "f1_macro"]),
        ("rows", ["accuracy", "f1_micro", "f1_weighted", "brier", et.net_benefit(0.2), np.dot]),
    ],
)
def test_the_facts_say_which_rows_a_score_rests_on(rests_on, metrics):
    assert [facts_of(metric).rests_on for metric in metrics] == [rests_on] * len(metrics)


def test_every_row_can_be_pickled_and_its_facts_saved():
    for metric in resolve_metrics([*NAMES, "neg_rmse"]):
        assert pickle.loads(pickle.dumps(metric)).facts == metric.facts
        text = json.dumps(metric.facts.to_json(), allow_nan=False)
        assert MetricFacts.from_json(json.loads(text)) == metric.facts


def test_a_table_that_has_only_a_name_gets_the_same_facts():
    assert facts_by_name("net_benefit_0.2") == facts_of(et.net_benefit(0.2))
    assert facts_by_name("neg_log_loss") == facts_of("neg_log_loss")
    assert facts_by_name("brier").bounds == (0, np.inf)
    assert facts_by_name("brier", Target([np.arange(2)])).bounds == (0, 1)
    assert facts_by_name("hazard_ratio").is_ratio
    assert [facts_by_name(name) for name in ("mine", "neg_accuracy", "net_benefit_7", 3)] == [
        None
    ] * 4

"""With metadata routing on, weights go where `cross_validate` sends them."""

import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

import eval_toolkit as et
from eval_toolkit.tables.record import read_records
from tests.helpers import doubted, refused, study, study_frame

DF = study_frame().assign(w=lambda df: 1 + 5 * df["label"], v=lambda df: 1 + 9 * (df["x"] > 1))
DATA = study(DF)
FOLDS = list(et.KFoldSplitter(2).iter_folds(DATA))
COLUMNS = {"sample_weight": "w", "fit_weight": "v", "score_weight": "id"}


@pytest.fixture(autouse=True)
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def scorers(request):
    model = Ridge().set_score_request(sample_weight=request)
    return {
        "r2": get_scorer("r2").set_score_request(sample_weight=request),
        "score": check_scoring(model),
        "weighted": get_scorer("neg_mean_absolute_error").set_score_request(sample_weight=True),
    }


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
@pytest.mark.parametrize("fitting", [True, False, "fit_weight"])
@pytest.mark.parametrize("scoring", [True, False, "score_weight"])
def test_requests_declines_and_aliases_are_followed(wrap, fitting, scoring):
    model, metrics = wrap(Ridge().set_fit_request(sample_weight=fitting)), scorers(scoring)
    if wrap is make_pipeline:
        del metrics["score"]  # It is a Ridge's, and a pipeline would route the weights again.
    aliases = {alias: COLUMNS[alias] for alias in (fitting, scoring) if alias in COLUMNS}
    params = {name: DF[column] for name, column in {"sample_weight": "w", **aliases}.items()}
    cv = et.as_cv(FOLDS, DATA)
    expected = cross_validate(model, DATA.X, DATA.y, cv=cv, scoring=metrics, params=params)
    for options in (
        {"weight_col": "w", "pass_to_fit": aliases},
        {"pass_to_fit": {"sample_weight": "w", **aliases}},
    ):
        scores = et.CVScorer(model, metrics, **options).score(FOLDS)
        for name, values in scores.groupby("metric")["value"]:
            assert values.tolist() == pytest.approx(expected[f"test_{name}"])


def test_a_scorers_request_holds_however_the_metrics_are_listed():
    declining = get_scorer("r2").set_score_request(sample_weight=False)
    expected = et.CVScorer(Ridge(), {"a": declining}, weight_col="w").score(FOLDS)["value"]
    assert not et.CVScorer(Ridge(), "r2", weight_col="w").score(FOLDS)["value"].equals(expected)
    for metrics in (declining, [declining], iter([declining])):
        assert et.CVScorer(Ridge(), metrics, weight_col="w").score(FOLDS)["value"].equals(expected)


def test_an_alias_that_nothing_fills_or_nothing_takes_is_refused():
    model, metrics = Ridge().set_fit_request(sample_weight="fit_weight"), scorers("score_weight")
    with refused("Model 'Ridge' requests its weights as 'fit_weight'.*{'fit_weight': 'w'}"):
        et.CVScorer(model, "r2", weight_col="w").score(FOLDS)
    with refused("Metric 'r2' requests its weights as 'score_weight'"):
        et.CVScorer(Ridge(), {"r2": metrics["r2"]}, weight_col="w").score(FOLDS)
    plain = et.CVScorer(Ridge(), "r2").score(FOLDS)["value"]
    assert et.CVScorer(model, {"r2": metrics["r2"]}).score(FOLDS)["value"].equals(plain)
    with refused("cannot take 'fit_weight'"):
        et.CVScorer(Ridge(), "r2", pass_to_fit={"fit_weight": "v"}).score(FOLDS)


@pytest.mark.parametrize("request_", [True, False, "score_weight"])
def test_predictions_record_the_weights_that_the_metrics_were_routed(request_):
    aliases = {"score_weight": "v"} if request_ == "score_weight" else {}
    scorer = et.CVScorer(Ridge(), [scorers(request_)["r2"]], weight_col="w", pass_to_fit=aliases)
    again = et.score_predictions(scorer.predict(FOLDS), "r2")
    assert again["value"].tolist() == pytest.approx(scorer.score(FOLDS)["value"].tolist())


def test_each_score_records_its_own_weights_and_predictions_say_that_they_cannot():
    options = {"weight_col": "w", "pass_to_fit": {"score_weight": "v"}}
    scorer = et.CVScorer(Ridge(), {"a": scorers("score_weight")["r2"], "b": "r2"}, **options)
    scores = scorer.score(FOLDS)
    codes, records = read_records(scores)
    assert [records[code].weights for code in codes] == ["v", "w", "v", "w"]
    with doubted("different weights.*'a': 'v'.*only weight_col='w'"):
        predictions = scorer.predict(FOLDS)
    for name, weight_col in (("a", "v"), ("b", None)):
        found = et.score_predictions(predictions, "r2", weight_col=weight_col)["value"]
        assert found.tolist() == pytest.approx(scores["value"][scores["metric"] == name].tolist())

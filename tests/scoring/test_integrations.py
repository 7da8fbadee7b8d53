"""Other packages' models. Install the `integrations` extra to run these."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV

import eval_toolkit as et
from tests.helpers import refused, study, study_frame

DF = study_frame().assign(w=lambda df: 1 + 4 * df["label"])
FOLDS = list(et.SourceDisjointKFoldSplitter(k=3).iter_folds(study(DF)))
INNER = et.SourceDisjointKFoldSplitter(k=2)
pytestmark = pytest.mark.filterwarnings("ignore", "error::eval_toolkit.EvalToolkitWarning")


@pytest.mark.parametrize(
    ("package", "name"), [("lightgbm", "LGBMClassifier"), ("xgboost", "XGBClassifier")]
)
def test_boosted_trees_get_weights_seeds_and_groups(package, name):
    kind, options = getattr(pytest.importorskip(package), name), {"n_estimators": 5, "n_jobs": 1}
    fit = next(et.CVScorer(kind(**options), "log_loss", weight_col="w").iter_fits(FOLDS))
    train, test = fit.fold.values()
    same = kind(**options, random_state=fit.estimator.get_params()["random_state"])
    said = same.fit(train.X, train.y, sample_weight=train.column("w")).predict_proba(test.X)
    assert fit.scores["value"][0] == pytest.approx(
        log_loss(test.y, said, sample_weight=test.column("w"))
    )
    search = GridSearchCV(kind(**options), {"max_depth": [1, 2]}, cv=INNER)
    fit = next(et.CVScorer(search, "f1", pass_to_fit={"groups": "source"}).iter_fits(FOLDS))
    assert fit.estimator.n_splits_ == 2


def test_lightgbms_own_loop_takes_a_splitter_without_a_warning():
    lightgbm = pytest.importorskip("lightgbm")
    data = lightgbm.Dataset(DF[["x", "z"]], DF["label"])
    found = lightgbm.cv({"objective": "binary", "verbose": -1}, data, 2, folds=et.KFoldSplitter(3))
    assert len(found["valid binary_logloss-mean"]) == 2


def test_a_resampling_pipeline_is_tuned_by_source_but_refuses_weights():
    steps, sampling = (
        pytest.importorskip(f"imblearn.{name}") for name in ("pipeline", "over_sampling")
    )
    model = steps.make_pipeline(sampling.RandomOverSampler(), LogisticRegression())
    search = GridSearchCV(model, {"logisticregression__tol": [0.01, 0.001]}, cv=INNER)
    scorer = et.CVScorer(search, "brier", pass_to_fit={"groups": "source"})
    assert scorer.score(FOLDS)["value"].equals(scorer.score(FOLDS)["value"])
    with refused("no resampling step"):
        et.CVScorer(model, "f1", weight_col="w").score(FOLDS)


def test_optunas_search_gets_groups():
    kind = pytest.importorskip("optuna_integration").OptunaSearchCV
    space = {"tol": pytest.importorskip("optuna").distributions.FloatDistribution(0.01, 1)}
    search = kind(LogisticRegression(), space, cv=INNER, n_trials=2)
    scorer = et.CVScorer(search, "roc_auc", pass_to_fit={"groups": "source"})
    fits = [next(scorer.iter_fits(FOLDS)) for _ in range(2)]
    assert fits[0].estimator.n_splits_ == 2
    assert fits[0].estimator.best_params_ == fits[1].estimator.best_params_

import random
import threading
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, VotingRegressor
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder
from sklearn.tree import ExtraTreeRegressor

import eval_toolkit as et
from tests.helpers import doubted, study

FOLDS = list(et.KFoldSplitter(2).iter_folds(study()))


def fitted(model):
    return [fit.estimator for fit in et.CVScorer(model, "mae").iter_fits(FOLDS)]


def test_every_unseeded_estimator_in_a_model_has_a_seed_of_its_own():
    vote = VotingRegressor([(f"tree{i}", ExtraTreeRegressor()) for i in range(10)])
    seeds = [[tree.random_state for one in fitted(vote) for tree in one.estimators_] for _ in "ab"]
    assert seeds[0] == seeds[1]
    assert len(set(seeds[0])) == 20


def test_the_main_model_keeps_the_seed_that_it_would_have_alone():
    forest = RandomForestClassifier(2)
    alone, piped = fitted(forest)[0], fitted(make_pipeline(PCA(), forest))[0]
    assert alone.random_state == piped[-1].random_state != piped[0].random_state
    assert fitted(RandomForestClassifier(2, random_state=5))[0].random_state == 5


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "step", [TargetEncoder(), TargetEncoder(shuffle=False), SelectKBest(mutual_info_classif, k=2)]
)
def test_steps_that_draw_from_the_global_state_repeat_and_leave_it_alone(step):
    X = np.random.RandomState(0).randint(4, size=(80, 12))
    folds = list(et.KFoldSplitter(2).iter_folds(et.EvalSlice.from_arrays(X, np.arange(80) % 2)))
    scorer, found = et.CVScorer(make_pipeline(step, LogisticRegression()), "brier"), []
    for seed in (1, 2):
        np.random.seed(seed)
        found.append(scorer.score(folds)["value"].tolist())
        assert np.random.rand() == np.random.RandomState(seed).rand()
    assert found[0] == found[1]


def noisy(fold, seed):
    """It draws from both global states, when it is fitted and when it predicts."""
    train, offset = fold["train"], random.random()
    tree = ExtraTreeRegressor(max_depth=2).fit(train.X, train.y)
    return SimpleNamespace(predict=lambda X: tree.predict(X) + offset + np.random.rand(len(X)))


# Its last run is the remedy for threads that race.
def test_a_function_that_ignores_its_seed_has_one_score_and_leaves_the_states_alone():
    found = []
    for state in (1, 2):
        et.set_global_seeds(state)
        found.append(et.CVScorer(noisy, "mae").score(FOLDS)["value"].tolist())
        assert random.random() == random.Random(state).random()
        assert np.random.rand() == np.random.RandomState(state).rand()
    with joblib.parallel_config(backend="loky"):
        found.append(et.CVScorer(noisy, "mae", n_jobs=2).score(FOLDS)["value"].tolist())
    assert found[0] == found[1] == found[2]
    assert et.CVScorer(noisy, "mae", seed=1).score(FOLDS)["value"].tolist() != found[0]


class Recording(BaseEstimator):
    """Shares its log with its clones, as scikit-learn's callbacks do."""

    def __sklearn_clone__(self):
        made = Recording()
        made.log = self.log
        return made

    def fit(self, X, y):
        self.log.append(len(X))
        return self

    def predict(self, X):
        return np.zeros(len(X))


def test_models_are_cloned_as_they_ask():
    model = Recording()
    model.log = []
    fitted(clone(model))
    assert model.log == [60, 60]


def test_threads_that_race_for_the_global_state_are_doubted():
    barrier = threading.Barrier(2, timeout=60)

    def drawing(X):
        if len(X) > 60:
            barrier.wait()
            np.random.rand()
            barrier.wait()
        return X

    model = make_pipeline(FunctionTransformer(drawing), LogisticRegression())
    with joblib.parallel_config(backend="threading"), doubted("threads share"):
        et.CVScorer(model, "f1", n_jobs=2).score(
            et.RandomRatioSplitter(n_repeats=2).iter_folds(study())
        )


def test_each_fit_starts_afresh_even_from_a_fitted_model_with_a_warm_start():
    data = study()
    forest = RandomForestClassifier(2, warm_start=True).fit(data.X, data.y)
    for model in (forest, LogisticRegression(warm_start=True).fit(data.X, data.y)):
        for used, fresh in zip(fitted(model), fitted(clone(model)), strict=True):
            assert (used.predict_proba(data.X) == fresh.predict_proba(data.X)).all()
    first, second = fitted(LogisticRegression())
    assert (first.coef_ != second.coef_).all()


@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::FutureWarning"
)
@pytest.mark.parametrize(
    "solver", ["lbfgs", "newton-cg", "newton-cholesky", "sag", "saga", "liblinear"]
)
def test_a_logistic_fit_is_that_of_its_seed_with_every_solver(solver):
    np.random.seed(1)
    models = fitted(LogisticRegression(solver=solver, max_iter=3))
    assert np.random.rand() == np.random.RandomState(1).rand()
    assert models[0].random_state != models[1].random_state
    for model, fold in zip(models, FOLDS, strict=True):
        assert (clone(model).fit(fold["train"].X, fold["train"].y).coef_ == model.coef_).all()

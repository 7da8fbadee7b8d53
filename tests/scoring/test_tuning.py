"""A model that holds out some of its training rows does so by the design of the fold."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    BaggingRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    StackingRegressor,
    VotingRegressor,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFECV, SelectFromModel, SequentialFeatureSelector
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LassoCV,
    LogisticRegression,
    LogisticRegressionCV,
    RANSACRegressor,
    Ridge,
    RidgeClassifier,
    RidgeClassifierCV,
    RidgeCV,
    SGDRegressor,
)
from sklearn.metrics import get_scorer, mean_squared_error, r2_score
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
)
from sklearn.multioutput import RegressorChain
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

import eval_toolkit as et
from eval_toolkit.scoring import _inner_cv
from eval_toolkit.tables.record import read_records
from tests.helpers import doubted, refused, without_timing

VERSION = tuple(map(int, sklearn.__version__.split(".")[:2]))
takes_val = pytest.mark.skipif(VERSION < (1, 7), reason="X_val came with scikit-learn 1.7")


def near_copies(n_features=40):
    """60 shuffled sources of 10 near-equal rows. Only a source's own rows predict its label."""
    random = np.random.RandomState(0)
    source = random.permutation(np.arange(600) // 10)
    X = random.randn(60, n_features)[source] + 0.01 * random.randn(600, n_features)
    y = random.randn(60)[source] + 0.1 * random.randn(600)
    return X, y, source


X, Y, SOURCE = near_copies()
COLUMNS = {"source": SOURCE, "day": SOURCE, "w": 1 + 9 * (Y > 0.5)}
DATA = et.EvalSlice.from_arrays(X, Y, **COLUMNS)
CLASSES = et.EvalSlice.from_arrays(
    X, (pd.Series(Y).groupby(SOURCE).transform("mean") > 0), **COLUMNS
)
BY_SOURCE = et.SourceDisjointKFoldSplitter("source", k=3)
FOLDS = list(BY_SOURCE.iter_folds(DATA))
IN_TIME = list(et.WalkForwardSplitter("day", k=2, horizon=3).iter_folds(DATA))[-1:]
ALPHAS = [0.01, 1, 1e4]


def first_fit(model, folds=FOLDS, metric="mse", **options):
    return next(et.CVScorer(model, metric, **options).iter_fits(folds))


def tuning_of(table):
    return {record.tuning for record in read_records(table)[1]}


@pytest.fixture(params=[False, True], ids=["", "routing"])
def routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture
def lent(monkeypatch):
    """The inner folds that each step was given."""
    asked, lend = [], _inner_cv.lend
    monkeypatch.setattr(_inner_cv, "lend", lambda *both: asked.append(both[1]) or lend(*both))
    return asked


@pytest.mark.parametrize(
    "model",
    [
        RidgeCV(ALPHAS),
        LassoCV(tol=0.01),
        GridSearchCV(Ridge(), {"alpha": ALPHAS}),
        make_pipeline(StandardScaler(), RidgeCV(ALPHAS)),
        TransformedTargetRegressor(RidgeCV(ALPHAS), transformer=StandardScaler()),
        VotingRegressor([("ridge", RidgeCV(ALPHAS))]),
        GridSearchCV(make_pipeline(RidgeCV(ALPHAS)), {"ridgecv__fit_intercept": [True]}, cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_is_not_tuned_to_memorise_its_sources(model, routing):
    fit = first_fit(model)
    train, test = fit.fold.values()
    on_rows = mean_squared_error(test.y, clone(model).fit(train.X, train.y).predict(test.X))
    assert fit.scores["value"][0] < 1.3 * np.var(Y) < on_rows / 2
    assert b"eval_toolkit" not in pickle.dumps(fit.estimator)


def test_a_calibrator_learns_that_new_sources_cannot_be_predicted(routing):
    model = CalibratedClassifierCV(KNeighborsClassifier())
    scores = et.CVScorer(model, "log_loss").score(BY_SOURCE.iter_folds(CLASSES))
    assert scores["value"].mean() == pytest.approx(np.log(2), abs=0.08)


FEW = et.EvalSlice.from_arrays(X[:, :3], CLASSES.y, **COLUMNS)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegressionCV(Cs=2, cv=4),
        RidgeClassifierCV(cv=4),
        RFECV(LogisticRegression(), cv=4),
        make_pipeline(SequentialFeatureSelector(RidgeClassifier(), cv=4), RidgeClassifier()),
        make_pipeline(SelectFromModel(RidgeCV(cv=4)), RidgeClassifier()),
        make_pipeline(
            make_column_transformer((RFECV(RidgeClassifier(), cv=4), [0, 1])), RidgeClassifier()
        ),
        HalvingGridSearchCV(RidgeClassifier(), {"alpha": ALPHAS}, cv=4),
        CalibratedClassifierCV(RidgeClassifier(), cv=4, ensemble=False),
        TunedThresholdClassifierCV(LogisticRegression(), cv=4),
    ],
    ids=lambda model: type(model).__name__,
)
def test_inner_folds_keep_sources_whole_and_classes_even(model, routing, lent):
    fit = first_fit(model, BY_SOURCE.iter_folds(FEW), "accuracy")
    source, y = (fit.fold["train"].column(name).to_numpy() for name in ("source", "label"))
    assert len(lent[0]) == 4
    for train, test in lent[0]:
        assert set(source[train]).isdisjoint(source[test])
        assert y[test].mean() == pytest.approx(y.mean(), abs=0.11)
    assert tuning_of(fit.scores) == tuning_of(fit.predictions) == {(("inner_folds", 4),)}
    assert b"eval_toolkit" not in pickle.dumps(fit.estimator)


def test_the_number_of_folds_is_capped_by_the_sources():
    data = et.EvalSlice.from_arrays(X, Y, source=SOURCE % 4)
    folds = et.SourceDisjointKFoldSplitter(k=None).iter_folds(data)
    search = first_fit(GridSearchCV(Ridge(), {"alpha": ALPHAS}), folds).estimator
    assert (search.n_splits_, search.cv) == (3, None)


def test_inner_folds_in_time_keep_the_horizon(lent):
    day = first_fit(LassoCV(tol=0.01), IN_TIME).fold["train"].column("day").to_numpy()
    assert len(lent[0]) > 1
    assert all(day[train].max() + 3 <= day[test].min() for train, test in lent[0])


@pytest.mark.parametrize("model", [LassoCV(tol=0.01), StackingRegressor([("ridge", Ridge())])])
def test_copies_of_a_drawn_row_stay_together(model, lent):
    rows = first_fit(model, et.BootstrapSplitter().iter_folds(DATA)).fold["train"].rows
    assert len(lent[0]) == 5
    assert all(set(rows[train]).isdisjoint(rows[test]) for train, test in lent[0])


ROW = np.arange(600)
LINKED = DATA.df.assign(x=X[:, 0], drug=ROW % 23, other=(ROW * 7 + ROW // 23) % 23, step=ROW)


def is_new(column):
    return lambda train, test: set(train[column]).isdisjoint(test[column])


@pytest.mark.parametrize(
    ("splitter", "promise"),
    [
        (et.SourceDisjointKFoldSplitter(k=3, n_repeats=2), is_new("source")),
        (
            et.LastEventsSplitter("source", "step", 2),
            lambda a, b: (
                a.groupby("source")["step"].max() < b.groupby("source")["step"].min()
            ).all(),
        ),
        (
            et.PairSplitter(["drug", "other"], 3),
            lambda a, b: {*a["drug"], *a["other"]}.isdisjoint({*b["drug"], *b["other"]}),
        ),
        (
            et.CrossedSplitter(BY_SOURCE, et.SourceDisjointKFoldSplitter("drug", k=3)),
            lambda a, b: is_new("source")(a, b) and is_new("drug")(a, b),
        ),
    ],
    ids=["repeats", "last events", "pairs", "crossed"],
)
def test_inner_folds_keep_the_promise_of_the_splitter(splitter, promise, lent):
    folds = list(splitter.iter_folds(et.EvalSlice(LINKED, feature_cols=["x"])))
    search = GridSearchCV(Ridge(), {"alpha": ALPHAS}, cv=3, scoring="neg_mean_squared_error")
    fit = first_fit(search, folds)
    assert fit.estimator.n_splits_ == len(lent[0]) > 1
    rows = fit.fold["train"].df
    assert all(promise(rows.iloc[a], rows.iloc[b]) for a, b in lent[0])
    assert et.CVScorer({"m": search}, "mse").fit_final(folds)["m"].n_splits_ == len(lent[1]) > 1


@pytest.mark.skipif(VERSION < (1, 9), reason="its cv took only a number")
def test_a_target_encoder_encodes_each_source_from_the_others():
    data = et.EvalSlice.from_arrays(SOURCE[:, None], Y, source=SOURCE)
    fit = first_fit(make_pipeline(TargetEncoder(), Ridge()), BY_SOURCE.iter_folds(data))
    assert fit.estimator[-1].coef_[0] < 0.1  # From random rows, the encoding gives the label away.


def test_saved_folds_tune_as_the_originals(tmp_path):
    et.save_folds(IN_TIME, tmp_path / "folds.json")
    loaded = list(et.load_folds(tmp_path / "folds.json", DATA))
    first, second = (first_fit(LassoCV(tol=0.01), f).estimator for f in (IN_TIME, loaded))
    assert (first.mse_path_ == second.mse_path_).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", [RidgeCV, RidgeClassifierCV])
def test_ridge_still_compares_penalties_by_squared_error(kind, weighted, routing, lent):
    data = DATA if kind is RidgeCV else CLASSES
    options = {"weight_col": "w"} if weighted else {}
    metric = "mse" if kind is RidgeCV else "accuracy"
    model = kind([1e4]).set_fit_request(sample_weight=True) if routing else kind([1e4])
    fit = first_fit(model, BY_SOURCE.iter_folds(data), metric, **options)
    X, y = fit.fold["train"].X, fit.fold["train"].y.to_numpy()
    y = y if kind is RidgeCV else 2.0 * y - 1
    w = fit.fold["train"].column("w").to_numpy() ** weighted
    errors = [
        mean_squared_error(y[b], Ridge(1e4).fit(X[a], y[a], w[a]).predict(X[b]), sample_weight=w[b])
        for a, b in lent[0]
    ]
    assert fit.estimator.best_score_ == pytest.approx(-np.mean(errors))
    assert (fit.estimator.cv, fit.estimator.scoring) == (None, None)


@pytest.mark.parametrize("n_jobs", [None, 2])
@pytest.mark.parametrize("scoring", [None, "r2", "several"])
def test_a_weighted_search_around_a_pipeline_compares_with_weights(scoring, n_jobs, routing, lent):
    if routing and scoring is None and VERSION < (1, 7):
        pytest.skip("scikit-learn itself cannot route weights to a pipeline's score in a search")
    ridge, r2 = Ridge(), get_scorer("r2")
    if routing:
        ridge.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        r2.set_score_request(sample_weight=True)
    scoring = {None: None, "r2": r2, "several": {"score": r2}}[scoring]
    options = {"cv": 3, "scoring": scoring, "refit": "score", "n_jobs": n_jobs}
    search = GridSearchCV(make_pipeline("passthrough", ridge), {"ridge__alpha": [50]}, **options)
    with joblib.parallel_config("threading"):
        fit = first_fit(search, weight_col="w")
    train = fit.fold["train"]
    X, y, w = train.X, train.y.to_numpy(), train.column("w").to_numpy()
    expected = [
        r2_score(y[b], Ridge(50).fit(X[a], y[a], w[a]).predict(X[b]), sample_weight=w[b])
        for a, b in lent[0]
    ]
    assert fit.estimator.best_score_ == pytest.approx(np.mean(expected))
    whole = Ridge(50).fit(X, y, w)
    assert fit.estimator.predict(X) == pytest.approx(whole.predict(X))
    assert fit.estimator.score(X, y) == pytest.approx(whole.score(X, y))


def test_a_scoring_that_takes_no_weights_is_named_with_one_that_does():
    search = GridSearchCV(Ridge(), {"alpha": ALPHAS}, scoring=lambda m, X, y: m.score(X, y))
    with doubted("compares its candidates without.*'r2'"):
        without = first_fit(search, weight_col="w").estimator
    weighted = first_fit(search.set_params(scoring="r2"), weight_col="w").estimator
    assert weighted.best_score_ != without.best_score_


def test_a_search_on_random_folds_is_scikit_learns_own():
    folds = list(et.KFoldSplitter(2).iter_folds(DATA))
    for model in (Ridge(), make_pipeline(RidgeCV()), HistGradientBoostingRegressor(max_iter=3)):
        fit = first_fit(search := GridSearchCV(model, {}, cv=3), folds)
        train = fit.fold["train"]
        assert fit.estimator.best_score_ == clone(search).fit(train.X, train.y).best_score_
        assert ("own_folds", "GridSearchCV") in next(iter(tuning_of(fit.scores)))


def test_what_the_user_has_settled_is_left_alone(lent):
    pairs = [(np.arange(200), np.arange(200, 400))]
    assert first_fit(GridSearchCV(Ridge(), {}, cv=pairs)).estimator.n_splits_ == 1
    frozen = FrozenEstimator(RidgeClassifierCV().fit(X, CLASSES.y))
    first_fit(CalibratedClassifierCV(frozen), BY_SOURCE.iter_folds(CLASSES), "log_loss")
    two = et.EvalSlice.from_arrays(X, np.column_stack([Y, -Y]), source=SOURCE)
    first_fit(RegressorChain(Ridge()), BY_SOURCE.iter_folds(two))
    assert not lent


def tuned(model, name="alpha", values=ALPHAS):
    return GridSearchCV(model, {name: values}, cv=2)


STACK = [("ridge", Ridge()), ("near", KNeighborsRegressor())]
TREES = {"n_estimators": 2, "max_depth": 1}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("model", "folds", "message", "remedy"),
    [
        (RidgeCV(store_cv_results=True), FOLDS, "store_cv_results=False", RidgeCV()),
        (GridSearchCV(Ridge(), {}, cv=KFold(2)), FOLDS, "cv=5", GridSearchCV(Ridge(), {}, cv=5)),
        (
            BaggingRegressor(RidgeCV(), 2),
            FOLDS,
            "changes the rows.*GridSearchCV around",
            tuned(BaggingRegressor(Ridge(), 2), "estimator__alpha"),
        ),
        (
            RANSACRegressor(RidgeCV(), min_samples=0.9, max_trials=2),
            FOLDS,
            "changes the rows",
            tuned(RANSACRegressor(Ridge(), min_samples=0.9, max_trials=2), "estimator__alpha"),
        ),
        (StackingRegressor(STACK), IN_TIME, "VotingRegressor", VotingRegressor(STACK)),
        (
            make_pipeline(TargetEncoder(), Ridge()),
            IN_TIME,
            "OneHotEncoder",
            make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge()),
        ),
        (
            SGDRegressor(early_stopping=True),
            FOLDS,
            "Turn early stopping off",
            tuned(SGDRegressor(tol=None), "max_iter", [2, 5]),
        ),
        (
            GradientBoostingRegressor(n_iter_no_change=1, **TREES),
            FOLDS,
            "number of iterations",
            tuned(GradientBoostingRegressor(**TREES), "n_estimators", [1, 2]),
        ),
    ],
)
def test_a_model_out_of_reach_keeps_its_true_score_and_gets_advice_that_runs(
    model, folds, message, remedy
):
    with doubted(f"tunes on random rows.*{message}") as caught:
        fits = list(et.CVScorer(model, "mse").iter_fits(folds))
    assert [one.category for one in caught].count(et.EvalToolkitWarning) == 1
    train, test = fits[0].fold.values()
    if not hasattr(model, "steps"):
        same = clone(fits[0].estimator).fit(train.X, train.y).predict(test.X)
        assert fits[0].scores["value"][0] == pytest.approx(mean_squared_error(test.y, same))
    assert "unreached" in str(tuning_of(fits[0].scores))
    assert "unreached" not in str(tuning_of(first_fit(remedy, folds).scores))


def test_another_packages_cv_is_not_trusted_with_positions():
    class Theirs(RegressorMixin, BaseEstimator):
        def __init__(self, cv=3):
            self.cv = cv

        def fit(self, X, y):
            self.mean_ = y[: self.cv].mean()
            return self

        def predict(self, X):
            return np.full(len(X), self.mean_)

    with doubted("its Theirs tunes on random rows.*plain model"):
        first_fit(Theirs())


class Watching(HistGradientBoostingRegressor):
    """Keeps what its fit was given."""

    def fit(self, X, y, sample_weight=None, *, X_val=None, y_val=None, sample_weight_val=None):
        given = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        self.given_ = {"X": X, "y": y, **given}
        return super().fit(X, y, sample_weight, **given)


def stopping(**options):
    return Watching(**{"early_stopping": True, "max_iter": 3, "max_depth": 2, **options})


WITH_VAL = [
    inner for f in FOLDS for inner in f.refine("train", et.SourceDisjointRatioSplitter("source"))
]


@takes_val
def test_early_stopping_uses_val_through_the_steps_before_it(routing):
    scaler, boosted = StandardScaler(), stopping()
    if routing:
        scaler.set_fit_request(sample_weight=False)
        boosted.set_fit_request(sample_weight=True)
    logged = TransformedTargetRegressor(boosted, func=np.arcsinh, inverse_func=np.sinh)
    fit = first_fit(make_pipeline(scaler, logged), WITH_VAL, weight_col="w")
    given, train, val = fit.estimator[-1].regressor_.given_, fit.fold["train"], fit.fold["val"]
    assert given["X_val"] == pytest.approx(StandardScaler().fit(train.X).transform(val.X))
    assert given["y_val"] == pytest.approx(np.arcsinh(val.y))
    assert (given["sample_weight_val"] == val.column("w")).all()
    assert fit.scores["note"].str.startswith("tuned").tolist() == [True, False]
    assert type(fit.estimator[-1].regressor) is Watching


@takes_val
def test_a_step_that_overwrites_val_spoils_it_for_no_later_candidate():
    search = GridSearchCV(make_pipeline(StandardScaler(copy=False), stopping()), {}, cv=2)
    fit = first_fit(search, WITH_VAL)
    expected = StandardScaler().fit(fit.fold["train"].X).transform(fit.fold["val"].X)
    assert fit.estimator.best_estimator_[-1].given_["X_val"] == pytest.approx(expected)


@takes_val
@pytest.mark.parametrize("search", [False, True])
def test_without_val_it_stops_on_whole_sources_that_no_step_was_fitted_on(search, routing):
    model = make_pipeline(StandardScaler(), stopping(validation_fraction=0.2))
    model = GridSearchCV(model, {"watching__max_depth": [1, 2]}, cv=2) if search else model
    fit = first_fit(model)
    scaler, boosted = getattr(fit.estimator, "best_estimator_", fit.estimator)
    source_of = dict(zip(Y, SOURCE, strict=True))
    kept, held = ({source_of[y] for y in boosted.given_[name]} for name in ("y", "y_val"))
    assert (len(kept), len(held), kept & held) == (32, 8, set())
    assert scaler.n_samples_seen_ == 320
    assert ("early_stopping", "design") in next(iter(tuning_of(fit.scores)))


@takes_val
@pytest.mark.parametrize(("n_train", "stops"), [(10_000, False), (10_100, True)])
def test_auto_stops_exactly_where_scikit_learn_would(n_train, stops):
    row = np.arange(n_train + 100)
    data = et.EvalSlice.from_arrays(row[:, None] % 7, row % 5.0, source=row // 100)
    fold = et.Fold.hold_out(data, row < 100).with_design(
        test=et.Design("sources", columns="source")
    )
    fitted = first_fit(stopping(early_stopping="auto"), [fold]).estimator
    assert (fitted.given_["X_val"] is not None) == fitted.do_early_stopping_ == stops
    assert fitted.early_stopping == "auto"


@takes_val
def test_early_stopping_on_random_folds_is_left_alone_unless_there_is_a_val():
    fold = next(et.KFoldSplitter(2).iter_folds(DATA))
    assert first_fit(stopping(), [fold]).estimator.given_["X_val"] is None
    (refined,) = fold.refine("train", et.RandomRatioSplitter())
    assert (first_fit(stopping(), [refined]).estimator.given_["X_val"] == refined["val"].X).all()
    with refused("also in 'val'"):
        first_fit(stopping(), [et.Fold({**refined, "val": refined["test"]})])


@pytest.mark.skipif(VERSION >= (1, 7), reason="it can be given rows")
def test_older_histogram_boosting_says_why_it_stops_on_random_rows():
    with doubted("before scikit-learn 1.7"):
        first_fit(HistGradientBoostingRegressor(early_stopping=True, max_iter=2))


@takes_val
def test_workers_and_the_cache_give_the_same_scores_and_facts(tmp_path):
    boosted = HistGradientBoostingRegressor(early_stopping=True, max_iter=3)
    models = {"ridge": RidgeCV(ALPHAS), "boosted": tuned(boosted, "max_depth", [1, 2])}
    expected = et.CVScorer(models, "mse").score(WITH_VAL)
    first, second = (
        et.CVScorer(models, "mse", cache=tmp_path, n_jobs=2).score(WITH_VAL) for _ in "ab"
    )
    pd.testing.assert_frame_equal(first, second)
    models["boosted"].n_jobs = 2
    for scores in (first, et.CVScorer(models, "mse").score(WITH_VAL)):
        pd.testing.assert_frame_equal(without_timing(scores), without_timing(expected))


def test_the_cache_tells_the_same_rows_under_another_design_apart(tmp_path):
    scorer = et.CVScorer(RidgeCV(ALPHAS), "mse", cache=tmp_path)
    by_source = scorer.score(FOLDS[:1])["value"][0]
    assert scorer.score([FOLDS[0].with_design(test=et.Design("rows"))])["value"][0] > 2 * by_source


@pytest.mark.parametrize("cv", [0, 1, 2.5])
def test_a_cv_that_scikit_learn_refuses_is_still_refused(cv):
    with pytest.raises(et.ScoringError, match="'cv' parameter"):
        first_fit(GridSearchCV(Ridge(), {}, cv=cv))

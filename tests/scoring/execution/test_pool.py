import os
import subprocess
import sys
import time
import warnings
import weakref
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
import sklearn
import threadpoolctl
from distributed import Client, LocalCluster
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import eval_toolkit as et
from eval_toolkit.core.slices import root_of
from eval_toolkit.scoring.execution.relay import current_filters
from tests.helpers import study, study_frame, without_timing

FOLDS = list(et.StratifiedKFoldSplitter(4, n_repeats=3).iter_folds(study()))

LOCAL = {
    "dashboard_address": "127.0.0.1:0",
    "host": "127.0.0.1",
    "silence_logs": 60,
    "threads_per_worker": 1,
}


def plain(fold, seed):
    return RandomForestClassifier(3, random_state=seed).fit(fold["train"].X, fold["train"].y)


def grumbling(fold, seed):
    warnings.warn("slow to settle", ConvergenceWarning, stacklevel=1)
    return plain(fold, seed)


def deadly(fold, seed):
    if fold.tags == FOLDS[5].tags:
        os._exit(1)
    return plain(fold, seed)


def score(model, folds=FOLDS, n_jobs=2):
    return without_timing(
        et.CVScorer({"m": model}, ["f1", "brier"], n_jobs=n_jobs).score(iter(folds))
    )


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, **LOCAL) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.fixture(params=["loky", "threading", pytest.param("dask", marks=pytest.mark.slow)])
def backend(request):
    if request.param == "dask":
        request.getfixturevalue("client").wait_for_workers(2, timeout=120)
    with joblib.parallel_config(backend=request.param):
        yield request.param


in_processes = pytest.mark.parametrize("backend", ["loky", "dask"], indirect=True)


def test_the_table_is_that_of_a_serial_run_and_warnings_arrive_once(backend):
    filters = list(warnings.filters)
    with pytest.warns(ConvergenceWarning, match="slow to settle") as caught:
        scores = score(grumbling)
    assert [warning.category for warning in caught].count(ConvergenceWarning) == 1
    pd.testing.assert_frame_equal(scores, score(RandomForestClassifier(3), n_jobs=1))
    assert warnings.filters == filters


def test_scikit_learns_config_reaches_the_workers(backend):
    def fit(fold, seed):
        memory = sklearn.get_config()["working_memory"]
        return SimpleNamespace(predict=lambda X: np.full(len(X), memory))

    with sklearn.config_context(working_memory=77):
        predictions = et.CVScorer(fit, "mae", n_jobs=2).predict(FOLDS[:3])
    assert set(predictions["y_pred"]) == {77}


def test_fitted_models_come_back_in_order(backend):
    fits = list(et.CVScorer(plain, "f1", n_jobs=2).iter_fits(FOLDS[:6]))
    assert [fit.fold for fit in fits] == FOLDS[:6]
    for fit in fits:
        assert (
            fit.estimator.predict(fit.fold["test"].X).tolist() == fit.predictions["y_pred"].tolist()
        )


SCRIPT = """
import dataclasses, warnings
import numpy as np
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
import eval_toolkit as et

@dataclasses.dataclass
class Row:
    x: float

def numbers(rows):
    return np.array([[row.x] for row in rows if isinstance(row, Row)])

warnings.simplefilter("ignore")
data = et.EvalSlice.from_arrays([Row(i % 7) for i in range(40)], np.arange(40) % 7 > 2)
bagged = BaggingClassifier(LogisticRegression(max_iter=1), 2, n_jobs=2)
model = make_pipeline(FunctionTransformer(numbers), bagged)
folds = list(et.KFoldSplitter(2).iter_folds(data))
found = [et.CVScorer(model, "brier", n_jobs=n).score(folds) for n in (1, 2)]
print(found[0]["value"].equals(found[1]["value"]))
"""


@pytest.mark.slow
def test_a_scripts_own_classes_reach_workers_and_ignored_warnings_stay_silent():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_large_arrays_reach_workers_whole():
    X = np.asfortranarray(np.random.RandomState(0).rand(40_000, 5))
    folds = list(et.KFoldSplitter(2).iter_folds(et.EvalSlice.from_arrays(X, X[:, 3] > 0.5)))
    pd.testing.assert_frame_equal(*(score(LogisticRegression(), folds, n) for n in (1, 2)))


def test_an_adaptive_cluster_is_woken():
    with LocalCluster(n_workers=0, processes=False, protocol="tcp", **LOCAL) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=100)
        with Client(cluster), joblib.parallel_config(backend="dask"):
            assert len(score(plain, FOLDS[:2])) == 4


def test_the_users_filters_apply_to_warnings_from_workers():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")
        assert len(score(LogisticRegression(max_iter=1))) == 24


def test_a_filter_of_a_package_that_workers_lack_stays_behind():
    category = type("Elsewhere", (Warning,), {"__module__": "a_notebook_package"})
    with warnings.catch_warnings(action="ignore", category=category):
        assert category not in [one[2] for one in current_filters()]


def test_errors_from_fits_and_from_folds_reach_the_user(backend):
    with pytest.raises(et.ScoringError, match="ZeroDivisionError"):
        score(lambda fold, seed: 1 / 0)
    with pytest.raises(et.SplitError, match="tag 'model'"):
        score(plain, [*FOLDS, FOLDS[0].tagged(model=1)])


class Counted:
    """A cell that counts how often its frame is sent anywhere."""

    sent = 0

    def __reduce__(self):
        Counted.sent += 1
        return Counted, ()


@pytest.mark.slow
@in_processes
def test_the_data_is_sent_once_and_threads_are_not_oversubscribed(backend):
    data, Counted.sent = study(study_frame().assign(cell=Counted())), 0

    def threads(y, predicted):
        return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())

    scores = et.CVScorer(plain, threads, n_jobs=2).score(et.KFoldSplitter(30).iter_folds(data))
    assert Counted.sent == 1
    assert scores["value"].max() <= max(1, joblib.cpu_count() // 2)


def test_folds_are_streamed():
    alive, most = weakref.WeakSet(), []

    def fresh_folds():
        for number in range(40):
            data = study()
            alive.add(root_of(data))
            most.append(len(alive))
            yield next(et.StratifiedKFoldSplitter().iter_folds(data)).tagged(number=number)

    et.CVScorer(LogisticRegression(), "accuracy").score(fresh_folds())
    assert max(most) <= 3


def test_a_function_is_fitted_on_a_fold_before_the_next_is_made():
    made = []

    def folds():
        for fold in FOLDS:
            made.append(fold)
            yield fold

    def fit(fold, seed):
        assert made[-1].tags == fold.tags
        return plain(fold, seed)

    assert len(et.CVScorer(fit, "f1").score(folds())) == len(FOLDS)
    next(et.CVScorer(LogisticRegression(), "f1").iter_fits(folds()))
    assert len(made) == len(FOLDS) + 1


def test_a_generator_may_reuse_the_array_behind_its_frames():
    values = np.zeros((30, 2))

    def folds():
        for level in (1.0, 2.0, 3.0):
            values[:, 1] = level
            frame = pd.DataFrame(values, columns=["x", "label"], copy=False)
            data = et.EvalSlice(frame, feature_cols=["x"])
            yield from (f.tagged(level=level) for f in et.KFoldSplitter(2).iter_folds(data))

    scores = et.CVScorer(DummyRegressor(strategy="constant", constant=0), "mae").score(folds())
    assert scores["value"].tolist() == scores["level"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["dask"], indirect=True)
def test_a_dask_worker_that_dies_once_is_retried(backend, tmp_path):
    def stumbling(fold, seed):
        if fold.tags == FOLDS[5].tags and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return plain(fold, seed)

    pd.testing.assert_frame_equal(score(stumbling), score(plain, n_jobs=1))
    assert (tmp_path / "died").exists()


@pytest.mark.slow
@in_processes
def test_a_fit_that_always_kills_its_worker_is_a_clear_error(backend):
    with pytest.raises(et.ScoringError, match=r"died|dying"):
        score(deadly)


ENDLESS = """
import os, time
import eval_toolkit as et

def endless(fold, seed):
    print(os.getpid(), flush=True)
    time.sleep(120)

data = et.EvalSlice.from_arrays([[0], [1]], [0, 1])
et.CVScorer(endless, "mae", n_jobs=2).score(et.KFoldSplitter(2).iter_folds(data))
"""


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="Workers watch their parent only on POSIX")
def test_workers_end_when_their_parent_is_killed(tmp_path):
    options = {"stdout": subprocess.PIPE, "env": {**os.environ, "TMPDIR": str(tmp_path)}}
    with subprocess.Popen([sys.executable, "-c", ENDLESS], **options) as parent:
        workers = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
    deadline = time.monotonic() + 20
    while (alive := list(filter(is_running, workers))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for worker in alive:
        worker.kill()
    assert alive == []

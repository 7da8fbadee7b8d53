import os
import warnings
import weakref

import joblib
import pandas as pd
import pytest
import threadpoolctl
from distributed import Client, LocalCluster
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import eval_toolkit as et
from tests.helpers import study, study_frame, without_timing

FOLDS = list(et.StratifiedKFoldSplitter(4, n_repeats=3).iter_folds(study()))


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
    options = {"dashboard_address": None, "host": "127.0.0.1", "silence_logs": 60}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


@pytest.fixture(params=["loky", "threading", "dask"])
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


def test_the_users_filters_apply_to_warnings_from_workers():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")
        assert len(score(LogisticRegression(max_iter=1))) == 24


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
            alive.add(data._root)
            most.append(len(alive))
            yield next(et.StratifiedKFoldSplitter().iter_folds(data)).tagged(number=number)

    et.CVScorer(LogisticRegression(), "accuracy").score(fresh_folds())
    assert max(most) <= 3


@pytest.mark.parametrize("backend", ["dask"], indirect=True)
def test_a_dask_worker_that_dies_once_is_retried(backend, tmp_path):
    def stumbling(fold, seed):
        if fold.tags == FOLDS[5].tags and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return plain(fold, seed)

    pd.testing.assert_frame_equal(score(stumbling), score(plain, n_jobs=1))
    assert (tmp_path / "died").exists()


@in_processes
def test_a_fit_that_always_kills_its_worker_is_a_clear_error(backend):
    with pytest.raises(et.ScoringError, match=r"died|dying"):
        score(deadly)

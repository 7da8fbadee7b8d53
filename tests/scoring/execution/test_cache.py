import importlib
import pickle
import shutil
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import attrs
import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.stats
import sklearn
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import eval_toolkit as et
from tests.helpers import quietly, study, study_frame, without_timing

SCRIPT = """
import os, sys
import eval_toolkit as et
from sklearn.linear_model import LogisticRegression
from tests.helpers import study

def fit(fold, seed):
    if str(fold.tags["fold"]) == sys.argv[2]:
        os._exit(9)
    print(fold.tags["fold"], end="", flush=True)
    return LogisticRegression().fit(fold["train"].X, fold["train"].y)

scorer = et.CVScorer({"m": fit}, "brier", cache=sys.argv[1] + "/cache", cache_key="v1")
scorer.score(et.KFoldSplitter(6).iter_folds(study())).to_pickle(sys.argv[1] + "/scores")
"""
DF = study_frame()


@attrs.frozen
class Tagged(et.Splitter):
    inner: et.Splitter

    def iter_folds(self, data):
        return (fold.tagged(seed=1) for fold in self.inner.iter_folds(data))


def run(cache, df=DF, splitter=None, models=None, metrics="f1", method="score", **options):
    scorer = et.CVScorer(models or {"m": LogisticRegression()}, metrics, cache=cache, **options)
    return getattr(scorer, method)((splitter or et.KFoldSplitter(3)).iter_folds(study(df)))


@pytest.mark.slow
def test_a_killed_run_refits_only_what_was_missing(tmp_path):
    def fitted(die_at):
        command = [sys.executable, "-c", SCRIPT, str(tmp_path), die_at]
        return subprocess.run(command, capture_output=True, cwd=Path(__file__).parents[3]).stdout

    assert [fitted("3"), fitted("never")] == [b"012", b"345"]
    expected = run(None, splitter=et.KFoldSplitter(6), metrics="brier")
    pd.testing.assert_frame_equal(
        without_timing(pd.read_pickle(tmp_path / "scores")), without_timing(expected)
    )


@pytest.mark.parametrize("method", ["score", "predict"])
def test_a_second_run_is_read_back_whole(tmp_path, method):
    first = run(tmp_path, method=method, n_jobs=2)
    pd.testing.assert_frame_equal(
        run(tmp_path, study_frame(), method=method), first, check_exact=True
    )
    assert len(list(tmp_path.iterdir())) == 3


def test_damaged_entries_are_recomputed(tmp_path):
    first = run(tmp_path)
    a, b, c = tmp_path.iterdir()
    a.write_bytes(a.read_bytes()[:-9])
    b.write_bytes(c.read_bytes())
    second = run(tmp_path)
    pd.testing.assert_frame_equal(without_timing(second), without_timing(first))
    assert (second["fit_seconds"] == first["fit_seconds"]).sum() == 1


@pytest.mark.parametrize(
    "change",
    [
        {"df": DF.assign(x=DF["x"].where(DF.index != 7, 0))},
        {"df": DF.assign(label=1 - DF["label"])},
        {"df": DF.assign(source="one")},
        {"df": DF[::-1]},
        {"splitter": et.KFoldSplitter(3, seed=1)},
        {"models": {"m": LogisticRegression(tol=0.01)}},
        {"splitter": Tagged(et.KFoldSplitter(3))},
        {"weight_col": "id"},
        {"seed": 1},
        {"cache_key": "v2"},
    ],
)
def test_no_change_hits_a_stale_entry(tmp_path, change):
    run(tmp_path)
    run(tmp_path, **change)
    assert len(list(tmp_path.iterdir())) == 6


def test_another_version_of_a_library_hits_no_entry(tmp_path, monkeypatch):
    run(tmp_path, models=Counting(), cache_key="v1")
    for library in (np, pd, scipy, sklearn):
        monkeypatch.setattr(library, "__version__", "99.0")
        Counting.fits = 0
        run(tmp_path, models=Counting(), cache_key="v1")
        assert Counting.fits == 3


def test_an_installed_package_that_changes_at_the_same_version_is_fitted_again(
    tmp_path, monkeypatch
):
    package = tmp_path / "site-packages" / "constants"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text(
        "from sklearn.dummy import DummyRegressor\n"
        "from constants import helper\n"
        "__version__ = '1'\n"
        "class Constant(DummyRegressor):\n"
        "    def predict(self, X): return [helper.VALUE] * len(X)\n"
    )
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    errors = []
    for value in (2, 30, 2):
        (package / "helper.py").write_text(f"VALUE = {value}")
        importlib.invalidate_caches()
        model = importlib.import_module("constants").Constant()
        errors.append(run(tmp_path / "cache", models=model, metrics="mae")["value"][0])
        del sys.modules["constants"], sys.modules["constants.helper"]
    assert np.diff(errors) == pytest.approx([28, -28])
    assert len(list((tmp_path / "cache").iterdir())) == 6


@pytest.mark.parametrize("method", ["score", "predict"])
def test_pair_folds_are_scored_on_their_two_test_parts_and_kept(tmp_path, method):
    refined = (
        inner
        for fold in et.KFoldSplitter(5).iter_folds(study())
        for inner in fold.refine("train", et.RandomRatioSplitter())
    )
    folds, Counting.fits = et.leave_two_out(refined), 0
    call = getattr(et.CVScorer(Counting(), "f1", cache=tmp_path, cache_key="v1"), method)
    table = call(folds)
    pd.testing.assert_frame_equal(call(folds), table)
    assert set(call(folds, parts="test")["part"]) == {"test", "test_a", "test_b"}
    assert set(call(folds, parts="val")["part"]) == {"val"}
    assert set(table.dropna(subset="paired_with")["part"]) == {"test_a", "test_b"}
    assert Counting.fits == 15


def test_values_in_a_closure_are_part_of_the_key(tmp_path):
    def constant(value):
        return lambda fold, seed: SimpleNamespace(predict=lambda X: np.full(len(X), value))

    found = [run(tmp_path, models=constant(n), metrics="mae", cache_key="v1") for n in (1, 2)]
    assert (found[1]["value"] - found[0]["value"]).tolist() == pytest.approx([1] * 3)


class Counting(LogisticRegression):
    fits = 0

    def fit(self, X, y):
        Counting.fits += 1
        return super().fit(X, y)


def fits_of(cache, metrics, method="score", arguments=None, model=Counting, df=DF, **options):
    folds, Counting.fits = list(et.KFoldSplitter(3).iter_folds(study(df))), 0
    found, expected = (
        getattr(et.CVScorer(model(), metrics, cache=folder, cache_key="v1", **options), method)(
            folds, **arguments or {}
        ).drop(columns="fit_seconds", errors="ignore")
        for folder in (cache, None)
    )
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
    return Counting.fits - 3


@pytest.mark.parametrize("labels", [(0, 1), ("no", "yes"), (False, True)])
def test_a_new_metric_subgroup_or_table_needs_no_fit(tmp_path, labels):
    df = DF.assign(label=[labels[y] for y in DF["label"]], half=DF["time"] % 2)
    options = {"df": df, "pos_label": labels[1]}
    assert fits_of(tmp_path, "accuracy", **options) == 3
    assert fits_of(tmp_path, ["roc_auc", "log_loss", "f1"], **options) == 0
    assert fits_of(tmp_path, "f1", df=df, pos_label=labels[0]) == 0
    assert fits_of(tmp_path, "f1", arguments={"by": "half"}, **options) == 0
    assert fits_of(tmp_path, "f1", "predict", {"keep": "id"}, **options) == 0


def test_what_an_entry_lacks_is_fitted_again_and_added(tmp_path):
    fits_of(tmp_path, "accuracy")
    assert fits_of(tmp_path, lambda model, X, y: model.score(X, y)) == 3
    assert fits_of(tmp_path, "accuracy", arguments={"parts": "train"}) == 3
    assert fits_of(tmp_path, "accuracy", arguments={"parts": ["train", "test"]}) == 0


class WithoutProbabilities(Counting):
    def predict_proba(self, X):
        raise NotImplementedError("not here")


def test_a_response_that_fails_matters_only_to_a_metric_that_needs_it(tmp_path):
    assert fits_of(tmp_path, "roc_auc", model=WithoutProbabilities) == 3
    assert fits_of(tmp_path, "f1", "predict", model=WithoutProbabilities) == 0
    for method in ("score", "predict"):
        with pytest.raises(et.ScoringError, match="not here"):
            fits_of(tmp_path, "brier", method, model=WithoutProbabilities)


def test_entries_hold_no_pickle_and_repeat_their_warnings(tmp_path):
    Counting.fits = 0
    for _ in range(2):
        with pytest.warns(ConvergenceWarning):
            run(
                tmp_path,
                DF.assign(label=DF["source"] > "s2"),
                models=Counting(max_iter=1),
                cache_key="v1",
            )
    assert Counting.fits == 3
    for path in tmp_path.iterdir():
        with np.load(path, allow_pickle=False) as entry:
            assert all(array.dtype != object for array in entry.values())


def test_entries_of_version_0_1_are_left_alone(tmp_path):
    run(tmp_path)
    for path in tmp_path.iterdir():
        path.rename(path.with_suffix("")).write_bytes(bytes(32) + pickle.dumps([{"value": 9}]))
    assert run(tmp_path)["value"].equals(run(None)["value"])
    assert len(list(tmp_path.iterdir())) == 6


def test_a_folder_that_cannot_be_written_costs_one_warning(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(et.EvalToolkitWarning, match="file/cache") as caught:
        scores = run(tmp_path / "file" / "cache")
    assert (len(caught), scores["value"].tolist()) == (1, run(None)["value"].tolist())
    (tmp_path / "file").unlink()
    run(tmp_path / "file" / "cache")
    assert len(list((tmp_path / "file" / "cache").iterdir())) == 3


def test_a_folder_deleted_during_the_run_is_made_again(tmp_path):
    def fit(fold, seed):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        return LogisticRegression().fit(fold["train"].X, fold["train"].y)

    assert len(run(tmp_path / "cache", models=fit, cache_key="v1")) == 3
    assert len(list((tmp_path / "cache").iterdir())) == 1


def test_a_search_over_a_distribution_hits_whatever_the_global_state(tmp_path):
    for _ in range(2):
        np.random.rand()
        run(
            tmp_path,
            models=RandomizedSearchCV(
                LogisticRegression(), {"tol": scipy.stats.expon()}, n_iter=2, cv=2
            ),
        )
    assert len(list(tmp_path.iterdir())) == 3


def failing_late(fold, seed):
    assert fold.tags["fold"] != 10
    return LogisticRegression().fit(fold["train"].X, fold["train"].y)


def test_a_backend_that_cannot_stream_keeps_the_batches_before_a_failure(tmp_path):
    with (
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        joblib.parallel_config(backend="multiprocessing"),
        pytest.raises(et.ScoringError, match="fold=10"),
    ):
        run(tmp_path, DF, et.KFoldSplitter(11), failing_late, cache_key="v1", n_jobs=2)
    assert len(list(tmp_path.iterdir())) == 8


class Mine(LogisticRegression):
    pass


@pytest.mark.parametrize(
    "own",
    [
        {"models": lambda fold, seed: None},
        {"models": Mine()},
        {"models": make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression())},
    ],
)
def test_the_users_own_code_needs_a_key(tmp_path, own):
    with pytest.raises(et.SplitError, match="cache_key"):
        run(tmp_path, **own)


def test_failures_are_not_kept(tmp_path):
    with quietly():
        run(tmp_path, models=LogisticRegression(max_iter=-1), on_error="record")
    assert not list(tmp_path.iterdir())


def test_data_that_was_edited_in_place_is_fitted_again(tmp_path):
    y = np.arange(60) % 2
    X = list(y[:, None] + np.random.RandomState(0).randn(60, 1) / 9)
    folds = list(et.KFoldSplitter(3).iter_folds(et.EvalSlice.from_arrays(X, y)))
    cached, plain = (
        et.CVScorer(LogisticRegression(), "roc_auc", cache=c) for c in (tmp_path, None)
    )
    cached.score(folds)
    for row in X:
        row[0] = 0
    assert cached.score(folds)["value"].tolist() == plain.score(folds)["value"].tolist()

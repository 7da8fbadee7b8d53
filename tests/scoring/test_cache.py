import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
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


def run(cache, df=DF, splitter=None, models=None, metrics="f1", method="score", **options):
    scorer = et.CVScorer(models or {"m": LogisticRegression()}, metrics, cache=cache, **options)
    return getattr(scorer, method)((splitter or et.KFoldSplitter(3)).iter_folds(study(df)))


def test_a_killed_run_refits_only_what_was_missing(tmp_path):
    def fitted(die_at):
        command = [sys.executable, "-c", SCRIPT, str(tmp_path), die_at]
        return subprocess.run(command, capture_output=True, cwd=Path(__file__).parents[2]).stdout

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
        {"metrics": {"f1": "recall"}},
        {"pos_label": 0},
        {"seed": 1},
        {"cache_key": "v2"},
        {"method": "predict"},
    ],
)
def test_no_change_hits_a_stale_entry(tmp_path, change):
    run(tmp_path)
    run(tmp_path, **change)
    assert len(list(tmp_path.iterdir())) == 6


def test_values_in_a_closure_are_part_of_the_key(tmp_path):
    def times(options):
        return lambda y, predicted: options["factor"] * 1.0

    found = [
        run(tmp_path, metrics=times({"factor": n}), cache_key="v1")["value"][0] for n in (1, 2)
    ]
    assert found == [1, 2]


class Mine(LogisticRegression):
    pass


@pytest.mark.parametrize(
    "own",
    [
        {"models": lambda fold, seed: None},
        {"models": Mine()},
        {"models": make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression())},
        {"metrics": lambda y, predicted: 0},
    ],
)
def test_the_users_own_code_needs_a_key(tmp_path, own):
    with pytest.raises(et.SplitError, match="cache_key"):
        run(tmp_path, **own)


def test_failures_are_not_kept(tmp_path):
    with quietly():
        run(tmp_path, models=LogisticRegression(max_iter=-1), on_error="record")
    assert not list(tmp_path.iterdir())

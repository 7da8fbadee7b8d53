import io
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import eval_toolkit as et


def table(**columns):
    return et.EvalSlice(pd.DataFrame(columns))


def blank(n):
    return table(x=np.zeros(n))


def outline(folds):
    return [{name: part.rows.tolist() for name, part in fold.items()} for fold in folds]


def quietly():
    return warnings.catch_warnings(action="ignore", category=et.EvalToolkitWarning)


def folds_of(splitter, data):
    with quietly():
        return list(splitter.iter_folds(data))


def study_frame(n=120):
    """A frame that every splitter can split. It is arithmetic, so it never changes."""
    row = np.arange(n)
    return pd.DataFrame(
        {
            "id": row + 1000,
            "x": np.sin(row) + (row * 7 % 11 < 5),
            "z": np.cos(row * 3.0),
            "label": (row * 7 % 11 < 5).astype(int),
            "source": [f"s{i * i % 17}" for i in row],
            "time": row * 37 % 60,
        }
    )


def study(df=None):
    return et.EvalSlice(study_frame() if df is None else df, feature_cols=["x", "z"])


def without_timing(scores):
    return scores.drop(columns="fit_seconds")


def value_of(metric, pos_label=None, weight_col=None, **columns):
    """One metric on a table of predictions."""
    options = {"pos_label": pos_label, "weight_col": weight_col}
    with quietly():
        return et.score_predictions(pd.DataFrame(columns), metric, **options)["value"][0]


def through_csv(table, **options):
    return pd.read_csv(io.StringIO(table.to_csv()), **options)


def doubted(match):
    return pytest.warns(et.EvalToolkitWarning, match=match)


def refused(match):
    return pytest.raises(et.SplitError, match=match)


def close(table, **expected):
    """The first row has these values."""
    assert table.iloc[0][list(expected)].to_dict() == pytest.approx(expected, abs=1e-6, nan_ok=True)


def scores_of(folds, values, metric=None, model="m"):
    """A real score table of these folds, whose `test` scores are set to `values`."""
    metric = metric or et.Metric("score", lambda y, said: 0.0)
    constant = {model: lambda fold, seed: SimpleNamespace(predict=lambda X: np.zeros(len(X)))}
    return et.CVScorer(constant, metric).score(folds, parts="test").assign(value=values)

import warnings

import numpy as np
import pandas as pd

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

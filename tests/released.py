"""A study whose outputs from each release are kept in `tests/data`. Never change it."""

from sklearn.linear_model import LogisticRegression, SGDClassifier

import eval_toolkit as et
from tests.helpers import study

METRICS = ["accuracy", "f1", "roc_auc"]


def folds():
    return [
        fold.tagged(seed=seed)
        for outer in et.SourceDisjointKFoldSplitter(k=3).iter_folds(study())
        for seed in (1, 2)
        for fold in outer.refine("train", et.StratifiedRatioSplitter(0.8, seed=seed))
    ]


def scorer():
    models = {"logistic": LogisticRegression(), "sgd": SGDClassifier(alpha=0.01)}
    return et.CVScorer(models, METRICS, seed=7)


def logistic(fold, seed):
    return LogisticRegression().fit(fold["train"].X, fold["train"].y)


def objects():
    """Nothing here holds an estimator, since scikit-learn does not promise to open old ones."""
    return {
        "fold": folds()[0],
        "scorer": et.CVScorer(logistic, METRICS),
        "metric": et.Metric("largest", max),
        "interval": et.Interval(0.5, 0.25, 0.75),
        "comparator": et.DistributionComparator("welch"),
        "splitters": [
            et.StratifiedRatioSplitter({"train": 0.6, "val": 0.2, "test": 0.2}),
            et.StratifiedKFoldSplitter(3),
            et.SourceDisjointKFoldSplitter(k=3),
            et.SourceDisjointRatioSplitter(),
            et.CrossedSplitter(et.KFoldSplitter(2), et.WalkForwardSplitter("time", 2, horizon=1)),
        ],
    }


def designed_folds():
    """For the samples of version 0.2.0: one family of folds for each design."""
    data, sources = study(), et.SourceDisjointKFoldSplitter(k=3)
    periods = et.RollingOriginSplitter("time", test_length=10, initial=30, horizon=1)
    splitters = {
        "rows": et.KFoldSplitter(3),
        "sources": sources,
        "time": periods,
        "crossed": et.CrossedSplitter(sources, periods),
    }
    return [f.tagged(family=name) for name, one in splitters.items() for f in one.iter_folds(data)]

"""The scorer beside scikit-learn's loops, on logistic fits to 1,000 × 10."""

import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn import model_selection as sk
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import eval_toolkit as et
from benchmarks._measure import fastest, header, line

METRICS = ["accuracy", "f1", "roc_auc", "neg_log_loss"]
RATIOS = (0.5, 0.7, 0.8, 0.9)


def hundred_fits(name, X, y):
    data = et.EvalSlice.from_arrays(X, y)
    folds = list(et.StratifiedKFoldSplitter(10, n_repeats=10).iter_folds(data))
    pairs, rows = et.as_cv(folds, data), getattr(X, "iloc", X)

    def bare():
        for train, test in pairs:
            model, held = LogisticRegression().fit(rows[train], y[train]), rows[test]
            model.predict(held), model.decision_function(held), model.predict_proba(held)

    ours, peer, least = fastest(
        lambda: et.CVScorer(LogisticRegression(), METRICS, progress=False).score(folds),
        lambda: sk.cross_validate(LogisticRegression(), X, y, cv=pairs, scoring=METRICS),
        bare,
        rounds=11,
    )
    line(
        f"100 fits, {name}",
        "`cross_validate`",
        f"{ours:.2f}",
        f"{peer:.2f}",
        f"{peer / ours:.2f}",
        f"{ours / least:.2f}",
    )


def our_sweep(X, y, n_jobs):
    data = et.EvalSlice.from_arrays(X, y)
    folds = (
        inner
        for ratio in RATIOS
        for split in et.RandomRatioSplitter(ratio, n_repeats=30).iter_folds(data)
        for side in ("train", "test")
        for inner in split.inside(side, et.StratifiedKFoldSplitter(10))
    )
    scores = et.CVScorer(LogisticRegression(), "accuracy", n_jobs=n_jobs, progress=False).score(
        folds
    )
    return et.DistributionComparator("mannwhitney").compare_groups(
        scores, "subset", ["ratio", "repeat"]
    )


def plain_sweep(X, y):
    cv = sk.StratifiedKFold(10, shuffle=True, random_state=0)
    for ratio in RATIOS:
        for sides in sk.ShuffleSplit(30, train_size=ratio, random_state=0).split(X):
            mannwhitneyu(
                *(sk.cross_val_score(LogisticRegression(), X[s], y[s], cv=cv) for s in sides)
            )


def main():
    X, y = make_classification(n_samples=1000, n_features=10, random_state=42)
    header("work", "peer", "ours (s)", "peer (s)", "times faster", "ours / bare fit and predict")
    with threadpool_limits(1):
        hundred_fits("array", X, y)
        hundred_fits("DataFrame", pd.DataFrame(X).add_prefix("x"), y)
        (cold,) = fastest(lambda: our_sweep(X, y, 2), rounds=1)
        one, two, peer = fastest(
            lambda: our_sweep(X, y, 1),
            lambda: our_sweep(X, y, 2),
            lambda: plain_sweep(X, y),
            rounds=3,
            patience=60,
        )
    for name, ours in (
        ("one core", one),
        ("two cores", two),
        ("two cores, with worker start-up", cold),
    ):
        line(
            f"2,400-fit sweep, {name}",
            "`cross_val_score` loop",
            f"{ours:.1f}",
            f"{peer:.1f}",
            f"{peer / ours:.2f}",
            "",
        )


if __name__ == "__main__":
    main()

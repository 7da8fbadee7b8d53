"""Error rates of the statistics, by seeded simulation with a known truth and real model fits.

Prints the Markdown tables of docs/methodology/inference.md.
"""

import argparse
import warnings
from collections import defaultdict
from itertools import product

import joblib
import numpy as np
import pandas as pd
import sklearn
from scipy import stats

import eval_toolkit as et
from benchmarks._measure import header, line
from benchmarks._models import FITS, Population, fit_ridge

TASKS = ("classification", "regression")
SHAPES = ((100, 5), (100, 50), (1000, 5), (1000, 50))
RATIOS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def splits(splitter, n, **columns):
    data = et.EvalSlice.from_arrays(np.empty((n, 0)), **columns)
    return [(fold["train"].rows, fold["test"].rows) for fold in splitter.iter_folds(data)]


def seed_from(random):
    return int(random.randint(2**31))


def table_of(values, pairs, **columns):
    sizes = {"n_train": [len(a) for a, _ in pairs], "n_scored": [len(b) for _, b in pairs]}
    return pd.DataFrame({"fold": range(len(pairs)), "value": values, **sizes, **columns})


def naive_interval(values):
    half = 1.96 * np.std(values, ddof=1) / np.sqrt(len(values))
    return np.mean(values) - half, np.mean(values) + half


def rate(events):
    share = np.mean(events)
    return f"{100 * share:.1f} ± {100 * np.sqrt(share * (1 - share) / len(events)):.1f}"


def coverage(intervals, truth):
    low, high = np.transpose(intervals)
    return rate((low <= truth) & (truth <= high))


def rows_cell(random, runs, task, model, n, p):
    """5-fold CV, 5 repeats. The naive interval is the mean ± 1.96 standard errors."""
    world, fit = Population.even(task, p), FITS[model]
    found, risks = defaultdict(list), []
    for _ in range(runs):
        X, y = world.draw(random, n)
        pairs = splits(et.KFoldSplitter(5, n_repeats=5, seed=seed_from(random)), n)
        models = [fit(X[train], y[train]) for train, _ in pairs]
        losses = [world.losses(m, X[t], y[t]) for m, (_, t) in zip(models, pairs, strict=True)]
        scores = table_of([loss.mean() for loss in losses], pairs)
        for name, level in (("`cv_interval`", 0.95), ("at `level=0.99`", 0.99)):
            found[name].append(et.cv_interval(scores, level=level).loc[0, ["low", "high"]].tolist())
        found["naive"].append(naive_interval(scores["value"]))
        for name, k, skew in (
            ("`pointwise_interval`", 5, False),
            ("with `skew=True`", 5, True),
            ("and one hold-out", 1, True),
        ):
            interval = et.pointwise_interval(np.concatenate(losses[:k]), skew=skew)
            found[name].append((interval.low, interval.high))
        risks.append([world.risk(m, random) for m in models[:5]])
    risks = np.array(risks)
    truths = [risks.mean()] * 3 + [risks.mean(axis=1)] * 2 + [risks[:, 0]]
    rates = {name: coverage(found[name], t) for name, t in zip(found, truths, strict=True)}
    return {"task": task, "model": model, "rows": n, "features": p, **rates}


def draw_source(random, task, p):
    base = Population.even(task, p).weights
    return Population(task, base + random.normal(0, 0.6 / np.sqrt(p), p), random.normal(0, 0.4))


def draw_sources(random, task, k, rows, p):
    drawn = [draw_source(random, task, p).draw(random, rows) for _ in range(k)]
    return np.vstack([X for X, _ in drawn]), np.concatenate([y for _, y in drawn])


def lodo_folds(random, k, rows):
    """The source, the train rows and the test rows of each source × 3 seeds."""
    data = et.EvalSlice.from_arrays(np.empty((k * rows, 0)), source=np.arange(k).repeat(rows))
    inner = et.RandomRatioSplitter(0.8, n_repeats=3, seed=seed_from(random))
    return [
        (fold.tags["held_out"], fold["train"].rows, fold["test"].rows)
        for outer in et.SourceDisjointKFoldSplitter(k=None).iter_folds(data)
        for fold in outer.refine("train", inner)
    ]


def sources_cell(random, runs, task, k, rows, p):
    """Each source has its own weights and intercept. Regression is scored by RMSE."""
    score = Population.even(task, p).score

    def two_models(X, y, folds):
        # The halves of the features are exchangeable, so the models are equally good.
        tables = []
        for name, half in (("a", X[:, ::2]), ("b", X[:, 1::2])):
            values = [score(fit_ridge(half[a], y[a]), half[b], y[b]) for _, a, b in folds]
            tables.append(pd.DataFrame({**tags, "model": name, "value": values}))
        return tables

    intervals, rejections, new = defaultdict(list), defaultdict(list), []
    for _ in range(runs):
        X, y = draw_sources(random, task, k, rows, p)
        folds = lodo_folds(random, k, rows)
        tags = {"held_out": [source for source, _, _ in folds], "fold": range(len(folds))}
        models = [fit_ridge(X[train], y[train]) for _, train, _ in folds]
        values = [score(m, X[t], y[t]) for m, (_, _, t) in zip(models, folds, strict=True)]
        fresh = [draw_source(random, task, p).draw(random, rows) for _ in range(10)]
        new.append([np.mean([score(m, *source) for m in models[:3]]) for source in fresh])
        a, b = two_models(X, y, folds)
        for corrected in (False, True):
            scores = pd.DataFrame({**tags, "value": values})
            found = et.source_interval(scores, corrected=corrected).iloc[0]
            intervals["corrected" if corrected else "average"].append(
                found[["low", "high"]].tolist()
            )
            if not corrected:
                intervals["new source"].append(
                    found[["prediction_low", "prediction_high"]].tolist()
                )
            test = et.compare_models(pd.concat([a, b]), "a", "b", corrected=corrected).iloc[0]
            rejections["corrected test" if corrected else "`compare_models`"].append(
                test["p_value"] <= 0.05
            )
        intervals["naive"].append(naive_interval(values))
        rejections["naive paired t"].append(stats.ttest_rel(a["value"], b["value"]).pvalue <= 0.05)
    return {
        "task": task,
        "sources": k,
        "rows each": rows,
        "features": p,
        **{
            name: coverage(intervals[name], np.mean(new))
            for name in ("average", "corrected", "naive")
        },
        "new source": coverage(intervals["new source"], np.array(new)[:, 0]),
        **{name: rate(events) for name, events in rejections.items()},
    }


def source_repeats_cell(random, runs, task, k):
    """20 source-disjoint 80/20 splits of sources with 30 rows and 20 features each."""
    rows, p = 30, 20
    score = Population.even(task, p).score
    ours, naive, new = [], [], []
    for _ in range(runs):
        X, y = draw_sources(random, task, k, rows, p)
        splitter = et.SourceDisjointRatioSplitter(n_repeats=20, seed=seed_from(random))
        pairs = splits(splitter, k * rows, source=np.arange(k).repeat(rows))
        models = [fit_ridge(X[train], y[train]) for train, _ in pairs]
        values = [score(m, X[t], y[t]) for m, (_, t) in zip(models, pairs, strict=True)]
        ours.append(et.cv_interval(table_of(values, pairs)).loc[0, ["low", "high"]].tolist())
        naive.append(naive_interval(values))
        new += [score(m, *draw_sources(random, task, k // 5, rows, p)) for m in models[:5]]
    rates = {"`cv_interval`": coverage(ours, np.mean(new)), "naive": coverage(naive, np.mean(new))}
    return {"task": task, "sources": k, **rates}


def models_cell(random, runs, task, model, n, p):
    """Two models on exchangeable halves of the features. The naive test is the paired t."""
    world, fit = Population.even(task, 2 * p), FITS[model]
    ours, naive = [], []
    for _ in range(runs):
        X, y = world.draw(random, n)
        pairs = splits(et.KFoldSplitter(5, n_repeats=5, seed=seed_from(random)), n)
        tables = []
        for name, half in (("a", X[:, :p]), ("b", X[:, p:])):
            values = [world.losses(fit(half[a], y[a]), half[b], y[b]).mean() for a, b in pairs]
            tables.append(table_of(values, pairs, model=name))
        ours.append(et.compare_models(pd.concat(tables), "a", "b").loc[0, "p_value"])
        naive.append(stats.ttest_rel(tables[0]["value"], tables[1]["value"]).pvalue <= 0.05)
    shape = {"task": task, "model": model, "rows": n, "features": p}
    rates = {
        "`compare_models`": rate(np.array(ours) <= 0.05),
        "at α = 0.01": rate(np.array(ours) <= 0.01),
    }
    return {**shape, **rates, "naive paired t": rate(naive)}


def resplit_cell(random, runs, p, ratio, shift):
    """1,000 rows and 19 re-splits; the statistic is CV error on test minus CV error on train."""
    world, n = Population.even("classification", p), 1000
    n_train = round(n * ratio)
    # The rows of a side are shuffled first, so one set of inner folds serves every split.
    inner = {size: splits(et.KFoldSplitter(5), size) for size in (n_train, n - n_train)}

    def errors(X, y, rows):
        rows = random.permutation(rows)
        X, y = X[rows], y[rows]
        return [world.losses(fit_ridge(X[a], y[a]), X[b], y[b]).mean() for a, b in inner[len(y)]]

    ours, naive = [], []
    for _ in range(runs):
        X, y = world.draw(random, n)
        if shift == "15% of test labels flipped":
            y[n_train:] *= np.where(random.rand(n - n_train) < 0.15, -1, 1)
        elif shift == "test features × 0.5":
            X[n_train:] *= 0.5
            y[n_train:] = np.sign(X[n_train:] @ world.weights + random.randn(n - n_train))
        others = splits(et.RandomRatioSplitter(ratio, n_repeats=19, seed=seed_from(random)), n)
        pairs = [np.split(np.arange(n), [n_train]), *others]
        sides = [(errors(X, y, train), errors(X, y, test)) for train, test in pairs]
        gaps = [np.mean(test) - np.mean(train) for train, test in sides]
        ours.append(et.resplit_test(gaps[0], gaps[1:]).p_value <= 0.05)
        naive.append(et.DistributionComparator().compare(*sides[0]).p_value <= 0.05)
    cell = {"features": p, "ratio": ratio, "shift": shift}
    return {**cell, "`resplit_test`": rate(ours), "CV against CV": rate(naive)}


def ratio_cell(random, runs, task, model, n, p):
    """The error of one hold-out score, against the risk of the model fitted on all rows."""
    world, fit = Population.even(task, p), FITS[model]
    # The rows are drawn afresh and independently in each run, so the splits can be shared.
    pairs = [
        pair for r in RATIOS for pair in splits(et.RandomRatioSplitter(r, n_repeats=20, seed=1), n)
    ]
    judged = [
        pair for r in RATIOS for pair in splits(et.RandomRatioSplitter(r, n_repeats=2, seed=2), n)
    ]
    squared, chosen = [], []
    for _ in range(runs):
        X, y = world.draw(random, n)
        values = [world.losses(fit(X[a], y[a]), X[b], y[b]).mean() for a, b in pairs + judged]
        scores = pd.DataFrame({"ratio": np.repeat(RATIOS, 20), "value": values[: len(pairs)]})
        chosen.append(et.recommend_ratio(scores)["recommended"].argmax())
        misses = np.array(values[len(pairs) :]) - world.risk(fit(X, y), random)
        squared.append((misses**2).reshape(len(RATIOS), -1).mean(axis=1))
    squared = np.array(squared)
    resamples = random.randint(runs, size=(200, runs))

    def relative(errors):
        ratios = [np.sqrt(errors[r].mean() / squared[r].mean(axis=0).min()) for r in resamples]
        return f"{np.sqrt(errors.mean() / squared.mean(axis=0).min()):.2f} ± {np.std(ratios):.2f}"

    return {
        "task": task,
        "model": model,
        "rows": n,
        "features": p,
        "best ratio": RATIOS[squared.mean(axis=0).argmin()],
        "`recommend_ratio`": relative(squared[np.arange(runs), chosen]),
        "fixed 80/20": relative(squared[:, RATIOS.index(0.8)]),
    }


ROW_CELLS = [(task, "ridge", *shape) for task in TASKS for shape in SHAPES] + [
    (task, "tree", 300, 5) for task in TASKS
]
TABLES = {
    "rows": (rows_cell, ROW_CELLS),
    "models": (models_cell, ROW_CELLS),
    "sources": (
        sources_cell,
        [(t, k, *size) for t, k, size in product(TASKS, (4, 8, 20), ((30, 20), (200, 4)))],
    ),
    "source-repeats": (source_repeats_cell, list(product(TASKS, (5, 10, 20)))),
    "resplit": (
        resplit_cell,
        [
            *product((10, 60), (0.5, 0.7, 0.8, 0.9), ["none"]),
            *product((10, 60), [0.8], ["15% of test labels flipped", "test features × 0.5"]),
        ],
    ),
    "ratio": (
        ratio_cell,
        [
            ("regression", "ridge", 200, 2),
            ("regression", "ridge", 300, 100),
            ("regression", "ridge", 3000, 10),
            ("classification", "ridge", 200, 10),
            ("classification", "ridge", 1000, 50),
            ("regression", "tree", 200, 5),
            ("classification", "tree", 200, 5),
        ],
    ),
}


def run_cell(function, seed, runs, cell):
    with (
        warnings.catch_warnings(action="ignore"),
        sklearn.config_context(skip_parameter_validation=True),
    ):
        return function(np.random.RandomState(seed), runs, *cell)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for name in options.tables:
        function, cells = TABLES[name]
        rows = joblib.Parallel(options.jobs)(
            joblib.delayed(run_cell)(function, seed, options.runs, cell)
            for seed, cell in enumerate(cells)
        )
        print(f"\n{name}: {function.__doc__}")
        header(*rows[0])
        for row in rows:
            line(*row.values())


if __name__ == "__main__":
    main()

"""Both protocols on the diabetes data that ships with scikit-learn (Efron et al. 2004)."""

import textwrap

import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eval_toolkit as et

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
bands = pd.cut(
    X["age"], [0, 35, 45, 55, 65, 99], labels=["to 35", "36-45", "46-55", "56-65", "66+"]
)
data = et.EvalSlice.from_arrays(X.to_numpy(), y, source=bands)
model = make_pipeline(StandardScaler(), Ridge())

# Do the two sides of a split give the model the same scores?
folds = (
    inner
    for ratio in (0.5, 0.7, 0.8, 0.9)
    for split in et.RandomRatioSplitter(ratio, n_repeats=20, seed=42).iter_folds(data)
    for side in ("train", "test")
    for inner in split.inside(side, et.KFoldSplitter(k=5))
)
scores = et.CVScorer(model, ["mae", "r2"]).score(folds)
verdicts = et.DistributionComparator().compare_groups(
    scores, between="subset", by=["ratio", "repeat", "metric"]
)
similar = verdicts.groupby(["ratio", "metric"])["similar"].mean().unstack()
print("Ratio sweep: % of 20 splits whose two sides score alike, by train share\n")
print((100 * similar).round().astype(int).to_string())

# How well does the model do on an age band that it never saw?
folds = [
    fold.tagged(seed=seed)
    for outer in et.SourceDisjointKFoldSplitter(k=None).iter_folds(data)
    for seed in (42, 43, 44)
    for fold in outer.refine("train", et.StratifiedRatioSplitter(0.8, bins=4, seed=seed))
]
folds = et.match_budget(folds)
scores = et.CVScorer({"ridge": model}, ["mae", "r2"]).score(folds)
by_band = scores.query("metric == 'mae'").pivot_table("value", index="held_out", columns="part")
print("\nLeave one age band out: mean absolute error over 3 seeds\n")
print(by_band.loc[list(bands.cat.categories), ["val", "test"]].round(1).to_string())

summary = et.summarize_scores(scores)
print(f"\n{et.format_scores(summary, digits=2).to_string(index=False)}\n")
print(textwrap.fill(et.describe_protocol(folds, summary), 90))

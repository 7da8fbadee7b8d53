"""How time and memory grow with rows, sources and folds."""

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

import eval_toolkit as et
from benchmarks._measure import fastest, header, line, peak_megabytes, splitting, zipf_frame


def auditing(df):
    fold = next(et.SourceDisjointKFoldSplitter().iter_folds(et.EvalSlice(df)))
    checks = {
        "source_col": "source",
        "time_col": "time",
        "horizon": "1h",
        "duplicate_cols": "number",
    }
    return lambda: et.audit_folds([fold], **checks)


def growth(name, works):
    (short, long), (low, high) = fastest(*works, rounds=3), map(peak_megabytes, works)
    line(
        name,
        f"{short:.2f} → {long:.2f}",
        f"{long / short:.1f}",
        f"{low:,.0f} → {high:,.0f}",
        f"{high / low:.1f}",
    )


def tenfold():
    by_source = {
        "source-disjoint k-fold": et.SourceDisjointKFoldSplitter(),
        "source-disjoint k-fold, stratified": et.SourceDisjointKFoldSplitter(stratify=True),
    }
    others = {
        "stratified ratio": et.StratifiedRatioSplitter(),
        "stratified k-fold": et.StratifiedKFoldSplitter(),
        "purged k-fold": et.PurgedKFoldSplitter("time", horizon="1h"),
    }
    header("work", "seconds", "×", "peak MB", "×")
    frames = [zipf_frame(n, 200) for n in (1_000_000, 10_000_000)]
    for name, splitter in {**by_source, **others}.items():
        growth(f"1M → 10M rows: {name}", [splitting(splitter, df) for df in frames])
    growth("1M → 10M rows: audit of one fold", [auditing(df) for df in frames])
    frames = [zipf_frame(1_000_000, n) for n in (10_000, 100_000)]
    for name, splitter in by_source.items():
        growth(f"10,000 → 100,000 sources: {name}", [splitting(splitter, df) for df in frames])


def many_folds():
    df = pd.DataFrame(np.ones((250_000, 500))).assign(label=np.arange(250_000) % 2)
    data = et.EvalSlice(df, feature_cols=range(10))
    scorer = et.CVScorer(DummyClassifier(), "accuracy", progress=False)
    header(f"on a {df.memory_usage().sum() / 1e9:.1f} GB frame of 250,000 rows", "peak MB")
    line("the positions of 100 folds", f"{100 * data.rows.nbytes / 1e6:.0f}")
    held = peak_megabytes(lambda: list(et.KFoldSplitter(n_repeats=20).iter_folds(data)))
    line("holding 100 folds", f"{held:.0f}")
    for n_repeats in (2, 20):
        folds = et.KFoldSplitter(n_repeats=n_repeats).iter_folds(data)
        line(
            f"scoring {5 * n_repeats} folds on 10 of the columns",
            f"{peak_megabytes(lambda folds=folds: scorer.score(folds)):.0f}",
        )


def main():
    tenfold()
    many_folds()


if __name__ == "__main__":
    main()

"""Splitters beside their peers: 1M rows, 200 sources, k = 5."""

import numpy as np
import pandas as pd
import purgedcv
from sklearn import model_selection as sk

import eval_toolkit as et
from benchmarks._measure import fastest, header, line, splitting, zipf_frame


def main():
    df = zipf_frame(1_000_000, 200)
    objects, integers = df.astype({"source": object}), df.assign(source=df["number"])
    fold_of_row = (df["number"].to_numpy() % 5).astype(np.uint8)

    def floor(k):
        """Only writing out the positions, with each row's fold already known."""
        return lambda: [
            np.flatnonzero((fold_of_row == i) == side) for i in range(k) for side in (0, 1)
        ]

    def peer(cv, frame, grouped=False):
        return lambda: list(cv.split(frame, frame["label"], frame["source"] if grouped else None))

    def purged_peer():
        ends = df["time"] + pd.Timedelta("1h")
        return list(
            purgedcv.PurgedKFold(5, prediction_times=df["time"], evaluation_times=ends).split(df)
        )

    cases = [
        (
            f"source-disjoint k-fold{how}, {kind}",
            et.SourceDisjointKFoldSplitter(stratify=bool(how)),
            frame,
            cv,
        )
        for kind, frame in (("text", df), ("text as objects", objects), ("integers", integers))
        for how, cv in (("", sk.GroupKFold()), (", stratified", sk.StratifiedGroupKFold()))
    ] + [
        (
            "stratified ratio",
            et.StratifiedRatioSplitter(),
            df,
            sk.StratifiedShuffleSplit(1, test_size=0.2, random_state=0),
        ),
        (
            "stratified k-fold",
            et.StratifiedKFoldSplitter(),
            df,
            sk.StratifiedKFold(shuffle=True, random_state=0),
        ),
        ("purged k-fold", et.PurgedKFoldSplitter("time", horizon="1h"), df, None),
    ]
    header("work", "peer", "ours (ms)", "peer (ms)", "times faster", "NumPy floor (ms)")
    for name, splitter, frame, cv in cases:
        theirs = purged_peer if cv is None else peer(cv, frame, name.startswith("source"))
        ours, other, least = fastest(
            splitting(splitter, frame), theirs, floor(splitter.get_n_splits()), rounds=7
        )
        peer_name = "purgedcv" if cv is None else type(cv).__name__
        line(
            name,
            f"`{peer_name}`",
            f"{ours * 1e3:.0f}",
            f"{other * 1e3:,.0f}",
            f"{other / ours:.1f}",
            f"{least * 1e3:.0f}",
        )


if __name__ == "__main__":
    main()

"""Timing, memory, and the data that the benchmarks share."""

import gc
import time
import tracemalloc

import numpy as np
import pandas as pd

import eval_toolkit as et


def fastest(*works, rounds=5, patience=15):
    """Each work's best time. They take turns, so that a busy moment hits all alike."""
    times = [[] for _ in works]
    for _ in range(rounds):
        for work, taken in zip(works, times, strict=True):
            if sum(taken) < patience:
                gc.collect()
                started = time.perf_counter()
                work()
                taken.append(time.perf_counter() - started)
    return [min(taken) for taken in times]


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def zipf_frame(n_rows, n_sources):
    """Shuffled sources of Zipf sizes, as text and as integers, with a label and a time."""
    random = np.random.RandomState(0)
    weights = 1 / np.arange(1, n_sources + 1)
    numbers = random.choice(n_sources, n_rows, p=weights / weights.sum())
    numbers[:n_sources] = np.arange(n_sources)
    names = np.array([f"source-{i}" for i in range(n_sources)], dtype=object)
    return pd.DataFrame(
        {
            "source": names[numbers],
            "number": numbers,
            "label": (random.rand(n_rows) < 0.3).astype(int),
            "time": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(n_rows), unit="s"),
        }
    )


def splitting(splitter, df):
    """The work from building the slice to reading every part's rows."""
    return lambda: [p.rows for fold in splitter.iter_folds(et.EvalSlice(df)) for p in fold.values()]


def line(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    line(*cells)
    print("|---" * len(cells) + "|")

"""An interval for ROC AUC, beside scipy's bootstrap."""

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

import eval_toolkit as et
from benchmarks._measure import fastest, header, line, peak_megabytes


def predictions(n):
    random = np.random.RandomState(0)
    y = (random.rand(n) < 0.3).astype(int)
    return pd.DataFrame(
        {"row": range(n), "y_true": y, "decision": y + random.randn(n), "site": np.arange(n) % 1000}
    )


def main():
    table, large = predictions(100_000), predictions(1_000_000)
    y, scores, sites = (
        table["y_true"].to_numpy(),
        table["decision"].to_numpy(),
        np.arange(100_000).reshape(100, 1000).T,
    )

    def of_sites(drawn):
        rows = sites[drawn].ravel()
        return roc_auc_score(y[rows], scores[rows])

    options = {"n_resamples": 2000, "method": "percentile", "vectorized": False, "batch": 20}
    cases = {
        "rows": (None, lambda: bootstrap((y, scores), roc_auc_score, paired=True, **options)),
        "1,000 clusters": ("site", lambda: bootstrap((np.arange(1000),), of_sites, **options)),
    }
    header(
        "AUC on 100,000 rows", "ours (s)", "`bootstrap` (s)", "times faster", "peak MB at 1M rows"
    )
    for name, (cluster, theirs) in cases.items():

        def ours(given=table, cluster=cluster):
            return et.metric_interval(
                given if cluster else given.drop(columns="site"), "roc_auc", cluster=cluster
            )

        own, peer = fastest(ours, theirs)
        line(
            name,
            f"{own:.2f}",
            f"{peer:.0f}",
            f"{peer / own:,.0f}",
            f"{peak_megabytes(lambda: ours(large)):.0f}",
        )


if __name__ == "__main__":
    main()

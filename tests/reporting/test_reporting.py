import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import eval_toolkit as et
from tests.helpers import refused, study, table, through_csv

SITES = pd.DataFrame(
    {
        "model": "m",
        "site": list("abab"),
        "metric": ["auc", "auc", "slope", "slope"],
        "n": [1200, 30] * 2,
    }
).assign(
    estimate=[0.8123, np.nan, -0.0001, 1],
    low=[0.744, np.nan, -0.5, np.nan],
    high=[0.88, np.nan, 0.5, np.nan],
)


def test_the_paragraph_states_the_design_of_each_part_and_the_interval():
    folds = et.match_budget(
        fold.tagged(seed=seed)
        for outer in et.SourceDisjointKFoldSplitter(k=3).iter_folds(study())
        for seed in (1, 2)
        for fold in outer.refine("train", et.StratifiedRatioSplitter(0.8, seed=seed))
    )
    summary = et.summarize_scores(et.CVScorer(LogisticRegression(), "f1").score(folds), level=0.9)
    text = et.describe_protocol(iter(folds), summary)
    for fact in [
        f"6 folds, with {len(folds[0]['train'])} rows for training",
        "test part held out 3 of the 9 values of 'source' at a time",
        "val part held out rows at random (stratified by",
        "seeds 1, 2",
        "subsampled",
        "90% confidence intervals use a t interval over sources",
        "a new source",
    ]:
        assert fact in text
    assert "%" not in et.describe_protocol(folds, through_csv(summary))


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_the_paragraph_gives_periods_and_claims_nothing_of_unknown_folds(zone):
    data = table(day=pd.date_range("2024-01-01", "2024-04-30", tz=zone))
    folds = list(
        et.RollingOriginSplitter("day", test_length="P1M", initial="P2M", horizon="2D").iter_folds(
            data
        )
    )
    text = et.describe_protocol(folds)
    assert "2 periods of 'day', from 2024-03-01 to 2024-04-30" in text
    assert "labels that last 2D); it had 30 to 31 rows" in text
    assert "do not record" in et.describe_protocol([et.Fold(folds[0])])


def test_the_table_has_a_row_for_each_site_and_the_pooled_one_last():
    pooled = SITES.query("site == 'a'").drop(columns="site")
    found = et.format_scores(through_csv(SITES, dtype=str), pooled, digits=2)
    assert list(found) == ["model", "site", "n", "auc", "slope"]
    assert found.values.tolist() == [
        ["m", "a", "1,200", "0.81 (0.74, 0.88)", "0.00 (-0.50, 0.50)"],
        ["m", "b", "30", "undefined", "1.00"],
        ["m", "pooled", "", "0.81 (0.74, 0.88)", "0.00 (-0.50, 0.50)"],
    ]
    with refused("two intervals"):
        et.format_scores(SITES.drop(columns="site"))


def test_a_comparison_can_be_laid_out():
    found = et.format_scores(
        pd.DataFrame({"difference": [0.1], "low": 0, "high": 0.2, "p_value": 0.05})
    )
    assert found.to_dict("list") == {"difference": ["0.100 (0.000, 0.200)"]}


def test_names_stay_text_in_markdown_latex_and_html():
    pytest.importorskip("tabulate"), pytest.importorskip("jinja2")
    found = et.format_scores(
        SITES.replace({"a": "<b>|*x*\n$5", "b": "[1] 50% \\x", "auc": "roc_auc"})
    )
    assert r"\<b\>\|\*x\* \$5" in found.to_markdown()
    latex = found.drop(columns="model").to_latex()
    assert r"{[}1] 50\% \textbackslash{}x" in latex
    assert r"roc\_auc" in latex
    assert "<b>" not in found._repr_html_()
    assert "tex2jax_ignore" in found._repr_html_()

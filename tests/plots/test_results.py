"""The plots of intervals, predictions, periods and places."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import auc

import eval_toolkit as et
from eval_toolkit import plots
from tests.helpers import doubted, refused, study, study_frame, through_csv

NAME = r"_$\notacommand$ <b>"
SCORER = et.CVScorer({NAME: LogisticRegression()}, {NAME: "roc_auc"})
PERIODS = list(et.WalkForwardSplitter("time", 3, horizon=0).iter_folds(study()))
FOLDS = list(et.SourceDisjointKFoldSplitter(k=3).iter_folds(study()))


def texts(ax):
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    legend = ax.get_legend().get_texts() if ax.get_legend() else []
    return [text.get_text() for text in (*legend, *ax.get_yticklabels(), *ax.texts)]


def test_the_forest_draws_each_interval_and_the_matching_pooled_row():
    sites = pd.DataFrame(
        {"metric": NAME, "held_out": [NAME, "b", "c"], "estimate": [0.7, 0.9, np.nan], "n": 50}
    )
    sites = sites.assign(low=sites["estimate"] - 0.1, high=sites["estimate"] + 0.05)
    pooled = pd.DataFrame(
        {
            "metric": ["other", NAME],
            "estimate": 0.8,
            "low": 0.7,
            "high": 0.9,
            "prediction_low": [0, 0.5],
            "prediction_high": 1,
        }
    )
    ax = plots.plot_forest(through_csv(sites, dtype=str), pooled)
    assert texts(ax) == [
        f"{NAME} (n = 50)",
        "b (n = 50)",
        "c (n = 50)",
        "pooled",
        "one new source",
        "undefined",
    ]
    assert ax.collections[0].get_segments()[1].ravel().tolist() == pytest.approx([0.8, 1, 0.95, 1])
    assert list(ax.lines[-1].get_xdata()) == [0.5, 1]
    with refused("one metric"):
        plots.plot_forest(pooled)


def test_the_roc_curve_has_the_mean_auc_of_the_fits():
    ax = plots.plot_roc(through_csv(SCORER.predict(FOLDS), dtype=str))
    expected = SCORER.score(FOLDS)["value"].mean()
    assert auc(*ax.lines[-1].get_data()) == pytest.approx(expected, abs=0.002)
    assert texts(ax)[0] == f"{NAME} (AUC {expected:.3f})"


def test_the_calibration_curve_is_scikit_learns():
    predictions = SCORER.predict(FOLDS)
    ax = plots.plot_calibration(predictions)
    shares, risks = calibration_curve(
        predictions["y_true"], predictions["proba_1"], n_bins=10, strategy="quantile"
    )
    assert ax.lines[-1].get_xydata() == pytest.approx(np.column_stack([risks, shares]))
    assert texts(ax)[0] == NAME
    with refused("two classes"):
        plots.plot_calibration(predictions.assign(y_true=np.arange(120) % 3))


def test_scores_are_drawn_in_the_order_of_time_with_gaps():
    scores = SCORER.score(PERIODS).assign(value=[0.5, np.nan, 0.7])
    ax = plots.plot_over_time(through_csv(scores[::-1], dtype=str))
    assert ax.lines[0].get_xydata().ravel().tolist() == pytest.approx(
        [15, 0.5, 30, np.nan, 45, 0.7], nan_ok=True
    )
    assert texts(ax)[0] == NAME
    with refused("which period"):
        plots.plot_over_time(SCORER.score(FOLDS))


def test_the_map_shows_each_part_and_what_was_purged():
    data = study(study_frame().assign(**{NAME: [np.nan, *range(119)]}))
    with doubted("1 row.*no coordinates"):
        ax = plots.plot_map(
            et.Fold({"train": data.take(range(100)), NAME: data.take([110])}), NAME, "x"
        )
    assert texts(ax)[:3] == ["train (100)", f"{NAME} (1)", "purged or unused (19)"]
    assert ax.collections[1].get_offsets().tolist() == [[109, study_frame()["x"][110]]]


def test_tables_read_as_text_can_be_drawn():
    scores = pd.DataFrame({"ratio": [0.5, 0.5, 0.8, 0.8], "value": [0.69, 0.71, 0.77, 0.79]})
    assert "recommended: 80/20" in texts(
        plots.plot_ratio_error(through_csv(et.recommend_ratio(scores), dtype=str))
    )
    verdicts = through_csv(scores.assign(similar=[True, False, True, None]), dtype=str)
    assert plots.plot_ratio_sweep(verdicts).lines[0].get_ydata().tolist() == [50, 100]
    assert (
        len(plots.plot_distributions(through_csv(scores, dtype=str), "ratio").get_yticklabels())
        == 2
    )

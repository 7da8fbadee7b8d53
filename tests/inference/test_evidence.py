"""The four rules of evidence, each as a property of every statistic."""

import functools
import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

import eval_toolkit as et
from tests.helpers import quietly, study, study_frame, through_csv

DATA = study(study_frame(180).assign(ward=lambda df: df["id"] % 12))
EACH = et.SourceDisjointKFoldSplitter(k=None)
PERIODS = et.RollingOriginSplitter("time", test_length=10, initial=20, horizon=0)
SPLITTERS = {
    "k-fold": et.StratifiedKFoldSplitter(3, n_repeats=2),
    "hold-outs": et.StratifiedRatioSplitter(0.7, n_repeats=4),
    "sources": EACH,
    "time": PERIODS,
    "repeated sources": et.SourceDisjointKFoldSplitter(k=3, n_repeats=2),
    "crossed": et.CrossedSplitter(et.SourceDisjointKFoldSplitter(k=2), PERIODS),
}
MODELS = {"a": GaussianNB(), "b": GaussianNB(var_smoothing=1, priors=[0.4, 0.6])}
HITS = et.Metric("hits", lambda y, p, sample_weight=None: np.average(y == p, weights=sample_weight))
METRICS = ["accuracy", "roc_auc", "f1", "log_loss", "average_precision", HITS]
NUMBERS = ["estimate", "difference", "low", "high", "se", "df", "n", "p_value", "p_adjusted"]

OF_SCORES = {
    "summarize_scores": et.summarize_scores,
    "compare_models": lambda scores: et.compare_models(scores, "a", "b"),
    "rank_models": et.rank_models,
    "summarize_best": et.summarize_best,
    "formula": lambda scores: (
        et.source_interval if len(scores.filter(regex="(?i)held_out").columns) else et.cv_interval
    )(scores),
}
OF_PREDICTIONS = {
    "metric_interval": lambda table: et.metric_interval(table, METRICS, n_resamples=20),
    "baseline": lambda table: et.metric_interval(table, METRICS, n_resamples=20, baseline="b"),
    "cluster": lambda table: et.metric_interval(table, METRICS[:3], cluster="ward"),
    "reference": lambda table: et.metric_interval(table, METRICS[:3], by="half", reference=0),
    "pool_sources": lambda table: et.pool_sources(
        et.metric_interval(table, "accuracy", by="half"), source="half"
    ),
    "through_scores": lambda table: et.summarize_scores(
        et.score_predictions(table.drop(columns=table.filter(regex="(?i)ward|half")), "brier")
    ),
}
STATISTICS = OF_SCORES | OF_PREDICTIONS
each_statistic = pytest.mark.parametrize("statistic", STATISTICS)
designs, few = st.sampled_from(list(SPLITTERS)), settings(max_examples=5)


@functools.cache
def tables(design):
    with quietly():
        folds, scorer = list(SPLITTERS[design].iter_folds(DATA)), et.CVScorer(MODELS, "brier")
        predictions = scorer.predict(folds, keep="ward")
        return scorer.score(folds), predictions.assign(half=predictions["row"] // 2 % 2)


def table_for(statistic, design):
    return tables(design)[statistic in OF_PREDICTIONS]


def numbers(statistic, table):
    with quietly():
        result = STATISTICS[statistic](table)
    labels = [name for name in ("model", "metric") if name in result]
    return result.sort_values(labels)[result.columns.intersection(NUMBERS)].to_numpy(float)


def assert_same(statistic, table, expected):
    found = numbers(statistic, table)
    np.testing.assert_allclose(found, numbers(statistic, expected), rtol=1e-7, atol=1e-10)
    assert np.isfinite(found).any()


def through_parquet(table):
    return pd.read_parquet(io.BytesIO(table.to_parquet()))


ROUTES = {
    "csv": through_csv,
    "text": lambda table: through_csv(table, dtype=str),
    "parquet": through_parquet,
    "polars": lambda table: pl.read_csv(
        table.to_csv().encode(), infer_schema_length=None
    ).to_pandas(),
    "arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "headers": lambda table: table.rename(columns=lambda name: f" {name.upper()}"),
    "empty rows": lambda table: through_csv(table.reset_index(drop=True).reindex(range(-1, 999))),
    "columns reversed": lambda table: table.iloc[:, ::-1],
    "half reloaded": lambda table: pd.concat(
        [table[table["model"] == "a"], through_csv(table[table["model"] == "b"]).iloc[:, 1:]]
    ),
}


@each_statistic
@few
@given(designs, st.sampled_from(list(ROUTES)), st.integers(0, 99))
def test_the_route_does_not_matter(statistic, design, route, seed):
    table = table_for(statistic, design)
    assert_same(statistic, ROUTES[route](table.sample(frac=1, random_state=seed)), table)


@pytest.mark.parametrize("statistic", OF_SCORES)
@pytest.mark.parametrize("design", SPLITTERS)
def test_scores_from_predictions_give_the_scorers_results(statistic, design):
    scores, predictions = tables(design)
    with quietly():
        again = et.score_predictions(predictions.drop(columns=["ward", "half"]), "brier")
    assert_same(statistic, again, scores)


NAMES = st.sampled_from(
    ["scaffold", "birdseed", "not_held_out", "aspect_ratio", "Fold", "kfold", "tau", "x y", "é"]
)


@each_statistic
@few
@given(designs, NAMES, st.booleans(), st.data())
def test_a_columns_name_does_not_change_a_number(statistic, design, name, bare, data):
    """Without a design the documented names may count, so then an added tag is renamed."""
    table = table_for(statistic, design)
    tags = [c for c in table.loc[:, :"model"].columns[:-1] if c not in ("held_out", "ratio")]
    if bare:
        table = table.drop(columns=["design_kind", "design_source"], errors="ignore")
        table, tags = table.assign(run=table[tags[-1]]), ["run"]
    renamed = table.rename(columns={data.draw(st.sampled_from(tags)): name})
    assert_same(statistic, renamed, table)


@few
@given(NAMES, st.sampled_from(["cluster", "by", "weight_col"]))
def test_the_name_of_a_data_column_does_not_change_a_number(name, role):
    table = tables("k-fold")[1].filter(["repeat", "fold", "model", "row", "y_true", "proba_1"])
    with quietly():
        results = [
            et.metric_interval(table.assign(**{c: 1 + table["row"] % 7}), METRICS[:5], **{role: c})
            for c in (name, "batch")
        ]
    columns = ["estimate", "low", "high", "n"]
    pd.testing.assert_frame_equal(results[0][columns], results[1][columns])


@each_statistic
@few
@given(designs, st.integers(2, 4))
def test_repeats_add_no_evidence(statistic, design, n_runs):
    table = table_for(statistic, design)
    assert_same(statistic, pd.concat([table.assign(run=run) for run in range(n_runs)]), table)


@pytest.mark.parametrize("statistic", ["summarize_scores", "compare_models", "formula"])
@few
@given(designs, st.data())
def test_a_fold_that_was_scored_again_gains_no_weight(statistic, design, data):
    assume((statistic, design) != ("formula", "crossed"))  # It is warned of as a misfit.
    scores = tables(design)[0]
    again = scores[scores.index // 2 == data.draw(st.integers(0, len(scores) // 2 - 1))]
    assert_same(statistic, pd.concat([scores.assign(run=0), again.assign(run=1)]), scores)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.randoms())
def test_a_row_weighs_the_same_however_often_it_was_predicted(starts, random):
    runs = [
        pd.DataFrame({"run": run, "row": range(start, start + 21)})
        for run, start in enumerate([0, 9, *starts])
    ]
    table = pd.concat(runs).assign(y_true=0.0, design_kind="rows")
    table["y_pred"] = [random.random() for _ in range(len(table))]
    by_row = table.groupby("row")["y_pred"].mean()
    with quietly():
        result = et.metric_interval(table, "mae").iloc[0]
    assert [result["estimate"], result["n"]] == pytest.approx([by_row.mean(), 30])


def without_design(table):
    return table.drop(columns=table.columns[table.columns.str.startswith("design_")])


def messages(statistic, table):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            STATISTICS[statistic](table)
        except et.SplitError as error:
            return str(error)
    return " ".join(str(warning.message) for warning in caught)


# With the others, the caller names the method or the independent unit.
ASSUMING = [name for name in STATISTICS if name not in ("formula", "cluster")]


@pytest.mark.parametrize("statistic", ASSUMING)
def test_folds_without_a_design_get_no_interval_until_it_is_stated(statistic):
    bare = without_design(table_for(statistic, "k-fold"))
    assert "no design" in messages(statistic, bare)
    assert "no design" not in messages(statistic, bare.assign(design_kind="rows"))
    if statistic != "pool_sources":  # It has nothing to pool.
        with quietly():
            withheld, given = map(STATISTICS[statistic], (bare, bare.assign(design_kind="rows")))
        verdicts = given.columns.intersection(["low", "high", "p_value", "p_adjusted"])
        assert withheld[verdicts].replace(1.0, np.nan).isna().all(axis=None)
        assert given[verdicts].notna().any(axis=None)


@pytest.mark.parametrize("statistic", ASSUMING)
def test_the_column_held_out_states_a_design(statistic):
    bare = without_design(table_for(statistic, "sources"))
    assert "no design" not in messages(statistic, bare)
    assert_same(statistic, bare, bare.assign(design_kind="sources"))


@pytest.mark.parametrize(("order", "kind"), [("cutoff", []), ("fold", ["design_kind"])])
def test_an_order_states_a_time_design(order, kind):
    scores = tables("time")[0].assign(fold=lambda table: table["cutoff"] // 10)
    scores["value"] = np.random.RandomState(0).rand(len(scores))  # Far above the floor for classes.
    stated = through_csv(scores[[order, "model", "metric", "value", *kind]][::-1], dtype=str)
    with quietly():
        results = [et.summarize_scores(table).sort_values("model") for table in (scores, stated)]
    assert results[1]["se"].tolist() == pytest.approx(results[0]["se"].tolist())
    assert results[1]["claim"].tolist() == results[0]["claim"].tolist()


def blank(table, columns, rows):
    table = table.astype(dict.fromkeys(columns, object))
    table.loc[rows, columns] = None
    return table


DAMAGES = {
    "no detail": lambda table: table.drop(columns="design_detail"),
    "no kind": lambda table: table.drop(columns="design_kind"),
    "one detail blank": lambda table: blank(table, ["design_detail"], [3]),
    "one kind blank": lambda table: blank(table, ["design_kind"], [3]),
    "one model": lambda t: blank(t, ["design_kind", "design_detail"], t["model"] == "b"),
    "misspelt": lambda table: table.assign(design_kind=table["design_kind"].str[:-1]),
    "cut short": lambda table: table.assign(design_detail=table["design_detail"].str[:20]),
    "cut in front": lambda table: table.assign(design_detail=table["design_detail"].str[5:]),
    "mixed": lambda table: table.assign(
        design_kind=np.where(table.index < len(table) // 2, "rows", table["design_kind"])
    ),
}


@pytest.mark.parametrize("statistic", ASSUMING)
@settings(max_examples=8)
@given(st.sampled_from(["sources", "time", "crossed"]), st.sampled_from(list(DAMAGES)))
def test_a_damaged_design_never_passes_in_silence(statistic, design, damage):
    table = table_for(statistic, design)
    damaged = DAMAGES[damage](table)
    message = messages(statistic, damaged)
    if "design" not in message:
        found, expected = (numbers(statistic, t) for t in (damaged, table))
        if damage == "no detail":  # By its name alone a Brier score can reach 2, not only 1.
            found, expected = (values[:, 0] for values in (found, expected))
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-10)

"""Bootstrap validation: the score on the training data, corrected for its optimism."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from eval_toolkit.core.arguments import check_probability
from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show_some
from eval_toolkit.core.frames import read_table
from eval_toolkit.core.progress import progress_bar
from eval_toolkit.core.seeds import check_seed, stream
from eval_toolkit.inference.designs import mean_score, on_metric_scale
from eval_toolkit.inference.designs.bootstrap import OUT_OF_BAG
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.inference.results import Result, report
from eval_toolkit.inference.steps import Step
from eval_toolkit.metrics.base import PARTIAL, MetricSpec
from eval_toolkit.metrics.inputs import MetricInput
from eval_toolkit.metrics.resolve import resolve_metrics
from eval_toolkit.stats.optimism import harrell, point_632_plus
from eval_toolkit.tables.evidence import Evidence, failure_of
from eval_toolkit.tables.keys import row_groups
from eval_toolkit.tables.predictions import PredictionTable, blaming_the_table
from eval_toolkit.tables.resamples import Resample, check_design, read_apparent, read_resamples
from eval_toolkit.tables.schema import INTERVAL, PRECISION, UNDEFINED

COLUMNS = ("apparent", "harrell", "out_of_bag", *INTERVAL, "n", "method", UNDEFINED, *PRECISION)
_MOST_SHUFFLES, _MOST_SHUFFLED_ROWS = 100, 1_000_000
POINT_632_PLUS = Step(
    "632_plus",
    "We corrected the apparent {metrics} for optimism by the .632+ bootstrap, with the "
    "no-information score taken from shuffled labels",
    "Efron and Tibshirani 1997",
    label=".632+",
    role="estimate",
)
HARRELL = Step(
    "harrell",
    "We corrected the apparent {metrics} by subtracting the mean optimism of the resamples",
    "Harrell et al. 1996",
    label="Harrell's correction",
    role="estimate",
)


def _score(metric: MetricSpec, inputs: MetricInput | str) -> tuple[float, str]:
    """The value, or NaN and the reason. Rows that lack a class of a mean have no value here."""
    value, note = (math.nan, inputs) if isinstance(inputs, str) else metric.scores(inputs)[0]
    return (math.nan, note) if math.isnan(value) or note.startswith(PARTIAL) else (value, "")


def _scores(table: PredictionTable, metric: MetricSpec, fits: Sequence[Array]) -> Array:
    return np.array([_score(metric, table.inputs(metric, fit))[0] for fit in fits])


def _no_information(metric: MetricSpec, inputs: MetricInput, seed: int) -> float:
    """The mean score with shuffled labels. With few rows, each meets every prediction once."""
    n_rows, values = len(inputs.y), []
    order = stream(seed, "no information").permutation(n_rows)
    for shift in range(min(n_rows, _MOST_SHUFFLES, math.ceil(_MOST_SHUFFLED_ROWS / n_rows))):
        donors, weights = np.roll(order, shift), inputs.weights
        if weights is not None:  # A pair weighs as much as both its rows do.
            weights = weights * weights[donors] / weights.mean()
        shuffled = inputs._replace(response=inputs.response[donors], weights=weights)
        values.append(_score(metric, shuffled)[0])
    return float(pd.Series(values).mean())


def _apparent(
    table: PredictionTable, fits: list[Array], metric: MetricSpec, seed: int
) -> tuple[float, float, str]:
    """The score on the training rows and that with shuffled labels, or NaN and the reason.

    Several fits, as under several seeds, are averaged.
    """
    values, chances = [], []
    for fit in fits:
        value, note = _score(metric, inputs := table.inputs(metric, fit))
        if note or isinstance(inputs, str):
            return math.nan, math.nan, note
        values.append(value)
        chances.append(0 if metric.greater is None else _no_information(metric, inputs, seed))
    return float(np.mean(values)), float(np.mean(chances)), ""


def _out_of_bag(
    table: PredictionTable, resamples: list[Resample], metric: MetricSpec, level: float
) -> Result:
    """As `summarize_scores` gives it."""
    values = _scores(table, metric, [resample.out_of_bag for resample in resamples])
    records = [resample.detail._replace(metric=metric.facts) for resample in resamples]
    n_train, n_scored = np.array([(len(r.drawn), len(r.out_of_bag)) for r in resamples]).T
    scores = Evidence.of_fits(values, records, n_train, n_scored, "bootstrap", "bootstrap")
    if failed := table.failure_in(np.array([resample.out_of_bag[0] for resample in resamples])):
        scores = attrs.evolve(scores, failure=failure_of(failed))
    return mean_score(scores, level)


def _corrected(
    out_of_bag: Result, on_all_rows: tuple[float, float, str], optimism: list[Array]
) -> Result:
    """`optimism` holds the resamples' scores on the rows that they drew, and on all rows."""
    (_, usual, detail, cells), (apparent, chance, note) = out_of_bag, on_all_rows
    harrells = float(np.clip(harrell(apparent, *optimism), *usual.bounds))
    value, step = math.nan if math.isnan(usual.value) else harrells, HARRELL
    cells = {**cells, "apparent": apparent, "harrell": value, "out_of_bag": usual.value}
    if detail.metric.greater is not None:
        sign, step = 1 if detail.metric.greater else -1, POINT_632_PLUS
        value = sign * point_632_plus(sign * apparent, sign * usual.value, sign * chance)

    estimate = attrs.evolve(usual, value=value, steps=(step, *usual.steps))
    if detail.metric.interval == "calibration_error":
        cells["harrell"] = math.nan
        estimate = estimate.withhold(
            "The calibration error counts noise as miscalibration, so it is too high on the few "
            "rows that a resample leaves out, and is no measure of optimism.",
            "Correct calibration_slope and calibration_intercept, or brier.",
            keep_value=False,
        )
    elif math.isnan(value):
        why = note or "in any resample, or when shuffled"
        estimate = estimate.withhold(
            f"The score has no value on the training rows ({why}).",
            "summarize_scores gives an interval for the out-of-bag score.",
            keep_value=False,
        )
    elif estimate.has_interval:
        centred = Estimate(value, usual.level, usual.bounds, notes=usual.notes).after(step)
        estimate = on_metric_scale(centred.after(OUT_OF_BAG).with_error(estimate.t))
    return Result({}, estimate, detail._replace(n_resamples=detail.n_units), cells)


def _positions_by_model(table: PredictionTable) -> dict[Any, Array]:
    return {key["model"]: positions for key, positions in row_groups(table.table, ["model"])}


def correct_optimism(
    predictions: pd.DataFrame,
    apparent: pd.DataFrame,
    metrics: Any,
    *,
    level: float = 0.95,
    seed: int | None = 0,
    pos_label: Any = None,
    weight_col: Hashable = None,
) -> pd.DataFrame:
    """How well will a model that was fitted on all of a small data set do on new data?

    Its score on its own training rows is too good. Fits on bootstrap resamples show by how much.
    The estimate is .632+ (Efron and Tibshirani 1997), which lies between that score and the
    out-of-bag one, nearer the second the more the model overfits. Harrell's correction is given
    too, but is too optimistic for a model that fits its training rows closely. The interval's
    standard error is the standard deviation of the out-of-bag scores.

    Args:
        predictions: A prediction table of `BootstrapSplitter`'s folds, with both `train` and
            `test`. Every step that learns from the data, such as choosing features, must have
            been repeated in each resample.
        apparent: A prediction table of one fit on all the data, for the same rows.
        metrics: As for `CVScorer`.
        level: The confidence level.
        seed: The seed for shuffling the labels, which gives the score of a useless model.
        pos_label: The positive class, for metrics such as `f1`.
        weight_col: A column of both tables that weights every metric.

    Returns:
        One row per model and metric: the `apparent` score; Harrell's estimate, `harrell`; the
        mean `out_of_bag` score; the `estimate`, with `low` and `high`; `n` resamples; `method,
        n_undefined, se, df` and `interval_detail`. For a metric without a direction, such as the
        calibration slope, `estimate` is Harrell's.

    Raises:
        SplitError: If the predictions are not of whole bootstrap resamples, the two tables are of
            different rows or models, or a column cannot feed a metric.

    Examples:
        >>> from sklearn.linear_model import LogisticRegression
        >>> from eval_toolkit import BootstrapSplitter, CVScorer, EvalSlice, Fold
        >>> X = np.random.RandomState(0).randn(150, 6)
        >>> data = EvalSlice.from_arrays(X[:, 1:], X[:, 0] + X[:, 1] > 0)
        >>> scorer = CVScorer(LogisticRegression(), "roc_auc")
        >>> folds = BootstrapSplitter(30).iter_folds(data)
        >>> predictions = scorer.predict(folds, parts=["train", "test"])
        >>> apparent = scorer.predict([Fold({"train": data})], parts="train")
        >>> correct_optimism(predictions, apparent, "roc_auc").loc[:, "apparent":"n"].round(2)
           apparent  harrell  out_of_bag  estimate   low  high   n
        0      0.87     0.85        0.84      0.85  0.73  0.92  30
    """
    level, seed = check_probability("level", level, 0.95), check_seed(seed)
    resolved = resolve_metrics(metrics)
    options = {"needed": ["row"], "pos_label": pos_label, "weight_col": weight_col}
    apparent = read_table("apparent", apparent, [])
    table = PredictionTable(predictions, resolved, **options)
    check_design(table)
    final = PredictionTable(apparent, resolved, **options)
    resampled = _positions_by_model(table)
    fitted = {str(model): positions for model, positions in _positions_by_model(final).items()}
    if missing := [model for model in resampled if str(model) not in fitted]:
        raise SplitError(
            f"apparent has no predictions of the model(s) {show_some(missing)}, only of "
            f"{show_some(fitted)}. Make both tables with the same scorer."
        )
    results = []
    with progress_bar(len(resampled) * len(resolved), "scores") as tick:
        for model, positions in resampled.items():
            resamples = read_resamples(table, positions)
            drawn, _, all_rows, _ = zip(*resamples, strict=True)
            fits = read_apparent(final, fitted[str(model)], table, all_rows[0])
            for metric in table.metrics:
                with blaming_the_table(metric.name, {"model": model}):
                    corrected = _corrected(
                        _out_of_bag(table, resamples, metric, level),
                        _apparent(final, fits, metric, seed),
                        [_scores(table, metric, rows) for rows in (drawn, all_rows)],
                    )
                results.append(corrected._replace(key={"model": model, "metric": metric.name}))
                tick()
    return report(results, ["model", "metric"], COLUMNS)

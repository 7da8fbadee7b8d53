"""`check_pipeline`: does a procedure still score well once there is nothing to learn?"""

import math
from collections.abc import Callable, Hashable
from typing import Any, cast

import joblib
import numpy as np
import pandas as pd
from scipy import stats

from eval_toolkit.core.arguments import check_probability, check_whole
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.core.labels import distinct
from eval_toolkit.core.progress import progress_bar
from eval_toolkit.core.seeds import check_seed, stream
from eval_toolkit.core.slices import root_of
from eval_toolkit.diagnostics.labelled import as_labelled
from eval_toolkit.metrics.inputs import DECISION, PREDICT, PROBA, MetricInput, Scores, Target
from eval_toolkit.metrics.resolve import resolve_metrics

_N_ORDERS = 20  # Random orders of one run's predictions, from which chance is estimated.
_EXPECTED = (
    "run must return the held-out labels and their predictions, in one order and of one length, "
    "as in `return y_test, model.predict(X_test)`, or `model.predict_proba(X_test)` for a metric "
    "of probabilities."
)
_LEAKS = (
    "The held-out labels reach the model. Split first, and fit every step that uses labels on the "
    "training rows alone, as make_pipeline(step, model) does; imblearn's also takes oversamplers. "
    "Choose among models with GridSearchCV. Check too that run takes its labels from its argument."
)
_NOT_SEEN = (
    "This test cannot see shared groups, copies, later rows or giveaway features, for which there "
    "is check_split. Nor can it see steps that use no labels, or that came before run."
)


def _score(result: Any, metric: Any, random: np.random.RandomState) -> tuple[float, float]:
    """The metric of what `run` returned, and of the same predictions in random order."""
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    y, said = map(np.asarray, result if is_pair else (None, None))
    if not y.ndim or not said.ndim or len(y) != len(said) or len(y) < 2:
        raise ValueError(f"shapes {y.shape} and {said.shape}" if y.ndim else show(result))
    y, said = (a[:, 0] if a.shape[1:] == (1,) else a for a in (y, said))
    classes = distinct(y)
    target = Target([y], classes[-1] if len(classes) == 2 else None)
    metric, response = metric.bind(target), cast(Any, said)
    if PREDICT[0] not in metric.response and not target.several:
        is_ranked = DECISION[0] in metric.response and (said.ndim == 1 or said.min() < 0)
        response = Scores.read(said, classes, (DECISION if is_ranked else PROBA)[0], len(y))
    value, note = metric.result(MetricInput(y, response, None, target))
    if math.isnan(value):
        raise ValueError(f"{note}. Hold out more rows, and stratify")
    orders = (random.permutation(len(y)) for _ in range(_N_ORDERS))
    chances = [metric.result(MetricInput(y, response[order], None, target))[0] for order in orders]
    return value, float(np.nanmean(chances))


def check_pipeline(
    run: Callable[[pd.DataFrame], Any],
    data: Any,
    metric: Any,
    *,
    label_col: Hashable | list[Any] = None,
    n_repeats: int = 10,
    alpha: float = 0.01,
    seed: int | None = 0,
) -> pd.DataFrame:
    """Find a leak in your own code, by running it on shuffled labels, where nothing can be learnt.

    A sound procedure then scores no better than chance. One that selects features, encodes the
    target or oversamples before it splits, or that tunes on the test part, still scores well.
    The gains over chance get a one-sided t-test. An exception in `run` reaches you unchanged.

    Args:
        run: Your whole procedure. It takes a pandas frame, from which it must take its labels, and
            returns the held-out `(y_true, y_pred)`. For a metric such as `"roc_auc"`, `y_pred`
            holds the scores of the class that sorts last, or a column for each class.
        data: A slice, or a pandas, polars or Arrow table.
        metric: One metric, as for `CVScorer`.
        label_col: The label of a table, by default `"label"`. A slice has its own.
        n_repeats: How many times to shuffle the labels and call `run`.
        alpha: How often a sound procedure may be accused.
        seed: For the shuffles. An integer, or `None` to draw one.

    Returns:
        One row. `shuffled` is the mean score on shuffled labels, and `chance` that of the same
        predictions in random order. Then come `p_value`, `leaks` and a `message`.

    Raises:
        SplitError: If there is no label, the metric has no direction or no value, or `run` returns
            something else.

    Examples:
        >>> df = pd.DataFrame(np.random.RandomState(0).rand(60, 200)).assign(label=[0, 1] * 30)
        >>> def run(df):
        ...     best = df.corr()["label"].drop("label").idxmax()  # This sees the test rows.
        ...     return df["label"][30:], df[best][30:]
        >>> check_pipeline(run, df, "roc_auc")["leaks"].item()
        True
    """
    if not callable(run):
        raise SplitError(f"run={show(run)} must be a function of a frame. {_EXPECTED}")
    data, random = as_labelled(data, label_col), stream(check_seed(seed), "check pipeline")
    n_repeats = check_whole("n_repeats", n_repeats, 3)
    alpha = check_probability("alpha", alpha, 0.01)
    metric, *others = resolve_metrics(metric)
    if others or not metric.response or metric.facts.greater is None:
        raise SplitError(
            "metric must be one metric of labels and predictions, with a direction. Pass a name "
            "such as 'roc_auc', or Metric(name, func, greater_is_better=True)."
        )
    names = root_of(data).label_cols or [data.y.name]
    scores, digests = [], set()
    with progress_bar(n_repeats, "runs") as tick:
        for _ in range(n_repeats):
            frame, order = data.df, random.permutation(len(data))
            for name in names:
                frame[name] = frame[name].array.take(order)
            result = run(frame)
            try:
                scores.append(_score(result, metric, random))
            except (TypeError, ValueError) as error:
                problem = f"Metric {metric.name!r} cannot score what it returned: {error}"
                raise SplitError(f"{_EXPECTED} {problem}") from error
            digests.add(joblib.hash(list(map(np.asarray, result))))
            tick()
    values, chances = np.array(scores).T
    gains = (values - chances) * (1 if metric.facts.greater else -1)
    shuffled, chance = values.mean(), chances.mean()
    evidence = f"On shuffled labels {metric.name} is {shuffled:.3g}, and chance is {chance:.3g}."
    if np.allclose(values, chances, rtol=1e-9, atol=0):
        p_value = math.nan
        verdict = "No order of the predictions changes that, so nothing was tested. Return scores "
        verdict += "that vary, such as probabilities, with the metric 'roc_auc'."
    elif len(digests) == 1 and values[0] not in (metric.facts.bounds or ()):
        raise SplitError(
            "run returned the same for every shuffle, so it does not take its labels from the "
            f"frame that it is given. Read them from its column {show_some(names)}."
        )
    else:
        p_value = float(stats.t.sf(gains.mean() / stats.sem(gains), n_repeats - 1))
        verdict = _LEAKS if p_value <= alpha else "No leak was found."
    row = {"shuffled": shuffled, "chance": chance, "p_value": p_value, "leaks": p_value <= alpha}
    return pd.DataFrame([row | {"message": f"{evidence} {verdict} {_NOT_SEEN}"}])

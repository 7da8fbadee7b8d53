"""From the many ways to name a metric to the row that describes it."""

import functools
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import attrs
import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from eval_toolkit._compat import bundled_scorers, requests_of, scorer_parts
from eval_toolkit.core.errors import SplitError, show, show_some
from eval_toolkit.metrics import (
    agreement,
    calibration,
    classes,
    probabilities,
    ranking,
    regression,
    survival,
)
from eval_toolkit.metrics.base import MetricSpec
from eval_toolkit.metrics.facts import MetricFacts
from eval_toolkit.metrics.functions import by_sklearn, of_function, of_scorer, parameters_of
from eval_toolkit.metrics.inputs import DECISION, PREDICT, PROBA, Target
from eval_toolkit.metrics.metric import BuiltIn, Metric, net_benefit, tpr_at_fpr

_FAMILIES = (classes, agreement, ranking, probabilities, calibration, regression, survival)
_ROWS: dict[str, MetricSpec] = {
    name: row
    for family in _FAMILIES
    for row in family.ROWS
    for name in (row.key, getattr(row.func, "__name__", row.key))
}

# Each name, with the row and the options that it stands for.
NAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "brier_score": ("brier", {}),
    **{name: (name, {}) for name in _ROWS if "fbeta" not in name},
    **{
        f"{key}_{average}": (key, {"average": average})
        for key in ("precision", "recall", "f1", "jaccard")
        for average in ("macro", "micro", "samples", "weighted")
    },
    **{
        f"roc_auc_{pairing}{suffix}": ("roc_auc", {"multi_class": pairing, "average": average})
        for pairing in ("ovr", "ovo")
        for suffix, average in (("", "macro"), ("_weighted", "weighted"))
    },
}

# What a bare function asks for by the name of its second argument. A regressor has only `predict`.
_RESPONSES = {
    "logits?|decisions?": DECISION + PREDICT,
    "prob[a-z]*|risks?|confidences?": PROBA + PREDICT,
    "scores?": PROBA + DECISION + PREDICT,
}

_BUILDERS = {"tpr_at_fpr": tpr_at_fpr, "net_benefit": net_benefit}

# Usual names, in tables from elsewhere, of what we do not compute under that name.
_OTHER_NAMES = {
    "auc": MetricFacts(label="AUC", greater=True, null=0.5, ranks=True, rests_on="classes"),
    "kappa": MetricFacts(label="Cohen's kappa", greater=True, null=0, rests_on="classes"),
    "ndcg": MetricFacts(label="NDCG", greater=True),
    "mase": MetricFacts(label="MASE", greater=False),
    "net_benefit": MetricFacts(label="net benefit", greater=True, null=0),
    **{
        f"{kind}_ratio": MetricFacts(label=f"{kind} ratio", null=1, is_ratio=True)
        for kind in ("odds", "risk", "hazard")
    },
}


def callable_name(func: Any) -> str:
    if isinstance(func, functools.partial):
        return callable_name(func.func)
    return str(getattr(func, "__name__", type(func).__name__))


def _with_options(row: MetricSpec, options: dict[str, Any]) -> MetricSpec:
    """An option that the row does not know leaves the work to scikit-learn, which checks it."""
    options = dict(options)
    pos_label, labels = options.pop("pos_label", None), options.pop("labels", None)
    if labels is not None and row.response == PREDICT:  # A model's classes name its own scores.
        options["labels"] = list(dict.fromkeys(np.asarray(labels, dtype=object).tolist()))
    metric, known = attrs.evolve(row, options=options, pos_label=pos_label), {}
    if row.with_options is not None:
        known = {key: options[key] for key in parameters_of(row.with_options) if key in options}
        metric = row.with_options(metric, **known)
    if len(known) == len(options):
        return metric
    rescaled = options.get("normalize") is False or options.get("scale_by_half") is False
    bounds = None if rescaled else metric.bounds
    return attrs.evolve(by_sklearn(metric), label=None, bounds=bounds)


@functools.cache
def _from_name(name: str) -> MetricSpec:
    if found := NAMES.get(name.removeprefix("neg_")):
        metric = _with_options(_ROWS[found[0]], found[1])
        if name in NAMES or metric.greater is False:  # Only a loss can be negated.
            return attrs.evolve(metric, name=name, sign=1 if name in NAMES else -1)
    if name in get_scorer_names():  # One that a later release of scikit-learn has added.
        return attrs.evolve(_resolve(get_scorer(name)), name=name)
    close = get_close_matches(name.lower(), {*NAMES, *get_scorer_names()})
    raise SplitError(
        f"There is no metric {name!r}. Try {show_some(close or ['accuracy', 'roc_auc', 'rmse'])}, "
        "or any name from sklearn.metrics.get_scorer_names()."
    )


def _response_for(func: Any) -> tuple[str, ...]:
    """What its second argument is named for."""
    second = [*parameters_of(func), "", ""][1].lower()
    for word, response in _RESPONSES.items():
        if re.search(f"(^|_)({word})(_|$)", second):
            return response
    return PREDICT


def _from_function(
    func: Any, response: tuple[str, ...] | None, options: dict[str, Any]
) -> MetricSpec:
    """The metric `func(y_true, response, **options)`. With no `response`, it gets what it needs."""
    if isinstance(func, functools.partial) and not func.args:
        func, options = func.func, {**func.keywords, **options}
    name, module = callable_name(func), str(getattr(func, "__module__", ""))
    row = _ROWS.get(name) if module.startswith("sklearn.metrics") else None
    if row is not None and (response is None or (row.response == PREDICT) == (response == PREDICT)):
        metric = _with_options(row, options)
        return attrs.evolve(metric, name=name, response=response or metric.response)
    # Someone who feeds labels to roc_auc_score by choice gets exactly that.
    metric = of_function(func, response or _response_for(func))
    metric = attrs.evolve(metric, name=name, options=options, pos_label=options.get("pos_label"))
    return attrs.evolve(metric, bounds=row.bounds, greater=row.greater) if row else metric


def _from_metric(metric: Metric) -> MetricSpec:
    func, response = metric.func, (metric.response,)
    if metric.per_row or metric.columns:
        resolved = of_function(func, response, metric.per_row, metric.columns)
    elif isinstance(func, BuiltIn):
        resolved = func.make(func.setting)
    else:
        resolved = _from_function(func, response, {})
    greater = resolved.greater if metric.greater_is_better is None else metric.greater_is_better
    bounds = metric.bounds or resolved.bounds
    return attrs.evolve(resolved, name=metric.name, greater=greater, bounds=bounds)


def _from_scorer(scorer: Any) -> MetricSpec:
    """One from `make_scorer`, or any function of `(model, X, y)`."""
    request = requests_of(scorer, "score").get("sample_weight")
    if (parts := scorer_parts(scorer)) is None:
        return attrs.evolve(of_scorer(scorer), name=callable_name(scorer), weight_request=request)
    metric = _from_function(parts.func, parts.response, parts.options)
    greater = parts.sign > 0 if metric.greater is None else metric.greater
    name = metric.name if parts.sign > 0 else f"neg_{metric.name}"
    return attrs.evolve(metric, name=name, sign=parts.sign, greater=greater, weight_request=request)


def _takes_the_model(func: Any) -> bool:
    positional = [p for p in parameters_of(func).values() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    first, second, *_ = [*(p.name for p in positional), "", ""]
    required = [p for p in positional if p.default is p.empty and p.name != "sample_weight"]
    return len(required) == 3 or first in ("estimator", "model") or second == "X"


def _resolve(metric: Any) -> MetricSpec:
    if isinstance(metric, MetricSpec):
        return metric
    if isinstance(metric, str):
        return _from_name(metric)
    if isinstance(metric, Metric):
        return _from_metric(metric)
    if not callable(metric):
        raise SplitError(
            f"{show(metric)} is not a metric. Pass a name, a function, a scorer or a Metric."
        )
    return _from_scorer(metric) if _takes_the_model(metric) else _from_function(metric, None, {})


def resolve_metrics(metrics: Any) -> list[MetricSpec]:
    metrics = bundled_scorers(metrics) or metrics
    if isinstance(metrics, Mapping):
        resolved = [attrs.evolve(_resolve(metric), name=name) for name, metric in metrics.items()]
    elif isinstance(metrics, Iterable) and not isinstance(metrics, str):
        ordered = sorted(metrics, key=str) if isinstance(metrics, set) else metrics
        resolved = list(map(_resolve, ordered))
    else:
        resolved = [_resolve(metrics)]
    names = [metric.name for metric in resolved]
    if not names or len(set(names)) < len(names):
        raise SplitError(
            f"metrics must be one or more with distinct names, but the names are "
            f"{show_some(names)}. A mapping lets you name them."
        )
    return resolved


def facts_by_name(name: Any, target: Target | None = None) -> MetricFacts | None:
    """For a table that records only a metric's name. Some facts depend on the labels, `target`."""
    stem, _, setting = str(name).rpartition("_")
    try:
        metric = _resolve(_BUILDERS[stem](float(setting)) if stem in _BUILDERS else str(name))
    except ValueError:
        return _OTHER_NAMES.get(str(name).removesuffix("_score"))
    if target is None:  # The Brier score of more than two classes can be above 1.
        target = Target([np.arange(3 if metric.key == "brier" else 2)])
    with suppress(SplitError):
        metric = metric.bind(target)
    return metric.facts

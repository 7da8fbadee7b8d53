"""Finding the names under which weights and other columns reach an estimator's `fit`."""

from collections.abc import Hashable, Mapping
from typing import Any

import sklearn
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object, process_routing

from eval_toolkit._compat import bundled_scorers, requests_of, scorer_parts
from eval_toolkit.core.errors import SplitError, warn
from eval_toolkit.metrics.functions import parameters_of
from eval_toolkit.scoring._steps import is_estimator, is_search, last_step, resamples, within
from eval_toolkit.tables.schema import WEIGHTS


def takes_any_keyword(func: Any) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in parameters_of(func).values())


def _in_pipeline(pipeline: Any, argument: str) -> str | None:
    step, _, rest = argument.partition("__")
    names = [name for name, _ in pipeline.steps]
    if step not in names or not rest:
        step, rest = names[-1], argument
    earlier = pipeline.steps[: names.index(step)]
    if any(resamples(inner) for _, inner in earlier):
        return None  # The rows that reach the step are no longer those of the column.
    inner = _keyword(pipeline.named_steps[step], rest)
    return inner and f"{step}__{inner}"


def _keyword(estimator: Any, argument: str) -> str | None:
    """Without metadata routing. `**kwargs` alone is no proof, since it may be dropped."""
    if isinstance(estimator, Pipeline):
        return _in_pipeline(estimator, argument)
    fit = getattr(estimator, "fit", None)
    if argument in parameters_of(fit):
        return argument
    if not takes_any_keyword(fit):
        return None
    if is_search(estimator):
        return argument if argument == "groups" else _keyword(estimator.estimator, argument)
    if not type(estimator).__module__.startswith("sklearn."):
        return None
    # scikit-learn's wrappers pass keywords on, or raise.
    wrapped = [getattr(estimator, name, None) for name in ("estimator", "regressor")]
    wrapped += [member[1] for member in getattr(estimator, "estimators", ())]
    keywords = {_keyword(inner, argument) for inner in wrapped if is_estimator(inner)}
    return keywords.pop() if len(keywords) == 1 else None


def routing_is_on() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def requests_for(model: Any, argument: str) -> list[Any]:
    """What each step whose `fit` has this argument has requested for it, if routing is on."""
    steps = [step for _, step in within(model) if is_estimator(step)] if routing_is_on() else []
    requests = (requests_of(step, "fit") for step in steps)
    return [request[argument] for request in requests if argument in request]


def fit_keyword(estimator: Any, argument: str) -> str | None:
    """The keyword of `fit` that delivers the argument, if any does."""
    if routing_is_on():
        routing = get_routing_for_object(estimator)
        if isinstance(routing, MetadataRouter):
            searches = argument == "groups" and is_search(estimator)
            return argument if searches or routing.consumes("fit", [argument]) else None
        requests = requests_of(estimator, "fit")
        for keyword, request in requests.items():
            if argument == (keyword if request is True else request):
                return keyword
        if requests.get(argument) is not None:
            return None
    return _keyword(estimator, argument)


def _scores_with_weights(scorer: Any, model: Any) -> bool:
    if several := bundled_scorers(scorer):
        return all(_scores_with_weights(one, model) for one in several.values())
    if parts := scorer_parts(scorer):
        return WEIGHTS in parameters_of(parts.func)
    # The only other scorer of scikit-learn's calls the model's own `score`.
    own = type(scorer).__module__.startswith("sklearn.")
    return WEIGHTS in parameters_of(getattr(last_step(model), "score", None) if own else scorer)


def within_search(search: Any, scorer: Any, params: dict[str, Any], weights: Any) -> list[Any]:
    """The keywords for its candidates' `fit`, for its `cv` and for its scorer."""
    if routing_is_on() and isinstance(get_routing_for_object(search), MetadataRouter):
        routed = process_routing(search, "fit", **params)
        return [routed.estimator.fit, routed.splitter.split, routed.scorer.score]
    if weights is not None and not _scores_with_weights(scorer, search.estimator):
        weights = None
        warn(
            "A search fits with weights, but its scoring takes none, so it compares its candidates "
            "without. Give it a scoring that takes sample_weight, such as 'r2' or 'accuracy'."
        )
    to_fit = {name: values for name, values in params.items() if name != "groups"}
    return [to_fit, {"groups": params.get("groups")}, {} if weights is None else {WEIGHTS: weights}]


def check_alias(who: str, request: Any, columns: Mapping[str, Hashable]) -> None:
    if isinstance(request, str) and request not in columns and WEIGHTS in columns:
        raise SplitError(
            f"{who} requests its weights as {request!r}, which nothing gives. Name their column "
            f"with pass_to_fit={{{request!r}: {columns[WEIGHTS]!r}}}."
        )


def check_may_go_without(name: str, model: Any, argument: str) -> None:
    """It may if it draws no folds to give groups to, or has declined or renamed the argument."""
    if argument == "groups" and not any(is_search(inner) for _, inner in within(model)):
        return
    requests = requests_for(model, argument)
    if not requests or any(request in (True, None, argument) for request in requests):
        remedy = f"Its fit needs an argument {argument!r}, with no resampling step before it."
        if routing_is_on():
            remedy = (
                f"Metadata routing is on, so call set_fit_request({argument}=True) on its steps."
            )
        raise SplitError(f"Model {name!r} cannot take {argument!r}. {remedy}")

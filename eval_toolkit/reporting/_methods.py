"""The sentences on how the estimates and intervals of one result were made."""

import math
from collections.abc import Iterator
from functools import partial

from eval_toolkit.inference.steps import STEPS, Role
from eval_toolkit.reporting._retired import RETIRED_ADJUSTMENTS, RETIRED_METHODS
from eval_toolkit.reporting._rows import Row, Rows, by_wording, metrics_of
from eval_toolkit.reporting._wording import Note, listed, percent, sentence, span
from eval_toolkit.tables.results import IntervalDetail


def _scale(detail: IntervalDetail) -> str:
    low, high = detail.bounds or (-math.inf, math.inf)
    is_share = not {"wilson", "effective_size", "tpr_at_fpr"}.isdisjoint(detail.methods)
    if detail.paired or is_share or (math.isinf(low) and math.isinf(high)):
        return ""
    if math.isfinite(high - low):
        return ", on the logit scale" + " of its range" * ((low, high) != (0, 1))
    return ", on the log scale" + " of the distance to its bound" * (low != 0)


def _words(result: Rows, rows: list[Row], key: str) -> str:
    if key not in STEPS:
        return RETIRED_METHODS[key]
    n_resamples = max(row.detail.n_resamples for row in rows)
    n_models = result.values("n_models", rows)
    return STEPS[key].text.format(
        metrics="{metrics}",
        unit=rows[0].detail.unit,
        resamples=f"{n_resamples:,}" if n_resamples else "all",
        n_models=span(n_models) if len(n_models) else "several",
    )


def _has_role(key: str, role: Role) -> bool:
    return (
        STEPS[key].role == role if key in STEPS else role == "interval" and key in RETIRED_METHODS
    )


def steps(result: Rows, role: Role) -> Iterator[Note]:
    for key in dict.fromkeys(key for row in result.rows for key in row.detail.methods):
        if _has_role(key, role):
            rows = [row for row in result.rows if key in row.detail.methods]
            yield Note(_words(result, rows, key), tuple(row.metric for row in rows))


def _method(result: Rows, rows: list[Row]) -> str:
    """How the intervals of one metric were made. It is empty if it has none."""
    ways = (tuple(k for k in row.detail.methods if _has_role(k, "interval")) for row in rows)
    if distinct := dict.fromkeys(filter(None, ways)):
        phrases = (" and ".join(_words(result, rows, key) for key in way) for way in distinct)
        scale = max(_scale(row.detail) for row in rows)
        return " or, as the data required, ".join(dict.fromkeys(phrases)) + scale
    if not len(result.values("low", rows)):
        return ""
    if not result.has("method"):
        return "a method that the results do not record"
    return f"the method {listed(repr(result.table['method'][row.position]) for row in rows)}"


def intervals(result: Rows) -> Iterator[str]:
    subject = f"the {f'{percent(result.level)} ' if result.level else ''}confidence intervals"
    if result.has("could_be_best") and not result.has("mean_rank"):
        subject = "these tests"
        yield "Each model was compared with the leading one by a paired test."
    methods = by_wording(result.rows, partial(_method, result))
    for method, rows in methods.items():
        which = f"for {metrics_of(rows)}, " if "metric" in result.table else ""
        yield sentence(f"{which}{subject} came from {method}")
        subject = "they"
    described = {row.metric for rows in methods.values() for row in rows}
    if result.has("low") and (rows := [row for row in result.rows if row.metric not in described]):
        yield f"There is no confidence interval for {metrics_of(rows)}."


def steps_of_other_versions(result: Rows) -> Iterator[str]:
    """A step of a later version can only be named by its key."""
    keys = (key for row in result.rows for key in row.detail.methods if key not in STEPS)
    phrases = [
        RETIRED_ADJUSTMENTS.get(key, repr(key))
        for key in keys
        if key in RETIRED_ADJUSTMENTS or key not in RETIRED_METHODS
    ]
    if phrases:
        yield (
            "The version of eval_toolkit that computed this result also applied the following, as "
            f"set out in its own documentation: {'; '.join(dict.fromkeys(phrases))}."
        )

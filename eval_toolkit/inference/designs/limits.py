"""Where the spread of the folds' scores cannot show their error."""

import math

import numpy as np

from eval_toolkit.inference.designs.unit_scores import UnitScores
from eval_toolkit.metrics.base import UNPREDICTED
from eval_toolkit.tables.evidence import Evidence, Reason

USE_PREDICTIONS = "Use metric_interval on the predictions."
_FEWEST_EVENTS_FOR_A_RATIO = 5  # In each test set.
_FEWEST_ROWS_FOR_R2 = 8

ONE_TEST_SET = (
    "The scores are all of the same held-out rows, sources or period, so their spread says nothing "
    "about others.",
    USE_PREDICTIONS,
)
UNSTABLE = (
    "There are about as many features as training rows, so the fits may vary more than their "
    "scores show."
)
NO_SPREAD = (
    "The scores, or their differences, are all equal, so their spread gives no interval.",
    USE_PREDICTIONS,
)


def why_no_estimate(evidence: Evidence, defined: Evidence, is_random: bool) -> Reason | None:
    """`defined` holds those of the scores that have a value."""
    if evidence.failure:
        return evidence.failure
    share_defined = len(defined.values) / len(evidence.values)
    if is_random and evidence.facts.average == "macro" and share_defined < 2 / 3:
        return (
            "Over a third of the test sets lack a class, so their means over classes are of "
            "different classes.",
            USE_PREDICTIONS,
        )
    if share_defined < 1 and not defined.units.any():
        return (
            "The metric is defined on fewer than two test sets.",
            "Use fewer folds, stratified if you can, or metric_interval on the predictions.",
        )
    if evidence.facts.bounds == (-math.inf, 1) and (defined.n_scored < _FEWEST_ROWS_FOR_R2).any():
        return (
            "A score such as R² divides by the spread of a test set's labels, so it is far too low "
            f"on test sets of under {_FEWEST_ROWS_FOR_R2} rows.",
            USE_PREDICTIONS,
        )
    return None


def why_no_interval(scores: UnitScores) -> Reason | None:
    evidence, facts = scores.evidence, scores.evidence.facts
    if not evidence.units.any():
        return ONE_TEST_SET
    if np.abs(evidence.values).max() > 1e150:
        return "Some scores are too large to be squared.", "Find out why the model diverges."
    if evidence.spans_sources:
        return (
            "These folds were drawn inside several different held-out parts.",
            "Add the tag that tells those apart to by=.",
        )
    # A ratio's mean is ruled by the test sets that expect few events.
    fewest = round(_FEWEST_EVENTS_FOR_A_RATIO / scores.share_in_each) if facts.is_ratio else 1
    if scores.n_events < fewest:
        return (
            f"The test sets hold {scores.n_events:g} rows outside the commonest class. With under "
            f"{fewest}, their scores cannot show how much another data set would differ.",
            USE_PREDICTIONS,
        )
    if evidence.notes is not None and any(note.startswith(UNPREDICTED) for note in evidence.notes):
        return (
            "In some test sets a class is never predicted, so one prediction would move its "
            "precision from 0 to 1, which the scores cannot show.",
            "Score 'f1_macro', or use metric_interval on the predictions.",
        )
    return None


def is_unstable(scores: UnitScores) -> bool:
    return any(record.many_features for record in scores.evidence.records)

"""Random folds of independent rows."""

from eval_toolkit.inference.designs.limits import UNSTABLE, is_unstable
from eval_toolkit.inference.designs.unit_scores import UnitScores
from eval_toolkit.inference.estimate import Estimate
from eval_toolkit.inference.steps import Step
from eval_toolkit.stats.estimates import corrected_t

CORRECTED_T = Step(
    "corrected_t",
    "the corrected resampled t method",
    "Nadeau and Bengio 2003",
    label="corrected resampled t",
    role="interval",
)
BEFORE_SUBSAMPLING = Step(
    "before_subsampling",
    "Nadeau and Bengio's correction used the size of the training set before it was subsampled",
    ours=True,
)


def interval(scores: UnitScores) -> Estimate:
    if is_unstable(scores):
        return scores.without_interval(
            UNSTABLE,
            "Use metric_interval on the predictions of leave_two_out(folds), for k-fold folds.",
        )
    error = corrected_t(scores.means, scores.evidence.test_to_train_ratio())
    estimate = Estimate.of(CORRECTED_T, error, scores.level, scores.evidence.bounds)
    if any(record.pool for record in scores.evidence.records):
        estimate = estimate.after(BEFORE_SUBSAMPLING)
    return estimate

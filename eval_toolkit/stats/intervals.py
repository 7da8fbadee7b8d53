"""Intervals for the score on new rows."""

import math
from collections.abc import Iterable

import attrs
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from eval_toolkit._base.arguments import check_probability
from eval_toolkit._data.columns import Array
from eval_toolkit.errors import SplitError
from eval_toolkit.stats._samples import corrected_t, merge_ties, read_sample
from eval_toolkit.stats._selection import held_out_columns, overlap, select, summarise


def cv_interval(
    scores: pd.DataFrame, *, part: str = "test", by: str | Iterable[str] = (), level: float = 0.95
) -> pd.DataFrame:
    """How well does the model do on new rows like these?

    The corrected resampled t interval (Nadeau and Bengio 2003), for random k-fold or repeated
    hold-out scores. It needs the columns `value`, `n_train` and `n_scored`, and refuses scores with
    a `held_out` tag. On repeats of `SourceDisjointRatioSplitter` it needs about 20 sources.

    Returns:
        One row per model, metric and `by` group: `estimate, low, high, n, n_undefined`.

    Examples:
        >>> values = [0.82, 0.81, 0.83, 0.79, 0.85]
        >>> scores = pd.DataFrame({"value": values, "n_train": 80, "n_scored": 20})
        >>> cv_interval(scores).round(3)
           estimate    low   high  n  n_undefined
        0      0.82  0.778  0.862  5            0
    """
    level = check_probability("level", level, 0.95)
    scores, keys = select(scores, part, by, ["n_train", "n_scored"])
    for source in held_out_columns(scores):
        # Folds drawn inside one side of a source split are ordinary folds.
        if not (source in keys and "subset" in scores):
            raise SplitError(
                f"These are scores of held-out sources (column {source!r}), and cv_interval "
                f"assumes independent rows. Use source_interval(scores, source={source!r})."
            )

    def summary(group: pd.DataFrame) -> tuple[float, ...]:
        mean = corrected_t(group["value"].to_numpy(), overlap(group))
        return mean.estimate, *mean.interval(level), len(group)

    return summarise(scores, keys, ["estimate", "low", "high", "n"], summary)


@attrs.frozen
class Interval:
    """An estimate and the ends of its confidence interval.

    Examples:
        >>> Interval(estimate=1 / 3, low=0.25, high=0.5)
        Interval(0.3333 [0.25, 0.5])
    """

    estimate: float
    low: float
    high: float

    def __repr__(self) -> str:
        return f"Interval({self.estimate:.4g} [{self.low:.4g}, {self.high:.4g}])"


def _unskew(quantile: float, sample: Array) -> float:
    """Where a skewed sample's t statistic has this quantile, by Hall's (1992) cubic."""
    standard = (sample - sample.mean()) / sample.std(ddof=1)
    a = float((standard**3).mean()) / (3 * math.sqrt(len(sample)))
    root = math.cbrt(1 + 3 * a * (quantile - a / 2))
    # This is (root - 1) / a, in a form that holds as the skew goes to zero.
    return 3 * (quantile - a / 2) / (root**2 + root + 1)


def pointwise_interval(losses: ArrayLike, *, level: float = 0.95, skew: bool = False) -> Interval:
    """An interval for the mean loss of the fitted models on new rows (Bayle et al. 2020).

    It assumes independent rows, so it says nothing about new sources.

    Args:
        losses: One held-out loss for each row, from one test part or one repeat of k-fold.
        level: The confidence level.
        skew: Allow for skewed losses (Hall 1992). With a few hundred rows or fewer, the plain
            interval is too short on the side of large losses.

    Examples:
        >>> pointwise_interval([1] * 4 + [0] * 8)
        Interval(0.3333 [0.06662, 0.6001])
    """
    level = check_probability("level", level, 0.95)
    sample = merge_ties(read_sample("losses", losses))
    n, mean = len(sample), corrected_t(sample)
    if skew and mean.error:
        t = float(stdtrit(n - 1, (1 + level) / 2))
        low, high = (mean.estimate - mean.error * _unskew(q, sample) for q in (t, -t))
        return Interval(mean.estimate, low, high)
    half = float(ndtri((1 + level) / 2)) * mean.error * math.sqrt((n - 1) / n)
    return Interval(mean.estimate, mean.estimate - half, mean.estimate + half)

"""Do two independent samples of scores differ?"""

from collections.abc import Iterable

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from eval_toolkit.core.arguments import check_choice, check_margin, check_probability
from eval_toolkit.core.columns import Array
from eval_toolkit.core.errors import SplitError, show_some, warn
from eval_toolkit.core.frames import show_group
from eval_toolkit.core.ranks import u_statistic
from eval_toolkit.inference.results import report_counts
from eval_toolkit.stats import two_sample
from eval_toolkit.stats.samples import merge_ties, read_sample
from eval_toolkit.tables.keys import row_groups
from eval_toolkit.tables.read import refuse_pooling
from eval_toolkit.tables.schema import UNDEFINED
from eval_toolkit.tables.scores import ScoreTable


@attrs.frozen
class Comparison:
    """What `DistributionComparator.compare` found.

    Attributes:
        test: `"welch"`, `"mannwhitney"` or `"ks"`.
        statistic: That test's t, U or D.
        p_value: Two-sided.
        difference: The mean of `a` minus the mean of `b`.
        low: The lower end of Welch's interval for it at 1 − alpha, under every test.
        high: The upper end.
        effect_size: Cliff's delta, from −1 to 1.
        can_reject: False if no samples of these sizes could reach alpha under this test.
        similar: Whether p > alpha, or None if the test cannot reject. It is no proof of sameness.
        p_tost: The p-value of Welch's two one-sided tests within the margin, if one was given.
        equivalent: Whether `p_tost` is at most alpha, if a margin was given.

    Examples:
        >>> DistributionComparator("welch").compare([1, 2, 3, 4], [3, 4, 5, 6])
        Comparison(welch, p=0.071, difference=-2 [-4.23, 0.234], similar=True)
    """

    test: str
    statistic: float
    p_value: float
    difference: float
    low: float
    high: float
    effect_size: float
    can_reject: bool
    similar: bool | None
    p_tost: float | None
    equivalent: bool | None

    def __repr__(self) -> str:
        tost = "" if self.equivalent is None else f", equivalent={self.equivalent}"
        return (
            f"Comparison({self.test}, p={self.p_value:.3g}, difference={self.difference:.3g} "
            f"[{self.low:.3g}, {self.high:.3g}], similar={self.similar}{tost})"
        )


@attrs.frozen
class DistributionComparator:
    """Compares two independent samples of scores.

    Values that differ only by rounding count as ties. Mann-Whitney's p is the exact permutation
    p, ties included, for up to 50 values in all.

    Args:
        test: `"welch"`, `"mannwhitney"`, `"ks"`, or `"auto"`: Welch's t-test when both samples
            pass Shapiro-Wilk at 0.05, else Mann-Whitney U.
        alpha: The significance level.
        margin: The largest difference of means that does not matter. With it, the comparator
            also tests equivalence.

    Raises:
        SplitError: If an argument is out of range.

    Examples:
        >>> result = DistributionComparator("mannwhitney").compare([1, 2, 2, 3, 4], [3, 4, 5, 5, 6])
        >>> round(result.p_value, 6), result.similar
        (0.039683, False)
    """

    test: str = "auto"
    alpha: float = 0.05
    margin: float | None = attrs.field(default=None, converter=check_margin, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_choice("test", self.test, ("auto", "welch", "mannwhitney", "ks"))
        check_probability("alpha", self.alpha, 0.05)

    def compare(self, a: ArrayLike, b: ArrayLike) -> Comparison:
        """Compare two samples.

        Args:
            a: At least two numbers.
            b: At least two more, independent of them.

        Returns:
            The `Comparison`.

        Raises:
            SplitError: If a sample is too short, or holds NaN.
        """
        first, second = read_sample("a", a), read_sample("b", b)
        result = self._compare(first, second)
        if not result.can_reject:
            warn(
                f"Samples of {len(first)} and {len(second)} cannot reach alpha={self.alpha} under "
                f"the test {result.test!r}, so 'similar' is missing. Use more scores."
            )
        return result

    def compare_groups(
        self, scores: pd.DataFrame, between: str, by: str | Iterable[str] = ()
    ) -> pd.DataFrame:
        """Compare the two values of the column `between`, once for each group of `by`.

        Args:
            scores: A score table.
            between: The column that tells the two samples apart, such as `"subset"`.
            by: Columns to compare within. Name `model` and `metric` if there are several.

        Returns:
            The `by` columns, `a` and `b` (the two values, in order of appearance), the fields of
            `Comparison`, and `n_undefined`, the number of NaN scores left out.

        Raises:
            SplitError: If `between` has not two values, or a group mixes models, metrics, parts
                or subgroups.

        Examples:
            >>> scores = pd.DataFrame({"side": list("xxxxyyyy"), "value": [1, 2, 3, 4, 6, 7, 8, 9]})
            >>> verdicts = DistributionComparator().compare_groups(scores, "side")
            >>> verdicts[["a", "b", "test", "similar"]]
               a  b   test  similar
            0  x  y  welch    False
        """
        if between == "model":
            raise SplitError(
                "Models scored on the same folds are paired, not independent. "
                "Use compare_models(scores, a, b)."
            )
        read = ScoreTable(scores, None, by, [between])
        scores, by = read.table, read.by
        sides = scores[between].unique().tolist()
        if len(sides) != 2 or between in by or scores[between].isna().any():
            raise SplitError(
                f"between={between!r} must have exactly two values, none missing, and not be in "
                f"by. It has {show_some(sides)}. Select the rows to compare."
            )
        unlike = ("model", "metric", "part", *read.subgroups)
        refuse_pooling(scores, by, [name for name in unlike if name != between])
        read.refuse_duplicates()
        values, in_a = scores["value"].to_numpy(), scores[between].isin(sides[:1]).to_numpy()
        rows = []
        for key, group in row_groups(scores, by):
            if in_a[group].all() or not in_a[group].any():
                raise SplitError(
                    f"The scores{show_group(key)} have only one value of {between!r}, so there is "
                    "nothing to compare. Group by fewer columns."
                )
            defined = group[~np.isnan(values[group])]
            a, b = values[defined[in_a[defined]]], values[defined[~in_a[defined]]]
            found = attrs.asdict(self._compare(a, b)) if min(len(a), len(b)) > 1 else {}
            cells = {"can_reject": False, **found, UNDEFINED: len(group) - len(defined)}
            rows.append({"key": key, "a": sides[0], "b": sides[1], **cells})
        fields = [field.name for field in attrs.fields(Comparison)]
        table = report_counts(rows, by, ["a", "b", *fields, UNDEFINED])
        if powerless := int((~table["can_reject"]).sum()):
            warn(
                f"{powerless:,} of {len(table):,} comparisons have too few scores to reach "
                f"alpha={self.alpha}, so 'similar' is missing for them. Use more folds."
            )
        return table.astype({"similar": "boolean", "equivalent": "boolean", "p_tost": float})

    def _compare(self, a: Array, b: Array) -> Comparison:
        a, b = np.split(merge_ties(np.concatenate([a, b])), [len(a)])
        means, u, test = two_sample.welch(a, b), u_statistic(a, b), self.test
        if test == "auto":
            test = "welch" if all(map(two_sample.looks_normal, (a, b))) else "mannwhitney"
        if test == "welch":
            statistic, p_value = means.statistic(), means.p_value()
        elif test == "mannwhitney":
            statistic, p_value = u, two_sample.mann_whitney_p(a, b)
        else:
            statistic, p_value = two_sample.kolmogorov_smirnov(a, b)
        alpha = float(self.alpha)
        can_reject = test == "welch" or two_sample.smallest_rank_p(len(a), len(b)) <= alpha
        p_tost = None
        if self.margin is not None:
            p_tost = max(means.below(-self.margin), means.above(self.margin))
        low, high = means.interval(1 - alpha)
        return Comparison(
            test=test,
            statistic=statistic,
            p_value=p_value,
            difference=means.estimate,
            low=low,
            high=high,
            effect_size=2 * u / (len(a) * len(b)) - 1,
            can_reject=can_reject,
            similar=p_value > alpha if can_reject else None,
            p_tost=p_tost,
            equivalent=None if p_tost is None else p_tost <= alpha,
        )

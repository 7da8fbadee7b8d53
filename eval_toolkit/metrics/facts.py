"""What tables and results record of a metric, so that nothing depends on its name."""

import math
from typing import Any, Literal, NamedTuple

from eval_toolkit.core.arguments import check_bounds
from eval_toolkit.core.columns import Bounds

RestsOn = Literal["rows", "positives", "negatives", "classes", "numbers"]


class MetricFacts(NamedTuple):
    """The facts about a metric's values as they are reported.

    Attributes:
        key: The built-in metric's own name, whatever the user calls it. None for a user's own.
        label: Its name within a sentence, or None if the user's name is all that there is.
        greater: Whether greater is better, or None if neither is.
        null: Its value for a model that guesses, or for one that is perfectly calibrated. It is
            None if that depends on the data, as for accuracy.
        is_ratio: Whether a half and a double are equally far from the null value.
        ranks: Whether it may compare rows' scores with each other, so that fits cannot be pooled.
        average: How the classes are averaged, in scikit-learn's words, such as "macro" or "ovr".
        interval: The key of its interval method in `inference.methods`.
        rests_on: The rows of which it is a share. With "classes" each class counts alike, so the
            rare ones decide. "numbers" is for regression.
    """

    key: str | None = None
    label: str | None = None
    bounds: Bounds | None = None
    greater: bool | None = None
    null: float | None = None
    is_ratio: bool = False
    ranks: bool = False
    average: str | None = None
    interval: str = "bootstrap"
    rests_on: RestsOn = "rows"

    def negated(self) -> "MetricFacts":
        """The facts of a scorer such as `neg_log_loss`."""
        return self._replace(
            key=self.key and f"neg_{self.key}",
            label=self.label and f"negated {self.label}",
            bounds=self.bounds and (0 - self.bounds[1], 0 - self.bounds[0]),
            greater=None if self.greater is None else not self.greater,
            null=self.null and -self.null,
            is_ratio=False,
        )

    def to_json(self) -> dict[str, Any]:
        """Without the defaults, and with None for an infinite bound."""
        fields = self._asdict()
        fields["bounds"] = self.bounds and [None if math.isinf(end) else end for end in self.bounds]
        return {key: value for key, value in fields.items() if value != self._field_defaults[key]}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "MetricFacts":
        known = cls(**{key: value for key, value in fields.items() if key in cls._fields})
        return known._replace(bounds=check_bounds(known.bounds))

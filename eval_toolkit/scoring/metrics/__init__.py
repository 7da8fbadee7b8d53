"""Labels and predictions in, a number out."""

from eval_toolkit.scoring.metrics.resolve import Measure, Metric

__all__ = ["Measure", "Metric"]

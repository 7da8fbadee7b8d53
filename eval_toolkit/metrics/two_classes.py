from eval_toolkit.metrics.base import MetricSpec

two_classes = MetricSpec.two_classes

"""Measuring quality."""

from edward.evaluate.averaging import Average, Resources, averages
from edward.evaluate.evaluation import evaluate
from edward.evaluate.results import Evaluation
from edward.evaluate.thresholds import Thresholds
from edward.inference.dials import Dials

__all__ = ["Average", "Dials", "Evaluation", "Resources", "Thresholds", "averages", "evaluate"]

"""Measuring quality."""

from edward.evaluate.run import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]

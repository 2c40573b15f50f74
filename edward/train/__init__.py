"""Training."""

from edward.train.training import TrainResult, train

__all__ = ["TrainResult", "train"]

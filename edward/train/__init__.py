"""Training."""

from edward.train.run import TrainResult, train

__all__ = ["TrainResult", "train"]

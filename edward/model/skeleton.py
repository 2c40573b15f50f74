"""A model with shapes but no values: for counting, or to be given stored weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from edward.model.config import ModelConfig
from edward.model.transformer import Transformer


class _SkipInitialisers(TorchFunctionMode):
    """They would do nothing on the meta device, but import torch's compiler to do it: seconds."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is torch.nn.init.normal_:
            return kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def skeleton(config: ModelConfig, directions: int) -> Transformer:
    with torch.device("meta"), _SkipInitialisers():
        return Transformer(config, directions)

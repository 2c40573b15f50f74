"""Changing what some torch functions do, for the length of a trace or a run."""

from collections.abc import Callable, Mapping
from typing import Any

from torch.overrides import TorchFunctionMode


class Intercepting(TorchFunctionMode):
    """Within it, each rule stands in for its function. A rule's own calls are left alone."""

    def __init__(self, rules: Mapping[Any, Callable[..., Any]]) -> None:
        super().__init__()
        self._rules = rules

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return self._rules.get(func, func)(*args, **(kwargs or {}))

"""Lowering a module by rules, one traced call at a time.

torch.fx gives the wiring, so the targets that write their own graphs do not spell the model again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar

from torch import Tensor, fx, nn

from edward_export.variant.folding import Branches


@dataclass(frozen=True)
class Weight:
    name: str
    tensor: Tensor


class _Tracer(fx.Tracer):
    proxy_buffer_attributes = True

    def __init__(self, method: str, fused: tuple[Callable[..., Any], ...]) -> None:
        super().__init__(autowrap_functions=fused)
        self.traced_func_name = method

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, Branches)


class Rules:
    """A subclass's method `_NAME` is the rule for the torch function or method NAME."""

    FUSED: ClassVar[tuple[Callable[..., Any], ...]] = ()
    """The model's own functions that have a rule, and so are not traced into."""

    def __init__(self, root: nn.Module) -> None:
        self._root = root

    def call(self, method: str, *arguments: object, module: str = "") -> Any:
        """Add what a method of the root, or of one of its modules, computes."""
        inputs = iter(arguments)
        results: dict[fx.Node, Any] = {}
        owner = self._root.get_submodule(module)
        left_out = list(signature(getattr(owner, method)).parameters)[len(arguments) :]
        traced = _Tracer(method, self.FUSED).trace(owner, dict.fromkeys(left_out))
        for node in traced.nodes:
            args, kwargs = fx.node.map_arg((node.args, node.kwargs), results.__getitem__)
            path = f"{module}.{node.target}".lstrip(".")
            if node.op == "placeholder":
                results[node] = next(inputs, None)
            elif node.op == "get_attr":
                results[node] = self.weight(path)
            elif node.op == "call_module":
                experts = self._root.get_submodule(path).named_children()
                results[node] = self._branches([f"{path}.{name}" for name, _ in experts], *args)
            elif node.op != "output" and node.users:
                kwargs = {k: value for k, value in kwargs.items() if k not in ("device", "inplace")}
                name = getattr(node.target, "__name__", node.target)
                results[node] = self._apply(name, *args, **kwargs)
        return args[0]

    def weight(self, name: str) -> Weight:
        owner, _, own_name = name.rpartition(".")
        return Weight(name, getattr(self._root.get_submodule(owner), own_name).detach())

    def _apply(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(self, f"_{name}")(*args, **kwargs)

    def _branches(self, experts: list[str], total: Any, x: Any, gates: Any) -> Any:
        """The rule for `Branches`, given the paths of its experts."""
        raise NotImplementedError

    def _getattr(self, _: object, name: str) -> None:
        assert name in ("device", "dtype"), "the rules decide these, and no other is lowered"

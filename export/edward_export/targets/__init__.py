"""A target lowers a variant to one runtime's format, quantises it and describes its graphs."""

from importlib import import_module
from pathlib import Path
from typing import Protocol

from edward.model.config import ModelConfig
from edward_export.variant import Variant
from edward_runtime.errors import EdwardError
from edward_runtime.manifest import Engine, Graphs

TARGETS = ("onnx",)


class Target(Protocol):
    """What the module of each target defines."""

    ENGINE: Engine
    PRECISIONS: tuple[str, ...]

    def default_routing(self, config: ModelConfig, width: int) -> str: ...

    def write_graphs(self, variant: Variant, precision: str, folder: Path) -> Graphs: ...


def load_target(name: str) -> Target:
    if name not in TARGETS:
        raise EdwardError(
            f"this release has no target {name!r}.\nChoose from {', '.join(TARGETS)}."
        )
    return import_module(f"{__name__}.{name}")

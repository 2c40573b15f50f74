"""A target lowers a variant to one runtime's format, quantises it and describes its graphs.

Each has a module of its name here, with `lower(variant, spec, folder, progress) -> Lowered`.
"""

from dataclasses import dataclass

from edward.model.config import ModelConfig
from edward_runtime.bundle.manifest import Delegation, Graphs, LeastEngine
from edward_runtime.engines import native as own_engine
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra


@dataclass(frozen=True)
class Target:
    """What is known of a target without importing its converter."""

    name: str
    precisions: tuple[str, ...]
    modules: tuple[str, ...] = ()
    """What the extra of the target's name installs."""
    has_converter: bool = False
    """Whether a stock converter writes its graphs."""
    sparse_from: int | None = None
    """The size × width from which branches pay; None if it has none."""
    has_roster: bool = False
    pair_safe: bool = False
    """Whether its int8 kernels can saturate on AVX2, which the rounding must then prevent."""
    is_own: bool = False
    """Our engine runs only the chosen experts, and multiplies a shortlist's rows in integers."""

    def routing(self, asked: str, config: ModelConfig, width: int) -> str:
        """With "auto", the size of an expert decides, so that every machine writes the same."""
        if asked != "auto":
            return asked
        return "sparse" if self.sparse_from and config.size * width >= self.sparse_from else "dense"

    def require(self) -> None:
        if self.is_own:
            own_engine.library()
        require_extra(self.name, self.modules, f"the {self.name} target")


@dataclass(frozen=True)
class Lowered:
    engine: LeastEngine
    graphs: Graphs
    buckets: tuple[int, ...] = ()
    delegation: Delegation | None = None


TARGETS = {
    target.name: target
    for target in (
        Target("native", ("int8", "int4"), sparse_from=1, pair_safe=True, is_own=True),
        Target(
            "onnx", ("fp32", "int8", "int4"), sparse_from=512 * 256, has_roster=True, pair_safe=True
        ),
        Target("executorch", ("fp32", "int8", "int4"), ("executorch",), sparse_from=512 * 1024),
        Target("coreml", ("fp32", "fp16", "int8", "int4"), ("coremltools",), has_converter=True),
        Target(
            "litert",
            ("fp32", "int8", "int4"),
            ("litert_torch", "ai_edge_litert"),
            has_converter=True,
            sparse_from=512 * 1024,
        ),
    )
}


def find_target(name: str) -> Target:
    if target := TARGETS.get("litert" if name == "tflite" else name):
        return target
    raise EdwardError(f"this release has no target {name!r}.\nChoose from {', '.join(TARGETS)}.")

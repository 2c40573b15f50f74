"""The LiteRT target: one .tflite, with an encode and a step signature for each length bucket."""

from pathlib import Path

from msgspec import structs

from edward.progress import Progress
from edward_export.spec import BundleSpec
from edward_export.targets import Lowered
from edward_export.targets.litert import flatbuffer
from edward_export.targets.litert.delegation import measure_delegation
from edward_export.targets.litert.integers import store_integers
from edward_export.targets.unbatched import Encode, Step
from edward_export.variant.cut import Variant
from edward_runtime.bundle.manifest import Graph, Graphs, LeastEngine
from edward_runtime.errors import EdwardError

_FILE = "model.tflite"
_LITERT = LeastEngine("ai-edge-litert", "2.3")
_TFLITE_RUNTIME = LeastEngine("tflite-runtime", "2.14")
_SHORT_BUCKETS = (32, 64)


def lower(variant: Variant, spec: BundleSpec, folder: Path, progress: Progress) -> Lowered:
    # The converter patches torch, which must not happen to one who only reads a file.
    from edward_export.targets.litert.branching import branch_on_marks, mark_experts
    from edward_export.targets.litert.signatures import convert

    mark_experts(variant)
    graphs: dict[str, Encode | Step] = {"encode": Encode(variant), "step": Step(variant)}
    buckets = _buckets(variant.model.config.max_length)
    path = folder / _FILE

    progress.status(f"converting {len(graphs) * len(buckets)} signatures")
    model = flatbuffer.parse(convert(graphs, buckets))
    branch_on_marks(model)
    flatbuffer.shorten_names(model)
    if variant.quantised:
        store_integers(model, variant, spec.tflite_runtime)
    progress.status("saving")
    path.write_bytes(flatbuffer.serialise(model))

    progress.status("measuring what XNNPACK takes")
    model = flatbuffer.parse(path.read_bytes())
    check_operators(model, spec.tflite_runtime)
    delegation = measure_delegation(model)
    if spec.tflite_runtime:  # The one in 2.14 takes less, and is not here to be asked.
        delegation = structs.replace(delegation, backend=f"LiteRT's {delegation.backend}")
    described = (Graph.of(_FILE, g.inputs, g.outputs, function=name) for name, g in graphs.items())
    engine = _TFLITE_RUNTIME if spec.tflite_runtime else _LITERT
    return Lowered(engine, Graphs(*described), buckets, delegation)


def _buckets(max_length: int) -> tuple[int, ...]:
    """Each is a whole conversion, so one must save three quarters of the longest's work."""
    return (*(bucket for bucket in _SHORT_BUCKETS if 4 * bucket <= max_length), max_length)


def check_operators(model: flatbuffer.Model, tflite_runtime: bool) -> None:
    # StableHLO's operators have built-in numbers, but few have a kernel.
    names = flatbuffer.operator_names(model)
    if foreign := sorted({name for name in names if name.startswith(("CUSTOM", "STABLEHLO"))}):
        raise EdwardError(
            f"LiteRT has no built-in kernel for this model's {', '.join(foreign)}.\n"
            "Choose another `target`."
        )
    least = flatbuffer.least_version(model)
    if tflite_runtime and least[:2] > (2, 14):
        raise EdwardError(
            f"this model's operators need TensorFlow Lite {least[0]}.{least[1]}, which is newer "
            "than tflite-runtime.\nExport without `tflite_runtime`, and run it with LiteRT."
        )

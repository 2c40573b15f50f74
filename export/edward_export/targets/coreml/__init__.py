"""One multifunction package for iOS 18, through coremltools' stock converter.

Every shape is static, with a pair of functions for each bucket of lengths. That is the form that
the Neural Engine takes, and Core ML is reported to refuse state beside a mix of fixed and flexible
inputs.
"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import coremltools as ct
import numpy as np
import torch
from msgspec.structs import replace

from edward.progress import Progress
from edward_export.quantise.rounding import Quantised
from edward_export.spec import BundleSpec
from edward_export.targets import Lowered
from edward_export.targets.coreml import arithmetic, package, weights
from edward_export.targets.coreml.stateful import StatefulStep
from edward_export.targets.unbatched import Encode, Ports, Step, examples
from edward_export.variant.cut import Variant
from edward_runtime.bundle.manifest import Graph, Graphs, LeastEngine

_ENGINE = LeastEngine("Core ML", "8")  # That of iOS 18 and macOS 15.
_PACKAGE = "model.mlpackage"
# Holds most sentences. Each further bucket adds to the conversion, and to an app's first load.
_SHORT = 32


def lower(variant: Variant, spec: BundleSpec, folder: Path, progress: Progress) -> Lowered:
    limit = variant.model.config.max_length
    buckets = sorted({min(_SHORT, limit), limit})
    converter = _Converter(spec.precision != "fp32", variant.quantised)
    # State is always fp16, so in fp32 the host keeps the cache. Cells are too small to need it.
    has_state = converter.in_half and not variant.model.config.is_recurrent
    parts: dict[str, Path] = {}
    graphs: dict[str, Graph] = {}
    with TemporaryDirectory() as scratch:
        for bucket in buckets:
            step = StatefulStep(variant, bucket) if has_state else Step(variant)
            for name, module in (("encode", Encode(variant)), ("step", step)):
                progress.status(f"converting {name} for {bucket} tokens")
                graphs[name] = converter.describe(name, module)
                parts[f"{name}_{bucket}"] = part = Path(scratch, f"{name}_{bucket}.mlpackage")
                converter.convert(module, graphs[name], bucket).save(str(part))
        progress.status("merging the functions")
        package.merge(parts, folder / _PACKAGE)
    return Lowered(_ENGINE, Graphs(**graphs), tuple(buckets))


@dataclass(frozen=True)
class _Converter:
    in_half: bool
    """Whether activations are fp16, as they are beside weights of any precision but fp32."""
    rounded: dict[str, Quantised]

    def describe(self, name: str, module: Encode | Step | StatefulStep) -> Graph:
        states = module.states if isinstance(module, StatefulStep) else ()
        inputs, outputs, states = map(self._typed, (module.inputs, module.outputs, states))
        return Graph.of(_PACKAGE, inputs, outputs, function=name, states=states)

    def convert(
        self, module: Encode | Step | StatefulStep, graph: Graph, bucket: int
    ) -> ct.models.MLModel:
        inputs = examples(module.inputs, {"source": bucket, "past": bucket})
        program = torch.export.export(module, inputs)
        program = program.run_decompositions(arithmetic.decompositions(self.in_half))
        passes = weights.pipeline(program, self.rounded)
        # It only moves writes of state earlier, and in 9.0 fails on several that end a graph.
        passes.remove_passes(["common::canonicalize_inplace_pattern"])
        return ct.convert(
            program,
            inputs=[
                ct.TensorType(port.name, tensor.shape, np.dtype(port.dtype).type)
                for port, tensor in zip(graph.all_inputs, inputs, strict=True)
            ],
            outputs=[
                ct.TensorType(port.name, dtype=np.dtype(port.dtype).type)
                for port in graph.all_outputs
            ],
            minimum_deployment_target=ct.target.iOS18,
            compute_precision=arithmetic.precision(self.in_half),
            pass_pipeline=passes,
            skip_model_load=True,
        )

    def _typed(self, ports: Ports) -> Ports:
        return tuple(
            replace(port, dtype="float16") if self.in_half and port.dtype == "float32" else port
            for port in ports
        )

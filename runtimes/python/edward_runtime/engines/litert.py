"""Runs a LiteRT bundle with ai-edge-litert, or else with its forerunner, tflite-runtime."""

import math
import mmap
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edward_runtime.bundle.bundle import Bundle, require_version
from edward_runtime.engines.quiet import without_stderr
from edward_runtime.engines.unbatched import Arrays, CachedRow, UnbatchedBackend
from edward_runtime.errors import EdwardError
from edward_runtime.installation import pip_command

_LITERT, _TFLITE_RUNTIME = "ai-edge-litert", "tflite-runtime"
_FIRST_LITERT = "2.3"  # That is known to have all that `_LiteRt` calls.

Tensors = dict[str, NDArray[Any]]
Signature = Callable[..., Tensors]
"""Takes its inputs as keywords."""


def check(bundle: Bundle) -> None:
    _choose_package(bundle)


def load(bundle: Bundle, threads: int) -> UnbatchedBackend:
    package = _choose_package(bundle)
    engine = _LiteRt if package == _LITERT else _TfliteRuntime
    begin = partial(CachedRow.begin, _Model(bundle, engine, threads), bundle.manifest)
    return UnbatchedBackend(f"{package} {version(package)}", begin)


def _choose_package(bundle: Bundle) -> str:
    wanted = bundle.manifest.engine
    if find_spec("ai_edge_litert") or not find_spec("tflite_runtime"):
        least = _FIRST_LITERT if wanted.name == _TFLITE_RUNTIME else wanted.least_version
        require_version(bundle.path, _LITERT, version(_LITERT), least)
        return _LITERT
    if wanted.name != _TFLITE_RUNTIME:
        raise EdwardError(
            f"{bundle.path} was exported for {wanted.name}, but only {_TFLITE_RUNTIME} is "
            f"installed, which may misread it.\nExport it with `tflite_runtime`, or install "
            f"{wanted.name}."
        )
    if not np.__version__.startswith("1."):
        raise EdwardError(
            f"{_TFLITE_RUNTIME} cannot run beside NumPy {np.__version__}.\n"
            f"Run: {pip_command('numpy<2')}"
        )
    require_version(bundle.path, _TFLITE_RUNTIME, version(_TFLITE_RUNTIME), wanted.least_version)
    return _TFLITE_RUNTIME


class _LiteRt:
    """Not its Interpreter, with which XNNPACK packs the weights again for every bucket."""

    def __init__(self, path: Path, threads: int) -> None:
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.interpreter import Interpreter
        from ai_edge_litert.options import CpuOptions, Options

        _refuse_external_weights(path)
        Interpreter(str(path))  # It verifies the file; CompiledModel would crash on a bad one.
        cache = ":memory" if sys.platform == "linux" else ""  # It needs memfd_create.
        cpu = CpuOptions(num_threads=threads, xnnpack_weight_cache_path=cache)
        self._model = CompiledModel.from_file(
            str(path), environment=_environment(), options=Options(cpu_options=cpu)
        )

    def signature(self, name: str) -> Signature:
        model = self._model
        inputs = {}
        for port, detail in model.get_input_tensor_details(name).items():
            inputs[port] = model.create_input_buffer_by_name(name, port)
            # A process's first write logs, so it must come while loading.
            inputs[port].write(np.zeros(1, detail["dtype"]))
        details = model.get_output_tensor_details(name)
        shapes = {port: detail["shape"] for port, detail in details.items()}
        outputs = {port: model.create_output_buffer_by_name(name, port) for port in shapes}

        def run(**arrays: NDArray[Any]) -> Tensors:
            for port, buffer in inputs.items():
                buffer.write(arrays[port])
            model.run_by_name(name, inputs, outputs)
            return {
                port: outputs[port].read(math.prod(shape), np.float32).reshape(shape)
                for port, shape in shapes.items()
            }

        return run


class _TfliteRuntime:
    def __init__(self, path: Path, threads: int) -> None:
        from tflite_runtime.interpreter import Interpreter

        self._interpreter = Interpreter(str(path), num_threads=threads)
        self._interpreter.allocate_tensors()

    def signature(self, name: str) -> Signature:
        return self._interpreter.get_signature_runner(name)


class _Model:
    def __init__(
        self, bundle: Bundle, engine: type[_LiteRt | _TfliteRuntime], threads: int
    ) -> None:
        manifest = bundle.manifest
        self._bundle, self._file = bundle, manifest.graphs.step.file
        self._graphs = {"encode": manifest.graphs.encode, "step": manifest.graphs.step}
        self._turn = Lock()  # An engine has one set of buffers.
        path = bundle.file(self._file)
        with self._blaming("load"), without_stderr():
            self._engine = engine(path, threads)
            self._signatures = {
                (name, bucket): self._engine.signature(f"{graph.function}_{bucket}")
                for name, graph in self._graphs.items()
                for bucket in manifest.limits.buckets
            }

    def __call__(self, name: str, bucket: int, inputs: Arrays) -> Arrays:
        graph = self._graphs[name]
        with self._turn, self._blaming("run"):
            named = {port.name: array for port, array in zip(graph.all_inputs, inputs, strict=True)}
            outputs = self._signatures[name, bucket](**named)
            return [outputs[port.name] for port in graph.all_outputs]

    @contextmanager
    def _blaming(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, ValueError, LookupError) as error:
            cause = " ".join(str(error).split())
            raise self._bundle.damaged(f"LiteRT cannot {verb} {self._file} ({cause})") from error


def _refuse_external_weights(path: Path) -> None:
    """The format can name other files to read weights from. A bundle's never does."""
    from ai_edge_litert.schema_py_generated import Model

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        try:
            external = Model.GetRootAs(content).ExternalBufferGroupsLength()
        except (struct.error, TypeError) as error:
            raise ValueError("it is not a .tflite file") from error
    if external:
        raise ValueError("it reads weights from other files")


@cache
def _environment() -> Any:
    """One for the process, since each logs when it is freed."""
    from ai_edge_litert.environment import Environment

    return Environment.create()

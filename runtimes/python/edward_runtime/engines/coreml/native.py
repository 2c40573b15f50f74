"""Core ML itself, which exists only on macOS."""

import ctypes
import platform
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import coremltools as ct
import numpy as np
from numpy.typing import NDArray

from edward_runtime.engines.coreml.functions import Model, Named, State
from edward_runtime.engines.coreml.package import Package
from edward_runtime.errors import EdwardError

_LEAST_MACOS = 15
_BUFFERS_IN_USE = Lock()


def require_macos(path: Path) -> str:
    """The version of macOS, if it is new enough."""
    macos = platform.mac_ver()[0]
    if int(macos.partition(".")[0] or 0) < _LEAST_MACOS:
        raise EdwardError(
            f"{path} needs macOS {_LEAST_MACOS} or later, but this is {macos}.\n"
            "Upgrade macOS, or export with `target='onnx'`."
        )
    return macos


class CoreML:
    def __init__(self, package: Package) -> None:
        self.name = f"Core ML on macOS {require_macos(package.path)}, CPU and GPU"
        self._scratch = TemporaryDirectory(prefix="edward-")  # Removed with this object.
        self._compiled = str(Path(self._scratch.name, "model.mlmodelc"))
        try:
            # Once for all functions, where `MLModel` would compile the package for each.
            ct.utils.compile_model(str(package.path), self._compiled)
        except Exception as error:  # It raises the base class itself.
            raise EdwardError(
                f"Core ML cannot compile {package.path} ({error}).\n"
                "Reinstall coremltools from its wheel, or export the bundle again."
            ) from error

    def open(self, function: str) -> Model:
        # As in Apple's examples of state: with every unit allowed, some such models fail to load.
        units = ct.ComputeUnit.CPU_AND_GPU
        return _Buffered(ct.models.CompiledMLModel(self._compiled, units, function))


class _Buffered:
    """Gives a model its inputs in arrays that are never freed.

    Core ML holds on to them after `predict`, and lets go about a second later, on its own thread
    and without the GIL. If that frees an array, Python crashes (coremltools 2827).
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    def make_state(self) -> State:
        return self._model.make_state()

    def predict(self, data: Named, state: Any = None) -> Named:
        with _BUFFERS_IN_USE:
            return self._model.predict({name: _kept(name, x) for name, x in data.items()}, state)


def _kept(name: str, array: NDArray[Any]) -> NDArray[Any]:
    # coremltools would put a short-lived fp32 copy in the place of an fp16 array.
    buffer = _buffer(name, array.shape, "float32" if array.dtype.kind == "f" else array.dtype.name)
    buffer[...] = array
    return buffer


@cache
def _buffer(name: str, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    """All models share them, so there are only as many as there are ports and buckets."""
    buffer = np.empty(shape, dtype)
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(buffer))  # It outlives the interpreter's exit too.
    return buffer

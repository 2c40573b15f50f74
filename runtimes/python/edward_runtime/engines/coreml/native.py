"""Core ML itself, which exists only on macOS."""

import platform
from pathlib import Path
from tempfile import TemporaryDirectory

import coremltools as ct

from edward_runtime.engines.coreml.functions import Model
from edward_runtime.engines.coreml.package import Package
from edward_runtime.errors import EdwardError

_LEAST_MACOS = 15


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
        return ct.models.CompiledMLModel(self._compiled, ct.ComputeUnit.CPU_AND_GPU, function)

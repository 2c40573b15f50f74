"""One module for each target. A module is imported only for a bundle of its target."""

from importlib import import_module

from edward_runtime.backend import Backend
from edward_runtime.bundle import Bundle
from edward_runtime.errors import EdwardError

_TARGETS = ("onnx",)


def load_backend(bundle: Bundle, threads: int) -> Backend:
    target = bundle.manifest.target
    if target not in _TARGETS:
        raise EdwardError(
            f"{bundle.path} is a bundle for {target!r}, but this release runs "
            f"{', '.join(_TARGETS)}.\nUpgrade EDWARD, or export for one of those."
        )
    backend: Backend = import_module(f"{__name__}.{target}").load(bundle, threads)
    return backend

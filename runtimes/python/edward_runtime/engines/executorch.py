"""Runs an ExecuTorch bundle with ExecuTorch's runtime, whose Python binding brings torch along."""

import sys
from functools import partial
from importlib import import_module
from importlib.metadata import version
from threading import Lock
from weakref import WeakSet

from edward_runtime.bundle.bundle import Bundle, require_version
from edward_runtime.engines.quiet import without_stderr
from edward_runtime.engines.unbatched import Arrays, CachedRow, UnbatchedBackend
from edward_runtime.errors import EdwardError

# All the programs of a process share one thread pool and one workspace.
_TURN = Lock()
_OPEN: "WeakSet[_Program]" = WeakSet()


def check(bundle: Bundle) -> None:
    least = bundle.manifest.engine.least_version
    require_version(bundle.path, "executorch", version("executorch"), least)


def load(bundle: Bundle, threads: int) -> UnbatchedBackend:
    check(bundle)
    manifest, installed = bundle.manifest, version("executorch")
    with _TURN, without_stderr():
        _size_thread_pool(threads)
        _OPEN.add(program := _Program(bundle))
    return UnbatchedBackend(f"executorch {installed}", partial(CachedRow.begin, program, manifest))


def _size_thread_pool(threads: int) -> None:
    binding = import_module("executorch.extension.pybindings.portable_lib")
    if (running := binding._threadpool_get_thread_count()) == threads:
        return
    if _OPEN:  # They would go on using the old pool after it is freed.
        raise EdwardError(
            f"ExecuTorch has one thread pool for a process, and it is in use with {running}.\n"
            f"Load every ExecuTorch bundle with threads={running}, or delete the others first."
        )
    binding._unsafe_reset_threadpool(threads)


class _Program:
    def __init__(self, bundle: Bundle) -> None:
        from executorch.runtime import Runtime

        import_module("executorch.kernels.quantized")  # Registers the embedding's kernel.
        # The binding takes only torch's tensors, and has imported it for that.
        self._as_tensor = sys.modules["torch"].from_numpy
        self._bundle, self._file = bundle, bundle.manifest.graphs.step.file
        path = bundle.file(self._file)
        try:
            self._program = Runtime.get().load_program(path)
            self._methods = {name: self._program.load_method(name) for name in ("encode", "step")}
        except (RuntimeError, KeyError) as error:
            raise bundle.damaged(f"ExecuTorch cannot load {self._file} ({error})") from error

    def __call__(self, graph: str, bucket: int, inputs: Arrays) -> Arrays:
        tensors = [self._as_tensor(array) for array in inputs]
        try:
            with _TURN:
                return [tensor.numpy() for tensor in self._methods[graph].execute(tensors)]
        except RuntimeError as error:
            raise self._bundle.damaged(f"ExecuTorch cannot run {self._file} ({error})") from error

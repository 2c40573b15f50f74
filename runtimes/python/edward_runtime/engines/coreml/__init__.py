"""Runs a Core ML bundle: with Core ML on macOS, and elsewhere by evaluating its saved program."""

import logging
import warnings
from functools import partial
from importlib import import_module
from threading import Lock

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.engines import runs_natively
from edward_runtime.engines.coreml.functions import Executor, Functions, StatefulRow
from edward_runtime.engines.unbatched import CachedRow, UnbatchedBackend

_IMPORTING = Lock()


def check(bundle: Bundle) -> None:
    _import_quietly()
    from edward_runtime.engines.coreml.native import require_macos

    if runs_natively("coreml"):
        require_macos(bundle.path)


def load(bundle: Bundle, threads: int) -> UnbatchedBackend:
    """Core ML has no setting for `threads`."""
    _import_quietly()
    from edward_runtime.engines.coreml.evaluation import Evaluator
    from edward_runtime.engines.coreml.native import CoreML
    from edward_runtime.engines.coreml.package import open_package

    package = open_package(bundle)
    executor: Executor = CoreML(package) if runs_natively("coreml") else Evaluator(package)
    row = StatefulRow if bundle.manifest.graphs.step.states else CachedRow
    return UnbatchedBackend(
        executor.name, partial(row.begin, Functions(bundle, executor), bundle.manifest)
    )


def _import_quietly() -> None:
    """coremltools tries every framework that is installed, and complains about most."""
    with _IMPORTING, warnings.catch_warnings(action="ignore"):
        disabled = logging.root.manager.disable
        logging.disable(max(disabled, logging.ERROR))
        try:
            import_module("coremltools")
        finally:
            logging.disable(disabled)

"""Translate with an EDWARD bundle. Imports no torch, and sends nothing over the network."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from edward_runtime.errors import Cancelled, EdwardError, OtherLanguage

if TYPE_CHECKING:
    from edward_runtime.bundle.loading import check_manifest
    from edward_runtime.details import Details, Sentence
    from edward_runtime.search.roster import Roster
    from edward_runtime.text.glossary import Glossary
    from edward_runtime.translator import Translator

__all__ = [
    "Cancelled",
    "Details",
    "EdwardError",
    "Glossary",
    "OtherLanguage",
    "Roster",
    "Sentence",
    "Translator",
    "check_manifest",
]
__version__ = "0.2.0"

# Imported on first use, so that `edward --help` does not wait for NumPy.
_MODULES = {
    "Details": "details",
    "Glossary": "text.glossary",
    "Roster": "search.roster",
    "Sentence": "details",
    "Translator": "translator",
    "check_manifest": "bundle.loading",
}

# ONNX Runtime reports to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

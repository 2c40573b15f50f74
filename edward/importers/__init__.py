"""Turning a pretrained translator into an ordinary checkpoint."""

from edward.importers.importing import ImportResult, import_model

__all__ = ["ImportResult", "import_model"]

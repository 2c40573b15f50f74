"""Marian's own files, from a folder or from Firefox's catalogue."""

from edward.importers.marian.folder import convert, is_model

__all__ = ["convert", "is_model"]

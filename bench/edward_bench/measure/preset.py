"""A choice among the models with random weights. Quick to import: no torch."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Preset:
    """Which variants of a training preset to time, with random weights."""

    name: str = "paper"
    widths: Sequence[int] = ()
    """By default, all."""
    targets: Sequence[str] = ("onnx",)
    precisions: Sequence[str] = ("int8",)
    decoder_layers: int | None = None
    shortlist: int | None = None
    routing: str = "auto"
    length: int = 25
    """Tokens in, and tokens out."""

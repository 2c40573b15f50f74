"""From a checkpoint to bundles that are proven to translate like it."""

from edward_export.gate.validation import validate
from edward_export.gate.verdict import Gate, Verdict
from edward_export.pipeline import Exported, export

__all__ = ["Exported", "Gate", "Verdict", "export", "validate"]

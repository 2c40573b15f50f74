"""From a checkpoint to bundles that are proven to translate like it."""

from edward_export.gate import Gate, Verdict
from edward_export.run import Exported, export
from edward_export.validation import validate

__all__ = ["Exported", "Gate", "Verdict", "export", "validate"]

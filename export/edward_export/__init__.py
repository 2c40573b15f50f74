"""From a checkpoint to bundles that are proven to translate like it."""

from edward_export.gate.limits import Gate
from edward_export.gate.validation import validate
from edward_export.gate.verdict import Verdict
from edward_export.pipeline import Exported, export

__all__ = ["Exported", "Gate", "Verdict", "export", "validate"]

"""One bundle to be made. Each step of an export reads what it needs from this value."""

from collections.abc import Iterator
from dataclasses import dataclass

from edward.inference.dials import AS_TRAINED, Dials
from edward.store.checkpoint import Checkpoint
from edward_export.targets import TARGETS, Target
from edward_runtime.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class BundleSpec:
    width: int
    directions: tuple[str, ...]
    routing: str = "dense"
    """sparse or dense."""
    target: Target = TARGETS["onnx"]
    precision: str = "int8"
    shortlist: int | None = None
    """How many words are scored for a sentence; None for all."""
    dials: Dials = AS_TRAINED
    tflite_runtime: bool = False
    """Whether a LiteRT graph must also run on tflite-runtime 2.14."""
    int4_experts_only: bool = False

    def __str__(self) -> str:
        return f"width {self.width}, {self.target.name} {self.precision}"

    def vocabulary_of(self, checkpoint: Checkpoint) -> Vocabulary:
        """With the directions numbered as in the bundle."""
        kept = [checkpoint.directions.index(direction) for direction in self.directions]
        return checkpoint.vocabulary.for_directions(kept)

    def labels(self) -> Iterator[str]:
        """For a folder's name: the dials and the shortlist, where they are set."""
        dials = self.dials
        labelled = {
            "layers": dials.decoder_layers,
            "experts": dials.max_experts,
            "alpha": None if dials.alpha == "none" else dials.alpha,
            "roe": dials.roe,
            "t": dials.roe_temperature,
            "seed": dials.seed,
            "shortlist": self.shortlist,
        }
        for label, value in labelled.items():
            if value is not None:
                yield f"{label}{'-' if str(value).isalpha() else ''}{_short(value)}"


def wants_roster(dials: Dials) -> bool:
    return (dials.roe or 1) > 1 or (dials.roe_temperature, dials.seed) != (None, None)


def _short(value: object) -> str:
    if isinstance(value, tuple):
        return "_".join(map(_short, value))
    return f"{value:g}" if isinstance(value, float) else str(value)

"""`edward inspect`, as a function."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edward.evaluate.routing import expert_use
from edward.inference.dials import AS_TRAINED, Dials
from edward.model.config import ModelConfig
from edward.model.weights import count_parameters
from edward.progress import SILENT, Progress
from edward.store.checkpoint import FORMAT_VERSION, Checkpoint, load_checkpoint, read_lexicons
from edward.store.lineage import Generation
from edward.store.locations import find_model, is_bundle
from edward.train.settings.layers import build_config, preset_settings
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import Manifest
from edward_runtime.errors import EdwardError

__all__ = ["Inspection", "inspect"]

# A preset has no router to measure. The paper reports 1.34 to 1.70.
_PRESET_ACTIVE_EXPERTS = 1.4
_PRESET_DIRECTIONS = 2
_MEASURED_PAIRS = 200


@dataclass(frozen=True)
class VariantSize:
    width: int
    total_parameters: int
    active_parameters: int
    active_experts: float
    """Measured on the validation sample; for a preset, assumed."""


@dataclass(frozen=True)
class Inspection:
    kind: str
    """checkpoint, bundle or preset."""
    format_version: int
    directions: Sequence[str]
    variants: Sequence[VariantSize]
    model: ModelConfig | None = None
    manifest: Manifest | None = None
    shortlists: Sequence[str] = ()
    """The directions that have a shortlist."""
    lineage: Sequence[Generation] = ()
    """A checkpoint's. A bundle has it in words, among its manifest's credits."""


def inspect(
    model: str | Path | None = None, *, preset: str | None = None, progress: Progress = SILENT
) -> Inspection:
    """Describe a checkpoint, a bundle or a preset, and count its parameters at each width."""
    if preset:
        if model:
            raise EdwardError("both a model and a preset were given.\nChoose one.")
        config = build_config(preset_settings(preset)).model
        sizes = [_size(config, _PRESET_DIRECTIONS, width, None) for width in config.widths]
        return Inspection("preset", FORMAT_VERSION, (), sizes, config)

    path = find_model(model, progress)
    if is_bundle(path):
        manifest = Bundle.open(path).manifest
        cut = manifest.variant
        sizes = [
            VariantSize(cut.width, cut.total_parameters, cut.active_parameters, cut.active_experts)
        ]
        version, listed = manifest.format_version, manifest.directions if manifest.shortlist else ()
        return Inspection("bundle", version, manifest.directions, sizes, None, manifest, listed)

    checkpoint = load_checkpoint(path)
    described = checkpoint.description
    sizes = [measured_size(checkpoint, width) for width in described.model.widths]
    version, listed = described.format_version, tuple(read_lexicons(path))
    return Inspection(
        "checkpoint",
        version,
        described.directions,
        sizes,
        described.model,
        None,
        listed,
        described.lineage,
    )


def measured_size(checkpoint: Checkpoint, width: int, dials: Dials = AS_TRAINED) -> VariantSize:
    pairs = checkpoint.sample[:: len(checkpoint.sample) // _MEASURED_PAIRS + 1]
    active = expert_use(checkpoint, pairs, width, dials).active_experts if pairs else None
    return _size(checkpoint.model.config, len(checkpoint.directions), width, active, dials)


def _size(
    config: ModelConfig,
    directions: int,
    width: int,
    measured: float | None,
    dials: Dials = AS_TRAINED,
) -> VariantSize:
    most = float(dials.cap(config) or config.most_experts)
    assumed = most if config.router == "top_k" else min(_PRESET_ACTIVE_EXPERTS, most)
    active_experts = assumed if measured is None else measured
    parameters = count_parameters(config, directions, width, active_experts, dials.decoder_layers)
    return VariantSize(width, parameters.total, parameters.active, active_experts)


def describe_cuts(manifest: Manifest) -> Iterator[str]:
    """What a bundle was exported with, beside its width and precision."""
    variant = manifest.variant
    if variant.decoder_layers:
        yield f"a decoder depth of {variant.decoder_layers}"
    if variant.max_experts:
        yield f"an expert cap of {variant.max_experts}"
    if variant.alpha:
        yield "an alpha for each token" if variant.alpha == "token" else f"alpha {variant.alpha:g}"
    if manifest.shortlist:
        yield f"a shortlist of {manifest.shortlist.words:,} words"
    if manifest.roster and manifest.roster.routings > 1:
        yield f"a roster of {manifest.roster.routings} routings"

"""`edward inspect`, as a function."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edward.checkpoint import FORMAT_VERSION, Checkpoint, load_checkpoint
from edward.evaluate.routing import expert_use
from edward.locations import find_model, is_bundle
from edward.model.config import ModelConfig
from edward.model.counting import count_parameters
from edward.progress import SILENT, Progress
from edward.train.settings import build_config, preset_settings
from edward_runtime.bundle import Bundle
from edward_runtime.errors import EdwardError
from edward_runtime.manifest import Manifest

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


def inspect(
    model: str | Path | None = None, *, preset: str | None = None, progress: Progress = SILENT
) -> Inspection:
    """Describe a checkpoint, a bundle or a preset, and count its parameters at each width."""
    if preset:
        if model:
            raise EdwardError("both a model and a preset were given.\nChoose one.")
        config = build_config(preset_settings(preset)).model
        sizes = [
            _size(config, _PRESET_DIRECTIONS, width, _PRESET_ACTIVE_EXPERTS)
            for width in config.widths
        ]
        return Inspection("preset", FORMAT_VERSION, (), sizes, config)

    path = find_model(model, progress)
    if is_bundle(path):
        manifest = Bundle.open(path).manifest
        cut = manifest.variant
        sizes = [
            VariantSize(cut.width, cut.total_parameters, cut.active_parameters, cut.active_experts)
        ]
        return Inspection(
            "bundle", manifest.format_version, manifest.directions, sizes, manifest=manifest
        )

    checkpoint = load_checkpoint(path)
    described = checkpoint.description
    sizes = [measured_size(checkpoint, width) for width in described.model.widths]
    return Inspection(
        "checkpoint", described.format_version, described.directions, sizes, described.model
    )


def measured_size(checkpoint: Checkpoint, width: int) -> VariantSize:
    pairs = checkpoint.sample[:: len(checkpoint.sample) // _MEASURED_PAIRS + 1]
    active = (
        expert_use(checkpoint, pairs, width).active_experts if pairs else _PRESET_ACTIVE_EXPERTS
    )
    return _size(checkpoint.model.config, len(checkpoint.directions), width, active)


def _size(config: ModelConfig, directions: int, width: int, active_experts: float) -> VariantSize:
    active_experts = min(active_experts, config.experts)
    parameters = count_parameters(config, directions, width, active_experts)
    return VariantSize(width, parameters.total, parameters.active, active_experts)

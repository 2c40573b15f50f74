"""How a model is trained."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from edward.data.prepare.augment import AugmentConfig
from edward.data.prepare.rules import CleanConfig
from edward.model.config import ModelConfig, Positive, Share
from edward_runtime.pack import MAX_BEAM

NonNegative = Annotated[float, Meta(ge=0)]


class TrainConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    steps: Positive = 100_000
    """Updates in all, across resumes."""
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 1
    batch_tokens: Positive = 4096
    """Tokens in a micro-batch, on its longer side and with padding. Memory grows with it."""
    accumulate: Positive = 1
    """Micro-batches in an update, over all processes. Each process takes the same number."""
    temperature: Annotated[float, Meta(ge=1)] = 1.0
    """A direction is drawn in proportion to its number of pairs to the power of 1 / this."""

    optimizer: Literal["adamw", "muon"] = "adamw"
    """With muon, the layers' matrices take orthogonalised steps; the rest stays with AdamW."""
    even_units: bool = False
    """With muon, a hidden unit that few widths use takes as long a step as one that all use."""
    learning_rate: Annotated[float, Meta(gt=0)] = 7e-4
    novel_rate: Annotated[float, Meta(ge=1)] = 1.0
    """The most that the rate is multiplied by, for a piece or direction new to the model."""
    warmup_steps: Positive = 4000
    schedule: Literal["inverse_sqrt", "constant"] = "inverse_sqrt"
    """The rate after warm-up. It never depends on `steps`, so that any run can be extended."""
    cooldown_start: Annotated[int, Meta(ge=0)] = 0
    cooldown_steps: Annotated[int, Meta(ge=0)] = 0
    """From `cooldown_start`, the rate falls in a line to zero over this many steps; 0 is never."""
    weight_decay: NonNegative = 0.01
    clip_norm: Annotated[float, Meta(gt=0)] = 1.0
    average_over: Share = 0.03
    """The weights that are validated and kept average about this last share of the steps."""

    precision: Literal["fp32", "bf16"] = "fp32"
    """Of the matmuls in an update. Weights and the loss are always fp32."""
    routing: Literal["auto", "sparse", "dense"] = "auto"
    """Whether only the chosen experts run, or all, to the same result. Auto is sparse on a CPU."""
    cuda_graphs: bool = False
    """On one GPU, pad micro-batches to a few shapes, and replay the recorded kernels of each."""
    only_repairs: bool = False
    """Freeze all but the repairs, so that the full width stays as it is and teaches the others."""

    label_smoothing: Share = 0.1
    consistency: NonNegative = 1.0
    """λ, the weight of the KL between the two passes: one way for distil and sandwich."""
    pairing: Literal["dual", "single", "rdrop", "distil", "anchor", "sandwich"] = "dual"
    """A step's passes: two drawn widths; one; one width twice; two of which the wider only
    teaches; the widest and a drawn one; or the widest, teaching mostly the narrowest."""
    exit_weight: NonNegative = 0.1
    """With model.depths, the weight of the shallower exits' mean loss beside the full model's."""
    exit_distillation: Share = 0.5
    """The share of an exit's target that is the full model's prediction, and not the label."""
    active_experts: Annotated[float, Meta(ge=1)] = 1.25
    """ρ, the number of routed experts for a token that the sparsity loss aims at."""
    sparsity_weight: NonNegative = 0.1
    balance_weight: NonNegative = 0.01

    rehearsal: NonNegative = 8.0
    """When fine-tuning, the weight of keeping the parent's predictions; 0 is none."""
    references: bool = True
    """Whether a student learns from people's translations too, beside its teachers'."""
    teacher_beam: Annotated[int, Meta(ge=1, le=MAX_BEAM)] = 1
    """The search with which a teacher translates."""

    log_every: Positive = 20
    checkpoint_every: Positive = 500
    validate_every: Positive = 2000
    valid_sentences: Positive = 500
    """Validation pairs for each direction. They are also the checkpoint's validation sample."""


class Config(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The tables of a config file."""

    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    augment: AugmentConfig = AugmentConfig()
    clean: CleanConfig = CleanConfig()

    def __post_init__(self) -> None:
        has_repairs = self.model.narrowing == "repair" and len(self.model.widths) > 1
        if self.train.only_repairs and not has_repairs:
            raise ValueError("train.only_repairs needs a model imported with `calibrate_on`")

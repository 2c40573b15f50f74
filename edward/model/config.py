"""The shape of a model."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from edward_runtime.errors import EdwardError

Positive = Annotated[int, Meta(gt=0)]
Count = Annotated[int, Meta(ge=0)]
Activation = Literal["silu", "relu", "gelu", "gelu_tanh"]
Share = Annotated[float, Meta(ge=0, le=1)]


class ModelConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults are the paper's. A field added later must default to today's behaviour."""

    size: Positive = 512
    """Width of the residual stream."""
    heads: Positive = 8
    """Attention heads."""
    encoder_layers: Positive = 8
    decoder_layers: Positive = 8
    widths: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (256, 512, 1024, 2048)
    """The nested expert widths that training draws from."""
    experts: Count = 4
    """Routed experts in each block, beside the shared one. With none, the model is dense."""
    vocabulary_size: Positive = 32_000
    """Pieces to learn; a small corpus may give fewer."""
    max_length: Annotated[int, Meta(ge=8)] = 256
    """Most tokens in a sentence, its end token and any prefix included."""
    direction_size: Positive = 32
    """Size of the direction embedding that conditions thresholds and the shared expert."""
    least_threshold: Share = 0.05
    greatest_threshold: Share = 0.60
    shared_damping: Share = 0.1
    """The constant gate of the shared expert."""
    jitter: Share = 0.01
    """Multiplicative noise on the router's input, in training."""
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1

    narrowing: Literal["psi", "repair"] = "psi"
    """What makes up for the hidden units that a width leaves out: the factor ψ, or a learned
    correction of the output weights for each of the narrower widths."""
    activation: Activation = "silu"
    gated: bool = True
    norm: Literal["layer", "rms"] = "layer"
    norm_placement: Literal["pre", "post"] = "pre"
    norm_epsilon: Annotated[float, Meta(gt=0)] = 1e-5
    max_distance: Count = 0
    """Self-attention has a learned bias for each distance up to this; 0 gives sinusoids instead."""
    attention_size: Count = 0
    """Of all heads together; 0 is the same as `size`."""
    biases: bool = False
    """In attention, experts and logits."""
    tied: bool = True
    """Whether the embedding also gives the logits."""

    def __post_init__(self) -> None:
        if self.attention_size % self.heads:
            raise ValueError(
                f"attention_size {self.attention_size} must be a multiple of heads {self.heads}"
            )
        if self.size % 2 or (self.size % self.heads and not self.attention_size):
            raise ValueError(f"size {self.size} must be even and a multiple of heads {self.heads}")
        if list(self.widths) != sorted(set(self.widths)):
            raise ValueError(f"widths must rise, but are {list(self.widths)}")
        if self.least_threshold >= self.greatest_threshold:
            raise ValueError("least_threshold must be below greatest_threshold")

    @property
    def head_size(self) -> int:
        return (self.attention_size or self.size) // self.heads

    def check_width(self, width: int) -> int:
        """Return `width` if it lies in the trained range."""
        narrowest, widest = self.widths[0], self.widths[-1]
        if narrowest <= width <= widest:
            return width
        if narrowest == widest and self.narrowing == "repair":
            raise EdwardError(
                f"this model has only its full width, {widest}, and not {width}.\n"
                "Import it with --calibrate-on CORPUS to get narrower ones."
            )
        fact = (
            f"below this model's narrowest trained width, {narrowest}, where quality collapses"
            if width < narrowest
            else f"above this model's widest width, {widest}"
        )
        raise EdwardError(f"width {width} is {fact}.\nChoose {narrowest} to {widest}.")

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
    depths: tuple[Positive, ...] = ()
    """The shallower decoders that training also teaches, by their layers. Each has its own norm."""
    router: Literal["threshold", "top_k"] = "threshold"
    """Sigmoid scores against a learned threshold, or a fixed number of experts by softmax."""
    top_k: Positive = 2
    """Experts that the top_k router runs for a token: 1 is Switch, and 2 is GShard."""
    shared: Literal["direction", "common", "none"] = "direction"
    """The expert beside the routed ones: modulated by the direction, the same for all, or none."""
    vocabulary_size: Positive = 32_000
    """Pieces to learn; a small corpus may give fewer."""
    source_vocabulary_size: Count = 0
    """Above 0, sources have pieces of their own, and `vocabulary_size` counts the targets'."""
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

    narrowing: Literal["psi", "repair", "none"] = "psi"
    """What makes up for the hidden units that a width leaves out: the factor ψ, a learned
    correction of the output weights for each of the narrower widths, or nothing."""
    expert_gain: Annotated[float, Meta(gt=0)] = 1.0
    """A factor on every expert's output. Below 1, it slows the learning of the output weights."""
    decoder: Literal["attention", "ssru"] = "attention"
    """How the decoder sees its earlier tokens: by attention, or through one vector a layer."""
    activation: Activation = "silu"
    gated: bool = True
    norm: Literal["layer", "rms"] = "layer"
    norm_placement: Literal["pre", "post"] = "pre"
    norm_epsilon: Annotated[float, Meta(gt=0)] = 1e-5
    max_distance: Count = 0
    """Self-attention has a learned bias for each distance up to this; 0 gives `positions`."""
    positions: Literal["sinusoids", "marian", "learned"] = "sinusoids"
    """Marian's sinusoids, which M2M-100 has too, end at exactly 1/10,000, and ours a step short."""
    position_offset: Count = 0
    """The first token's position in the sinusoids."""
    embedding_norm: bool = False
    """Whether each side's embedded tokens go through a norm."""
    zero_start: bool = False
    """Whether the decoder's first token is embedded as zeros."""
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
        if list(self.exits) != sorted(set(self.exits)):
            raise ValueError(
                f"depths must rise and stay below decoder_layers {self.decoder_layers}, "
                f"but are {list(self.depths)}"
            )
        if self.router == "top_k" and self.top_k > self.experts > 0:
            raise ValueError(f"top_k {self.top_k} must not exceed experts {self.experts}")

    @property
    def head_size(self) -> int:
        return (self.attention_size or self.size) // self.heads

    @property
    def is_recurrent(self) -> bool:
        return self.decoder == "ssru"

    @property
    def exits(self) -> tuple[int, ...]:
        """Every depth at which the decoder can stop, rising to the full one."""
        return (*self.depths, self.decoder_layers)

    @property
    def most_experts(self) -> int:
        """The routed experts that one token can get."""
        return min(self.top_k, self.experts) if self.router == "top_k" else self.experts

    @property
    def roster_noise(self) -> Literal["gumbel", "logistic"]:
        """Gumbel noise samples the top k; its analogue for one score and a bar is logistic."""
        return "gumbel" if self.router == "top_k" else "logistic"

    def check_depth(self, depth: int | None) -> int:
        """Return `depth` if the decoder has an exit there; for None, the full depth."""
        if depth is None or depth in self.exits:
            return depth or self.decoder_layers
        if depth > self.decoder_layers:
            fact, cure = f"has {self.decoder_layers} decoder layers, not {depth}", ""
        else:
            fact = f"was not trained to stop after decoder layer {depth}, and would write nonsense"
            cure = f", or train with `settings={{'model.depths': [{depth}]}}`"
        choices = " or ".join([f"`decoder_layers={self.exits[0]}`", *map(str, self.exits[1:])])
        raise EdwardError(f"this model {fact}.\nChoose {choices}{cure}.")

    def check_width(self, width: int, untrained: bool = False) -> int:
        """Return `width` if it lies in the trained range or, if `untrained`, below it."""
        narrowest, widest = self.widths[0], self.widths[-1]
        least = 1 if untrained and self.narrowing != "repair" else narrowest
        if least <= width <= widest:
            return width
        if narrowest == widest and self.narrowing == "repair":
            raise EdwardError(
                f"this model has only its full width, {widest}, and not {width}.\n"
                "For narrower ones, import it with `calibrate_on=CORPUS`, or train one with more "
                "model.widths."
            )
        fact = (
            f"below this model's narrowest trained width, {narrowest}, where quality collapses"
            if width < narrowest
            else f"above this model's widest width, {widest}"
        )
        raise EdwardError(f"width {width} is {fact}.\nChoose {narrowest} to {widest}.")

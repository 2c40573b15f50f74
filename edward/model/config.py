"""The shape of a model."""

from typing import Annotated

from msgspec import Meta, Struct

from edward_runtime.errors import EdwardError

Positive = Annotated[int, Meta(gt=0)]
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
    experts: Positive = 4
    """Routed experts in each block, beside the shared one."""
    vocabulary_size: Positive = 32_000
    """Pieces to learn; a small corpus may give fewer."""
    max_length: Annotated[int, Meta(ge=8)] = 256
    """Most tokens in a sentence, its end token included."""
    direction_size: Positive = 32
    """Size of the direction embedding that conditions thresholds and the shared expert."""
    least_threshold: Share = 0.05
    greatest_threshold: Share = 0.60
    shared_damping: Share = 0.1
    """The constant gate of the shared expert."""
    jitter: Share = 0.01
    """Multiplicative noise on the router's input, in training."""
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1

    def __post_init__(self) -> None:
        if self.size % self.heads or self.size % 2:
            raise ValueError(f"size {self.size} must be even and a multiple of heads {self.heads}")
        if list(self.widths) != sorted(set(self.widths)):
            raise ValueError(f"widths must rise, but are {list(self.widths)}")
        if self.least_threshold >= self.greatest_threshold:
            raise ValueError("least_threshold must be below greatest_threshold")

    def check_width(self, width: int) -> int:
        """Return `width` if it lies in the trained range."""
        narrowest, widest = self.widths[0], self.widths[-1]
        if narrowest <= width <= widest:
            return width
        fact = (
            f"below this model's narrowest trained width, {narrowest}, where quality collapses"
            if width < narrowest
            else f"above this model's widest width, {widest}"
        )
        raise EdwardError(f"width {width} is {fact}.\nChoose {narrowest} to {widest}.")

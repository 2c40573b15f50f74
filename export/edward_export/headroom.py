"""Keeping T5's residual stream, which reaches 10⁵, within the range of fp16.

A pre-norm model with RMS norms computes the same if all that is added to the stream is scaled by
one factor, and ε by its square. With a power of two, it does so bit for bit in fp32.
"""

import math

import torch
from torch import Tensor, nn

from edward.model.block import Pass
from edward.model.transformer import Transformer

# A norm squares its input, and fp16 ends at 256².
_PEAK = 128
_PROBE_SHAPE = (8, 32)
_WRITERS = (".output.weight", ".output.bias", ".down", ".down_bias")


def residual_scale(model: Transformer, width: int) -> float:
    """1 for a model that needs none, or that a scale would change."""
    config = model.config
    if config.norm != "rms" or config.norm_placement != "pre" or not config.max_distance:
        return 1.0
    return 2.0 ** -max(0, math.ceil(math.log2(_peak(model, width) / _PEAK)))


def scale_residual(folded: Transformer, scale: float) -> None:
    """Of a model whose blocks are folded, in place."""
    folded.embedding.scale *= scale
    for name, weight in folded.named_parameters():
        if name.endswith(_WRITERS) or name == "embedding.directions":
            weight.mul_(scale)
    for norm in folded.modules():
        if isinstance(norm, nn.RMSNorm):
            norm.eps = folded.config.norm_epsilon * scale**2


def _peak(model: Transformer, width: int) -> float:
    """On random tokens: the largest values sit in a few channels, whatever the text."""
    peaks = [1.0]

    def record(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peaks.append(inputs[0].abs().max().item())

    norms = (module for module in model.modules() if isinstance(module, nn.RMSNorm))
    hooks = [norm.register_forward_pre_hook(record) for norm in norms]
    seeded = torch.Generator().manual_seed(0)
    token_bt = torch.randint(model.config.vocabulary_size, _PROBE_SHAPE, generator=seeded)
    real_bt, direction_b = token_bt >= 0, torch.zeros(len(token_bt), dtype=torch.long)
    try:
        model(token_bt, real_bt, token_bt, real_bt, Pass(width, direction_b))
    finally:
        for hook in hooks:
            hook.remove()
    return max(filter(math.isfinite, peaks))

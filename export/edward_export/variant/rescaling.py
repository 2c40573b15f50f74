"""Moving scales and offsets between weights, so that a model survives being rounded.

The variant predicts the same. A model whose values are already in range keeps its scales.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from edward.data.prepare.batches import collate
from edward.data.prepare.tokenized import Example
from edward.model.experts import Pass
from edward.model.transformer import Transformer
from edward.store.checkpoint import Checkpoint

# A norm squares its input, and fp16 ends at 256². The rest is a margin for the probe.
_PEAK = 128
_OUTLIER = 8  # Times the median channel.
_PROBE_LENGTHS = (2, 4, 8, 16, 24, 32)
_WRITERS = (
    ".output.weight",
    ".output.bias",
    ".down",
    ".down_bias",
    ".directions",
    ".source_tokens",
)


@dataclass(frozen=True)
class Magnitudes:
    residual_peak: float
    state_d: Tensor
    """The root mean square of each channel that the logits are made from."""


def measure(checkpoint: Checkpoint, width: int, depth: int | None = None) -> Magnitudes:
    """On random sentences: the largest values sit in a few channels, whatever the text."""
    model = checkpoint.model.at_depth(depth)
    peaks, seeded = [1.0], torch.Generator().manual_seed(0)
    size = min(model.config.vocabulary_size, len(checkpoint.vocabulary.source))
    lengths = (n for n in _PROBE_LENGTHS if n <= max(2, model.config.max_length // 2))
    sides = (torch.randint(size, (2, n), generator=seeded).tolist() for n in lengths)
    batch = collate([Example(a, b, 0) for a, b in sides], checkpoint.vocabulary)

    def record(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peaks.append(inputs[0].abs().max().item())

    norms = (module for module in model.modules() if isinstance(module, nn.RMSNorm))
    hooks = [norm.register_forward_pre_hook(record) for norm in norms]
    run = Pass(width, batch.direction_b)
    state_btd = model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
    for hook in hooks:
        hook.remove()
    return Magnitudes(max(filter(math.isfinite, peaks)), _rms(state_btd[batch.real_bt]))


def rescale(folded: Transformer, magnitudes: Magnitudes, precision: str) -> None:
    """In place, once the blocks are folded."""
    if precision == "int4":
        _centre_table(folded)
    _shrink_residual(folded, magnitudes.residual_peak)
    # In four bits the table's own error is the larger, so it takes over less.
    _level_state(folded, magnitudes.state_d, share=0.3 if precision == "int4" else 0.5)


def _centre_table(model: Transformer) -> None:
    """What all words have in common needs no bits. In T5, that is a third of the table.

    It moves to the directions, which are added to every token. All logits shift alike.
    """
    embedding = model.embedding
    if embedding.source_tokens is None and not model.config.zero_start:
        mean_d = embedding.tokens.mean(0)
        embedding.tokens.sub_(mean_d)
        embedding.directions.add_(mean_d * embedding.scale)


def _shrink_residual(model: Transformer, peak: float) -> None:
    """T5's stream overflows fp16. RMS norms hide a factor on all that is added to it."""
    config = model.config
    if (config.norm, config.norm_placement) != ("rms", "pre") or not config.max_distance:
        return
    if config.is_recurrent or config.embedding_norm:  # They add to it past any of the writers.
        return
    factor = 2.0 ** -max(0, math.ceil(math.log2(peak / _PEAK)))
    model.embedding.scale *= factor
    for name, weight in model.named_parameters():
        if name.endswith(_WRITERS):
            weight.mul_(factor)
    for norm in model.modules():
        if isinstance(norm, nn.RMSNorm):
            norm.eps = config.norm_epsilon * factor**2


def _level_state(model: Transformer, state_d: Tensor, share: float) -> None:
    """A few channels of T5's last state are a hundred times the rest, which int8 then loses.

    The output table takes over a `share` of the excess, as in SmoothQuant (Xiao et al., 2023).
    """
    if not state_d.max() > _OUTLIER * state_d.median() > 0:
        return
    embedding = model.embedding
    excess_d = state_d / _rms(embedding.output_vd).clamp_min(1e-12)
    factor_d = 2 ** (share * (excess_d / excess_d.median()).log2()).round().clamp(0, 6)
    is_pre_norm = model.config.norm_placement == "pre"
    last_norm = (
        model.decoder_norm if is_pre_norm else model.decoder[-1].get_submodule("experts_norm")
    )
    for weight_d in last_norm.parameters():
        weight_d.div_(factor_d)
    embedding.output_vd.mul_(factor_d)
    if model.config.tied:
        embedding.scale = nn.Parameter(embedding.scale / factor_d, requires_grad=False)


def _rms(rows_nd: Tensor) -> Tensor:
    return rows_nd.square().mean(0).sqrt()

"""Moving scales and offsets between weights, so that a model survives being rounded.

The variant predicts the same. A model whose values are already in range keeps its scales.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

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
_SHARED = 0.2  # Of a table's energy.
_READERS = {
    "attention_norm": "attention.query_key_value.weight",
    "cross_norm": "cross.query.weight",
    "experts_norm": "experts.shared.hidden.weight",
}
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
    normed: Mapping[str, Tensor]
    """The same for what each norm gives, by its name."""


def measure(checkpoint: Checkpoint, width: int, depth: int | None = None) -> Magnitudes:
    """On random sentences: the largest values sit in a few channels, whatever the text."""
    model = checkpoint.model.at_depth(depth)
    peaks, seeded = [1.0], torch.Generator().manual_seed(0)
    size = min(model.config.vocabulary_size, len(checkpoint.vocabulary.source))
    lengths = (n for n in _PROBE_LENGTHS if n <= max(2, model.config.max_length // 2))
    sides = (torch.randint(size, (2, n), generator=seeded).tolist() for n in lengths)
    batch = collate([Example(a, b, 0) for a, b in sides], checkpoint.vocabulary)

    normed: dict[str, Tensor] = {}

    def record(name: str, _: nn.Module, inputs: tuple[Tensor, ...], output_btd: Tensor) -> None:
        peaks.append(inputs[0].abs().max().item())
        normed[name] = _rms(output_btd.flatten(0, 1))

    hooks = [
        module.register_forward_hook(partial(record, name))
        for name, module in model.named_modules()
        if isinstance(module, nn.RMSNorm | nn.LayerNorm)
    ]
    run = Pass(width, batch.direction_b)
    state_btd = model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
    for hook in hooks:
        hook.remove()
    return Magnitudes(max(filter(math.isfinite, peaks)), _rms(state_btd[batch.real_bt]), normed)


def rescale(folded: Transformer, magnitudes: Magnitudes, precision: str) -> None:
    """In place, once the blocks are folded."""
    if precision in ("int8", "int4"):
        _centre_table(folded)
    _shrink_residual(folded, magnitudes.residual_peak)
    if magnitudes.state_d.max() > _OUTLIER * magnitudes.state_d.median() > 0:
        # In four bits the weights' own error is the larger, so they take over less.
        share = 0.3 if precision == "int4" else 0.5
        _level_state(folded, magnitudes.state_d, share)
        _level_layers(folded, magnitudes.normed, share)


def _centre_table(model: Transformer) -> None:
    """What all words have in common needs no bits. In T5, that is a third of the table.

    It moves to the directions, which are added to every token. All logits shift alike.
    """
    embedding = model.embedding
    if embedding.source_tokens is not None or model.config.zero_start:
        return  # Their directions are also added to vectors that are not from this table.
    mean_d = embedding.tokens.mean(0)
    if mean_d.square().mean() > _SHARED * embedding.tokens.square().mean():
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
    """A few channels of T5's last state are a hundred times the rest, which int8 then loses."""
    embedding, is_pre_norm = model.embedding, model.config.norm_placement == "pre"
    norm = model.decoder_norm if is_pre_norm else model.decoder[-1].get_submodule("experts_norm")
    factor_d = _level(norm, embedding.output_vd, state_d, share)
    if model.config.tied:
        embedding.scale = nn.Parameter(embedding.scale / factor_d, requires_grad=False)


def _level_layers(model: Transformer, normed: Mapping[str, Tensor], share: float) -> None:
    """Only where a norm has one reader: not the residual stream too, and no router."""
    if model.config.norm_placement != "pre" or model.config.experts:
        return
    weights = dict(model.named_parameters())
    for name, normed_d in normed.items():
        layer, _, norm = name.rpartition(".")
        if (reader := f"{layer}.{_READERS.get(norm)}") in weights:
            _level(model.get_submodule(name), weights[reader], normed_d, share)


def _level(norm: nn.Module, weight_od: Tensor, normed_d: Tensor, share: float) -> Tensor:
    """The matrix takes over a `share` of loud channels' excess: SmoothQuant (Xiao et al., 2023)."""
    excess_d = normed_d.clamp_min(1e-12) / _rms(weight_od).clamp_min(1e-12)
    factor_d = 2 ** (share * (excess_d / excess_d.median()).log2()).round().clamp(0, 6)
    for weight_d in norm.parameters():
        weight_d.div_(factor_d)
    weight_od.mul_(factor_d)
    return factor_d


def _rms(rows_nd: Tensor) -> Tensor:
    return rows_nd.square().mean(0).sqrt()

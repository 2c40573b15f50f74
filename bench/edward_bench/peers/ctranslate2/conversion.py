"""A dense model of ours, written in CTranslate2's format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from ctranslate2.specs import Activation, TransformerSpec
from sentencepiece import SentencePieceProcessor
from torch import Tensor, nn

from edward.model.attention import DistanceBias, SelfAttention
from edward.model.config import ModelConfig
from edward.model.experts import FeedForward
from edward.model.transformer import DecoderLayer, Layer, Transformer
from edward_runtime.errors import EdwardError
from edward_runtime.text.vocabulary import Vocabulary

_ACTIVATIONS = {
    "relu": Activation.RELU,
    "silu": Activation.SWISH,
    "gelu": Activation.GELU,
    "gelu_tanh": Activation.GELUTanh,
}


def check_convertible(config: ModelConfig, vocabulary: Vocabulary) -> None:
    """Otherwise the peer would compute another function than the bundle."""
    features = {
        "a recurrent decoder": config.is_recurrent,
        "a vocabulary for each side": config.source_vocabulary_size,
        "learned or offset positions": config.positions == "learned" or config.position_offset,
        "a norm on its embeddings": config.embedding_norm,
        "a decoder that starts from zeros": config.zero_start,
        "a target language's tag": any(vocabulary.target_prefixes),
    }
    if found := [feature for feature, present in features.items() if present]:
        raise EdwardError(
            f"this model has {' and '.join(found)}, which is not converted for CTranslate2.\n"
            "Use `against='pytorch'`."
        )


@torch.no_grad()
def describe(model: Transformer, width: int, direction: int = 0) -> TransformerSpec:
    """The model, cut to a width, for one direction."""
    config, embedding = model.config, model.embedding
    spec = TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.norm_placement == "pre",
        activation=_ACTIVATIONS[config.activation],
        ffn_glu=config.gated,
        rms_norm=config.norm == "rms",
        relative_attention_bias=not embedding.sinusoids,
    )
    spec.config.layer_norm_epsilon = config.norm_epsilon
    tokens_vd = embedding.tokens + embedding.directions[direction] / embedding.scale
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = tokens_vd
    _set_linear(spec.decoder.projection, embedding.output_vd, embedding.bias)

    for theirs, layers, norm, distances in (
        (spec.encoder, model.encoder, model.encoder_norm, model.encoder_distances),
        (spec.decoder, model.decoder, model.decoder_norm, model.decoder_distances),
    ):
        if config.norm_placement == "pre":
            _set_norm(theirs.layer_norm, norm)
        if embedding.sinusoids:
            angle_tf = torch.arange(config.max_length)[:, None] * embedding.frequencies
            theirs.position_encodings.encodings = torch.cat([angle_tf.sin(), angle_tf.cos()], -1)
        for their_layer, layer in zip(theirs.layer, layers, strict=True):
            _set_layer(their_layer, cast(Layer, layer), width, config.head_size**-0.5)
            if distances:
                _set_distances(their_layer.self_attention, distances, theirs is spec.encoder)
    return spec


def save(
    spec: TransformerSpec,
    vocabulary: Vocabulary,
    folder: Path,
    shortlist: int | None = None,
    precision: str = "int8",
) -> None:
    """With `shortlist`, the model scores that many words, the same for every sentence."""
    pieces = pieces_of(vocabulary)
    unknown = SentencePieceProcessor(model_proto=vocabulary.serialized).unk_id()
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.unk_token, spec.config.eos_token = pieces[unknown], pieces[vocabulary.end]
    spec.config.bos_token = spec.config.decoder_start_token = pieces[vocabulary.start]
    spec.validate()
    spec.optimize(precision)
    spec.save(str(folder))
    if shortlist:
        (folder / "vmap.txt").write_text(f"\t{' '.join(pieces[:shortlist])}\n", encoding="utf-8")


def pieces_of(vocabulary: Vocabulary) -> list[str]:
    table = SentencePieceProcessor(model_proto=vocabulary.serialized)
    return table.id_to_piece(list(range(len(vocabulary))))


def _set_layer(theirs: Any, layer: Layer, width: int, query_scale: float) -> None:
    attention = cast(SelfAttention, layer.attention)
    _set_norm(theirs.self_attention.layer_norm, layer.attention_norm)
    _set_attention(
        theirs.self_attention, query_scale, [attention.query_key_value], [attention.output]
    )
    if isinstance(layer, DecoderLayer):
        cross = layer.cross
        _set_norm(theirs.attention.layer_norm, layer.cross_norm)
        groups = [cross.query], [cross.key, cross.value], [cross.output]
        _set_attention(theirs.attention, query_scale, *groups)

    block = cast(FeedForward, layer.experts)
    units = block.shared.cut(width).joined()
    _set_norm(theirs.ffn.layer_norm, layer.experts_norm)
    if units.gate is None:
        _set_linear(theirs.ffn.linear_0, units.up, units.up_bias)
    else:
        _set_linear(theirs.ffn.linear_0, units.gate, None)
        _set_linear(theirs.ffn.linear_0_noact, units.up, units.up_bias)
    _set_linear(theirs.ffn.linear_1, units.down.T, block.bias)


def _set_attention(theirs: Any, query_scale: float, *groups: Sequence[nn.Linear]) -> None:
    theirs.queries_scale = query_scale
    for linear, group in zip(theirs.linear, groups, strict=True):
        biases: list[Tensor] = [each.bias for each in group if each.bias is not None]
        weight_oi = torch.cat([each.weight for each in group])
        _set_linear(linear, weight_oi, torch.cat(biases) if biases else None)


def _set_distances(theirs: Any, distances: DistanceBias, both_ways: bool) -> None:
    """As T5's buckets, of which the first half are one distance each: enough for all of ours."""
    reach = distances.reach
    gap_b = torch.arange(2 * (reach + 1)).clamp_max(reach)
    row_b = torch.cat([reach - gap_b, reach + gap_b]) if both_ways else reach - gap_b
    theirs.relative_attention_bias = distances.table[row_b]
    theirs.relative_attention_max_distance = np.int32(len(gap_b))


def _set_norm(theirs: Any, norm: nn.Module) -> None:
    theirs.gamma = norm.get_parameter("weight").detach()
    if isinstance(norm, nn.LayerNorm):
        theirs.beta = norm.bias.detach()


def _set_linear(theirs: Any, weight_oi: Tensor, bias_o: Tensor | None) -> None:
    # A copy, since quantising scales it in place.
    theirs.weight = weight_oi.clone(memory_format=torch.contiguous_format)
    if bias_o is not None:
        theirs.bias = bias_o.detach()

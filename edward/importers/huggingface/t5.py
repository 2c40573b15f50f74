"""T5, in its first form and as v1.1 or Flan. Each task prefix becomes a direction."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
import torch
from babel import Locale
from sentencepiece import SentencePieceProcessor
from torch import Tensor

from edward.data.read.languages import matching_directions, spell_direction
from edward.importers.conversion import ACTIVATIONS, Conversion, attention_weights
from edward.importers.directions import Direction
from edward.importers.huggingface.pretrained import Pretrained, embedding_tables
from edward.importers.refusal import Refusal
from edward.model.config import ModelConfig, Positive
from edward_runtime.directions import base_language, languages_of
from edward_runtime.text.vocabulary import Vocabulary

_TASK = re.compile(r"translation_([a-z]{2,3})_to_([a-z]{2,3})")


class _Task(msgspec.Struct):
    prefix: str = ""


class _Config(msgspec.Struct):
    """The defaults are those of `transformers`."""

    d_model: Positive = 512
    d_kv: Positive = 64
    d_ff: Positive = 2048
    num_heads: Positive = 8
    num_layers: Positive = 6
    num_decoder_layers: Positive | None = None
    relative_attention_num_buckets: Annotated[int, msgspec.Meta(ge=4)] = 32
    relative_attention_max_distance: Annotated[int, msgspec.Meta(gt=0, le=65_536)] = 128
    layer_norm_epsilon: float = 1e-6
    feed_forward_proj: str = "relu"
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None
    decoder_start_token_id: int | None = 0
    task_specific_params: dict[str, _Task] | None = None


def convert(source: Pretrained, asked: Sequence[str]) -> Conversion:
    theirs = source.document("config.json", _Config)
    # "gated-gelu" has always meant the approximation.
    function = theirs.feed_forward_proj.replace("gated-gelu", "gelu_new").removeprefix("gated-")
    if function not in ACTIVATIONS:
        raise Refusal(f"its activation is {function}", f"Use one of {', '.join(ACTIVATIONS)}")
    prefixes = _prefixes(theirs, asked)
    vocabulary = _vocabulary(source, list(prefixes.values()))
    if theirs.decoder_start_token_id not in (None, vocabulary.start):
        raise Refusal("its decoder does not start with padding", "Check its config.json")

    stored = source.weights()
    # Newer files call every model tied, and tell v1.1 by its unscaled logits.
    scaled = theirs.scale_decoder_outputs
    scaled = theirs.tie_word_embeddings if scaled is None else scaled
    _, tokens_vd, head_vd = embedding_tables(stored, theirs.tie_word_embeddings and scaled)
    config = ModelConfig(
        size=theirs.d_model,
        heads=theirs.num_heads,
        attention_size=theirs.num_heads * theirs.d_kv,
        encoder_layers=theirs.num_layers,
        decoder_layers=theirs.num_decoder_layers or theirs.num_layers,
        widths=(theirs.d_ff,),
        experts=0,
        narrowing="repair",
        dropout=0.0,
        vocabulary_size=len(vocabulary),
        activation=ACTIVATIONS[function],
        gated=theirs.feed_forward_proj.startswith("gated-"),
        norm="rms",
        norm_epsilon=theirs.layer_norm_epsilon,
        max_distance=theirs.relative_attention_max_distance,
        tied=torch.equal(head_vd, tokens_vd),
    )

    # Our embedding multiplies by √size, so the table is divided by it. That is also the factor
    # that the first T5 gives its logits. The rows past the pieces are pre-training's sentinels.
    root, rows = math.sqrt(config.size), len(vocabulary)
    weights = {"embedding.tokens": tokens_vd[:rows] / root}
    if not config.tied:
        weights["embedding.untied"] = head_vd[:rows] / root
    for stack, layers in (("encoder", config.encoder_layers), ("decoder", config.decoder_layers)):
        weights[f"{stack}_norm.weight"] = stored[f"{stack}.final_layer_norm.weight"]
        table = stored[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        weights[f"{stack}_distances.table"] = table[_buckets(theirs, stack == "encoder")]
        for index in range(layers):
            weights |= _layer(stored, stack, index, config)
    if not scaled:
        weights["decoder_norm.weight"] = weights["decoder_norm.weight"] * root
    directions = tuple(Direction(d, languages_of(d), d in _tasks(theirs)) for d in prefixes)
    return Conversion("t5", directions, config, vocabulary, weights, source.terms())


def _tasks(theirs: _Config) -> dict[str, str]:
    return {
        f"{match[1]}-{match[2]}": task.prefix
        for name, task in (theirs.task_specific_params or {}).items()
        if (match := _TASK.fullmatch(name))
    }


def _prefixes(theirs: _Config, asked: Sequence[str]) -> dict[str, str]:
    """By direction. One that the config does not list is worded like the first T5's."""
    listed = _tasks(theirs)
    if not (listed or asked):
        raise Refusal(
            "its config.json lists no translation task", "Name one, as in `directions=['en-de']`"
        )
    prefixes, names = {}, Locale("en").languages
    for one in asked or listed:
        direction = next(iter(matching_directions(one, list(listed))), spell_direction(one))
        first, second = (names.get(base_language(tag), tag) for tag in languages_of(direction))
        prefixes[direction] = listed.get(direction, f"translate {first} to {second}: ")
    return prefixes


def _vocabulary(source: Pretrained, prefixes: Sequence[str]) -> Vocabulary:
    serialized, name = source.read("spiece.model"), str(source.folder / "spiece.model")
    bare = Vocabulary(serialized, name)
    if min(bare.pad, bare.end) < 0:
        raise Refusal("its spiece.model has no padding or end piece", "Check that file")
    pieces = SentencePieceProcessor(model_proto=serialized).encode(list(prefixes), out_type=str)
    return Vocabulary(serialized, name, prefixes=pieces)


def _layer(
    stored: Mapping[str, Tensor], stack: str, index: int, config: ModelConfig
) -> dict[str, Tensor]:
    ours, weights = f"{stack}.{index}", {}
    sublayers = [("attention", "SelfAttention"), ("experts", "DenseReluDense")]
    if stack == "decoder":
        sublayers.insert(1, ("cross", "EncDecAttention"))
    for place, (role, module) in enumerate(sublayers):
        theirs = f"{stack}.block.{index}.layer.{place}"
        weights[f"{ours}.{role}_norm.weight"] = stored[f"{theirs}.layer_norm.weight"]
        if role == "experts":
            inputs = {"gate": "wi_0", "up": "wi_1"} if config.gated else {"up": "wi"}
            for name, part in inputs.items():
                weights[f"{ours}.experts.shared.{name}"] = stored[
                    f"{theirs}.{module}.{part}.weight"
                ][None]
            weights[f"{ours}.experts.shared.down"] = stored[f"{theirs}.{module}.wo.weight"].T[None]
        else:
            parts = {part: stored[f"{theirs}.{module}.{part}.weight"] for part in "qkvo"}
            # T5 does not divide its scores by √(head size), and we do.
            parts["q"] = parts["q"] * math.sqrt(config.head_size)
            weights |= attention_weights(ours, parts, cross=role == "cross")
    return weights


def _buckets(theirs: _Config, both_ways: bool) -> Tensor:
    """T5's bucket for each distance of a key: one each when near, then by the logarithm."""
    reach = theirs.relative_attention_max_distance
    count = theirs.relative_attention_num_buckets // (2 if both_ways else 1)
    distance_r = torch.arange(-reach, reach + 1)
    gap_r, near = distance_r.abs() if both_ways else (-distance_r).clamp_min(0), count // 2
    spread_r = (gap_r.clamp_min(near) / near).log() / math.log(reach / near) * (count - near)
    bucket_r = torch.where(gap_r < near, gap_r, (near + spread_r.long()).clamp_max(count - 1))
    return bucket_r + count * (distance_r > 0) if both_ways else bucket_r

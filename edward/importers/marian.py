"""Marian, which is the Opus-MT family. Each target-language tag becomes a direction."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import torch
from sentencepiece import sentencepiece_model_pb2
from torch import Tensor

from edward.data.read.languages import (
    base_language,
    language_named,
    language_tag,
    matching,
    spell_direction,
)
from edward.importers.conversion import ACTIVATIONS, Conversion, attention_weights, embedding_tables
from edward.importers.pretrained import Pretrained
from edward.model.config import ModelConfig, Positive
from edward_runtime.directions import languages_of
from edward_runtime.text.vocabulary import Segmenter, Vocabulary

_TAG = re.compile(r">>(\w+)<<")
_PAD, _END, _UNKNOWN = "<pad>", "</s>", "<unk>"
# Marian never writes padding. This bias says so, and is small enough for any precision.
_NEVER = -100.0


class _Config(msgspec.Struct):
    d_model: Positive
    encoder_layers: Positive
    decoder_layers: Positive
    encoder_attention_heads: Positive
    decoder_attention_heads: Positive
    encoder_ffn_dim: Positive
    decoder_ffn_dim: Positive
    decoder_start_token_id: int
    activation_function: str = "gelu"
    scale_embedding: bool = False
    max_position_embeddings: Positive = 1024
    share_encoder_decoder_embeddings: bool = True


class _Tokenizer(msgspec.Struct):
    source_lang: str | None = None
    target_lang: str | None = None
    separate_vocabs: bool = False


def convert(source: Pretrained, asked: Sequence[str]) -> Conversion:
    theirs = source.document("config.json", _Config)
    tokenizer = source.document("tokenizer_config.json", _Tokenizer)
    ids = source.document("vocab.json", dict[str, int])
    _check(source, theirs, tokenizer, ids)
    prefixes = _prefixes(source, tokenizer, ids, asked)
    files = ("source.spm", "target.spm")
    segmenters = [Segmenter(source.read(file), str(source.folder / file)) for file in files]
    name = str(source.folder / "vocab.json")
    vocabulary = Vocabulary(_table(ids), name, segmenters, list(prefixes.values()))

    stored = {name.removeprefix("model."): weight for name, weight in source.weights().items()}
    tokens_vd, head_vd = embedding_tables(stored)
    config = ModelConfig(
        size=theirs.d_model,
        heads=theirs.encoder_attention_heads,
        encoder_layers=theirs.encoder_layers,
        decoder_layers=theirs.decoder_layers,
        widths=(theirs.encoder_ffn_dim,),
        experts=0,
        narrowing="repair",
        dropout=0.0,
        vocabulary_size=len(vocabulary),
        max_length=min(theirs.max_position_embeddings, ModelConfig().max_length),
        activation=ACTIVATIONS[theirs.activation_function],
        gated=False,
        norm_placement="post",
        biases=True,
        tied=theirs.scale_embedding and torch.equal(head_vd, tokens_vd),
    )

    rows = len(vocabulary)
    bias_v = stored.get("final_logits_bias", torch.zeros(rows)).flatten()[:rows].clone()
    bias_v[vocabulary.pad] = _NEVER
    unscale = 1 if theirs.scale_embedding else math.sqrt(config.size)  # Ours always scales.
    weights = {"embedding.tokens": tokens_vd[:rows] / unscale, "embedding.bias": bias_v}
    if not config.tied:
        weights["embedding.untied"] = head_vd[:rows].clone()
    for stack, layers in (("encoder", config.encoder_layers), ("decoder", config.decoder_layers)):
        for index in range(layers):
            weights |= _layer(stored, stack, index)
    unconfirmed = () if _languages(tokenizer.source_lang) else tuple(prefixes)
    return Conversion(tuple(prefixes), config, vocabulary, weights, unconfirmed)


def _check(source: Pretrained, theirs: _Config, tokenizer: _Tokenizer, ids: dict[str, int]) -> None:
    shapes = {
        (theirs.encoder_attention_heads, theirs.encoder_ffn_dim),
        (theirs.decoder_attention_heads, theirs.decoder_ffn_dim),
    }
    separate = tokenizer.separate_vocabs or not theirs.share_encoder_decoder_embeddings
    function = theirs.activation_function
    faults = {
        "it has a vocabulary for each side": separate,
        "its encoder and decoder differ in heads or width": len(shapes) > 1,
        f"its activation is {function}": function not in ACTIVATIONS,
        "the ids in its vocab.json have gaps": sorted(ids.values()) != list(range(len(ids))),
        f"its vocab.json lacks {_END} or {_UNKNOWN}": not ids.keys() >= {_END, _UNKNOWN},
        f"its decoder does not start with {_PAD}": theirs.decoder_start_token_id != ids.get(_PAD),
    }
    if found := [fault for fault, holds in faults.items() if holds]:
        raise source.refusal("; ".join(found), "Choose another Opus-MT model for these languages")


def _prefixes(
    source: Pretrained, tokenizer: _Tokenizer, ids: Mapping[str, int], asked: Sequence[str]
) -> dict[str, list[str]]:
    """By direction. A model of a language family does not list its sources: the user names them."""
    sources = _languages(tokenizer.source_lang)
    targets = _tags(ids) or {language: [] for language in _languages(tokenizer.target_lang)}
    if not asked and not (sources and targets):
        raise source.refusal(
            f"it gives its languages as {tokenizer.source_lang} and {tokenizer.target_lang}",
            "Name the ones to import, as in --direction fr-en",
        )
    every = [f"{first}-{second}" for first in sources for second in targets if first != second]
    prefixes = {}
    for direction in map(spell_direction, asked) if asked else every:
        first, second = languages_of(direction)
        found = [second] if second in targets else matching(second, targets)
        for known, fits in ((sources, matching(first, sources)), (targets, found)):
            if known and not fits:
                raise source.refusal(
                    f"it does not translate {direction}",
                    f"On that side, choose from {', '.join(known)}",
                )
        varieties = [one for one in targets if base_language(one) == base_language(second)]
        if second not in targets and len(varieties) > 1:
            raise source.refusal(
                f"{second} could be any of its {', '.join(varieties)}", "Name one in --direction"
            )
        prefixes[direction] = targets[found[0]] if found else []
    return prefixes


def _tags(ids: Mapping[str, int]) -> dict[str, list[str]]:
    """By language. Of two for one, as ro and mo, its own code wins, or else the more frequent."""
    tags: dict[str, list[str]] = {}
    for match in filter(None, map(_TAG.fullmatch, sorted(ids, key=ids.__getitem__))):
        if (language := language_tag(match[1])) and (language not in tags or language == match[1]):
            tags[language] = [match[0]]
    return tags


def _languages(stated: str | None) -> list[str]:
    """Those of `de` or `de+nl`; none for a family such as `roa` or `ROMANCE`."""
    named = [
        language_named(code) if code[:2].islower() else None for code in (stated or "").split("+")
    ]
    return [language for language in named if language] if all(named) else []


def _table(ids: Mapping[str, int]) -> bytes:
    """vocab.json as a SentencePiece model, so that one library looks pieces up and decodes."""
    schema: Any = sentencepiece_model_pb2  # Generated at run time, so it has no types.
    model, kinds = schema.ModelProto(), schema.ModelProto.SentencePiece
    for piece in sorted(ids, key=ids.__getitem__):
        is_text = piece not in (_PAD, _END, "") and not _TAG.fullmatch(piece)
        kind = kinds.NORMAL if is_text else kinds.CONTROL
        model.pieces.add(
            piece=piece or "<empty>", type=kinds.UNKNOWN if piece == _UNKNOWN else kind
        )
    return bytes(model.SerializeToString())


def _layer(stored: Mapping[str, Tensor], stack: str, index: int) -> dict[str, Tensor]:
    ours, theirs = f"{stack}.{index}", f"{stack}.layers.{index}"
    weights = {
        f"{ours}.experts.shared.up": stored[f"{theirs}.fc1.weight"][None],
        f"{ours}.experts.shared.up_bias": stored[f"{theirs}.fc1.bias"][None],
        f"{ours}.experts.shared.down": stored[f"{theirs}.fc2.weight"].T[None],
        f"{ours}.experts.bias": stored[f"{theirs}.fc2.bias"],
    }
    attentions = {"attention": "self_attn"} | (
        {"cross": "encoder_attn"} if stack == "decoder" else {}
    )
    projections = {"q": "q_proj", "k": "k_proj", "v": "v_proj", "o": "out_proj"}
    for kind in ("weight", "bias"):
        weights[f"{ours}.experts_norm.{kind}"] = stored[f"{theirs}.final_layer_norm.{kind}"]
        for role, module in attentions.items():
            weights[f"{ours}.{role}_norm.{kind}"] = stored[f"{theirs}.{module}_layer_norm.{kind}"]
            parts = {
                p: stored[f"{theirs}.{module}.{name}.{kind}"] for p, name in projections.items()
            }
            weights |= attention_weights(ours, parts, kind, cross=role == "cross")
    return weights

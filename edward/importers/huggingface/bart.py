"""The network that `transformers` gives Opus-MT, M2M-100, NLLB and mBART, under BART's names."""

import math
from collections.abc import Mapping
from typing import Any

import msgspec
import torch
from torch import Tensor

from edward.importers.conversion import ACTIVATIONS, attention_weights
from edward.importers.huggingface.pretrained import embedding_tables
from edward.importers.refusal import refuse_if
from edward.model.config import ModelConfig, Positive

_TRAITS: dict[str, dict[str, Any]] = {
    "marian": {"norm_placement": "post"},
    "m2m_100": {"positions": "marian", "position_offset": 2},
    "mbart": {"positions": "learned", "embedding_norm": True},
}
_SKIPPED_POSITIONS = 2  # Of mBART's tables.


class Config(msgspec.Struct):
    model_type: str
    d_model: Positive
    encoder_layers: Positive
    decoder_layers: Positive
    encoder_attention_heads: Positive
    decoder_attention_heads: Positive
    encoder_ffn_dim: Positive
    decoder_ffn_dim: Positive
    decoder_start_token_id: int | None = None
    activation_function: str | None = None
    scale_embedding: bool | None = None
    """Like the activation, its default depends on the model's type."""
    max_position_embeddings: Positive = 1024
    share_encoder_decoder_embeddings: bool = True
    tie_word_embeddings: bool = True

    def __post_init__(self) -> None:
        is_m2m = self.model_type == "m2m_100"
        self.activation_function = self.activation_function or ("relu" if is_m2m else "gelu")
        self.scale_embedding = is_m2m if self.scale_embedding is None else self.scale_embedding

    def faults(self) -> dict[str, bool]:
        encoder = self.encoder_attention_heads, self.encoder_ffn_dim
        decoder = self.decoder_attention_heads, self.decoder_ffn_dim
        function = self.activation_function
        return {
            "its encoder and decoder differ in heads or width": encoder != decoder,
            f"its activation is {function}": function not in ACTIVATIONS,
        }


def network(
    theirs: Config, stored: Mapping[str, Tensor], row_v: Tensor, source_row_v: Tensor | None = None
) -> tuple[ModelConfig, dict[str, Tensor]]:
    """With these rows of their embedding; and with those, if sources have a table of their own."""
    tied, shared = theirs.tie_word_embeddings, theirs.share_encoder_decoder_embeddings
    source_vd, tokens_vd, head_vd = embedding_tables(stored, tied, shared)
    too_few = len(tokens_vd) <= int(row_v.max())
    refuse_if({"its vocabulary has more pieces than its weights": too_few}, "Give its own files")
    config = ModelConfig(
        size=theirs.d_model,
        heads=theirs.encoder_attention_heads,
        encoder_layers=theirs.encoder_layers,
        decoder_layers=theirs.decoder_layers,
        widths=(theirs.encoder_ffn_dim,),
        experts=0,
        narrowing="repair",
        dropout=0.0,
        vocabulary_size=len(row_v),
        source_vocabulary_size=0 if source_row_v is None else len(source_row_v),
        max_length=min(theirs.max_position_embeddings, ModelConfig().max_length),
        activation=ACTIVATIONS[str(theirs.activation_function)],
        gated=False,
        biases=True,
        tied=bool(theirs.scale_embedding) and torch.equal(head_vd, tokens_vd),
        **_TRAITS[theirs.model_type],
    )

    unscale = 1 if theirs.scale_embedding else math.sqrt(config.size)  # Ours always scales.
    bias_v = stored.get("final_logits_bias", torch.zeros(len(head_vd))).flatten()
    weights = {"embedding.tokens": tokens_vd[row_v].div_(unscale), "embedding.bias": bias_v[row_v]}
    if source_row_v is not None:
        weights["embedding.source_tokens"] = source_vd[source_row_v].div_(unscale)
    if not config.tied:
        weights["embedding.untied"] = head_vd[row_v]
    for stack, side in (("encoder", "source"), ("decoder", "target")):
        norms = {}
        if config.norm_placement == "pre":
            norms[f"{stack}_norm"] = f"{stack}.layer_norm"
        if config.embedding_norm:
            norms[f"embedding.norms.{side}"] = f"{stack}.layernorm_embedding"
        for ours, module in norms.items():
            weights |= {f"{ours}.{kind}": stored[f"{module}.{kind}"] for kind in ("weight", "bias")}
        if config.positions == "learned":
            table_pd = stored[f"{stack}.embed_positions.weight"][_SKIPPED_POSITIONS:]
            weights[f"embedding.positions.{side}"] = table_pd[: config.max_length].clone()
        for index in range(getattr(config, f"{stack}_layers")):
            weights |= _layer(stored, stack, index)
    return config, weights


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

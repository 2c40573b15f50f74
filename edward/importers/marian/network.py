"""Marian's transformer, with self-attention or an SSRU in its decoder, as our one model."""

from collections.abc import Mapping

import msgspec
import numpy as np
import torch
import yaml
from torch import Tensor

from edward.importers.conversion import attention_weights
from edward.importers.marian.formats import CONFIG_ITEM, Array
from edward.importers.refusal import Refusal, refuse_if
from edward.model.config import ModelConfig, Positive

_LONGEST_CONFIG = 100_000
_GELU_SLOPE = 1.702  # Marian's GELU is x·σ(1.702x), which is a SiLU between scaled weights.
_REQUIRED = {
    "type": "transformer",
    "transformer-ffn-depth": 2,
    "transformer-tied-layers": [],
    "factors-dim-emb": 0,
    "lemma-dim-emb": 0,
} | dict.fromkeys(
    (
        "layer-normalization",  # Inside the recurrent cell.
        "right-left",
        "ulr",
        "transformer-no-affine",
        "transformer-no-bias",
        "transformer-no-projection",
        "transformer-rnn-projection",
        "transformer-train-position-embeddings",
    ),
    False,
)


class _Config(msgspec.Struct, rename="kebab"):
    """The defaults are Marian's."""

    dim_emb: Positive = 512
    enc_depth: Positive = 1
    dec_depth: Positive = 1
    dec_cell: str = "gru"
    tied_embeddings: bool = False
    tied_embeddings_all: bool = False
    transformer_heads: Positive = 8
    transformer_dim_ffn: Positive = 2048
    transformer_decoder_dim_ffn: int = 0
    transformer_decoder_ffn_depth: int = 0
    transformer_decoder_autoreg: str = "self-attention"
    transformer_ffn_activation: str = "swish"
    transformer_preprocess: str = ""
    transformer_postprocess: str = "dan"
    transformer_postprocess_emb: str = "d"
    transformer_postprocess_top: str = ""

    @property
    def steps(self) -> tuple[str, ...]:
        """Before a sublayer, after it and after a stack: a is the residual, n a norm."""
        every = self.transformer_preprocess, self.transformer_postprocess
        return tuple(one.replace("d", "") for one in (*every, self.transformer_postprocess_top))


def network(items: Mapping[str, Array]) -> tuple[ModelConfig, dict[str, Tensor]]:
    theirs = _read_config(items)
    stored = {
        n: torch.from_numpy(a.astype(np.float32)) for n, a in items.items() if n != CONFIG_ITEM
    }
    is_shared = "Wemb" in stored
    tokens_vd = stored["Wemb" if is_shared else "decoder_Wemb"]
    config = ModelConfig(
        size=theirs.dim_emb,
        heads=theirs.transformer_heads,
        encoder_layers=theirs.enc_depth,
        decoder_layers=theirs.dec_depth,
        decoder="ssru" if theirs.transformer_decoder_autoreg == "rnn" else "attention",
        widths=(theirs.transformer_dim_ffn,),
        experts=0,
        narrowing="repair",
        dropout=0.0,
        vocabulary_size=len(tokens_vd),
        source_vocabulary_size=0 if is_shared else len(stored["encoder_Wemb"]),
        activation="relu" if theirs.transformer_ffn_activation == "relu" else "silu",
        gated=False,
        norm_placement="pre" if theirs.steps[0] else "post",
        norm_epsilon=1e-6,
        positions="marian",
        embedding_norm="n" in theirs.transformer_postprocess_emb,
        zero_start=True,
        biases=True,
        tied=theirs.tied_embeddings or theirs.tied_embeddings_all,
    )

    bias_v = stored.get("decoder_ff_logit_out_b", torch.zeros(len(tokens_vd))).flatten()
    weights = {"embedding.tokens": tokens_vd, "embedding.bias": bias_v}
    if not is_shared:
        weights["embedding.source_tokens"] = stored["encoder_Wemb"]
    if not config.tied:
        old_dv = stored.get("decoder_ff_logit_out_W")
        weights["embedding.untied"] = (
            stored["decoder_ff_logit_out_Wt"] if old_dv is None else old_dv.T
        )
    slope = _GELU_SLOPE if theirs.transformer_ffn_activation == "gelu" else 1.0
    for stack, side in (("encoder", "source"), ("decoder", "target")):
        if config.norm_placement == "pre":
            weights |= _norm(stored, f"{stack}_norm", f"{stack}_top")
        if config.embedding_norm:
            weights |= _norm(stored, f"embedding.norms.{side}", f"{stack}_emb", pre=True)
        for index in range(getattr(config, f"{stack}_layers")):
            weights |= _layer(stored, stack, index, config, slope)
    return config, weights


def _read_config(items: Mapping[str, Array]) -> _Config:
    way_out = "Give a transformer with self-attention or an SSRU in its decoder"
    text = items[CONFIG_ITEM].tobytes().partition(b"\0")[0] if CONFIG_ITEM in items else b""
    try:
        options = msgspec.yaml.decode(text[:_LONGEST_CONFIG], type=dict[str, object])
        theirs = msgspec.convert(options, _Config)
    except (msgspec.DecodeError, yaml.YAMLError, RecursionError) as error:
        cause = str(error).partition("\n")[0] if text else "missing"
        raise Refusal(f"its {CONFIG_ITEM} cannot be read ({cause})", way_out) from error
    if theirs.transformer_decoder_autoreg != "rnn":  # Some recipes set it, to no effect.
        options.pop("layer-normalization", None)
    faults = {
        f"its option {name} is not {str(value).lower()}": options.get(name, value) != value
        for name, value in _REQUIRED.items()
    }
    kind, function = theirs.transformer_decoder_autoreg, theirs.transformer_ffn_activation
    kind = theirs.dec_cell if kind == "rnn" else kind
    is_alike = theirs.transformer_decoder_dim_ffn in (0, theirs.transformer_dim_ffn)
    is_alike &= theirs.transformer_decoder_ffn_depth in (0, 2)
    is_usual = theirs.steps in (("", "an", ""), ("n", "a", "n"))
    faults |= {
        f"its decoder is of the kind {kind}": kind not in ("self-attention", "ssru"),
        f"its activation is {function}": function not in ("relu", "swish", "gelu"),
        "its encoder and decoder differ in their feed-forward blocks": not is_alike,
        "it is neither pre-norm nor post-norm": not is_usual,
    }
    refuse_if(faults, way_out)
    return theirs


def _layer(
    stored: Mapping[str, Tensor], stack: str, index: int, config: ModelConfig, slope: float
) -> dict[str, Tensor]:
    ours, theirs, pre = f"{stack}.{index}", f"{stack}_l{index + 1}", config.norm_placement == "pre"
    weights = {
        f"{ours}.experts.shared.up": stored[f"{theirs}_ffn_W1"].T[None] * slope,
        f"{ours}.experts.shared.up_bias": stored[f"{theirs}_ffn_b1"] * slope,
        f"{ours}.experts.shared.down": stored[f"{theirs}_ffn_W2"][None] / slope,
        f"{ours}.experts.bias": stored[f"{theirs}_ffn_b2"].flatten(),
    } | _norm(stored, f"{ours}.experts_norm", f"{theirs}_ffn_ffn", pre)
    attentions = {"attention": "self"} | ({"cross": "context"} if stack == "decoder" else {})
    if stack == "decoder" and config.decoder == "ssru":
        del attentions["attention"]
        both, bias_d = f"{ours}.attention.candidate_forget", stored[f"{theirs}_rnn_bf"].flatten()
        weights[f"{both}.weight"] = torch.cat([stored[f"{theirs}_rnn_{n}"].T for n in ("W", "Wf")])
        weights[f"{both}.bias"] = torch.cat([torch.zeros_like(bias_d), bias_d])
        norm = f"{theirs}_rnn" if pre else f"{theirs}_rnn_ffn"
        weights |= _norm(stored, f"{ours}.attention_norm", norm, pre)
    for role, module in attentions.items():
        matrices = {part: stored[f"{theirs}_{module}_W{part}"].T for part in "qkvo"}
        biases = {part: stored[f"{theirs}_{module}_b{part}"].flatten() for part in "qkvo"}
        weights |= attention_weights(ours, matrices, "weight", role == "cross")
        weights |= attention_weights(ours, biases, "bias", role == "cross")
        weights |= _norm(stored, f"{ours}.{role}_norm", f"{theirs}_{module}_Wo", pre)
    return weights


def _norm(
    stored: Mapping[str, Tensor], ours: str, theirs: str, pre: bool = False
) -> dict[str, Tensor]:
    suffix = "_pre" if pre else ""
    return {
        f"{ours}.weight": stored[f"{theirs}_ln_scale{suffix}"].flatten(),
        f"{ours}.bias": stored[f"{theirs}_ln_bias{suffix}"].flatten(),
    }

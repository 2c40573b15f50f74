"""A variant's parts, under the names by which runtimes/cpp/engine/model.cpp asks for them."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from edward.model.attention import SSRU
from edward.model.transformer import Side
from edward_export.quantise.rounding import Quantised
from edward_export.targets.native.weights_file import PANEL, WeightsFile
from edward_export.variant.cut import Variant
from edward_export.variant.folding import Expert, FoldedRouter, SparseBlock

_ACTIVATIONS = ("silu", "relu", "gelu", "gelu_tanh")


def pack(variant: Variant) -> WeightsFile:
    model, packer = variant.model, _Packer(variant)
    config, embedding, file = model.config, model.embedding, packer.file
    file.numbers(
        size=config.size,
        heads=config.heads,
        head_size=config.head_size,
        max_length=config.max_length,
        experts=config.experts,
        activation=_ACTIVATIONS.index(config.activation),
        gated=config.gated,
        recurrent=config.is_recurrent,
        pre_norm=config.norm_placement == "pre",
        embedding_norm=config.embedding_norm,
        shortlist=bool(variant.words),
    )
    file.table("norm_epsilon", torch.tensor(model.encoder[0].get_submodule("experts_norm").eps))
    file.table("directions", embedding.directions)
    packer.matrix("output", embedding.output_vd, embedding.bias, 1 if variant.words else PANEL)
    packer.stack("encoder", "source")
    packer.stack("decoder", "target")
    return file


class _Packer:
    def __init__(self, variant: Variant) -> None:
        self.file, self._model = WeightsFile(), variant.model
        self._rounded = {
            id(variant.get_parameter(name)): matrix for name, matrix in variant.quantised.items()
        }

    def stack(self, name: str, side: Side) -> None:
        layers, distances = getattr(self._model, name), getattr(self._model, f"{name}_distances")
        self.file.numbers(f"{name}.", layers=len(layers))
        self._embedding(name, side)
        self.file.table(f"{name}.distances", distances.table.T if distances else None)
        for at, layer in enumerate(layers):
            self._layer(f"{name}.{at}", layer)
        self._norm(f"{name}.norm", getattr(self._model, f"{name}_norm"))

    def matrix(self, name: str, weight: Tensor, bias: Tensor | None, panel: int = PANEL) -> None:
        self.file.matrix(name, self._rounded[id(weight)], bias, panel)

    def _split(self, name: str, parts: list[str], weight: Tensor, bias: Tensor | None) -> None:
        """Matrices that the model keeps as one. Apart, each begins a panel."""
        whole, count = self._rounded[id(weight)], len(parts)
        levels, scales = whole.level_oi.chunk(count), whole.scale_og.chunk(count)
        for at, part in enumerate(parts):
            own = Quantised(levels[at], scales[at], whole.bits)
            own_bias = None if bias is None else bias.chunk(count)[at]
            self.file.matrix(f"{name}.{part}", own, own_bias, PANEL)

    def _embedding(self, name: str, side: Side) -> None:
        embedding, config = self._model.embedding, self._model.config
        tokens, scale = embedding.tokens, embedding.scale
        if side == "source" and embedding.source_tokens is not None:
            tokens, scale = embedding.source_tokens, math.sqrt(config.size)
        if tokens is not embedding.output_vd:
            self.matrix(f"{name}.tokens", tokens, None, panel=1)
        self.file.table(f"{name}.scale", torch.ones(config.size) * scale)
        self.file.table(
            f"{name}.positions", embedding.of_positions(side, torch.arange(config.max_length))
        )
        self.file.numbers(f"{name}.", zero_start=config.zero_start and side == "target")
        if embedding.norms:
            self._norm(f"{name}.embedding_norm", embedding.norms[side])

    def _layer(self, name: str, layer: Any) -> None:
        for part, module in layer.named_children():
            if part.endswith("_norm"):
                self._norm(f"{name}.{part}", module)
        if isinstance(own := layer.attention, SSRU):
            both = own.candidate_forget
            self._split(f"{name}.ssru", ["candidate", "forget"], both.weight, both.bias)
        else:
            three = own.query_key_value
            self._split(f"{name}.attention", ["query", "key", "value"], three.weight, three.bias)
            self.matrix(f"{name}.attention.output", own.output.weight, own.output.bias)
        for part, linear in layer.cross.named_children() if hasattr(layer, "cross") else ():
            self.matrix(f"{name}.cross.{part}", linear.weight, linear.bias)
        self._feed_forward(name, layer.experts)

    def _feed_forward(self, name: str, block: Any) -> None:
        if isinstance(block.shared, Expert):
            self._expert(f"{name}.shared", block.shared)
        else:
            self.file.table(f"{name}.bias", block.shared.down_bias)
        if not isinstance(block, SparseBlock):
            return
        if block.modulation:
            self.file.table(f"{name}.scale", block.modulation.scale)
            self.file.table(f"{name}.shift", block.modulation.shift)
        self._router(f"{name}.router", block.router)
        for at, expert in enumerate(block.routed):
            self._expert(f"{name}.routed.{at}", expert)

    def _expert(self, name: str, expert: Any) -> None:
        hidden = expert.hidden
        self._split(name, ["gate", "up"] if hidden.gated else ["up"], hidden.weight, hidden.bias)
        self.matrix(f"{name}.down", expert.down, expert.down_bias)

    def _router(self, name: str, router: FoldedRouter) -> None:
        self.file.table(name, router.score.weight)
        self.file.table(f"{name}.bias", router.score.bias)
        self.file.table(f"{name}.thresholds", router.threshold)
        self.file.numbers(
            f"{name}.",
            top_k=min(router.top_k, router.score.out_features),
            cap=router.cap or 0,
            is_softmax=router.is_softmax,
            normalises=router.normalises,
            keeps_norm=router.keeps_norm,
        )

    def _norm(self, name: str, norm: nn.Module) -> None:
        self.file.table(name, getattr(norm, "weight", None))
        self.file.table(f"{name}.bias", getattr(norm, "bias", None))

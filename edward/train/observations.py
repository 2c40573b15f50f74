"""What a run's log says about routing."""

from collections.abc import Sequence

import msgspec
import torch

from edward.data.prepare.batches import Batch
from edward.evaluate.routing import expert_shares, mixtures
from edward.model.router import ThresholdRouter
from edward.model.transformer import Transformer


class LayerUse(msgspec.Struct, frozen=True):
    width: int
    layer: str
    shares: list[float]
    """Of the tokens, for each routed expert."""


@torch.no_grad()
def thresholds(model: Transformer, directions: Sequence[str]) -> dict[str, dict[str, float]]:
    """τ by direction and layer."""
    columns = {
        layer: block.router.thresholds(model.direction_embedding.weight)
        for layer, block in mixtures(model).items()
        if isinstance(block.router, ThresholdRouter)
    }
    if not columns:
        return {}
    threshold_bl = torch.cat(list(columns.values()), dim=1)
    return {
        direction: dict(zip(columns, _rounded(row), strict=True))
        for direction, row in zip(directions, threshold_bl.cpu().tolist(), strict=True)
    }


def layer_use(model: Transformer, batches: Sequence[Batch], width: int) -> list[LayerUse]:
    blocks = mixtures(model)
    rows = expert_shares(model, batches, width).tolist() if blocks else []
    return [LayerUse(width, name, _rounded(row)) for name, row in zip(blocks, rows, strict=True)]


def _rounded(values: Sequence[float]) -> list[float]:
    return [round(value, 4) for value in values]

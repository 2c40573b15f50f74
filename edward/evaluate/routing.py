"""How a model uses its experts, measured while it reads sources and their given translations."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from edward.data.prepare.batches import Batch, pair_batches
from edward.data.read.corpus import SamplePair
from edward.inference.dials import AS_TRAINED, Dials
from edward.model.experts import MixtureOfExperts, Pass
from edward.model.transformer import Transformer
from edward.store.checkpoint import Checkpoint


@dataclass(frozen=True)
class ExpertUse:
    active_experts: float
    """Routed experts for a token, averaged over layers."""
    least_share: float
    """The share of tokens that the least used expert of any layer gets."""


def expert_use(
    checkpoint: Checkpoint, pairs: Sequence[SamplePair], width: int, dials: Dials = AS_TRAINED
) -> ExpertUse:
    if not checkpoint.model.config.experts:
        return ExpertUse(0.0, 0.0)
    share_le = expert_shares(checkpoint.model, _batches(checkpoint, pairs), width, dials)
    return ExpertUse(share_le.sum(-1).mean().item(), share_le.min().item())


@torch.inference_mode()
def expert_shares(
    model: Transformer, batches: Iterable[Batch], width: int, dials: Dials = AS_TRAINED
) -> Tensor:
    """The share of tokens that each expert gets, as [layer, expert], the encoder's layers first."""
    active_le = tokens_l = torch.zeros((), device=model.embedding.tokens.device)
    for batch in batches:
        routings = _read(model, batch, width, dials).routings
        active_le = active_le + torch.stack([routing.active_te.sum(0) for routing in routings])
        tokens_l = tokens_l + torch.stack([routing.real_t.sum() for routing in routings])
    return active_le / tokens_l[:, None]


def overshoot(
    checkpoint: Checkpoint, pairs: Sequence[SamplePair], width: int, dials: Dials
) -> dict[str, float]:
    """For each layer, the root mean square of the routed experts' sum under `dials`, over what it
    would be on the same input with no cap and no α."""
    ways = [(width, dials), (width, dials.uncapped)]
    energies = routed_energies(checkpoint, pairs, width, dials, ways)
    return {layer: (turned / full).sqrt().item() for layer, (turned, full) in energies.items()}


@torch.inference_mode()
def routed_energies(
    checkpoint: Checkpoint,
    pairs: Sequence[SamplePair],
    width: int,
    dials: Dials,
    ways: Sequence[tuple[int, Dials]],
) -> dict[str, Tensor]:
    """For each layer, the squared norm of the routed experts' sum in each of `ways`, all on the
    input that the layer gets at `width` and `dials`."""
    energies: dict[str, Tensor] = {}

    def record(
        layer: str, block: MixtureOfExperts, inputs: tuple[Tensor, Tensor, Tensor, Pass]
    ) -> None:
        tensors, run = inputs[:3], inputs[3]
        runs = (replace(run, width=cut, dials=turned, routings=[]) for cut, turned in ways)
        each = [block.routed_sum(*tensors, one).square().sum() for one in runs]
        energies[layer] = energies.get(layer, 0) + torch.stack(each)

    with ExitStack() as hooks:
        for layer, block in mixtures(checkpoint.model).items():
            hooks.enter_context(block.register_forward_pre_hook(partial(record, layer)))
        for batch in _batches(checkpoint, pairs):
            _read(checkpoint.model, batch, width, dials)
    return energies


def mixtures(model: Transformer) -> dict[str, MixtureOfExperts]:
    """By the name of their layer."""
    return {
        name.removesuffix(".experts"): module
        for name, module in model.named_modules()
        if isinstance(module, MixtureOfExperts)
    }


def _batches(checkpoint: Checkpoint, pairs: Sequence[SamplePair]) -> Iterator[Batch]:
    max_length = checkpoint.model.config.max_length
    return pair_batches(pairs, checkpoint.vocabulary, checkpoint.directions, max_length)


def _read(model: Transformer, batch: Batch, width: int, dials: Dials) -> Pass:
    batch = batch.to(model.embedding.tokens.device)
    run = Pass(width, batch.direction_b, depth=dials.decoder_layers, dials=dials)
    model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
    return run

"""The weights, their running average and the optimisers: all that an update changes."""

import copy
import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from edward.data.prepare.batches import Batch, Shard
from edward.model.transformer import Transformer
from edward.train.loss.objective import draw_widths, objective
from edward.train.loss.rehearsed import rehearsal_loss
from edward.train.muon import Muon
from edward.train.rehearsal import Rehearsal
from edward.train.settings.config import TrainConfig
from edward.train.strategies.eager import MicroBatch, Strategy
from edward.train.strategies.lanes import Map

# Not cuDNN's, which compiles anew for each shape of batch.
_CUDA_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class NonFiniteLoss(ArithmeticError):
    """The weights are ruined, and must not be saved."""


@dataclass(frozen=True)
class Update:
    loss: float
    active_experts: float
    tokens: int
    cross_entropy: float | None = None
    divergence: float | None = None
    routing: float | None = None
    rehearsal: float | None = None
    """These are the terms of the loss. The state of an older run has none."""


@dataclass(frozen=True)
class PendingUpdate:
    """An update that the device may still be working on."""

    figures: Tensor
    tokens: int

    def wait(self) -> Update:
        norm, loss, active_experts, *terms = self.figures.cpu().tolist()
        if not math.isfinite(loss + norm):
            raise NonFiniteLoss
        return Update(loss, active_experts, self.tokens, *terms)


def learning_rate(step: int, config: TrainConfig) -> float:
    """The rate of update number `step`, counted from one."""
    factor = min(1.0, step / config.warmup_steps)
    if config.schedule == "inverse_sqrt":
        factor = min(factor, math.sqrt(config.warmup_steps / step))
    if config.cooldown_steps:
        cooled = (step - 1 - config.cooldown_start) / config.cooldown_steps
        factor *= min(1.0, max(0.0, 1 - cooled))
    return config.learning_rate * factor


class Learner:
    def __init__(
        self,
        model: Transformer,
        config: TrainConfig,
        lanes: Map = map,
        strategy: type[Strategy] = Strategy,
        rehearsal: Rehearsal | None = None,
        row_rates: Mapping[str, Tensor] | None = None,
    ) -> None:
        self.model, self._config, self._rehearsal = model.train(), config, rehearsal
        for name, weight in model.named_parameters():
            weight.requires_grad_(".repairs." in name or not config.only_repairs)
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        self.strategy = strategy(model, self._measure, config, lanes)
        self._optimizers = _optimizers(model, config, lanes)
        self._weights: list[Tensor] = list(_learned(model).values())
        self._averages: list[Tensor] = list(map(self.average.get_parameter, _learned(model)))
        self._hastened = [
            (table_vd, row_rates[name].to(self.strategy.device))
            for name, table_vd in _learned(model).items()
            if row_rates and name in row_rates and row_rates[name].max() > 1
        ]
        # To route sparsely, the host must wait for each layer's choice.
        on_accelerator = self.strategy.device.type != "cpu"
        dense = on_accelerator if config.routing == "auto" else config.routing == "dense"
        self._static = dense or strategy.static
        self._parent = rehearsal.parent_on(self.strategy.device) if rehearsal else None

    def update(self, step: int, shard: Shard) -> PendingUpdate:
        """Apply update number `step`. Its randomness follows from the seed and `step` alone."""
        config, random = self._config, np.random.default_rng([self._config.seed, step])
        widths = draw_widths(self.model.config, config, random)
        seeds = random.integers(2**63, size=max(shard.batches) + 1).tolist()
        parts = [
            MicroBatch(batch, batch.tokens / shard.tokens, seeds[place])
            for place, batch in shard.batches.items()
        ]
        if rehearsal := self._rehearsal:
            # Before the others: DDP wants the last pass to reach every weight that it can.
            parts[:0] = [
                MicroBatch(rehearsal.batch((step - 1) * shard.size + at), 1 / shard.size, seeds[at])
                for at in shard.batches
            ]
        figures = self.strategy.accumulate(parts, widths)
        norm = torch.nn.utils.clip_grad_norm_(self._weights, config.clip_norm)
        self._descend(step)
        pending = PendingUpdate(torch.cat([norm[None], figures]), shard.tokens)
        self.strategy.launch()
        return pending

    @torch.no_grad()
    def _descend(self, step: int) -> None:
        before = [table_vd.clone() for table_vd, _ in self._hastened]
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(step, self._config)
            optimizer.step()
            optimizer.zero_grad()
        # An optimiser has one rate for a whole table, so each row's step is stretched here.
        for (table_vd, rate_v1), old_vd in zip(self._hastened, before, strict=True):
            table_vd.lerp_(old_vd, 1 - rate_v1)
        newest = 1 / max(1.0, step * self._config.average_over)
        torch._foreach_lerp_(self._averages, self._weights, newest)

    @torch.no_grad()
    def check(self, batch: Batch) -> None:
        """Raise unless the weights, as they are now, give a finite loss."""
        figures = self._measure(self.strategy.place(batch), self.model.config.widths[-1:])
        if not figures.cpu().isfinite().all():
            raise NonFiniteLoss

    def _measure(self, batch: Batch, widths: Sequence[int]) -> Tensor:
        config, device = self._config, self.strategy.device.type
        halved = torch.autocast(device, torch.bfloat16, config.precision == "bf16")
        with halved, sdpa_kernel(_CUDA_ATTENTION) if device == "cuda" else nullcontext():
            if self._parent and batch.rehearsed_at:
                drift = rehearsal_loss(self.model, self._parent, batch, config, self._static)
                return torch.stack([config.rehearsal * drift, *drift.new_zeros(4), drift])
            loss = objective(self.model, batch, widths, config, self._static)
        terms = [loss.cross_entropy, loss.divergence, loss.routing, loss.value.new_zeros(())]
        return torch.stack([loss.value, loss.active_experts, *terms])

    def tensors(self) -> dict[str, Tensor]:
        """All that training has changed, by name."""
        tensors = {}
        for name, weight in _learned(self.model).items():
            tensors[f"model/{name}"] = weight.detach()
            tensors[f"average/{name}"] = self.average.get_parameter(name)
            for optimizer in self._optimizers:
                for slot, value in optimizer.state.get(weight, {}).items():
                    tensors[f"optimizer/{name}/{slot}"] = value
        return tensors

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for prefix, model in (("model/", self.model), ("average/", self.average)):
            model.load_state_dict(_under(prefix, tensors), strict=not self._config.only_repairs)
        names = {weight: name for name, weight in self.model.named_parameters()}
        for optimizer in self._optimizers:
            weights = [weight for group in optimizer.param_groups for weight in group["params"]]
            slots = [_under(f"optimizer/{names[weight]}/", tensors) for weight in weights]
            state = {index: slot for index, slot in enumerate(slots) if slot}
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def _learned(model: Transformer) -> dict[str, torch.nn.Parameter]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


def _optimizers(model: Transformer, config: TrainConfig, lanes: Map) -> list[torch.optim.Optimizer]:
    matrices, tables, vectors = list[Tensor](), [], []
    for name, weight in _learned(model).items():
        if weight.ndim < 2 or name.endswith("bias"):
            vectors.append(weight)
        elif any(part in name for part in ("embedding", "distances", "router", "film")):
            tables.append(weight)
        else:
            matrices.append(weight)

    rate, decay, muon = config.learning_rate, config.weight_decay, config.optimizer == "muon"
    groups: list[dict[str, object]] = [
        {"params": tables if muon else tables + matrices, "weight_decay": decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    # XLA fuses by itself, and counts the steps on the device so that one graph serves them all.
    device = model.embedding.tokens.device.type
    xla = device == "xla"
    adamw = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=not xla, capturable=xla)
    if not muon:
        return [adamw]
    return [adamw, Muon(matrices, rate, decay, device != "cpu", lanes, config.even_units)]

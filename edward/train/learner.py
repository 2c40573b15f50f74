"""The weights, their running average and the optimisers: all that an update changes."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from edward.data.batches import Batch
from edward.model.noise import seeded_noise
from edward.model.transformer import Transformer
from edward.train.config import TrainConfig
from edward.train.lanes import Map
from edward.train.muon import Muon
from edward.train.objective import objective


class NonFiniteLoss(ArithmeticError):
    """The update was not applied."""


@dataclass(frozen=True)
class Update:
    loss: float
    active_experts: float
    tokens: int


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
    def __init__(self, model: Transformer, config: TrainConfig, lanes: Map = map) -> None:
        self.model = model.train()
        for name, weight in model.named_parameters():
            weight.requires_grad_(".repairs." in name or not config.only_repairs)
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        self._config, self._map, self._device = config, lanes, model.embedding.tokens.device
        self._optimizers = _optimizers(model, config, lanes)

    def update(self, step: int, batches: Sequence[Batch]) -> Update:
        """Apply update number `step`. Its randomness follows from the seed and `step` alone."""
        config, learned = self._config, _learned(self.model)
        parameters, random = list(learned.values()), np.random.default_rng([config.seed, step])
        widths = self._draw_widths(random)
        seeds = random.integers(2**63, size=len(batches)).tolist()
        tokens = sum(batch.tokens for batch in batches)

        def differentiate(batch: Batch, seed: int) -> list[Any]:
            halved = torch.autocast(self._device.type, torch.bfloat16, config.precision == "bf16")
            with seeded_noise(seed, self._device), halved:
                loss = objective(self.model, batch.to(self._device), widths, config)
            share = batch.tokens / tokens
            # The repairs of the widths that were not drawn have none, and take no step.
            gradients = torch.autograd.grad(loss.value * share, parameters, allow_unused=True)
            return [loss.value.detach() * share, loss.active_experts * share, *gradients]

        # Summed in order, so the result does not depend on which lane finishes first.
        loss, active, *gradients = reduce(_add, self._map(differentiate, batches, seeds))
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = None if gradient is None else gradient.contiguous()
        norm = torch.nn.utils.clip_grad_norm_(parameters, config.clip_norm)
        if not torch.isfinite(loss + norm):
            raise NonFiniteLoss

        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(step, config)
            optimizer.step()
        for name, weight in learned.items():
            average = self.average.get_parameter(name)
            average.lerp_(weight.detach(), 1 / max(1.0, step * config.average_over))
        return Update(loss.item(), active.item(), tokens)

    def _draw_widths(self, random: np.random.Generator) -> list[int]:
        config = self.model.config
        if self._config.only_repairs:
            # The narrower a width, the more it has to learn.
            *narrower, widest = config.widths
            need_w = widest / np.array(narrower) - 1
            return [widest, int(random.choice(narrower, p=need_w / need_w.sum()))]
        widths: list[int] = random.choice(config.widths, size=2).tolist()
        # The second pass would repeat the first, but for the router's jitter.
        return widths[:1] if widths[0] == widths[1] and not config.dropout else widths

    @torch.no_grad()
    def check(self, batch: Batch) -> None:
        """Raise unless the weights, as they are now, give a finite loss."""
        batch, widest = batch.to(self._device), self.model.config.widths[-1]
        if not torch.isfinite(objective(self.model, batch, [widest], self._config).value):
            raise NonFiniteLoss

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


def _add(totals: list[Any], parts: list[Any]) -> list[Any]:
    return [None if a is None else a + b for a, b in zip(totals, parts, strict=True)]


def _optimizers(model: Transformer, config: TrainConfig, lanes: Map) -> list[torch.optim.Optimizer]:
    matrices, tables, vectors = [], [], []
    for name, weight in _learned(model).items():
        if weight.ndim < 2 or name.endswith("bias"):
            vectors.append(weight)
        elif any(part in name for part in ("embedding", "distances", "router", "film")):
            tables.append(weight)
        else:
            matrices.append(weight)

    rate, decay, muon = config.learning_rate, config.weight_decay, config.optimizer == "muon"
    groups = [
        {"params": tables if muon else tables + matrices, "weight_decay": decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    adamw = torch.optim.AdamW(groups, rate, betas=(0.9, 0.98), fused=True)
    return [adamw, Muon(matrices, rate, decay, lanes)] if muon else [adamw]

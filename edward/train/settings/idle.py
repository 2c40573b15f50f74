"""Settings that a run would ignore. Left unsaid, they make an ablation equal its control."""

from collections.abc import Collection, Iterator

from edward.train.settings.config import Config
from edward.train.strategies.cuda_graphs import CudaGraphs
from edward.train.strategies.eager import Strategy

_THRESHOLD = ("model.least_threshold", "model.greatest_threshold")
_SPARSITY = ("train.active_experts", "train.sparsity_weight")
_ROUTER = ("model.router", "model.top_k", "model.jitter", "train.balance_weight", "train.routing")
_SHARED = ("model.shared", "model.shared_damping")


def idle_notes(given: Collection[str], config: Config, strategy: type[Strategy]) -> list[str]:
    """One for each of the `given` keys that the other settings leave without effect."""
    reasons = {key: reason for keys, reason in _idle(config, strategy) for key in keys}
    return [f"{key} changes nothing: {reasons[key]}." for key in given if key in reasons]


def _idle(config: Config, strategy: type[Strategy]) -> Iterator[tuple[tuple[str, ...], str]]:
    model, train = config.model, config.train
    if not model.experts:
        yield (*_ROUTER, *_THRESHOLD, *_SPARSITY, *_SHARED), "the model is dense"
    elif model.router == "top_k":
        yield (*_THRESHOLD, *_SPARSITY), "model.router is top_k"
    else:
        yield ("model.top_k",), "model.router is not top_k"
    if model.experts and model.shared == "none":
        yield ("model.shared_damping",), "model.shared is none"
    if not model.depths:
        yield ("train.exit_weight", "train.exit_distillation"), "model.depths names no exit"

    if not train.only_repairs:
        if train.pairing == "single":
            yield ("train.consistency",), "train.pairing is single"
        elif train.pairing == "sandwich" and len(model.widths) == 1:
            yield (
                ("train.pairing", "train.consistency"),
                "model.widths has only one",
            )
        elif not model.dropout and (train.pairing == "rdrop" or len(model.widths) == 1):
            reason = "without model.dropout, two passes at one width run as one"
            yield ("train.pairing", "train.consistency"), reason

    if train.only_repairs:
        reason = "train.only_repairs leaves the full width as it is"
        yield ("train.rehearsal", "train.novel_rate"), reason
    if train.optimizer != "muon":
        yield ("train.even_units",), "AdamW gives every unit steps of one size by itself"
    if train.cooldown_start and not train.cooldown_steps:
        yield ("train.cooldown_start",), "train.cooldown_steps is 0"
    if train.cuda_graphs and strategy is not CudaGraphs:
        yield ("train.cuda_graphs",), "it needs a CUDA device, and no torchrun"
    if train.routing == "sparse" and strategy.static:
        yield ("train.routing",), "XLA and CUDA graphs always route densely"

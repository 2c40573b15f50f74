"""Making a dense model elastic without training.

Each block is treated as a linear regression of its output on its hidden units. Units are ranked by
backward elimination, as in Optimal Brain Surgeon (Hassibi and Stork, 1993): one goes last if the
others can stand in for it. A width's repair is the least-squares change of `down` that has them
do so. The full width needs none, and computes what it did before.
"""

from collections.abc import Sequence
from functools import partial

import torch
from msgspec.structs import replace
from torch import Tensor

from edward.data.prepare.batches import Batch
from edward.data.prepare.training_data import TrainingText
from edward.data.prepare.vocabulary import uniform_sample
from edward.data.read.corpus import SamplePair
from edward.model.experts import FeedForward, Pass
from edward.model.transformer import Transformer
from edward.model.weights import skeleton
from edward.progress import Progress
from edward_runtime.errors import EdwardError

_PAIRS = 1500
_QUARTERS = (1, 2, 3, 4)
_ROUNDS = 32  # Of elimination, over the full width. Each drops its units together.
_RIDGE = 0.02  # Of each unit's own energy. It keeps a repair from fitting the sample's accidents.


def calibration_pairs(text: TrainingText) -> list[SamplePair]:
    """A uniform sample of the training pairs, in equal parts from each direction."""
    pairs = []
    for direction in text.directions:
        usable = (pair for pair in text.pairs("train", direction) if all(map(str.strip, pair)))
        sample = uniform_sample(usable, -(-_PAIRS // len(text.directions)))
        if not sample:
            raise EdwardError(
                f"{text.corpora[0].name} has no {direction} pairs to calibrate on.\n"
                "Give a corpus whose train split has a thousand or so."
            )
        pairs += [SamplePair(direction, *pair) for pair in sample]
    return pairs


@torch.no_grad()
def calibrate(model: Transformer, batches: Sequence[Batch], progress: Progress) -> Transformer:
    """The same model on the CPU, with its units in order and a repair for each narrower width."""
    widest = model.config.widths[-1]
    widths = tuple(sorted({max(1, widest * quarter // 4) for quarter in _QUARTERS}))
    weights = {name: weight.cpu() for name, weight in model.state_dict().items()}
    grams = _grams(model, batches, progress)
    for done, (block, gram_ww) in enumerate(grams.items()):
        progress.status("Ranking hidden units", done / len(grams))
        gram_ww, prefix = gram_ww.cpu().double(), f"{block}.shared."
        order_w = rank_units(gram_ww, weights[f"{prefix}down"][0], widths[0])
        weights |= {name: w[:, order_w] for name, w in weights.items() if name.startswith(prefix)}
        gram_ww, down_wd = gram_ww[order_w][:, order_w], weights[f"{prefix}down"][0]
        for index, width in enumerate(widths[:-1]):
            weights[f"{prefix}repairs.{index}"] = fit_repair(gram_ww, down_wd, width)[None]
    elastic = skeleton(replace(model.config, widths=widths), len(model.embedding.directions))
    elastic.load_state_dict(weights, assign=True)
    return elastic.eval().requires_grad_(False)


def rank_units(gram_ww: Tensor, down_wd: Tensor, narrowest: int) -> Tensor:
    """The units' indices, the most needed first. `gram_ww` sums the hidden vectors' products."""
    inverse_kk = torch.cholesky_inverse(torch.linalg.cholesky(_ridged(gram_ww))).float()
    kept_k, down_kd, dropped = torch.arange(len(down_wd)), down_wd, []
    while len(kept_k) > narrowest:
        # What the squared error grows by if a unit goes and all the others are fitted anew.
        cost_k = down_kd.square().sum(-1) / inverse_kk.diagonal()
        staying = max(narrowest, len(kept_k) - max(1, len(down_wd) // _ROUNDS))
        stay, go = cost_k.argsort(descending=True, stable=True).tensor_split([staying])
        across_gk = inverse_kk[go][:, stay]
        share_kg = torch.linalg.solve(inverse_kk[go][:, go], across_gk).T
        down_kd = down_kd[stay] - share_kg @ down_kd[go]
        inverse_kk = inverse_kk[stay][:, stay] - share_kg @ across_gk
        dropped.append(kept_k[go])
        kept_k = kept_k[stay]
    return torch.cat([kept_k, *reversed(dropped)])


def fit_repair(gram_ww: Tensor, down_wd: Tensor, width: int) -> Tensor:
    """What to add to the first `width` rows of `down`, so that they also give the others' part."""
    lost_wd = gram_ww[:width, width:] @ down_wd[width:].to(gram_ww.dtype)
    return torch.linalg.solve(_ridged(gram_ww)[:width, :width], lost_wd).float()


def _ridged(gram_ww: Tensor) -> Tensor:
    energy_w = gram_ww.diagonal()
    # The floor is for units that the sample never woke.
    return gram_ww + torch.diag(_RIDGE * energy_w + 1e-6 * energy_w.mean() + 1e-12)


def _grams(model: Transformer, batches: Sequence[Batch], progress: Progress) -> dict[str, Tensor]:
    """By block."""
    widest, device = model.config.widths[-1], model.embedding.tokens.device

    def record(gram_ww: Tensor, block: FeedForward, inputs: tuple[Tensor, ...]) -> None:
        x_bsd, _, real_bs, _ = inputs
        hidden_tw = block.shared.cut(widest).joined().hidden(x_bsd[real_bs])
        gram_ww.addmm_(hidden_tw.T, hidden_tw)

    grams, hooks = {}, []
    for name, block in model.named_modules():
        if isinstance(block, FeedForward):
            grams[name] = torch.zeros(widest, widest, device=device)
            hooks.append(block.register_forward_pre_hook(partial(record, grams[name])))
    for done, batch in enumerate(batches):
        progress.status("Calibrating", done / len(batches))
        batch = batch.to(device)
        run = Pass(widest, batch.direction_b)
        model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
    for hook in hooks:
        hook.remove()
    return grams

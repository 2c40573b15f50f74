"""Rounding a variant to four bits so that its errors cancel, after GPTQ (Frantar et al., 2022).

Inputs to a matrix are correlated, so the weights that are still to be rounded can make up for the
error of one that has been. The correlations come from text that the model writes itself.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from edward.progress import Progress
from edward_export.quantise.calibration_text import babble
from edward_export.quantise.rounding import INT4_GROUP, int4_levels, int4_scales
from edward_export.quantise.sensitivity import fragile, spared
from edward_export.targets.interception import Intercepting
from edward_export.variant.cut import Variant
from edward_runtime.text.vocabulary import Vocabulary

_SPAN = 512  # Inputs make up only for others of their span, which bounds time and memory.
_DAMPING = 0.2  # Of the mean energy. It keeps the weights from fitting the sample's accidents.


@dataclass(frozen=True)
class Int4Weights:
    rounded: dict[str, Tensor]
    """By name, with values that `to_int4` keeps, so that every target stores the same."""
    spared: frozenset[str]
    """The matrices that stay in int8."""

    def put_into(self, variant: Variant, cautious: bool) -> None:
        variant.spared = fragile(dict(variant.named_parameters())) if cautious else self.spared
        for name in self.rounded.keys() - variant.spared:
            variant.get_parameter(name).data = self.rounded[name]


@torch.no_grad()
def round_to_int4(variant: Variant, vocabulary: Vocabulary, progress: Progress) -> Int4Weights:
    progress.status("calibrating")
    with _recording(variant) as by_name:
        texts = babble(variant, vocabulary)
    rounded = {}
    for done, (name, grams) in enumerate(by_name.items()):
        progress.status("rounding", done / len(by_name))
        spans = variant.get_parameter(name).split(_SPAN, dim=1)
        rounded[name] = torch.cat(list(map(compensated, spans, grams)), dim=1)
    progress.status("finding the sensitive matrices")
    return Int4Weights(rounded, spared(variant, rounded, texts, vocabulary))


def compensated(weight_oi: Tensor, gram_ii: Tensor) -> Tensor:
    """The weight in whole levels. `gram_ii` sums the products of its inputs."""
    damping = _DAMPING * gram_ii.diagonal().mean() + 1e-12
    inverse_ii = torch.linalg.inv(gram_ii.double() + damping * torch.eye(len(gram_ii)))
    # Row i tells how the later inputs best make up for an error at input i.
    spread_ii = torch.linalg.cholesky(inverse_ii, upper=True)
    spread_ii = (spread_ii / spread_ii.diagonal()[:, None]).float()
    weight_io = weight_oi.T.clone(memory_format=torch.contiguous_format)
    for first in range(0, len(weight_io), INT4_GROUP):
        end = first + INT4_GROUP
        scale_o = int4_scales(weight_io[first:end].T)[:, 0]
        errors = []
        for at in range(first, end):
            rounded_o = int4_levels(weight_io[at], scale_o) * scale_o
            errors.append(weight_io[at] - rounded_o)
            weight_io[at + 1 : end].addr_(spread_ii[at, at + 1 : end], errors[-1], alpha=-1)
            weight_io[at] = rounded_o
        weight_io[end:].addmm_(spread_ii[first:end, end:].T, torch.stack(errors), alpha=-1)
    return weight_io.T


@contextmanager
def _recording(variant: Variant) -> Iterator[dict[str, list[Tensor]]]:
    """For each matrix and span, the sum of the products of its inputs within the block."""
    names = {id(weight): name for name, weight in variant.named_parameters()}
    grams: dict[str, list[Tensor]] = {}

    def record(x: Tensor, weight_oi: Tensor, bias_o: Tensor | None = None) -> Tensor:
        if variant.takes_int4(name := names[id(weight_oi)]):
            spans = x.flatten(0, -2).split(_SPAN, dim=1)
            if name not in grams:
                grams[name] = [torch.zeros(x_ti.shape[1], x_ti.shape[1]) for x_ti in spans]
            for gram_ii, x_ti in zip(grams[name], spans, strict=True):
                gram_ii.addmm_(x_ti.T, x_ti)
        return F.linear(x, weight_oi, bias_o)

    with Intercepting({F.linear: record}):
        yield grams

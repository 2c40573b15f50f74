"""Rounding to four bits so that the errors cancel: GPTQ (Frantar et al., 2022).

Inputs to a matrix are correlated, so the weights that are still to be rounded can make up for the
error of one that has been.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor

from edward.progress import Progress
from edward_export.quantise.rounding import INT4_GROUP, Quantised, int4_levels, int4_scales
from edward_export.targets.interception import Intercepting

_SPAN = 512  # Inputs make up only for others of their span, which bounds time and memory.
_DAMPING = 0.2  # Of the mean energy. It keeps the weights from fitting the sample's accidents.


Hessians = Mapping[str, list[Tensor]]
"""For each span of each matrix, the sums of the products of its inputs."""


@contextmanager
def recording(matrices: Mapping[str, Tensor]) -> Iterator[Hessians]:
    """Of what is multiplied within the block. A matrix that is only looked up keeps zeros."""
    by_identity = {
        id(weight_oi): [torch.zeros(2 * [span.shape[1]]) for span in weight_oi.split(_SPAN, dim=1)]
        for weight_oi in matrices.values()
    }

    def record(x: Tensor, weight_oi: Tensor, bias_o: Tensor | None = None) -> Tensor:
        spans = x.flatten(0, -2).split(_SPAN, dim=1)
        for hessian_ii, x_ti in zip(by_identity.get(id(weight_oi), ()), spans, strict=False):
            hessian_ii.addmm_(x_ti.T, x_ti)
        return F.linear(x, weight_oi, bias_o)

    with Intercepting({F.linear: record}):
        yield {name: by_identity[id(weight_oi)] for name, weight_oi in matrices.items()}


def round_with_gptq(
    matrices: Mapping[str, Tensor], hessians: Hessians, progress: Progress
) -> dict[str, Quantised]:
    rounded = {}
    for done, (name, weight_oi) in enumerate(matrices.items()):
        progress.status("rounding", done / len(matrices))
        spans = list(map(gptq, weight_oi.split(_SPAN, dim=1), hessians[name]))
        level_oi = torch.cat([span.level_oi for span in spans], dim=1)
        rounded[name] = Quantised(level_oi, torch.cat([span.scale_og for span in spans], dim=1), 4)
    return rounded


def gptq(weight_oi: Tensor, hessian_ii: Tensor) -> Quantised:
    """`hessian_ii` sums the products of the matrix's inputs."""
    damping = _DAMPING * hessian_ii.diagonal().mean() + 1e-12
    inverse_ii = torch.linalg.inv(hessian_ii.double() + damping * torch.eye(len(hessian_ii)))
    # Row i tells how the later inputs best make up for an error at input i.
    spread_ii = torch.linalg.cholesky(inverse_ii, upper=True)
    spread_ii = (spread_ii / spread_ii.diagonal()[:, None]).float()
    weight_io = weight_oi.T.clone(memory_format=torch.contiguous_format)
    level_io, scales = torch.empty_like(weight_io, dtype=torch.int8), []
    for first in range(0, len(weight_io), INT4_GROUP):
        end = first + INT4_GROUP
        scales.append(scale_o := int4_scales(weight_io[first:end].T)[:, 0])
        for at in range(first, end):
            level_io[at] = int4_levels(weight_io[at], scale_o)
            error_o = weight_io[at].sub_(level_io[at] * scale_o)
            weight_io[at + 1 : end].addr_(spread_ii[at, at + 1 : end], error_o, alpha=-1)
        weight_io[end:].addmm_(spread_ii[first:end, end:].T, weight_io[first:end], alpha=-1)
    return Quantised(level_io.T.contiguous(), torch.stack(scales, dim=1), 4)

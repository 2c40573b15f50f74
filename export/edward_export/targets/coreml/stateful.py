"""The step with its past in buffers, which the converter turns into Core ML state."""

import torch
import torch.nn.functional as F
from msgspec.structs import replace
from torch import Tensor, nn

from edward_export.targets.unbatched import Step, examples
from edward_export.variant.cut import Variant

_ALIGNMENT = 32  # The Neural Engine refuses a state whose last dimension is no multiple of this.


class StatefulStep(nn.Module):
    def __init__(self, variant: Variant, slots: int) -> None:
        super().__init__()
        self.step = Step(variant)
        self.inputs = tuple(port for port in self.step.inputs if "past" not in port.shape)
        self.outputs = self.step.outputs[:1]
        pasts = [port for port in self.step.inputs if "past" in port.shape]
        self.first_past = self.step.inputs.index(pasts[0])
        self.head_size = int(pasts[0].shape[-1])
        self.padding = -self.head_size % _ALIGNMENT
        self.states = tuple(
            replace(port, shape=(*port.shape[:-1], self.head_size + self.padding)) for port in pasts
        )
        for port, zeros in zip(self.states, examples(self.states, {"past": slots}), strict=True):
            self.register_buffer(port.name, zeros)

    def forward(self, token_1: Tensor, position_1: Tensor, *others: Tensor) -> Tensor:
        states = [self.get_buffer(port.name) for port in self.states]
        pasts = [state[..., : self.head_size] for state in states]
        inputs = [token_1, position_1, *others]
        inputs[self.first_past : self.first_past] = pasts
        logits_1v, *added = self.step(*inputs)
        # A blend, since writing at an index known only at run time would need a scatter.
        slot_p = torch.arange(states[0].shape[2], dtype=position_1.dtype)
        here_p1 = (slot_p == position_1).float()[:, None]
        elsewhere_p1 = 1 - here_p1
        for state, new in zip(states, added, strict=True):
            state.copy_(state * elsewhere_p1 + F.pad(new, (0, self.padding)) * here_p1)
        return logits_1v

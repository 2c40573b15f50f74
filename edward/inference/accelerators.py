"""Choosing where PyTorch runs."""

import torch

from edward_runtime.errors import EdwardError


def choose_device(name: str = "auto") -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    available = [device for device, there in present.items() if there]
    if name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise EdwardError(
            f"device {name!r} is not available here.\nChoose auto or {' or '.join(available)}."
        )
    return torch.device(name)

"""What computes an update's gradients: plain PyTorch, DDP, CUDA graphs or XLA."""

import os

import torch

from edward.inference.accelerators import choose_device
from edward.train.settings.config import TrainConfig
from edward.train.strategies.cuda_graphs import CudaGraphs
from edward.train.strategies.distributed import Distributed
from edward.train.strategies.eager import Strategy
from edward.train.strategies.processes import Processes
from edward.train.strategies.xla import Xla, xla_device
from edward_runtime.errors import EdwardError


def training_device(name: str, processes: Processes) -> torch.device:
    """Under torchrun, each process has the CPU or a GPU of its own."""
    if not processes.launched:
        return xla_device() if name == "xla" else choose_device(name)
    if name in ("xla", "mps"):
        raise EdwardError(
            f"with `device={name!r}`, one process drives the whole device.\n"
            "Start edward train without torchrun."
        )
    if choose_device(name).type != "cuda":
        return torch.device("cpu")
    index, gpus = int(os.environ.get("LOCAL_RANK", processes.rank)), torch.cuda.device_count()
    if index >= gpus:
        raise EdwardError(
            f"torchrun started more processes than this machine has GPUs, which is {gpus}.\n"
            f"Give it --nproc-per-node {gpus}, or train with `device='cpu'`."
        )
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def strategy_for(device: torch.device, config: TrainConfig, processes: Processes) -> type[Strategy]:
    if processes.launched:
        return Distributed
    if device.type == "xla":
        return Xla
    return CudaGraphs if config.cuda_graphs and device.type == "cuda" else Strategy

"""What ψ is meant to keep at 1: `bench/scripts/width_norms.py CHECKPOINT CORPUS`."""

import sys
from dataclasses import replace
from functools import partial
from itertools import islice

import torch
from torch import Tensor

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument
from edward.cli.tables import table
from edward.data.read.corpus import SamplePair, open_corpus
from edward.evaluate.routing import expert_use, mixtures
from edward.model.experts import MixtureOfExperts, Pass
from edward.store.checkpoint import load_checkpoint

_PAIRS = 300


class WidthNorms(Command):
    """Each block's routed output at each width, over the widest's on the same input."""

    checkpoint: str = argument("CHECKPOINT", "such as starter")
    corpus: str = argument("CORPUS", "such as $EDWARD_DATA/tatoeba/de-en")

    def run(self, console: Console) -> Outcome:
        checkpoint = load_checkpoint(self.checkpoint)
        widths, direction = checkpoint.model.config.widths, checkpoint.directions[0]
        pairs = islice(open_corpus(self.corpus).pairs("valid", direction), _PAIRS)
        energies: dict[str, Tensor] = {}

        def record(
            layer: str, block: MixtureOfExperts, inputs: tuple[Tensor, Tensor, Tensor, Pass]
        ) -> None:
            runs = (replace(inputs[3], width=width, routings=[]) for width in widths)
            each = [block.routed_sum(*inputs[:3], run).square().sum() for run in runs]
            energies[layer] = energies.get(layer, 0) + torch.stack(each)

        for layer, block in mixtures(checkpoint.model).items():
            block.register_forward_pre_hook(partial(record, layer))
        expert_use(checkpoint, [SamplePair(direction, *pair) for pair in pairs], widths[-1])
        rows = [
            [layer, *(f"{ratio:.2f}" for ratio in (energy_w / energy_w[-1]).sqrt())]
            for layer, energy_w in energies.items()
        ]
        return Outcome(rows, table(["Layer", *map(str, widths)], rows, 1))


if __name__ == "__main__":
    sys.exit(main(None, "width_norms.py", [WidthNorms]))

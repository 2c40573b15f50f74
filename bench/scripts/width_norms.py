"""What ψ is meant to keep at 1: `bench/scripts/width_norms.py CHECKPOINT CORPUS`."""

import sys
from itertools import islice

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument
from edward.cli.tables import table
from edward.data.read.corpus import SamplePair, open_corpus
from edward.evaluate.routing import routed_energies
from edward.inference.dials import AS_TRAINED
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
        sample = [SamplePair(direction, *pair) for pair in pairs]
        ways = [(width, AS_TRAINED) for width in widths]
        energies = routed_energies(checkpoint, sample, widths[-1], AS_TRAINED, ways)
        rows = [
            [layer, *(f"{ratio:.2f}" for ratio in (energy_w / energy_w[-1]).sqrt())]
            for layer, energy_w in energies.items()
        ]
        return Outcome(rows, table(["Layer", *map(str, widths)], rows, 1))


if __name__ == "__main__":
    sys.exit(main(None, "width_norms.py", [WidthNorms]))

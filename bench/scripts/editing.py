"""What an edit costs: `bench/scripts/editing.py BUNDLE CORPUS DIRECTION`."""

import sys
from time import process_time

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument
from edward.cli.tables import table
from edward.data.read.corpus import open_corpus
from edward_runtime import Translator

_HEADER = ("Text", "CPU ms an edit")
_UNCHANGED, _EDITS = 19, 10


class Editing(Command):
    """Translate twenty sentences again and again, each time with another as the last."""

    bundle: str = argument("BUNDLE", "a bundle's folder")
    corpus: str = argument("CORPUS", "such as $EDWARD_DATA/wmt")
    direction: str = argument("DIRECTION", "such as en-de")

    def run(self, console: Console) -> Outcome:
        sources = [source for source, _ in open_corpus(self.corpus).pairs("test", self.direction)]
        opening = " ".join(sources[:_UNCHANGED]) + " "
        cached, uncached = (Translator.load(self.bundle, cache=on) for on in (True, False))
        ways = {
            "twenty sentences, `cache=False`": (uncached, opening),
            "twenty sentences": (cached, opening),
            "the last alone": (uncached, ""),
        }
        seconds = dict.fromkeys(ways, 0.0)
        for edit, last in enumerate(sources[_UNCHANGED:][: _EDITS + 1]):
            for name, (translator, before) in ways.items():
                began = process_time()
                translator.translate(before + last, self.direction)
                seconds[name] += process_time() - began if edit else 0  # The first is no edit.
        rows = [[name, 1000 * total / _EDITS] for name, total in seconds.items()]
        return Outcome(rows, table(_HEADER, rows, 1, markdown=True))


if __name__ == "__main__":
    sys.exit(main(None, "editing.py", [Editing]))

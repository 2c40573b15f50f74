"""What capitals and paragraphs cost a model: `bench/scripts/text_handling.py MODEL CORPUS`."""

import sys
from collections.abc import Iterator, Sequence

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument, option
from edward.cli.tables import table
from edward.data.read.corpus import Pair, open_corpus, shared_directions
from edward.evaluate.metrics import bleu
from edward.inference.opened_model import open_model
from edward_runtime.translator import Translator

_HEADER = ("Direction", "Input", "Usual input", "This input", "Lost", "This input, `--raw`")
_SENTENCES_A_LINE = 5


def measure(
    translator: Translator, pairs: Sequence[Pair], direction: str
) -> Iterator[list[object]]:
    """A row of BLEU scores, all without case, for each kind of input."""
    sources, references = [source for source, _ in pairs], [target for _, target in pairs]
    usual = translator.translate_batch(sources, direction)

    def row(name: str, lines: list[str], before: list[str], wanted: list[str]) -> list[object]:
        handled, raw = (
            bleu(_folded(translator.translate_batch(lines, direction, raw=raw)), wanted, direction)
            for raw in (False, True)
        )
        expected = bleu(before, wanted, direction)
        return [direction, name, expected, handled, expected - handled, raw]

    usual, references = _folded(usual), _folded(references)
    yield row("in capitals", [source.upper() for source in sources], usual, references)
    # Joining lines changes BLEU by itself, so the usual translations are joined too.
    yield row("five sentences a line", _joined(sources), _joined(usual), _joined(references))


def _folded(lines: Sequence[str]) -> list[str]:
    return [line.casefold() for line in lines]


def _joined(lines: Sequence[str]) -> list[str]:
    starts = range(0, len(lines), _SENTENCES_A_LINE)
    return [" ".join(lines[start : start + _SENTENCES_A_LINE]) for start in starts]


class TextHandling(Command):
    """Score a model on text in capitals, and on several sentences a line."""

    model: str = argument("MODEL", "a bundle, a checkpoint or 'starter'")
    corpus: str = argument("CORPUS", "such as $EDWARD_DATA/tatoeba/de-en")
    split: str = option("--split NAME", "the one to score", default="test")

    def run(self, console: Console) -> Outcome:
        corpus, opened = open_corpus(self.corpus), open_model(self.model, None, "cpu", console)
        translator = opened.translator(opened.widths[-1])
        rows = [
            row
            for direction in shared_directions(corpus, opened.directions)
            for row in measure(translator, list(corpus.pairs(self.split, direction)), direction)
        ]
        return Outcome(rows, table(_HEADER, rows, 2, markdown=True))


if __name__ == "__main__":
    sys.exit(main(None, "text_handling.py", [TextHandling]))

"""What capitals and paragraphs cost a model: `python -m edward_bench.text_handling MODEL`."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from tabulate import tabulate

from edward.data.read.corpus import Pair, open_corpus, shared_directions
from edward.evaluate.metrics import bleu
from edward.inference.opened_model import open_model
from edward.progress import SILENT
from edward_runtime.errors import EdwardError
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


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a bundle, a checkpoint or 'starter'")
    parser.add_argument("--corpus", type=Path, help="default: tatoeba/de-en under $EDWARD_DATA")
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args(argv)
    if not arguments.corpus and not os.environ.get("EDWARD_DATA"):
        parser.error("give --corpus, or set EDWARD_DATA")
    try:
        corpus = open_corpus(arguments.corpus or Path(os.environ["EDWARD_DATA"], "tatoeba/de-en"))
        opened = open_model(arguments.model, None, "cpu", SILENT)
        translator = opened.translator(opened.widths[-1])
        rows = [
            row
            for direction in shared_directions(corpus, opened.directions)
            for row in measure(
                translator, list(corpus.pairs(arguments.split, direction)), direction
            )
        ]
    except EdwardError as error:
        parser.exit(2, f"error: {error}\n")
    sys.stdout.write(tabulate(rows, _HEADER, "github", floatfmt=".1f") + "\n")


if __name__ == "__main__":
    main()

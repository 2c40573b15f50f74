"""What a confidence says: `bench/scripts/confidence.py BUNDLE CORPUS DIRECTION`."""

import sys
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from statistics import correlation, median
from typing import NamedTuple

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument
from edward.cli.tables import table
from edward.data.read.corpus import Pair, open_corpus
from edward.evaluate.metrics import chrf
from edward_runtime import Translator

_HEADER = ("Lines", "Count", "Median confidence", "Under 0.3, %", "chrF")
_LOW, _OTHER_LANGUAGE_LINES = 0.3, 100


class Line(NamedTuple):
    confidence: float
    """That of its least sure sentence."""
    source: str
    translation: str
    reference: str

    @property
    def is_left(self) -> bool:
        """Whether it is nearer to its source than to its reference, and near."""
        nearness = chrf([self.translation], [self.source])
        return nearness > max(chrf([self.translation], [self.reference]), 70)


def translated(translator: Translator, pairs: Sequence[Pair], direction: str) -> list[Line]:
    # Paragraphs are batched as lines are, and are never joined.
    details = translator.translate_detailed("\n\n".join(s for s, _ in pairs), direction)
    outputs, least = details.text.split("\n\n"), [1.0] * len(pairs)
    for sentence in details.sentences:
        number = details.text.count("\n\n", 0, sentence.target[0])
        least[number] = min(least[number], sentence.confidence)
    return [Line(c, s, t, r) for c, t, (s, r) in zip(least, outputs, pairs, strict=True)]


def row(name: str, lines: Sequence[Line]) -> list[object]:
    confidences, _, translations, references = zip(*lines, strict=True)
    low = 100 * sum(confidence < _LOW for confidence in confidences) / len(lines)
    return [name, len(lines), median(confidences), low, chrf(translations, references)]


def ranks(values: Sequence[float]) -> Sequence[float]:
    ordered = sorted(values)
    return [bisect_left(ordered, each) + bisect_right(ordered, each) for each in values]


class Confidence(Command):
    """Set the confidence of a test split's translations beside their chrF."""

    bundle: str = argument("BUNDLE", "a bundle's folder")
    corpus: str = argument("CORPUS", "such as $EDWARD_DATA/ntrex")
    direction: str = argument("DIRECTION", "such as en-de")

    def run(self, console: Console) -> Outcome:
        pairs = list(open_corpus(self.corpus).pairs("test", self.direction))
        translator = Translator.load(self.bundle, cache=False)
        lines = sorted(translated(translator, pairs, self.direction))
        mistaken = [
            (target, target) for _, target in pairs[:: -(-len(pairs) // _OTHER_LANGUAGE_LINES)]
        ]
        groups = {
            **{
                f"fifth {n + 1}": lines[n * len(lines) // 5 : (n + 1) * len(lines) // 5]
                for n in range(5)
            },
            "left in the source language": [line for line in lines if line.is_left],
            "all others": [line for line in lines if not line.is_left],
            "given in the target language": translated(translator, mistaken, self.direction),
        }
        rows = [row(name, group) for name, group in groups.items() if group]
        scores = [chrf([line.translation], [line.reference]) for line in lines]
        spearman = correlation(ranks([line.confidence for line in lines]), ranks(scores))
        text = f"{table(_HEADER, rows, 2, markdown=True)}\n\nSpearman with chrF: {spearman:.2f}"
        return Outcome({"rows": rows, "spearman": spearman}, text)


if __name__ == "__main__":
    sys.exit(main(None, "confidence.py", [Confidence]))

"""What inline tags cost, and where they land: `bench/scripts/tags.py BUNDLE CORPUS DIRECTION`."""

import re
import sys
from collections.abc import Sequence
from html import escape, unescape
from pathlib import Path
from random import Random
from time import process_time

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument, option
from edward.cli.tables import table
from edward.data.read.corpus import open_corpus
from edward.evaluate.metrics import bleu, chrf
from edward_runtime import Translator
from edward_runtime.text.line import Range

_HEADER = ("Input", "chrF", "BLEU", "CPU ms a sentence", "Exact, %", "Overlapping, %", "Labels")
_TAGS = (('<a href="/">', "</a>"), ("<b>", "</b>"))
_WORD, _TAG = re.compile(r"\w+(?:[-'’.,]\w+)*"), re.compile('<a href="/">|</a>|</?b>')
_STRIDE = 19  # Neighbouring sentences are from one article.


def chosen(sentence: str) -> list[Range]:
    """At random, two or three words for a link and another for bold; none if it is too short."""
    random, words = Random(sentence), list(_WORD.finditer(sentence))
    long = [at for at, word in enumerate(words) if len(word[0]) > 3]
    runs = (words[first : last + 1] for last in long for first in range(max(last - 2, 0), last))
    links = [
        (run[0].start(), run[-1].end())
        for run in runs
        if sentence[run[0].start() : run[-1].end()] == " ".join(word[0] for word in run)
    ]
    start, end = random.choice(links) if links else (0, len(sentence))
    free = [words[at].span() for at in long if not start <= words[at].start() < end]
    return [(start, end), random.choice(free)] if free else []


def tagged(sentence: str, ranges: Sequence[Range]) -> str:
    cells = [escape(letter, quote=False) for letter in sentence]
    for (start, end), (opening, closing) in zip(ranges, _TAGS, strict=True):
        cells[start] = opening + cells[start]
        cells[end - 1] += closing
    return "".join(cells)


def by_position(source: str, translation: str) -> str:
    """Each tag at the same share of the way, which is what can be done without a model."""
    words, scale = list(_WORD.finditer(translation)), len(translation) / len(source)
    ranges = []
    for start, end in chosen(source):
        first = min((abs(word.start() - start * scale), word.start()) for word in words)[1]
        ends = ((abs(word.end() - end * scale), word.end()) for word in words if word.end() > first)
        ranges.append((first, min(ends)[1]))
    return tagged(translation, ranges)


def bare(page: str) -> str:
    return unescape(_TAG.sub("", page))


def landings(pages: Sequence[str], labels: Sequence[Sequence[str]]) -> Sequence[object]:
    """A label counts only if the translation has its words."""
    exact, overlapping, count = 0, 0, 0
    for page, row in zip(pages, labels, strict=False):
        for (opening, closing), label in zip(_TAGS, row, strict=True):
            if rights := [each for each in label.split("|") if each != "-" and each in bare(page)]:
                found = bare(page.partition(opening)[2].partition(closing)[0])
                exact += found in rights
                overlapping += bool(set(found.split()) & set(" ".join(rights).split()))
                count += 1
    return [100 * exact / count, 100 * overlapping / count, count] if count else [""] * 3


class Tags(Command):
    """Translate test sentences bare, and with a link and a bold word in each."""

    bundle: str = argument("BUNDLE", "a bundle's folder")
    corpus: str = argument("CORPUS", "such as $EDWARD_DATA/wmt")
    direction: str = argument("DIRECTION", "such as en-de")
    count: int = option("--count N", "how many sentences", int, default=150)
    labels: str = option("--labels FILE", "bench/scripts/tags.tsv, for t5-small on newstest2014")

    def run(self, console: Console) -> Outcome:
        every = list(open_corpus(self.corpus).pairs("test", self.direction))
        spread = (pair for first in range(_STRIDE) for pair in every[first::_STRIDE])
        pairs = [pair for pair in spread if chosen(pair[0])][: self.count]
        sources, references = [source for source, _ in pairs], [target for _, target in pairs]
        lines = Path(self.labels).read_text("utf-8").splitlines() if self.labels else []
        labels = [line.split("\t") for line in lines if not line.startswith("#")]
        translator, rows = Translator.load(self.bundle, cache=False), []
        pages = [tagged(source, chosen(source)) for source in sources]
        for name, texts, format in [
            ("bare; tags by position", sources, "text"),
            ("tags, as `text`", pages, "text"),
            ("tags, as `html`", pages, "html"),
        ]:
            began = process_time()
            outputs = translator.translate_batch(texts, self.direction, format=format)
            cost = 1000 * (process_time() - began) / len(texts)
            if texts is sources:
                outputs = list(map(by_position, sources, outputs))
            words = list(map(bare, outputs))
            scores = chrf(words, references), bleu(words, references, self.direction)
            rows.append([name, *scores, cost, *landings(outputs, labels)])
        return Outcome(rows, table(_HEADER, rows, 1, markdown=True))


if __name__ == "__main__":
    sys.exit(main(None, "tags.py", [Tags]))

"""Single sentences with their scores, which show what a corpus's score hides."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest, nsmallest
from pathlib import Path

import msgspec

from edward.data.read.files import File
from edward.evaluate import metrics
from edward_runtime.errors import EdwardError

_SHOWN = 10


@dataclass(frozen=True)
class Rival:
    """What another system made of the same source."""

    model: str
    translation: str
    chrf: float


@dataclass(frozen=True, kw_only=True)
class Sentence:
    source: str
    reference: str
    translation: str
    chrf: float
    baseline: Rival | None = None


@dataclass(frozen=True, kw_only=True)
class ScoredLine(Sentence):
    """A line of `evaluate`'s output."""

    bleu: float
    ter: float
    corpus: str
    direction: str
    model: str
    width: int | None


def worst(sentences: Iterable[Sentence]) -> tuple[Sentence, ...]:
    return tuple(nsmallest(_SHOWN, _distinct(sentences), key=lambda sentence: sentence.chrf))


def most_different(sentences: Iterable[Sentence]) -> tuple[Sentence, ...]:
    """By how far their scores are from the baseline's, either way."""

    def gap(sentence: Sentence) -> float:
        return abs(sentence.chrf - sentence.baseline.chrf) if sentence.baseline else 0.0

    return tuple(nlargest(_SHOWN, filter(gap, _distinct(sentences)), key=gap))


def scored_lines(
    sentences: Sequence[Sentence], corpus: str, direction: str, model: str, width: int | None
) -> Iterator[bytes]:
    bleu, ter = metrics.bleu_for(direction, by_sentence=True), metrics.ter_for(direction)
    for sentence in sentences:
        texts = sentence.translation, [sentence.reference]
        line = ScoredLine(
            **vars(sentence),
            bleu=bleu.sentence_score(*texts).score,
            ter=ter.sentence_score(*texts).score,
            corpus=corpus,
            direction=direction,
            model=model,
            width=width,
        )
        yield msgspec.json.encode(vars(line)) + b"\n"


def read_scored_lines(path: Path) -> Iterator[ScoredLine]:
    decoder = msgspec.json.Decoder(ScoredLine)
    for number, line in enumerate(File(path).lines(), start=1):
        try:
            yield from [decoder.decode(line)] if line.strip() else ()
        except (msgspec.DecodeError, RecursionError) as error:
            raise EdwardError(
                f"line {number:,} of {path} is no scored translation: {error}.\n"
                "Give a file that `evaluate(output='FILE.jsonl')` wrote."
            ) from error


def _distinct(sentences: Iterable[Sentence]) -> Iterable[Sentence]:
    """Each source once, and none without a reference to judge by."""
    return {one.source: one for one in sentences if one.reference.strip()}.values()

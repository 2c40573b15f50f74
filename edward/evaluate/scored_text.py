"""Which of a corpus's pairs are scored."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from edward.data.prepare.overlap import TrainedPairs
from edward.data.read.corpus import Corpus, Pair, SamplePair
from edward.data.read.dropped import Dropped
from edward.progress import SILENT, Progress
from edward_runtime.errors import EdwardError

_TRAINING_SHARE = 0.4  # A file of which more was trained on is no test set.


@dataclass(frozen=True)
class ScoredText:
    corpus: Corpus
    direction: str
    pairs: list[SamplePair]
    places: list[int]
    """Of `pairs`, among the `total` that the corpus has."""
    total: int
    trained_on: int
    overlap_known: bool

    @property
    def part(self) -> str:
        return "test" if _has_splits(self.corpus) else "held-out" if self.trained_on else "whole"

    @property
    def references(self) -> list[str]:
        return [pair.target for pair in self.pairs]


def scored_text(
    corpus: Corpus,
    direction: str,
    limit: int | None,
    records: Sequence[TrainedPairs],
    progress: Progress,
) -> ScoredText:
    text, left_out = _untrained(corpus, direction, limit, records), ""
    may_be_training = not (_has_splits(corpus) or corpus.named_as)
    is_training = may_be_training and text.trained_on > _TRAINING_SHARE * text.total
    # Otherwise all that training dropped would be scored, beside the tenth that it held out.
    if is_training and (faulty := _faulty(corpus, direction)):
        text = _untrained(corpus, direction, limit, records, faulty)
        left_out = ", and those that cleaning drops"
    if text.trained_on and not text.pairs:
        raise EdwardError(
            f"all {text.trained_on:,} {direction} pairs of {corpus.name} were trained on, so their "
            "scores would mean nothing.\nGive other pairs."
        )
    if not text.pairs:
        raise EdwardError(f"{corpus.name} has no sentences to score.\nCheck its files.")
    if text.trained_on:
        progress.note(
            f"{corpus.name}, {direction}: scoring {len(text.pairs):,} pairs, and leaving out "
            f"{text.trained_on:,} that were trained on{left_out}."
        )
    return text


def _untrained(
    corpus: Corpus,
    direction: str,
    limit: int | None,
    records: Sequence[TrainedPairs],
    faulty: Container[Pair] = (),
) -> ScoredText:
    pairs, places, trained_on, total = list[SamplePair](), list[int](), 0, 0
    # Read to the end even under a limit, or a misaligned corpus would pass unnoticed.
    for pair in corpus.pairs("test" if _has_splits(corpus) else "train", direction):
        if any(pair in record.pairs for record in records):
            trained_on += 1
        elif pair not in faulty and (limit is None or len(pairs) < limit):
            pairs.append(SamplePair(direction, *pair))
            places.append(total)
        total += 1
    overlap_known = all(record.is_complete for record in records)
    return ScoredText(corpus, direction, pairs, places, total, trained_on, overlap_known)


def _faulty(corpus: Corpus, direction: str) -> set[Pair]:
    from edward.data.prepare.cleaning import CleanConfig, cleaned  # Brings in the detector.

    faulty = set[Pair]()

    class Collected(Dropped):
        def add(self, reason: str, pair: Pair) -> None:
            faulty.add(pair)

    good = cleaned(corpus, CleanConfig(shifted=False, swapped=False), SILENT)
    for _ in good.pairs("train", direction, Collected()):
        pass
    return faulty


def _has_splits(corpus: Corpus) -> bool:
    return corpus.has("test") or corpus.has("valid")

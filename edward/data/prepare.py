"""From corpora to what a training run consumes."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from edward.data.corpus import Corpus, Pair, SamplePair, shared_directions
from edward.data.tokenized import Task, TokenizedPairs, TrainingSet
from edward.progress import Progress
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError
from edward_runtime.vocabulary import Vocabulary


@dataclass(frozen=True)
class TrainingText:
    """Corpora, read in the directions to train."""

    corpora: Sequence[Corpus]
    directions: Sequence[str]

    def __post_init__(self) -> None:
        for direction in self.directions:
            languages_of(direction)
            if not any(direction in corpus.directions for corpus in self.corpora):
                shared_directions(self.corpora[0], [direction])
        for corpus in self.corpora:
            shared_directions(corpus, self.directions)

    def fingerprint(self) -> str:
        """Changes with the text, not with where or how it is stored. Reads every file through."""
        digest = hashlib.sha256()
        for split in ("train", "valid"):
            for direction in self._one_way():
                digest.update(f"{split} {direction}".encode())
                for pair in self._pairs(split, direction):
                    digest.update(repr(pair).encode())
        return digest.hexdigest()

    def sentences(self) -> Iterator[str]:
        for direction in self._one_way():
            for pair in self._pairs("train", direction):
                yield from pair

    def validation_sample(self, size: int) -> list[SamplePair]:
        """Up to `size` pairs for each direction, in equal parts from the corpora that have it."""
        sample: list[SamplePair] = []
        for direction in self.directions:
            corpora = [corpus for corpus in self.corpora if direction in corpus.directions]
            before = len(sample)
            for corpus in corpora:
                pairs = corpus.training_pairs("valid", direction)
                usable = (pair for pair in pairs if all(side.strip() for side in pair))
                part = islice(usable, -(-size // len(corpora)))
                sample += [SamplePair(direction, *pair) for pair in part]
            if len(sample) == before:
                raise EdwardError(
                    f"{corpora[0].name} has no {direction} pairs to validate on.\n"
                    "Give it a valid split, or enough pairs to hold some out."
                )
        return sample

    def tokenize(
        self, vocabulary: Vocabulary, known: Sequence[str], max_length: int, progress: Progress
    ) -> TrainingSet:
        """The cleaned examples, each with its direction's index in `known`."""
        tasks = []
        for one_way in self._one_way():
            held_out = set(self._pairs("valid", one_way))
            pairs = TokenizedPairs(self._pairs("train", one_way), vocabulary, max_length, held_out)
            dropped = ", ".join(f"{count:,} {why}" for why, count in pairs.dropped.items())
            summary = f"{len(pairs):,} {one_way} pairs to train on; dropped: {dropped or 'none'}."
            if not len(pairs):
                raise EdwardError(f"{summary}\nCheck the corpus, or raise model.max_length.")
            progress.note(summary)
            tasks += [
                Task(pairs, direction != one_way, known.index(direction))
                for direction in self.directions
                if _in_order(direction) == one_way
            ]
        return TrainingSet(tasks)

    def _one_way(self) -> list[str]:
        return sorted({_in_order(direction) for direction in self.directions})

    def _pairs(self, split: str, direction: str) -> Iterator[Pair]:
        for corpus in self.corpora:
            if direction in corpus.directions:
                yield from corpus.training_pairs(split, direction)


def _in_order(direction: str) -> str:
    return "-".join(sorted(languages_of(direction)))

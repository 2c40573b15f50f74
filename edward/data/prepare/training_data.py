"""From corpora to what a training run consumes."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from edward.data.prepare.cleaning import Cleaner, describe_dropped
from edward.data.prepare.tokenized import Task, TokenizedPairs, TrainingSet
from edward.data.read.corpus import Corpus, Pair, SamplePair, shared_directions
from edward.progress import Progress
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError
from edward_runtime.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class TrainingText:
    """Corpora, read in the directions to train."""

    corpora: Sequence[Corpus]
    directions: Sequence[str]
    mirrored: bool = True
    """Whether a direction's examples are those of its reverse, swapped, and can share a copy."""

    def __post_init__(self) -> None:
        for direction in self.directions:
            languages_of(direction)
            if not any(corpus.gives(direction) for corpus in self.corpora):
                shared_directions(self.corpora[0], [direction])
        for corpus in self.corpora:
            shared_directions(corpus, self.directions)

    def fingerprint(self) -> str:
        """Changes with the text, not with where or how it is stored. Reads every file through."""
        digest = hashlib.sha256()
        for split in ("train", "valid"):
            for direction in self._one_way():
                digest.update(f"{split} {direction}".encode())
                for pair in self.pairs(split, direction):
                    digest.update(repr(pair).encode())
        return digest.hexdigest()

    def sentences(self) -> Iterator[str]:
        for direction in self._one_way():
            for pair in self.pairs("train", direction):
                yield from pair

    def validation_sample(self, size: int) -> list[SamplePair]:
        """Up to `size` pairs for each direction, in equal parts from the corpora that have it."""
        sample: list[SamplePair] = []
        for direction in self.directions:
            corpora = [corpus for corpus in self.corpora if corpus.gives(direction)]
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
        for corpus in self.corpora:
            if not corpus.has("valid"):
                progress.note(f"{corpus.name} has no valid split, so a tenth of it is held out.")
            if corpus.is_for_scoring:
                progress.note(
                    f"{corpus.name} is named like a test set, so `evaluate` would score all of "
                    "it, also what is trained on. Rename it to score only the held-out part."
                )
        tasks = []
        for one_way in self._one_way():
            dropped = Counter[str]()
            cleaner = Cleaner(max_length, self.pairs("valid", one_way), dropped)
            pairs = TokenizedPairs(self.pairs("train", one_way, dropped), vocabulary, cleaner)
            reasons = describe_dropped(dropped)
            summary = f"{len(pairs):,} {one_way} pairs to train on; dropped: {reasons}."
            if not len(pairs):
                raise EdwardError(f"{summary}\nCheck the corpus, or raise model.max_length.")
            progress.note(summary)
            tasks += [
                Task(pairs, direction != one_way, known.index(direction))
                for direction in self.directions
                if self._reading(direction) == one_way
            ]
        return TrainingSet(tasks)

    def _one_way(self) -> list[str]:
        return sorted(set(map(self._reading, self.directions)))

    def _reading(self, direction: str) -> str:
        return "-".join(sorted(languages_of(direction))) if self.mirrored else direction

    def pairs(
        self, split: str, direction: str, dropped: Counter[str] | None = None
    ) -> Iterator[Pair]:
        for corpus in self.corpora:
            if corpus.gives(direction):
                yield from corpus.training_pairs(split, direction, dropped)

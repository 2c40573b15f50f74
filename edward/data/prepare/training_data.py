"""From corpora to what a training run consumes."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from edward.data.prepare.cleaning import ALL_RULES, CleanConfig, Cleaner, describe_dropped
from edward.data.prepare.overlap import HashedPairs, HeldOut
from edward.data.prepare.tokenized import Task, TokenizedPairs, TrainingSet
from edward.data.prepare.vocabulary import prefix_length
from edward.data.read.corpus import Corpus, Pair, SamplePair, shared_directions
from edward.data.read.dropped import Dropped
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
    is_distilled: bool = False
    reserved: Sequence[Pair] = ()
    """Validation pairs from elsewhere, which must not be trained on either."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """By a corpus's name, how often each of its pairs is drawn, if not once."""
    clean: CleanConfig = ALL_RULES

    def __post_init__(self) -> None:
        for direction in self.directions:
            languages_of(direction)
            if not any(corpus.gives(direction) for corpus in self.corpora):
                shared_directions(self.corpora[0], [direction])
        for corpus in self.corpora:
            shared_directions(corpus, self.directions)
            corpus.refuse_test_set()

    def fingerprint(self) -> str:
        """Changes with the text, not with where or how it is stored. Reads every file through."""
        digest = hashlib.sha256()
        for split in ("train", "valid"):
            for direction in self._one_way():
                digest.update(f"{split} {direction}".encode())
                for pair in self._unfiltered(split, direction):
                    digest.update(repr(pair).encode())
        return digest.hexdigest()

    def sentences(self, sides: Sequence[int] = (0, 1)) -> Iterator[str]:
        for direction in self._one_way():
            for pair in self.pairs("train", direction):
                yield from (pair[side] for side in sides)

    def sentences_in(self, language: str) -> Iterator[str]:
        for direction in self._one_way():
            if language in (sides := languages_of(direction)):
                yield from (pair[sides.index(language)] for pair in self.pairs("train", direction))

    def validation_sample(
        self, size: int, trained: HashedPairs | tuple[()] = ()
    ) -> list[SamplePair]:
        """Up to `size` pairs for each direction, in equal parts from the corpora that have it.

        None is among those that a model has been `trained` on before.
        """
        sample: list[SamplePair] = []
        for direction in self.directions:
            corpora = [corpus for corpus in self.corpora if corpus.gives(direction)]
            splits = [filter(_is_whole, one.training_pairs("valid", direction)) for one in corpora]
            valid = [chain([first], rest) for rest in splits if (first := next(rest, None))]
            if not valid:
                raise EdwardError(
                    f"{corpora[0].name} has no {direction} pairs to validate on.\n"
                    "Give it a valid split, or enough pairs to hold some out."
                )
            for pairs in valid:
                part = islice((p for p in pairs if p not in trained), -(-size // len(valid)))
                sample += [SamplePair(direction, *pair) for pair in part]
        return sample

    def tokenize(
        self, vocabulary: Vocabulary, known: Sequence[str], max_length: int, progress: Progress
    ) -> TrainingSet:
        """The cleaned examples, each with its direction's index in `known`."""
        for corpus in self.corpora:
            if not corpus.has("valid"):
                progress.note(f"{corpus.name} has no valid split, so a tenth of it is held out.")
        tasks = []
        for one_way in self._one_way():
            dropped = Dropped()
            cleaner = Cleaner(max_length - prefix_length(vocabulary), dropped, self.clean)
            parts = []
            # The heavier first, so that a pair which two corpora have gets the greater weight.
            for corpus in sorted(self.corpora, key=self._weight, reverse=True):
                text = self._unfiltered("train", one_way, dropped, [corpus])
                others = self._held_out.others(text, dropped)
                if pairs := TokenizedPairs(others, vocabulary, cleaner, self.is_distilled):
                    parts.append((pairs, self._weight(corpus)))
            size, reasons = sum(len(pairs) for pairs, _ in parts), describe_dropped(dropped)
            summary = f"{size:,} {one_way} pairs to train on; dropped: {reasons}."
            if not size:
                raise EdwardError(f"{summary}\nCheck the corpus, or raise model.max_length.")
            progress.note(summary)
            tasks += [
                Task(pairs, direction != one_way, known.index(direction), weight)
                for direction in self.directions
                for pairs, weight in parts
                if self._reading(direction) == one_way
            ]
        return TrainingSet(tasks)

    def _weight(self, corpus: Corpus) -> float:
        return self.weights.get(corpus.name, 1.0)

    def _one_way(self) -> list[str]:
        return sorted(set(map(self._reading, self.directions)))

    def _reading(self, direction: str) -> str:
        return "-".join(sorted(languages_of(direction))) if self.mirrored else direction

    def pairs(self, split: str, direction: str, dropped: Dropped | None = None) -> Iterator[Pair]:
        """The valid split, or the train split without any corpus's validation and test pairs."""
        dropped = Dropped() if dropped is None else dropped
        pairs = self._unfiltered(split, direction, dropped)
        return self._held_out.others(pairs, dropped) if split == "train" else pairs

    def held_out(self, by_sentence: bool) -> HeldOut:
        ways = self._one_way()
        validation = chain(self.reserved, *(self._unfiltered("valid", way) for way in ways))
        test = chain(*(corpus.test_pairs(way) for corpus in self.corpora for way in ways))
        return HeldOut(validation, test, by_sentence)

    @cached_property
    def _held_out(self) -> HeldOut:
        return self.held_out(self.is_distilled)

    def _unfiltered(
        self,
        split: str,
        direction: str,
        dropped: Dropped | None = None,
        only: Sequence[Corpus] = (),
    ) -> Iterator[Pair]:
        for corpus in only or self.corpora:
            if corpus.gives(direction):
                yield from corpus.training_pairs(split, direction, dropped)


def _is_whole(pair: Pair) -> bool:
    return all(map(str.strip, pair))

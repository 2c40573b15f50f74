"""Which pairs are not worth training on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import blake2b

from edward.data.prepare.faults import FAULTS, Rows
from edward.data.prepare.findings import remembered_faults
from edward.data.prepare.rules import ALL_RULES, FIRST_RULES, CleanConfig
from edward.data.read.corpus import Corpus, Pair, Split
from edward.data.read.dropped import Dropped
from edward.data.read.formats.aligned import AlignedFiles
from edward.progress import Progress

__all__ = ["ALL_RULES", "FIRST_RULES", "CleanConfig", "Cleaner", "cleaned"]

_IDEOGRAPH_OR_SYLLABLE = re.compile("[\u2e80-\ud7ff]")


def cleaned(corpus: Corpus, config: CleanConfig, progress: Progress) -> Corpus:
    """The same, but that its text to train on leaves out the pairs that have a fault.

    They are found at the first reading, which refuses a corpus that is shifted or swapped.
    """
    split = None if None in corpus.splits else "train"
    if split not in corpus.splits or config == FIRST_RULES:
        return corpus
    own = _CleanedSplit(corpus.name, corpus.splits[split], config, progress)
    return replace(corpus, splits={**corpus.splits, split: own})


class _CleanedSplit:
    def __init__(self, name: str, split: Split, config: CleanConfig, progress: Progress) -> None:
        self._name, self._split, self._config, self._progress = name, split, config, progress
        self.files, self.languages = split.files, split.languages
        self.language_pairs = split.language_pairs
        self._faults: dict[tuple[str, str], bytes] = {}

    def pairs(self, source: str, target: str, dropped: Dropped) -> Iterator[Pair]:
        faults = self._found(source, target)
        for pair, fault in zip(self._split.pairs(source, target, dropped), faults, strict=True):
            if reason := FAULTS[fault]:
                dropped.add(reason, pair)
            else:
                yield pair

    def _found(self, source: str, target: str) -> bytes:
        """In one order of the two languages, so that both directions lose the same pairs."""
        languages = min(source, target), max(source, target)

        def read() -> Iterator[Pair]:
            pairs = self._split.pairs(source, target, Dropped())
            return pairs if source < target else ((b, a) for a, b in pairs)

        if languages not in self._faults:
            unit = "line" if isinstance(self._split, AlignedFiles) else "pair"
            rows = Rows(self._name, languages, read, unit)
            self._faults[languages] = remembered_faults(rows, self._config, self._progress)
        return self._faults[languages]


class Cleaner:
    """Judges the pairs of one stream in order, and counts in `dropped` those that it rejects."""

    def __init__(self, max_length: int, dropped: Dropped, config: CleanConfig = ALL_RULES) -> None:
        self._max_length, self._dropped, self._config = max_length, dropped, config
        # Hashes by their first two bytes: about 10 bytes each, where a set would take 70.
        self._kept: dict[bytes, bytearray] = defaultdict(bytearray)

    def keeps(self, pair: Pair, lengths: Iterable[int]) -> bool:
        """`lengths` are those of its sides, in tokens."""
        key = blake2b(repr(pair).encode(), digest_size=10).digest()
        if fault := self._fault(key, *sorted(lengths)):
            self._dropped.add(fault, pair)
        elif self._config.duplicate:
            self._kept[key[:2]] += key[2:]
        return not fault

    def _fault(self, key: bytes, shorter: int, longer: int) -> str | None:
        if shorter == 0:
            return "empty"
        if longer >= self._max_length:
            return "overlong"
        if self._config.unequal and longer > 3 * shorter + 10:  # "No." may well take six words.
            return "unequal"
        return "duplicate" if key[2:] in self._kept[key[:2]] else None


def estimate_tokens(text: str) -> int:
    """For want of a vocabulary: a token for four letters, and at least one for each word."""
    letters = len(text.strip()) + 3 * len(_IDEOGRAPH_OR_SYLLABLE.findall(text))
    return max(-(-letters // 4), len(text.split()))


def describe_dropped(dropped: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {why}" for why, count in dropped.items()) or "none"

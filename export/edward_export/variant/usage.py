"""Which pieces a corpus uses, and how many more other text will need."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edward.data.read.corpus import Layout, SamplePair, open_corpus, shared_directions
from edward.progress import Progress
from edward_runtime.errors import EdwardError
from edward_runtime.text.vocabulary import Vocabulary


@dataclass
class Usage:
    """How often each id occurs in some text. A sentence that comes again counts once."""

    vocabulary: Vocabulary
    sources: Counter[int] = field(default_factory=Counter)
    targets: Counter[int] = field(default_factory=Counter)
    """The same counter as `sources`, unless each side has its own vocabulary."""
    _hashes: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._sides = self.vocabulary.source, self.vocabulary.target
        if self.vocabulary.is_shared:
            self.targets = self.sources

    def add(self, source: str, target: str) -> None:
        counters = self.sources, self.targets
        for side, text, counts in zip(self._sides, (source, target), counters, strict=True):
            if (key := hash((id(side), text))) not in self._hashes:
                self._hashes.add(key)
                counts.update(side.encode(text))

    def has_seen(self, pair: SamplePair) -> bool:
        keys = zip(map(id, self._sides), (pair.source, pair.target), strict=True)
        return any(hash(key) in self._hashes for key in keys)


def read_usage(
    vocabulary: Vocabulary,
    directions: Sequence[str],
    locations: Sequence[str | Path],
    layout: Layout | None,
    progress: Progress,
) -> Usage:
    """Of the corpora's train splits."""
    corpora = [open_corpus(location, layout, directions, progress) for location in locations]
    if missing := [own for own in directions if not any(each.gives(own) for each in corpora)]:
        raise EdwardError(
            f"{' with '.join(map(str, locations))} has no {' or '.join(missing)}, whose words "
            "would all be dropped.\nKeep only the `directions` that it has, or add a corpus."
        )
    usage = Usage(vocabulary)
    for corpus in corpora:
        for direction in shared_directions(corpus, directions):
            progress.status(f"Finding the pieces that {direction} uses")
            pair = None
            for pair in corpus.pairs("train", direction):
                usage.add(*pair)
            if pair is None:
                raise EdwardError(f"{corpus.name} has no {direction} pairs.\nCheck its files.")
    return usage


def dispensable(rarest_first: Sequence[int], used: Counter[int], most_missed: float) -> list[int]:
    """The unused ids, for as far as new text like the corpus misses at most this share of tokens.

    Among some pieces, new text needs unused ones as often as the corpus has one only once
    (Good, 1953).
    """
    unused, allowed = [], most_missed * used.total()
    for token in rarest_first:
        if (allowed := allowed - (used[token] == 1)) < 0:
            break
        if not used[token]:
            unused.append(token)
    return unused

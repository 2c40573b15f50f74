"""Drawing several translations, and picking the one that agrees most with the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edward_runtime.search import random_numbers
from edward_runtime.search.backend import Backend, Decoding, Floats, Ids
from edward_runtime.search.search import Search, Sentences

MAX_SAMPLES = 64

# A token this much less likely than the best is never drawn. Label smoothing leaves a tenth of
# the probability on nonsense, which would spoil most samples.
_LEAST_ODDS = 0.02
# At 1, the consensus of eight was worse than greedy search on the starter's validation data.
_TEMPERATURE = 0.5
_LONGEST_GRAM = 6


def consensus(
    search: Search, sources: Sentences, direction: int, beam: int, samples: int, seed: int
) -> list[list[int]]:
    """For each source, one of `samples` candidates: the search's own answer, and drawn ones."""
    answers, draws = search.run(sources, direction, beam), samples - 1
    sampler = replace(search, backend=Sampling(search.backend, draws, seed))
    drawn = sampler.run([source for source in sources for _ in range(draws)], direction)
    choices = ([own, *drawn[row * draws : (row + 1) * draws]] for row, own in enumerate(answers))
    return [ids[most_agreed(list(map(search.vocabulary.decode, ids)))] for ids in choices]


def most_agreed(texts: Sequence[str]) -> int:
    """Which text has the highest mean F-score of character n-grams against all; of equals, the
    first. This is minimum Bayes risk decoding, with a measure much like chrF."""
    votes = Counter(texts)
    grams = {text: _grams(text) for text in votes}

    def agreement(text: str) -> float:
        return sum(count * _f_score(grams[text], grams[other]) for other, count in votes.items())

    return texts.index(max(votes, key=agreement))


def _grams(text: str) -> Counter[str]:
    sizes = range(1, _LONGEST_GRAM + 1)
    return Counter(text[at : at + size] for size in sizes for at in range(len(text) - size + 1))


def _f_score(one: Counter[str], other: Counter[str]) -> float:
    total = one.total() + other.total()
    return 2 * (one & other).total() / total if total else 1.0


@dataclass(frozen=True)
class Sampling:
    """Adds Gumbel noise to a backend's logits, so that the greedy search draws samples."""

    backend: Backend
    draws: int
    """Each source comes this many times in a row, and is read once."""
    seed: int

    @property
    def name(self) -> str:
        return self.backend.name

    def encode(self, source_bs: Ids, length_b: Ids, direction: int) -> "_Decoding":
        firsts = np.arange(0, len(source_bs), self.draws)
        decoding = self.backend.encode(source_bs[firsts], length_b[firsts], direction)
        sentence_b, draw_b = np.divmod(np.arange(len(source_bs)), self.draws)
        decoding.select(sentence_b)
        return _Decoding(decoding, draw_b, self.seed)


@dataclass
class _Decoding:
    decoding: Decoding
    draw_b: Ids
    seed: int
    position: int = 0

    def step(self, token_b: Ids) -> Floats:
        logits_bv = self.decoding.step(token_b).copy()
        floor_b1 = logits_bv.max(axis=-1, keepdims=True) + np.float32(np.log(_LEAST_ODDS))
        row_k, token_k = np.nonzero(logits_bv >= floor_b1)
        noise_k = random_numbers.gumbel(self.seed, self.position, self.draw_b[row_k], token_k)
        noisy_k = logits_bv[row_k, token_k] + _TEMPERATURE * noise_k
        logits_bv.fill(-np.inf)
        logits_bv[row_k, token_k] = noisy_k
        self.position += 1
        return logits_bv

    def select(self, rows: Ids) -> None:
        self.decoding.select(rows)
        self.draw_b = self.draw_b[rows]

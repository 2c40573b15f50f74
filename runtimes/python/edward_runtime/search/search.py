"""Greedy and beam search over token ids, for every backend."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from threading import Event

import numpy as np
from msgspec import Struct

from edward_runtime.errors import Cancelled
from edward_runtime.search.backend import Backend, Decoding, Floats, Ids, pad
from edward_runtime.search.choosing import chooser_of, log_softmax
from edward_runtime.text.vocabulary import Vocabulary

Sentences = Sequence[Sequence[int]]

_BATCH_TOKENS = 2048
_ROW_COST = 16  # What a row's logits weigh, in tokens.


class Hypothesis(Struct, frozen=True):
    ids: list[int]
    score: float = 0.0
    """The mean log-probability of its tokens and its end, if that was asked for."""
    token_scores: Sequence[float] = ()
    """The log-probability of each token, if the model was made to write them."""


@dataclass(frozen=True)
class Search:
    """Translates batches of bare token ids, each of at most `longest_source`."""

    backend: Backend
    vocabulary: Vocabulary
    max_length: int
    routings: int = 1
    """Those of the backend's roster."""
    cancel: Event | None = None
    banned: int | None = None
    """A token that is never chosen."""

    @property
    def longest_source(self) -> int:
        return self.max_length - self.vocabulary.frame_length

    @property
    def longest_target(self) -> int:
        return self.max_length - self.vocabulary.opening_length

    def run(self, sources: Sentences, direction: int, beam: int = 1) -> list[list[int]]:
        if beam > 1:
            return [best.ids for best, *_ in self.ranked(sources, direction, beam)]
        outputs: list[list[int]] = [[] for _ in sources]
        for sentence, token in self.greedy(sources, direction):
            outputs[sentence].append(token)
        return outputs

    def greedy(self, sources: Sentences, direction: int) -> Iterator[tuple[int, int]]:
        """Yield (sentence, token) as each is chosen. A finished sentence leaves the batch."""
        decoding, tokens = self._begin(sources, direction)
        caps = [self.length_cap(source) for source in sources]
        chooser, sentences = chooser_of(decoding), list(range(len(sources)))
        for length in range(1, max(caps) + 1):
            self.stop_if_cancelled()
            tokens, going = chooser.greatest(tokens, self.banned), []
            for row, token in enumerate(tokens):
                if token != self.vocabulary.end:
                    yield sentences[row], token
                    if length < caps[sentences[row]]:
                        going.append(row)
            if not going:
                return
            if len(going) < len(sentences):
                going = _fewest_moves(going)
                decoding.select(np.array(going, dtype=np.int64))
                tokens, sentences = ([own[row] for row in going] for own in (tokens, sentences))

    def force(self, sources: Sentences, targets: Sentences, direction: int) -> Iterator[Floats]:
        """Yield each position's logits given `targets` so far; rows past their end are junk."""
        decoding, tokens = self._begin(sources, direction)
        yield decoding.step(np.array(tokens, dtype=np.int64))
        for token_b in pad(targets, self.vocabulary.pad)[0].T:
            yield decoding.step(np.ascontiguousarray(token_b))

    def scores(self, sources: Sentences, targets: Sentences, direction: int) -> list[list[float]]:
        """The log-probability of each token of each target. A finished one leaves the batch."""
        decoding, tokens = self._begin(sources, direction)
        scores: list[list[float]] = [[] for _ in sources]
        sentences = list(range(len(sources)))
        for at in range(max(map(len, targets))):
            self.stop_if_cancelled()
            going = [row for row, sentence in enumerate(sentences) if at < len(targets[sentence])]
            if len(going) < len(sentences):
                going = _fewest_moves(going)
                decoding.select(np.array(going, dtype=np.int64))
                tokens, sentences = ([own[row] for row in going] for own in (tokens, sentences))
            log_probability_bv = log_softmax(decoding.step(np.array(tokens, dtype=np.int64)))
            tokens = [targets[sentence][at] for sentence in sentences]
            for row, sentence in enumerate(sentences):
                scores[sentence].append(log_probability_bv.item(row, tokens[row]))
        return scores

    def ranked(self, sources: Sentences, direction: int, size: int) -> list[list[Hypothesis]]:
        """All that a beam finds for each source, the best first. A beam of 1 is greedy."""
        decoding, tokens = self._begin(sources, direction)
        beams = [_Beam(size, self.length_cap(source), self.vocabulary.end) for source in sources]
        chooser, live = chooser_of(decoding), beams
        while live:
            self.stop_if_cancelled()
            token_bn, log_probability_bn = chooser.likeliest(tokens, size, self.banned)
            rows: list[int] = []
            first = 0
            for beam in live:
                last = first + len(beam.open)
                parents = beam.extend(token_bn[first:last], log_probability_bn[first:last])
                rows += [first + parent for parent in parents]
                first = last
            live = [beam for beam in live if beam.open]
            decoding.select(np.array(rows, dtype=np.int64))
            tokens = [ids[-1] for beam in live for _, ids in beam.open]
        return [beam.ranked() for beam in beams]

    def _begin(self, sources: Sentences, direction: int) -> tuple[Decoding, list[int]]:
        framed = [self.vocabulary.frame(source, direction) for source in sources]
        decoding = self.backend.encode(*pad(framed, self.vocabulary.pad), direction)
        *forced, last = self.vocabulary.opening(direction)
        for token in forced:
            self.stop_if_cancelled()
            decoding.step(np.full(len(sources), token, dtype=np.int64))
        return decoding, [last] * len(sources)

    def stop_if_cancelled(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise Cancelled

    def length_cap(self, source: Sequence[int]) -> int:
        # Tied to the source, so that a model that never stops costs little. Training drops
        # the pairs that are more unequal than this, so no model has learned to write them.
        return min(3 * len(source) + 10, self.longest_target)


def _fewest_moves(rows: list[int]) -> list[int]:
    """The same rows, with the last ones in the gaps, so that the others' caches stay in place."""
    kept, last = set(rows), reversed(rows)
    return [place if place in kept else next(last) for place in range(len(rows))]


class _Beam:
    """One sentence's hypotheses. Finished ones are ranked by mean log-probability."""

    def __init__(self, size: int, length_cap: int, end: int) -> None:
        self._size, self._length_cap, self._end = size, length_cap, end
        self.open: list[tuple[float, list[int]]] = [(0.0, [])]
        self._finished: list[Hypothesis] = []

    def extend(self, token_kn: Ids, log_probability_kn: Floats) -> list[int]:
        """Grow the hypotheses by a token, and return the parent of each that stays open."""
        score_k = np.array([score for score, _ in self.open], dtype=np.float32)
        scores = (log_probability_kn + score_k[:, None]).ravel()
        # A finished hypothesis keeps its place, so the beam narrows until all have ended.
        places = min(self._size - len(self._finished), scores.size)
        before, self.open, parents = self.open, [], []
        for index in highest(scores, places):
            parent, column = divmod(index, token_kn.shape[1])
            token = token_kn.item(parent, column)
            score, ids = float(scores[index]), [*before[parent][1], token]
            if token == self._end:
                self._finished.append(Hypothesis(ids[:-1], score / len(ids)))
            elif len(ids) == self._length_cap:
                self._finished.append(Hypothesis(ids, score / len(ids)))
            else:
                self.open.append((score, ids))
                parents.append(parent)
        return parents

    def ranked(self) -> list[Hypothesis]:
        return sorted(self._finished, key=lambda hypothesis: -hypothesis.score)


def highest(scores: Floats, count: int) -> list[int]:
    """The places of the `count` highest scores, best first; among equals, the earlier first."""
    # Each of `count` stretches holds a score that reaches this bar, and few others do.
    stretches = min(4 * count, len(scores))
    peaks = np.maximum.reduceat(scores, np.arange(stretches) * len(scores) // stretches)
    places = np.flatnonzero(~(scores < np.sort(peaks)[-count]))
    return places[np.argsort(-scores[places], kind="stable")[:count]].tolist()


def length_batches(sources: Sentences, beam: int = 1) -> Iterator[list[int]]:
    """The indices of `sources`, in batches of similar length and bounded memory."""
    rows: list[int] = []
    for index in sorted(range(len(sources)), key=lambda index: len(sources[index])):
        if rows and (len(rows) + 1) * beam * (len(sources[index]) + _ROW_COST) > _BATCH_TOKENS:
            yield rows
            rows = []
        rows.append(index)
    if rows:
        yield rows

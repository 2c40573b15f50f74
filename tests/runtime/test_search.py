from dataclasses import dataclass
from itertools import product
from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edward_runtime.search.choosing import log_softmax
from edward_runtime.search.search import Search, highest, length_batches

PAD, START, END, SIZE = 0, 1, 2, 4


def opening_with(*opening):
    framing = {"frame": lambda ids, _: [*ids, END], "opening": lambda _: opening}
    return SimpleNamespace(pad=PAD, end=END, opening_length=len(opening), **framing)


VOCABULARY = opening_with(START)
sentences = st.lists(st.lists(st.integers(3, 99), min_size=1, max_size=4), min_size=1, max_size=4)


def logits_after(history):
    """A model whose every prediction depends on all that came before it."""
    return np.random.default_rng(history).normal(size=SIZE).astype(np.float32)


@dataclass
class Chaotic:
    rows: list
    logits_after: object = logits_after

    def encode(self, source_bs, length_b, direction):
        rows = [row[:length].tolist() for row, length in zip(source_bs, length_b, strict=True)]
        return Chaotic(rows, self.logits_after)

    def step(self, token_b):
        self.rows = [[*row, token] for row, token in zip(self.rows, token_b.tolist(), strict=True)]
        return np.stack([self.logits_after(row) for row in self.rows])

    def select(self, rows):
        self.rows = [self.rows[row] for row in rows]


def mean_log_probability(source, output):
    history = [*source, END, START]
    steps = [log_softmax(logits_after(history + output[:at]))[t] for at, t in enumerate(output)]
    return np.mean(steps)


@given(sentences, st.sampled_from([[START], [END, 3]]))
def test_greedy_search_takes_the_likeliest_token_until_the_end(sources, opening):
    outputs = Search(Chaotic([]), opening_with(*opening), 6).run(sources, 0)
    for source, output in zip(sources, outputs, strict=True):
        expected = []
        while len(opening + expected) < 6:
            if (token := logits_after([*source, END, *opening, *expected]).argmax()) == END:
                break
            expected.append(token)
        assert output == expected


@given(sentences)
def test_a_beam_wide_enough_for_everything_finds_the_best_translation(sources):
    words = [token for token in range(SIZE) if token != END]
    ended = [[*output, END] for length in range(3) for output in product(words, repeat=length)]
    candidates = ended + [list(output) for output in product(words, repeat=3)]
    outputs = Search(Chaotic([]), VOCABULARY, 4).run(sources, 0, beam=64)
    for source, output in zip(sources, outputs, strict=True):
        best = max(candidates, key=lambda candidate: mean_log_probability(source, candidate))
        assert output == [token for token in best if token != END]


@given(sentences, st.integers(1, 4))
def test_a_sentence_does_not_depend_on_its_batch_mates(sources, beam):
    search = Search(Chaotic([]), VOCABULARY, 12)
    assert search.run(sources, 0, beam) == [search.run([source], 0, beam)[0] for source in sources]


@given(st.integers(1, 3))
def test_a_model_that_never_stops_is_capped_by_the_source_length(beam):
    def endless(history):
        logits = np.random.default_rng(history).normal(size=50).astype(np.float32)
        return np.where(np.arange(50) == END, -1e4, logits)

    outputs = Search(Chaotic([], endless), VOCABULARY, 100).run([[5], [5] * 60], 0, beam)
    assert list(map(len, outputs)) == [13, 99]


@given(st.lists(st.integers(0, 300), max_size=300), st.integers(1, 8))
def test_length_batches_hold_every_sentence_once(lengths, beam):
    batches = list(length_batches([[0] * length for length in lengths], beam))
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(batches)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=60), st.integers(1, 8))
def test_the_highest_scores_come_best_first_and_ties_by_place(scores, count):
    count = min(count, len(scores))
    expected = sorted(range(len(scores)), key=lambda place: (-scores[place], place))[:count]
    assert highest(np.array(scores, np.float32), count) == expected

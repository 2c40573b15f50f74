from dataclasses import replace
from itertools import islice, takewhile
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward.data.prepare import augment
from edward.data.prepare.augment import AugmentConfig
from edward.data.prepare.batches import BatchStream, Cursor, collate
from edward.data.prepare.buckets import bucketed
from edward.data.prepare.tokenized import Example, Task, TrainingSet
from edward.data.prepare.training_data import TrainingText
from edward.data.prepare.vocabulary import PLACEHOLDERS, learn_vocabulary
from edward.data.read.corpus import open_corpus
from edward.progress import SILENT

NOISY = AugmentConfig(case=0.3, punctuation=0.3, typos=0.3, copy=0.3)


@pytest.fixture(scope="module")
def stream(toy_corpus):
    text = TrainingText([open_corpus(toy_corpus / "valid")], ["de-en", "en-de"])
    vocabulary = learn_vocabulary(text.sentences(), 320)
    examples = text.tokenize(vocabulary, text.directions, 40, SILENT)
    return BatchStream(examples, vocabulary, AugmentConfig(), 80, 40, seed=1, pool_size=25)


def rows(batch):
    sides = zip(batch.source_bs, batch.real_bs, batch.label_bt, batch.real_bt, strict=True)
    return [(s[real].tolist()[:-1], t[real_t].tolist()[:-1]) for s, real, t, real_t in sides]


def singly(stream, cursor=None):
    return ((shard.batches[0], shard.cursor) for shard in stream.shards(cursor or Cursor(), 1, [0]))


def first(stream, count, cursor=None):
    taken = islice(singly(stream, cursor), count)
    return [(rows(batch), after) for batch, after in taken]


def test_an_epoch_has_each_example_once(stream):
    epoch = takewhile(lambda item: item[1].epoch == 0, singly(stream))
    seen = [row for batch, _ in epoch for row in rows(batch)]
    assert sorted(seen) == sorted(stream.examples[i][:2] for i in range(len(stream.examples)))


def test_no_batch_exceeds_its_tokens_even_when_augmented(stream):
    for batch, _ in islice(singly(replace(stream, augment=NOISY)), 60):
        assert max(batch.source_bs.numel(), batch.target_bt.numel()) <= 80
        assert max(batch.source_bs.shape[1], batch.target_bt.shape[1]) <= 40


def test_the_stream_goes_on_from_any_cursor(stream):
    noisy = replace(stream, augment=NOISY)
    whole = first(noisy, 40)
    assert whole[-1][1].epoch > 0
    for at, (_, cursor) in enumerate(whole[:-2]):
        assert first(noisy, 2, cursor) == whole[at + 1 : at + 3]


def test_the_order_changes_with_seed_and_epoch(stream):
    others = (first(replace(stream, seed=2), 1), first(stream, 1, Cursor(epoch=1)))
    assert all(other[0][0] != first(stream, 1)[0][0] for other in others)


def test_labels_are_the_targets_one_step_ahead(stream):
    v = stream.vocabulary
    batch = collate([Example([7], [8, 9], 0), Example([7, 7], [8], 1)], v)
    assert batch.source_bs.tolist() == [[7, v.end, v.pad], [7, 7, v.end]]
    assert batch.target_bt.tolist() == [[v.start, 8, 9], [v.start, 8, v.pad]]
    assert batch.label_bt.tolist() == [[8, 9, v.end], [8, v.end, v.pad]]
    assert (batch.tokens, batch.direction_b.tolist()) == (5, [0, 1])


SOURCE, TARGET = "Eva kauft 12 große Äpfel in Ulm.", "Eva buys 12 big apples in Ulm."
seeds = st.integers(0, 10_000).map(Random)


@given(random=seeds)
def test_recasing_changes_only_the_source_s_case(random):
    source, target = augment.recase(SOURCE, TARGET, random)
    assert source != SOURCE
    assert (source.casefold(), target) == (SOURCE.casefold(), TARGET)


@given(random=seeds)
def test_a_typo_spares_numbers_and_the_target(random):
    source, target = augment.misspell(SOURCE, TARGET, random)
    assert source != SOURCE
    assert abs(len(source) - len(SOURCE)) <= 1
    assert " 12 " in source
    assert target == TARGET


@given(random=seeds, pair=st.sampled_from([(SOURCE, TARGET), ("Danke.", "Thanks.")]))
def test_both_sides_get_the_same_placeholders_once(random, pair):
    changed = augment.add_copied_spans(*pair, random)
    source, target = (sorted(c for c in side if c in PLACEHOLDERS) for side in changed)
    assert changed != pair
    assert source == target == sorted(set(source))


def test_closing_punctuation_goes_unless_it_is_all_there_is():
    assert augment.drop_punctuation("Ja?!", "Yes .", Random()) == ("Ja", "Yes")
    assert augment.drop_punctuation("...", "Well.", Random()) == ("...", "Well.")


def test_changes_are_drawn_at_their_shares():
    random, config = Random(0), AugmentConfig(typos=0.25)
    drawn = [change for _ in range(2000) for change in augment.draw_changes(config, random)]
    assert set(drawn) == {augment.misspell}
    assert 430 < len(drawn) < 570


@given(size=st.integers(1, 6), processes=st.integers(1, 3))
def test_shards_together_are_the_stream(stream, size, processes):
    noisy = replace(stream, augment=NOISY)
    whole = list(islice(singly(noisy), 2 * size))[size:]
    places = [range(rank, size, processes) for rank in range(processes)]
    shards = [list(islice(noisy.shards(Cursor(), size, own), 2))[1] for own in places]
    found = sorted((place, rows(b)) for shard in shards for place, b in shard.batches.items())
    assert found == [(place, rows(batch)) for place, (batch, _) in enumerate(whole)]
    tokens = sum(batch.tokens for batch, _ in whole)
    assert {(shard.tokens, shard.cursor) for shard in shards} == {(tokens, whole[-1][1])}


@given(sizes=st.lists(st.integers(1, 900), min_size=1, max_size=5), temperature=st.floats(1, 100))
def test_a_direction_s_share_follows_its_size_to_the_inverse_temperature(sizes, temperature):
    examples = TrainingSet([Task(range(size), False, at) for at, size in enumerate(sizes)])
    times = np.bincount(examples.epoch(temperature, np.random.default_rng(0)), minlength=sum(sizes))
    weights = [size ** (1 / temperature) for size in sizes]
    for own, weight in zip(np.split(times, np.cumsum(sizes)[:-1]), weights, strict=True):
        assert own.sum() == pytest.approx(sum(sizes) * weight / sum(weights), abs=0.501)
        assert own.max() - own.min() <= 1


def test_each_epoch_draws_another_part_of_a_large_direction():
    examples = TrainingSet([Task(range(1000), False, 0), Task(range(10), False, 1)])
    first, second = (set(examples.epoch(5, np.random.default_rng(epoch))) for epoch in range(2))
    assert first != second


@given(length=st.integers(1, 300), tokens=st.integers(8, 5000), cores=st.sampled_from([1, 8]))
def test_padding_to_a_bucket_keeps_the_examples_and_forgets_their_number(
    stream, length, tokens, cores
):
    example = Example([7] * length, [8], 1)
    one, full = (
        collate([example] * count, stream.vocabulary)
        for count in (1, max(1, tokens // example.length))
    )
    padded = bucketed(full, tokens, cores)
    assert [row for row in rows(padded) if row != ([], [])] == rows(full)
    assert (
        padded.source_bs.shape == padded.real_bt.shape == bucketed(one, tokens, cores).real_bs.shape
    )
    assert len(padded.direction_b) % cores == 0
    assert example.length <= padded.source_bs.shape[1] < 1.5 * example.length

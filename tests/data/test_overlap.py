"""No pair is both trained on and scored."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward.corpus import corpus
from edward.data.prepare.overlap import (
    TRAINED_PAIRS_FILE,
    HashedPairs,
    HeldOut,
    TrainedPairs,
    pair_hashes,
    read_trained_pairs,
)
from edward.data.prepare.training_data import TrainingText
from edward.data.read.corpus import open_corpus
from edward.data.read.dropped import Dropped
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import STARTER
from edward_runtime import EdwardError

few_pairs = st.lists(st.tuples(st.text("ab", min_size=1, max_size=2), st.text("yz", min_size=1)))


def record_of(pairs, is_complete=True):
    return TrainedPairs(HashedPairs(one for p in pairs for one in pair_hashes(p)), is_complete)


@given(pairs=few_pairs, validation=few_pairs, test=few_pairs)
def test_all_but_the_held_out_pairs_pass_and_those_are_counted(pairs, validation, test):
    dropped = Dropped()
    kept = list(HeldOut(validation, test).others(pairs, dropped))
    assert kept == [pair for pair in pairs if pair not in validation + test]
    assert dropped["in_test"] == sum(pair in test for pair in pairs)
    assert len(kept) + dropped.total() == len(pairs)


def test_no_corpus_s_held_out_pair_is_learned_from_in_any_spelling(write, tmp_path):
    write("a/train.csv", "de,en\nJa,Yes\nGuten  Tag,Good day\nNein,No\nDanke,Thanks\nDoch,Yes")
    write("a/valid.csv", "de,en\nBitte,Please")
    write("a/test.csv", "en,de\nGOOD DAY,guten Tag")
    write("b/train.csv", "de,en\nBitte,Please")
    write("b/valid.csv", "de,en\nJa,Yes")
    write("b/test.de", "Nein")  # A blind test set holds no pairs.
    corpora, dropped = [open_corpus(tmp_path / name) for name in "ab"], Dropped()
    text = TrainingText(corpora, ["de-en"], reserved=[("Thanks", "Danke")])
    assert list(text.pairs("train", "de-en", dropped)) == [("Nein", "No"), ("Doch", "Yes")]
    assert dropped == {"in_test": 1, "in_validation": 3}
    assert list(text.sentences()) == ["Nein", "No", "Doch", "Yes"]
    assert corpus(tmp_path / "a").dropped == {"in_test": 1}


@given(first=few_pairs, second=few_pairs, others=few_pairs, is_complete=st.booleans())
def test_a_stored_record_knows_its_pairs_and_no_others(first, second, others, is_complete, write):
    record = record_of(first, is_complete).adding(record_of(second).pairs)
    stored = read_trained_pairs(write(TRAINED_PAIRS_FILE, record.serialized()).parent)
    assert stored.is_complete == is_complete
    for pair in first + second + others:
        assert (pair in stored.pairs) == (pair[::-1] in stored.pairs) == (pair in first + second)


def test_a_record_takes_under_four_bytes_a_pair_and_damage_is_noticed(write):
    content = record_of((f"Satz {n}", "Sentence") for n in range(20_000)).serialized()
    assert len(content) < 75_000
    for damaged in (b"", content[:-1], content[:99] + b"?" + content[100:]):
        with pytest.raises(EdwardError, match="is damaged"):
            read_trained_pairs(write(TRAINED_PAIRS_FILE, damaged).parent)


def test_the_starter_is_validated_on_pairs_that_it_was_not_trained_on():
    record, sample = read_trained_pairs(STARTER), load_checkpoint("starter").sample
    assert record.is_complete and len(record.pairs.hashes) > 199_000
    assert not any((pair.source, pair.target) in record.pairs for pair in sample)


def test_the_starter_s_record_is_of_its_train_split(real_data):
    record, tatoeba = read_trained_pairs(STARTER).pairs, open_corpus(real_data / "tatoeba/de-en")
    assert next(tatoeba.pairs("train", "de-en")) in record
    assert not any(pair in record for pair in tatoeba.pairs("test", "de-en"))

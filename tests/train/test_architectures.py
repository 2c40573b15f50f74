"""Training, scoring and shortlists with an SSRU, and with a vocabulary for each side."""

import pytest

from edward.data.prepare.batches import collate
from edward.data.prepare.tokenized import Example
from edward.evaluate import Dials, evaluate
from edward.shortlist import learn_shortlist
from edward.store.checkpoint import load_checkpoint, read_lexicons
from edward.train import train
from edward_runtime.text.vocabulary import Vocabulary

STUDENT = {"model.decoder": "ssru", "model.source_vocabulary_size": 290, "model.widths": [32]}


@pytest.fixture(scope="module")
def student(toy_corpus, tmp_path_factory):
    options = {"preset": "tiny", "steps": 200, "out": tmp_path_factory.mktemp("runs") / "student"}
    return train(toy_corpus, directions="en-de", settings=STUDENT, **options).checkpoint


def test_it_learns_with_each_side_s_own_pieces(student, toy_corpus):
    vocabulary = load_checkpoint(student).vocabulary
    assert "▁seven" in set(vocabulary.source.pieces()) - set(vocabulary.target.pieces())
    assert "▁sieben" in set(vocabulary.target.pieces()) - set(vocabulary.source.pieces())
    [result] = evaluate(student, toy_corpus, dials=Dials(alpha="auto"))
    assert result.chrf > 80


def test_it_is_fine_tuned_on_augmented_text_and_resumed(student, toy_corpus, tmp_path):
    settings = {"augment.punctuation": 1.0, "train.log_every": 1}
    train(toy_corpus, init=student, settings=settings, steps=2, out=tmp_path / "tuned")
    result = train(resume=True, steps=3, out=tmp_path / "tuned")
    assert result.steps == 3 and result.valid[0].bleu > 60
    assert train(toy_corpus, init=student, steps=1, out=tmp_path / "tuned", overwrite=True).steps


@pytest.mark.parametrize("anew", [False, True])
def test_its_shortlist_leads_from_source_pieces_to_target_pieces(anew, student, toy_corpus):
    if anew:
        learn_shortlist(student, toy_corpus, overwrite=True)
    vocabulary, lexicon = load_checkpoint(student).vocabulary, read_lexicons(student)["en-de"]
    assert (lexicon.pieces, lexicon.columns) == (len(vocabulary.source), len(vocabulary))
    [seven], [sieben] = vocabulary.encode("seven"), vocabulary.target.encode("sieben")
    assert anew or sieben in lexicon.word_n[lexicon.row_n == seven]  # Anew, it is common to all.
    assert {sieben, vocabulary.end} <= set(lexicon.choose(vocabulary.frame([seven], 0), 20))


def test_a_target_s_prefix_is_fed_before_its_text(student):
    table = load_checkpoint(student).vocabulary.serialized
    vocabulary = Vocabulary(table, target_prefixes=[["▁acht"]])
    batch, [prefix] = collate([Example([9], [7], 0)], vocabulary), vocabulary.encode("acht")
    assert batch.target_bt.tolist() == [[vocabulary.start, prefix, 7]]
    assert batch.label_bt.tolist() == [[prefix, 7, vocabulary.end]]

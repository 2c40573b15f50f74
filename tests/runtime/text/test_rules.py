import io

import pytest
from sentencepiece import SentencePieceTrainer

from edward.data.prepare.vocabulary import PLACEHOLDERS, learn_vocabulary
from edward.inference.text_rules import text_rules
from edward.starter import starter_sentences
from edward_runtime.text.vocabulary import Vocabulary


@pytest.fixture(scope="module")
def ours():
    return learn_vocabulary([*starter_sentences("de-en"), "ж"], 400)


@pytest.fixture(scope="module")
def foreign():
    """As imported models have: no placeholder pieces, and no bytes to fall back on."""
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(starter_sentences("de-en")),
        model_writer=model,
        vocab_size=200,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    return Vocabulary(model.getvalue())


def known(rules, characters):
    return "".join(c for c in characters if any(a <= ord(c) <= b for a, b in rules.alphabet))


def test_a_stray_letter_does_not_make_a_script_known(ours):
    assert known(text_rules(ours, ["de-en"]), "aŁж東€…") == "aŁ…"


def test_the_scripts_of_the_languages_and_of_the_vocabulary_are_known(ours):
    assert known(text_rules(ours, ["ru-ja"]), "aж東あλ") == "aж東あ"


def test_without_bytes_only_letters_with_a_piece_are_known(foreign):
    assert known(text_rules(foreign, ["de-en"]), "aŁ") == "a"


def test_stand_ins_suit_the_vocabulary(ours, foreign):
    assert text_rules(ours, ["de-en"]).stand_ins == PLACEHOLDERS
    assert text_rules(foreign, ["de-en"]).stand_ins[:2] == ("X1", "X2")


def test_number_marks_follow_the_region_and_an_unknown_language_has_none(ours):
    languages = text_rules(ours, ["de-de_CH", "pt_BR-qq"]).languages
    marks = {code: language.decimal_mark for code, language in languages.items()}
    assert marks == {"de": ",", "de_CH": ".", "pt_BR": ",", "qq": None}
    assert "okt" in languages["de"].labels
    assert "usw" in languages["de_CH"].abbreviations

"""The packaged sentences, and which of them a language gets."""

import unicodedata

import pytest
import regex

from edward.data.read.varieties import script_of
from edward.data.samples import sample_languages, sample_pairs, sample_sentences

LETTERS = {"Hans": "Han", "Hant": "Han", "Jpan": "Han Hira Kana", "Kore": "Hang"}


def test_every_language_has_its_own_sentences_in_line_with_english():
    texts = {language: sample_sentences(language) for language in sample_languages()}
    assert len({tuple(lines) for lines in texts.values()}) == len(texts) > 50
    for language, lines in texts.items():
        digits = ["".join(str(int(d)) for d in regex.findall(r"\d", line)) for line in lines]
        assert len(set(lines)) == 24
        assert {at: n for at, n in enumerate(digits) if n} == {11: "9", 19: "12", 22: "500"}

        text, script = " ".join(lines), script_of(language)
        own = "".join(rf"\p{{scx={name}}}" for name in LETTERS.get(script, script).split())
        assert not regex.findall(rf"(?![{own}])\p{{L}}", text), language
        assert unicodedata.is_normalized("NFC", text), language


@pytest.mark.parametrize(
    ("language", "packaged"),
    [("de_AT", "de"), ("pt_BR", "pt"), ("zh_CN", "zh"), ("zh_TW", "zh_Hant"), ("no", "nb")],
)
def test_a_variety_gets_the_sentences_of_its_script(language, packaged):
    assert sample_sentences(language) == sample_sentences(packaged) != []


def test_a_direction_needs_both_languages():
    second = sample_pairs("fr-de")[1]
    assert (second.direction, second.target) == ("fr-de", "Wo ist der nächste Bahnhof?")
    assert sample_pairs("en-zu") == sample_pairs("az_Cyrl-en") == []

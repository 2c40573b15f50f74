"""Whole paragraphs of the packaged sentences, in scripts that punctuate in their own way."""

from unicodedata import normalize

import pytest

from edward.data.samples import sample_sentences

GAPS = {"zh": "", "zh_Hant": "", "ja": "", "ko": " ", "ar": " ", "hi": " ", "th": " "}
EVERY_LETTER = [[0x21, 0xD7FF], [0xFF00, 0xFFEF]]


@pytest.mark.parametrize("language", GAPS)
def test_a_paragraph_gets_the_marks_and_spaces_of_its_language(scripted, language):
    pairs = zip(sample_sentences("en"), sample_sentences(language), strict=True)
    # The model writes these scripts byte by byte, and its length is capped by the source's.
    own = {english: text for english, text in pairs if len(text.encode()) < 2.5 * len(english)}
    assert len(own) > 10

    def model(english):
        return normalize("NFKC", own[english])  # All that a vocabulary lets it write.

    translator = scripted(model, 512, directions=[f"en-{language}"], alphabet=EVERY_LETTER)
    assert translator.translate(" ".join(own)) == GAPS[language].join(own.values())


@pytest.mark.parametrize("language", GAPS)
def test_a_paragraph_is_split_into_its_sentences(scripted, language):
    sentences = [normalize("NFC", text) for text in sample_sentences(language) if "%" not in text]
    shown = []

    def model(source):
        shown.append(source)
        return source

    translator = scripted(model, 512, directions=[f"{language}-en"], alphabet=EVERY_LETTER)
    translator.translate(GAPS[language].join(sentences))
    assert all(any(sentence in source for source in shown) for sentence in sentences)
    # Thai marks no end, and a space after a few letters is not taken for one.
    assert len(set(sentences) - set(shown)) <= (4 if language == "th" else 0)

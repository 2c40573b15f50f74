"""What holds for any text and any model, however bad."""

import re
import unicodedata
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward_runtime import EdwardError, Glossary

SPANS = [
    "https://example.org/a?b=1",
    "anna@example.com",
    "AB-7734",
    "98765432",
    "👩🏽‍🚀",
    "🇩🇪",
    "%s",
    "%1$d",
    "%@",
    "{name}",
    "{{count}}",
    '<a href="x">',
    "</a>",
    "Привет",
    "東京",
    "\ue001",
    "\ufdd0",
]
IN_ORDER = ["%s", "%@", '<a href="x">', "</a>"]
WORDS = ["das", "Haus", "GUT", "ist.", "Wo?", "Dr.", "„so“", "(ja)", "und,", "12", "3.", "-", "\n"]
JUNK = ["X1", "X2", "X3", "\ue000", "\ue001", "%s", "</a>", "\n", "\r", "7", ".", " ", "é", "the"]


def unreliable(seed):
    """A model that copies, shuffles, drops, repeats or invents, always alike for one source."""

    def model(source):
        random, words = Random(f"{seed}{source}"), source.split()
        return random.choice(
            [
                source,
                " ".join(random.sample(words, len(words))),
                "".join(random.sample(words, len(words))),
                " ".join(random.choices(words, k=len(words))),
                " ".join([*words, random.choice(JUNK)]),
                "".join(random.choices(JUNK, k=random.randrange(12))),
                f"{source} " * 40,
            ]
        )

    return model


@st.composite
def texts_with_spans(draw):
    spans = draw(st.lists(st.sampled_from(SPANS), unique=True, min_size=1))
    words = draw(st.lists(st.sampled_from(WORDS), min_size=len(spans), max_size=30))
    return " ".join(draw(st.permutations(spans + words))), spans


any_text = st.text() | st.lists(st.sampled_from([*SPANS, *WORDS, *JUNK]), max_size=30).map("".join)
seeds = st.integers(0, 999)
limits = st.sampled_from([3, 16, 128])
stand_ins = st.sampled_from([[], ["X1", "X2", "X3"], ["\ue000", "\ue001", "\ue002"]])


@given(texts_with_spans(), seeds, limits, stand_ins, st.sampled_from([1, 2]))
def test_spans_come_through_once_and_unchanged(scripted, drawn, seed, limit, names, beam):
    text, spans = drawn
    output = scripted(unreliable(seed), limit, stand_ins=names).translate(text, "de-en", beam)
    assert {span: output.count(span) for span in spans} == dict.fromkeys(spans, 1)
    ordered = [span for span in IN_ORDER if span in spans]
    assert sorted(ordered, key=output.index) == sorted(ordered, key=text.index)
    assert not re.search(r"\w(https|anna@|AB-|98765432)|(b=1|\.com|7734|98765432)\w", output)


@given(any_text, seeds, limits, stand_ins)
def test_line_breaks_survive_and_streaming_agrees(scripted, text, seed, limit, names):
    translator = scripted(unreliable(seed), limit, stand_ins=names)
    output = translator.translate(text, "de-en")
    breaks = re.compile("[\n\r\x85\u2028]")
    assert breaks.findall(output) == breaks.findall(text)
    assert "".join(translator.stream(text, "de-en")) == output


@given(any_text, seeds, limits)
def test_raw_translation_keeps_the_line_count(scripted, text, seed, limit):
    output = scripted(unreliable(seed), limit).translate(text, "de-en", raw=True)
    assert output.count("\n") == text.count("\n")


@given(st.lists(st.sampled_from(["a", "b", "c", "d", " ", ", ", ". "]), max_size=200), limits)
def test_nothing_is_cut_off(scripted, pieces, limit):
    text = "".join(pieces)
    assert scripted(str, limit).translate(text, "de-en").split() == text.split()


@given(st.text(st.characters(codec="utf-8", exclude_categories=["L", "Cn"])))
def test_a_line_with_no_words_comes_back_as_it_was(scripted, text):
    assert scripted(lambda _: "words").translate(text, "de-en") == text


@given(st.lists(st.sampled_from(["Grüße", "é", " ", "'s", '"', "Öl.", "HÜBSCH", "für 5"])), seeds)
def test_typography_changes_nothing(scripted, pieces, seed):
    def folded(text):
        return unicodedata.normalize("NFC", text).translate(str.maketrans("\xa0’“", " '\""))

    translator, text = scripted(unreliable(seed)), "".join(pieces)
    typeset = unicodedata.normalize("NFD", text).translate(str.maketrans(" '\"", "\xa0’“"))
    assert folded(translator.translate(typeset, "de-en")) == translator.translate(text, "de-en")


@given(st.lists(st.sampled_from([*WORDS, "Warenkorb"])), seeds)
def test_a_term_is_always_translated_as_the_glossary_says(scripted, words, seed):
    glossary = Glossary({"Warenkorb": "basket"})
    output = scripted(unreliable(seed)).translate(" ".join(words), "de-en", glossary=glossary)
    assert output.count("basket") == words.count("Warenkorb")


@given(
    st.lists(
        st.sampled_from(["das", "Haus", "I", "it's", "E-Mail", "ja,", "Jiří", "für"]), min_size=1
    ),
    seeds,
    limits,
)
def test_the_shortcut_for_plain_sentences_changes_nothing(scripted, words, seed, limit):
    translator, text = scripted(unreliable(seed), limit), " ".join(words) + " gut."
    assert translator.translate(text, "de-en") + " " == translator.translate(f"{text} ", "de-en")


@given(st.lists(st.sampled_from(["Özil", "Jiří", "Şahin", "Łukasz"]), unique=True), seeds)
def test_a_name_keeps_the_letters_that_the_model_lacks(scripted, names, seed):
    translator = scripted(unreliable(seed), vocabulary="no_bytes.model")
    output = translator.translate(f"Ask {' or '.join(names)} now.", "en-de")
    assert all(output.count(name) == 1 for name in names)


@given(
    st.lists(st.tuples(st.sampled_from(["", "0", "7", "12"]), st.integers(1, 999)), max_size=4),
    st.sampled_from([" mg", "mg", " ml", " mcg", " IU", " g"]),
    seeds,
)
def test_a_dose_keeps_its_value_and_its_unit(scripted, doses, unit, seed):
    text = " and ".join(f"give Heparin {whole}.{part}{unit}" for whole, part in doses)
    found = re.findall(rf"(\d+),(\d+){unit}", scripted(unreliable(seed)).translate(text, "en-de"))
    assert sorted(found) == sorted((whole or "0", str(part)) for whole, part in doses)


@given(st.sampled_from(["&apos;", "&#39;", "&#x27;", "\\'", "\\u0027", "&rsquo;"]), seeds)
def test_an_escape_changes_nothing_but_the_spelling(scripted, escape, seed):
    translator, text = scripted(unreliable(seed)), "You can't and won't go."
    expected = translator.translate(text, "en-de").replace("'", escape)
    assert translator.translate(text.replace("'", escape), "en-de") == expected


@pytest.mark.parametrize("unit", ["a.", "<code>", "<!--", "{", "_a ", ".", "1.", "&#", "[^", "a@"])
def test_a_line_of_openings_that_never_close_comes_through(scripted, unit):
    text = f"{unit * 3000} 1.5 *ä"
    assert scripted(lambda _: "").translate(text, "en-de").replace("1,5", "1.5") == text


def test_a_span_may_be_far_longer_than_the_model_can_read(scripted):
    link = "https://example.org/" + "a" * 900_000
    assert scripted(str.upper).translate(f"siehe {link} hier", "de-en") == f"SIEHE {link} HIER"


@pytest.mark.parametrize(
    ("text", "message"),
    [("a" * 1_000_001, "limit of 1 MB"), ("ok \ud83d", "surrogate pair at character 4")],
    ids=["too long", "half a character"],
)
def test_what_is_not_a_line_of_text_is_refused(scripted, text, message):
    with pytest.raises(EdwardError, match=message):
        scripted(str).translate(text, "de-en")

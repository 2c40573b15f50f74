"""Where tags land: with the starter, and what holds with any model."""

import re
from random import Random

import pytest

from edward_runtime import Translator

WORDS = ["das", "Haus", "ist", "sehr", "gut", "und", "Baum"]


def shuffling(source):
    words = source.rstrip(".").split()
    return " ".join(Random(source).sample(words, len(words))).swapcase() + "."


def in_other_words(source):
    return " ".join(word[::-1] + "x" for word in shuffling(source).rstrip(".").split()) + "."


@pytest.mark.parametrize(
    ("page", "wanted"),
    [
        (
            "Sie fuhr <a>mit dem Taxi</a> zum <b>Krankenhaus</b>.",
            "She went to the <b>hospital</b> <a>by taxi</a>.",
        ),
        ("<b>Hier</b> ist es <i>langweilig</i>.", "It's <i>boring</i> <b>here</b>."),
        ("Tom <a>lächelt</a> selten<img>.", "Tom seldom<img> <a>smiles</a>."),
        (
            "Ich ging <a>nach <b>Hause</b>. Wir sind</a> müde.",
            "I went <a><b>home</b>. We're</a> tired.",
        ),
        (
            "Ich weiß, <i>dass er morgen nach Hause kommt</i>.",
            "I know <i>he will come home tomorrow</i>.",
        ),
        ("TOM <b>LÄCHELT</b> SELTEN.", "TOM SELDOM <b>SMILES</b>."),
    ],
)
def test_a_tag_follows_its_words(bundle_for, page, wanted):
    translator = Translator.load(bundle_for(target="native"))
    assert translator.translate(page, "de-en", format="html") == wanted


@pytest.mark.parametrize("model", [shuffling, in_other_words])
def test_tags_change_no_word_and_each_gets_words_of_its_own(scripted, model):
    translator = scripted(model)
    for random in map(Random, range(25)):
        words = random.choices(WORDS, k=random.randint(4, 12))
        cuts = sorted(random.sample(range(len(words) + 1), 4))
        marked = list(words)
        for name, first, last in zip("abi", cuts, cuts[1:], strict=False):
            marked[first] = f"<{name}>{marked[first]}"
            marked[last - 1] += f"</{name}>"
        output = translator.translate(f"So {' '.join(marked)}.", "de-en", format="html")
        assert re.sub("<.*?>", "", output) == translator.translate(
            f"So {' '.join(words)}.", "de-en"
        )
        assert sorted(re.findall(r"<(\w)>\w(?:[^<]*\w)?</\1>", output)) == ["a", "b", "i"], output


def test_code_keeps_its_place_and_its_link_in_a_sentence_of_any_length(scripted):
    page = ", ".join(f"das <a>Haus <code>{n}</code></a> ist gut" for n in range(150))
    assert scripted(str).translate(page, "de-en", format="html") == page


def test_a_tag_costs_one_more_reading_and_a_name_costs_none(scripted):
    def shown(page):
        sources = []
        translator = scripted(lambda source: sources.append(source) or "Anna has a house.")
        translator.translate(page, "de-en", format="html")
        return sorted(sources)

    whole = "Anna hat ein Haus."
    assert shown("<b>Anna</b> hat ein Haus.") == [whole]
    assert shown("Anna hat <a><b>ein Haus</b></a>.") == [whole, whole, "Anna hat."]

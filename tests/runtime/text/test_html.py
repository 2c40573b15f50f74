"""What holds for any page and any model. Lexbor, which follows the HTML standard, is the judge."""

import re
import tracemalloc
from random import Random

import pytest
from selectolax.lexbor import LexborHTMLParser

from edward_runtime import EdwardError, Glossary
from edward_runtime.text.document import read_document
from edward_runtime.text.marked import Marked

from .pages import PAST_LIMITS, broken, well_formed

TRANSLATED = {"alt", "title", "placeholder", "aria-label"}
MARKUP = """<i> </p> <!-- --> &lt; & " ' onclick=x ]]> </title> </script> > <"""


def shape(node):
    """Its elements and comments, with siblings in no order, and without what is translated."""
    if node.is_comment_node:
        return node.html
    children = [child for child in node.iter(include_text=True) if not child.is_text_node]
    values = {key: key in TRANSLATED or value for key, value in node.attributes.items()}
    content = (
        node.text(deep=False)
        if node.tag in ("script", "style", "textarea", "xmp", "iframe")
        else ""
    )
    return f"{node.tag} {values} {content} {sorted(map(shape, children))}"


def parsed(page):
    """In a body, or a comment that moves before the first word would leave it."""
    return LexborHTMLParser(f"<body>{page}").root


def written(page, translate):
    document = read_document(page, "html")
    return "".join(document.write(map(translate, document.texts)))


def scrambled(random):
    """The worst that a translator could do: it writes markup, and puts the ranges anywhere."""

    def translate(source):
        text = "".join(random.choices([*MARKUP.split(), "w", " "], k=8)) + "w"
        places = (random.choices(range(len(text) + 1), k=2) for _ in source.ranges)
        return Marked(text, [(min(pair), max(pair)) for pair in places])

    return translate


def shuffling(source):
    words = source.split()
    return " ".join(Random(source).sample(words, len(words)))


@pytest.mark.parametrize(("make", "count"), [(well_formed, 100), (broken, 800)])
def test_any_page_keeps_its_elements(make, count):
    for random in map(Random, range(count)):
        page = make(random)
        assert shape(parsed(written(page, scrambled(random)))) == shape(parsed(page)), page


@pytest.mark.parametrize(("make", "count"), [(well_formed, 100), (broken, 800)])
def test_a_page_that_is_translated_as_itself_reads_the_same(make, count):
    def reading(page):
        """A message may come to double an apostrophe."""
        root = parsed(page)
        values = [node.attributes.get(key) or "" for node in root.css("*") for key in TRANSLATED]
        return [re.sub(r"[\s']", "", text) for text in (root.text(), *values)]

    for random in map(Random, range(count)):
        page = make(random)
        assert reading(written(page, lambda text: text)) == reading(page), page


@pytest.mark.parametrize("make", [well_formed, broken])
def test_a_batch_a_stream_and_a_single_call_agree_and_keep_the_elements(scripted, make):
    translator, pages = scripted(shuffling), [make(Random(seed)) for seed in range(20)]
    outputs = translator.translate_batch(pages, "de-en", format="html")
    for page, output in zip(pages, outputs, strict=True):
        assert shape(parsed(output)) == shape(parsed(page)), page
        assert "".join(translator.stream(page, "de-en", format="html")) == output


def test_code_goes_where_the_model_puts_it(scripted):
    for seed in range(40):
        words = Random(seed).sample(["a1", "b2", "c3", "das", "Haus", "ist", "gut", "so"], 6)
        text = " ".join(f"{{{word}}}" if word[1].isdigit() else word for word in words)
        as_code = {ord("{"): "<code>", ord("}"): "</code>"}
        output = scripted(shuffling).translate(text.translate(as_code), "de-en", format="html")
        assert output == scripted(shuffling).translate(text, "de-en").translate(as_code)


@pytest.mark.parametrize(
    "page",
    ["<p>Haus", "<title>Haus</title>", '<p title="Haus">', "<p title='Haus'>", "<p title=Haus>"],
)
def test_what_a_glossary_writes_stays_text(scripted, page):
    glossary = Glossary({"Haus": MARKUP})
    root = parsed(scripted(str).translate(page, "de-en", format="html", glossary=glossary))
    assert shape(root) == shape(parsed(page))
    assert (root.text() or root.css_first("p").attributes["title"]) == MARKUP


def test_a_stream_gives_a_paragraph_before_the_model_sees_the_next(scripted):
    shown = []
    translator = scripted(lambda source: shown.append(source) or source)
    pieces = translator.stream("<p>Eins</p><p>Zwei</p>", "de-en", format="html")
    assert (next(pieces), next(pieces), shown) == ("<p>", "Eins", ["Eins"])


def test_sentences_are_located_in_the_page_and_in_its_translation(scripted):
    page = '<p title="Ein Titel">Öl &amp; <b>Brot</b> ist\n  gut. Nimm <code>x</code></p>'
    details = scripted(str.upper).translate_detailed(page, "de-en", format="html")
    assert [
        (page[slice(*s.source)], details.text[slice(*s.target)]) for s in details.sentences
    ] == [
        ("Ein Titel", "EIN TITEL"),
        ("Öl &amp; <b>Brot</b> ist\n  gut.", "ÖL &amp; <b>BROT</b> IST GUT."),
        ("Nimm <code>x</code>", "NIMM <code>x</code>"),
    ]


@pytest.mark.parametrize("message", PAST_LIMITS)
def test_a_page_past_a_limit_is_refused_before_the_model_runs(scripted, message):
    page = PAST_LIMITS[message]
    with pytest.raises(EdwardError, match=message):
        scripted(pytest.fail).translate(f"<title>Ja</title>{page}", "de-en", format="html")


@pytest.mark.parametrize(
    "page",
    [
        "<div>" * 512 + "ja",
        "ja <sup>1 " * 512 + "</sup> ja" * 512,
        "{n, select, other {ja <b>" * 8 + "ja" + "</b>}}" * 8,
        *(f"{unit}ja" * 600 for unit in ["<p>", "<li><b>", "<tr><td>", "<a>", "<option>", "</b>"]),
        "<font><p>ja</font></p>" * 600,
    ],
    ids=lambda page: page[:14],
)
def test_a_page_within_the_limits_is_translated_whole(page):
    assert written(page, lambda text: text._replace(text=text.text.upper())) == page.replace(
        "ja", "JA"
    )


@pytest.mark.parametrize("unit", ["<p>Das <b>Haus</b> ist gut.", "Das <b>Haus</b> &amp; "])
def test_memory_grows_in_line_with_the_page(unit):
    def peak(count):
        tracemalloc.start()
        written(unit * count, lambda text: text)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(400) < 12 * peak(40)

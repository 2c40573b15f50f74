import re
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pytest

from edward.inference.opened_model import open_model
from edward.progress import SILENT
from edward.starter import starter_sentences
from edward_runtime import Cancelled, EdwardError, Glossary, Translator
from edward_runtime.text.loops import until_loop


@pytest.fixture(scope="module")
def starter():
    opened = open_model("starter", 1, "cpu", SILENT)
    return opened.translator(opened.widths[-1])


def test_a_stream_begins_before_its_sentence_is_finished(scripted):
    steps = count()
    translator = scripted(lambda _: "abcdefghijklmnop", on_step=lambda: next(steps))
    assert next(translator.stream("Ein langer Satz.", "de-en")) == "a"
    assert next(steps) == 3


def test_a_stream_has_only_whole_characters(scripted):
    # The vocabulary spells these in bytes, and the accent comes after its letter.
    translator = scripted(lambda _: "aжe\u0301東b")
    assert list(translator.stream("Ein Satz", "de-en")) == ["a", "ж", "e\u0301", "東", "b"]


@pytest.mark.parametrize("beam", [1, 3])
@pytest.mark.parametrize("method", ["translate", "stream"])
def test_cancelling_stops_within_a_token(scripted, method, beam):
    cancel, steps = Event(), count(1)
    translator = scripted(str, on_step=lambda: next(steps) == 4 and cancel.set())
    with pytest.raises(Cancelled):
        "".join(getattr(translator, method)("Ein langer Satz.", "de-en", beam, cancel=cancel))
    assert next(steps) == 5
    assert translator.translate("Danach.", "de-en") == "Danach."


def test_raw_gives_the_model_the_line_as_it_is(scripted):
    shown = []
    scripted(lambda source: shown.append(source) or "").translate("JA. {n} „so“", "de-en", raw=True)
    assert shown == ["JA. {n} „so“"]


def test_a_glossary_is_never_ignored_in_silence(scripted):
    with pytest.raises(EdwardError, match="raw translation uses no glossary"):
        scripted(str).translate("Konto", "de-en", raw=True, glossary=Glossary({"Konto": "account"}))
    with pytest.raises(TypeError, match="takes a Glossary"):
        scripted(str).translate("Konto", "de-en", glossary={"Konto": "account"})


@pytest.mark.parametrize("other", [None, b"Konto", 7, float("nan"), ["Konto"]])
def test_what_is_not_text_is_refused_with_its_place(scripted, other):
    with pytest.raises(TypeError, match=f"text 2 is of type {type(other).__name__}"):
        scripted(str).translate_batch(["Konto", other], "de-en")
    with pytest.raises(TypeError, match="only a str"):
        scripted(str).stream(other, "de-en")


@pytest.mark.parametrize("terms", [{" ": "a"}, {"a": ""}, {"a": "b\nc"}])
def test_a_term_needs_one_line_on_each_side(terms):
    with pytest.raises(EdwardError, match="one line of text"):
        Glossary(terms)


def test_the_loop_guard_reads_a_source_that_repeats_itself_only_once(starter):
    class Source(list):
        def __iter__(self):
            self.readings += 1
            return super().__iter__()

    source, tokens = Source([300] * 60), [300] * 60
    source.readings = 0
    assert list(until_loop(tokens, source, starter.search.vocabulary)) == tokens
    assert source.readings == 1


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("Das ist sch&ouml;n.", r"^That's (nice|beautiful)\.$"),
        ("Ich habe Herrn Çelik gesehen.", r"saw Mr\. Çelik"),
        ("Ich bin <i>s</i>ehr müde.", "<i>very</i> tired"),
        ("* [ ] Ich habe Hunger", r"^\* \[ \] I'm hungry$"),
        ("Katze — Ich habe einen Hund", "(?i)^cats? — .*dog"),
        ("Die 2. Tür ist offen.", "second door"),
        ("Die Schüler:innen sind müde.", "^The students are tired"),
        ("Ich habe\neinen Hund.", r"^I have\na dog\.$"),
        ("Nimm 2,5 ml Wasser.", r"2\.5 ml.*water"),
    ],
)
def test_a_weak_model_gets_awkward_text_right(starter, text, pattern):
    assert re.search(pattern, starter.translate(text, "de-en"))


def test_threads_can_share_a_translator(bundle_for):
    jobs = [
        (f"{sentence} %s 😀", direction)
        for direction in ("de-en", "en-de")
        for sentence in starter_sentences(direction)[:12]
    ]
    shared = Translator.load(bundle_for())
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda job: shared.translate(*job), jobs))
    assert together == [shared.translate(*job) for job in jobs]


def test_a_bundle_carries_its_own_rules(bundle_for):
    text = "Dr. Weber zahlt 1.250,50 € an anna@example.org. 🙂"
    output = Translator.load(bundle_for()).translate(text, "de-en")
    assert [output.count(span) for span in ("1,250.50 €", "anna@example.org", "🙂")] == [1, 1, 1]

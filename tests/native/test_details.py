"""Confidence, alternatives and the cache of sentences: the same tests for both runtimes."""

import json
import runpy
from ctypes import byref
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import msgspec
import pytest

from edward.cli.main import main
from edward.starter import starter_sentences
from edward_runtime import Glossary, Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.engines.unbatched import UnbatchedBackend
from edward_runtime.pack import Pack
from edward_runtime.search.search import Search
from edward_runtime.text.rules import TextRules

from .c_api import Size, Text, _load_options, texts_of
from .conftest import ROOT, SUITE, VOCABULARY, scripted_assets, scripted_backend
from .test_text import PythonRow


@pytest.fixture(params=["python", "c"])
def runtime(request):
    return request.param


@pytest.fixture
def starter(library, bundle_for, runtime):
    return (Translator.load if runtime == "python" else library.open)(bundle_for(target="native"))


@pytest.fixture
def scripted(library, runtime):
    """A translator around a function from text to text, and the sources that it is shown."""

    def translator(model, cache=True):
        shown = []

        def answer(source):
            shown.append(source)
            return model(source)

        def begin(ids, *_):
            tokens = VOCABULARY.encode(answer(VOCABULARY.decode(ids.tolist())))
            return PythonRow([*tokens, VOCABULARY.end], len(VOCABULARY))

        if runtime == "c":
            backend = scripted_backend(answer)
            return library.open(files=scripted_assets(), backend=backend, no_cache=not cache), shown
        search = Search(UnbatchedBackend("", begin), VOCABULARY, SUITE["max_length"])
        rules = msgspec.convert(SUITE["rules"], TextRules)
        return Translator(Pack(search, ["de-en", "en-de"], rules, cache)), shown

    return translator


def confidences(translator, text):
    return [each.confidence for each in translator.translate_detailed(text, "de-en").sentences]


def test_confidence_is_low_for_what_the_model_cannot_translate(starter):
    easy = "Ich habe ein Haus."
    hard, english = "Die Raumsonde vermaß den Asteroidengürtel.", "Where is the nearest station?"
    sure, unsure, mistaken = confidences(starter, f"{easy} {hard} {english}")
    assert 1 >= sure > 0.7 > unsure > 0.05 > mistaken >= 0


@pytest.mark.parametrize(
    ("source", "answer", "is_sure"),
    [
        ("Das Wetter ist heute schön.", "Das Wetter ist heute schön.", False),
        ("Das Wetter ist heute schön.", "The Wetter ist heute schön.", False),
        ("Das Wetter in Berlin ist schön.", "The weather in Berlin is fine.", True),
    ],
)
def test_a_sentence_left_as_it_was_is_flagged_however_sure_the_model(
    scripted, source, answer, is_sure
):
    [confidence] = confidences(scripted(lambda _: answer)[0], source)
    assert confidence > 0.9 if is_sure else confidence < 0.1


def test_a_beam_gives_alternatives_that_keep_what_must_be_kept(starter):
    text = "Ich warte auf {name}. Wo ist er?"
    details = starter.translate_detailed(text, "de-en", 4)
    assert details.text == starter.translate(text, "de-en", 4)
    first, second = details.sentences
    assert first.alternatives and all("{name}" in other for other in first.alternatives)
    assert len({details.text[slice(*second.target)], *second.alternatives}) == 4
    assert not starter.translate_detailed(text, "de-en").sentences[1].alternatives


@pytest.mark.parametrize("format", ["text", "html"])
def test_editing_the_last_of_twenty_sentences_runs_only_that(scripted, format):
    translator, shown = scripted(lambda source: "It is so.")
    sentence = "Das <b>Haus</b> ist {}." if format == "html" else "Das Haus ist {}."
    opening = " ".join(sentence.format("a" * length) for length in range(3, 22))
    translator.translate(f"{opening} Es ist gu", "de-en", format=format)
    shown.clear()
    edited = translator.translate(f"{opening} Es ist gut", "de-en", format=format)
    assert "".join(translator.stream(f"{opening} Es ist gut", "de-en", format=format)) == edited
    assert shown == ["Es ist gut"]


def test_the_cache_changes_no_result(library, bundle_for, starter, runtime):
    fresh, terms = Translator.load(bundle_for(target="native"), cache=False), {"Tom": "Thomas"}
    text = " ".join(starter_sentences("de-en")[:8])
    for options in [
        {},
        {"beam": 3},
        {"raw": True},
        {"direction": "en-de"},
        {"glossary": terms},
    ] * 2:
        options = {"direction": "de-en"} | options
        own = options | ({"glossary": Glossary(terms)} if "glossary" in options else {})
        wanted = fresh.translate_detailed(text, **own)
        options = own if runtime == "python" else options
        assert starter.translate(text, **options) == wanted.text
        found = starter.translate_detailed(text, **options).sentences
        for ours, theirs in zip(found, wanted.sentences, strict=True):
            assert ours.confidence == pytest.approx(theirs.confidence, abs=1e-4)
            assert ours.alternatives == theirs.alternatives


def test_the_cache_forgets_what_was_used_longest_ago(scripted):
    translator, shown = scripted(lambda _: "")
    numbers = count()
    translator.translate("alt\nneu", "de-en", raw=True)
    for _ in range(4):  # Together, and not alone, these are more than it holds.
        lines = (f"{next(numbers)}{' x' * 30}" for _ in range(300))
        translator.translate_batch([*lines, "neu"], "de-en", raw=True)
    translator.translate("alt\nneu", "de-en", raw=True)
    assert (shown.count("alt"), shown.count("neu")) == (2, 1)


def test_the_cache_can_be_turned_off(scripted):
    translator, shown = scripted(str, cache=False)
    translator.translate("Ja. Ja.", "de-en"), translator.translate("Ja.", "de-en")
    assert shown == ["Ja."] * 3


def test_a_profile_runs_a_repeated_sentence_again(library):
    shown, result = [], Text()
    backend = scripted_backend(lambda source: shown.append(source) or source)
    load = _load_options(files=(files := scripted_assets(directions=["de-en"])), backend=backend)
    library.call("profile", b"assets", load, texts_of(["Ja."] * 3), Size(3), None, byref(result))
    assert library.take(result) and not files.lent and shown.count("Ja.") > 3


def test_the_translator_that_python_measures_with_has_no_cache(bundle_for):
    bundle, asked = Bundle.open(bundle_for(target="native")), []
    search = load_search(bundle, 1)
    counting = SimpleNamespace(
        encode=lambda *batch: asked.append(1) or search.backend.encode(*batch)
    )
    translator = Translator.of(bundle, replace(search, backend=counting))
    translator.translate("Ja.", "de-en"), translator.translate("Ja.", "de-en")
    assert len(asked) == 2


@pytest.mark.parametrize("script", ["tags", "confidence", "editing"])
def test_the_benchmarks_run(bundle_for, tmp_path, capsys, script):
    for direction in ("de-en", "en-de"):
        (tmp_path / f"test.{direction[:2]}").write_text(
            "\n".join(starter_sentences(direction)[:30])
        )
    command = runpy.run_path(str(ROOT / f"bench/scripts/{script}.py"))[script.title()]
    arguments = [str(bundle_for(target="native")), str(tmp_path), "de-en", "--json"]
    assert main(arguments, script, [command]) == 0
    rows = json.loads(capsys.readouterr().out)
    if script == "tags":
        assert rows[0][1:3] == rows[2][1:3]  # Tags in HTML cost no quality.
    else:
        assert len(rows["rows"] if script == "confidence" else rows) >= 3

"""The C++ text handling does what Python's does, whatever the text and the model."""

from random import Random

import msgspec
import numpy as np
import pytest

from edward_runtime import Glossary, Translator
from edward_runtime.engines.unbatched import UnbatchedBackend
from edward_runtime.pack import Pack
from edward_runtime.search.search import Search
from edward_runtime.text.rules import TextRules
from edward_runtime.text.vocabulary import Segmenter, Vocabulary

from ..runtime.text.pages import PAST_LIMITS, broken, well_formed
from .awkward import SCRAPS, TERMS, mixture
from .c_api import Refused, Scripted
from .conftest import (
    DIRECTIONS,
    SUITE,
    TINY,
    VOCABULARIES,
    VOCABULARY,
    scripted_assets,
    scripted_backend,
)


@pytest.mark.parametrize("case", SUITE["cases"], ids=lambda case: case["name"])
def test_conformance(library, case):
    shown = set()

    def model(source):
        shown.add(source)
        answer = case["answers"].get(source)
        return source if answer is None else answer

    vocabulary = VOCABULARIES[case.get("vocabulary", "vocabulary.model")]
    files = scripted_assets(
        case.get("max_length", SUITE["max_length"]),
        case.get("rules"),
        {"vocabulary.model": vocabulary.serialized},
        directions=[case["direction"]],
    )
    arguments = case["text"], case["direction"]
    options = {"glossary": case.get("glossary"), "format": case.get("format", "text")}
    with library.open(files=files, backend=scripted_backend(model, vocabulary)) as native:
        assert native.translate(*arguments, **options) == case["translation"]
        assert shown == set(case["answers"])
        assert "".join(native.stream(*arguments, **options)) == case["translation"]


class Recorder:
    """A model that copies, shuffles, invents or repeats, and notes the ids that it is shown."""

    def __init__(self, vocabulary):
        self.source, self.target, self.shown = vocabulary.source, vocabulary.target, []

    def __call__(self, ids):
        self.shown.append(ids)
        random, source = Random(str(ids)), self.source.decode(ids)
        words = source.split()
        answers = [
            *[source, source.capitalize() + ".", f"{source} " * 9, mixture(random, 4)],
            " ".join(random.sample(words, len(words))),
            source + random.choice(SCRAPS),
            " ".join(word for word in words if random.random() < 0.8),
        ]
        return [*self.target.encode(random.choice(answers)), self.target.end]


class PythonRow:
    def __init__(self, ids, size):
        self.ids, self.size = ids, size

    def step(self, token):
        logits_1v = np.zeros((1, self.size), np.float32)
        logits_1v[0, self.ids[0]] = 50
        self.ids = self.ids[1:] or self.ids
        return logits_1v


def results(translator, arguments, options):
    streamed = "".join(translator.stream(*arguments, **options))
    return translator.translate(*arguments, **options), streamed


def assert_alike(
    library,
    seeds,
    vocabulary=VOCABULARY,
    max_length=128,
    rules=None,
    directions=DIRECTIONS,
    files=None,
    page=None,
    **manifest,
):
    ours, theirs = Recorder(vocabulary), Recorder(vocabulary)
    backend = UnbatchedBackend("", lambda ids, *_: PythonRow(theirs(ids.tolist()), len(vocabulary)))
    tables = msgspec.convert(SUITE["rules"] | (rules or {}), TextRules)
    python = Translator(Pack(Search(backend, vocabulary, max_length), directions, tables))
    files = {"vocabulary.model": vocabulary.serialized} | (files or {})
    files = scripted_assets(max_length, rules, files, directions=directions, **manifest)
    with library.open(files=files, backend=Scripted(ours), no_cache=1) as native:
        for random in map(Random, seeds):
            arguments = (mixture(random, random.randint(1, 14)), random.choice(directions))
            options = random.choice([{}, {}, {"glossary": TERMS}, {"raw": True}])
            if page:
                arguments = page(random), arguments[1]
                options = {"format": random.choice(["html"] * 4 + ["text"])}
            same = options | ({"glossary": Glossary(TERMS)} if "glossary" in options else {})
            assert native.tokenize(arguments[0]) == vocabulary.encode(arguments[0]), arguments
            found, wanted = results(native, arguments, options), results(python, arguments, same)
            assert (found, ours.shown) == (wanted, theirs.shown), (arguments, options)
            ours.shown, theirs.shown = [], []


@pytest.mark.parametrize("max_length", [3, 24, 128])
@pytest.mark.parametrize("stand_ins", [[], ["X1", "X2", "X3"], ["\ue000", "\ue001", "\ue002"]])
def test_awkward_text_gives_pythons_ids_and_translation(library, max_length, stand_ins):
    seeds = [f"{max_length}{stand_ins}{number}" for number in range(100)]
    assert_alike(library, seeds, max_length=max_length, rules={"stand_ins": stand_ins})


@pytest.mark.parametrize(("page", "count"), [(well_formed, 25), (broken, 200)])
def test_any_page_gives_pythons_translation(library, page, count):
    assert_alike(library, range(count), page=page)


@pytest.mark.parametrize("message", PAST_LIMITS)
def test_a_page_past_a_limit_is_refused_before_the_model_runs(library, message):
    shown = []
    native = library.open(files=scripted_assets(), backend=scripted_backend(shown.append))
    with native, pytest.raises(Refused, match=message):
        native.translate(f"<title>Ja</title>{PAST_LIMITS[message]}", "de-en", format="html")
    assert not shown


def test_other_scripts_give_pythons_translation(library):
    others = ("ar", "hi", "ja", "ko", "th", "zh")
    directions = [pair for code in others for pair in (f"en-{code}", f"{code}-en")]
    assert_alike(
        library,
        range(400),
        rules={"alphabet": [[33, 0xD7FF], [0xFF00, 0xFFEF]]},
        directions=directions,
    )


def test_lacking_letters_give_pythons_translation(library):
    assert_alike(library, range(300), VOCABULARIES["no_bytes.model"])


def test_a_vocabulary_for_each_side_gives_pythons_translation(library):
    source = VOCABULARY.serialized
    vocabulary = Vocabulary(VOCABULARIES["no_bytes.model"].serialized, source_serialized=source)
    manifest = {"files": {"source.model": source}, "source_vocabulary": "source.model"}
    assert_alike(library, range(100), vocabulary, **manifest)


def test_prefixes_and_segmenters_give_pythons_ids(library):
    cutters = {"source": (TINY / "vocabulary.model").read_bytes(), "target": VOCABULARY.serialized}
    pieces = VOCABULARY.pieces()
    prefixes = [pieces[:3], pieces[3:4], []]
    segmenters = [Segmenter(content) for content in cutters.values()]
    vocabulary = Vocabulary(VOCABULARY.serialized, segmenters=segmenters, prefixes=prefixes)
    manifest = {"files": cutters, "segmenters": list(cutters), "prefixes": prefixes}
    assert_alike(library, range(100), vocabulary, 32, **manifest)

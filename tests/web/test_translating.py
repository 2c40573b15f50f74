"""The package translates as the other runtimes do, in Node and in Chromium."""

import json
import shutil
from random import Random

import pytest

from edward.store.locations import SAMPLE_CORPUS
from edward_runtime import Glossary, Translator

from ..native.awkward import mixture

pytestmark = pytest.mark.xdist_group("web")

GERMAN = (SAMPLE_CORPUS / "valid.de").read_text(encoding="utf-8").splitlines()
PAGE = '<p title="Guten Morgen">Wo ist <b>der Bahnhof</b>?</p><code>Haus</code>'
CHAT = "👩🏽‍🚀 Guten Morgen! Wo ist der Bahnhof?\nIch habe Hunger."
# Hours of work, unless it is stopped.
ENDLESS = "Array.from({ length: 1e5 }, (_, n) => `Tom kauft heute Abend ${n.toString(36)} ein.`)"


def test_every_call_gives_the_native_result(run, site):
    native, random = Translator.load(site / "starter"), Random(0)
    texts, terms = (
        [*GERMAN[:40], *(mixture(random, 8) for _ in range(40)), ""],
        {"Bahnhof": "depot"},
    )
    found = run(
        """async (texts, page, terms) => {
          const translator = await Translator.load("starter.zip");
          const text = "Wo ist der Bahnhof?";
          return Promise.all([
            translator.directions,
            translator.translateBatch(texts, "de-en"),
            translator.translateBatch(texts.slice(0, 5), "de-en", { beam: 4 }),
            translator.translate(text, "de-en", { glossary: terms }),
            translator.translate(text, "de-en", { glossary: new Map(Object.entries(terms)) }),
            translator.translate(`WO? ${text}`, "de-en", { raw: true }),
            translator.translate(page, "de-en", { format: "html" }),
            translator.translateBatch([text, "Where is the house?"], "auto-en"),
            Promise.all([text, "123"].map((each) => translator.detect(each))),
            translator.translateBatch([], "de-en"),
          ]);
        }""",
        *(texts, PAGE, terms),
    )
    text = "Wo ist der Bahnhof?"
    assert found == [
        ["de-en", "en-de"],
        native.translate_batch(texts, "de-en"),
        native.translate_batch(texts[:5], "de-en", beam=4),
        *[native.translate(text, "de-en", glossary=Glossary(terms))] * 2,
        native.translate(f"WO? {text}", "de-en", raw=True),
        native.translate(PAGE, "de-en", format="html"),
        [native.translate(text, "de-en"), "Where is the house?"],
        ["de", None],
        [],
    ]


def test_it_streams_and_tells_of_each_sentence_in_javascripts_units(run, site):
    pieces, text, sentences = run(
        """async (source) => {
          const translator = await Translator.load("starter/");
          const pieces = await collect(translator.stream(source, "de-en"));
          const { text, sentences } =
            await translator.translateDetailed(source, "de-en", { beam: 3 });
          return [pieces, text, sentences.map((each) => [
            source.slice(...each.source), text.slice(...each.target),
            each.alternatives, each.confidence,
          ])];
        }""",
        CHAT,
    )
    native = Translator.load(site / "starter")
    assert len(pieces) > 5 and "".join(pieces) == native.translate(CHAT, "de-en")
    details = native.translate_detailed(CHAT, "de-en", beam=3)
    assert text == details.text and len(sentences) > 2
    assert sentences == [
        [
            CHAT[slice(*each.source)],
            text[slice(*each.target)],
            list(each.alternatives),
            pytest.approx(each.confidence, 1e-4),
        ]
        for each in details.sentences
    ]


def test_several_bundles_meet_in_english_and_a_damaged_one_is_left_out(run, site):
    manifest = shutil.copytree(site / "starter", site / "dutch") / "manifest.json"
    content = json.loads(manifest.read_bytes()) | {"directions": ["nl-en", "en-nl"]}
    manifest.write_text(json.dumps(content))
    (site / "cut.zip").write_bytes((site / "starter.zip").read_bytes()[:5000])
    directions, licences, problems, pivoted, other = run(
        """async () => {
          const translator = await Translator.load(["starter.zip", "cut.zip", "dutch/"]);
          return [
            translator.directions.toSorted(),
            translator.bundles.map(({ manifest }) => manifest.licence),
            translator.problems.map(({ message }) => message),
            await translator.translate("Wo ist der Bahnhof?", "de-DE-nl"),
            await failure(translator.translate("Où est la gare, s'il vous plaît ?", "auto-en")),
          ];
        }"""
    )
    native = Translator.load(site / "starter")
    assert directions == ["de-en", "en-de", "en-nl", "nl-en"] and licences == ["Apache-2.0"] * 2
    assert len(problems) == 1 and "cut.zip is damaged" in problems[0]
    assert pivoted == native.translate(native.translate("Wo ist der Bahnhof?", "de-en"), "en-de")
    assert other.startswith("otherLanguage: the text is in 'fr'")


def test_cancelling_stops_the_work_and_spares_the_other_calls(run):
    found = run(
        """async () => {
          const translator = await Translator.load("starter.zip");
          const [texts, short] = [ENDLESS, () => translator.translate("Danke.", "de-en")];
          const stop = new AbortController();
          const options = { signal: stop.signal, beam: 64 };
          const endless = () => failure(translator.translateBatch(texts, "de-en", options));
          const calls = [endless(), endless()];
          calls.push(short());
          setTimeout(() => stop.abort(), 50);
          await Promise.all(calls);
          calls.push(failure(translator.translate("Danke.", "de-en", options)));
          for await (const _ of translator.stream(texts.join("\\n"), "de-en")) break;
          await short();
          calls.push(failure(Translator.load("starter.zip", { signal: stop.signal })));
          calls.push(failure(translator.translateBatch(texts, "de-en", { beam: 64 })));
          translator.close();
          return Promise.all([...calls, failure(short())]);
        }""".replace("ENDLESS", ENDLESS)
    )
    aborted = "AbortError"
    expected = [aborted, aborted, "Thanks.", aborted, aborted, aborted, "badArgument"]
    assert [each.split(":")[0].replace("Thank you", "Thanks") for each in found] == expected


def test_a_slip_in_a_call_is_named(in_node):
    slips = {
        'translate(7, "de-en")': "`text` must be a string",
        'translate("a", { direction: "de-en" })': "`direction` must be a string",
        'translate("a")': "no direction was given: this model translates de-en, en-de",
        'translate("a", "de-en", { beams: 2 })': "there is no option `beams`",
        'translate("a", "de-en", { beam: 2 ** 32 + 1 })': "`beam` must be a whole number",
        'translate("a", "de-en", { beam: 65 })': "a beam of 65 is out of range",
        'translate("a", "de-en", { glossary: { a: 1 } })': "`glossary` must be an object",
        'translate("a", "de-en", { format: "pdf" })': "pdf",
        'translateBatch("abc", "de-en")': "`texts` must be an array",
        'stream("a", "fi-en").next()': "unknown direction 'fi-en'",
        "constructor.load([])": "`bundles` must be a URL",
    }
    calls = ", ".join(f"failure(translator.{slip})" for slip in slips)
    found = in_node(
        f"""async () => {{
          const translator = await Translator.load("starter");
          return Promise.all([{calls}]);
        }}"""
    )
    for message, words in zip(found, slips.values(), strict=True):
        assert message.startswith("badArgument: ") and words in message


def test_a_profile_is_the_document_of_bench(in_node):
    profile = in_node(
        """async (sentences) => {
          const translator = await Translator.load("starter.zip");
          const options = { direction: "en-de", device: "mine", batchSize: 2, seconds: 0 };
          return translator.profile(sentences, options);
        }""",
        ["Good morning.", "Where is the station?"],
    )
    [result] = profile["results"]
    assert (profile["device"]["name"], profile["batch_size"]) == ("mine", 2)
    assert result["direction"] == "en-de" and result["engine"].endswith("(simd128)")
    assert result["peak_rss_bytes"] > result["bytes"] and result["latency_ms"]["p50"] > 0

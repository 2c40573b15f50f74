"""The WebAssembly library and its binding pass the conformance cases, and leak nothing."""

import json
from itertools import groupby
from pathlib import Path

import pytest

from edward.store.locations import SAMPLE_CORPUS

from ..native.conftest import CONFORMANCE, SUITE, VOCABULARIES, scripted_assets

pytestmark = pytest.mark.xdist_group("web")

SESSION = f'(await import("{Path(__file__).with_name("session.mjs").as_uri()}"))'


def vocabulary_of(case):
    return VOCABULARIES[case.get("vocabulary", "vocabulary.model")]


def script(case, folder):
    """The case in ids, with a folder for each of its bundles."""
    vocabulary, folders = vocabulary_of(case), []
    for direction in case.get("bundles", [case["direction"]]):
        assets = scripted_assets(
            case.get("max_length", SUITE["max_length"]),
            case.get("rules"),
            {"vocabulary.model": vocabulary.serialized},
            directions=[direction],
        )
        folders.append(folder / direction)
        folders[-1].mkdir(parents=True)
        for name, buffer in assets.buffers.items():
            (folders[-1] / name).write_bytes(buffer.raw[assets.shift : -1])
    asked = {"direction": case["direction"], "format": case.get("format", "text")}
    return {
        "folders": list(map(str, folders)),
        "text": case.get("text", "Ja."),
        "asked": asked | ({"terms": [*case["glossary"].items()]} if "glossary" in case else {}),
        "answers": {
            ",".join(map(str, vocabulary.encode(source))): vocabulary.encode(answer)
            for source, answer in case.get("answers", {}).items()
            if answer is not None
        },
        "end": vocabulary.end,
        "second": vocabulary.encode("o")[-1],
    }


@pytest.fixture
def play(in_node, tmp_path):
    """`play(cases)` gives each with its result."""

    def run(cases):
        scripts = [script(case, tmp_path / str(at)) for at, case in enumerate(cases)]
        results = in_node(f"async (scripts) => {SESSION}.play(scripts)", scripts)
        return zip(cases, results, strict=True)

    return run


def test_the_cases_of_text(play):
    for case, result in play(SUITE["cases"]):
        assert result.get("translations") == [case["translation"]] * 3, case["name"]
        shown = {vocabulary_of(case).decode(ids) for _, ids in result["sources"]}
        assert shown == set(case["answers"]), case["name"]


def test_the_cases_of_several_bundles(play):
    for case, result in play(json.loads((CONFORMANCE / "packs.json").read_bytes())):
        if "error" in case:
            assert case["error"] in result.get("error", ""), case["name"]
        else:
            translation = case.get("translation", case.get("text", "Ja."))
            assert result.get("translations") == [translation] * 3, case["name"]
            route = groupby(direction for direction, _ in result["sources"])
            assert [direction for direction, _ in route] == case["route"], case["name"]
        for key in case.keys() & {"language", "sentences"}:
            assert result[key] == case[key], case["name"]


def test_no_call_leaves_memory_behind(in_node):
    before, after = in_node(
        f"""async (texts) => {{
          const {{ heldAfter }} = {SESSION};
          // The first round also compiles patterns, which stay.
          return [await heldAfter("starter", texts), await heldAfter("starter", texts)];
        }}""",
        (SAMPLE_CORPUS / "valid.de").read_text(encoding="utf-8").splitlines()[:30],
    )
    assert before > 0 and after - before < 200

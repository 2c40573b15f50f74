"""Several bundles as one translator, and detection: the same tests for both runtimes."""

import ctypes
import gc
import json
import shutil
import subprocess
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from random import Random

import msgspec
import pytest

from edward_export.bundle.archive import write_archive
from edward_runtime import EdwardError, Glossary, Translator
from edward_runtime.catalogue import Catalogue, Entry
from edward_runtime.detection import DETECTOR_FILE
from edward_runtime.engines.unbatched import UnbatchedBackend
from edward_runtime.pack import Pack
from edward_runtime.search.search import Search
from edward_runtime.text.rules import TextRules

from .awkward import mixture
from .c_api import Assets, Refused, Scripted, Text, read
from .conftest import CONFORMANCE, ROOT, SUITE, TINY, VOCABULARY, scripted_assets
from .test_text import PythonRow

CASES = json.loads((CONFORMANCE / "packs.json").read_bytes())
SMALL, LARGE = ROOT / "tests/formats/2/native-int8", ROOT / "tests/formats/2/native-int4"
REFUSALS = EdwardError, Refused
both = pytest.mark.parametrize("runtime", ["python", "c"])


def tokens_of(answer):
    return [*VOCABULARY.encode(answer), VOCABULARY.end]


class Spawning(Scripted):
    """A host's backend for several bundles. `model` also gets the bundle's direction."""

    def __init__(self, model):
        super().__init__(None)
        self.model, self.directions = model, {}

    def spawn(self, _):
        return next(self.numbers)

    def load(self, context, manifest, *_):
        [self.directions[context]] = json.loads(read(manifest))["directions"]

    def begin(self, context, *rest):
        direction = self.directions[context]
        self.answer = lambda ids: tokens_of(self.model(direction, VOCABULARY.decode(ids)))
        super().begin(context, *rest)


def scripted_packs(library, runtime, directions, model):
    if runtime == "c":
        assets = [scripted_assets(directions=[direction]) for direction in directions]
        return library.open_several(assets, backend=Spawning(model), no_cache=1)

    def entry(direction):
        def begin(ids, *_):
            answer = model(direction, VOCABULARY.decode(ids.tolist()))
            return PythonRow(tokens_of(answer), len(VOCABULARY))

        search = Search(UnbatchedBackend("", begin), VOCABULARY, SUITE["max_length"])
        pack = Pack(search, [direction], msgspec.convert(SUITE["rules"], TextRules))
        return Entry([direction], 0, lambda: pack)

    return Translator(Catalogue(list(map(entry, directions))))


@both
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_conformance(library, runtime, case):
    asked = []

    def model(direction, source):
        asked.append(direction)
        return case.get("answers", {}).get(source, source)

    translator = scripted_packs(library, runtime, case["bundles"], model)
    text, options = case.get("text", "Ja."), {"format": case.get("format", "text")}
    if "language" in case:
        assert translator.detect(text, **options) == case["language"]
    if "glossary" in case:
        options["glossary"] = case["glossary"] if runtime == "c" else Glossary(case["glossary"])
    if "error" in case:
        with pytest.raises(REFUSALS, match=case["error"]):
            translator.translate(text, case["direction"], **options)
        assert not asked
        return
    translation = translator.translate(text, case["direction"], **options)
    assert translation == case.get("translation", text)
    assert [direction for direction, _ in groupby(asked)] == case["route"]
    assert "".join(translator.stream(text, case["direction"], **options)) == translation
    details = translator.translate_detailed(text, case["direction"], **options)
    assert details.text == translation

    def cut(whole, stretch):
        part = slice(*stretch)
        return whole.encode()[part].decode() if runtime == "c" else whole[part]

    found = [
        [cut(text, each.source), cut(translation, each.target), each.confidence > 0.5]
        for each in details.sentences
    ]
    assert found == case.get("sentences", found)


def test_both_runtimes_tell_the_same_language_whatever_the_text(library):
    random, python = Random(0), Translator.load(SMALL)
    texts = [mixture(random, 6) for _ in range(500)] + [case.get("text", "") for case in CASES]
    texts += [" ".join(texts), "İSTANBUL'DA ΟΔΟΣ", "a." * 5000, "<a " * 3000]
    with library.open(SMALL) as native:
        found = list(map(native.detect, texts))
    assert found == list(map(python.detect, texts)) and len(set(found)) > 10


def test_ranges_can_count_utf16(library):
    translator = scripted_packs(library, "c", ["de-en"], lambda _, source: source)
    details = translator.translate_detailed("Schön 🙂.\nJa.", utf16_ranges=1)
    assert [each.target for each in details.sentences] == [(0, 9), (10, 13)]


def install(folder, source, *directions):
    """A copy of a stored bundle that claims other directions."""
    shutil.copytree(source, folder)
    manifest = json.loads((folder / "manifest.json").read_bytes())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"directions": directions}))
    return folder


@pytest.fixture
def packs(tmp_path):
    for language in ("de", "fr", "cs"):
        install(tmp_path / "packs" / language, SMALL, f"{language}-en", f"en-{language}")
    return tmp_path / "packs"


@pytest.fixture
def load(library, runtime):
    return library.open if runtime == "c" else Translator.load


def in_memory(folder):
    paths = (Path(line.split()[-1]) for line in Path("/proc/self/maps").read_text().splitlines())
    return {p.parent.name for p in paths if p.name == "model.bin" and p.is_relative_to(folder)}


@both
def test_bundles_load_on_first_use_and_the_least_used_go(load, packs):
    size = sum(file.stat().st_size for file in SMALL.iterdir())
    translator = load(packs, memory_limit=int(2.5 * size))
    assert in_memory(packs) == set()
    first = translator.translate("Ja.", "fr-en")
    for direction, loaded in [("en-de", "fr de"), ("fr-en", "fr de"), ("cs-en", "fr cs")]:
        translator.translate("Ja.", direction)
        assert in_memory(packs) == set(loaded.split())
    translator.translate("Ja.", "de-cs")
    assert in_memory(packs) == {"de", "cs"}
    assert translator.translate("Ja.", "fr-en") == first


def test_python_frees_an_unloaded_bundle_without_the_cycle_collector(packs, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    translator = Translator.load(packs, memory_limit=1)
    translator.translate_detailed("Schön, <b>Ärzte</b>!", translator.directions[0], format="html")
    vocabulary = weakref.ref(translator.search.vocabulary)
    translator.translate("Ja.", "fr-en")
    assert vocabulary() is None


@both
def test_threads_share_bundles_that_come_and_go(load, packs):
    translator, directions = load(packs, memory_limit=1), ["de-en", "fr-cs", "en-fr"]
    alone = [translator.translate("Ja.", direction) for direction in directions]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(translator.translate, ["Ja."] * 9, directions * 3)) == alone * 3


@both
def test_a_damaged_bundle_does_not_take_the_others_down(load, packs):
    (packs / "fr/model.bin").write_bytes(b"cut short")
    (packs / "cs/manifest.json").write_text("{")
    (packs / "photos.zip").write_text("no zip")
    (packs / "notes.txt").touch()
    install(packs / ".staged", SMALL, "is-en", "en-is")
    translator = load(packs)
    assert len(translator.problems) == 2
    for direction, cause in [
        ("fr-de", "model.bin"),
        ("cs-en", "manifest"),
        ("is-en", "unknown"),
    ] * 2:
        with pytest.raises(REFUSALS, match=cause):
            translator.translate("Ja.", direction)
    assert len(translator.problems) == 3
    assert translator.translate("Ja.", "de-en") == load(SMALL).translate("Ja.", "de-en")


@both
def test_a_folder_with_no_usable_bundle_is_refused_with_each_cause(load, packs):
    for language in ("de", "fr", "cs"):
        (packs / language / "manifest.json").unlink()
    with pytest.raises(REFUSALS, match=r"(?s)packs/cs.*packs/de.*packs/fr"):
        load(packs)


@both
def test_the_largest_native_bundle_serves_until_it_fails(load, tmp_path):
    install(tmp_path / "a", TINY, "de-en", "en-de")
    for name, source in [("small", SMALL), ("large", LARGE)]:
        install(tmp_path / "widths" / name, source, "de-en", "en-de")
    for name in ("large", "small"):
        translator = load(tmp_path)
        translator.translate("Ja.", "de-en")
        assert in_memory(tmp_path) >= {name} and len(translator.problems) == (name == "small")
        (tmp_path / "widths" / name / "text.json").unlink()


@both
def test_a_zip_is_a_bundle_alone_and_among_others(load, packs):
    archive = write_archive(packs / "fr").path
    expected = load(packs / "fr").translate("Ja.", "fr-en")
    shutil.rmtree(packs / "fr")
    assert load(packs).translate("Ja.", "fr-en") == expected
    assert load(archive).translate("Ja.", "fr-en") == expected
    archive.write_bytes(archive.read_bytes()[:-9000])
    with pytest.raises(REFUSALS, match=r"fr\.zip"):
        load(packs).translate("Ja.", "fr-en")


def test_a_host_lends_a_zip_and_gets_everything_back(library, packs):
    lent = Assets({"fr.zip": write_archive(packs / "fr").path.read_bytes()})
    lent.struct[0].archive = b"fr.zip"
    hosts = [lent, Assets({}), scripted_assets(directions=["de-en"])]
    detector, backend = Assets({}), Spawning(lambda _, source: source)
    with library.open_several(hosts, backend=backend, detector_files=detector) as translator:
        assert translator.translate("Ja.", "de-fr") and len(translator.problems) == 1
        with pytest.raises(Refused, match=r"UNSUPPORTED.*edward-languages\.bin"):
            translator.detect("Wo ist der Bahnhof?")
        detector.buffers = Assets({DETECTOR_FILE.name: DETECTOR_FILE.read_bytes()}).buffers
        assert translator.detect("Wo ist der Bahnhof?") == "de"
    assert [(host.lent, host.releases) for host in (*hosts, detector)] == [(0, 1)] * 4
    assert backend.releases == 2


def test_a_manifest_is_read_from_a_zip(library, packs):
    manifest, path = Text(), bytes(write_archive(packs / "fr").path)
    library.call("manifest", path, None, ctypes.byref(manifest))
    assert library.take(manifest) == (packs / "fr/manifest.json").read_text()


@pytest.mark.parametrize("size", [0, 20, 400, 900_000])
def test_a_detector_that_is_cut_short_is_refused(library, tmp_path, size):
    (tmp_path / "cut").write_bytes(DETECTOR_FILE.read_bytes()[:size])
    with pytest.raises(Refused, match="DAMAGED"):
        library.open(SMALL, detector=bytes(tmp_path / "cut")).detect("Ja.")


def test_one_hash_is_not_taken_for_a_folder_of_bundles(library, packs):
    with pytest.raises(Refused, match="several bundles"):
        library.open(packs, sha256="0" * 64)


def test_both_commands_report_and_copy_a_line_that_no_sound_bundle_takes(built, edward, packs):
    (packs / "fr/model.bin").write_bytes(b"cut short")
    lines = ["Wo ist der Bahnhof?", "¿Dónde está la estación?", "Où est la gare?", "Where is it?"]
    text, arguments = "".join(f"{line}\n" for line in lines), [packs, "--direction", "auto-en"]
    command = [built("native") / "edward-run", *arguments]
    native = subprocess.run(command, input=text, capture_output=True, text=True)
    (packs / "chat.txt").write_text(text)
    python = edward("translate", *arguments, "--input", packs / "chat.txt")
    expected = [Translator.load(SMALL).translate(lines[0], "de-en"), *lines[1:]]
    assert native.stdout.splitlines() == python.out.splitlines() == expected
    assert (native.returncode, python.status) == (2, 2)
    for said in ("Line 2 is in 'es'", "Line 3 is in 'fr'", "model.bin"):
        assert said in native.stderr and said in python.err


def test_the_runner_takes_its_input_as_one_page(built, packs):
    page = "<p>Wo ist\r\nder <b>Bahnhof</b>?</p>\r\n<pre>\r\nJa.\r\n</pre>"
    command = [built("native") / "edward-run", packs, "--direction", "auto-fr", "--format", "html"]
    done = subprocess.run(command, input=page.encode("utf-16"), capture_output=True, check=True)
    assert done.stdout.decode() == Translator.load(packs).translate(page, "de-fr", format="html")

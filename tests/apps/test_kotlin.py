"""The Android library on a desktop JVM, with its JNI half built by its own CMake file."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import pytest

from edward_bench.devices.android.engines import ONNX_COORDINATES
from edward_export.bundle.archive import write_archive
from edward_runtime import Translator

ROOT = Path(__file__).parents[2]
LIBRARY = ROOT / "runtimes/android/edward/src/main"
AWKWARD = [
    "Ich liebe dich 👩🏽‍❤️‍💋‍👨🏿!",
    "🙂",
    "Guten\0Tag",
    "𝔊uten Tag, 𠮷田.",
    "Ja.\r\n\nNein.",
    "",
]

# Compiling is slow, so all run in one process: that which has the ExecuTorch bundle.
pytestmark = pytest.mark.xdist_group("executorch")
TARGETS = ["native", "onnx", "executorch"]
each_target = pytest.mark.parametrize("target", TARGETS)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def jni(built, tmp_path_factory):
    folder, runtime = tmp_path_factory.mktemp("jni"), built("native") / "libedward.so"
    run("cmake", "-S", LIBRARY / "cpp", "-B", folder, f"-DEDWARD_LIBRARY={runtime}")
    run("cmake", "--build", folder)
    return folder / "libedward_jni.so"


@pytest.fixture(scope="module")
def scenario(jni, kotlinc, bundle_for, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kotlin")
    page = (ROOT / "docs/apps.md").read_text(encoding="utf-8")
    lines = re.search(r"```kotlin\n(.*?)```", page, re.DOTALL)[1]
    (folder / "Page.kt").write_text(
        f"import edward.*\nfun fiveLines(assets: android.content.res.AssetManager) {{\n{lines}}}"
    )
    with (folder / "Page.kt").open("a", encoding="utf-8") as file:
        for target in TARGETS:
            readme = (bundle_for(target=target) / "README.md").read_text(encoding="utf-8")
            lines = re.search(r"```kotlin\n(.*?)```", readme, re.DOTALL)[1]
            file.write(f"\nfun {target}(assets: android.content.res.AssetManager) {{\n{lines}}}")
    sources = [LIBRARY / "kotlin", Path(__file__).parent / "kotlin", folder / "Page.kt"]
    classes = kotlinc(folder / "classes", sources, jars=[ROOT / "runtimes/rules"])  # A resource.
    java = ["java", "-Xcheck:jni", "-XX:TieredStopAtLevel=1", f"-Djava.library.path={jni.parent}"]

    def play(name, bundle, stdin=""):
        output = run(*java, "-cp", classes, "ScenariosKt", name, bundle, input=stdin, cwd=folder)
        assert "WARNING" not in output  # That is how -Xcheck:jni reports a misuse.
        return output

    return play


def answers(scenario, bundle, questions):
    """The ids, the translation and the streamed one, for each direction, beam and text."""
    asked = "".join(f"{d} {beam} {text.encode('utf-16-be').hex()}\n" for d, beam, text in questions)
    for line in scenario("answer", bundle, asked).splitlines():
        ids, *texts = line.split(" ")
        translation, *pieces = (bytes.fromhex(text).decode("utf-16-be") for text in texts)
        yield json.loads(f"[{ids}]"), translation, "".join(pieces)


def apk_of(bundle, folder, name="starter"):
    with ZipFile(folder / "app.apk", "w") as apk:
        for file in bundle.glob("[!.]*"):  # As Android's packager does.
            method = ZIP_DEFLATED if file.suffix in (".json", ".model") else ZIP_STORED
            apk.write(file, f"assets/{name}/{file.name}", method)
    return folder / "app.apk"


@each_target
def test_the_golden_sentences(scenario, bundle_for, target):
    bundle = bundle_for(target=target)
    golden = [json.loads(line) for line in (bundle / "golden.jsonl").read_bytes().splitlines()]
    given = answers(scenario, bundle, [(case["direction"], 1, case["text"]) for case in golden])
    expected = [(case["source_ids"], case["translation"]) for case in golden]
    assert expected and [answer[:2] for answer in given] == expected


def test_emoji_and_nul_cross_jni_whole(scenario, bundle_for):
    questions = [("de-en", beam, text) for text in AWKWARD for beam in (1, 3)]
    given = [answer[1:] for answer in answers(scenario, bundle_for(), questions)]
    python = Translator.load(bundle_for())
    assert given == [
        (python.translate(text, direction, beam), "".join(python.stream(text, direction, beam)))
        for direction, beam, text in questions
    ]
    assert all("👩🏽‍❤️‍💋‍👨🏿" in translation for translation in given[0])


@pytest.mark.parametrize(
    "name",
    [
        "optionsReachTheSearch",
        "severalBundlesTakeAnyLanguageAndGiveDetails",
        "batchesKeepTheirOrderAndThreadsShareATranslator",
        "everyWayOfCancellingStopsTheCall",
        "whatACallbackThrowsIsThrownFromTheCall",
        "badInputIsExplained",
        "aManifestAloneTellsWhetherItsBundleRuns",
    ],
)
def test_a_scenario_holds(scenario, bundle_for, name):
    scenario(name, bundle_for())


@each_target
def test_a_bundle_runs_from_assets(scenario, bundle_for, target, tmp_path):
    scenario("assetsAreMappedUnlessCompressed", apk_of(bundle_for(target=target), tmp_path))


@each_target
def test_a_bundle_runs_from_its_archive(scenario, bundle_for, target, tmp_path):
    archive = write_archive(shutil.copytree(bundle_for(target=target), tmp_path / "bundle"))
    scenario("anArchiveOpensAgainstItsHash", archive.path, archive.manifest_sha256)


def test_the_pages_five_lines_translate(scenario, bundle_for, tmp_path):
    assert "station" in scenario("fiveLines", apk_of(bundle_for(), tmp_path))


@each_target
def test_the_snippet_in_a_bundles_readme_translates(scenario, bundle_for, target, tmp_path):
    bundle = bundle_for(target=target)
    first = json.loads((bundle / "golden.jsonl").read_bytes().splitlines()[0])
    printed = scenario(f"{target}Readme", apk_of(bundle, tmp_path, "bundle"))
    assert printed == first["translation"] + "\n"


def test_apps_get_the_engines_that_the_tests_run():
    pinned = dict(re.findall(r"(\S+)==(\S+)", (ROOT / "constraints.txt").read_text()))
    script = (LIBRARY.parents[1] / "build.gradle.kts").read_text()
    assert f'"{ONNX_COORDINATES}@aar"' in script
    assert f'-DEXECUTORCH_TAG=v{pinned["executorch"]}"' in script


def test_the_wrapper_pins_the_gradle_that_the_android_plugin_needs():
    android = LIBRARY.parents[2]
    assert 'version "9.2.' in (android / "build.gradle.kts").read_text()
    pinned = (android / "gradle/wrapper/gradle-wrapper.properties").read_text()
    assert "/gradle-9.4.1-bin.zip" in pinned and "distributionSha256Sum=" in pinned
    assert os.access(android / "gradlew", os.X_OK)


def test_the_built_library_is_aligned_for_16_kb_pages(jni):
    headers = run("readelf", "--program-headers", "--wide", jni, env=os.environ | {"LC_ALL": "C"})
    segments = [line.split() for line in headers.splitlines()]
    alignments = [int(fields[-1], 16) for fields in segments if fields[:1] == ["LOAD"]]
    assert alignments and all(alignment % 16384 == 0 for alignment in alignments)
    [relro] = (fields for fields in segments if fields[:1] == ["GNU_RELRO"])
    assert (int(relro[2], 16) + int(relro[5], 16)) % 16384 == 0  # Or it would protect live data.


def test_the_built_library_exports_only_jni(jni):
    names = run("nm", "--dynamic", "--defined-only", "--just-symbols", jni).split()
    assert {name for name in names if not name.startswith("Java_edward_")} == {"JNI_OnLoad"}

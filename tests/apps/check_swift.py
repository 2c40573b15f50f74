"""`make test-swift`: the Swift package's own tests, with Python's answers to hold them to."""

import json
import os
import re
import shutil
import subprocess
import sys
from base64 import b64decode, b64encode
from dataclasses import asdict
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

from edward_export.bundle.archive import write_archive
from edward_runtime import Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_vocabulary
from edward_runtime.engines import coreml

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "runtimes/apple"
SCRATCH = ROOT / "build/swift"


def run(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def linking(built):
    """On a Mac the package links its xcframework."""
    if sys.platform == "darwin":
        return []
    folder = built("native")
    return ["-Xlinker", f"-L{folder}", "-Xlinker", f"-rpath={folder}"]


@pytest.fixture(scope="module")
def swift_test(linking):
    # Optimised, as an app is: that frees objects sooner, and so shows a pointer kept too long.
    place = ["--package-path", PACKAGE, "--scratch-path", SCRATCH, "--configuration", "release"]
    flags = ["-Xswiftc", "-warnings-as-errors", "-Xswiftc", "-enable-testing"]
    run("swift", "build", "--build-tests", *place, *linking, *flags)

    def test(suite, bundle, folder, questions, **more):
        python, vocabulary = Translator.load(bundle), load_vocabulary(Bundle.open(bundle))
        translations = [
            {"text": text, "direction": direction, "beam": beam}
            | {"translation": python.translate(text, direction, beam)}
            | {"source_ids": vocabulary.encode(text)}
            for text, direction, beam in questions
        ]
        archive = asdict(write_archive(shutil.copytree(bundle, folder / "bundle")))
        places = {"folder": folder, "bundle": folder / "bundle", "archive": archive["path"]}
        cases = {name: path.as_uri() for name, path in places.items()} | more
        cases |= {"manifest_sha256": archive["manifest_sha256"], "translations": translations}
        (folder / "cases.json").write_text(json.dumps(cases))
        command = ["swift", "test", "--skip-build", *place, "--filter", suite]
        output = run(*command, EDWARD_CASES=str(folder / "cases.json"))
        assert re.search(r"Executed [1-9]\d* tests, with 0 failures", output)

    return test


def serve(bundle, folder):
    """The other end of Evaluator.swift."""
    from edward_runtime.engines.coreml.evaluation import Evaluator
    from edward_runtime.engines.coreml.package import open_package

    engine, models, graphs = Evaluator(open_package(bundle)), {}, bundle.manifest.graphs
    ports = (*graphs.encode.all_inputs, *graphs.encode.all_outputs, *graphs.step.all_inputs)
    dtypes = {port.name: port.dtype for port in (*ports, *graphs.step.outputs, *graphs.step.states)}

    def decoded(arrays):
        assert all(array["element"] == dtypes[name] for name, array in arrays.items())
        return {
            name: np.frombuffer(b64decode(array["bytes"]), dtypes[name]).reshape(array["shape"])
            for name, array in arrays.items()
        }

    def encoded(arrays):
        return {
            name: {"shape": array.shape, "element": dtypes[name]}
            | {"bytes": b64encode(array.astype(dtypes[name]).tobytes()).decode()}
            for name, array in arrays.items()
        }

    def answer(function, inputs=None, state=None):
        if function not in models:
            models[function] = engine.open(function)
        kept = models[function].make_state()
        for name, value in decoded(state or {}).items():
            kept.write_state(name, value)
        outputs = models[function].predict(decoded(inputs), kept) if inputs else {}
        return {"outputs": encoded(outputs), "state": encoded(kept)}

    with (folder / "requests").open() as requests, (folder / "replies").open("w") as replies:
        for line in requests:
            replies.write(json.dumps(answer(**json.loads(line))) + "\n")
            replies.flush()


def forced(bundle):
    """Enough tokens to leave the first bucket, and Python's logits after the last."""
    source, tokens = [50, 60, 70, 80], list(range(200, 202 + bundle.manifest.limits.buckets[0]))
    shortlist = bundle.manifest.shortlist
    words = list(range(0, 2 * shortlist.words, 2)) if shortlist else []
    row = coreml.load(bundle, 1).begin(np.array(source), 1, np.array(words) if words else None)
    logits = [row.step(token) for token in tokens][-1]
    return {"source": source, "words": words, "tokens": tokens, "logits": logits[0].tolist()}


@pytest.mark.parametrize("target", ["native", "onnx"])
def test_a_bundle_translates_and_its_profile_is_reported(
    swift_test, bundle_for, edward, tmp_path, target
):
    bundle = bundle_for(target=target)
    golden = map(json.loads, (bundle / "golden.jsonl").read_bytes().splitlines())
    questions = [(case["text"], case["direction"], beam) for case in golden for beam in (1, 3)]
    questions += [("Guten\0Tag 👩🏽‍❤️‍💋‍👨🏿\r\n\nJa.", "de-en", 1)]
    swift_test("TranslatorTests", bundle, tmp_path, questions)
    profile = json.loads((tmp_path / "profile.json").read_bytes())
    assert (profile["batch_size"], profile["results"][0]["direction"]) == (2, "en-de")
    assert edward("report", "profile.json", "--out", "report.html").status == 0
    assert profile["results"][0]["engine"] in (tmp_path / "report.html").read_text()


RECURRENT = {"checkpoint": ROOT / "tests/formats/2/checkpoint", "width": 64}


@pytest.mark.parametrize(
    "options",
    [{}, {"precision": "fp32"}, {"width": 64, "shortlist": 512}, RECURRENT],
    ids=["int8", "fp32", "shortlist", "recurrent"],
)
def test_a_core_ml_bundle_runs_as_in_python(swift_test, bundle_for, options, tmp_path):
    bundle = Bundle.open(bundle_for(target="coreml", **options))
    expected = forced(bundle)
    for name in ("requests", "replies"):
        os.mkfifo(tmp_path / name)
    Thread(target=serve, args=(bundle, tmp_path), daemon=True).start()
    questions = [("Wo ist der Bahnhof? 🙂", "de-en", 1), ("I like tea.", "en-de", 2)]
    swift_test("CoreMLTests", bundle.path, tmp_path, questions, forced=expected)


@pytest.mark.skipif(sys.platform == "darwin", reason="its module is found through the xcframework")
@pytest.mark.parametrize("target", [None, "native", "onnx", "coreml"])
def test_the_manuals_and_each_readmes_lines_compile(swift_test, bundle_for, target, tmp_path):
    file = bundle_for(target=target) / "README.md" if target else ROOT / "docs/apps.md"
    page = file.read_text(encoding="utf-8")
    (tmp_path / "main.swift").write_text(re.search(r"```swift\n(.*?)```", page, re.DOTALL)[1])
    modules = ["-I", SCRATCH / "release/Modules", "-I", PACKAGE / "Sources/CEdward"]
    run("swiftc", "-typecheck", "-swift-version", "6", *modules, tmp_path / "main.swift")

"""`edward_runtime` as a small Linux device gets it."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from edward_runtime import EdwardError, Translator, check_manifest

ROOT = Path(__file__).parents[2]
PROJECT = ROOT / "runtimes/python"
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def with_their_own(requirements):
    """The installed distributions that these requirements bring along."""
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (found := distribution(requirement.name))
            yield from with_their_own(found.requires or ())


def install(folder, **environment):
    command = [*PIP, "install", *OFFLINE, "--target", folder, PROJECT]
    subprocess.run(command, env=os.environ | environment, check=True)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """The Python of an environment with the runtime, what `[onnx]` declares, and nothing else."""
    folder = tmp_path_factory.mktemp("alone")
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    install(packages, CXXFLAGS="-O0")
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    for found in with_their_own(project["dependencies"] + project["optional-dependencies"]["onnx"]):
        for name in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():
                (packages / name).symlink_to(found.locate_file(name))
    assert not any((packages / name).exists() for name in ("torch", "onnx", "edward"))
    return folder / "bin/python"


@pytest.mark.parametrize("target", ["native", "onnx"])
def test_the_pages_lines_translate_with_the_runtime_alone(alone, bundle_for, tmp_path, target):
    shutil.copytree(bundle_for(target=target), tmp_path / "bundles/starter")
    page = (ROOT / "docs/apps.md").read_text(encoding="utf-8")
    script = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    output = subprocess.check_output([alone, "-I", "-c", script], cwd=tmp_path, text=True)
    assert "station" in output and "Danke" in output


TRANSLATE = (
    "import sys, edward_runtime\n"
    "print(edward_runtime.Translator.load(sys.argv[1]).translate('Wo ist der Bahnhof?', 'de-en'))"
)


def test_the_runtime_alone_has_our_engine(alone, bundle_for):
    command = [alone, "-I", "-c", TRANSLATE, bundle_for(target="native")]
    assert "station" in subprocess.check_output(command, text=True)


def test_with_a_broken_compiler_it_installs_without_the_engine_and_says_so(bundle_for, tmp_path):
    install(tmp_path, CXX="false")
    native, onnx = (
        subprocess.run([sys.executable, "-c", TRANSLATE, bundle], cwd=tmp_path, capture_output=True)
        for bundle in (bundle_for(target="native"), bundle_for())
    )
    assert b"own engine, which was not built" in native.stderr and b"station" in onnx.stdout


@pytest.mark.parametrize("target", ["executorch", "coreml", "litert"])
def test_a_missing_engine_is_known_from_the_manifest(alone, bundle_for, target):
    manifest = json.loads((bundle_for() / "manifest.json").read_bytes()) | {"target": target}
    script = "import sys, edward_runtime; edward_runtime.check_manifest(sys.stdin.read())"
    done = subprocess.run(
        [alone, "-I", "-c", script], input=json.dumps(manifest), capture_output=True, text=True
    )
    assert f"pip install 'edward-runtime[{target}]'" in done.stderr


@pytest.mark.parametrize(
    "changes",
    [
        {"format_version": 99, "graphs": "anything"},
        {"least_runtime_version": "99.0"},
        {"engine": {"name": "onnxruntime", "least_version": "1.999"}},
        {"target": "executorch", "engine": {"name": "executorch", "least_version": "99"}},
        {"target": "litert", "engine": {"name": "ai-edge-litert", "least_version": "99"}},
        {"target": "abacus"},
        {"directions": []},
    ],
    ids=str,
)
def test_a_manifest_alone_is_refused_as_its_bundle_would_be(own_bundle, changes):
    file = own_bundle / "manifest.json"
    check_manifest(file.read_bytes())
    file.write_text(json.dumps(json.loads(file.read_bytes()) | changes))
    with pytest.raises(EdwardError) as loading:
        Translator.load(own_bundle)
    with pytest.raises(EdwardError) as checking:
        check_manifest(file.read_bytes())
    expected = str(loading.value).replace(str(file), file.name)
    assert str(checking.value) == expected.replace(str(own_bundle), "this download")


@pytest.mark.parametrize(
    "content", [b"", b"<html>404</html>", b"\xff\xfe", "\ud800", b" " * 16_000_001], ids=len
)
def test_a_download_that_is_no_manifest_is_refused(content):
    with pytest.raises(EdwardError, match=r"manifest\.json is (damaged|larger)"):
        check_manifest(content)

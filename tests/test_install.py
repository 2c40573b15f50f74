"""The package as a user gets it: installed outside the checkout, and run in an empty folder."""

import json
import os
import re
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository, without what git ignores."""
    folder = tmp_path_factory.mktemp("source") / "edward"
    listed = run("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=test")
    return folder


@pytest.fixture(scope="module")
def installed(repository, built, tmp_path_factory):
    """A new environment with the wheel, which borrows only the dependencies from this one."""
    shutil.copytree(built("web"), repository / "build/web")  # git ignores it.
    folder = tmp_path_factory.mktemp("environment")
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder / "dist", repository)
    venv.create(folder, symlinks=True)
    run(*PIP, "--python", folder / "bin/python", "install", *OFFLINE, *folder.glob("dist/*.whl"))
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return folder


def test_a_git_url_installs_the_same_files_as_the_wheel(repository, installed, tmp_path):
    def files(folder):
        found = (path.relative_to(folder) for path in folder.glob("edward*/**/*"))
        made = "dist-info|__pycache__|site/package"
        return {str(path) for path in found if not re.search(made, str(path))}

    url, quick = f"git+{repository.as_uri()}", os.environ | {"CXXFLAGS": "-O0"}
    run(*PIP, "install", *OFFLINE, "--target", tmp_path, url, env=quick)
    assert "edward_runtime/engines/libedward_engine.so" in files(tmp_path)
    assert "edward/starter/checkpoint/model.safetensors" in files(tmp_path)
    assert files(tmp_path) == files(*installed.glob("lib/*/site-packages"))


def test_the_readmes_quick_start_works_in_an_empty_folder(installed, tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    [commands] = re.findall(r"```sh\n(edward train\b.*?)```", readme, re.DOTALL)
    [snippet] = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    script = f'export PATH="$0/bin:$PATH"\n{commands}'
    output = run("bash", "-euo", "pipefail", "-c", script, installed, cwd=tmp_path)
    assert "passed" in output and "p50 ms" in output and "station" in output
    assert "station" in run(installed / "bin/python", "-c", snippet, cwd=tmp_path)

    found = json.loads(run(installed / "bin/edward", "inspect", "--json", cwd=tmp_path))
    assert found["directions"] == ["de-en", "en-de"]


def test_the_wheel_ships_the_page_and_what_make_web_has_built(installed, bundle_for, tmp_path):
    out = tmp_path / "site"
    run(installed / "bin/edward", "serve", bundle_for(target="native"), "--out", out, cwd=tmp_path)
    [package] = installed.glob("lib/*/site-packages/edward_bench/site/package")
    assert (out / "src/edward.wasm").read_bytes() == (package / "edward.wasm").read_bytes()
    assert (out / "index.html").is_file()


def test_the_wheel_ships_the_text_rules(installed, tmp_path):
    script = "from edward_runtime.text.patterns import RULES; print(RULES)"
    rules = Path(run(installed / "bin/python", "-c", script, cwd=tmp_path).strip())
    assert rules.is_relative_to(installed.resolve())
    written = [file for kind in ("toml", "bin") for file in ROOT.glob(f"runtimes/rules/*.{kind}")]
    assert {file.name for file in rules.iterdir()} == {file.name for file in written}


def test_the_wheel_ships_the_sources_that_a_phone_s_runner_is_built_from(installed, tmp_path):
    script = "from edward_bench.devices.android.building import SOURCES; print(SOURCES)"
    sources = Path(run(installed / "bin/python", "-c", script, cwd=tmp_path).strip())
    assert sources.is_relative_to(installed.resolve())
    assert (sources / "CMakeLists.txt").is_file() and (sources / "runner/main.cpp").is_file()

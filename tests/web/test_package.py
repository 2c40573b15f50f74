"""What `npm pack` makes works in an empty project: in Node, through Vite, and for TypeScript."""

import gzip
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import edward_runtime

from .conftest import TOOLS, serving

pytestmark = pytest.mark.xdist_group("web")

MANUAL = Path(__file__).parents[2] / "docs/web.md"
EXAMPLE = "".join(re.findall(r"```js\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL))
LAST_LINE = "\nconsole.log('The end.');"


@pytest.fixture(scope="module")
def project(built, bundles, tmp_path_factory):
    """With the manual's examples as its main.js."""
    folder = tmp_path_factory.mktemp("an app")
    subprocess.run(["make", "--silent", "node-tools"], cwd=MANUAL.parents[1], check=True)
    (folder / "package.json").write_text('{"type": "module"}')
    (folder / "index.html").write_text('<script type="module" src="/main.js"></script>')
    (folder / "main.js").write_text(EXAMPLE + LAST_LINE, encoding="utf-8")
    for bundles_folder in (folder / "bundles", folder / "public/bundles"):
        shutil.copytree(bundles, bundles_folder)
    packed = call(folder, "npm", "pack", "--silent", built("web")).strip()
    call(folder, "npm", "install", "--offline", "--no-audit", f"./{packed}")
    return folder


def call(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def printed_at(url, page):
    lines = []
    page.on("console", lambda message: lines.append(message.text))
    with page.expect_console_message(lambda message: message.text == "The end.", timeout=120_000):
        page.goto(url)
    return "\n".join(lines)


def test_it_is_small_and_has_this_release_and_its_licences(built):
    package = built("web")
    assert len(gzip.compress((package / "edward.wasm").read_bytes())) <= 600_000
    described = json.loads((package / "package.json").read_bytes())
    assert described["version"] == edward_runtime.__version__
    notice = (package / "NOTICE").read_text(encoding="utf-8")
    assert all(name in notice for name in ("ELD", "cjson", "pcre2", "protobuf", "utf8proc"))


def test_the_manuals_examples_run_in_node_and_are_well_typed(project):
    assert "station" in call(project, "node", "main.js")
    (project / "main.ts").write_text(f"{EXAMPLE}\n// @ts-expect-error\ntranslator.translate(1);")
    call(project, TOOLS / ".bin/tsc", "--noEmit", "--strict", "--module", "nodenext", "main.ts")


def test_vite_builds_it(project, page):
    call(project, TOOLS / ".bin/vite", "build", "--base", "./")
    with serving(project) as server:
        assert "station" in printed_at(f"{server.url}dist/", page)


def test_vites_server_runs_it(project, page):
    script = f"""
      const {{ createServer }} = await import("{(TOOLS / "vite/dist/node/index.js").as_uri()}");
      const server = await createServer({{ logLevel: "error", server: {{ host: "127.0.0.1" }} }});
      console.log((await server.listen()).resolvedUrls.local[0]);
    """
    command = ["node", "--input-type=module", "--eval", script]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as vite:
        try:
            assert "station" in printed_at(vite.stdout.readline().strip(), page)
        finally:
            vite.kill()

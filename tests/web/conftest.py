"""The npm package, a server for it, and the two places where it runs."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from edward_export.bundle.archive import write_archive

TOOLS = Path(__file__).parents[2] / "runtimes/web/node_modules"
# A name that is not loopback's makes a page as insecure as one on a LAN.
LAN_NAME = "phone.test"
POLICY = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'"
# What a test's function may use, beside the package's exports.
PRELUDE = """
const failure = (promise) => promise.then(
  () => "no failure", (error) => `${error.kind ?? error.name}: ${error.message}`);
const collect = async (pieces, all = []) => {
  for await (const piece of pieces) all.push(piece);
  return all;
};
"""


@pytest.fixture(scope="module")
def chromium():
    """The one on PATH. Not for the session, since Playwright holds this thread's event loop."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "install chromium"
    rules = f"--host-resolver-rules=MAP {LAN_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[rules, "--disable-gpu"])


@pytest.fixture(scope="session")
def bundles(bundle_for, made_once):
    """A folder with `starter` and `starter.zip`. Do not change it."""

    def make(folder):
        write_archive(shutil.copytree(bundle_for(target="native"), folder / "starter"))

    return made_once("web", make)


class Handler(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Content-Security-Policy", POLICY)
        super().end_headers()

    def log_message(self, *_):
        self.server.requests.append(f"{self.command} {self.path}")


@contextmanager
def serving(folder):
    """Its `requests` are those so far, as "GET /path"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.requests, server.url = [], f"http://{LAN_NAME}:{server.server_port}/"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def site(built, bundles, tmp_path):
    """The folder that Node runs in, and that the browser's page lies in."""
    folder = shutil.copytree(bundles, tmp_path / "app")
    (folder / "package").symlink_to(built("web"))
    (folder / "index.html").write_text("<!doctype html><title>App</title>")
    return folder


@pytest.fixture
def server(site):
    with serving(site.parent) as started:
        yield started


def _program(function, given):
    return f"""async () => {{
      const {{ Translator, EdwardError }} = await import("./package/index.js");
      {PRELUDE}
      return JSON.stringify(await ({function})(...{json.dumps(given)}) ?? null);
    }}"""


@pytest.fixture
def in_node(site):
    """`in_node(function, *given)` is what that JavaScript function returns, in a new process."""

    def run(function, *given):
        program = f"console.log(await ({_program(function, given)})())"
        command = ["node", "--input-type=module"]
        return json.loads(
            subprocess.check_output(command, input=program.encode(), cwd=site, timeout=300)
        )

    return run


@pytest.fixture
def page(chromium):
    with chromium.new_context() as context:
        yield context.new_page()


@pytest.fixture
def in_chromium(page, server):
    """The same at a new visit, on plain http, under a strict policy and below a path."""

    def run(function, *given):
        page.goto(f"{server.url}app/")
        return json.loads(page.evaluate(_program(function, given)))

    return run


@pytest.fixture(params=["in_node", "in_chromium"])
def run(request):
    return request.getfixturevalue(request.param)

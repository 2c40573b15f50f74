"""Headless Chromium on this machine, which runs the measurement of the page's button."""

import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import msgspec

from edward_bench.devices import host
from edward_bench.site.contents import INDEX, require_package, site_of
from edward_bench.site.server import LOOPBACK, serving
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra
from edward_runtime.profile import Job, Profile

if TYPE_CHECKING:
    import playwright.sync_api

T = TypeVar("T")

NAME = "host-browser"
"""In results. The page's button writes "browser", which may be on any machine."""
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_NO_NETWORK = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}"
_MEASURE = """async ({ sentences, direction, batch_size: batchSize, beam, raw }) => {
  const { Translator } = await import("./src/index.js");
  const { measure } = await import("./measuring.js");
  const [bundle] = (await (await fetch("site.json")).json()).bundles;
  const translator = await Translator.load(bundle, { cache: false });
  return measure(translator, bundle, sentences, { direction, batchSize, beam, raw });
}"""


class _Profile(Profile, frozen=True, kw_only=True):
    runtime: str


class Browser:
    """`program`, or the one on the PATH, or else Chrome where its installer puts it."""

    def __init__(self, program: str | Path | None) -> None:
        require_package()
        require_extra("browser", ["playwright"], "`device='browser'`")
        self._program = program or next(filter(None, map(shutil.which, _PROGRAMS)), None)
        self._version = self._with_browser(lambda browser: browser.version)

    def describe(self) -> host.Device:
        machine = host.describe()
        system = f"headless Chromium {self._version} on {machine.system}"
        return replace(machine, name=NAME, system=system)

    def profile(self, job: Job) -> Profile:
        if job.threads != 1:
            raise EdwardError("a browser translates on one thread.\nLeave out `threads`.")

        def measure(browser: "playwright.sync_api.Browser") -> object:
            page = browser.new_page()
            page.goto(url + INDEX)  # The page itself would load the bundle a second time.
            return page.evaluate(_MEASURE, msgspec.to_builtins(job))["results"][0]

        with serving(site_of({"bundle": Bundle.open(job.bundle)})) as url:
            return msgspec.convert(self._with_browser(measure), _Profile)

    def _with_browser(self, work: Callable[["playwright.sync_api.Browser"], T]) -> T:
        from playwright.sync_api import Error, sync_playwright

        def run() -> T:
            channel = None if self._program else "chrome"
            with sync_playwright() as playwright:
                try:
                    browser = playwright.chromium.launch(
                        executable_path=self._program, channel=channel, args=[_NO_NETWORK]
                    )
                except Error as error:
                    raise EdwardError(
                        f"cannot start {self._program or 'a browser'}: {_cause(error)}.\n"
                        "Install Chromium or Chrome, or name its program with `runner`."
                    ) from error
                try:
                    return work(browser)
                except Error as error:
                    raise EdwardError(
                        f"measuring in the browser failed: {_cause(error)}.\n"
                        "Check the bundle and the sentences without `device`."
                    ) from error

        # Playwright refuses a thread that has an event loop, as a notebook's has.
        with ThreadPoolExecutor() as pool:
            return pool.submit(run).result()


def _cause(error: Exception) -> str:
    return str(error).splitlines()[0].partition(": ")[2].rstrip(".")

"""`edward serve` and `edward bench --device browser`."""

import asyncio
import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from edward_bench import bench, serve, write_site
from edward_bench.site import contents
from edward_runtime import EdwardError

pytestmark = pytest.mark.xdist_group("web")


@pytest.fixture
def folder(built, bundles, tmp_path):
    """./bundles, for the `edward` fixture."""
    built("web")
    return shutil.copytree(bundles, tmp_path / "bundles")


def ask(url, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_it_serves_what_it_would_write_and_nothing_else(folder, tmp_path):
    for place in (folder, folder / "starter"):
        (place / "secret.txt").write_text("secret")
    site = write_site(folder, out=tmp_path / "site")
    files = files_in(site)
    assert {"index.html", "src/edward.wasm", "src/NOTICE", "bundles/starter/model.bin"} <= files
    assert not any("secret" in name for name in files)
    with serve(folder, port=0) as url:
        for name in files:
            assert ask(url, f"/{name}") == (200, (site / name).read_bytes())
        for path in ("bundles/", "bundles/starter/secret.txt", "bundles/starter/../secret.txt"):
            assert ask(url, f"/{path}")[0] == ask(url, "/" + path.replace(".", "%2e"))[0] == 404
        assert ask(url, f"/{folder}/secret.txt")[0] == 404
        assert ask(url, "/site.json", "PUT")[0] == 501
        assert ask(url, "/", Host="localhost:8337")[0] == 200
        assert ask(url, "/", Host="stranger.test:8337")[0] == 403
        with (
            pytest.raises(EdwardError, match="cannot listen"),
            serve(folder, port=urlsplit(url).port),
        ):
            pass


def test_the_command_gives_a_loopback_address_and_stops_cleanly(folder, tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    command = [
        sys.executable,
        "-m",
        "edward",
        "serve",
        folder / "starter.zip",
        "--port=0",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            assert ask(url, "/bundles/starter/model.bin")[0] == 200
        finally:
            process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=30)
    assert (process.returncode, out) == (130, b"") and b"Traceback" not in err
    assert not files_in(tmp_path / "temporary")


def test_a_folder_gives_each_usable_bundle_once(folder, bundle_for, edward):
    shutil.copytree(bundle_for(), folder / "for-onnx")
    (shutil.copytree(folder / "starter", folder / "broken") / "model.bin").write_text("cut")
    other = shutil.copytree(folder / "starter", folder / "more/starter") / "manifest.json"
    other.write_text(other.read_text().replace("de-en", "fr-en"))
    run = edward("serve", "--out", "site")
    listed = json.loads(Path("site/site.json").read_bytes())["bundles"]
    assert {one["name"]: [*one["directions"]] for one in listed} == {
        "starter": ["fr-en", "en-de"],
        "starter-2": ["de-en", "en-de"],
    }
    assert "broken is damaged" in run.err and "edward export --target native" in run.err

    for name, cause in {"for-onnx": "--target native", "broken": "damaged", "no": "not a"}.items():
        run = edward("serve", folder / "starter", folder / name, "--out", "refused")
        assert run.status == 2 and cause in run.err and not Path("refused").exists()


def test_a_site_replaces_only_a_site(folder, edward):
    for _ in range(2):
        assert edward("serve", "--out", "site", "--json").json == {"path": "site"}
    Path("site/bundles/mine.txt").write_text("mine")
    for out in ("site", "bundles"):
        before = files_in(Path(out))
        assert "left alone" in edward("serve", "--out", out).err and files_in(Path(out)) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serve", "--port", "70000"], "not a port"),
        (["serve", "--host", ""], "--host is empty"),
        (["serve", "", "--out", "site"], "empty name"),
        (["serve", "--out", "site", "--port", "0"], "--out serves nothing"),
        (["bench", "--device", "browser", "--runner", "no-browser"], "cannot start no-browser"),
    ],
)
def test_bad_input_is_explained(folder, edward, arguments, cause):
    run = edward(*arguments)
    assert run.status == 2 and cause in run.err


def test_without_the_webassembly_it_says_how_to_get_it(folder, edward, monkeypatch):
    monkeypatch.setattr(contents, "PACKAGE", folder / "missing")
    for command in (["serve"], ["serve", "--out", "site"], ["bench", "--device", "browser"]):
        run = edward(*command)
        assert run.status == 2 and "make web" in run.err


def test_bench_measures_in_this_machines_browser(folder, bundle_for, edward):
    Path("in.txt").write_text("Good morning.\nThank you.\n")
    flags = ["--direction=en-de", "--input=in.txt", "--save=saved.json"]
    run = edward("bench", "bundles/starter", bundle_for(), "--device=browser", *flags)
    assert "this machine's browser" in run.out and "not on a phone" in run.out
    assert "a browser runs only --target native" in run.err
    timed, untimed = json.loads(Path("saved.json").read_bytes())["results"]
    assert (timed["direction"], timed["sentences"], untimed["latency_ms"]) == ("en-de", 2, None)
    assert "simd128" in timed["engine"] and timed["peak_rss_bytes"] > timed["bytes"]
    html = Path(edward("report", "saved.json", "--json").json["path"]).read_text(encoding="utf-8")
    assert "s browser (not a phone)" in html


def test_a_browser_starts_under_an_event_loop_and_has_one_thread(folder):
    async def notebook():
        bench(folder / "starter", device="browser", threads=2)

    with ThreadPoolExecutor() as pool, pytest.raises(EdwardError, match="one thread"):
        pool.submit(asyncio.run, notebook()).result()

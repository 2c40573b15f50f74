"""Bundles are downloaded with progress, checked, kept, and refused with a reason."""

import os
import shutil
from hashlib import sha256

import pytest

from edward_export.bundle.archive import write_archive

from ..native.conftest import TINY

pytestmark = pytest.mark.xdist_group("web")

LOAD = """async (source, options) => {
  const seen = [];
  const onProgress = ({ loaded, total }) => seen.push([loaded, total]);
  const translator = await Translator.load(source, { ...options, onProgress });
  return [await translator.translate("Wo ist der Bahnhof?", "de-en"), seen];
}"""


def test_a_bad_bundle_is_refused_with_its_name_and_the_way_out(run, site):
    whole = (site / "starter.zip").read_bytes()
    middle = len(whole) // 2
    (site / "flipped.zip").write_bytes(whole[:middle] + b"????" + whole[middle + 4 :])
    (site / "cut.zip").write_bytes(whole[:middle])
    (site / "empty.zip").touch()
    for name in ("lacking", "garbled"):
        shutil.copytree(site / "starter", site / name)
    (site / "lacking/text.json").unlink()
    (site / "garbled/manifest.json").write_text("{")
    write_archive(shutil.copytree(TINY, site / "onnx"))
    expected = {
        "missing.zip": ("damaged", "cannot read", "edward export --archive"),
        "flipped.zip": ("damaged", "model.bin does not have the size and hash"),
        "cut.zip": ("damaged", "cut short"),
        "empty.zip": ("damaged", "zip"),
        "index.html": ("damaged", "edward export"),
        "lacking/": ("damaged", "text.json"),
        "garbled/": ("damaged", "no JSON"),
        "onnx/": ("unsupported", "a bundle for 'onnx'", "--target native"),
        "onnx.zip": ("unsupported", "a bundle for 'onnx'", "--target native"),
        "starter.zip": ("damaged", "not the expected bundle"),
    }
    sources = [*list(expected)[:-1], {"url": "starter.zip", "manifestSha256": "0" * 64}]
    found = run(
        "(sources) => Promise.all(sources.map((each) => failure(Translator.load(each))))", sources
    )
    for message, (name, (kind, *words)) in zip(found, expected.items(), strict=True):
        assert message.startswith(f"{kind}: ") and "\n" in message, message
        assert all(word in message for word in (name, *words)), message


@pytest.mark.parametrize("source", ["starter.zip", "starter/"])
def test_a_download_is_kept_until_the_server_has_another(in_chromium, site, server, page, source):
    def downloads(*given):
        server.requests.clear()
        translation, progress = in_chromium(LOAD, *given)
        assert "station" in translation and progress == sorted(progress)
        assert progress[-1][0] > 3e6 and {total for _, total in progress} == {progress[-1][0]}
        return {request.split()[0] for request in server.requests if "starter" in request}

    assert downloads(source) == {"GET"}
    assert not page.evaluate("isSecureContext")
    assert downloads(source) == {"HEAD"}
    for changed in ("starter.zip", "starter/manifest.json"):
        os.utime(site / changed, (4e9, 4e9))
    assert downloads(source) == {"HEAD", "GET"}
    assert downloads(source, {"cache": False}) == {"GET"}
    pin = sha256((site / "starter/manifest.json").read_bytes()).hexdigest()
    assert downloads({"url": source, "manifestSha256": pin}) == set()
    page.route("**/starter**", lambda route: route.abort())
    assert downloads(source) == set()
    in_chromium("() => Translator.clearCache()")
    assert "cannot read" in in_chromium("(source) => failure(Translator.load(source))", source)


def test_a_server_that_allows_no_head_is_still_asked(in_chromium, site, page):
    load = "() => failure(Translator.load('starter.zip'))"
    assert in_chromium(load) == "no failure"
    (site / "starter.zip").write_text("another")
    os.utime(site / "starter.zip", (4e9, 4e9))
    page.route("**/*.zip", lambda r: r.abort() if r.request.method == "HEAD" else r.continue_())
    assert in_chromium(load).startswith("damaged")


def test_a_damaged_download_is_not_kept(in_chromium, site):
    path = site / "starter.zip"
    whole, before = path.read_bytes(), path.stat().st_mtime
    for content, outcome in ((whole[:-200_000], "damaged"), (whole, "no failure")):
        path.write_bytes(content)
        os.utime(path, (before, before))
        assert in_chromium("() => failure(Translator.load('starter.zip'))").startswith(outcome)


def test_node_takes_a_url_and_a_folder_of_bundles(in_node, site, server):
    (site / "packs").mkdir()
    shutil.copy(site / "starter.zip", site / "packs/STARTER.ZIP")
    for source in (f"http://127.0.0.1:{server.server_port}/app/starter.zip", ".", "packs"):
        assert "station" in in_node(LOAD, source)[0]

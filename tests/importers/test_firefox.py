"""`firefox:de-en`, against a catalogue on loopback."""

import gzip
import hashlib
import json
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from edward.importers import import_model
from edward.store.checkpoint import load_checkpoint, read_lexicons

from . import marian_files
from .conftest import STUDENTS, Recorder, refusal

WEIGHTS = "model.deen.intgemm8.bin.gz"


def entry(student, kind, status, source="de", target="en", **files):
    digest = hashlib.sha256(gzip.decompress((STUDENTS / student / WEIGHTS).read_bytes()))
    return {
        "architecture": kind,
        "releaseStatus": status,
        "sourceLanguage": source,
        "targetLanguage": target,
        "files": {"model": {"path": f"{student}/{WEIGHTS}", "uncompressedHash": digest.hexdigest()}}
        | {role: {"path": f"{student}/{name}.gz"} for role, name in files.items()},
    }


class Handler(SimpleHTTPRequestHandler):
    def log_request(self, *arguments):
        self.server.requests.append(self.path)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    root = shutil.copytree(STUDENTS, tmp_path / "served")
    shortlist = marian_files.shortlist([[], [], [900, 901]], first=50)
    (root / "shared" / "lex.bin.gz").write_bytes(gzip.compress(shortlist))
    one, two = {"vocab": "vocab.deen.spm"}, {"srcVocab": "srcvocab.deen.spm"}
    two["trgVocab"] = "trgvocab.deen.spm"
    models = {
        "de-en": [
            entry("attention", "base", "Release Desktop", **one),
            entry("shared", "base-memory", "Release Android", lexicalShortlist="lex.bin", **one),
            entry("split", "tiny", None, **two),
        ],
        "en-zh": [entry("shared", "base", "Release", "en", "zh", **one)],
        "en-zh_hant": [entry("split", "base", "Release", "en", "zh_hant", **two)],
        "hbs-en": [entry("shared", "base", "Release", "hbs", **one)],
        "hr-en": [entry("split", "base", None, "hr", **two)],
        "mt-en": [entry("shared", "tiny", "Nightly", "mt", **one)],
    }
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as served:
        address, served.root, served.requests = f"http://127.0.0.1:{served.server_port}", root, []
        (root / "models.json").write_text(json.dumps({"baseUrl": address, "models": models}))
        monkeypatch.setenv("EDWARD_FIREFOX_CATALOGUE", f"{address}/models.json")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for variable in ("XDG_CACHE_HOME", "HOME"):
            monkeypatch.setenv(variable, str(tmp_path / "cache"))
        threading.Thread(target=served.serve_forever, args=[0.01]).start()
        yield served
        served.shutdown()


def same_model(one, other):
    return load_checkpoint(one).sha256 == load_checkpoint(other).sha256


def test_the_two_commands_give_a_bundle_with_mozillas_terms(server, edward, student, tmp_path):
    result = edward("import", "firefox:de-en", "--out", "de-en", "--json").json
    assert (result["directions"], result["licence"]) == (["de-en"], "MPL-2.0")
    assert result["chrf"]["de-en"] > 30
    assert same_model("de-en", student("shared"))
    assert 901 in read_lexicons(tmp_path / "de-en")["de-en"].word_n

    assert edward("export", "de-en", "--out", "bundle").status == 0
    readme = (tmp_path / "bundle" / "README.md").read_text(encoding="utf-8")
    assert all(words in readme for words in ("MPL-2.0", "Mozilla", "base-memory"))


def test_a_kind_or_a_variety_can_be_chosen(server, student, tmp_path):
    assert same_model(
        import_model("Firefox:DE-EN:Tiny", out=tmp_path / "a").checkpoint, student("split")
    )
    result = import_model("firefox:en-zh-TW", out=tmp_path / "b", validate=False)
    assert result.directions == ("en-zh_TW",)
    assert not load_checkpoint(result.checkpoint).vocabulary.is_shared
    result = import_model("firefox:hr-en", out=tmp_path / "c", validate=False)
    assert result.directions == ("hr-en",)
    assert load_checkpoint(result.checkpoint).vocabulary.is_shared


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "de-fr",
            "Into English, it has bs, de, hr, mt, sr, sr_Latn.\nFrom English, it has zh, zh_Hant.",
        ),
        ("de-en:huge", "firefox:de-en:base or firefox:de-en:base-memory or firefox:de-en:tiny"),
        ("mt-en", "ships no model for this pair yet.\nChoose firefox:mt-en:tiny"),
        ("deen", "not a direction"),
    ],
)
def test_what_is_missing_is_answered_with_what_exists(name, words, server, tmp_path):
    assert words in refusal(f"firefox:{name}", tmp_path / "out")
    assert set(server.requests) <= {"/models.json"}


def test_files_are_fetched_once_with_progress_and_then_serve_offline(server, tmp_path):
    again = partial(
        import_model, "firefox:de-en", out=tmp_path / "o", validate=False, overwrite=True
    )
    again(progress=(told := Recorder()))
    shares = [done for message, done in told.statuses if WEIGHTS in message]
    assert shares[0] < 0.1 and shares[-1] == 1

    server.requests.clear()
    again()
    assert server.requests == ["/models.json"]

    [cached] = (tmp_path / "cache").rglob("model.gz")
    cached.write_bytes(cached.read_bytes()[:1000])
    again()
    assert server.requests[2:] == [f"/shared/{WEIGHTS}"]

    server.shutdown()
    server.server_close()
    again(progress=told)
    assert "cannot be reached" in told.notes


def test_a_wrong_or_missing_download_is_refused_and_not_kept(server, tmp_path):
    out, served = tmp_path / "out", server.root / "shared"
    shutil.copy(STUDENTS / "attention" / WEIGHTS, served)
    assert "another hash" in refusal("firefox:de-en", out)
    assert not list((tmp_path / "cache").rglob("model.gz"))

    shutil.copy(STUDENTS / "shared" / WEIGHTS, served)
    (served / "vocab.deen.spm.gz").write_bytes((served / "vocab.deen.spm.gz").read_bytes()[:-9])
    assert "vocab.deen.spm.gz arrived damaged" in refusal("firefox:de-en", out)
    (served / "vocab.deen.spm.gz").unlink()
    assert "404" in refusal("firefox:de-en", out)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"<html>Sign in</html>", "is not Firefox's catalogue"),
        (b" " * 17_000_000, "limit of 16 MB"),
    ],
    ids=["page", "large"],
)
def test_something_else_at_the_catalogues_address_is_refused(content, words, server, tmp_path):
    (server.root / "models.json").write_bytes(content)
    assert words in refusal("firefox:de-en", tmp_path / "out")

"""The C API's promises to an app."""

import ctypes
import hashlib
import json
import shutil
from threading import Event, Thread

import pytest

from edward_runtime import __version__

from .c_api import Assets, LoadOptions, Options, Pointer, Refused, Text, struct, text_of
from .conftest import TINY, scripted_assets, scripted_backend, sealed, unsealed

SENTENCE = "Das ist ein langer Satz mit vielen Wörtern."


@pytest.fixture
def echo():
    return scripted_backend(lambda source: source)


@pytest.fixture
def native(library, echo):
    with library.open(files=scripted_assets(), backend=echo) as translator:
        yield translator


def test_version_is_pythons(library):
    assert library.raw.edward_version().decode() == __version__


def test_directions_are_listed(library, native):
    library.call("directions", native.handle, ctypes.byref(listed := Text()))
    assert library.take(listed) == "de-en,en-de,zh-en"


def test_a_sentence_is_streamed_as_it_is_written(native):
    pieces = native.stream(SENTENCE, "de-en")
    assert len(pieces) > len(SENTENCE.split())
    assert "".join(pieces) == SENTENCE


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Hallo", {}, "no direction was given: this model translates de-en, en-de, zh-en"),
        ("Hallo", {"direction": "fr-en"}, "unknown direction 'fr-en'"),
        ("Hallo", {"direction": "de-en", "beam": 65}, "a beam of 65 is out of range"),
        ("Hallo", {"direction": "de-en", "beam": -1}, "a beam of -1 is out of range"),
        ("Hallo", {"direction": "de-en", "raw": 1, "glossary": {"a": "b"}}, "uses no glossary"),
        ("Hallo", {"direction": "de-en", "glossary": {"a": "b\nc"}}, "needs one line of text"),
        ("Hallo", {"direction": "de-en", "glossary": {"a": b"\xff"}}, "the translation is not"),
        (b"Gr\xfc\xdfe", {"direction": "de-en"}, "not UTF-8 at byte 3"),
        (b"a\xed\xa0\xbd", {"direction": "de-en"}, "not UTF-8 at byte 2"),
        ("a" * 1_000_001, {"direction": "de-en"}, "longer than the limit of 1 MB"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_arguments_are_explained(native, text, options, message):
    with pytest.raises(Refused, match=f"(?s)BAD_ARGUMENT: .*{message}"):
        native.translate(text, **options)
    assert native.translate("Hallo", "de-en") == "Hallo"


def test_null_pointers_are_refused(library, native):
    out = ctypes.byref(Text())
    for name, *arguments in [
        ("open", None, None, ctypes.byref(Pointer())),
        ("open", bytes(TINY), None, None),
        ("translate", None, text_of("a"), None, out),
        ("translate", native.handle, text_of("a"), None, None),
        ("translate", native.handle, Text(None, 1), None, out),
        ("stream", native.handle, text_of("a"), None, None, None),
    ]:
        with pytest.raises(Refused, match=r"BAD_ARGUMENT: .* is null"):
            library.call(name, *arguments)


@pytest.mark.parametrize("size", [0, ctypes.sizeof(Pointer), 1 << 40])
def test_a_wrong_struct_size_does_not_skip_the_hash(library, size):
    options, handle = LoadOptions(size, manifest_sha256=b"0" * 64), Pointer(1)
    with pytest.raises(Refused, match=f"BAD_ARGUMENT: .*`struct_size` is {size}"):
        library.call("open", bytes(TINY), ctypes.byref(options), ctypes.byref(handle))
    assert not handle


def test_a_newer_apps_longer_struct_is_taken_unless_it_sets_more(library, echo):
    longer = struct(known=LoadOptions, added=Pointer)()
    longer.known = LoadOptions(ctypes.sizeof(longer), backend=echo.struct)
    arguments = text_of((TINY / "manifest.json").read_bytes()), ctypes.byref(longer)
    library.call("can_run", *arguments)
    longer.added = 1
    with pytest.raises(Refused, match=r"UNSUPPORTED: .* a setting that is newer"):
        library.call("can_run", *arguments)
    assert echo.releases == 2


def test_an_older_apps_shorter_struct_gets_the_defaults(library, native):
    options = Options(Options.beam.offset, b"de-en", beam=999)
    library.call(
        "translate",
        native.handle,
        text_of("Hallo"),
        ctypes.byref(options),
        ctypes.byref(out := Text()),
    )
    assert library.take(out) == "Hallo"


@pytest.mark.parametrize("beam", [1, 3])
def test_cancelling_stops_within_a_token(native, echo, beam):
    answers = iter([0, 0, 0, 1])
    with pytest.raises(Refused, match="CANCELLED"):
        native.translate(SENTENCE, "de-en", beam, cancel=lambda: next(answers))
    assert not echo.rows
    assert native.translate(SENTENCE, "de-en", beam) == SENTENCE


@pytest.mark.parametrize("raw", [0, 1])
@pytest.mark.parametrize("call", ["translate", "stream"])
def test_a_document_can_be_cancelled_before_the_model_runs(native, call, raw):
    answers = iter([0, 0, 1])
    with pytest.raises(Refused, match="CANCELLED"):
        getattr(native, call)("\n" * 9, "de-en", raw=raw, cancel=lambda: next(answers))


@pytest.mark.parametrize("beam", [1, 3])
def test_a_hosts_backend_holds_one_sentence_at_a_time(native, echo, beam):
    held = []
    native.translate("Hallo\n" * 9, "de-en", beam, cancel=lambda: held.append(len(echo.rows)) or 0)
    assert max(held) == beam


def test_a_receiver_may_cancel_or_close(native, echo):
    with pytest.raises(Refused, match="CANCELLED"):
        native.stream(SENTENCE, "de-en", receive=lambda _: 1)
    with pytest.raises(Refused, match="CANCELLED"):
        native.stream(SENTENCE, "de-en", receive=lambda _: native.close())
    assert (echo.rows, echo.releases) == ({}, 1)
    with pytest.raises(Refused, match="the translator is closed"):
        native.translate(SENTENCE, "de-en")


def test_closing_from_another_thread_frees_nothing_that_is_in_use(native, echo):
    is_translating, is_closed, seen = Event(), Event(), []

    def close():
        is_translating.wait()
        native.close()
        seen.append(echo.releases)
        is_closed.set()

    def pause():
        is_translating.set()
        return not is_closed.wait()

    (thread := Thread(target=close)).start()
    with pytest.raises(Refused, match="CANCELLED"):
        native.translate(SENTENCE, "de-en", cancel=pause)
    thread.join()
    assert (seen, echo.releases) == ([0], 1)


def test_a_hosts_backend_gets_the_bundle_and_can_fail(library, echo):
    files = scripted_assets()
    with library.open(files=files, backend=echo, threads=3) as native:
        assert (json.loads(echo.manifest)["target"], echo.threads) == ("scripted", 3)
        assert "alphabet" in json.loads(echo.rules) and echo.unlisted_status
        echo.fault = b"the chip is busy"
        with pytest.raises(Refused, match="FAILED: a script failed: the chip is busy"):
            native.translate("Hallo", "de-en")
    assert (echo.rows, echo.releases, files.lent, files.releases) == ({}, 1, 0, 1)


def test_what_a_host_lends_is_released_when_opening_fails(library, echo):
    files = scripted_assets(text_rules="other.json")
    with pytest.raises(Refused, match=r"DAMAGED: .* refers to 'other.json'"):
        library.open(files=files, backend=echo)
    assert (echo.releases, files.lent, files.releases) == (1, 0, 1)


def test_the_manifests_hash_can_be_required(library):
    expected = hashlib.sha256((TINY / "manifest.json").read_bytes()).hexdigest()
    library.open(TINY, sha256=expected.upper()).close()
    with pytest.raises(Refused, match=f"DAMAGED: .* is not the expected bundle.*{expected}"):
        library.open(TINY, sha256="0" * 64)
    for slip in ("", expected[1:], f"{expected[1:]}\n"):
        with pytest.raises(Refused, match=r"(?s)BAD_ARGUMENT: .* is not a SHA-256"):
            library.open(TINY, sha256=slip)


def test_a_path_that_cannot_be_read_is_not_called_missing(library, tmp_path):
    (loop := tmp_path / "loop").symlink_to(loop)
    with pytest.raises(Refused, match=r"cannot read .*loop: Too many levels"):
        library.open(loop)


def test_files_of_every_length_are_hashed_as_hashlib_does(library, echo):
    lengths = [*range(260), 1 << 20, (1 << 20) + 1, (2 << 20) + 200]
    files = {str(length): hashlib.shake_128(b"seed").digest(length) for length in lengths}
    with library.open(files=scripted_assets(files=files), backend=echo) as native:
        assert native.translate("Hallo", "de-en") == "Hallo"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 9, "graphs": 7}, "UNSUPPORTED: .* has format version 9"),
        ({"least_runtime_version": "0.10.0"}, "UNSUPPORTED: .* needs EDWARD 0.10.0 or later"),
        ({"engine": {"least_version": "1.100"}}, "UNSUPPORTED: .* needs onnxruntime 1.100"),
        (
            {"target": "coreml"},
            "UNSUPPORTED: .* for 'coreml', but this build runs native, onnx, executorch",
        ),
        ({"kind": "checkpoint"}, "DAMAGED: .*`kind`"),
        ({"limits": {"max_length": 1}}, "DAMAGED: .*`limits.max_length` must be an integer from 2"),
        ({"limits": {}}, "DAMAGED: .*`limits.max_length` is missing"),
        ({"shortlist": {"file": "a", "words": 9}}, "DAMAGED: .* does not fit the shortlist"),
        ({"files": {"../a": {}}}, "DAMAGED: .* '../a' leads out of its folder"),
        ({"files": {"/a": {}}}, "DAMAGED: .* '/a' leads out of its folder"),
    ],
)
def test_the_manifest_alone_tells_that_a_bundle_cannot_run(library, changes, message):
    contents, manifest = unsealed(TINY)
    library.can_run(sealed(contents, manifest)["manifest.json"])
    changed = sealed(contents, manifest | changes)
    with pytest.raises(Refused, match=message):
        library.can_run(changed["manifest.json"])
    with pytest.raises(Refused, match=message):
        library.open(files=Assets(changed))


def test_a_hosts_backend_counts_towards_what_can_run(library, echo):
    manifest = json.dumps(unsealed(TINY)[1] | {"files": {}, "target": "scripted"})
    library.can_run(manifest, backend=echo)
    assert echo.releases == 1


@pytest.mark.parametrize("name", sorted(unsealed(TINY)[0]))
def test_a_changed_missing_or_linked_file_is_named(library, tmp_path, name):
    file = shutil.copytree(TINY, tmp_path / "bundle") / name
    content = file.read_bytes()
    for damage, message in [
        (
            lambda: file.write_bytes(content[:-1] + bytes([content[-1] ^ 1])),
            "does not have the size",
        ),
        (file.unlink, "is missing"),
        (lambda: file.symlink_to(TINY / name), "leads out of its folder"),
    ]:
        damage()
        with pytest.raises(Refused, match=f"DAMAGED: .*{name}'? {message}"):
            library.open(file.parent)


def test_a_graph_may_not_name_weights_outside_the_bundle(library):
    contents, manifest = unsealed(TINY)
    contents["step.onnx"] = contents["step.onnx"].replace(b"weights.bin", b"../ghts.bin")
    with pytest.raises(Refused, match=r"DAMAGED: .* refers to '../ghts.bin'"):
        library.open(files=Assets(sealed(contents, manifest)))


def test_a_graph_that_does_not_fit_its_manifest_is_called_damaged(library):
    contents, manifest = unsealed(TINY)
    manifest["graphs"]["step"]["in_place"] = True
    native = library.open(files=Assets(sealed(contents, manifest)))
    with native, pytest.raises(Refused, match=r"DAMAGED: .* step\.onnx cannot be run"):
        native.translate("eins zwei", "de-en")

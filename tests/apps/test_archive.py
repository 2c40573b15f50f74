import hashlib
import json
import os
import shutil
import struct
import subprocess
import sys
from zipfile import ZIP_STORED, ZipFile

import pytest

from edward_export import export
from edward_export.bundle.archive import write_archive
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle


def test_the_same_files_give_the_same_bytes_whatever_their_dates_and_modes(own_bundle, tmp_path):
    other = shutil.copytree(own_bundle, tmp_path / "elsewhere" / "renamed.v2")
    for file in other.iterdir():
        os.utime(file, (1e9, 1e9))
        file.chmod(0o700)
    (other / ".DS_Store").write_text("not in the manifest")
    first, second = write_archive(own_bundle), write_archive(other)
    assert second.path == other.parent / "renamed.v2.zip"
    assert first.path.read_bytes() == second.path.read_bytes()
    assert first.sha256 == hashlib.sha256(first.path.read_bytes()).hexdigest()


def test_exports_to_two_places_give_one_archive_that_names_no_folder(tiny_checkpoint, tmp_path):
    archives = []
    for out in (tmp_path / "near", tmp_path / "far" / "away"):
        [exported] = export(tiny_checkpoint, validate=False, archive=True, out=out)
        archives.append(exported.archive.path.read_bytes())
    assert archives[0] == archives[1]
    assert f"{tiny_checkpoint.parent.name}/".encode() not in archives[0]


def test_entries_can_be_mapped_where_they_lie(own_bundle):
    content = write_archive(own_bundle).path.read_bytes()
    with ZipFile(own_bundle.with_suffix(".zip")) as archive:
        assert archive.namelist()[0] == "manifest.json"
        for entry in archive.infolist():
            lengths = struct.unpack_from("<HH", content, entry.header_offset + 26)
            start = entry.header_offset + 30 + sum(lengths)
            assert entry.compress_type == ZIP_STORED and start % 128 == 0
            assert content[start : start + entry.file_size] == archive.read(entry)


def test_python_says_how_to_unpack_an_archive_and_then_translates(own_bundle):
    archive = write_archive(own_bundle)
    shutil.rmtree(own_bundle)
    with pytest.raises(EdwardError, match="is an archive") as refusal:
        Bundle.open(archive.path)
    arguments = str(refusal.value).partition("Run: python")[2]
    subprocess.run(["sh", "-c", f'"$0"{arguments}', sys.executable], check=True)
    assert "station" in Translator.load(own_bundle).translate("Wo ist der Bahnhof?", "de-en")
    manifest = (own_bundle / "manifest.json").read_bytes()
    assert hashlib.sha256(manifest).hexdigest() == archive.manifest_sha256


def test_a_damaged_bundle_leaves_the_earlier_archive_as_it_was(own_bundle):
    archive = write_archive(own_bundle)
    assert write_archive(own_bundle) == archive
    (own_bundle / "weights.bin").write_bytes(b"")
    with pytest.raises(EdwardError, match=r"weights\.bin"):
        write_archive(own_bundle)
    assert archive.path.stat().st_size == archive.bytes


@pytest.mark.parametrize("kind", ["text", "zip", "folder"])
def test_what_is_not_an_archive_is_not_replaced(edward, tmp_path, kind):
    place = tmp_path / "model.zip"
    if kind == "zip":
        with ZipFile(place, "w") as theirs:
            theirs.writestr("manifest.json", "{}")
    else:
        place.mkdir() if kind == "folder" else place.write_text("notes")
    before = place.stat()
    run = edward("export", "starter", "--archive", "--out", "model")
    assert run.status == 2 and "left alone" in run.err
    assert place.stat().st_mtime_ns == before.st_mtime_ns and not (tmp_path / "model").exists()


def test_the_command_reports_the_hash_to_pin(edward, tiny_checkpoint):
    run = edward("export", tiny_checkpoint, "--no-validate", "--archive", "--out", "m", "--json")
    archive = run.json["bundles"][0]["archive"]
    with ZipFile(archive["path"]) as written:
        manifest = written.read("manifest.json")
    assert hashlib.sha256(manifest).hexdigest() == archive["manifest_sha256"]
    assert json.loads(manifest)["checkpoint"]["location"] is None


def test_an_earlier_archive_follows_its_bundle(edward, tiny_checkpoint, tmp_path):
    for options in (["--archive"], ["--precision", "fp32"]):
        edward("export", tiny_checkpoint, "--no-validate", "--out", "m", *options)
    with ZipFile("m.zip") as archive:
        assert json.loads(archive.read("manifest.json"))["precision"] == "fp32"


def run_natively(built, archive):
    command = [built("native") / "edward-run", archive, "--direction", "de-en"]
    return subprocess.run(command, input="Wo ist der Bahnhof?\n", capture_output=True, text=True)


def test_the_native_runtime_refuses_a_damaged_download(built, own_bundle):
    path = write_archive(own_bundle).path
    assert "station" in run_natively(built, path).stdout
    good = path.read_bytes()
    with ZipFile(path) as archive:
        headers, end = [entry.header_offset for entry in archive.infolist()], archive.start_dir
    cut = [good[:size] for size in (0, 3, 29, 40, headers[1], headers[2] + 10, end - 1, end)]
    places = [end - 1, *(headers[1] + field for field in (0, 6, 8, 18, 21, 26, 27, 28, 29, 30))]
    garbled = [good[:at] + bytes([good[at] ^ 0x7F]) + good[at + 1 :] for at in places]
    for content in (*cut, *garbled, b"<html>404</html>"):
        path.write_bytes(content)
        done = run_natively(built, path)
        assert done.returncode == 2 and str(path) in done.stderr


def test_the_native_runtime_says_to_unpack_a_compressed_zip(built, own_bundle):
    done = run_natively(built, shutil.make_archive(own_bundle, "zip", own_bundle))
    assert done.returncode == 2 and "Unpack it" in done.stderr

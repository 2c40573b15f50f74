"""A damaged or unsupported file of Marian's gets a clear error, in little memory."""

import gzip
import io
import shutil
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edward.importers import import_model
from edward.importers.marian.formats import read_items, read_unpacked
from edward_runtime import EdwardError

from . import marian_files
from .conftest import STUDENTS, refusal

WEIGHTS, SHORTLIST = "model.deen.intgemm8.bin.gz", "lex.s2t.bin"
HUGE = struct.pack("<Q", 2**33)


@pytest.fixture(scope="module")
def items():
    return read_items(STUDENTS / "shared" / WEIGHTS)


@pytest.fixture
def refused(tmp_path):
    """The message for the student, with one of its files replaced."""
    folder = shutil.copytree(STUDENTS / "shared", tmp_path / "model")

    def message(content, file=WEIGHTS):
        (folder / file).write_bytes(content)
        tracemalloc.start()
        try:
            text = refusal(folder, tmp_path / "out", validate=False)
            assert tracemalloc.get_traced_memory()[1] < 100e6
        finally:
            tracemalloc.stop()
        return text

    return message


def npz(arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_a_file_that_is_cut_off_is_named(refused, items):
    plain = marian_files.binary(items)
    for whole in (plain, gzip.compress(plain, 1), npz(items)):
        for length in (9, 4000, len(whole) - 300):
            message = refused(whole[:length])
            assert WEIGHTS in message and "cut off" in message


@pytest.mark.parametrize("place", [8, 16, 32, 40], ids=["count", "name", "rank", "bytes"])
def test_a_size_in_the_header_is_not_believed(place, refused, items):
    plain = marian_files.binary(items)
    assert WEIGHTS in refused(plain[:place] + HUGE + plain[place + 8 :])


def test_a_shape_is_not_believed(refused):
    assert "cut off" in refused(marian_files.packed([("Wemb", 0x4101, (2**30, 2**30), bytes(256))]))
    header, archive = io.BytesIO(), io.BytesIO()
    facts = {"descr": "<f4", "fortran_order": False, "shape": (2**30,)}
    np.lib.format.write_array_header_1_0(header, facts)
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("Wemb.npy", header.getvalue())
    assert WEIGHTS in refused(archive.getvalue())


def test_a_file_that_unpacks_without_end_is_refused(refused):
    assert "times its size" in refused(gzip.compress(bytes(10**6)) * 2000)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (b"<!doctype html><title>Not found</title>", "no Marian model"),
        (marian_files.packed([("Wemb", 0x1901, (1, 1), bytes(256))]), "marian-conv"),
        (marian_files.packed([]), "special:model.yml"),
        (npz({"code": np.array([print])}), "holds no numbers"),
    ],
    ids=range(5),
)
def test_another_kind_of_file_is_told_apart(content, words, refused):
    assert words in refused(content)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("\ntype: transformer", "\ntype: s2s", "option type is not transformer"),
        ("dec-cell: ssru", "dec-cell: gru", "of the kind gru"),
        ("right-left: false", "right-left: true", "right-left"),
        ("postprocess: dan", "postprocess: dhn", "neither pre-norm nor post-norm"),
        ("dec-depth: 2", "dec-depth: 2000000000", "decoder_l3"),
        ("layer-normalization: false", "layer-normalization: true", "layer-normalization"),
        ("dim-emb: 64", "dim-emb: 2000000000", "do not fit"),
        ("heads: 4", "heads: [", "cannot be read"),
    ],
)
def test_a_network_that_we_would_run_wrongly_is_refused(old, new, words, refused, items):
    config = items[marian_files.CONFIG].tobytes()
    assert old.encode() in config
    changed = np.frombuffer(config.replace(old.encode(), new.encode()), "i1")
    assert words in refused(marian_files.binary(items | {marian_files.CONFIG: changed}))


def test_a_weight_that_is_not_a_number_is_refused(refused, items):
    broken = items | {"encoder_l1_ffn_b1": np.full((1, 256), np.nan, np.float32)}
    assert "not finite" in refused(npz(broken))


def test_a_damaged_shortlist_or_vocabulary_is_named(refused):
    whole = marian_files.shortlist([[5, 6], [7]], first=2)
    for content, words in (
        (whole[:-1], "cut off"),
        (whole[:32] + HUGE + whole[40:], "cut off"),
        (whole[:56] + HUGE + whole[64:], "rows do not fit"),
        (marian_files.shortlist([[2048]], first=2), "another vocabulary"),
        (b"the der 0.9\n" * 9, "binary shortlists"),
    ):
        message = refused(content, SHORTLIST)
        assert SHORTLIST in message and words in message
    assert "vocab.deen.spm.gz" in refused(b"not pieces", "vocab.deen.spm.gz")


def test_any_changed_header_is_refused_or_harmless(tmp_path):
    folder = shutil.copytree(STUDENTS / "shared", tmp_path / "model")
    plain = read_unpacked(folder / WEIGHTS)

    @settings(max_examples=25)
    @given(st.integers(0, 6000), st.binary(min_size=1, max_size=4))
    def check(place, junk):
        (folder / WEIGHTS).write_bytes(plain[:place] + junk + plain[place + len(junk) :])
        try:
            import_model(folder, out=tmp_path / "out", validate=False, overwrite=True)
        except EdwardError as error:
            assert str(folder) in str(error)

    check()

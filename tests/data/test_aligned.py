import bz2
import gzip
import lzma
import zipfile

import pytest

from edward.data.read.corpus import open_corpus
from edward_runtime import EdwardError

GERMAN, ENGLISH = "Grüß dich.\nBis später.\n", "Hello.\nSee you.\n"
PAIRS = [("Grüß dich.", "Hello."), ("Bis später.", "See you.")]
COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_sides_are_read_and_damaged_ones_refused(suffix, write, read):
    packed = COMPRESSORS[suffix](GERMAN.encode())
    write("c.en", ENGLISH)
    write(f"c.de{suffix}", packed)
    assert read("c").pairs == PAIRS
    for damaged in (packed[:-9], b"plain text\n"):
        write(f"c.de{suffix}", damaged)
        with pytest.raises(EdwardError, match=f"cannot read .*c.de{suffix}"):
            read("c")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_sides_may_be_saved_differently(encoding, ending, write, read):
    write("c.de", GERMAN.replace("\n", ending).encode(encoding))
    write("c.en", ENGLISH.rstrip())
    assert read("c", encoding="cp1252").pairs == PAIRS


def test_only_the_files_own_ending_ends_a_line(write, read):
    write("c.de", "a\x85b\u2028c\rd\te\n")
    write("c.en", "f\n")
    assert read("c").pairs == [("a\x85b\u2028c\rd\te", "f")]


def test_blank_lines_at_one_side_s_end_are_no_fault_unless_they_hide_one(write, read):
    write("c.de", "a\nb\nc\n\n \n")
    write("c.en", "A\nB\nC")
    assert read("c").pairs == [("a", "A"), ("b", "B"), ("c", "C")]
    write("c.en", "A\nC\n\n")
    with pytest.raises(EdwardError, match="5 lines but"):
        read("c")


def test_misaligned_sides_are_refused_with_both_counts_and_the_place(write, read):
    lines = ["x" * (1 + number * 37 % 90) + "\n" for number in range(1200)]
    write("c.de", "".join(lines))
    write("c.en", "".join(lines[:700] + lines[701:]))
    with pytest.raises(EdwardError, match=r"(?s)1,200 lines but .* 1,199.*near line 701"):
        read("c")


def test_an_opus_zip_is_read_and_so_is_its_unpacked_folder(tmp_path, read):
    with zipfile.ZipFile(tmp_path / "de-en.txt.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("README", "LICENSE", "Books.de-en.ids", "Books.de-en.xml", "__MACOSX/._B.de"):
            archive.writestr(name, "not text")
        archive.writestr("Books.de-en.de", GERMAN)
        archive.writestr("Books.de-en.en", ENGLISH)
        archive.extractall(tmp_path / "books")
    assert read("de-en.txt.zip").pairs == read("books").pairs == PAIRS
    assert read("de-en.txt.zip/Books.de-en").pairs == PAIRS


@pytest.mark.parametrize("suffixes", ["DE EN", "deu eng", "de-DE en_US", "de.txt english.txt"])
def test_suffixes_name_languages_in_any_spelling(suffixes, write, read, tmp_path):
    for suffix, text in zip(suffixes.split(), (GERMAN, ENGLISH), strict=True):
        write(f"c.{suffix}", text)
    assert open_corpus(tmp_path / "c").directions == ["de-en", "en-de"]
    assert read("c").pairs == PAIRS


@pytest.mark.parametrize(
    ("names", "location"),
    [
        ("de.txt en.txt", "d"),
        ("German.TXT English.TXT", "d"),
        ("de.txt en.txt", "d/en.txt"),
        ("train_de.txt train_en.txt", "d"),
        ("ui-de-DE.txt ui-en-US.txt", "d/ui"),
    ],
)
def test_text_files_may_be_named_for_their_languages(names, location, write, read):
    for name, text in zip(names.split(), (GERMAN, ENGLISH), strict=True):
        write(f"d/{name}", text)
    write("d/README.txt", "About")
    assert read(location).pairs == PAIRS


def test_tables_that_are_named_for_a_language_are_no_sides(write, read):
    write("fr.txt", "en\tfr\nYes\tOui\n")
    assert read("de.txt", "en\tde\nYes\tJa\n").pairs == [("Ja", "Yes")]


def test_columns_name_the_languages_of_other_suffixes(write, read):
    write("c.src", GERMAN)
    write("c.tgt", ENGLISH)
    assert read("c", columns=("de=src", "en=tgt")).pairs == PAIRS


def test_splits_go_by_their_usual_names_in_any_format(write, tmp_path):
    write("d/train-00000-of-00002.jsonl", '{"de": "eins", "en": "one"}')
    write("d/train-00001-of-00002.jsonl", '{"de": "zwei", "en": "two"}')
    write("d/validation.csv", "de,en\ndrei,three")
    write("d/opus.de-en-test.de", "vier")
    write("d/opus.de-en-test.en", "four")
    write("d/dataset_info.json", "{}")
    corpus = open_corpus(tmp_path / "d")
    sources = {split: [de for de, _ in corpus.pairs(split, "de-en")] for split in corpus.splits}
    assert sources == {"train": ["eins", "zwei"], "valid": ["drei"], "test": ["vier"]}
    assert list(open_corpus(tmp_path / "d/valid").pairs(None, "de-en")) == [("drei", "three")]


def test_a_split_s_own_name_wins_over_its_derivatives(write, read):
    for name in ("train.de", "train.bpe.de", "train.bpe.en"):
        write(f"d/{name}", GERMAN)
    write("d/train.en", ENGLISH)
    assert read("d").pairs == PAIRS


@pytest.mark.parametrize(
    ("names", "location", "message"),
    [
        ("", "d", "found no corpus"),
        ("d/train.de", "d", "only text in de"),
        ("c.de c.en", "c.de", "one side of a corpus"),
        ("c.de c.de.gz c.en", "c", "more than one candidate"),
        ("d/a.tmx d/b.tmx", "d", "more than one candidate"),
        ("d/test.de d/test.en", "d", "no train split"),
        ("d/train.de d/test.de d/test.en", "d", "no partner in en"),
        ("c.zip", "c.zip", "not a zip file"),
    ],
)
def test_what_is_no_single_corpus_is_refused(names, location, message, write, read):
    for name in names.split():
        write(name, "text\n")
    with pytest.raises(EdwardError, match=message):
        read(location)

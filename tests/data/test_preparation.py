"""Splitting, cleaning and tokenising."""

import tempfile
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward.data.prepare.cleaning import Cleaner, estimate_tokens
from edward.data.prepare.training_data import TrainingText
from edward.data.prepare.vocabulary import PLACEHOLDERS, learn_vocabulary
from edward.data.read.corpus import open_corpus
from edward.data.read.dropped import Dropped
from edward.progress import SILENT, Progress
from edward.store import scratch
from edward_runtime import EdwardError


def numbered(count, start=0):
    return "de\ten\n" + "".join(f"Satz {n}\tSentence {n}\n" for n in range(start, count))


@pytest.fixture(scope="module")
def vocabulary():
    return learn_vocabulary(numbered(200).split("\t"), 300)


def test_a_larger_file_holds_out_the_same_sentences(write):
    small, large = (open_corpus(write(f"{n}.tsv", numbered(n))) for n in (1000, 2000))
    held_out, trained = (set(large.training_pairs(split, "de-en")) for split in ("valid", "train"))
    assert set(small.training_pairs("valid", "de-en")) == held_out & set(small.pairs(None, "de-en"))
    assert not held_out & trained
    assert len(held_out) + len(trained) == 2000
    assert len(held_out) == 204  # Another hash would leak every user's held-out set.
    assert {pair[::-1] for pair in large.training_pairs("valid", "en_US-de")} == held_out


def test_a_corrected_translation_stays_on_its_side(write):
    texts = (numbered(300), numbered(300).replace("Satz", "Zeile").replace("Sentence", "SENTENCE"))
    before, after = (
        open_corpus(write("c.tsv", text)).training_pairs("valid", "de-en") for text in texts
    )
    assert [en.upper() for _, en in before] == [en for _, en in after]


@pytest.mark.parametrize(
    ("name", "split"),
    [
        *(
            (name, "test")
            for name in ("test", "newstest2014", "test_set", "wmttest2023", "devtest")
        ),
        *((name, "valid") for name in ("valid", "ui-dev")),
        *((name, None) for name in ("latest", "train", "train-test", "devices")),
    ],
)
def test_a_file_s_name_may_say_which_split_it_is(name, split, write):
    assert open_corpus(write(f"{name}.tsv", numbered(5))).named_as == split


def test_training_drops_bad_pairs_and_says_how_many(write, vocabulary, tmp_path):
    rows = ["Satz 1\tSentence 1"] * 3 + ["Satz 2\tSentence 2", "Satz 3\t", "\u200b\tSentence 4"]
    rows += ["Satz " * 99 + "\t" + "Sentence " * 99, "5\t" + "5 " * 25, "Satz 6\tSentence 6"]
    write("d/train.tsv", "\n".join(["de\ten", *rows]))
    write("d/valid.tsv", numbered(3, start=2))
    progress, notes = Progress(), []
    progress.note = notes.append
    text = TrainingText([open_corpus(tmp_path / "d")], ["en-de", "de-en"])
    examples = text.tokenize(vocabulary, ["de-en", "en-de"], 64, progress)
    assert notes == [
        "2 de-en pairs to train on; dropped: 2 duplicate, 1 in_validation, 2 empty, 1 overlong, "
        "1 unequal."
    ]
    decoded = [(*map(vocabulary.decode, examples[i][:2]), examples[i].direction) for i in range(4)]
    assert decoded == [
        ("Sentence 1", "Satz 1", 1),
        ("Sentence 6", "Satz 6", 1),
        ("Satz 1", "Sentence 1", 0),
        ("Satz 6", "Sentence 6", 0),
    ]


@pytest.mark.parametrize(
    ("name", "location"), [("newstest2014.tsv",) * 2, ("testdata.tsv",) * 2, ("d/test.tsv", "d")]
)
def test_what_is_named_as_a_test_set_is_not_trained_on(name, location, write, tmp_path):
    write(name, numbered(50))
    with pytest.raises(EdwardError, match="named as a test set"):
        TrainingText([open_corpus(tmp_path / location)], ["de-en"])


def test_a_corpus_with_nothing_left_is_refused(write, vocabulary):
    text = TrainingText([open_corpus(write("c.tsv", numbered(50)))], ["de-en"])
    with pytest.raises(EdwardError, match=r"0 de-en pairs.*overlong"):
        text.tokenize(vocabulary, ["de-en"], 2, SILENT)


few_pairs = st.lists(st.tuples(*[st.text("ab\n", min_size=1, max_size=2)] * 2), max_size=40)


@given(pairs=few_pairs)
def test_cleaning_keeps_the_first_of_each_and_accounts_for_the_rest(pairs):
    dropped = Dropped()
    cleaner = Cleaner(10, dropped)
    kept = [pair for pair in pairs if cleaner.keeps(pair, (1, 1))]
    assert kept == list(dict.fromkeys(pairs))
    assert len(kept) + dropped.total() == len(pairs)


def test_a_dense_script_does_not_look_unequal():
    pair = (
        "今天天气很好，我们去公园散步吧。" * 4,
        "The weather is lovely today, so let us go for a walk in the park. " * 4,
    )
    assert Cleaner(256, Dropped()).keeps(pair, map(estimate_tokens, pair))


def test_the_fingerprint_follows_the_text_and_not_its_format(write):
    def fingerprint(name, content):
        return TrainingText([open_corpus(write(name, content))], ["de-en"]).fingerprint()

    first = fingerprint("a.tsv", numbered(50))
    assert first == fingerprint("b.csv", numbered(50).replace("\t", ";"))
    assert first != fingerprint("c.tsv", numbered(51))


ENTRIES = {
    "c.csv": ("de,en\n", "{0},{0}\n", ""),
    "c.jsonl": ("", '{{"de": "{0}", "en": "{0}"}}\n', ""),
    "de.po": ("", 'msgid "{0}"\nmsgstr "{0}"\n', ""),
    "c.tmx": (
        "<tmx>",
        "<tu><tuv lang='de'><seg>{0}</seg></tuv><tuv lang='en'><seg>{0}</seg></tuv></tu>",
        "</tmx>",
    ),
}


@pytest.mark.parametrize("name", ENTRIES)
def test_memory_does_not_grow_with_a_file(name, write):
    def peak(count):
        start, entry, end = ENTRIES[name]
        path = write(name, start + "".join(entry.format(f"{n:x>400}") for n in range(count)) + end)
        tracemalloc.start()
        try:
            assert sum(1 for _ in open_corpus(path).pairs(None, "de-en")) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    open_corpus(write("warm.csv", "key,de,en\na,b,c"))
    most = peak(1000) + 800_000  # The text grows by 1.6 MB.
    assert peak(3000) < most or peak(3000) < most  # Python's own tables may grow, once.


def test_a_full_disk_names_the_way_out(write, monkeypatch):
    def full(**_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(EdwardError, match=r"(?s)No space.*TMPDIR"):
        open_corpus(write("c.tsv", numbered(5)))


def test_the_cache_avoids_tmp_unless_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(scratch.os, "access", lambda *_: True)
    monkeypatch.delenv("TMPDIR", raising=False)
    assert scratch.scratch_folder() == "/var/tmp"
    monkeypatch.setenv("TMPDIR", tempfile.gettempdir())
    assert scratch.scratch_folder() == tempfile.gettempdir()


@given(text=st.text("Satz1語🙂жü", min_size=1))
def test_a_vocabulary_spells_any_text_in_bytes(text, vocabulary):
    assert vocabulary.decode(vocabulary.encode(text)) == text


def test_each_placeholder_is_one_piece(vocabulary):
    assert {
        len(vocabulary.encode(mark * 2)) - len(vocabulary.encode(mark)) for mark in PLACEHOLDERS
    } == {1}


def test_a_vocabulary_is_repeatable(vocabulary):
    assert learn_vocabulary(numbered(200).split("\t"), 300).serialized == vocabulary.serialized


def test_a_vocabulary_that_cannot_hold_the_bytes_is_refused():
    with pytest.raises(EdwardError, match="vocabulary_size"):
        learn_vocabulary(["Satz"], 50)

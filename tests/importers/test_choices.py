"""What an import reads from a model's tags and card, and says about it."""

import shutil

import pytest
import torch

from edward.importers import marian
from edward.importers.conversion import embedding_tables
from edward.importers.pretrained import Pretrained
from edward_runtime import EdwardError


def tag_for(direction, tags, folder):
    ids = {f">>{tag}<<": number for number, tag in enumerate(tags.split())}
    tokenizer = marian._Tokenizer(source_lang="en")
    [[tag]] = marian._prefixes(Pretrained("model", folder), tokenizer, ids, [direction]).values()
    return tag.strip("<>")


@pytest.mark.parametrize(
    ("direction", "tags", "tag"),
    [
        ("en-ro", "fr ro mo", "ro"),
        ("en-ro", "fr mo ro", "ro"),
        ("en-ar", "ara arb", "ara"),
        ("en-zh_Hant", "cmn_Hans cmn_Hant cmn", "cmn_Hant"),
        ("en-sr", "hrv srp_Latn", "srp_Latn"),
    ],
)
def test_a_language_gets_its_own_or_its_most_frequent_tag(direction, tags, tag, tmp_path):
    assert tag_for(direction, tags, tmp_path) == tag


@pytest.mark.parametrize(
    ("direction", "tags"), [("en-zh_TW", "cmn_Hans cmn_Hant cmn"), ("en-sr", "srp_Cyrl srp_Latn")]
)
def test_a_variety_is_not_guessed(direction, tags, tmp_path):
    with pytest.raises(EdwardError, match="could be any of"):
        tag_for(direction, tags, tmp_path)


@pytest.mark.parametrize(
    ("card", "authors"),
    [
        ("- **Developed by:** [A Lab](https://example.org), B\r\n", ["Developed by A Lab, B"]),
        ("- **Developed by:** [More Information Needed]\n", []),
        ("- **Developed by:**\n- **Model type:** Translation\n", []),
    ],
)
def test_the_authors_are_read_from_the_card(card, authors, tmp_path):
    (tmp_path / "README.md").write_text(card)
    assert list(Pretrained("model", tmp_path).credits()[1:]) == authors


def test_a_tied_table_may_be_stored_as_the_head_alone():
    table = torch.ones(2, 2)
    assert all(found is table for found in embedding_tables({"lm_head.weight": table}))


def test_an_unlisted_direction_and_missing_authors_are_pointed_out(edward, original, tmp_path):
    folder = shutil.copytree(original("t5").folder, tmp_path / "model")
    (folder / "README.md").unlink()
    run = edward("import", folder, "--direction", "en-de,de-en", "--out", "out")
    assert run.status == 0
    assert all(words in run.err for words in ("not list de-en.", "no authors", "German to English"))

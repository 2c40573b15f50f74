"""What an import reads from a model's tags and card, and says about it."""

import shutil
from types import SimpleNamespace

import pytest
import torch

from edward.data.samples import sample_sentences
from edward.importers import import_model
from edward.importers.check import try_direction
from edward.importers.directions import Direction, choose_directions, language_codes
from edward.importers.huggingface.pretrained import embedding_tables
from edward.importers.refusal import Refusal
from edward.importers.terms import read_terms

from .conftest import Recorder


def code_for(direction, pieces):
    codes = language_codes(pieces)
    [chosen] = choose_directions([direction], {"en": ""}, codes)
    return codes[chosen.languages[1]]


def tag_for(direction, tags):
    return code_for(direction, (f">>{tag}<<" for tag in tags.split())).strip("<>")


@pytest.mark.parametrize(
    ("direction", "tags", "tag"),
    [
        ("en-ro", "fr ro mo", "ro"),
        ("en-ro", "fr mo ro", "ro"),
        ("en-ar", "ara arb", "ara"),
        ("en-zh_Hant", "cmn_Hans cmn_Hant cmn", "cmn_Hant"),
        ("en-sr", "hrv srp_Latn", "srp_Latn"),
        ("en-pt_BR", "por pob", "pob"),
        ("en-pt_br", "pt pt_br pt_PT", "pt_br"),
        ("en-pt", "pob por", "por"),
        ("en-pt_PT", "pob por", "por"),
        ("en-pt_BR", "por spa", "por"),
        ("en-zh", "cmn cmn_Hant cmn_Hans yue", "cmn_Hans"),
        ("en-zh_CN", "cmn cmn_Hant cmn_Hans", "cmn_Hans"),
        ("en-zh_TW", "cmn_Hans cmn_Hant cmn", "cmn_Hant"),
        ("en-zh_HK", "cmn_Hans cmn_Hant yue", "cmn_Hant"),
        ("en-zh", "zh_tw zh_cn", "zh_cn"),
        ("en-zh_Hant", "zh_cn zh_tw", "zh_tw"),
        ("en-no", "dan nno nob", "nob"),
        ("en-no", "nob nor", "nor"),
        ("en-nb", "nno nor", "nor"),
        ("en-tl", "ceb tgl_Latn", "tgl_Latn"),
        ("en-fil", "ceb tl", "tl"),
        ("en-ja", "jpn_Hira jpn_Latn jpn", "jpn"),
        ("en-kk", "kaz_Latn kaz_Cyrl", "kaz_Cyrl"),
    ],
)
def test_a_language_gets_its_own_or_its_most_frequent_tag(direction, tags, tag):
    assert tag_for(direction, tags) == tag


@pytest.mark.parametrize(
    ("direction", "tags", "words"),
    [
        ("en-sr", "srp_Cyrl srp_Latn", "could be any of"),
        ("en-zh_TW", "cmn_Hans cmn", "does not translate"),
        ("en-pt_PT", "pob", "does not translate"),
        ("en-no", "nno swe", "does not translate"),
    ],
)
def test_a_variety_is_not_guessed(direction, tags, words):
    with pytest.raises(Refusal, match=words):
        tag_for(direction, tags)


@pytest.mark.parametrize(
    ("direction", "pieces", "code"),
    [
        ("en-ar", "ary_Arab arb_Latn arb_Arab arz_Arab", "arb_Arab"),
        ("en-fa", "prs_Arab pes_Arab", "pes_Arab"),
        ("en-az", "azb_Arab azj_Latn", "azj_Latn"),
        ("en-ko", "kor_Hang", "kor_Hang"),
        ("en-zh_TW", "yue_Hant zho_Hans zho_Hant", "zho_Hant"),
        ("eng_Latn-zho_Hans", "zho_Hant zho_Hans", "zho_Hans"),
        ("en-nb", "__nl__ __no__", "__no__"),
        ("en-nso", "__ns__", "__ns__"),
        ("en-pt_BR", "pt_XX", "pt_XX"),
        ("en-ar_EG", "ar_AR", "ar_AR"),
    ],
)
def test_a_language_gets_its_code_in_each_multilingual_family(direction, pieces, code):
    assert code_for(direction, pieces.split()) == code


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
    assert list(read_terms(tmp_path).credits[1:]) == authors


@pytest.mark.parametrize(
    ("file", "text", "licence"),
    [
        ("README.md", "\ufeff---\r\nlicense:\r\n- mit\r\n- other\r\n---\r\n", "mit, other"),
        ("README.md", "---\rlicense: cc-by-nc-4.0\r---\r", "cc-by-nc-4.0"),
        ("README.md", "---\nlicense: [\n---\n", ""),
        ("README.md", "---\njust words\n---\n", ""),
        ("LICENSE.txt", "\n  A Licence\n  Version 2\n=====\n\n1. Terms", "A Licence Version 2"),
    ],
)
def test_the_licence_is_read_from_the_card_or_its_own_file(file, text, licence, tmp_path):
    (tmp_path / file).write_bytes(text.encode())
    assert read_terms(tmp_path).licence == licence


@pytest.mark.parametrize("written", ["sr_Cyrl", "sr_Latn"])
def test_plain_serbian_is_tried_in_the_script_that_the_model_writes(written):
    vocabulary = SimpleNamespace(encode=list, decode=str)
    search = SimpleNamespace(vocabulary=vocabulary, longest_source=9)
    search.run = lambda sources, direction: sample_sentences(written)
    trial = try_direction(search, 0, Direction("en-sr", ("en", "sr")))
    assert (trial.direction.languages, trial.chrf, trial.fault) == (("en", written), 100, "")


def test_a_tied_table_may_be_stored_as_the_head_alone():
    table = torch.ones(2, 2)
    assert all(found is table for found in embedding_tables({"lm_head.weight": table}, tied=True))


def test_an_unlisted_direction_and_missing_authors_are_pointed_out(original, tmp_path):
    folder, told = shutil.copytree(original("t5").folder, tmp_path / "model"), Recorder()
    (folder / "README.md").unlink()
    import_model(
        folder, directions=["en-de", "de-en"], out=tmp_path / "o", validate=False, progress=told
    )
    assert all(w in told.notes for w in ("not list de-en.", "no authors", "German to English"))

"""The shortlist: its rule and file, how it is learned, and bundles that have one."""

import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from edward.inference.dials import Dials
from edward.inference.reference import reference_search
from edward.model.transformer import Transformer
from edward.shortlist import learn_shortlist
from edward.starter import starter_sentences
from edward.store.checkpoint import SHORTLIST_FILE, load_checkpoint, read_lexicons, write_checkpoint
from edward_export import Gate, export, validate
from edward_export.bundle.packaging import seal
from edward_export.gate.sample import Sample
from edward_export.gate.validation import Validator
from edward_export.variant.shortlist import pruned
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search, load_vocabulary
from edward_runtime.search.backend import pad
from edward_runtime.search.shortlist import UNLISTED, Lexicon, format_lexicons, parse_lexicons

PIECES = 12
ids = st.integers(0, PIECES - 1)
rows = st.one_of(ids, st.just(PIECES))
tables = st.dictionaries(st.tuples(rows, ids), st.sampled_from([0, 1, 2, 200, 255]), max_size=60)


def lexicon_of(table, pieces=PIECES):
    entries = [(*key, weight) for key, weight in sorted(table.items())]
    row_n, word_n, weight_n = np.array(entries, np.int32).reshape(-1, 3).T
    return Lexicon(pieces, row_n, word_n, weight_n.astype(np.uint8))


def listed(lexicon, vocabulary, text, count=128, direction=0):
    source = vocabulary.frame(vocabulary.encode(text), direction)
    return set(lexicon.choose(np.array(source), count).tolist())


@given(table=tables, source=st.lists(ids, min_size=1, max_size=5), count=st.integers(1, PIECES))
def test_the_words_are_those_of_the_documented_rule_also_when_stored_and_pruned(
    table, source, count
):
    def score(word):
        return 256 if word in source else max(table.get((r, word), 0) for r in [*source, PIECES])

    expected = sorted(sorted(range(PIECES), key=lambda word: (-score(word), word))[:count])
    lexicon = lexicon_of(table)
    _, stored = parse_lexicons(format_lexicons([lexicon_of({}), pruned(lexicon, count)]), 2)
    for each in (lexicon, stored):
        assert each.choose(np.array(source), count).tolist() == expected


def test_the_file_is_laid_out_as_documented():
    content = format_lexicons([lexicon_of({(1, 0): 7, (2, 1): 255}, pieces=2)])
    assert content[:4] == b"EDSL"
    assert np.frombuffer(content[4:], "<u4").tolist() == [1, 2, 0, 0, 1, 2, 7, 511]


@given(table=tables, at=st.integers(0, 400), junk=st.binary(max_size=5), cut=st.booleans())
def test_a_damaged_file_is_refused_or_harmless(table, at, junk, cut):
    whole = format_lexicons([lexicon_of(table)])
    content = whole[:at] + junk + (b"" if cut else whole[at + len(junk) :])
    try:
        [lexicon] = parse_lexicons(content, 1)
    except ValueError:
        return
    assert len(content) == len(whole)
    assert lexicon.choose(np.array([0]), 3).max() < PIECES


def test_training_learns_which_word_goes_with_which(tiny_checkpoint):
    vocabulary = load_checkpoint(tiny_checkpoint).vocabulary
    lexicon = read_lexicons(tiny_checkpoint)["de-en"]
    for german, english in (("drei", "three"), ("acht", "eight")):
        [piece], [word] = vocabulary.encode(german), vocabulary.encode(english)
        own = lexicon.where(lexicon.row_n == piece)
        assert own.word_n[own.weight_n.argmax()] == word


@pytest.mark.parametrize("text", ["Xanthippe", "1989", "Ђ🙂", "\ue000 \ue007"])
def test_names_numbers_bytes_and_stand_ins_stay_reachable(text):
    starter = load_checkpoint("starter")
    vocabulary, lexicon = starter.vocabulary, read_lexicons(starter.path)["de-en"]
    words = listed(lexicon, vocabulary, f"Ich habe gestern {text} auf dem Markt gesehen.")
    assert {vocabulary.end, *vocabulary.encode(text), *vocabulary.encode("0123456789")} <= words


def test_a_checkpoint_without_one_is_told_how_to_get_it_and_keeps_its_hash(
    edward, tiny_checkpoint, toy_corpus, tmp_path
):
    old = shutil.copytree(tiny_checkpoint, tmp_path / "old")
    (old / SHORTLIST_FILE).unlink()
    before = load_checkpoint(old).sha256
    refused = edward("export", old, "--shortlist", 128)
    assert refused.status == 2 and f"edward shortlist {old} CORPUS" in refused.err
    assert edward("shortlist", old, toy_corpus, "--json").json["directions"] == ["de-en", "en-de"]
    assert load_checkpoint(old).sha256 == before
    assert edward("inspect", old, "--json").json["shortlists"] == ["de-en", "en-de"]
    [bundle] = edward("export", old, "--shortlist", 128, "--json").json["bundles"]
    assert bundle["path"].endswith("old-64-onnx-int8-shortlist128") and bundle["shortlist"] == 128


def test_learning_adds_to_what_is_there_unless_it_overwrites(few_sentences, tmp_path):
    starter = load_checkpoint("starter")
    own = shutil.copytree(starter.path, tmp_path / "own")
    [dog] = starter.vocabulary.encode("dog")
    (tmp_path / "tools.tsv").write_text("de\ten\n" + "Der Hammer.\tThe hammer.\n" * 3)
    for overwrite in (False, True):
        learn_shortlist(own, tmp_path / "tools.tsv", overwrite=overwrite)
        lexicon = read_lexicons(own)["de-en"]
        assert (dog in listed(lexicon, starter.vocabulary, "Hund")) != overwrite
    with pytest.raises(EdwardError, match="part of the installation"):
        learn_shortlist("starter", few_sentences)


def test_overwriting_keeps_the_directions_that_the_corpus_lacks(edward, toy_corpus, tmp_path):
    own = shutil.copytree(load_checkpoint("starter").path, tmp_path / "own")
    config = own / "config.json"
    config.write_text(config.read_text().replace('"en-de"', '"en-fr"'))
    before = read_lexicons(own)
    assert "named as a test set" in edward("shortlist", own, toy_corpus / "test").err
    edward("shortlist", own, toy_corpus / "valid", "--overwrite")
    after = read_lexicons(own)
    assert len(after["de-en"].word_n) < len(before["de-en"].word_n)
    assert format_lexicons([after["en-fr"]]) == format_lexicons([before["en-fr"]])


def test_a_damaged_shortlist_is_named_and_can_be_learned_again(
    edward, tiny_checkpoint, toy_corpus, bundle_for, tmp_path
):
    own = shutil.copytree(tiny_checkpoint, tmp_path / "own")
    shutil.copy(load_checkpoint("starter").path / SHORTLIST_FILE, own)
    assert "another vocabulary" in edward("export", own, "--shortlist", 128).err
    assert edward("shortlist", own, toy_corpus, "--overwrite").status == 0

    bundle = Bundle.open(shutil.copytree(bundle_for(shortlist=512), tmp_path / "bundle"))
    bundle.file(SHORTLIST_FILE).write_bytes(bundle.file(SHORTLIST_FILE).read_bytes()[:-4])
    with pytest.raises(EdwardError, match=f"damaged: {SHORTLIST_FILE}"):
        Translator.load(seal(bundle.path, bundle.manifest).path)


def test_a_list_must_hold_a_sentence_and_leave_something_out(edward, tiny_checkpoint):
    assert "--shortlist 128 or more" in edward("export", tiny_checkpoint, "--shortlist", 127).err
    run = edward("export", tiny_checkpoint, "--shortlist", 9999, "--routing", "dense", "--json")
    [bundle] = run.json["bundles"]
    assert "No shortlist" in run.err and bundle["shortlist"] is None
    assert "shortlist" not in bundle["path"]


def test_a_list_is_named_in_the_readme(bundle_for):
    assert "a shortlist of 512 words" in (bundle_for(shortlist=512) / "README.md").read_text()


@pytest.mark.parametrize("beam", [1, 4])
def test_a_translation_does_not_depend_on_its_batch_mates_words(bundle_for, beam):
    translator = Translator.load(bundle_for(precision="fp32", shortlist=128))
    lines = starter_sentences("en-de")[:12]
    alone = [translator.translate(line, "en-de", beam) for line in lines]
    assert translator.translate_batch(lines, "en-de", beam) == alone
    assert Translator.load(bundle_for(precision="fp32")).translate_batch(lines, "en-de") != alone


def test_the_gate_passes_a_good_list_and_fails_a_bad_one_or_a_bad_graph(bundle_for, tmp_path):
    bundle = Bundle.open(shutil.copytree(bundle_for(shortlist=512), tmp_path / "bundle"))
    starter = load_checkpoint("starter")

    def failures(checkpoint):
        verdict = Validator(checkpoint, Sample("", starter.sample[::4])).run(bundle)
        return {failure.partition(":")[0] for failure in verdict.failures}

    assert failures(starter) == set()
    other = load_checkpoint("starter")
    other.model.decoder_norm.weight *= 1.5  # The same words, more surely.
    assert failures(other) == {"median KL divergence"}
    swapped = list(read_lexicons(starter.path).values())[::-1]
    bundle.file(SHORTLIST_FILE).write_bytes(format_lexicons(swapped))
    assert failures(starter) >= {"top-1 agreement", "chrF lost against the reference"}


def test_a_trimmed_bundle_lists_the_same_pieces_by_their_new_ids(few_sentences, tmp_path):
    options = {"directions": ["en-de"], "routing": "dense", "precisions": ["fp32"]}
    corpus = load_checkpoint("starter").path.parent / "sample"
    [result] = export(
        "starter",
        shortlist=256,
        trim_vocabulary=corpus,
        gate=Gate(max_chrf_loss=99),
        validate_on=few_sentences,
        out=tmp_path,
        **options,
    )
    bundle = Bundle.open(result.path)
    [lexicon] = parse_lexicons(bundle.file(SHORTLIST_FILE).read_bytes(), 1)
    vocabulary = load_vocabulary(bundle)
    assert lexicon.pieces == len(vocabulary) < 2000
    [dog] = vocabulary.encode("Hund")
    assert dog in listed(lexicon, vocabulary, "dog", 64) - listed(lexicon, vocabulary, "car", 64)
    assert validate(bundle.path, corpus=few_sentences, gate=Gate(max_chrf_loss=99)).passed
    assert not validate(bundle.path, corpus=few_sentences).passed


@pytest.fixture(scope="module")
def unlike_the_starter(tmp_path_factory):
    """Random, with a top-k router, no shared expert, two exits and an untied, biased table."""
    starter, folder = load_checkpoint("starter"), tmp_path_factory.mktemp("unlike")
    shape = {"size": 32, "heads": 1, "encoder_layers": 1, "widths": (32,), "max_length": 32}
    kind = {"depths": (1,), "router": "top_k", "top_k": 3, "shared": "none"}
    config = structs.replace(starter.model.config, tied=False, biases=True, **shape, **kind)
    torch.manual_seed(0)
    weights = Transformer(config, 2).state_dict()
    weights = {name: weight + 0.1 * torch.randn_like(weight) for name, weight in weights.items()}
    weights["embedding.bias"] *= 10
    described = structs.replace(starter.description, model=config)
    lexicons = list(read_lexicons(starter.path).values())
    write_checkpoint(folder, described, weights, starter.vocabulary, starter.sample[:2], lexicons)
    return load_checkpoint(folder)


@pytest.mark.parametrize(
    ("target", "precision", "error"),
    [
        pytest.param(*case, marks=pytest.mark.xdist_group(case[0]))
        for case in [
            ("onnx", "fp32", 1e-5),
            ("onnx", "int4", 0.15),
            ("executorch", "int8", 0.03),
            ("executorch", "int4", 0.15),
            ("coreml", "int8", 0.03),
            ("litert", "int4", 0.15),
        ]
    ],
)
def test_every_target_scores_each_rows_own_words_with_every_dial(
    unlike_the_starter, bundle_for, target, precision, error
):
    checkpoint, dials = unlike_the_starter, Dials(decoder_layers=1, max_experts=2, alpha="token")
    path = bundle_for(checkpoint.path, 32, target, precision, shortlist=64, dials=dials)
    reference = reference_search(checkpoint.model, checkpoint.vocabulary, 32, dials)
    sources, lexicon = [[500, 600, 3], [900, 3]], read_lexicons(checkpoint.path)["en-de"]
    searches = (load_search(Bundle.open(path)), reference)
    actual, expected = (search.backend.encode(*pad(sources, 0), 1) for search in searches)
    for order in ([0, 1], [1, 0, 1], [2, 1]):
        actual.select(np.array(order)), expected.select(np.array(order))
        sources, token_b = [sources[row] for row in order], 700 + np.arange(len(order))
        for source, own_v, exact_v in zip(
            sources, actual.step(token_b), expected.step(token_b), strict=True
        ):
            word_n = lexicon.choose(np.array(source), 64)
            assert np.flatnonzero(own_v != UNLISTED).tolist() == word_n.tolist()
            assert np.abs(own_v - exact_v)[word_n].mean() < error * exact_v.std()

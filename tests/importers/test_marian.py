"""A model in Marian's own files is the one that Marian and Firefox's engine run."""

import gzip
import json
import shutil
from collections import defaultdict
from functools import partial

import fxtranslate
import numpy as np
import pytest
import torch
from sentencepiece import SentencePieceProcessor

from edward.evaluate.metrics import chrf
from edward.importers import import_model
from edward.importers.marian.formats import read_items, read_unpacked
from edward.importers.marian.network import network
from edward.inference.reference import reference_search
from edward.store.checkpoint import load_checkpoint, read_lexicons
from edward_export import export
from edward_runtime import Translator

from . import marian_files, real_shapes
from .conftest import STUDENTS, Recorder, refusal, sentences

WEIGHTS, VOCABULARY = "model.deen.intgemm8.bin.gz", "vocab.deen.spm.gz"
GERMAN = [*sentences("de"), *sentences("de", "valid")]


def raw_translations(checkpoint, texts):
    search = reference_search(checkpoint.model, checkpoint.vocabulary, 256)
    sources = list(map(search.vocabulary.encode, texts))
    # Marian stops at three times the source's length, with its end token.
    outputs = zip(search.run(sources, 0), sources, strict=True)
    return [search.vocabulary.decode(ids[: 3 * len(source) + 3]) for ids, source in outputs]


def share_alike(ours, theirs):
    return np.mean([one == other for one, other in zip(ours, theirs, strict=True)])


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STUDENTS / "shared", tmp_path / "model")


@pytest.mark.parametrize("name", ["shared", "split", "attention"])
def test_the_reference_gives_marians_own_translations(name, student):
    theirs = (STUDENTS / f"{name}.en").read_text(encoding="utf-8").splitlines()
    assert len(set(theirs)) > 300
    assert share_alike(raw_translations(load_checkpoint(student(name)), GERMAN), theirs) >= 0.99


def test_what_marian_never_writes_is_never_written(folder, tmp_path):
    items = read_items(folder / WEIGHTS)
    line_break = SentencePieceProcessor(model_proto=read_unpacked(folder / VOCABULARY))["<0x0A>"]
    bias = items["decoder_ff_logit_out_b"].copy()
    bias[0, [1, line_break]] = 50
    (folder / WEIGHTS).write_bytes(marian_files.binary(items | {"decoder_ff_logit_out_b": bias}))
    assert import_model(folder, out=tmp_path / "out").chrf["de-en"] > 40


def activation_scales(checkpoint):
    """The fixed scales that Firefox's engines need, from the peak of each product's input."""
    peaks, model = defaultdict(float), checkpoint.model

    def record(names, values):
        for name in names:
            peaks[name] = max(peaks[name], float(values.abs().max()))

    def before(names, module, inputs):
        record(names, inputs[0])
        if hasattr(module, "shared"):
            record([names[0][:-1] + "2"], module.shared.cut(256).joined().hidden(inputs[0]))

    modules = {"attention.query_key_value": "self_Wq self_Wk self_Wv", "experts": "ffn_W1"}
    modules |= {"attention.output": "self_Wo", "attention.candidate_forget": "rnn_W rnn_Wf"}
    modules |= {
        f"cross.{part}": f"context_W{part[0]}" for part in ("query", "key", "value", "output")
    }
    for path, module in model.named_modules():
        stack, index, part = [*path.split(".", 2), "", ""][:3]
        if part in modules:
            names = [f"{stack}_l{int(index) + 1}_{name}" for name in modules[part].split()]
            module.register_forward_pre_hook(partial(before, names))
    model.decoder[-1].experts_norm.register_forward_hook(
        lambda module, inputs, output: record(["none", "Wemb", "decoder_Wemb"], output)
    )
    raw_translations(checkpoint, GERMAN[::4])
    return {f"{name}_QuantMultA": np.float32([[127 / peak]]) for name, peak in peaks.items()}


@pytest.mark.parametrize("name", ["shared", "split"])
def test_fxtranslate_reads_the_same_bin_file_alike(name, student, tmp_path):
    folder = shutil.copytree(STUDENTS / name, tmp_path / "model")
    items = read_items(folder / WEIGHTS) | activation_scales(load_checkpoint(student(name)))
    content = marian_files.binary(items)
    (folder / WEIGHTS).write_bytes(content)
    vocabularies = [read_unpacked(file) for file in sorted(folder.glob("*.spm.gz"))]
    engine = fxtranslate.Translator(content, vocabularies[0], vocabularies[-1])
    theirs = list(map(engine.translate, GERMAN))
    ours = raw_translations(
        load_checkpoint(import_model(folder, out=tmp_path / "o").checkpoint), GERMAN
    )
    # It rounds its activations, which turns some of a small model's close choices.
    assert share_alike(ours, theirs) > 0.6 and chrf(ours, theirs) > 85


def write_npz(items, folder):
    np.savez_compressed(folder / "model.npz", **items)
    np.savez(folder / "model.npz.optimizer.npz", moments=np.zeros(3))
    (folder / "model.npz.decoder.yml").write_text("beam-size: 12\n")


def write_float_bin(items, folder):
    (folder / "student.bin").write_bytes(marian_files.binary(items, marian_files.FLOAT32))
    (folder / "student.bin.gz").write_bytes(gzip.compress((folder / "student.bin").read_bytes(), 1))


@pytest.mark.parametrize("write", [write_npz, write_float_bin])
def test_every_format_gives_the_same_checkpoint(write, folder, student, tmp_path):
    write(read_items(folder / WEIGHTS), folder)
    assert "several models" in refusal(folder, tmp_path / "out")
    (folder / WEIGHTS).unlink()
    assert "`directions=" in refusal(folder, tmp_path / "out")
    result = import_model(folder, directions=["de-en"], out=tmp_path / "out")
    assert load_checkpoint(result.checkpoint).sha256 == load_checkpoint(student("shared")).sha256


def test_one_of_several_models_is_chosen_by_its_file(folder, student, tmp_path):
    half = marian_files.binary(read_items(folder / WEIGHTS), *[marian_files.FLOAT16] * 2)
    (folder / "half.bin").write_bytes(half)
    (folder / "model_info.json").write_text(json.dumps({"srcTags": {"de": ""}, "trgTag": "en"}))
    result = import_model(folder / "half.bin", out=tmp_path / "out")
    ours, exact = (load_checkpoint(path).model for path in (result.checkpoint, student("shared")))
    assert result.directions == ("de-en",)
    torch.testing.assert_close(ours.state_dict(), exact.state_dict(), rtol=1e-3, atol=1e-4)


def test_models_in_one_folder_each_take_the_files_of_their_own_pair(folder, tmp_path):
    for name in ("model.ende.intgemm8.bin", "vocab.fren.spm", "lex.50.50.ende.s2t.bin"):
        (folder / name).write_bytes(b"another model's")
    (folder / VOCABULARY).rename(folder / "vocab.ende.spm.gz")
    told = Recorder()
    import_model(folder / WEIGHTS, out=tmp_path / "bare", progress=told, validate=False)
    assert "Left out lex.50.50.ende.s2t.bin" in told.notes

    (folder / "lex.50.50.deen.s2t.bin").write_bytes(marian_files.shortlist([[5], [6]], first=2))
    result = import_model(folder / WEIGHTS, out=tmp_path / "out")
    assert result.chrf["de-en"] > 40 and (result.checkpoint / "shortlist.bin").exists()


def test_a_place_without_a_model_is_told_what_one_looks_like(folder, tmp_path):
    archive = shutil.make_archive(tmp_path / "student", "tar", folder)
    (folder / WEIGHTS).rename(folder / "model.deen.intgemm8.bin.zst")
    for place in (folder, folder.parent, archive):
        message = refusal(place, tmp_path / "out")
        assert ".bin or .npz" in message and "Unpack" in message


def test_ids_may_come_from_a_yaml_file_as_in_opus_mts_archives(folder, student, tmp_path):
    content = read_unpacked(folder / VOCABULARY)
    (folder / VOCABULARY).unlink()
    for side in ("source", "target"):
        (folder / f"{side}.spm").write_bytes(content)
    model = SentencePieceProcessor(model_proto=content)
    pieces = map(model.id_to_piece, range(len(model)))
    lines = (f"{p if p.isalnum() else json.dumps(p)}: {at}\n" for at, p in enumerate(pieces))
    (folder / "opus.vocab.yml").write_text("".join(lines), encoding="utf-8")
    ours = load_checkpoint(import_model(folder, out=tmp_path / "out").checkpoint)
    assert ours.vocabulary.segmenters
    exact = load_checkpoint(student("shared"))
    assert raw_translations(ours, GERMAN[:9]) == raw_translations(exact, GERMAN[:9])


def test_a_wrong_direction_or_vocabulary_is_refused(tmp_path):
    folder, out = shutil.copytree(STUDENTS / "split", tmp_path / "model"), tmp_path / "out"
    assert "choose from de" in refusal(folder, out, directions=["en-de"])
    (folder / WEIGHTS).rename(folder / "model.bin")
    assert "de-fr: it writes en" in refusal(folder, out, directions=["de-fr"])
    assert "does not translate fi-en" in refusal(folder, out, directions=["fi-en"])

    (folder / "srcvocab.deen.spm.gz").rename(folder / "vocab.en.spm")
    assert "not clear which side" in refusal(folder, out, directions=["de-en"])
    (folder / "trgvocab.deen.spm.gz").rename(folder / "vocab.de.spm")
    assert "vocab.de.spm has 1,024 pieces" in refusal(folder, out, directions=["de-en"])


def test_a_direction_without_packaged_sentences_is_taken_on_trust(folder, tmp_path):
    (folder / WEIGHTS).rename(folder / "model.bin")
    told = Recorder()
    assert not import_model(folder, directions=["lb-en"], out=tmp_path / "o", progress=told).chrf
    assert "does not list lb-en" in told.notes


@pytest.mark.parametrize("name", ["shared", "split"])
def test_a_student_exports_with_its_shortlist_and_no_corpus(name, student, tmp_path):
    folder, whole = (
        shutil.copytree(STUDENTS / name, tmp_path / "model"),
        load_checkpoint(student(name)),
    )
    vocabulary, texts = whole.vocabulary, [pair.source for pair in whole.sample]
    words = [set() for _ in range(len(vocabulary.source))]
    sources = list(map(vocabulary.encode, texts))
    outputs = reference_search(whole.model, vocabulary, 256).run(sources, 0)
    for source, output in zip(sources, outputs, strict=True):
        words[max(source)].update(output)
    (folder / "lex.50.50.deen.s2t.bin").write_bytes(marian_files.shortlist(words, first=50))
    checkpoint = import_model(folder, out=tmp_path / "out").checkpoint

    [bundle] = export(checkpoint, shortlist=256, precisions=["fp32"], out=tmp_path / "bundle")
    assert bundle.validation.passed, bundle.validation.failures
    translations = Translator.load(bundle.path).translate_batch(texts, raw=True)
    assert share_alike(translations, map(vocabulary.decode, outputs)) > 0.95


@pytest.mark.parametrize("kind", ["tiny.deen", "base-memory.deen", "base-memory.enja"])
def test_a_released_config_gives_its_published_count_of_weights(kind, real_data):
    facts = json.loads((real_data / "firefox" / f"{kind}.metadata.json").read_bytes())
    items = real_shapes.student_items(facts["modelConfig"], partial(np.zeros, dtype=np.float32))
    config, weights = network(items)
    assert config.is_recurrent and bool(config.source_vocabulary_size) == kind.endswith("ja")
    # Mozilla counts an activation scale for each matrix too, and we a zero bias for each cell.
    ours = sum(map(torch.numel, weights.values())) - config.decoder_layers * config.size
    assert 0 <= facts["modelStatistics"]["parameters"] - ours < 5000


def test_a_real_shortlist_keeps_every_word_that_marian_would_score(real_data, tmp_path):
    for name in ("lex.50.50.enes.s2t.bin", "vocab.esen.spm"):
        shutil.copy(real_data / "firefox" / name, tmp_path)
    items = read_items(STUDENTS / "shared" / WEIGHTS)
    items |= {"Wemb": np.ones((32_000, 64)), "decoder_ff_logit_out_b": np.zeros((1, 32_000))}
    (tmp_path / "model.enes.intgemm.alphas.bin").write_bytes(marian_files.binary(items))
    checkpoint = load_checkpoint(
        import_model(tmp_path, out=tmp_path / "o", validate=False).checkpoint
    )

    content = (tmp_path / "lex.50.50.enes.s2t.bin").read_bytes()
    _, _, first, _, rows, _ = np.frombuffer(content, "<u8", 6).tolist()
    offsets, words = (
        np.frombuffer(content, "<u8", rows, 48),
        np.frombuffer(content, "<u4", -1, 48 + 8 * rows),
    )
    lexicon, vocabulary = read_lexicons(checkpoint.path)["en-es"], checkpoint.vocabulary
    for text in sentences("en")[:40]:
        source = vocabulary.frame(vocabulary.encode(text), 0)
        theirs = {*range(first), *source}.union(
            *(words[offsets[at] : offsets[at + 1]] for at in source)
        )
        assert theirs <= set(lexicon.choose(np.array(source), len(theirs) + 40))

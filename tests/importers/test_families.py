"""NLLB-200, M2M-100, mBART-50 and Opus-MT with two vocabularies, against `transformers`.

Each is trained for a moment on the packaged sentences, since a random model repeats itself.
"""

import json
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import regex
import torch
from sentencepiece import SentencePieceProcessor

from edward.data.samples import sample_sentences
from edward.importers import import_model
from edward.inference.reference import reference_search
from edward.store.checkpoint import load_checkpoint
from edward_export import export
from edward_runtime import Translator

from .conftest import Recorder, learn_pieces, refusal, sentences

ENGLISH, GERMAN, RUSSIAN = map(sample_sentences, ("en", "de", "ru"))
UNSEEN = sentences("en")[:6]
SHAPE = {"d_model": 32, "max_position_embeddings": 128, "dropout": 0, "attention_dropout": 0}
for stack in ("encoder", "decoder"):
    SHAPE |= {f"{stack}_layers": 1, f"{stack}_attention_heads": 4, f"{stack}_ffn_dim": 64}
    SHAPE |= {f"{stack}_layerdrop": 0, "init_std": 0.1}
PIECES_FILE = "sentencepiece.bpe.model"


@dataclass
class Family:
    folder: Path
    model: torch.nn.Module
    tokenizer: object
    codes: int = 1
    """The tokens that a target has before its text."""


def shared_pieces(folder, kind):
    content = learn_pieces(
        [*ENGLISH, *GERMAN, *RUSSIAN], 400, model_type=kind, character_coverage=1
    )
    (folder / PIECES_FILE).write_bytes(content)
    return SentencePieceProcessor(model_proto=content)


def make_nllb(folder):
    from sentencepiece.sentencepiece_model_pb2 import ModelProto
    from transformers import M2M100Config, M2M100ForConditionalGeneration, NllbTokenizer
    from transformers.convert_slow_tokenizer import generate_merges
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    model = shared_pieces(folder, "bpe")
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *model.id_to_piece(list(range(3, len(model))))]
    ids = {piece: at for at, piece in enumerate([*pieces, *FAIRSEQ_LANGUAGE_CODES, "<mask>"])}
    rules = ModelProto.FromString(model.serialized_model_proto()).normalizer_spec
    tokenizer = NllbTokenizer(
        ids,
        generate_merges(ids, {piece: -at for piece, at in ids.items()}),
        src_lang="eng_Latn",
        tgt_lang="deu_Latn",
        _spm_precompiled_charsmap=rules.precompiled_charsmap,
    )
    config = M2M100Config(vocab_size=len(tokenizer) + 2, **SHAPE)
    return Family(folder, M2M100ForConditionalGeneration(config), tokenizer)


def make_m2m(folder):
    from transformers import M2M100Config, M2M100ForConditionalGeneration, M2M100Tokenizer

    model = shared_pieces(folder, "bpe")
    # As in the real one, the two files differ in their order and in a few pieces.
    own = {*model.id_to_piece(list(range(3, len(model)))), "▁extra"} - {"ить"}
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *sorted(own)]
    (folder / "vocab.json").write_text(json.dumps({piece: at for at, piece in enumerate(pieces)}))
    files = (str(folder / name) for name in ("vocab.json", PIECES_FILE))
    tokenizer = M2M100Tokenizer(*files, src_lang="en", tgt_lang="de")
    config = M2M100Config(vocab_size=len(pieces) + 108, **SHAPE)
    return Family(folder, M2M100ForConditionalGeneration(config), tokenizer)


def make_mbart(folder):
    from transformers import MBart50Tokenizer, MBartConfig, MBartForConditionalGeneration

    shared_pieces(folder, "unigram")
    tokenizer = MBart50Tokenizer.from_pretrained(folder, src_lang="en_XX", tgt_lang="de_DE")
    options = {"scale_embedding": True, "decoder_start_token_id": 2, "forced_eos_token_id": None}
    model = MBartForConditionalGeneration(
        MBartConfig(vocab_size=len(tokenizer), **options, **SHAPE)
    )
    model.final_logits_bias.normal_(std=0.1)
    return Family(folder, model, tokenizer)


def make_opus(folder):
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    for side, table, lines, size in (
        ("source", "vocab", ENGLISH, 130),
        ("target", "target_vocab", GERMAN, 150),
    ):
        (folder / f"{side}.spm").write_bytes(learn_pieces(lines, size, character_coverage=1))
        model = SentencePieceProcessor(str(folder / f"{side}.spm"))
        pieces = ["</s>", "<unk>", "<pad>", *sorted(model.id_to_piece(list(range(3, size))))]
        (folder / f"{table}.json").write_text(json.dumps({p: at for at, p in enumerate(pieces)}))
    files = ("source.spm", "target.spm", "vocab.json", "target_vocab.json")
    tokenizer = MarianTokenizer(*(str(folder / f) for f in files), "en", "de", separate_vocabs=True)
    ids = {"pad_token_id": 2, "decoder_start_token_id": 2, "eos_token_id": 0}
    config = MarianConfig(
        vocab_size=130,
        decoder_vocab_size=150,
        share_encoder_decoder_embeddings=False,
        scale_embedding=True,
        forced_eos_token_id=None,
        **ids | SHAPE,
    )
    return Family(folder, MarianMTModel(config), tokenizer, codes=0)


FAMILIES = {"nllb": make_nllb, "m2m_100": make_m2m, "mbart": make_mbart, "marian": make_opus}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    @cache
    def made(name):
        torch.manual_seed(0)
        family = FAMILIES[name](tmp_path_factory.mktemp(name))
        batch = family.tokenizer(ENGLISH, text_target=GERMAN, padding=True, return_tensors="pt")
        labels = batch.pop("labels")
        start = torch.full((len(labels), 1), family.model.config.decoder_start_token_id)
        batch["decoder_input_ids"] = torch.cat([start, labels[:, :-1]], 1)
        optimiser = torch.optim.Adam(family.model.parameters(), 0.01)
        for _ in range(70):
            logits, pad = family.model(**batch).logits.mT, family.tokenizer.pad_token_id
            torch.nn.functional.cross_entropy(logits, labels, ignore_index=pad).backward()
            optimiser.step()
            optimiser.zero_grad()
        family.model.eval().requires_grad_(False).save_pretrained(family.folder)
        family.tokenizer.save_pretrained(family.folder)
        return family

    return made


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FAMILIES)
def test_ids_logits_and_greedy_translations_are_the_same(name, trained, tmp_path):
    theirs, out = trained(name), tmp_path / "out"
    # With Russian too, no piece is dropped, and so no id changes.
    directions = ["ru-en", "en-de"] if theirs.codes else ["en-de"]
    assert (
        import_model(theirs.folder, directions=directions, out=out, validate=False).architecture
        == name
    )
    checkpoint, direction = load_checkpoint(out), len(directions) - 1
    vocabulary = checkpoint.vocabulary
    search, opening = (
        reference_search(checkpoint.model, vocabulary, 64),
        vocabulary.opening(direction),
    )
    for text in (*ENGLISH, *GERMAN, *UNSEEN, "Größe: 5 m² – ｆｕｌｌ  width 東京"):
        ids = theirs.tokenizer(text, text_target=text)
        assert vocabulary.frame(vocabulary.encode(text), direction) == ids.input_ids
        assert [*opening[1:], *vocabulary.target.encode(text), vocabulary.end] == ids.labels

    sources = [vocabulary.encode(text) for text in (*ENGLISH[::4], *UNSEEN)]
    outputs = search.run(sources, direction)
    assert len(set(map(tuple, outputs))) > 8
    ours_btv = np.stack(list(search.force(sources, outputs, direction)), axis=1)
    text_ids = list(vocabulary.target.piece_ids().values())[:140]
    for source, output, ours_tv in zip(sources, outputs, ours_btv, strict=True):
        framed = torch.tensor([vocabulary.frame(source, direction)])
        [generated] = theirs.model.generate(
            framed,
            max_new_tokens=search.length_cap(source) + theirs.codes,
            forced_bos_token_id=opening[1] if theirs.codes else None,
        ).tolist()
        assert generated in ([*opening, *output], [*opening, *output, vocabulary.end])
        fed = torch.tensor([[*opening, *output]])
        their_tv = theirs.model(framed, decoder_input_ids=fed).logits[0, theirs.codes :, text_ids]
        np.testing.assert_allclose(ours_tv[: len(their_tv), text_ids], their_tv, atol=2e-4)


@pytest.mark.parametrize("name", FAMILIES)
def test_one_direction_drops_other_scripts_and_exports(name, trained, tmp_path):
    result = import_model(trained(name).folder, directions=["en-de"], out=tmp_path / "out")
    assert result.chrf["en-de"] > 70
    pieces = load_checkpoint(result.checkpoint).vocabulary.pieces()
    assert not regex.search(r"\p{Cyrillic}", "".join(pieces)) and {"ß", "?", "9"} & set(pieces)
    [bundle] = export(result.checkpoint, precisions=["fp32"], validate=False, out=tmp_path / "b")
    assert Translator.load(bundle.path).translate(ENGLISH[1]) == GERMAN[1]
    assert ("cc-by-nc-4.0" in (bundle.path / "README.md").read_text("utf-8")) == (name == "nllb")


def test_a_non_commercial_licence_is_shown_whatever_the_card_says(trained, tmp_path):
    folder, told = shutil.copytree(trained("nllb").folder, tmp_path / "model"), Recorder()
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    result = import_model(folder, directions=["en-de"], out=tmp_path / "out", progress=told)
    assert result.licence == "mit, and NLLB-200's cc-by-nc-4.0"
    assert "forbids commercial use" in told.notes and "'eng_Latn to deu_Latn'" in told.notes


@pytest.mark.parametrize("name", ["nllb", "mbart"])
def test_the_vocabulary_is_the_same_from_old_and_new_files(name, trained, tmp_path):
    family, found = trained(name), []
    old, new = (shutil.copytree(family.folder, tmp_path / age) for age in ("old", "new"))
    (new / PIECES_FILE).unlink()
    for file in old.glob("tokenizer*.json"):
        file.unlink()
    codes = sorted(
        filter(regex.compile(r"\w+_\w+").fullmatch, ids := family.tokenizer.get_vocab()),
        key=ids.get,
    )
    (old / "special_tokens_map.json").write_text(json.dumps({"additional_special_tokens": codes}))
    for folder in (old, new):
        result = import_model(folder, directions=["en-de"], out=folder / "out")
        vocabulary = load_checkpoint(result.checkpoint).vocabulary
        found.append([result.chrf, *map(vocabulary.encode, [*UNSEEN, "ｆｕｌｌ  width"])])
    assert found[0] == found[1]


def test_directions_must_be_named_known_and_working(trained, tmp_path):
    folder, out = trained("nllb").folder, tmp_path / "out"
    assert "any two of 202 languages" in refusal(folder, out)
    assert "does not translate en-la" in refusal(folder, out, directions=["en-la"])
    assert "does not translate en-fr: it writes de" in refusal(
        folder, out, directions=["en-de", "en-fr"]
    )

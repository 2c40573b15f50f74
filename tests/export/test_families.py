"""What Marian's students and the mBART family need, from their config to every target and host.

A conversion takes long, so the converters' targets get one model that has all of it at once.
"""

import io
import json
import subprocess

import numpy as np
import pytest
import torch
from msgspec import structs
from sentencepiece import SentencePieceTrainer

from edward.data.read.corpus import SamplePair
from edward.inference.dials import Dials
from edward.inference.reference import reference_search
from edward.model.config import ModelConfig
from edward.model.transformer import Transformer
from edward.shortlist import learn_shortlist
from edward.store.checkpoint import Description, load_checkpoint, write_checkpoint
from edward.train import train
from edward_export import validate
from edward_runtime import Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.search.choosing import log_softmax
from edward_runtime.search.roster import Roster
from edward_runtime.text.vocabulary import Vocabulary

from .test_contract import each_target

WIDTH, WORDS = 64, 32
DENSE = ModelConfig(
    size=64,
    heads=2,
    encoder_layers=1,
    decoder_layers=2,
    widths=(WIDTH,),
    experts=0,
    max_length=24,
    dropout=0,
    activation="relu",
    gated=False,
    biases=True,
)
STUDENT = {"decoder": "ssru", "zero_start": True, "norm_placement": "post", "positions": "marian"}
MBART = {"positions": "learned", "embedding_norm": True}
FAMILIES = {
    "student": STUDENT,
    "m2m": {"positions": "marian", "position_offset": 2},
    "mbart": MBART | {"activation": "gelu"},
    "t5 1.1": {"activation": "gelu_tanh", "gated": True, "norm": "rms", "max_distance": 4},
    "routed student": STUDENT | {"experts": 3},
}


def lines_of(path):
    return path.read_text(encoding="utf-8").splitlines()


@pytest.fixture(scope="module")
def vocabulary(toy_corpus):
    """As Marian makes them, with no start and no padding, but with a tag for each language."""

    def learned(language, size):
        SentencePieceTrainer.train(
            input=toy_corpus / f"train.{language}",
            model_writer=(model := io.BytesIO()),
            model_type="bpe",
            vocab_size=size,
            control_symbols=[f"<{language}>"],
            eos_id=0,
            unk_id=1,
            bos_id=-1,
            minloglevel=2,
        )
        return model.getvalue()

    tags = {"prefixes": [["<de>"]], "target_prefixes": [["<en>"]]}
    return Vocabulary(learned("en", 48), source_serialized=learned("de", 56), **tags)


def untrained(folder, vocabulary, fields):
    sizes = {"vocabulary_size": len(vocabulary), "source_vocabulary_size": len(vocabulary.source)}
    config = structs.replace(DENSE, **sizes, **fields)
    tags = {"prefixes": vocabulary.prefixes, "target_prefixes": vocabulary.target_prefixes}
    torch.manual_seed(0)
    weights = Transformer(config, 1).state_dict()
    weights = {name: weight + 0.02 * torch.randn_like(weight) for name, weight in weights.items()}
    described = Description(directions=("de-en",), model=config, **tags)
    folder.mkdir()
    write_checkpoint(folder, described, weights, vocabulary, [SamplePair("de-en", "eins", "one")])
    return folder


@pytest.fixture(scope="module")
def student(vocabulary, toy_corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("student")
    first = untrained(folder / "first", vocabulary, STUDENT | MBART)
    settings = {"train.optimizer": "muon", "train.learning_rate": 8e-3, "train.batch_tokens": 512}
    settings |= {"train.warmup_steps": 20, "train.schedule": "constant"}
    trained = train(toy_corpus, init=first, settings=settings, steps=200, out=folder / "trained")
    learn_shortlist(trained.checkpoint, toy_corpus)
    return trained.checkpoint


def predictions(search):
    """After random tokens up to the limit, for rows that fork, trade places and leave."""
    random, vocabulary = np.random.default_rng(0), search.vocabulary
    source_bs = random.integers(len(vocabulary.source), size=(2, search.max_length))
    decoding = search.backend.encode(source_bs, np.array([3, search.max_length]), 0)
    rows, logits = [0, 1], []
    for _ in range(search.max_length):
        logits.append(decoding.step(random.integers(len(vocabulary), size=len(rows))))
        rows = random.integers(len(rows), size=random.integers(1, 4))
        decoding.select(rows)
    return np.concatenate(logits)


def reference_of(path, dials=Dials()):  # noqa: B008
    checkpoint = load_checkpoint(path)
    return reference_search(checkpoint.model, checkpoint.vocabulary, WIDTH, dials)


@pytest.mark.parametrize("target", ["onnx", "executorch"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_computes_what_the_reference_does(
    family, target, vocabulary, bundle_for, tmp_path
):
    path = untrained(tmp_path / "model", vocabulary, FAMILIES[family])
    bundle = Bundle.open(bundle_for(path, WIDTH, target, "fp32"))
    for routings in (1, 3) if "experts" in FAMILIES[family] and target == "onnx" else (1,):
        actual = predictions(load_search(bundle, roster=Roster(routings, 1.0)))
        expected = predictions(reference_of(path, Dials(roe=routings, roe_temperature=1.0)))
        np.testing.assert_allclose(log_softmax(actual), log_softmax(expected), atol=1e-3)


@pytest.fixture
def smallest(student, bundle_for, target):
    return bundle_for(student, WIDTH, target, "int4", shortlist=WORDS)


@each_target
def test_a_student_in_int4_with_a_shortlist_follows_its_reference(smallest, student):
    assert validate(smallest).passed
    actual = predictions(load_search(Bundle.open(smallest)))
    expected, listed = predictions(reference_of(student)), actual > -1e8
    assert (listed.sum(-1) == WORDS).all()
    error = np.abs(actual - expected)[listed].mean() / expected[listed].std()
    assert error < 0.08


@each_target
@pytest.mark.parametrize("beam", [1, 4])
def test_a_student_translates_alike_in_both_runtimes(smallest, target, beam, toy_corpus, built):
    german, english = (lines_of(toy_corpus / f"test.{side}")[:10] for side in ("de", "en"))
    translations = Translator.load(smallest).translate_batch(german, beam=beam, raw=True)
    assert sum(map(str.__eq__, translations, english)) >= 8
    if target not in ("coreml", "litert"):  # Those are a host's to run.
        command = [built("native") / "edward-run", smallest, f"--beam={beam}", "--raw"]
        output = subprocess.check_output(command, input="\n".join(german), text=True)
        assert output.splitlines() == translations


def test_only_a_bundle_that_older_runtimes_would_misread_has_format_2(student, bundle_for):
    bundles = bundle_for(), bundle_for(student, WIDTH, "onnx", "int4", shortlist=WORDS)
    manifests = (json.loads((bundle / "manifest.json").read_bytes()) for bundle in bundles)
    assert [manifest["format_version"] for manifest in manifests] == [1, 2]

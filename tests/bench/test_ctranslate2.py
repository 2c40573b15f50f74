import subprocess
import sys
from contextlib import nullcontext
from dataclasses import replace

import ctranslate2
import numpy as np
import pytest
import torch
from msgspec import json, structs

from edward.inference.reference import reference_search
from edward.model.config import ModelConfig
from edward.model.transformer import Transformer
from edward.progress import SILENT
from edward.store.checkpoint import load_checkpoint
from edward.train import train
from edward_bench.devices import host
from edward_bench.measure.model_cache import ModelCache
from edward_bench.measure.random_models import random_model, random_vocabulary
from edward_bench.peers.ctranslate2 import conversion, engine, models, tuning
from edward_runtime import EdwardError
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.profile import Job
from edward_runtime.search.choosing import log_softmax
from edward_runtime.turns import Call, Timed, Turn

DENSE = ModelConfig(
    size=32,
    heads=4,
    encoder_layers=2,
    decoder_layers=2,
    widths=(16, 48),
    experts=0,
    vocabulary_size=60,
    max_length=32,
)
T5 = {"norm": "rms", "max_distance": 5, "norm_epsilon": 1e-6}
KINDS = {
    "ours": {},
    "t5": T5 | {"activation": "relu", "gated": False},
    "flan": T5 | {"activation": "gelu_tanh", "tied": False, "attention_size": 24},
    "marian": {"norm_placement": "post", "biases": True, "gated": False, "activation": "gelu"},
}


def disturbed(config):
    """Random even where a new model has zeros and ones."""
    torch.manual_seed(0)
    model = Transformer(config, 2).eval().requires_grad_(False)
    for weight in model.parameters():
        weight += torch.randn_like(weight) / 8
    return model


@pytest.fixture
def untuned(monkeypatch):
    monkeypatch.setattr(tuning, "quickest", lambda workers, job: 0)


@pytest.mark.parametrize("width", DENSE.widths)
@pytest.mark.parametrize("kind", KINDS)
def test_the_converted_model_scores_as_ours_does(kind, width, tmp_path):
    model, vocabulary = disturbed(structs.replace(DENSE, **KINDS[kind])), random_vocabulary(60)
    source, target = np.random.default_rng(0).integers(4, 60, (2, 20)).tolist()
    steps = reference_search(model, vocabulary, width).force([source], [target], 1)
    ends = zip(steps, [*target, vocabulary.end], strict=True)
    expected = [log_softmax(logits_bv)[0, token] for logits_bv, token in ends]

    conversion.save(conversion.describe(model, width, 1), vocabulary, tmp_path, precision="float32")
    pieces = np.array(conversion.pieces_of(vocabulary))
    [scored] = ctranslate2.Translator(str(tmp_path), intra_threads=1).score_batch(
        [pieces[vocabulary.frame(source, 1)].tolist()], [pieces[target].tolist()]
    )
    assert scored.log_probs == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("change", [{"decoder": "ssru"}, {"zero_start": True}])
def test_a_model_that_the_peer_would_compute_wrongly_is_refused(change, tmp_path):
    peer = models.Peer("peer", structs.replace(DENSE, **change), 48, random_vocabulary(60), None)
    with pytest.raises(EdwardError, match="not converted for CTranslate2"):
        peer.subject(Job("", [], "", 1, 1), ModelCache(tmp_path, SILENT))


def test_converting_leaves_the_model_as_it_was(tmp_path):
    model = disturbed(DENSE)
    conversion.save(conversion.describe(model, 48), random_vocabulary(60), tmp_path)
    assert all(map(torch.equal, model.parameters(), disturbed(DENSE).parameters()))


def test_a_shortlist_confines_the_peer(tmp_path):
    vocabulary = random_vocabulary(60)
    pieces, spec = conversion.pieces_of(vocabulary), conversion.describe(disturbed(DENSE), 48)
    conversion.save(spec, vocabulary, tmp_path, shortlist=10)
    translator = ctranslate2.Translator(str(tmp_path), intra_threads=1)

    def written(listed):
        sources = [[piece] for piece in pieces[4:]]
        results = translator.translate_batch(sources, use_vmap=listed, max_decoding_length=4)
        return {piece for result in results for piece in result.hypotheses[0]}

    assert written(True) <= set(pieces[:10]) and not written(False) <= set(pieces[:10])


def test_a_dense_bundle_races_its_own_weights(edward, bundle_for, toy_corpus, tmp_path):
    shape = {"model.experts": 0, "model.widths": [64], "train.pairing": "single"}
    dense = tmp_path / "dense"
    train(toy_corpus, preset="tiny", settings=shape, steps=200, device="cpu", out=dense)
    files = ["--input", toy_corpus / "valid.en", "--references", toy_corpus / "valid.de"]
    report = edward(
        *("bench", bundle_for(dense, 64), "--against", "ctranslate2", *files),
        *("--direction", "en-de", "--seconds", 0, "--json"),
    ).json
    ours, peer = report["results"]
    assert peer["engine"].startswith("ctranslate2 ") and peer["peer"] and not peer["random_weights"]
    assert ours["against"] == peer["bundle"] and "MKL" in peer["settings"] and report["raw"]
    assert ours["speedup"] == pytest.approx(ours["tokens_per_second"] / peer["tokens_per_second"])
    assert ours["chrf"] > 10 and peer["chrf"] == pytest.approx(ours["chrf"], abs=2)
    assert all(row["sentences"] == 40 and row["bandwidth_share"] > 0 for row in (ours, peer))
    assert "same weights" in report["notes"][0]


@pytest.mark.parametrize("batch_size", [1, 3])
def test_a_routed_bundles_stand_in_writes_as_much_as_it(bundle_for, tmp_path, untuned, batch_size):
    bundle = Bundle.open(bundle_for())
    sentences = ["Danke.", "Wo ist der Bahnhof?", "Ich möchte heute Abend gern ins Kino gehen."]
    job = Job(str(bundle.path), sentences, "de-en", 1, batch_size, raw=True, seconds=0)
    peer, note = models.stand_in(bundle, load_checkpoint("starter"), job)
    subject = peer.subject(job, ModelCache(tmp_path, SILENT))
    ours, theirs = host.race([host.worker(job), subject.worker], job)
    assert [call.translations for call in ours.calls] == [c.translations for c in theirs.calls]
    assert ours.tokens == theirs.tokens
    assert subject.random_weights and "not quality" in note
    assert peer.width == pytest.approx(256 * (1 + bundle.manifest.variant.active_experts), abs=16)


@pytest.fixture
def endless(tmp_path, untuned):
    """A peer, converted, that never ends a translation."""
    vocabulary = random_vocabulary(60)
    config = structs.replace(DENSE, max_length=64)
    peer = models.Peer("peer", config, 48, vocabulary, lambda: random_model(config, vocabulary.end))
    return peer.subject(Job("", [], "", 1, 1), ModelCache(tmp_path, SILENT)).worker


def test_the_peers_process_holds_nothing_that_its_users_would_not(endless):
    program = f"""
import runpy, sys
runpy.run_path({engine.__file__!r}, run_name="__main__")
print(*sys.modules)
"""
    requests = b"\n".join(map(json.encode, [endless.config, Turn([["aaaa"]])]))
    printed = subprocess.check_output([sys.executable, "-P", "-c", program], input=requests)
    timed, loaded = printed.decode().splitlines()
    assert json.decode(timed, type=Timed).calls[0].lengths
    assert not {"numpy", "torch", "regex", "edward", "edward_bench"} & set(loaded.split())


def test_a_long_sentence_does_not_let_the_peers_other_batches_run_on(endless):
    sentences = [" ".join(["aaaa"] * words) for words in (2, 15, 1, 2)]
    batched = replace(endless, config=structs.replace(endless.config, batch_tokens=16))
    with host.started(batched) as contestant:
        [call] = contestant(Turn([sentences])).calls
    assert call.lengths == [16, 55, 16, 16]


def test_one_slow_call_does_not_cost_the_peer_its_best_setting(monkeypatch):
    def started(seconds):
        calls = iter([1, 1, *seconds])  # The first two end at the first token.
        return nullcontext(lambda turn: Timed([Call(0, next(calls), [], [1])], "", 0, 0))

    monkeypatch.setattr(host, "started", started)
    assert tuning.quickest([[5, 5], [9, 3]], Job("", ["a"], "", 1, 1)) == 1


def test_the_peer_gets_the_fastest_settings_that_its_build_has(monkeypatch):
    def started(worker):
        environment, config = worker.environment, worker.config
        assert "GOMP_SPINCOUNT" not in environment
        if environment.get("CT2_PACKED_GEMM") == "1" or "CT2_FORCE_CPU_ISA" in environment:
            raise EdwardError("not in this build")
        seconds = (
            9 - int(environment["CT2_USE_MKL"]) - (config.batch_tokens == 2048) - config.workers
        )
        return nullcontext(lambda turn: Timed([Call(seconds, seconds, [], [1])], "", 0, 0))

    monkeypatch.setattr(host, "started", started)
    monkeypatch.setenv("GOMP_SPINCOUNT", "3000")
    monkeypatch.setenv("CT2_FORCE_CPU_ISA", "GENERIC")
    files = {"model": "", "source_pieces": "", "target_pieces": ""}
    config = engine.Config(**files, prefix=(), end="", threads=2, beam=1, longest=9)
    worker, names = tuning.fastest("peer", config, Job("", ["a", "b"], "", 2, 2))
    assert names.startswith("MKL, ") and names.endswith("batches of 2048 tokens, 2 at once")
    assert (worker.environment["CT2_USE_MKL"], worker.config.workers) == ("1", 2)

"""Our engine computes what PyTorch does, with the same bits however it is run."""

import json
import os
import platform
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from edward.inference.dials import Dials
from edward.model.config import ModelConfig
from edward.model.transformer import Transformer
from edward.store.checkpoint import Checkpoint, Description
from edward_bench.measure.random_models import random_vocabulary
from edward_export.bundle.packaging import package, seal
from edward_export.quantise import round_to_nearest
from edward_export.spec import BundleSpec
from edward_export.targets import TARGETS
from edward_export.targets.conversion import lower
from edward_export.variant.cut import cut
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.engines import native
from edward_runtime.search.backend import pad
from edward_runtime.search.choosing import log_softmax
from edward_runtime.search.shortlist import Lexicon

pytestmark = pytest.mark.xdist_group("native")

PIECES, LISTED, DIRECTIONS = 150, 70, ("de-en", "en-de")
SIZES = {"size": 64, "heads": 2, "encoder_layers": 1, "decoder_layers": 2, "widths": (96,)}
DENSE = {"experts": 0, "gated": False, "activation": "relu"}
MARIAN = DENSE | {"norm_placement": "post", "biases": True, "zero_start": True}
# A model's fields, and the bundle's.
KINDS = {
    "ours": ({}, {}),
    "ours in int4": ({}, {"precision": "int4"}),
    "one direction": ({"biases": True}, {"directions": DIRECTIONS[1:]}),
    "odd sizes": ({"size": 70, "heads": 3, "attention_size": 21, "widths": (37,)}, {}),
    "wide": ({"size": 256, "widths": (512,), "experts": 2, "decoder_layers": 1}, {}),
    "switch": ({"router": "top_k", "top_k": 1, "shared": "none", "biases": True}, {}),
    "top-3": ({"router": "top_k", "top_k": 3}, {"dials": Dials(max_experts=2, alpha="token")}),
    "capped": ({"depths": (1,)}, {"dials": Dials(max_experts=2, alpha=0.7, decoder_layers=1)}),
    "t5": (DENSE | {"norm": "rms", "max_distance": 6}, {}),
    "t5 1.1": ({"experts": 0, "activation": "gelu_tanh", "tied": False}, {"precision": "int4"}),
    "marian": (MARIAN | {"activation": "silu"}, {"shortlist": LISTED, "precision": "int4"}),
    "firefox": (
        MARIAN | {"decoder": "ssru", "source_vocabulary_size": PIECES},
        {"shortlist": LISTED},
    ),
    "mbart": (DENSE | {"activation": "gelu", "positions": "learned", "embedding_norm": True}, {}),
    "nllb": (DENSE | {"positions": "marian", "position_offset": 2, "biases": True}, {}),
}
FUZZED = ["ours", "t5", "marian", "firefox"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """`made(kind)` is a random model's bundle, and its rounded weights in PyTorch."""

    @cache
    @torch.no_grad()
    def make(kind):
        fields, options = KINDS[kind]
        config = ModelConfig(vocabulary_size=PIECES, max_length=40, **SIZES | fields)
        torch.manual_seed(0)
        model = Transformer(config, len(DIRECTIONS)).eval()
        for weight in model.parameters():
            weight += torch.randn_like(weight) * (1 if weight.shape[-1] < 5 else 0.05)
        described = Description(directions=DIRECTIONS, model=config)
        checkpoint = Checkpoint(Path(kind), described, model, random_vocabulary(PIECES), (), "")
        common = {"directions": DIRECTIONS, "routing": "sparse", "target": TARGETS["native"]}
        spec = BundleSpec(config.widths[0], **common | options)
        variant, folder = (
            round_to_nearest(cut(checkpoint, spec), spec),
            tmp_path_factory.mktemp("b"),
        )
        ids = np.arange(PIECES, dtype=np.int32)
        lexicons = dict.fromkeys(DIRECTIONS, Lexicon(PIECES, ids, ids, np.ones(PIECES, np.uint8)))
        bundle = package(folder, checkpoint, spec, lower(variant, spec, folder), lexicons)
        for name, matrix in variant.quantised.items():
            variant.get_parameter(name).copy_(matrix.weight_oi())
        return bundle, variant

    return make


def random_batch(bundle, lengths, random):
    """The arguments of `encode`."""
    sources = pad([random.integers(0, PIECES, length) for length in lengths], 0)
    word_bn = np.sort([random.permutation(PIECES)[:LISTED] for _ in lengths])
    direction = len(bundle.manifest.directions) - 1
    return *sources, direction, word_bn if bundle.manifest.shortlist else None


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_every_kind_of_model_gives_pytorchs_logits_while_rows_fork_and_end(made, kind):
    (bundle, variant), random, errors = made(kind), np.random.default_rng(0), []
    source_bs, length_b, direction, word_bn = batch = random_batch(bundle, [1, 7, 17, 40], random)
    decoding, direction_1 = native.load(bundle, 1).encode(*batch), torch.tensor([direction])
    real_bs = torch.tensor(np.arange(40) < length_b[:, None])
    memories = variant.encode(torch.tensor(source_bs), real_bs, direction_1)
    pasts = variant.model.empty_pasts(memories)
    for position in range(40):
        token_b = random.integers(0, PIECES, len(real_bs))
        inputs = (torch.tensor(token_b), torch.tensor([position]), real_bs, direction_1)
        state_bd, pasts = variant.state(*inputs, memories, pasts)
        wanted_bn = variant.logits(state_bd).numpy()
        if word_bn is not None:
            wanted_bn = np.take_along_axis(wanted_bn, word_bn, axis=1)
        errors += list((decoding.step(token_b) - wanted_bn).std(-1) / wanted_bn.std(-1))
        rows = np.append(np.arange(4), random.integers(0, len(real_bs), random.integers(4)))
        decoding.select(rows)
        real_bs, word_bn = real_bs[rows], None if word_bn is None else word_bn[rows]
        memories, pasts = ([[p[rows] for p in layer] for layer in c] for c in (memories, pasts))
    # Activations are rounded too, which now and then tips a router.
    assert np.quantile(errors, 0.85) < 0.025


@pytest.mark.parametrize("kind", ["wide", "ours in int4", "odd sizes", "t5", "firefox"])
def test_a_row_has_the_same_bits_alone_in_any_batch_and_on_any_threads(made, kind):
    bundle, random = made(kind)[0], np.random.default_rng(0)
    source_bs, length_b, direction, word_bn = random_batch(bundle, range(1, 40, 3), random)
    token_tb = random.integers(0, PIECES, (18, len(length_b)))

    def logits(rows, threads):
        words = None if word_bn is None else word_bn[rows]
        backend = native.load(bundle, threads)
        decoding = backend.encode(source_bs[rows], length_b[rows], direction, words)
        return np.stack([decoding.step(token_b[rows]) for token_b in token_tb], axis=1)

    every = np.arange(len(length_b))
    alone = np.concatenate([logits([row], 1) for row in every])
    for rows, threads in [(every, 1), (every, 3), (every[::-2], 2), ([5], 2)]:
        assert np.array_equal(logits(rows, threads), alone[rows])


@pytest.mark.parametrize("kind", ["ours", "firefox"])
def test_it_chooses_the_tokens_that_its_logits_favour(made, kind):
    bundle, tokens = made(kind)[0], [5, 6, 7]
    batch, backend = (
        random_batch(bundle, [3, 9, 4], np.random.default_rng(0)),
        native.load(bundle, 1),
    )
    word_bn = np.tile(np.arange(PIECES), (3, 1)) if batch[3] is None else batch[3]
    logits_bn = backend.encode(*batch).step(np.array(tokens))
    banned = int(word_bn[1, logits_bn[1].argmax()])
    logits_bn[word_bn == banned] = -1e9
    order_bk = np.argsort(-logits_bn)[:, :5]
    token_bk, score_bk = backend.encode(*batch).likeliest(tokens, 5, banned)
    assert np.array_equal(token_bk, np.take_along_axis(word_bn, order_bk, 1))
    assert np.allclose(score_bk, np.take_along_axis(log_softmax(logits_bn), order_bk, 1), atol=1e-5)
    assert backend.encode(*batch).greatest(tokens, banned) == token_bk[:, 0].tolist()


def check(command, *arguments):
    done = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.split() for line in done.stdout.splitlines()]


@pytest.fixture
def on_arm(built):
    program = built("aarch64") / "edward-engine-check"
    return lambda cpu: ["qemu-aarch64", "-cpu", cpu, "-L", f"{program.parent}-root", program]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "wide"])
def test_every_set_of_kernels_gives_the_portable_ones_bits(made, built, on_arm, kind):
    file = made(kind)[0].path / "model.bin"
    here = check([built("sanitized") / "edward-engine-check"], "digests", file)
    arm = check(on_arm("cortex-a76"), "digests", file)
    web = check(["node", built("wasm") / "engine-check.cjs"], "digests", file)
    assert [name for name, _ in arm] == ["neon-dot", "neon", "portable"]
    assert [name for name, _ in web] == ["simd128", "portable"]
    assert "avx2" in dict(here) or platform.machine() != "x86_64"
    assert {digest for _, digest in here + arm + web} == {dict(here)["portable"]}


def test_an_arm_without_the_dot_product_is_not_given_it(made, on_arm):
    found = check(on_arm("cortex-a53"), "digests", made("t5")[0].path / "model.bin")
    assert [name for name, _ in found] == ["neon", "portable"]


@pytest.mark.parametrize("kind", FUZZED)
def test_the_sanitizers_stay_silent_on_damaged_files(made, built, kind):
    file = made(kind)[0].path / "model.bin"
    [counts] = check([built("sanitized") / "edward-engine-check"], "fuzz", "500", file)
    ran, refused = map(int, counts)
    assert ran > 50 and refused > 200


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda content: b"", "model.bin cannot be mapped"),
        (lambda content: content[:-64], "does not have the size that it states"),
        (lambda content: content.replace(b"decoder.1.cross.key", b"x" * 19), "lacks decoder.1"),
        (lambda content: content[:8] + b"\2" + content[9:], "format 2.*\nUpgrade EDWARD"),
    ],
)
def test_a_damaged_file_is_refused_even_if_its_hash_fits(made, tmp_path, damage, words):
    bundle = made("ours")[0]
    for path in bundle.path.iterdir():
        content = path.read_bytes()
        (tmp_path / path.name).write_bytes(damage(content) if path.name == "model.bin" else content)
    seal(tmp_path, bundle.manifest)
    with pytest.raises(EdwardError, match=words):
        Translator.load(tmp_path)


def test_the_environment_can_name_the_kernels(bundle_for):
    bundle = Bundle.open(bundle_for(target="native"))
    case = json.loads(bundle.file("golden.jsonl").read_bytes().splitlines()[0])
    script = (
        "import sys; from edward_runtime import Translator; own = Translator.load(sys.argv[1])\n"
        "print(own.executed_with, own.translate(*sys.argv[2:]))"
    )
    command = [sys.executable, "-c", script, bundle.path, case["text"], case["direction"]]
    portable, unknown = (
        subprocess.run(command, env=os.environ | {"EDWARD_KERNELS": name}, capture_output=True)
        for name in ("portable", "mmx")
    )
    assert portable.stdout.decode().endswith(f"(portable) {case['translation']}\n")
    assert b"EDWARD_KERNELS is 'mmx'" in unknown.stderr and b"portable." in unknown.stderr


def test_a_forked_process_can_use_a_translator_that_has_threads(bundle_for):
    script = (
        "import os, sys, time; from edward_runtime import Translator\n"
        "own, lines = Translator.load(sys.argv[1], threads=3), ['Wo ist der Bahnhof?'] * 30\n"
        "own.translate_batch(lines, 'de-en'), time.sleep(0.1), os.fork() and os.wait()\n"
        "print(own.translate_batch(lines, 'de-en')[-1]); del own"
    )
    command = [sys.executable, "-c", script, bundle_for(target="native")]
    assert subprocess.check_output(command, timeout=60).count(b"station") == 2

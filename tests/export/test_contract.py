"""What must hold for a bundle of any target.

A conversion takes long, so the tests share few: the starter in int8, else the tiny model.
"""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec import structs

from edward.inference.reference import Reference
from edward.starter import starter_sentences
from edward.store.checkpoint import load_checkpoint
from edward.translate import translate
from edward_export import validate
from edward_export.bundle.packaging import package
from edward_export.gate.sample import Sample
from edward_export.gate.validation import Validator
from edward_export.spec import BundleSpec
from edward_export.targets import TARGETS
from edward_export.targets.conversion import lower
from edward_export.variant.cut import cut
from edward_export.variant.folding import Branches
from edward_runtime import Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.engines import load_backend, runs_natively
from edward_runtime.search.backend import pad

from .batch_mates import assert_independent_rows

WIDTH = 24  # Of the tiny model: neither the widest nor a trained one.
# The tests of one target go to one worker, which then converts each bundle once.
ON = {name: pytest.mark.xdist_group(name) for name in TARGETS}


def each_target_with(precision):
    names = (name for name in TARGETS if precision in TARGETS[name].precisions)
    return pytest.mark.parametrize("target", [pytest.param(n, marks=ON[n]) for n in names])


each_target, each_in_fp32 = each_target_with("int8"), each_target_with("fp32")


@pytest.fixture
def exact(bundle_for, tiny_checkpoint, target):
    """As exact as the target can be."""
    return Bundle.open(bundle_for(tiny_checkpoint, WIDTH, target, TARGETS[target].precisions[0]))


def assert_equals_reference(bundle, checkpoint, lengths, steps, direction, seed):
    """On random tokens, which route differently from any traced ones, with rows reordered."""
    random, pieces = np.random.default_rng(seed), len(checkpoint.vocabulary)
    batch = pad([random.integers(4, pieces, length) for length in lengths], 0)
    reference = Reference(checkpoint.model, bundle.manifest.variant.width)
    actual = load_backend(bundle, 1).encode(*batch, bundle.manifest.directions.index(direction))
    expected = reference.encode(*batch, checkpoint.directions.index(direction))
    size = len(lengths)
    for _ in range(steps):
        token_b = random.integers(4, pieces, size)
        np.testing.assert_allclose(actual.step(token_b), expected.step(token_b), atol=1e-3)
        rows = random.integers(0, size, random.integers(1, 4))
        actual.select(rows), expected.select(rows)
        size = len(rows)


@each_in_fp32
@pytest.mark.parametrize("direction", ["de-en", "en-de"])
def test_fp32_equals_the_reference_at_every_edge(exact, tiny_checkpoint, direction):
    limits = exact.manifest.limits
    edges = {1, 2, limits.max_length, *limits.buckets, *(edge + 1 for edge in limits.buckets[:-1])}
    checkpoint = load_checkpoint(tiny_checkpoint)
    assert_equals_reference(exact, checkpoint, sorted(edges), 2, direction, seed=0)
    assert_equals_reference(exact, checkpoint, [3], limits.max_length, direction, seed=1)


@pytest.mark.parametrize("target", ["onnx", pytest.param("executorch", marks=ON["executorch"])])
@pytest.mark.parametrize("routing", ["sparse", "dense"])
@pytest.mark.parametrize("directions", [(), ("en-de",)])
def test_each_way_of_folding_equals_the_reference(bundle_for, target, routing, directions):
    options = {"routing": routing, "directions": directions}
    bundle = Bundle.open(bundle_for("starter", 100, target, "fp32", **options))
    starter = load_checkpoint("starter")

    @settings(max_examples=10)
    @example(lengths=[1, starter.model.config.max_length], direction="en-de", seed=0)
    @given(
        lengths=st.lists(st.integers(1, 20), min_size=1, max_size=3),
        direction=st.sampled_from(bundle.manifest.directions),
        seed=st.integers(0, 100),
    )
    def check(lengths, direction, seed):
        assert_equals_reference(bundle, starter, lengths, 4, direction, seed)

    check()


@ON["litert"]
def test_literts_branches_equal_the_reference(bundle_for, tiny_checkpoint):
    bundle = Bundle.open(bundle_for(tiny_checkpoint, WIDTH, "litert", "fp32", routing="sparse"))
    checkpoint, longest = load_checkpoint(tiny_checkpoint), bundle.manifest.limits.max_length
    assert_equals_reference(bundle, checkpoint, [1, 9, longest], longest, "en-de", seed=0)


@pytest.mark.parametrize("target", ["onnx", pytest.param("executorch", marks=ON["executorch"])])
def test_an_expert_that_is_not_chosen_does_not_run(target, tiny_checkpoint, tmp_path):
    """It would give NaN, which no gate of zero hides."""
    checkpoint = load_checkpoint(tiny_checkpoint)
    model, spec = checkpoint.model, BundleSpec(WIDTH, ("de-en",), "sparse", TARGETS[target], "fp32")
    for layer in (*model.encoder, *model.decoder):
        layer.experts.router.score.bias[1] = -1e4
    variant = cut(checkpoint, spec)
    for branches in (module for module in variant.modules() if isinstance(module, Branches)):
        branches[1].down.fill_(np.nan)
    bundle = package(tmp_path, checkpoint, spec, lower(variant, spec, tmp_path), {})
    assert_equals_reference(bundle, checkpoint, [1, 9], 12, "de-en", seed=0)


@each_in_fp32
@pytest.mark.parametrize("beam", [1, 4])
def test_fp32_translates_like_the_reference_whatever_its_batch_mates(
    exact, tiny_checkpoint, toy_corpus, beam
):
    translator = Translator.load(exact.path)
    lines = (toy_corpus / "test.de").read_text(encoding="utf-8").splitlines()[:8]
    together = translator.translate_batch(lines, "de-en", beam)
    assert together == [translator.translate(line, "de-en", beam) for line in lines]
    options = {"direction": "de-en", "width": WIDTH, "beam": beam}
    assert together == list(translate(tiny_checkpoint, lines, **options))


@pytest.mark.parametrize(
    ("target", "precision"),
    [
        pytest.param(name, precision, marks=ON[name])
        for name, target in TARGETS.items()
        for precision in target.precisions
        if precision != "fp32"
    ],
)
def test_a_rounded_bundle_gives_the_same_bits_alone_and_in_a_batch(
    bundle_for, tiny_checkpoint, target, precision
):
    model = (tiny_checkpoint, 64) if precision == "int4" else ()
    assert_independent_rows(bundle_for(*model, target=target, precision=precision), (1, 3, 6))


@each_in_fp32
def test_a_wrong_direction_no_psi_or_other_routing_fails_the_gate(exact, tiny_checkpoint):
    """Changing the reference instead of the graph parts them as far, and needs no conversion."""

    def failures(ending="", factor=1, bundle=exact):
        checkpoint = load_checkpoint(tiny_checkpoint)
        for name, weight in checkpoint.model.named_parameters():
            weight *= factor if name.endswith(ending) else 1
        return Validator(checkpoint, Sample("", checkpoint.sample)).run(bundle).failures

    assert not failures()
    swapped = structs.replace(exact.manifest, directions=exact.manifest.directions[::-1])
    assert failures(bundle=Bundle(exact.path, swapped))
    assert failures(".down", (64 / WIDTH) ** 0.5)  # No ψ.
    frozen = failures("router.score.weight", 0)  # Every token goes to the same experts.
    assert any(failure.startswith("logits within") for failure in frozen)


@each_target
def test_the_starter_in_int8_passes_its_gate_and_stores_each_weight_once(
    bundle_for, target, few_sentences
):
    bundle = Bundle.open(bundle_for(target=target))
    assert validate(bundle.path, corpus=few_sentences).passed
    assert bundle.bytes <= 1.15 * bundle.manifest.variant.total_parameters + 1e6


@each_target
def test_tags_follow_their_words(bundle_for, target):
    translator = Translator.load(bundle_for(target=target))
    page = translator.translate("Tom <a>lächelt</a> <b>selten</b>.", "de-en", format="html")
    assert "<a>smiles</a>" in page and page.index("<b>") < page.index("<a>")


@each_target_with("int4")
def test_int4_passes_its_gate(bundle_for, tiny_checkpoint, target):
    assert validate(bundle_for(tiny_checkpoint, 64, target, "int4")).passed


@each_target
def test_its_readme_has_the_lines_for_its_own_platforms(exact, target, capsys, monkeypatch):
    """tests/apps has the compilers for Kotlin and Swift."""
    readme = exact.file("README.md").read_text(encoding="utf-8")
    snippets = dict(re.findall(r"```(\w+)\n(.*?)```", readme, re.DOTALL))
    apps = {"executorch": ["kotlin"], "coreml": ["swift"], "litert": []}
    assert list(snippets) == [*apps.get(target, ["kotlin", "swift"]), "python"]
    first = json.loads(exact.file("golden.jsonl").read_bytes().splitlines()[0])
    monkeypatch.chdir(exact.path)
    capsys.readouterr()
    exec(snippets["python"], {})
    assert capsys.readouterr().out == Translator.load(".").translate(first["text"], "de-en") + "\n"


@each_target
def test_whoever_may_read_the_manifest_may_read_the_rest(exact):
    modes = {path.stat().st_mode for path in exact.path.rglob("*")}
    assert modes <= {exact.path.stat().st_mode, (exact.path / "manifest.json").stat().st_mode}


@each_in_fp32
def test_a_missing_engine_gives_the_command_that_installs_it(exact, target):
    engines = ["onnxruntime", "executorch", "coremltools", "ai_edge_litert"]
    script = (
        f"import sys, edward_runtime; sys.modules.update(dict.fromkeys({engines}))\n"
        "edward_runtime.Translator.load(sys.argv[1])"
    )
    run = subprocess.run([sys.executable, "-c", script, exact.path], capture_output=True, text=True)
    assert run.stderr.endswith(f"-m pip install 'edward-nmt[{target}]'\n")


@each_target
def test_no_state_leaks_between_sentences_or_threads(bundle_for, target):
    translator, lines = Translator.load(bundle_for(target=target)), starter_sentences("en-de")[:6]
    forwards = [translator.translate(line, "en-de") for line in lines]
    assert forwards[::-1] == [translator.translate(line, "en-de") for line in lines[::-1]]
    with ThreadPoolExecutor(3) as pool:
        assert forwards == list(pool.map(translator.translate, lines, ["en-de"] * len(lines)))


@each_target
def test_the_commands_take_it(edward, exact, target, toy_corpus):
    # In a process of its own, where the engine's native messages would show.
    command = [sys.executable, "-m", "edward", "translate", exact.path, "--direction", "de-en"]
    run = subprocess.run([*command, "--beam", "2"], input=b"eins zwei\n", capture_output=True)
    assert (run.returncode, run.stdout) == (0, b"one two\n")
    notes = [b"no Core ML here" in line for line in run.stderr.splitlines()]
    assert notes == ([] if runs_natively(target) else [True])
    scores = edward("evaluate", exact.path, toy_corpus, "--limit", 10, "--json").json["results"]
    assert [score["bleu"] > 50 for score in scores] == [True, True]
    [row] = edward("bench", exact.path, "--input", toy_corpus / "test.de", "--json").json["results"]
    assert (row["latency_ms"] is not None) == runs_natively(target)

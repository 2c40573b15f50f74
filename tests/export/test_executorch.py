import gc
import re
import shutil

import pytest

from edward_export import validate
from edward_export.bundle.packaging import seal
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle

pytestmark = pytest.mark.xdist_group("executorch")


@pytest.mark.parametrize(("width", "precision"), [(24, "fp32"), (64, "int4"), (256, "int8")])
def test_xnnpack_takes_the_matmuls_and_the_rest_is_named(
    bundle_for, tiny_checkpoint, width, precision
):
    checkpoint = "starter" if precision == "int8" else tiny_checkpoint
    manifest = Bundle.open(bundle_for(checkpoint, width, "executorch", precision)).manifest
    assert manifest.delegation.matmul_share >= 0.95
    assert "aten::where" in manifest.delegation.fallbacks
    assert not any("mm" in name or "linear" in name for name in manifest.delegation.fallbacks)


def test_the_stock_reader_finds_what_the_manifest_reports(bundle_for):
    from executorch.runtime import Runtime, Verification

    bundle = Bundle.open(bundle_for(target="executorch", routing="sparse"))
    path, graphs = bundle.file("model.pte"), bundle.manifest.graphs
    program = Runtime.get().load_program(path, verification=Verification.InternalConsistency)
    for graph in (graphs.encode, graphs.step):
        meta = program.metadata(graph.function)
        found = [meta.input_tensor_meta(at).sizes() for at in range(meta.num_inputs())]
        found += [meta.output_tensor_meta(at).sizes() for at in range(meta.num_outputs())]
        ports = (*graph.inputs, *graph.outputs)
        assert found == [tuple(128 if isinstance(n, str) else n for n in p.shape) for p in ports]
    named = set(re.findall(rb"(?:aten|quantized_decomposed)::\w+", path.read_bytes()))
    assert sorted(map(bytes.decode, named)) == list(bundle.manifest.delegation.fallbacks)


def test_the_vocabulary_is_stored_once(bundle_for):
    manifest = Bundle.open(bundle_for(target="executorch")).manifest
    assert manifest.files["model.pte"].bytes <= 1.05 * manifest.variant.total_parameters


def test_two_exports_give_the_same_bytes(bundle_for):
    first, second = (bundle_for(target="executorch", **o) for o in ({}, {"routing": "dense"}))
    assert (first / "model.pte").read_bytes() == (second / "model.pte").read_bytes()


def test_sparse_routing_in_int8_passes_its_gate(bundle_for, few_sentences):
    assert validate(bundle_for(target="executorch", routing="sparse"), corpus=few_sentences).passed


def test_a_program_that_does_not_load_is_refused(bundle_for, tmp_path):
    bundle = Bundle.open(shutil.copytree(bundle_for(target="executorch"), tmp_path / "bundle"))
    (bundle.path / "model.pte").write_bytes(b"not a program" * 100)
    seal(bundle.path, bundle.manifest)
    with pytest.raises(EdwardError, match=r"cannot load model\.pte"):
        Translator.load(bundle.path)


def test_the_thread_pool_is_not_resized_under_an_open_program(bundle_for):
    bundle = bundle_for(target="executorch")
    first = Translator.load(bundle)
    with pytest.raises(EdwardError, match="threads=1"):
        Translator.load(bundle, threads=2)
    expected = first.translate("Guten Morgen.", "de-en")
    del first
    gc.collect()
    assert Translator.load(bundle, threads=2).translate("Guten Morgen.", "de-en") == expected

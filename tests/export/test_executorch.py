import gc
import re
import shutil
from importlib.metadata import distribution

import pytest

from edward.inference.dials import Dials
from edward.model.config import ModelConfig
from edward_bench.measure.random_models import random_checkpoint
from edward_export import export, validate
from edward_export.bundle.packaging import seal
from edward_export.quantise import round_to_nearest
from edward_export.spec import BundleSpec
from edward_export.targets import TARGETS
from edward_export.targets.executorch.lowering import method_of
from edward_export.targets.executorch.method import Kernel
from edward_export.targets.unbatched import Encode, Step
from edward_export.variant.cut import cut
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle

pytestmark = pytest.mark.xdist_group("executorch")

T5 = {"activation": "gelu_tanh", "norm": "rms", "max_distance": 4}
STUDENT = {"decoder": "ssru", "zero_start": True, "biases": True, "activation": "relu"}


@pytest.mark.parametrize(
    ("fields", "routing", "precision"),
    [({}, "dense", "fp32"), (T5, "sparse", "int8"), (STUDENT, "sparse", "int4")],
)
def test_every_kernel_is_in_the_stock_builds_and_none_multiplies_matrices(
    fields, routing, precision
):
    """Android's and Apple's builds have the kernels of these lists, and the primitives."""
    wheel = distribution("executorch")
    lists = (f"executorch/kernels/{n}.yaml" for n in ("portable/functions", "quantized/quantized"))
    text = "".join(wheel.locate_file(name).read_text(encoding="utf-8") for name in lists)
    stock = {"sym_size.int", *re.findall(r"^- (?:op|func): ([\w:.]+)", text, re.MULTILINE)}

    shape = {"size": 32, "heads": 2, "encoder_layers": 1, "decoder_layers": 1, "widths": (32,)}
    checkpoint = random_checkpoint(ModelConfig(**shape, vocabulary_size=320, **fields))
    dials = Dials(max_experts=2, alpha="token")
    spec = BundleSpec(32, ("de-en",), routing, TARGETS["executorch"], precision, 256, dials)
    variant = round_to_nearest(cut(checkpoint, spec), spec)
    used = {
        each.operator.removeprefix("aten::")
        for graph in (Encode(variant), Step(variant))
        for each in method_of(graph).instructions
        if isinstance(each, Kernel)
    }
    assert "where.self_out" in used and used <= stock
    assert not any("mm" in name or "linear" in name for name in used)


def test_a_release_with_another_schema_is_named(tiny_checkpoint, tmp_path, monkeypatch):
    schema = tmp_path / "schema.fbs"
    schema.write_text("table XNNGraph { version: string; }\nroot_type XNNGraph;\n")
    monkeypatch.setattr("edward_export.targets.executorch.program._XNNPACK_SCHEMA", schema)
    with pytest.raises(EdwardError, match=r"(?s)executorch 1\..*unknown field: xnodes.*pip"):
        export(tiny_checkpoint, targets=["executorch"], out=tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()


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

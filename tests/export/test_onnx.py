import json

import onnx
import onnxruntime
import pytest

from edward.train import train
from edward_export import export, validate
from edward_runtime import Translator
from edward_runtime.bundle import Bundle


def load(bundle, name):
    return onnx.load(bundle / name, load_external_data=False)


@pytest.mark.parametrize("routing", ["sparse", "dense"])
def test_graphs_are_valid_pinned_and_as_the_manifest_describes(bundle_for, routing):
    bundle = Bundle.open(bundle_for(routing=routing))
    for graph in (bundle.manifest.graphs.encode, bundle.manifest.graphs.step):
        onnx.checker.check_model(bundle.path / graph.file)
        model = load(bundle.path, graph.file)
        opsets = {opset.domain: opset.version for opset in model.opset_import}
        assert (model.ir_version, opsets) == (9, {"": 18, "com.microsoft": 1})
        stock = onnxruntime.InferenceSession(bundle.path / graph.file)
        for found, ports in (
            (stock.get_inputs(), graph.inputs),
            (stock.get_outputs(), graph.outputs),
        ):
            assert [port.name for port in found] == [port.name for port in ports]


def test_no_weight_is_a_signed_byte_which_avx2_would_saturate(bundle_for):
    types = {tensor.data_type for tensor in load(bundle_for(), "step.onnx").graph.initializer}
    assert onnx.TensorProto.UINT8 in types and onnx.TensorProto.INT8 not in types


@pytest.mark.parametrize("routing", ["sparse", "dense"])
def test_int8_stores_each_weight_once_also_inside_branches(bundle_for, routing):
    manifest = Bundle.open(bundle_for(routing=routing)).manifest
    assert manifest.files["weights.bin"].bytes <= 1.07 * manifest.variant.total_parameters


def test_int4_is_well_below_int8s_size(bundle_for):
    four, eight = (Bundle.open(bundle_for(precision=name)).bytes for name in ("int4", "int8"))
    assert four < 0.75 * eight


def test_a_larger_model_has_its_one_vocabulary_in_four_bits_too(toy_corpus, tmp_path):
    settings = {"model.size": 256, "model.widths": [20, 32], "train.valid_sentences": 4}
    checkpoint = train(toy_corpus, preset="tiny", steps=3, settings=settings, out=tmp_path / "run")
    options = {"precisions": ["int4"], "routing": "sparse", "validate": False}
    [result] = export(checkpoint.checkpoint, out=tmp_path / "bundle", **options)
    graph = load(result.path, "step.onnx").graph
    kinds = [node.op_type for node in graph.node if "model.embedding.tokens" in node.input]
    assert kinds == ["GatherBlockQuantized", "MatMulNBits"]
    assert validate(result.path).median_kl < 0.02


def test_one_direction_folds_the_shared_expert_into_the_routed_matmul(bundle_for):
    def matmuls(**options):
        nodes = load(bundle_for(routing="dense", **options), "step.onnx").graph.node
        return sum(node.op_type == "DynamicQuantizeMatMul" for node in nodes)

    assert matmuls() - matmuls(directions=["de-en"]) == 2  # One for each decoder layer.


def test_sparse_routing_runs_only_the_chosen_experts(bundle_for, monkeypatch, tmp_path):
    sessions, stock = [], onnxruntime.InferenceSession

    def profiled(path, options, *arguments, **keywords):
        options.enable_profiling = True
        options.profile_file_prefix = str(tmp_path / str(len(sessions)))
        sessions.append(stock(path, options, *arguments, **keywords))
        return sessions[-1]

    bundle = bundle_for(routing="sparse")
    monkeypatch.setattr(onnxruntime, "InferenceSession", profiled)
    Translator.load(bundle).translate("Wo ist der Bahnhof?", "de-en")
    _, step = (json.loads((tmp_path / session.end_profiling()).read_text()) for session in sessions)
    ran = [event["args"].get("op_name") for event in step]
    assert ran.count("If") / 4 <= ran.count("ScatterND") < ran.count("If") * 0.6

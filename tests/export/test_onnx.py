import json
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from edward.train import train
from edward_export import Gate, export, validate
from edward_export.quantise.rounding import to_int8
from edward_runtime import EdwardError, Roster, Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.engines import load_backend

from .batch_mates import assert_independent_rows

GRAPHS = ("encode", "step")


@pytest.fixture(scope="module")
def fp32_backend(bundle_for):
    return load_backend(Bundle.open(bundle_for(precision="fp32")), 1)


def load(bundle, name):
    return onnx.load(bundle / name, load_external_data=False)


@pytest.mark.parametrize("routing", ["sparse", "dense"])
def test_graphs_are_valid_pinned_and_as_the_manifest_describes(bundle_for, routing):
    bundle = Bundle.open(bundle_for(routing=routing))
    graphs = bundle.manifest.graphs
    for graph in (graphs.encode, graphs.step, graphs.roster):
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


def overflows(level_io):
    """Whether the largest inputs would take a pair's sum out of 16 bits."""
    level_io = np.pad(level_io.astype(np.int32), ((0, len(level_io) % 2), (0, 0)))
    sums = [255 * (side[0::2] + side[1::2]) for side in (level_io.clip(0), level_io.clip(None, 0))]
    return sums[0].max() >= 2**15 or sums[1].min() < -(2**15)


@given(
    arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-8, 8, width=32))
)
def test_rounding_is_close_and_never_lets_a_pair_overflow(weight_oi):
    rounded = to_int8(torch.from_numpy(weight_oi), pair_safe=True)
    level_oi, scale_o1 = rounded.level_oi.numpy(), rounded.scale_og.numpy()
    assert not overflows(level_oi.T)
    assert (abs(level_oi * scale_o1 - weight_oi) <= 0.501 * scale_o1).all()


@pytest.fixture
def optimised_step(bundle_for, tmp_path):
    """The step graph as ONNX Runtime runs it."""
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    whole = onnx.load(bundle_for(routing="dense") / "step.onnx")
    onnxruntime.InferenceSession(whole.SerializeToString(), options)
    return onnx.load(options.optimized_model_filepath).graph


def test_attention_keeps_the_kernel_for_one_row(optimised_step):
    products = [node for node in optimised_step.node if node.op_type == "FusedMatMul"]
    scales = [each.f for node in products for each in node.attribute if each.name == "alpha"]
    assert products and set(scales) <= {1.0}


def test_every_matrix_is_a_constant_that_cannot_saturate_on_avx2(optimised_step):
    graph = optimised_step
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    matrices = [stored[n.input[1]] for n in graph.node if n.op_type == "MatMulIntegerToFloat"]
    assert matrices and not any(map(overflows, matrices))
    assert overflows(np.array([[127], [2]]))


def test_a_host_that_knows_nothing_of_the_cache_in_place_gets_the_same_logits(bundle_for):
    bundle = Bundle.open(bundle_for(precision="fp32"))
    assert bundle.manifest.graphs.step.in_place
    encode, step = (onnxruntime.InferenceSession(bundle.path / f"{n}.onnx") for n in GRAPHS)
    source_bs, token_b = np.array([[7, 300, 2], [900, 11, 2]]), np.array([1, 1])
    decoding = load_backend(bundle, 1).encode(source_bs, np.array([3, 3]), 0)

    feed = {"source_mask": np.ones((2, 3), np.int32), "direction": np.array([0])}
    memories = encode.run(None, {"source": source_bs, **feed})
    feed |= {port.name: array for port, array in zip(encode.get_outputs(), memories, strict=True)}
    names = [port.name for port in step.get_inputs() if "past" in port.name]
    pasts = [memory[:, :, :0] for memory in memories]
    for position in range(40):  # Far enough for the buffer to grow.
        feed |= dict(zip(names, pasts, strict=True), token=token_b, position=np.array([position]))
        logits_bv, *pasts = step.run(None, feed)
        np.testing.assert_allclose(decoding.step(token_b), logits_bv, atol=1e-4)
        token_b = token_b + 37


@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=5), min_size=1, max_size=4))
def test_rows_keep_their_own_history_however_they_are_selected(fp32_backend, selections):
    source_bs = np.array([[7, 300, 2], [900, 11, 2], [55, 2, 0]])
    length_b = np.array([3, 3, 2])
    decoding = fp32_backend.encode(source_bs, length_b, 0)
    histories = [(sentence, []) for sentence in range(3)]
    for turn, picks in enumerate([[0, 1, 2], *selections]):
        rows = [pick % len(histories) for pick in picks]
        decoding.select(np.array(rows))
        tokens = [300 + 10 * turn + place for place in range(len(rows))]
        histories = [
            (histories[row][0], [*histories[row][1], token])
            for row, token in zip(rows, tokens, strict=True)
        ]
        logits_bv = decoding.step(np.array(tokens))
    for (sentence, tokens), logits_v in zip(histories, logits_bv, strict=True):
        alone = fp32_backend.encode(source_bs[[sentence]], length_b[[sentence]], 0)
        expected_1v = [alone.step(np.array([token])) for token in tokens][-1]
        np.testing.assert_allclose(logits_v, expected_1v[0], atol=1e-3)


@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_no_padding_or_batch_mate_changes_a_bit(bundle_for, precision):
    assert_independent_rows(bundle_for(precision=precision), (*range(1, 20), 33, 50))


@pytest.mark.parametrize("routing", ["sparse", "dense"])
def test_int8_has_independent_rows_without_giving_up_batches(bundle_for, routing):
    assert load_backend(Bundle.open(bundle_for(routing=routing)), 1).takes_batches
    assert_independent_rows(bundle_for(routing=routing), range(1, 10))


@pytest.mark.parametrize("name", ["bundle", "onnx-int4-sparse"])
def test_a_bundle_with_one_scale_for_a_batch_runs_each_sentence_alone(request, name):
    assert_independent_rows(request.config.rootpath / "tests/formats/1" / name, range(1, 6))


def test_a_roster_averages_over_a_sentences_own_shortlist(bundle_for):
    noisy = load_search(Bundle.open(bundle_for(shortlist=512)), roster=Roster(2, 1.0))
    sources = [[300, 400], [500, 600, 700]]
    [alone_1v], [together_bv] = (list(noisy.force(s, [[]], 0)) for s in (sources[:1], sources))
    np.testing.assert_array_equal(alone_1v[0], together_bv[0])


def test_an_odd_head_size_gets_a_cache_that_is_copied(toy_corpus, tmp_path):
    settings = {"model.size": 24, "model.heads": 2, "train.valid_sentences": 4}
    checkpoint = train(toy_corpus, preset="tiny", steps=3, settings=settings, out=tmp_path / "run")
    options = {"precisions": ["fp32"], "gate": Gate(min_chrf=0)}
    [result] = export(checkpoint.checkpoint, out=tmp_path / "bundle", **options)
    assert result.validation.passed
    assert not Bundle.open(result.path).manifest.graphs.step.in_place


@pytest.mark.parametrize("routing", ["sparse", "dense"])
def test_int8_stores_each_weight_once_also_inside_branches(bundle_for, routing):
    manifest = Bundle.open(bundle_for(routing=routing)).manifest
    assert manifest.files["weights.bin"].bytes <= 1.07 * manifest.variant.total_parameters


def test_int4_is_well_below_int8s_size(bundle_for):
    four, eight = (Bundle.open(bundle_for(precision=name)).bytes for name in ("int4", "int8"))
    assert four < 0.75 * eight


@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_a_roster_without_noise_reads_the_same_quantised_weights(bundle_for, precision):
    translator = Translator.load(bundle_for(precision=precision), roster=Roster(2, 0.0))
    assert translator.translate("Ich habe einen Hund.", "de-en") == "I have a dog."


@pytest.mark.parametrize(
    ("graph", "change"),
    [
        ("encode", {"file": "step.onnx"}),
        ("step", {"file": "encode.onnx"}),
        ("step", {"in_place": True}),
    ],
)
def test_a_manifest_that_misdescribes_a_graph_is_called_damaged(request, tmp_path, graph, change):
    bundle = shutil.copytree(request.config.rootpath / "tests/formats/1/bundle", tmp_path / "b")
    manifest = json.loads((bundle / "manifest.json").read_text())
    manifest["graphs"][graph] |= change
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(EdwardError, match="is damaged"):
        Translator.load(bundle).translate("eins zwei", "de-en")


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
        return sum(node.op_type == "MatMulIntegerToFloat" for node in nodes)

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

"""What is particular to Core ML. Nothing here runs on Apple's own engine."""

import gc
import shutil
import subprocess
import sys
import weakref
from dataclasses import replace
from pathlib import Path
from unittest.mock import create_autospec

import coremltools as ct
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from coremltools.converters.mil.mil import Builder, Function
from msgspec import structs

from edward.inference.reference import Reference
from edward.model.config import ModelConfig
from edward.model.transformer import Transformer
from edward.progress import SILENT
from edward.store.checkpoint import load_checkpoint
from edward_export import validate
from edward_export.bundle.packaging import seal
from edward_export.quantise import round_to_nearest
from edward_export.spec import BundleSpec
from edward_export.targets.coreml import lower
from edward_export.targets.coreml.package import merge
from edward_export.variant.cut import cut
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import Limits
from edward_runtime.engines import coreml, load_backend
from edward_runtime.engines.coreml import native
from edward_runtime.engines.coreml.evaluation import Evaluator
from edward_runtime.engines.coreml.half import as_half
from edward_runtime.engines.coreml.operators import OPERATORS
from edward_runtime.engines.coreml.package import open_package

pytestmark = [
    pytest.mark.xdist_group("coreml"),
    pytest.mark.filterwarnings("ignore:::coremltools"),
]

INDEX = "model.mlpackage/Manifest.json"
MODEL = "model.mlpackage/Data/com.apple.CoreML/model.mlmodel"
WEIGHTS = "model.mlpackage/Data/com.apple.CoreML/weights/weight.bin"
MIL = ct.proto.MIL_pb2


@pytest.fixture
def starter(bundle_for):
    return lambda precision="int8": Bundle.open(bundle_for(target="coreml", precision=precision))


def operations(model, kind=None):
    return [
        operation
        for function in model.mlProgram.functions.values()
        for operation in function.block_specializations[function.opset].operations
        if kind in (None, operation.type)
    ]


def median_error(actual, expected, steps, vocabulary):
    """On random tokens, with the rows forked and reordered. A flipped router is an outlier."""
    random, errors, rows = np.random.default_rng(0), [], [0]
    for _ in range(steps):
        token_b = random.integers(4, vocabulary, len(rows))
        errors.append(np.abs(actual.step(token_b) - expected.step(token_b)).max())
        rows = random.integers(0, len(rows), 2)
        actual.select(rows), expected.select(rows)
    assert np.isfinite(errors).all()
    return np.median(errors[steps // 2 :])


@pytest.mark.parametrize(("precision", "each"), [("fp16", 2), ("int8", 1)])
def test_the_weight_file_has_no_room_for_a_second_embedding(starter, precision, each):
    manifest = starter(precision).manifest
    embedding = load_checkpoint("starter").model.embedding.tokens.numel()
    assert manifest.files[WEIGHTS].bytes < each * manifest.variant.total_parameters + embedding / 2


def test_the_manifest_describes_functions_of_fixed_shapes_for_ios_18(starter):
    manifest, model = starter().manifest, open_package(starter()).model
    described = {function.name: function for function in model.description.functions}
    dtypes = {"int32": "INT32", "float16": "FLOAT16"}
    assert model.specificationVersion == ct.target.iOS18
    assert manifest.graphs.step.states and manifest.limits.buckets == (32, 128)
    for graph in (manifest.graphs.encode, manifest.graphs.step):
        for bucket in manifest.limits.buckets:
            function = described.pop(f"{graph.function}_{bucket}")
            arrays = {f.name: f.type.multiArrayType for f in (*function.input, *function.output)}
            arrays |= {f.name: f.type.stateType.arrayType for f in function.state}
            for port in (*graph.inputs, *graph.outputs, *graph.states):
                array = arrays.pop(port.name)
                assert array.shape == [bucket if isinstance(n, str) else n for n in port.shape]
                assert array.ArrayDataType.Name(array.dataType) == dtypes[port.dtype]
                assert array.WhichOneof("ShapeFlexibility") is None
            assert not arrays
    assert not described


def test_routers_and_small_tables_are_not_rounded_and_angles_are_fp32(bundle_for, tiny_checkpoint):
    model = open_package(Bundle.open(bundle_for(tiny_checkpoint, 64, "coreml", "int4"))).model
    rounded = [op.outputs[0].name for op in operations(model, "constexpr_blockwise_shift_scale")]
    weights = [op.inputs["weight"].arguments[0].name for op in operations(model, "linear")]
    assert {"router" in name for name in weights if name not in rounded} == {True}
    assert not any(word in name for name in rounded for word in ("router", "modulation"))
    angles = {op.outputs[0].type.tensorType.dataType for op in operations(model, "sin")}
    assert angles == {MIL.FLOAT32}


def test_fp16_passes_its_gate(starter, few_sentences):
    assert validate(starter("fp16").path, corpus=few_sentences).passed


def test_no_divisor_has_a_floor_that_fp16_hardware_would_flush(starter):
    model = open_package(starter("fp16")).model
    values = {op.outputs[0].name: op.attributes["val"] for op in operations(model, "const")}
    floors = [values[op.inputs["y"].arguments[0].name] for op in operations(model, "maximum")]
    stored = b"".join(floor.immediateValue.tensor.bytes.values for floor in floors)
    assert np.frombuffer(stored, np.float16).min() >= np.finfo(np.float16).tiny


@pytest.mark.parametrize(("length", "steps"), [(3, 60), (128, 6)])
def test_state_follows_forks_and_moves_to_a_longer_bucket(starter, length, steps):
    source = (np.arange(4, 4 + length)[None], np.array([length]), 1)
    expected = Reference(load_checkpoint("starter").model, 256).encode(*source)
    actual = load_backend(starter("fp16"), 1).encode(*source)
    assert 1e-3 < median_error(actual, expected, steps, 4000) < 0.05


UNUSUAL = {
    "int4": {"norm": "rms", "max_distance": 8, "activation": "gelu_tanh", "tied": False},
    "fp32": {"norm": "rms", "max_distance": 8, "activation": "relu", "norm_epsilon": 0.01},
    "fp16": {"norm_placement": "post", "biases": True, "activation": "gelu", "gated": False},
}


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("int4", 0.5), ("fp32", 1e-4), ("fp16", 0.02)]
)
def test_other_layers_and_odd_sizes_convert(starter, precision, tolerance, tmp_path):
    """Heads of 20 need padded state, and rows of 40 and 101 are no multiples of a group."""
    sizes = {"size": 40, "heads": 2, "widths": (101,), "vocabulary_size": 60, "max_length": 12}
    layers = {"encoder_layers": 1, "decoder_layers": 1, "experts": 0}
    torch.manual_seed(0)
    model = Transformer(ModelConfig(**sizes, **layers, **UNUSUAL[precision]), 2).eval()
    checkpoint = replace(load_checkpoint("starter"), model=model)
    spec = BundleSpec(101, ("en-de",), precision=precision)
    variant = cut(checkpoint, spec)
    lowered = lower(round_to_nearest(variant, spec), spec, tmp_path, SILENT)
    assert all(state.shape[-1] == 32 for state in lowered.graphs.step.states)

    changes = {"graphs": lowered.graphs, "limits": Limits(12, lowered.buckets)}
    bundle = seal(tmp_path, structs.replace(starter().manifest, **changes))
    source = (np.arange(4, 14)[None], np.array([10]))
    actual = load_backend(bundle, 1).encode(*source, 0)
    assert median_error(actual, Reference(model, 101).encode(*source, 1), 12, 60) < tolerance


def test_merging_twice_gives_the_same_bytes(tmp_path):
    @Builder.program([Builder.TensorSpec((1, 16))], opset_version=ct.target.iOS18)
    def program(x):
        return Builder.linear(x=x, weight=np.eye(16, dtype=np.float32))

    part = tmp_path / "part.mlpackage"
    ct.convert(program, minimum_deployment_target=ct.target.iOS18, skip_model_load=True).save(part)
    contents = []
    for package in (tmp_path / "a.mlpackage", tmp_path / "b.mlpackage"):
        merge({"first": part, "second": part}, package)
        contents.append([p.read_bytes() for p in sorted(package.rglob("*")) if p.is_file()])
    assert contents[0] == contents[1]


X, Y = np.random.default_rng(0).normal(0, 2, (2, 2, 3, 4)).astype(np.float32)
TIED = {"x": X.round(), "y": Y.round()}
CASES = [
    *((name, {"x": X}) for name in ("abs", "cos", "identity", "relu", "sigmoid", "silu", "sin")),
    *((name, {"x": X, "y": Y[0]}) for name in ("add", "mul", "real_div", "sub")),
    *((name, TIED) for name in ("equal", "greater", "greater_equal", "less", "less_equal")),
    *((name, TIED) for name in ("maximum", "minimum")),
    *(
        (f"reduce_{name}", {"x": X, "axes": [axis], "keep_dims": axis < 0})
        for name in ("max", "mean", "sum")
        for axis in (-1, 1)
    ),
    *(("gelu", {"x": X, "mode": mode}) for mode in ("EXACT", "TANH_APPROXIMATION")),
    ("cast", {"x": X.round(), "dtype": "int32"}),
    ("clip", {"x": X, "alpha": -1.0, "beta": 0.5}),
    ("concat", {"values": [X, Y], "axis": -2}),
    ("expand_dims", {"x": X, "axes": [1, -1]}),
    ("gather", {"x": X, "indices": [[2, 0]], "axis": 1}),
    ("layer_norm", {"x": X, "axes": [-1], "gamma": Y[0, 0], "beta": Y[0, 1], "epsilon": 0.1}),
    ("linear", {"x": X, "weight": Y[0], "bias": Y[1, :, 0]}),
    ("matmul", {"x": X, "y": Y, "transpose_x": True}),
    ("matmul", {"x": X, "y": Y, "transpose_y": True}),
    ("pad", {"x": X, "pad": [1, 0, 0, 2], "constant_val": 0.5}),
    ("reshape", {"x": X, "shape": [4, -1]}),
    ("scaled_dot_product_attention", {"query": X, "key": Y, "value": -Y, "attn_mask": X[0, :, :3]}),
    ("select", {"cond": X > 0, "a": Y, "b": 0.5}),
    ("slice_by_index", {"x": X, "begin": [1, -1, 0], "end": [1, 0, 3],
                        "end_mask": [True, True, False]}),
    ("slice_by_index", {"x": X, "begin": [1, 1, 0], "end": [2, 2, 4], "stride": [1, 1, 2],
                        "begin_mask": [False, True, False], "squeeze_mask": [True, False, False]}),
    ("softmax", {"x": X, "axis": 1}),
    ("split", {"x": X, "axis": -1, "num_splits": 2}),
    ("split", {"x": X, "axis": 1, "split_sizes": [1, 2]}),
    ("sqrt", {"x": abs(X)}),
    ("squeeze", {"x": X[:1, :1], "axes": [1]}),
    ("tile", {"x": X, "reps": [1, 2, 3]}),
    ("transpose", {"x": X, "perm": [2, 0, 1]}),
]  # fmt: skip


def test_every_operator_has_a_case():
    assert {name for name, _ in CASES} == set(OPERATORS)


@pytest.mark.parametrize(("name", "arguments"), CASES, ids=[name for name, _ in CASES])
def test_an_operator_agrees_with_the_value_inference_of_coremltools(name, arguments):
    with Function({}, opset_version=ct.target.iOS18):
        result = getattr(Builder, name)(**arguments)
    outputs = result if isinstance(result, list | tuple) else [result]
    expected = [output.val for output in outputs]
    if name == "silu":  # The one for which it infers no value.
        expected = [F.silu(torch.tensor(X)).numpy()]
    given = {
        parameter: [v.val for v in var] if isinstance(var, list | tuple) else np.asarray(var.val)
        for parameter, var in outputs[0].op.inputs.items()
    }
    actual = OPERATORS[name](**given)
    for own, theirs in zip(actual if name == "split" else [actual], expected, strict=True):
        assert own.shape == theirs.shape
        np.testing.assert_allclose(own, theirs, rtol=1e-5, atol=1e-5)


@pytest.mark.filterwarnings("ignore:overflow")
def test_rounding_equals_a_cast_to_fp16_at_every_value_and_tie():
    exact = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (exact + np.append(exact[1:], np.float32(2**16))) / 2
    beside = [np.nextafter(ties, np.float32(limit)) for limit in (0, np.inf)]
    x = np.concatenate([exact, ties, *beside, np.float32([1e-40, 1e5, 3e38, np.inf, np.nan])])
    for signed in (x, -x, x[-9:]):
        np.testing.assert_array_equal(as_half(signed), signed.astype(np.float16))


def test_it_says_that_it_is_not_core_ml_and_prints_nothing(starter):
    script = (
        "import sys; from edward_runtime import engines; from edward_runtime.bundle import bundle; "
    )
    script += "print(engines.load_backend(bundle.Bundle.open(sys.argv[1]), 1).name)"
    command = [sys.executable, "-c", script, starter().path]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stderr == ""
    assert ("not Core ML" in run.stdout) == (sys.platform != "darwin")


def in_model(change):
    def damage(folder):
        model = ct.proto.Model_pb2.Model.FromString((folder / MODEL).read_bytes())
        change(model)
        (folder / MODEL).write_bytes(model.SerializeToString())

    return damage


def replacing(file, old, new):
    return lambda folder: (folder / file).write_bytes(
        (folder / file).read_bytes().replace(old, new)
    )


def cutting(file):
    return lambda folder: (folder / file).write_bytes((folder / file).read_bytes()[:300])


def renaming_an_operator(model):
    operations(model, "silu")[-1].type = "softsign"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (replacing(INDEX, b"com.apple.CoreML/model", b"../../../model"), "not one of its files"),
        (replacing(INDEX, b"com.apple.CoreML/weights", b"../../.."), "not one of its files"),
        (replacing(INDEX, b'Identifier": "', b'Identifier": "0'), "names no model"),
        (replacing(MODEL, b"/weights/weight.bin", b"/../../..//ight.bin"), "outside its weights"),
        (replacing(MODEL, b"/weight.bin", b"/others.bin"), "not one of its files"),
        (cutting(INDEX), "Manifest.json cannot be read"),
        (cutting(MODEL), "is not a Core ML model"),
        (cutting(WEIGHTS), "encode_32 cannot run"),
        (in_model(lambda model: model.Clear()), "holds no ML program"),
        (in_model(lambda model: model.mlProgram.functions.pop("step_32")), "no function of that"),
        (in_model(renaming_an_operator), "uses softsign, which this release cannot evaluate"),
    ],
)
def test_a_damaged_package_is_refused(starter, damage, words, monkeypatch, tmp_path):
    folder = shutil.copytree(starter().path, tmp_path / "bundle")
    damage(folder)
    monkeypatch.setattr(coreml, "runs_natively", lambda target: False)
    with pytest.raises(EdwardError, match=words):
        load_backend(seal(folder, starter().manifest), 1)


@pytest.fixture
def mac(starter, monkeypatch):
    """Stand-ins, with their real signatures, for the two calls that only macOS can answer."""
    evaluator, compiled, given = Evaluator(open_package(starter())), [], []

    def compile_model(package, destination):
        compiled.append(package)
        return shutil.copytree(package, destination)

    def load(path, units, function):
        assert Path(path).is_dir()
        assert (Path(path).name, units.name) == ("model.mlmodelc", "CPU_AND_GPU")
        program, model = evaluator.open(function), create_autospec(real_model, instance=True)

        def predict(data, state=None):
            assert all(array.dtype != np.float16 for array in data.values())
            given.extend(map(weakref.ref, data.values()))
            return program.predict(data, state)

        model.predict = predict  # A mock would keep its arguments alive.
        model.make_state.side_effect = program.make_state
        return model

    real_model = ct.models.CompiledMLModel
    compiler = create_autospec(ct.utils.compile_model, side_effect=compile_model)
    monkeypatch.setattr(ct.utils, "compile_model", compiler)
    monkeypatch.setattr(ct.models, "CompiledMLModel", create_autospec(real_model, side_effect=load))
    monkeypatch.setattr(native.platform, "mac_ver", lambda: ("15.1",))
    return compiled, given


def test_on_macos_it_drives_the_compiled_model(starter, mac, monkeypatch):
    text = "Wo ist der Bahnhof?"
    expected = Translator.load(starter().path).translate(text, "de-en", 3)
    monkeypatch.setattr(coreml, "runs_natively", lambda target: True)
    assert Translator.load(starter().path).translate(text, "de-en", 3) == expected
    compiled, given = mac
    assert compiled == [str(starter().path / "model.mlpackage")]
    gc.collect()  # The translator is gone, and Core ML may still hold any of its inputs.
    arrays = [reference() for reference in given]
    assert all(array is not None for array in arrays)
    assert len(set(map(id, arrays))) < len(arrays) / 5
    assert load_backend(starter(), 1).name.startswith("Core ML on macOS 15.1")

    monkeypatch.setattr(native.platform, "mac_ver", lambda: ("14.7",))
    with pytest.raises(EdwardError, match="needs macOS 15 or later"):
        load_backend(starter(), 1)

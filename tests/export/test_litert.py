"""What is particular to LiteRT. The contract suite has the rest, and shares its bundles."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from msgspec import structs

from edward.evaluate.metrics import chrf
from edward.starter import starter_sentences
from edward.store.checkpoint import load_checkpoint
from edward_export import validate
from edward_export.bundle.packaging import seal
from edward_export.spec import BundleSpec
from edward_export.targets import litert
from edward_export.targets.litert import flatbuffer
from edward_export.targets.litert.delegation import measure_delegation
from edward_export.variant.cut import cut
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import LeastEngine
from edward_runtime.engines import litert as backend

pytestmark = pytest.mark.xdist_group("litert")

RUNTIME = Path(__file__).parents[2] / "runtimes" / "python"
FILE = "model.tflite"
TRANSLATE = """
import json, sys
from edward_runtime import Translator
translator = Translator.load(sys.argv[1])
print(json.dumps(translator.translate_batch(json.load(sys.stdin), "de-en")))
"""


@pytest.fixture
def int8(bundle_for):
    return Bundle.open(bundle_for(target="litert"))


@pytest.fixture
def old_int8(bundle_for):
    return Bundle.open(bundle_for(width=64, target="litert", tflite_runtime=True))


@pytest.fixture
def fp32(bundle_for, tiny_checkpoint):
    return Bundle.open(bundle_for(tiny_checkpoint, 24, "litert", "fp32"))


@pytest.fixture
def old_fp32(bundle_for, tiny_checkpoint):
    return Bundle.open(bundle_for(tiny_checkpoint, 24, "litert", "fp32", tflite_runtime=True))


def read(bundle):
    return flatbuffer.parse(bundle.file(FILE).read_bytes())


def resealed(bundle, folder, content=None, **changes):
    """A copy with another graph or manifest, whose hashes are right."""
    shutil.copytree(bundle.path, folder)
    if content is not None:
        (folder / FILE).write_bytes(content)
    return seal(folder, structs.replace(bundle.manifest, **changes)).path


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_the_stock_interpreter_finds_the_manifests_signatures(int8):
    interpreter, graphs = Interpreter(str(int8.file(FILE))), int8.manifest.graphs
    assert int8.manifest.limits.buckets == (32, 128)
    assert len(interpreter.get_signature_list()) == 4
    for graph in (graphs.encode, graphs.step):
        for bucket in int8.manifest.limits.buckets:
            runner = interpreter.get_signature_runner(f"{graph.function}_{bucket}")
            found = {**runner.get_input_details(), **runner.get_output_details()}
            assert {
                name: (detail["dtype"].__name__, detail["shape"].tolist())
                for name, detail in found.items()
            } == {
                port.name: (port.dtype, [bucket if isinstance(n, str) else n for n in port.shape])
                for port in (*graph.inputs, *graph.outputs)
            }


@pytest.mark.parametrize("which", ["int8", "old_int8"])
def test_each_matrix_is_stored_once_and_only_routers_in_fp32(which, request):
    bundle, starter = request.getfixturevalue(which), load_checkpoint("starter")
    model, size = read(bundle), bundle.manifest.variant
    tensors = [tensor for subgraph in model.subgraphs for tensor in subgraph.tensors]
    stored = {t.buffer: t for t in tensors if model.buffers[t.buffer].data is not None}
    variant = cut(starter, BundleSpec(size.width, starter.directions, "dense"))
    weights = dict(variant.named_parameters())
    routers = [w for name, w in weights.items() if name.endswith(".router.score.weight")]
    # Anything with fewer rows is a router, or a table by direction.
    matrices = [w for w in weights.values() if w.ndim == 2 and len(w) > len(routers[0])]

    rounded = [tuple(t.shape) for t in stored.values() if t.type == schema.TensorType.INT8]
    assert sorted(rounded) == sorted(tuple(matrix.shape) for matrix in matrices)
    contents = [bytes(model.buffers[buffer].data) for buffer in stored]
    assert [contents.count(w.detach().numpy().tobytes()) for w in routers] == [1] * 5
    rest = sum(map(len, contents)) - sum(matrix.numel() for matrix in matrices)
    assert rest < weights[variant.TIED].numel() / 2
    assert bundle.bytes <= 1.15 * size.total_parameters + 1e6


def test_two_conversions_give_the_same_bytes(fp32, old_fp32):
    assert fp32.manifest.files[FILE] == old_fp32.manifest.files[FILE]


def test_an_expert_that_is_not_chosen_does_not_run(bundle_for, tiny_checkpoint, tmp_path):
    """Each in turn gives NaN, which no gate of zero hides."""
    sparse = Bundle.open(bundle_for(tiny_checkpoint, 24, "litert", "fp32", routing="sparse"))
    model, finite = read(sparse), []
    step = next(each for each in model.subgraphs if each.name.startswith(b"step"))
    branches = [op for op in step.operators if isinstance(op.builtinOptions, schema.IfOptionsT)]
    for at in (op.builtinOptions.thenSubgraphIndex for op in branches[-4:]):
        poisoned = read(sparse)
        expert = poisoned.subgraphs[at]
        weight = poisoned.buffers[expert.tensors[expert.operators[0].inputs[1]].buffer]
        weight.data = np.full_like(weight.data, 0xFF)
        bundle = resealed(sparse, tmp_path / str(at), flatbuffer.serialise(poisoned))
        engine = backend.load(Bundle.open(bundle), 1)
        decoding = engine.encode(np.array([[5, 6, 3]]), np.array([3]), 0)
        finite.append(np.isfinite(decoding.step(np.array([5]))).all())
    assert any(finite) and not all(finite)


def test_the_delegation_is_measured(int8):
    reported = int8.manifest.delegation
    assert (reported.backend, reported.matmul_share) == ("XNNPACK", 1)
    assert "EMBEDDING_LOOKUP" in reported.fallbacks and "SOFTMAX" not in reported.fallbacks

    model = read(int8)
    kinds, step = flatbuffer.operator_names(model), model.subgraphs[-1]
    *_, logits = (op for op in step.operators if kinds[op.opcodeIndex] == "FULLY_CONNECTED")
    # An activation that only the plain kernel has.
    logits.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.SIGN_BIT
    measured = measure_delegation(model)
    assert "FULLY_CONNECTED" in measured.fallbacks and 0.5 < measured.matmul_share < 1


@pytest.mark.parametrize("kind", ["CUSTOM", "STABLEHLO_SORT"])
def test_an_operator_without_a_built_in_kernel_is_refused(fp32, kind):
    model = read(fp32)
    litert.check_operators(model, tflite_runtime=True)
    model.operatorCodes.append(
        schema.OperatorCodeT(builtinCode=getattr(schema.BuiltinOperator, kind))
    )
    with pytest.raises(EdwardError, match=kind):
        litert.check_operators(model, tflite_runtime=False)


def test_an_operator_too_new_for_tflite_runtime_is_refused(int8):
    with pytest.raises(EdwardError, match="without `tflite_runtime`"):
        litert.check_operators(read(int8), tflite_runtime=True)


@pytest.mark.parametrize("kept", [0, 3, 1000])
def test_a_file_that_does_not_load_is_called_damaged(fp32, tmp_path, kept):
    content = fp32.file(FILE).read_bytes()[:kept]
    with pytest.raises(EdwardError, match=f"damaged: LiteRT cannot load {FILE}"):
        Translator.load(resealed(fp32, tmp_path / "bundle", content))


def test_weights_in_another_file_are_refused(fp32, tmp_path):
    model = read(fp32)
    model.externalBufferGroups = [schema.ExternalBufferGroupT(name="../weights")]
    with pytest.raises(EdwardError, match="weights from other files"):
        Translator.load(resealed(fp32, tmp_path / "bundle", flatbuffer.serialise(model)))


def test_an_old_engine_is_named(fp32, tmp_path):
    with pytest.raises(EdwardError, match="needs ai-edge-litert 99 or later"):
        Translator.load(
            resealed(fp32, tmp_path / "bundle", engine=LeastEngine("ai-edge-litert", "99"))
        )


def test_tflite_runtime_beside_numpy_2_is_refused(old_fp32, monkeypatch):
    monkeypatch.setattr(backend, "find_spec", lambda name: name == "tflite_runtime")
    monkeypatch.setattr(backend.np, "__version__", "2.0.0")
    with pytest.raises(EdwardError, match="pip install 'numpy<2'"):
        Translator.load(old_fp32.path)


def test_loading_and_translating_print_nothing(fp32):
    script = f"{TRANSLATE}\nsys.exit('the end')"
    done = run(sys.executable, "-c", script, fp32.path, input='["eins zwei"]')
    assert done.stdout == '["one two"]\n' and done.stderr.startswith("the end")


def test_the_bundle_for_tflite_runtime_passes_the_gate(old_int8, few_sentences):
    assert old_int8.manifest.engine == LeastEngine("tflite-runtime", "2.14")
    assert validate(old_int8.path, corpus=few_sentences).passed


@pytest.fixture(scope="module")
def old_python(tmp_path_factory):
    """An environment with only the runtime's own distribution and tflite-runtime."""
    folder, pip = tmp_path_factory.mktemp("tflite-runtime"), [sys.executable, "-m", "pip"]
    python = sys.executable if sys.version_info < (3, 12) else shutil.which("python3.11")
    assert python, "tflite-runtime has no wheel past Python 3.11; install python3.11"
    succeed(python, "-m", "venv", "--without-pip", folder)
    succeed(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, RUNTIME)
    [wheel] = folder.glob("edward_runtime-*.whl")
    pins = [f"{name}=={version(name)}" for name in ("msgspec", "regex", "sentencepiece")]
    wanted = [f"{wheel}[tflite-runtime]", "numpy==1.26.4", *pins]
    succeed(*pip, "--python", folder / "bin/python", "install", "--no-compile", *wanted)
    for absent in ("torch", "ai_edge_litert", "edward"):
        assert run(folder / "bin/python", "-I", "-c", f"import {absent}").returncode
    return folder / "bin/python"


def translate_with(python, bundle, lines):
    done = succeed(python, "-I", "-c", TRANSLATE, bundle.path, input=json.dumps(lines))
    assert done.stderr == ""
    return json.loads(done.stdout)


def test_tflite_runtime_translates_int8_like_litert(old_python, old_int8):
    lines = [*starter_sentences("de-en")[:40], " ".join(["Der Hund und die Katze,"] * 8)]
    expected = Translator.load(old_int8.path).translate_batch(lines, "de-en")
    actual = translate_with(old_python, old_int8, lines)
    # Their kernels differ in the last bits, which may change a close choice.
    assert np.mean(np.equal(actual, expected)) >= 0.8 and chrf(actual, expected) >= 93


def test_tflite_runtime_translates_fp32_exactly(old_python, old_fp32, toy_corpus):
    lines = (toy_corpus / "test.de").read_text(encoding="utf-8").splitlines()
    expected = Translator.load(old_fp32.path).translate_batch(lines, "de-en")
    assert translate_with(old_python, old_fp32, lines) == expected


def test_tflite_runtime_refuses_an_ordinary_bundle_and_its_file(old_python, int8):
    done = run(old_python, "-I", "-c", TRANSLATE, int8.path, input='["Hallo!"]')
    assert "EdwardError" in done.stderr and "Export it with `tflite_runtime`" in done.stderr
    own_app = "import sys, tflite_runtime.interpreter as i; i.Interpreter(sys.argv[1])"
    done = run(old_python, "-I", "-c", own_app, int8.file(FILE))
    assert "'FULLY_CONNECTED' version '12'" in done.stderr

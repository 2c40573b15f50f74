import json
import os
import subprocess
import sys

import onnx
import pytest

from edward_export.bundle.packaging import seal
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle, read_manifest


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def refusal(bundle):
    with pytest.raises(EdwardError) as caught:
        Translator.load(bundle)
    return str(caught.value)


@pytest.mark.parametrize("damage", ["missing", "cut short", "one bit"])
def test_damage_to_any_file_is_refused_by_name(own_bundle, damage):
    for name in Bundle.open(own_bundle).manifest.files:
        file = own_bundle / name
        good = file.read_bytes()
        file.unlink()
        if damage != "missing":
            file.write_bytes(good[:-1] + (bytes([good[-1] ^ 1]) if damage == "one bit" else b""))
        assert name in refusal(own_bundle)
        file.write_bytes(good)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 9, "graphs": "anything"}, "has format version 9"),
        ({"format_version": "1"}, "is damaged"),
        ({"least_runtime_version": "99.0"}, "needs edward_runtime 99.0"),
        ({"engine": {"name": "onnxruntime", "least_version": "1.999"}}, "needs onnxruntime 1.999"),
        ({"target": "abacus"}, "bundle for 'abacus'"),
        ({"vocabulary": "../vocabulary.model"}, "not one of its files"),
        ({"vocabulary": "README.md"}, "not a SentencePiece model"),
        ({"files": {}}, "not one of its files"),
        ({"directions": []}, "is damaged"),
    ],
)
def test_a_manifest_that_cannot_be_honoured_is_refused(own_bundle, changes, message):
    edit_manifest(own_bundle, lambda manifest: manifest.update(changes))
    assert message in refusal(own_bundle)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\xff\xfe", b'{"a":' + b"[" * 100_000])
def test_a_manifest_that_is_not_json_is_refused(own_bundle, content):
    (own_bundle / "manifest.json").write_bytes(content)
    assert "manifest.json is damaged" in refusal(own_bundle)


def test_a_manifest_past_the_limit_is_refused(own_bundle):
    os.truncate(own_bundle / "manifest.json", 16_000_001)
    assert "16 MB" in refusal(own_bundle)


@pytest.mark.parametrize("way", ["parent", "absolute", "link"])
def test_a_file_outside_the_folder_is_refused_even_with_the_right_hash(own_bundle, way):
    outside = (own_bundle / "README.md").rename(own_bundle.parent / "outside.md")
    name = {"parent": "../outside.md", "absolute": str(outside), "link": "link.md"}[way]
    (own_bundle / "link.md").symlink_to(outside)
    edit_manifest(own_bundle, lambda m: m["files"].update({name: m["files"].pop("README.md")}))
    assert "leads out of its folder" in refusal(own_bundle)


def test_an_external_tensor_outside_the_folder_is_refused(own_bundle):
    (own_bundle.parent / "weights.bin").write_bytes((own_bundle / "weights.bin").read_bytes())
    model = onnx.load(own_bundle / "step.onnx", load_external_data=False)
    tensor = next(tensor for tensor in model.graph.initializer if tensor.external_data)
    tensor.external_data[0].value = "../weights.bin"
    (own_bundle / "step.onnx").write_bytes(model.SerializeToString())
    seal(own_bundle, read_manifest(own_bundle))
    assert "'../weights.bin', which is not one of its files" in refusal(own_bundle)


WATCHED_TRANSLATION = """
import os, sys

def watch(event, arguments):
    if event.startswith("socket."):
        print("network:", event)
    if event == "import" and arguments[0] == "onnxruntime":
        print("telemetry off:", os.environ.get("ORT_DISABLE_TELEMETRY"))

sys.addaudithook(watch)
from edward_runtime import Translator
assert Translator.load(sys.argv[1]).translate("Wo ist der Bahnhof?", direction="de-en")
print("toolchain:", [name for name in ("torch", "onnx", "edward") if name in sys.modules])
"""


@pytest.mark.parametrize(
    ("chosen", "seen"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "true"}, "true")]
)
def test_the_runtime_uses_no_torch_no_socket_and_no_telemetry(bundle_for, chosen, seen):
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"} | chosen
    command = [sys.executable, "-c", WATCHED_TRANSLATION, bundle_for()]
    output = subprocess.check_output(command, env=environment, text=True)
    assert output.splitlines() == [f"telemetry off: {seen}", "toolchain: []"]

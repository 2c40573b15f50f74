"""Runs an ONNX bundle with ONNX Runtime."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from edward_runtime.backend import Floats, Ids
from edward_runtime.bundle import Bundle, require_version
from edward_runtime.manifest import Graph

# How protobuf spells an external tensor's {key: "location", value: ...}, up to the value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12(.)", re.DOTALL)

Feed = dict[str, NDArray[Any]]


def load(bundle: Bundle, threads: int) -> "OnnxBackend":
    manifest = bundle.manifest
    least = manifest.engine.least_version
    require_version(bundle.path, "onnxruntime", onnxruntime.__version__, least)
    encode, step = manifest.graphs.encode, manifest.graphs.step
    return OnnxBackend(_Session(bundle, encode, threads), _Session(bundle, step, threads))


class _Session:
    def __init__(self, bundle: Bundle, graph: Graph, threads: int) -> None:
        self._bundle, self._file = bundle, graph.file
        path = bundle.file(graph.file)
        content = path.read_bytes()
        for match in _LOCATION.finditer(content):
            bundle.file(content[match.end() : match.end() + match[1][0]].decode(errors="replace"))

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # Errors arrive as exceptions.
        # The two graphs take turns, and one's idle threads must not spin on the other's cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                str(path), options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # Its errors share no narrower base class.
            raise bundle.damaged(f"ONNX Runtime cannot load {graph.file} ({error})") from error
        self.inputs = self._session.get_inputs()
        self.outputs = [output.name for output in self._session.get_outputs()]

    def run(self, feed: Feed) -> list[NDArray[Any]]:
        try:
            return list(self._session.run(self.outputs, feed))
        except Exception as error:
            if "allocate" in str(error):
                raise MemoryError(str(error)) from error
            raise self._bundle.damaged(f"ONNX Runtime cannot run {self._file} ({error})") from error


class OnnxBackend:
    name = f"onnxruntime {onnxruntime.__version__}"

    def __init__(self, encode: _Session, step: _Session) -> None:
        self._encode, self._step = encode, step
        self._pasts = {port.name: port.shape for port in step.inputs if "past" in port.name}

    def encode(self, source_bs: Ids, length_b: Ids, direction: int) -> "_Decoding":
        feed: Feed = {
            "source_mask": (np.arange(source_bs.shape[1]) < length_b[:, None]).astype(np.int32),
            "direction": np.array([direction], dtype=np.int64),
        }
        memories = self._encode.run({"source": source_bs, **feed})
        feed.update(zip(self._encode.outputs, memories, strict=True))
        for name, (_, heads, _, head_size) in self._pasts.items():
            feed[name] = np.empty((len(source_bs), heads, 0, head_size), dtype=np.float32)
        feed["position"] = np.zeros(1, dtype=np.int64)
        return _Decoding(self._step, feed, list(self._pasts))


@dataclass(frozen=True)
class _Decoding:
    session: _Session
    feed: Feed
    pasts: list[str]

    def step(self, token_b: Ids) -> Floats:
        self.feed["token"] = token_b
        logits_bv, *presents = self.session.run(self.feed)
        self.feed.update(zip(self.pasts, presents, strict=True))
        self.feed["position"][0] += 1
        return logits_bv

    def select(self, rows: Ids) -> None:
        for name in self.feed.keys() - {"token", "position", "direction"}:
            self.feed[name] = self.feed[name][rows]

"""Runs an ONNX bundle with ONNX Runtime."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from edward_runtime.bundle.bundle import Bundle, require_version
from edward_runtime.bundle.manifest import Graph, Manifest
from edward_runtime.search.backend import Decoding, Floats, Ids, pad

# How protobuf spells an external tensor's {key: "location", value: ...}, up to the value's length.
_LOCATION = re.compile(rb"\x0a\x08location\x12(.)", re.DOTALL)
_OUT_OF_MEMORY = re.compile("to allocate|bad.alloc")
_SPARE_SLOTS = 16
_ENCODED_TOKENS = 384  # At a time. More would push the activations out of the processor's cache.
_PROBE_ROWS = 7  # Kernels take four rows at a time, then two, then one.

Feed = dict[str, NDArray[Any]]


def check(bundle: Bundle) -> None:
    least = bundle.manifest.engine.least_version
    require_version(bundle.path, "onnxruntime", onnxruntime.__version__, least)


def load(bundle: Bundle, threads: int, noise_plne: Floats | None = None) -> "OnnxBackend":
    """With a roster's noise for each position, the roster's graph takes the steps."""
    check(bundle)
    graphs = bundle.manifest.graphs
    step = graphs.roster if graphs.roster and noise_plne is not None else graphs.step
    encode = _Session(bundle, graphs.encode, threads)
    return OnnxBackend(bundle.manifest, encode, _Session(bundle, step, threads), noise_plne)


class _Session:
    def __init__(self, bundle: Bundle, graph: Graph, threads: int) -> None:
        self._bundle, self._file, self.graph = bundle, graph.file, graph
        path = bundle.file(graph.file)
        content = path.read_bytes()
        for match in _LOCATION.finditer(content):
            bundle.file(content[match.end() : match.end() + match[1][0]].decode(errors="replace"))

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # Errors arrive as exceptions.
        options.enable_mem_pattern = False  # It plans for each shape, and shapes seldom repeat.
        # The two graphs take turns, and one's idle threads must not spin on the other's cores.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                str(path), options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # Its errors share no narrower base class.
            raise bundle.damaged(f"ONNX Runtime cannot load {graph.file} ({error})") from error
        self.inputs = [port.name for port in self._session.get_inputs()]
        self.outputs = {port.name: port.shape for port in self._session.get_outputs()}
        promised = [port.name for port in graph.all_inputs + graph.all_outputs]
        if [*self.inputs, *self.outputs] != promised:
            raise bundle.damaged(f"{graph.file} lacks the inputs and outputs in its manifest")

    def call(self) -> "_Call":
        return _Call(self, self._session)

    def failure(self, error: Exception) -> Exception:
        if _OUT_OF_MEMORY.search(str(error)):
            return MemoryError(str(error))
        return self._bundle.damaged(f"ONNX Runtime cannot run {self._file} ({error})")


class _Call:
    """A graph bound to arrays, which it reads and writes where they lie each time that it runs."""

    def __init__(self, owner: _Session, session: onnxruntime.InferenceSession) -> None:
        self._owner, self._session, self._binding = owner, session, session.io_binding()
        self._arrays: Feed = {}  # Kept alive here, since the binding has only their addresses.

    def bind(self, arrays: Iterable[tuple[str, NDArray[Any]]]) -> None:
        for name, array in arrays:
            self._arrays[name] = array = np.ascontiguousarray(array)
            binding = self._binding
            bind = binding.bind_output if name in self._owner.outputs else binding.bind_input
            try:
                bind(name, "cpu", 0, array.dtype, array.shape, array.__array_interface__["data"][0])
            except Exception as error:
                raise self._owner.failure(error) from error

    def run(self) -> None:
        try:
            self._session.run_with_iobinding(self._binding)
        except Exception as error:
            raise self._owner.failure(error) from error


@dataclass(frozen=True)
class _Memory:
    """What `step` needs of a batch of sources."""

    common: Feed
    by_sentence: Feed
    column_bn: Ids | None
    """With a shortlist, a batch scores all its rows' words, and each row picks out its own."""


class OnnxBackend:
    name = f"onnxruntime {onnxruntime.__version__}"

    def __init__(
        self, manifest: Manifest, encode: _Session, step: _Session, noise_plne: Floats | None
    ) -> None:
        self._manifest, self._noise_plne = manifest, noise_plne
        self._encode, self._step = encode, step

    def encode(
        self, source_bs: Ids, length_b: Ids, direction: int, word_bn: Ids | None = None
    ) -> Decoding:
        if len(source_bs) == 1 or self.takes_batches:
            return self._begin(source_bs, length_b, direction, word_bn)
        lists = [None] * len(source_bs) if word_bn is None else list(word_bn[:, None])
        rows = zip(source_bs[:, None], length_b[:, None], lists, strict=True)
        return _Apart([self._begin(ids[:, : n[0]], n, direction, own) for ids, n, own in rows])

    @cached_property
    def takes_batches(self) -> bool:
        """Whether a sentence gets the same result in a batch as alone.

        Where activations are rounded, that takes the same bits, which only a trial can show: int4
        on AVX2 has a kernel of its own for one row, and older int8 graphs share one scale.
        """
        if self._manifest.shortlist and self._noise_plne is not None:
            return False  # A roster's probabilities would be over the words of all the rows.
        if self._manifest.precision == "fp32":
            return True
        longest = self._manifest.limits.max_length
        sources = [[row] * min(row + 2, longest) for row in range(_PROBE_ROWS)]
        alone = [self._traces_of([source]) for source in sources]
        return np.array_equal(np.concatenate(alone), self._traces_of(sources))

    def _traces_of(self, sources: list[list[int]]) -> Floats:
        """A row for each: its cache, and its logits unless a shortlist's fp32 product gave them."""
        source_bs, length_b = pad(sources, 0)
        word_bn = np.zeros((len(sources), 1), np.int64) if self._manifest.shortlist else None
        decoding = self._begin(source_bs, length_b, 0, word_bn)
        for token_b in source_bs.T[:2]:
            logits_bv = decoding.step(token_b)
        cache_bn = decoding.filled_lbhpk.swapaxes(0, 1).reshape(len(sources), -1)
        return cache_bn if self._manifest.shortlist else np.hstack([cache_bn, logits_bv])

    def _begin(
        self, source_bs: Ids, length_b: Ids, direction: int, word_bn: Ids | None
    ) -> "_Decoding":
        rows, length = source_bs.shape
        room = max(0, self._manifest.limits.max_length - length)
        if padding := min(-length % self._encode.graph.source_multiple, room):
            source_bs = np.hstack([source_bs, np.zeros((rows, padding), source_bs.dtype)])
            length += padding
        sizes, column_bn = {"batch": rows, "source": length}, None
        common: Feed = {"direction": np.array([direction], dtype=np.int64)}
        by_sentence: Feed = {
            "source_mask": (np.arange(length) < length_b[:, None]).astype(np.int32)
        }
        call = self._encode.call()
        if word_bn is not None:
            word_n = np.unique(word_bn) if rows > 1 else word_bn[0]
            column_bn = word_n.searchsorted(word_bn) if rows > 1 else None
            sizes["words"] = len(word_n)
            call.bind([("words", word_n)])
        for name, shape in self._encode.outputs.items():
            output = np.empty([sizes.get(size, size) for size in shape], np.float32)
            (common if name.startswith("word") else by_sentence)[name] = output

        call.bind(common.items())
        at_a_time = rows if "words" in sizes else max(1, _ENCODED_TOKENS // length)
        for first in range(0, rows, at_a_time):
            ports = (("source", source_bs), *by_sentence.items())
            call.bind((name, array[first : first + at_a_time]) for name, array in ports)
            call.run()
        return _Decoding(self._step, _Memory(common, by_sentence, column_bn), self._noise_plne)


class _Apart:
    """A batch whose sentences each run as they would alone."""

    def __init__(self, decodings: list["_Decoding"]) -> None:
        self._decodings, self._sentence_b = decodings, np.arange(len(decodings))

    def step(self, token_b: Ids) -> Floats:
        by_sentence = [
            self._decodings[sentence].step(token_b[self._sentence_b == sentence])
            for sentence in np.unique(self._sentence_b)
        ]
        return np.concatenate(by_sentence)[self._sentence_b.argsort(kind="stable").argsort()]

    def select(self, rows: Ids) -> None:
        before_b, self._sentence_b = self._sentence_b, self._sentence_b[rows]
        for sentence in np.unique(self._sentence_b):
            own_rows = np.flatnonzero(before_b == sentence)
            kept_rows = rows[self._sentence_b == sentence]
            self._decodings[sentence].select(own_rows.searchsorted(kept_rows))


class _Decoding:
    """Between steps, only the rows that `select` moves are copied."""

    def __init__(self, step: _Session, memory: _Memory, noise_plne: Floats | None) -> None:
        self._call, self._in_place, self._noise_plne = step.call(), step.graph.in_place, noise_plne
        self._is_recurrent = bool(step.graph.cells)
        self._by_sentence, self._column_bn = memory.by_sentence, memory.column_bn
        words = memory.common.get("word_vectors")
        self._scored = step.outputs["logits"][1] if words is None else len(words)
        self._pasts = [name for name in step.inputs if name.startswith("past")]
        self._presents = [name.replace("past", "present") for name in self._pasts]
        rows, self._source_length = self._by_sentence["source_mask"].shape
        _, heads, _, head_size = step.outputs[self._presents[0]]
        slots = 1 if self._is_recurrent else 0
        self._cache_lbhpk = np.zeros((len(self._pasts), rows, heads, slots, head_size), np.float32)
        if self._is_recurrent:
            self._bind_cache(self._cache_lbhpk, self._cache_lbhpk)
        self._sentence_b, self._position_1 = np.arange(rows), np.zeros(1, np.int64)
        self._call.bind(
            {**memory.common, **self._by_sentence, "position": self._position_1}.items()
        )

    @property
    def filled_lbhpk(self) -> Floats:
        return self._cache_lbhpk[:, :, :, : self._position_1[0]]

    def step(self, token_b: Ids) -> Floats:
        position = self._position_1[0]
        if position == self._cache_lbhpk.shape[3] and not self._is_recurrent:
            self._make_room()
        if self._noise_plne is not None:
            self._call.bind([("noise", self._noise_plne[position])])
        logits_bv = np.empty((len(token_b), self._scored), np.float32)
        self._call.bind([("token", token_b), ("logits", logits_bv)])
        self._call.run()
        self._position_1 += 1
        if self._column_bn is None:
            return logits_bv
        return np.take_along_axis(logits_bv, self._column_bn[self._sentence_b], axis=1)

    def select(self, rows: Ids) -> None:
        before_b, self._sentence_b = self._sentence_b, self._sentence_b[rows]
        if len(rows) > len(before_b):
            self._cache_lbhpk = self._cache_lbhpk.take(rows, axis=1)
            self._by_sentence = {name: array[rows] for name, array in self._by_sentence.items()}
        else:
            moved = np.flatnonzero(rows != np.arange(len(rows)))
            self.filled_lbhpk[:, moved] = self.filled_lbhpk[:, rows[moved]]
            # A beam's hypotheses trade places at most steps, but they share their source.
            if len(moved := np.flatnonzero(self._sentence_b != before_b[: len(rows)])):
                for array in self._by_sentence.values():
                    array[moved] = array[rows[moved]]
        if len(rows) != len(before_b):
            self._cache_lbhpk = self._cache_lbhpk[:, : len(rows)]
            self._call.bind((name, array[: len(rows)]) for name, array in self._by_sentence.items())
            self._bind_cache(self._cache_lbhpk, self._cache_lbhpk)

    def _make_room(self) -> None:
        past_lbhpk = self._cache_lbhpk
        *front, filled, head_size = past_lbhpk.shape
        room = (filled or self._source_length) // 2 + _SPARE_SLOTS if self._in_place else 1
        self._cache_lbhpk = np.empty((*front, filled + room, head_size), np.float32)
        if self._in_place:
            self._cache_lbhpk[:, :, :, :filled] = past_lbhpk
            past_lbhpk = self._cache_lbhpk
        self._bind_cache(past_lbhpk, self._cache_lbhpk)

    def _bind_cache(self, past_lbhpk: Floats, present_lbhpk: Floats) -> None:
        self._call.bind(zip(self._pasts, past_lbhpk, strict=True))
        self._call.bind(zip(self._presents, present_lbhpk, strict=True))

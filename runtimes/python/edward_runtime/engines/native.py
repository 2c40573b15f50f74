"""Runs a native bundle with our own engine. Each call into it releases the GIL."""

import ctypes
from ctypes import byref, c_char_p, c_float, c_int, c_int32, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from edward_runtime import __version__
from edward_runtime.bundle.bundle import Bundle, require_version
from edward_runtime.errors import EdwardError
from edward_runtime.search.backend import Floats, Ids

_LIBRARY = Path(__file__).with_name("libedward_engine.so")
_DAMAGED, _OUT_OF_MEMORY = 1, 3
_NO_TOKEN = -1
# As in runtimes/cpp/engine/binding.cpp: the result, then the arguments.
_FUNCTIONS: dict[str, list[Any]] = {
    "message": [c_char_p],
    "open": [c_int, c_void_p, c_size_t, c_size_t, c_void_p],
    "kernels": [c_char_p, c_void_p],
    "close": [None, c_void_p],
    "encode": [c_int, *[c_void_p, c_size_t] * 4, c_void_p],
    "columns": [c_size_t, c_void_p],
    "step": [c_int, c_void_p, c_void_p, c_void_p],
    "choose": [c_int, c_void_p, c_void_p, c_size_t, c_int32, c_void_p, c_void_p],
    "select": [c_int, c_void_p, c_void_p, c_size_t],
    "end": [None, c_void_p],
}


@cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(_LIBRARY))
    except OSError as error:
        fact = f"cannot be loaded ({error})" if _LIBRARY.exists() else "was not built"
        raise EdwardError(
            f"the native target needs EDWARD's own engine, which {fact}.\n"
            "Install EDWARD again on Linux or macOS with a C++ compiler, or export for ONNX."
        ) from error
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(loaded, f"engine_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def check(bundle: Bundle) -> None:
    require_version(bundle.path, "EDWARD", __version__, bundle.manifest.engine.least_version)
    library()


def load(bundle: Bundle, threads: int) -> "NativeBackend":
    check(bundle)
    return NativeBackend(bundle, threads)


class NativeBackend:
    def __init__(self, bundle: Bundle, threads: int) -> None:
        self.library, self.engine = library(), c_void_p()
        self._bundle, self._file = bundle, bundle.manifest.graphs.step.file
        try:
            self._weights = np.memmap(bundle.file(self._file), mode="r")
        except (OSError, ValueError) as error:
            raise bundle.damaged(f"{self._file} cannot be mapped ({error})") from error
        address, size = self._weights.ctypes.data, len(self._weights)
        self.check(self.library.engine_open(address, size, threads, byref(self.engine)))
        self.name = f"edward {__version__} ({self.library.engine_kernels(self.engine).decode()})"

    def __del__(self) -> None:
        self.library.engine_close(self.engine)

    def encode(
        self, source_bs: Ids, length_b: Ids, direction: int, word_bn: Ids | None = None
    ) -> "_Decoding":
        (rows, longest), state = source_bs.shape, c_void_p()
        sources = (rows, _bytes(source_bs), longest, _bytes(length_b), direction)
        words = (None, 0) if word_bn is None else (_bytes(word_bn), word_bn.shape[1])
        self.check(self.library.engine_encode(self.engine, *sources, *words, byref(state)))
        return _Decoding(self, state, rows)

    def check(self, status: int) -> None:
        if status == _OUT_OF_MEMORY:
            raise MemoryError
        if status:
            message = self.library.engine_message().decode(errors="replace")
            if status == _DAMAGED:
                raise self._bundle.damaged(f"{self._file} cannot be used, since {message}")
            raise EdwardError(message)


class _Decoding:
    """A greedy step of a small model takes as long as ten calls to NumPy, so it makes none."""

    def __init__(self, backend: NativeBackend, state: c_void_p, rows: int) -> None:
        self._backend, self._library, self._state = backend, backend.library, state
        self._columns: int = self._library.engine_columns(state)
        self._resize(rows)

    def __del__(self) -> None:
        self._library.engine_end(self._state)

    @property
    def chooser(self) -> "_Decoding":
        return self

    def step(self, token_b: Ids) -> Floats:
        self._tokens[:] = token_b.tolist()
        logits_bv = np.empty((len(token_b), self._columns), np.float32)
        status = self._library.engine_step(self._state, self._tokens, logits_bv.ctypes.data)
        self._backend.check(status)
        return logits_bv

    def greatest(self, tokens: list[int], banned: int | None) -> list[int]:
        self._choose(tokens, 1, banned, self._best, None)
        return self._best[:]

    def likeliest(self, tokens: list[int], count: int, banned: int | None) -> tuple[Ids, Floats]:
        shape = (len(tokens), count := min(count, self._columns))
        best: Any = (c_int32 * (len(tokens) * count))()
        scores: Any = (c_float * len(best))()
        self._choose(tokens, count, banned, best, scores)
        return np.ndarray(shape, np.int32, best).astype(np.int64), np.ndarray(shape, "f", scores)

    def select(self, rows: Ids) -> None:
        self._backend.check(self._library.engine_select(self._state, _bytes(rows), len(rows)))
        if len(rows) != len(self._tokens):
            self._resize(len(rows))

    def _choose(self, tokens: list[int], count: int, banned: int | None, *outputs: object) -> None:
        self._tokens[:] = tokens
        banned = _NO_TOKEN if banned is None else banned
        status = self._library.engine_choose(self._state, self._tokens, count, banned, *outputs)
        if status:
            self._backend.check(status)

    def _resize(self, rows: int) -> None:
        self._tokens: Any = (c_int32 * rows)()
        self._best = (c_int32 * rows)()


def _bytes(ids: Ids) -> bytes:
    return ids.astype(np.int64, copy=False).tobytes()

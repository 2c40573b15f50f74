"""Writing a .pte file: a flatbuffer, and then segments of data.

ExecuTorch's wheel has the schemas and their compiler. Its pte-file-format.md describes the rest.
"""

import json
import struct
import subprocess
from collections.abc import Sequence
from hashlib import sha256
from importlib.metadata import distribution
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor

from edward_runtime.errors import EdwardError
from edward_runtime.installation import pip_command

Table = dict[str, Any]
"""Of a flatbuffer, as flatc reads it from JSON."""

_FLATC = "executorch/data/bin/flatc"
_PROGRAM_SCHEMA = "executorch/schema/program.fbs"
_XNNPACK_SCHEMA = "executorch/backends/xnnpack/serialization/schema.fbs"
# The magic, this header's size, the flatbuffer's size, and the segments' start and size.
_PROGRAM_HEADER = struct.Struct("<4sIQQQ")
# The magic, this header's size, and the start and size of the flatbuffer and of inline weights.
_XNNPACK_HEADER = struct.Struct("<4x4sHIIIQ")
_ALIGNMENT = 16
_OVERREAD = 16  # XNNPACK's kernels may read so many bytes past a tensor's end.


def union(field: str, kind: str, table: Table) -> Table:
    return {f"{field}_type": kind, field: table}


def padded(size: int) -> int:
    return -(-(size + _OVERREAD) // _ALIGNMENT) * _ALIGNMENT


class Program:
    """What the methods refer to. Equal bytes are stored once, whoever reads them."""

    def __init__(self) -> None:
        self._delegates: list[Table] = []
        self._contents: dict[str, memoryview] = {}
        self._constants: dict[str, int] = {}
        self._weights: dict[str, str] = {}

    def add_delegate(self, graph: Table) -> int:
        """Returns its segment."""
        self._delegates.append(graph)
        return len(self._delegates) - 1

    def add_constant(self, tensor: Tensor) -> int:
        """For a method. Returns its index, which counts from 1."""
        return self._constants.setdefault(self._store(tensor), len(self._constants) + 1)

    def add_weight(self, tensor: Tensor, scales: Tensor | None) -> str:
        """For XNNPACK. Returns its key, by which a whole process may share what was packed."""
        digest = self._store(tensor)
        key = digest if scales is None else digest + self._store(scales)
        self._weights[key] = digest
        return key

    def save(self, path: Path, plans: Sequence[Table]) -> None:
        graphs = _compile(_XNNPACK_SCHEMA, ".bin", self._delegates, path.parent)
        pieces: dict[int | str, bytes | memoryview] = dict(enumerate(map(_with_header, graphs)))
        pieces |= {digest: self._contents[digest] for digest in (*self._constants, *self._contents)}
        ends = list(accumulate(padded(len(piece)) for piece in pieces.values()))
        offsets = dict(zip(pieces, [0, *ends], strict=False))

        def segment(piece: int | str) -> Table:
            return {"offset": offsets[piece], "size": len(pieces[piece])}

        # The constants are one segment. A tied embedding's own segment lies within it.
        start, end = ends[len(graphs) - 1], ends[len(graphs) + len(self._constants) - 1]
        keys = sorted(self._weights, key=lambda key: offsets[self._weights[key]])
        program = {
            "execution_plan": plans,
            "segments": [
                *map(segment, range(len(graphs))),
                {"offset": start, "size": end - start},
                *(segment(self._weights[key]) for key in keys),
            ],
            "constant_segment": {
                "segment_index": len(graphs),
                "offsets": [0, *(offsets[digest] - start for digest in self._constants)],
            },
            "named_data": [
                {"key": key, "segment_index": at} for at, key in enumerate(keys, len(graphs) + 1)
            ],
        }
        [flatbuffer] = _compile(_PROGRAM_SCHEMA, ".pte", [program], path.parent)
        with path.open("wb") as file:
            for piece in (_with_segments(flatbuffer, ends[-1]), *pieces.values()):
                file.write(piece)
                file.write(bytes(padded(len(piece)) - len(piece)))

    def _store(self, tensor: Tensor) -> str:
        content = tensor.contiguous().view(-1).view(torch.uint8).numpy().data
        digest = sha256(content).hexdigest()[:24]
        self._contents[digest] = content
        return digest


def _compile(schema: str, suffix: str, tables: Sequence[Table], scratch: Path) -> list[bytes]:
    wheel = distribution("executorch")
    flatc, schema_file = (str(wheel.locate_file(file)) for file in (_FLATC, schema))
    with TemporaryDirectory(dir=scratch) as folder:
        sources = [Path(folder, f"{at}.json") for at in range(len(tables))]
        for source, table in zip(sources, tables, strict=True):
            source.write_text(json.dumps(table), encoding="ascii")
        command = [flatc, "--binary", "--no-warnings", schema_file, *(s.name for s in sources)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise EdwardError(
                f"executorch {wheel.version} cannot write the program: {done.stderr.strip()}\n"
                f"If the disk has room, run: {pip_command('edward-nmt[executorch]')}"
            )
        return [source.with_suffix(suffix).read_bytes() for source in sources]


def _with_header(graph: bytes) -> bytes:
    size, start = _XNNPACK_HEADER.size, padded(_XNNPACK_HEADER.size)
    header = _XNNPACK_HEADER.pack(b"XH00", size, start, len(graph), start + len(graph), 0)
    return header.ljust(start, b"\0") + graph


def _with_segments(flatbuffer: bytes, segment_bytes: int) -> bytes:
    """The header goes behind the root's offset and the file's magic, and so moves the root."""
    root, magic = struct.unpack_from("<I4s", flatbuffer)
    added = _PROGRAM_HEADER.size
    size = len(flatbuffer) + added
    header = _PROGRAM_HEADER.pack(b"eh00", added, size, padded(size), segment_bytes)
    return struct.pack("<I4s", root + added, magic) + header + flatbuffer[8:]

"""Marian's weights and shortlists on disk. No size that a file states is believed unchecked."""

import gzip
import io
import math
import struct
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edward.importers.refusal import Refusal
from edward.store.checkpoint import reading

Array = NDArray[Any]

CONFIG_ITEM = "special:model.yml"

# Weights hardly compress, so a file that unpacks to more than this is no model.
_MOST_GROWTH, _ALWAYS_ALLOWED = 20, 64_000_000
_PLAIN_TYPES = {0x404: "<f4", 0x402: "<f2", 0x101: "i1"}
# Integers and their multiplier. Firefox's fork of Marian numbers these types otherwise.
_SCALED_TYPES = {0x4101: "i1", 0x4102: "<i2", 0x10001: "i1", 0x10002: "<i2"}
_MOST_RANK = 4
_SHORTLIST_MAGIC = 0xF11A48D5013417F5


def read_unpacked(path: Path) -> bytes:
    """Whether it is gzipped or not."""
    with reading(path):
        content = path.read_bytes()
        if not content.startswith(b"\x1f\x8b"):
            return content
        unpacked = io.BytesIO()
        try:
            with gzip.open(io.BytesIO(content)) as file:
                while block := file.read(1 << 20):
                    unpacked.write(block)
                    _check_growth(unpacked.tell(), len(content))
        except (EOFError, zlib.error) as error:
            raise ValueError("it is cut off, or its packing is broken") from error
        return unpacked.getvalue()


def read_items(path: Path) -> dict[str, Array]:
    """Those of a .bin or .npz file. Matrices are [in, out], and int8 ones come as floats."""
    content = read_unpacked(path)
    with reading(path):
        is_npz = content.startswith(b"PK")
        return _npz_items(content, path.stat().st_size) if is_npz else _binary_items(content)


def read_shortlist(path: Path, sources: int, targets: int) -> tuple[int, Array, Array]:
    """How many of the first words every sentence gets; and each entry's source piece and word."""
    cursor = _Cursor(read_unpacked(path))
    with reading(path):
        magic, _, first, _, offset_count, word_count = cursor.numbers("Q", 6)
        if magic != _SHORTLIST_MAGIC:
            raise ValueError("it is not one of Marian's binary shortlists")
        offset_r = np.frombuffer(cursor.take(8 * offset_count), "<i8")
        word_n = np.frombuffer(cursor.take(4 * word_count), "<u4").astype(np.int64)
        if not 1 < offset_count <= sources + 1 or word_n.max(initial=0) >= targets:
            raise Refusal(f"{path.name} was made for another vocabulary", "Replace or remove it")
        if offset_r[0] or offset_r[-1] != word_count or (offset_r[1:] < offset_r[:-1]).any():
            raise ValueError("its rows do not fit its size")
    return min(first, targets), np.repeat(np.arange(offset_count - 1), np.diff(offset_r)), word_n


class _Cursor:
    def __init__(self, content: bytes | memoryview) -> None:
        self._rest = memoryview(content)

    def take(self, size: int) -> memoryview:
        if size > len(self._rest):
            raise ValueError("it is cut off")
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken

    def numbers(self, code: str, count: int) -> tuple[int, ...]:
        content = self.take(struct.calcsize(f"<{code}") * count)
        return struct.unpack(f"<{count}{code}", content)


def _binary_items(content: bytes) -> dict[str, Array]:
    cursor = _Cursor(content)
    version, count = cursor.numbers("Q", 2)
    if version != 1:
        is_pointer = content.startswith(b"version https://git-lfs")
        raise ValueError("it is only Git LFS's pointer" if is_pointer else "it is no Marian model")
    headers = list(struct.iter_unpack("<4Q", cursor.take(32 * count)))
    if any(rank > _MOST_RANK for _, _, rank, _ in headers):
        raise ValueError(f"it has an item of more than {_MOST_RANK} dimensions")
    names = [str(cursor.take(size)[:-1], "utf-8") for size, *_ in headers]
    shapes = [cursor.numbers("I", rank) for _, _, rank, _ in headers]
    cursor.take(*cursor.numbers("Q", 1))  # Padding.
    items = {}
    for name, (_, kind, _, size), shape in zip(names, headers, shapes, strict=True):
        data = cursor.take(size)
        if not name.endswith("_QuantMultA"):  # Fixed scales for activations, which we do not use.
            items[name] = _item(name, kind, shape, _Cursor(data))
    return items


def _item(name: str, kind: int, shape: tuple[int, ...], data: _Cursor) -> Array:
    if not (code := _PLAIN_TYPES.get(kind) or _SCALED_TYPES.get(kind)):
        raise Refusal(
            f"its {name} is packed for one kind of processor (type {kind:#x})",
            "Give the .npz, or convert that with marian-conv --gemm-type intgemm8",
        )
    value_n = np.frombuffer(data.take(math.prod(shape) * np.dtype(code).itemsize), code)
    if kind in _PLAIN_TYPES:
        return value_n.reshape(shape)
    with np.errstate(all="ignore"):  # What is not finite is refused later, by name.
        weight_n = value_n / np.frombuffer(data.take(4), "<f4")
    # The header says [in, out], but all except the embeddings are stored as [out, in].
    return weight_n.reshape(shape) if "Wemb" in name else weight_n.reshape(shape[::-1]).T


def _npz_items(content: bytes, size_on_disk: int) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_growth(sum(entry.file_size for entry in archive.infolist()), size_on_disk)
            return {
                entry.filename.removesuffix(".npy"): _npy(archive.open(entry).read(entry.file_size))
                for entry in archive.infolist()
            }
    except (zipfile.BadZipFile, EOFError, zlib.error, RuntimeError, TokenError) as error:
        raise ValueError("it is cut off, or its packing is broken") from error


def _npy(content: bytes) -> Array:
    """NumPy's own reader would first allocate whatever the header asks for."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, is_by_column, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.kind not in "fiu":
        raise ValueError("it has an item that holds no numbers")
    values = np.frombuffer(content, dtype, offset=file.tell())
    return values.reshape(shape, order="F" if is_by_column else "C")


def _check_growth(unpacked: int, packed: int) -> None:
    if unpacked > max(_ALWAYS_ALLOWED, _MOST_GROWTH * packed):
        raise ValueError(f"it unpacks to over {_MOST_GROWTH} times its size, which no model does")

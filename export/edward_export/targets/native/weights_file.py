"""The engine's file of weights, which runtimes/cpp/engine/weights.cpp reads."""

import struct
from hashlib import sha256
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from edward_export.quantise.rounding import Quantised

PANEL = 64
"""Output channels that lie side by side. Rows of floats are padded to a multiple of it, too."""

_MAGIC, _FORMAT = b"EDWARDNN", 1
_HEADER, _ENTRY = struct.Struct("<8sIIQ40x"), struct.Struct("<40s4IQ")
_NUMBER, _FLOATS = 0, 32


class WeightsFile:
    """Named numbers, tables and matrices. Equal bytes are stored once."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, int, int, int, int]] = {}
        self._offsets: dict[bytes, int] = {}
        self._contents: list[bytes] = []
        self._size = 0

    def numbers(self, prefix: str = "", **numbers: int) -> None:
        for name, number in numbers.items():
            self._entries[prefix + name] = (_NUMBER, 0, number, 0, 0)

    def table(self, name: str, values: Tensor | None) -> None:
        if values is not None:
            value_rc = torch.atleast_2d(values.detach()).float()
            rows, columns = value_rc.shape
            offset = self._store(F.pad(value_rc, (0, -columns % PANEL)))
            self._entries[name] = (_FLOATS, 0, rows, columns, offset)

    def matrix(self, name: str, matrix: Quantised, bias_o: Tensor | None, panel: int) -> None:
        """With a `panel` of 1, each row lies in one piece, and can only be looked up."""
        outputs, inputs = matrix.level_oi.shape
        level_oi = F.pad(matrix.level_oi, (0, -inputs % 4, 0, -outputs % PANEL))
        scale_og = F.pad(matrix.scale_og, (0, 0, 0, -outputs % PANEL))
        if matrix.bits == 8:
            word_ow4 = level_oi.unflatten(1, (-1, 4))
            rest = [scale_og, level_oi.sum(1, dtype=torch.int32)]
        else:
            low_ow4, high_ow4 = (level_oi + 8).byte().unflatten(1, (-1, 2, 4)).unbind(2)
            word_ow4 = low_ow4 | high_ow4 << 4
            rest = [_in_panels(scale_og.bfloat16(), panel)]
        offset = self._store(_in_panels(word_ow4, panel), *rest)
        self._entries[name] = (matrix.bits, panel, outputs, inputs, offset)
        self.table(f"{name}.bias", bias_o)

    def save(self, path: Path) -> None:
        first = _HEADER.size + _ENTRY.size * len(self._entries)
        with path.open("wb") as file:
            file.write(_HEADER.pack(_MAGIC, _FORMAT, len(self._entries), first + self._size))
            for name, (*shape, offset) in self._entries.items():
                file.write(_ENTRY.pack(name.encode(), *shape, first + offset))
            file.writelines(self._contents)

    def _store(self, *parts: Tensor) -> int:
        """Whole panels make every part a multiple of 64 bytes, so each begins a cache line."""
        content = b"".join(
            part.flatten().contiguous().view(torch.uint8).numpy().data for part in parts
        )
        digest = sha256(content).digest()
        if digest not in self._offsets:
            self._offsets[digest] = self._size
            self._contents.append(content)
            self._size += len(content)
        return self._offsets[digest]


def _in_panels(item_on: Tensor, panel: int) -> Tensor:
    """From [output, item] to [output / panel, item, panel]."""
    return item_on.unflatten(0, (-1, panel)).transpose(1, 2)

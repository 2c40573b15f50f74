"""Writing Marian's file formats, with NumPy alone. It shares no code with the importer."""

import struct

import numpy as np

FLOAT32, FLOAT16, BYTES, INT8 = 0x404, 0x402, 0x101, 0x4101
CONFIG = "special:model.yml"


def is_matrix(name):
    """Whether Firefox's files hold this weight in int8."""
    return "_W" in f"_{name}" and not name.endswith(("_QuantMultA", "scale", "bias", "_pre"))


def rounded(weight):
    """The int8 values, and the multiplier that they are to be divided by."""
    multiplier = np.float32(127 / np.abs(weight).max())
    return np.rint(weight * multiplier).astype(np.int8), multiplier


def item(name, array, kind):
    """A name, a type, a shape and the bytes."""
    if kind == INT8:
        values, multiplier = rounded(array)
        content = (values if "Wemb" in name else values.T).tobytes() + multiplier.tobytes()
    else:
        content = array.astype({FLOAT32: "<f4", FLOAT16: "<f2", BYTES: "i1"}[kind]).tobytes()
    return name, kind, array.shape, content + bytes(-len(content) % 256)


def binary(arrays, matrices=INT8, others=FLOAT32):
    """A .bin file with the content of an .npz."""
    kinds = {name: matrices if is_matrix(name) else others for name in arrays} | {CONFIG: BYTES}
    return packed([item(name, array, kinds[name]) for name, array in sorted(arrays.items())])


def packed(items):
    head = struct.pack("<2Q", 1, len(items))
    head += b"".join(struct.pack("<4Q", len(n) + 1, k, len(s), len(c)) for n, k, s, c in items)
    head += b"".join(name.encode() + b"\0" for name, *_ in items)
    head += b"".join(struct.pack(f"<{len(shape)}i", *shape) for _, _, shape, _ in items)
    padding = -(len(head) + 8) % 256
    return head + struct.pack("<Q", padding) + bytes(padding) + b"".join(c for *_, c in items)


def shortlist(words_of_pieces, first):
    """A lex.*.bin file. Its checksum is left 0."""
    offsets = np.cumsum([0, *map(len, words_of_pieces)], dtype="<u8")
    words = np.array([word for words in words_of_pieces for word in words], "<u4")
    best = max(map(len, words_of_pieces))
    head = struct.pack("<6Q", 0xF11A48D5013417F5, 0, first, best, len(offsets), len(words))
    return head + offsets.tobytes() + words.tobytes()

"""Reading an .mlpackage, and refusing one that refers to anything outside its bundle.

coremltools' own reader is not used, because it rewrites the package's Manifest.json.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from coremltools.proto import MIL_pb2, Model_pb2
from google.protobuf.message import DecodeError, Message

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.documents import read_small_file


@dataclass(frozen=True)
class Package:
    path: Path
    model: Model_pb2.Model
    weights: Path
    """The folder of the files that the model's constants lie in."""


class _Item(msgspec.Struct):
    path: str


class _Index(msgspec.Struct, rename="camel"):
    item_info_entries: dict[str, _Item]
    root_model_identifier: str


def open_package(bundle: Bundle) -> Package:
    name = bundle.manifest.graphs.step.file
    model_file = _root_model(bundle, name)
    try:
        model = Model_pb2.Model.FromString(bundle.file(model_file).read_bytes())
    except DecodeError as error:
        raise bundle.damaged(f"{model_file} is not a Core ML model") from error
    if not model.HasField("mlProgram"):
        raise bundle.damaged(f"{model_file} holds no ML program")
    weights = f"{model_file.rpartition('/')[0]}/weights"
    for reference in set(_file_references(model.mlProgram)):
        folder, _, file = reference.rpartition("/")
        if folder != "@model_path/weights":
            raise bundle.damaged(f"{model_file} refers to {reference!r}, outside its weights")
        bundle.file(f"{weights}/{file}")
    return Package(bundle.path / name, model, bundle.path / weights)


def _root_model(bundle: Bundle, package: str) -> str:
    index_file = f"{package}/Manifest.json"
    try:
        index = msgspec.json.decode(read_small_file(bundle.file(index_file)), type=_Index)
    except (msgspec.DecodeError, RecursionError, ValueError) as error:
        raise bundle.damaged(f"{index_file} cannot be read ({error})") from error
    items = {key: f"{package}/Data/{item.path}" for key, item in index.item_info_entries.items()}
    for item in items.values():
        # An item is one of the bundle's files, or a folder of them.
        bundle.file(next((f for f in bundle.manifest.files if f.startswith(f"{item}/")), item))
    if index.root_model_identifier not in items:
        raise bundle.damaged(f"{index_file} names no model")
    return items[index.root_model_identifier]


def _file_references(value: Any) -> Iterator[str]:
    if isinstance(value, MIL_pb2.Value.BlobFileValue):
        yield value.fileName
    elif isinstance(value, Message):
        for field, content in value.ListFields():
            if field.message_type:
                yield from _file_references(content)
    else:  # A repeated field, or a map.
        for part in value.values() if hasattr(value, "values") else value:
            yield from _file_references(part)

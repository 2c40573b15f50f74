"""Merging converted functions into one package, with the same bytes every time."""

import json
import uuid
from collections.abc import Mapping
from pathlib import Path

import coremltools as ct


def merge(functions: Mapping[str, Path], package: Path) -> None:
    """coremltools stores equal constants once, whichever functions they belong to."""
    descriptor = ct.utils.MultiFunctionDescriptor()
    for name, part in functions.items():
        descriptor.add_function(str(part), "main", name)
    descriptor.default_function_name = next(iter(functions))
    ct.utils.save_multifunction(descriptor, str(package))
    _normalise_model(next(package.rglob("*.mlmodel")))
    _normalise_index(package / "Manifest.json")
    # Some were temporary files, which only their owner may read.
    usual = package.parent.stat().st_mode & 0o777
    for path in (package, *package.rglob("*")):
        path.chmod(usual if path.is_dir() else usual & 0o666)


def _normalise_model(path: Path) -> None:
    """Without the day of the conversion, and with protobuf's maps in order."""
    model = ct.proto.Model_pb2.Model.FromString(path.read_bytes())
    model.description.metadata.userDefined.pop("com.github.apple.coremltools.conversion_date", None)
    path.write_bytes(model.SerializeToString(deterministic=True))


def _normalise_index(path: Path) -> None:
    """With identifiers made from the items' paths, in place of random ones."""
    index = json.loads(path.read_bytes())
    items = index["itemInfoEntries"]
    fixed = {
        drawn: str(uuid.uuid5(uuid.NAMESPACE_URL, item["path"])).upper()
        for drawn, item in items.items()
    }
    index["itemInfoEntries"] = {fixed[drawn]: item for drawn, item in items.items()}
    index["rootModelIdentifier"] = fixed[index["rootModelIdentifier"]]
    path.write_text(json.dumps(index, indent=4, sort_keys=True) + "\n", encoding="utf-8")

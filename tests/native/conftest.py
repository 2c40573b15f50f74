"""The C library, and bundles for it that need no export."""

import hashlib
import json
from pathlib import Path

import pytest

from edward_runtime.text.vocabulary import Vocabulary

from .c_api import Assets, Library, Scripted

ROOT = Path(__file__).parents[2]
TINY = ROOT / "tests/formats/1/bundle"
CONFORMANCE = ROOT / "runtimes/rules/conformance"
SUITE = json.loads((CONFORMANCE / "text.json").read_bytes())
VOCABULARIES = {path.name: Vocabulary(path.read_bytes()) for path in CONFORMANCE.glob("*.model")}
VOCABULARY = VOCABULARIES["vocabulary.model"]
DIRECTIONS = ["de-en", "en-de", "zh-en"]


def sealed(contents, manifest):
    """A bundle's files, with a manifest that vouches for them."""
    files = {
        name: {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        for name, data in contents.items()
    }
    return contents | {"manifest.json": json.dumps({"files": files} | manifest).encode()}


def unsealed(folder):
    """A bundle's other files, and its manifest without their hashes."""
    contents = {path.name: path.read_bytes() for path in folder.iterdir()}
    manifest = json.loads(contents.pop("manifest.json"))
    del manifest["files"]
    return contents, manifest


def scripted_assets(max_length=SUITE["max_length"], rules=None, files=None, **changes):
    contents = {
        "vocabulary.model": VOCABULARY.serialized,
        "text.json": json.dumps(SUITE["rules"] | (rules or {})).encode(),
    }
    own = {"target": "scripted", "directions": DIRECTIONS, "limits": {"max_length": max_length}}
    return Assets(sealed(contents | (files or {}), unsealed(TINY)[1] | own | changes))


def scripted_backend(model, vocabulary=VOCABULARY):
    """`model` is a function from text to text."""
    return Scripted(
        lambda ids: [*vocabulary.encode(model(vocabulary.decode(ids))), vocabulary.end],
        second_choice=vocabulary.encode("o")[-1],
    )


@pytest.fixture(scope="session")
def library(built):
    return Library(built("native") / "libedward.so")

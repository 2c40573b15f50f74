"""Telling from a manifest alone whether its bundle is worth downloading."""

from pathlib import Path

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.documents import parse_document
from edward_runtime.bundle.manifest import FORMAT_VERSION, MANIFEST_FILE, Manifest
from edward_runtime.engines import check_engine


def check_manifest(content: bytes | str) -> None:
    """Raise what `Translator.load` would, if this installation cannot run the bundle.

    `content` is that of the bundle's manifest.json. No other file is read.
    """
    encoded = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    manifest = parse_document(encoded, Path(MANIFEST_FILE), Manifest, FORMAT_VERSION)
    bundle = Bundle(Path("this download"), manifest)
    bundle.require_runtime()
    check_engine(bundle)

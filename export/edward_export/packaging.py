"""Writing the files of a bundle."""

import os
from collections.abc import Iterator, Set
from pathlib import Path

import msgspec

from edward.checkpoint import SEGMENTER_FILES, VOCABULARY_FILE, Checkpoint, write_vocabulary
from edward.inspect import measured_size
from edward.locations import is_starter
from edward.progress import SILENT, Progress
from edward.starter import sample_sentences
from edward.text_rules import text_rules
from edward_export.compensation import round_to_int4
from edward_export.conversion import convert
from edward_export.orders import Format
from edward_export.readme import bundle_readme
from edward_export.targets import Request
from edward_export.variant import VariantSpec, cut
from edward_runtime.bundle import Bundle, describe_file, read_manifest
from edward_runtime.documents import format_document
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra
from edward_runtime.manifest import (
    MANIFEST_FILE,
    Limits,
    Manifest,
    Origin,
    Validation,
    VariantInfo,
)
from edward_runtime.translator import Translator, load_rules, load_search

_LEAST_RUNTIME_VERSION = "0.1.0"
_TEXT_RULES_FILE = "text.json"
_GOLDEN_SENTENCES = 4
# Packaged texts for any language. They show whether an app agrees on awkward input.
_GOLDEN_TEXTS = (
    "12, 345 + 6.7?",
    "Café  Zürich – “OK” 🙂",
    "TAXI! <b>Hotel</b> {name}: 1.250,50 €",
)


def own_files(folder: Path) -> Set[str]:
    try:
        return {MANIFEST_FILE, *(name.partition("/")[0] for name in read_manifest(folder).files)}
    except EdwardError:
        return set()


def write_model(
    folder: Path,
    checkpoint: Checkpoint,
    spec: VariantSpec,
    format: Format,
    progress: Progress = SILENT,
) -> Bundle:
    """The graphs, the tables and a manifest: enough to run the bundle, and so to judge it."""
    target = format.target
    require_extra(target.name, target.converter, f"the {target.name} target")
    progress.status("cutting")
    variant = cut(checkpoint, spec)
    kept = [checkpoint.directions.index(direction) for direction in spec.directions]
    vocabulary = checkpoint.vocabulary.for_directions(kept)
    if format.precision == "int4":
        round_to_int4(variant, vocabulary, progress)
    request = Request(format.precision, folder, format.tflite_runtime, progress)
    lowered = convert(target, variant, request)
    write_vocabulary(folder, vocabulary)
    rules = text_rules(vocabulary, spec.directions)
    (folder / _TEXT_RULES_FILE).write_bytes(msgspec.json.encode(rules))
    manifest = Manifest(
        least_runtime_version=_LEAST_RUNTIME_VERSION,
        target=target.name,
        precision=format.precision,
        engine=lowered.engine,
        variant=VariantInfo(routing=spec.routing, **vars(measured_size(checkpoint, spec.width))),
        directions=spec.directions,
        limits=Limits(checkpoint.model.config.max_length, lowered.buckets),
        vocabulary=VOCABULARY_FILE,
        segmenters=SEGMENTER_FILES if vocabulary.segmenters else None,
        prefixes=vocabulary.prefixes,
        text_rules=_TEXT_RULES_FILE,
        graphs=lowered.graphs,
        delegation=lowered.delegation,
        checkpoint=Origin(checkpoint.name, checkpoint.sha256, _location(checkpoint, folder)),
        licence=checkpoint.description.licence,
        credits=checkpoint.description.credits,
        validation=None,
        files={},
    )
    return seal(folder, manifest)


def write_documents(bundle: Bundle, validation: Validation | None) -> Bundle:
    manifest = msgspec.structs.replace(bundle.manifest, validation=validation)
    golden = msgspec.json.Encoder().encode_lines(list(_golden(bundle)))
    (bundle.path / "golden.jsonl").write_bytes(golden)
    (bundle.path / "README.md").write_text(bundle_readme(manifest), encoding="utf-8")
    return seal(bundle.path, manifest)


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Write `manifest` with the size and hash of every file that is in the folder now."""
    paths = sorted(p for p in folder.rglob("*") if p.is_file() and p != folder / MANIFEST_FILE)
    files = {path.relative_to(folder).as_posix(): describe_file(path) for path in paths}
    sealed = msgspec.structs.replace(manifest, files=files)
    (folder / MANIFEST_FILE).write_bytes(format_document(sealed))
    return Bundle(folder, sealed)


def _golden(bundle: Bundle) -> Iterator[dict[str, object]]:
    search = load_search(bundle)
    translator = Translator(search, bundle.manifest.directions, load_rules(bundle))
    for index, direction in enumerate(translator.directions):
        for text in (*sample_sentences(direction)[:_GOLDEN_SENTENCES], *_GOLDEN_TEXTS):
            source_ids = search.vocabulary.encode(text)
            if len(source_ids) <= search.longest_source:
                yield {
                    "direction": direction,
                    "text": text,
                    "source_ids": source_ids,
                    "output_ids": search.run([source_ids], index)[0],
                    "translation": translator.translate(text, direction),
                }


def _location(checkpoint: Checkpoint, folder: Path) -> str | None:
    if is_starter(checkpoint.path):
        return None
    relative = Path(os.path.relpath(checkpoint.path.resolve(), folder.resolve()))
    return relative.as_posix()

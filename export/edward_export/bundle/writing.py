"""Writing the files of a bundle."""

import os
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec

from edward.inference.dials import Dials
from edward.inference.text_rules import text_rules
from edward.inspect import measured_size
from edward.progress import SILENT, Progress
from edward.starter import sample_sentences
from edward.store.checkpoint import (
    SEGMENTER_FILES,
    SHORTLIST_FILE,
    VOCABULARY_FILE,
    Checkpoint,
    write_vocabulary,
)
from edward.store.locations import is_starter
from edward_export.bundle.readme import bundle_readme
from edward_export.memo import remembered
from edward_export.plan import Format
from edward_export.quantise.gptq import round_to_int4
from edward_export.targets import Request
from edward_export.targets.conversion import convert
from edward_export.variant.cut import VariantSpec, cut
from edward_export.variant.shortlist import pruned
from edward_runtime.bundle.bundle import Bundle, describe_file, read_manifest
from edward_runtime.bundle.documents import format_document
from edward_runtime.bundle.manifest import (
    MANIFEST_FILE,
    Limits,
    Manifest,
    Origin,
    RosterDefaults,
    Shortlist,
    Validation,
    VariantInfo,
)
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra
from edward_runtime.search.shortlist import Lexicon, format_lexicons
from edward_runtime.translator import Translator, load_rules, load_search

_FIRST_RUNTIME, _RUNTIME_WITH_SHORTLIST_AND_ROSTER = "0.1.0", "0.2.0"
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
    lexicons: Sequence[Lexicon] = (),
) -> Bundle:
    """The graphs, the tables and a manifest: enough to run the bundle, and so to judge it.

    A spec with `words` needs a lexicon for each of its directions.
    """
    target = format.target
    require_extra(target.name, target.converter, f"the {target.name} target")
    progress.status("cutting")
    variant = cut(checkpoint, spec)
    kept = [checkpoint.directions.index(direction) for direction in spec.directions]
    vocabulary = checkpoint.vocabulary.for_directions(kept)
    if format.precision == "int4" and format.calibrated:
        calibrate = partial(round_to_int4, variant, vocabulary, progress)
        key = replace(spec, words=None)
        remembered(checkpoint, "int4", key, calibrate, bulky=True).put_into(
            variant, format.cautious
        )
    request = Request(format.precision, folder, format.tflite_runtime, progress)
    lowered = convert(target, variant, request)
    write_vocabulary(folder, vocabulary)
    derive = partial(text_rules, vocabulary, spec.directions)
    rules = remembered(checkpoint, "text rules", spec.directions, derive)
    (folder / _TEXT_RULES_FILE).write_bytes(msgspec.json.encode(rules))
    shortlist = _write_shortlist(folder, lexicons, spec.words) if spec.words else None
    roster = _roster(spec.dials, variant.model.config.decoder_layers)
    trained_on = checkpoint.description.training_pairs
    manifest = Manifest(
        least_runtime_version=(
            _RUNTIME_WITH_SHORTLIST_AND_ROSTER if shortlist or roster else _FIRST_RUNTIME
        ),
        target=target.name,
        precision=format.precision,
        engine=lowered.engine,
        variant=_describe(checkpoint, spec),
        directions=spec.directions,
        limits=Limits(checkpoint.model.config.max_length, lowered.buckets),
        vocabulary=VOCABULARY_FILE,
        segmenters=SEGMENTER_FILES if vocabulary.segmenters else None,
        prefixes=vocabulary.prefixes,
        text_rules=_TEXT_RULES_FILE,
        graphs=lowered.graphs,
        shortlist=shortlist,
        roster=roster,
        delegation=lowered.delegation,
        checkpoint=Origin(checkpoint.name, checkpoint.sha256, _location(checkpoint, folder)),
        licence=checkpoint.description.licence,
        credits=checkpoint.description.credits,
        training_pairs={own: trained_on[own] for own in spec.directions if own in trained_on},
        validation=None,
        files={},
    )
    return seal(folder, manifest)


def wants_roster(dials: Dials) -> bool:
    return (dials.roe or 1) > 1 or (dials.roe_temperature, dials.seed) != (None, None)


def dials_of(manifest: Manifest) -> Dials:
    """Those that a bundle was exported with."""
    variant, roster = manifest.variant, manifest.roster
    return Dials(
        decoder_layers=variant.decoder_layers,
        max_experts=variant.max_experts,
        alpha=variant.alpha,
        roe=roster.routings if roster else None,
        roe_temperature=roster.temperatures if roster else None,
        seed=roster.seed if roster else None,
    )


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


def _describe(checkpoint: Checkpoint, spec: VariantSpec) -> VariantInfo:
    config, dials = checkpoint.model.config, spec.dials
    count = partial(measured_size, checkpoint, spec.width, dials)
    return VariantInfo(
        **vars(remembered(checkpoint, "size", (spec.width, dials), count)),
        routing=spec.routing,
        decoder_layers=dials.decoder_layers if dials.decoder_layers in config.depths else None,
        max_experts=dials.cap(config),
        alpha="token" if dials.alpha == "token" else None if dials.factor == 1 else dials.factor,
        router=config.router,
    )


def _roster(dials: Dials, layers: int) -> RosterDefaults | None:
    if not wants_roster(dials):
        return None
    roster = dials.roster()
    return RosterDefaults(roster.routings, roster.temperatures(layers), roster.seed)


def _write_shortlist(folder: Path, lexicons: Sequence[Lexicon], words: int) -> Shortlist:
    content = format_lexicons([pruned(lexicon, words) for lexicon in lexicons])
    (folder / SHORTLIST_FILE).write_bytes(content)
    return Shortlist(SHORTLIST_FILE, words)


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

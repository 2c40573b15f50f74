"""What a bundle holds beside its graphs: tables, manifest, golden texts and README."""

from collections.abc import Iterator, Mapping, Set
from pathlib import Path

import msgspec

from edward.data.samples import sample_sentences
from edward.inference.dials import Dials
from edward.inference.text_rules import text_rules
from edward.inspect import measured_size
from edward.store.checkpoint import (
    SEGMENTER_FILES,
    SHORTLIST_FILE,
    SOURCE_VOCABULARY_FILE,
    VOCABULARY_FILE,
    Checkpoint,
    write_vocabulary,
)
from edward_export.bundle.readme import bundle_readme
from edward_export.spec import BundleSpec, wants_roster
from edward_export.targets import Lowered
from edward_export.variant.shortlist import pruned
from edward_runtime.bundle.bundle import Bundle, describe_file, read_manifest
from edward_runtime.bundle.documents import format_document
from edward_runtime.bundle.loading import load_search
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
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError
from edward_runtime.search.shortlist import Lexicon, format_lexicons
from edward_runtime.translator import Translator

_LEAST_RUNTIME = "0.2.0"
_TEXT_RULES_FILE = "text.json"
# Not in the manifest, since Android's packager and many hosts leave out such a name.
_GIT_FILE = ".gitattributes"
_KEEP_ENDINGS = b"* -text\n"
_GOLDEN_SENTENCES = 4
# Packaged texts for any language. They show whether an app agrees on awkward input.
_GOLDEN_TEXTS = (
    "12, 345 + 6.7?",
    "Café  Zürich – “OK” 🙂",
    "TAXI! <b>Hotel</b> {name}: 1.250,50 €",
)


def own_files(folder: Path) -> Set[str]:
    try:
        listed = (name.partition("/")[0] for name in read_manifest(folder).files)
    except EdwardError:
        return set()
    git = folder / _GIT_FILE  # It is the user's once it says more.
    is_ours = git.is_file() and git.read_bytes().split() == _KEEP_ENDINGS.split()
    return {MANIFEST_FILE, *listed, *[_GIT_FILE] * is_ours}


def package(
    folder: Path,
    checkpoint: Checkpoint,
    spec: BundleSpec,
    lowered: Lowered,
    lexicons: Mapping[str, Lexicon],
) -> Bundle:
    """Add the tables and a manifest to the graphs: enough to run the bundle, and so to judge it."""
    vocabulary = spec.vocabulary_of(checkpoint)
    write_vocabulary(folder, vocabulary)
    rules = text_rules(vocabulary, spec.directions)
    (folder / _TEXT_RULES_FILE).write_bytes(msgspec.json.encode(rules))
    shortlist = Shortlist(SHORTLIST_FILE, spec.shortlist) if spec.shortlist else None
    if shortlist:
        kept = [pruned(lexicons[direction], shortlist.words) for direction in spec.directions]
        (folder / shortlist.file).write_bytes(format_lexicons(kept))
    trained_on = checkpoint.description.training_pairs
    is_plain = vocabulary.is_shared and not vocabulary.target_prefixes
    manifest = Manifest(
        format_version=2 if spec.target.is_own or lowered.graphs.step.cells or not is_plain else 1,
        least_runtime_version=_LEAST_RUNTIME,
        target=spec.target.name,
        precision=spec.precision,
        engine=lowered.engine,
        variant=_describe(checkpoint, spec),
        directions=spec.directions,
        limits=Limits(checkpoint.model.config.max_length, lowered.buckets),
        vocabulary=VOCABULARY_FILE,
        source_vocabulary=None if vocabulary.is_shared else SOURCE_VOCABULARY_FILE,
        segmenters=SEGMENTER_FILES if vocabulary.segmenters else None,
        prefixes=vocabulary.prefixes,
        target_prefixes=vocabulary.target_prefixes,
        text_rules=_TEXT_RULES_FILE,
        graphs=lowered.graphs,
        shortlist=shortlist,
        roster=_roster(spec.dials, checkpoint.model.config.check_depth(spec.dials.decoder_layers)),
        delegation=lowered.delegation,
        checkpoint=Origin(checkpoint.name, checkpoint.sha256),
        licence=checkpoint.description.licence,
        credits=checkpoint.description.credits_and_lineage,
        training_pairs={own: trained_on[own] for own in spec.directions if own in trained_on},
        validation=None,
        files={},
    )
    return seal(folder, manifest)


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
    (bundle.path / "README.md").write_bytes(bundle_readme(manifest).encode())
    (bundle.path / _GIT_FILE).write_bytes(_KEEP_ENDINGS)  # Else git would spoil the hashes.
    return seal(bundle.path, manifest)


def seal(folder: Path, manifest: Manifest) -> Bundle:
    """Write `manifest` with the size and hash of every file that is in the folder now."""
    unlisted = (folder / MANIFEST_FILE, folder / _GIT_FILE)
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path not in unlisted)
    files = {path.relative_to(folder).as_posix(): describe_file(path) for path in paths}
    sealed = msgspec.structs.replace(manifest, files=files)
    (folder / MANIFEST_FILE).write_bytes(format_document(sealed))
    return Bundle(folder, sealed)


def _describe(checkpoint: Checkpoint, spec: BundleSpec) -> VariantInfo:
    config, dials = checkpoint.model.config, spec.dials
    return VariantInfo(
        **vars(measured_size(checkpoint, spec.width, dials)),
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


def _golden(bundle: Bundle) -> Iterator[dict[str, object]]:
    search = load_search(bundle)
    translator = Translator.of(bundle, search)
    for index, direction in enumerate(translator.directions):
        sentences = sample_sentences(languages_of(direction)[0])
        for text in (*sentences[:_GOLDEN_SENTENCES], *_GOLDEN_TEXTS):
            source_ids = search.vocabulary.encode(text)
            if len(source_ids) <= search.longest_source:
                yield {
                    "direction": direction,
                    "text": text,
                    "source_ids": source_ids,
                    "output_ids": search.run([source_ids], index)[0],
                    "translation": translator.translate(text, direction),
                }

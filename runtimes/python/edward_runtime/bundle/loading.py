"""From a bundle to the parts of a translator."""

from pathlib import Path

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.documents import parse_document, read_document
from edward_runtime.bundle.manifest import FORMAT_VERSION, MANIFEST_FILE, Manifest
from edward_runtime.engines import check_engine, load_backend
from edward_runtime.errors import EdwardError
from edward_runtime.search.backend import Floats
from edward_runtime.search.roster import Noise, Roster
from edward_runtime.search.search import Search
from edward_runtime.text.rules import TextRules
from edward_runtime.text.vocabulary import Segmenter, Vocabulary


def check_manifest(content: bytes | str) -> None:
    """Raise what `Translator.load` would, if this installation cannot run the bundle.

    `content` is that of the bundle's manifest.json. No other file is read.
    """
    encoded = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    manifest = parse_document(encoded, Path(MANIFEST_FILE), Manifest, FORMAT_VERSION)
    bundle = Bundle(Path("this download"), manifest)
    bundle.require_runtime()
    check_engine(bundle)


def load_search(bundle: Bundle, threads: int = 1, roster: Roster | None = None) -> Search:
    """By default, with the roster that the bundle was exported with, if any."""
    if not 1 <= threads <= 1024:
        raise EdwardError(f"cannot run on {threads} threads.\nChoose 1 to 1024.")
    vocabulary = load_vocabulary(bundle)
    roster = roster or stored_roster(bundle) or Roster()
    noise_plne = _noise(bundle, roster) if roster.routings > 1 else None
    target_pieces = 0 if vocabulary.is_shared else len(vocabulary)
    backend = load_backend(bundle, threads, noise_plne, target_pieces)
    return Search(backend, vocabulary, bundle.manifest.limits.max_length, roster.routings)


def stored_roster(bundle: Bundle) -> Roster | None:
    stored = bundle.manifest.roster
    return Roster(stored.routings, stored.temperatures, stored.seed) if stored else None


def _noise(bundle: Bundle, roster: Roster) -> Floats:
    manifest = bundle.manifest
    if not manifest.graphs.roster:
        raise EdwardError(
            f"{bundle.path} has no graph for a roster. Only ONNX bundles of models with routed "
            "experts have one.\n"
            "Leave out `roe`, export again for ONNX, or give the checkpoint."
        )
    kind: Noise = "gumbel" if manifest.variant.router == "top_k" else "logistic"
    match [port.shape for port in manifest.graphs.roster.inputs if port.name == "noise"]:
        case [(int(layers), _, int(experts))] if min(layers, experts) > 0:
            return roster.noise(kind, manifest.limits.max_length, layers, experts)
    raise bundle.damaged("its roster's graph takes no noise")


def load_vocabulary(bundle: Bundle) -> Vocabulary:
    manifest = bundle.manifest
    table, *others = map(bundle.file, (manifest.vocabulary, *(manifest.segmenters or ())))
    segmenters = [Segmenter(file.read_bytes(), str(file)) for file in others]
    own = manifest.source_vocabulary
    source = bundle.file(own).read_bytes() if own else None
    prefixes = manifest.prefixes, manifest.target_prefixes
    return Vocabulary(table.read_bytes(), str(table), segmenters, *prefixes, source)


def load_rules(bundle: Bundle) -> TextRules:
    return read_document(bundle.file(bundle.manifest.text_rules), TextRules, FORMAT_VERSION)

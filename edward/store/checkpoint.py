"""A checkpoint: a folder with one trained elastic model. Opening one runs no code from it."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from edward.data.read.corpus import SamplePair
from edward.model.config import ModelConfig
from edward.model.transformer import Transformer
from edward.model.weights import skeleton
from edward.progress import SILENT, Progress
from edward.store.lineage import Generation, describe_lineage
from edward.store.locations import CONFIG_FILE, WEIGHTS_FILE, find_model, is_bundle, is_starter
from edward_runtime.bundle.documents import format_document, read_document
from edward_runtime.errors import EdwardError
from edward_runtime.search.shortlist import Lexicon, format_lexicons, parse_lexicons
from edward_runtime.text.vocabulary import Segmenter, Vocabulary

FORMAT_VERSION = 1
VOCABULARY_FILE = "vocabulary.model"
SOURCE_VOCABULARY_FILE = "source_vocabulary.model"
SEGMENTER_FILES = ("source.model", "target.model")
SAMPLE_FILE = "valid.jsonl"
SHORTLIST_FILE = "shortlist.bin"


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """The content of config.json."""

    kind: Literal["checkpoint"] = "checkpoint"
    format_version: int = FORMAT_VERSION
    directions: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    model: ModelConfig
    segmenters: bool = False
    """Whether sources and targets are cut into pieces by a SentencePiece model each."""
    prefixes: tuple[tuple[str, ...], ...] = ()
    """For each direction, the pieces that open a source; or none at all."""
    target_prefixes: tuple[tuple[str, ...], ...] = ()
    """Likewise, the pieces that the decoder is fed after its start."""
    licence: str = ""
    credits: tuple[str, ...] = ()
    """With the licence, these go on into every model and bundle made from this one."""
    training_pairs: dict[str, int] = {}
    """For each direction, the pairs that it was trained on, where that is known."""
    lineage: tuple[Generation, ...] = ()
    """Each training run that led to it, the oldest first, as far as they kept a record."""

    @property
    def credits_and_lineage(self) -> tuple[str, ...]:
        return (*self.credits, *describe_lineage(self.lineage))

    def __post_init__(self) -> None:
        if not {len(self.prefixes), len(self.target_prefixes)} <= {0, len(self.directions)}:
            raise ValueError("it needs as many prefixes as directions")


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    description: Description
    model: Transformer
    """In fp32 on the CPU, whatever precision it was stored at."""
    vocabulary: Vocabulary
    sample: tuple[SamplePair, ...]
    """Held-out pairs, on which exports are validated."""
    sha256: str
    """Of all that decides its translations; not of its licence, sample or shortlist."""

    @property
    def name(self) -> str:
        return "starter" if is_starter(self.path) else self.path.resolve().name

    @property
    def directions(self) -> tuple[str, ...]:
        return self.description.directions

    @property
    def parameters(self) -> int:
        return sum(weight.numel() for weight in self.model.parameters())


def read_description(path: Path) -> Description:
    return read_document(path / CONFIG_FILE, Description, FORMAT_VERSION)


def load_checkpoint(model: str | Path | None, progress: Progress = SILENT) -> Checkpoint:
    path = find_model(model, progress)
    if is_bundle(path):
        raise EdwardError(f"{path} is a bundle.\nGive the checkpoint that it was exported from.")
    description = read_description(path)
    vocabulary = _read_vocabulary(path, description)
    with reading(path / SAMPLE_FILE) as file:
        sample = msgspec.json.Decoder(SamplePair).decode_lines(file.read_bytes())
    with reading(path / WEIGHTS_FILE) as file:
        content = file.read_bytes()
        transformer = with_weights(description, safetensors.torch.load(content))
    digest = hashlib.sha256(content)
    for serialized in vocabulary_files(vocabulary).values():
        digest.update(serialized)
    for prefixes in filter(None, (description.prefixes, description.target_prefixes)):
        digest.update(msgspec.json.encode(prefixes))
    # As stored, so that a field which a later release adds does not change an old hash.
    stored = msgspec.json.decode((path / CONFIG_FILE).read_bytes())
    digest.update(msgspec.json.encode([stored["directions"], stored["model"]], order="sorted"))
    return Checkpoint(path, description, transformer, vocabulary, tuple(sample), digest.hexdigest())


def write_checkpoint(
    folder: Path,
    description: Description,
    weights: Mapping[str, Tensor],
    vocabulary: Vocabulary,
    sample: Sequence[SamplePair],
    lexicons: Sequence[Lexicon] = (),
) -> None:
    (folder / CONFIG_FILE).write_bytes(format_document(description))
    write_vocabulary(folder, vocabulary)
    (folder / SAMPLE_FILE).write_bytes(msgspec.json.Encoder().encode_lines(sample))
    write_tensors(folder / WEIGHTS_FILE, weights)
    if lexicons:
        (folder / SHORTLIST_FILE).write_bytes(format_lexicons(lexicons))


def read_lexicons(path: Path) -> dict[str, Lexicon]:
    """A checkpoint's shortlist, for the directions that it was learned for."""
    if not (path / SHORTLIST_FILE).exists():
        return {}
    description = read_description(path)
    sources, targets = description.model.source_vocabulary_size, description.model.vocabulary_size
    with reading(path / SHORTLIST_FILE) as file:
        directions = len(description.directions)
        lexicons = parse_lexicons(file.read_bytes(), directions, targets if sources else 0)
        if lexicons[0].pieces != (sources or targets):
            raise ValueError("it was learned for another vocabulary")
    paired = zip(description.directions, lexicons, strict=True)
    return {direction: lexicon for direction, lexicon in paired if len(lexicon.word_n)}


def write_vocabulary(folder: Path, vocabulary: Vocabulary) -> None:
    for name, serialized in vocabulary_files(vocabulary).items():
        (folder / name).write_bytes(serialized)


def vocabulary_files(vocabulary: Vocabulary) -> dict[str, bytes]:
    segmenters = zip(SEGMENTER_FILES, vocabulary.segmenters, strict=False)
    files = {VOCABULARY_FILE: vocabulary.serialized}
    if vocabulary.source_serialized:
        files[SOURCE_VOCABULARY_FILE] = vocabulary.source_serialized
    return files | {name: segmenter.serialized for name, segmenter in segmenters}


def write_tensors(
    path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    # By way of bytes, so that a full disk is an OSError and the file gets the usual permissions.
    on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    path.write_bytes(safetensors.torch.save(on_cpu, metadata))


@contextmanager
def reading(file: Path) -> Iterator[Path]:
    """Turn whatever goes wrong with one file of a checkpoint into an error that names it."""
    try:
        yield file
    except (OSError, ValueError, msgspec.DecodeError, SafetensorError) as error:
        cause = getattr(error, "strerror", None) or error
        raise EdwardError(
            f"{file} is missing or damaged: {cause}.\nRestore it from a good copy."
        ) from error


def _read_vocabulary(path: Path, description: Description) -> Vocabulary:
    segmenters = []
    for name in SEGMENTER_FILES if description.segmenters else ():
        with reading(path / name) as file:
            segmenters.append(Segmenter(file.read_bytes(), str(file)))
    config, source = description.model, None
    if config.source_vocabulary_size:
        with reading(path / SOURCE_VOCABULARY_FILE) as file:
            source = file.read_bytes()
            _check_size(Vocabulary(source, str(file)), config.source_vocabulary_size)
    with reading(path / VOCABULARY_FILE) as file:
        prefixes = description.prefixes, description.target_prefixes
        vocabulary = Vocabulary(file.read_bytes(), str(file), segmenters, *prefixes, source)
        _check_size(vocabulary, config.vocabulary_size)
    return vocabulary


def _check_size(vocabulary: Vocabulary, pieces: int) -> None:
    if len(vocabulary) != pieces:
        raise ValueError(f"its {len(vocabulary)} pieces are not what {CONFIG_FILE} says")


def with_weights(description: Description, weights: Mapping[str, Tensor]) -> Transformer:
    model = skeleton(description.model, len(description.directions))
    expected = {name: weight.shape for name, weight in model.state_dict().items()}
    if expected != {name: weight.shape for name, weight in weights.items()}:
        raise ValueError(f"its tensors do not fit the model that {CONFIG_FILE} describes")
    model.load_state_dict({name: weight.float() for name, weight in weights.items()}, assign=True)
    return model.eval().requires_grad_(False)

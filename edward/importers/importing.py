"""`edward import`, as a function."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec
import torch

from edward.data.prepare.batches import pair_batches
from edward.data.prepare.lexicon import learn_lexicons
from edward.data.prepare.training_data import TrainingText
from edward.data.read.corpus import Corpus, Layout, SamplePair, open_corpus, shared_directions
from edward.importers import marian, t5
from edward.importers.calibration import calibrate, calibration_pairs
from edward.importers.pretrained import Pretrained
from edward.inference.accelerators import choose_device
from edward.inference.memory import explain_out_of_memory
from edward.lists import listed
from edward.model.transformer import Transformer
from edward.progress import SILENT, Progress
from edward.store.atomic import check_replaceable, locked, staged
from edward.store.checkpoint import Description, with_weights, write_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward.train.run_folder import own_files
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra
from edward_runtime.text.vocabulary import Vocabulary

_IMPORTERS = {"t5": t5.convert, "marian": marian.convert}
_SAMPLE_PAIRS = 200


@dataclass(frozen=True)
class ImportResult:
    checkpoint: Path
    architecture: str
    directions: tuple[str, ...]
    widths: tuple[int, ...]
    licence: str
    """Empty if the source states none."""


class _Kind(msgspec.Struct):
    model_type: str = "not stated"


def import_model(
    name_or_folder: str | Path,
    *,
    out: str | Path,
    calibrate_on: Sequence[str | Path] | str | Path = (),
    directions: Sequence[str] = (),
    layout: Layout | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> ImportResult:
    """Write a T5 or Marian model as the checkpoint `out`.

    Calibration makes it elastic, and gives it a shortlist.
    """
    require_extra("import", ["huggingface_hub"], "importing")
    folder, where, asked = Path(out), choose_device(device), listed(directions)
    places = [calibrate_on] if isinstance(calibrate_on, str | Path) else calibrate_on
    with locked(folder), explain_out_of_memory("Import a smaller model."):
        if own_files(folder) and not overwrite:
            raise EdwardError(
                f"{folder} already holds a checkpoint.\n"
                "Replace it with --overwrite, or choose another --out."
            )
        check_replaceable(folder, "checkpoint", own_files)
        corpora = [open_corpus(place, layout, asked, progress) for place in places]

        progress.status(f"Reading {name_or_folder}")
        source = Pretrained.open(name_or_folder)
        architecture = source.document("config.json", _Kind).model_type
        description, vocabulary, model = _convert(source, architecture, asked, progress)
        _note_terms_and_prefixes(source, description, progress)

        sample, lexicons = _packaged_sample(description.directions), []
        if corpora:
            text = _text(corpora, description.directions, progress)
            sample = [pair for pair in sample if pair.direction not in text.directions]
            sample += text.validation_sample(_SAMPLE_PAIRS)
            pairs, length = calibration_pairs(text), model.config.max_length
            batches = list(pair_batches(pairs, vocabulary, description.directions, length))
            model = calibrate(model.to(where), batches, progress)
            description = msgspec.structs.replace(description, model=model.config)
            embedding_vd = model.embedding.tokens.numpy()
            lexicons = learn_lexicons(
                text, vocabulary, description.directions, None, progress, embedding_vd
            )
        with staged(folder, "checkpoint", own_files) as partial:
            write_checkpoint(partial, description, model.state_dict(), vocabulary, sample, lexicons)
    widths = model.config.widths
    return ImportResult(folder, architecture, description.directions, widths, description.licence)


def _convert(
    source: Pretrained, architecture: str, directions: Sequence[str], progress: Progress
) -> tuple[Description, Vocabulary, Transformer]:
    if architecture not in _IMPORTERS:
        raise source.refusal(
            f"its model_type is {architecture}",
            "Give a T5 or a Marian (Opus-MT) model",
        )
    try:
        conversion = _IMPORTERS[architecture](source, directions)
        if conversion.unconfirmed:
            progress.note(
                f"{source.name} does not list {', '.join(conversion.unconfirmed)}. "
                "Check with edward evaluate that it was trained for that."
            )
        description = Description(
            directions=conversion.directions,
            model=conversion.config,
            segmenters=bool(conversion.vocabulary.segmenters),
            prefixes=conversion.vocabulary.prefixes,
            licence=source.licence(),
            credits=source.credits(),
        )
        model = with_weights(description, conversion.weights | _direction_weights(description))
        return description, conversion.vocabulary, model
    except KeyError as error:
        raise source.refusal(f"it has no weight {error}", "Give a whole encoder-decoder") from error
    except (ValueError, IndexError, RuntimeError, ZeroDivisionError) as error:
        raise source.refusal(str(error).rstrip("."), "Check its config.json and weights") from error


def _note_terms_and_prefixes(
    source: Pretrained, description: Description, progress: Progress
) -> None:
    if not description.licence:
        progress.note(f"{source.name} states no licence. Find out its terms before you ship it.")
    if len(description.credits) == 1:
        progress.note(f"{source.name} names no authors. Add them to credits in config.json.")
    for direction, pieces in zip(description.directions, description.prefixes, strict=False):
        if pieces:
            prefix = "".join(pieces).replace("▁", " ").strip()
            progress.note(f"{direction} is asked for with {prefix!r}.")


def _direction_weights(description: Description) -> dict[str, torch.Tensor]:
    """They change nothing, since the prefix tells the direction, until experts are added."""
    count, config = len(description.directions), description.model
    seeded = torch.Generator().manual_seed(0)
    direction_nc = torch.randn(count, config.direction_size, generator=seeded)
    return {
        "embedding.directions": torch.zeros(count, config.size),
        "direction_embedding.weight": direction_nc * config.direction_size**-0.5,
    }


def _text(corpora: Sequence[Corpus], known: Sequence[str], progress: Progress) -> TrainingText:
    covered = {direction for corpus in corpora for direction in shared_directions(corpus, known)}
    if others := [direction for direction in known if direction not in covered]:
        progress.note(
            f"No calibration text for {', '.join(others)}: use only the full width there, "
            "or give a corpus for each."
        )
    return TrainingText(corpora, [direction for direction in known if direction in covered])


def _packaged_sample(directions: Sequence[str]) -> list[SamplePair]:
    corpus = open_corpus(SAMPLE_CORPUS)
    return [
        SamplePair(direction, *pair)
        for direction in filter(corpus.gives, directions)
        for pair in islice(corpus.pairs("valid", direction), _SAMPLE_PAIRS)
    ]

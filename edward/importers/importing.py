"""`edward import`, as a function: convert, check, calibrate, write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import msgspec
import torch

from edward.data.prepare.batches import pair_batches
from edward.data.prepare.lexicon import learn_lexicons
from edward.data.prepare.training_data import TrainingText
from edward.data.read.corpus import Corpus, Layout, SamplePair, open_corpus, shared_directions
from edward.data.samples import sample_pairs
from edward.importers import huggingface, marian
from edward.importers.calibration import calibrate, calibration_pairs
from edward.importers.check import try_direction
from edward.importers.conversion import Conversion
from edward.importers.marian import firefox
from edward.importers.refusal import Refusal, refusing
from edward.inference.accelerators import choose_device
from edward.inference.memory import explain_out_of_memory
from edward.inference.reference import reference_search
from edward.lists import Locations, listed, locations
from edward.model.transformer import Transformer
from edward.progress import SILENT, Progress
from edward.store.atomic import check_replaceable, locked, staged
from edward.store.checkpoint import Description, with_weights, write_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward.train.run_folder import own_files
from edward_runtime.errors import EdwardError

_SAMPLE_PAIRS = 200


@dataclass(frozen=True)
class ImportResult:
    checkpoint: Path
    architecture: str
    directions: tuple[str, ...]
    widths: tuple[int, ...]
    licence: str
    """Empty if the source states none."""
    chrf: dict[str, float]
    """On the 24 packaged sentences, for each direction that they cover."""


def import_model(
    name_or_folder: str | Path,
    *,
    out: str | Path,
    calibrate_on: Locations = None,
    directions: Sequence[str] = (),
    layout: Layout | None = None,
    device: str = "auto",
    validate: bool = True,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> ImportResult:
    """Write a pretrained model as the checkpoint `out`.

    It is `firefox:de-en`, a name on the Hugging Face hub, or a folder with the hub's files or
    Marian's own. Calibration makes it elastic, and gives it a shortlist. With `validate`, a
    direction must be able to translate the packaged sentences.
    """
    name, folder, asked = str(name_or_folder), Path(out), listed(directions)
    where, scores = choose_device(device), dict[str, float]()
    with locked(folder), explain_out_of_memory("Import a smaller model."):
        if own_files(folder) and not overwrite:
            raise EdwardError(
                f"{folder} already holds a checkpoint.\n"
                "Replace it with `overwrite`, or choose another `out`."
            )
        check_replaceable(folder, "checkpoint", own_files)
        corpora = [open_corpus(place, layout, asked, progress) for place in locations(calibrate_on)]

        progress.status(f"Reading {name}")
        with refusing(name):
            conversion = _convert(name, asked, progress)
            if validate:
                conversion, scores = _checked(conversion, bool(asked), progress)
            description, model = _assemble(conversion)
        _note_what_to_know(name, conversion, scores, progress)

        names, vocabulary = description.directions, conversion.vocabulary
        sample, text = _packaged_sample(conversion), _text(corpora, names, progress)
        if text.directions:
            sample = [pair for pair in sample if pair.direction not in text.directions]
            sample += text.validation_sample(_SAMPLE_PAIRS)
            pairs, length = calibration_pairs(text), model.config.max_length
            batches = list(pair_batches(pairs, vocabulary, names, length))
            model = calibrate(model.to(where), batches, progress)
            description = msgspec.structs.replace(description, model=model.config)
        lexicons = []
        if text.directions or conversion.lexicons:
            own, embedding_vd = conversion.lexicons, model.embedding.tokens.numpy()
            lexicons = learn_lexicons(text, vocabulary, names, own, progress, embedding_vd)
        with staged(folder, "checkpoint", own_files) as partial:
            write_checkpoint(partial, description, model.state_dict(), vocabulary, sample, lexicons)
    widths, licence = model.config.widths, description.licence
    return ImportResult(folder, conversion.architecture, names, widths, licence, scores)


def _convert(name: str, asked: Sequence[str], progress: Progress) -> Conversion:
    if name.lower().startswith(firefox.SCHEME):
        return firefox.convert(name, asked, progress)
    if marian.is_model(path := Path(name)):
        return marian.convert(path, asked, progress)
    if path.exists() and not (path / "config.json").exists():
        raise Refusal(
            "it neither has the hub's config.json, nor Marian's weights as .bin or .npz",
            "Give the folder that the model's files lie in. Unpack an archive or a .zst file first",
        )
    return huggingface.convert(name, asked, progress)


def _assemble(conversion: Conversion) -> tuple[Description, Transformer]:
    config, vocabulary = conversion.config, conversion.vocabulary
    description = Description(
        directions=tuple(direction.name for direction in conversion.directions),
        model=config,
        segmenters=bool(vocabulary.segmenters),
        prefixes=vocabulary.prefixes,
        target_prefixes=vocabulary.target_prefixes,
        licence=conversion.terms.licence,
        credits=conversion.terms.credits,
    )
    if conversion.weights["embedding.tokens"].shape[1:] != (config.size,):
        raise ValueError(f"its tensors do not fit its stated size, {config.size}")
    # These change nothing, since the prefix tells the direction, until experts are added.
    count, seeded = len(conversion.directions), torch.Generator().manual_seed(0)
    direction_nc = torch.randn(count, config.direction_size, generator=seeded)
    weights = conversion.weights | {
        "embedding.directions": torch.zeros(count, config.size),
        "direction_embedding.weight": direction_nc * config.direction_size**-0.5,
    }
    if name := next((name for name, w in weights.items() if not w.isfinite().all()), None):
        raise Refusal(f"its weight {name} is not finite", "Give an undamaged copy")
    return description, with_weights(description, weights)


def _checked(
    conversion: Conversion, is_asked_for: bool, progress: Progress
) -> tuple[Conversion, dict[str, float]]:
    """Without the directions that do not work, unless those were asked for or are all."""
    model, vocabulary = _assemble(conversion)[1], conversion.vocabulary
    search = reference_search(model, vocabulary, model.config.widths[-1])
    kept, scores, faults = {}, {}, []
    for index, direction in enumerate(conversion.directions):
        progress.status(f"Trying {direction.name}", index / len(conversion.directions))
        trial = try_direction(search, index, direction)
        if trial and trial.fault:
            faults.append(f"it does not translate {direction.name}: {trial.fault}")
            continue
        kept[index] = trial.direction if trial else direction
        if trial:
            scores[direction.name] = round(trial.chrf, 1)
    if faults and (is_asked_for or not scores):
        raise Refusal(
            ";\n".join(faults[:5]),
            "Choose another model or direction. If it knows only a narrow subject, or is yet to "
            "be trained, pass `validate=False`",
        )
    for fault in faults:
        progress.note(f"Left out, since {fault}.")
    vocabulary = vocabulary.for_directions(list(kept))
    return replace(conversion, directions=tuple(kept.values()), vocabulary=vocabulary), scores


def _note_what_to_know(
    name: str, conversion: Conversion, scores: Mapping[str, float], progress: Progress
) -> None:
    terms, directions = conversion.terms, conversion.directions
    if unsure := [one.name for one in directions if not one.is_listed and one.name not in scores]:
        progress.note(
            f"{name} does not list {', '.join(unsure)}. "
            "Check with edward evaluate that it was trained for that."
        )
    if terms.is_non_commercial:
        progress.note(
            f"Warning: its licence, {terms.licence}, forbids commercial use of any bundle."
        )
    if not terms.licence:
        progress.note(f"{name} states no licence. Find out its terms before you ship it.")
    if not terms.authors:
        progress.note(f"{name} names no authors. Add them to credits in config.json.")
    vocabulary = conversion.vocabulary
    for index, prefix in enumerate(vocabulary.prefixes):
        text = "".join(prefix).replace("▁", " ").strip()
        if vocabulary.target_prefixes:
            text = " to ".join([text, *vocabulary.target_prefixes[index]])
        if text:
            progress.note(f"{directions[index].name} is asked for with {text!r}.")


def _text(corpora: Sequence[Corpus], known: Sequence[str], progress: Progress) -> TrainingText:
    covered = {direction for corpus in corpora for direction in shared_directions(corpus, known)}
    if corpora and (others := [direction for direction in known if direction not in covered]):
        progress.note(
            f"No calibration text for {', '.join(others)}: use only the full width there, "
            "or give a corpus for each."
        )
    return TrainingText(corpora, [direction for direction in known if direction in covered])


def _packaged_sample(conversion: Conversion) -> list[SamplePair]:
    """What serves the gate better than the packaged sentences that a direction's name finds."""
    corpus, sample = open_corpus(SAMPLE_CORPUS), []
    for direction in conversion.directions:
        name, own = direction.name, sample_pairs("-".join(direction.languages))
        if corpus.gives(name):
            pairs = islice(corpus.pairs("valid", name), _SAMPLE_PAIRS)
            sample += [SamplePair(name, *pair) for pair in pairs]
        elif (renamed := [replace(pair, direction=name) for pair in own]) != sample_pairs(name):
            sample += renamed
    return sample

"""Sequence-level distillation: the student's targets are its teachers' translations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import msgspec
from msgspec.structs import replace

from edward.data.prepare.cleaning import cleaned
from edward.data.prepare.training_data import TrainingText
from edward.data.read.corpus import Corpus, Pair, Split
from edward.data.read.dropped import Dropped
from edward.data.read.files import File
from edward.data.read.languages import matching, matching_directions
from edward.progress import Progress
from edward.store.atomic import open_output
from edward.train.settings.config import Config
from edward.train.teacher import Teacher
from edward.train.texts import Text, lines_in
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError

Pairs = Callable[[], Iterator[Pair]]


def offered_directions(text: Text, teachers: Sequence[Teacher]) -> list[str]:
    """What a student learns from `text` if no direction is named."""
    if isinstance(text, Corpus):
        return text.directions
    taught = (direction for teacher in teachers for direction in teacher.model.directions)
    return [one for one in taught if matching(languages_of(one)[0], [text.language])]


def lessons_for(
    texts: Sequence[Text], directions: Sequence[str], teachers: Sequence[Teacher]
) -> list["Lesson"]:
    """Nothing is translated until a lesson's corpora are read."""
    lessons = [
        lesson
        for text in texts
        for direction in directions
        if (lesson := _lesson(text, direction, teachers))
    ]
    read, taught = {one.text.name for one in lessons}, {one.direction for one in lessons}
    used = {lesson.teacher for lesson in lessons}
    known = dict.fromkeys(one for teacher in teachers for one in teacher.model.directions)
    gaps = [
        *(f"nothing can be learned from {t.name}" for t in texts if t.name not in read),
        *(f"there is no text for {d}" for d in directions if d not in taught),
        *(f"{t.model.provenance.name} has nothing to translate" for t in teachers if t not in used),
    ]
    if gaps:
        raise EdwardError(
            f"{'; '.join(gaps)}.\n"
            f"The teachers translate {', '.join(known)}: choose text and a `direction` to suit."
        )
    return lessons


@dataclass(frozen=True)
class Lesson:
    """What one text teaches in one direction."""

    text: Text
    direction: str
    teacher: Teacher | None = None
    translated: Pairs | None = None
    is_backward: bool = False

    def method(self, config: Config) -> str:
        if not self.teacher:
            return "as it is"
        both = "as it is, and " if config.train.references and self._real else ""
        return (
            f"{both}{'back-' * self.is_backward}translated by {self.teacher.model.provenance.name}"
        )

    def corpora(self, config: Config, progress: Progress) -> list[Corpus]:
        """People's pairs and the teacher's, each cleaned by its own statistics."""
        name, direction, found = self.text.name, self.direction, []
        real = self._real and cleaned(self._real, config.clean, progress)
        splits: dict[str | None, Split] = {}
        if real:
            # This refuses a swapped corpus before a teacher spends hours on it.
            next(real.training_pairs("train", direction), None)
            # The student is validated on real translations wherever there are some.
            splits["valid"] = _OneWay(direction, partial(real.training_pairs, "valid", direction))
            splits["test"] = _OneWay(direction, partial(real.test_pairs, direction))
        if self.translated:
            train = {"train" if real else None: _OneWay(direction, self.translated)}
            # A teacher's lines cannot slip, so all of its faults are those of single rows.
            rules = replace(config.clean, shifted=False, swapped=False)
            found.append(cleaned(Corpus(name, splits | train), rules, progress))
            splits = {"valid": _OneWay(direction, lambda: iter(()))}
        if real and (config.train.references or not self.translated):
            read = partial(real.training_pairs, "train", direction)
            found.insert(0, Corpus(name, splits | {"train": _OneWay(direction, read, counts=True)}))
        return found

    @property
    def _real(self) -> Corpus | None:
        text = self.text
        return text if isinstance(text, Corpus) and text.gives(self.direction) else None


def pairs_folder(out: Path) -> Path:
    """Beside the checkpoint, which can then be passed on without the text."""
    return Path(f"{out.resolve()}-pairs")


def save_pairs(text: TrainingText, folder: Path) -> None:
    """A corpus for each direction, since a translation serves only the one that it was made for."""
    for direction, split in product(text.directions, ("train", "valid")):
        languages = languages_of(direction)
        with open_output(folder / direction / f"{split}.jsonl") as file:
            for pair in text.pairs(split, direction):
                row = {"translation": dict(zip(languages, pair, strict=True))}
                file.write(msgspec.json.encode(row) + b"\n")


@dataclass(frozen=True)
class _OneWay:
    """A split that serves one direction, and not its reverse."""

    direction: str
    read: Callable[..., Iterator[Pair]]
    counts: bool = False
    """Whether `read` takes the count of what it drops."""
    files: Sequence[File] = ()

    @property
    def languages(self) -> set[str]:
        return set(languages_of(self.direction))

    @property
    def language_pairs(self) -> set[tuple[str, str]]:
        return {languages_of(self.direction)}

    def pairs(self, source: str, target: str, dropped: Dropped) -> Iterator[Pair]:
        return self.read(dropped) if self.counts else self.read()


def _lesson(text: Text, direction: str, teachers: Sequence[Teacher]) -> Lesson | None:
    """A teacher's translations and the text's own; failing both, back-translation."""
    source, target = languages_of(direction)
    if forward := _translations(text, source, target, teachers):
        return Lesson(text, direction, *forward)
    if isinstance(text, Corpus) and text.gives(direction):
        return Lesson(text, direction)
    if backward := _translations(text, target, source, teachers):
        teacher, read = backward
        return Lesson(text, direction, teacher, lambda: ((b, a) for a, b in read()), True)
    return None


def _translations(
    text: Text, source: str, target: str, teachers: Sequence[Teacher]
) -> tuple[Teacher, Pairs] | None:
    """By the first teacher that can."""
    if lines := lines_in(text, source, target):
        for teacher in teachers:
            for own in matching_directions(f"{source}-{target}", teacher.model.directions):
                return teacher, partial(teacher.translate, lines, own)
    return None

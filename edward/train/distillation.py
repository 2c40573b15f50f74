"""Sequence-level distillation: the student's targets are its teachers' translations."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from edward.data.prepare.training_data import TrainingText
from edward.data.read.corpus import Corpus, Layout, Pair, named_as_test_set, open_corpus
from edward.data.read.discovery import monolingual_language, named_split
from edward.data.read.files import File
from edward.data.read.languages import matching, matching_directions
from edward.progress import Progress
from edward.train.teacher import Lines, Teacher
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError


@dataclass(frozen=True)
class Monolingual:
    name: str
    language: str
    file: File


Text = Corpus | Monolingual
Pairs = Callable[[], Iterator[Pair]]


def open_text(
    location: str | Path, layout: Layout | None, directions: Sequence[str], progress: Progress
) -> Text:
    if language := monolingual_language(Path(location)):
        file = File(Path(location), encoding=layout.encoding if layout else None)
        if named_split(file.name.stem) == "test":
            raise named_as_test_set(str(location))
        return Monolingual(str(location), language, file)
    corpus = open_corpus(location, layout, directions, progress)
    corpus.refuse_test_set()
    return corpus


def offered_directions(text: Text, teachers: Sequence[Teacher]) -> list[str]:
    """What a student learns from `text` if no direction is named."""
    if isinstance(text, Corpus):
        return text.directions
    taught = (direction for teacher in teachers for direction in teacher.model.directions)
    return [one for one in taught if matching(languages_of(one)[0], [text.language])]


def distilled_text(
    texts: Sequence[Text],
    directions: Sequence[str],
    teachers: Sequence[Teacher],
    progress: Progress,
) -> TrainingText:
    """Nothing is translated until the result is read."""
    lessons = {
        (text.name, direction): lesson
        for text in texts
        for direction in directions
        if (lesson := _lesson(text, direction, teachers))
    }
    read, taught = {name for name, _ in lessons}, {direction for _, direction in lessons}
    used = {lesson.teacher for lesson in lessons.values()}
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
    for (name, direction), lesson in lessons.items():
        progress.note(f"{direction} learns from {name}, {lesson.method}.")
    corpora = [lesson.corpus for lesson in lessons.values()]
    return TrainingText(corpora, directions, mirrored=False, is_distilled=True)


@dataclass(frozen=True)
class _Lesson:
    corpus: Corpus
    teacher: Teacher | None
    method: str


@dataclass(frozen=True)
class _OneWay:
    """A split that serves one direction, and not its reverse."""

    direction: str
    read: Pairs
    files: Sequence[File] = ()

    @property
    def languages(self) -> set[str]:
        return set(languages_of(self.direction))

    @property
    def language_pairs(self) -> set[tuple[str, str]]:
        return {languages_of(self.direction)}

    def pairs(self, source: str, target: str, dropped: Counter[str]) -> Iterator[Pair]:
        return self.read()


def _lesson(text: Text, direction: str, teachers: Sequence[Teacher]) -> _Lesson | None:
    """A teacher's translations; failing that, the text's own; failing that, back-translation."""
    source, target = languages_of(direction)
    forward = _translations(text, source, target, teachers)
    if isinstance(text, Corpus) and text.gives(direction):
        # The student is validated on real translations wherever there are some.
        teacher, train = forward or (None, partial(text.training_pairs, "train", direction))
        valid = _OneWay(direction, partial(text.training_pairs, "valid", direction))
        test = _OneWay(direction, partial(text.test_pairs, direction))
        corpus = Corpus(
            text.name, {"train": _OneWay(direction, train), "valid": valid, "test": test}
        )
        method = f"translated by {teacher.model.provenance.name}" if teacher else "as it is"
        return _Lesson(corpus, teacher, method)
    if found := forward or _translations(text, target, source, teachers):
        teacher, read = found
        split = _OneWay(direction, read if forward else lambda: ((b, a) for a, b in read()))
        method = f"{'' if forward else 'back-'}translated by {teacher.model.provenance.name}"
        return _Lesson(Corpus(text.name, {None: split}), teacher, method)
    return None


def _translations(
    text: Text, source: str, target: str, teachers: Sequence[Teacher]
) -> tuple[Teacher, Pairs] | None:
    """By the first teacher that can."""
    if lines := _lines(text, source, target):
        for teacher in teachers:
            for own in matching_directions(f"{source}-{target}", teacher.model.directions):
                return teacher, partial(teacher.translate, lines, own)
    return None


def _lines(text: Text, language: str, partner: str) -> Lines | None:
    """The training text in `language`. Of a corpus, that which `partner` has too, if it can be."""
    if isinstance(text, Monolingual):
        return text.file.lines if matching(language, [text.language]) else None
    for direction in (f"{language}-{other}" for other in (partner, *text.languages)):
        if text.gives(direction):
            return lambda: (source for source, _ in text.training_pairs("train", direction))
    return None

"""Which of a file's columns holds which language. Keys and XML labels count as columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import shorten

from edward.data.read.files import File
from edward.data.read.languages import language_named, language_tag, matching, spell_direction
from edward.data.read.layout import Layout
from edward.progress import SILENT, Progress
from edward_runtime.directions import base_language, languages_of
from edward_runtime.errors import EdwardError

SOURCE_LABELS = {"source", "src", "source text", "original", "msgid", "quelle", "ausgangstext"}
SOURCE_LABELS |= {"term", "source term", "begriff", "quelltext"}
TARGET_LABELS = {"target", "tgt", "trg", "target text", "translation", "msgstr", "ziel", "zieltext"}
TARGET_LABELS |= {"target term", "übersetzung"}
# Indonesian and Norwegian, or else a row's key or number: id, No., sentence_id.
_DOUBTFUL = re.compile(r"(?<![^\W_])(?:id|no)(?![^\W_])", re.IGNORECASE)
_IN_FILE_NAME = re.compile(r"(?<![^\W_])(?=([a-z]{2,3})-([a-z]{2,3})(?![^\W_]))", re.IGNORECASE)

Samples = Mapping[str, Sequence[str]]
"""The first few texts under each label."""
Languages = dict[str, str]
"""The language of each label that has one."""


@dataclass(frozen=True)
class Hints:
    """All that is known about a corpus from outside its files."""

    layout: Layout = field(default_factory=Layout)
    directions: Sequence[str] = ()
    progress: Progress = SILENT


def column_language(label: str) -> str | None:
    return language_named(label.partition("#")[0])  # A table's second "en" is "en#3".


def role(label: str) -> int | None:
    """0 for a label that means "source", and 1 for "target"."""
    plain = " ".join(re.findall(r"[^\W_]+", label.casefold()))
    return 0 if plain in SOURCE_LABELS else 1 if plain in TARGET_LABELS else None


def find_languages(file: File, samples: Samples, hints: Hints) -> Languages:
    """From the labels if possible. Any other reading is announced, and none is guessed."""
    labels = list(samples)
    samples = {label: texts for label, texts in samples.items() if texts}
    own = {label: tag for label in samples if (tag := _language_of(label, samples[label]))}
    if _by_name(labels, hints.layout) or len(set(own.values())) > 1:
        languages = assign_languages(file, own, hints, labels)
        if len(set(languages.values())) > 1:
            return languages
    elif empty := [label for label in labels if label not in samples and _language_of(label)]:
        raise EdwardError(f"{file} has no text under {empty[0]}.\nA corpus needs two languages.")
    elif not hints.layout.named_columns and (given := _from_outside(file, samples, own, hints)):
        readings = (f"{_show(label, samples)} as {language}" for label, language in given.items())
        hints.progress.note(f"{file}: reading {' and '.join(readings)}; `columns` changes that.")
        return given
    columns = ", ".join(_show(label, samples) for label in list(samples)[:8])
    if len(samples) < 2:
        raise EdwardError(f"{file} has text only in {columns}.\nA corpus needs two languages.")
    sides = _two_sides(samples, own) or _likely_sides(samples)
    if "msgid" in sides and not matching("en", own.values()):  # By gettext's convention.
        own["msgid"] = "en"
    spare = (code for code in ("de", "en", "fr") if not matching(code, own.values()))
    example = [f"{own.get(side) or next(spare)}={side}" for side in sides]
    raise EdwardError(
        f"{file} does not say which two languages it holds. It has {columns}.\n"
        f"Give each its own language, in the form `columns={example}`."
    )


def assign_languages(
    file: File, own: Languages, hints: Hints, labels: Sequence[str] = ()
) -> Languages:
    """The languages that the file states, but for those that the layout names."""
    named = _by_name(labels or list(own), hints.layout)
    if hints.layout.columns and not named:
        hints.progress.note(f"{file} names its languages, and `columns` does not apply to it.")
    taken = set(map(base_language, named.values()))
    return {label: tag for label, tag in own.items() if base_language(tag) not in taken} | named


def choose_label(language: str, languages: Languages, file: File) -> str | None:
    """The one label that holds `language`."""
    tags = matching(language, languages.values())
    labels = [label for label, tag in languages.items() if tag in tags]
    if len(labels) > 1:
        raise EdwardError(
            f"{file} has {language} more than once: as {' and as '.join(labels)}.\n"
            f"Choose one, as in `columns={[f'{language}={labels[0]}']}`."
        )
    return labels[0] if labels else None


def _language_of(label: str, texts: Sequence[str] = ()) -> str | None:
    rest, doubts = _DOUBTFUL.subn("", label, count=1)
    is_key = doubts and not column_language(rest) and not _is_prose(texts)
    return None if is_key else column_language(label)


def _is_prose(texts: Sequence[str]) -> bool:
    return 4 * sum(" " in text.strip() or not text.isascii() for text in texts) > len(texts)


def _likely_sides(samples: Samples) -> list[str]:
    """For a message's example, which people copy: not keys, numbers or language codes."""

    def promise(label: str) -> tuple[bool, bool, bool]:
        texts = samples[label]
        has_words = any(any(map(str.isalpha, text)) and not language_named(text) for text in texts)
        has_sentence = any(re.search(r"[^\W\d][.!?]$", text) for text in texts)
        return role(label) is not None, has_sentence or _is_prose(texts), has_words

    best = sorted(samples, key=promise, reverse=True)[:2]
    return [label for label in samples if label in best]


def _by_name(labels: Sequence[str], layout: Layout) -> Languages:
    """Empty unless the file has every column that is named."""
    known = {str(number): label for number, label in enumerate(labels, start=1)}
    known |= {label.casefold(): label for label in labels}
    if not layout.named_columns.keys() <= known.keys():
        return {}
    return {known[name]: _tag(language) for name, language in layout.named_columns.items()}


def _from_outside(file: File, samples: Samples, own: Languages, hints: Hints) -> Languages:
    sides = _two_sides(samples, own)
    if columns := hints.layout.columns:
        labels = list(samples) if len(samples) == len(columns) else sides
        given = dict(zip(labels, map(_tag, columns), strict=False))
        return given if len(labels) == len(columns) == len(set(given.values())) else {}
    if not sides:
        return {}
    orders = [
        (first, second)
        for codes in _IN_FILE_NAME.findall(file.name.stem)
        if (first := language_named(codes[0])) and (second := language_named(codes[1]))
    ]
    orders = orders if len(orders) == 1 else []
    if len(hints.directions) == 1:
        asked = languages_of(spell_direction(hints.directions[0]))
        # A catalogue serves both directions, and its msgid is English in either.
        is_reversed = sides[0] == "msgid" and base_language(asked[1]) == "en"
        orders.append((asked[1], asked[0]) if is_reversed else asked)
    if sides[0] == "msgid" and sides[1] in own:  # By gettext's convention.
        orders.append(("en", own[sides[1]]))
    stated = {side: tag for side in sides if (tag := column_language(side))}
    for order in orders:
        # Where the file names one of its languages, that decides which way round they are.
        for languages in (order, order[::-1]):
            given = dict(zip(sides, languages, strict=True))
            distinct = len(set(map(base_language, languages))) == 2
            if distinct and all(matching(given[side], [stated[side]]) for side in stated):
                return given | stated
    return {}


def _two_sides(samples: Samples, own: Languages) -> list[str]:
    """The source's and the target's label, if it is plain which they are."""
    if any("lang" in label.casefold() for label in samples):  # The languages may vary by row.
        return []
    telling = [label for label in samples if label in own or role(label) is not None]
    sides = telling if len(telling) == 2 else list(samples)
    if len(sides) != 2:
        return []
    return sides[::-1] if role(sides[0]) == 1 or role(sides[1]) == 0 else sides


def _tag(language: str) -> str:
    if tag := language_tag(language):
        return tag
    raise EdwardError(
        f"{language!r} in `columns` is not a language.\n"
        "Write `columns=['de', 'en']` or, by name or number, `columns=['de=NAME', 'en=3']`."
    )


def _show(label: str, samples: Samples) -> str:
    name = f"column {label}" if label.isdecimal() else label[:40]
    return f"{name} ({shorten(samples[label][0][:200], 32, placeholder='…')!r})"

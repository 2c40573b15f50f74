"""The same 24 model-written sentences in many languages, for checks that need no corpus.

They tell a translator from a broken one. They are too few, and too easy, to rank two that work.
"""

from pathlib import Path

from edward.data.read.corpus import SamplePair
from edward.data.read.varieties import closest
from edward_runtime.directions import languages_of

_FOLDER = Path(__file__).parent


def sample_languages() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.txt"))


def sample_sentences(language: str) -> list[str]:
    """Empty for a language, or a script of one, that is not packaged."""
    found = closest(language, sample_languages())
    return (_FOLDER / f"{found}.txt").read_text(encoding="utf-8").splitlines() if found else []


def sample_pairs(direction: str) -> list[SamplePair]:
    """Empty unless both languages are packaged."""
    sources, targets = map(sample_sentences, languages_of(direction))
    return [SamplePair(direction, *pair) for pair in zip(sources, targets, strict=False)]

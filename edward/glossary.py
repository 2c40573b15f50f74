"""Reading a glossary, which may be in any format that a corpus may."""

from pathlib import Path

from edward.data.read.corpus import Layout, open_corpus
from edward.data.read.dropped import Dropped
from edward.progress import SILENT, Progress
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError
from edward_runtime.text.glossary import Glossary

__all__ = ["read_glossary"]


def read_glossary(
    path: str | Path,
    direction: str,
    progress: Progress = SILENT,
    encoding: str | None = None,
    needs_header: bool = False,
) -> Glossary:
    """A table with a column for each language. Without a header, the source comes first."""
    terms: dict[str, str] = {}
    dropped = Dropped()
    for term, translation in _pairs(
        Path(path), direction, encoding, needs_header, dropped, progress
    ):
        if terms.setdefault(term, translation) != translation:
            raise EdwardError(
                f"{path} translates {term!r} both as {terms[term]!r} and as {translation!r}.\n"
                "Keep one of them."
            )
    if dropped:
        progress.note(f"{path}: left out {dropped.total():,} rows that give no {direction} pair.")
    try:
        return Glossary(terms)
    except EdwardError as error:
        raise EdwardError(f"{path}: {error}") from error


class _WithoutColumns(Progress):
    """Passes on how the table was read, but not the option of a corpus that would change that."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def note(self, message: str) -> None:
        self._progress.note(message.replace("; `columns` changes that", ""))


def _pairs(
    path: Path,
    direction: str,
    encoding: str | None,
    needs_header: bool,
    dropped: Dropped,
    progress: Progress,
) -> list[tuple[str, str]]:
    way_out = (
        f"Give a table with the header {','.join(languages_of(direction))} and, in each row, "
        "a term and its translation."
    )
    if not path.is_file():
        raise EdwardError(f"the glossary {path} is not a file.\n{way_out}")
    try:
        hint = [] if needs_header else [direction]
        corpus = open_corpus(path, Layout(encoding=encoding), hint, _WithoutColumns(progress))
        pairs = list(corpus.pairs(next(iter(corpus.splits)), direction, dropped))
    except EdwardError as error:
        fact, _, advice = str(error).partition("\n")
        # Of a corpus's layout, only the encoding can be given for a glossary.
        applies = "`" not in advice or "`encoding" in advice
        raise EdwardError(f"{fact}\n{advice if applies else way_out}") from error
    if not pairs:
        raise EdwardError(f"{path} has no terms for {direction}.\n{way_out}")
    return pairs

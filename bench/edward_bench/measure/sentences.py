"""What a bundle is given to translate."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, repeat
from pathlib import Path

from edward.data import samples
from edward.data.read.corpus import open_corpus
from edward.data.read.files import File
from edward.data.read.formats.aligned import aligned_lines
from edward.progress import Progress
from edward.starter import starter_sentences
from edward.store.locations import SAMPLE_CORPUS
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_vocabulary
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError

_MOST_SENTENCES = 1000


@dataclass(frozen=True)
class Text:
    sentences: list[str]
    references: list[str]
    """One for each sentence, or none."""

    def within_limit(self, bundle: Bundle, progress: Progress) -> "Text":
        """Without what the model cannot take whole, since no two engines would cut it alike."""
        vocabulary = load_vocabulary(bundle)
        longest = bundle.manifest.limits.max_length - vocabulary.frame_length
        lengths = (len(vocabulary.encode(sentence)) for sentence in self.sentences)
        kept = [row for row, length in enumerate(lengths) if 0 < length <= longest]
        if not kept:
            raise EdwardError(f"no line has 1 to {longest} tokens.\nGive one sentence a line.")
        if left_out := len(self.sentences) - len(kept):
            progress.note(f"Lines left out, with no token or more than {longest}: {left_out:,}.")
        references = [self.references[row] for row in kept] if self.references else []
        return Text([self.sentences[row] for row in kept], references)


def read_text(
    input: Path, references: Path | None, progress: Progress, encoding: str | None = None
) -> Text:
    file = File(input, encoding=encoding)
    pairs: Iterator[tuple[str, str]] = zip(file.lines(), repeat(""))
    if references:
        pairs = aligned_lines(file, File(references, encoding=encoding))
    worded = (pair for pair in pairs if pair[0].strip())
    kept = list(islice(worded, _MOST_SENTENCES))
    if next(worded, None):
        progress.note(f"Using the first {_MOST_SENTENCES:,} sentences of {input}.")
    if references:
        deque(pairs, maxlen=0)  # Only their ends show whether they are aligned.
    if not kept:
        raise EdwardError(f"{input} has no sentences.\nGive a file with one sentence a line.")
    return Text([source for source, _ in kept], [target for _, target in kept if references])


def default_text(bundle: Bundle, direction: str) -> Text:
    """The starter's sentences if they are in its language, its checkpoint's, or the packaged."""
    packaged = open_corpus(SAMPLE_CORPUS)
    if sentences := starter_sentences(direction):
        pairs = packaged.pairs("valid", direction) if packaged.gives(direction) else ()
        return Text(sentences, [target for _, target in pairs])

    from edward.store.origin import find_origin  # Brings in torch, which is rarely needed.

    try:
        own = [pair for pair in find_origin(bundle).sample if pair.direction == direction]
    except EdwardError:
        own = []
    own = own or samples.sample_pairs(direction)
    if not own and (sentences := samples.sample_sentences(languages_of(direction)[0])):
        return Text(sentences, [])
    if not own:
        raise EdwardError(
            f"there are no {direction} sentences at hand to measure {bundle.path} with.\n"
            "Give some with `input=FILE`."
        )
    return Text([pair.source for pair in own], [pair.target for pair in own])

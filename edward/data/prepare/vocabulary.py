"""Learning a vocabulary."""

import io
from collections.abc import Iterable
from itertools import islice
from random import Random
from typing import TypeVar

import sentencepiece

from edward_runtime.errors import EdwardError
from edward_runtime.text.vocabulary import Vocabulary

T = TypeVar("T")

PLACEHOLDERS = tuple(chr(0xE000 + index) for index in range(8))
"""Private-use characters with a piece each. They stand in for spans that must be copied."""

# SentencePiece needs some 20 bytes for each character that it learns from.
_SAMPLE_SENTENCES = 500_000
_LONGEST_SENTENCE = 4192  # It skips longer ones, so they need not be held.


def learn_vocabulary(sentences: Iterable[str], size: int) -> Vocabulary:
    """A unigram model of at most `size` pieces, which spells any other text in bytes."""
    serialized = io.BytesIO()
    usable = (sentence for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE)
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(uniform_sample(usable, _SAMPLE_SENTENCES)),
            model_writer=serialized,
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            character_coverage=0.9999,
            split_digits=True,
            user_defined_symbols=list(PLACEHOLDERS),
            pad_id=0,
            unk_id=1,
            bos_id=2,
            eos_id=3,
            num_threads=4,  # The result depends on it, so it is the same everywhere.
            minloglevel=2,
        )
    except RuntimeError as error:
        raise EdwardError(
            f"no vocabulary of {size} pieces could be learned from this corpus "
            f"({str(error).rpartition('] ')[2].strip() or 'it has no usable sentence'}).\n"
            "Raise model.vocabulary_size in `settings`, or check the corpus."
        ) from error
    return Vocabulary(serialized.getvalue())


def stand_ins(vocabulary: Vocabulary) -> tuple[str, ...]:
    """What a model sees of a span. An imported one has no placeholders, and is shown codes."""
    if set(PLACEHOLDERS) <= set(vocabulary.pieces()):
        return PLACEHOLDERS
    return tuple(f"X{number + 1}" for number in range(len(PLACEHOLDERS)))


def prefix_length(vocabulary: Vocabulary) -> int:
    """The most tokens that a direction puts before a source or a target."""
    return max(vocabulary.frame_length, vocabulary.opening_length) - 1


def uniform_sample(items: Iterable[T], count: int) -> list[T]:
    """A uniform, repeatable sample in bounded memory."""
    stream, random = iter(items), Random(0)
    kept = list(islice(stream, count))
    for seen, item in enumerate(stream, start=count + 1):
        if (slot := random.randrange(seen)) < count:
            kept[slot] = item
    return kept

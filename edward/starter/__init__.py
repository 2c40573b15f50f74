"""The packaged de↔en checkpoint, and the model-written sentences that come with it."""

from edward.data.read.corpus import open_corpus
from edward.store.locations import SAMPLE_CORPUS
from edward_runtime.directions import languages_of


def sample_sentences(direction: str) -> list[str]:
    """Packaged sentences in the direction's source language; none unless it is de or en."""
    language, corpus = languages_of(direction)[0].partition("_")[0], open_corpus(SAMPLE_CORPUS)
    for own in corpus.directions:
        if languages_of(own)[0] == language:
            return [source for source, _ in corpus.pairs("valid", own)]
    return []

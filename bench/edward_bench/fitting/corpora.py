"""Which of the corpora that `fit` is given score its candidates, and which trim them."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from edward.data.read.corpus import Layout, open_corpus, shared_directions
from edward.progress import Progress

_MOST_SCORED = 5000

Places = Sequence[str | Path]


def assign_corpora(
    locations: Places, layout: Layout | None, directions: Sequence[str], progress: Progress
) -> tuple[Places, Places]:
    """What to score on, and what to trim by. No sentence serves for both."""
    scoring, trimming, covered = [], [], set[str]()
    for location in locations:
        corpus = open_corpus(location, layout, directions)
        corpus.refuse_test_set()
        shared = shared_directions(corpus, directions)
        if None in corpus.splits:
            is_large = any(islice(corpus.pairs(None, shared[0]), _MOST_SCORED, None))
            scores, trims = not is_large, is_large
        else:
            scores, trims = corpus.has("valid"), corpus.has("train")
        if scores:
            scoring.append(location)
        if trims:
            trimming.append(location)
            covered.update(shared)
    if trimming and (missing := [own for own in directions if own not in covered]):
        progress.note(
            f"No corpus has {' or '.join(missing)}, so the vocabulary stays whole. "
            f"To trim it, add `directions={sorted(covered)}`."
        )
        return scoring, []
    return scoring, trimming

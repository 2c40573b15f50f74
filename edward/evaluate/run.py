"""`edward evaluate`, as a function."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from edward.data.corpus import Corpus, SamplePair, open_corpus, shared_directions
from edward.evaluate import metrics
from edward.opened_model import OpenedModel, open_model, while_translating
from edward.progress import SILENT, Progress
from edward_runtime.directions import find_direction
from edward_runtime.errors import EdwardError


@dataclass(frozen=True)
class Evaluation:
    corpus: str
    direction: str
    width: int
    sentences: int
    bleu: float
    chrf: float
    ter: float
    signature: str
    """sacreBLEU's, for BLEU. chrF and TER have its default settings."""
    active_experts: float | None
    """None for a bundle, whose routing stays inside its graphs."""
    least_expert_share: float | None


def evaluate(
    model: str | Path | None,
    *corpora: str | Path,
    directions: Sequence[str] = (),
    widths: Sequence[int] = (),
    beam: int = 1,
    limit: int | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> list[Evaluation]:
    """Score a model on each corpus's test split; by default in all directions, at all widths."""
    with while_translating():
        opened = open_model(model, None, device, progress)
        for direction in directions:
            find_direction(direction, opened.directions)
        translators = {width: opened.translator(width) for width in widths or opened.widths}
        tests = [
            (corpus.name, _test_pairs(corpus, direction, limit))
            for corpus in map(open_corpus, corpora)
            for direction in shared_directions(corpus, directions or opened.directions)
        ]
        results: list[Evaluation] = []
        for (name, pairs), width in product(tests, translators):
            direction, done = pairs[0].direction, len(results) / (len(tests) * len(translators))
            progress.status(f"Translating {name}, {direction}, at width {width}", done)
            sources = [pair.source for pair in pairs]
            outputs = translators[width].translate_batch(sources, direction, beam)
            results.append(_score(opened, name, pairs, width, outputs))
    return results


def _test_pairs(corpus: Corpus, direction: str, limit: int | None) -> list[SamplePair]:
    # Read to the end even under a limit, or a misaligned corpus would pass unnoticed.
    stream = corpus.pairs("test", direction)
    pairs = [SamplePair(direction, *pair) for pair in islice(stream, limit)]
    for _ in stream:
        pass
    if not pairs:
        raise EdwardError(f"{corpus.name} has no sentences to score.\nCheck its files.")
    return pairs


def _score(
    opened: OpenedModel, corpus: str, pairs: list[SamplePair], width: int, outputs: list[str]
) -> Evaluation:
    direction, references, use = pairs[0].direction, [pair.target for pair in pairs], None
    if opened.checkpoint:
        from edward.evaluate.routing import expert_use  # Needs torch, as a bundle does not.

        use = expert_use(opened.checkpoint, pairs, width)
    return Evaluation(
        corpus=corpus,
        direction=direction,
        width=width,
        sentences=len(pairs),
        bleu=metrics.bleu(outputs, references, direction),
        chrf=metrics.chrf(outputs, references),
        ter=metrics.ter(outputs, references),
        signature=metrics.bleu_signature(direction),
        active_experts=use.active_experts if use else None,
        least_expert_share=use.least_share if use else None,
    )

"""`edward evaluate`, as a function."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from edward.data.corpus import Corpus, Layout, SamplePair, open_corpus, shared_directions
from edward.data.languages import model_direction
from edward.evaluate import metrics
from edward.lists import listed
from edward.opened_model import OpenedModel, open_model, while_translating
from edward.progress import SILENT, Progress
from edward_runtime.errors import EdwardError

_PART_NOTES = {
    "whole": "Scoring all of {}, which is named as a test or validation set.",
    "held-out": "Scoring the tenth of {} that training holds out. To score all, name it 'test'.",
}


@dataclass(frozen=True)
class Evaluation:
    corpus: str
    part: str
    """What was scored: its "test" split, the "whole" of it, or its "held-out" tenth."""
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
    layout: Layout | None = None,
    widths: Sequence[int] = (),
    beam: int = 1,
    limit: int | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> list[Evaluation]:
    """Score a model on each corpus's test split; by default in all directions, at all widths."""
    with while_translating():
        opened = open_model(model, None, device, progress)
        directions = [model_direction(one, opened.directions) for one in listed(directions)]
        translators = {width: opened.translator(width) for width in widths or opened.widths}
        tests = [
            (corpus, _test_pairs(corpus, direction, limit))
            for corpus in (_open(place, layout, directions, progress) for place in corpora)
            for direction in shared_directions(corpus, directions or opened.directions)
        ]
        results: list[Evaluation] = []
        for (corpus, pairs), width in product(tests, translators):
            direction, done = pairs[0].direction, len(results) / (len(tests) * len(translators))
            progress.status(f"Translating {corpus.name}, {direction}, at width {width}", done)
            sources = [pair.source for pair in pairs]
            outputs = translators[width].translate_batch(sources, direction, beam)
            results.append(_score(opened, corpus, pairs, width, outputs))
    return results


def _open(
    location: str | Path, layout: Layout | None, directions: Sequence[str], progress: Progress
) -> Corpus:
    corpus = open_corpus(location, layout, directions, progress)
    if corpus.scored_part in _PART_NOTES:
        progress.note(_PART_NOTES[corpus.scored_part].format(corpus.name))
    return corpus


def _test_pairs(corpus: Corpus, direction: str, limit: int | None) -> list[SamplePair]:
    # Read to the end even under a limit, or a misaligned corpus would pass unnoticed.
    stream = corpus.scoring_pairs(direction)
    pairs = [SamplePair(direction, *pair) for pair in islice(stream, limit)]
    for _ in stream:
        pass
    if not pairs:
        raise EdwardError(f"{corpus.name} has no sentences to score.\nCheck its files.")
    return pairs


def _score(
    opened: OpenedModel, corpus: Corpus, pairs: list[SamplePair], width: int, outputs: list[str]
) -> Evaluation:
    direction, references, use = pairs[0].direction, [pair.target for pair in pairs], None
    if opened.checkpoint:
        from edward.evaluate.routing import expert_use  # Needs torch, as a bundle does not.

        use = expert_use(opened.checkpoint, pairs, width)
    return Evaluation(
        corpus=corpus.name,
        part=corpus.scored_part,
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

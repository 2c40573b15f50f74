"""The study's scores: as measured, and as the small file that README.md is made from."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean

import msgspec
import numpy as np
from msgspec import Struct

from edward.store.atomic import staged_file
from edward_runtime.bundle.documents import read_small_file
from edward_runtime.errors import EdwardError
from study.design import Trial

RESULTS = Path(__file__).parent / "results"
PARTS = 20


class Measurement(Struct, frozen=True, kw_only=True):
    """One run, under one trial, in one direction."""

    model: str
    steps: int
    seed: int
    trial: Trial
    language: str
    """The one that is not English."""
    bleu: float
    parts: list[float]
    """The BLEU of each of `PARTS` interleaved parts of the sentences."""
    chrf: float
    perplexity: float
    active_experts: float
    active_parameters: int
    overshoot: list[float]
    """Under a cap, for each layer, the encoder's first."""
    tuned: list[float]
    """What `auto` came to: α, or each decoder layer's temperature."""


class Score(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The mean of a language's two directions and, but for `bleu`, of the seeds."""

    model: str
    steps: int
    trial: Trial
    language: str
    bleu: list[float]
    """For each seed."""
    parts: list[float]
    chrf: float
    perplexity: float
    active_experts: float
    active_parameters: int
    overshoot: list[float] = []
    tuned: list[float] = []
    """For the first seed."""


def summarise(measurements: Iterable[Measurement]) -> list[Score]:
    groups: dict[object, list[Measurement]] = defaultdict(list)
    for one in measurements:
        groups[one.model, one.trial, one.language].append(one)
    return [_score(group) for group in groups.values()]


def _score(group: Sequence[Measurement]) -> Score:
    first, seeds = group[0], sorted({one.seed for one in group})
    return Score(
        model=first.model,
        steps=first.steps,
        trial=first.trial,
        language=first.language,
        bleu=[round(fmean(one.bleu for one in group if one.seed == seed), 2) for seed in seeds],
        parts=np.mean([one.parts for one in group], axis=0).round(1).tolist(),
        chrf=round(fmean(one.chrf for one in group), 2),
        perplexity=round(geometric_mean(one.perplexity for one in group), 3),
        active_experts=round(fmean(one.active_experts for one in group), 2),
        active_parameters=round(fmean(one.active_parameters for one in group)),
        overshoot=np.mean([one.overshoot for one in group], axis=0).round(3).tolist(),
        tuned=first.tuned,
    )


def write_scores(path: Path, scores: Sequence[Score]) -> None:
    with staged_file(path) as written:
        written.write_bytes(msgspec.json.Encoder().encode_lines(scores))


def read_scores(path: Path) -> list[Score]:
    cure = "Give the test.jsonl or valid.jsonl that `python -m study` wrote."
    try:
        scores = msgspec.json.Decoder(Score).decode_lines(read_small_file(path))
    except (ValueError, RecursionError) as error:
        raise EdwardError(f"{path} holds no scores: {error}.\n{cure}") from error
    if not scores:
        raise EdwardError(f"{path} is empty.\n{cure}")
    return scores

"""Macro-averages of results: over domains, and by language and resource group."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from edward.evaluate.results import Evaluation, Scores, kept
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError

_KINDS = ("direction", "corpus", "language", "resource", "all")
_GROUPS = ("high", "medium", "low")


@dataclass(frozen=True)
class Resources:
    """The bounds on a direction's training pairs. The defaults are the paper's."""

    low: int = 100_000
    """Fewer are low resource."""
    high: int = 900_000
    """More are high resource."""

    def __post_init__(self) -> None:
        if not 0 <= self.low <= self.high:
            raise EdwardError(
                f"low resource cannot end at {self.low:,} pairs while high begins at "
                f"{self.high:,}.\nGive `low` no more than `high`."
            )

    def group(self, pairs: int) -> str:
        return "low" if pairs < self.low else "high" if pairs > self.high else "medium"


@dataclass(frozen=True, kw_only=True)
class Average:
    """Each corpus counts alike within its direction, and then each direction alike."""

    by: str
    """direction (over its corpora), corpus (over its directions), language, resource or all."""
    name: str
    width: int | None
    results: int
    bleu: float
    chrf: float
    ter: float
    comet: float | None
    baseline: Scores | None
    uncapped: Scores | None
    bleu_kept: float | None
    chrf_kept: float | None
    overshoot: dict[str, float]


def averages(results: Sequence[Evaluation], resources: Resources | None = None) -> list[Average]:
    """For each width. A result counts for both its languages, and in a resource group only if
    its training pairs are known."""
    groups: dict[tuple[int | None, str, str], list[Evaluation]] = defaultdict(list)
    for result in results:
        for by, name in _memberships(result, resources or Resources()):
            groups[result.width, by, name].append(result)

    def order(key: tuple[int | None, str, str]) -> tuple[int, int, int]:
        width, by, name = key
        return width or 0, _KINDS.index(by), _GROUPS.index(name) if by == "resource" else 0

    return [_average(*key, groups[key]) for key in sorted(groups, key=order)]


def _memberships(result: Evaluation, resources: Resources) -> Iterator[tuple[str, str]]:
    yield from (("direction", result.direction), ("corpus", result.corpus), ("all", "all"))
    yield from (("language", name) for name in dict.fromkeys(languages_of(result.direction)))
    if result.training_pairs is not None:
        yield "resource", resources.group(result.training_pairs)


def _average(width: int | None, by: str, name: str, results: list[Evaluation]) -> Average:
    own = _mean_scores(results, results)
    assert own
    uncapped = _mean_scores(results, [result.uncapped for result in results])
    return Average(
        by=by,
        name=name,
        width=width,
        results=len(results),
        **vars(own),
        baseline=_mean_scores(results, [result.baseline for result in results]),
        uncapped=uncapped,
        bleu_kept=kept(own.bleu, uncapped.bleu if uncapped else None),
        chrf_kept=kept(own.chrf, uncapped.chrf if uncapped else None),
        overshoot={
            layer: _mean(results, [result.overshoot[layer] for result in results])
            for layer in results[0].overshoot
            if all(layer in result.overshoot for result in results)
        },
    )


def _mean_scores(
    results: list[Evaluation], scores: Sequence[Scores | Evaluation | None]
) -> Scores | None:
    """None unless every result has them."""
    known = [one for one in scores if one]
    if len(known) < len(results):
        return None
    mean: Callable[[list[float]], float] = partial(_mean, results)
    comets = [one.comet for one in known if one.comet is not None]
    return Scores(
        bleu=mean([one.bleu for one in known]),
        chrf=mean([one.chrf for one in known]),
        ter=mean([one.ter for one in known]),
        comet=mean(comets) if len(comets) == len(known) else None,
    )


def _mean(results: list[Evaluation], values: list[float]) -> float:
    directions = [result.direction for result in results]
    return fmean(values, weights=[1 / directions.count(direction) for direction in directions])

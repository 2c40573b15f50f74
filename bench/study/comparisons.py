"""Means of scores, and how sure a difference between two is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, geometric_mean, variance
from typing import Any

import numpy as np

from edward_runtime.errors import EdwardError
from study.design import Design, Trial
from study.results import Score


class NotMeasured(LookupError):
    """The scores lack that model or trial."""


@dataclass(frozen=True)
class Difference:
    value: float
    margin: float
    """Two standard errors."""

    def __str__(self) -> str:
        return f"{self.value:+z.2f} ± {self.margin:.2f}".replace("-", "−")


@dataclass(frozen=True)
class Mean:
    """Of one model's scores, over some widths and languages."""

    scores: Sequence[Score]
    seed_variance: float
    """Of a run's BLEU, for a model of any kind."""

    @property
    def seeds(self) -> list[float]:
        return [fmean(bleus) for bleus in zip(*(s.bleu for s in self.scores), strict=False)]

    @property
    def bleu(self) -> float:
        return fmean(self.seeds)

    @property
    def perplexity(self) -> float:
        return geometric_mean(score.perplexity for score in self.scores)

    def of(self, field: str) -> Any:
        return np.mean([getattr(score, field) for score in self.scores], axis=0)

    def __sub__(self, other: "Mean") -> Difference:
        """In BLEU. The variances over sentences and over seeds overlap, so their sum errs wide."""
        parts = self.of("parts") - other.of("parts")
        over_sentences = parts.var(ddof=1) / len(parts)
        if self.scores[0].model == other.scores[0].model:  # The same runs, so they pair up.
            gaps = [mine - theirs for mine, theirs in zip(self.seeds, other.seeds, strict=False)]
            over_seeds = variance(gaps) / len(gaps) if len(gaps) > 1 else 0
        else:
            over_seeds = self.seed_variance * (1 / len(self.seeds) + 1 / len(other.seeds))
        return Difference(self.bleu - other.bleu, 2 * math.sqrt(over_sentences + over_seeds))


@dataclass(frozen=True)
class Findings:
    design: Design
    scores: Sequence[Score]

    def __post_init__(self) -> None:
        for score in self.scores:
            known = score.model in self.design.models
            if not known or score.trial not in self.design.run(score.model).trials:
                raise EdwardError(
                    f"the design has no {score.model} at {score.trial.name}.\n"
                    "Name the one that gave these scores with `design`."
                )

    def mean(self, model: str, *widths: int, languages: Sequence[str] = (), **dials: Any) -> Mean:
        """By default over the trained widths and all languages. `dials` are a `Trial`'s."""
        trials = {Trial(width=width, **dials) for width in widths or self.widths(model)}
        found = [
            score
            for score in self.scores
            if score.model == model and score.trial in trials
            if not languages or score.language in languages
        ]
        if {score.trial for score in found} != trials:
            raise NotMeasured(model)
        return Mean(found, self.seed_variance)

    def at(self, model: str, *places: int) -> Mean:
        """Over the trained widths at these places, the narrowest being 0."""
        return self.mean(model, *(self.widths(model)[place] for place in places))

    def designed(self, *models: str) -> list[str]:
        return [model for model in models if model in self.design.models]

    def widths(self, model: str) -> list[int]:
        if model not in self.design.models:
            raise NotMeasured(model)
        return self.design.run(model).settings["model.widths"]

    def scored_widths(self, model: str) -> list[int]:
        return sorted({score.trial.width for score in self.scores if score.model == model})

    def layers(self, model: str) -> list[str]:
        settings = self.design.run(model).settings
        stacks = {stack: settings[f"model.{stack}_layers"] for stack in ("encoder", "decoder")}
        return [f"{stack} {index + 1}" for stack, count in stacks.items() for index in range(count)]

    def label(self, model: str) -> str:
        return self.design.models[model].label

    @cached_property
    def seed_variance(self) -> float:
        """Pooled over the trained widths of all models that have several seeds; else zero."""
        repeated = [
            score.bleu
            for score in self.scores
            if len(score.bleu) > 1 and score.trial == Trial(width=score.trial.width)
            if score.trial.width in self.widths(score.model)
        ]
        return fmean(map(variance, repeated), [len(b) - 1 for b in repeated]) if repeated else 0.0

"""Which bundle to build next. Each one that is measured sharpens the forecast for the others."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field, replace

import numpy as np

from edward_bench.fitting.budget import Costs
from edward_bench.fitting.recipes import Prospect, Recipe

_DOUBT = 1.02  # What is forecast to miss by less than this is tried all the same.
_BENEFIT_OF_DOUBT = 0.85  # For a kind of bundle of which none has been timed.


@dataclass(frozen=True)
class _Trial:
    prospect: Prospect
    costs: Costs
    passed: bool


@dataclass
class Planner:
    untried: list[Prospect]
    budget: Costs
    enough_that_fit: int = 4
    most_trials: int = 16
    _trials: list[_Trial] = field(default_factory=list)
    _unbuilt: list[Recipe] = field(default_factory=list)

    def next(self, hurried: bool = False) -> Prospect | None:
        """The best that may fit or, failing that, one that may come nearer than any so far."""
        passed = [trial.costs.strain(self.budget) for trial in self._trials if trial.passed]
        fitting = sum(strain <= 1 for strain in passed)
        if len(self._trials) + len(self._unbuilt) >= self.most_trials or not self.untried:
            return None
        strains = {each: self._forecast(each).strain(self.budget) for each in self.untried}
        hopeful = [each for each, strain in strains.items() if strain <= _DOUBT]
        if fitting >= self.enough_that_fit:  # But the guess of what a cut loses may be wrong.
            tried = {cut for trial in self._trials for cut in _cuts(trial.prospect)}
            hopeful = [each for each in hopeful if not _cuts(each) <= tried]
        # With half the trials or the time gone, any bundle that fits is worth more than the best.
        desperate = not fitting and (hurried or len(self._trials) >= self.most_trials // 2)
        if hopeful and not desperate:
            return min(hopeful, key=lambda each: (each.loss, each.least_bytes))
        safest = min(strains, key=lambda each: (strains[each], each.work, each.least_bytes))
        return safest if not fitting and strains[safest] < min(passed, default=np.inf) else None

    def record(self, prospect: Prospect, costs: Costs, passed: bool) -> None:
        self.untried.remove(prospect)
        self._trials.append(_Trial(prospect, costs, passed))

    def skip(self, prospect: Prospect) -> None:
        """It could not be built. A precision that failed twice, and never worked, is dropped."""
        self.untried.remove(prospect)
        self._unbuilt.append(prospect.recipe)
        precision = prospect.recipe.precision
        has_worked = any(trial.prospect.recipe.precision == precision for trial in self._trials)
        if not has_worked and sum(each.precision == precision for each in self._unbuilt) > 1:
            self.untried = [each for each in self.untried if each.recipe.precision != precision]

    def _forecast(self, prospect: Prospect) -> Costs:
        """On the hopeful side: a trial too many costs seconds, and one too few the best bundle."""
        size = prospect.least_bytes
        # A shortlist only adds its table.
        for like in {prospect, replace(prospect, recipe=replace(prospect.recipe, shortlist=None))}:
            size = max(size, self._estimate(like, "bytes", lambda p: p.least_bytes, akin_only=True))
        memory = self._estimate(prospect, "peak_rss_bytes", lambda each: each.least_bytes)
        latency = self._estimate(prospect, "latency_ms", lambda each: each.work)
        return Costs(round(size), round(max(memory, size)), latency)

    def _estimate(
        self,
        prospect: Prospect,
        cost: str,
        cause: Callable[[Prospect], float],
        akin_only: bool = False,
    ) -> float:
        known = [trial for trial in self._trials if getattr(trial.costs, cost)]
        akin = [trial for trial in known if _kind(trial.prospect) == _kind(prospect)]
        if not akin and (akin_only or not known):
            return 0.0
        points = {cause(trial.prospect): getattr(trial.costs, cost) for trial in akin or known}
        at = cause(prospect)
        if akin and len(points) > 1:
            return _along(sorted(points.items()), at)
        # As if no part of the cost were fixed, and more of its cause added nothing.
        least = min(value * min(1.0, at / there) for there, value in points.items())
        return least if akin else least * _BENEFIT_OF_DOUBT


def _kind(prospect: Prospect) -> Recipe:
    """Bundles of one kind differ only in width and in the length of their shortlist."""
    return replace(prospect.recipe, width=0, shortlist=bool(prospect.recipe.shortlist))


def _cuts(prospect: Prospect) -> set[tuple[int, object]]:
    return set(enumerate(astuple(_kind(prospect))))


def _along(points: Sequence[tuple[float, float]], at: float) -> float:
    """Between the points, and beyond them by their overall slope."""
    (first, lowest), (last, highest) = points[0], points[-1]
    slope = max(0.0, (highest - lowest) / (last - first))
    causes, costs = zip(*points, strict=True)
    within = float(np.interp(at, causes, costs))
    return max(0.0, within + slope * (min(0, at - first) + max(0, at - last)))

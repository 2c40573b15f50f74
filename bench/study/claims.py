"""The papers' claims, each as a difference in BLEU that the study can test."""

from collections.abc import Callable
from dataclasses import dataclass

from study.comparisons import Difference, Findings

S, M, L, XL = range(4)
"""EDWARD's trained widths, by their place."""
RESOURCES = {"high": ("de", "fr"), "medium": ("cs", "ro"), "low": ("is", "vi")}

# In BLEU: what "no worse" may lose, and what a collapse must.
_TOLERANCE, _COLLAPSE = -0.5, 2


@dataclass(frozen=True)
class Claim:
    text: str
    difference: Callable[[Findings], Difference]
    above: float = 0.0
    """It holds if the difference is above this."""

    def verdict(self, difference: Difference) -> str:
        if difference.value - difference.margin > self.above:
            return "**held**"
        if difference.value + difference.margin < self.above:
            return "**did not hold**"
        return "undecided"


def _beats(text: str, better: str, worse: str, *places: int) -> Claim:
    return Claim(text, lambda f: f.at(better, *places) - f.at(worse, *places))


def _beats_baseline(text: str, place: int, baseline: str) -> Claim:
    return Claim(text, lambda f: f.at("edward", place) - f.mean(baseline))


def _between(text: str, below: int, above: int) -> Claim:
    def difference(f: Findings) -> Difference:
        midway = (f.widths("edward")[below] + f.widths("edward")[above]) // 2
        return f.mean("edward", midway) - f.at("edward", below, above)

    return Claim(text, difference, _TOLERANCE)


def _below(f: Findings) -> Difference:
    return f.at("edward", S) - f.mean("edward", f.widths("edward")[S] // 2)


def _corrects(text: str, model: str, cap: int, alpha: str) -> Claim:
    return Claim(text, lambda f: f.mean(model, cap=cap, alpha=alpha) - f.mean(model, cap=cap))


def _roster(text: str, model: str, roe: float | str, search: str = "greedy") -> Claim:
    def difference(f: Findings) -> Difference:
        width = f.widths(model)[-1]
        return f.mean(model, width, roe=roe, search=search) - f.mean(model, width, search=search)

    return Claim(text, difference)


EDWARD = (
    _beats_baseline("S beats Base", S, "base"),
    _beats_baseline("L beats Big", L, "big"),
    _beats_baseline("XL beats Big", XL, "big"),
    _between("An untrained width between L and XL holds", L, XL),
    _between("An untrained width between M and L holds", M, L),
    Claim("Half of S's width breaks down", _below, _COLLAPSE),
    _beats("ψ helps, over all widths", "edward", "no-psi"),
    _beats("ψ helps S (+0.37)", "edward", "no-psi", S),
    _beats("A common shared expert beats none (+0.2 to +0.3)", "common", "no-shared"),
    _beats("A direction-aware one beats none on XL (+1.0)", "edward", "no-shared", XL),
    _beats("A direction-aware one beats none on S (+0.6)", "edward", "no-shared", S),
    _beats("A direction-aware one beats a common one", "edward", "common"),
    _beats("Dual consistency beats one pass", "edward", "single"),
    _beats("Dual consistency beats one pass, at S and M", "edward", "single", S, M),
    _beats("λ = 1 beats λ = 0", "edward", "lambda-0"),
    _beats("λ = 1 beats λ = 0.1", "edward", "lambda-01"),
    _beats("λ = 1 beats λ = 5", "edward", "lambda-5"),
    _beats("Dual consistency beats R-Drop", "edward", "rdrop"),
    _beats("Dual consistency beats one-way distillation", "edward", "distil"),
    _beats("Dual consistency beats anchoring to the widest", "edward", "anchor"),
)

AIMS = (
    Claim("XL beats S by 1.5", lambda f: f.at("ours", XL) - f.at("ours", S), 1.5),
    Claim("XL beats S", lambda f: f.at("ours", XL) - f.at("ours", S)),
    Claim("XL is no worse than top-2", lambda f: f.at("ours", XL) - f.mean("gshard"), _TOLERANCE),
    Claim("S is no worse than Base", lambda f: f.at("ours", S) - f.mean("base"), _TOLERANCE),
    _beats("XL beats the paper's recipe", "ours", "edward", XL),
    _beats("S beats the paper's recipe", "ours", "edward", S),
)
"""What we ask of our own recipe, in width.toml."""

COMPANIONS = (
    Claim(
        "Three of four experts do no harm",
        lambda f: f.mean("tatoeba-8", cap=3) - f.mean("tatoeba-8"),
        _TOLERANCE,
    ),
    Claim(
        "One of four collapses",
        lambda f: f.mean("tatoeba-8") - f.mean("tatoeba-8", cap=1),
        _COLLAPSE,
    ),
    Claim(
        "One of two collapses", lambda f: f.mean("tatoeba") - f.mean("tatoeba", cap=1), _COLLAPSE
    ),
    _corrects("A tuned α helps, at one of two", "tatoeba", 1, "auto"),
    _corrects("Each token's α helps, at one of two", "tatoeba", 1, "token"),
    _corrects("A tuned α helps, at one of four", "tatoeba-8", 1, "auto"),
    _corrects("Each token's α helps, at one of four", "tatoeba-8", 1, "token"),
    _roster("A tuned roster helps EDWARD", "edward", "auto"),
    _roster("A tuned roster helps top-2, on Tatoeba", "tatoeba", "auto"),
    _roster("A roster at 0.25 helps top-2, on multi30k", "gshard", 0.25),
    _roster("A roster adds to consensus, for EDWARD", "edward", 0.25, "consensus"),
)

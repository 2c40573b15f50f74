"""The scores that a result must reach."""

from collections.abc import Iterator
from dataclasses import dataclass

from edward.evaluate.results import Evaluation
from edward_runtime.errors import EdwardError


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    min_bleu: float | None = None
    min_chrf: float | None = None
    max_ter: float | None = None
    max_drop: float | None = None
    """The chrF that may be lost against the baseline."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and not _is_points(name, limit):
                raise EdwardError(
                    f"`{name}` cannot be {limit:g}.\n"
                    "Give points on the scale of 0 to 100, such as 40 and not 0.4."
                )

    def missed_by(self, result: Evaluation) -> Iterator[str]:
        if self.min_bleu is not None and result.bleu < self.min_bleu:
            yield f"BLEU is {result.bleu:.2f}, below `min_bleu={self.min_bleu:g}`"
        if self.min_chrf is not None and result.chrf < self.min_chrf:
            yield f"chrF is {result.chrf:.2f}, below `min_chrf={self.min_chrf:g}`"
        if self.max_ter is not None and result.ter > self.max_ter:
            yield f"TER is {result.ter:.2f}, above `max_ter={self.max_ter:g}`"
        drop = result.baseline.chrf - result.chrf if result.baseline else None
        if self.max_drop is not None and drop is not None and drop > self.max_drop:
            yield f"chrF is {drop:.2f} below the baseline's, past `max_drop={self.max_drop:g}`"


def _is_points(name: str, limit: float) -> bool:
    """A fraction, or a limit off the scale, would pass whatever is scored."""
    if name == "max_drop":
        return -100 < limit < 100
    return limit == 0 or 1 <= limit <= 100


NO_THRESHOLDS = Thresholds()

"""Validation on the device: whether a phone translates as the host does."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, stdev

from edward_bench.devices.results import Agreement, Difference

_LEAST_IDENTICAL_IN_FP32 = 0.99
# Quantised kernels round differently on each chip, and one changed word changes the rest.
_LEAST_CHRF = 70.0
_WORST_SHOWN = 3


def compare(
    sources: Sequence[str], host: Sequence[str], device: Sequence[str], precision: str
) -> Agreement:
    from edward.evaluate.metrics import chrf  # sacreBLEU is slow to load.

    rows = [Difference(*row) for row in zip(sources, host, device, strict=True)]
    scores = {
        row: 100.0 if row.host == row.device else chrf([row.device], [row.host]) for row in rows
    }
    changed = sorted((row for row in rows if row.host != row.device), key=scores.__getitem__)
    identical, mean = 1 - len(changed) / len(rows), fmean(scores.values())
    noise = 2 * stdev(scores.values()) / sqrt(len(scores)) if len(scores) > 1 else 0
    exact_enough = precision != "fp32" or identical >= _LEAST_IDENTICAL_IN_FP32
    return Agreement(
        passed=exact_enough and mean + noise >= _LEAST_CHRF,
        sentences=len(rows),
        identical_fraction=identical,
        chrf=mean,
        differences=tuple(changed[:_WORST_SHOWN]),
    )

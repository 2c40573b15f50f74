"""The plots of a training run, from its log."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Annotated

import msgspec
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from edward.train.run_folder import LOG_FILE
from edward_bench.reporting.drawing import COLOURS, Plot, plot
from edward_bench.reporting.page import Section
from edward_runtime.errors import EdwardError
from edward_runtime.text.lines import read_lines

_MOST_POINTS = 400
_MOST_NAMED = len(COLOURS)

Curves = Mapping[str, Sequence[tuple[int, float]]]


class _Score(msgspec.Struct):
    width: int
    bleu: float


class _Use(msgspec.Struct):
    width: int
    layer: str
    shares: Annotated[list[float], msgspec.Meta(min_length=1)]


class _Record(msgspec.Struct):
    """A line of the log. Earlier releases wrote fewer of these fields."""

    step: int
    loss: float | None = None
    cross_entropy: float | None = None
    divergence: float | None = None
    routing: float | None = None
    active_experts: float | None = None
    thresholds: dict[str, dict[str, float | None]] = {}
    valid: list[_Score] = []
    expert_use: list[_Use] = []


def run_section(run: Path) -> Section:
    records = _read_log(run / LOG_FILE)
    charts = {
        "loss": _terms(records, "loss", "cross_entropy"),
        # Apart, since they are a hundredth of the others.
        "consistency and routing losses": _terms(records, "divergence", "routing"),
        "validation BLEU, over all directions": _validation(records),
        "active experts for a token": {"": _curve(records, "active_experts")},
        "threshold by layer": _thresholds(records, by_layer=True),
        "threshold by direction": _thresholds(records, by_layer=False),
    }
    plots = [
        plot(title, partial(_draw_curves, title, drawn))
        for title, curves in charts.items()
        if (drawn := {name: c for name, c in curves.items() if any(y for _, y in c)})
    ]
    uses = next((record.expert_use for record in reversed(records) if record.expert_use), [])
    introduction = f"{max((record.step for record in records), default=0):,} steps."
    if uses:
        introduction += " Expert use is the share of tokens that each got at the last validation."
    return Section(f"Training {run.resolve().name}", introduction, [*plots, *_use_plots(uses)])


def _read_log(path: Path) -> list[_Record]:
    with path.open("rb") as file:
        lines = [(n, line) for n, line in enumerate(read_lines(file, str(path)), 1) if line.strip()]
    records = []
    for line_number, line in lines:
        try:
            records.append(msgspec.json.decode(line, type=_Record))
        except (msgspec.DecodeError, RecursionError) as error:
            # The last may be in the midst of being written.
            if line_number != lines[-1][0] or isinstance(error, msgspec.ValidationError):
                raise EdwardError(
                    f"line {line_number:,} of {path} is damaged: {error}.\nDelete that line."
                ) from error
    return records


def _curve(records: Sequence[_Record], name: str) -> list[tuple[int, float]]:
    return [(r.step, value) for r in records if (value := getattr(r, name)) is not None]


def _terms(records: Sequence[_Record], *names: str) -> Curves:
    return {name.replace("_", " "): _curve(records, name) for name in names}


def _validation(records: Sequence[_Record]) -> Curves:
    return _means((f"width {s.width}", r.step, s.bleu) for r in records for s in r.valid)


def _thresholds(records: Sequence[_Record], by_layer: bool) -> Curves:
    return _means(
        (layer if by_layer else direction, record.step, threshold)
        for record in records
        for direction, layers in record.thresholds.items()
        for layer, threshold in layers.items()
        if threshold is not None
    )


def _means(values: Iterator[tuple[str, int, float]]) -> Curves:
    groups: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, step, value in values:
        groups[name][step].append(value)
    return {name: [(at, fmean(own)) for at, own in steps.items()] for name, steps in groups.items()}


def _draw_curves(title: str, curves: Curves, figure: Figure) -> None:
    axes = figure.subplots()
    for place, (name, curve) in enumerate(curves.items()):
        stretches = np.array_split(np.array(curve), min(len(curve), _MOST_POINTS))
        steps, values = np.array([stretch.mean(0) for stretch in stretches]).T
        dashes = ("-", "--", ":", "-.")[place // _MOST_NAMED % 4]
        axes.plot(steps, values, dashes, marker="o" if len(curve) < 12 else "", ms=4, label=name)
    axes.set(title=title, xlabel="step")
    axes.grid()
    if "" not in curves and len(curves) <= 4 * _MOST_NAMED:
        axes.legend(ncols=1 + len(curves) // _MOST_NAMED, fontsize="x-small")


def _use_plots(uses: Sequence[_Use]) -> Iterator[Plot]:
    for width in dict.fromkeys(use.width for use in uses):
        own, title = [use for use in uses if use.width == width], f"expert use at width {width}"
        yield plot(title, partial(_draw_use, title, own))


def _draw_use(title: str, uses: Sequence[_Use], figure: Figure) -> None:
    axes, experts = figure.subplots(), max(len(use.shares) for use in uses)
    share_le = np.array([use.shares + [0] * (experts - len(use.shares)) for use in uses])
    shades = LinearSegmentedColormap.from_list("use", [f"{COLOURS[0]}00", f"{COLOURS[0]}b0"])
    axes.pcolormesh(range(experts), range(len(uses)), share_le, cmap=shades, vmin=0, vmax=1)
    for (layer, expert), share in np.ndenumerate(share_le):
        axes.text(expert, layer, f"{share:.0%}", ha="center", va="center", size="x-small")
    axes.set_yticks(range(len(uses)), [use.layer for use in uses], size="small")
    axes.set(title=title, xlabel="expert", xticks=range(experts))
    axes.invert_yaxis()

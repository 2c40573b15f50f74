"""The plots of README.md."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from edward_bench.reporting.drawing import COLOURS, INK, plot
from study.comparisons import Findings, NotMeasured
from study.tables import ABLATIONS, BASELINES, LANGUAGES, WITH_AN_EXIT

_BLUE, _ORANGE, _GREEN = COLOURS[:3]
_ALPHAS = {"none": (_ORANGE, "o"), "token": (_BLUE, "s"), "auto": (_GREEN, "^")}


def write_plots(f: Findings, folder: Path, only: Sequence[str] = ()) -> None:
    """Those whose runs are there."""
    folder.mkdir(parents=True, exist_ok=True)
    plots = {"widths": _widths, "ablations": _ablations, "depth": _depth, "reduction": _reduction}
    for name in only or plots:
        with suppress(NotMeasured):
            drawn = plot(name, partial(plots[name], f=f), inches=(8, 3.6))
            (folder / f"{name}.svg").write_text(drawn.svg, encoding="utf-8")


def _widths(figure: Figure, f: Findings) -> None:
    axes = figure.subplots()

    def point(model: str, width: int, colour: str, label: str) -> tuple[float, float]:
        mean = f.mean(model, width)
        place = mean.of("active_parameters") / 1e6, mean.bleu
        axes.plot([place[0]] * len(mean.seeds), mean.seeds, "_", color=colour, alpha=0.6)
        axes.plot(
            *place, "o", color=colour, fillstyle="full" if width in f.widths(model) else "none"
        )
        axes.annotate(label, place, (7, -11), textcoords="offset points", color=colour, size=9)
        return place

    widths = [width for width in f.scored_widths("edward") if width >= f.widths("edward")[0]]
    if not widths:
        raise NotMeasured("edward")
    line = [point("edward", width, _BLUE, str(width)) for width in widths]
    axes.plot(*zip(*line, strict=True), color=_BLUE, label="EDWARD, by width")
    for model in BASELINES:
        with suppress(NotMeasured):
            point(model, f.widths(model)[0], _ORANGE, f.label(model))
    axes.set(xlabel="Active parameters, millions", ylabel="BLEU on multi30k")
    axes.margins(0.14)
    axes.grid()
    axes.legend(loc="upper left")


def _ablations(figure: Figure, f: Findings) -> None:
    axes, whole = figure.subplots(), f.mean("edward")
    for model in ABLATIONS:
        with suppress(NotMeasured):
            gap = f.mean(model) - whole
            colour = _ORANGE if abs(gap.value) > gap.margin else _BLUE
            axes.errorbar([gap.value], [f.label(model)], xerr=gap.margin, fmt="o", color=colour)
    axes.axvline(0, color=INK, linewidth=1)
    axes.set(xlabel="BLEU against EDWARD over all widths, ± two standard errors")
    axes.margins(y=0.2)
    axes.invert_yaxis()
    axes.grid()


def _depth(figure: Figure, f: Findings) -> None:
    axes = figure.subplots()
    axes.axhline(f.mean("edward").bleu, color=INK, linestyle="--", label="no exit")
    for layers, colour, label in ((None, _BLUE, "full depth"), (1, _ORANGE, "one layer")):
        points = []
        for model in WITH_AN_EXIT:
            with suppress(NotMeasured):
                points.append((f.mean(model, layers=layers).bleu, f.label(model)))
        if not points:
            raise NotMeasured("depth")
        bleus, labels = zip(*points, strict=True)
        axes.plot(labels, bleus, "o-", color=colour, label=label)
    axes.set(ylabel="BLEU on multi30k")
    axes.margins(0.1)
    axes.grid()
    axes.legend(loc="lower right")


def _reduction(figure: Figure, f: Findings) -> None:
    kept, layers = figure.subplots(1, 2)
    wholes = [f.mean("tatoeba", languages=[language]).bleu for language in LANGUAGES]
    for alpha, (colour, marker) in _ALPHAS.items():
        style = {"color": colour, "marker": marker, "label": f"α: {alpha}"}
        capped = [f.mean("tatoeba", languages=[one], cap=1, alpha=alpha).bleu for one in LANGUAGES]
        shares = [100 * a / b if b else math.nan for a, b in zip(capped, wholes, strict=True)]
        kept.plot(LANGUAGES, shares, linestyle="none", **style)
        overshoot = f.mean("tatoeba", cap=1, alpha=alpha).of("overshoot")
        layers.plot([name.replace(" ", "\n") for name in f.layers("tatoeba")], overshoot, **style)
    kept.set(xlabel="From high resource to low", ylabel="BLEU kept with one expert of two, %")
    layers.set(ylabel="Overshoot of the experts' norm")
    layers.axhline(1, color=INK, linewidth=1)
    figure.legend(*layers.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    kept.grid()
    layers.grid()

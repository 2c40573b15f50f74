"""The tables of README.md. A row whose runs are missing is left out."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial

from edward.cli.tables import table
from study.claims import AIMS, COMPANIONS, EDWARD, RESOURCES, XL, Claim, S
from study.comparisons import Findings, Mean, NotMeasured
from study.design import Trial

Row = Sequence[object]

BASELINES = ("base", "base-rdrop", "big", "switch", "gshard")
ABLATIONS = (
    *("no-psi", "common", "no-shared"),
    *("single", "lambda-0", "lambda-01", "lambda-5", "rdrop", "distil", "anchor"),
    *("rho-1", "rho-15", "threshold", "no-jitter"),
)
WITH_AN_EXIT = ("depth", "depth-03", "depth-1")
_REDUCED = ("tatoeba", "tatoeba-8")
LANGUAGES = [language for group in RESOURCES.values() for language in group]


def tables(f: Findings) -> dict[str, str]:
    return {
        "claims": claims_table(EDWARD, f),
        "companions": claims_table(COMPANIONS, f),
        "aims": claims_table(AIMS, f),
        "baselines": _baselines(f),
        "ablations": _ablations(f),
        "depth": _depth(f),
        "reduction": _reduction(f),
        "languages": _languages(f),
        "layers": _layers(f),
        "roster": _roster(f),
    }


def _table(header: Sequence[str], rows: Iterable[Callable[[], Row]]) -> str:
    measured = []
    for row in rows:
        with suppress(NotMeasured):
            measured.append(row())
    return _markdown(header, measured)


def _markdown(header: Sequence[str], rows: Sequence[Row]) -> str:
    return table(header, rows, len(header), markdown=True)


def claims_table(claims: Sequence[Claim], *studies: Findings) -> str:
    """A row for each claim and each of `studies` that has its runs."""
    rows: list[Row] = []
    for claim in claims:
        bar, answers = f"{claim.above:g}".replace("-", "−"), []
        for f in studies:
            with suppress(NotMeasured):
                found = claim.difference(f)
                answers.append([f"{f.scores[0].steps:,}", found, bar, claim.verdict(found)])
        rows += [["" if again else claim.text, *answer] for again, answer in enumerate(answers)]
    header = ["Claim", "Steps", "Our difference, BLEU", "Bar", "Verdict"]
    return _markdown(header, rows)


def _baselines(f: Findings) -> str:
    def row(model: str, width: int) -> Row:
        mean = f.mean(model, width)
        return (
            f.label(model),
            width if width in f.widths(model) else f"({width})",
            f"{mean.of('active_parameters') / 1e6:.2f}M",
            f"{mean.of('active_experts'):.2f}" if mean.of("active_experts") else "",
            len(mean.seeds),
            f"{mean.bleu:.2f}",
            *("" if model == base else mean - f.mean(base) for base in f.designed("base")),
            f"{mean.of('chrf'):.2f}",
            f"{mean.perplexity:.2f}",
        )

    rows = [(model, f.widths(model)[0]) for model in f.designed(*BASELINES)]
    rows += [(model, width) for model in ("edward", "ours") for width in f.scored_widths(model)]
    header = ["Model", "Width", "Active parameters", "Active experts", "Seeds", "BLEU"]
    header += [*("Against Base" for _ in f.designed("base")), "chrF", "Perplexity"]
    return _table(header, (partial(row, *each) for each in rows))


def _ablations(f: Findings) -> str:
    def row(model: str) -> Row:
        mean, changed = f.mean(model), f.design.models[model].set
        gaps = [f.at(model, *places) - f.at("edward", *places) for places in ([S], [XL], [])]
        return (
            f.label(model),
            " ".join(f"`{key}={value}`" for key, value in changed.items()),
            len(mean.seeds),
            *(gaps if changed else [""] * len(gaps)),
            f"{mean.perplexity:.2f}",
            f"{mean.of('active_experts'):.2f}",
        )

    header = ["Model", "Setting", "Seeds", "S", "XL", "All widths", "Perplexity", "Active experts"]
    return _table(header, (partial(row, model) for model in ("edward", *ABLATIONS)))


def _depth(f: Findings) -> str:
    def row(model: str, layers: int | None, plain: str) -> Row:
        mean = f.mean(model, layers=layers)
        return (
            f.label(model),
            layers or f.design.run(model).settings["model.decoder_layers"],
            len(mean.seeds),
            f"{mean.bleu:.2f}",
            "" if model == plain else mean - f.mean(plain),
            f"{mean.perplexity:.2f}",
        )

    rows: list[tuple[str, int | None, str]] = [("edward", None, "edward")]
    rows += [(model, layers, "edward") for model in WITH_AN_EXIT for layers in (None, 1)]
    rows += [("shallow", None, "edward"), ("deep", None, "deep")]
    rows += [("deep-depth", layers, "deep") for layers in (None, 3, 2, 1)]
    header = ["Trained as", "Layers run", "Seeds", "BLEU", "Against no exits", "Perplexity"]
    return _table(header, (partial(row, *each) for each in rows))


def _capped(f: Findings, *models: str) -> list[tuple[str, Trial]]:
    return [(m, one) for m in f.designed(*models) for one in f.design.models[m].trials if one.cap]


def _under(f: Findings, model: str, trial: Trial, *languages: str) -> Mean:
    return f.mean(model, languages=languages, cap=trial.cap, alpha=trial.alpha)


def _kept(f: Findings, model: str, trial: Trial, *languages: str) -> str:
    """The share of the uncapped BLEU, and the overshoot."""
    mean, whole = _under(f, model, trial, *languages), f.mean(model, languages=languages)
    kept = f"{mean.bleu / whole.bleu:.1%}" if whole.bleu else "–"
    return f"{kept} ×{mean.of('overshoot').mean():.2f}"


def _reduction(f: Findings) -> str:
    def whole(model: str) -> Row:
        mean = f.mean(model)
        groups = [f"{f.mean(model, languages=group).bleu:.1f}" for group in RESOURCES.values()]
        return f.label(model), "", "", f"{mean.bleu:.2f}", "", f"{mean.perplexity:.2f}", *groups

    def row(model: str, trial: Trial) -> Row:
        mean = _under(f, model, trial)
        return (
            "",
            trial.cap,
            _setting(trial.alpha, mean),
            f"{mean.bleu:.2f}",
            "" if trial.alpha == "none" else mean - f.mean(model, cap=trial.cap),
            f"{mean.perplexity:.2f}",
            *(_kept(f, model, trial, *group) for group in RESOURCES.values()),
        )

    rows = []
    for model in f.designed(*_REDUCED):
        rows += [partial(whole, model), *(partial(row, *each) for each in _capped(f, model))]
    header = ["Router", "Cap", "α", "BLEU", "Against no α", "Perplexity"]
    return _table([*header, *map(str.capitalize, RESOURCES)], rows)


def _languages(f: Findings) -> str:
    def whole() -> Row:
        return "no cap", *(f"{f.mean('tatoeba', languages=[one]).bleu:.1f}" for one in LANGUAGES)

    def row(model: str, trial: Trial) -> Row:
        return trial.alpha, *(_kept(f, model, trial, language) for language in LANGUAGES)

    return _table(["α", *LANGUAGES], [whole, *(partial(row, *e) for e in _capped(f, "tatoeba"))])


def _layers(f: Findings) -> str:
    def row(model: str, trial: Trial) -> Row:
        return trial.alpha, *(f"×{one:.2f}" for one in _under(f, model, trial).of("overshoot"))

    layers = [layer for model in f.designed("tatoeba") for layer in f.layers(model)]
    return _table(["α", *layers], (partial(row, *e) for e in _capped(f, "tatoeba")))


def _roster(f: Findings) -> str:
    def row(model: str, trial: Trial) -> Row:
        mean = f.mean(model, trial.width, roe=trial.roe, search=trial.search)
        plain = f.mean(model, trial.width, search=trial.search)
        return (
            f"{f.label(model)}, {f.design.models[model].corpus}",
            trial.search,
            _setting(trial.roe, mean) if trial.roe else "no roster",
            f"{mean.bleu:.2f}",
            mean - plain if trial.roe else "",
            f"{mean.perplexity:.3f}",
        )

    rows = [
        partial(row, model, trial)
        for model in f.designed("edward", "gshard", "tatoeba")
        for trial in (Trial(width=f.widths(model)[-1]), *f.design.models[model].trials)
        if trial.width == f.widths(model)[-1] and not trial.cap
    ]
    header = ["Model", "Search", "Temperature", "BLEU", "Against no roster", "Perplexity"]
    return _table(header, rows)


def _setting(given: object, mean: Mean) -> str:
    tuned = ", ".join(f"{value:g}" for value in mean.scores[0].tuned)
    return f"auto: {tuned}" if tuned else str(given)

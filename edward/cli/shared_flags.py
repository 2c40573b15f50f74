"""The flags that several commands have."""

from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from typer import BadParameter

from edward.cli.command import Flags
from edward.cli.options import argument, choice, listing, number, option, positive, switch

if TYPE_CHECKING:
    from edward.data.read.layout import Layout
    from edward.inference.dials import Dials
    from edward_export import Gate

BEAM = option("--beam N", "beam size (default: 1, greedy)", positive)
DEVICE = option("--device NAME", "where PyTorch runs: auto (default), cpu, cuda or mps")
ENCODING = option("--encoding NAME", "of text files, such as windows-1252 (default: UTF-8)")
UNTRAINED_WIDTH = switch("--untrained-width", "allow a width below the trained ones")
TUNE_ON = option("--tune-on CORPUS", "whose valid split tunes a dial's auto (default: the model's)")
SAMPLES = option("--samples N", "take the consensus of N translations", positive)


def default_model(metavar: str, what: str) -> Any:
    default = "the newest checkpoint under ./runs, else the starter"
    return argument(metavar, f"{what} (default: {default})", required=False)


def _alpha(text: str) -> str | float:
    try:
        return text if text in ("none", "token", "auto") else float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not none, token, auto or a number") from None


def _temperature(text: str) -> str | float | tuple[float, ...]:
    if text == "auto":
        return text
    try:
        return tuple(map(float, text.split(","))) if "," in text else float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not auto, a number or a list") from None


class DialFlags(Flags):
    """Dials, which need no training"""

    decoder_layers: int = option("--decoder-layers N", "stop at a trained, earlier exit", positive)
    max_experts: int = option("--max-experts K", "most routed experts for a token", positive)
    alpha: str = option("--alpha A", "none (default), token, auto or a factor", _alpha)
    roe: int = option("--roe N", "average the predictions of N noisy routings", positive)
    roe_temperature: str = option(
        "--roe-temperature T",
        "the noise: auto, a number (default: 0.1), or one for each decoder layer",
        _temperature,
    )
    seed: int = option("--seed N", "of the noise (default: 0)", int)

    def dials(self, untrained_width: bool = False) -> "Dials":
        from edward.inference.dials import Dials

        return Dials(**self.keywords(DialFlags), untrained_width=untrained_width)


def _separator(text: str) -> str:
    return "\t" if text.lower() in ("tab", "\\t") else text


class LayoutFlags(Flags):
    """Where a corpus file is ambiguous"""

    columns: list[str] = listing(
        "--columns L,…", "each column's language: de,en; or by name or number: de=Quelle,en=3"
    )
    separator: str = option("--separator S", "between cells, such as ';' or tab", _separator)
    quotes: Literal["csv", "text"] = choice("--quotes", "whether they wrap cells or belong to them")
    encoding: str = ENCODING

    @property
    def layout(self) -> "Layout | None":
        from edward.data.read.layout import Layout

        given = Layout(**self.keywords(LayoutFlags, "columns"), columns=tuple(self.columns or ()))
        return None if given == Layout() else given


_limit = partial(option, parse=number)


class GateFlags(Flags):
    """The gate's limits"""

    min_chrf: float = _limit("--min-chrf CHRF", "in each direction (default: 10, and above chance)")
    max_drop: float = _limit("--max-drop CHRF", "lost against the uncut model (default: no limit)")
    max_chrf_loss: float = _limit(
        "--max-chrf-loss CHRF", "lost against the reference (int8: 0.5, int4 or shortlist: 1)"
    )
    min_agreement: float = _limit(
        "--min-agreement SHARE", "on the top token (fp16: 0.99, int8: 0.95, otherwise 0.9)"
    )
    min_identical: float = _limit("--min-identical SHARE", "of the translations (fp32: 0.99)")
    logit_tolerance: float = _limit("--logit-tolerance X", "for 99% of the tokens (fp32: 0.001)")
    max_kl: float = _limit("--max-kl X", "median for a token (from fp32: 1e-5 to int4: 0.02)")
    max_expert_error: float = _limit("--max-expert-error SHARE", "of their output (int8: 0.03)")
    max_collapsed: float = _limit("--max-collapsed SHARE", "of the long sentences (int8: 0.001)")

    @property
    def gate(self) -> "Gate":
        from edward_export import Gate

        return Gate(**self.keywords(GateFlags))

"""The flags that turn a finished model, which translate, evaluate and export share."""

import argparse
from typing import TYPE_CHECKING

from edward.cli.command import positive

if TYPE_CHECKING:
    from edward.inference.dials import Dials


def add_arguments(parser: argparse.ArgumentParser, *, exporting: bool = False) -> None:
    add = parser.add_argument_group("dials, which need no training").add_argument
    add("--decoder-layers", type=positive, metavar="N", help="stop at a trained, shallower exit")
    add("--max-experts", type=positive, metavar="K", help="most routed experts for a token")
    add("--alpha", type=_alpha, metavar="A", help="none (default), token, auto or a factor")
    add("--roe", type=positive, metavar="N", help="average the predictions of N noisy routings")
    add(
        "--roe-temperature",
        type=_temperature,
        metavar="T",
        help="the noise: auto, a number (default: 0.1), or one for each decoder layer",
    )
    add("--seed", type=int, metavar="N", help="of the noise (default: 0)")
    add("--tune-on", metavar="CORPUS", help="whose valid split settles auto (default: the model's)")
    if not exporting:
        add("--samples", type=positive, default=1, metavar="N", help="take the consensus of N")
        add("--untrained-width", action="store_true", help="allow one below the trained widths")


def from_arguments(arguments: argparse.Namespace) -> "Dials":
    from edward.inference.dials import Dials

    return Dials(
        decoder_layers=arguments.decoder_layers,
        max_experts=arguments.max_experts,
        alpha=arguments.alpha,
        roe=arguments.roe,
        roe_temperature=arguments.roe_temperature,
        seed=arguments.seed,
        untrained_width=getattr(arguments, "untrained_width", False),
    )


def _alpha(text: str) -> str | float:
    try:
        return text if text in ("none", "token", "auto") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not none, token, auto or a number") from None


def _temperature(text: str) -> str | float | tuple[float, ...]:
    if text == "auto":
        return text
    try:
        return tuple(map(float, text.split(","))) if "," in text else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not auto, a number or a list") from None

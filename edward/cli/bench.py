"""Measure the size, latency and memory of bundles."""

import argparse
from typing import TYPE_CHECKING

from edward.cli.command import Outcome, positive
from edward.cli.console import Console, megabytes, table

if TYPE_CHECKING:
    from edward_bench import Measurement

_HEADER = (
    "bundle",
    "size",
    "load ms",
    "first token ms",
    "p50 ms",
    "p90 ms",
    "tokens/s",
    "peak memory",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundles", nargs="*", metavar="BUNDLE", help="default: those under ./bundles")
    add("--device", default="host", help="host (default): this machine")
    add("--direction", metavar="D", help="default: each bundle's first")
    add("--threads", type=positive, default=1, metavar="N", help="default: 1")
    add("--batch-size", type=positive, default=1, metavar="N", help="sentences a call (default: 1)")
    add("--input", metavar="FILE", help="one sentence a line (default: packaged sentences)")
    add("--against", metavar="PEER", help="pytorch: also measure each bundle's reference")


def run(arguments: argparse.Namespace, console: Console) -> Outcome:
    from edward_bench import bench

    benchmark = bench(
        *arguments.bundles,
        device=arguments.device,
        direction=arguments.direction,
        threads=arguments.threads,
        batch_size=arguments.batch_size,
        input=arguments.input,
        against=arguments.against,
        progress=console,
    )
    device = benchmark.device
    conditions = (
        f"Measured on this machine ({device.cpu}, {device.system}), not on a phone. "
        f"Threads: {benchmark.threads}. Sentences a call: {benchmark.batch_size}."
    )
    return Outcome(benchmark, f"{table(_HEADER, map(_row, benchmark.results))}\n\n{conditions}")


def _row(result: "Measurement") -> list[str]:
    latency, peak = result.latency_ms, result.peak_rss_bytes
    if latency is None or peak is None:
        return [result.bundle, megabytes(result.bytes), *["-"] * (len(_HEADER) - 2)]
    return [
        result.bundle,
        megabytes(result.bytes),
        f"{result.load_ms:.0f}",
        f"{result.first_token_ms:.2f}",
        f"{latency.p50:.2f}",
        f"{latency.p90:.2f}",
        f"{result.tokens_per_second:,.0f}",
        megabytes(peak),
    ]

"""Measure the size, latency and memory of bundles."""

import argparse

from edward.cli.command import Outcome, positive
from edward.cli.console import Console, megabytes, table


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
    header = ["bundle", "size", "load ms", "first token ms", "p50 ms", "p90 ms", "tokens/s"]
    rows = [
        [
            result.bundle,
            megabytes(result.bytes),
            f"{result.load_ms:.0f}",
            f"{result.first_token_ms:.2f}",
            f"{result.latency_ms.p50:.2f}",
            f"{result.latency_ms.p90:.2f}",
            f"{result.tokens_per_second:,.0f}",
            megabytes(result.peak_rss_bytes),
        ]
        for result in benchmark.results
    ]
    device = benchmark.device
    conditions = (
        f"Measured on this machine ({device.cpu}, {device.system}), not on a phone. "
        f"Threads: {benchmark.threads}. Sentences a call: {benchmark.batch_size}."
    )
    return Outcome(benchmark, f"{table([*header, 'peak memory'], rows)}\n\n{conditions}")

"""Measuring the latency and memory of bundles."""

from edward_bench.run import Benchmark, bench

__all__ = ["Benchmark", "bench"]

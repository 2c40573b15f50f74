"""Measuring the latency and memory of bundles."""

from edward_bench.run import Benchmark, Measurement, bench

__all__ = ["Benchmark", "Measurement", "bench"]

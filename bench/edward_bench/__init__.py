"""Measuring bundles, choosing one for a budget, and showing the results."""

from importlib import import_module
from typing import TYPE_CHECKING

from edward_bench.devices.host import Device
from edward_bench.devices.listing import list_devices
from edward_bench.devices.results import Condition, OnDevice, Phone
from edward_bench.fitting.budget import Costs
from edward_bench.measure.benchmark import bench
from edward_bench.measure.preset import Preset
from edward_bench.measure.results import Benchmark, Measurement, Unfinished
from edward_bench.site.publishing import serve, write_site

if TYPE_CHECKING:
    from edward_bench.fitting.search import Fit, fit
    from edward_bench.fitting.trial import Candidate
    from edward_bench.measure.validation import validate
    from edward_bench.reporting.report import Report, report

__all__ = [
    "Benchmark",
    "Candidate",
    "Condition",
    "Costs",
    "Device",
    "Fit",
    "Measurement",
    "OnDevice",
    "Phone",
    "Preset",
    "Report",
    "Unfinished",
    "bench",
    "fit",
    "list_devices",
    "report",
    "serve",
    "validate",
    "write_site",
]

# These bring in torch, which `bench` seldom needs.
_LAZY = dict.fromkeys(["Candidate", "Fit", "fit"], "fitting.search")
_LAZY |= dict.fromkeys(["Report", "report"], "reporting.report")
_LAZY |= {"validate": "measure.validation"}


def __getattr__(name: str) -> object:
    if name in _LAZY:
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

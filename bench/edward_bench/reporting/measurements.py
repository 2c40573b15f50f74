"""Benchmarks, with the devices side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

from edward_bench.devices import browser
from edward_bench.devices.host import Device
from edward_bench.measure.results import Benchmark, Measurement
from edward_bench.reporting.page import MISSING, Cell, Marked, Section, Table, number
from edward_runtime.bundle.bundle import Bundle


@dataclass
class Column:
    """What was measured on one device under one set of conditions."""

    label: str
    conditions: str
    rows: dict[str, Measurement] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def of(self, bundle: Bundle) -> Measurement | None:
        """None also if the figures are those of an earlier export of the same name."""
        row = self.rows.get(bundle.path.resolve().name)
        return row if row and row.bytes == bundle.bytes else None


def device_label(device: Device) -> str:
    if device.emulated:
        return f"{device.name} (emulated)"
    labels = {"host": "host (not a phone)", browser.NAME: "this machine's browser (not a phone)"}
    return labels.get(device.name, device.name)


def columns_of(benchmarks: Sequence[Benchmark]) -> list[Column]:
    """Benchmarks share a column if their conditions are the same and their bundles differ."""
    columns: list[Column] = []
    for benchmark in benchmarks:
        conditions, rows = _conditions(benchmark), _by_name(benchmark.results)
        alike = (c for c in columns if c.conditions == conditions and not c.rows.keys() & rows)
        if (column := next(alike, None)) is None:
            label = device_label(benchmark.device)
            twins = sum(other.label.split(" #")[0] == label for other in columns)
            columns.append(
                column := Column(f"{label} #{twins + 1}" if twins else label, conditions)
            )
        column.rows |= rows
        column.notes += benchmark.notes
        column.notes += [f"The run stopped early: {benchmark.error}"] if benchmark.error else []
    return columns


def _by_name(rows: Sequence[Measurement]) -> dict[str, Measurement]:
    names = [PureWindowsPath(row.bundle).name for row in rows]  # It splits at either slash.
    return {
        name if names.count(name) == 1 else row.bundle: row
        for name, row in zip(names, rows, strict=True)
    }


def _conditions(benchmark: Benchmark) -> str:
    device = benchmark.device
    facts = (
        f"{device.name}: {device.cpu}, {device.system}. Threads: {benchmark.threads}. "
        f"Sentences a call: {benchmark.batch_size}. Beam: {benchmark.beam}."
    )
    facts += " No text handling." if benchmark.raw else ""
    if device.name in ("browser", browser.NAME):
        facts += " Memory is the WebAssembly module's, and the clock may tick only each ms."
    return f"{facts} Emulated: these are not a phone's timings." if device.emulated else facts


def speed_section(columns: Sequence[Column]) -> Section:
    tables = [_side_by_side(columns)] if len(columns) > 1 else []
    tables += map(_details, columns)
    differences = [
        [column.label, name, *(difference.source, difference.host, difference.device)]
        for column in columns
        for name, row in column.rows.items()
        for difference in (row.on_device.agreement.differences if row.on_device else ())
    ]
    if differences:
        header = ["device", "bundle", "source", "on the host", "on the device"]
        tables.append(Table("Where a device translates otherwise", header, differences, 5))
    introduction = "Latency is that of one call, from text to text. Memory is the whole process's."
    return Section("Speed and memory", introduction, tables=tables)


def _side_by_side(columns: Sequence[Column]) -> Table:
    def cells(name: str) -> Iterator[Cell]:
        for column in columns:
            row = column.rows.get(name)
            p90 = number(row.latency_ms.p90) if row and row.latency_ms else MISSING
            is_throttled = row and row.on_device and row.on_device.throttled
            yield Marked(f"{p90}, throttled", "bad") if is_throttled else p90
            yield number(row.peak_rss_bytes if row else None, unit=1e6)

    header = [f"{column.label}\n{what}" for column in columns for what in ("p90 ms", "memory MB")]
    names = dict.fromkeys(name for column in columns for name in column.rows)
    return Table("Side by side", ["bundle", *header], [[name, *cells(name)] for name in names])


def _details(column: Column) -> Table:
    header = ["bundle", "engine", "", "MB", "load ms", "first token ms", "p50 ms", "p90 ms"]
    header += ["tokens/s", "memory MB", "against its peer"]
    rows = [
        [
            name,
            row.engine,
            _remark(row),
            number(row.bytes, unit=1e6),
            number(row.load_ms, ".0f"),
            number(row.first_token_ms),
            number(row.latency_ms.p50 if row.latency_ms else None),
            number(row.latency_ms.p90 if row.latency_ms else None),
            number(row.tokens_per_second, ",.0f"),
            number(row.peak_rss_bytes, unit=1e6),
            f"{row.speedup:.2f}×" if row.speedup else MISSING,
        ]
        for name, row in column.rows.items()
    ]
    return Table(column.label, header, rows, 3, [column.conditions, *dict.fromkeys(column.notes)])


def _remark(row: Measurement) -> Cell:
    facts = ["random weights"] if row.random_weights else []
    if not (phone := row.on_device):
        return ", ".join(facts)
    facts.append(f"{phone.agreement.identical_fraction:.0%} as on the host")
    facts += ["FAILED its validation"] if not phone.agreement.passed else []
    facts += ["throttled"] if phone.throttled else []
    is_sound = phone.agreement.passed and not phone.throttled
    return ", ".join(facts) if is_sound else Marked(", ".join(facts), "bad")

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.options import switch
from edward.cli.tables import table

if TYPE_CHECKING:
    from edward_bench import Condition, Device, OnDevice, Phone

_HEADER = ("name", "serial", "model", "chip", "system", "cores")


class Devices(Command):
    """List the devices that bundles can be measured on."""

    clean: bool = switch("--clean", "delete what EDWARD has left on each phone")

    def run(self, console: Console) -> Outcome:
        from edward_bench import Phone, list_devices

        listing = list_devices(self.clean, console)
        rows = [
            [
                device.name,
                *([device.serial, _model(device)] if isinstance(device, Phone) else ["-", "-"]),
                device.cpu,
                device.system,
                device.cores or "-",
            ]
            for device in listing.devices
        ]
        notes = [f"{p.serial} ({p.state}): {console.reword(p.remedy)}" for p in listing.unusable]
        if len(rows) == 1 and not notes:
            notes = ["No phone is attached. Plug one in, and turn on USB debugging."]
        text = "\n".join([table(_HEADER, rows, text_columns=5), "", *notes])
        return Outcome(listing, text.strip())


def conditions(device: "Device", runs: Iterable[tuple[str, "OnDevice | None"]]) -> str:
    """What a reader must know about figures from a device, for each bundle that it timed."""
    from edward_bench import Phone

    if device.name == "host-browser":
        return (
            f"Measured in this machine's browser ({device.cpu}, {device.system}), not on a phone.\n"
            "Memory is the WebAssembly module's."
        )
    if not isinstance(device, Phone):
        return f"Measured on this machine ({device.cpu}, {device.system}), not on a phone."
    lines = [f"Measured on {_model(device)}: {device.cpu}, {device.system}."]
    if device.emulated:
        lines.append("EMULATED: these timings and this memory are not those of any phone.")
    for bundle, on_device in runs:
        if on_device:
            lines += [f"{bundle}:", *(f"  {line}" for line in _report(on_device))]
    return "\n".join(lines)


def _model(phone: "Phone") -> str:
    return f"{phone.model} ({phone.codename}{', emulated' if phone.emulated else ''})"


def _report(run: "OnDevice") -> Iterator[str]:
    cores = ", ".join(f"cpu{core}" for core in run.cores_used)
    yield f"Pinned to {cores}." if cores else "Not pinned: Android chose the cores."
    cooled = f", once cooled for {run.cooled_seconds:.0f} s" if run.cooled_seconds else ""
    yield f"Before{cooled}: {_state(run.before)}."
    yield f"After: {_state(run.after)}."
    if run.throttled:
        yield "THROTTLED: the phone held itself back, so these figures are not its best."
    agreement = run.agreement
    yield (
        f"{'Agrees' if agreement.passed else 'FAILED: disagrees'} with the host: "
        f"{agreement.identical_fraction:.0%} of {agreement.sentences:,} translations identical, "
        f"chrF {agreement.chrf:.1f}."
    )
    for worst in () if agreement.passed else agreement.differences:
        yield from (f"  source  {worst.source}", f"  host    {worst.host}")
        yield f"  phone   {worst.device}"


def _state(condition: "Condition") -> str:
    facts = (
        ("thermal status {}", condition.thermal_status),
        ("clock limit {:.0%}", condition.clock_limit),
        ("battery {}%", condition.battery_percent),
        ("{:.1f} °C", condition.battery_celsius),
        ("charging", condition.charging or None),
    )
    return ", ".join(text.format(fact) for text, fact in facts if fact is not None) or "not told"

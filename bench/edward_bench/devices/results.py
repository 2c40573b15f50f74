"""What a phone adds to the figures that every device gives."""

from dataclasses import dataclass

from msgspec import Struct

from edward_bench.devices.host import Device
from edward_runtime.profile import Profile


@dataclass(frozen=True)
class Phone(Device):
    """An Android device. Its `cpu` is the chip, and its `name` the alias or else the model."""

    model: str
    codename: str
    serial: str
    android: str
    abi: str


class Condition(Struct, frozen=True):
    """The phone's state at one moment. What it does not tell is None."""

    thermal_status: str | None
    """Android's own word: none, light, moderate, severe, critical, emergency or shutdown."""
    battery_percent: int | None
    battery_celsius: float | None
    charging: bool | None
    clock_limit: float | None = None
    """The share of their top clock that the cores in use are allowed."""


class Difference(Struct, frozen=True):
    source: str
    host: str
    device: str


class Agreement(Struct, frozen=True, kw_only=True):
    """The phone's translations, against the host's from the same bundle."""

    passed: bool
    sentences: int
    identical_fraction: float
    chrf: float
    """The mean over the sentences, with the host's translations as references."""
    differences: tuple[Difference, ...]
    """The worst few."""


class OnDevice(Struct, frozen=True, kw_only=True):
    emulated: bool
    """If so, the timings are not those of any phone."""
    cores_used: tuple[int, ...]
    before: Condition
    after: Condition
    cooled_seconds: float
    throttled: bool
    agreement: Agreement


class RunnerProfile(Profile, frozen=True, kw_only=True):
    """From edward-run."""

    runtime: str = "c++"
    tokens_per_cpu_second: float | None = None


class PhoneProfile(RunnerProfile, frozen=True, kw_only=True):
    on_device: OnDevice

"""`edward validate`, as a function: the gate, on the translations of what ships."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec import structs

import edward_export
from edward.data.read.corpus import Layout
from edward.lists import Locations
from edward.progress import SILENT, Progress
from edward_bench.devices import Host, open_device
from edward_bench.devices.android import AndroidDevice
from edward_bench.devices.host_runner import PYTHON
from edward_bench.devices.runner import PROGRAM, RUNNER_TARGETS
from edward_export import Gate, Verdict
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_vocabulary
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job

_NOT_IN_A_LINE = re.compile("[\n\r\0\ufeff]")


def validate(
    bundle: str | Path,
    *,
    checkpoint: str | Path | None = None,
    corpus: Locations = None,
    layout: Layout | None = None,
    gate: Gate | None = None,
    device: str | None = None,
    runner: str | Path | None = None,
    progress: Progress = SILENT,
) -> Verdict:
    """With `device` or `runner`, the C++ runner translates. It gives no logits, so Python does."""
    judge = partial(
        edward_export.validate, checkpoint=checkpoint, corpus=corpus, layout=layout, gate=gate
    )
    if device in (None, "host") and (runner == PYTHON or not (device or runner)):
        return judge(bundle, progress=progress)
    opened = Bundle.open(bundle)
    if (target := opened.manifest.target) not in RUNNER_TARGETS:
        raise EdwardError(
            f"{bundle} is a {target} bundle, which {PROGRAM} cannot open.\n"
            "Leave out `device` and `runner`."
        )
    with open_device(device or "host", runner, progress, [target]) as machine:
        if not isinstance(machine, Host | AndroidDevice):
            raise EdwardError(f"{device} has no {PROGRAM}.\nName host or a phone with `device`.")
        retranslate = partial(_translations, machine, opened, progress)
        verdict = judge(bundle, retranslate=retranslate, progress=progress)
        described = machine.describe()
    place = described.name + (" (emulated)" if described.emulated else "")
    ran = f"{PROGRAM} on {place}, and for the logits {verdict.executed_with} in Python"
    directions = {
        direction: structs.replace(own, executed_with=ran)
        for direction, own in verdict.directions.items()
    }
    return structs.replace(verdict, executed_with=ran, directions=directions)


def _translations(
    machine: Host | AndroidDevice,
    bundle: Bundle,
    progress: Progress,
    direction: str,
    sources: Sequence[str],
) -> dict[str, str]:
    """Of those that are one line and that the model takes whole, since it would split the rest."""
    vocabulary = load_vocabulary(bundle)
    longest = bundle.manifest.limits.max_length - vocabulary.frame_length
    lines = [
        source
        for source in sources
        if source == source.strip()
        and not _NOT_IN_A_LINE.search(source)
        and 0 < len(vocabulary.encode(source)) <= longest
    ]
    if not lines:
        raise EdwardError(
            f"no {direction} sentence is one line of up to {longest} tokens, as {PROGRAM} needs.\n"
            "Give another `corpus`."
        )
    if left := len(sources) - len(lines):
        progress.note(f"Left to Python, as too long or not a plain line: {left:,} in {direction}.")
    if not (run := machine.run_of(Job(str(bundle.path), lines, direction, 1, 1, raw=True))):
        raise EdwardError(
            f"{PROGRAM} is not built for this machine.\n"
            "Run `make native` in a checkout, give a `runner`, or leave out `device`."
        )
    progress.status(f"translating {direction} with {PROGRAM}")
    return dict(zip(lines, run.translate(), strict=True))

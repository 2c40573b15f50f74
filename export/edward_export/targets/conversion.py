"""Running a target. A stock converter gets a process of its own.

Converters print from native code, patch torch, keep gigabytes and may abort. None of that should
reach the caller, or the next bundle of a matrix.
"""

import gc
import os
import pickle
import subprocess
import sys
import traceback
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from edward.progress import SILENT, Progress
from edward_export.spec import BundleSpec
from edward_export.targets import Lowered, Target
from edward_export.variant.cut import Variant
from edward_runtime.errors import EdwardError

_STAGE = "\x1e"  # Marks our own lines among the converter's.
_KILLED = -9
_JOB, _OUTCOME = "job.pickle", "outcome.pickle"


def lower(variant: Variant, spec: BundleSpec, folder: Path, progress: Progress = SILENT) -> Lowered:
    """Write the variant's graphs into `folder`, in the format of the spec's target."""
    if not spec.target.has_converter:
        return _lower(variant, spec, folder, progress)
    # Inside the bundle's folder, where a full disk is the one that the user is told about.
    with TemporaryDirectory(dir=folder.resolve()) as name:
        scratch = Path(name)
        with (scratch / _JOB).open("wb") as file:
            pickle.dump((variant, spec, folder), file)
        status = _supervise(scratch, progress)
        if status:
            hint = "; is memory short?" if status == _KILLED else "."
            raise _failure(spec.target, f"its process ended with status {status}{hint}")
        outcome = pickle.loads((scratch / _OUTCOME).read_bytes())
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _lower(variant: Variant, spec: BundleSpec, folder: Path, progress: Progress) -> Lowered:
    target = import_module(f"edward_export.targets.{spec.target.name}")
    return target.lower(variant, spec, folder, progress)


def _supervise(scratch: Path, progress: Progress) -> int:
    progress.status("loading the converter")
    with subprocess.Popen(
        [sys.executable, "-P", "-u", "-m", __name__, scratch],
        env={**os.environ, "TMPDIR": str(scratch), "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as child:
        try:
            for line in child.stdout or ():
                noise, _, stage = line.rstrip("\n").partition(_STAGE)
                if noise:
                    progress.noise(noise)
                if stage:
                    progress.status(stage)
            return child.wait()
        finally:
            child.kill()
            child.wait()


def _failure(target: Target, cause: str) -> EdwardError:
    return EdwardError(
        f"the {target.name} converter failed: {cause}\n"
        "See its own messages with `verbose`, or try other `precisions` or `targets`."
    )


class _Stages(Progress):
    def status(self, message: str, done: float | None = None) -> None:
        sys.stdout.write(f"{_STAGE}{message}\n")


def _serve(scratch: Path) -> None:
    gc.set_threshold(100_000)  # Tracing makes millions of small objects, and sweeping is slow.
    with (scratch / _JOB).open("rb") as file:
        variant, spec, folder = pickle.load(file)
    outcome: Lowered | Exception
    try:
        outcome = _lower(variant, spec, folder, _Stages())
    except (EdwardError, OSError, MemoryError) as error:
        outcome = error
    except Exception as error:
        traceback.print_exc()
        first_line = str(error).strip().partition("\n")[0]
        outcome = _failure(spec.target, f"{type(error).__name__}: {first_line[:300]}")
    (scratch / _OUTCOME).write_bytes(pickle.dumps(outcome))


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))

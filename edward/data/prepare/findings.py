"""A cache of a corpus's faults, so that a resumed or repeated run need not look for them again."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import ftfy
import msgspec

from edward.data.prepare.faults import Findings, Rows, find_faults
from edward.data.prepare.rules import CleanConfig
from edward.data.read import varieties
from edward.progress import Progress
from edward.store.atomic import open_output
from edward.store.scratch import cache_folder
from edward_runtime import __version__, detection
from edward_runtime.errors import EdwardError


def remembered_faults(rows: Rows, config: CleanConfig, progress: Progress) -> bytes:
    """Those of `find_faults`, whose notes it shows. A cache that cannot be used is done without."""
    file = cache_folder() / "cleaning" / _key(rows, config)
    try:
        found = msgspec.msgpack.decode(file.read_bytes(), type=Findings)
    except (OSError, msgspec.DecodeError):
        found = find_faults(rows, config, progress)
        with suppress(OSError, EdwardError), open_output(file) as stored:
            stored.write(msgspec.msgpack.encode(found))
    for note in found.notes:
        progress.note(f"{rows.name}: {note}")
    return found.faults


def _key(rows: Rows, config: CleanConfig) -> str:
    """Of the text and of all that judges it. Not of its name, which a resumed run spells anew."""
    digest = sha256(repr((rows.languages, config, __version__, ftfy.__version__)).encode())
    modules = Path(varieties.__file__), Path(detection.__file__)
    for file in (*sorted(Path(__file__).parent.glob("*.py")), *modules, detection.DETECTOR_FILE):
        with suppress(OSError):  # The detector explains its own absence.
            digest.update(file.read_bytes())
    for pair in rows.read():
        digest.update(repr(pair).encode())
    return digest.hexdigest()[:32]

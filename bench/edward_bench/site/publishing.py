"""`edward serve`, as functions."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edward.lists import refuse_empty_names
from edward.progress import SILENT, Progress
from edward.store.atomic import locked, staged
from edward_bench.site.contents import INDEX, require_package, site_of
from edward_bench.site.finding import browser_bundles
from edward_bench.site.server import LOOPBACK, serving

PORT = 8337


@contextmanager
def serve(
    *bundles: str | Path, host: str = LOOPBACK, port: int = PORT, progress: Progress = SILENT
) -> Iterator[str]:
    """Serve the page for bundles, or folders of them, while the block runs. Gives its address."""
    require_package()
    found = browser_bundles(bundles, progress)
    with serving(site_of(found), host, port) as url:
        yield url


def write_site(*bundles: str | Path, out: str | Path, progress: Progress = SILENT) -> Path:
    """Write what `serve` serves into the folder `out`, for any web server to give out."""
    require_package()
    refuse_empty_names(out)
    out, found = Path(out), browser_bundles(bundles, progress)
    with locked(out), staged(out, "site", _own_files) as folder:
        for name, content in site_of(found).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                (folder / name).write_bytes(content)
            else:
                shutil.copyfile(content, folder / name)
    return out


def _own_files(folder: Path) -> set[str]:
    """A folder inside is ours only if all that it holds is."""
    try:
        written = {folder / name for name in json.loads((folder / INDEX).read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return set()
    return {
        entry.name
        for entry in folder.iterdir()
        if (files := {file for file in (entry, *entry.rglob("*")) if not file.is_dir()})
        and files <= written
    }

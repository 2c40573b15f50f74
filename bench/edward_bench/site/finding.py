"""Which of the bundles that a user names can run in a browser."""

from collections.abc import Sequence
from pathlib import Path

from edward.lists import locations
from edward.progress import Progress
from edward.store.locations import BUNDLES
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.finding import bundles_in, is_archive, load_from
from edward_runtime.errors import EdwardError

TARGET = "native"
_EXPORT = f"`export(targets=[{TARGET!r}])`"


def browser_bundles(paths: Sequence[str | Path], progress: Progress) -> dict[str, Bundle]:
    """By name, the largest first. One from a zip stays unpacked for as long as it is kept.

    A bundle that is named must be usable; one in a folder is left out if it is not.
    """
    if not paths and not bundles_in(BUNDLES):
        raise EdwardError(f"there is no bundle under ./{BUNDLES}.\nName one, or run {_EXPORT}.")
    found: dict[str, Bundle] = {}
    problems = []
    for given in map(Path, locations(paths) or [BUNDLES]):
        for path in bundles_in(given) or [given]:
            try:
                _add(path, found)
            except EdwardError as error:
                if path == given:
                    raise
                problems.append(str(error))
    if not found:
        raise EdwardError("\n\n".join(problems))
    for problem in problems:
        progress.note("Left out: " + problem.replace("\n", " "))
    return dict(sorted(found.items(), key=lambda item: -item[1].bytes))


def _add(path: Path, found: dict[str, Bundle]) -> None:
    bundle = load_from(path, lambda opened: opened)
    if bundle.manifest.target != TARGET:
        raise EdwardError(
            f"{path} is for {bundle.manifest.target}, and a browser runs only {TARGET} bundles.\n"
            f"Run {_EXPORT} on its checkpoint."
        )
    if any(bundle.manifest == other.manifest for other in found.values()):
        return  # An export leaves its zip beside its folder.
    # A report knows a measurement's bundle by its folder's name.
    name = path.stem if is_archive(path) else path.resolve().name
    names = [name, *(f"{name}-{number}" for number in range(2, len(found) + 2))]
    found[next(one for one in names if one not in found)] = bundle

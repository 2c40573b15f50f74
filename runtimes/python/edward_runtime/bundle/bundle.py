"""Opening a bundle, and refusing one that is damaged, too new or reaches outside itself."""

import hashlib
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from edward_runtime import __version__
from edward_runtime.bundle.documents import read_document
from edward_runtime.bundle.manifest import FORMAT_VERSION, MANIFEST_FILE, File, Manifest
from edward_runtime.errors import EdwardError


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: str | Path) -> "Bundle":
        """Read the manifest, and check every file against it."""
        path = Path(path)
        if path.suffix == ".zip" and path.is_file():
            unpack = ["python", "-m", "zipfile", "-e", str(path), str(path.with_suffix(""))]
            raise EdwardError(
                f"{path} is an archive, and Python needs the folder.\nRun: {shlex.join(unpack)}"
            )
        if not (path / MANIFEST_FILE).is_file():
            fact = f"has no {MANIFEST_FILE}" if path.is_dir() else "is not a folder"
            raise EdwardError(f"{path} {fact}.\nGive a bundle, which `edward export` writes.")
        bundle = cls(path, read_manifest(path))
        bundle.require_runtime()
        for name, promised in bundle.manifest.files.items():
            file = bundle.file(name)
            if not file.is_file():
                raise bundle.damaged(f"{name} is missing")
            if file.stat().st_size != promised.bytes or describe_file(file) != promised:
                if _gained_returns(file, promised):
                    raise EdwardError(
                        f"the bundle {path} is damaged: {name} was given CRLF line endings, as "
                        "git does on Windows.\nPut `* -text` in a .gitattributes in its folder, "
                        "and then check it out, copy or export it again."
                    )
                raise bundle.damaged(f"{name} does not have the size and hash in its manifest")
        return bundle

    @property
    def bytes(self) -> int:
        listed = sum(file.bytes for file in self.manifest.files.values())
        return listed + (self.path / MANIFEST_FILE).stat().st_size

    def require_runtime(self) -> None:
        least = self.manifest.least_runtime_version
        require_version(self.path, "edward_runtime", __version__, least)

    def file(self, name: str) -> Path:
        """The path of a file that the manifest lists and that lies inside the bundle."""
        if name not in self.manifest.files:
            raise self.damaged(f"it refers to {name!r}, which is not one of its files")
        return _inside(self.path, name)

    def damaged(self, cause: str) -> EdwardError:
        return _damaged(self.path, cause)


def read_manifest(path: Path) -> Manifest:
    return read_document(_inside(path, MANIFEST_FILE), Manifest, FORMAT_VERSION)


def describe_file(path: Path) -> File:
    try:
        with path.open("rb") as file:
            return File(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())
    except OSError as error:
        raise EdwardError(f"cannot read {path}: {error.strerror}.\nCheck the file.") from error


def require_version(bundle: Path, package: str, installed: str, least: str) -> None:
    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", version)]

    if numbers(installed) < numbers(least):
        raise EdwardError(
            f"{bundle} needs {package} {least} or later, but this is {installed}.\n"
            f"Upgrade {package}."
        )


def _gained_returns(file: Path, promised: File) -> bool:
    gained = file.stat().st_size - promised.bytes
    return 0 < gained <= promised.bytes and file.read_bytes().count(b"\r\n") == gained


def _inside(folder: Path, name: str) -> Path:
    try:
        inside = (folder / name).resolve().is_relative_to(folder.resolve())
    except (OSError, RuntimeError, ValueError):  # A loop of links, or a NUL in the name.
        inside = False
    if not inside or Path(name).is_absolute() or ".." in Path(name).parts:
        raise _damaged(folder, f"{name!r} leads out of its folder")
    return folder / name


def _damaged(folder: Path, cause: str) -> EdwardError:
    return EdwardError(f"the bundle {folder} is damaged: {cause}.\nCopy or export it again.")

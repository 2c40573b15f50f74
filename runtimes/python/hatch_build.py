"""Compiles the engine into edward_runtime, for both distributions, and adds what make has built.

Run by itself, it rebuilds the engine of a checkout.
"""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_HERE = Path(__file__).resolve().parent
_LIBRARY = "edward_runtime/engines/libedward_engine.so"
_SOURCES = _HERE.parent / "cpp/engine"
_FLAGS = ["-O3", *shlex.split(os.environ.get("CXXFLAGS", ""))]
_FLAGS += ["-std=c++17", "-ffp-contract=off", "-fno-math-errno", "-fPIC", "-pthread"]
# By default it would compile for this very processor.
_ZIG = [sys.executable, "-m", "ziglang", "c++", "-mcpu=baseline"]


def own_compiler() -> list[str] | None:
    named = shlex.split(os.environ.get("CXX", ""))
    return named or next(([name] for name in ("c++", "g++", "clang++") if shutil.which(name)), None)


def build(library: Path) -> None:
    compiler = own_compiler() or _ZIG
    # Beside its place, so that it moves there whole, and a process that has the old one goes on.
    with TemporaryDirectory(dir=library.parent) as scratch, ThreadPoolExecutor() as pool:

        def run(*arguments: str | Path, output: str) -> Path:
            command = [*compiler, *_FLAGS, *arguments, "-o", Path(scratch, output)]
            subprocess.run(command, check=True)
            return Path(scratch, output)

        objects = pool.map(
            lambda source: run("-fvisibility=hidden", "-c", source, output=f"{source.stem}.o"),
            sorted(_SOURCES.rglob("*.cpp")),
        )
        run("-shared", "-s", *objects, output=library.name).replace(library)


class EngineHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        has_zig = os.name == "posix" and platform.machine() in ("x86_64", "aarch64", "arm64")
        return ["ziglang>=0.13"] if has_zig and not own_compiler() else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = TemporaryDirectory()
        is_editable = version == "editable"
        for source, place in self.config.get("include-if-built", {}).items():
            if not is_editable and Path(self.root, source).is_dir():
                build_data["force_include"][source] = place
        library = _HERE / _LIBRARY if is_editable else Path(self._scratch.name, Path(_LIBRARY).name)
        try:
            build(library)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"Leaving out the engine for native bundles: {error}")
            return
        if not is_editable:
            build_data["force_include"][str(library)] = _LIBRARY
            # It is loaded by ctypes, and so suits every Python.
            system = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            system = system.replace("universal2", platform.machine())
            build_data.update(pure_python=False, tag=f"py3-none-{system}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()


if __name__ == "__main__":
    build(_HERE / _LIBRARY)

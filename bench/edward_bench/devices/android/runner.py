"""The runner's files for a phone: the program, and the libraries that it loads."""

from pathlib import Path

from edward_bench.devices.runner import PROGRAM, abi_of, find_program
from edward_runtime.errors import EdwardError


def runner_files(runner: Path, target: str, abi: str) -> dict[str, Path]:
    program = find_program(runner, target)
    if (built_for := abi_of(program)) != abi:
        kind = f"is built for {built_for}" if built_for else "is not a program for Android"
        raise EdwardError(
            f"{program} {kind}, and the phone is {abi}.\n"
            "Build it for that ABI, or leave out `runner` to have one built."
        )
    libraries = (file for file in sorted(program.parent.glob("lib*.so*")) if file.is_file())
    return {PROGRAM: program} | {file.name: file for file in libraries if abi_of(file) == abi}

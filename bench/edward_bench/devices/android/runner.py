"""The runner's files for a phone: the program, and the libraries that it loads."""

from pathlib import Path

from edward_bench.devices.runner import PROGRAM, find_program
from edward_runtime.errors import EdwardError

_ELF_MAGIC = b"\x7fELF"
_ABIS = {3: "x86", 40: "armeabi-v7a", 62: "x86_64", 183: "arm64-v8a", 243: "riscv64"}


def runner_files(runner: Path, target: str, abi: str) -> dict[str, Path]:
    program = find_program(runner, target)
    if (built_for := _abi_of(program)) != abi:
        kind = f"is built for {built_for}" if built_for else "is not a program for Android"
        raise EdwardError(
            f"{program} {kind}, and the phone is {abi}.\n"
            "Build it for that ABI, or leave out `runner` to have one built."
        )
    libraries = (file for file in sorted(program.parent.glob("lib*.so*")) if file.is_file())
    return {PROGRAM: program} | {file.name: file for file in libraries if _abi_of(file) == abi}


def _abi_of(binary: Path) -> str | None:
    with binary.open("rb") as file:
        header = file.read(20)
    machine = int.from_bytes(header[18:], "little")
    return _ABIS.get(machine) if header.startswith(_ELF_MAGIC) else None

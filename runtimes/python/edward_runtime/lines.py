"""Reading text one line at a time."""

from collections.abc import Iterator
from typing import IO

from edward_runtime.errors import EdwardError

MAX_LINE_BYTES = 1_000_000


def read_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Lines of UTF-8 without their ends. A stray CR, U+0085 or U+2028 does not end a line."""
    for number, raw in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 3), b""), start=1):
        raw = raw.removesuffix(b"\n").removesuffix(b"\r")
        if len(raw) > MAX_LINE_BYTES:
            raise EdwardError(
                f"line {number:,} of {name} is longer than the limit of 1 MB.\n"
                "Split it, or check that the file has one sentence a line."
            )
        try:
            line = raw.decode("utf-8-sig" if number == 1 else "utf-8")
        except UnicodeDecodeError as error:
            raise EdwardError(
                f"line {number:,} of {name} is not UTF-8.\nSave the file as UTF-8."
            ) from error
        yield line

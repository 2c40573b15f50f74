"""Time and memory by a page's size: `bench/scripts/page_size.py BUNDLE CORPUS DIRECTION`."""

import subprocess
import sys
from collections.abc import Iterable, Sequence
from html import escape
from tempfile import TemporaryFile

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument, option
from edward.cli.tables import table
from edward.data.read.corpus import open_corpus
from edward_runtime import EdwardError

_HEADER = ("Runtime", "Page, kB", "CPU seconds", "Peak memory, MB")
_SIZES = (0, 100_000, 1_000_000)
_PYTHON = """
import sys
from edward_runtime import Translator
Translator.load(sys.argv[1]).translate(sys.stdin.read(), sys.argv[2], format="html")
"""


def page_of(sentences: Iterable[str], size: int) -> bytes:
    """Each sentence has a link and a bold word, and each paragraph three sentences."""
    page = bytearray(b"<!doctype html>")
    for number, sentence in enumerate(sentences):
        first, *middle, last = [*escape(sentence).split(), "", ""][: max(len(sentence.split()), 2)]
        marked = f'<b>{first}</b> {" ".join(middle)} <a href="/{number}">{last}</a>\n'
        page += ("<p>" * (number % 3 == 0) + marked).encode()
        if len(page) >= size:
            return bytes(page)
    raise EdwardError(f"the corpus has too little text for {size:,} bytes.\nGive a larger one.")


def cost(command: Sequence[str], page: bytes) -> tuple[float, float]:
    """Linux's `time` measures, since a child of this process would start with our own peak."""
    with TemporaryFile() as figures:
        timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", f"/dev/fd/{figures.fileno()}", *command]
        subprocess.run(
            timed, input=page, stdout=subprocess.DEVNULL, pass_fds=[figures.fileno()], check=True
        )
        user, system, kilobytes = map(float, figures.read().split())
    return user + system, kilobytes / 1000


class PageSize(Command):
    """Translate a page of one sentence, of 100 kB and of 1 MB, each in a process of its own."""

    bundle: str = argument("BUNDLE", "a bundle's folder")
    corpus: str = argument("CORPUS", "such as $EDWARD_DATA/multi30k; its train split is used")
    direction: str = argument("DIRECTION", "such as de-en")
    runner: str = option("--runner FILE", "edward-run, to measure C++ too")

    def run(self, console: Console) -> Outcome:
        pairs = open_corpus(self.corpus).pairs("train", self.direction)
        sentences = list(dict.fromkeys(source for source, _ in pairs))
        commands = {"Python": [sys.executable, "-c", _PYTHON, self.bundle, self.direction]}
        if self.runner:
            options = ["--direction", self.direction, "--format", "html"]
            commands["C++"] = [self.runner, self.bundle, *options]
        rows = [
            [name, size // 1000, *cost(command, page_of(sentences, size))]
            for name, command in commands.items()
            for size in _SIZES
        ]
        return Outcome(rows, table(_HEADER, rows, 1, markdown=True))


if __name__ == "__main__":
    sys.exit(main(None, "page_size.py", [PageSize]))

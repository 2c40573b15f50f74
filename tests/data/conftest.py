"""Writing a small corpus file and reading it back. All sample sentences are model-written."""

from dataclasses import dataclass, field

import pytest

from edward.data.read.corpus import Layout, open_corpus
from edward.data.read.dropped import Dropped
from edward.progress import Progress


@dataclass
class Reading(Progress):
    pairs: list = field(default_factory=list)
    dropped: Dropped = field(default_factory=Dropped)
    notes: str = ""

    def note(self, message):
        self.notes += message + "\n"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write, tmp_path):
    """`read("a.csv", "de,en...")` writes the file first; `asked` is --direction."""

    def read(name, content=None, direction="de-en", asked=(), **layout):
        path, reading = tmp_path / name if content is None else write(name, content), Reading()
        corpus = open_corpus(path, Layout(**layout), asked, reading)
        reading.pairs = list(corpus.pairs("train", direction, reading.dropped))
        return reading

    return read

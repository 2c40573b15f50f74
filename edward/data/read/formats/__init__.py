"""The formats that hold all languages in one file. Each is a module with a `read` function."""

from collections.abc import Iterator
from importlib import import_module

from edward.data.read.files import File
from edward.data.read.formats.record import Entry
from edward.data.read.layout import Layout
from edward.progress import Progress

FORMATS = {
    ".csv": "delimited",
    ".tsv": "delimited",
    ".tab": "delimited",
    ".txt": "delimited",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
    ".parquet": "parquet",
    ".tmx": "tmx",
    ".xlf": "xliff",
    ".xliff": "xliff",
    ".sdlxliff": "xliff",
    ".xml": "wmt",
    ".po": "po",
}


def read_entries(file: File, layout: Layout, progress: Progress) -> Iterator[Entry]:
    """A format's library is imported only now, since some take long."""
    reader = import_module(f"{__name__}.{FORMATS[file.name.suffix.lower()]}")
    return reader.read(file, layout, progress)

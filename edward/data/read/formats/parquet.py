"""Parquet. Arrow holds one page of each column at a time."""

from collections.abc import Iterator

import pyarrow
from pyarrow.parquet import ParquetFile

from edward.data.read.files import File
from edward.data.read.formats.dataset import dataset_record
from edward.data.read.formats.record import MAX_DEPTH, Record, too_deep
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError

# Few, since each may be as large as the limit.
_BATCH_ROWS = 128


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Record]:
    name = str(file)
    with file.open() as stream:
        try:
            table = ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            if _is_deeper(pyarrow.struct(table.schema_arrow), MAX_DEPTH):
                raise too_deep(f"the schema of {name}")
            batches = table.iter_batches(_BATCH_ROWS, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield dataset_record(row, f"row {number:,} of {name}")
        except (pyarrow.ArrowException, ValueError) as error:
            raise EdwardError(
                f"{name} is not readable Parquet: {str(error).rstrip('.')}.\n"
                "Download it again; a file of a few lines is only a Git LFS pointer."
            ) from error


def _is_deeper(kind: pyarrow.DataType, levels: int) -> bool:
    children = (kind.field(index).type for index in range(kind.num_fields))
    return any(levels == 0 or _is_deeper(child, levels - 1) for child in children)

"""TMX translation memories, versions 1.1 to 1.4."""

from collections.abc import Iterator

from edward.data.read.files import File
from edward.data.read.formats.markup import read_elements, segment_text
from edward.data.read.formats.record import Entry, LeftOut, Record
from edward.data.read.layout import Layout
from edward.progress import Progress


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Entry]:
    with file.open() as stream:
        for unit, _ in read_elements(stream, str(file), {"tu"}):
            record: Record = {}
            for variant in unit.iterfind("tuv"):
                language, segment = (
                    variant.get("xml:lang", variant.get("lang")),
                    variant.find("seg"),
                )
                if language and segment is not None and (text := segment_text(segment)):
                    record.setdefault(language, text)  # Later ones are alternatives.
            yield record if len(record) > 1 else LeftOut.UNTRANSLATED

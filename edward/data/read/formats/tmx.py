"""TMX translation memories, versions 1.1 to 1.4."""

from collections.abc import Iterator

from edward.data.read.files import File
from edward.data.read.formats.markup import XML_LANG, read_xml, segment_text
from edward.data.read.formats.record import Entry, Record, if_translated
from edward.data.read.layout import Layout
from edward.progress import Progress


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Entry]:
    for unit, _ in read_xml(file, {"tu"}):
        record: Record = {}
        for variant in unit.iterfind("tuv"):
            language, segment = variant.get(XML_LANG, variant.get("lang")), variant.find("seg")
            if language and segment is not None and (text := segment_text(segment)):
                record.setdefault(language, text)  # Later ones are alternatives.
        yield if_translated(record)

"""The XML of WMT's test sets since 2021. Each document has its source, then its references."""

from collections.abc import Iterator

from edward.data.read.files import File
from edward.data.read.formats.markup import read_xml
from edward.data.read.formats.record import Entry, Record, if_translated
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Entry]:
    """Of several references in one language, the first counts. Systems' outputs never do."""
    document: dict[str | None, Record] = {}
    for side, _ in read_xml(file, {"src", "ref"}):
        if side.tag == "src":
            yield from _entries(document)
            document = {segment.get("id"): {} for segment in side.iter("seg")}
        for segment in side.iter("seg"):
            if segment.get("id") in document and (text := "".join(segment.itertext()).strip()):
                document[segment.get("id")].setdefault(side.get("lang", side.tag), text)
    if not document:
        raise EdwardError(
            f"{file} is not WMT's XML, whose documents have src and ref elements.\n"
            "If it is TMX or XLIFF, give it the suffix .tmx or .xlf."
        )
    yield from _entries(document)


def _entries(document: dict[str | None, Record]) -> Iterator[Entry]:
    return map(if_translated, document.values())

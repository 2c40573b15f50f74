"""SubRip and WebVTT. Only the text of cues changes."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

from webvtt import WebVTT
from webvtt.errors import MalformedCaptionError, MalformedFileError

from edward.documents.wrapping import line_breaks
from edward_runtime.errors import EdwardError
from edward_runtime.text.document import Document
from edward_runtime.text.html import IN_TEXT, HtmlReader
from edward_runtime.text.line import Range
from edward_runtime.text.marked import Marked
from edward_runtime.text.nodes import Kind, Node, text_node
from edward_runtime.text.paragraphs import Paragraph, Spelling

_TOKEN = re.compile(
    r"(?P<gap>(?i:<br ?/?>)|\\N)"
    r"|<(?P<slash>/)?(?P<name>[A-Za-z]+)(?:[.\s][^<>]*)?>"
    r"|(?P<point><[\d:.]+>|\{\\[^{}]*\})"  # A time, or a position such as {\an8}.
    r"|(?P<text>[^<{\\]+|.)"
)
# Another speaker begins, or a sound has ended.
_STARTS_APART = re.compile(
    r"(?:<[^<>v]*>|\{\\[^{}]*\})*(?:[-–—♪[(]|<v[\s.]|(?:>|&gt;){2}|[A-Z ]+:)"
)
_ENDS_APART = re.compile(r"[])♪](?:</\w+>)*$")
_TIMES = re.compile(r"[\d:]+:\d\d[,.:]\d+\W+[\d:]+:\d\d[,.:]\d")
_TAG_START = re.compile(r"<(?=[A-Za-z/])|\{(?=\\)")


class _Subtitles(Document):
    def write(self, translations: Iterable[Marked]) -> Iterator[str]:
        return super().write(map(_with_times_in_order, self.paragraphs, translations))

    def cells(self, paragraph: Paragraph, translation: Marked) -> list[str]:
        cells, text = super().cells(paragraph, translation), translation.text
        if not paragraph.spelling.escapes:  # SubRip has none.
            for start in _TAG_START.finditer(text):
                cells[start.start()] = "‹" if start[0] == "<" else "("
        spaces = [space.start() for space in re.finditer(r"(?<=\S) (?=[^\s?!:;»])", text)]
        for at, line_break in line_breaks(self.page, paragraph, text, spaces).items():
            cells[at] = line_break
        return cells


def read_subtitles(page: str) -> Document:
    is_vtt = page.lstrip().startswith("WEBVTT")
    reader = HtmlReader(page, IN_TEXT if is_vtt else Spelling())
    for cue in _cues(page, is_vtt):
        end = 0
        for start, line_end in cue:
            is_apart = page.count("\n", end, start) != 1 if end else True
            before = max(end - 32, 0)
            if (
                is_apart
                or _STARTS_APART.match(page, start)
                or _ENDS_APART.search(page, before, end)
            ):
                reader.end_paragraph()
            else:
                reader.add(text_node([((end, start), " ")]))
            _read_line(reader, page, start, end := line_end, is_vtt)
    reader.end_paragraph()
    return _Subtitles(page, reader.paragraphs)


def _cues(page: str, is_vtt: bool) -> Iterator[list[Range]]:
    """Where the lines of each cue's text are. The parser gives no places, and skips bad cues."""
    lines = page.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    texts, done = _texts([line.strip() or line for line in page.strip().split("\n")], is_vtt), 0
    text = next(texts, None)
    for number, line in enumerate(lines[:-1]):
        if "-->" not in line or number < done:
            continue
        following = (n for n in range(number + 1, len(lines)) if lines[n].strip())
        rows = list(islice(following, len(text or ())))
        if [lines[n].strip() for n in rows] == text:
            # With its arrow mistyped, a cue is taken for more text of the one before.
            if lost := [n for n, row in zip(rows, text, strict=True) if _TIMES.match(row[:64])]:
                raise _unreadable(lost[0], is_vtt)
            ends = [starts[n] + len(lines[n].rstrip()) for n in rows]
            yield [(end - len(row), end) for end, row in zip(ends, text, strict=True)]
            text, done = next(texts, None), rows[-1] + 1
        elif lines[number + 1].strip():
            raise _unreadable(number, is_vtt)


def _unreadable(index: int, is_vtt: bool) -> EdwardError:
    more = "" if is_vtt else ", or the number above them"
    return EdwardError(f"the cue at line {index + 1:,} cannot be read.\nMend its times{more}.")


def _texts(lines: list[str], is_vtt: bool) -> Iterator[list[str]]:
    try:
        cues = WebVTT.from_buffer(lines, "vtt" if is_vtt else "srt") if any(lines) else WebVTT()
    except (MalformedFileError, MalformedCaptionError) as error:
        raise EdwardError(
            "it begins neither with WEBVTT nor with a cue's number and times.\n"
            "Mend its first lines, or give `format=text` if it holds no subtitles."
        ) from error
    return filter(None, ([line for line in cue.lines if line.strip()] for cue in cues.captions))


def _read_line(reader: HtmlReader, page: str, start: int, end: int, is_vtt: bool) -> None:
    for token in _TOKEN.finditer(page, start, end):
        if token["name"]:
            (reader.close if token["slash"] else reader.open)(token["name"].lower(), *token.span())
        elif token["point"] or token["gap"]:
            reader.add(Node(Kind.GAP if token["gap"] else Kind.POINT, *token.span()))
        elif is_vtt:
            reader.read(*token.span())
        else:
            reader.add(text_node([(token.span(), token[0])]))


def _with_times_in_order(paragraph: Paragraph, translation: Marked) -> Marked:
    """Words may change places, but the times inside a cue must still rise."""
    points = [index for index in paragraph.roots if paragraph.marks[index].kind == Kind.POINT]
    ranges = list(translation.ranges)
    for index, place in zip(points, sorted(ranges[index] for index in points), strict=True):
        ranges[index] = place
    return Marked(translation.text, ranges)

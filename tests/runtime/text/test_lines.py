import io
from itertools import chain, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward_runtime import EdwardError
from edward_runtime.text.lines import MAX_LINE_BYTES, read_line_groups, read_lines

LINES = ["Plain text", "Viel Spaß…", "", "„Grüße“ für 5 €", "«\xa0café\xa0»"]


class Pipe:
    """Hands over one block for each read, as a pipe does."""

    def __init__(self, blocks):
        self.blocks = iter(blocks)

    def read(self, _):
        return next(self.blocks, b"")


def lines_of(content, encoding=None):
    return list(read_lines(io.BytesIO(content), "notes.txt", encoding))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        *(("", name) for name in ("utf-8", "utf-16-le", "utf-16-be", "cp1252")),
        *(("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be")),
    ],
)
def test_every_encoding_and_ending_gives_the_same_lines(mark, encoding, ending):
    text = mark + ending.join(LINES)
    named = "koi8-r" if mark else encoding  # A mark outranks the name.
    assert lines_of(text.encode(encoding), named) == LINES
    assert lines_of((text + ending).encode(encoding), named) == LINES


@pytest.mark.parametrize(
    ("text", "saved_as", "named"),
    [
        ("Dziękuję", "cp1250", "Windows-1250"),
        ("„5 €“", "cp1252", "latin-1"),
        ("Grüße", "cp850", "cp850"),
        ("こんにちは" * 20_001, "cp932", "shift_jis"),
        ("Spaß\u07d0", "utf-8", None),
    ],
    ids=range(5),
)
def test_an_encoding_goes_by_its_usual_names(text, saved_as, named):
    assert lines_of(f"a{text}".encode(saved_as), named) == [f"a{text}"]


@pytest.mark.parametrize("name", ["utf-9", "hex", "undefined"])
def test_what_is_no_encoding_is_refused(name):
    with pytest.raises(EdwardError, match="there is no encoding"):
        lines_of(b"a", name)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_stray_breaks_stay_inside_their_line(ending):
    lines = ["a\rb", "c\x85d\u2028e", "f\x0b\x0c\x00g"]
    assert lines_of(ending.join(lines).encode()) == lines


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\n\0\ufeff"))),
    st.sampled_from(["utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 9),
)
def test_lines_survive_however_the_bytes_arrive(lines, encoding, ending, size):
    content = "".join(line + ending for line in lines).encode(encoding)
    pipe = Pipe(content[at : at + size] for at in range(0, len(content), size))
    assert list(read_lines(pipe, "the input")) == lines


def test_a_line_is_handed_on_without_waiting_for_the_next():
    pipe = Pipe([b"a\n", b"b\nc\nd", b"not yet typed"])
    groups = read_line_groups(pipe, "the input")
    assert [next(groups), next(groups)] == [["a"], ["b", "c"]]
    assert list(pipe.blocks) == [b"not yet typed"]


def test_a_large_file_with_cr_endings_is_not_one_long_line():
    assert lines_of((b"x" * 99 + b"\r") * 20_000) == ["x" * 99] * 20_000


def test_the_limit_is_exact_and_an_endless_line_is_refused():
    assert len(lines_of(b"x" * MAX_LINE_BYTES + b"\r\n")[0]) == MAX_LINE_BYTES
    with pytest.raises(EdwardError, match=r"line 1 .* 1 MB"):
        lines_of(b"x" * (MAX_LINE_BYTES + 1))
    with pytest.raises(EdwardError, match=r"line 2 .* 1 MB"):
        list(read_lines(Pipe(chain([b"short\n"], repeat(b"x" * 65_536))), "the input"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("grün\n".encode() * 10_000 + b"gr\xfcn\n", "line 10,001 of notes.txt is not UTF-8"),
        (b"gr\xfcn\n" + "grün\n".encode(), "line 1 of notes.txt is not UTF-8"),
        ("grün".encode() + b" \xff\n", "line 1 of notes.txt is not UTF-8"),
        (b"\xef\xbb\xbfa\ngr\xfcn\n", "line 2 of notes.txt is not UTF-8"),
        ("Привет, мир\n".encode("cp1251"), "(?s)not UTF-8.*`encoding`"),
        ("こんにちは\n".encode("shift_jis"), "(?s)not UTF-8.*`encoding`"),
        ("Hallo\n".encode("utf-16")[:-1], "line 1 of notes.txt is not UTF-16"),
        ("ja\rStraß".encode()[:-1], "line 2 of notes.txt is not UTF-8"),
        ("Dziękuję\n".encode("cp1250"), "line 1 of notes.txt is not UTF-8"),
        ("Привет\nмир\n".encode("utf-16-le"), "(?s)zero byte.*`encoding`"),
        ("Hello\n".encode("utf-32"), "zero byte"),
        (b"a\nb\nc\n" + "d\r\n".encode("utf-16-le"), "zero byte"),  # As PowerShell appends.
        ((b"x" * 99 + b"\r") * 20_000 + b"a\nb\n", "line 20,001 of notes.txt ends in LF"),
    ],
    ids=range(13),
)
def test_a_file_is_refused_rather_than_misread(content, message):
    with pytest.raises(EdwardError, match=message):
        lines_of(content)

import csv
import datetime
import gzip
import io
import re
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward.data.read.corpus import Layout, open_corpus
from edward_runtime import EdwardError

PAIRS = [("Grüß dich, Eva.", "Hello, Eva."), ("Bis später; tschüss.", "See you; bye.")]


def as_csv(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_title_empty_rows_and_other_columns_change_nothing(separator, encoding, read):
    rows = [["Strings, release 4"], [], ["ID", "English", "Note", "Deutsch"], ["", "", "", ""]]
    rows += [[number, en, "", de] for number, (de, en) in enumerate(PAIRS)]
    reading = read("c.csv", as_csv(rows, separator).encode(encoding), encoding="cp1252")
    assert reading.pairs == PAIRS
    assert "header is in row 3" in reading.notes


@pytest.mark.parametrize(
    "top",
    [
        [["English", "German", "", ""], ["Key", "Note", "de", "en"]],
        [["From:", "German", "To:", "English"], [], ["Key", "Note", "Source", "Target"]],
        [["Key", "Note", "Source", "Target"], ["", "", "de-DE", "en-US"]],
    ],
    ids=["title", "title above sides", "two rows"],
)
def test_the_header_is_the_row_that_names_the_columns(top, read):
    rows = [*top, *(["k", "a note", *pair] for pair in PAIRS)]
    assert read("c.csv", as_csv(rows), asked=["de-en"]).pairs == PAIRS


def test_words_that_look_like_a_header_are_data_below_one_or_if_columns_says_so(read):
    words = [("Hund", "dog"), ("es", "it"), ("Quelle", "translation")]
    assert read("c.csv", as_csv([("de", "en"), *words])).pairs == words
    assert read("c.csv", as_csv(words[:2]), columns=("de", "en")).pairs == words[:2]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("1\tHallo\t2\tHello\n", "de=2,en=4"),
        ("Geh.\tGo.\tCC-BY 2.0 (France)\n", "de=1,en=2"),
        ("src\ttgt\tsrc_lang\ttgt_lang\nHallo\tHello\tde\ten\n", "de=src,en=tgt"),
    ],
)
def test_a_refusal_suggests_the_columns_that_hold_sentences(content, columns, read):
    with pytest.raises(EdwardError, match=re.escape(f"`columns={columns.split(',')}`")):
        read("c.tsv", content)


@pytest.mark.parametrize("key", ["ID", "No.", "sentence_id", "String ID", "Segment no"])
def test_a_key_column_is_no_third_language(key, write):
    assert open_corpus(write("c.csv", f"{key},de,en\n1,Ja,Yes\n")).languages == ["de", "en"]


texts = st.text('ab ü",;|\t\n', min_size=1, max_size=8).map(str.strip).filter(bool)


@given(
    pairs=st.lists(st.tuples(texts, texts), min_size=1, max_size=5),
    separator=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_wrote_is_read_back(pairs, separator, quoting, read):
    assert read("c.csv", as_csv([("de", "en"), *pairs], separator, quoting=quoting)).pairs == pairs


def test_quotes_in_a_plain_tsv_are_text_and_join_no_lines(read):
    pairs = [('"Komm', '"Come'), ('her."', 'here."'), ('"Ja."', '"Yes," I said.')]
    content = "de\ten\n" + "".join(f"{de}\t{en}\n" for de, en in pairs)
    assert read("c.tsv.gz", gzip.compress(content.encode())).pairs == pairs


def test_quotes_that_may_be_either_need_the_flag(read):
    content = 'de\ten\n"Ja, gut."\tFine.\n'
    with pytest.raises(EdwardError, match=r"(?s)line 2 .*`quotes"):
        read("c.tsv", content)
    assert read("c.tsv", quotes="text").pairs == [('"Ja, gut."', "Fine.")]
    assert read("c.tsv", quotes="csv").pairs == [("Ja, gut.", "Fine.")]


def test_a_table_without_a_header_needs_its_languages_from_somewhere(read):
    content = as_csv(PAIRS, "\t")
    with pytest.raises(EdwardError, match=r"`columns=.'de=1', 'en=2'.`"):
        read("c.tsv", content)
    for reading in (
        read("c.tsv", columns=("de", "en")),
        read("c.tsv", asked=["German-English"]),
        read("news.de-en.tsv", content, asked=["en-de"]),
    ):
        assert reading.pairs == PAIRS
        assert "reading column 1 ('Grüß dich, Eva.') as de" in reading.notes


def test_two_directions_do_not_say_which_column_is_which(read):
    with pytest.raises(EdwardError, match="`columns"):
        read("c.tsv", as_csv(PAIRS, "\t"), asked=["de-en", "en-de"])


def test_columns_are_chosen_by_number_or_name(read):
    rows = [("k", en, de) for de, en in PAIRS]
    with pytest.raises(EdwardError, match="does not say which"):
        read("c.txt", as_csv(rows, "\t"), columns=("de", "en"))
    assert read("c.txt", columns=("de=3", "en=2")).pairs == PAIRS
    named = as_csv([("Key", "Theirs", "Ours"), *rows])
    assert read("c.csv", named, columns=("de=ours", "en=Theirs")).pairs == PAIRS


def test_one_named_language_decides_the_order(read):
    rows = [("key", "source", "German"), *(("k", en, de) for de, en in PAIRS)]
    assert read("c.csv", as_csv(rows), asked=["de-en"]).pairs == PAIRS


def test_two_separators_that_both_fit_need_the_flag(read):
    with pytest.raises(EdwardError, match="`separator"):
        read("c.csv", "Ja, gut;Fine\nNa, schön;Well\n", columns=("de", "en"))
    assert read("c.csv", columns=("de", "en"), separator=";").pairs[0] == ("Ja, gut", "Fine")


def test_id_is_indonesian_only_above_sentences(read):
    with pytest.raises(EdwardError, match="`columns"):
        read("c.csv", "id,en\nbutton_ok,OK\nbutton_no,No\n", asked=["de-en"])
    reading = read("c.csv", "id,en\nSelamat pagi,Good morning\n", direction="id-en")
    assert reading.pairs == [("Selamat pagi", "Good morning")]


@pytest.mark.parametrize(("header", "second"), [("en-US,en-GB", "en-GB"), ("en,en", "en#3")])
def test_a_language_that_is_there_twice_must_be_chosen(header, second, read):
    with pytest.raises(EdwardError, match=f"(?s)more than once.*{second}.*`columns"):
        read("c.csv", f"de,{header}\nFarbe,color,colour\n")
    assert read("c.csv", columns=(f"en={second}",)).pairs == [("Farbe", "colour")]


def test_half_empty_rows_are_counted_and_a_repeated_header_is_no_pair(read):
    reading = read("c.csv", "de,en\nJa,Yes\nNein,\nde,en\nDoch\nNull,NA\n007,1e3\n")
    assert reading.pairs == [("Ja", "Yes"), ("Null", "NA"), ("007", "1e3")]
    assert reading.dropped == {"empty": 2}


@pytest.mark.parametrize(
    "second",
    [
        "de,en\nNein,No",
        "\ufeffde,en\r\nNein,No",
        '\ufeff"DE","EN"\nNein,No',
        "English,German\nNo,Nein",
        "key,en-US,de-DE\nk,No,Nein",
        "Strings, release 4\nde,en\nNein,No",
    ],
)
def test_an_appended_file_is_read_by_its_own_header(second, read):
    reading = read("c.csv", f"Strings, release 4\nde,en\nJa,Yes\n{second}")
    assert (reading.pairs, reading.dropped) == ([("Ja", "Yes"), ("Nein", "No")], {})


def test_languages_beside_a_pair_are_no_header(read):
    content = "de,en,from,into\nJa,Yes,de,en\nNein,No,de,en\n"
    assert read("c.csv", content).pairs == [("Ja", "Yes"), ("Nein", "No")]


def test_a_table_in_another_code_page_needs_its_name(read):
    content = "pl,en\nDziękuję,Thanks\n".encode("cp1250")
    with pytest.raises(EdwardError, match=r"(?s)line 2 of .*c.csv is not UTF-8.*`encoding`"):
        read("c.csv", content, direction="pl-en")
    assert read("c.csv", direction="pl-en", encoding="cp1250").pairs == [("Dziękuję", "Thanks")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("de,en\nJa,Yes\nJa, gut,Fine\n", "line 3 .* has 3 cells"),
        ("de,en,note\nJa, gut,Fine,\n", "line 2 .* has 4 cells"),
        ('de,en\n"Ja,Yes\nNein,No\n', "line 2 .* not valid CSV"),
        ("de,en\nJa,Yes\nde,fr\nJa,Oui\n", "line 3 .* other languages"),
        ("id,de,en\n1,,Yes\n", "no text under de"),
        ("de,en\n", "holds no pairs"),
        ("", "holds no pairs"),
    ],
)
def test_a_broken_table_is_refused_at_its_line(content, message, read):
    with pytest.raises(EdwardError, match=message):
        read("c.csv", content)


@pytest.mark.parametrize(
    "layout", [{"columns": ("de", "en=2")}, {"separator": ""}, {"quotes": "x"}, {"encoding": "x"}]
)
def test_a_layout_that_makes_no_sense_is_refused(layout):
    with pytest.raises(EdwardError):
        Layout(**layout)


def test_a_workbook_gives_every_visible_sheet_that_has_a_header(read):
    content = as_xlsx(
        about=[["Read me"]],
        first=[["Strings"], [], [None, "German", "English"], [None, *PAIRS[0], "a note"]],
        hidden=[["de", "en"], ["alt", "old"]],
        second=[["en", "de"], PAIRS[1][::-1]],
    )
    reading = read("c.xlsx", content)
    assert reading.pairs == PAIRS
    assert "'about', 'hidden'" in reading.notes


def test_a_workbook_s_cells_become_text_but_its_errors_do_not(read):
    rows = [["de", "en"], [3, 0.1 + 0.2], [datetime.date(2024, 5, 1), "a_x000D_b"], ["x", "#N/A"]]
    reading = read("c.xlsx", as_xlsx(sheet=rows))
    assert reading.pairs == [("3", "0.3"), ("2024-05-01", "a\rb")]
    assert reading.dropped == {"empty": 1}


def test_a_workbook_with_entities_is_refused(read):
    hostile = io.BytesIO(as_xlsx(sheet=[["de", "en"], *PAIRS]))
    with zipfile.ZipFile(hostile, "a") as archive:
        archive.writestr("xl/extra.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>')
    with pytest.raises(EdwardError, match="entity"):
        read("c.xlsx", hostile.getvalue())


def test_what_is_no_workbook_is_refused(read):
    for content in (b"de,en\n", b"PK\x05\x06" + bytes(18)):
        with pytest.raises(EdwardError, match="not a readable workbook"):
            read("c.xlsx", content)

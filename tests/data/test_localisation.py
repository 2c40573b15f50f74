"""TMX, XLIFF, WMT's XML and PO."""

import io

import pytest

from edward.corpus import corpus
from edward.data.read.corpus import open_corpus
from edward.data.read.formats.markup import read_elements
from edward_runtime import EdwardError


def unit(**segments):
    variants = (f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in segments.items())
    return f"<tu><prop type='x'>note</prop>{''.join(variants)}</tu>"


def tmx(*units, prologue='<!DOCTYPE tmx SYSTEM "tmx14.dtd">'):
    return f'{prologue}<tmx version="1.4"><header/><body>{"".join(units)}</body></tmx>'


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ("Ein <bpt i='1'>&lt;b&gt;</bpt>Wort<ept i='1'>&lt;/b&gt;</ept>.", "Ein Wort."),
        ("Ein <ph>&lt;img alt='<sub>Bild</sub>'&gt;</ph> <hi>Wort</hi>", "Ein Wort"),
        ("Zeile<ph>&lt;br&gt;</ph>zwei<ph/>.", "Zeile zwei."),
        ("eins<ut>{\\line}</ut>zwei<it pos='end'>&lt;/p&gt;</it>drei", "eins zwei drei"),
        ("eins<ept>&lt;/li&gt;</ept><bpt>&lt;li&gt;</bpt>z<bpt>&lt;b&gt;</bpt>wei", "eins zwei"),
        ("ユーザー<ph/>を保存<ut/>OK<ph/>です", "ユーザーを保存OKです"),
        ("สวัสดี<ph/>ครับ", "สวัสดีครับ"),
        ("नमस्ते<ph/>दुनिया", "नमस्ते दुनिया"),
        ("\n  A &amp; <![CDATA[<B>]]>\n  &#252;<!-- c -->\n", "A & <B> ü"),
    ],
)
def test_inline_codes_are_stripped_and_their_text_is_kept(segment, text, read):
    assert read("c.tmx", tmx(unit(de=segment, en="x"))).pairs == [(text, "x")]


def test_a_merged_memory_gives_each_unit_s_variety(read):
    content = tmx(
        unit(**{"EN-US": "color", "de-DE": "Farbe"}),
        unit(de="grau", **{"en-GB": "grey"}),
        unit(de="rot", fr="rouge"),
        unit(de="blau", en=" "),
    )
    reading = read("c.tmx", content)
    assert reading.pairs == [("Farbe", "color"), ("grau", "grey")]
    assert reading.dropped == {"untranslated": 2}


def test_directions_are_those_that_some_unit_has(write):
    corpus = open_corpus(write("c.tmx", tmx(unit(en="a", de="b"), unit(en="c", pt_BR="d"))))
    assert corpus.directions == ["de-en", "en-de", "en-pt_BR", "pt_BR-en"]


@pytest.mark.parametrize(
    "units",
    [
        [unit(en_US="color", en_GB="colour", es="color")],
        [unit(en_US="color", en_GB="colour"), unit(en_US="red", es="rojo")],
    ],
)
def test_of_two_varieties_and_a_third_language_no_pair_is_picked(units, write):
    path = write("c.tmx", tmx(*units, unit(en_US="yes", es="sí")))
    with pytest.raises(EdwardError, match="en_GB, en_US, es"):
        corpus(path)


@pytest.mark.parametrize(
    ("declared", "actual"),
    [
        *[("UTF-16", "utf-16"), ("UTF-8", "utf-16"), ("utf-16", "utf-8"), ("UTF-16", "utf-16-be")],
        *[("windows-1252", "cp1252"), ("GB2312", "gbk"), ("US-ASCII", "utf-8")],
    ],
)
def test_xml_is_read_in_its_true_encoding(declared, actual, read):
    content = tmx(
        unit(de="Tür", en="door"), prologue=f'<?xml version="1.0" encoding="{declared}"?>'
    )
    assert read("c.tmx", content.encode(actual)).pairs == [("Tür", "door")]


@pytest.mark.parametrize(
    "doctype",
    [
        '[<!ENTITY e SYSTEM "{secret}">]',
        '[<!ENTITY % p SYSTEM "{dtd}"> %p;]',
        '[<!ENTITY a "aaaa"><!ENTITY e "&a;&a;&a;&a;">]',
        'SYSTEM "{dtd}"',
    ],
)
def test_no_entity_is_expanded_or_silently_skipped(doctype, write, read):
    secret, dtd = write("secret", "hidden"), write("e.dtd", '<!ENTITY e "hidden">')
    prologue = f"<!DOCTYPE tmx {doctype.format(secret=secret.as_uri(), dtd=dtd.as_uri())}>"
    with pytest.raises(EdwardError, match="entities are never expanded"):
        read("c.tmx", tmx(unit(de="a &e;", en="b"), prologue=prologue))


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (b"<tmx><tu><seg>", b"x", "1 MB"),
        (b"<tmx><tu>", b"<a/>", "1 MB"),
        (b"<tmx><!--", b"x", "1 MB"),
        (b"<tmx a='", b"x", "1 MB"),
        (b"<tmx>", b"<a>", "64 levels"),
    ],
)
def test_xml_past_a_limit_is_refused_without_reading_on(start, filler, message):
    stream = io.BytesIO(start + filler * 3_000_000)
    with pytest.raises(EdwardError, match=message):
        list(read_elements(stream, "c.tmx", {"tu"}))
    assert stream.tell() < 1_100_000


def test_a_memory_that_is_cut_short_is_refused(read):
    with pytest.raises(EdwardError, match="not well-formed XML"):
        read("c.tmx", tmx(unit(de="a", en="b"))[:-6])


XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="en-US" target-language="de-DE"><body>
  <trans-unit><source>Save <g id="1">all</g><x id="2"/></source><target><g>Alle</g> sichern</target>
    <alt-trans><source>Save</source><target>Sichern</target></alt-trans></trans-unit>
  <trans-unit><source>Open</source><alt-trans><target>Auf</target></alt-trans></trans-unit>
  <trans-unit><source>Close</source><target state="new">Close</target></trans-unit>
  <trans-unit><source>Cut</source><target state="needs-review-translation">Aus</target></trans-unit>
  <trans-unit><source>Copy</source><target state-qualifier="fuzzy-match">Kopf</target></trans-unit>
  <group translate="no"><trans-unit><source>A</source><target>A</target></trans-unit></group>
  <trans-unit><source>Yes. No.</source>
    <seg-source><mrk mtype="seg" mid="1">Yes.</mrk> <mrk mtype="seg" mid="2">No.</mrk></seg-source>
    <target><mrk mtype="seg" mid="1">Ja.</mrk> <mrk mtype="seg" mid="2"/></target></trans-unit>
</body></file></xliff>"""

XLIFF_2 = """<x:xliff version="2.0" srcLang="en" trgLang="de" xmlns:x="urn:x" xmlns:m="urn:m">
<x:file><x:unit>
  <m:matches><m:match><x:source>Save</x:source><x:target>Sichern</x:target></m:match></m:matches>
  <x:segment state="final"><x:source>Save <x:pc>all</x:pc></x:source>
    <x:target><x:sc/>Alle<x:ec/> sichern</x:target></x:segment>
  <x:ignorable><x:source> </x:source></x:ignorable>
  <x:segment><x:source>Yes.</x:source><x:target>Ja.</x:target></x:segment>
  <x:segment state="initial"><x:source>Cut</x:source><x:target>Cut</x:target></x:segment>
</x:unit></x:file></x:xliff>"""


@pytest.mark.parametrize(
    ("content", "dropped"),
    [(XLIFF_1, {"untranslated": 4, "fuzzy": 2}), (XLIFF_2, {"untranslated": 1})],
    ids=["1.2", "2"],
)
def test_xliff_gives_only_finished_translations(content, dropped, read):
    reading = read("c.xlf", content)
    assert reading.pairs == [("Alle sichern", "Save all"), ("Ja.", "Yes.")]
    assert reading.dropped == dropped


@pytest.mark.parametrize("state", ["", 'state="translated" '])
def test_a_rejected_target_is_left_out(state, read):
    marked = f'{state}state-qualifier="rejected-grammar"'
    reading = read("c.xlf", XLIFF_1.replace('state-qualifier="fuzzy-match"', marked))
    assert (len(reading.pairs), reading.dropped["rejected"]) == (2, 1)


def test_trados_gives_its_confirmed_segments(read):
    def marks(*texts):
        return "".join(f'<mrk mtype="seg" mid="{n}">{text}</mrk>' for n, text in enumerate(texts))

    levels = enumerate(["Translated", "Draft", "RejectedTranslation"])
    content = f"""<xliff xmlns:sdl="urn:sdl"><file source-language="en-US" target-language="de-DE">
    <header><reference><internal-file>{"UEsD" * 400_000}</internal-file></reference></header>
    <trans-unit><source>Yes. No. Go.</source><seg-source>{marks("Yes.", "No.", "Go.")}</seg-source>
    <target>{marks("Ja.", "Nö.", "Gehe.")}</target>
    <sdl:seg-defs>{"".join(f'<sdl:seg id="{n}" conf="{c}"/>' for n, c in levels)}</sdl:seg-defs>
    </trans-unit></file></xliff>"""
    reading = read("c.docx.sdlxliff", content)
    assert (reading.pairs, reading.dropped) == ([("Ja.", "Yes.")], {"fuzzy": 1, "rejected": 1})


WMT = """<dataset id="wmttest"><collection id="general"><doc id="a" origlang="de">
<src lang="de"><p><seg id="1">Ja.</seg><seg id="2">Nein &amp; doch.</seg></p></src>
<hyp lang="en" system="x"><p><seg id="1">Jo.</seg><seg id="2">Nope.</seg></p></hyp>
<ref lang="en" translator="A"><p><seg id="1">Yes.</seg><seg id="2"/></p></ref>
<ref lang="en" translator="B"><p><seg id="1">Yeah.</seg><seg id="2">No &amp; yes.</seg></p></ref>
</doc><doc id="b"><src lang="de"><p><seg id="1">Ohne.</seg></p></src></doc></collection></dataset>
"""


def test_wmt_s_xml_gives_each_source_with_its_first_reference(read):
    reading = read("d/wmttest2022.de-en.xml", WMT)
    assert reading.pairs == read("d").pairs == [("Ja.", "Yes."), ("Nein & doch.", "No & yes.")]
    assert reading.dropped == {"untranslated": 1}
    with pytest.raises(EdwardError, match="not WMT's XML"):
        read("strings.xml", "<resources><string>Ja</string></resources>")


def test_a_half_translated_unit_is_not_paired_with_its_whole_source(read):
    content = XLIFF_1.replace(' <mrk mtype="seg" mid="2"/>', "")
    assert read("c.xlf", content).pairs[-1] == ("Ja.", "Yes.")


def test_a_tracked_deletion_is_no_text(read):
    content = XLIFF_1.replace("Ja.", '<mrk mtype="x-sdl-deleted">Jawohl.</mrk>Ja.')
    assert read("c.xlf", content).pairs[-1] == ("Ja.", "Yes.")


def test_xliff_without_a_target_language_needs_a_direction(read):
    with pytest.raises(EdwardError, match="`columns"):
        read("c.xlf", XLIFF_2.replace('trgLang="de"', ""))
    assert ("Ja.", "Yes.") in read("c.xlf", asked=["de-en"]).pairs


PO = r"""# A comment
#, fuzzy
msgid ""
msgstr "Language: de_DE\nContent-Type: text/plain; charset=UTF-8\n"

#: app.c:1
msgid "Say "
"\"hi\""
msgstr ""
"Sag \"hallo\""
#, fuzzy, c-format
msgid "Cut"
msgstr "Aus"

msgid "Close"
msgstr ""

#, fuzzy
#~ msgid "Old"
#~ msgstr "Alt"

msgctxt "verb"
msgid "Open"
msgstr "Öffnen"

msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d Datei"
msgstr[1] "%d Dateien"
"""


def test_po_gives_only_finished_translations(read):
    reading = read("c.po", PO, direction="en-de")
    assert reading.pairs == [
        ('Say "hi"', 'Sag "hallo"'),
        ("Open", "Öffnen"),
        ("%d file", "%d Datei"),
        ("%d files", "%d Dateien"),
    ]
    assert reading.dropped == {"fuzzy": 1, "untranslated": 1, "obsolete": 1}
    assert "reading msgid" in reading.notes


def test_po_plurals_follow_the_catalogue_s_formula(read):
    header = r'msgstr "Language: lv\nPlural-Forms: nplurals=3; plural=n==0 ? 0 : n==1 ? 1 : 2;\n"'
    forms = 'msgid "day"\nmsgid_plural "days"\nmsgstr[0] "0"\nmsgstr[1] "1"\nmsgstr[2] "2"'
    reading = read("c.po", f'msgid ""\n{header}\n{forms}', direction="en-lv")
    assert reading.pairs == [("day", "1"), ("days", "2")]


@pytest.mark.parametrize("formula", ["", "Plural-Forms: nplurals=1; plural=0;"])
def test_one_form_for_all_is_the_plural(formula, read):
    content = f'msgid ""\nmsgstr "{formula}"\nmsgid "day"\nmsgid_plural "days"\nmsgstr[0] "日"'
    assert read("ja.po", content, direction="en-ja").pairs == [("days", "日")]


@pytest.mark.parametrize(
    ("charset", "spelt"),
    [
        ("UTF-8", r'"T\303\274r"'),
        ("UTF-8", '"T\\xc3"\n"\\xbcr"'),
        ("UTF-8", '"T" "ü""r"'),
        ("ISO-8859-2", r'"T\374r"'),
        ("ISO-8859-2", '"Tür"'),
    ],
)
def test_po_strings_are_those_of_c_in_the_declared_charset(charset, spelt, read):
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; charset={charset}\\n"\n'
    content = f'{header}msgid "door"\nmsgstr {spelt}'.encode(charset)
    assert read("de.po", content).pairs == [("Tür", "door")]


def test_po_may_give_a_control_character_by_number(read):
    entry = r'msgid "\033[1mYes \\033"' + "\n" + r'msgstr "\x1b[1mJa"'
    assert read("de.po", entry).pairs == [("\x1b[1mJa", "\x1b[1mYes \\033")]


def test_po_without_a_language_takes_it_from_its_path_or_asks(read):
    entry = 'msgid "Yes"\nmsgstr "Ja"\n'
    for name in ("de.po", "de/LC_MESSAGES/app.po"):
        assert read(name, entry).pairs == [("Ja", "Yes")]
    with pytest.raises(EdwardError, match=r"`columns=.'en=msgid', 'de=msgstr'.`"):
        read("app.po", entry)
    for direction in ("de-en", "en-de"):
        assert read("app.po", asked=[direction]).pairs == [("Ja", "Yes")]
    assert read("app.po", columns=("en", "de")).pairs == [("Ja", "Yes")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('msgid "Yes"\nmsgstr "Ja\n', "line 2 .* not valid PO"),
        ('msgid "Yes"\nmsgid "No"\nmsgstr "Nein"\n', "not valid PO"),
        ('msgid "Yes"\n', "not valid PO"),
        (PO.replace("UTF-8", "Morse"), "unknown encoding"),
        (PO.encode("cp1252"), "line 24 .* not UTF-8"),
        ('msgid "a"\nmsgstr "\\374r"', "line 2 .* not valid PO"),
        ('msgid "a"\nmsgstr ""\n' + f'"{"x" * 999}"\n' * 1001, "1 MB"),
    ],
    ids=range(7),
)
def test_a_broken_catalogue_is_refused(content, message, read):
    with pytest.raises(EdwardError, match=message):
        read("de.po", content)

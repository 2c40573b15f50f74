"""HTML, Markdown and subtitle files. markdown-it, a second parser, is the judge."""

from io import BytesIO
from pathlib import Path
from random import Random

import pytest
from markdown_it import MarkdownIt

from edward.documents import read_file
from edward_runtime import EdwardError, Glossary
from edward_runtime.text.marked import Marked

from .test_html import parsed, shape, shuffling

MARKDOWN = """\
---
title: ein Titel
---
# ein *kurzer* kopf {#top}

> [!NOTE]
> das ist ein
> haus mit \\* und &amp; [drei **großen** türen](tür.md "Tür") ![ein bild](a.png) `ein_code`.\\
> siehe [hilfe], <https://example.org> und $x^2$.[^1]

- [ ] eine
  aufgabe
  1. mit <kbd>Strg</kbd> und <b title="fett">mehr</b>

```py
kein = "text"
```

    auch keiner

:::tip[ein Rat]
oft speichern
:::

!!! note "ein Wort"

| links | a \\| b |
|---|--:|

<div translate="no">

bleibt

</div>
<p>ein
absatz</p>

[hilfe]: https://example.org/hilfe
[^1]: eine notiz
"""
MARKDOWN_IN_CAPITALS = """\
---
title: ein Titel
---
# EIN *KURZER* KOPF {#top}

> [!NOTE]
> DAS IST EIN
> HAUS MIT \\* UND &amp; [DREI **GROSSEN** TÜREN](tür.md "Tür") ![EIN BILD](a.png) `ein_code`.\\
> SIEHE [HILFE][hilfe], <https://example.org> UND $x^2$.[^1]

- [ ] EINE
  AUFGABE
  1. MIT <kbd>Strg</kbd> UND <b title="FETT">MEHR</b>

```py
kein = "text"
```

    auch keiner

:::tip[ein Rat]
OFT SPEICHERN
:::

!!! note "ein Wort"

| LINKS | A \\| B |
|---|--:|

<div translate="no">

bleibt

</div>
<p>EIN ABSATZ</p>

[hilfe]: https://example.org/hilfe
[^1]: EINE NOTIZ
"""
SRT = """\
7
00:00:01,000 --> 00:00:02,500 X1:40 X2:600
{{\\an8}}<i>{}
{}</i>

9
0:00:03,0 --> 0:00:04,0
- {}
- {}

10
00:00:05,000 --> 00:00:06,000
"""
VTT = """\
WEBVTT Ein Film

NOTE eine Notiz

STYLE
::cue {{ color: red }}

erste Szene
00:01.000 --> 00:02.500 line:0 align:start
<v Anna Meier>{}
{}

00:03.000 --> 00:04.000
<v Anna>{}
<v Tom><c.laut>{}</c>
"""


def translated(translator, page, format, **options):
    document = read_file(BytesIO(page.encode()), "a file", format)
    return translator.translate(document, "de-en", **options)


def rendered(page):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(page)
    return parsed(html.replace("<s>", "<del>").replace("</s>", "</del>"))


def test_markdown_keeps_all_but_its_words(scripted):
    assert translated(scripted(str.upper), MARKDOWN, "markdown") == MARKDOWN_IN_CAPITALS


@pytest.mark.parametrize(
    "form",
    [
        "---\n\ntitle: ein Titel\n---\n@",
        "\n---\t\ntitle: ein Titel\n--- \n@",
        "+++\n\ntitle = 'ein Titel'\n+++\n@",
        '{\n  "title": "ein Titel"\n}\n\n@',
        "---\n\n@\n\n---\n",
        "@\n{: .note }\n",
        "import Tabs from './tabs';\nimport { a, b } from \"c\";\n\n@",
        "@ \\(x + \\alpha\\) (@) \\(y\\)",
        "![[ein Bild.png]] @ *[[eine Seite|so]]* @",
    ],
)
def test_the_syntax_of_site_generators_is_kept(scripted, form):
    output = translated(scripted(str.upper), form.replace("@", "das haus"), "markdown")
    assert output == form.replace("@", "DAS HAUS")


def test_words_in_escaped_brackets_are_no_maths(scripted):
    assert translated(scripted(str.upper), "so \\(ein haus\\)", "markdown") == "SO (EIN HAUS)"


def test_a_wrapped_paragraph_is_one_text_and_is_wrapped_again(scripted):
    model = {"Das Haus ist Anna zu klein, sagt sie.": "The house is too small, Anna says."}.get
    page = "> Das Haus ist\n> Anna zu klein,\n> sagt sie.\n"
    wanted = "> The house is\n> too small,\n> Anna says.\n"
    assert translated(scripted(model), page, "markdown") == wanted


def test_any_markdown_keeps_its_elements(scripted):
    words = ["das", "Haus", "ist", "gut.", "Wo?", "3.", "\\*", "a_b", "&lt;b>", "-", "`c`", "#"]
    forms = ["{}"] * 6 + ["*{}*", "**{}**", "_{}_", "~~{}~~", "[{}](u)", "![{}](u)", "<q>{}</q>"]
    for random in map(Random, range(80)):
        lines = [
            random.choice(["", "", "", "\n", "- ", "> ", "## ", "1. "])
            + " ".join(random.choice(forms).format(word) for word in random.choices(words, k=4))
            for _ in range(3)
        ]
        page = "\n".join(lines)
        output = translated(scripted(shuffling), page, "markdown")
        assert shape(rendered(output)) == shape(rendered(page)), (page, output)


@pytest.mark.parametrize(
    ("text", "ranges", "wanted"),
    [
        ("a b", [(2, 3), (0, 1)], "**a** _b_"),
        ("Zugreise", [(0, 8), (8, 8)], "_Zugreise_<strong></strong>"),
        ("火车的旅行", [(0, 2), (3, 4)], "<em>火车</em>的**旅**行"),
        ("a b(c)d", [(0, 1), (3, 6)], "_a_ b<strong>(c)</strong>d"),
    ],
)
def test_emphasis_that_markdown_cannot_spell_is_html(text, ranges, wanted):
    document = read_file(BytesIO(b"_train_ **journey**"), "a", "markdown")
    assert "".join(document.write([Marked(text, ranges)])) == wanted


@pytest.mark.parametrize(
    "term", ["*a* _b_ `c` [d](e) <i> &lt; ~~f~~ \\ | g", "1. a", "- a", "> a", "# a"]
)
@pytest.mark.parametrize("page", ["Haus", "| Haus |\n|---|", "[das Haus](u)"])
def test_what_a_glossary_writes_is_no_markdown(scripted, page, term):
    output = rendered(
        translated(scripted(str), page, "markdown", glossary=Glossary({"Haus": term}))
    )
    assert shape(output) == shape(rendered(page))
    assert term in output.text()


@pytest.mark.parametrize("form", [SRT, VTT], ids=["srt", "vtt"])
def test_a_cue_is_one_text_but_for_each_speaker(scripted, form):
    model = {
        "Ich habe das Haus gesehen.": "I have seen the big house.",
        "Wo": "Where",
        "Da": "There",
    }
    page = form.format("Ich habe das", "Haus gesehen.", "Wo", "Da")
    wanted = form.format("I have seen", "the big house.", "Where", "There")
    assert translated(scripted(model.get), page, "subtitles") == wanted


@pytest.mark.parametrize(("form", "wanted"), [(SRT, "‹b> & -->"), (VTT, "&lt;b&gt; &amp; --&gt;")])
def test_what_a_glossary_writes_is_no_part_of_a_cue(scripted, form, wanted):
    glossary, page = Glossary({"Haus": "<b> & -->"}), form.format("1", "2", "Haus", "3")
    output = translated(scripted(str), page, "subtitles", glossary=glossary)
    assert output == page.replace("Haus", wanted)


@pytest.mark.parametrize("gap", ["<br>", "<BR />", "\\N"])
def test_a_written_line_break_in_a_cue_is_a_space(scripted, gap):
    page = f"1\n00:00:01,000 --> 00:00:02,000\nDas{gap}Haus\n"
    output = translated(scripted(lambda _: "The Barn"), page, "subtitles")
    assert output == page.replace("Das", "The").replace("Haus", "Barn")


def test_the_times_inside_a_cue_stay_in_order(scripted):
    page = "WEBVTT\n\n00:01.000 --> 00:04.000\nA1 <00:02.000>und B2 <00:03.000>oder C3\n"
    output = translated(scripted(lambda _: "X3 or X2 and X1"), page, "subtitles")
    assert output.index("<00:02.000>") < output.index("<00:03.000>")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("Nur Text.", "neither with WEBVTT nor"),
        (SRT.format(*"abcd").replace("0:00:03,0", "0:00:x"), "cue at line 7 "),
        (SRT.format(*"abcd").replace("0 --> 0:", "0 -> 0:"), "cue at line 7 "),
        (VTT.format(*"abcd").replace("00:03.000", "00:03,000"), "cue at line 13 "),
    ],
)
def test_a_cue_that_cannot_be_read_is_not_passed_over(page, message):
    with pytest.raises(EdwardError, match=f"a.srt: .*{message}"):
        read_file(BytesIO(page.encode()), "a.srt", "subtitles")


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [("utf-16", "\r\n"), ("utf-8-sig", "\r"), ("utf-8", "\r\r\n"), ("utf-8", "\n\ufeff")],
)
def test_a_windows_or_mac_file_reads_like_any_other(encoding, ending):
    content = MARKDOWN.replace("\n", ending).encode(encoding)
    usual = read_file(BytesIO(MARKDOWN.encode()), "a", "markdown")
    assert read_file(BytesIO(content), "a", "markdown").page == usual.page


@pytest.mark.parametrize(
    "meta",
    ['<meta charset="{}">', '<meta http-equiv="Content-Type" content="text/html; charset={}">'],
)
def test_a_page_is_read_as_it_declares_and_then_declares_utf8(meta):
    content = f"{meta.format('ISO-8859-1')}<p>Öl €".encode("cp1252")
    assert read_file(BytesIO(content), "a", "html").page == f"{meta.format('utf-8')}<p>Öl €"


@pytest.fixture
def command(bundle_for):
    return ["translate", str(bundle_for()), "--direction", "de-en"]


@pytest.mark.parametrize(
    ("name", "format", "form"),
    [
        ("a.HTML", "html", "<p>{}</p><pre>\nGuten Tag\n</pre>"),
        ("a.md", "markdown", "{}\n\n    Guten Tag\n"),
        ("a.srt", "subtitles", "1\n00:00:01,000 --> 00:00:02,000\n{}\n"),
        ("a.vtt", "subtitles", "WEBVTT\n\nNOTE Guten Tag\n\n00:01.000 --> 00:02.000\n{}\n"),
    ],
)
def test_the_command_goes_by_the_suffix_or_the_flag(edward, command, name, format, form):
    Path("terms.csv").write_text("Haus,house\n")
    Path(name).write_text(page := form.format("Haus"))
    command += ["--glossary", "terms.csv"]
    assert edward(*command, "--input", name).out == form.format("house")
    assert edward(*command, "--format", format, stdin=page).out == form.format("house")
    assert "--raw would damage" in edward(*command, "--input", name, "--raw").err


@pytest.mark.parametrize("name", ["strings.xml", "a.xcstrings", "a.arb", "de.po", "A.JSON"])
def test_a_resource_file_is_refused_unless_it_is_called_text(edward, command, name):
    Path(name).write_text("12\n")
    run = edward(*command, "--input", name, "--output", "out")
    assert (run.status, Path("out").exists()) == (2, False)
    assert name in run.err
    assert "--format text" in run.err
    assert edward(*command, "--input", name, "--format", "text").out == "12\n"

"""Random pages, well formed or broken, from model-written scraps."""

WORDS = ["das", "Haus", "ist", "gut.", "Wo?", "und,", "12", "Öl", "&amp;", "&lt;b&gt;", "&nbsp;"]
LEAVES = [
    *['<img alt="ein Bild">', "<img alt=Bild>", "<input placeholder='dein Name'>", "<br>", "<wbr>"],
    *["<!-- so -->", "<code>a &lt; b</code>", '<span translate="no">Anna</span>', "&check;"],
    *["<sup>1</sup>", "H<sub>2</sub>O", "<svg><title>Kreis</title><g/></svg>", "<i> </i>"],
    *["<script>a<b</script>", "{n, plural, one {<b>#</b> Haus} other {# Häuser}}"],
]
INLINE = ["b", "i", "em", 'span title="der Titel"', "x-y", "q", "span class=notranslate"]
BLOCKS = [("<div>", "</div>"), ("<ul><li>", "</ul>"), ("<table><tr><td>", "</table>")]
NAMES = """a b i span font code p div li ul pre table tr td select option button h1 title textarea
    script style xmp iframe noscript template ruby rt sup svg math foreignObject BR img"""
SCRAPS = [
    *WORDS * 8,
    *LEAVES,
    *(f"<{slash}{name}>" for name in NAMES.split() for slash in ("", "/")),
    *[
        "<",
        ">",
        "</",
        "<!",
        "<?",
        "<!--",
        "-->",
        "--!>",
        "<![CDATA[",
        "]]>",
        "<!doctype html>",
        "/>",
    ],
    *['"', "'", "=", "<a ", "<b title=", " alt='", ' title="', "<p translate=no>", "<i translate>"],
    *[
        "&",
        "&#",
        "&#x41",
        "&#150;",
        "&#0;",
        "&#99999999999;",
        "&copy",
        "&notit",
        "&#xfdd3;",
        "\ufdd4",
    ],
    *["{g, select, a {", "{n,plural,=1{", "} other {", "}}", "{x}", "{", "}", "#", "'{'", "''"],
    *["<%", "%>", "{{", "{%", "%}", "<%= a %>", "{% if a < b %}", '{{ "a" > b }}'],
    *["\n", "\r\n", "\t", "\f", "\xa0", "\u2028", "東京", "😀"],
]
PAST_LIMITS = {
    "more than 512 deep at line 2": "<p>\n" + "<b>" * 512,
    "limit of 5 MB": "<br>" * 1_250_001,
    "limit of 1 MB": "a" * 1_000_001,
    "more than 8 deep": "{n, select, other {" * 9 + "a" + "}}" * 9,
}


def phrase(random, depth=3):
    parts = []
    for _ in range(random.randint(1, 6)):
        tag = random.choice(INLINE)
        if (luck := random.random()) < 0.25 and depth:
            parts.append(f"<{tag}>{phrase(random, depth - 1)}</{tag.split()[0]}>")
        else:
            parts.append(random.choice(LEAVES if luck < 0.45 else WORDS))
    return "".join(part + random.choice([" ", " ", " ", "\n  ", ""]) for part in parts)


def well_formed(random, depth=2):
    opening, closing = random.choice(BLOCKS)
    inner = well_formed(random, depth - 1) if depth and random.random() < 0.5 else ""
    return f'{phrase(random)}{opening}{inner}<p><a href="x">{phrase(random)}</a> ja</p>{closing}'


def broken(random):
    scraps = random.choices(SCRAPS, k=random.randint(1, 30))
    page = "".join(scrap + random.choice(["", " "]) for scrap in scraps)
    if "<svg>" in page or "<math>" in page:
        page = page.replace("<sup>", "<sub>")  # The standard ends those at either, Lexbor at one.
    return page.removesuffix("<!")  # There, Lexbor fills the comment with the text before it.

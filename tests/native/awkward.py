"""Model-written scraps of text, of which any mixture must be handled as Python handles it."""

SCRAPS = [
    *["das", "Haus", "GUT", "STRASSE", "WICHTIG", "Straße", "der", "DER", "Er", "dann"],
    *["Dann", "Dr.", "z.", "usw.", "No.", "version", "Python", "it's", "ΟΔΟΣ", "İstanbul"],
    *["ǆungla", "ﬁn", "e\u0301", "Ha\xadus", "\u200b", "\ufeff", "Привет", "東京", "ที่"],
    *["हिन्दी", "م", "ª", "Ⅷ", "...", ".", ".", ",", ";", ":", "!", "?", "?!", "…", "。", "！"],
    *["，", "、", "–", "—", "-", "'", "’", '"', "„", "“", "«", "»", "(", ")", "[", "]", "¿"],
    *["*", "|", "\\", "/", "&", "#", "+", "`", "<", ">", "{", "}", "« ", " »", "1) ", "a) "],
    *["\t", "\r", "\n", "\x85", "\u2028", "\xa0", "\u3000", "\x1f", "\x00", "3", "12", "3."],
    *["2.1", "1,5", "1.234,56", "1,234.5", "10:30", "4 p.m.", "5pm", "21st", "²"],
    *["192.168.0.1", "1,5GB", "2.5kg", "3x4m²", "EUR9,99", "5,-€", "$5", "50%", "−3°C", "٣"],
    *["1 000", "https://example.org/a_(b)?c=1", "www.a.de", "a.org/x", "anna@example.com"],
    *["~/a", "./b.", "C:\\Program Files (x86)\\A b\\c.exe", "\\\\host\\x", "notes.txt"],
    *[".png", "iPhone", "C++", "AB-7734", "A4-Papier", "ABC-DEF", "AT&T", "user_id", "@anna"],
    *["#tag", "4K", "18-jährig", "%s", "%1$d", "%.2f", "%(n)s", "%@", "%#@n@", "%A_B%", "%%"],
    *["%1", "{}", "{a}", "{{n}}", "$x", '<a href="x">', "</a>", "<br/>", "<P>", "<0>"],
    *["<!-- c -->", "&amp;", "](x)", "`a b`", "\\n", "<code>x</code>", "\x1b[1m"],
    *["👩🏽\u200d🚀", "🇩🇪", "1️⃣", ":-)", "©", "→", "\ue001", "\ufdd0", "X1", "X2"],
    *["can&apos;t", "\\'", '\\"', "m&uuml;de", "&#x27;", "&#8217;", "&quot;", "&lt;", "&#146;"],
    *["\\u00FC", "\\ud83d\\ude00", "\\u{e9}", "\\xe4", "&#0;", "&nbsp;", "a''b", "&#10;", "\\\\"],
    *["Özil", "Übung", "Ärger", "naïve", "Café", "Łódź", "ŞAH", "øl", "%user%", ":name", ":ok:"],
    *['<i translate="no">', "</i>", "<kbd>", "</kbd>", "<pre>", "<b>W</b>o", "a<wbr>b", "E&xit"],
    *["<b>", "</b>", "**", "_so_", "~~", "- [x] ", "> ", "## ", "```", "[!TIP]", "![", "[^1]"],
    *["Leser*innen", "mein 2. Auto", "2nd car", "a\nb", ",\r\n", "<br>", ".....", " - ", ": "],
    *[".5 mg", "2.5 ml", "5 miles", "20 milligrams", "at 10.30", "8 pm", "3-4 a.m.", "Uhr", "'s"],
    *[
        "2.5 million",
        "3万",
        "5月",
        "１２",
        "٣٫٥",
        "؟",
        "،",
        "।",
        "「",
        "」と",
        "비가",
        "ครับ",
        "-Haus",
    ],
    *["Das ist gut.", "I know it, Tom.", "Wo ist das Haus?", "\u0301"],
]

TERMS = {
    "das Haus": "the house",
    "Haus": "home",
    "straße": "straße",
    "iPhone Haus": "case",
    "gut": "ﬁne",
    "東": "East",
    "C++": "C plus plus",
    "οδος": "road",
}


def mixture(random, count):
    glue = random.choice([["", " "], [" "], ["", " ", " ", ". "]])
    text = "".join(scrap + random.choice(glue) for scrap in random.choices(SCRAPS, k=count))
    return text.upper() if random.random() < 0.1 else text

"""Numbers keep their value and their unit, and take the target language's marks."""

from collections import Counter
from collections.abc import Iterator

from edward_runtime.text.line import Edit, Line, Span
from edward_runtime.text.patterns import Match, Pattern, table
from edward_runtime.text.rules import Language
from edward_runtime.text.spans import marked

_FIGURE, _SHOWN_FIGURE = Pattern("figure"), Pattern("shown_figure")
_SIMPLE, _NATIVE_DIGIT = Pattern("simple_number"), Pattern("native_digit")
_MYRIAD, _MEASURED, _DOTTED = Pattern("myriad"), Pattern("measured"), Pattern("dotted_figure")
_DOSE_UNIT, _DOSES = Pattern("dose_unit"), {"mg", "mcg", "ml"}
_QUANTITIES = {".": Pattern("point_quantity"), ",": Pattern("comma_quantity")}


class Numbers:
    def __init__(self, source: Language, target: Language) -> None:
        self._source, self._target = source, target
        pieces = source.pieces()
        self._number, self._version = Pattern("number", pieces), Pattern("version", pieces)
        self._dotted_time = Pattern("dotted_time", pieces)
        self._half_day = Pattern("half_day_time", pieces)
        self._target_half_day = Pattern("half_day_time", target.pieces())
        self._myriads = source.myriads or target.myriads
        # Groups that are set apart by spaces or apostrophes read the same everywhere.
        decimal, group = source.decimal_mark, "." if source.decimal_mark == "," else ","
        self._marks: dict[int, str] = {}
        if decimal in (".", ",") and target.decimal_mark and target.decimal_mark != decimal:
            self._marks = {ord(decimal): target.decimal_mark, ord(group): target.group_mark or ""}

    def normalise(self, line: Line) -> None:
        """Digits become ASCII, and times such as 10.30 and 8 pm become 10:30 and 20:00."""
        digits = _NATIVE_DIGIT.re.finditer(line.masked)
        line.edit(Edit(*digit.span(), _ascii_digit(digit), True) for digit in digits)
        if _DOTTED.re.search(line.masked):
            times = self._dotted_time.re.finditer(line.masked)
            line.edit(Edit(*time.span("point"), ":", True) for time in times if time["point"])
        if self._target.decimal_mark and not self._target.clock_suffixes:
            times = self._half_day.re.finditer(line.masked)
            line.edit(Edit(*t.span(), _full_day(t), True) for t in times if not t["range"])

    def protect(self, line: Line) -> None:
        if _DOTTED.re.search(line.masked):
            line.protect(marked(self._version, line.masked))
        hidden = list(self._hidden(line.masked))
        for match in hidden:
            for figure in () if match["clock"] else _FIGURE.re.finditer(match[0]):
                start, end = (match.start() + at for at in figure.span())
                if (written := self._localised(figure[0])) != figure[0]:
                    line.rewrite(start, end, written)
        line.protect(Span(*match.span()) for match in hidden)

    def are_kept(self, shown: str, answer: str) -> bool:
        """Whether the answer has the numbers that the model was shown."""
        # 3万 is 30,000. These languages also write in digits much that others spell out.
        is_scaled = self._myriads and bool(_MYRIAD.re.search(shown + answer))
        wanted = _figures(self._half_day.re.sub(_full_day, shown), is_scaled)
        found = _figures(self._target_half_day.re.sub(_full_day, answer), is_scaled)
        return wanted <= found if self._myriads else wanted == found

    def _hidden(self, masked: str) -> Iterator[Match]:
        for match in self._number.re.finditer(masked):
            # Only the model can turn 2.5 million into 250万.
            is_to_scale = match["magnitude"] is not None and self._myriads and not self._marks
            if not is_to_scale and not _SIMPLE.re.fullmatch(match[0]):
                yield match

    def _localised(self, figure: str) -> str:
        """Only what is a well-formed quantity in the source language, and so not a date."""
        if not self._marks or not _QUANTITIES[str(self._source.decimal_mark)].re.fullmatch(figure):
            return figure
        return ("" if figure[0].isdigit() else "0") + figure.translate(self._marks)


def keeps_units(shown: str, answer: str) -> bool:
    """Models have learned from translators who turn miles into kilometres, but not the sums."""
    wanted, found = _units(shown), _units(answer)
    return (not wanted or found <= wanted) and wanted & _DOSES <= found


def abbreviate_doses(line: Line, start: int, end: int) -> bool:
    """For when they are carried through: "mg" suits any language. Whether there were any."""
    units = list(_DOSE_UNIT.re.finditer(line.masked, start, end))
    for unit in units:
        line.rewrite(*unit.span(), table("units").get(unit[0].lower(), unit[0]))
    return bool(units)


def _units(text: str) -> set[str]:
    words = (word.lower() for word in _MEASURED.re.findall(text))
    return {table("units")[word] for word in words if word in table("units")}


def _ascii_digit(match: Match) -> str:
    return str(int(match[0])) if match[0].isdigit() else "." if match[0] in "٫．" else ","


def _full_day(time: Match) -> str:
    hour = int(time["hour"]) % 12 + (12 if time["afternoon"] else 0)
    return f"{time['range'] or ''}{hour}:{time['minute'] or '00'}"


def _figures(text: str, is_scaled: bool) -> Counter[str]:
    """In a form that is the same for 20:00, 20.00 and 20 Uhr. Months do not count."""
    figures: Counter[str] = Counter()
    for match in _SHOWN_FIGURE.re.finditer(_NATIVE_DIGIT.re.sub(_ascii_digit, text)):
        if is_scaled and (match["hour"] or match["figure"]):
            figures["".join(filter(str.isdigit, match[0])).strip("0")] += 1
        elif match["hour"]:
            figures[f"{int(match['hour'])}:{match['minute']}".removesuffix(":00")] += 1
        elif match["figure"]:
            figures[match["figure"]] += 1
    return figures

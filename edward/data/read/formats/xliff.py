"""XLIFF 1.2 and 2, and Trados's SDLXLIFF."""

from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from edward.data.read.files import File
from edward.data.read.formats.markup import XML_LANG, read_xml, segment_text
from edward.data.read.formats.record import Entry, LeftOut, Unusable
from edward.data.read.layout import Layout
from edward.progress import Progress

_UNTRANSLATED = {"new", "needs-translation", "initial"}
_CONFIRMED = {"translated", "reviewed", "signed-off", "final"}
_SUGGESTED = {"fuzzy-match", "id-match", "leveraged-mt", "mt-suggestion", "tm-suggestion"}
_STATES = ("state", "state-qualifier", "subState")
_TRADOS_LEVELS = {
    "Draft": LeftOut.FUZZY,
    "RejectedTranslation": LeftOut.REJECTED,
    "RejectedSignOff": LeftOut.REJECTED,
}


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Entry]:
    for unit, inherited in read_xml(file, {"trans-unit", "unit"}):
        if unit.get("restype") != "x-gettext-domain-header":
            for holder in unit.findall("segment") if unit.tag == "unit" else [unit]:
                yield from _entries(holder, {**inherited, **unit.attrib, **holder.attrib})


def _entries(holder: Element, attributes: Mapping[str, str]) -> Iterator[Entry]:
    """Only its own source and target count, not those of the matches that it quotes."""
    source, target = holder.find("source"), holder.find("target")
    is_whole = source is not None and target is not None
    source, target = (Element("none") if side is None else side for side in (source, target))
    first = _language(source, attributes, "source-language", "srcLang") or "source"
    second = _language(target, attributes, "target-language", "trgLang") or "target"
    if first == second:  # A template's languages, which were never set.
        first, second = "source", "target"
    marked = _why_not({**attributes, **target.attrib}) if is_whole else LeftOut.UNTRANSLATED
    levels = {seg.get("id"): seg.get("conf", "") for seg in holder.iterfind("seg-defs/seg")}
    for original, translation in ([] if marked else _segments(holder)) or [(source, target)]:
        record = {first: segment_text(original), second: segment_text(translation)}
        level = levels.get(translation.get("mid", "").replace("_x0020_", " "), "")
        reason = (marked or _TRADOS_LEVELS.get(level)) if record[second] else LeftOut.UNTRANSLATED
        yield Unusable(reason, record) if reason else record


def _why_not(attributes: Mapping[str, str]) -> LeftOut | None:
    state = attributes.get("state", "")
    if attributes.get("translate") == "no" or state in _UNTRANSLATED:
        return LeftOut.UNTRANSLATED
    if any("rejected" in attributes.get(name, "").lower() for name in _STATES):
        return LeftOut.REJECTED
    if state in _CONFIRMED or attributes.get("approved") == "yes":
        return None
    is_fuzzy = state.startswith("needs-") or attributes.get("state-qualifier") in _SUGGESTED
    return LeftOut.FUZZY if is_fuzzy else None


def _language(side: Element, attributes: Mapping[str, str], old: str, new: str) -> str | None:
    return side.get(XML_LANG) or attributes.get(old) or attributes.get(new)


def _segments(unit: Element) -> list[tuple[Element, Element]]:
    """The sentences that XLIFF 1.2 marks within a unit, unless the target marks others or none."""
    sources, targets = (
        {mark.get("mid"): mark for mark in unit.iterfind(f"{side}//mrk[@mtype='seg']")}
        for side in ("seg-source", "target")
    )
    if not targets or not targets.keys() <= sources.keys():
        return []
    return [(source, targets.get(mid, Element("mrk"))) for mid, source in sources.items()]

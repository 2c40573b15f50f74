"""A model's licence and credits, which go on into every bundle."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from edward_runtime.bundle.documents import read_small_file

_FRONT_MATTER = re.compile(r"\s*---\s*\n(.{0,100000}?)\n---", re.S)
_AUTHORS = re.compile(
    r"^[-* \t]*Developed by[:* \t]+(?!\[?More Information)([^\s:*].*)$", re.M | re.I
)
_LINK = re.compile(r"\[([^\][]*)\]\([^()]*\)")
_NON_COMMERCIAL = re.compile(r"\bnc\b|non-?commercial", re.I)


@dataclass(frozen=True)
class Terms:
    origin: str
    licence: str = ""
    authors: str = ""

    @property
    def credits(self) -> tuple[str, ...]:
        converted = f"Converted from {self.origin}."
        return (converted, f"Developed by {self.authors}") if self.authors else (converted,)

    @property
    def is_non_commercial(self) -> bool:
        return bool(_NON_COMMERCIAL.search(self.licence))


def read_terms(folder: Path, origin: str = "") -> Terms:
    """As the model card states them. Failing that, the licence is its file's title."""
    card = _text(folder / "README.md")
    titles = (
        _text(file).strip().partition("\n\n")[0] for file in sorted(folder.glob("LICEN[CS]E*"))
    )
    licence = _stated_licence(card) or " ".join(next(titles, "").replace("=", "").split())[:200]
    authors = _AUTHORS.search(_LINK.sub(r"\1", card))
    return Terms(origin or folder.resolve().name, licence, authors[1].strip() if authors else "")


def _stated_licence(card: str) -> str:
    match, facts = _FRONT_MATTER.match(card), dict[str, Any]()
    try:
        facts.update(yaml.load(match[1], yaml.BaseLoader) if match else {})
    except (yaml.YAMLError, RecursionError, TypeError, ValueError):
        return ""
    stated = [facts.get(key) for key in ("license", "license_name", "license_link")]
    terms = (term for one in stated for term in (one if isinstance(one, list) else [one]))
    return ", ".join(term for term in terms if term and isinstance(term, str))


def _text(file: Path) -> str:
    content = read_small_file(file) if file.is_file() else b""
    return "\n".join(content.decode("utf-8-sig", errors="replace").splitlines())

"""What a user may have to say about a corpus file, where the file itself does not."""

from typing import Literal

from msgspec import Struct

from edward_runtime.errors import EdwardError
from edward_runtime.text.lines import find_encoding


class Layout(Struct, frozen=True, kw_only=True):
    """Says how to read an ambiguous file. Whatever is left out is worked out from the file."""

    columns: tuple[str, ...] = ()
    """Each column's language in order, `("de", "en")`, or by name or number, `("de=Quelle",)`."""
    separator: str | None = None
    """What stands between the cells of a text table."""
    quotes: Literal["csv", "text"] | None = None
    """Whether double quotes in a text table wrap its cells or belong to them."""
    encoding: str | None = None
    """Of text without a byte order mark. By default it is what the file declares, or UTF-8."""

    def __post_init__(self) -> None:
        if 0 < len(self.named_columns) < len(self.columns):
            raise EdwardError(
                f"`columns={list(self.columns)}` mixes two forms, or names a column twice.\n"
                "Write `columns=['de', 'en']` or `columns=['de=NAME', 'en=NAME']`."
            )
        if self.separator is not None and (not self.separator or {*self.separator} & {*'"\r\n'}):
            raise EdwardError(f"{self.separator!r} cannot separate cells.\nGive one such as ';'.")
        if self.quotes not in (None, "csv", "text"):
            raise EdwardError(f"`quotes` cannot be {self.quotes!r}.\nChoose from csv, text.")
        if self.encoding is not None:
            find_encoding(self.encoding)

    @property
    def named_columns(self) -> dict[str, str]:
        """The language for each column name, which is without case."""
        parts = (column.partition("=") for column in self.columns)
        return {name.strip().casefold(): language.strip() for language, _, name in parts if name}

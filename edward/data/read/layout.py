"""What a user may have to say about a corpus file, where the file itself does not."""

from typing import Literal

from msgspec import Struct

from edward_runtime.errors import EdwardError


class Layout(Struct, frozen=True, kw_only=True):
    """Settles an ambiguous file. Whatever is left out is worked out from the file."""

    columns: tuple[str, ...] = ()
    """Each column's language in order, `("de", "en")`, or by name or number, `("de=Quelle",)`."""
    separator: str | None = None
    """What stands between the cells of a text table."""
    quotes: Literal["csv", "text"] | None = None
    """Whether double quotes in a text table wrap its cells or belong to them."""

    def __post_init__(self) -> None:
        if 0 < len(self.named_columns) < len(self.columns):
            raise EdwardError(
                f"--columns {','.join(self.columns)} mixes two forms, or names a column twice.\n"
                "Write --columns de,en or --columns de=NAME,en=NAME."
            )
        if self.separator is not None and (not self.separator or {*self.separator} & {*'"\r\n'}):
            raise EdwardError(f"{self.separator!r} cannot separate cells.\nGive one such as ';'.")

    @property
    def named_columns(self) -> dict[str, str]:
        """The language for each column name, which is without case."""
        parts = (column.partition("=") for column in self.columns)
        return {name.strip().casefold(): language.strip() for language, _, name in parts if name}

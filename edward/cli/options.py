"""The kinds of flag. One that is left out stays None, so that Python's own default applies."""

from collections.abc import Callable
from glob import escape, iglob
from typing import Any

from typer import Argument, BadParameter, Option


def argument(metavar: str, what: str, *, required: bool = True) -> Any:
    return Argument(... if required else None, metavar=metavar, help=what, parser=str)


def option(usage: str, what: str, parse: Callable[[str], object] = str, **more: Any) -> Any:
    """`usage` is as the help shows it: `--out DIR`."""
    flag, metavar = usage.split()
    return Option(more.pop("default", None), flag, metavar=metavar, help=what, parser=parse, **more)


def choice(flag: str, what: str) -> Any:
    """For a field whose type is the `Literal` of its values."""
    return Option(None, flag, help=what)


def switch(flag: str, what: str) -> Any:
    return Option(False, flag, help=what, show_default=False)


def listing(usage: str, what: str, item: Callable[[str], object] = str) -> Any:
    """A flag that takes a list, by commas or by being repeated."""
    return option(
        usage, what, lambda text: [item(part.strip()) for part in text.split(",")], callback=_joined
    )


def paths(usage: str, what: str) -> Any:
    """A `listing` in which a comma may also be part of the name of a file, or of a prefix."""

    def names(text: str) -> list[str]:
        is_one = any(iglob(f"{escape(text)}*"))  # noqa: PTH207
        return [text] if is_one else [part.strip() for part in text.split(",")]

    return option(usage, what, names, callback=_joined)


def positive(text: str) -> int:
    if not (text.strip().isdecimal() and 0 < int(text) < 2**31):
        raise BadParameter(f"{text!r} is not a whole number above zero")
    return int(text)


def port_number(text: str) -> int:
    if not (text.strip().isdecimal() and int(text) < 2**16):
        raise BadParameter(f"{text!r} is not a port, from 0 to 65535")
    return int(text)


def number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise BadParameter(f"{text!r} is not a number") from None


def setting(text: str) -> tuple[str, object]:
    import tomllib

    key, equals, value = text.partition("=")
    if not equals:
        raise BadParameter(f"{text!r} is not KEY=VALUE")
    # TOML, but a shell user may leave out a list's brackets and a word's quotes.
    for spelling in (value, f"[{value}]"):
        try:
            return key.strip(), tomllib.loads(f"value = {spelling}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    return key.strip(), value


def _joined(value: list[list[object]] | None) -> list[object]:
    return [item for items in value or () for item in items]

"""Choosing one phone among those attached, or saying why there is none."""

import re
from collections.abc import Sequence

from edward_bench.devices.android.adb import READY, Attached
from edward_runtime.errors import EdwardError

# Any emulator or custom system can call its model "Pixel 8", so here the codename decides.
_PIXELS = {
    "oriole": "pixel6",
    "raven": "pixel6pro",
    "bluejay": "pixel6a",
    "panther": "pixel7",
    "cheetah": "pixel7pro",
    "lynx": "pixel7a",
    "shiba": "pixel8",
    "husky": "pixel8pro",
    "akita": "pixel8a",
    "tokay": "pixel9",
    "caiman": "pixel9pro",
    "komodo": "pixel9proxl",
    "tegu": "pixel9a",
}
_REMEDIES = {
    "unauthorized": "Unlock it, and accept the prompt to allow USB debugging.",
    "authorizing": "Unlock it, and accept the prompt to allow USB debugging.",
    "offline": "Plug it in again, or run `adb reconnect offline`.",
    "connecting": "Wait a moment, and try again.",
    "no permissions": "Give your user access to its USB device, with a udev rule.",
}


def alias_of(phone: Attached) -> str | None:
    """A Pixel's short name, or for any other phone its model in lower case without spaces."""
    if phone.codename in _PIXELS:
        return _PIXELS[phone.codename]
    model = _squashed(phone.model or "")
    return model if model and model not in _PIXELS.values() else None


def remedy_for(phone: Attached) -> str | None:
    return None if phone.state == READY else _REMEDIES.get(phone.state, "Start Android on it.")


def find_phone(name: str, phones: Sequence[Attached]) -> Attached:
    if not phones:
        raise EdwardError(
            f"{name} was asked for, but no phone is attached.\n"
            "Plug it in, and turn on USB debugging in its developer options."
        )
    matches = [phone for phone in phones if phone.serial == name] or [
        phone for phone in phones if _squashed(name) in _names_of(phone)
    ]
    # One that is not ready may hide its names, and so be the one that is meant.
    unknown = [phone for phone in phones if phone.state != READY and not phone.codename]
    ready = [phone for phone in matches if phone.state == READY]
    if len(ready) == 1:
        return ready[0]
    if ready:
        raise EdwardError(
            f"several phones match {name}: {', '.join(phone.serial for phone in ready)}.\n"
            "Choose one with `device=SERIAL`."
        )
    if matches:
        raise EdwardError(f"{_label(matches[0])} is not ready.\n{remedy_for(matches[0])}")
    listed = ", ".join(map(_label, phones))
    if unknown:
        raise EdwardError(
            f"no phone that is ready is {name}; attached: {listed}.\n"
            f"If you mean {unknown[0].serial}: {remedy_for(unknown[0])}"
        )
    raise EdwardError(
        f"no attached phone is {name}; attached: {listed}.\n"
        f"Plug that one in, or use `device={alias_of(phones[0]) or phones[0].serial!r}`."
    )


def _names_of(phone: Attached) -> set[str]:
    return {_squashed(name) for name in (alias_of(phone), phone.codename) if name} - {""}


def _label(phone: Attached) -> str:
    facts = (phone.model, phone.codename, phone.state != READY and phone.state)
    return f"{phone.serial} ({', '.join(fact for fact in facts if fact) or 'unnamed'})"


def _squashed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())

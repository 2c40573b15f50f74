"""Which rules of cleaning apply."""

from collections.abc import Mapping

from msgspec import Struct

from edward_runtime.errors import EdwardError, did_you_mean


class CleanConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each rule has the name of the reason for which it drops a pair, or refuses a corpus."""

    copy: bool = True
    wrong_language: bool = True
    mojibake: bool = True
    numbers: bool = True
    misaligned: bool = True
    unequal: bool = True
    duplicate: bool = True
    shifted: bool = True
    swapped: bool = True


ALL_RULES = CleanConfig()
FIRST_RULES = CleanConfig(
    **{rule: rule in ("unequal", "duplicate") for rule in CleanConfig.__struct_fields__}
)
"""Those of a run that stored none."""


def rules_from(settings: Mapping[str, object]) -> CleanConfig:
    """From settings as training takes them, such as `{"clean.copy": False}`."""
    known, rules = {f"clean.{rule}": rule for rule in CleanConfig.__struct_fields__}, {}
    for key, value in settings.items():
        if key not in known:
            raise EdwardError(f"{key!r} is no rule of cleaning.\n{did_you_mean(key, known)}")
        if not isinstance(value, bool):
            raise EdwardError(f"{key} cannot be {value!r}.\nChoose true or false.")
        rules[known[key]] = value
    return CleanConfig(**rules)

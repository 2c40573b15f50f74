"""Building a run's config from layers: a preset, then a file, then single overrides."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec
import webencodings

from edward.train.settings.config import Config
from edward_runtime.bundle.documents import read_small_file
from edward_runtime.errors import EdwardError, did_you_mean

Settings = dict[str, Any]
"""Config fields by dotted name, such as `train.steps`."""

_PRESETS = Path(__file__).parent / "presets"


def preset_settings(name: str) -> Settings:
    names = sorted(path.stem for path in _PRESETS.glob("*.toml"))
    if name not in names:
        raise EdwardError(f"there is no preset {name!r}.\n{did_you_mean(name, names)}")
    return file_settings(_PRESETS / f"{name}.toml")


def file_settings(path: Path) -> Settings:
    try:
        text, _ = webencodings.decode(read_small_file(path), "utf-8", "strict")
        settings = _flatten(tomllib.loads(text))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EdwardError(
            f"line {line:,} of {path} is not UTF-8.\nSave it as UTF-8, which TOML prescribes."
        ) from error
    except (ValueError, RecursionError) as error:
        raise EdwardError(f"{path} is not valid TOML: {error}.\nCorrect it there.") from error
    _check_keys(settings, f" in {path}")
    return settings


def settings_of(config: Config) -> Settings:
    return _flatten(msgspec.to_builtins(config))


def build_config(settings: Settings) -> Config:
    _check_keys(settings)
    tables: dict[str, Settings] = {}
    defaults = settings_of(Config())
    for key, value in settings.items():
        if value == math.inf:  # JSON could not store it.
            raise EdwardError(f"bad config at {key} = inf.\nGive a large number instead.")
        table, field = key.split(".")
        kind = get_type_hints(get_type_hints(Config)[table])[field]
        if get_origin(kind) is Literal and value not in get_args(kind):
            raise EdwardError(
                f"bad config at {key} = {value!r}.\nChoose from {', '.join(get_args(kind))}."
            )
        is_lone_item = isinstance(defaults[key], tuple) and isinstance(value, int)
        tables.setdefault(table, {})[field] = [value] if is_lone_item else value
    try:
        config = msgspec.convert(tables, Config)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).removesuffix("`").partition(" - at `$.")
        cause = cause if where else str(error)
        given = f" = {settings[where]!r}" if where in settings else ""
        raise EdwardError(
            f"bad config{where and ' at '}{where}{given}: {cause}.\n"
            "Correct it in the config file or in `settings`."
        ) from error
    experts, active = config.model.experts, config.train.active_experts
    if not 0 < experts < active:
        return config
    if "train.active_experts" not in settings:
        return build_config(settings | {"train.active_experts": experts})
    raise EdwardError(
        f"train.active_experts is {active:g}, but model.experts is only {experts}.\n"
        f"Choose 1 to {experts}."
    )


def _check_keys(settings: Settings, where: str = "") -> None:
    known = settings_of(Config())
    for key in settings:
        if key not in known:
            raise EdwardError(f"unknown config key {key!r}{where}.\n{did_you_mean(key, known)}")


def _flatten(tables: Mapping[str, Any]) -> Settings:
    settings: Settings = {}
    for name, table in tables.items():
        if isinstance(table, Mapping):
            settings |= {f"{name}.{field}": value for field, value in table.items()}
        else:
            settings[name] = table
    return settings

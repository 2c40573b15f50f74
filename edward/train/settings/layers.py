"""Building a run's config from layers: a preset, then a file, then single overrides."""

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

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
        settings = _flatten(tomllib.loads(read_small_file(path).decode("utf-8-sig")))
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
        is_lone_item = isinstance(defaults[key], tuple) and isinstance(value, int)
        tables.setdefault(table, {})[field] = [value] if is_lone_item else value
    try:
        return msgspec.convert(tables, Config)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).replace("`", "").partition(" - at $.")
        given = f" = {settings[where]!r}" if where in settings else ""
        raise EdwardError(
            f"bad config{where and ' at '}{where}{given}: {cause}.\n"
            "Correct it in the config file or with --set."
        ) from error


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

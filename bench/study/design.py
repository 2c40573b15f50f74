"""What the study trains, and how it runs each finished model."""

import hashlib
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import fields

from edward.model.config import Positive
from edward.train.settings.layers import Settings, build_config, preset_settings
from edward_runtime.bundle.documents import read_small_file
from edward_runtime.errors import EdwardError

STUDY = Path(__file__).parent / "study.toml"
WIDTH = STUDY.with_name("width.toml")
Split = Literal["test", "valid"]

_COOLDOWN_SHARE = 0.4


class Trial(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One way to run a finished model."""

    width: Positive
    layers: Positive | None = None
    """Of the decoder."""
    cap: Positive | None = None
    """The most routed experts for a token."""
    alpha: Literal["none", "token", "auto"] = "none"
    roe: float | Literal["auto"] | None = None
    """The temperature of a Roster of Experts."""
    search: Literal["greedy", "beam", "consensus"] = "greedy"

    @property
    def name(self) -> str:
        given = [field for field in fields(self) if getattr(self, field.name) != field.default]
        return ",".join(f"{field.name}={getattr(self, field.name)}" for field in given)


class Model(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    label: str
    core: bool = False
    seeds: Positive = 1
    corpus: str = "multi30k"
    preset: str = "paper"
    set: Settings = {}
    """Over the preset and the shared settings."""
    trials: tuple[Trial, ...] = ()
    """Beside each trained width and depth."""


@dataclass(frozen=True)
class Run:
    model: str
    seed: int
    corpora: tuple[str, ...]
    settings: Settings
    trials: tuple[Trial, ...]

    @property
    def name(self) -> str:
        """It changes with the settings, so that a changed design never meets an old run."""
        digest = hashlib.sha256(msgspec.json.encode([self.corpora, self.settings], order="sorted"))
        return f"{self.model}-{self.seed}-{digest.hexdigest()[:6]}"


class Design(Struct, frozen=True, forbid_unknown_fields=True):
    steps: Positive
    corpora: dict[str, tuple[str, ...]]
    shared: Settings
    models: dict[str, Model]

    def __post_init__(self) -> None:
        if unknown := {model.corpus for model in self.models.values()} - set(self.corpora):
            raise ValueError(f"[corpora] lacks {min(unknown)}")

    def runs(self, everything: bool, only: Sequence[str] = ()) -> list[Run]:
        """The core comes first, then the other first seeds, so that any beginning is of use."""
        names = only or [name for name, model in self.models.items() if everything or model.core]
        runs = [
            self.run(name, seed + 1)
            for name in dict.fromkeys(names)
            for seed in range(self.models[name].seeds if everything else 1)
        ]
        return sorted(runs, key=lambda run: (run.seed, not self.models[run.model].core))

    def run(self, name: str, seed: int = 1) -> Run:
        model, cooldown = self.models[name], round(_COOLDOWN_SHARE * self.steps)
        settings = preset_settings(model.preset) | self.shared | model.set
        settings |= {"train.seed": seed, "train.steps": self.steps}
        settings |= {
            "train.cooldown_start": self.steps - cooldown,
            "train.cooldown_steps": cooldown,
        }
        config = build_config(settings)
        trained = [
            Trial(width=width, layers=layers)
            for layers in (None, *config.model.depths)
            for width in config.model.widths
        ]
        return Run(name, seed, self.corpora[model.corpus], settings, (*trained, *model.trials))


def read_design(path: Path = STUDY) -> Design:
    try:
        return msgspec.convert(tomllib.loads(read_small_file(path).decode("utf-8-sig")), Design)
    except (ValueError, RecursionError) as error:
        raise EdwardError(f"{path} is no study design: {error}.\nModel it on {STUDY}.") from error

"""What can be turned on a finished model, beside its width. None of it needs training."""

from dataclasses import dataclass, replace
from typing import Literal

from edward.model.config import ModelConfig
from edward_runtime.errors import EdwardError
from edward_runtime.search.roster import DEFAULT_TEMPERATURE, Roster, Temperature

Alpha = float | Literal["none", "token", "auto"]

MAX_ALPHA = 4


@dataclass(frozen=True, kw_only=True)
class Dials:
    """A dial left at None stays as the checkpoint was trained, or as the bundle was exported."""

    decoder_layers: int | None = None
    """Run only the first layers, up to an exit that was trained."""
    max_experts: int | None = None
    """Most routed experts for a token."""
    alpha: Alpha | None = None
    """The factor on the routed experts' sum; with "token", each token's own."""
    roe: int | None = None
    """Routings of each token, whose predictions are averaged."""
    roe_temperature: Temperature | Literal["auto"] | None = None
    seed: int | None = None
    """Of the roster's noise, and of samples."""
    untrained_width: bool = False
    """Allow a width below the narrowest trained one, to see it fail. No export does."""

    def __post_init__(self) -> None:
        for name in ("decoder_layers", "max_experts"):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int) and count > 0):
                raise EdwardError(f"{name} cannot be {count!r}.\nGive a whole number above zero.")
        is_factor = isinstance(self.alpha, int | float) and 0 < self.alpha <= MAX_ALPHA
        if not is_factor and self.alpha not in (None, "none", "token", "auto"):
            raise EdwardError(
                f"alpha cannot be {self.alpha!r}.\n"
                f"Choose none, token, auto, or a number above 0 and up to {MAX_ALPHA}."
            )
        if isinstance(self.roe_temperature, list):  # As JSON gives it; a tuple can be hashed.
            object.__setattr__(self, "roe_temperature", tuple(self.roe_temperature))
        self._roster()  # It refuses its own bad values.

    def check(self, config: ModelConfig) -> None:
        """Refuse what a model of this shape cannot do."""
        depth = config.check_depth(self.decoder_layers)
        if not config.experts and (self.changes_gates or (self.roe or 1) > 1):
            raise EdwardError(
                "this model is dense: it has no routed experts to cap, correct or vary.\n"
                "Leave out `max_experts`, `alpha` and `roe`."
            )
        self.check_roster(depth)

    def check_roster(self, decoder_layers: int) -> None:
        if self.roe is None and self.roe_temperature is not None:
            raise EdwardError("a temperature does nothing without a roster.\nAdd `roe=N`.")
        self._roster().temperatures(decoder_layers)

    def idle(self, config: ModelConfig) -> str | None:
        """Why a dial that was turned changes nothing in a model of this shape, if that is so."""
        if self.max_experts and not self.cap(config):
            return (
                f"`max_experts={self.max_experts}` changes nothing: this model never runs more "
                f"than {config.most_experts} for a token."
            )
        if self.alpha == "token" and not self.max_experts:
            return "`alpha='token'` changes nothing without `max_experts`."
        return None

    @property
    def has_auto(self) -> bool:
        return "auto" in (self.alpha, self.roe_temperature)

    @property
    def changes_gates(self) -> bool:
        return self.max_experts is not None or self.alpha not in (None, "none")

    @property
    def uncapped(self) -> "Dials":
        return replace(self, max_experts=None, alpha=None)

    def cap(self, config: ModelConfig) -> int | None:
        """`max_experts`, if the model could ever exceed it."""
        is_reached = self.max_experts and self.max_experts < config.most_experts
        return self.max_experts if is_reached else None

    @property
    def factor(self) -> float:
        """The α that all tokens share."""
        assert self.alpha != "auto", "it is tuned before a model runs"
        return 1.0 if self.alpha is None or isinstance(self.alpha, str) else self.alpha

    def roster(self) -> Roster:
        assert self.roe_temperature != "auto", "it is tuned before a model runs"
        return self._roster()

    def over(self, stored: Roster) -> "Dials":
        """With a bundle's own roster for what these leave open."""
        given = self.roe_temperature
        return replace(
            self,
            roe=self.roe or stored.routings,
            roe_temperature=stored.temperature if given is None else given,
            seed=stored.seed if self.seed is None else self.seed,
        )

    def _roster(self) -> Roster:
        given = self.roe_temperature
        temperature = DEFAULT_TEMPERATURE if given is None or given == "auto" else given
        return Roster(1 if self.roe is None else self.roe, temperature, self.seed or 0)


AS_TRAINED = Dials()

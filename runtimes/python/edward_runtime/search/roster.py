"""Roster of Experts, on the host's side: its settings, and the noise that varies the routing."""

from typing import Literal

import numpy as np
from msgspec import Struct

from edward_runtime.errors import EdwardError
from edward_runtime.search import random_numbers
from edward_runtime.search.backend import Floats

Noise = Literal["gumbel", "logistic"]
"""For a top-k router, and for a threshold router."""
Temperature = float | tuple[float, ...]

MAX_ROUTINGS = 64
MAX_TEMPERATURE = 10
DEFAULT_TEMPERATURE = 0.1


class Roster(Struct, frozen=True):
    """Route each token in several ways at once, and average what they predict."""

    routings: int = 1
    """The first is the model's own, so 1 turns the roster off."""
    temperature: Temperature = DEFAULT_TEMPERATURE
    """The scale of the noise: one for all decoder layers, or one for each."""
    seed: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.routings, int) and 1 <= self.routings <= MAX_ROUTINGS):
            raise EdwardError(
                f"a roster of {self.routings!r} routings is out of range.\n"
                f"Choose 1 to {MAX_ROUTINGS}."
            )
        for one in np.ravel(np.array(self.temperature, dtype=object)):
            if not (isinstance(one, int | float) and 0 <= one <= MAX_TEMPERATURE):
                raise EdwardError(
                    f"a roster's temperature cannot be {one!r}.\n"
                    f"Choose 0 to {MAX_TEMPERATURE}; the useful ones end near 0.5."
                )
        random_numbers.check_seed(self.seed)

    def temperatures(self, layers: int) -> tuple[float, ...]:
        given = tuple(map(float, np.ravel(self.temperature)))
        if len(given) not in (1, layers):
            raise EdwardError(
                f"{len(given)} temperatures do not fit {layers} decoder layers.\n"
                "Give one for all of them, or one for each."
            )
        return given * (layers // len(given))

    def noise(self, kind: Noise, positions: int, layers: int, experts: int) -> Floats:
        """What to add to the routers' logits, as [position, decoder layer, routing, expert]."""
        draw = random_numbers.gumbel if kind == "gumbel" else random_numbers.logistic
        counters = np.ogrid[:positions, :layers, : self.routings, :experts]
        noise_plne = draw(self.seed, *counters) * np.reshape(self.temperatures(layers), (-1, 1, 1))
        noise_plne[:, :, 0] = 0
        return noise_plne.astype(np.float32)

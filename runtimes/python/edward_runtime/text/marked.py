"""A bare text, with the stretches that its markup covered."""

from collections.abc import Sequence
from typing import NamedTuple

from edward_runtime.text.line import Range


class Marked(NamedTuple):
    """Ranges are nested or apart, the outer ones first. An empty one is a place between words."""

    text: str
    ranges: Sequence[Range] = ()

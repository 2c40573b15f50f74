"""The account of a corpus's rows that give nothing to train on."""

from collections import Counter

from edward.data.read.formats.record import Pair


class Dropped(Counter[str]):
    """Counts by reason. A subclass may also keep the rows."""

    def add(self, reason: str, pair: Pair) -> None:
        """A side that the row lacks is empty."""
        self[reason] += 1

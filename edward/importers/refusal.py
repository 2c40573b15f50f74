"""Saying why a model cannot be imported."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from edward_runtime.errors import EdwardError


class Refusal(Exception):
    """Raised where the model's name is not at hand. `refusing` adds it."""

    def __init__(self, cause: str, way_out: str) -> None:
        super().__init__(f"{cause}.\n{way_out}.")


def refuse_if(faults: Mapping[str, bool], way_out: str) -> None:
    """Report at once all of the causes that hold."""
    if found := [cause for cause, holds in faults.items() if holds]:
        raise Refusal("; ".join(found), way_out)


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """Also for what goes wrong when weights are not the ones that their config describes."""
    try:
        try:
            yield
        except KeyError as error:
            raise Refusal(f"it has no weight {error}", "Give a whole encoder-decoder") from error
        except (ValueError, IndexError, RuntimeError, ZeroDivisionError) as error:
            cause = str(error).rstrip(".")
            raise Refusal(cause, "Check that its config and weights belong together") from error
    except Refusal as error:
        raise EdwardError(f"{name} cannot be imported: {error}") from error

"""Finding all that is missing, so that a user need not learn of it one run at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from edward_runtime.errors import EdwardError


@dataclass
class Needs:
    missing: list[str] = field(default_factory=list)

    @contextmanager
    def noted(self) -> Iterator[None]:
        """An error ends only this block."""
        try:
            yield
        except EdwardError as error:
            self.missing.append(str(error))

    def require(self, purpose: str, other_ways: str = "") -> None:
        match list(dict.fromkeys(self.missing)):
            case []:
                return
            case [message]:
                pass
            case several:
                items = ("- " + each.replace("\n", "\n  ") for each in several)
                message = "\n".join([f"{purpose} needs {len(several)} things first:", *items])
        raise EdwardError(f"{message}\n{other_ways}".strip())

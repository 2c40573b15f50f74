"""The processes that torchrun starts for one run, and how they stay of one mind.

All of them run the same loop, and the first, the leader, also speaks and writes. What they tell
each other here goes through the CPU, so that no accelerator spins or times out while one waits.
"""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch.distributed as dist

from edward_runtime.errors import EdwardError

T = TypeVar("T")

_LAUNCHER_SETS = ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
# The others wait while the leader's teachers translate. A process that dies is noticed at once.
_PATIENCE = timedelta(days=7)
_PEER_IS_GONE = ("closed by peer", "reset by peer", "Broken pipe")  # Gloo has no class for it.
_runs = itertools.count()


class ReportedElsewhere(EdwardError):
    """The run has ended early, and another of its processes says why."""


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1
    launched: bool = False
    """By torchrun, even if alone."""

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def launcher(self) -> str:
        """How to start as many again. Where several machines meet, only the user knows."""
        here = int(os.environ.get("LOCAL_WORLD_SIZE", self.count))
        machines = "" if here == self.count else " --nnodes … --rdzv-endpoint …"
        return f"torchrun --nproc-per-node {here}{machines}"

    def rounded_up(self, number: int) -> int:
        """So that each process gets as many."""
        return number + -number % self.count

    def own(self, items: Sequence[T]) -> Sequence[T]:
        """This process's part of what all of them have."""
        return items[self.rank :: self.count]

    def gather(self, value: T) -> list[T]:
        """Each one's `value`, by rank. It waits for all."""
        values: list[Any] = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(values, value)
        return values

    def once(self, work: Callable[[], T]) -> T:
        """The leader does `work`, and all get its result."""
        result: Any = work() if self.leads else None
        return self.gather(result)[0]


def launched_rank() -> int | None:
    """None unless torchrun, or another launcher that follows its convention, started this."""
    return int(os.environ["RANK"]) if all(name in os.environ for name in _LAUNCHER_SETS) else None


@contextmanager
def joined() -> Iterator[Processes]:
    """If the block fails, only the first process in which it does raises the cause."""
    if launched_rank() is None:
        yield Processes()
        return
    store, rank, count = next(dist.rendezvous("env://"))  # type: ignore[attr-defined]
    # The launcher's store outlives a run, and a restart.
    restart = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    store = dist.PrefixStore(f"edward/{restart}/{next(_runs)}", store)  # type: ignore[attr-defined]
    dist.init_process_group("gloo", store=store, rank=rank, world_size=count, timeout=_PATIENCE)
    try:
        yield Processes(rank, count, launched=True)
    except BaseException as error:
        if not _is_first_to_fail(store):
            raise ReportedElsewhere("another process of this run has stopped it.") from error
        if isinstance(error, RuntimeError) and any(sign in str(error) for sign in _PEER_IS_GONE):
            raise EdwardError(
                "another process of this run is gone, perhaps killed for lack of memory.\n"
                "What was saved is intact: go on from it with `resume`."
            ) from error
        raise
    dist.destroy_process_group()


def _is_first_to_fail(store: Any) -> bool:
    with suppress(dist.DistError):
        return store.add("failures", 1) == 1
    return True  # Without the store, it is better said twice than never.

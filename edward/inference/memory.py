"""Explaining that memory ran out."""

from collections.abc import Iterator
from contextlib import contextmanager

from edward_runtime.errors import EdwardError

# Each of PyTorch's allocators raises a RuntimeError in words of its own.
_SIGNS = ("out of memory", "can't allocate memory", "not enough memory")


@contextmanager
def explain_out_of_memory(way_out: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in _SIGNS):
            raise
        raise EdwardError(f"out of memory.\n{way_out}") from error

"""Where a model came from. It ships with every bundle, so it holds no folder and no text."""

from collections.abc import Iterator, Sequence

from msgspec import Struct


class Source(Struct, frozen=True):
    name: str
    size: int
    """A model's parameters, or a corpus's rows."""
    sha256: str


class Generation(Struct, frozen=True, kw_only=True):
    """What went into one training run."""

    parent: Source | None = None
    teachers: tuple[Source, ...] = ()
    corpora: tuple[Source, ...] = ()
    rehearsed: tuple[Source, ...] = ()


def describe_lineage(lineage: Sequence[Generation]) -> Iterator[str]:
    """A sentence for each run, the oldest first."""
    for run in lineage:
        parts = [
            f"{role} {', '.join(_described(source, unit) for source in sources)}"
            for role, unit, sources in (
                ("from", "parameters", [run.parent] if run.parent else []),
                ("on", "rows", run.corpora),
                ("with the teaching of", "parameters", run.teachers),
                ("while rehearsing", "rows", run.rehearsed),
            )
            if sources
        ]
        yield f"{'Fine-tuned' if run.parent else 'Trained'} {' '.join(parts)}."


def _described(source: Source, unit: str) -> str:
    return f"{source.name} ({source.size:,} {unit}, SHA-256 {source.sha256})"

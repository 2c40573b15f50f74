"""A new model's record of where it came from, and what its parent's record says to rehearse."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from edward.store.checkpoint import Checkpoint, Description
from edward.store.lineage import Generation, Source
from edward.train.run_folder import read_state
from edward.train.teacher import Teacher
from edward.train.texts import Place, identity
from edward_runtime.errors import EdwardError

_FURTHER_TERMS = ", and the terms of the data that it was fine-tuned on"


def descended(base: Description, run: Generation, teachers: Sequence[Teacher]) -> Description:
    """`base` is the parent's, whose licence does not cover the new data."""
    licence = base.licence and base.licence.removesuffix(_FURTHER_TERMS) + _FURTHER_TERMS
    credits = [*base.credits, *(line for teacher in teachers for line in teacher.credits())]
    lineage = (*base.lineage, run)
    return replace(base, licence=licence, credits=tuple(dict.fromkeys(credits)), lineage=lineage)


def has_all_data_of(parent: Checkpoint, corpora: Sequence[Source]) -> bool:
    """Whether the parent learned from nothing but these, so that there is nothing to forget."""
    lineage, hashes = parent.description.lineage, {corpus.sha256 for corpus in corpora}
    if not lineage or lineage[0].parent or any(run.teachers for run in lineage):
        return False
    return all(corpus.sha256 in hashes for run in lineage for corpus in run.corpora)


def texts_left_of(parent: Checkpoint) -> Iterator[Place]:
    """Where those texts of the parent's last run are that have neither moved nor changed."""
    try:
        state = read_state(parent.path)
    except EdwardError:
        return
    for run in parent.description.lineage[-1:]:
        recorded = {source.sha256 for source in (*run.corpora, *run.rehearsed)}
        corpora = (Place(one, state.layout, state.directions) for one in state.corpora)
        for place in (*corpora, *state.rehearsed):
            with suppress(EdwardError, OSError):
                if identity(place.open(), parent.directions).sha256 in recorded:
                    yield place

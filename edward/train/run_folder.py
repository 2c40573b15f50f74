"""A checkpoint while it is being trained: its log, and the state that a resume needs."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import msgspec
from msgspec.structs import replace
from safetensors import safe_open
from torch import Tensor

from edward.data.prepare.batches import Cursor
from edward.data.prepare.overlap import TRAINED_PAIRS_FILE, TrainedPairs
from edward.data.prepare.rules import FIRST_RULES
from edward.data.read.corpus import Layout, SamplePair
from edward.store.atomic import partial_name, staged, staged_file
from edward.store.checkpoint import (
    SAMPLE_FILE,
    SEGMENTER_FILES,
    SHORTLIST_FILE,
    SOURCE_VOCABULARY_FILE,
    VOCABULARY_FILE,
    Description,
    read_description,
    reading,
    write_checkpoint,
    write_tensors,
)
from edward.store.locations import CONFIG_FILE, WEIGHTS_FILE
from edward.train.learner import Update
from edward.train.novelty import Extension
from edward.train.settings.config import Config
from edward.train.strategies.processes import Processes
from edward.train.texts import Place
from edward_runtime.errors import EdwardError
from edward_runtime.search.shortlist import Lexicon
from edward_runtime.text.vocabulary import Vocabulary

STATE_FILE = "resume.safetensors"
LOG_FILE = "log.jsonl"


class Score(msgspec.Struct, frozen=True):
    direction: str
    width: int
    bleu: float


class Validation(msgspec.Struct, frozen=True):
    step: int
    scores: tuple[Score, ...]
    retained: tuple[Score, ...] = ()
    """On the parent's sample."""

    @property
    def bleu(self) -> float:
        return mean_bleu(self.scores)


def mean_bleu(scores: Sequence[Score]) -> float:
    return fmean(score.bleu for score in scores)


class RunState(msgspec.Struct, kw_only=True):
    """All of a run's state that is not a tensor."""

    config: Config
    corpora: tuple[str, ...]
    directions: tuple[str, ...]
    fingerprint: str
    init_sha256: str | None = None
    layout: Layout | None = None
    teachers: tuple[str, ...] = ()
    weights: tuple[float, ...] = ()
    rehearsed_model: str | None = None
    """Where the parent is, if the run rehearses."""
    rehearsed: tuple[Place, ...] = ()
    extensions: tuple[Extension, ...] = ()
    parent_sample: tuple[SamplePair, ...] = ()
    step: int = 0
    cursor: Cursor = Cursor()
    tokens: int = 0
    seconds: float = 0.0
    """Spent on updates."""
    recent: list[tuple[Update, float]] = []
    """The updates that the log averages over, each with its seconds."""
    validated_step: int = 0
    first: Validation | None = None
    """That of step 0."""
    best: Validation | None = None
    log_bytes: int = 0


def own_files(folder: Path) -> Set[str]:
    try:
        description = read_description(folder)
    except EdwardError:
        return set()
    names = {CONFIG_FILE, WEIGHTS_FILE, VOCABULARY_FILE, SAMPLE_FILE, STATE_FILE, LOG_FILE}
    names |= {SHORTLIST_FILE, SOURCE_VOCABULARY_FILE, TRAINED_PAIRS_FILE}
    names.update(SEGMENTER_FILES if description.segmenters else ())
    return names | set(map(partial_name, names))


def read_state(folder: Path) -> RunState:
    if not (folder / STATE_FILE).exists():
        raise EdwardError(
            f"{folder} has no {STATE_FILE}, so it cannot be resumed.\n"
            f"Train on from its weights with `init={str(folder)!r}` and another `out`."
        )
    with reading(folder / STATE_FILE) as path, safe_open(path, "pt") as file:
        stored = (file.metadata() or {}).get("state", "")
        state = msgspec.json.decode(stored, type=RunState)
    if "clean" not in msgspec.json.decode(stored)["config"]:
        # A run from before these settings goes on with the pairs and the loss that it had.
        train = replace(state.config.train, references=False, rehearsal=0.0)
        state.config = replace(state.config, train=train, clean=FIRST_RULES)
    return state


def read_state_tensors(folder: Path) -> dict[str, Tensor]:
    with reading(folder / STATE_FILE) as path, safe_open(path, "pt") as file:
        return {name: file.get_tensor(name).clone() for name in list(file.keys())}


@dataclass
class RunFolder:
    """Appears, whole, at the first save. After that each file is replaced in one step."""

    path: Path
    description: Description
    vocabulary: Vocabulary
    sample: Sequence[SamplePair]
    lexicons: Sequence[Lexicon]
    trained: TrainedPairs
    exists: bool
    processes: Processes
    """Only their leader writes."""
    _unwritten: bytearray = field(default_factory=bytearray)

    def log(self, **record: object) -> None:
        if not self.processes.leads:
            return
        self._unwritten += msgspec.json.encode(record) + b"\n"
        if self.exists:
            self._write_log(self.path)

    def reopen(self, state: RunState) -> None:
        """Forget what was logged after `state`, and record what will be trained on from there."""
        if self.processes.leads:
            with (self.path / LOG_FILE).open("ab") as log:
                log.truncate(min(state.log_bytes, log.tell()))
            with staged_file(self.path / TRAINED_PAIRS_FILE) as file:
                file.write_bytes(self.trained.serialized())

    def save(
        self, state: RunState, tensors: Mapping[str, Tensor], weights: Mapping[str, Tensor] | None
    ) -> None:
        """Without `weights`, the checkpoint keeps those that it has."""
        self.processes.once(lambda: self._save(state, tensors, weights))
        self.exists = True

    def _save(
        self, state: RunState, tensors: Mapping[str, Tensor], weights: Mapping[str, Tensor] | None
    ) -> None:
        if self.exists:
            # Both are written before either takes its place, and the weights take theirs first:
            # a kill in between leaves a state that will make and validate them again.
            with staged_file(self.path / STATE_FILE) as state_file:
                self._write_state(self.path, state_file, state, tensors)
                if weights:
                    with staged_file(self.path / WEIGHTS_FILE) as weights_file:
                        write_tensors(weights_file, weights)
            return
        assert weights
        with staged(self.path, "checkpoint", own_files) as folder:
            write_checkpoint(
                folder, self.description, weights, self.vocabulary, self.sample, self.lexicons
            )
            (folder / TRAINED_PAIRS_FILE).write_bytes(self.trained.serialized())
            self._write_state(folder, folder / STATE_FILE, state, tensors)

    def _write_state(
        self, folder: Path, file: Path, state: RunState, tensors: Mapping[str, Tensor]
    ) -> None:
        state.log_bytes = self._write_log(folder)
        write_tensors(file, tensors, {"state": msgspec.json.encode(state).decode()})

    def _write_log(self, folder: Path) -> int:
        with (folder / LOG_FILE).open("ab") as log:
            log.write(self._unwritten)
            self._unwritten.clear()
            return log.tell()

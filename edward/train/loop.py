"""The training loop: update, log, validate, save."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from statistics import fmean
from time import monotonic

from edward.data.prepare.batches import Batch, BatchStream, Shard, pair_batches
from edward.data.read.corpus import SamplePair
from edward.evaluate.metrics import bleu
from edward.inference.reference import reference_translator
from edward.model.transformer import Transformer
from edward.progress import Progress
from edward.signals import on_stop_signals
from edward.store.checkpoint import with_weights
from edward.train.learner import Learner, NonFiniteLoss, Update, learning_rate
from edward.train.observations import LayerUse, layer_use, thresholds
from edward.train.run_folder import (
    RunFolder,
    RunState,
    Score,
    Validation,
    mean_bleu,
    read_state_tensors,
)
from edward.train.strategies.processes import Processes
from edward_runtime.errors import EdwardError

_TERMS = ("cross_entropy", "divergence", "routing", "rehearsal")
_NOTABLE_LOSS = 2.0  # BLEU; a sample of a few hundred pairs moves by less than that by chance.


class _Interrupted(Exception):
    """A signal stopped the run, after it had saved."""


@dataclass
class Loop:
    learner: Learner
    stream: BatchStream
    folder: RunFolder
    state: RunState
    progress: Progress
    processes: Processes
    _probe: Batch | None = None
    """Weights are tried on it before they are saved."""
    _saved_step: int = 0
    _stop: threading.Event = field(default_factory=threading.Event)

    def restore(self) -> None:
        self.learner.restore(read_state_tensors(self.folder.path))
        self.folder.reopen(self.state)
        self._saved_step = self.state.step

    def run(self, steps: float, seconds: float) -> Validation:
        """Train until either budget is spent, and return the validation of the weights kept."""
        start = monotonic()
        try:
            with on_stop_signals(lambda *_: self._stop.set()):  # To end between two updates.
                self._train(steps, seconds)
                self._validate_and_save()
        except _Interrupted:
            command = self._resume_command((start + seconds - monotonic()) / 60)
            message = f"Saved step {self.state.step:,}. Go on with: {command}"
            raise KeyboardInterrupt(message) from None
        except NonFiniteLoss as error:
            kept = f"{self.folder.path} keeps the last good state, of step {self._saved_step:,}"
            raise EdwardError(
                f"the loss is not finite after step {self.state.step:,}; "
                f"{kept if self.folder.exists else 'nothing was written'}.\n"
                "Train again with a lower train.learning_rate or more train.warmup_steps."
            ) from error
        first, best = self.state.first, self.state.best
        assert best is not None
        if best.step == 0:
            self.progress.note(
                "No step scored as well as the weights that the run began with, so it keeps those. "
                "Try more pairs, more steps or a lower train.learning_rate."
            )
        old = first.retained if first else ()
        if old and (lost := mean_bleu(old) - mean_bleu(best.retained)) > _NOTABLE_LOSS:
            self.progress.note(
                f"Warning: the model has lost {lost:.1f} BLEU on its parent's sample. To keep "
                "more, raise train.rehearsal, or give text of the old kind with `rehearse`."
            )
        return best

    def _resume_command(self, minutes: float) -> str:
        options = f"resume=True, out={str(self.folder.path)!r}"
        if self.learner.strategy.device.type == "xla":
            options += ", device='xla'"
        if math.isfinite(minutes):
            options += f", minutes={max(0.1, minutes):.1f}"
        launcher = f"{self.processes.launcher} -m " if self.processes.launched else ""
        return f"{launcher}`train({options})`"

    def _train(self, steps: float, seconds: float) -> None:
        state, config = self.state, self.state.config.train
        size = self.processes.rounded_up(config.accumulate)
        shards = self.stream.shards(state.cursor, size, self.processes.own(range(size)))
        first, start = state.step, monotonic()
        if state.step % config.validate_every == 0:  # Step 0, or one that a signal cut short.
            self._validate_and_save()
        done = 0.0 if state.step < steps else 1.0
        while done < 1:
            self._advance(shards, self._stretch(steps))
            spent = max(self.processes.gather(monotonic() - start))
            done = max((state.step - first) / (steps - first), spent / seconds)
            self._status(self._summary(), done)
            self._stop_if_asked()
            if state.step % config.checkpoint_every == 0 or not self.folder.exists:
                self._save()
            if state.step % config.validate_every == 0:
                self._validate_and_save()

    def _stretch(self, last: float) -> int:
        """How many updates can run before one's result is needed."""
        step, config = self.state.step, self.state.config.train
        most = self.learner.strategy.run_ahead if self.folder.exists else 1
        intervals = (config.log_every, config.checkpoint_every, config.validate_every)
        return int(min(most, last - step, *(every - step % every for every in intervals)))

    def _advance(self, shards: Iterator[Shard], count: int) -> None:
        began, pending = monotonic(), []
        for ahead, shard in zip(range(1, count + 1), shards, strict=False):
            pending.append(self.learner.update(self.state.step + ahead, shard))
        updates = [update.wait() for update in pending]
        seconds = (monotonic() - began) / count
        self._probe = self._probe or next(iter(shard.batches.values()))
        self.state.cursor = shard.cursor
        for update in updates:
            self._record(update, seconds)

    def _record(self, update: Update, seconds: float) -> None:
        state, config = self.state, self.state.config.train
        state.recent = [*state.recent, (update, seconds)][-config.log_every :]
        state.step += 1
        state.tokens += update.tokens
        state.seconds += seconds
        if state.step % config.log_every == 0:
            self.folder.log(
                event="train",
                step=state.step,
                loss=self.recent_mean("loss"),
                learning_rate=learning_rate(state.step, config),
                active_experts=self.recent_mean("active_experts"),
                tokens=state.tokens,
                tokens_per_second=self._recent_speed(),
                **{term: self.recent_mean(term) for term in _TERMS},
                thresholds=thresholds(self.learner.model, self.folder.description.directions),
            )

    def recent_mean(self, figure: str) -> float:
        """Of a field of `Update`, for a target token."""
        known = [u for u, _ in self.state.recent if getattr(u, figure) is not None]
        return fmean([getattr(u, figure) for u in known], [u.tokens for u in known])

    def _recent_speed(self) -> float:
        updates, seconds = zip(*self.state.recent, strict=True)
        return sum(update.tokens for update in updates) / sum(seconds)

    def _status(self, message: str, done: float | None = None) -> None:
        with suppress(OSError):  # A terminal that has hung up must not cost the unsaved steps.
            self.progress.status(message, done)

    def _summary(self) -> str:
        loss, active = self.recent_mean("loss"), self.recent_mean("active_experts")
        speed = self._recent_speed()
        experts = f"  {active:.2f} active experts" if active else ""
        return f"step {self.state.step:,}  loss {loss:.3f}  {speed:,.0f} tokens/s{experts}"

    def _validate_and_save(self) -> None:
        state = self.state
        if state.validated_step == state.step:
            return
        validation = self._validate()
        is_best = state.best is None or validation.bleu >= state.best.bleu
        state.validated_step, state.best = state.step, validation if is_best else state.best
        state.first = state.first if state.step else validation
        self._save(keep_weights=is_best)

    def _validate(self) -> Validation:
        model, state = self._averaged(), self.state
        scores = self._scores(model, self.folder.sample, state.directions)
        known = dict.fromkeys(pair.direction for pair in state.parent_sample)
        retained = self._scores(model, state.parent_sample, list(known))
        validation = Validation(state.step, scores, retained)
        self.folder.log(
            event="valid",
            step=state.step,
            bleu=validation.bleu,
            valid=scores,
            retained=retained,
            expert_use=self.processes.once(lambda: self._expert_use(model)),
        )
        old = f", and {mean_bleu(retained):.1f} on the parent's sample" if retained else ""
        with suppress(OSError):
            self.progress.note(f"Step {state.step:,}: validation BLEU {validation.bleu:.1f}{old}.")
        return validation

    def _scores(
        self, model: Transformer, sample: Sequence[SamplePair], directions: Sequence[str]
    ) -> tuple[Score, ...]:
        tasks, scores = list(product(model.config.widths, directions)), []
        for start in range(0, len(tasks), self.processes.count):  # One for each process at a time.
            self._stop_if_asked()
            own = self.processes.own(tasks[start : start + self.processes.count])
            for scored in self.processes.gather([self._score(model, sample, *t) for t in own]):
                scores += scored
        return tuple(scores)

    def _averaged(self) -> Transformer:
        """A search changes its shapes at every token, so for XLA it runs on the CPU."""
        average = self.learner.average
        if self.learner.strategy.device.type != "xla":
            return average
        weights = {name: weight.cpu() for name, weight in average.state_dict().items()}
        return with_weights(self.folder.description, weights)

    def _score(
        self, model: Transformer, sample: Sequence[SamplePair], width: int, direction: str
    ) -> Score:
        folder = self.folder
        self._status(f"step {self.state.step:,}  validating {direction} at {width}")
        known = folder.description.directions
        translator = reference_translator(model, folder.vocabulary, known, width, raw=True)
        pairs = [pair for pair in sample if pair.direction == direction]
        outputs = translator.translate_batch([pair.source for pair in pairs], direction)
        return Score(direction, width, bleu(outputs, [pair.target for pair in pairs], direction))

    def _expert_use(self, model: Transformer) -> list[LayerUse]:
        folder, config = self.folder, model.config
        pairs = [pair for pair in folder.sample if pair.direction in self.state.directions]
        known = folder.description.directions
        batches = list(pair_batches(pairs, folder.vocabulary, known, config.max_length))
        return [use for width in config.widths for use in layer_use(model, batches, width)]

    def _save(self, keep_weights: bool = False) -> None:
        # The update that ruins the weights still has a finite loss; only the next one shows it.
        if self._probe is not None:
            self.learner.check(self._probe)
        keep_weights = keep_weights or self.state.best is None
        weights = self.learner.average.state_dict() if keep_weights else None
        self.folder.save(self.state, self.learner.tensors(), weights)
        self._saved_step = self.state.step

    def _stop_if_asked(self) -> None:
        if any(self.processes.gather(self._stop.is_set())):
            self._save()
            raise _Interrupted

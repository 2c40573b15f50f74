"""The training loop: update, log, validate, save."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean
from time import monotonic

from torch import Tensor

from edward.data.batches import Batch, BatchStream
from edward.evaluate.metrics import bleu
from edward.progress import Progress
from edward.reference import reference_search
from edward.train.learner import Learner, NonFiniteLoss, Update, learning_rate, under
from edward.train.run_folder import RunFolder, RunState, Score, Validation, read_state_tensors
from edward_runtime.errors import EdwardError
from edward_runtime.translator import Translator


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, after it had saved."""


@dataclass
class Loop:
    learner: Learner
    stream: BatchStream
    folder: RunFolder
    state: RunState
    progress: Progress
    _best_weights: dict[str, Tensor] = field(default_factory=dict)
    _recent: list[tuple[Update, float]] = field(default_factory=list)
    _last_batch: Batch | None = None
    _saved_step: int = 0
    _stop: threading.Event = field(default_factory=threading.Event)

    def restore(self) -> None:
        tensors = read_state_tensors(self.folder.path)
        self.learner.restore(tensors)
        self._best_weights, self._saved_step = under("best/", tensors), self.state.step
        self.folder.rewind_log(self.state.log_bytes)

    def run(self, steps: float, seconds: float) -> Validation:
        """Train until either budget is spent, and return the validation of the weights kept."""
        try:
            with _deferred_signals(self._stop):
                self._train(steps, seconds)
                return self._finish()
        except NonFiniteLoss as error:
            kept = f"{self.folder.path} keeps the last good state, of step {self._saved_step:,}"
            raise EdwardError(
                f"the loss is not finite after step {self.state.step:,}; "
                f"{kept if self.folder.exists else 'nothing was written'}.\n"
                "Train again with a lower train.learning_rate or more train.warmup_steps."
            ) from error

    def _train(self, steps: float, seconds: float) -> None:
        state, config = self.state, self.state.config.train
        batches, first, start = self.stream.starting_at(state.cursor), state.step, monotonic()
        self._validate_if_due()
        done = 0.0 if state.step < steps else 1.0
        while done < 1:
            began = monotonic()
            taken = [next(batches) for _ in range(config.accumulate)]
            update = self.learner.update(state.step + 1, [batch for batch, _ in taken])
            self._last_batch, state.cursor = taken[-1]
            self._record(update, monotonic() - began)
            done = max((state.step - first) / (steps - first), (monotonic() - start) / seconds)
            self.progress.status(self._summary(), done)
            self._stop_if_asked()
            if state.step % config.checkpoint_every == 0 or not self.folder.exists:
                self._save()
            self._validate_if_due()

    def _record(self, update: Update, seconds: float) -> None:
        state, config = self.state, self.state.config.train
        self._recent = [*self._recent, (update, seconds)][-config.log_every :]
        state.step += 1
        state.tokens += update.tokens
        state.seconds += seconds
        loss, speed, state.active_experts = self._recent_means()
        if state.step % config.log_every == 0:
            self.folder.log(
                event="train",
                step=state.step,
                loss=loss,
                learning_rate=learning_rate(state.step, config),
                active_experts=state.active_experts,
                tokens=state.tokens,
                tokens_per_second=speed,
            )

    def _recent_means(self) -> tuple[float, float, float]:
        updates, seconds = zip(*self._recent, strict=True)
        tokens = [update.tokens for update in updates]
        loss = fmean([update.loss for update in updates], tokens)
        active = fmean([update.active_experts for update in updates], tokens)
        return loss, sum(tokens) / sum(seconds), active

    def _summary(self) -> str:
        loss, speed, active = self._recent_means()
        return (
            f"step {self.state.step:,}  loss {loss:.3f}  "
            f"{speed:,.0f} tokens/s  {active:.2f} active experts"
        )

    def _validate_if_due(self) -> None:
        state = self.state
        if state.step % state.config.train.validate_every or state.validated_step == state.step:
            return
        validation = self._validate()
        state.validated_step = state.step
        if state.best is None or validation.bleu >= state.best.bleu:
            weights = self.learner.average.state_dict()
            self._best_weights = {name: w.to("cpu", copy=True) for name, w in weights.items()}
            state.best = validation
        self._save()

    def _finish(self) -> Validation:
        # A validation off the schedule may choose the weights, but it stays out of the state:
        # a run that is extended later must equal one that never stopped here.
        best = self.state.best
        if best is None or self.state.validated_step != self.state.step:
            last = self._validate()
            if best is None or last.bleu >= best.bleu:
                self._save(self.learner.average.state_dict())
                return last
        self._save()
        return best

    def _validate(self) -> Validation:
        model, folder, scores = self.learner.average, self.folder, []
        for width in model.config.widths:
            search = reference_search(model, folder.vocabulary, width)
            translator = Translator(search, folder.description.directions)
            for direction in self.state.directions:
                self._stop_if_asked()
                self.progress.status(f"step {self.state.step:,}  validating {direction} at {width}")
                pairs = [pair for pair in folder.sample if pair.direction == direction]
                outputs = translator.translate_batch([pair.source for pair in pairs], direction)
                score = bleu(outputs, [pair.target for pair in pairs], direction)
                scores.append(Score(direction, width, score))
        validation = Validation(self.state.step, tuple(scores))
        folder.log(event="valid", step=validation.step, bleu=validation.bleu, valid=scores)
        self.progress.note(f"Step {validation.step:,}: validation BLEU {validation.bleu:.1f}.")
        return validation

    def _save(self, weights: dict[str, Tensor] | None = None) -> None:
        # The update that ruins the weights still has a finite loss; only the next one shows it.
        if self._last_batch is not None:
            self.learner.check(self._last_batch)
        best = {f"best/{name}": weight for name, weight in self._best_weights.items()}
        weights = weights or self._best_weights or self.learner.average.state_dict()
        self.folder.save(self.state, self.learner.tensors() | best, weights)
        self._saved_step = self.state.step

    def _stop_if_asked(self) -> None:
        if self._stop.is_set():
            self._save()
            raise Interrupted(
                f"Saved step {self.state.step:,}. "
                f"Go on with: edward train --resume --out {self.folder.path}"
            )


@contextmanager
def _deferred_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C and SIGTERM set `stop`, so that the loop can end between two updates."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

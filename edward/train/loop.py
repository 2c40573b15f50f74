"""The training loop: update, log, validate, save."""

import math
import shlex
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean
from time import monotonic

from edward.data.batches import Batch, BatchStream
from edward.evaluate.metrics import bleu
from edward.progress import Progress
from edward.reference import reference_search
from edward.train.learner import Learner, NonFiniteLoss, Update, learning_rate
from edward.train.run_folder import RunFolder, RunState, Score, Validation, read_state_tensors
from edward_runtime.errors import EdwardError
from edward_runtime.translator import Translator


class _Interrupted(Exception):
    """A signal stopped the run, after it had saved."""


@dataclass
class Loop:
    learner: Learner
    stream: BatchStream
    folder: RunFolder
    state: RunState
    progress: Progress
    _last_batch: Batch | None = None
    _saved_step: int = 0
    _stop: threading.Event = field(default_factory=threading.Event)

    def restore(self) -> None:
        self.learner.restore(read_state_tensors(self.folder.path))
        self.folder.rewind_log(self.state.log_bytes)
        self._saved_step = self.state.step

    def run(self, steps: float, seconds: float) -> Validation:
        """Train until either budget is spent, and return the validation of the weights kept."""
        start = monotonic()
        try:
            with _deferred_signals(self._stop):
                self._train(steps, seconds)
                self._validate_and_save()
        except _Interrupted:
            command = f"edward train --resume --out {shlex.quote(str(self.folder.path))}"
            if math.isfinite(seconds):
                command += f" --minutes {max(0.1, (start + seconds - monotonic()) / 60):.1f}"
            message = f"Saved step {self.state.step:,}. Go on with: {command}"
            raise KeyboardInterrupt(message) from None
        except NonFiniteLoss as error:
            kept = f"{self.folder.path} keeps the last good state, of step {self._saved_step:,}"
            raise EdwardError(
                f"the loss is not finite after step {self.state.step:,}; "
                f"{kept if self.folder.exists else 'nothing was written'}.\n"
                "Train again with a lower train.learning_rate or more train.warmup_steps."
            ) from error
        assert self.state.best is not None
        return self.state.best

    def _train(self, steps: float, seconds: float) -> None:
        state, config = self.state, self.state.config.train
        batches, first, start = self.stream.starting_at(state.cursor), state.step, monotonic()
        if state.step % config.validate_every == 0:  # A signal may have cut it short.
            self._validate_and_save()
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
            if state.step % config.validate_every == 0:
                self._validate_and_save()

    def _record(self, update: Update, seconds: float) -> None:
        state, config = self.state, self.state.config.train
        state.recent = [*state.recent, (update, seconds)][-config.log_every :]
        state.step += 1
        state.tokens += update.tokens
        state.seconds += seconds
        if state.step % config.log_every == 0:
            loss, speed, active = self.recent_means()
            self.folder.log(
                event="train",
                step=state.step,
                loss=loss,
                learning_rate=learning_rate(state.step, config),
                active_experts=active,
                tokens=state.tokens,
                tokens_per_second=speed,
            )

    def recent_means(self) -> tuple[float, float, float]:
        """Loss, tokens a second and active experts."""
        updates, seconds = zip(*self.state.recent, strict=True)
        tokens = [update.tokens for update in updates]
        loss = fmean([update.loss for update in updates], tokens)
        active = fmean([update.active_experts for update in updates], tokens)
        return loss, sum(tokens) / sum(seconds), active

    def _summary(self) -> str:
        loss, speed, active = self.recent_means()
        experts = f"  {active:.2f} active experts" if active else ""
        return f"step {self.state.step:,}  loss {loss:.3f}  {speed:,.0f} tokens/s{experts}"

    def _validate_and_save(self) -> None:
        state = self.state
        if state.validated_step == state.step:
            return
        validation = self._validate()
        is_best = state.best is None or validation.bleu >= state.best.bleu
        state.validated_step, state.best = state.step, validation if is_best else state.best
        self._save(keep_weights=is_best)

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

    def _save(self, keep_weights: bool = False) -> None:
        # The update that ruins the weights still has a finite loss; only the next one shows it.
        if self._last_batch is not None:
            self.learner.check(self._last_batch)
        keep_weights = keep_weights or self.state.best is None
        weights = self.learner.average.state_dict() if keep_weights else None
        self.folder.save(self.state, self.learner.tensors(), weights)
        self._saved_step = self.state.step

    def _stop_if_asked(self) -> None:
        if self._stop.is_set():
            self._save()
            raise _Interrupted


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

"""One call's work: running the model over lines of text, raw or as a planner asks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from edward_runtime.search.consensus import consensus
from edward_runtime.search.search import Search, Sentences, length_batches
from edward_runtime.text.glossary import Glossary
from edward_runtime.text.loops import until_loop
from edward_runtime.text.planner import Part, Planner, Request

# The last letter may yet get an accent, and what follows it may yet be tidied away.
_LAST_LETTER = regex.compile(r"(?r)[\p{L}\d]")


@dataclass(frozen=True)
class Effort:
    """How much is tried for each sentence."""

    beam: int = 1
    samples: int = 1
    seed: int = 0
    routings: int = 1
    """The backend's, which count towards a batch's memory."""

    @property
    def rows(self) -> int:
        # Routings share their cache, so one weighs less than a row of its own.
        return max(self.beam, self.samples - 1) * (1 + self.routings // 4)


@dataclass(frozen=True)
class Translation(ABC):
    search: Search
    direction: int
    effort: Effort

    @abstractmethod
    def of_lines(self, lines: Sequence[str]) -> list[str]: ...

    def stream(self, lines: Sequence[str]) -> Iterator[str]:
        for number, line in enumerate(lines):
            if number:
                yield "\n"
            yield from filter(None, self._stream_line(line))

    def _stream_line(self, line: str) -> Iterator[str]:
        yield from self.of_lines([line])

    def _run(self, sources: Sentences) -> list[list[int]]:
        outputs: list[list[int]] = [[] for _ in sources]
        for rows in length_batches(sources, self.effort.rows):
            batch = self._run_batch([sources[row] for row in rows])
            for row, output in zip(rows, batch, strict=True):
                outputs[row] = output
        return outputs

    def _run_batch(self, sources: Sentences) -> list[list[int]]:
        beam, samples, seed = self.effort.beam, self.effort.samples, self.effort.seed
        if samples == 1:
            return self.search.run(sources, self.direction, beam)
        return consensus(self.search, sources, self.direction, beam, samples, seed)


class RawTranslation(Translation):
    def of_lines(self, lines: Sequence[str]) -> list[str]:
        parts = [list(self._parts(line)) for line in lines]
        outputs = map(self.search.vocabulary.decode, self._run([p for ps in parts for p in ps]))
        # Byte pieces can spell a line break, which would put a file's lines out of step.
        texts = (" ".join(output.splitlines()) for output in outputs)
        return [" ".join(next(texts) for _ in line) for line in parts]

    def _parts(self, line: str) -> Iterator[list[int]]:
        """The line's tokens, split between words where the model cannot take them all at once."""
        vocabulary, limit = self.search.vocabulary, self.search.longest_source
        ids, start = vocabulary.encode(line), 0
        while start < len(ids):
            end = len(ids)
            if end - start > limit:
                # Half the limit leaves room for a translation that is longer than its source.
                breaks = range(start + limit // 2 + 1, start, -1)
                end = next((at for at in breaks if vocabulary.starts_word(ids[at])), breaks[0])
            yield ids[start:end]
            start = end


@dataclass(frozen=True)
class PlannedTranslation(Translation):
    planner: Planner
    glossary: Glossary | None

    def of_lines(self, lines: Sequence[str]) -> list[str]:
        return self._fulfil([self.planner.plan(line, self.glossary) for line in lines])

    def _fulfil(self, plans: list[list[Part]]) -> list[str]:
        """The text of each plan. All their requests go in one round, and all retries in another."""
        requests = [part for plan in plans for part in plan if isinstance(part, Request)]
        outputs = self._run([request.source for request in requests])
        answers = list(map(self._answer, requests, outputs))
        new_plans = [answer for answer in answers if isinstance(answer, list)]
        retried = iter(self._fulfil(new_plans) if new_plans else [])
        texts = (answer if isinstance(answer, str) else next(retried) for answer in answers)
        return ["".join(p if isinstance(p, str) else next(texts) for p in plan) for plan in plans]

    def _answer(self, request: Request, output: list[int]) -> str | list[Part]:
        vocabulary = self.search.vocabulary
        output = list(until_loop(output, request.source, vocabulary))
        if len(output) == self.search.longest_target:
            return self.planner.halve(request)
        text = self.planner.finish(request, vocabulary.decode(output))
        return self.planner.replan(request) if text is None else text

    def _stream_line(self, line: str) -> Iterator[str]:
        for part in self.planner.plan(line, self.glossary):
            if isinstance(part, Request) and self._is_final_as_written(part):
                yield from self._stream_tokens(part)
            else:
                yield from self._fulfil([[part]])

    def _is_final_as_written(self, request: Request) -> bool:
        has_room = self.search.length_cap(request.source) < self.search.longest_target
        is_plain = request.passage.opens_sentence and not request.is_checked
        return self.effort.beam == self.effort.samples == 1 and has_room and is_plain

    def _stream_tokens(self, request: Request) -> Iterator[str]:
        vocabulary, output, sent = self.search.vocabulary, [], 0
        tokens = (token for _, token in self.search.greedy([request.source], self.direction))
        for token in until_loop(tokens, request.source, vocabulary):
            output.append(token)
            text = self.planner.tidy(request, vocabulary.decode(output))
            if (last := _LAST_LETTER.search(text)) and last.start() > sent:
                yield text[sent : last.start()]
                sent = last.start()
        yield (self.planner.finish(request, vocabulary.decode(output)) or "")[sent:]

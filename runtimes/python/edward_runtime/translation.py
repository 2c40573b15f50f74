"""One call's work: running the model over lines of text, raw or as a planner asks."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from edward_runtime.search.consensus import consensus
from edward_runtime.search.search import Search, Sentences, length_batches
from edward_runtime.text.glossary import Glossary
from edward_runtime.text.loops import until_loop, without_loop
from edward_runtime.text.patterns import Pattern
from edward_runtime.text.planner import Part, Planner, Request
from edward_runtime.text.wrapping import blocks

_LETTER_OR_DIGIT = Pattern("letter_or_digit")


@dataclass(frozen=True)
class SearchOptions:
    beam: int = 1
    samples: int = 1
    seed: int = 0


@dataclass(frozen=True)
class Translation(ABC):
    search: Search
    direction: int
    options: SearchOptions

    def of_texts(self, texts: Sequence[str]) -> list[str]:
        split = list(map(self._split, texts))
        outputs = iter(self._of_lines([line for lines in split for line in lines]))
        return ["\n".join(next(outputs) for _ in lines) for lines in split]

    def stream(self, text: str) -> Iterator[str]:
        for number, line in enumerate(self._split(text)):
            if number:
                yield "\n"
            yield from filter(None, self._stream_line(line))

    def _split(self, text: str) -> list[str]:
        return text.split("\n")

    @abstractmethod
    def _of_lines(self, lines: Sequence[str]) -> list[str]: ...

    def _stream_line(self, line: str) -> Iterator[str]:
        yield from self._of_lines([line])

    def _run(self, sources: Sentences) -> list[list[int]]:
        outputs: list[list[int]] = [[] for _ in sources]
        # Routings share their cache, so one weighs less than a row of its own.
        width = max(self.options.beam, self.options.samples - 1) * (1 + self.search.routings // 4)
        for rows in length_batches(sources, width):
            batch = self._run_batch([sources[row] for row in rows])
            for row, output in zip(rows, batch, strict=True):
                outputs[row] = output
        return outputs

    def _run_batch(self, sources: Sentences) -> list[list[int]]:
        beam, samples, seed = self.options.beam, self.options.samples, self.options.seed
        if samples == 1:
            return self.search.run(sources, self.direction, beam)
        return consensus(self.search, sources, self.direction, beam, samples, seed)


class RawTranslation(Translation):
    def _of_lines(self, lines: Sequence[str]) -> list[str]:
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

    def _split(self, text: str) -> list[str]:
        return blocks(text)

    def _of_lines(self, lines: Sequence[str]) -> list[str]:
        return self._execute([self.planner.plan(line, self.glossary) for line in lines])

    def _execute(self, plans: list[list[Part]]) -> list[str]:
        """The text of each plan. All their requests go in one round, and all retries in another."""
        requests = [part for plan in plans for part in plan if isinstance(part, Request)]
        if not requests:
            return list(map("".join, cast(list[list[str]], plans)))
        texts = iter(self._execute(self._ask(requests)))
        return ["".join(p if isinstance(p, str) else next(texts) for p in plan) for plan in plans]

    def _ask(self, requests: list[Request]) -> list[list[Part]]:
        outputs = self._run([request.ids for request in requests])
        plans = list(map(self._read, requests, outputs))
        unspelt = [request for request, plan in zip(requests, plans, strict=True) if plan is None]
        again = iter(self._without_unknown()._ask(unspelt) if unspelt else [])
        return [next(again) if plan is None else plan for plan in plans]

    def _without_unknown(self) -> "PlannedTranslation":
        return replace(self, search=replace(self.search, banned=self.search.vocabulary.unknown))

    def _read(self, request: Request, output: list[int]) -> list[Part] | None:
        """None if the output has an unknown token that no letter fits."""
        vocabulary = self.search.vocabulary
        output = without_loop(output, request.ids, vocabulary)
        if len(output) == self.search.longest_target:
            return list(self.planner.halve(request.passage))
        text = vocabulary.decode(output)
        has_unknown = vocabulary.unknown in output and self.search.banned is None
        answer = self.planner.target_letters.restore(text) if has_unknown else text
        return None if answer is None else self.planner.finish(request, answer)

    def _stream_line(self, line: str) -> Iterator[str]:
        for part in self.planner.plan(line, self.glossary):
            if isinstance(part, Request) and self._is_final_as_written(part):
                yield from self._stream_tokens(part)
            else:
                yield from self._execute([[part]])

    def _is_final_as_written(self, request: Request) -> bool:
        has_room = self.search.length_cap(request.ids) < self.search.longest_target
        return self.options.beam == self.options.samples == 1 and has_room and request.can_stream

    def _stream_tokens(self, request: Request) -> Iterator[str]:
        vocabulary, output, sent = self.search.vocabulary, [], 0
        tokens = (token for _, token in self.search.greedy([request.ids], self.direction))
        for token in until_loop(tokens, request.ids, vocabulary):
            output.append(token)
            if vocabulary.unknown in output:
                continue  # What stands in its place is known only at the end.
            text = self.planner.tidy(request, vocabulary.decode(output))
            # The last letter may yet get an accent, and what follows it may yet be tidied away.
            if last := _LETTER_OR_DIGIT.last_in(text, sent, len(text)):
                yield text[sent:last]
                sent = last
        plan = self._read(request, output) or self._without_unknown()._ask([request])[0]
        yield self._execute([plan])[0][sent:]

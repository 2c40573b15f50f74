"""One call's work: running the model over lines of text, raw or as a planner asks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import cast

from edward_runtime.details import Details, Draft, Stretches, details_of, joined
from edward_runtime.placing import Question, placed
from edward_runtime.search.cache import Key, SentenceCache
from edward_runtime.search.consensus import consensus
from edward_runtime.search.search import Hypothesis, Search, Sentences, length_batches
from edward_runtime.text.glossary import Glossary
from edward_runtime.text.loops import until_loop, without_loop
from edward_runtime.text.marked import Marked
from edward_runtime.text.patterns import Pattern
from edward_runtime.text.planner import Part, Planner, Request
from edward_runtime.text.wrapping import blocks

_LETTER_OR_DIGIT = Pattern("letter_or_digit")
_LINE_BREAK = Draft("\n")
_PLACED_AT_ONCE = 128  # Texts, whose words are all in memory meanwhile.

Plan = Sequence[Part | Draft]
_Found = Iterator[tuple[int, list[Hypothesis]]]


@dataclass(frozen=True)
class SearchOptions:
    beam: int = 1
    samples: int = 1
    seed: int = 0
    cache: SentenceCache | None = None
    scores: bool = False
    """Whether to score what is written and keep a beam's other finds, which takes longer."""


@dataclass(frozen=True)
class Translation(ABC):
    search: Search
    direction: int
    options: SearchOptions

    def of_marked(self, texts: Sequence[Marked]) -> list[Marked]:
        """Each range goes to the words that translate its own."""
        return self._placed(texts, self._stretches(texts))

    def in_detail(self, texts: Sequence[Marked]) -> tuple[list[Marked], list[Details]]:
        stretches = replace(self, options=replace(self.options, scores=True))._stretches(texts)
        details = map(details_of, [each.text for each in texts], stretches)
        return self._placed(texts, stretches), list(details)

    def stream(self, text: str) -> Iterator[str]:
        for number, line in enumerate(self._split(text)):
            if number:
                yield "\n"
            yield from filter(None, self._stream_line(line))

    def _stretches(self, texts: Sequence[Marked]) -> list[Stretches]:
        split = [self._split(each.text) for each in texts]
        outputs = iter(self._of_lines([line for lines in split for line in lines]))
        every: list[Stretches] = []
        for lines in split:
            stretches, at = [], 0
            for _ in lines:
                line_start = at
                for end, draft in next(outputs):
                    stretches.append(((at, at := line_start + end), draft))
                stretches.append(((at, at := at + 1), _LINE_BREAK))
            every.append(stretches[:-1])
        return every

    def _placed(self, texts: Sequence[Marked], stretches: list[Stretches]) -> list[Marked]:
        def answer(questions: list[Question]) -> list[Sequence[float]]:
            keys = [Key(self.direction, *question) for question in questions]
            return [only.token_scores for [only] in self._recall(keys, self._force)]

        parts = (slice(at, at + _PLACED_AT_ONCE) for at in range(0, len(texts), _PLACED_AT_ONCE))
        return [
            t for part in parts for t in placed(texts[part], stretches[part], self.search, answer)
        ]

    def _split(self, text: str) -> list[str]:
        return text.split("\n")

    @abstractmethod
    def _of_lines(self, lines: Sequence[str]) -> list[list[tuple[int, Draft]]]:
        """For each sentence of each line, where it ends and what it came out as."""

    def _stream_line(self, line: str) -> Iterator[str]:
        return (draft.text for _, draft in self._of_lines([line])[0])

    def _run(self, sources: Sentences) -> list[list[Hypothesis]]:
        return self._recall(list(map(self._key, sources)), self._search)

    def _key(self, source: Sequence[int]) -> Key:
        own = self.options
        settings = self.direction, own.beam, own.samples, own.seed, own.scores, self.search.banned
        return Key((type(self), *settings), tuple(source))

    def _recall(
        self, keys: list[Key], work: Callable[[list[Key]], _Found]
    ) -> list[list[Hypothesis]]:
        """From the cache, which gets what it lacks from `work`."""
        cache = self.options.cache
        if cache is None:
            outputs = dict(work(keys))
            return [outputs[row] for row in range(len(keys))]
        self.search.stop_if_cancelled()
        found = {key: cache.get(key) or [] for key in keys}
        new = [key for key, hypotheses in found.items() if not hypotheses]
        for row, hypotheses in work(new):
            found[new[row]] = hypotheses
            cache.put(new[row], hypotheses)  # At once, since the next key stroke may cancel.
        return [found[key] for key in keys]

    def _batches(self, keys: list[Key], width: int) -> Iterator[tuple[list[int], Sentences]]:
        sources = [key.source for key in keys]
        # Routings share their cache, so one weighs less than a row of its own.
        for rows in length_batches(sources, width * (1 + self.search.routings // 4)):
            yield rows, [sources[row] for row in rows]

    def _force(self, keys: list[Key]) -> _Found:
        for rows, sources in self._batches(keys, 1):
            targets = [list(keys[row].forced) for row in rows]
            scores = self.search.scores(sources, targets, self.direction)
            for row, target, own in zip(rows, targets, scores, strict=True):
                yield row, [Hypothesis(target, token_scores=own)]

    def _search(self, keys: list[Key]) -> _Found:
        for rows, sources in self._batches(keys, max(self.options.beam, self.options.samples - 1)):
            yield from zip(rows, self._search_batch(sources), strict=True)

    def _search_batch(self, sources: Sentences) -> list[list[Hypothesis]]:
        search, direction, own = self.search, self.direction, self.options
        if own.samples > 1:
            outputs = consensus(search, sources, direction, own.beam, own.samples, own.seed)
        elif own.scores:
            return search.ranked(sources, direction, own.beam)
        else:
            outputs = search.run(sources, direction, own.beam)
        if not own.scores:
            return [[Hypothesis(ids)] for ids in outputs]
        scores = search.scores(sources, [[*o, search.vocabulary.end] for o in outputs], direction)
        return [[each] for each in map(Hypothesis, outputs, map(fmean, scores))]


def _draft(texts: Sequence[str], best: Hypothesis) -> Draft:
    tokens = len(best.ids) + 1
    return Draft(texts[0], tuple(texts[1:]), best.score * tokens, tokens)


class RawTranslation(Translation):
    def _of_lines(self, lines: Sequence[str]) -> list[list[tuple[int, Draft]]]:
        parts = [list(self._parts(line)) for line in lines]
        drafts = map(self._read, self._run([part for own in parts for part in own]))
        spaced = ([each for _ in own for each in (" ", next(drafts))][1:] for own in parts)
        return [[(len(line), joined(own))] for line, own in zip(lines, spaced, strict=True)]

    def _read(self, hypotheses: list[Hypothesis]) -> Draft:
        texts = (self.search.vocabulary.decode(each.ids) for each in hypotheses)
        # Byte pieces can spell a line break, which would put a file's lines out of step.
        return _draft([" ".join(text.splitlines()) for text in texts], hypotheses[0])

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

    def _of_lines(self, lines: Sequence[str]) -> list[list[tuple[int, Draft]]]:
        planned = [self.planner.plan(line, self.glossary) for line in lines]
        drafts = iter(self._execute([plan for line in planned for _, plan in line]))
        return [[(end, next(drafts)) for end, _ in line] for line in planned]

    def _execute(self, plans: Sequence[Plan]) -> list[Draft]:
        """What each plan comes to. All their requests go in one round, all retries in another."""
        requests = [part for plan in plans for part in plan if isinstance(part, Request)]
        if not requests:
            return list(map(joined, cast(list[list[str | Draft]], plans)))
        drafts = iter(self._execute(self._ask(requests)))
        return [joined([next(drafts) if isinstance(p, Request) else p for p in ps]) for ps in plans]

    def _ask(self, requests: list[Request]) -> list[Plan]:
        outputs = self._run([request.ids for request in requests])
        plans = list(map(self._choose, requests, outputs))
        unspelt = [request for request, plan in zip(requests, plans, strict=True) if plan is None]
        again = iter(self._without_unknown()._ask(unspelt) if unspelt else [])
        return [next(again) if plan is None else plan for plan in plans]

    def _without_unknown(self) -> "PlannedTranslation":
        return replace(self, search=replace(self.search, banned=self.search.vocabulary.unknown))

    def _choose(self, request: Request, hypotheses: list[Hypothesis]) -> Plan | None:
        """If the best will do, so do those of the others that pass the same checks."""
        plan = self._read(request, hypotheses[0].ids)
        if plan is None or len(plan) > 1 or isinstance(plan[0], Request):
            return plan
        texts = [plan[0]]
        for other in hypotheses[1:]:
            match self._read(request, other.ids):
                case [str(text)]:
                    texts.append(text)
        return [_draft(texts, hypotheses[0])]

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
        for _, plan in self.planner.plan(line, self.glossary):
            for part in plan:
                if isinstance(part, Request) and self._is_worth_streaming(part):
                    yield from self._stream_tokens(part)
                else:
                    yield self._execute([[part]])[0].text

    def _is_worth_streaming(self, request: Request) -> bool:
        """Whether it is yet to be written, and will be final as it is written."""
        own = self.options
        if own.cache and own.cache.get(self._key(request.ids)):
            return False
        has_room = self.search.length_cap(request.ids) < self.search.longest_target
        return own.beam == own.samples == 1 and has_room and request.can_stream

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
        if self.options.cache:
            self.options.cache.put(self._key(request.ids), [Hypothesis(output)])
        plan = self._read(request, output) or self._without_unknown()._ask([request])[0]
        yield self._execute([plan])[0].text[sent:]

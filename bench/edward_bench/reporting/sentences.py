"""The sections that quote what `evaluate` scored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edward.evaluate.results import Evaluation
from edward.evaluate.sentences import Rival, ScoredLine, Sentence, most_different, worst
from edward_bench.reporting.page import Cell, Marked, Section, Table, number


@dataclass(frozen=True)
class _Quoted:
    """One system's sentences of one test."""

    file: str
    corpus: str
    direction: str
    model: str
    width: int | None
    sentences: Sequence[Sentence]

    @property
    def system(self) -> str:
        return f"{self.model}{f' at width {self.width}' if self.width else ''} ({self.file})"

    @property
    def caption(self) -> str:
        return f"{self.system} on {self.corpus}, {self.direction}"


def sentence_sections(
    evaluations: Sequence[tuple[Path, Sequence[Evaluation]]],
    outputs: Sequence[tuple[Path, Sequence[ScoredLine]]],
) -> Iterator[Section]:
    whole = [quoted for path, lines in outputs for quoted in _by_test(path, lines)]
    chosen = [
        _Quoted(path.name, r.corpus, r.direction, r.model, r.width, r.worst + r.most_different)
        for path, results in evaluations
        for r in results
    ]
    # By content, since one run's JSON and its output quote the same.
    lowest = {_content(q, found): q for q in whole + chosen if (found := worst(q.sentences))}
    if lowest:
        introduction = "By chrF. They come from the test sets: mind that if you pass this page on."
        yield Section("The worst sentences", introduction, tables=[*map(_worst, lowest.values())])
    compared = [*whole, *chosen, *_side_by_side(whole)]
    apart = {_content(q, found): q for q in compared if (found := most_different(q.sentences))}
    if apart:
        yield Section(
            "Where two systems differ most",
            "By how far their chrF is apart. A gain is the first one's.",
            tables=[*map(_differences, apart.values())],
        )


def _content(quoted: _Quoted, sentences: Sequence[Sentence]) -> tuple[object, ...]:
    return quoted.model, quoted.width, *((s.source, s.translation, s.baseline) for s in sentences)


def _by_test(path: Path, lines: Sequence[ScoredLine]) -> list[_Quoted]:
    groups = defaultdict[tuple[str, str, str, int | None], list[Sentence]](list)
    for line in lines:
        groups[line.corpus, line.direction, line.model, line.width].append(line)
    return [_Quoted(path.name, *key, sentences) for key, sentences in groups.items()]


def _side_by_side(whole: Sequence[_Quoted]) -> Iterator[_Quoted]:
    """Each system against the first that translated the same pairs."""
    first: dict[tuple[str, str], tuple[_Quoted, Sentence]] = {}
    for quoted in whole:
        by_rival = defaultdict[str, list[Sentence]](list)
        for ours in quoted.sentences:
            rival, theirs = first.setdefault((ours.source, ours.reference), (quoted, ours))
            if rival is not quoted:
                other = Rival(rival.system, theirs.translation, theirs.chrf)
                by_rival[rival.system].append(replace(ours, baseline=other))
        yield from (replace(quoted, sentences=sentences) for sentences in by_rival.values())


def _worst(quoted: _Quoted) -> Table:
    rows = [[s.source, s.reference, s.translation, number(s.chrf)] for s in worst(quoted.sentences)]
    return Table(quoted.caption, ["source", "reference", "translation", "chrF"], rows, 3)


def _differences(quoted: _Quoted) -> Table:
    compared = [(ours, ours.baseline) for ours in most_different(quoted.sentences) if ours.baseline]
    rows: list[list[Cell]] = []
    for ours, theirs in compared:
        gain = ours.chrf - theirs.chrf
        marked = Marked(f"{gain:+.1f}", "good" if gain > 0 else "bad")
        rows.append([ours.source, ours.reference, ours.translation, theirs.translation, marked])
    header = ["source", "reference", quoted.system, compared[0][1].model, "chrF gained"]
    return Table(quoted.caption, header, rows, 4)

"""CTranslate2 as its users run it: SentencePiece, `translate_batch`, and nothing else.

This file is run by its path, so that the process holds none of the toolchain, nor even NumPy.
"""

from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Any

import msgspec

from edward_runtime.turns import take_turns


class Config(msgspec.Struct, frozen=True, kw_only=True):
    model: str
    source_pieces: str
    target_pieces: str
    """The SentencePiece models that cut a source and join a translation."""
    prefix: tuple[str, ...]
    end: str
    threads: int
    beam: int
    longest: int
    """The most tokens in a translation."""
    script: dict[str, str] = {}
    """For random weights, what to write for each sentence."""
    batch_tokens: int = 0
    """The size of the batches that a call is sorted into; 0 for one batch."""
    workers: int = 1
    """How many batches run at once. They share the threads."""


class _Translating:
    def __init__(self, config: Config) -> None:
        # Here, since importing the engine counts towards the load time.
        import ctranslate2
        from sentencepiece import SentencePieceProcessor

        self.name, self._config = f"ctranslate2 {ctranslate2.__version__}", config
        models = {
            file: SentencePieceProcessor(model_file=file)
            for file in {config.source_pieces, config.target_pieces}
        }
        self._source, self._target = models[config.source_pieces], models[config.target_pieces]
        self._shortlisted = Path(config.model, "vmap.txt").exists()
        self._translator = ctranslate2.Translator(
            config.model,
            inter_threads=config.workers,
            intra_threads=config.threads // config.workers,
        )

    def translate(self, sentences: list[str]) -> tuple[list[str], list[int]]:
        outputs = self._run(sentences)
        bare = ([piece for piece in output if piece != self._config.end] for output in outputs)
        return list(map(self._target.decode_pieces, bare)), list(map(len, outputs))

    def first_token(self, sentences: list[str]) -> float | None:
        times: list[float] = []

        def note(_: object) -> bool:
            times.append(perf_counter())
            return False

        self._run(sentences, beam_size=1, max_decoding_length=1, callback=note)
        return min(times, default=perf_counter())

    def _run(self, sentences: list[str], **changes: Any) -> list[list[str]]:
        config, pending = self._config, dict[int, Any]()
        sources = [self._source.encode(sentence, out_type=str) for sentence in sentences]
        framed = [[*config.prefix, *source, config.end] for source in sources]
        for rows in _batches(list(map(len, framed)), config.batch_tokens):
            options: dict[str, Any] = {
                "beam_size": config.beam,
                "min_decoding_length": 0,
                # As `Search.length_cap`, but CTranslate2 takes one for all that it is given.
                "max_decoding_length": min(3 * len(sources[rows[0]]) + 10, config.longest),
                "use_vmap": self._shortlisted,
                "return_end_token": True,
                "asynchronous": True,
            }
            if config.script:
                targets = (config.script[sentences[row]] for row in rows)
                options["target_prefix"] = [self._target.encode(t, out_type=str) for t in targets]
            batch = [framed[row] for row in rows]
            results = self._translator.translate_batch(batch, **options | changes)
            pending.update(zip(rows, results, strict=True))
        return [pending[row].result().hypotheses[0] for row in range(len(sentences))]


def _batches(lengths: list[int], tokens: int) -> Iterator[list[int]]:
    """Longest first, as by `max_batch_size`.

    That would cap every translation by the call's longest source, and so let one that never ends
    cost the peer far more steps than it costs us.
    """
    rows = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    while rows:
        size = max(1, tokens // lengths[rows[0]]) if tokens else len(rows)
        yield rows[:size]
        rows = rows[size:]


if __name__ == "__main__":
    take_turns(Config, _Translating)

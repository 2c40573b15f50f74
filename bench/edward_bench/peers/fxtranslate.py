"""fxtranslate, an engine for Firefox's models, as a contestant. It is run by its path."""

from pathlib import Path

import msgspec

from edward_runtime.turns import take_turns


class Config(msgspec.Struct, frozen=True):
    """Marian's own files."""

    model: str
    vocabulary: str
    shortlist: str


class _Translating:
    def __init__(self, config: Config) -> None:
        import fxtranslate
        from sentencepiece import SentencePieceProcessor

        model, pieces, words = (Path(file).read_bytes() for file in msgspec.structs.astuple(config))
        self._translator = fxtranslate.Translator(model, pieces, pieces, words)
        self._pieces = SentencePieceProcessor(model_proto=pieces)
        self.name = f"fxtranslate ({self._translator.backend()})"

    def translate(self, sentences: list[str]) -> tuple[list[str], list[int]]:
        """It does not tell its tokens, so they are counted from its text."""
        outputs = list(map(self._translator.translate, sentences))
        return outputs, [len(self._pieces.encode(output)) for output in outputs]

    def first_token(self, sentences: list[str]) -> None:
        return None


if __name__ == "__main__":
    take_turns(Config, _Translating)

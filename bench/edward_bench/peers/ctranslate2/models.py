"""What CTranslate2 runs in a race. It has no routed experts, so only a dense model has a twin."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs
from torch import nn, zeros

from edward.model.config import ModelConfig
from edward.model.transformer import Transformer
from edward.store.checkpoint import SEGMENTER_FILES, VOCABULARY_FILE, Checkpoint, write_vocabulary
from edward_bench.measure.bandwidth import Traffic
from edward_bench.measure.model_cache import ModelCache
from edward_bench.measure.race import Subject
from edward_bench.measure.random_models import random_model
from edward_bench.peers.ctranslate2 import conversion, tuning
from edward_bench.peers.ctranslate2.engine import Config
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.profile import Job
from edward_runtime.text.vocabulary import Vocabulary
from edward_runtime.translator import Translator

_CODE = ["edward.model", "edward_bench.measure.random_models", conversion.__name__, __name__]
_CERTAIN = 1e3
_BLOCK = 32


@dataclass(frozen=True)
class Peer:
    """A dense model, and how to come by its weights if it has not been converted yet."""

    label: str
    config: ModelConfig
    width: int
    vocabulary: Vocabulary
    make: Callable[[], Transformer]
    origin: str = ""
    """The hash of the checkpoint that has its weights; none if they are random."""
    direction: int = 0
    shortlist: int | None = None
    script: dict[str, str] = field(default_factory=dict)

    def subject(self, job: Job, cache: ModelCache) -> Subject:
        """Converted, and at its best settings for the job."""
        conversion.check_convertible(self.config, self.vocabulary)
        recipe = (self.origin, self.config, self.width, self.direction, self.vocabulary.serialized)
        folder = cache.get(self.label, self._write, _CODE, repr(recipe))
        cache.progress.status(f"Finding the best settings for {self.label}")
        worker, settings = tuning.fastest(self.label, self._config(folder, job), job)
        return Subject(
            self.label,
            sum(file.stat().st_size for file in folder.iterdir()),
            worker,
            Traffic.of(self.config, self.width, "int8", shortlist=self.shortlist),
            random_weights=not self.origin,
            settings=settings,
        )

    def _write(self, folder: Path) -> None:
        spec = conversion.describe(self.make(), self.width, self.direction)
        conversion.save(spec, self.vocabulary, folder, self.shortlist)
        write_vocabulary(folder, self.vocabulary)

    def _config(self, folder: Path, job: Job) -> Config:
        vocabulary = self.vocabulary
        return Config(
            model=str(folder),
            source_pieces=str(
                folder / (SEGMENTER_FILES[0] if vocabulary.segmenters else VOCABULARY_FILE)
            ),
            target_pieces=str(folder / VOCABULARY_FILE),
            prefix=vocabulary.prefixes[self.direction] if vocabulary.prefixes else (),
            end=conversion.pieces_of(vocabulary)[vocabulary.end],
            threads=job.threads,
            beam=job.beam,
            longest=job.length or self.config.max_length - 1,
            script=self.script,
        )


def twin(bundle: Bundle, checkpoint: Checkpoint, job: Job) -> tuple[Peer, str]:
    """The weights of a dense bundle, and a sentence that says so."""
    variant = bundle.manifest.variant
    model = checkpoint.model.at_depth(variant.decoder_layers)
    label = f"{checkpoint.name}-{variant.width}-{job.direction}-ctranslate2-int8"
    direction = checkpoint.directions.index(job.direction)
    peer = Peer(
        label,
        model.config,
        variant.width,
        checkpoint.vocabulary,
        lambda: model,
        checkpoint.sha256,
        direction,
    )
    unlisted = " It has no shortlist, and scores every word." if bundle.manifest.shortlist else ""
    return peer, f"{label} has the same weights as the bundle.{unlisted}"


def stand_in(bundle: Bundle, checkpoint: Checkpoint, job: Job) -> tuple[Peer, str]:
    """A dense model with a routed bundle's arithmetic, and a sentence that says so."""
    manifest, vocabulary = bundle.manifest, checkpoint.vocabulary
    variant, routed = manifest.variant, checkpoint.model.config
    experts = variant.active_experts + (routed.shared != "none")
    width = _BLOCK * max(1, round(experts * variant.width / _BLOCK))
    depth = variant.decoder_layers or routed.decoder_layers
    config = structs.replace(routed, experts=0, widths=(width,), decoder_layers=depth, depths=())

    def make() -> Transformer:
        model = random_model(config, vocabulary.end)
        # It is led through the bundle's translation, and then must end the sentence.
        model.embedding.bias = nn.Parameter(zeros(len(vocabulary)), requires_grad=False)
        model.embedding.bias[vocabulary.end] = _CERTAIN
        return model

    translator = Translator.load(bundle.path, cache=False)
    written = translator.translate_batch(job.sentences, job.direction, job.beam, raw=True)
    shortlist = manifest.shortlist.words if manifest.shortlist else None
    listed = f"-shortlist-{shortlist}" if shortlist else ""
    label = f"dense-stand-in-{width}{listed}-ctranslate2-int8"
    own = vocabulary.for_directions([checkpoint.directions.index(job.direction)])
    script = dict(zip(job.sentences, written, strict=True))
    return Peer(label, config, width, own, make, shortlist=shortlist, script=script), (
        f"CTranslate2 cannot run routed experts. {label} is a dense model with random weights, "
        "as many active ones as the bundle's, and it is made to write the bundle's translations: "
        "it compares speed and memory, not quality."
    )

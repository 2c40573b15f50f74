"""The paper's model at its real size, with random weights, and the Transformers that it races."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec import structs

from edward.model.config import ModelConfig
from edward.progress import SILENT
from edward.train.settings.layers import build_config, preset_settings
from edward_bench.devices import host
from edward_bench.measure.bandwidth import Traffic
from edward_bench.measure.model_cache import ModelCache
from edward_bench.measure.preset import Preset
from edward_bench.measure.race import Race, Subject
from edward_bench.measure.random_models import (
    ACTIVE_EXPERTS,
    DIRECTION,
    random_checkpoint,
    random_model,
    random_sentences,
    random_vocabulary,
)
from edward_bench.measure.timing_bundle import timing_bundle
from edward_export.plan import ExportOptions, choose_formats
from edward_export.spec import BundleSpec
from edward_export.targets import find_target
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.engines import runs_natively
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job

EXPORTER = ["edward.model", "edward_export"]
_CODE = [*EXPORTER, "edward_bench.measure.random_models", __name__]
_TOKENS_A_LAP, _LEAST_SENTENCES = 250, 3

# Vaswani et al.'s two sizes. As the paper does, Big takes on the widths from a half up.
_BASE = ModelConfig(
    encoder_layers=6,
    decoder_layers=6,
    widths=(2048,),
    experts=0,
    activation="relu",
    gated=False,
    norm_placement="post",
    biases=True,
)
PEERS = {"base": _BASE, "big": structs.replace(_BASE, size=1024, heads=16, widths=(4096,))}
_STUDENT, _STUDENT_WORDS = structs.replace(_BASE, size=256, decoder_layers=2, widths=(1536,)), 2048


def races(preset: Preset, job: Job, with_peers: bool, cache: ModelCache) -> Iterator[Race]:
    """One for each peer. `job` gives the threads and the search."""
    config = _shape(preset)
    options = ExportOptions(
        targets=preset.targets, precisions=preset.precisions, routing=preset.routing
    )
    formats = choose_formats(options, SILENT)
    for target, _ in formats:
        if not runs_natively(target.name):
            raise EdwardError(f"{target.name} cannot be timed on this machine.\nChoose another.")
        target.require()
    job = _with_sentences(job, config, preset.length)
    routers = f", routers set to about {ACTIVE_EXPERTS} active experts" if config.experts else ""
    note = (
        f"Random weights{routers}, and {preset.length} tokens in and out: "
        "this measures speed and memory, not quality."
    )
    widths_by_peer: dict[str, list[int]] = {}
    for width in dict.fromkeys(preset.widths or config.widths):
        is_big = config.size >= _BASE.size and width >= _BASE.widths[0] // 2
        widths_by_peer.setdefault("big" if is_big else "base", []).append(width)
    for size, widths in widths_by_peer.items():
        specs = (
            BundleSpec(
                w,
                (DIRECTION,),
                target.routing(preset.routing, config, w),
                target,
                precision,
                preset.shortlist,
            )
            for w in widths
            for target, precision in formats
        )
        ours = [_ours(preset, config, spec, job, cache) for spec in specs]
        theirs = structs.replace(PEERS[size], vocabulary_size=config.vocabulary_size)
        peer = _peer(size, theirs, preset.shortlist, job, cache) if with_peers else None
        yield Race(job, ours, peer, notes=[note])


def student_race(target: str, job: Job, cache: ModelCache) -> Race:
    """A small dense model with a shortlist, as both engines run it."""
    preset = Preset(name="student", shortlist=_STUDENT_WORDS)
    job, width = _with_sentences(job, _STUDENT, preset.length), _STUDENT.widths[0]
    spec = BundleSpec(width, (DIRECTION,), target=find_target(target), shortlist=_STUDENT_WORDS)
    ours = _ours(preset, _STUDENT, spec, job, cache)
    return Race(job, [ours], _peer("student", _STUDENT, _STUDENT_WORDS, job, cache))


def _with_sentences(job: Job, config: ModelConfig, length: int) -> Job:
    count = max(_TOKENS_A_LAP // length, _LEAST_SENTENCES, job.batch_size)
    sentences = random_sentences(config.vocabulary_size, count, length - 1)
    return structs.replace(job, sentences=sentences, direction=DIRECTION, length=length)


def _shape(preset: Preset) -> ModelConfig:
    """All that can be refused is refused here."""
    config = build_config(preset_settings(preset.name)).model
    for width in preset.widths:
        config.check_width(width)
    for keyword, value, least, most in (
        ("length", preset.length, 2, config.max_length - 1),
        ("decoder_layers", preset.decoder_layers, 1, config.decoder_layers),
        ("shortlist", preset.shortlist, config.max_length, config.vocabulary_size - 1),
    ):
        if value is not None and not least <= value <= most:
            raise EdwardError(
                f"`{keyword}` cannot be {value} with the {preset.name} preset.\n"
                f"Choose {least} to {most}."
            )
    layers = preset.decoder_layers or config.decoder_layers
    return structs.replace(config, decoder_layers=layers, depths=())


def _ours(
    preset: Preset, shape: ModelConfig, spec: BundleSpec, job: Job, cache: ModelCache
) -> Subject:
    config = structs.replace(shape, widths=(spec.width,))
    label = f"{preset.name}-{spec.width}-{spec.target.name}-{spec.precision}"
    label += f"-{preset.decoder_layers}-layers" if preset.decoder_layers else ""
    label += _listed(preset.shortlist) + ("" if preset.routing == "auto" else f"-{preset.routing}")

    def build(folder: Path) -> None:
        timing_bundle(folder, random_checkpoint(config, preset.name), spec)

    bundle = Bundle.open(cache.get(label, build, _CODE, repr(config)))
    active = bundle.manifest.variant.active_experts
    return Subject(
        label,
        bundle.bytes,
        host.worker(structs.replace(job, bundle=str(bundle.path))),
        Traffic.of(config, spec.width, spec.precision, active, preset.shortlist),
        random_weights=True,
    )


def _peer(
    size: str, config: ModelConfig, shortlist: int | None, job: Job, cache: ModelCache
) -> Subject:
    from edward_bench.peers.ctranslate2.models import Peer  # An extra.

    vocabulary = random_vocabulary(config.vocabulary_size)
    label = f"transformer-{size}-int8{_listed(shortlist)}"
    make = partial(random_model, config, vocabulary.end)
    peer = Peer(label, config, config.widths[0], vocabulary, make, shortlist=shortlist)
    return peer.subject(job, cache)


def _listed(shortlist: int | None) -> str:
    return f"-shortlist-{shortlist}" if shortlist else ""

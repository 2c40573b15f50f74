"""The paper's model at its real size, with random weights, and the Transformers that it races."""

from collections.abc import Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path

from msgspec import structs

from edward.data.read.corpus import SamplePair
from edward.model.config import ModelConfig
from edward.progress import SILENT
from edward.store.checkpoint import Checkpoint, Description
from edward.train.settings.layers import build_config, preset_settings
from edward_bench.devices import host
from edward_bench.measure.bandwidth import Traffic
from edward_bench.measure.model_cache import Workshop
from edward_bench.measure.preset import Preset
from edward_bench.measure.race import Heat, Runner
from edward_bench.measure.random_models import (
    random_model,
    random_sentences,
    random_vocabulary,
    set_routers,
)
from edward_bench.measure.timing_bundle import timing_bundle
from edward_export.plan import ExportOptions, choose_formats
from edward_export.spec import BundleSpec
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job

_DIRECTION = "de-en"
_ACTIVE_EXPERTS = 1.4
EXPORTER = ["edward.model", "edward_export"]
_CODE = [*EXPORTER, "edward_bench.measure.random_models", __name__]
_TOKENS_A_LAP, _LEAST_SENTENCES = 250, 3
_ROUTED_PAIRS, _ROUTED_WORDS = 16, 24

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
_PEERS = {"base": _BASE, "big": structs.replace(_BASE, size=1024, heads=16, widths=(4096,))}


def heats(preset: Preset, job: Job, with_peers: bool, workshop: Workshop) -> Iterator[Heat]:
    """One for each peer. `job` gives the threads and the search."""
    config = _shape(preset)
    options = ExportOptions(precisions=preset.precisions, routing=preset.routing)
    formats = choose_formats(options, SILENT)
    count = max(_TOKENS_A_LAP // preset.length, _LEAST_SENTENCES, job.batch_size)
    sentences = random_sentences(config.vocabulary_size, count, preset.length - 1)
    job = structs.replace(job, sentences=sentences, direction=_DIRECTION, length=preset.length)
    routers = f", routers set to about {_ACTIVE_EXPERTS} active experts" if config.experts else ""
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
                (_DIRECTION,),
                target.routing(preset.routing, config, w),
                target,
                precision,
                preset.shortlist,
            )
            for w in widths
            for target, precision in formats
        )
        ours = [_ours(preset, spec, job, workshop) for spec in specs]
        peer = _peer(size, config, preset.shortlist, job, workshop) if with_peers else None
        yield Heat(job, ours, peer, notes=[note])


def _shape(preset: Preset) -> ModelConfig:
    """All that can be refused is refused here."""
    config = build_config(preset_settings(preset.name)).model
    for width in preset.widths:
        config.check_width(width)
    for flag, value, least, most in (
        ("--length", preset.length, 2, config.max_length - 1),
        ("--decoder-layers", preset.decoder_layers, 1, config.decoder_layers),
        ("--shortlist", preset.shortlist, config.max_length, config.vocabulary_size - 1),
    ):
        if value is not None and not least <= value <= most:
            raise EdwardError(
                f"{flag} cannot be {value} with the {preset.name} preset.\n"
                f"Choose {least} to {most}."
            )
    layers = preset.decoder_layers or config.decoder_layers
    return structs.replace(config, decoder_layers=layers, depths=())


def _ours(preset: Preset, spec: BundleSpec, job: Job, workshop: Workshop) -> Runner:
    config = structs.replace(_shape(preset), widths=(spec.width,))
    label = f"{preset.name}-{spec.width}-{spec.precision}"
    label += f"-{preset.decoder_layers}-layers" if preset.decoder_layers else ""
    label += _listed(preset.shortlist) + ("" if preset.routing == "auto" else f"-{preset.routing}")
    build = partial(_export, config, preset, spec)
    bundle = Bundle.open(workshop.get(label, build, _CODE, repr(config)))
    active = bundle.manifest.variant.active_experts
    return Runner(
        label,
        bundle.bytes,
        host.enter(structs.replace(job, bundle=str(bundle.path))),
        Traffic.of(config, spec.width, spec.precision, active, preset.shortlist),
        random_weights=True,
    )


def _export(config: ModelConfig, preset: Preset, spec: BundleSpec, folder: Path) -> None:
    size = config.vocabulary_size
    vocabulary = random_vocabulary(size)
    model = random_model(config, vocabulary.end)
    sides = [random_sentences(size, 2 * _ROUTED_PAIRS, _ROUTED_WORDS, seed) for seed in (1, 2)]
    pairs = [SamplePair(_DIRECTION, *pair) for pair in zip(*sides, strict=True)]
    set_routers(model, vocabulary, pairs[:_ROUTED_PAIRS], _ACTIVE_EXPERTS)
    description = Description(directions=(_DIRECTION,), model=config)
    sample, digest = tuple(pairs[_ROUTED_PAIRS:]), sha256(repr(config).encode()).hexdigest()
    checkpoint = Checkpoint(Path(preset.name), description, model, vocabulary, sample, digest)
    timing_bundle(folder, checkpoint, spec)


def _peer(
    size: str, ours: ModelConfig, shortlist: int | None, job: Job, workshop: Workshop
) -> Runner:
    from edward_bench.peers.ctranslate2.runners import Peer  # An extra.

    config = structs.replace(_PEERS[size], vocabulary_size=ours.vocabulary_size)
    vocabulary = random_vocabulary(config.vocabulary_size)
    label = f"transformer-{size}-int8{_listed(shortlist)}"
    make = partial(random_model, config, vocabulary.end)
    peer = Peer(label, config, config.widths[0], vocabulary, make, shortlist=shortlist)
    return peer.runner(job, workshop)


def _listed(shortlist: int | None) -> str:
    return f"-shortlist-{shortlist}" if shortlist else ""

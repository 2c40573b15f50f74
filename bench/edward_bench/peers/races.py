"""A bundle's race against each peer."""

from dataclasses import replace

from edward.store.origin import find_origin
from edward_bench.devices import host
from edward_bench.measure.bandwidth import Traffic
from edward_bench.measure.model_cache import ModelCache
from edward_bench.measure.race import Race, Subject
from edward_export.variant.trimming import trimmed_like
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_vocabulary
from edward_runtime.errors import EdwardError


def against(peer: str, race: Race, bundle: Bundle, cache: ModelCache) -> Race:
    """The bundle's own race, with a peer made from the checkpoint that it was exported from."""
    manifest, variant, job = bundle.manifest, bundle.manifest.variant, race.job
    try:
        checkpoint = trimmed_like(find_origin(bundle), load_vocabulary(bundle))
    except EdwardError as error:
        raise EdwardError(
            f"{peer} needs the weights of {manifest.checkpoint.name!r}, from which {bundle.path} "
            "was exported, but it has moved or been trained further.\n"
            "Put it back, or under ./runs, or export again."
        ) from error
    config = checkpoint.model.at_depth(variant.decoder_layers).config
    words = manifest.shortlist.words if manifest.shortlist else None
    traffic = Traffic.of(config, variant.width, manifest.precision, variant.active_experts, words)
    own = (replace(s, traffic=traffic) if s.worker.name == job.bundle else s for s in race.ours)
    race = replace(race, ours=list(own))
    if peer == "pytorch":
        reference = Subject(
            f"{manifest.checkpoint.name}-{variant.width}-pytorch-fp32",
            4 * variant.total_parameters,
            host.worker(job, "edward_bench.peers.pytorch"),
            Traffic.of(config, variant.width, "fp32", variant.active_experts),
        )
        return replace(race, peer=reference)

    from edward_bench.peers.ctranslate2.models import stand_in, twin  # An extra.

    model, note = (stand_in if config.experts else twin)(bundle, checkpoint, job)
    return replace(race, peer=model.subject(job, cache), notes=[note])

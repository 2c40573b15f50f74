"""What an update with dual consistency costs, against one with a single pass.

    python bench/scripts/train_step.py [--preset NAME] [--device NAME] [--set KEY=VALUE] [--profile]

Both kinds take turns on one model with random weights and the same random batches, and use each
width equally often. A dual update always makes two passes here, at different widths. On the CPU it
counts one thread's CPU time, so a busy machine disturbs it little; elsewhere, the time on the wall.
"""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from statistics import fmean, median
from unittest.mock import patch

import torch

from edward.cli.tables import table
from edward.data.prepare.batches import Batch, Cursor, Shard
from edward.model.transformer import Transformer
from edward.train.learner import Learner
from edward.train.settings.config import Config
from edward.train.settings.layers import build_config, preset_settings
from edward.train.strategies import strategy_for, training_device
from edward.train.strategies.processes import Processes

SHORTEST, LONGEST = 20, 24


def random_shard(config: Config) -> Shard:
    rows, batches = config.train.batch_tokens // LONGEST, {}
    for place in range(config.train.accumulate):
        source, target, label = torch.randint(config.model.vocabulary_size, (3, rows, LONGEST))
        real_s, real_t = torch.arange(LONGEST) < torch.randint(SHORTEST, LONGEST + 1, (2, rows, 1))
        direction = torch.randint(2, (rows,))
        batches[place] = Batch(source, real_s, target, label, real_t, direction, int(real_t.sum()))
    return Shard(batches, sum(batch.tokens for batch in batches.values()), Cursor())


def milliseconds(learner: Learner, shard: Shard, widths: Sequence[int]) -> float:
    clock = time.process_time if learner.strategy.device.type == "cpu" else time.perf_counter
    with patch("edward.train.learner.draw_widths", return_value=sorted(widths, reverse=True)):
        began = clock()
        learner.update(1, shard).wait()
        return 1000 * (clock() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="starter")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--set", action="append", default=[], help="with a value in JSON")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--profile", action="store_true", help="list the dearest operators")
    arguments = parser.parse_args()
    settings = {key: json.loads(value) for key, value in (s.split("=") for s in arguments.set)}
    config = build_config(preset_settings(arguments.preset) | settings)

    torch.set_num_threads(1)
    torch.manual_seed(0)
    device = training_device(arguments.device, Processes())
    strategy = strategy_for(device, config.train, Processes())
    learner = Learner(Transformer(config.model, 2).to(device), config.train, strategy=strategy)
    shard, widths = random_shard(config), config.model.widths
    singles = [(width,) for width in widths]
    pairs = list(zip(widths, (*widths[1:], widths[0]), strict=True))

    times: dict[Sequence[int], list[float]] = {}
    for _ in range(1 + arguments.rounds):  # The first warms up.
        for turn in zip(singles, pairs, strict=True):
            for drawn in turn:
                times.setdefault(drawn, []).append(milliseconds(learner, shard, drawn))
    single, dual = (fmean(median(times[drawn][1:]) for drawn in kind) for kind in (singles, pairs))
    row = (arguments.preset, learner.strategy.name, shard.tokens, single, dual, dual / single)
    header = ("Preset", "Device", "Target tokens", "Single, ms", "Dual, ms", "Ratio")
    sys.stdout.write(table(header, [row], 2, markdown=True) + "\n")

    if arguments.profile:
        with torch.profiler.profile() as profile:
            for drawn in pairs:
                milliseconds(learner, shard, drawn)
        order = "self_cpu_time_total" if device.type == "cpu" else "self_device_time_total"
        sys.stdout.write(profile.key_averages().table(sort_by=order, row_limit=25))


if __name__ == "__main__":
    main()

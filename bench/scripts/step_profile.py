"""Where the time of an ONNX bundle goes: `python bench/scripts/step_profile.py BUNDLE...`.

Sentences of 25 random tokens are led through 25 more, one at a time on one thread. The clock splits
that into the two graphs and the host. A second run, under ONNX Runtime's profiler, splits the step.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
from tabulate import tabulate

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.engines.onnx import _Call
from edward_runtime.search.search import Search
from edward_runtime.translator import load_search

TOKENS = 25
ENCODER, HOST = "the encoder", "Python: the search, and binding arrays"
WORDS, WEIGHTS = "a step: scoring the words", "a step: the layers' quantised matrices"
ATTENTION, REST = "a step: attention and routers", "a step: norms, activations and the rest"
_QUANTISED = {"MatMulIntegerToFloat", "MatMulNBits"}
_ATTENDING = {"GroupQueryAttention", "MultiHeadAttention", "MatMul", "FusedMatMul", "Softmax"}


def translate(search: Search, sentences: int) -> None:
    ids = np.random.default_rng(0).integers(300, len(search.vocabulary), (sentences, 2, TOKENS))
    for source, target in ids.tolist():
        for logits_bv in search.force([source], [target[1:]], 0):
            logits_bv.argmax(axis=-1)


def by_graph(bundle: Bundle, sentences: int) -> dict[str, float]:
    """Seconds for a sentence: in the encoder, in all of its steps, and on the host."""
    search, runs, run = load_search(bundle), [], _Call.run

    def timed(call: _Call) -> None:
        began = perf_counter()
        run(call)
        runs.append(perf_counter() - began)

    translate(search, 2)
    with patch.object(_Call, "run", timed):
        began = perf_counter()
        translate(search, sentences)
        whole = perf_counter() - began
    encoder = sum(runs[:: TOKENS + 1])
    parts = {ENCODER: encoder, "steps": sum(runs) - encoder, HOST: whole - sum(runs)}
    return {name: seconds / sentences for name, seconds in parts.items()}


@contextmanager
def profiled() -> Iterator[list[Any]]:
    """Yields the sessions that are opened meanwhile, each of which records its operators."""
    import onnxruntime  # Only after edward_runtime has switched its telemetry off.

    sessions: list[Any] = []
    opener = onnxruntime.InferenceSession

    def opened(path: str, options: Any, *more: Any, **named: Any) -> Any:
        options.enable_profiling = True
        options.profile_file_prefix = str(Path(scratch, Path(path).stem))
        sessions.append(opener(path, options, *more, **named))
        return sessions[-1]

    with TemporaryDirectory() as scratch, patch.object(onnxruntime, "InferenceSession", opened):
        yield sessions


def by_operator(bundle: Bundle) -> dict[str, float]:
    """Each kind's share of the step graph."""
    with profiled() as sessions:
        translate(load_search(bundle), 6)
        _, events = (json.loads(Path(each.end_profiling()).read_bytes()) for each in sessions)
    # An If's time is that of its branch, whose operators are listed too.
    nodes = [e for e in events if e["cat"] == "Node" and e["args"].get("op_name", "If") != "If"]
    scoring = [node for node in nodes if "MatMul" in node["args"]["op_name"]][-1]["name"]
    times: Counter[str] = Counter()
    for node in nodes[len(nodes) // 3 :]:  # Two sentences warm it up.
        operator = node["args"]["op_name"]
        kind = WEIGHTS if operator in _QUANTISED else ATTENTION if operator in _ATTENDING else REST
        times[WORDS if node["name"] == scoring else kind] += node["dur"]
    return {kind: times[kind] / times.total() for kind in (WEIGHTS, WORDS, ATTENTION, REST)}


def column(bundle: Bundle, sentences: int) -> dict[str, str]:
    seconds = by_graph(bundle, sentences)
    whole, steps = sum(seconds.values()), seconds.pop("steps")
    seconds = {kind: steps * share for kind, share in by_operator(bundle).items()} | seconds
    shares = {name: f"{part / whole:.0%}" for name, part in seconds.items()}
    return {
        "a sentence": f"{1000 * whole:.1f} ms",
        "a step": f"{1000 * steps / TOKENS:.2f} ms",
    } | shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", nargs="+", type=Path)
    parser.add_argument("--sentences", type=int, default=20)
    arguments = parser.parse_args()
    columns = [column(Bundle.open(path), arguments.sentences) for path in arguments.bundles]
    rows = [[name, *(each[name] for each in columns)] for name in columns[0]]
    header = ["", *(path.name for path in arguments.bundles)]
    sys.stdout.write(tabulate(rows, header, "github") + "\n")


if __name__ == "__main__":
    main()

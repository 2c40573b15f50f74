"""Several bundles from one command, and what becomes of a converter that is missing or fails."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from edward.progress import Progress
from edward_export import export, pipeline
from edward_export.plan import ExportOptions, choose_formats
from edward_export.targets import TARGETS
from edward_export.variant.cut import cut
from edward_runtime import EdwardError


class Notes(Progress):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(message)


@pytest.mark.parametrize(
    ("targets", "precisions", "routing", "formats", "notes"),
    [
        ("all", ["int8"], "dense", "onnx int8, executorch int8, coreml int8, litert int8", 1),
        ("all", ["fp16"], "auto", "coreml fp16", 4),
        ("all", ["int8"], "sparse", "native int8, onnx int8, executorch int8, litert int8", 1),
        (["tflite", "litert"], "all", "dense", "litert fp32, litert int8, litert int4", 0),
        (
            ["litert", "coreml"],
            ["int8", "fp16"],
            "auto",
            "litert int8, coreml int8, coreml fp16",
            1,
        ),
    ],
)
def test_each_target_gets_the_precisions_that_it_has(targets, precisions, routing, formats, notes):
    progress = Notes()
    chosen = choose_formats(
        ExportOptions(targets=targets, precisions=precisions, routing=routing), progress
    )
    assert ", ".join(f"{target.name} {precision}" for target, precision in chosen) == formats
    assert len(progress.notes) == notes


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--target onnx,coreml --routing sparse", "no branch"),
        ("--target tflite --tflite-runtime --routing sparse", "--tflite-runtime has no branch"),
        ("--target tflite --tflite-runtime --precision int4", "'int4' for litert with --tflite"),
        ("--target onnx,litert --precision int8,fp16", "no precision 'fp16' for onnx or litert"),
        ("--target all --precision int3", "no precision 'int3'"),
        (
            "--target all --routing sparse --precision fp16",
            "no precision 'fp16' for native or onnx or executorch or litert.",
        ),
        ("--target native --routing dense", "runs only the chosen experts"),
        ("--trim-vocabulary=", "empty name"),
        ("--tflite-runtime", "--target litert"),
    ],
)
def test_what_was_named_and_cannot_be_made_is_refused(edward, flags, words, tmp_path):
    run = edward("export", "starter", *flags.split())
    assert (run.status, list(tmp_path.iterdir())) == (2, [])
    assert words in run.err


def test_all_that_cannot_work_is_refused_at_once():
    with pytest.raises(EdwardError) as refusal:
        export("starter", widths=[9], targets=["tensorrt"], directions=["fr-en"])
    assert all(words in str(refusal.value) for words in ("width 9", "tensorrt", "fr-en"))


def test_a_missing_extra_gives_its_command_and_costs_only_its_own_bundles(
    edward, tiny_checkpoint, monkeypatch
):
    for name in ("executorch", "coreml", "litert"):
        monkeypatch.setitem(TARGETS, name, replace(TARGETS[name], modules=("absent_converter",)))
    run = edward("export", tiny_checkpoint, "--width", "all", "--target", "all")
    assert run.status == 2
    assert f"{sys.executable} -m pip install 'edward-nmt[coreml]'" in run.err
    verdicts = [line.split()[-1] for line in run.out.splitlines()[-21:]]
    assert verdicts == (["passed"] * 4 + ["ERROR"] * 3) * 3
    assert sorted(path.name for path in Path("bundles").iterdir()) == [
        f"tiny-{width}-{target}-int8" for width in (16, 32, 64) for target in ("native", "onnx")
    ]


@pytest.fixture
def converter(monkeypatch, tmp_path_factory):
    """Makes `body` the litert target, also in the process that converts."""

    def install(body):
        site = tmp_path_factory.mktemp("site")
        (site / "sitecustomize.py").write_text(
            "import os, sys, types\n"
            f"def lower(variant, spec, folder, progress): {body}\n"
            "sys.modules['edward_export.targets.litert'] = types.SimpleNamespace(lower=lower)\n"
        )
        monkeypatch.setenv("PYTHONPATH", str(site))

    return install


def test_a_converter_that_aborts_loses_no_other_bundle(converter, tiny_checkpoint, tmp_path):
    converter("os.abort()")
    lost, kept = export(tiny_checkpoint, targets=["litert", "onnx"], out=tmp_path)
    assert lost.path is None and "ended with status" in lost.error
    assert list(tmp_path.iterdir()) == [kept.path]
    with pytest.raises(EdwardError, match="litert converter failed"):
        export(tiny_checkpoint, targets=["litert"], out=tmp_path / "alone")


def test_an_unforeseen_error_loses_no_other_bundle(tiny_checkpoint, monkeypatch, tmp_path):
    monkeypatch.setattr(
        pipeline, "cut", lambda model, spec: cut(model, spec) if spec.precision == "int8" else 1 / 0
    )
    lost, kept = export(tiny_checkpoint, precisions=["int4", "int8"], out=tmp_path)
    assert "ZeroDivisionError" in lost.error and kept.validation.passed
    with pytest.raises(EdwardError, match="cannot hold several"):
        export(tiny_checkpoint, widths="all", out=kept.path)


def test_an_interruption_ends_the_converter_and_leaves_nothing(
    converter, tiny_checkpoint, tmp_path
):
    class Impatient(Progress):
        def status(self, message, done=None):
            if message.split()[-1].isdecimal():
                raise KeyboardInterrupt(message.split()[-1])

    converter("progress.status(str(os.getpid())); __import__('time').sleep(600)")
    with pytest.raises(KeyboardInterrupt) as interruption:
        export(tiny_checkpoint, targets=["litert"], out=tmp_path / "out", progress=Impatient())
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(int(str(interruption.value)), 0)


@pytest.mark.parametrize("flags", [[], ["--verbose"]])
def test_a_converters_noise_needs_verbose(converter, edward, tiny_checkpoint, flags):
    converter(
        "os.write(1, b'chatter\\n'); os.write(2, b'\\xff babble\\n'); raise KeyError('cause')"
    )
    run = edward("export", tiny_checkpoint, "--target", "litert", "--json", *flags)
    assert run.status == 2 and "KeyError: 'cause'" in run.json["error"]
    assert [word in run.err for word in ("chatter", "babble", "Traceback")] == [bool(flags)] * 3

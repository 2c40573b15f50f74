import pytest

from edward.train.settings.idle import idle_notes
from edward.train.settings.layers import build_config, file_settings, preset_settings
from edward.train.strategies.cuda_graphs import CudaGraphs
from edward.train.strategies.eager import Strategy
from edward_runtime import EdwardError


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train.learning_rat": 1}, "Did you mean train.learning_rate?"),
        ({"steps": 1}, "unknown config key 'steps'"),
        ({"train.steps": "many"}, "train.steps = 'many'"),
        ({"train.steps": 0}, "train.steps = 0"),
        ({"train.learning_rate": float("nan")}, "train.learning_rate = nan"),
        ({"train.clip_norm": float("inf")}, "train.clip_norm = inf"),
        ({"train.optimizer": "sgd"}, "train.optimizer = 'sgd'.\nChoose from adamw, muon."),
        ({"model.activation": 3}, "Choose from silu, relu, gelu, gelu_tanh."),
        ({"train.active_experts": 4.5}, "is 4.5, but model.experts is only 4"),
        ({"model.heads": 7}, "size 512 must be even and a multiple of heads 7"),
        ({"model.widths": [64, 32]}, "widths must rise"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(EdwardError) as refusal:
        build_config(settings)
    assert message in str(refusal.value)


def test_a_lone_expert_needs_no_other_setting():
    assert build_config({"model.experts": 1}).train.active_experts == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_file_saved_on_windows_is_read(encoding, tmp_path):
    (tmp_path / "a.toml").write_bytes("[train]\r\nsteps = 7\r\n".encode(encoding))
    assert build_config(file_settings(tmp_path / "a.toml")).train.steps == 7


@pytest.mark.parametrize("content", [b"[train\n", b"\xff\xfe[", b"[trian]\nsteps = 1"])
def test_a_bad_config_file_is_named(tmp_path, content):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(EdwardError, match=r"bad\.toml"):
        file_settings(tmp_path / "bad.toml")


def test_phone_preset_has_a_deep_encoder_and_two_decoder_layers():
    model = build_config(preset_settings("phone")).model
    assert model.encoder_layers > model.decoder_layers == 2


@pytest.mark.parametrize(
    ("setting", "idle_in", "heeded_in"),
    [
        ({"train.pairing": "rdrop"}, "starter", "paper"),
        ({"train.consistency": 5}, "base", "starter"),
        ({"model.top_k": 1}, "paper", "gshard"),
        ({"train.active_experts": 1.5}, "switch", "paper"),
        ({"model.shared": "common"}, "base", "switch"),
        ({"model.shared_damping": 0.5}, "switch", "paper"),
    ],
)
def test_a_setting_that_the_others_leave_idle_is_named(setting, idle_in, heeded_in):
    [note], none = (
        idle_notes(setting, build_config(preset_settings(preset) | setting), Strategy)
        for preset in (idle_in, heeded_in)
    )
    assert note.startswith(f"{min(setting)} changes nothing") and not none


@pytest.mark.parametrize(
    ("strategy", "idle"), [(Strategy, "train.cuda_graphs"), (CudaGraphs, "train.routing")]
)
def test_a_setting_that_the_strategy_ignores_is_named(strategy, idle):
    settings = {"train.cuda_graphs": True, "train.routing": "sparse"}
    [note] = idle_notes(settings, build_config(settings), strategy)
    assert note.startswith(idle)


def test_a_list_of_one_needs_no_brackets():
    model = build_config({"model.widths": 512, "model.depths": 1}).model
    assert (model.widths, model.depths) == ((512,), (1,))

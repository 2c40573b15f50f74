import pytest

from edward.train.settings import build_config, file_settings, preset_settings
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
        ({"train.optimizer": "sgd"}, "train.optimizer = 'sgd'"),
        ({"model.heads": 7}, "size 512 must be even and a multiple of heads 7"),
        ({"model.widths": [64, 32]}, "widths must rise"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(EdwardError) as refusal:
        build_config(settings)
    assert message in str(refusal.value)


def test_a_config_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "a.toml").write_bytes(b"\xef\xbb\xbf[train]\r\nsteps = 7\r\n")
    assert build_config(file_settings(tmp_path / "a.toml")).train.steps == 7


@pytest.mark.parametrize("content", [b"[train\n", b"\xff\xfe[", b"[trian]\nsteps = 1"])
def test_a_bad_config_file_is_named(tmp_path, content):
    (tmp_path / "bad.toml").write_bytes(content)
    with pytest.raises(EdwardError, match=r"bad\.toml"):
        file_settings(tmp_path / "bad.toml")


def test_phone_preset_has_a_deep_encoder_and_two_decoder_layers():
    model = build_config(preset_settings("phone")).model
    assert model.encoder_layers > model.decoder_layers == 2

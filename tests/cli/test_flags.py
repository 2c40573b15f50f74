import pytest

from edward.cli.flags import Vocabulary

FLAGS = {"--overwrite", "--width", "--no-validate", "--out", "--set", "--resume", "--columns"}


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Pass `overwrite`, or `overwrite=True`.", "Pass --overwrite, or --overwrite."),
        ("`widths=256` or `widths=[64, 128]`", "--width 256 or --width 64,128"),
        ("`validate=False`", "--no-validate"),
        ("`out='my run'` or `out=DIR`", "--out 'my run' or --out DIR"),
        ("`columns=['de=Quelle', 'en=3']`", "--columns de=Quelle,en=3"),
        ("`settings={'model.depths': [2]}`", "--set 'model.depths=[2]'"),
        ("`settings=train.steps=N`", "--set train.steps=N"),
        ("`train('a b', resume=True, out='x')`", "edward train 'a b' --resume --out x"),
        ("`cancel`, `open(x)`, `train(`, `a b`", "`cancel`, `open(x)`, `train(`, `a b`"),
    ],
)
def test_keywords_are_shown_as_flags(message, shown):
    assert Vocabulary({"train"}, FLAGS).reword(message) == shown

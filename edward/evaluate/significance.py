"""Whether a difference in quality is more than noise."""

from sacrebleu.metrics import CHRF
from sacrebleu.significance import PairedTest, Result

from edward.evaluate.metrics import Lines

_LEVEL = 0.05


def chrf_differs(outputs: Lines, baseline: Lines, references: Lines) -> bool:
    """By sacreBLEU's paired bootstrap, with 1,000 seeded resamples."""
    systems = [("baseline", baseline), ("system", outputs)]
    _, results = PairedTest(systems, {"chrf": CHRF()}, [references], "bs", n_samples=1000)()
    result = results["chrF2"][1]
    assert isinstance(result, Result) and result.p_value is not None
    return result.p_value < _LEVEL

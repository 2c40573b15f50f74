import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward_bench.fitting.budget import Costs, read_budget
from edward_bench.fitting.planner import Planner
from edward_bench.fitting.recipes import Prospect, Recipe
from edward_runtime import EdwardError

PROSPECTS = [
    Prospect(
        Recipe(width, precision, layers),
        loss=100 / width + (precision == "int4") / 50 + bool(layers) / 5,
        least_bytes=(500 + width * (8 if layers else 10)) * (1000 if precision == "int8" else 560),
        work=(200 + width) * (1 if layers else 2),
    )
    for width in range(64, 513, 32)
    for precision in ("int8", "int4")
    for layers in (None, 1)
]


def true_costs(prospect):
    """With fixed costs, and an int4 that is larger and slower than the forecast knows."""
    in_int4 = prospect.recipe.precision == "int4"
    size = round(80_000 + prospect.least_bytes * (1.15 if in_int4 else 1.03))
    return Costs(size, 70_000_000 + 2 * size, 3 + prospect.work / (150 if in_int4 else 200))


def tried(budget, passes=lambda prospect: True):
    planner, trials = Planner(list(PROSPECTS), budget), []
    while prospect := planner.next():
        planner.record(prospect, true_costs(prospect), passes(prospect))
        trials.append(prospect)
    return trials


@given(
    st.builds(Costs, bytes=st.integers(100_000, 7_000_000))
    | st.builds(Costs, peak_rss_bytes=st.integers(69_000_000, 83_000_000))
    | st.builds(Costs, latency_ms=st.floats(1, 12))
    | st.builds(Costs, bytes=st.integers(700_000, 7_000_000), latency_ms=st.floats(4, 12))
)
def test_a_few_trials_find_the_best_that_fits_or_else_the_nearest(budget):
    def strain(prospect):
        return true_costs(prospect).strain(budget)

    def least_loss(prospects):
        return min((each.loss for each in prospects if strain(each) <= 1), default=None)

    trials = tried(budget)
    assert len(set(trials)) == len(trials) <= 16
    if least_loss(PROSPECTS) is None:
        assert min(map(strain, trials)) <= 1.02 * min(map(strain, PROSPECTS))
    else:
        assert least_loss(trials) == least_loss(PROSPECTS)


def test_a_size_that_nothing_reaches_costs_one_or_two_trials():
    assert len(tried(Costs(bytes=1000))) <= 2


def test_each_kind_of_cut_gets_a_trial_though_others_fit():
    recipes = [prospect.recipe for prospect in tried(Costs(bytes=10**9))]
    assert {recipe.precision for recipe in recipes} == {"int8", "int4"}
    assert {recipe.decoder_layers for recipe in recipes} == {None, 1}
    assert len(recipes) <= 6


def test_a_bundle_that_fails_its_gate_does_not_count():
    trials = tried(Costs(bytes=3_000_000), lambda prospect: prospect.recipe.precision == "int8")
    assert any(p.recipe.precision == "int8" and true_costs(p).bytes <= 3_000_000 for p in trials)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ("4MB", 4_000_000),
        (" 4.1 mb", 4_100_000),
        ("1MiB", 2**20),
        (".5GB", 5 * 10**8),
        (1234, 1234),
    ],
)
def test_sizes_are_exact(size, expected):
    assert read_budget(size, None, "0.04s") == Costs(bytes=expected, latency_ms=40)


@pytest.mark.parametrize("size", ["", "0MB", "-4MB", "4,5MB", "4ms", "MB", "1e9", "nan", "0.1", 0])
def test_a_size_that_is_none_is_refused(size):
    with pytest.raises(EdwardError, match=r"`max_size` cannot be(?s:.*)such as 4MB"):
        read_budget(size, None, None)

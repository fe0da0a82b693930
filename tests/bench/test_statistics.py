"""The statistics, against rliable, SciPy and made-up truths."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nc_baselines.bench.statistics import Sample, estimate, improvement, iqm, resample_seeds

# Seeds by plants. The figures below are those of rliable 1.2.0 on these, with 30,000 draws.
OURS = np.array(
    [
        [1.03, 0.84, 1.21, 2.16, 2.36, 1.23],
        [0.81, 0.71, 0.88, 1.25, 1.41, 2.55],
        [0.76, 0.77, 1.03, 1.22, 2.11, 1.55],
        [0.67, 0.57, 0.42, 1.34, 1.75, 1.32],
        [1.2, 0.48, 0.92, 1.04, 2.14, 2.56],
    ]
)
THEIRS = np.array(
    [
        [0.78, 0.99, 0.81, 0.7, 1.37, 1.91],
        [1.07, 1.27, 0.95, 1.16, 1.11, 1.19],
        [0.44, 1.59, 0.91, 1.11, 1.05, 2.3],
        [0.46, 0.83, 0.81, 1.43, 1.31, 1.28],
    ]
)


def samples(table):
    return [Sample(column[:, None, None], np.ones((1, 1))) for column in table.T]


def test_the_figures_are_rliables():
    ours, theirs = np.hsplit(OURS, 6), np.hsplit(THEIRS, 6)
    found = estimate(samples(OURS))
    assert found.value == pytest.approx(1.1425)
    assert improvement(ours, theirs) == pytest.approx(0.375)
    plain = np.quantile(resample_seeds(ours, np.random.default_rng(0), 30_000), [0.025, 0.975])
    assert plain == pytest.approx([1.063125, 1.3], abs=0.004)
    widening = np.log(np.divide(found.interval(), found.value)) / np.log(plain / found.value)
    assert widening == pytest.approx(np.sqrt(5 / 4) * stats.t.ppf(0.975, 24) / 1.96, rel=0.08)


@given(*[st.lists(st.integers(1, 9), min_size=1, max_size=20)] * 2)
def test_the_mean_and_the_chance_are_scipys(ours, theirs):
    assert iqm([np.c_[ours]]) == pytest.approx(stats.trim_mean(ours, 0.25))
    chance = stats.mannwhitneyu(theirs, ours).statistic / len(ours) / len(theirs)
    assert improvement([np.c_[ours]], [np.c_[theirs]]) == pytest.approx(chance)


@pytest.mark.parametrize(("seeds", "plants"), [(3, 1), (5, 1), (5, 3)])
def test_twins_are_tied_and_a_fifth_more_cost_is_found(seeds, plants):
    """Seeds spread by 5%. Episodes differ far more, but alike for all agents."""
    rng = np.random.default_rng(seeds)

    def agent(yardstick, factor, name):
        luck = rng.lognormal(0, 0.05, (plants, seeds, 1, 1))
        costs = factor * yardstick * luck * rng.lognormal(0, 0.03, (plants, seeds, 1, 32))
        return estimate([Sample(one, yardstick) for one in costs], name)

    ties = finds = covered = 0
    for _ in range(150):
        yardstick = rng.lognormal(-4, 0.5, (1, 32))
        first = agent(yardstick, 1, "a")
        ties += first.ties(agent(yardstick, 1, "b"))
        finds += not first.ties(agent(yardstick, 1.2, "c"))
        covered += first.interval()[0] <= 1 <= first.interval()[1]
    assert ties >= 0.9 * 150 and covered >= 0.9 * 150
    assert finds >= (0.9 if seeds == 5 else 0.75) * 150


def test_reruns_and_further_scenarios_of_the_same_agent_are_not_new_samples():
    rng = np.random.default_rng(0)
    costs, yardstick = rng.lognormal(0, 0.3, (1, 1, 16)), np.ones((1, 16))
    once = estimate([Sample(costs, yardstick)]).interval()
    assert estimate([Sample(costs.repeat(50, 0), yardstick)]).interval() == pytest.approx(once)
    student = stats.t.interval(0.95, 15, costs.mean(), stats.sem(costs.ravel()))
    assert once == pytest.approx(student, rel=0.03)

    seeds = rng.lognormal(0, 0.1, (4, 1, 1))
    alone = estimate([Sample(seeds, np.ones((1, 1)))]).interval()
    assert estimate([Sample(seeds.repeat(7, 1), np.ones((7, 1)))]).interval() == pytest.approx(
        alone
    )


def test_episodes_are_paired():
    yardstick = np.random.default_rng(0).lognormal(0, 2, (1, 8))
    assert estimate([Sample(0.99 * yardstick[None], yardstick)]).interval() == pytest.approx(
        [0.99] * 2
    )


def test_more_seeds_do_not_make_a_plant_count_for_more():
    good, bad = np.full((9, 1, 1), 0.5), np.full((1, 1, 1), 2.0)
    found = estimate([Sample(costs, np.ones((1, 1))) for costs in (good, bad)])
    assert (found.value, *found.interval()) == pytest.approx([1.25] * 3)


@given(st.lists(st.sampled_from([1, 2, 3, 6]), min_size=1, max_size=5), st.integers(0, 99))
def test_unequal_seeds_count_as_if_each_plants_were_repeated_to_the_same_number(seeds, seed):
    rng = np.random.default_rng(seed)
    costs = [rng.lognormal(0, 1, (count, 4, 1)) for count in seeds]
    repeated = np.ravel([one.repeat(6 // len(one), 0) for one in costs])
    found = estimate([Sample(one, np.ones((4, 1))) for one in costs])
    assert found.value == pytest.approx(stats.trim_mean(repeated, 0.25))

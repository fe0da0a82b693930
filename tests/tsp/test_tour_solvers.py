from itertools import permutations

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nc_agents
from nc_agents.agent import UnsuitableError
from nc_agents.tsp.local_search import improve
from nc_baselines.bench.tours import instance_of, score
from nc_envs.tsp import Instance, read

ID = "nc/TSP-v0"
QUICK = {
    "nearest": {},
    "two-opt": {"kicks": 50},
    "exact": {},
    "hopfield": {"restarts": 8, "steps": 150},
    "boltzmann": {"restarts": 2, "sweeps": 300},
    "kohonen": {"restarts": 2, "epochs": 40},
    "attention": {},
    "recursive": {},
}
TEN = Instance(
    np.column_stack(
        [
            [0.4000, 0.2439, 0.1707, 0.2293, 0.5171, 0.8732, 0.6878, 0.8488, 0.6683, 0.6195],
            [0.4439, 0.1463, 0.2293, 0.7610, 0.9414, 0.6536, 0.5219, 0.3609, 0.2536, 0.2634],
        ]
    )
)
ONE_WAY = Instance(weights=np.random.default_rng(0).integers(1, 99, (8, 8)))


def agent(name, **settings):
    return nc_agents.make(name, gym.make(ID, cities=10), **settings)


def grids(least, most):
    """Cities on a small grid, so that ties, lines and equal points are common."""
    point = st.tuples(st.integers(0, 9), st.integers(0, 9))
    metric = st.sampled_from(["EUCLIDEAN", "EUC_2D", "MAN_2D", "GEO"])
    return st.builds(Instance, st.lists(point, min_size=least, max_size=most), metric=metric)


def matrices(n):
    numbers = st.lists(st.integers(0, 50), min_size=n * n, max_size=n * n)
    return numbers.map(lambda values: Instance(weights=np.reshape(values, (n, n))))


@given(grids(2, 8) | st.integers(2, 7).flatmap(matrices))
def test_exact_equals_brute_force(instance):
    tours = np.array([(0, *rest) for rest in permutations(range(1, instance.cities))])
    least = instance.matrix()[tours, np.roll(tours, -1, 1)].sum(axis=1).min()
    assert instance.length(agent("exact").solve(instance)) == pytest.approx(least)


@pytest.mark.parametrize(
    ("file", "optimum"),
    [("br17.atsp", 39), ("ftv33.atsp", 1286), ("gr24.tsp", 1272), ("eil51.tsp", 426)],
)
def test_exact_finds_published_optima(data, file, optimum):
    instance = read(data / "tsplib" / file)
    assert instance.length(agent("exact").solve(instance)) == optimum


def test_exact_gives_up_rather_than_guess():
    with pytest.raises(UnsuitableError, match="no proof"):
        agent("exact", seconds=0).solve(instance_of({"cities": 60}, 0))


@given(grids(2, 60) | matrices(15))
def test_nearest_equals_the_plain_rule(instance):
    matrix, tour = instance.matrix(), [0]
    while len(tour) < instance.cities:
        matrix[:, tour[-1]] = np.inf
        tour.append(matrix[tour[-1]].argmin())
    assert agent("nearest").solve(instance).tolist() == tour


@given(grids(2, 40), st.integers(0, 99))
def test_kicks_never_lengthen_a_tour(instance, seed):
    start = np.random.default_rng(seed).permutation(instance.cities)
    lengths = [instance.length(improve(instance, start, kicks, seed)) for kicks in (0, 30)]
    assert instance.length(start) + 1e-9 >= lengths[0] >= lengths[1] - 1e-9


def test_local_search_untangles_a_circle():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 12)
    circle = Instance(np.column_stack([np.cos(angles), np.sin(angles)]))
    best = circle.length(np.argsort(angles))
    assert circle.length(improve(circle, np.arange(12))) == pytest.approx(best)


@pytest.mark.parametrize("name", ["two-opt", "hopfield", "boltzmann", "kohonen", "attention"])
def test_defaults_find_the_optimum_of_the_classic_ten_cities(name):
    assert TEN.length(agent(name).solve(TEN)) == pytest.approx(2.690671, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "gap"),
    [
        ("two-opt", 0.01),
        ("hopfield", 0.04),
        ("boltzmann", 0.03),
        ("kohonen", 0.03),
        ("attention", 0.025),
    ],
)
def test_defaults_come_near_the_optimum_of_forty_cities(name, gap):
    options = {"cities": 40}
    best, own = (score(agent(who), None, options, [7, 8]) for who in ("exact", name))
    assert all(row["proven"] for row in best) and not any(row["proven"] for row in own)
    assert 1 - 1e-9 <= sum(row["cost"] for row in own) / sum(row["cost"] for row in best) < 1 + gap


def test_kohonen_on_a_ring_too_long_to_search_whole():
    instance = instance_of({"cities": 2_000}, 0)
    ring, search = agent("kohonen", restarts=1, epochs=100), agent("two-opt", kicks=0)
    assert instance.length(ring.solve(instance)) < 1.03 * instance.length(search.solve(instance))


@pytest.mark.parametrize("name", QUICK)
@settings(max_examples=12)
@given(instance=grids(2, 12))
def test_degenerate_cities_give_a_tour(name, instance):
    assert instance.is_tour(agent(name, **QUICK[name]).solve(instance))


@pytest.mark.parametrize("name", QUICK)
def test_act_plays_what_solve_finds_also_after_loading(name, tmp_path):
    envs = gym.make_vec(ID, 2, cities=9)
    first = nc_agents.make(name, envs, seed=4, **QUICK[name])
    first.save(tmp_path / "agent.nca")
    loaded, (obs, _) = nc_agents.load(tmp_path / "agent.nca"), envs.reset(seed=1)
    expected, played = [first.solve(instance) for instance in envs.instances], []
    for _ in range(9):
        played.append(loaded.act(obs))
        obs, *_ = envs.step(played[-1])
    assert (np.transpose(played) == expected).all()


def test_a_matrix_reaches_a_solver_and_is_never_played_stale():
    env, other = (
        gym.make(ID, instance=Instance(weights=w)) for w in (ONE_WAY.weights, ONE_WAY.weights.T)
    )
    exact, (obs, _), total = nc_agents.make("exact", env), env.reset(), 0.0
    obs, *_ = env.step(5)  # the caller chooses the start
    for _ in range(7):
        obs, reward, *_ = env.step(exact.act(obs))
        total -= reward
    assert total == ONE_WAY.length(exact.solve(ONE_WAY))
    with pytest.raises(ValueError, match="attach"):
        exact.act(other.reset()[0])


@pytest.mark.parametrize(
    ("name", "settings", "instance", "message"),
    [
        ("kohonen", {}, ONE_WAY, "needs coordinates"),
        ("attention", {}, ONE_WAY, "needs coordinates"),
        ("two-opt", {}, ONE_WAY, "needs symmetric"),
        ("hopfield", {"polish": True}, ONE_WAY, r"hopfield\+polish needs symmetric"),
        ("hopfield", {}, Instance(np.zeros((20_000, 2))), "at most 300 cities"),
    ],
)
def test_an_unsuitable_instance_is_refused_with_the_reason(name, settings, instance, message):
    with pytest.raises(UnsuitableError, match=message):
        nc_agents.make(name, gym.make(ID, instance=instance), **settings)
    with pytest.raises(UnsuitableError, match=message):
        agent(name, **settings).solve(instance)


@pytest.mark.parametrize("name", ["hopfield", "boltzmann"])
def test_networks_follow_a_one_way_ring(name):
    order = np.random.default_rng(1).permutation(9)
    weights = np.full((9, 9), 10.0)
    weights[order, np.roll(order, -1)] = 1.0
    ring = Instance(weights=weights)
    assert ring.length(agent(name).solve(ring)) == 9


@pytest.mark.slow
def test_the_1985_form_fails_often_and_is_not_repaired():
    rows = [
        score(agent("hopfield", form=1985, polish=True, seed=seed), TEN, {}, [0])[0]
        for seed in range(8)
    ]
    failed = [row for row in rows if row["failed"]]
    assert 4 <= len(failed) < 8
    assert all(len(set(row["tour"])) < 10 and row["cost"] > 10 for row in failed)


def test_polish_shortens_and_shows_in_the_label():
    instance, polished = instance_of({"cities": 50}, 0), agent("nearest", polish=True)
    assert polished.label == "nearest+polish"
    assert instance.length(polished.solve(instance)) < instance.length(
        agent("nearest").solve(instance)
    )


def test_a_trace_ends_at_the_tour_and_its_length():
    network = agent("hopfield")
    trace = network.trace(TEN)
    assert (trace.tour == network.solve(TEN)).all()
    assert (trace.activity[-1].argmax(axis=0) == trace.tour).all()
    assert trace.activity[0] == pytest.approx(np.full((10, 10), 0.1), abs=0.06)
    assert trace.energy[-1] == pytest.approx(TEN.length(trace.tour), rel=0.01)


def test_the_1985_energy_falls():
    energy = agent("hopfield", form=1985).trace(TEN).energy
    assert (np.diff(energy) < 1e-3 * energy[1:]).all() and energy[-1] < energy[0]


def test_fast_tsp_takes_distances_beyond_its_integers():
    pytest.importorskip("fast_tsp")
    large = Instance(TEN.coordinates * 1e7)
    assert TEN.length(agent("fast-tsp", seconds=0.05).solve(large)) == pytest.approx(2.690671)


def test_exact_is_not_blinded_by_forbidden_ways():
    rng = np.random.default_rng(2)
    weights, forbidden = rng.random((15, 15)), rng.random((15, 15)) < 0.6
    mild, huge = (Instance(weights=np.where(forbidden, big, weights)) for big in (20.0, 1e18))
    assert huge.length(agent("nearest").solve(huge)) > 1e17
    assert huge.length(agent("exact").solve(huge)) == mild.length(agent("exact").solve(mild))

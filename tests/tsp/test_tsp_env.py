import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

from nc_envs.tsp import Instance

ID = "nc/TSP-v0"
ONE_WAY = Instance(weights=np.random.default_rng(0).integers(1, 99, (6, 6)))
ROUNDED = Instance(np.random.default_rng(0).uniform(-500, 500, (6, 2)), metric="EUC_2D")
WORLD = Instance(np.random.default_rng(0).uniform(-80, 80, (6, 2)), metric="GEO")
KINDS = [{"cities": 6}, *({"instance": instance} for instance in (ONE_WAY, ROUNDED, WORLD))]


@pytest.mark.parametrize("options", KINDS[:3])
def test_the_checkers_pass_without_a_warning(options):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(ID, **options).unwrapped)
        check_for_sb3(gym.make(ID, **options))


@given(st.sampled_from(KINDS), st.permutations(range(6)), st.integers(0, 2**40))
def test_rewards_add_up_to_minus_the_length(options, tour, seed):
    env = gym.make(ID, **options).unwrapped
    env.reset(seed=seed)
    (instance,), layout, total = env.instances, env.layout, 0.0
    for done, city in enumerate(tour, 1):
        obs, reward, terminated, truncated, info = env.step(city)
        total += reward
        assert obs in env.observation_space
        assert (terminated, truncated) == (done == 6, False)
        assert set(np.flatnonzero(env.action_masks())) == set(tour[done:])
        assert layout.current_city(obs) == city
        assert (obs[layout.first][1:] == instance.features[tour[0]]).all()
    length = instance.matrix()[tour, np.roll(tour, -1)].sum()
    assert -total == pytest.approx(length) == info["length"]


@given(st.sampled_from(KINDS), st.permutations(range(6)), st.integers(1, 5))
def test_a_revisit_ends_the_episode_and_never_pays(options, tour, visits):
    env = gym.make(ID, **options).unwrapped
    env.reset(seed=0)
    for city in tour[:visits]:
        env.step(city)
    _, reward, terminated, _, info = env.step(tour[0])
    assert terminated and info["revisit"]
    assert -reward > 6 * env.instances[0].matrix().max()
    assert env.step(tour[-1])[1:3] == (0.0, True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("options", KINDS[:2])
def test_the_native_vector_env_equals_single_envs(options, mode):
    native = gym.make_vec(ID, 5, autoreset_mode=mode, **options)
    serial = gym.make_vec(ID, 5, "sync", {"autoreset_mode": mode}, **options)
    rng = np.random.default_rng(0)
    assert (native.reset(seed=3)[0] == serial.reset(seed=3)[0]).all()
    for _ in range(60):
        actions = (rng.random((5, 6)) + 0.6 * native.action_masks()).argmax(axis=1)
        ours, theirs = native.step(actions), serial.step(actions)
        for mine, other in zip(ours[:4], theirs[:4], strict=True):
            assert (mine == other).all()
        assert (ours[4]["length"] == theirs[4]["length"]).all()
        if mode is AutoresetMode.DISABLED and ours[2].any():
            fresh = [envs.reset(options={"reset_mask": ours[2]})[0] for envs in (native, serial)]
            assert (fresh[0] == fresh[1]).all()


def test_random_cities_are_uniform_and_new_each_episode():
    envs = gym.make_vec(ID, 200, cities=50)
    points = np.array([envs.reset(seed=seed)[0][:, :100] for seed in (0, None)])
    assert len(np.unique(points.reshape(400, -1), axis=0)) == 400
    counts, *_ = np.histogram2d(*points.reshape(-1, 2).T, bins=4, range=[(0, 1)] * 2)
    assert counts == pytest.approx(np.full((4, 4), 1250), rel=0.1)


@pytest.mark.parametrize("action", [-1, 6, 1.5, np.nan, [1, 2], "a"])
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env = gym.make(ID, cities=6).unwrapped
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action"):
        env.step(action)
    assert env.action_masks().all()


@pytest.mark.parametrize(
    "options", [{"cities": 1}, {"cities": 10**9}, {"cities": 2.5}, {"cities": 5, "instance": WORLD}]
)
def test_bad_sizes_are_refused(options):
    with pytest.raises(ValueError, match="cities"):
        gym.make(ID, **options)


@pytest.mark.parametrize("options", KINDS[:2])
def test_frames_show_the_tour_growing_and_survive_a_pickle(options):
    env = gym.make(ID, render_mode="rgb_array", **options).unwrapped
    env.reset(seed=0)
    blue = []
    for city in range(6):
        env.step(city)
        frame = env.render().astype(int)
        blue.append(np.count_nonzero(frame[..., 2] - frame[..., 0] > 60))
    assert blue[0] == 0 and (np.diff(blue) > 0).all()
    assert (pickle.loads(pickle.dumps(env)).render() == frame).all()

"""Registering a plant enrols it here."""

import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from plants import PLANT_IDS, play, wiggle
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import nc_envs


@pytest.mark.parametrize("id", PLANT_IDS)
def test_checkers_pass_without_warnings(id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(id), skip_render_check=id not in ("nc/SISO-v0", "nc/Arm-v0"))
        sb3_check_env(gym.make(id))


@pytest.mark.parametrize("id", PLANT_IDS)
def test_each_row_equals_a_single_env_under_every_stress(id):
    for scenario in nc_envs.SCENARIOS:
        envs = gym.make_vec(id, 3, scenario=scenario, autoreset_mode="Disabled")
        actions = wiggle(200, *envs.action_space.shape, size=0.3)
        obs, rewards, signals = play(envs, actions, seed=7)
        assert envs.observation_space.contains(obs[-1])
        one_obs, one_rewards, one = play(gym.make(id, scenario=scenario), actions[:, 2], seed=9)
        np.testing.assert_allclose(one_obs, obs[: len(one_obs), 2], atol=1e-6)
        np.testing.assert_allclose(one_rewards, rewards[: len(one_rewards), 2], atol=1e-9)
        np.testing.assert_allclose(one["output"], signals["output"][: len(one_obs), 2], atol=1e-9)


@pytest.mark.parametrize("id", PLANT_IDS)
def test_frames_show_the_episode(id):
    env = gym.make(id, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    for action in wiggle(5, *env.action_space.shape):
        env.step(action)
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert (first != env.render()).any()


def test_an_env_is_copied_in_mid_episode():
    env = gym.make("nc/Arm-v0", render_mode="rgb_array")
    play(env, wiggle(10, 1))
    env.render()
    twin = pickle.loads(pickle.dumps(env))
    for action in wiggle(10, 1, seed=1):
        np.testing.assert_array_equal(env.step(action)[0], twin.step(action)[0])
    np.testing.assert_array_equal(env.render(), twin.render())


def test_importing_and_stepping_needs_no_torch():
    code = "import nc_envs, sys; nc_envs.make('SISO').reset(); nc_envs.tsp; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_another_package_adds_a_plant_through_an_entry_point(tmp_path):
    (tmp_path / "extra-1.dist-info").mkdir()
    (tmp_path / "extra-1.dist-info/METADATA").write_text("Name: extra\nVersion: 1\n")
    (tmp_path / "extra-1.dist-info/entry_points.txt").write_text(
        "[nc_envs.plants]\nextra/Lag-v0 = extra:plant\n[nc_agents.agents]\nstill = extra:Still\n"
    )
    (tmp_path / "extra.py").write_text(
        "import nc_envs, nc_agents\n"
        "plant = nc_envs.from_tf([1], [1, 1], dt=0.25, inputs={'u': (-1, 1)}, outputs={'y': (-1, 1)})\n"
        "class Still(nc_agents.Agent): pass\n"
    )
    code = "import gymnasium as g, nc_agents as a; print(a.make('still', g.make('extra/Lag-v0')).interface.dt)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"0.25"

"""The deep learners with `device="cuda"`."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from plants import cost

import nc_agents
import nc_envs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
LEARNERS = ["dqn", "reinforce", "ppo", "sac", "ddpg", "td3", "residual", "sb3-ppo", "sb3-sac"]


def trained(name, steps, device, **options):
    env = nc_envs.make("Arm", **options)
    return nc_agents.make(name, env, device=device).learn(env, steps)


def actions(agent, **options):
    return agent.act(gym.make_vec("nc/Arm-v0", 32, **options).reset(seed=0)[0])


@pytest.mark.parametrize("name", LEARNERS)
def test_a_seed_repeats_and_the_saved_agent_acts_the_same(name, tmp_path):
    steps = 200 if name == "sb3-sac" else 3_000
    agent = trained(name, steps, "cuda")
    np.testing.assert_array_equal(actions(agent), actions(trained(name, steps, "cuda")))
    agent.save(tmp_path / "agent.nca")
    np.testing.assert_allclose(
        actions(nc_agents.load(tmp_path / "agent.nca")), actions(agent), atol=1e-4
    )


@pytest.mark.parametrize("name", ["dqn", "ppo", "sac", "td3"])
def test_it_learns_as_well_as_on_the_cpu(name):
    on_gpu, on_cpu = (cost(trained(name, 10_000, device), "Arm") for device in ("cuda", "cpu"))
    assert on_gpu < 1.5 * on_cpu


def test_the_pixel_dqn_repeats():
    first, second = (trained("dqn", 1_500, "cuda", pixels=True) for _ in range(2))
    np.testing.assert_array_equal(first._arrays()["q"], second._arrays()["q"])

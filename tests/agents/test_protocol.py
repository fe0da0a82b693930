"""Registering an agent enrols it here."""

import json
import random
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from plants import Counted, Delayed, wiggle
from safetensors.numpy import save_file

import nc_agents
from nc_agents import storage
from nc_agents.experience import TRAINING_SEEDS, Experience
from nc_baselines import evaluate

BUDGET = 450


def serves(name, env):
    try:
        return nc_agents.make(name, env)
    except nc_agents.UnsuitableError:
        return None


def actions_of(agent, env, steps=8):
    obs, _ = env.reset(seed=5)
    agent.reset()
    actions = []
    for _ in range(steps):
        actions.append(agent.act(obs))
        obs = env.step(actions[-1])[0]
    return np.array(actions)


def global_generators():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002


@pytest.mark.parametrize("name", nc_agents.names())
def test_an_agent_keeps_its_budget_repeats_for_a_seed_and_survives_saving(name, tmp_path):
    env = gym.make("nc/SISO-v0") if serves(name, "nc/SISO-v0") else gym.make("nc/TSP-v0", cities=8)
    quick = {"hidden": (8,)} if name.startswith("sb3") else {}
    before = global_generators()
    first, twin = (nc_agents.make(name, env, seed=3, **quick).learn(env, BUDGET) for _ in range(2))
    assert global_generators() == before
    assert first.steps_used <= BUDGET
    actions = actions_of(first, env)
    assert all(env.action_space.contains(action) for action in actions)
    first.save(tmp_path / "agent.nca")
    for other in (first, twin, nc_agents.load(tmp_path / "agent.nca", env)):
        np.testing.assert_array_equal(actions_of(other, env), actions)


@pytest.mark.parametrize(
    "name", ["pid", "dqn", "ppo", "sac", "sarsa", "residual", "sb3-ppo", "sb3-dqn"]
)
def test_a_wrapped_env_is_stepped_and_the_count_is_true(name):
    env = Counted(gym.make("nc/SISO-v0"))
    agent = nc_agents.make(name, env).learn(env, 700)
    assert 400 <= env.steps == agent.steps_used <= 700
    first = actions_of(agent, env.unwrapped)
    agent.learn(env, 700)
    assert env.steps == agent.steps_used <= 1400
    assert name == "pid" or (actions_of(agent, env.unwrapped) != first).any()


@pytest.mark.slow
def test_the_users_delay_wrapper_is_in_the_loop():
    plain = gym.make("nc/NonMinimumPhase-v0")
    delayed = Delayed(gym.make("nc/NonMinimumPhase-v0"))
    hasty, patient = (nc_agents.make("pid", env).learn(env, 20_000) for env in (plain, delayed))
    costs = [evaluate(agent, delayed, [0])[0]["cost"] for agent in (hasty, patient)]
    assert costs[0] > 2 * costs[1]
    stressed = gym.make("nc/NonMinimumPhase-v0", delay=3)
    assert costs[1] == pytest.approx(evaluate(patient, stressed, [0])[0]["cost"], rel=1e-3)


@pytest.mark.slow
def test_a_batch_acts_as_single_episodes_do():
    agent = nc_agents.make("neuron-pid", "MIMO").learn("MIMO", 2000)
    batched = [row["cost"] for row in evaluate(agent, "MIMO", [4, 5])]
    singly = [row["cost"] for row in evaluate(agent, Counted(gym.make("nc/MIMO-v0")), [4, 5])]
    assert batched == pytest.approx(singly)
    with pytest.raises(ValueError, match=r"call reset\(3\)"):
        agent.act(np.zeros((3, agent.layout.size)))


def test_saved_agents_act_alike_in_a_new_process(tmp_path):
    env, expected = gym.make("Pendulum-v1"), []
    obs = wiggle(4, 3)
    for name in ("ppo", "sac"):
        agent = nc_agents.make(name, env).learn(env, 300)
        agent.save(tmp_path / name)
        expected.append(agent.act(obs).tolist())
    code = f"import nc_agents; print([nc_agents.load(n).act({obs.tolist()}).tolist() for n in ('ppo', 'sac')])"
    assert (
        json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) == expected
    )


@pytest.mark.parametrize("name", ["ppo", "residual", "sb3-ppo"])
def test_an_agent_from_a_gpu_opens_on_the_cpu(name, tmp_path):
    path, env = tmp_path / "agent.nca", gym.make("nc/SISO-v0")
    agent = nc_agents.make(name, env).learn(env, BUDGET)
    agent.save(path)
    header, arrays = storage.read(path, "agent", 1)
    header["settings"]["device"] = "cuda:7"
    storage.write(path, "agent", 1, header, arrays)
    np.testing.assert_array_equal(actions_of(nc_agents.load(path), env), actions_of(agent, env))


def test_bad_files_and_other_envs_are_refused(tmp_path):
    path = tmp_path / "agent.nca"
    nc_agents.make("pid", "SISO").learn("SISO", 500).save(path)
    for other in ("SecondOrder", "Arm", "Pendulum-v1"):
        with pytest.raises(ValueError, match="does not match"):
            nc_agents.load(path, other)
        with pytest.raises(ValueError, match="does not match"):
            evaluate(nc_agents.load(path), other)
    header, arrays = storage.read(path, "agent", 1)
    whole = path.read_bytes()
    damages = {
        "damaged": lambda: path.write_bytes(whole[:-9]),
        "not a saved agent": lambda: save_file({"x": np.ones(1)}, path),
        "format 2": lambda: storage.write(path, "agent", 1, header | {"format": 2}, arrays),
        "Unknown agent": lambda: storage.write(
            path, "agent", 1, header | {"name": "os:system"}, arrays
        ),
        "does not exist": lambda: storage.write(
            path, "agent", 1, header, arrays | {"input": np.array([9])}
        ),
    }
    for message, damage in damages.items():
        damage()
        with pytest.raises(ValueError, match=message):
            nc_agents.load(path)


@pytest.mark.parametrize(
    ("name", "env", "settings", "message"),
    [
        ("neuron-pd", "SISO", {}, "Did you mean 'neuron-pid'"),
        ("ppo", "SISO", {"gama": 1}, "Did you mean 'gamma'"),
        ("ppo", "SISO", {"lr": "fast"}, "lr must be of type float"),
        ("ppo", "SISO", {"gamma": 2}, "from 0 to 1"),
        ("ppo", "SISO", {"hidden": (8192,) * 100}, "up to 8 numbers"),
        ("ppo", "SISO", {"device": "abacus"}, "device 'abacus'"),
        ("neuron-pid", "SISO", {"sensitivity": "sing"}, "Did you mean 'sign'"),
        ("pid", "CartPole-v1", {}, "needs a tracking env"),
        ("sac", "CartPole-v1", {}, "continuous actions"),
    ],
)
def test_what_cannot_be_built_says_why(name, env, settings, message):
    with pytest.raises(ValueError, match=message):
        nc_agents.make(name, env, **settings)


@pytest.mark.parametrize("name", ["pid", "dqn", "sarsa", "residual", "lqr", "sb3-sac"])
def test_an_agent_that_has_not_learned_says_so(name):
    env = gym.make("nc/SISO-v0")
    with pytest.raises(RuntimeError, match="must learn first"):
        nc_agents.make(name, env).act(env.reset()[0])


def test_the_counter_stops_an_agent_that_overspends():
    experience = Experience("SISO", 10, np.random.default_rng(0))
    stream = experience.stream(4)
    assert stream.seeds.min() >= TRAINING_SEEDS
    stream.step(np.zeros((4, 1))), stream.step(np.zeros((4, 1)))
    with pytest.raises(RuntimeError, match="used up"):
        stream.step(np.zeros((4, 1)))
    assert experience.used == 8

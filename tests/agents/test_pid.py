import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plants import PLANT_IDS, UNIT, cost, observations, wiggle

import nc_agents
import nc_envs
from nc_agents import excitation
from nc_agents.experience import TRAINING_SEEDS, Experience
from nc_baselines import evaluate


@given(st.integers(0, 2**32))
def test_the_law_is_the_textbooks_below_saturation(seed):
    agent = nc_agents.make("pid", "SISO", kp=0.7, ki=0.1, kd=0.3)
    r, y = wiggle(2, 20, size=0.1, seed=seed)
    u = [agent.act(obs)[0] for obs in observations(agent.layout, r, y)]
    slope = np.convolve(np.diff(y, prepend=y[0]), 0.8 * 0.2 ** np.arange(20))[:20]
    np.testing.assert_allclose(u, 0.7 * (r - y) + 0.1 * np.cumsum(r - y) - 0.3 * slope, atol=1e-6)


def test_the_integral_does_not_wind_up():
    agent = nc_agents.make("pid", "SISO", kp=0.5, ki=0.1)
    r = np.array([1.0] * 100 + [-1.0])
    u = [agent.act(obs)[0] for obs in observations(agent.layout, r, 0 * r)]
    assert u[99] == 1 and u[100] < 0.2


def test_the_compiled_closed_loop_equals_single_and_vector_runs_every_time():
    agent, seeds = nc_agents.make("pid", "SISO", kp=0.2, ki=0.15), np.array([1, 2]) + TRAINING_SEEDS
    experience = Experience("SISO", 400, np.random.default_rng(0))
    closed = experience.rollout(agent.law, agent.gains[None], seeds, 200)[0]
    assert experience.used == 400
    single = gym.Wrapper(gym.make("nc/SISO-v0"))
    for env in ("SISO", single, "SISO"):
        assert [row["cost"] for row in evaluate(agent, env, seeds.tolist())] == pytest.approx(
            closed
        )


@pytest.mark.parametrize(
    "id",
    [
        pytest.param(id, marks=() if id in ("nc/SISO-v0", "nc/Arm-v0") else pytest.mark.slow)
        for id in PLANT_IDS
        if id not in ("nc/ROV-v0", "nc/QuadTankNMP-v0")
    ],
)
def test_a_few_thousand_steps_give_a_sound_controller(id):
    """5,000 steps bring in the neural twin, which would be compiled for each further shape."""
    steps = 5000 if nc_envs.get_plant(id).sizes[1:] == (1, 1) else 3000
    rows = evaluate(nc_agents.make("pid", id).learn(id, steps), id)
    assert not any(row["failed"] for row in rows)
    assert np.mean([row["cost"] for row in rows]) < 0.05  # doing nothing costs about 0.25


@pytest.mark.slow
def test_a_large_budget_gives_a_strong_baseline():
    assert cost(nc_agents.make("pid", "SISO").learn("SISO", 2_000_000), "SISO", 256) < 0.0144


@pytest.mark.slow
def test_crossed_loops_of_either_sign_are_found():
    import control

    crossed = control.tf([[[0.1], [-2]], [[1.5], [0.2]]], [[[2, 1]] * 2] * 2)
    pairs = {"inputs": {"a": (-1, 1), "b": (-1, 1)}, "outputs": {"c": (-1, 1), "d": (-1, 1)}}
    plant = nc_envs.from_control(crossed, dt=0.5, **pairs)
    gains = nc_agents.make("pid", plant).learn(plant, 5000).gains
    assert (gains["input"].tolist(), np.sign(gains["kp"]).tolist()) == ([1, 0], [-1, 1])


@pytest.mark.slow
def test_a_long_dead_time_is_handled():
    plant = nc_envs.from_tf([2], [1, 1], dt=0.3, delay=4.0, **UNIT)
    assert cost(nc_agents.make("pid", plant).learn(plant, 5000), plant) < 0.15


@pytest.mark.slow
def test_an_inner_sensor_makes_a_cascade_and_given_gains_stay():
    gains = nc_agents.make("pid", "CSTR", kd=0).learn("CSTR", 30_000).gains
    assert gains["inner"] == 0 and gains["inner_kp"] > 0 and gains["kp"] < 0 and gains["kd"] == 0


def test_the_neuron_follows_its_printed_law():
    printed = {"normalise": 0, "dead_zone": 0, "leak": 0, "reach": np.inf, "rate": 0.8}
    agent = nc_agents.make("neuron-pid", "SISO", kp=1.0, ki=0.2, kd=0.0, ceiling=1, **printed)
    r, y = wiggle(2, 30, size=0.5)
    w, x, u, expected = np.ones(3), np.zeros(3), 0.0, []
    for error, total in zip(r - y, np.cumsum(r - y), strict=True):
        w += 0.8 * error * (1 - u**2) * x
        x = np.array([error, 0.2 * total, 0])
        expected.append(u := np.tanh(3 * w @ x / np.abs(w).sum()))
    assert np.abs(w - 1).max() > 0.1
    np.testing.assert_allclose(
        [agent.act(o)[0] for o in observations(agent.layout, r, y)], expected, atol=1e-5
    )


@given(st.sampled_from(["steps", "prbs", "multisine"]), st.integers(30, 500), st.integers(1, 3))
def test_signals_stay_in_range_and_excite_each_channel_differently(name, length, channels):
    signal = getattr(excitation, name)(length, channels, seed=length)
    assert signal.shape == (length, channels) and np.abs(signal).max() <= 1
    assert np.linalg.matrix_rank(signal) == channels


def test_a_prbs_is_white():
    signal = excitation.prbs(255)[:, 0]
    assert {signal @ np.roll(signal, shift) for shift in range(1, 255)} == {-1}


def test_an_unstable_plant_is_excited_without_falling():
    experience = Experience("InvertedPendulum", 1000, np.random.default_rng(0))
    runs = excitation.collect(experience, 5000)
    assert experience.used == 1000 and sum(len(run.u) for run in runs) > 900
    assert max(np.abs(run.y).max() for run in runs) < 2.3

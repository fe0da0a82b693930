import control
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plants import UNIT, cost
from scipy.optimize import linprog

import nc_agents
import nc_envs
from nc_agents.control.least_absolute import least_absolute
from nc_baselines import evaluate


def cheapest(a, b, w, low, high):
    """min Σ w |a d + b| by SciPy's linear programming."""
    slack = np.eye(len(b))
    bounds = [*zip(low, high, strict=True), *[(0, None)] * len(b)]
    return linprog(
        np.append(0 * low, w),
        np.block([[a, -slack], [-a, -slack]]),
        np.append(-b, b),
        bounds=bounds,
    ).fun


@given(st.integers(0, 2**32))
def test_the_inner_solver_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    a, b, w, low = (
        rng.normal(size=(12, 5)),
        3 * rng.normal(size=12),
        rng.uniform(0.01, 1, 12),
        -2 * rng.random(5),
    )
    d = least_absolute(a, b, w, low, low + 2)
    assert np.all((low <= d) & (d <= low + 2))
    assert w @ np.abs(a @ d + b) == pytest.approx(cheapest(a, b, w, low, low + 2), abs=1e-4)


@pytest.mark.parametrize("delay", [0.0, 1.0])
def test_with_full_preview_the_oracle_reaches_the_best_possible_cost(delay):
    plant = nc_envs.from_tf([2], [1, 1, 1], dt=0.4, delay=delay, **UNIT)
    r = np.repeat([0.8, -0.9, 0.1], [12, 10, 9])
    env = nc_envs.make(plant, reference=r, horizon=30, preview=30)
    effects = np.hstack([plant.simulate(pulse)[1:] for pulse in np.eye(30, 31)])
    a, b = np.vstack([effects, np.eye(30) - np.eye(30, k=-1)]), np.append(-r[1:], np.zeros(30))
    best = cheapest(a, b, np.repeat([0.5, 0.005], 30), -np.ones(30), np.ones(30)) / 30
    assert best - 1e-6 <= cost(nc_agents.make("oracle-mpc", env), env, 1) <= 1.02 * best


@pytest.mark.parametrize("name", ["SISO", "CSTR"])
@pytest.mark.slow
def test_the_oracle_beats_a_pid_under_every_stress(name):
    env = nc_envs.make(name, scenario="mixed")
    oracle = nc_agents.make("oracle-mpc", env)
    assert oracle.oracle and not any(row["failed"] for row in evaluate(oracle, env, range(2)))
    assert cost(oracle, env, 2) < 0.8 * cost(nc_agents.make("pid", env).learn(env, 50_000), env, 2)


def test_an_oracle_refuses_another_envs_observation():
    with pytest.raises(ValueError, match="attach"):
        nc_agents.make("oracle-mpc", "SISO").act(gym.make("nc/SISO-v0").reset(seed=0)[0])


def test_the_lqr_gain_is_python_controls_and_leaves_no_offset():
    plant = nc_envs.from_tf([2], [1, 1], dt=0.5, **UNIT)
    env = nc_envs.make(plant, preview=0, reference=[0.5], scenario="fault", noise=0)
    agent = nc_agents.make("lqr", env, effort=3.0, damping=0.0).learn(env)
    a, b, c = (plant.params[name].item() for name in ("A", "B_now", "C"))
    expected = control.dlqr([[a, 0], [-c * a, 1]], [[b], [-c * b]], np.diag([0, 1]), 3)[0]
    np.testing.assert_allclose(agent.gain[:, :2], expected, rtol=0.01)
    obs = env.reset(seed=0)[0]
    for _ in range(200):
        obs, _, _, _, info = env.step(agent.act(obs))
    assert info["output"] == pytest.approx(0.5, abs=1e-4) and agent.steps_used == 0


def test_a_long_horizon_does_not_lose_an_unstable_plant():
    env = nc_envs.make("InvertedPendulum", horizon=60, scenario="disturbance")
    assert cost(nc_agents.make("oracle-mpc", env, horizon=60), env, 3) < 0.06

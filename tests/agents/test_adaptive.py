"""The laws with a network in each loop: their gradients, their guards, and what the network adds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plants import UNIT, cost, observations, wiggle

import nc_agents
import nc_envs
from nc_agents.control.adaptation import PRINTED
from nc_agents.control.sliding import SHAPE

PLANT = "NonMinimumPhase"
WITH_NET = ["bp-pid", "direct", "nn-sliding", "nn-expert-layered", "nn-expert-staged"]
WITH_NET += ["nn-fuzzy-membership", "nn-fuzzy-rules", "nn-fuzzy-scaling"]
RULED = {"nn-expert-layered", "nn-expert-staged"}


def with_identifier(agent):
    taught = nc_agents.make("rbf-pid", PLANT).learn(PLANT, 600).gains
    for name in ("predictor", "lag", "usual"):
        agent.gains[name] = taught[name]
    return agent


def first_action(agent, obs, **changes):
    gains = agent.gains.copy()
    for name, value in changes.items():
        gains[name] = value
    control = agent.law.controller(gains[None])
    return control(obs)[0, 0], control.state[0, 0]


@pytest.mark.parametrize("name", WITH_NET)
def test_the_gradient_is_that_of_the_command(name):
    agent = nc_agents.make(name, PLANT, kp=0.9, ki=0.2, kd=0.5, rate=1e-9)
    weights = agent.gains["net"][0] + wiggle(agent.gains["net"].size, size=0.05)
    obs = observations(agent.layout, np.array([0.3]), np.array([-0.1]))
    changes = {"c": 1.0} | ({"strengths": 0.0} if name in RULED else {})
    if name == "nn-sliding":
        changes["switching"] = 0.0
    gradient = first_action(agent, obs, net=weights, **changes)[1]["net"]["gradient"]
    nudges = 2e-3 * np.eye(len(weights))[SHAPE if name == "nn-sliding" else 0 :]
    up, down = (
        [first_action(agent, obs, net=weights + s * n, **changes)[0] for n in nudges]
        for s in (1, -1)
    )
    assert np.abs(gradient).max() > 0.1
    np.testing.assert_allclose(gradient[-len(nudges) :], np.subtract(up, down) / 4e-3, atol=2e-3)


@pytest.mark.parametrize(("name", "gain"), [("rbf-pid", "gradient"), ("neuron-pid", "x")])
def test_the_gradient_by_the_gains_is_that_of_the_command(name, gain):
    """Each of the three terms scales with its gain, so its slope is by that gain's logarithm."""
    agent = nc_agents.make(name, PLANT, kp=0.3, ki=0.1, kd=0.2)
    obs = observations(agent.layout, np.array([0.3]), np.array([-0.1]))
    u, state = first_action(agent, obs, c=1.0)
    nudged = [
        first_action(agent, obs, c=1.0, **{k: agent.gains[k] * 1.01})[0] for k in ("kp", "ki", "kd")
    ]
    squashing = 1 - (u / agent.gains["ceiling"]) ** 2 if name == "neuron-pid" else 1.0
    np.testing.assert_allclose(squashing * state[gain], (np.array(nudged) - u) / 0.01, rtol=2e-3)


@pytest.mark.parametrize("name", [*WITH_NET, "neuron-pid", "rbf-pid", "cmac"])
def test_learning_in_the_loop_repairs_a_sluggish_controller(name):
    settings = {"rate": 0.3 if name in ("direct", *RULED) or "fuzzy" in name else 3.0}
    if name in ("cmac", "nn-sliding"):
        settings = {"rate": 0.2, "normalise": 0.0, "dead_zone": 0.0}
    if name in ("bp-pid", "rbf-pid", "nn-fuzzy-scaling"):
        settings = {"rate": 30.0}
    agent = nc_agents.make(name, PLANT, kp=0.1, ki=0.0 if "fuzzy" in name else 0.01, **settings)
    if name in RULED:
        agent.gains["strengths"] = 0.0
    if name == "rbf-pid":
        with_identifier(agent)
    assert cost(agent, PLANT) < 0.95 * cost(agent.frozen(), PLANT)
    assert agent.adaptive and not agent.frozen().adaptive


@pytest.mark.parametrize("sensitivity", ["linear", "network"])
@pytest.mark.slow
def test_a_predictor_finds_the_sign_and_the_lag_of_the_plant(sensitivity):
    plant = nc_envs.from_tf([-2], [3, 1], dt=1, delay=1, **UNIT)
    agent = nc_agents.make("bp-pid", plant, sensitivity=sensitivity, rate=0.01).learn(plant, 600)
    nc_agents.record(agent, plant)
    assert agent.gains["lag"] == 1
    assert agent._control.state["sensitivity"] == pytest.approx(-1, abs=0.25)


def test_the_hebb_rule_shifts_weight_to_the_integral_of_a_lasting_error():
    env = nc_envs.make(PLANT, reference=[0.8], start=0)
    agent = nc_agents.make("adaptive-neuron-pid", env, kp=0.05, ki=0.01, rate=0.4)
    assert cost(agent, env, 4) < 0.9 * cost(agent.frozen(), env, 4)


@given(st.sampled_from(WITH_NET), st.integers(0, 2**32))
def test_guarded_weights_stay_within_reach_whatever_they_see(name, seed):
    agent = nc_agents.make(name, PLANT, kp=2.0, ki=0.5, kd=1.0, rate=100.0, reach=0.25)
    obs = observations(agent.layout, *wiggle(2, 40, size=3, seed=seed))
    assert all(abs(agent.act(one)[0]) <= 1 for one in obs)
    moved = agent._control.state["net"]["weights"] - agent.gains["net"]
    assert np.abs(moved).max() <= 0.25 + 1e-12


def test_the_printed_law_runs_away_where_the_guarded_one_does_not():
    guarded, printed = (
        with_identifier(nc_agents.make("rbf-pid", PLANT, kp=0.3, ki=0.15, rate=30.0, **settings))
        for settings in ({"reach": 0.3}, PRINTED)
    )
    assert cost(printed, PLANT) > 2 * cost(guarded, PLANT)


def test_gains_and_weights_can_be_traced():
    agent = nc_agents.make("bp-pid", PLANT, kp=0.2, ki=0.1, rate=1.0)
    moving, still = (nc_agents.record(one, PLANT).signals for one in (agent, agent.frozen()))
    assert moving["pid"].shape == (200, 3) and np.ptp(moving["net weights"], axis=0).max() > 0.01
    np.testing.assert_allclose(still["pid"], np.tile([0.2, 0.1, 0], (200, 1)))


def test_tuning_with_adaptation_off_leaves_no_rate():
    agent = nc_agents.make("cmac", PLANT, adapt=False).learn(PLANT, 600)
    assert agent.gains["rate"] == 0 and np.abs(agent.gains["table"]).max() > 0

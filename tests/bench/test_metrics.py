"""Control metrics, against python-control, closed forms and episodes played by hand."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plants import UNIT

import nc_agents
import nc_envs
from nc_baselines import evaluate
from nc_baselines.bench.metrics import Signals, measure
from nc_baselines.bench.scoring import score
from nc_baselines.yardsticks.policy import Policy

DT, START = 0.02, 10
PLANT = nc_envs.from_tf([1], [1, 1], dt=DT, **UNIT)


def metrics(y, low=0.0, high=1.0, preview=0, change=-1, plant=PLANT, early=0):
    """Of a set point that goes from `low` to `high` at START, and a response `y` from 0 to 1."""
    output = low + (high - low) * np.append(np.zeros(START - early), y)
    reference = np.where(np.arange(len(output)) < START, low, high)
    signals = Signals(*(x[:, None, None] for x in (output, reference, np.zeros(len(output)))))
    return {k: v[0] for k, v in measure(plant, signals, preview, np.array([change])).items()}


@given(st.floats(0.15, 2), st.floats(2, 6), st.sampled_from([(0, 1), (0.5, -0.7), (-1, -0.6)]))
def test_step_metrics_are_python_controls_for_steps_up_and_down(damping, pace, ends):
    control = pytest.importorskip("control")
    t = DT * np.arange(1000)
    y = control.step_response(control.tf([pace**2], [1, 2 * damping * pace, pace**2]), t).outputs
    theirs = control.step_info(y, t, final_output=1.0, SettlingTimeThreshold=0.05)
    ours = metrics(y, *ends)
    assert ours["overshoot"] == pytest.approx(theirs["Overshoot"], abs=1e-9)
    assert ours["rise"] == pytest.approx(theirs["RiseTime"])
    assert ours["settling"] == pytest.approx(theirs["SettlingTime"])


def test_the_integrals_of_a_lag_are_the_closed_forms():
    found = metrics(1 - np.exp(-DT * np.arange(2000) / 3), 0.5, -0.5)
    assert [found[name] for name in ("iae", "ise", "itae")] == pytest.approx([3, 1.5, 9], rel=0.01)


def test_a_response_that_never_settles_has_no_settling_time():
    ringing, short = metrics(1 - np.cos(0.3 * np.arange(500))), metrics(np.full(100, 0.8), 0, -0.5)
    assert math.isnan(ringing["settling"]) and ringing["unsettled"] == 1
    assert math.isnan(short["rise"]) and short["offset"] == pytest.approx(0.1)


def test_a_controller_that_moves_during_the_preview_rises_alike_and_settles_sooner():
    y = 1 - np.exp(-np.arange(200) / 10)
    late, early = metrics(y, preview=5), metrics(y, preview=5, early=5)
    assert early["rise"] == late["rise"] and early["settling"] == late["settling"] - 5 * DT


def test_a_step_through_a_wrapped_angles_seam_goes_the_short_way():
    plant = PLANT.replace(wrap=["y"], outputs={"y": (-math.pi, math.pi)})
    y = np.append([0, 0.5, 1.2], np.ones(50))
    output = (2.5 + np.append(np.zeros(START), y) * (math.tau - 5) + math.pi) % math.tau - math.pi
    reference = np.where(np.arange(len(output)) < START, 2.5, -2.5)
    signals = Signals(*(x[:, None, None] for x in (output, reference, 0 * output)))
    assert measure(plant, signals, 0, np.array([-1]))["overshoot"] == pytest.approx(20)


def test_recovery_counts_from_the_change_until_the_error_stays_small():
    y = np.ones(300)
    y[103:120] = 1.3  # a load at step 100 of the response shows three samples later
    assert metrics(y, change=START + 100)["recovery"] == pytest.approx(20 * DT)
    y[103:] = 1.3
    found = metrics(y, change=START + 100)
    assert math.isnan(found["recovery"]) and found["unrecovered"] == 1
    assert math.isnan(metrics(y)["unrecovered"])


def test_scoring_agrees_with_an_episode_played_by_hand():
    env = nc_envs.make("SISO", scenario="fault")
    agent = nc_agents.make("neuron-pid", env, kp=0.3, ki=0.1, kd=0, rate=2.0)
    scored = score(agent, env, [5, 6], validation=[7, 8])
    obs, info = env.reset(seed=6)
    agent.reset()
    iae = variation = 0.0
    for _ in range(200):
        before = info["input"][0]
        obs, *_, info = env.step(agent.act(obs))
        iae += abs(info["reference"] - info["output"])[0] * env.dt
        variation += abs(info["input"][0] - before)
    found = {name: values[1] for name, values in scored.columns.items()}
    assert (found["iae"], found["variation"]) == pytest.approx((iae, variation))
    still = nc_agents.make("neuron-pid", env, kp=0.3, ki=0.1, kd=0, rate=0.0)
    assert found["frozen_cost"] == evaluate(still, env, [6])[0]["cost"] != found["cost"]
    held_out = [row["cost"] for row in evaluate(agent, env, [7, 8])]
    assert found["validation_cost"] == pytest.approx(np.mean(held_out))
    assert np.ptp(scored.trace["signals"]["weights"], axis=0)[:2].all()
    assert 200 // 3 <= scored.trace["change"] <= 400 // 3


@pytest.mark.parametrize(("action", "violated"), [(1.0, True), (0.0, False)])
def test_leaving_a_safety_limit_is_a_violation_and_has_no_metrics(action, violated):
    env = nc_envs.make("SISO", safety={"y": (-3, 3)})
    found = score(Policy.of(lambda obs: [action], env), env, [0]).columns
    assert found["violated"] == found["failed"] == np.isnan(found["iae"]) == [violated]

import math

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plants import UNIT, play, wiggle

import nc_envs
from nc_envs.tracking.vector import TrackingVectorEnv

QUIET = {"spread": 0, "start": 0, "noise": 0}
ACTIONS = wiggle(200, 1)


def siso(**options):
    return gym.make("nc/SISO-v0", **options)


@given(st.integers(0, 2**63))
def test_cost_and_observation_follow_from_the_physical_signals(seed):
    env = siso(**QUIET)
    actions = wiggle(200, 1, size=1, seed=seed)
    obs, rewards, signals = play(env, actions, seed)
    y, r, u = (signals[key][:, 0] for key in ("output", "reference", "input"))
    np.testing.assert_allclose(y[1:], y[:-1] / (1 + y[:-1] ** 2) + u[1:] ** 3, atol=1e-12)
    expected = np.abs(r - y)[1:] / 4 + 0.01 * np.abs(np.diff(u)) / 4
    np.testing.assert_allclose(-rewards, np.minimum(expected, 1), atol=1e-7)
    seen = {name: obs[50, part] for name, part in env.layout.slices.items()}
    np.testing.assert_allclose(seen["reference"], r[50:56] / 2, atol=1e-6)
    np.testing.assert_allclose(seen["outputs"], y[50:46:-1] / 2, atol=1e-6)
    np.testing.assert_allclose(seen["inputs"], u[50:46:-1] / 2, atol=1e-6)
    np.testing.assert_allclose(seen["error"], (r[50] - y[50]) / 2, atol=1e-6)
    holds = np.diff(np.flatnonzero(np.diff(r, prepend=np.nan)))
    assert 20 <= holds.min() <= holds.max() <= 60


def test_a_seed_repeats_and_references_do_not_depend_on_actions_or_stress():
    env = siso()
    first, again = play(env, ACTIONS, 3), play(env, ACTIONS, np.int64(3))
    np.testing.assert_array_equal(first[0], again[0])
    other = play(siso(scenario="mixed"), -ACTIONS, 3)
    np.testing.assert_array_equal(first[2]["reference"], other[2]["reference"])
    assert (first[2]["reference"] != play(env, ACTIONS, 4)[2]["reference"]).any()


@pytest.mark.parametrize(
    "option",
    [
        *({"scenario": name} for name in nc_envs.SCENARIOS if name != "nominal"),
        *({"spread": 0.2}, {"noise": 0.01}, {"delay": 1}, {"start": 0}, {"hold": (5, 9)}),
        *({"inputs": {"u": (-1, 1)}}, {"outputs": {"y": (0, 1)}}, {"params": {"b": 2}}),
        *({"reference": "ramps"}, {"reference": "sines"}),
    ],
    ids=str,
)
def test_each_option_changes_the_trajectory(option):
    assert (play(siso(**option), ACTIONS, 1)[0] != play(siso(), ACTIONS, 1)[0]).any()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"nois": 0.1}, "Did you mean 'noise'"),
        ({"scenario": "drfit"}, "Did you mean 'drift'"),
        ({"params": {"c": 1}}, "Unknown name in params 'c'"),
        ({"noise": -1}, "noise"),
        ({"delay": 0.5}, "whole samples"),
        ({"reference": np.zeros((5, 2))}, "2 columns"),
        ({"horizon": 0}, "horizon"),
        ({"pixels": True}, "sketch"),
    ],
)
def test_a_wrong_option_is_named(option, message):
    with pytest.raises(ValueError, match=message):
        siso(**option)


def test_an_episode_of_60_steps_ends_truncated():
    env = siso(horizon=60)
    env.reset(seed=0)
    flags = [env.step([0.1])[2:4] for _ in range(60)]
    assert flags == [(False, False)] * 59 + [(False, True)]


def test_a_large_action_is_clipped():
    env = siso()
    env.reset(seed=0)
    obs, _, _, _, info = env.step([10])
    assert info["input"] == 2
    assert env.observation_space.contains(obs)


@pytest.mark.parametrize(("bad", "message"), [([np.nan], "NaN"), ([0.1, 0.2], "shape")])
def test_a_bad_action_is_refused_and_changes_nothing(bad, message):
    env = siso()
    expected = play(env, ACTIONS[:1])[0][1]
    env.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        env.step(bad)
    np.testing.assert_array_equal(env.step(ACTIONS[0])[0], expected)


def test_a_failure_is_charged_for_every_remaining_step():
    env = siso(safety={"y": (-3, 3)})
    _, rewards, _ = play(env, [[0], [0], [1]] + [[0]] * 10)
    assert rewards.tolist()[2:] == [-198]


def test_a_diverging_plant_fails_its_episode_without_nan():
    env = gym.make("nc/ThirdOrder-v0", inputs={"u": (-1.5, 1.5)})
    obs, rewards, signals = play(env, [[-1]] * 200)
    assert len(rewards) < 200
    assert np.isfinite(signals["output"]).all()
    assert env.observation_space.contains(obs[-1])


def test_the_users_own_reference_is_followed_and_then_held():
    _, _, signals = play(siso(reference=[0.5, 1.0, -1.5]), ACTIONS[:5])
    np.testing.assert_allclose(signals["reference"][:, 0], [0.5, 1, -1.5, -1.5, -1.5, -1.5])


@pytest.mark.parametrize("kind", ["ramps", "sines"])
def test_moving_references_are_continuous_and_in_range(kind):
    r = play(siso(reference=kind), ACTIONS)[2]["reference"][:, 0]
    assert 0 < np.abs(np.diff(r)).min() <= np.abs(np.diff(r)).max() <= 2 * math.pi / 20
    assert np.abs(r).max() <= 2


def test_yaw_errors_take_the_short_way():
    env = gym.make("nc/UnderwaterAttitude-v0", reference=[[0, 0, -3.0]], **QUIET)
    obs, rewards, signals = play(env, [[0, 0, 0.1]] * 60)
    yaw = signals["output"][1:, 2]
    assert yaw.max() > 3 and yaw.min() < -3
    short = np.angle(np.exp(1j * (-3 - yaw)))
    np.testing.assert_allclose(-rewards[1:], np.abs(short[1:]) / math.tau / 3, atol=1e-6)
    np.testing.assert_allclose(env.layout.part(obs, "error")[1:, 0, 2], short / math.pi, atol=1e-6)
    assert np.abs(np.diff(env.layout.part(obs, "outputs"), axis=1)).max() < 0.1


def probe(scenario):
    """The input that reaches a plant without dynamics, and the noise, under a constant action."""
    wire = nc_envs.from_tf([1], [1], dt=1, **UNIT)
    envs = TrackingVectorEnv(4000, wire, scenario=scenario)
    obs, _, signals = play(envs, np.full((200, 4000, 1), 0.5))
    y = signals["output"][1:, :, 0]
    return y, envs.layout.part(obs, "outputs")[1:, :, 0, 0] - y


def test_each_stress_has_its_stated_size_and_time():
    assert probe("nominal")[1].std() == pytest.approx(0.002 * 2, rel=0.02)
    assert probe("noise")[1].std() == pytest.approx(0.02 * 2, rel=0.02)
    np.testing.assert_array_equal(probe("delay")[0][:4, 0], [0, 0, 0.5, 0.5])
    load = probe("disturbance")[0] - 0.5
    assert np.abs(load).max() == pytest.approx(0.15 * 2, rel=0.02)
    gain = probe("drift")[0] / 0.5
    assert (gain[:66] == 1).all() and (gain[160:] == gain[-1]).all()
    assert (gain.min(), gain.max()) == pytest.approx((0.6, 1.4), abs=0.01)
    weak = probe("fault")[0]
    assert (weak[:66] == 0.5).all() and (weak[133:] == 0.25).all()


def test_mixed_has_each_stress_half_the_time_at_up_to_half_strength():
    y, noise = probe("mixed")
    assert (y[0] == 0).mean() == pytest.approx(0.5, abs=0.03)
    assert (y[-1] == 0.5).mean() == pytest.approx(1 / 8, abs=0.03)  # no load, drift or fault
    assert noise.std(axis=0).max() == pytest.approx(0.01 * 2, rel=0.2)


def test_parameters_spread_by_ten_percent_and_drift_by_forty():
    envs = gym.make_vec("nc/SISO-v0", 2000, params={"a": 0}, scenario="drift")
    b = play(envs, np.full((200, 2000, 1), 0.5))[2]["output"][1:, :, 0]
    assert (b[0].min(), b[0].max()) == pytest.approx((0.9, 1.1), abs=0.002)
    assert ((b[-1] / b[0]).min(), (b[-1] / b[0]).max()) == pytest.approx((0.6, 1.4), abs=0.005)


def test_pixels_are_a_stack_of_frames_that_show_arm_and_target():
    env = gym.make("nc/Arm-v0", pixels=True, reference=[0.9] * 9 + [-0.9], **QUIET)
    frames = play(env, [[0.0]] * 3 + [[0.5]] * 9)[0]
    assert env.observation_space.contains(frames[-1])
    np.testing.assert_array_equal(frames[1:, :-1][3:], frames[:-1, 1:][3:])
    left, right = frames[0, -1, :, :14], frames[0, -1, :, 22:]
    assert (left.max(), right.max()) == (0, 95)
    assert frames[-1, -1, :, :14].max() == 95 and frames[-1, -1, :, 22:].max() == 160

"""Each learner learns a tiny problem whose answer is known."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from hypothesis import given
from hypothesis import strategies as st
from plants import cost

import nc_agents
from nc_agents.experience import Transition
from nc_agents.rl.on_policy import advantages
from nc_agents.rl.replay import Replay
from nc_baselines import evaluate

TABULAR = ["monte-carlo", "q-learning", "sarsa", "td-lambda"]


class Toy(gym.Env):
    """`rule(state, action, rng)` gives the next state, the reward and whether it terminated."""

    def __init__(self, observations, actions, start, rule, limit):
        self.observation_space, self.action_space = observations, actions
        self.start, self.rule, self.limit = start, rule, limit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.k = self.start(self.np_random), 0
        return self.state, {}

    def step(self, action):
        self.state, reward, terminated = self.rule(self.state, action, self.np_random)
        self.k += 1
        return self.state, float(reward), bool(terminated), self.k >= self.limit, {}


def walk(state, action, rng=None):
    """Left off the end pays 0.7, right off the end pays 1."""
    to = state + 2 * int(action) - 1
    return min(max(to, 0), 4), 0.7 * (to < 0) + (to > 4), not 0 <= to <= 4


def corridor():
    return Toy(Discrete(5), Discrete(2), lambda rng: int(rng.integers(5)), walk, 20)


def echo(actions):
    """Say the observation back, on the action's own scale."""

    def draw(rng):
        return rng.uniform(90, 110, 1).astype(np.float32)

    def rule(state, action, rng):
        wanted = (state[0] - 100) / 5 + 3 if isinstance(actions, Box) else state[0] > 100
        return draw(rng), -abs(np.sum(action) - wanted), False

    return lambda: Toy(Box(-np.inf, np.inf, (1,)), actions, draw, rule, 10)


@pytest.mark.parametrize("name", TABULAR)
def test_tabular_agents_reach_the_optimal_values(name):
    q = np.zeros((5, 2))
    for _ in range(50):
        for state, action in np.ndindex(q.shape):
            to, reward, over = walk(state, action)
            q[state, action] = reward + 0.9 * q[to].max() * (not over)
    agent = nc_agents.make(name, corridor, gamma=0.9).learn(corridor, 20_000)
    values = agent.values(np.arange(5))[:, 0]
    np.testing.assert_allclose(values.max(axis=1), q.max(axis=1), atol=0.01)
    np.testing.assert_array_equal(values.argmax(axis=1), q.argmax(axis=1))


@pytest.mark.parametrize("name", TABULAR)
def test_tile_coded_agents_learn_to_track(name):
    assert cost(nc_agents.make(name, "SISO").learn("SISO", 100_000), "SISO") < 0.12


@pytest.mark.parametrize(
    ("name", "actions", "steps"),
    [
        *((name, Discrete(2), 3000) for name in ("dqn", "ppo", "reinforce")),
        *((name, Box(0, 6, (1,)), 1500) for name in ("sac", "td3", "ddpg")),
        *((name, Box(0, 6, (1,)), 10_000) for name in ("ppo", "reinforce")),
    ],
)
def test_deep_learners_learn_to_echo(name, actions, steps):
    env = echo(actions)
    agent = nc_agents.make(name, env, gamma=0.5).learn(env, steps)
    assert cost(agent, env) < (0.2 if isinstance(actions, Box) else 0.08)  # blind: 1 and 0.5
    assert agent.curve[-1][1] > agent.curve[0][1] and agent.curve[-1][0] <= steps


@pytest.mark.parametrize("name", [*TABULAR, "dqn", "ppo", "sb3-dqn"])
def test_a_time_limit_is_not_the_end_of_the_world(name):
    """Staying pays 1 for ever, and leaving pays 2 once. But episodes are cut after one step."""

    def rule(state, action, rng):
        return 0, 1 + action, action

    def env():
        return Toy(Discrete(1), Discrete(2), lambda rng: 0, rule, 1)

    settings = {"lr": 0.01, "hidden": (8,)} if name == "sb3-dqn" else {}
    agent = nc_agents.make(name, env, gamma=0.9, **settings)
    if name == "sb3-dqn":
        options = agent._options
        agent._options = lambda *given: options(*given) | {"target_update_interval": 50}
    agent.learn(env, 8000 if name == "ppo" else 2000)
    assert agent.act(0) == 0


@pytest.mark.parametrize("name", ["sac", "td3", "ddpg"])
def test_a_critic_bootstraps_across_a_time_limit(name):
    def env():
        return Toy(Discrete(1), Box(-1, 1, (1,)), lambda rng: 0, lambda *_: (0, 1, False), 1)

    critic = nc_agents.make(name, env, gamma=0.8).learn(env, 1500).critic
    assert critic(torch.tensor([[1.0, 0.0]])).mean() == pytest.approx(5, abs=0.1)


def test_the_pixel_dqn_sees_which_way_a_dot_moves():
    def frames(rng):
        row, column, way = rng.integers(16), rng.integers(16), rng.choice([-1, 1])
        stack = np.zeros((4, 16, 16), np.uint8)
        for age in range(4):  # it wraps around, so no single frame tells the way
            stack[age, max(row - 2, 0) : row + 3, (column + way * age) % 16] = 255
        return stack

    def rule(stack, action, rng):
        first, second = stack[:2].sum(axis=1).argmax(axis=1)
        return frames(rng), action == ((second - first) % 16 == 1), True

    def env():
        return Toy(Box(0, 255, (4, 16, 16), np.uint8), Discrete(2), frames, rule, 1)

    assert cost(nc_agents.make("dqn", env, batch=32).learn(env, 2000), env, 100) < -0.9


@pytest.mark.parametrize("name", ["dqn", "ppo", "reinforce", "random", "sb3-maskable-ppo"])
def test_masked_agents_never_revisit_a_city(name):
    env = gym.make("nc/TSP-v0", cities=6)
    agent = nc_agents.make(name, env).learn(env, 600)
    assert all(mean > -6 for _, mean in agent.curve)  # a revisit alone costs more
    for seed in range(5):
        obs, tour = env.reset(seed=seed)[0], []
        for _ in range(6):
            tour.append(int(agent.act(obs)))
            obs = env.step(tour[-1])[0]
        assert sorted(tour) == list(range(6))


@pytest.mark.slow
def test_ppo_and_dqn_learn_the_nonlinear_plant():
    for name in ("ppo", "dqn"):
        assert cost(nc_agents.make(name, "SISO").learn("SISO", 30_000), "SISO") < 0.04


@pytest.mark.parametrize("learner", ["ppo", "sb3-ppo"])
def test_the_residual_stays_within_its_bound_of_the_pid(learner):
    agent = nc_agents.make("residual", "Arm", learner=learner, bound=0.05).learn("Arm", 5000)
    env, gaps = gym.make("nc/Arm-v0"), []
    control, obs = agent.pid.law.controller(agent.pid.gains[None]), env.reset(seed=0)[0]
    for _ in range(200):
        gaps.append(abs((action := agent.act(obs)) - control(obs[None])[0]))
        obs = env.step(action)[0]
    assert 0 < np.max(gaps) <= 0.05 + 1e-6
    assert min(mean for at, mean in agent.curve if at > 1000) > -0.06 * 200
    assert not any(row["failed"] for row in evaluate(agent, env))


@given(st.integers(0, 2**32))
def test_returns_stop_at_every_reset_and_bootstrap_only_across_time_limits(seed):
    rng, gamma = np.random.default_rng(seed), 0.9
    reward, value, reached = rng.normal(size=(3, 12, 2))
    terminated, truncated = rng.random((2, 12, 2)) < 0.15
    over = terminated | truncated
    reached[:-1] = np.where(over[:-1], reached[:-1], value[1:])

    def by_hand(t, row, steps):
        rest = (
            by_hand(t + 1, row, steps - 1)
            if steps > 1 and t < 11 and not over[t, row]
            else reached[t, row]
        )
        return reward[t, row] + gamma * rest * (not terminated[t, row])

    whole, three = ([by_hand(t, row, n) for t, row in np.ndindex(12, 2)] for n in (99, 3))
    np.testing.assert_allclose(
        (advantages(reward, value, reached, terminated, over, gamma, 1) + value).ravel(), whole
    )
    replay = Replay(value[0], value[0])
    for t in range(12):
        replay.add(
            value[t],
            value[t],
            Transition(None, reward[t], terminated[t], truncated[t], None),
            reached[t],
        )
    sample = replay.sample(np.arange(24), gamma, 3)
    np.testing.assert_allclose(sample.reward + sample.discount * sample.reached, three, atol=1e-6)

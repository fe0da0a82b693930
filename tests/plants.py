"""Small plants and envs that several test files share."""

import math

import gymnasium as gym
import numpy as np

import nc_envs

PLANT_IDS = [id for id in nc_envs.ids() if id.startswith("nc/") and "TSP" not in id]
UNIT = {"inputs": {"u": (-1, 1)}, "outputs": {"y": (-1, 1)}}


def tank(x, u, p):
    return ((u[0] - p.outflow * math.sqrt(max(x[0], 0.0))) / p.area,)


TANK = {
    "dt": 0.5,
    "x0": [1.0],
    "params": {"outflow": 0.3, "area": 2.0},
    "inputs": {"pump": (0.0, 1.0)},
    "outputs": {"level": (0.5, 3.0)},
}


def play(env, actions, seed=0):
    """Observations (with the first), rewards and stacked infos, up to the episode's end."""
    obs, info = env.reset(seed=seed)
    observed, rewards, infos = [obs], [], [info]
    for action in actions:
        obs, reward, terminated, truncated, info = env.step(action)
        observed.append(obs)
        rewards.append(reward)
        infos.append(info)
        if np.all(terminated | truncated):
            break
    signals = {
        key: np.array([info[key] for info in infos]) for key in ("output", "reference", "input")
    }
    return np.array(observed), np.array(rewards), signals


def wiggle(*shape, size=0.5, seed=0):
    return np.random.default_rng(seed).uniform(-size, size, shape).astype(np.float32)


def observations(layout, reference, output):
    """Of a single loop, with the reference held over the preview."""
    obs = np.zeros((len(output), layout.size), np.float32)
    obs[:, layout.slices["reference"]] = np.reshape(reference, (-1, 1))
    obs[:, layout.slices["outputs"]] = np.reshape(output, (-1, 1))
    obs[:, layout.slices["error"]] = np.reshape(reference - output, (-1, 1))
    return obs


def cost(agent, env, episodes=32):
    from nc_baselines import evaluate

    return np.mean([row["cost"] for row in evaluate(agent, env, range(episodes))])


class Counted(gym.Wrapper):
    """Counts the steps that pass through it."""

    steps = 0

    def step(self, action):
        self.steps += 1
        return super().step(action)


class Delayed(gym.Wrapper):
    """A user's own dead time of three steps."""

    def reset(self, **options):
        self.queue = [np.zeros(self.action_space.shape, np.float32)] * 3
        return super().reset(**options)

    def step(self, action):
        self.queue.append(np.array(action))
        return super().step(self.queue.pop(0))

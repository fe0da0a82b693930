"""One episode of an agent, recorded with what went on inside it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure

from nc_agents.agent import Agent
from nc_agents.experience import EnvLike, as_env
from nc_agents.interface import Interface
from nc_envs.arrays import Array
from nc_envs.tracking.layout import SIGNALS
lazy from nc_agents.episode_figure import episode_figure


@dataclass(frozen=True, eq=False)
class Episode:
    """What `record` returns.

    Attributes:
        rewards: One for each step.
        terminated: Did it end before its time limit? On a plant, that is a failure.
        trace: The physical `output`, `reference` and `input`, `(steps + 1, channels)` each.
        signals: The agent's gains, weights and modes after each action, `(steps, values)` each.
        frames: Pictures from across the episode, if any were asked for.
        plant: None on an env without one, which has no `trace` either.
    """

    rewards: Array = field(repr=False)
    terminated: bool
    trace: dict[str, Array] = field(repr=False)
    signals: dict[str, Array] = field(repr=False)
    frames: list[Array] = field(repr=False)
    plant: Any

    @property
    def cost(self) -> float:
        """On a plant, the mean over the full length, as the benchmark scores it. Else the total."""
        steps = self.plant.horizon if self.plant and self.terminated else len(self.rewards)
        return float(-self.rewards.sum() / (steps if self.plant else 1))

    def plot(self) -> Figure:
        """The response, with a panel for each of the agent's signals beside it."""
        if self.plant is None:
            raise ValueError("Only an episode on a plant has a response to plot.")
        return episode_figure(self.plant, self.trace, self.signals)


def record(agent: Agent, env: EnvLike, seed: int = 0, frames: int = 0) -> Episode:
    """Play the episode of this seed. An env that renders arrays gives up to `frames` pictures."""
    env = as_env(env)
    agent.interface.require_match(Interface.of(env))
    agent.attach(env)
    obs, info = env.reset(seed=seed)
    agent.reset()
    every = -(-getattr(env.unwrapped, "horizon", 1) // max(frames, 1))
    infos, rewards, signals, pictures, over = [info], [], [], [], False
    while not over:
        action = agent.act(obs)
        signals.append({name: np.ravel(v[0]).copy() for name, v in agent.signals().items()})
        obs, reward, terminated, truncated, info = env.step(action)
        infos.append(info)
        rewards.append(reward)
        over = terminated or truncated
        if frames and (over or len(rewards) % every == 0):
            pictures.append(env.render())
    plant = getattr(env.unwrapped, "plant", None)
    trace, inside = _stacked(infos, SIGNALS if plant else ()), _stacked(signals, signals[0])
    return Episode(np.array(rewards), bool(terminated), trace, inside, pictures[-frames:], plant)


def _stacked(steps: list[dict[str, Any]], names: Any) -> dict[str, Array]:
    return {name: np.array([step[name] for step in steps]) for name in names}

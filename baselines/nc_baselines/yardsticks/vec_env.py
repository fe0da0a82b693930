"""A counted stream of episodes as Stable-Baselines3's `VecEnv`."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv

from nc_agents.agent import UnsuitableError
from nc_agents.experience import Stream
from nc_agents.interface import Interface
from nc_agents.rl.actions import Choices
from nc_envs.arrays import Array

MAX_JOINT = 1_000


class JointChoices:
    """Every combination of the branches' choices, as one Discrete action."""

    def __init__(self, interface: Interface) -> None:
        inputs = int(np.prod(interface.action_space.shape))
        levels = {1: 13, 2: 7, 3: 5}.get(inputs, 3)
        if levels**inputs > MAX_JOINT:
            raise UnsuitableError(f"{inputs} inputs have too many combinations for one choice.")
        self._choices, self._shape = Choices(interface, levels), (levels,) * inputs
        self.space = spaces.Discrete(levels**inputs)

    def to_env(self, chosen: Array, obs: Array) -> Array:
        return self._choices.to_env(np.transpose(np.unravel_index(chosen, self._shape)), obs)


class StreamVecEnv(VecEnv):
    """Without a stream it only gives the spaces, which is enough to build a model."""

    def __init__(
        self, interface: Interface, stream: Stream | None, choices: JointChoices | None = None
    ) -> None:
        self.stream: Any = stream
        self.layout, self.choices = interface.layout, choices
        actions = choices.space if choices else deepcopy(interface.action_space)
        actions.seed(int(stream.seeds[0]) if stream else 0)  # SB3's first actions are its samples
        super().__init__(stream.width if stream else 1, interface.observation_space, actions)

    def reset(self) -> Array:
        self.stream.restart(np.ones(self.num_envs, bool))
        return self.stream.obs

    def step_async(self, actions: Array) -> None:
        self._actions = self.choices.to_env(actions, self.stream.obs) if self.choices else actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        obs, reward, terminated, truncated, reached = self.stream.step(self._actions)
        over = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for i in np.flatnonzero(over):
            infos[i] = {
                "terminal_observation": reached[i],
                "TimeLimit.truncated": not terminated[i],
            }
        return obs, reward.astype(np.float32), over, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name not in ("render_mode", "action_masks"):
            raise AttributeError(attr_name)
        return [None] * self.num_envs

    def env_method(self, method_name: str, *_: Any, **__: Any) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(method_name)
        return list(self.layout.mask(self.stream.obs))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(attr_name)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """The stream belongs to its `Experience`."""

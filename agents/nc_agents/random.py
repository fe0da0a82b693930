"""The floor of every comparison."""

import numpy as np
from gymnasium import spaces

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.interface import Interface
from nc_envs.arrays import Array


class Random(Agent):
    """Uniformly random actions, among the allowed ones."""

    stateful = False

    def __init__(self, interface: Interface, settings: Agent.Settings, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if isinstance(space := interface.action_space, spaces.Box) and not space.is_bounded():
            raise UnsuitableError("random needs bounded actions.")

    def _reset(self, n: int) -> None:
        self._draws = np.random.default_rng(self.seed)

    def _act(self, obs: Array) -> Array:
        space = self.interface.action_space
        if isinstance(space, spaces.Box):
            shape = (len(obs), *space.shape)
            return self._draws.uniform(space.low, space.high, shape).astype(space.dtype)
        scores = self._draws.random((len(obs), space.n))
        if hasattr(self.interface.layout, "mask"):
            scores += self.interface.layout.mask(obs)
        return space.start + scores.argmax(axis=1)

"""From what a learner chooses to what the env takes."""

from typing import Any

import numpy as np
from gymnasium import spaces

from nc_agents.agent import UnsuitableError
from nc_agents.interface import Interface
from nc_envs.arrays import Array
from nc_envs.tracking.layout import Layout


class Continuous:
    """`size` numbers in [-1, 1], stretched over a bounded Box."""

    def __init__(self, interface: Interface) -> None:
        self.space = space = interface.action_space
        if not (isinstance(space, spaces.Box) and space.is_bounded()):
            raise UnsuitableError(f"This agent needs bounded continuous actions, not {space}.")
        self.size = int(np.prod(space.shape))
        self._middle, self._half = (space.high + space.low) / 2, (space.high - space.low) / 2

    def to_env(self, chosen: Array) -> Array:
        actions = self._middle + self._half * chosen.reshape(-1, *self.space.shape)
        return actions.clip(self.space.low, self.space.high).astype(self.space.dtype, copy=False)


class Choices:
    """One of `count` choices in each of `branches`.

    A Discrete space is one branch. A Box has a branch for each input. Where the observation shows
    the last input, a choice is an increment of it: none, or a size from 1% of the range up to half
    of it, either way. Elsewhere, a choice is one of evenly spaced levels.
    """

    def __init__(self, interface: Interface, levels: int) -> None:
        self.space, self.layout = interface.action_space, interface.layout
        self.discrete = isinstance(self.space, spaces.Discrete)
        self.box: Any = None if self.discrete else Continuous(interface)
        self.branches = self.box.size if self.box else 1
        self.count = int(self.space.n) if self.discrete else levels
        self.increments = isinstance(self.layout, Layout)
        if not self.discrete and levels % 2 == 0:
            raise ValueError(f"levels must be odd, so that one is the middle, not {levels}.")
        sizes = np.geomspace(1.0, 0.02, levels // 2) if levels > 3 else np.array([0.1])
        ladder = np.concatenate([-sizes, [0.0], sizes[::-1]])
        self.values = ladder if self.increments else np.linspace(-1, 1, levels)

    def to_env(self, chosen: Array, obs: Array) -> Array:
        """`chosen` is `(n, branches)` indices."""
        if self.discrete:
            return self.space.start + chosen[:, 0]
        last = self.layout.part(obs, "inputs")[:, 0] if self.increments else 0.0
        return self.box.to_env(last + self.values[chosen])

    def allowed(self, obs: Any) -> Any:
        """`(n, count)`, where the env masks its actions, and otherwise None."""
        return self.layout.mask(obs) if hasattr(self.layout, "mask") else None

"""What the oracles share: they are handed the true equations, and read the true state."""

from typing import Any

import numpy as np

from nc_agents.agent import Agent, UnsuitableError
from nc_agents.interface import Interface
from nc_envs.arrays import Array
from nc_envs.simulation import transition
from nc_envs.tracking.layout import Layout


class Oracle(Agent):
    """It controls the env that it was made with, or the one last given to `attach`."""

    oracle = True
    env: Any = None

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if not isinstance(interface.layout, Layout):
            raise UnsuitableError("An oracle needs a tracking env, with its observation unchanged.")
        self.layout: Layout = interface.layout

    def attach(self, env: Any) -> None:
        self.interface.require_match(Interface.of(env))
        plant = env.unwrapped.plant
        if not plant.dynamics.has_equations:
            raise UnsuitableError("An oracle needs the plant's equations, which an FMU hides.")
        self.env = env.unwrapped
        self.model, self.numbers = transition(plant.dynamics, plant.params, plant.sizes)

    def rows(self, obs: Array) -> Array:
        """The true records of the episodes that `obs` comes from."""
        rows = self.env and self.env.batch.rows
        seen = self.layout.part(obs, "outputs")[:, 0]
        if rows is None or not np.array_equal(rows["outputs"][:, 0], seen):
            raise ValueError(
                f"{self.name} reads the true state of its env, and this is not that env's latest "
                "observation: call agent.attach(env) with the env that you step."
            )
        return rows

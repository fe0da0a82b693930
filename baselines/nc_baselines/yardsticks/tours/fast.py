"""The fast-tsp package as an agent."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from nc_agents.agent import UnsuitableError
from nc_agents.interface import Interface
from nc_agents.settings import within
from nc_agents.tsp.solver import Solver
from nc_envs.arrays import Array
from nc_envs.tsp.instance import Instance

LARGEST = 65_535  # it takes 16-bit distances


class FastTSP(Solver):
    """The local search of the fast-tsp package. It runs by the clock and takes no seed."""

    @dataclass(frozen=True)
    class Settings(Solver.Settings):
        seconds: float = within(1.0, 0.001, 3600.0)

    max_cities = 5_000
    needs_symmetry = True

    def __init__(self, interface: Interface, settings: Any, seed: int) -> None:
        super().__init__(interface, settings, seed)
        if find_spec("fast_tsp") is None:
            raise UnsuitableError("fast-tsp is an extra: install nc-envs with [fast-tsp].")

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        import fast_tsp

        matrix = instance.matrix()
        if matrix.max() > LARGEST or (matrix % 1).any():
            matrix *= LARGEST / matrix.max()
        return np.array(fast_tsp.find_tour(np.rint(matrix).astype(int), self.settings.seconds))

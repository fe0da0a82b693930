"""Tours by construction and local search."""

from dataclasses import dataclass

import numpy as np

from nc_agents.settings import within
from nc_agents.tsp.local_search import improve, nearest_neighbour
from nc_agents.tsp.solver import Solver
from nc_envs.arrays import Array
from nc_envs.tsp.instance import Instance


class Nearest(Solver):
    """From the first city, always go to the nearest one that is left."""

    max_cities = 200_000

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        return nearest_neighbour(instance)


class TwoOpt(Solver):
    """2-opt and Or-opt over neighbour lists, from the nearest-neighbour tour and after kicks."""

    @dataclass(frozen=True)
    class Settings(Solver.Settings):
        kicks: int = within(2_000, 0, 10**7)  # 0 stops at the first local optimum

    max_cities = 200_000
    needs_symmetry = True

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        return improve(instance, nearest_neighbour(instance), self.settings.kicks, self.seed)

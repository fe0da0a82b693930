"""Tours by construction and local search."""

import numpy as np

from nc_agents.tsp.local_search import nearest_neighbour
from nc_agents.tsp.solver import Solver
from nc_envs.arrays import Array
from nc_envs.tsp.instance import Instance


class Nearest(Solver):
    """From the first city, always go to the nearest one that is left."""

    max_cities = 100_000

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        return nearest_neighbour(instance.geometry, instance.cities, 0)

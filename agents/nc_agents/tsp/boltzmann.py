"""A Boltzmann machine with the Hopfield network's units, but stochastic and either on or off.

One unit alone cannot flip without breaking the tour. So they flip in fours, two off and two on,
which trades the stops of two cities, and the energy is always a tour's length.
"""

from dataclasses import dataclass

import numpy as np

from nc_agents.networks.boltzmann import acceptance, cooling
from nc_agents.settings import within
from nc_agents.tsp.solver import Solver, shortest, spacing
from nc_envs.arrays import Array
from nc_envs.compiled import compiled
from nc_envs.tsp.instance import Instance

HOT, COLD = 1.5, 0.1  # in units of the distance to near neighbours
FROZEN = np.full(10, 1e-6)  # the last sweeps, which let it come to rest
HOPELESS = 12.0  # a rise of this many temperatures is accepted 6 times in a million


class Boltzmann(Solver):
    """A Boltzmann machine whose stochastic units anneal into a tour."""

    @dataclass(frozen=True)
    class Settings(Solver.Settings):
        restarts: int = within(12, 1, 10_000)
        sweeps: int = within(2_500, 1, 10_000_000)

    max_cities = 500

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        matrix = instance.matrix()
        schedule = np.r_[cooling(HOT, COLD, self.settings.sweeps), FROZEN] * spacing(matrix).mean()
        tours = [rng.permutation(instance.cities) for _ in range(self.settings.restarts)]
        for tour in tours:
            anneal(matrix, tour, schedule, rng)
        return tours[shortest(instance, tours)]


@compiled
def anneal(d: Array, tour: Array, temperatures: Array, rng: np.random.Generator) -> None:
    """At each temperature, offer a trade to every pair of stops. `tour` names the active units."""
    n = len(tour)
    for temperature in temperatures:
        for i in range(n - 1):
            for j in range(i + 1, n):
                a, x, b = tour[i - 1], tour[i], tour[i + 1]
                c, y, e = tour[j - 1], tour[j], tour[j + 1 - n]
                rise = d[a, y] + d[y, b] + d[c, x] + d[x, e] - d[a, x] - d[x, b] - d[c, y] - d[y, e]
                rise += ((a == y) + (b == y)) * (d[x, y] + d[y, x])
                if rise < HOPELESS * temperature and rng.random() < acceptance(rise, temperature):
                    tour[i], tour[j] = y, x

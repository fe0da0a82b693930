"""Proven optimal tours: integer programming with subtour cuts (Dantzig, Fulkerson and Johnson).

The linear relaxation is tightened first. Its reduced costs then rule out each edge that cannot be
in a tour as short as one already known, which leaves the integer programme a few edges a city.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog, milp
from scipy.sparse.csgraph import depth_first_order

from nc_agents.agent import UnsuitableError
from nc_agents.settings import within
from nc_agents.tsp.local_search import improve, nearest_neighbour
from nc_agents.tsp.solver import Solver
from nc_envs.arrays import Array
from nc_envs.tsp.instance import Instance

KICKS = 10  # a city, in the search for the known tour
SCALE = 1e6  # the known tour's length, far above the solver's absolute tolerances


class Exact(Solver):
    """The proven optimum, by integer programming with subtour cuts."""

    @dataclass(frozen=True)
    class Settings(Solver.Settings):
        seconds: float = within(300.0, 0.0, np.inf)  # it gives up after this long

    max_cities = 500
    proves = True

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        known = nearest_neighbour(instance)
        if instance.symmetric:
            known = improve(instance, known, KICKS * instance.cities)
        return self._prove(instance, known)

    def _prove(self, instance: Instance, known: Array) -> Array:
        if instance.cities == 2 or instance.length(known) == 0.0:
            return known
        programme = Programme(instance, instance.length(known), self.settings.seconds)
        while programme.cut((relaxed := programme.relaxed()).x):
            pass
        programme.keep(relaxed.fun + relaxed.lower.marginals <= programme.bound * (1.0 + 1e-6))
        while programme.cut(chosen := programme.whole()):
            pass
        graph = sparse.csr_array(programme.matrix(chosen))
        tour = depth_first_order(graph, 0, not instance.symmetric, return_predecessors=False)
        too_coarse = instance.length(tour) < 1e-3 * instance.length(known)  # for SCALE
        return self._prove(instance, tour) if too_coarse else tour


class Programme:
    """A variable for each edge, degree constraints, and the subtours that are forbidden so far."""

    def __init__(self, instance: Instance, bound: float, seconds: float) -> None:
        self.n, self.symmetric, costs = instance.cities, instance.symmetric, instance.matrix()
        usable = (costs <= bound) & ~np.eye(self.n, dtype=bool)
        self.tails, self.heads = np.nonzero(np.triu(usable) if self.symmetric else usable)
        whole = bound < 1e9 and not (costs % 1).any()  # the solver gains from whole numbers
        scale = 1.0 if whole else SCALE / bound
        self.costs, self.bound = costs[self.tails, self.heads] * scale, bound * scale
        self.subtours = np.zeros((1, self.n), bool)  # a row of members each; the first is empty
        self.seconds, self.deadline = seconds, monotonic() + seconds

    def relaxed(self) -> Any:
        degrees, inside = self._degrees(), self._inside()
        return self._checked(linprog(self.costs, *inside, *degrees, (0, 1), options=self._limit()))

    def whole(self) -> Array:
        (degrees, degree), (inside, most) = self._degrees(), self._inside()
        result = milp(
            self.costs,
            integrality=1,
            bounds=(0, 1),
            constraints=[(degrees, degree, degree), (inside, 0, most)],
            options={"mip_rel_gap": 0.0, **self._limit()},
        )
        return self._checked(result).x.round()

    def keep(self, edges: Array) -> None:
        self.tails, self.heads, self.costs = self.tails[edges], self.heads[edges], self.costs[edges]

    def matrix(self, values: Array) -> Array:
        matrix = np.zeros((self.n, self.n))
        matrix[self.tails, self.heads] = values
        return matrix

    def cut(self, values: Array) -> bool:
        """Forbid the subtours in this solution, and say whether there were any."""
        found = list(_subtours(self.matrix(values)))
        self.subtours = np.unique(np.vstack([self.subtours, *found]), axis=0)
        return bool(found)

    def _degrees(self) -> tuple[Any, Array]:
        """Two edges meet at each city or, if direction matters, one leaves and one arrives."""
        cities = sparse.eye_array(self.n, format="csc")
        leaving, arriving = cities[:, self.tails], cities[:, self.heads]
        if self.symmetric:
            return leaving + arriving, np.full(self.n, 2.0)
        return sparse.vstack([leaving, arriving]), np.ones(2 * self.n)

    def _inside(self) -> tuple[Any, Array]:
        """A set of k cities holds at most k − 1 of a tour's edges."""
        members = sparse.csc_array(self.subtours, dtype=float)
        most = np.maximum(self.subtours.sum(axis=1) - 1, 0)
        return members[:, self.tails] * members[:, self.heads], most

    def _limit(self) -> dict[str, float]:
        return {"time_limit": max(self.deadline - monotonic(), 0.0)}

    def _checked(self, result: Any) -> Any:
        if result.status == 1:
            raise UnsuitableError(f"exact found no proof within its seconds={self.seconds:g}.")
        if not result.success:
            raise UnsuitableError(f"exact failed on these distances: {result.message}")
        return result


def _subtours(values: Array) -> Iterator[Array]:
    """Sets of cities that hold too many edges, met while merging the most tightly tied groups."""
    n, ties = len(values), values + values.T
    members, inside = np.eye(n, dtype=bool), np.zeros(n)
    for _ in range(n - 2):
        a, b = divmod(ties.argmax(), n)
        if ties[a, b] <= 0.0:
            return
        members[a] |= members[b]
        inside[a] += inside[b] + ties[a, b]
        ties[a] = ties[:, a] = ties[a] + ties[b]
        ties[a, a] = ties[b] = ties[:, b] = 0.0
        if inside[a] > (size := members[a].sum()) - 1 + 1e-4:
            yield members[a].copy() if 2 * size <= n else ~members[a]

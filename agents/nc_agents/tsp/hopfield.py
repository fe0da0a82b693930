"""The continuous Hopfield network: unit V[x, i] says that city x is the i-th stop."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from nc_agents.settings import within
from nc_agents.tsp.solver import Solver
from nc_envs.arrays import Array
from nc_envs.tsp.instance import Instance

HOT, COLD = 0.5, 0.004
PASSES = 4
DAMPING = 0.4


class Trace(NamedTuple):
    """One run of the network, from its start to where it settled."""

    activity: Array  # (frames, cities, positions)
    energy: Array  # (frames,), on scaled distances
    tour: Array


class Hopfield(Solver):
    """A continuous Hopfield network that settles into a tour."""

    @dataclass(frozen=True)
    class Settings(Solver.Settings):
        form: Literal["annealed", "1985"] = "annealed"
        restarts: int = within(16, 1, 1024)
        steps: int = within(600, 10, 100_000)

    max_cities = 300

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        *_, activity = anneal(instance.matrix(), self.settings.restarts, self.settings.steps, rng)
        tours = activity.argmax(axis=1)
        return min(tours, key=lambda t: instance.length(t) if instance.is_tour(t) else np.inf)


def anneal(matrix: Array, restarts: int, steps: int, rng: np.random.Generator) -> Iterator[Array]:
    n = len(matrix)
    d = (matrix / (2.0 * matrix.mean() or 1.0)).astype(np.float32)
    v = ((1.0 + 0.1 * rng.random((restarts, n, n))) / n).astype(np.float32)
    base = np.linspace(0.05, 0.35, restarts, dtype=np.float32)[:, None, None]
    for step, temperature in enumerate(np.geomspace(HOT, COLD, steps).tolist()):
        gain = base + max(0.0, step / steps - 0.6) * 2.5
        u = (gain * v - d @ np.roll(v, -1, 2) - d.T @ np.roll(v, 1, 2)) / temperature
        w = np.exp(np.maximum(u - u.max(2, keepdims=True), -30.0))
        for _ in range(15):
            w /= w.sum(1, keepdims=True)
            w /= w.sum(2, keepdims=True)
        v *= DAMPING
        v += (1.0 - DAMPING) * w
        yield v

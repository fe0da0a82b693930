"""The continuous Hopfield network, in which unit V[x, i] says that city x is the i-th stop.

Both forms descend the tour's length, Σ d[x, y] V[x, i] V[y, i + 1]. They differ in how they keep
to one city a stop and one stop a city. Restarts run side by side: V is (restarts, cities, stops).
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from nc_agents.settings import within
from nc_agents.tsp.solver import Solver, shortest, spacing
from nc_envs.arrays import Array
from nc_envs.tsp.instance import Instance
from nc_envs.tsp.layout import TourLayout

FRAMES = 100


class Trace(NamedTuple):
    """One run of the network, from its start to where it settled."""

    steps: Array  # (frames,)
    activity: Array  # (frames, cities, stops)
    energy: Array  # (frames,)
    tour: Array


class Annealed:
    """The gain rises, and rows and columns are normalised in place of penalties (softassign).

    Each unit excites itself, more and more towards the end, which forces a decision.
    """

    restarts, steps = 48, 400
    COLD = 0.12  # this and the next three are in units of the distance to near neighbours
    EXCITATION, LAST_EXCITATION = (0.2, 1.6), 4.0
    STAYING = 1.0  # the length of the way from a city to itself
    DAMPING, PASSES = 0.5, 10

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    def run(self, restarts: int, steps: int, rng: np.random.Generator) -> Iterator[Array]:
        n, near = len(self.matrix), spacing(self.matrix)
        unit = np.quantile(near, 0.15)  # so that the crowded places settle too
        d = ((self.matrix + np.diag(self.STAYING * near)) / unit).astype(np.float32)
        near = (near / unit).astype(np.float32)[:, None]
        centred = d - d.mean(axis=0) - d.mean(axis=1, keepdims=True) + d.mean()
        critical = 2.0 * np.linalg.norm(centred, 2) / n  # below this, uniform activity is unstable
        excitation = np.linspace(*self.EXCITATION, restarts, dtype=np.float32)[:, None, None]
        v = (1.0 + 0.1 * rng.random((restarts, n, n), np.float32)) / n
        price = np.zeros((restarts, 1, n), np.float32)  # of each stop, carried between steps
        temperatures = np.geomspace(max(critical, 2.0 * self.COLD), self.COLD, steps)
        for step, temperature in enumerate(temperatures.tolist()):
            late = max(0.0, (step / steps - 0.7) / 0.3)
            u = (
                excitation * near + late * self.LAST_EXCITATION * np.maximum(near, 1.0)
            ) * v + price
            u -= d @ np.roll(v, -1, 2) + d.T @ np.roll(v, 1, 2)
            u += temperature * (1.0 - step / steps) * rng.random(v.shape, np.float32)
            u -= u.max(axis=2, keepdims=True)
            w = np.exp(np.maximum(u / temperature, -30.0))
            columns = np.ones((restarts, n, 1), np.float32)
            for _ in range(self.PASSES):
                rows = 1.0 / (w @ columns)
                columns = 1.0 / (w.mT @ rows)
            price += temperature * np.log(columns.mT)
            v = self.DAMPING * v + w * ((1.0 - self.DAMPING) * rows) * columns.mT
            yield v

    def energy(self, v: Array) -> float:
        """The length term, in the instance's units: at a tour, its length."""
        return float(np.sum(v * (self.matrix @ np.roll(v, -1, 1))))


class Penalties:
    """Hopfield and Tank's network of 1985 with their constants, which were chosen for 10 cities."""

    restarts, steps = 1, 4_000
    A, C, D = 500.0, 200.0, 500.0  # B equals A
    U0, DT = 0.02, 1e-5
    EXCESS = 1.5  # the total activity that is asked for, over the number of cities

    def __init__(self, matrix: Array) -> None:
        n = len(matrix)
        self.d = matrix * 0.5 / (matrix.sum() / (n * n - n) or 1.0)  # as in the unit square

    def run(self, restarts: int, steps: int, rng: np.random.Generator) -> Iterator[Array]:
        n = len(self.d)
        u = self.U0 * (-0.5 * np.log(n - 1) + rng.uniform(-0.1, 0.1, (restarts, n, n)))
        for _ in range(steps):
            v = 0.5 * (1.0 + np.tanh(u / self.U0))
            rivals = v.sum(2, keepdims=True) + v.sum(1, keepdims=True) - 2.0 * v
            surplus = v.sum((1, 2), keepdims=True) - self.EXCESS * n
            way = self.d @ np.roll(v, -1, 2) + self.d.T @ np.roll(v, 1, 2)
            u -= self.DT * (u + self.A * rivals + self.C * surplus + self.D * way)
            yield v

    def energy(self, v: Array) -> float:
        rivals = np.sum(v * (v.sum(1, keepdims=True) + v.sum(0) - 2.0 * v))
        surplus = v.sum() - self.EXCESS * len(v)
        length = np.sum(v * (self.d @ np.roll(v, -1, 1)))
        return float(self.A / 2 * rivals + self.C / 2 * surplus**2 + self.D * length)


FORMS: dict[str, type[Annealed | Penalties]] = {"annealed": Annealed, "1985": Penalties}


class Hopfield(Solver):
    """A continuous Hopfield network that settles into a tour."""

    @dataclass(frozen=True)
    class Settings(Solver.Settings):
        form: Literal["annealed", 1985, "1985"] = "annealed"
        restarts: int | None = within(None, 1, 256)  # by default the form's own
        steps: int | None = within(None, 10, 1_000_000)

    max_cities = 300

    def trace(self, instance: Instance) -> Trace:
        """The activity and energy of the restart whose tour `solve` takes, before any polish."""
        self._require(TourLayout.of(instance))
        network, run = self._start(instance, np.random.default_rng(self.seed))
        tours = _read_out(run)
        best = shortest(instance, tours)
        total = self.settings.steps or network.steps
        steps = np.unique(np.linspace(0, total - 1, FRAMES).astype(int))
        _, run = self._start(instance, np.random.default_rng(self.seed))
        activity = np.array([v[best].copy() for step, v in enumerate(run) if step in steps])
        return Trace(steps, activity, np.array([network.energy(v) for v in activity]), tours[best])

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        tours = _read_out(self._start(instance, rng)[1])
        return tours[shortest(instance, tours)]

    def _start(
        self, instance: Instance, rng: np.random.Generator
    ) -> tuple[Annealed | Penalties, Iterator[Array]]:
        network = FORMS[str(self.settings.form)](instance.matrix())
        restarts = self.settings.restarts or network.restarts
        return network, network.run(restarts, self.settings.steps or network.steps, rng)


def _read_out(run: Iterator[Array]) -> Array:
    """The most active city at each stop in the end, which need not make a tour."""
    return deque(run, maxlen=1).pop().argmax(axis=1)

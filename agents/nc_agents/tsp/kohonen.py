"""Kohonen's elastic ring: cities pull at a closed chain of units until it passes through them all.

Two departures from the plain ring. It gains units as its neighbourhood shrinks, so a pull always
moves about as many. And between epochs the units are spread along it anew, nearly evenly, so that
its tension acts on the length and not on the sum of squared edges.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from nc_agents.settings import within
from nc_agents.tsp.solver import Solver, shortest
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined
from nc_envs.tsp.instance import Instance, unit_square

UNITS = 5  # a city, in the end
RADIUS, LAST_RADIUS = 3.0, 1.0  # of the neighbourhood, in units
FIRST_UNITS = 30
RATES = 0.5, 0.85
EVENNESS = 0.8  # 0 leaves the units where they are, and 1 spaces them equally
BLUR = 0.3  # of the cities, in neighbourhoods, which fades as the ring settles
WINDOW = 8_192  # the longest ring that is searched whole for each winner
NEARBY = 64  # units to each side of the likely winner, on a longer one


class Kohonen(Solver):
    """A self-organising ring, which the cities pull into a tour."""

    @dataclass(frozen=True)
    class Settings(Solver.Settings):
        restarts: int | None = within(None, 1, 10_000)  # by default 48, and fewer on many cities
        epochs: int = within(300, 2, 100_000)

    max_cities = 100_000
    needs_coordinates = True

    def _solve(self, instance: Instance, rng: np.random.Generator) -> Array:
        cities = unit_square(instance.plane)
        restarts = self.settings.restarts or min(48, max(1, 11_000 // len(cities)))
        rings = (organise(cities, self.settings.epochs, rng) for _ in range(restarts))
        tours = [order_along(ring, cities) for ring in rings]
        return tours[shortest(instance, tours)]


def organise(cities: Array, epochs: int, rng: np.random.Generator) -> Array:
    """The ring (2, units) after each city (n, 2) was shown once an epoch."""
    most = max(UNITS * len(cities), FIRST_UNITS)
    ring = cities[rng.integers(len(cities), size=FIRST_UNITS)].T.astype(np.float32, order="C")
    progress = np.linspace(0.0, 1.0, epochs)
    first, last = RADIUS / FIRST_UNITS, LAST_RADIUS / most  # radii, as shares of the ring
    shares = first * (last / first) ** np.sqrt(progress)
    for done, share, rate in zip(progress, shares, np.geomspace(*RATES, epochs), strict=True):
        units = min(most, round(RADIUS / share))
        ring, length = _spread(ring, units)
        blur = BLUR * share * length * (1.0 - done)
        shown = cities[rng.permutation(len(cities))] + rng.normal(0.0, blur, cities.shape)
        likely = _winners(ring, shown) if units > WINDOW else np.zeros(len(shown), np.int64)
        offsets = np.arange(int(3.0 * share * units) + 2)
        pulls = rate * np.exp(-0.5 * (offsets / (share * units)) ** 2)
        reach = NEARBY if units > WINDOW else units
        _epoch(ring, shown.astype(np.float32), pulls.astype(np.float32), likely, reach)
    return ring


def order_along(ring: Array, cities: Array) -> Array:
    """The cities by their winning unit, and along the ring's direction where they share one."""
    winners = _winners(ring, cities)
    direction = (np.roll(ring, -1, 1) - np.roll(ring, 1, 1)).T[winners]
    return np.lexsort(((cities * direction).sum(axis=1), winners))


def _winners(ring: Array, cities: Array) -> Array:
    return KDTree(ring.T, balanced_tree=False, compact_nodes=False).query(cities)[1]


def _spread(ring: Array, units: int) -> tuple[Array, float]:
    """The same curve with this many units, and its length."""
    closed = np.concatenate([ring, ring[:, :1]], axis=1)
    edges = np.hypot(*np.diff(closed))
    along = np.concatenate([[0.0], np.cumsum((edges + 1e-12) ** EVENNESS, dtype=float)])
    places = np.arange(units) * (along[-1] / units)
    return np.array([np.interp(places, along, axis) for axis in closed], np.float32), edges.sum()


@compiled
def _epoch(ring: Array, cities: Array, pulls: Array, likely: Array, reach: int) -> None:
    """Δw = pulls[d] (city − w) for the unit d places from the winner: a table saves the exp."""
    xs, ys, units = ring[0], ring[1], ring.shape[1]
    for k in range(len(cities)):
        x, y = cities[k, 0], cities[k, 1]
        low, high = max(likely[k] - reach, 0), likely[k] + reach
        winner = low + _nearest(xs[low:high], ys[low:high], x, y)
        for d in range(1 - len(pulls), len(pulls)):
            unit = winner + d - (units if winner + d >= units else 0)
            xs[unit] += pulls[abs(d)] * (x - xs[unit])
            ys[unit] += pulls[abs(d)] * (y - ys[unit])


@inlined
def _nearest(xs: Array, ys: Array, x: float, y: float) -> int:
    """A distance's bits and its unit share one integer, whose minimum the compiler vectorises."""
    least = np.int64(2**62)
    for unit in range(len(xs)):
        dx, dy = xs[unit] - x, ys[unit] - y
        least = min(least, np.int64(np.float32(dx * dx + dy * dy).view(np.int32)) << 32 | unit)
    return int(least & 0xFFFFFFFF)

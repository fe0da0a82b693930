"""Kohonen's self-organising map: the nearest unit wins, and pulls its neighbours along.

A map's weights are (units, dimensions). Its units lie on a chain, a ring or a grid.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.networks.samples import rows
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined

REACH = 3.0  # radii; beyond this the pull is about 1% and is left out


@inlined
def nearest(weights: Array, x: Array) -> int:
    """The unit whose weights are closest to x."""
    winner, least = 0, math.inf
    for unit in range(weights.shape[0]):
        distance = 0.0
        for j in range(weights.shape[1]):
            distance += (x[j] - weights[unit, j]) ** 2
        if distance < least:
            winner, least = unit, distance
    return winner


@inlined
def pull(
    weights: Array, x: Array, winner: int, rate: float, radius: float, ring: bool = False
) -> None:
    """Δwᵢ = η exp(−d²/2σ²) (x − wᵢ), for each unit at d places from the winner along the chain."""
    units = len(weights)
    reach = int(REACH * radius)
    before, after = ((units - 1) // 2, units // 2) if ring else (winner, units - 1 - winner)
    for d in range(-min(reach, before), min(reach, after) + 1):
        share = rate * math.exp(-0.5 * (d / radius) ** 2) if d else rate
        unit = (winner + d) % units
        for j in range(weights.shape[1]):
            weights[unit, j] += share * (x[j] - weights[unit, j])


def train(
    inputs: ArrayLike,
    shape: int | tuple[int, int],
    *,
    ring: bool = False,
    steps: int = 10_000,
    rates: tuple[float, float] = (0.5, 0.01),
    final_radius: float = 0.3,
    seed: int = 0,
) -> Array:
    """A map of `shape` units, or (rows, columns) of them, organised on the inputs.

    The rate falls geometrically between `rates`, and the radius from half the map's side.
    `ring` joins the ends of each row. A grid comes back row after row.
    """
    x = rows(inputs)
    height, width = (1, shape) if isinstance(shape, int) else shape
    if min(height, width, steps) < 1:
        raise ValueError("A map needs at least one unit and one step.")
    rng = np.random.default_rng(seed)
    weights = x[rng.integers(len(x), size=height * width)]
    radii = np.geomspace(max(height, width) / 2, final_radius, steps)
    shown = x[rng.integers(len(x), size=steps)]
    _organise(weights, width, shown, np.geomspace(*rates, steps), radii, ring)
    return weights


@compiled
def _organise(weights: Array, width: int, x: Array, rates: Array, radii: Array, ring: bool) -> None:
    for k in range(len(x)):
        row, column = divmod(nearest(weights, x[k]), width)
        for other in range(len(weights) // width):
            rate = rates[k] * math.exp(-0.5 * ((other - row) / radii[k]) ** 2)
            pull(weights[other * width : (other + 1) * width], x[k], column, rate, radii[k], ring)

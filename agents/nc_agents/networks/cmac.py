"""Albus's CMAC: a table of overlapping cells, of which every input switches on exactly g.

Inputs one quantisation level apart share g − 1 cells, and inputs g levels apart share none.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.networks.descent import Vector
from nc_agents.networks.samples import pairs, rows
from nc_envs.arrays import Array
from nc_envs.compiled import clip, compiled, inlined

PRIME = 2_147_483_647  # hashing is a polynomial in the cell's coordinates, modulo this
MULTIPLIER = 742_938_285


class CMAC(NamedTuple):
    low: Array  # the range of each input; values beyond it count as its ends
    high: Array
    levels: int  # quantisation levels an input
    hashed: bool  # whether the cells outnumber the table's rows, and so share them
    weights: Array  # (rows, outputs)
    active: Array  # the g rows that the last `forward` used
    outputs: Array  # what it returned


def network(
    low: ArrayLike,
    high: ArrayLike,
    outputs: int = 1,
    *,
    levels: int = 100,
    generalisation: int = 8,
    memory: int = 65_536,
) -> CMAC:
    """An empty table for inputs between `low` and `high`, hashed if it needs over `memory` rows."""
    low, high = np.array(low, float, ndmin=1), np.array(high, float, ndmin=1)
    if low.shape != high.shape or not np.all(np.isfinite(high - low) & (low < high)):
        raise ValueError(f"Each input needs a finite low below its high, not {low} and {high}.")
    if min(levels, generalisation, memory, outputs) < 1:
        raise ValueError("levels, generalisation, memory and outputs must each be at least 1.")
    cells = generalisation * _side(levels, generalisation) ** len(low)
    weights, active = np.zeros((min(cells, memory), outputs)), np.zeros(generalisation, np.int64)
    return CMAC(low, high, levels, cells > memory, weights, active, np.zeros(outputs))


@inlined
def _side(levels: int, g: int) -> int:
    """Cells along one input in one of the g layers."""
    return (levels + g - 2) // g + 1


@inlined
def forward(net: CMAC, x: Vector) -> Array:
    """The sum of the active cells' weights. The next call overwrites the result."""
    active, g = net.active, len(net.active)
    for layer in range(g):
        active[layer] = layer
    for j in range(len(net.low)):
        share = (x[j] - net.low[j]) / (net.high[j] - net.low[j])
        level = 0 if math.isnan(share) else int(clip(share * net.levels, 0.0, net.levels - 1.0))
        stride = 2 * j + 1  # the layers are shifted differently along each input
        while math.gcd(stride, g) > 1:
            stride += 1
        for layer in range(g):
            cell = (level + layer * stride % g) // g
            if net.hashed:
                active[layer] = (
                    (int(active[layer]) * 65_537 + cell + 1) % PRIME * MULTIPLIER % PRIME
                )
            else:
                active[layer] = active[layer] * _side(net.levels, g) + cell
    net.outputs.fill(0.0)
    for layer in range(g):
        active[layer] %= len(net.weights)
        for o in range(len(net.outputs)):
            net.outputs[o] += net.weights[active[layer], o]
    return net.outputs


@inlined
def correct(net: CMAC, error: Array, rate: float) -> None:
    """Δw = η e / g for each cell that the last `forward` used."""
    for row in net.active:
        for o in range(len(net.outputs)):
            net.weights[row, o] += rate * error[o] / len(net.active)


@inlined
def learn(net: CMAC, x: Array, target: Array, rate: float) -> None:
    """Move the output at x toward `target`; at a rate of 1, all the way."""
    error = forward(net, x)
    for o in range(len(error)):
        error[o] = target[o] - error[o]
    correct(net, error, rate)


def train(
    net: CMAC, inputs: ArrayLike, targets: ArrayLike, rate: float = 0.3, epochs: int = 20
) -> float:
    """`learn` each sample in turn, `epochs` times. Returns the mean squared error."""
    x, y = pairs(inputs, targets, len(net.low), len(net.outputs))
    for _ in range(epochs):
        _epoch(net, x, y, rate)
    return float(np.mean((predict(net, x) - y) ** 2))


def predict(net: CMAC, inputs: ArrayLike) -> Array:
    """The outputs, (samples, outputs)."""
    return _predict(net, rows(inputs, len(net.low)))


@compiled
def _epoch(net: CMAC, x: Array, y: Array, rate: float) -> None:
    for k in range(len(x)):
        learn(net, x[k], y[k], rate)


@compiled
def _predict(net: CMAC, x: Array) -> Array:
    result = np.empty((len(x), len(net.outputs)))
    for k in range(len(x)):
        for o, y in enumerate(forward(net, x[k])):
            result[k, o] = y
    return result

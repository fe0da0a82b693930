"""The compiled free run of a `Recurrence`, with its derivatives carried forward in time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from nc_agents.networks import bp, rbf
from nc_envs.arrays import Array
from nc_envs.compiled import clip, compiled, inlined


class Cell(NamedTuple):
    """New signals = linear · z + pace ∘ net(z), within limits, for z = (state, drive)."""

    net: Any  # a BP or RBF network
    linear: Array  # (signals, len(z))
    pace: Array  # the size of a step of each signal, which scales the network's output
    low: Array
    high: Array


def forward(net: Any, x: Array) -> Array:
    return (rbf if isinstance(net, rbf.RBF) else bp).forward(net, x)


def backward(net: Any, error: Array) -> Array:
    return (rbf if isinstance(net, rbf.RBF) else bp).backward(net, error)


@overload(forward)
def _forward(net, x) -> Callable[..., Array]:  # type: ignore[no-untyped-def]
    function = (rbf if net.instance_class is rbf.RBF else bp).forward
    return lambda net, x: function(net, x)


@overload(backward)
def _backward(net, error) -> Callable[..., Array]:  # type: ignore[no-untyped-def]
    function = (rbf if net.instance_class is rbf.RBF else bp).backward
    return lambda net, error: function(net, error)


@inlined
def advance(cell: Cell, z: Array, size: int) -> None:
    """Move the state, which is the first `size` entries of z, on by one sample."""
    new, linear = forward(cell.net, z), cell.linear
    signals = len(new)
    for i in range(signals):
        v = cell.pace[i] * new[i]
        for j in range(len(z)):
            v += linear[i, j] * z[j]
        new[i] = clip(v, cell.low[i], cell.high[i])
    for i in range(size - 1, -1, -1):
        z[i] = new[i] if i < signals else z[i - signals]


@compiled
def run(cell: Cell, drive: Array, states: Array, slopes: Array) -> None:
    """Fill `states` (runs, rows, size) from their first rows, under `drive` (runs, rows, taps).

    Unless it is empty, `slopes` (runs, rows, outputs, n) gets the outputs' derivatives by the start
    state and then, if n leaves room, by the linear part and the network's weights.
    """
    runs, rows, size = states.shape
    signals, width = cell.linear.shape
    count, gradient = slopes.shape[3], cell.net.gradient
    z, error = np.zeros(width), np.zeros(signals)
    carried, fresh = np.zeros((size, count)), np.zeros((signals, count))
    for run in range(runs):
        for i in range(size):
            z[i] = states[run, 0, i]
            for p in range(count):
                carried[i, p] = p == i
        for k in range(rows):
            if k:
                for j in range(width - size):
                    z[size + j] = drive[run, k, j]
                advance(cell, z, size)
                for i in range(size):
                    states[run, k, i] = z[i]
            if not count:
                continue
            for i in range(signals if k else 0):
                for p in range(count):
                    fresh[i, p] = 0.0
                if not cell.low[i] < z[i] < cell.high[i]:
                    continue
                error[i] = cell.pace[i]
                through = backward(cell.net, error)
                error[i] = 0.0
                if count > size:
                    for j in range(width):
                        fresh[i, size + i * width + j] = cell.net.activity[j]
                    for p in range(len(gradient)):
                        fresh[i, np.uintp(size + signals * width + p)] = gradient[p]
                for j in range(size):
                    link = cell.linear[i, j] + through[j]
                    for p in range(count):
                        fresh[i, p] += link * carried[j, p]
            for i in range(size - 1 if k else -1, -1, -1):
                source, row = (fresh, i) if i < signals else (carried, i - signals)
                for p in range(count):
                    carried[i, p] = source[row, p]
            for i in range(slopes.shape[2]):
                for p in range(count):
                    slopes[run, k, i, p] = carried[i, p]

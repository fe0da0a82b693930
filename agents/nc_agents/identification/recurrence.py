"""The one form that ARX, lag, NARX and state-space models share.

    s(k) = clip(L z + pace ∘ net(z)),   z = (s(k−1), …, s(k−depth), tapped inputs)

The first signals in s are the outputs, and any others are hidden. The state stacks the last
`depth` values of s. ARX and lag models have a network with no hidden units, which adds a constant.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nc_agents.identification import kernels
from nc_agents.identification.series import Series, padded
from nc_agents.networks import bp, rbf
from nc_agents.networks.neuron import Output
from nc_envs.arrays import Array

DECAY = 0.5  # the inverse of a network weight's prior variance
NO_SLOPES = np.zeros((0, 0, 0, 0))


@dataclass(frozen=True, eq=False)
class Recurrence:
    taps: Array
    depth: int
    outputs: int
    sizes: Array  # of the network, from len(z) to len(s)
    radial: bool  # an RBF network, not a BP one
    weights: Array  # L, then the network's
    pace: Array
    limits: Array  # the lowest and the highest of each signal
    reader: Array  # maps `clues` to a first guess of the state
    trust: Array  # R, so that ‖R (state − guess)‖² weighs as much as squared output errors
    anchor: Array  # the L of the linear model that it began as, toward which L decays
    units: int = int(Output.TANH)  # the output function of a BP network's hidden units
    decay: float = DECAY

    @property
    def size(self) -> int:
        return int(self.depth * self.sizes[-1])

    @cached_property
    def cell(self) -> kernels.Cell:
        sizes = np.array(self.sizes, np.int64)
        linear, weights = np.split(self.weights, [sizes[0] * sizes[-1]])
        work = *np.zeros((2, len(weights))), *np.zeros((2, sizes.sum()))
        net: Any = rbf.RBF(sizes, weights, *work)
        if not self.radial:
            net = bp.BP(sizes, self.units, int(Output.LINEAR), 1.0, weights, *work)
        return kernels.Cell(net, linear.reshape(sizes[-1], -1), self.pace, *self.limits)

    def replace(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def clues(self, series: Series, rows: Array) -> Array:
        """What is known of the state at `rows`: the last outputs, the drive, and a constant."""
        past, drive = series.past(self.depth, rows), series.drive(self.taps, rows)
        return np.concatenate([past, drive, np.ones((*rows.shape, 1))], axis=-1)

    def states(self, starts: Array, drive: Array, slopes: Array = NO_SLOPES) -> Array:
        """The states (runs, rows, size), of which the first row is `starts`."""
        states = np.empty((*drive.shape[:2], self.size))
        states[:, 0] = starts
        kernels.run(self.cell, np.ascontiguousarray(drive), states, slopes)
        return states

    def run(self, series: Series, stretches: Array, starts: Array) -> Array:
        return self.states(starts, series.drive(self.taps, padded(stretches)[0]))

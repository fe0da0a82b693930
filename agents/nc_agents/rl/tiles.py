"""A table of action values: one row for each Discrete state, or tiles (a CMAC) over a Box."""

import numpy as np
from gymnasium import spaces

from nc_agents.agent import UnsuitableError
from nc_agents.interface import Interface
from nc_agents.networks import cmac
from nc_envs.arrays import Array
from nc_envs.compiled import compiled
from nc_envs.tracking.layout import Layout

MAX_DIMENSIONS, MAX_STATES, MAX_OUTPUTS = 12, 1_000_000, 8
TILINGS, LEVELS, MEMORY = 8, 64, 2**15


class Tiles:
    """`active(obs)` names the rows of a table whose sum is a state's values.

    A tracking observation is too long to tile whole. Each output is tiled alone, by its next error,
    its error at the end of the preview, its rate and an input, and their values add up.
    """

    def __init__(self, interface: Interface) -> None:
        self.space, self.layout = space, layout = interface.observation_space, interface.layout
        if isinstance(space, spaces.Discrete):
            _require(space.n, MAX_STATES, "states")
            self.net = cmac.network(
                0, space.n, levels=int(space.n), generalisation=1, memory=MAX_STATES
            )
        else:
            size = 5 if isinstance(layout, Layout) else int(np.prod(space.shape))
            _require(size, MAX_DIMENSIONS, "entries in an observation")
            if isinstance(layout, Layout):
                _require(len(layout.output_names), MAX_OUTPUTS, "outputs")
            ends, levels = np.ones(size), LEVELS if size <= 5 else LEVELS // 2
            self.net = cmac.network(
                -ends, ends, levels=levels, generalisation=TILINGS, memory=MEMORY
            )
        self.rows = len(self.net.weights)

    def active(self, obs: Array) -> Array:
        """`(n, rows)`"""
        points = np.ascontiguousarray(self._points(obs), float)
        return _active(self.net, points.reshape(-1, points.shape[-1])).reshape(len(obs), -1)

    def _points(self, obs: Array) -> Array:
        space, layout = self.space, self.layout
        if isinstance(space, spaces.Discrete):
            return (obs - space.start + 0.5)[:, None]
        if not isinstance(layout, Layout):
            bounded = np.abs([space.low, space.high]).max(axis=0) < 1e6
            low, high = np.where(bounded, space.low, -1.0), np.where(bounded, space.high, 1.0)
            within = (2 * obs - low - high) / np.maximum(high - low, 1e-12)
            return np.where(bounded, within, np.tanh(obs / 2)).reshape(len(obs), -1)
        reference, outputs = layout.part(obs, "reference"), layout.part(obs, "outputs")
        y, which = outputs[:, 0], np.arange(len(layout.output_names))
        others = [reference[:, min(layout.preview, 1)], reference[:, -1], outputs[:, :2][:, -1]]
        near, far, rate = np.arcsinh(8 * (np.array(others) - y)) / 4
        last = layout.part(obs, "inputs")[:, 0, which % len(layout.input_names)]
        group = np.broadcast_to((2 * which + 1) / MAX_OUTPUTS - 1, y.shape)
        return np.stack([near, far / 3, rate, last, group], axis=-1)


def _require(count: int, most: int, what: str) -> None:
    if count > most:
        raise UnsuitableError(f"A table serves up to {most:,} {what}, not {count:,}: use dqn.")


@compiled
def _active(net: cmac.CMAC, points: Array) -> Array:
    rows = np.empty((len(points), len(net.active)), np.int64)
    for i in range(len(points)):
        cmac.forward(net, points[i])
        for j in range(len(net.active)):
            rows[i, j] = net.active[j]
    return rows

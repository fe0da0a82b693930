"""The plants of Liu Jinkun's neuron-PID and BP-PID demonstrations, sampled at 1 ms."""

import math

from nc_envs.arrays import Array, Record
from nc_envs.plant import Plant
from nc_envs.sources.difference import from_difference


def _non_minimum_phase(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    y, y1, u1 = x[0], x[1], x[2]
    return p.a1 * y + p.a2 * y1 + p.b1 * u[0] + p.b2 * u1, y, u[0]


def non_minimum_phase() -> Plant:
    """A linear plant with a zero at z = -6.32, whose exact inverse is unstable."""
    return from_difference(
        _non_minimum_phase,
        dt=0.001,
        x0=[0, 0, 0],
        params={"a1": 0.368, "a2": 0.26, "b1": 0.1, "b2": 0.632},
        inputs={"u": (-1, 1)},
        outputs={"y": (-1, 1)},
    )


def _time_varying(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    y, k = x[0], x[1] + 1
    a = p.a * (1 - 0.8 * math.exp(-0.1 * k))
    return a * y / (1 + y**2) + p.b * u[0], k


def time_varying() -> Plant:
    """y(k) = a(k)·y/(1 + y²) + u, where a(k) rises from 0.24 to 1.2."""
    return from_difference(
        _time_varying,
        dt=0.001,
        x0=[0, 0],
        params={"a": 1.2, "b": 1.0},
        inputs={"u": (-10, 10)},
        outputs={"y": (-2, 2)},
    )

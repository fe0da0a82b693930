"""A pendulum on a cart and a robot arm: one link each. Angles are in radians, time in seconds."""

import math

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.plant import Plant
from nc_envs.sources.ode import from_ode

GRAVITY = 9.8  # m/s²


def _pendulum(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    rate, sin, cos = x[1], math.sin(x[0]), math.cos(x[0])
    total = p.cart_mass + p.pole_mass
    push = (u[0] - p.pole_mass * p.half_length * rate**2 * sin) / total
    inertia = p.half_length * (4 / 3 - p.pole_mass * cos**2 / total)
    return rate, (GRAVITY * sin + cos * push) / inertia


def inverted_pendulum() -> Plant:
    """The angle of a pole on a cart, which is unstable and can fall (Liu Jinkun's model)."""
    return from_ode(
        _pendulum,
        dt=0.04,
        x0=[0, 0],
        params={"cart_mass": 1.0, "pole_mass": 0.1, "half_length": 0.5},  # kg, kg, m
        inputs={"force": (-10, 10)},  # N
        outputs={"angle": (-0.3, 0.3)},
        safety={"angle": (-math.pi / 2, math.pi / 2)},
        sketch=_standing,
    )


def _arm(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    angle, rate = x[0], x[1]
    return rate, -p.weight * math.sin(angle) - p.friction * rate + p.motor * u[0]


def arm() -> Plant:
    """A motor lifts a link against gravity (Hagan, Demuth and De Jesús, 2002)."""
    return from_ode(
        _arm,
        dt=0.05,
        x0=[0, 0],
        params={"weight": 10.0, "friction": 2.0, "motor": 1.0},  # 1/s², 1/s, 1
        inputs={"torque": (-15, 15)},  # per unit inertia: rad/s²
        outputs={"angle": (-1, 1)},
        sketch=_hanging,
    )


def _link(angle: Array, pivot: float, length: float) -> Array:
    """A line from (0, pivot), upright at zero angle if `length` is positive."""
    along = np.array([0.0, 1.0])
    x, y = abs(length) * np.sin(angle) * along, pivot + length * np.cos(angle) * along
    return np.stack([x, y], axis=-1)


def _standing(outputs: Array) -> Array:
    return _link(outputs, pivot=-0.85, length=1.7)


def _hanging(outputs: Array) -> Array:
    return _link(outputs, pivot=0.3, length=-1.0)

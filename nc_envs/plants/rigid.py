"""Three-vectors and rotations as tuples, for the vehicles. Earth axes are north, east, down."""

import math

import numpy as np
lazy from scipy.spatial.transform import Rotation

from nc_envs.arrays import Array
from nc_envs.compiled import inlined

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def to_earth(q: Quaternion, v: Vector) -> Vector:
    """A body vector in earth axes. `q` need not have unit length."""
    axis, scale = (q[1], q[2], q[3]), 2 / (q[0] ** 2 + q[1] ** 2 + q[2] ** 2 + q[3] ** 2)
    once = cross(axis, v)
    twice = cross(axis, once)
    return (
        v[0] + scale * (q[0] * once[0] + twice[0]),
        v[1] + scale * (q[0] * once[1] + twice[1]),
        v[2] + scale * (q[0] * once[2] + twice[2]),
    )


@inlined
def to_body(q: Quaternion, v: Vector) -> Vector:
    return to_earth((-q[0], q[1], q[2], q[3]), v)


@inlined
def quaternion_rate(q: Quaternion, spin: Vector) -> Quaternion:
    turn = cross((q[1], q[2], q[3]), spin)
    return (
        -0.5 * (q[1] * spin[0] + q[2] * spin[1] + q[3] * spin[2]),
        0.5 * (q[0] * spin[0] + turn[0]),
        0.5 * (q[0] * spin[1] + turn[1]),
        0.5 * (q[0] * spin[2] + turn[2]),
    )


@inlined
def euler_angles(q: Quaternion) -> Vector:
    """Roll, pitch and yaw."""
    down, nose = to_body(q, (0.0, 0.0, 1.0)), to_earth(q, (1.0, 0.0, 0.0))
    pitch = -math.asin(min(max(down[0], -1.0), 1.0))
    return math.atan2(down[1], down[2]), pitch, math.atan2(nose[1], nose[0])


def posed(outline: Array, angles: Array, position: Array | float = 0.0) -> Array:
    """An outline `(points, 3)` at roll, pitch and yaw `(..., 3)`, seen from the south-west."""
    turns = Rotation.from_euler("xyz", angles.reshape(-1, 3)).as_matrix()
    points = outline @ turns.reshape(*angles.shape, 3).swapaxes(-1, -2) + position
    return points @ np.array([[0.8, 0.25], [0.6, -0.33], [0.0, -0.91]])

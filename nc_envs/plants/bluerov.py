"""The BlueROV2 Heavy, with the parameters of von Benzon et al., J. Mar. Sci. Eng. 10:1898, 2022.

The input is a body wrench. It is shared among the eight thrusters by least squares, each thruster
saturates, and the result lags. Attitude is a quaternion, so the vehicle may tumble. Units are SI.
"""

import math

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined
from nc_envs.plant import Plant
from nc_envs.plants.rigid import (
    Quaternion,
    Vector,
    cross,
    euler_angles,
    minus,
    posed,
    quaternion_rate,
    times,
    to_body,
    to_earth,
)
from nc_envs.sources.ode import from_ode

MASS = (19.86, 20.62, 32.18)  # kg, with added mass
INERTIA = (0.449, 0.365, 0.592)  # kg m², with added inertia
LINEAR_DRAG = (13.7, 0.0, 33.0, 0.0, 0.8, 0.0)
QUADRATIC_DRAG = (141.0, 217.0, 190.0, 1.19, 0.47, 1.5)
WET_WEIGHT = 0.982  # N: it sinks
RIGHTING = 1.31588  # N m
MAX_THRUST = 30.4  # N

C = math.sqrt(0.5)
CORNERS = np.array([[1, 1, 1], [1, -1, 1], [-1, 1, 1], [-1, -1, 1]])
POSITIONS = np.vstack([CORNERS * [0.156, 0.111, 0.085], CORNERS * [0.12, 0.218, 0.0]])
DIRECTIONS = np.array([[C, -C, 0], [C, C, 0], [-C, -C, 0], [-C, C, 0], *[[0, 0, -1]] * 4])
WRENCHES = np.hstack([DIRECTIONS, np.cross(POSITIONS, DIRECTIONS)])  # of each thruster, per newton
ALLOCATION = np.ascontiguousarray(np.linalg.pinv(WRENCHES).T)

THRUSTERS = {f"thruster{i}": 1.0 for i in range(1, 9)}
CURRENT = {"current_north": 0.0, "current_east": 0.0}  # m/s
SHARED = {
    # Factors on the published values, then the mean delay of the published thruster response.
    "params": {"inertia": 1.0, "drag": 1.0, "righting": 1.0, "thrust": 1.0, "lag": 0.029}
    | THRUSTERS
    | CURRENT,
    "fixed": ["lag"],
    "faults": list(THRUSTERS),
    "loads": dict.fromkeys(CURRENT, 3.0),  # so that `disturbance` reaches 0.45 m/s
}
TORQUES = dict.fromkeys(("roll_torque", "pitch_torque", "yaw_torque"), (-10, 10))
RATES = dict.fromkeys(("roll_rate", "pitch_rate", "yaw_rate"), (-3, 3))


@inlined
def _delivered(force: Vector, torque: Vector, p: Record) -> tuple[Vector, Vector]:
    """The force and torque that the thrusters give when these are asked of them."""
    level = (p.thruster1, p.thruster2, p.thruster3, p.thruster4)
    health = level + (p.thruster5, p.thruster6, p.thruster7, p.thruster8)  # noqa: RUF005
    fx = fy = fz = roll = pitch = yaw = 0.0
    for i in range(8):
        asked = 0.0
        for axis in range(3):
            asked += ALLOCATION[i, axis] * force[axis] + ALLOCATION[i, 3 + axis] * torque[axis]
        thrust = p.thrust * health[i] * clip(asked, -MAX_THRUST, MAX_THRUST)
        fx += thrust * WRENCHES[i, 0]
        fy += thrust * WRENCHES[i, 1]
        fz += thrust * WRENCHES[i, 2]
        roll += thrust * WRENCHES[i, 3]
        pitch += thrust * WRENCHES[i, 4]
        yaw += thrust * WRENCHES[i, 5]
    return (fx, fy, fz), (roll, pitch, yaw)


@inlined
def _lagging(wanted: Vector, present: Vector, p: Record) -> Vector:
    return times(minus(wanted, present), (1 / p.lag, 1 / p.lag, 1 / p.lag))


@inlined
def _drag(speed: Vector, first: int, p: Record) -> Vector:
    return (
        p.drag * (LINEAR_DRAG[first] + QUADRATIC_DRAG[first] * abs(speed[0])) * speed[0],
        p.drag * (LINEAR_DRAG[first + 1] + QUADRATIC_DRAG[first + 1] * abs(speed[1])) * speed[1],
        p.drag * (LINEAR_DRAG[first + 2] + QUADRATIC_DRAG[first + 2] * abs(speed[2])) * speed[2],
    )


@inlined
def _angular(q: Quaternion, spin: Vector, flow: Vector, torque: Vector, p: Record) -> Vector:
    """J ω' = τ − ω × Jω − v × Mv − drag − righting, where v is the velocity through the water."""
    inertia = times(INERTIA, (p.inertia, p.inertia, p.inertia))
    munk = cross(flow, times(times(MASS, (p.inertia, p.inertia, p.inertia)), flow))
    righting = cross(to_body(q, (0.0, 0.0, 1.0)), (0.0, 0.0, p.righting * RIGHTING))
    net = minus(minus(torque, cross(spin, times(inertia, spin))), munk)
    net = minus(minus(net, _drag(spin, 3, p)), righting)
    return net[0] / inertia[0], net[1] / inertia[1], net[2] / inertia[2]


def _attitude(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    q, spin, torque = (x[0], x[1], x[2], x[3]), (x[4], x[5], x[6]), (x[7], x[8], x[9])
    flow = to_body(q, (-p.current_north, -p.current_east, 0.0))
    _, wanted = _delivered((0.0, 0.0, 0.0), (u[0], u[1], u[2]), p)
    return (
        quaternion_rate(q, spin) + _angular(q, spin, flow, torque, p) + _lagging(wanted, torque, p)
    )


def _measure_attitude(x: Array, p: Record) -> tuple[float, ...]:
    return euler_angles((x[0], x[1], x[2], x[3])) + (x[4], x[5], x[6])  # noqa: RUF005


def underwater_attitude() -> Plant:
    """Roll, pitch and yaw of a BlueROV2 Heavy that holds its place, from three body torques."""
    x0, spread = np.eye(10)[0], np.array([0, 0.1, 0.1, 0.4, 0, 0, 0, 0, 0, 0])
    return from_ode(
        _attitude,
        measure=_measure_attitude,
        dt=0.1,
        tolerance=1e-4,
        substeps=3,
        x0=x0,
        start=(x0 - spread, x0 + spread),
        inputs=TORQUES,
        outputs={"roll": (-0.5, 0.5), "pitch": (-0.5, 0.5), "yaw": (-math.pi, math.pi)},
        sensors=RATES,
        wrap=["yaw"],
        sketch=_sketch_attitude,
        **SHARED,  # type: ignore[arg-type]
    )


def _rov(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    q, velocity, spin = (x[3], x[4], x[5], x[6]), (x[7], x[8], x[9]), (x[10], x[11], x[12])
    force, torque = (x[13], x[14], x[15]), (x[16], x[17], x[18])
    current = to_body(q, (p.current_north, p.current_east, 0.0))
    flow, mass = minus(velocity, current), times(MASS, (p.inertia, p.inertia, p.inertia))
    net = minus(minus(force, cross(spin, times(mass, flow))), _drag(flow, 0, p))
    net = minus(net, to_body(q, (0.0, 0.0, -WET_WEIGHT)))
    wanted_force, wanted_torque = _delivered((u[0], u[1], u[2]), (u[3], u[4], u[5]), p)
    return (
        to_earth(q, velocity)
        + quaternion_rate(q, spin)
        + minus((net[0] / mass[0], net[1] / mass[1], net[2] / mass[2]), cross(spin, current))
        + _angular(q, spin, flow, torque, p)
        + _lagging(wanted_force, force, p)
        + _lagging(wanted_torque, torque, p)
    )


def _measure_rov(x: Array, p: Record) -> tuple[float, ...]:
    position, speeds = (x[0], x[1], x[2]), (x[7], x[8], x[9], x[10], x[11], x[12])
    return position + euler_angles((x[3], x[4], x[5], x[6])) + speeds


def rov() -> Plant:
    """A BlueROV2 Heavy keeps station in six degrees of freedom, from a body wrench."""
    x0, spread = np.eye(19)[3], np.array([0.1, 0.1, 0.1, 0, 0.05, 0.05, 0.05, *[0] * 12])
    return from_ode(
        _rov,
        measure=_measure_rov,
        dt=0.1,
        tolerance=1e-4,
        substeps=3,
        x0=x0,
        start=(x0 - spread, x0 + spread),
        inputs={"surge": (-80, 80), "sway": (-80, 80), "heave": (-100, 100)} | TORQUES,
        outputs=dict.fromkeys(("north", "east", "down", "roll", "pitch", "yaw"), (-0.5, 0.5)),
        sensors=dict.fromkeys(("surge_speed", "sway_speed", "heave_speed"), (-1, 1)) | RATES,
        wrap=["yaw"],
        sketch=_sketch_rov,
        **SHARED,  # type: ignore[arg-type]
    )


DECK = np.array([[6, 0, 0], [4, 3, 0], [-4, 3, 0], [-4, -3, 0], [4, -3, 0], [6, 0, 0]]) / 8
OUTLINE = np.vstack([DECK, [[-0.5, 0, 0], [-0.5, 0, -0.4], [0, 0, 0]]])  # with a fin on top


def _sketch_attitude(outputs: Array) -> Array:
    return posed(OUTLINE, outputs)


def _sketch_rov(outputs: Array) -> Array:
    return posed(0.45 * OUTLINE, outputs[..., 3:], outputs[..., None, :3])

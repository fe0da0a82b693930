"""The REMUS 100 torpedo-shaped AUV, in Fossen's model.

See his Handbook of Marine Craft Hydrodynamics and Motion Control, 2nd edition, 2021. Like his
simulator, this leaves out the Munk moments in pitch and yaw. Units are SI, and rpm.
"""

import math

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.compiled import inlined
from nc_envs.plant import Plant
from nc_envs.plants.rigid import Vector, cross, posed
from nc_envs.sources.ode import from_ode

DENSITY, LENGTH, DIAMETER = 1026.0, 1.6, 0.19
KEEL = 0.02  # the centre of gravity's depth below the centre of buoyancy
FIN_AREA, FIN_ARM, PROPELLER = 0.0133, 0.8, 0.14
CROSS_FLOW_DRAG = 1.19772883
FIN_LAG, PROPELLER_LAG = 0.1, 1.0
MAX_FIN, MAX_RPM = math.radians(15), 1525.0


def _spheroid(a: float, b: float) -> tuple[Array, Array]:
    """The rigid mass matrix, and the added masses from Lamb's factors."""
    mass = 4 / 3 * math.pi * DENSITY * a * b**2
    roll, pitch = 0.4 * mass * b**2, 0.2 * mass * (a**2 + b**2)
    rigid = np.diag([mass, mass, mass, roll + mass * KEEL**2, pitch + mass * KEEL**2, pitch])
    rigid[0, 4] = rigid[4, 0] = mass * KEEL
    rigid[1, 3] = rigid[3, 1] = -mass * KEEL
    e = math.sqrt(1 - (b / a) ** 2)
    alpha = 2 * (1 - e**2) * (math.atanh(e) - e) / e**3
    beta = 1 / e**2 - (1 - e**2) * math.atanh(e) / e**3
    turning = e**4 * (beta - alpha) / ((2 - e**2) * (2 * e**2 - (2 - e**2) * (beta - alpha)))
    along, across = mass * alpha / (2 - alpha), mass * beta / (2 - beta)
    return rigid, np.array([along, across, across, 0.3 * roll, turning * pitch, turning * pitch])


RIGID, ADDED = _spheroid(LENGTH / 2, DIAMETER / 2)
TOTAL = np.diag(RIGID) + ADDED
INVERSE = np.linalg.inv(RIGID + np.diag(ADDED))
RIGHTING = RIGID[0, 0] * 9.81 * KEEL
DAMPING = np.array(
    [*TOTAL[:3] / 20, *np.array([0.6, 1.6]) * np.sqrt(RIGHTING * TOTAL[3:5]), TOTAL[5]]
)
WING = 0.7 * LENGTH * DIAMETER
ASPECT = DIAMETER**2 / WING
LIFT_SLOPE = math.pi * ASPECT / (1 + math.sqrt(1 + ASPECT**2 / 4))
ZERO_LIFT_DRAG = 0.42 * math.pi * (DIAMETER / 2) ** 2 / WING


@inlined
def _coriolis(flow: Vector, spin: Vector) -> tuple[float, ...]:
    (u, v, w), (p, q, r), a = flow, spin, ADDED
    mass, offset = RIGID[0, 0], RIGID[0, 4]
    linear = (mass * u + offset * q, mass * v - offset * p, mass * w)
    angular = (RIGID[3, 3] * p - offset * v, RIGID[4, 4] * q + offset * u, RIGID[5, 5] * r)
    force, first, second = cross(spin, linear), cross(flow, linear), cross(spin, angular)
    return (
        force[0],
        force[1] - a[2] * w * p,
        force[2] + a[1] * v * p,
        first[0] + second[0] + (a[2] - a[1]) * v * w + (a[5] - a[4]) * q * r,
        first[1] + second[1] + (a[3] - a[5]) * p * r,
        first[2] + second[2] + (a[4] - a[3]) * p * q,
    )


@inlined
def _hull(flow: Vector, spin: Vector) -> tuple[float, ...]:
    """Lift, drag, cross-flow on 21 strips, and linear damping."""
    (u, v, w), (p, q, r) = flow, spin
    speed, attack = math.sqrt(u**2 + v**2 + w**2), math.atan2(w, u)
    pressure, lift = 0.5 * DENSITY * speed**2 * WING, LIFT_SLOPE * attack
    drag = ZERO_LIFT_DRAG + lift**2 / (0.7 * math.pi * ASPECT)
    sway = yaw = 0.0
    for strip in range(21):
        arm = LENGTH * (strip / 20 - 0.5)
        across = v + arm * r
        force = -0.5 * DENSITY * DIAMETER * CROSS_FLOW_DRAG * LENGTH / 20 * abs(across) * across
        sway, yaw = sway + force, yaw + arm * force
    sin, cos, fade = math.sin(attack), math.cos(attack), math.exp(-3 * speed)
    return (
        pressure * (lift * sin - drag * cos) - fade * DAMPING[0] * u,
        sway - fade * DAMPING[1] * v,
        -pressure * (drag * sin + lift * cos) - DAMPING[2] * w,
        -DAMPING[3] * p,
        -DAMPING[4] * q,
        yaw - DAMPING[5] * r,
    )


@inlined
def _actuators(flow: Vector, ground_speed: float, x: Array, p: Record) -> tuple[float, ...]:
    (u, v, w), rudder, stern, n = flow, x[12], x[13], x[14] / 60
    side = -p.fins * 0.5 * DENSITY * (u**2 + v**2) * FIN_AREA * 0.5 * rudder
    heave = -p.fins * 0.5 * DENSITY * (u**2 + w**2) * FIN_AREA * 0.7 * stern
    inflow = 0.944 * ground_speed / (0.6632 * PROPELLER) if n > 0 else 0.0
    scale = p.thrust * DENSITY * PROPELLER**4 * abs(n)
    thrust = scale * (0.4566 * n + (0.1798 - 0.4566) * inflow)
    torque = scale * PROPELLER * (0.07 * n + (0.0312 - 0.07) * inflow)
    surge = 0.9 * thrust + side * rudder + heave * stern
    return surge, side, heave, torque / 10, FIN_ARM * heave, -FIN_ARM * side


@inlined
def _accelerate(axis: int, net: tuple[float, ...]) -> float:
    total = 0.0
    for j in range(6):
        total += INVERSE[axis, j] * net[j]
    return total


def _remus(x: Array, command: Array, par: Record) -> tuple[float, ...]:
    """The state is position, Euler angles, body velocity and spin, then the three actuators."""
    u, v, w, p, q, r = x[6], x[7], x[8], x[9], x[10], x[11]
    sin_roll, sin_pitch, sin_yaw = math.sin(x[3]), math.sin(x[4]), math.sin(x[5])
    cos_roll, cos_pitch, cos_yaw = math.cos(x[3]), math.cos(x[4]), math.cos(x[5])
    current_u = par.current_north * cos_yaw + par.current_east * sin_yaw
    current_v = par.current_east * cos_yaw - par.current_north * sin_yaw
    flow = (u - current_u, v - current_v, w)
    drive = _actuators(flow, math.sqrt(u**2 + v**2 + w**2), x, par)
    hull, inertial = _hull(flow, (p, q, r)), _coriolis(flow, (p, q, r))
    righting = par.righting * RIGHTING
    net = (
        drive[0] + par.drag * hull[0] - inertial[0],
        drive[1] + par.drag * hull[1] - inertial[1],
        drive[2] + par.drag * hull[2] - inertial[2],
        drive[3] + par.drag * hull[3] - inertial[3] - righting * cos_pitch * sin_roll,
        drive[4] + par.drag * hull[4] - inertial[4] - righting * sin_pitch,
        drive[5] + par.drag * hull[5] - inertial[5],
    )
    sideways, downward = v * cos_roll - w * sin_roll, v * sin_roll + w * cos_roll
    forward, turning = u * cos_pitch + downward * sin_pitch, q * sin_roll + r * cos_roll
    return (
        forward * cos_yaw - sideways * sin_yaw,
        forward * sin_yaw + sideways * cos_yaw,
        downward * cos_pitch - u * sin_pitch,
        p + turning * sin_pitch / cos_pitch,
        q * cos_roll - r * sin_roll,
        turning / cos_pitch,
        _accelerate(0, net) + r * current_v,
        _accelerate(1, net) - r * current_u,
        _accelerate(2, net),
        _accelerate(3, net),
        _accelerate(4, net),
        _accelerate(5, net),
        (command[0] - x[12]) / FIN_LAG,
        (command[1] - x[13]) / FIN_LAG,
        (command[2] - x[14]) / PROPELLER_LAG,
    )


def _measure(x: Array, p: Record) -> tuple[float, ...]:
    return x[2], x[5], x[6], x[4], x[10], x[11]


def auv() -> Plant:
    """A REMUS 100 under way holds depth, heading and speed with its fins and propeller."""
    x0 = np.zeros(15)
    x0[[2, 6, 14]] = 30.0, 1.84, 1100.0
    spread = np.zeros(15)
    spread[[2, 5, 6]] = 1.0, 0.1, 0.1
    current = {"current_north": 0.0, "current_east": 0.0}
    return from_ode(
        _remus,
        measure=_measure,
        dt=0.5,
        tolerance=1e-4,
        substeps=3,
        x0=x0,
        u0=[0, 0, 1100],
        start=(x0 - spread, x0 + spread),
        params={"drag": 1.0, "righting": 1.0, "fins": 1.0, "thrust": 1.0} | current,  # factors
        loads=dict.fromkeys(current, 2.0),  # so that `disturbance` reaches 0.3 m/s
        inputs={
            "rudder": (-MAX_FIN, MAX_FIN),
            "stern_plane": (-MAX_FIN, MAX_FIN),
            "propeller": (0, MAX_RPM),
        },
        outputs={"depth": (27, 33), "heading": (-0.5, 0.5), "speed": (1.5, 2.2)},
        sensors={"pitch": (-0.6, 0.6), "pitch_rate": (-0.5, 0.5), "yaw_rate": (-0.2, 0.2)},
        inner={"depth": "pitch"},
        wrap=["heading"],
        safety={"depth": (0, 100), "pitch": (-1.4, 1.4)},  # the surface, its rating, and a loop
        sketch=_sketch,
    )


OUTLINE = np.array([[4, 0, 0], [3, 0, -1], [-3, 0, -1], [-5, 0, 1], [-5, 0, -1], [-3, 0, 1]]) / 8
OUTLINE = np.vstack([OUTLINE, [[3 / 8, 0, 1 / 8], [0.5, 0, 0]]]) * [1, 1, 0.6]


def _sketch(outputs: Array) -> Array:
    """Level, at its depth and heading."""
    angles = outputs[..., [1, 1, 1]] * [0, 0, 1]
    return posed(OUTLINE, angles, (outputs[..., None, [0, 0, 0]] - 30) * [0, 0, 0.2])

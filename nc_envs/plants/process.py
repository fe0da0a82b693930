"""A reactor that can run away, and four tanks with a zero that can be moved."""

import math

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.plant import Plant
from nc_envs.sources.ode import from_ode

CSTR = {
    "flow": 100.0,  # L/min
    "rate_constant": 7.2e10,  # 1/min
    "heat_transfer": 5e4,  # J/(min K)
    "volume": 100.0,  # L
    "heat_capacity": 239.0,  # J/(L K)
    "reaction_heat": 5e4,  # J/mol, released
    "activation": 8750.0,  # K
    "feed_temperature": 350.0,  # K
    "feed_concentration": 1.0,  # mol/L
}


def _cstr(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    concentration, temperature, dilution = x[0], x[1], p.flow / p.volume
    reaction = p.rate_constant * math.exp(-p.activation / temperature) * concentration
    heat = p.reaction_heat * reaction + p.heat_transfer * (u[0] - temperature) / p.volume
    return (
        dilution * (p.feed_concentration - concentration) - reaction,
        dilution * (p.feed_temperature - temperature) + heat / p.heat_capacity,
    )


def cstr() -> Plant:
    """An exothermic stirred reactor, in minutes: warmer coolant lowers the concentration."""
    return from_ode(
        _cstr,
        dt=0.2,
        x0=[0.92677, 317.742],
        start=([0.89, 314], [0.95, 322]),
        params=CSTR,
        fixed=list(CSTR)[3:],  # geometry and chemistry; 10% of a temperature would be 35 K
        inputs={"coolant": (285, 305)},  # K; held at the top, the reactor ignites
        outputs={"concentration": (0.88, 0.94)},  # mol/L, on the stable branch
        sensors={"temperature": (305, 335)},  # K
        inner={"concentration": "temperature"},
        safety={"temperature": (250, 350)},  # past the saddle, it has run away
    )


AREA = (28.0, 32.0, 28.0, 32.0)  # cm²
OUTLET = {"a1": 0.071, "a2": 0.057, "a3": 0.071, "a4": 0.057}  # cm²
GRAVITY = 981.0  # cm/s²


def _quad_tank(x: Array, u: Array, p: Record) -> tuple[float, ...]:
    q1 = p.a1 * math.sqrt(2 * GRAVITY * max(x[0], 0.0))
    q2 = p.a2 * math.sqrt(2 * GRAVITY * max(x[1], 0.0))
    q3 = p.a3 * math.sqrt(2 * GRAVITY * max(x[2], 0.0))
    q4 = p.a4 * math.sqrt(2 * GRAVITY * max(x[3], 0.0))
    pump1, pump2 = p.k1 * max(u[0], 0.0), p.k2 * max(u[1], 0.0)
    return (
        (q3 - q1 + p.gamma1 * pump1) / AREA[0],
        (q4 - q2 + p.gamma2 * pump2) / AREA[1],
        ((1 - p.gamma2) * pump2 - q3) / AREA[2],
        ((1 - p.gamma1) * pump1 - q4) / AREA[3],
    )


def _tanks(dt: float, volts: float, levels: list[float], **params: float) -> Plant:
    """Johansson, IEEE Trans. Control Systems Technology 8(3), 2000. Pump gains are in cm³/(V s)."""
    return from_ode(
        _quad_tank,
        dt=dt,
        x0=levels,
        u0=[volts, volts],
        start=(0.9 * np.array(levels), 1.1 * np.array(levels)),
        params=OUTLET | params,
        fixed=("gamma1", "gamma2"),  # the valves decide the phase
        inputs={"pump1": (0, 7), "pump2": (0, 7)},  # V
        outputs={"level1": (11, 14), "level2": (11, 14)},  # cm
    )


def quad_tank() -> Plant:
    """Two pumps and four tanks, with the valves set for minimum phase."""
    levels = [12.263, 12.783, 1.634, 1.409]
    return _tanks(3.0, 3.0, levels, gamma1=0.7, gamma2=0.6, k1=3.33, k2=3.35)


def quad_tank_nmp() -> Plant:
    """The four tanks with a right-half-plane zero, which makes them slow to control."""
    levels = [12.442, 13.167, 4.730, 4.986]
    return _tanks(20.0, 3.15, levels, gamma1=0.43, gamma2=0.34, k1=3.14, k2=3.29)

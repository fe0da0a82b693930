"""An episode's start, parameters and stresses.

Every scenario makes the same draws, so a seed's episodes differ between them only by the stress.
"""

import math

from nc_envs.arrays import Record
from nc_envs.compiled import clip, jitable
from nc_envs.streams import integer, uniform
from nc_envs.tracking.records import STRESS_STREAM
from nc_envs.tracking.scenario import NOISE

NEVER = 2**31 - 1


@jitable
def begin_stress(task: Record, row: Record) -> None:
    for i in range(len(row.x)):
        row.x[i] = uniform(row.streams, STRESS_STREAM, task.start_low[i], task.start_high[i])
    row.noise = max(task.noise * _strength(task, row), min(task.noise, NOISE))
    row.disturbance = task.disturbance * _strength(task, row)
    row.lag = task.lag + math.ceil(task.delay * _strength(task, row))
    row.fault = task.fault * _strength(task, row)
    drift = task.drift * _strength(task, row)
    for i in range(len(row.params)):
        row.drawn[i] = task.nominal[i] * (1 + task.varies[i] * task.spread * _signed(row))
        row.param_drift[i] = task.varies[i] * drift * _signed(row)
        row.param_load[i] = 0.0
    for i in range(len(row.gain)):
        row.gain_drift[i] = task.gain_drifts * drift * _signed(row)
        row.load[i] = 0.0
    third = task.horizon // 3
    row.drift_at = _between(row, third, 2 * third)
    row.fault_at = _between(row, third, 2 * third)
    row.load_at = _between(row, task.hold[0], task.hold[1])
    row.faulty = _between(row, 0, (len(task.faults) or len(row.gain)) - 1)
    apply_stress(task, row)
    calm = drift == 0 and row.disturbance == 0 and row.fault == 0
    row.calm_until = NEVER if calm else min(row.drift_at, row.fault_at, row.load_at)


@jitable
def apply_stress(task: Record, row: Record) -> None:
    """Set the parameters, input gains and loads of step `row.k`."""
    if row.k == row.load_at:
        row.load_at += _between(row, task.hold[0], task.hold[1])
        for i in range(len(row.load)):
            row.load[i] = task.input_loads * 2 * task.u_half[i] * row.disturbance * _signed(row)
        for i in range(len(row.params)):
            row.param_load[i] = task.load_range[i] * row.disturbance * _signed(row)
    drifted = clip(10 * (row.k - row.drift_at) / task.horizon, 0.0, 1.0)
    for i in range(len(row.params)):
        row.params[i] = row.drawn[i] * (1 + drifted * row.param_drift[i]) + row.param_load[i]
    for i in range(len(row.gain)):
        row.gain[i] = 1 + drifted * row.gain_drift[i]
    if row.k >= row.fault_at and len(task.faults):
        row.params[task.faults[row.faulty]] *= max(1 - 2 * row.fault, 0.0)
    elif row.k >= row.fault_at:
        row.gain[row.faulty] *= 1 - row.fault


@jitable
def _strength(task: Record, row: Record) -> float:
    draw = _signed(row)
    return max(draw, 0.0) if task.mixed else 1.0


@jitable
def _signed(row: Record) -> float:
    return uniform(row.streams, STRESS_STREAM, -1.0, 1.0)


@jitable
def _between(row: Record, low: int, high: int) -> int:
    return integer(row.streams, STRESS_STREAM, low, high)

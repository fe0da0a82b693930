"""Measuring a row, and writing what the agent and the scorer see of it."""

import math

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined
from nc_envs.streams import normal
from nc_envs.tracking.layout import BOUND, INTEGRAL_RATE
from nc_envs.tracking.records import NOISE_STREAM


@inlined
def wrap(difference: float, turn: float) -> float:
    """The same angle within half a turn. A turn of 0 means that it is no angle."""
    return difference - turn * np.rint(difference * (1 / turn)) if turn else difference


@inlined
def sense(task: Record, row: Record) -> None:
    """Take the true measurement `row.measured` into the row's history, with noise."""
    ny = len(row.y)
    for j in range(ny):
        row.y[j] = row.measured[j]
        for past in range(len(row.outputs) - 1, 0, -1):
            row.outputs[past, j] = row.outputs[past - 1, j]
        last, measured = row.outputs[0, j], wrap(_noisy(task, row, j), task.turn[j])
        if task.turn[j] and abs(measured - last) > 0.5 * task.turn[j]:  # it crossed the seam
            for past in range(1, len(row.outputs)):
                moved = row.outputs[past, j] + math.copysign(task.turn[j], measured - last)
                row.outputs[past, j] = clip(moved, -BOUND, BOUND)
        row.outputs[0, j] = measured
        error = wrap(row.reference[0, j] - measured, task.turn[j])
        row.integral[j] = clip(row.integral[j] + INTEGRAL_RATE * error, -1.0, 1.0)
    for j in range(len(row.sensors)):
        row.sensors[j] = _noisy(task, row, ny + j)


@inlined
def _noisy(task: Record, row: Record, j: int) -> float:
    scaled = (row.measured[j] - task.y_mid[j]) * task.y_scale[j]
    return clip(scaled + 2 * row.noise * normal(row.streams, NOISE_STREAM), -BOUND, BOUND)


@inlined
def observe(task: Record, row: Record, obs: Array, i: int) -> None:
    """Write row `i` of the flat observations, in the order of `Layout`."""
    ny, nu = len(row.y), len(row.gain)
    size = row.reference.size + row.outputs.size + len(task.past_inputs) * nu
    obs = obs[i * (size + 2 * ny + len(row.sensors)) :]
    errors = row.reference.size
    outputs = errors + ny
    inputs = outputs + row.outputs.size
    integrals = inputs + len(task.past_inputs) * nu
    for j in range(ny):
        newest, turn = row.outputs[0, j], task.turn[j]
        if turn:
            for ahead in range(len(row.reference)):
                near = newest + wrap(row.reference[ahead, j] - newest, turn)
                obs[ahead * ny + j] = clip(near, -BOUND, BOUND)
        else:
            for ahead in range(len(row.reference)):
                obs[ahead * ny + j] = row.reference[ahead, j]
        obs[errors + j] = clip(obs[j] - newest, -BOUND, BOUND)
        for past in range(len(row.outputs)):
            obs[outputs + past * ny + j] = row.outputs[past, j]
        obs[integrals + j] = row.integral[j]
    for past in range(len(task.past_inputs)):
        for j in range(nu):
            obs[inputs + past * nu + j] = row.inputs[past, j]
    for j in range(len(row.sensors)):
        obs[integrals + ny + j] = row.sensors[j]


@inlined
def report(
    task: Record, row: Record, i: int, output: Array, reference: Array, given: Array
) -> None:
    """Write row `i` of the flat physical signals."""
    ny, nu = len(row.y), len(row.gain)
    for j in range(ny):
        output[i * ny + j] = row.y[j]
        reference[i * ny + j] = task.y_mid[j] + task.y_half[j] * row.reference[0, j]
    for j in range(nu):
        given[i * nu + j] = task.u_mid[j] + task.u_half[j] * row.inputs[0, j]

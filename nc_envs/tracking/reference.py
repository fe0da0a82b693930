"""The reference of each output, generated one step at a time at the far end of the preview."""

import math

from nc_envs.arrays import Record
from nc_envs.compiled import inlined, jitable
from nc_envs.streams import integer, uniform
from nc_envs.tracking.records import REFERENCE_STREAM

STEPS, RAMPS, SINES, TABLE = range(4)


@jitable
def begin_reference(task: Record, row: Record) -> None:
    for j in range(len(row.y)):
        row.target[j] = uniform(row.streams, REFERENCE_STREAM, -1.0, 1.0)
        _next_set_point(task, row, j)
    for ahead in range(len(row.reference)):
        extend_reference(task, row, ahead)


@inlined
def extend_reference(task: Record, row: Record, k: int) -> None:
    """Slide the preview on by a step, so that it ends with the reference of step `k`."""
    last = len(row.reference) - 1
    for j in range(len(row.y)):
        for ahead in range(last):
            row.reference[ahead, j] = row.reference[ahead + 1, j]
        if row.age[j] == row.hold[j] and task.reference_kind != SINES:
            _next_set_point(task, row, j)
        steps = task.reference_kind == STEPS
        row.reference[last, j] = row.target[j] if steps else _moving(task, row, j, k)
        row.age[j] += 1


@jitable
def _next_set_point(task: Record, row: Record, j: int) -> None:
    row.origin[j] = row.target[j]
    row.target[j] = uniform(row.streams, REFERENCE_STREAM, -1.0, 1.0)
    row.hold[j] = integer(row.streams, REFERENCE_STREAM, task.hold[0], task.hold[1])
    row.age[j] = 0


@jitable
def _moving(task: Record, row: Record, j: int, k: int) -> float:
    progress = row.age[j] / row.hold[j]
    if task.reference_kind == RAMPS:
        return row.origin[j] + progress * (row.target[j] - row.origin[j])
    if task.reference_kind == SINES:  # half a period to a hold, at 50 to 100% of the range
        return (0.75 + 0.25 * row.target[j]) * math.sin(math.pi * (progress + row.origin[j]))
    return task.table[min(k, len(task.table) - 1), j]

"""The compiled step and reset of the tracking task, for one row or a batch."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, compiled, inlined, kernel_part
from nc_envs.dynamics import Equations
from nc_envs.streams import open_streams
from nc_envs.tracking.observation import observe, report, sense, wrap
from nc_envs.tracking.reference import begin_reference, extend_reference
from nc_envs.tracking.stress import apply_stress, begin_stress

NAN_ACTION = -1
BLOCK = 32  # rows. Short loops over a block let the processor work on several rows at once.
Outputs = tuple[Array, Array, Array, Array]  # observation; physical output, reference and input


class Kernel(NamedTuple):
    """Each takes the task record, the rows and its own arguments, then the arrays that it fills."""

    restart: Callable[..., None]
    step_one: Callable[..., tuple[float, bool, bool]]
    step_many: Callable[..., int]


def build_kernel(equations: Equations, variant: str | None) -> Kernel:
    advance, measure = equations

    @inlined
    def move(task: Record, row: Record, actions: Array, i: int) -> float:
        """Run the plant for a sample, and return Σ|Δu|. A row that has failed stays as it is."""
        if row.failed:
            return 0.0
        effort = _actuate(task, row, actions, i)
        advance(row.x[:], task.before[:], task.now[:], task.p, row.key)
        measure(row.x[:], task.p, row.measured[:])
        return effort

    def restart(
        tasks: Array, rows: Array, mask: Array, seeds: Array, episodes: Array, out: Outputs
    ) -> None:
        task = tasks[0]
        for i in range(len(rows)):
            row = rows[i]
            if mask[i]:
                _begin(task, row, seeds[i], episodes[i])
                measure(row.x[:], task.p, row.measured[:])
                _first_look(task, row)
            _show(task, row, i, out)

    def step_one(tasks: Array, rows: Array, action: Array, out: Outputs) -> Any:
        """The reward, which is NaN for a NaN action, and whether terminated and truncated."""
        task, row, only = tasks[0], rows[0], len(rows) - 1
        if _any_nan(action):
            return math.nan, False, False
        reward = -_settle(task, row, move(task, row, action, only))
        _show(task, row, only, out)
        return reward, row.failed, _truncated(task, row)

    def step_many(
        tasks: Array,
        rows: Array,
        actions: Array,
        reward: Array,
        terminated: Array,
        truncated: Array,
        out: Outputs,
    ) -> int:
        """The number of episodes that are over."""
        task, over, given = tasks[0], 0, actions.ravel()
        flat = (out[0].ravel(), out[1].ravel(), out[2].ravel(), out[3].ravel())
        if _any_nan(given):
            return NAN_ACTION
        for first in range(0, len(rows), BLOCK):
            last = min(first + BLOCK, len(rows))
            for i in range(first, last):
                reward[i] = move(task, rows[i], given, i)
            for i in range(first, last):
                reward[i] = -_settle(task, rows[i], reward[i])
            for i in range(first, last):
                _show(task, rows[i], i, flat)
                terminated[i], truncated[i] = rows[i].failed, _truncated(task, rows[i])
                over += terminated[i] | truncated[i]
        return over

    return Kernel(
        compiled(restart, variant, nogil=True),
        compiled(step_one, variant),
        compiled(step_many, variant, nogil=True),
    )


@kernel_part
def _any_nan(actions: Array) -> bool:
    found = False
    for i in range(actions.size):
        found |= math.isnan(actions[i])
    return found


@inlined
def _truncated(task: Record, row: Record) -> bool:
    return row.k >= task.horizon and not row.failed


@kernel_part
def _show(task: Record, row: Record, i: int, out: Outputs) -> None:
    obs, output, reference, given = out
    observe(task, row, obs, i)
    report(task, row, i, output, reference, given)


@kernel_part
def _begin(task: Record, row: Record, seed: np.uint64, episode: np.uint64) -> None:
    open_streams(row.streams, seed, episode)
    row.k, row.failed = 0, False
    begin_reference(task, row)
    begin_stress(task, row)
    for j in range(len(row.params)):
        task.values[j] = row.params[j]
    for past in range(len(row.inputs)):
        for j in range(len(row.gain)):
            row.inputs[past, j] = task.rest[j]


@kernel_part
def _first_look(task: Record, row: Record) -> None:
    for j in range(len(row.measured)):
        if not math.isfinite(row.measured[j]):
            raise ValueError("The plant's outputs are NaN at a drawn start: narrow `start`.")
    sense(task, row)
    for j in range(len(row.y)):
        row.integral[j] = 0.0
        for past in range(1, len(row.outputs)):
            row.outputs[past, j] = row.outputs[0, j]


@kernel_part
def _actuate(task: Record, row: Record, actions: Array, i: int) -> float:
    """Queue the action, set the inputs and parameters that act now, and return Σ|Δu|."""
    if row.k >= row.calm_until:
        apply_stress(task, row)
    for j in range(len(row.params)):
        task.values[j] = row.params[j]
    effort, nu = 0.0, len(row.gain)
    for j in range(nu):
        action = clip(actions[i * nu + j], -1.0, 1.0)
        effort += abs(action - row.inputs[0, j])
        for past in range(len(row.inputs) - 1, 0, -1):
            row.inputs[past, j] = row.inputs[past - 1, j]
        row.inputs[0, j] = action
        task.now[j] = _effective_input(task, row, j, row.inputs[row.lag, j])
        task.before[j] = _effective_input(task, row, j, row.inputs[row.lag + 1, j])
    return effort


@inlined
def _effective_input(task: Record, row: Record, j: int, action: float) -> float:
    """The physical input that reaches the plant. Gains act about the input at rest."""
    command = task.u_mid[j] + task.u_half[j] * action
    return task.u_rest[j] + row.gain[j] * (command - task.u_rest[j]) + row.load[j]


@kernel_part
def _settle(task: Record, row: Record, effort: float) -> float:
    """Move on to the next step, given its true measurement `row.measured`, and return the cost."""
    if row.failed:
        return 0.0
    row.k += 1
    extend_reference(task, row, row.k + len(row.reference) - 1)
    safe, total = True, 0.0
    for j in range(len(row.measured)):
        safe &= task.safe_low[j] <= row.measured[j] <= task.safe_high[j]
        total += row.measured[j]
    for j in range(len(row.x)):
        total += row.x[j]
    if math.isfinite(total):
        sense(task, row)
    if not (safe and math.isfinite(total)):
        row.failed = True
        return task.cap * max(task.horizon - row.k + 1, 1)
    error = 0.0
    for j in range(len(row.y)):
        scaled = (row.measured[j] - task.y_mid[j]) * task.y_scale[j]
        error += abs(wrap(row.reference[0, j] - scaled, task.turn[j]))
    return min(0.5 * (error / len(row.y) + task.effort * effort / len(row.gain)), task.cap)

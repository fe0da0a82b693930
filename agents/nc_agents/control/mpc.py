"""The receding-horizon optimiser: the inputs that minimise a sum of absolute errors over a model.

Each iteration linearises the model along the plan by finite differences, solves that linear
programme exactly, and moves as far toward its answer as lowers the true cost.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from nc_agents.control.least_absolute import least_absolute
from nc_envs.arrays import Array
from nc_envs.compiled import clip, compiled, jitable
from nc_envs.tracking.observation import wrap

VECTOR = numba.float64[::1]
MODEL = numba.void(VECTOR, VECTOR, VECTOR, VECTOR, VECTOR)  # as `nc_envs.simulation.transition`
GROWTH = 4  # steps
WIDE, NARROW = 0.3, 1e-5  # differences of an action. A wide one sees past a point of zero gain.


class Horizon(NamedTuple):
    """One problem. Actions lie in [-1, 1], and the model's input is `offset + slope · action`.

    It minimises Σ weights · |y[signals] − targets| + effort · Σ|Δaction|. Two terms at a band's
    ends cost the same anywhere inside it, which makes a soft limit.
    """

    x: Array
    numbers: Array  # the model's parameters
    offset: Array
    slope: Array
    queue: Array  # (lag + 1, inputs): the last action to have acted, then those on their way
    measured: int
    fractional: bool  # does the action before also act in a sample?
    signals: Array  # (terms,)
    weights: Array
    turns: Array  # a full turn of each term's signal, or 0
    targets: Array  # (steps, terms), from the first output that the plan can move
    effort: float


def optimise(model: Any, horizon: Horizon, plan: Array, iterations: int) -> float:
    """Improve `plan` `(steps, inputs)` in place, and return its cost."""
    try:
        return _optimiser(numba.typeof(horizon))(_pointer(model), horizon, plan, iterations)
    except np.linalg.LinAlgError:  # the model's slopes overflowed, and the plan stays as it was
        return math.inf


def grow(model: Any, horizon: Horizon, plan: Array, iterations: int) -> float:
    """`optimise` ever longer beginnings of the plan, so an unstable model never gets away."""
    for steps in range(GROWTH, len(plan), GROWTH):
        optimise(model, horizon._replace(targets=horizon.targets[:steps]), plan[:steps], iterations)
        plan[steps:] = plan[steps - 1]
    return optimise(model, horizon, plan, iterations)


@cache
def _pointer(model: Any) -> Any:
    model.compile(MODEL)
    return numba.core.types.CompileResultWAP(model.overloads[MODEL.args])


@cache
def _optimiser(horizon: Any) -> Any:
    kinds = (numba.types.FunctionType(MODEL), horizon, numba.float64[:, ::1], numba.int64)
    return _optimise.compile(kinds)  # type: ignore[attr-defined]


@compiled
def _optimise(model: Any, horizon: Horizon, plan: Array, iterations: int) -> float:
    h, x, y = horizon, horizon.x.copy(), np.empty(horizon.measured)
    for k in range(1, len(h.queue)):
        model(x, _input(h, h.queue[k - 1]), _input(h, h.queue[k]), h.numbers, y)
    weights = np.empty(h.targets.size + plan.size)
    for i in range(len(weights)):
        weights[i] = h.weights[i % len(h.weights)] if i < h.targets.size else h.effort
    steps, inputs = plan.shape
    feedback, path = np.zeros((steps, inputs, len(x))), np.zeros((steps, len(x)))
    now = _predict(model, h, x, plan, weights, feedback, path)
    for iteration in range(iterations + 1):
        if now.cost == math.inf:
            break
        wide, before = iteration == 0, now
        local = _linearise(model, h, now.states, now.plan, WIDE if wide else NARROW)
        jacobian, reach = _condense(local, len(x), inputs)
        if not np.abs(jacobian).sum() + np.abs(local).sum() < 1e30:
            continue
        flat = now.plan.ravel()
        move = least_absolute(jacobian, now.residuals, weights, -1 - flat, 1 - flat)
        feedback, drift = _feedback(local, h, inputs), (reach @ move).reshape(now.states.shape)
        for share in (1.0, 0.5, 0.25, 0.1, 0.03, 0.01):
            trial, path = (
                before.plan + share * move.reshape(plan.shape),
                before.states + share * drift,
            )
            outcome = _predict(model, h, x, trial, weights, feedback, path)
            if outcome.cost < now.cost:
                now = outcome
            elif now.cost < before.cost:
                break
        if not wide and before.cost - now.cost < 1e-4:
            break
    for k, j in np.ndindex(plan.shape):
        plan[k, j] = now.plan[k, j]
    return now.cost


class _Outcome(NamedTuple):
    cost: float
    plan: Array
    residuals: Array  # the terms inside the cost's absolute values
    states: Array  # before each step


@jitable
def _input(h: Horizon, action: Array) -> Array:
    return h.offset + h.slope * action


@jitable
def _predict(
    model: Any, h: Horizon, start: Array, plan: Array, weights: Array, feedback: Array, path: Array
) -> _Outcome:
    """Follow the plan, corrected by `feedback` for the distance of the state from `path`."""
    (steps, inputs), terms = plan.shape, len(h.signals)
    residuals, states, plan = np.empty(len(weights)), np.empty(path.shape), plan.copy()
    x, y, last = start.copy(), np.empty(h.measured), h.queue[-1]
    for k in range(steps):
        for i in range(len(x)):
            states[k, i] = x[i]
            for j in range(inputs):
                plan[k, j] += feedback[k, j, i] * (x[i] - path[k, i])
        for j in range(inputs):
            plan[k, j] = clip(plan[k, j], -1.0, 1.0)
            residuals[steps * terms + k * inputs + j] = plan[k, j] - last[j]
        model(x, _input(h, last), _input(h, plan[k]), h.numbers, y)
        for i in range(terms):
            residuals[k * terms + i] = wrap(y[h.signals[i]] - h.targets[k, i], h.turns[i])
        last = plan[k]
    cost = float(weights @ np.abs(residuals))
    return _Outcome(cost if math.isfinite(cost) else math.inf, plan, residuals, states)


@jitable
def _linearise(model: Any, h: Horizon, states: Array, plan: Array, nudge: float) -> Array:
    """For each step, the slope of (next state, terms) in (state, action, action before)."""
    (steps, inputs), terms, n = plan.shape, len(h.signals), states.shape[1]
    local = np.zeros((steps, n + terms, n + 2 * inputs))
    x, y, base_x, base_y = np.empty(n), np.empty(h.measured), np.empty(n), np.empty(h.measured)
    now, before = np.empty(inputs), np.empty(inputs)
    for k in range(steps):
        last = plan[k - 1] if k else h.queue[-1]
        for column in range(-1, n + inputs * (1 + h.fractional)):
            size = 1e-6 * (abs(states[k, column]) + 1e-2) if column < n else NARROW
            if n <= column < n + inputs:
                size = nudge if plan[k, column - n] < 0.5 else -nudge
            for i in range(n):
                x[i] = states[k, i] + size * (column == i)
            for j in range(inputs):
                now[j] = h.offset[j] + h.slope[j] * (plan[k, j] + size * (column == n + j))
                before[j] = h.offset[j] + h.slope[j] * (last[j] + size * (column == n + inputs + j))
            model(x, before, now, h.numbers, y)
            if column < 0:
                x, y, base_x, base_y = base_x, base_y, x, y
                continue
            for i in range(n):
                local[k, i, column] = (x[i] - base_x[i]) / size
            for i in range(terms):
                change = y[h.signals[i]] - base_y[h.signals[i]]
                local[k, n + i, column] = wrap(change, h.turns[i]) / size
    return local


@jitable
def _condense(local: Array, n: int, inputs: int) -> tuple[Array, Array]:
    """The slopes of an outcome's residuals, and of its flattened states, in the whole plan."""
    steps, terms = len(local), local.shape[1] - n
    jacobian = np.zeros((steps * (terms + inputs), steps * inputs))
    reach = np.zeros(((steps + 1) * n, steps * inputs))
    for k in range(steps):
        moved = local[k, :, :n].copy() @ reach[k * n : (k + 1) * n]
        for j in range(inputs):
            at = k * inputs + j
            jacobian[steps * terms + at, at] = 1.0
            for i in range(n + terms):
                moved[i, at] += local[k, i, n + j]
            if k:
                jacobian[steps * terms + at, at - inputs] = -1.0
                for i in range(n + terms):
                    moved[i, at - inputs] += local[k, i, n + inputs + j]
        for at in range(steps * inputs):
            for i in range(n):
                reach[(k + 1) * n + i, at] = moved[i, at]
            for i in range(terms):
                jacobian[k * terms + i, at] = moved[n + i, at]
    return jacobian, reach[: steps * n]


@jitable
def _feedback(local: Array, h: Horizon, inputs: int) -> Array:
    """Riccati gains about the plan. Without them, a trial on an unstable plant drifts away."""
    n = local.shape[1] - len(h.signals)
    gains, value = np.empty((len(local), inputs, n)), np.zeros((n, n))
    for k in range(len(local) - 1, -1, -1):
        step = local[k, :n, : n + inputs].copy()
        terms = local[k, n:, : n + inputs] * h.weights.reshape(-1, 1)
        whole = step.T @ value @ step + terms.T @ terms
        for j in range(n, n + inputs):
            whole[j, j] += 1e-3 + 1e-9 * whole[j, j]
        gain = -np.linalg.inv(whole[n:, n:].copy()) @ whole[n:, :n].copy()
        value = whole[:n, :n] + whole[:n, n:].copy() @ gain
        for j, i in np.ndindex(gain.shape):
            gains[k, j, i] = gain[j, i]
    return gains

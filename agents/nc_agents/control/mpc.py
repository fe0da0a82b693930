"""The receding-horizon optimiser: the inputs that minimise a sum of absolute errors over a model.

Each iteration linearises the model along the plan by finite differences, solves that linear
programme exactly, and moves as far toward its answer as lowers the true cost.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import compiled, jitable
from nc_envs.tracking.observation import wrap

VECTOR = numba.float64[::1]
MODEL = numba.void(VECTOR, VECTOR, VECTOR, VECTOR, VECTOR)  # as `nc_envs.simulation.transition`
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
    return _optimiser(numba.typeof(horizon))(_pointer(model), horizon, plan, iterations)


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
        model(x, h.offset + h.slope * h.queue[k - 1], h.offset + h.slope * h.queue[k], h.numbers, y)
    weights = np.empty(h.targets.size + plan.size)
    for i in range(len(weights)):
        weights[i] = h.weights[i % len(h.weights)] if i < h.targets.size else h.effort
    cost, residuals, states = _predict(model, h, x, plan, weights)
    for iteration in range(iterations + 1):
        if not math.isfinite(cost):
            break
        wide = iteration == 0
        jacobian = _linearise(model, h, states, plan, WIDE if wide else NARROW)
        if not np.isfinite(jacobian).all():
            continue
        flat = plan.ravel()
        move = least_absolute(jacobian, residuals, weights, -1 - flat, 1 - flat).reshape(plan.shape)
        before = cost
        for share in (1.0, 0.5, 0.25, 0.1, 0.03, 0.01):
            trial = plan + share * move
            outcome = _predict(model, h, x, trial, weights)
            if outcome[0] < cost:
                best, (cost, residuals, states) = share, outcome
            elif cost < before:
                break
        if cost < before:
            plan += best * move
        if not wide and before - cost < 1e-4:
            break
    return cost


@jitable
def _predict(
    model: Any, h: Horizon, start: Array, plan: Array, weights: Array
) -> tuple[float, Array, Array]:
    """The cost, the terms inside its absolute values, and the state before each step."""
    (steps, inputs), terms = plan.shape, len(h.signals)
    residuals, states = np.empty(len(weights)), np.empty((steps, len(start)))
    x, y, last = start.copy(), np.empty(h.measured), h.queue[-1]
    for k in range(steps):
        for i in range(len(x)):
            states[k, i] = x[i]
        model(x, h.offset + h.slope * last, h.offset + h.slope * plan[k], h.numbers, y)
        for i in range(terms):
            residuals[k * terms + i] = wrap(y[h.signals[i]] - h.targets[k, i], h.turns[i])
        for j in range(inputs):
            residuals[steps * terms + k * inputs + j] = plan[k, j] - last[j]
        last = plan[k]
    cost = weights @ np.abs(residuals)
    return cost if math.isfinite(cost) else math.inf, residuals, states


@jitable
def _linearise(model: Any, h: Horizon, states: Array, plan: Array, nudge: float) -> Array:
    """The derivative of `_predict`'s residuals with respect to the plan."""
    (steps, inputs), terms, n = plan.shape, len(h.signals), states.shape[1]
    jacobian = np.zeros((steps * (terms + inputs), plan.size))
    reach = np.zeros((n + 2 * inputs, plan.size))  # of the plan on (state, action now, before)
    local = np.zeros((n + terms, n + 2 * inputs))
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
                local[i, column] = (x[i] - base_x[i]) / size
            for i in range(terms):
                local[n + i, column] = (
                    wrap(y[h.signals[i]] - base_y[h.signals[i]], h.turns[i]) / size
                )
        reach[n:] = 0.0
        for j in range(inputs):
            at = k * inputs + j
            reach[n + j, at] = jacobian[steps * terms + at, at] = 1.0
            if k:
                reach[n + inputs + j, at - inputs] = 1.0
                jacobian[steps * terms + at, at - inputs] = -1.0
        moved = local @ reach
        for at in range(plan.size):
            for i in range(n):
                reach[i, at] = moved[i, at]
            for i in range(terms):
                jacobian[k * terms + i, at] = moved[n + i, at]
    return jacobian


@compiled
def least_absolute(a: Array, b: Array, w: Array, low: Array, high: Array) -> Array:
    """The d within its bounds that minimises Σ w |a d + b|, by a primal-dual interior-point method.

    A residual is `plus − minus`, with the multiplier `pull` inside ±w. `up` and `down` are the
    multipliers of the bounds. Every product of a slack and its multiplier is driven to zero.
    """
    d = 0.1 * (low + high) / 2
    size = np.abs(a @ d + b) * w
    gap = size.mean() + 1e-6
    pull, plus, minus = np.zeros(len(b)), (size + gap) / w, (size + gap) / w
    up, down = gap / (high - d), gap / (d - low)
    for _ in range(40):
        slack = (w - pull, w + pull, high - d, d - low)
        total = plus @ slack[0] + minus @ slack[1] + up @ slack[2] + down @ slack[3]
        if not total > 1e-5:
            break
        mu = 0.1 * total / (2 * len(b) + 2 * len(d))
        spread = plus / slack[0] + minus / slack[1]
        excess = (a @ d + b - mu / slack[0] + mu / slack[1]) / spread
        matrix = (a.T / spread) @ a
        for i in range(len(d)):
            matrix[i, i] += 1e-12 * matrix[i, i] + up[i] / slack[2][i] + down[i] / slack[3][i]
        d_step = np.linalg.solve(matrix, mu / slack[3] - mu / slack[2] - (pull + excess) @ a)
        pull_step = excess + a @ d_step / spread
        closing = (pull_step, -pull_step, d_step, -d_step)
        pairs, longest = (plus, minus, up, down), 1.0
        changes = [(mu + pairs[i] * closing[i]) / slack[i] - pairs[i] for i in range(4)]
        for i in range(4):
            fastest = max((closing[i] / slack[i]).max(), (-changes[i] / pairs[i]).max())
            longest = min(longest, 0.99 / max(fastest, 1e-12))
        d, pull = d + longest * d_step, pull + longest * pull_step
        plus, minus = plus + longest * changes[0], minus + longest * changes[1]
        up, down = up + longest * changes[2], down + longest * changes[3]
    return d

"""The compiled ODE solver: error-controlled, and implicit in any sample that turns out stiff.

It keeps nothing between samples, so a sample is a pure function of state, input and parameters.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import carray

from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined, jitable, kernel_part, stack
from nc_envs.sources.equation import Call

EXPLICIT_TRIES = 60  # in a sample, before it counts as stiff
SMOOTH_TRIES = 300  # before the equations count as switching, as dry friction does
MAX_TRIES = 50_000

# Dormand and Prince's 5(4) pair. The last stage is the new state.
STAGES = np.array(
    [
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])

# Sandu's RODAS3, an L-stable Rosenbrock 3(2) pair. The last stage is the error.
POINTS = np.array([[0, 0, 0], [0, 0, 0], [2, 0, 0], [2, 0, 1]], float)
COUPLING = np.array([[0, 0, 0], [4, 0, 0], [1, -1, 0], [1, -1, -8 / 3]])


class Accuracy(NamedTuple):
    tolerance: float
    negligible: float  # a state smaller than this is held to the same absolute error
    substeps: int
    stiff: bool


def integrator(f: Call, n: int, dt: float, accuracy: Accuracy) -> Callable[..., None]:
    """`integrate(x, u, p, span)` moves the `n` states on in place, or to NaN if it cannot."""
    tolerance, negligible, substeps, stiff = accuracy
    explicit_tries = 0 if stiff else EXPLICIT_TRIES + substeps
    longest, switching_step = dt / substeps, dt / 1000
    seven, four, square = 7 * n, 4 * n, n * n

    @inlined
    def explicit(x: Array, u: Array, p: Record, h: float, k: Array, new: Array, err: Array) -> None:
        for stage in range(6):
            for i in range(n):
                change = 0.0
                for j in range(stage + 1):
                    change += STAGES[stage, j] * k[j, i]
                new[i] = x[i] + h * change
            f(new, u, p, k[stage + 1])
        for i in range(n):
            change = 0.0
            for j in range(7):
                change += ERROR[j] * k[j, i]
            err[i] = h * change

    @jitable
    def implicit(x: Array, u: Array, p: Record, h: float, new: Array, err: Array) -> float:
        """Returns the Jacobian's norm, which bounds the fastest rate."""
        matrix, k = carray(stack(square), (n, n)), carray(stack(four), (4, n))
        pivots, slope, rate = carray(stack(n), n), carray(stack(n), n), 0.0
        f(x, u, p, slope)
        for j in range(n):
            nudge, column = 1e-8 * (abs(x[j]) + negligible), 0.0
            for i in range(n):
                new[i] = x[i] + nudge * (i == j)
            f(new, u, p, err)
            for i in range(n):
                matrix[i, j] = (slope[i] - err[i]) / nudge
                column += abs(matrix[i, j])
            matrix[j, j] += 2 / h
            rate = max(rate, column)
        if _factor(matrix, pivots) <= 0:  # a mode grows faster than the step, which would hide it
            err[0] = math.inf
            return rate
        for stage in range(4):
            for i in range(n):
                new[i] = x[i]
                for j in range(stage):
                    new[i] += POINTS[stage, j] * k[j, i]
            f(new, u, p, err)
            for i in range(n):
                for j in range(stage):
                    err[i] += COUPLING[stage, j] * k[j, i] / h
            _solve(matrix, pivots, err)
            for i in range(n):
                k[stage, i] = err[i]
        for i in range(n):
            new[i] += err[i]
        return rate

    @jitable
    def integrate(x: Array, u: Array, p: Record, span: float) -> None:
        k, new, err = carray(stack(seven), (7, n)), carray(stack(n), n), carray(stack(n), n)
        f(x, u, p, k[0])
        left, h, shortest = span, longest, 0.0
        for tries in range(MAX_TRIES):
            if h < 1e-15 * dt:
                break
            last = h >= left * (1 - 1e-9)
            h = left if last else min(h, left / 2)
            if tries < explicit_tries:
                explicit(x, u, p, h, k, new, err)
            else:
                rate = implicit(x, u, p, h, new, err)
                # Far below every time constant, an error can only come from a switch: step over it.
                shortest = min(switching_step, 0.05 / rate) if tries > SMOOTH_TRIES else 0.0
            excess = 0.0
            for i in range(n):
                allowed = tolerance * (max(abs(x[i]), abs(new[i])) + negligible)
                finite = math.isfinite(err[i] + new[i])
                excess = max(excess, abs(err[i]) / allowed) if finite else math.inf
            if excess <= 1 or (h <= shortest and excess < math.inf):
                for i in range(n):
                    x[i], k[0, i] = new[i], k[6, i]
                if last:
                    return
                left -= h
            h = min(h * clip(0.9 / math.sqrt(math.sqrt(excess)), 0.1, 5.0), longest)
            if excess < math.inf:
                h = max(h, shortest)
        for i in range(n):
            x[i] = math.nan

    return integrate


@kernel_part
def _factor(a: Array, pivots: Array) -> float:
    """LU in place, and the determinant's sign. Calling LAPACK costs more than a small solve."""
    sign = 1.0
    for j in range(len(a)):
        best = j
        for i in range(j + 1, len(a)):
            if abs(a[i, j]) > abs(a[best, j]):
                best = i
        pivots[j] = best
        for column in range(j, len(a)):
            a[j, column], a[best, column] = a[best, column], a[j, column]
        sign *= math.copysign(1.0, a[j, j]) * (1 if best == j else -1)
        for i in range(j + 1, len(a)):
            a[i, j] /= a[j, j]
            for column in range(j + 1, len(a)):
                a[i, column] -= a[i, j] * a[j, column]
    return sign


@kernel_part
def _solve(a: Array, pivots: Array, b: Array) -> None:
    for j in range(len(a)):
        best = int(pivots[j])
        b[j], b[best] = b[best], b[j]
        for i in range(j + 1, len(a)):
            b[i] -= a[i, j] * b[j]
    for i in range(len(a) - 1, -1, -1):
        for j in range(i + 1, len(a)):
            b[i] -= a[i, j] * b[j]
        b[i] /= a[i, i]

"""The linear programme inside each iteration of the receding-horizon optimiser."""

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import jitable


@jitable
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

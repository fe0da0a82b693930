"""First- and second-order lags with dead time, one for each path from an input to an output.

    K exp(−θs) / (τs + 1)      or      K exp(−θs) / (τ²s² + 2ζτs + 1)

The fit is on the free-run error. Gains, the offset and each stretch's transient enter linearly and
are solved for, which leaves a search over τ, ζ and θ. θ need not be a whole number of samples.
"""

from itertools import product

import numpy as np
from scipy.linalg import block_diag, expm
from scipy.optimize import least_squares
from scipy.signal import lfilter

from nc_agents.identification.recurrence import Recurrence
from nc_agents.identification.series import Series, cut, lengths, padded
from nc_agents.identification.structures import linear
from nc_envs.arrays import Array


def discretise(path: Array) -> tuple[Array, Array, int]:
    """A, B and d of x(k) = A x(k−1) + B (u(k−d), u(k−d−1)), whose first state is the output.

    `path` is (θ, log τ) or (θ, log τ, log ζ), in samples. The gain is 1.
    """
    whole, part = divmod(path[0], 1.0)
    tau = np.exp(path[1])
    if len(path) == 2:
        late, a = np.exp((part - 1) / tau), np.exp(-1 / tau)
        return np.array([[a]]), np.array([[1 - late, late - a]]), int(whole) + 1
    flow = np.array([[0, 1, 0], [-1, -2 * np.exp(path[2]), 1], [0, 0, 0]]) / tau
    full, late = expm(flow), expm(flow * (1 - part))
    return full[:2, :2], np.column_stack([late[:2, 2], (full - late)[:2, 2]]), int(whole) + 1


class _Problem:
    """One output's errors, as a function of its paths, (inputs, order + 1)."""

    def __init__(self, series: Series, stretches: Array, output: int) -> None:
        self.series = series
        self.rows, real = padded(cut(stretches, 2 * int(lengths(stretches).mean())))
        y = series.y[self.rows, output]
        self.known, self.y = (real & ~np.isnan(y))[..., None], np.nan_to_num(y)[..., None]

    def responses(self, channel: int, path: Array) -> tuple[Array, Array]:
        """A path's response to its input, and the transients that an unknown start adds."""
        a, b, delay = discretise(path)
        taps = np.array([[channel, delay], [channel, delay + 1]])
        push = self.series.drive(taps, self.rows) @ b.T
        pulse = np.eye(len(a), self.rows.shape[1])
        if len(a) == 1:
            poles, forced = [1, -a[0, 0]], push[..., 0]
        else:
            poles, forced = [1, -np.trace(a), np.linalg.det(a)], push[..., 0].copy()
            forced[:, 1:] += push[:, :-1] @ [-a[1, 1], a[0, 1]]
        return lfilter([1], poles, forced), lfilter([1], poles, pulse).T

    def solve(self, paths: Array) -> tuple[Array, Array]:
        """The errors, and the gains followed by the offset."""
        forced, free = zip(*(self.responses(i, p) for i, p in enumerate(paths)), strict=True)
        columns = np.dstack([*forced, np.ones(self.rows.shape), self.y]) * self.known
        transients = np.hstack(free) * self.known
        gram = transients.mT @ transients + 1e-6 * np.eye(transients.shape[2])
        columns -= transients @ np.linalg.solve(gram, transients.mT @ columns)
        z, y = np.split(columns.reshape(-1, columns.shape[2]), [-1], axis=1)
        gains = np.linalg.solve(z.T @ z + 1e-9 * np.eye(z.shape[1]), z.T @ y)
        return (z @ gains - y)[:, 0], gains[:, 0]

    def cost(self, paths: Array) -> float:
        return float(np.sum(self.solve(paths)[0] ** 2))

    def scan(self, paths: Array, longest: int) -> Array:
        """The paths, with each in turn replaced by the best on a grid if that is better."""
        delays = np.unique(np.geomspace(1, longest + 1, 14).round()) - 1
        lags = np.log(np.geomspace(1, self.rows.shape[1] / 2 + 1, 6))
        grid = list(product(delays, lags, *[[np.log(0.6)]] * (paths.shape[1] - 2)))
        for channel in np.eye(len(paths), dtype=bool):
            paths = min(
                [paths, *(np.where(channel[:, None], p, paths) for p in grid)], key=self.cost
            )
        return paths

    def refine(self, paths: Array, longest: int) -> Array:
        limits = np.array([(0, longest), *np.log([(0.02, 20 * self.rows.shape[1]), (0.02, 50)])])
        low, high = np.tile(np.transpose(limits[: paths.shape[1]]), len(paths))
        found = least_squares(
            lambda x: self.solve(x.reshape(paths.shape))[0],
            (paths.ravel() + 0.01).clip(low + 1e-3, high - 1e-3),
            bounds=(low, high),
            x_scale="jac",
            ftol=1e-6,
            max_nfev=30,
        )
        return found.x.reshape(paths.shape)


def fit_paths(
    series: Series, stretches: Array, order: int, longest: int, near: Array | None = None
) -> tuple[Array, Array]:
    """The paths (outputs, inputs, order + 1), and each output's gains followed by its offset.

    The search begins at `near`, the paths of an earlier fit, or else on a grid.
    """
    paths, gains = [], []
    for output in range(series.y.shape[1]):
        problem = _Problem(series, stretches, output)
        starts = [np.tile([0.0, 2.0], (series.u.shape[1], 1)) if near is None else near[output]]
        searching = near is None or near.shape[2] <= order
        if near is None:
            starts = [problem.scan(starts[0], longest)]
        if starts[0].shape[1] <= order:
            delay, log_tau = starts[0].T
            starts = [
                np.column_stack([delay * share, log_tau - np.log(2 * z), np.log(z) + 0 * delay])
                for share, z in ((0.5, 1.0), (1.0, 3.0), (0.5, 0.4))
            ]
        found = min((problem.refine(start, longest) for start in starts), key=problem.cost)
        if searching and len(found) > 1:  # a weak path shows only once the strong ones are right
            found = problem.refine(problem.scan(found, longest), longest)
        paths.append(found)
        gains.append(problem.solve(paths[-1])[1])
    return np.array(paths), np.array(gains)


def recurrence(paths: Array, gains: Array, limits: Array) -> Recurrence:
    """The lags as one linear model, whose first signals are the sums of each output's paths."""
    outputs, inputs, order = len(paths), paths.shape[1], paths.shape[2] - 1
    a, b, delays = zip(*map(discretise, paths.reshape(-1, order + 1)), strict=True)
    taps = np.array([(i % inputs, d + lag) for i, d in enumerate(delays) for lag in (0, 1)])
    step = block_diag(*a)
    push = block_diag(*(k * part for k, part in zip(gains[:, :-1].flat, b, strict=True)))
    sums = np.kron(np.eye(outputs), np.tile(np.eye(1, order), inputs))
    others = np.delete(np.eye(len(step)), np.arange(outputs) * inputs * order, axis=0)
    change = np.vstack([sums, others])
    step = change @ step @ np.linalg.inv(change)
    offset = np.pad(gains[:, -1], (0, len(others)))
    matrix = np.column_stack([step, change @ push, offset - step @ offset])
    return linear(taps.astype(np.int64), 1, outputs, matrix, limits)

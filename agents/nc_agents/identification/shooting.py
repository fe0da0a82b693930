"""Fitting a `Recurrence` to its free-run error, by Levenberg-Marquardt with multiple shooting.

Each stretch runs freely from a start state of its own. The starts are fitted with the weights, and
are eliminated from the normal equations stretch by stretch, so that they cost next to nothing.
"""

import numpy as np

from nc_agents.identification.recurrence import DECAY, Recurrence
from nc_agents.identification.series import WINDOW, Series, cut, lengths, padded, rows_of
from nc_agents.networks.marquardt import damped
from nc_envs.arrays import Array

ANCHOR = 100.0  # how much harder the linear part is held, unless the decay is relaxed
TINY = 1e-14  # the least error variance, for data without noise


class Runs:
    """Stretches, ready to be run side by side."""

    def __init__(self, model: Recurrence, series: Series, stretches: Array) -> None:
        self.rows, self.real = padded(stretches)
        self.drive = np.ascontiguousarray(series.drive(model.taps, self.rows))
        self.known = self.real[..., None] & ~np.isnan(series.y[self.rows])
        self.y = np.nan_to_num(series.y[self.rows])
        self.guess = model.clues(series, stretches[:, 0]) @ model.reader

    def errors(self, model: Recurrence, starts: Array) -> Array:
        return (model.states(starts, self.drive)[..., : model.outputs] - self.y) * self.known

    def slopes(self, model: Recurrence, starts: Array, count: int) -> Array:
        slopes = np.empty((*self.y.shape, count))
        model.states(starts, self.drive, slopes)
        slopes[~self.known] = 0.0
        return slopes.reshape(len(starts), -1, count)

    def doubt(self, model: Recurrence, starts: Array, errors: Array) -> Array:
        """For each run, its squared errors plus its start's distance from the guess."""
        return (errors**2).sum((1, 2)) + (((starts - self.guess) @ model.trust.T) ** 2).sum(1)

    def normal(
        self, model: Recurrence, starts: Array, errors: Array, slopes: Array
    ) -> tuple[Array, Array]:
        """Each start's rows of JᵀJ, and the gradient of half the doubt."""
        by_start, prior = slopes[..., : model.size].mT, model.trust.T @ model.trust
        rows = by_start @ slopes
        rows[..., : model.size] += prior
        pull = (by_start @ errors.reshape(len(starts), -1, 1))[..., 0]
        return rows, pull + (starts - self.guess) @ prior


@np.errstate(all="ignore")
def locate(model: Recurrence, runs: Runs, iterations: int = 6) -> Array:
    """The start states that best explain the runs' outputs, by Gauss-Newton."""
    starts, stride = runs.guess.copy(), np.ones((len(runs.guess), 1))
    errors = runs.errors(model, starts)
    for _ in range(iterations):
        curvature, gradient = runs.normal(
            model, starts, errors, runs.slopes(model, starts, model.size)
        )
        trial = starts - stride * _solve(curvature, gradient[..., None], 1e-9)[..., 0]
        missed = runs.errors(model, trial)
        better = runs.doubt(model, trial, missed) < runs.doubt(model, starts, errors)
        starts[better], errors[better] = trial[better], missed[better]
        stride[~better] *= 0.3
    return starts


def begin(model: Recurrence, series: Series, windows: Array, hint: Array | float = 0.0) -> Array:
    """The state at the last row of each window of known outputs. `hint` corrects the guess."""
    runs = Runs(model, series, opening(model, windows))
    runs.guess += hint
    states = model.states(locate(model, runs, 6 if model.sizes[1] else 2), runs.drive)
    return states[np.arange(len(states)), runs.real.sum(1) - 1]


def opening(model: Recurrence, stretches: Array) -> Array:
    """The stretches from the first row at which the model's past outputs are all in them."""
    first, end = stretches.T
    return np.column_stack([np.minimum(first + model.depth - 1, end - 1), end])


@np.errstate(all="ignore")
def fit(
    model: Recurrence,
    series: Series,
    stretches: Array,
    horizon: int,
    iterations: int,
) -> tuple[Recurrence, float]:
    """The model fitted to runs of up to `horizon` rows, and their root mean square error.

    Weight decay is the error variance times the errors' correlation time. So a noisy or short log
    gets a smooth model, and an exact one an exact model.
    """
    stretches = opening(model, stretches)
    runs = Runs(model, series, cut(stretches, min(horizon, 2 * int(lengths(stretches).mean()))))
    heads = np.column_stack([runs.rows[:, 0], runs.rows[:, :WINDOW][:, -1] + 1])
    starts = locate(model, Runs(model, series, heads), 3)
    errors = runs.errors(model, starts)
    decayed = _decayed(model)
    damping, stalls, n = 1e-3, 0, model.size
    for _ in range(iterations):
        variance, memory = _noise(errors, runs.known)
        decay = model.decay * variance * memory * decayed
        cost = runs.doubt(model, starts, errors).sum() + decay @ _strayed(model) ** 2
        slopes = runs.slopes(model, starts, n + len(model.weights))
        own, pull = runs.normal(model, starts, errors, slopes)
        flat = slopes.reshape(-1, slopes.shape[2])
        curvature = (flat.T @ flat)[n:, n:] + np.diag(decay)
        gradient = (errors.ravel() @ flat)[n:] + decay * _strayed(model)
        if not np.isfinite(curvature).all():
            break
        while damping < 1e6:
            step, shift = _step(curvature, gradient, own, pull, damping)
            trial = model.replace(weights=model.weights - step)
            missed = runs.errors(trial, starts - shift)
            new = runs.doubt(trial, starts - shift, missed).sum() + decay @ _strayed(trial) ** 2
            if new < cost:
                break
            damping *= 4
        else:
            break
        model, starts, errors, damping = trial, starts - shift, missed, max(damping / 3, 1e-12)
        stalls = stalls + 1 if new > cost * (1 - 1e-4) else 0
        if stalls == 3:
            break
    variance, memory = _noise(errors, runs.known)
    states = model.states(starts, runs.drive)[runs.real]
    clues = model.clues(series, runs.rows[runs.real])
    return _with_reader(model, clues, states, variance * min(memory, 10)), variance**0.5


def fit_one_step(
    model: Recurrence, series: Series, stretches: Array, iterations: int
) -> Recurrence:
    """A model without hidden signals, fitted to predict one row from the measured past."""
    rows = rows_of(stretches, model.depth)
    z = np.hstack([series.past(model.depth, rows - 1), series.drive(model.taps, rows)])
    known, y = ~np.isnan(series.y[rows]), np.nan_to_num(series.y[rows])
    starts, drive = z[:, : model.size], np.repeat(z[:, None, model.size :], 2, axis=1)
    slopes = np.empty((len(z), 2, model.outputs, model.size + len(model.weights)))
    decayed, damping = _decayed(model), 1e-3

    def miss(trial: Recurrence) -> Array:
        return ((trial.states(starts, drive)[:, 1, : model.outputs] - y) * known).ravel()

    errors = miss(model)
    for _ in range(iterations):
        decay = model.decay * max(np.mean(errors**2), TINY) * decayed
        model.states(starts, drive, slopes)
        flat = (slopes[:, 1, :, model.size :] * known[..., None]).reshape(len(errors), -1)
        curvature, gradient = (
            flat.T @ flat + np.diag(decay),
            errors @ flat + decay * _strayed(model),
        )
        cost = errors @ errors + decay @ _strayed(model) ** 2
        while damping < 1e6:
            trial = model.replace(weights=model.weights - damped(curvature, gradient, damping))
            missed = miss(trial)
            if missed @ missed + decay @ _strayed(trial) ** 2 < cost:
                model, errors, damping = trial, missed, max(damping / 3, 1e-12)
                break
            damping *= 4
    return model


def _decayed(model: Recurrence) -> Array:
    """How strongly each weight decays. Those of a linear model do not."""
    decayed = np.ones(len(model.weights))
    held = ANCHOR if model.decay >= DECAY else 1 / ANCHOR
    decayed[: len(model.anchor)] = held * np.repeat(model.pace**-2, model.sizes[0])
    return decayed * (model.sizes[1] > 0)


def _strayed(model: Recurrence) -> Array:
    """The weights, less the values toward which they decay."""
    return model.weights - np.concatenate([model.anchor, np.zeros(len(model.cell.net.weights))])


def _step(
    curvature: Array, gradient: Array, own: Array, pull: Array, damping: float
) -> tuple[Array, Array]:
    """The damped Gauss-Newton step of the weights, and of each start, by the Schur complement."""
    n = pull.shape[1]
    cross = own[..., n:]
    solved = _solve(own[..., :n], np.concatenate([cross, pull[..., None]], axis=2), damping)
    reduced = cross.reshape(-1, len(gradient)).T @ solved.reshape(-1, len(gradient) + 1)
    step = damped(curvature - reduced[:, :-1], gradient - reduced[:, -1], damping)
    return step, solved[..., -1] - solved[..., :-1] @ step


def _solve(matrices: Array, right: Array, damping: float) -> Array:
    matrices = np.nan_to_num(matrices, posinf=0.0, neginf=0.0)
    ridge = damping * np.abs(matrices).max((1, 2), keepdims=True) + 1e-9
    return np.linalg.solve(matrices + ridge * np.eye(matrices.shape[1]), right)


def _noise(errors: Array, known: Array) -> tuple[float, float]:
    """The errors' variance, and the rows over which they stay correlated."""
    total = max(float(np.sum(errors**2)), TINY * known.sum(), TINY)
    power = np.abs(np.fft.rfft(errors, 2 * errors.shape[1], axis=1)) ** 2
    correlation = np.fft.irfft(power.sum((0, 2)))[1 : errors.shape[1]] / total
    memory = 1 + 2 * correlation[np.minimum.accumulate(correlation) > 0.05].sum()
    return total / max(known.sum(), 1), float(memory)


def _with_reader(model: Recurrence, clues: Array, states: Array, variance: float) -> Recurrence:
    """The model, guessing its state by a regression of `states` on `clues`."""
    gram = clues.T @ clues / len(clues) + 0.01 * variance * np.eye(clues.shape[1])
    reader = np.linalg.lstsq(gram, clues.T @ states / len(clues))[0]
    missed = states - clues @ reader
    spread, axes = np.linalg.eigh(missed.T @ missed / len(missed))
    trust = np.sqrt(variance / (spread.clip(0) + variance))[:, None] * axes.T
    return model.replace(reader=reader, trust=trust)

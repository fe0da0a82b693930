"""Untrained recurrences: ARX by least squares, and the neural forms that start from it."""

import numpy as np

from nc_agents.identification.recurrence import Recurrence
from nc_agents.identification.series import Series, rows_of
from nc_agents.networks import bp, rbf, rbm
from nc_agents.networks.neuron import Output
from nc_envs.arrays import Array

HIDDEN_LIMIT = 1e3  # keeps an unstable model's run finite


def linear(taps: Array, depth: int, outputs: int, matrix: Array, limits: Array) -> Recurrence:
    """s(k) = matrix · (state, drive, 1). The outputs stay within `limits`."""
    signals, width = matrix.shape
    hidden = np.outer([-HIDDEN_LIMIT, HIDDEN_LIMIT], np.ones(signals - outputs))
    reader = np.zeros((depth * outputs + len(taps) + 1, depth * signals))
    reader[: depth * outputs, : depth * outputs] = np.eye(depth * outputs)
    trust = np.diag(np.where(reader.any(axis=0), 1.0, 1e-3))
    weights = np.concatenate([matrix[:, :-1], matrix[:, -1]], axis=None)
    sizes, pace = np.array([width - 1, 0, signals]), np.ones(signals)
    limits = np.hstack([limits, hidden])
    numbers = weights, pace, limits, reader, trust, matrix[:, :-1].ravel()
    return Recurrence(taps, depth, outputs, sizes, False, *numbers)


def regression(series: Series, stretches: Array, taps: Array, depth: int) -> tuple[Array, Array]:
    """Rows of (past outputs, drive, 1), and the outputs that followed, where those are known."""
    rows = rows_of(stretches, depth)
    rows = rows[~np.isnan(series.y[rows]).any(axis=1)]
    sound = ~np.isnan(series.y[rows[:, None] - np.arange(depth + 1)]).any(axis=(1, 2))
    rows = rows[sound] if 4 * sound.sum() > len(rows) else rows  # or else held outputs stand in
    if not len(rows):
        raise ValueError("Too few rows have every output known to fit a model.")
    past, drive = series.past(depth, rows - 1), series.drive(taps, rows)
    return np.column_stack([past, drive, np.ones(len(rows))]), series.y[rows]


def arx(series: Series, stretches: Array, taps: Array, depth: int, limits: Array) -> Recurrence:
    """The affine ARX model of least one-step error."""
    z, y = regression(series, stretches, taps, depth)
    return linear(taps, depth, y.shape[1], np.linalg.lstsq(z, y, rcond=1e-9)[0].T, limits)


def state_space(model: Recurrence, series: Series, stretches: Array) -> Recurrence:
    """An ARX model with its older outputs turned into hidden signals of unit variance."""
    n, size = model.outputs, model.size
    past = series.past(model.depth, rows_of(stretches, model.depth))
    covariance = np.atleast_2d(np.cov(past.T)) + 1e-6 * np.eye(size)
    change = np.linalg.inv(np.linalg.cholesky(covariance))
    change[:n] = np.eye(n, size)
    companion = np.eye(size, model.sizes[0] + 1, -n)
    companion[:n] = np.column_stack([model.cell.linear, model.cell.net.weights])
    matrix = change @ companion
    matrix[:, :size] = matrix[:, :size] @ np.linalg.inv(change)
    return linear(model.taps, 1, n, matrix, model.limits)


def with_network(
    model: Recurrence,
    series: Series,
    stretches: Array,
    family: str,
    hidden: tuple[int, ...],
    rng: np.random.Generator,
) -> Recurrence:
    """A linear model with a network ("bp", "rbf" or "dbn") beside it that adds nothing yet."""
    rows = rows_of(stretches, model.depth)
    sizes = [model.sizes[0], *hidden, model.sizes[-1]]
    steps = series.past(1, rows) - series.past(1, rows - 1)
    pace = np.resize(steps.std(axis=0) + 1e-6, sizes[-1])
    net: bp.BP | rbf.RBF
    if family == "rbf":
        z = regression(series, stretches, model.taps, model.depth)[0][:, :-1]
        net = rbf.network(sizes)
        rbf.place(net, rbf.cluster(z + rng.normal(0, 1e-3, z.shape), hidden[0], rng))
        last = rbf.parts(net)[2]
    else:
        net = bp.network(sizes, seed=rng)
        last = bp.layers(net)[-1]
    if family == "dbn":
        z = regression(series, stretches, model.taps, model.depth)[0][:, :-1]
        rbm.pretrain(net, z, seed=int(rng.integers(2**31)))  # type: ignore[arg-type]
    last[:, :-1], last[:, -1] = 0.0, model.cell.net.weights / pace
    weights = np.concatenate([model.cell.linear, net.weights], axis=None)
    units = Output.SOFTPLUS if family == "bp" and len(hidden) == 1 else Output.TANH
    model = model.replace(anchor=model.cell.linear.ravel(), units=int(units))
    return model.replace(sizes=np.array(sizes), radial=family == "rbf", weights=weights, pace=pace)

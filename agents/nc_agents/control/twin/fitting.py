"""Fitting the model to a plant's runs, one signal at a time.

The runs are cut into stretches, and each stretch has a context of its own. Levenberg-Marquardt
fits the shared weights, with the contexts solved for exactly and eliminated from each step.
"""

from typing import NamedTuple

import numpy as np

from nc_agents.control.twin.model import CONTEXTS, FADING, INPUTS_KEPT, Shape, blank
from nc_agents.control.twin.twin import VARIANTS, Twin
from nc_agents.excitation import Run
from nc_agents.networks.marquardt import minimise
from nc_envs.arrays import Array
from nc_envs.tracking.layout import Layout

STRETCH = 50  # samples, over which a plant is taken not to change
ITERATIONS = (6, 15, 30)  # between reweighings
DECAYS = (5.0, 1.0, 100.0)  # of W, of B₀, and of the other Bs
NEAR = 1.5  # outputs further out than this count less and less
GAIN_SPREAD = 0.25  # among a linear twin's variants


def fit_linear(runs: list[Run], layout: Layout) -> Twin:
    """A rough linear twin, by least squares."""
    model, shape = blank(layout, linear=True), Shape.of(layout)
    samples = [_samples(run, shape, model) for run in runs]
    z, changes = (
        np.vstack([part[min(2, len(part) // 3) :] for part in parts])
        for parts in zip(*samples, strict=True)
    )
    mean = np.linalg.solve(z.T @ z + 1e-4 * np.eye(shape.width), z.T @ changes).T
    driven = slice(shape.states - INPUTS_KEPT * shape.inputs, shape.states + shape.inputs)
    readout = model["readout"][0]
    readout[:, 0], readout[:, 1, driven] = mean, mean[:, driven]
    readout[:, 1, -1] = -mean[:, driven] @ np.tile(layout.rest, INPUTS_KEPT + 1)
    contexts = np.zeros((VARIANTS, shape.signals, CONTEXTS + 1))
    contexts[..., 0] = np.linspace(-GAIN_SPREAD, GAIN_SPREAD, VARIANTS)[:, None]
    model["noise"], model["seen"] = 0.009, [[-1e6], [1e6]]
    start = np.mean([run.y[0] for run in runs], axis=0)
    return Twin(model, layout, contexts, z[:, : shape.states], np.array([start, start]))


def fit(runs: list[Run], layout: Layout, rng: np.random.Generator) -> Twin:
    """The neural twin."""
    model, shape = blank(layout), Shape.of(layout)
    z, changes, real = _stretches([_samples(run, shape, model) for run in runs])
    flat = np.flatnonzero(np.logical_not(layout.wrapped))
    furthest = np.maximum(np.abs(z[..., flat]), np.abs(z[..., flat] + changes[..., flat]))
    trust = real / np.maximum(furthest.max(axis=-1, initial=0) / NEAR, 1) ** 4
    centre = np.append(np.average(z[..., :-1], (0, 1), trust), 0.0)
    spread = np.sqrt(np.average((z - centre) ** 2, (0, 1), trust)) + 1e-3
    standard = np.diag(1 / spread)  # z @ standard, whose last entry stays constant
    standard[-1, :-1] = -centre[:-1] / spread[:-1]
    contexts = np.zeros((len(z), shape.signals, CONTEXTS + 1))
    one = model[0]
    for j in range(shape.signals):
        size = np.sqrt(np.average(changes[..., j] ** 2, weights=trust)) + 1e-6
        signal = _Signal(z @ standard, changes[..., j] / size, trust, shape.units)
        hidden, readout, contexts[:, j, :-1], noise = signal.fit(rng)
        readout[:, : shape.width] = readout[:, : shape.width] @ standard.T
        one["hidden"][:, j * shape.units : (j + 1) * shape.units] = standard @ hidden
        one["readout"][j, :-1], one["noise"][j] = size * readout, size * noise
        one["readout"][j, -1, shape.width - 1] = 0.3 * size * noise
    states = np.vstack([_states(run, shape, model) for run in runs])
    near = np.abs(states[:, flat]).max(axis=1, initial=0) < NEAR
    states = states[near] if near.any() else states
    one["centre"], one["spread"] = states.mean(axis=0), states.std(axis=0) + 1e-3
    one["seen"] = np.quantile(states[:, : shape.signals], [0.002, 0.998], axis=0)
    one["effort"] = _effort(runs)
    starts = np.quantile([run.y[0] for run in runs], [0, 1], axis=0)
    chosen = rng.choice(len(z), VARIANTS, p=trust.sum(1) / trust.sum())
    return Twin(model, layout, contexts[chosen], states, starts)


def _states(run: Run, shape: Shape, model: Array) -> Array:
    """x at each sample. Before a run, the plant stood still."""
    count = len(run.u)
    changes = np.pad(np.diff(run.y, axis=0), ((shape.changes, 0), (0, 0)))
    u = _acting(run, shape, model)
    past = [changes[i : i + count] for i in reversed(range(shape.changes))]
    past += [FADING ** np.arange(count)[:, None]]
    past += [u[i : i + count] for i in reversed(range(INPUTS_KEPT))]
    return np.hstack([run.y[:-1], *past])


def _acting(run: Run, shape: Shape, model: Array) -> Array:
    return np.vstack([np.tile(model["rest"], (shape.lag + INPUTS_KEPT, 1)), run.u])


def _samples(run: Run, shape: Shape, model: Array) -> tuple[Array, Array]:
    """z at each sample, and the change that followed."""
    x, turns = _states(run, shape, model), model["turns"][0]
    angles = np.flatnonzero(turns)
    radians = x[:, angles] * 2 * np.pi / turns[angles]
    x[:, angles], u = np.sin(radians), _acting(run, shape, model)[INPUTS_KEPT:][: len(x)]
    return np.hstack([x, u, np.cos(radians), np.ones((len(x), 1))]), np.diff(run.y, axis=0)


def _stretches(samples: list[tuple[Array, Array]]) -> tuple[Array, ...]:
    """z, the changes, and which are real, each padded to `(stretches, STRETCH, ...)`."""
    rows = [np.column_stack([z, changes, np.ones(len(z))]) for z, changes in samples]
    parts = [part for run in rows for part in np.array_split(run, -(-len(run) // STRETCH))]
    longest = max(map(len, parts))
    kept = [np.pad(p, ((0, longest - len(p)), (0, 0))) for p in parts if 5 * len(p) >= longest]
    z, changes, real = np.split(np.array(kept), [samples[0][0].shape[1], -1], axis=-1)
    return z, changes, real[..., 0]


def _effort(runs: list[Run]) -> float:
    """The cost of |Δu| beside that of |e|, from a regression of the rewards on both."""
    terms = np.vstack([run.terms for run in runs])
    error, move, cost = terms[terms[:, 2] < 0.25].T  # well below any cap
    weights = np.linalg.lstsq(np.column_stack([error, move, np.ones(len(cost))]), cost)[0]
    return float(np.clip(weights[1] / max(weights[0], 1e-6), 1e-3, 10))


class _Point(NamedTuple):
    """All but `contexts` have the axes (stretch, sample, ...)."""

    readout: Array
    features: Array
    bases: Array  # the weighted effect of each context
    contexts: Array
    errors: Array  # weighted


class _Signal:
    """One signal's fit, in standardised units. Errors are weighted to have unit variance."""

    def __init__(self, z: Array, changes: Array, trust: Array, units: int) -> None:
        self.z, self.changes, self.trust, self.units = z, changes, trust, units
        self.weight, self.size = trust / 0.1, z.shape[-1] + units
        count = z.shape[-1] * units + (CONTEXTS + 1) * self.size
        self.slopes = np.empty((count, *changes.shape), np.float32)

    def fit(self, rng: np.random.Generator) -> tuple[Array, Array, Array, float]:
        """W, the Bs, each stretch's context, and the usual error."""
        width = self.z.shape[-1]
        hidden = rng.normal(0, width**-0.5, (width, self.units))
        weights = np.append(hidden, rng.normal(0, 0.01, (CONTEXTS + 1) * self.size))
        decay = np.repeat(DECAYS, [hidden.size, self.size, CONTEXTS * self.size])
        for iterations in ITERATIONS:
            weights = minimise(weights, self._misses, self._normal, decay, iterations)
            point = self._misses(weights)[1]
            noise = self._reweigh(point)
        readout, contexts = point.readout, point.contexts - point.contexts.mean(axis=0)
        readout[0] += point.contexts.mean(axis=0) @ readout[1:]
        variance, axes = np.linalg.eigh(contexts.T @ contexts / len(contexts))
        root = axes * np.sqrt(variance + 1e-6)  # so that the contexts have unit covariance
        readout[1:] = root.T @ readout[1:]
        hidden = weights[: hidden.size].reshape(hidden.shape)
        return hidden, readout, contexts @ np.linalg.inv(root).T, noise

    def _misses(self, weights: Array) -> tuple[float, _Point]:
        hidden, readout = np.split(weights, [self.z.shape[-1] * self.units])
        v, readout = self.z @ hidden.reshape(-1, self.units), readout.reshape(-1, self.size).copy()
        features = np.concatenate([self.z, v / np.sqrt(1 + v * v)], axis=-1)
        outputs = features @ readout.T * self.weight[..., None]
        bases, errors = outputs[..., 1:], self.changes * self.weight - outputs[..., 0]
        contexts = np.linalg.solve(_gram(bases), bases.mT @ errors[..., None])
        errors -= (bases @ contexts)[..., 0]
        point = _Point(readout, features, bases, contexts[..., 0], errors)
        return np.sum(errors**2) + np.sum(contexts**2), point

    def _normal(self, point: _Point) -> tuple[Array, Array]:
        """The slopes are laid out as (weight, stretch, sample), in single precision, for speed."""
        width, f32, slopes = self.z.shape[-1], np.float32, self.slopes
        shares = np.pad(point.contexts, ((0, 0), (1, 0)), constant_values=1.0)
        features = np.ascontiguousarray(point.features.transpose(2, 0, 1), f32)
        flat = 1 - features[width:] ** 2
        by_unit = (shares @ point.readout).T[width:, :, None].astype(f32) * flat * np.sqrt(flat)
        features *= self.weight.astype(f32)
        by_hidden, by_readout = np.split(slopes, [width * self.units])
        np.multiply(features[:width, None], by_unit, out=by_hidden.reshape(width, *by_unit.shape))
        each = shares.T[:, None, :, None].astype(f32)
        np.multiply(each, features, out=by_readout.reshape(-1, *features.shape))
        roots = np.linalg.inv(np.linalg.cholesky(_gram(point.bases)))
        shared = (roots @ point.bases.mT).astype(f32) @ slopes.transpose(1, 2, 0)
        rows, shared = slopes.reshape(len(slopes), -1), shared.reshape(-1, len(slopes))
        curvature = (rows @ rows.T - shared.T @ shared).astype(float)
        return curvature, rows @ point.errors.astype(f32).ravel()

    def _reweigh(self, point: _Point) -> float:
        """Weigh each stretch by its own noise, and outliers less. Returns the usual noise."""
        errors = point.errors / np.maximum(self.weight, 1e-9)
        noises = 1.25 * np.average(np.abs(errors), 1, self.trust + 1e-9)[:, None] + 1e-4
        usual = float(np.quantile(noises, 0.4))
        noises = np.maximum(noises, usual)
        self.weight = self.trust / np.sqrt(noises**2 + (errors / 3) ** 2)
        return usual


def _gram(bases: Array) -> Array:
    return bases.mT @ bases + np.eye(CONTEXTS)

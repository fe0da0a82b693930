"""Levenberg-Marquardt, which fits a small network in dozens of passes where descent takes 10⁴."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from nc_agents.networks import bp
from nc_agents.networks.samples import pairs
from nc_envs.arrays import Array
from nc_envs.compiled import compiled


def minimise(
    weights: Array,
    misses: Callable[[Array], tuple[float, Any]],
    normal: Callable[[Any], tuple[Array, Array]],
    decay: Array | float,
    iterations: int,
) -> Array:
    """The weights that minimise a sum of squares plus Σ decay · w².

    `misses(w)` gives that sum, and whatever `normal` needs to give JᵀJ and Jᵀ(target − output).
    """
    (squares, point), damping = misses(weights), 1e-4
    cost = squares + np.sum(decay * weights**2)
    for _ in range(iterations):
        curvature, pull = normal(point)
        curvature[np.diag_indices(len(weights))] += decay
        before, pull = cost, pull - decay * weights
        while damping < 1e6:
            trial = weights + damped(curvature, pull, damping)
            squares, point = misses(trial)
            if (new := squares + np.sum(decay * trial**2)) < cost:
                weights, cost, damping = trial, new, max(damping / 5, 1e-10)
                break
            damping *= 5
        if not cost < before * (1 - 1e-4):
            break
    return weights


def damped(curvature: Array, gradient: Array, damping: float) -> Array:
    """The Gauss-Newton step, shortened by `damping` times the mean curvature."""
    ridge = damping * (np.trace(curvature) / len(gradient) + 1e-14) * np.eye(len(gradient))
    try:
        factor = cho_factor(curvature + ridge, check_finite=False)
    except LinAlgError:
        return np.zeros_like(gradient)  # no better, so the caller damps it more
    return cho_solve(factor, gradient, check_finite=False)


def train(
    net: bp.BP, inputs: ArrayLike, targets: ArrayLike, decay: float = 1e-6, iterations: int = 40
) -> float:
    """Fit a BP network in place, with `decay` for each sample. Returns its mean squared error."""
    x, y = pairs(inputs, targets, net.sizes[0], net.sizes[-1])
    slopes = np.empty((y.size, len(net.weights)), np.float32)

    def misses(weights: Array) -> tuple[float, Array]:
        net.weights[:] = weights
        errors = (y - bp.predict(net, x)).ravel()
        return errors @ errors, errors

    def normal(errors: Array) -> tuple[Array, Array]:
        _slopes(net, x, np.eye(net.sizes[-1]), slopes)
        return (slopes.T @ slopes).astype(float), errors.astype(np.float32) @ slopes

    best = minimise(net.weights.copy(), misses, normal, decay * len(x), iterations)
    return misses(best)[0] / y.size


@compiled
def _slopes(net: bp.BP, x: Array, units: Array, slopes: Array) -> None:
    for k in range(len(x)):
        bp.forward(net, x[k])
        for o in range(len(units)):
            bp.backward(net, units[o])
            for i in range(len(net.gradient)):
                slopes[k * len(units) + o, i] = net.gradient[i]

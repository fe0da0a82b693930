"""The weight updates that the BP and RBF networks, and the online identifier, share."""

import math
from collections.abc import Sequence

from nc_envs.arrays import Array
from nc_envs.compiled import clip, inlined, jitable

Vector = Array | Sequence[float]  # compiled code passes a tuple, which needs no memory


@inlined
def miss(y: Array, target: Array, error: Array) -> float:
    """E = ½‖y − target‖², leaving ∂E/∂y in `error`."""
    loss = 0.0
    for i in range(len(y)):
        error[i] = y[i] - target[i]
        loss += 0.5 * error[i] ** 2
    return loss


@inlined
def descend(
    weights: Array,
    change: Array,
    gradient: Array,
    rate: float,
    momentum: float = 0.0,
    bound: float = math.inf,
) -> None:
    """Δw = −η ∂E/∂w + α Δw(previous), keeping each weight within ±`bound`."""
    for i in range(len(weights)):
        change[i] = momentum * change[i] - rate * gradient[i]
        weights[i] = clip(weights[i] + change[i], -bound, bound)


@jitable
def least_squares(
    weights: Array, covariance: Array, slopes: Array, error: float, scratch: Array
) -> None:
    """One step of recursive least squares, with φ = `slopes` = ∂ŷ/∂w and e = y − ŷ.

    Δw = Pφe / (1 + φᵀPφ) and ΔP = −PφφᵀP / (1 + φᵀPφ). To forget, divide P by λ between steps.
    """
    size, spread = len(weights), 1.0
    for i in range(size):
        total = 0.0
        for j in range(size):
            total += covariance[i, j] * slopes[j]
        scratch[i] = total
        spread += total * slopes[i]
    shrink = 1.0 / spread
    for i in range(size):
        weights[i] += scratch[i] * error * shrink
        for j in range(size):
            covariance[i, j] -= scratch[i] * scratch[j] * shrink

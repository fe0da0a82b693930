"""The discrete Hopfield network: a memory that recalls a whole ±1 pattern from a damaged one."""

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.networks.neuron import potential
from nc_agents.networks.samples import rows
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined, jitable


def hebb_weights(patterns: ArrayLike) -> Array:
    """W = Σ xxᵀ with a zero diagonal. It holds about 0.15 n random patterns of n units."""
    x = _patterns(patterns)
    return x.T @ x - len(x) * np.eye(x.shape[1])


def svd_weights(patterns: ArrayLike) -> Array:
    """W = UUᵀ with a zero diagonal, where U spans the patterns.

    Every pattern is stable, however alike they are.
    """
    x = _patterns(patterns)
    basis = np.linalg.svd(x, full_matrices=False).Vh[: np.linalg.matrix_rank(x)]
    weights = basis.T @ basis
    np.fill_diagonal(weights, 0.0)
    return weights.round(12)  # so that a potential of zero is exactly zero


def energy(weights: Array, state: ArrayLike, thresholds: ArrayLike = 0.0) -> float:
    """E = −½ sᵀWs + θᵀs, which no asynchronous update raises."""
    s = np.asarray(state, dtype=float)
    return float(-0.5 * s @ weights @ s + np.sum(np.multiply(thresholds, s)))


@inlined
def update(weights: Array, thresholds: Array, seen: Array, state: Array, order: Array) -> bool:
    """sᵢ = sgn(Σ wᵢⱼ seenⱼ − θᵢ) for each i in `order`. Returns whether a unit changed.

    A unit with no net input stays as it is.
    """
    changed = False
    for i in order:
        v = potential(weights, i, seen) - thresholds[i]
        if v != 0.0 and state[i] != np.sign(v):
            state[i], changed = np.sign(v), True
    return changed


@jitable
def settle(
    weights: Array, thresholds: Array, state: Array, order: Array, synchronous: bool, sweeps: int
) -> bool:
    """Update `state` in place until it is stable. Returns whether it became so."""
    for _ in range(sweeps):
        if not update(weights, thresholds, state.copy() if synchronous else state, state, order):
            return True
    return False


def recall(
    weights: Array,
    cue: ArrayLike,
    *,
    thresholds: ArrayLike = 0.0,
    synchronous: bool = False,
    order: ArrayLike | None = None,
    sweeps: int = 100,
) -> tuple[Array, bool]:
    """The state reached from `cue`, in which 0 means unknown, and whether it is stable.

    Units update one at a time in `order`, or all at once, which may end in a cycle of period 2.
    """
    units = np.arange(len(weights))
    state = rows(cue, len(weights), "cue's units")[0].copy()
    visits = units if order is None else units[np.asarray(order)]
    stable = _settle(
        weights, np.full(len(units), thresholds, float), state, visits, synchronous, sweeps
    )
    return state, stable


def _patterns(patterns: ArrayLike) -> Array:
    x = rows(np.atleast_2d(patterns), name="patterns")
    if not np.isin(x, (-1, 1)).all():
        raise ValueError("A Hopfield pattern holds only −1 and +1.")
    return x


_settle = compiled(settle)

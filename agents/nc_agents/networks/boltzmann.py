"""The Boltzmann machine: stochastic 0/1 units that anneal to low energy and learn a distribution.

The weights are symmetric, (units, units). Their diagonal holds the biases, since sᵢsᵢ = sᵢ.
The visible units come first.
"""

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.networks import neuron
from nc_agents.networks.samples import rows
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined


def energy(weights: Array, state: ArrayLike) -> float:
    """E = −Σ wᵢⱼ sᵢ sⱼ over i ≤ j."""
    s = np.asarray(state, dtype=float)
    return float(-s @ np.triu(weights) @ s)


@inlined
def acceptance(rise: float, temperature: float) -> float:
    """The probability 1 / (1 + exp(ΔE/T)) of a change that raises the energy by ΔE."""
    return neuron.sigmoid(-rise / temperature)


def cooling(hot: float, cold: float, sweeps: int) -> Array:
    """Temperatures that fall geometrically."""
    if min(hot, cold) <= 0:
        raise ValueError("Temperatures must be above zero.")
    return np.geomspace(hot, cold, sweeps)


def anneal(
    weights: Array,
    states: ArrayLike,
    temperatures: ArrayLike,
    rng: np.random.Generator,
    clamped: int = 0,
) -> Array:
    """The states, a row each, after a sweep at each temperature. The first `clamped` units stay."""
    states = rows(states, len(weights), "states").copy()
    _anneal(weights, states, np.array(temperatures, dtype=float, ndmin=1), rng, clamped)
    return states


def train(
    patterns: ArrayLike,
    hidden: int = 0,
    *,
    rate: float = 0.5,
    epochs: int = 500,
    chains: int = 200,
    temperature: float = 1.0,
    seed: int = 0,
) -> Array:
    """Weights under which the visible units show the 0/1 patterns as often as they were given.

    ΔW = (η/T)(P⁺ − P⁻), from `chains` annealed runs with the patterns clamped and as many free.
    """
    shown = rows(patterns, name="patterns")
    if not np.isin(shown, (0, 1)).all():
        raise ValueError("A Boltzmann machine's patterns hold only 0 and 1.")
    rng = np.random.default_rng(seed)
    visible = shown.shape[1]
    weights = rng.normal(0, 0.3, (visible + hidden, visible + hidden))
    weights += weights.T
    schedule = np.r_[cooling(4 * temperature, temperature, 4), np.full(6, temperature)]
    clamped = np.tile(np.pad(shown, ((0, 0), (0, hidden))), (-(-chains // len(shown)), 1))
    for _ in range(epochs):
        clamped = anneal(weights, clamped, schedule, rng, visible)
        free = anneal(weights, clamped, schedule, rng)
        neuron.boltzmann(
            weights, clamped.T @ clamped, free.T @ free, rate / temperature / len(free)
        )
    return weights


@compiled
def _anneal(
    weights: Array, states: Array, temperatures: Array, rng: np.random.Generator, clamped: int
) -> None:
    for state in states:
        for temperature in temperatures:
            for i in range(clamped, len(state)):
                state[i] = 1.0
                rise = -neuron.potential(weights, i, state)
                state[i] = rng.random() < acceptance(rise, temperature)

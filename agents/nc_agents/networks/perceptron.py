"""Rosenblatt's perceptron: threshold units that learn any linearly separable rule.

Its weights are (outputs, inputs + 1), with the bias last.
"""

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.networks.neuron import Output, delta
from nc_agents.networks.samples import pairs, rows
from nc_envs.arrays import Array
from nc_envs.compiled import compiled


def network(inputs: int, outputs: int = 1) -> Array:
    """Weights of zero."""
    return np.zeros((outputs, inputs + 1))


def predict(weights: Array, inputs: ArrayLike) -> Array:
    """Zeros and ones, (samples, outputs)."""
    return (_with_bias(rows(inputs, weights.shape[1] - 1)) @ weights.T > 0).astype(float)


def train(
    weights: Array, inputs: ArrayLike, targets: ArrayLike, rate: float = 0.5, epochs: int = 1000
) -> bool:
    """Apply the delta rule until every target, 0 or 1, is met. Returns whether that happened."""
    x, y = pairs(inputs, targets, weights.shape[1] - 1, len(weights))
    if not np.isin(y, (0, 1)).all():
        raise ValueError("A perceptron's targets are 0 or 1.")
    for _ in range(epochs):
        _epoch(weights, _with_bias(x), y, rate)
        if np.array_equal(predict(weights, x), y):
            return True
    return False


def _with_bias(x: Array) -> Array:
    return np.column_stack([x, np.ones(len(x))])


@compiled
def _epoch(weights: Array, x: Array, y: Array, rate: float) -> None:
    for k in range(len(x)):
        delta(weights, x[k], y[k], Output.THRESHOLD, rate)

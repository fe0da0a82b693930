"""A neuron's output functions, and the rules by which a layer of neurons learns.

A layer's weights are (neurons, inputs). Every rule changes them in place.
"""

import math
from enum import IntEnum

import numpy as np

from nc_envs.arrays import Array
from nc_envs.compiled import clip, inlined, jitable, row_dot


class Output(IntEnum):
    """The output function f(v)."""

    LINEAR = 0
    THRESHOLD = 1  # 1 above 0, else 0
    SIGN = 2  # +1 above 0, else −1
    PIECEWISE = 3  # v, limited to [−1, 1]
    SIGMOID = 4  # 1 / (1 + exp(−v))
    BIPOLAR = 5  # (1 − exp(−v)) / (1 + exp(−v)), which is tanh(v/2)
    TANH = 6
    SOFTPLUS = 7  # log(1 + exp(v)), a smooth ramp


@inlined
def sigmoid(v: float) -> float:
    return 1.0 / (1.0 + math.exp(min(-v, 700.0)))


@inlined
def tanh(v: float) -> float:
    """By way of `exp`, which takes a third of the time of `math.tanh`."""
    return 2.0 * sigmoid(2.0 * v) - 1.0


@inlined
def fire(kind: int, v: float) -> float:
    """The output f(v)."""
    if kind == Output.TANH:
        return tanh(v)
    if kind == Output.LINEAR:
        return v
    if kind == Output.SOFTPLUS:
        return v if v > 36.0 else math.log(1.0 + math.exp(v))
    if kind == Output.SIGMOID:
        return sigmoid(v)
    if kind == Output.BIPOLAR:
        return tanh(v / 2.0)
    if kind == Output.PIECEWISE:
        return clip(v, -1.0, 1.0)
    if v > 0.0:
        return 1.0
    return 0.0 if kind == Output.THRESHOLD else -1.0


@inlined
def slope(kind: int, y: float) -> float:
    """The derivative f′(v), from the output y = f(v)."""
    if kind == Output.TANH:
        return 1.0 - y * y
    if kind == Output.LINEAR:
        return 1.0
    if kind == Output.SOFTPLUS:
        return 1.0 - math.exp(-y)
    if kind == Output.SIGMOID:
        return y * (1.0 - y)
    if kind == Output.BIPOLAR:
        return (1.0 - y * y) / 2.0
    return 1.0 if kind == Output.PIECEWISE and abs(y) < 1.0 else 0.0


potential = row_dot  # the weighted sum v = Σ wⱼxⱼ of one neuron


@jitable
def respond(weights: Array, x: Array, kind: int) -> Array:
    """The outputs f(Wx) of a layer."""
    y = np.empty(len(weights))
    for i in range(len(weights)):
        y[i] = fire(kind, potential(weights, i, x))
    return y


@inlined
def hebb(weights: Array, x: Array, y: Array, rate: float) -> None:
    """ΔWᵢⱼ = η yᵢ xⱼ: units that are active together are joined more strongly (Hebb, 1949)."""
    for i in range(weights.shape[0]):
        for j in range(weights.shape[1]):
            weights[i, j] += rate * y[i] * x[j]


@inlined
def delta(weights: Array, x: Array, target: Array, kind: int, rate: float) -> None:
    """ΔWᵢⱼ = η (dᵢ − yᵢ) xⱼ, with y = f(Wx) before the change."""
    for i in range(weights.shape[0]):
        error = target[i] - fire(kind, potential(weights, i, x))
        for j in range(weights.shape[1]):
            weights[i, j] += rate * error * x[j]


@jitable
def competitive(weights: Array, x: Array, rate: float) -> int:
    """ΔWᵢⱼ = η (xⱼ / Σx − Wᵢⱼ) for the neuron i that responds most, which is returned.

    The pattern x is of zeros and ones. A row that sums to 1 keeps that sum (Rumelhart and Zipser).
    """
    winner = int(np.argmax(respond(weights, x, Output.LINEAR)))
    active = x.sum()
    if active > 0:
        weights[winner] += rate * (x / active - weights[winner])
    return winner


@jitable
def boltzmann(weights: Array, clamped: Array, free: Array, rate: float) -> None:
    """ΔWᵢⱼ = η (P⁺ᵢⱼ − P⁻ᵢⱼ): how often two units are both on, clamped to data and running free."""
    weights += rate * (clamped - free)

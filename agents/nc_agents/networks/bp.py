"""The BP network: layers of neurons, and the backpropagation of error through them.

These are its sample-by-sample steps. `bp_training` trains, grows and prunes it on a data set.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.networks.descent import Vector, descend, miss
from nc_agents.networks.neuron import Output, fire, slope
from nc_agents.networks.samples import rows
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined


class BP(NamedTuple):
    sizes: Array  # the inputs, then the units of each layer
    hidden: int  # the hidden layers' output function
    output: int  # the last layer's
    bias: float  # the constant input of every unit: 1, or 0 for a network without biases
    weights: Array  # layer by layer and unit by unit, each unit's bias last
    gradient: Array  # ∂E/∂w, as `backward` left it
    change: Array  # the last Δw, for momentum
    activity: Array  # the inputs, then every unit's output, as `forward` left them
    blame: Array  # ∂E/∂ of each entry of `activity`


def network(
    sizes: Sequence[int],
    hidden: Output = Output.TANH,
    output: Output = Output.LINEAR,
    *,
    bias: bool = True,
    seed: int | np.random.Generator = 0,
) -> BP:
    """A network of `sizes` (inputs, hidden layers…, outputs) with small random weights."""
    if len(sizes) < 2 or min(sizes) < 0 or min(sizes[0], sizes[-1]) < 1:
        raise ValueError(
            f"The sizes must run from inputs to outputs, as in (2, 8, 1), not {sizes}."
        )
    rng = np.random.default_rng(seed)
    weights = np.concatenate(
        [rng.normal(0, (m + 1) ** -0.5, n * (m + 1)) for m, n in pairwise(sizes)]
    )
    gradient, change = np.zeros((2, len(weights)))
    activity, blame = np.zeros((2, sum(sizes)))
    kinds = int(hidden), int(output), float(bias)
    return BP(np.array(sizes, np.int64), *kinds, weights, gradient, change, activity, blame)


def layers(net: BP) -> list[Array]:
    """Views of the weights, (units, inputs + 1) for each layer."""
    shapes = [(n, m + 1) for m, n in pairwise(net.sizes)]
    parts = np.split(net.weights, np.cumsum([n * m for n, m in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


@inlined
def forward(net: BP, x: Vector) -> Array:
    """The outputs for one input. They are a view, which the next call overwrites."""
    sizes, weights, activity = net.sizes, net.weights, net.activity
    for j in range(sizes[0]):
        activity[j] = x[j]
    first, w = 0, 0
    for layer in range(1, len(sizes)):
        m, kind = sizes[layer - 1], net.output if layer == len(sizes) - 1 else net.hidden
        for i in range(sizes[layer]):
            v = net.bias * weights[w + m]
            for j in range(m):
                v += weights[np.uintp(w + j)] * activity[np.uintp(first + j)]
            activity[first + m + i] = fire(kind, v)
            w += m + 1
        first += m
    return activity[first:]


@inlined
def backward(net: BP, error: Vector) -> Array:
    """From `error` = ∂E/∂y at the last `forward`, fill `net.gradient` and return ∂E/∂x (a view).

    An error of 1 on one output gives that output's derivatives, such as a plant model's ∂y/∂u.
    """
    sizes, weights, activity, blame = net.sizes, net.weights, net.activity, net.blame
    gradient, first, w = net.gradient, len(blame) - sizes[-1], len(weights)
    for i in range(len(blame)):
        blame[i] = error[i - first] if i >= first else 0.0
    for layer in range(len(sizes) - 1, 0, -1):
        m, kind = sizes[layer - 1], net.output if layer == len(sizes) - 1 else net.hidden
        for i in range(first + sizes[layer] - 1, first - 1, -1):
            delta = blame[i] * slope(kind, activity[i])
            w -= m + 1
            gradient[w + m] = delta * net.bias
            for j in range(m):  # unsigned indices spare Numba its test for negative ones
                link, sender = np.uintp(w + j), np.uintp(first - m + j)
                gradient[link] = delta * activity[sender]
                blame[sender] += delta * weights[link]
        first -= m
    return blame[: sizes[0]]


@inlined
def learn(net: BP, x: Array, target: Array, rate: float, momentum: float = 0.0) -> float:
    """One step of the generalised delta rule. Returns E = ½‖target − y‖² from before the step."""
    error = net.blame[-net.sizes[-1] :]
    loss = miss(forward(net, x), target, error)
    backward(net, error)
    descend(net.weights, net.change, net.gradient, rate, momentum)
    return loss


def predict(net: BP, inputs: ArrayLike) -> Array:
    """The outputs, (samples, outputs)."""
    return activities(net, inputs)[:, -net.sizes[-1] :]


def activities(net: BP, inputs: ArrayLike) -> Array:
    """`net.activity` for each sample."""
    x = rows(inputs, net.sizes[0])
    result = np.empty((len(x), len(net.activity)))
    _activities(net, x, result)
    return result


@compiled
def _activities(net: BP, x: Array, result: Array) -> None:
    for k in range(len(x)):
        forward(net, x[k])
        for i in range(len(net.activity)):
            result[k, i] = net.activity[i]

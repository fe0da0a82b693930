"""The radial basis function network: y = Σ wⱼ exp(−‖x − cⱼ‖² / 2bⱼ²) + bias.

`forward`, `backward` and `learn` mirror those of `bp`, so either network fits the same place.
"""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.cluster.vq import kmeans2
from scipy.spatial.distance import cdist

from nc_agents.networks.descent import Vector, descend, miss
from nc_agents.networks.samples import pairs, rows
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined


class RBF(NamedTuple):
    sizes: Array  # inputs, units, outputs
    weights: Array  # each unit's centre and width, then each output's weights and bias
    gradient: Array  # ∂E/∂w, as `backward` left it
    change: Array  # the last Δw, for momentum
    activity: Array  # the inputs, units and outputs, as `forward` left them
    blame: Array  # ∂E/∂ of each entry of `activity`


def network(sizes: Sequence[int], *, seed: int | np.random.Generator = 0) -> RBF:
    """A network of (inputs, units, outputs) that outputs zero, with centres spread over ±1."""
    if len(sizes) != 3 or min(sizes) < 1:
        raise ValueError(f"The sizes must be (inputs, units, outputs), not {sizes}.")
    m, units, n = sizes
    weights, gradient, change = np.zeros((3, units * (m + 1) + n * (units + 1)))
    net = RBF(np.array(sizes, np.int64), weights, gradient, change, *np.zeros((2, sum(sizes))))
    place(net, np.random.default_rng(seed).uniform(-1, 1, (units, m)))
    return net


def parts(net: RBF) -> tuple[Array, Array, Array]:
    """Views of the centres (units, inputs), widths (units,) and weights (outputs, units + 1)."""
    m, units, n = net.sizes
    hidden = net.weights[: units * (m + 1)].reshape(units, m + 1)
    return hidden[:, :m], hidden[:, m], net.weights[hidden.size :].reshape(n, units + 1)


def place(net: RBF, centres: ArrayLike, overlap: float = 1.5) -> None:
    """Set the centres, and each width to `overlap` times the distance to its two nearest others."""
    own, widths, _ = parts(net)
    own[:] = rows(centres, net.sizes[0], "centres")
    gaps = np.sort(cdist(own, own), axis=1)[:, 1:3]
    widths[:] = overlap * gaps.mean(axis=1) if gaps.size else 1.0
    widths[widths == 0] = 1.0


def cluster(inputs: ArrayLike, units: int, seed: int | np.random.Generator = 0) -> Array:
    """Centres for `place`, by k-means."""
    x = rows(inputs)
    if (distinct := len(np.unique(x, axis=0))) < units:
        raise ValueError(f"{units} units need as many distinct samples, and there are {distinct}.")
    with warnings.catch_warnings(action="ignore"):  # an emptied cluster keeps its centre
        return kmeans2(x, units, minit="++", seed=np.random.default_rng(seed))[0]


def train(
    net: RBF, inputs: ArrayLike, targets: ArrayLike, centres: ArrayLike | None = None, seed: int = 0
) -> float:
    """Place the centres, by k-means unless given, and solve for the weights by least squares.

    Returns the mean squared error.
    """
    m, units, n = net.sizes
    x, y = pairs(inputs, targets, m, n)
    place(net, cluster(x, units, seed) if centres is None else centres)
    hidden = np.column_stack([_activities(net, x)[:, m:-n], np.ones(len(x))])
    parts(net)[2][:] = np.linalg.lstsq(hidden, y, rcond=1e-8)[0].T
    return float(np.mean((predict(net, x) - y) ** 2))


def predict(net: RBF, inputs: ArrayLike) -> Array:
    """The outputs, (samples, outputs)."""
    return _activities(net, rows(inputs, net.sizes[0]))[:, -net.sizes[2] :]


@inlined
def forward(net: RBF, x: Vector) -> Array:
    """The outputs for one input. They are a view, which the next call overwrites."""
    m, units, weights, activity = net.sizes[0], net.sizes[1], net.weights, net.activity
    for j in range(m):
        activity[j] = x[j]
    for i in range(units):
        c, distance = i * (m + 1), 0.0
        for j in range(m):
            distance += (x[j] - weights[np.uintp(c + j)]) ** 2
        activity[m + i] = math.exp(-0.5 * distance / weights[c + m] ** 2)
    for o in range(net.sizes[2]):
        w = units * (m + 1) + o * (units + 1)
        y = weights[w + units]
        for i in range(units):
            y += weights[np.uintp(w + i)] * activity[np.uintp(m + i)]
        activity[m + units + o] = y
    return activity[m + units :]


@inlined
def backward(net: RBF, error: Vector) -> Array:
    """From `error` = ∂E/∂y at the last `forward`, fill `net.gradient` and return ∂E/∂x (a view)."""
    m, units, weights, activity = net.sizes[0], net.sizes[1], net.weights, net.activity
    gradient, blame = net.gradient, net.blame
    for i in range(m + units):
        blame[i] = 0.0
    for o in range(net.sizes[2]):
        w = units * (m + 1) + o * (units + 1)
        gradient[w + units] = error[o]
        for i in range(units):
            gradient[w + i] = error[o] * activity[m + i]
            blame[m + i] += error[o] * weights[w + i]
    for i in range(units):
        c, distance = i * (m + 1), 0.0
        delta = blame[m + i] * activity[m + i] / weights[c + m] ** 2
        for j in range(m):
            offset = activity[j] - weights[np.uintp(c + j)]
            gradient[np.uintp(c + j)] = delta * offset
            blame[j] -= delta * offset
            distance += offset**2
        gradient[c + m] = delta * distance / weights[c + m]
    return blame[:m]


@inlined
def learn(net: RBF, x: Array, target: Array, rate: float, momentum: float = 0.0) -> float:
    """One gradient step on weights, centres and widths. Returns ½‖target − y‖² from before it."""
    y, error = forward(net, x), net.blame[-net.sizes[2] :]
    loss = miss(y, target, error)
    backward(net, error)
    descend(net.weights, net.change, net.gradient, rate, momentum)
    return loss


@compiled
def _activities(net: RBF, x: Array) -> Array:
    result = np.empty((len(x), len(net.activity)))
    for k in range(len(x)):
        forward(net, x[k])
        for i in range(len(net.activity)):
            result[k, i] = net.activity[i]
    return result

"""Training a BP network on a data set, with the classic improvements, growing and pruning."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nc_agents.networks import bp
from nc_agents.networks.bp import BP, backward, forward
from nc_agents.networks.descent import descend
from nc_agents.networks.neuron import Output
from nc_agents.networks.samples import pairs
from nc_envs.arrays import Array
from nc_envs.compiled import clip, compiled


@dataclass(frozen=True)
class Training:
    epochs: int = 2000
    rate: float = 0.1
    momentum: float = 0.5  # in the first epoch
    final_momentum: float = 0.9  # it rises to this in the last
    batch: bool = True  # one update an epoch, from the mean gradient; otherwise one a sample
    adaptive: bool = True  # the rate grows after a better epoch; a worse one is undone and cuts it
    clamp: float = 0.01  # a sigmoid output's slope is taken within [clamp, 1 − clamp]
    bound: float = math.inf  # on the size of each weight
    restarts: int = 0  # each shakes the best weights so far, half as hard as the last, and retrains
    seed: int = 0


DEFAULT = Training()


def train(net: BP, inputs: ArrayLike, targets: ArrayLike, training: Training = DEFAULT) -> float:
    """Train `net` in place. Returns its mean squared error."""
    x, y = pairs(inputs, targets, net.sizes[0], net.sizes[-1])
    rng = np.random.default_rng(training.seed)
    best, least = net.weights.copy(), math.inf
    for restart in range(training.restarts + 1):
        if restart:
            net.weights[:] = best + rng.normal(0, 2.0 ** (2 - restart), len(best))
        _descend(net, x, y, training, rng)
        if (error := _error(net, x, y)) < least:
            best, least = net.weights.copy(), error
    net.weights[:] = best
    if least == math.inf:
        raise ValueError(f"Training diverged at rate {training.rate}. Lower it or scale the data.")
    return least


def grow(
    net: BP,
    inputs: ArrayLike,
    targets: ArrayLike,
    training: Training = DEFAULT,
    *,
    gain: float = 0.1,
    goal: float = 1e-4,
    most: int = 64,
) -> BP:
    """A trained copy whose last hidden layer grew a unit at a time.

    It stops at a mean squared error of `goal`, at `most` units, or when two more units fail to cut
    the error by the share `gain`.
    """
    rng = np.random.default_rng(training.seed)
    best = trial = _rebuilt(net, *_last_layers(net))
    least = train(best, inputs, targets, training)
    while least > goal and trial.sizes[-2] < min(most, best.sizes[-2] + 2):
        incoming, outgoing = _last_layers(trial)
        unit = rng.normal(0, 1, incoming.shape[1])
        trial = _rebuilt(trial, np.vstack([incoming, unit]), np.insert(outgoing, -1, 0.0, axis=1))
        if (error := train(trial, inputs, targets, training)) < (1 - gain) * least:
            best, least = trial, error
    return best


def prune(
    net: BP, inputs: ArrayLike, targets: ArrayLike, training: Training = DEFAULT, *, goal: float
) -> BP:
    """A copy without the last hidden layer's spare units, retrained after each removal.

    The next to go is the one that the others imitate best, and they take over its outgoing weights.
    It stops before the mean squared error would pass `goal`.
    """
    net = _rebuilt(net, *_last_layers(net))
    while (units := net.sizes[-2]) > 1:
        incoming, outgoing = _last_layers(net)
        hidden = bp.activities(net, inputs)[:, -net.sizes[-1] - units : -net.sizes[-1]]
        hidden = np.column_stack([hidden, np.full(len(hidden), net.bias)])
        wanted = hidden @ outgoing.T
        others = [np.delete(hidden, unit, axis=1) for unit in range(units)]
        fits = [np.linalg.lstsq(rest, wanted, rcond=1e-4)[0] for rest in others]
        spare = np.argmin([np.var(h @ w - wanted) for h, w in zip(others, fits, strict=True)])
        trial = _rebuilt(net, np.delete(incoming, spare, axis=0), fits[spare].T)
        if train(trial, inputs, targets, training) > goal:
            break
        net = trial
    return net


def _last_layers(net: BP) -> list[Array]:
    if len(net.sizes) < 3:
        raise ValueError("Growing and pruning need a hidden layer.")
    return bp.layers(net)[-2:]


def _rebuilt(net: BP, incoming: Array, outgoing: Array) -> BP:
    """A copy with other weights into and out of its last hidden layer."""
    sizes = [*net.sizes[:-2], len(incoming), net.sizes[-1]]
    copy = bp.network(sizes, Output(net.hidden), Output(net.output), bias=bool(net.bias))
    copy.weights[:] = np.concatenate([*bp.layers(net)[:-2], incoming, outgoing], axis=None)
    return copy


def _error(net: BP, x: Array, y: Array) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.mean((bp.predict(net, x) - y) ** 2))


def _descend(net: BP, x: Array, y: Array, training: Training, rng: np.random.Generator) -> None:
    rate, error = training.rate, _error(net, x, y)
    size = len(x) if training.batch else 1
    net.change[:] = 0.0
    for momentum in np.linspace(training.momentum, training.final_momentum, training.epochs):
        before, order = net.weights.copy(), rng.permutation(len(x))
        _epoch(net, x[order], y[order], size, rate, momentum, training.clamp, training.bound)
        if not training.adaptive:
            continue
        if (after := _error(net, x, y)) <= 1.04 * error:
            rate, error = rate * (1.05 if after < error else 1.0), after
        else:
            net.weights[:], net.change[:], rate = before, 0.0, rate * 0.7


@compiled
def _epoch(
    net: BP, x: Array, y: Array, size: int, rate: float, momentum: float, clamp: float, bound: float
) -> None:
    total, error = np.zeros(len(net.weights)), np.zeros(y.shape[1])
    for k in range(len(x)):
        outputs = forward(net, x[k])
        for i in range(len(error)):
            error[i] = outputs[i] - y[k, i]
            if net.output == Output.SIGMOID:  # `backward` takes the slope from this view
                outputs[i] = clip(outputs[i], clamp, 1.0 - clamp)
        backward(net, error)
        for i in range(len(total)):
            total[i] += net.gradient[i]
        if (k + 1) % size == 0:
            descend(net.weights, net.change, total, rate / size, momentum, bound)
            total.fill(0.0)

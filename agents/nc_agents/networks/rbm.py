"""The restricted Boltzmann machine, and the deep belief network that stacks several."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from nc_agents.networks import bp
from nc_agents.networks.neuron import Output
from nc_agents.networks.samples import rows
from nc_envs.arrays import Array


class RBM:
    """0/1 hidden units over 0/1 visible units, or over real ones of unit variance if `gaussian`."""

    def __init__(self, visible: int, hidden: int, gaussian: bool = False, seed: int = 0) -> None:
        self.gaussian, self.random = gaussian, np.random.default_rng(seed)
        self.weights = self.random.normal(0, 0.1, (hidden, visible))
        self.visible_bias, self.hidden_bias = np.zeros(visible), np.zeros(hidden)

    def up(self, visible: Array) -> Array:
        """The probability that each hidden unit is on."""
        return expit(visible @ self.weights.T + self.hidden_bias)

    def down(self, hidden: Array) -> Array:
        """The mean of each visible unit."""
        v = hidden @ self.weights + self.visible_bias
        return v if self.gaussian else expit(v)

    def contrast(self, data: Array, rate: float) -> None:
        """One-step contrastive divergence: ΔW = η (⟨hv⟩ of the data − ⟨hv⟩ reconstructed)."""
        hidden = self.up(data)
        dream = self.down(self.random.random(hidden.shape) < hidden)
        echo, shares = self.up(dream), np.full(len(data), rate / len(data))
        self.weights += rate / len(data) * (hidden.T @ data - echo.T @ dream)
        self.visible_bias += shares @ (data - dream)
        self.hidden_bias += shares @ (hidden - echo)

    def train(self, inputs: ArrayLike, steps: int = 1000, batch: int = 64) -> float:
        """Learn from random batches. Returns the mean squared error of reconstruction."""
        data = rows(inputs, self.weights.shape[1])
        for chosen in self.random.integers(len(data), size=(steps, batch)):
            self.contrast(data[chosen], 0.01 if self.gaussian else 0.2)
        return float(((self.down(self.up(data)) - data) ** 2).mean())


def deep_belief(
    inputs: ArrayLike, hidden: Sequence[int], gaussian: bool = False, seed: int = 0
) -> list[RBM]:
    """Machines trained one after another, each on the hidden activity of the one below."""
    data, stack = rows(inputs), []
    for level, units in enumerate(hidden):
        machine = RBM(data.shape[1], units, gaussian and not level, seed + level)
        machine.train(data)
        data = machine.up(data)
        stack.append(machine)
    return stack


def pretrain(net: bp.BP, inputs: ArrayLike, gaussian: bool = True, seed: int = 0) -> list[RBM]:
    """Give a tanh network's hidden layers the weights of a deep belief network, to be fine-tuned.

    Each unit then outputs 2p − 1, where p is its probability in the belief network.
    """
    if net.hidden != Output.TANH or not net.bias:
        raise ValueError("Pre-training needs a network with tanh hidden units and biases.")
    stack = deep_belief(rows(inputs, net.sizes[0]), net.sizes[1:-1].tolist(), gaussian, seed)
    for level, (machine, layer) in enumerate(zip(stack, bp.layers(net), strict=False)):
        weights, bias = machine.weights, machine.hidden_bias
        if level:
            weights, bias = weights / 2, bias + weights.sum(axis=1) / 2
        layer[:] = np.column_stack([weights, bias]) / 2
    return stack

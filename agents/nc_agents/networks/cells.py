"""Running a trained `recurrent.Recurrent` sample by sample, compiled and without torch.

`shape` is (inputs, units, outputs, layers, gates), with 1 gate for an RNN and 4 for an LSTM.
The state holds every layer's h, then for an LSTM every layer's c.
"""

import numpy as np

from nc_agents.networks.neuron import sigmoid, tanh
from nc_envs.arrays import Array
from nc_envs.compiled import compiled, inlined, jitable


@inlined
def _sum(weights: Array, w: int, x: Array, first: int, count: int) -> float:
    total = 0.0
    for j in range(count):
        total += weights[np.uintp(w + j)] * x[np.uintp(first + j)]
    return total


@jitable
def step(shape: Array, weights: Array, state: Array, x: Array, gates: Array) -> None:
    """Move the state on by one input. `gates` is room for 4 · units numbers."""
    inputs, n, layers, w = shape[0], shape[1], shape[3], 0
    for layer in range(layers):
        m, h, c = n if layer else inputs, layer * n, (layers + layer) * n
        for g in range(shape[4] * n):
            below = _sum(weights, w, state, h - n, n) if layer else _sum(weights, w, x, 0, m)
            gates[g] = below + _sum(weights, w + m, state, h, n) + weights[w + m + n]
            w += m + n + 1
        for i in range(n):
            if shape[4] == 1:
                state[h + i] = tanh(gates[i])
            else:
                kept = sigmoid(gates[n + i]) * state[c + i]
                state[c + i] = kept + sigmoid(gates[i]) * tanh(gates[2 * n + i])
                state[h + i] = sigmoid(gates[3 * n + i]) * tanh(state[c + i])


@jitable
def read(shape: Array, weights: Array, state: Array, output: int) -> float:
    """One output, from the top layer."""
    n = shape[1]
    w = len(weights) - (shape[2] - output) * (n + 1)
    return _sum(weights, w, state, (shape[3] - 1) * n, n) + weights[w + n]


@compiled
def run(shape: Array, weights: Array, state: Array, inputs: Array) -> Array:
    """The state after each input."""
    states, gates = np.empty((len(inputs), len(state))), np.empty(4 * shape[1])
    state = state.copy()
    for k in range(len(inputs)):
        step(shape, weights, state, inputs[k], gates)
        for i in range(len(state)):
            states[k, i] = state[i]
    return states


def both_ways(shape: Array, weights: Array, inputs: Array) -> Array:
    """The outputs of a one-layer bidirectional RNN at each row of a sequence."""
    m, n, outputs = shape[:3]
    onward, back, readout = np.split(weights, [n * (m + n + 1), 2 * n * (m + n + 1)])
    ahead = run(shape, onward, np.zeros(n), np.ascontiguousarray(inputs))
    behind = run(shape, back, np.zeros(n), inputs[::-1].copy())[::-1]
    return np.column_stack([ahead, behind, np.ones(len(inputs))]) @ readout.reshape(outputs, -1).T

"""The controller network of the model-based agents: from a state and what is wanted, to inputs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nc_agents.control.adaptation import adapt, length
from nc_agents.control.twin.model import CONTEXTS, Shape
from nc_agents.networks import bp
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined, jitable
from nc_envs.tracking.layout import Layout
from nc_envs.tracking.observation import wrap


def memory(
    layout: Layout, rows: int, hidden: Sequence[int], informed: bool = False
) -> dict[str, Any]:
    """For a network that sees `rows` wanted samples, and the contexts if it is `informed`."""
    shape, outputs = Shape.of(layout), len(layout.output_names)
    size = shape.states + rows * outputs + informed * shape.signals * (CONTEXTS + 1)
    net = bp.network([size, *hidden, shape.inputs])
    bp.layers(net)[-1][:] *= 0.01
    vectors = dict.fromkeys(("u", "correction", "direction"), np.zeros(shape.inputs))
    return {"net": net, "inputs": np.zeros(size), "wanted": np.zeros((rows, outputs)), **vectors}


@inlined
def magnifier(model: Record, output: int) -> float:
    """A slow output's errors are shown larger."""
    return 1 / clip(3 * model.spread[len(model.turns) + output], 0.2, 1.0)


@jitable
def show(model: Record, x: Array, wanted: Array, context: Array, inputs: Array) -> None:
    """The network's inputs: the state, the first wanted move, the later ones, and the contexts."""
    at = len(model.centre)
    for i in range(at):
        inputs[i] = (x[i] - model.centre[i]) / model.spread[i]
    for j in range(wanted.shape[1]):
        if model.turns[j]:
            inputs[j] = math.sin(x[j] * math.tau / model.turns[j])
    for row in range(len(wanted)):
        for j in range(wanted.shape[1]):
            move = wrap(wanted[row, j] - (wanted[row - 1, j] if row else x[j]), model.turns[j])
            inputs[at], at = move * magnifier(model, j), at + 1
    for i in range(len(inputs) - at):
        inputs[at + i] = 0.2 * context[i // (CONTEXTS + 1), i % (CONTEXTS + 1)]


@inlined
def unshow(model: Record, x: Array, outputs: int, by_inputs: Array, blame: Array) -> None:
    """Add to `blame` the derivative by x of a cost, from its derivative by `show`'s inputs."""
    for i in range(len(model.centre)):
        if i < outputs and model.turns[i]:
            rate = math.tau / model.turns[i]
            blame[i] += by_inputs[i] * rate * math.cos(x[i] * rate)
        else:
            blame[i] += by_inputs[i] / model.spread[i]
    for j in range(outputs):
        blame[j] -= by_inputs[len(model.centre) + j] * magnifier(model, j)


@jitable
def decide(model: Record, state: Record, x: Array) -> None:
    """Set `state.u` to the network's answer at x, for `state.wanted`."""
    show(model, x, state.wanted, state.context, state.inputs)
    answer = bp.forward(state.net, state.inputs)
    for j in range(len(state.u)):
        state.u[j] = clip(answer[j], -1.0, 1.0)


@jitable
def correct(gains: Record, state: Record) -> None:
    """A guarded step of the weights, which moves the last answer toward `state.correction` more."""
    size = math.sqrt(length(state.correction))
    if gains.rate and size > 0:
        for j in range(len(state.correction)):
            state.direction[j] = state.correction[j] / size
        bp.backward(state.net, state.direction)
        adapt(state.net, gains.net, gains, size, 1.0)


@inlined
def emit(state: Record, action: Array, blend: float) -> None:
    """Go the share `blend` of the way from the last action to `state.u`."""
    for j in range(len(action)):
        wanted = state.queue[0, j] + blend * (state.u[j] - state.queue[0, j])
        if not math.isnan(wanted):
            action[j] = clip(wanted, -1.0, 1.0)

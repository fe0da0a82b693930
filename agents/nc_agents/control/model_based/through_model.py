"""Training a controller network for long-run cost, by backpropagation through the twin in time."""

import math
from typing import NamedTuple

import numpy as np

from nc_agents.control.model_based.actor import show, unshow
from nc_agents.control.twin.model import INPUTS_KEPT, advance, by_input, fold, retreat
from nc_agents.control.twin.twin import Twin
from nc_agents.networks import bp
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, compiled, inlined
from nc_envs.tracking.observation import wrap

ROWS, STEPS = 16, 24  # of the trajectories behind each update
RATE = 0.01
FENCE = 3.0  # the cost of each unit by which a sensor passes all that the twin has seen of it


class Batch(NamedTuple):
    x: Array  # (rows, states), which `gradients` moves on to the end
    contexts: Array  # (rows, signals, contexts)
    references: Array  # (rows, steps + preview, outputs), from the first that an action can meet
    noise: Array  # (rows, steps, signals)
    preview: int  # the references that the network sees
    knee: float  # errors are charged as √(e² + knee²): by size above it, and by square below


def train(
    state: Array, twin: Twin, references: Array, knee: float, updates: int, rng: np.random.Generator
) -> Array:
    """The weights of `state["net"]` after so many Adam steps, on windows of a long reference.

    Most trajectories go on from where the last update left them. Plants are drawn from the twin's
    variants, and some from beyond them, so that the network copes with drift.
    """
    state, model = state[None].copy(), twin.model
    weights, preview = state["net"]["weights"][0], state["wanted"].shape[1]
    mean, square = np.zeros((2, len(weights)))
    x, contexts = np.empty((ROWS, twin.states.shape[1])), np.empty((ROWS, *twin.contexts.shape[1:]))
    at, fresh, each = np.zeros(ROWS, int), np.ones(ROWS, bool), np.empty((ROWS, len(weights)))
    for update in range(1, updates + 1):
        count = int(fresh.sum())
        x[fresh] = twin.states[rng.integers(len(twin.states), size=count)]
        at[fresh] = rng.integers(len(references), size=count)
        drawn = twin.contexts[rng.integers(len(twin.contexts), size=count)]
        contexts[fresh] = (drawn + rng.normal(0, 0.4, drawn.shape)) * (
            1 + 2 * rng.random((count, 1, 1)) ** 4
        )
        window = references[(at[:, None] + np.arange(STEPS + preview)) % len(references)]
        noise = model["noise"] * rng.normal(0, 0.7, (ROWS, STEPS, contexts.shape[1]))
        costs = gradients(model, state, Batch(x, contexts, window, noise, preview, knee), each)
        sizes = np.sqrt(np.einsum("ij,ij->i", each, each))
        gradient = np.minimum(1, 2 * sizes.mean() / (sizes + 1e-12)) @ each
        gradient /= np.sqrt(gradient @ gradient) + 1e-12
        mean += 0.1 * (gradient - mean)
        square += max(0.01, 1 / update) * (gradient**2 - square)
        weights -= RATE * (1 - update / (updates + 1)) * mean / (np.sqrt(square) + 1e-4)
        at, fresh = at + STEPS, (rng.random(ROWS) < 0.2) | ~(costs < STEPS)
    return weights


def _gradients(models: Array, states: Array, batch: Batch, each: Array) -> Array:
    """Each trajectory's cost, and in `each` its gradient by the network's weights."""
    model, state, (rows, steps, signals) = models[0], states[0], batch.noise.shape
    net, outputs = state.net, batch.references.shape[2]
    path, tape = np.empty((steps + 1, len(state.x))), np.empty((steps, len(state.work)))
    activity, costs = np.empty((steps, len(net.activity))), np.zeros(rows)
    blame, slopes = np.empty(len(state.x)), np.empty(len(state.work))
    for row in range(rows):
        x, references = batch.x[row], batch.references[row]
        fold(model, batch.contexts[row], state.weights)
        _copy(x, path[0])
        for k in range(steps):
            show(model, x, references[k : k + batch.preview], batch.contexts[row], state.inputs)
            answer = bp.forward(net, state.inputs)
            for j in range(len(state.u)):
                state.u[j] = clip(answer[j], -1.0, 1.0)
            _copy(net.activity, activity[k])
            advance(model, state.weights, x, state.u, tape[k])
            for j in range(signals):
                far = 1e9 if model.turns[j] else 10.0
                x[j] = clip(x[j] + batch.noise[row, k, j], -far, far)
                x[signals + j] = x[j] - path[k, j]
            _copy(x, path[k + 1])
        blame[:], each[row] = 0.0, 0.0
        for k in range(steps - 1, -1, -1):
            costs[row] += _charge(model, path[k + 1], references[k], batch.knee, blame)
            retreat(model, state.weights, tape[k], blame, slopes)
            _copy(activity[k], net.activity)
            for j in range(len(state.u)):
                answer_j = net.activity[len(net.activity) - len(state.u) + j]
                slope = by_input(model, slopes, j)
                state.direction[j] = slope if abs(answer_j) < 1 or slope * answer_j > 0 else 0.0
            unshow(model, path[k], outputs, bp.backward(net, state.direction), blame)
            for i in range(len(net.gradient)):
                each[row, i] += net.gradient[i]
    return costs


gradients = compiled(_gradients, fastmath={"reassoc", "contract"})


@inlined
def _charge(model: Record, x: Array, reference: Array, knee: float, blame: Array) -> float:
    """The cost of the step that reached x. Its derivative by x is added to `blame`."""
    cost, inputs = 0.0, len(model.rest)
    for j in range(len(reference)):
        error = wrap(x[j] - reference[j], model.turns[j])
        size = math.sqrt(error**2 + knee**2)
        cost += size / len(reference)
        blame[j] += error / size / len(reference)
    for j in range(len(reference), len(model.turns)):
        excess = x[j] - clip(x[j], model.seen[0, j], model.seen[1, j])
        cost += FENCE * abs(excess) / len(reference)
        blame[j] += FENCE * np.sign(excess) / len(reference)
    for j in range(len(x) - INPUTS_KEPT * inputs, len(x) - (INPUTS_KEPT - 1) * inputs):
        move = x[j] - x[j + inputs]
        size, weight = math.sqrt(move**2 + 1e-4), model.effort[0] / inputs
        cost += weight * size
        blame[j] += weight * move / size
        blame[j + inputs] -= weight * move / size
    return cost


@inlined
def _copy(source: Array, into: Array) -> None:
    for i in range(len(into)):
        into[i] = source[i]

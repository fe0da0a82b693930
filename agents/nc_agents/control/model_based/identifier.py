"""The model in the loop: it follows the plant, adapts its contexts, and looks past dead time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.regulator import tuned
from nc_agents.control.twin.model import (
    CONTEXTS,
    INPUTS_KEPT,
    Shape,
    advance,
    features,
    fold,
    put,
    read,
    shift,
    youth,
)
from nc_agents.networks.descent import least_squares
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined, jitable
from nc_envs.tracking.observation import wrap

WIDEST = 100.0  # the variance of a context that nothing has told of for long


@dataclass(frozen=True)
class Wandering:
    """
    Attributes:
        adapt: Whether the model goes on adapting within each episode.
        wander: How far the filter expects a context to move in a sample, in its usual spreads.
        bias_wander: The same for the bias, which takes up loads and what the model lacks.
        smoothing: How far a measurement is drawn toward its prediction, against noise.
    """

    adapt: bool = True
    wander: float | None = tuned(0.008, 0.001, 1)
    bias_wander: float | None = tuned(0.03, 0.003, 3)
    smoothing: float | None = tuned(0.55, 0, 0.95)


def memory(shape: Shape) -> dict[str, Any]:
    terms = CONTEXTS + 1
    return {
        "started": 0.0,
        "x": np.zeros(shape.states),  # as measured
        "ahead": np.zeros(shape.states),  # when the next action will begin to act
        "queue": np.zeros((shape.lag + 1, shape.inputs)),  # the last actions, newest first
        "context": np.zeros((shape.signals, terms)),
        "covariance": np.tile(np.eye(terms), (shape.signals, 1, 1)),
        "weights": np.zeros((shape.signals, shape.width + shape.units)),  # folded
        "work": np.zeros(shape.work),
        "variance": np.ones(shape.signals),  # of the noise, beside that in the fit
        **dict.fromkeys(("miss", "lean"), np.zeros(shape.signals)),
        **dict.fromkeys(("basis", "scratch"), np.zeros(terms)),
    }


@inlined
def measured(seen: Record, signal: int) -> float:
    outputs = seen.outputs.shape[1]
    return seen.outputs[0, signal] if signal < outputs else seen.sensors[0, signal - outputs]


@inlined
def reference(seen: Record, state: Record, steps: int, output: int) -> float:
    """The reference `steps` after the next action begins to act."""
    return seen.reference[min(len(state.queue) - 1 + steps, len(seen.reference) - 1), output]


@jitable
def follow(seen: Record, model: Record, gains: Record, state: Record) -> None:
    """Take in an observation: bring `state.x`, the contexts and the folded weights up to date."""
    queue, acted, x = state.queue, state.queue[-1], state.x
    for i in range(len(queue) - 1, -1, -1):
        for j in range(len(acted)):
            queue[i, j] = queue[i - 1, j] if i and state.started else seen.inputs[0, j]
    if not state.started:
        _begin(seen, model, state)
        return
    adapting = gains.wander + gains.bias_wander > 0
    if adapting or gains.smoothing:
        features(model, x, acted, state.work)
    shift(model, x, acted)
    for j in range(len(model.turns)):
        change = wrap(measured(seen, j) - x[j], model.turns[j])
        if adapting or gains.smoothing:
            miss = change - read(model, j, state.weights[j], state.work)
            surprise = _assess(state, j, miss / model.noise[j])
            if adapting:
                _filter(model, gains, state, j, surprise)
            change -= gains.smoothing * miss / surprise
        put(model, x, j, change)
        x[j] = measured(seen, j) + wrap(x[j] - measured(seen, j), model.turns[j])
    if adapting:
        fold(model, state.context, state.weights)


@inlined
def _begin(seen: Record, model: Record, state: Record) -> None:
    """Before its first sample, the plant is taken to have stood still."""
    for _ in range(INPUTS_KEPT):
        shift(model, state.x, state.queue[0])
    for j in range(len(model.turns)):
        state.x[j] = measured(seen, j)
    state.x[youth(model)], state.started = 1.0, True
    fold(model, state.context, state.weights)


@inlined
def _assess(state: Record, j: int, miss: float) -> float:
    """Misses that alternate are noise. Those that lean one way are the surprise returned."""
    jitter = min(0.5 * (miss - state.miss[j]) ** 2, 25 * state.variance[j])
    state.variance[j] = max(state.variance[j] + 0.05 * (jitter - state.variance[j]), 1.0)
    state.miss[j] = miss
    state.lean[j] = 0.7 * state.lean[j] + 0.3 * miss / math.sqrt(state.variance[j])
    return min(1 + state.lean[j] ** 4, 100.0)


@inlined
def _filter(model: Record, gains: Record, state: Record, j: int, surprise: float) -> None:
    """A Kalman step on one signal's contexts."""
    noise, covariance = math.sqrt(state.variance[j]), state.covariance[j]
    for k in range(CONTEXTS + 1):
        wander = gains.wander if k < CONTEXTS else gains.bias_wander
        covariance[k, k] += clip(WIDEST - covariance[k, k], 0.0, (surprise * wander) ** 2)
        effect = read(model, j, model.readout[j, k + 1], state.work)
        state.basis[k] = effect / (noise * model.noise[j])
    least_squares(state.context[j], covariance, state.basis, state.miss[j] / noise, state.scratch)


@jitable
def foresee(model: Record, state: Record, x: Array) -> None:
    """Set `state.ahead` to where the actions that are on their way take x: Smith's predictor."""
    for i in range(len(x)):
        state.ahead[i] = x[i]
    for i in range(len(state.queue) - 2, -1, -1):
        advance(model, state.weights, state.ahead, state.queue[i], state.work)


@inlined
def look(seen: Record, model: Record, gains: Record, state: Record) -> None:
    follow(seen, model, gains, state)
    foresee(model, state, state.x)

"""What the model says that a held input will do, and the change of input that mends an error."""

from typing import Any

import numpy as np

from nc_agents.control.twin.model import Shape, advance, by_input, retreat
from nc_envs.arrays import Record
from nc_envs.compiled import clip, jitable
from nc_envs.tracking.layout import Layout

MAX_SPAN = 16  # samples


def memory(layout: Layout) -> dict[str, Any]:
    shape, outputs = Shape.of(layout), len(layout.output_names)
    return {
        "tape": np.zeros((MAX_SPAN, shape.work)),
        "slopes": np.zeros(shape.work),
        "jacobian": np.zeros((outputs, shape.inputs)),
        "error": np.zeros(outputs),
        **dict.fromkeys(("reached", "blame"), np.zeros(shape.states)),
    }


@jitable
def hold(model: Record, state: Record, span: int) -> None:
    """Hold `state.u` for `span` samples from `state.ahead`: set `reached`, and ∂y/∂u there."""
    for i in range(len(state.ahead)):
        state.reached[i] = state.ahead[i]
    for k in range(span):
        advance(model, state.weights, state.reached, state.u, state.tape[k])
    for o in range(len(state.error)):
        for i in range(len(state.blame)):
            state.blame[i] = i == o
        for j in range(len(state.u)):
            state.jacobian[o, j] = 0.0
        for k in range(span - 1, -1, -1):
            retreat(model, state.weights, state.tape[k], state.blame, state.slopes)
            for j in range(len(state.u)):
                state.jacobian[o, j] += by_input(model, state.slopes, j)


@jitable
def mend(model: Record, state: Record, damping: float, move: float, size: float) -> None:
    """Set `state.correction` to the δ that, within the input limits, minimises

        |error − ∂y/∂u δ|² + damping |δ|² + move |u + δ − last u|² + size |u + δ − rest|².

    A few sweeps of coordinate descent do it. They use up `state.error`.
    """
    step, u = state.correction, state.u
    for j in range(len(u)):
        step[j] = 0.0
    for _ in range(1 if len(u) == 1 else 4):
        for j in range(len(u)):
            at, curvature = u[j] + step[j], damping + move + size + 1e-12
            pull = move * (state.queue[0, j] - at) + size * (model.rest[j] - at) - damping * step[j]
            for o in range(len(state.error)):
                pull += state.jacobian[o, j] * state.error[o]
                curvature += state.jacobian[o, j] ** 2
            change = clip(at + pull / curvature, -1.0, 1.0) - at
            step[j] += change
            for o in range(len(state.error)):
                state.error[o] -= state.jacobian[o, j] * change

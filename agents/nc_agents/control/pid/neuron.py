"""The single-neuron PID: one neuron weighs the three terms, and learns its weights in the loop.

    x = (kp e, ki Σe, kd Δe),   v = 3 Σ wᵢxᵢ / Σ|wᵢ|,   u = U tanh(v / U),   w starts at (1, 1, 1)
    wᵢ ← wᵢ + rate · e(k) · ∂y/∂u · (1 − (u(k−1) / U)²) · xᵢ(k−1)

This is gradient descent on ½e², with the normalisation held constant. It departs from the textbook
law in having the preview, feed-forward, filter and anti-windup of `pid`, and in its guards.
The textbook's U is the input's limit, 1. A higher one spares a linear plant the bend of the tanh.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nc_agents.control.adaptation import Guards, held, length, pace
from nc_agents.control.pid.law import drive, saturate, terms
from nc_agents.control.pid.pid import PID
from nc_agents.control.regulator import tuned
from nc_agents.networks.neuron import tanh
from nc_envs.arrays import Record
from nc_envs.compiled import clip, inlined

DEEP = 3.0  # tanh is saturated beyond this


@inlined
def neuron_law(seen: Record, gains: Record, state: Record) -> float:
    _adapt(seen, gains, state)
    state.x[0], state.x[1], state.x[2], forward = terms(seen, gains, state)
    total, norm = 0.0, 1e-9
    for i in range(3):
        total += state.weights[i] * state.x[i]
        norm += abs(state.weights[i])
    if not state.started:  # the v at which u reaches its limit
        state.deepest = gains.ceiling * min(math.atanh(min(1 / gains.ceiling, 1.0)), DEEP)
    v = saturate(gains, state, forward + 3 * total / norm, state.deepest)
    state.earlier_u, state.u = state.u, gains.ceiling * tanh(v / gains.ceiling)
    return drive(seen, gains, state, gains.limit * state.u)


@inlined
def _adapt(seen: Record, gains: Record, state: Record) -> None:
    """`state` still holds the last step's x, u and y."""
    sensitivity = math.copysign(1.0, gains.unit)
    if gains.sensitivity and abs(state.u - state.earlier_u) > 1e-3:
        slope = (seen.outputs[0, gains.output] - state.y) / (state.u - state.earlier_u)
        sensitivity = clip(slope * abs(gains.unit), -1.0, 1.0)
    step = pace(gains, seen.error[0, gains.output], length(state.x)) * sensitivity
    step *= 1 - (state.u / gains.ceiling) ** 2
    for i in range(3):
        state.change[i] = gains.momentum * state.change[i] + step * state.x[i]
        state.weights[i] = 1 + held(gains, state.weights[i] - 1, state.change[i])


class NeuronPID(PID):
    """A single neuron that adapts a PID's three weights within each episode."""

    @dataclass(frozen=True)
    class Settings(Guards, PID.Settings):
        """
        Attributes:
            sensitivity: ∂y/∂u is its known "sign", or is estimated from "differences".
            ceiling: U, in units of the input's limit.
        """

        sensitivity: Literal["sign", "differences"] = "sign"
        ceiling: float | None = tuned(2.5, 1, 8)

    step, rates, traced = neuron_law, ("rate",), ("weights",)

    def _memory(self) -> dict[str, Any]:
        vectors = {"x": np.zeros(3), "change": np.zeros(3), "weights": np.ones(3)}
        return super()._memory() | dict.fromkeys(("u", "earlier_u", "deepest"), 0.0) | vectors

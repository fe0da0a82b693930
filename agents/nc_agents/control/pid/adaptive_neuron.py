"""The single-neuron adaptive PID in incremental form, with its four learning rules.

    x = (Δe, e, Δ²e),   Δu = 3 Σ wᵢkᵢxᵢ / Σ|wᵢ|,   w starts at (0.1, 0.1, 0.1)

| Rule | Δwᵢ(k) / ηᵢ |
|---|---|
| hebb | u(k−1) xᵢ(k−1) |
| delta | e(k) u(k−1) |
| supervised-hebb | e(k) u(k−1) xᵢ(k−1) |
| improved-hebb | e(k) u(k−1) (e(k) + Δe(k)) |

k is (kp, ki, kd), each a third of the textbook's K, and η is `rate` · (1, 0.875, 1). None of these
rules is a gradient: each changes sign with u. Their guards matter more than any other law's.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nc_agents.control.adaptation import Guards, held, length, pace
from nc_agents.control.pid.law import INCREMENTS, drive, incremental, increments, saturate
from nc_agents.control.pid.pid import PID
from nc_agents.settings import within
from nc_envs.arrays import Record
from nc_envs.compiled import inlined

HEBB, DELTA, SUPERVISED_HEBB, IMPROVED_HEBB = range(4)
START, SHARES = 0.1, (1.0, 0.875, 1.0)


@inlined
def adaptive_neuron_law(seen: Record, gains: Record, state: Record) -> float:
    earlier, power = (state.x[0], state.x[1], state.x[2]), length(state.x)
    forward, error, norm = increments(seen, gains, state), state.x[1], 1e-12
    step = pace(gains, 1.0 if gains.rule == HEBB else error, power)
    step *= state.u * math.copysign(1.0, gains.unit)
    for i in range(3):
        cause = earlier[i]
        if gains.rule == DELTA:
            cause = 1.0
        elif gains.rule == IMPROVED_HEBB:
            cause = error + state.x[0]
        state.change[i] = gains.momentum * state.change[i] + SHARES[i] * step * cause
        state.weights[i] = START + held(gains, state.weights[i] - START, state.change[i])
        norm += abs(state.weights[i])
    for i, gain in enumerate((gains.kp, gains.ki, gains.kd)):
        state.pid[i] = 3 * gain * state.weights[i] / norm
    state.u = saturate(gains, state, incremental(state) + forward, gains.limit)
    return drive(seen, gains, state, state.u)


class AdaptiveNeuronPID(PID):
    """An incremental PID whose neuron learns by a Hebb or delta rule."""

    @dataclass(frozen=True)
    class Settings(Guards, PID.Settings):
        rule: Literal["hebb", "delta", "supervised-hebb", "improved-hebb"] = "supervised-hebb"
        reach: float = within(0.05, 0, math.inf)

    step, rates, traced = adaptive_neuron_law, ("rate",), ("pid", "weights")

    def _memory(self) -> dict[str, Any]:
        vectors = {"pid": np.zeros(3), "change": np.zeros(3), "weights": np.full(3, START)}
        return super()._memory() | INCREMENTS | vectors | {"u": 0.0}

"""The RBF-identifier PID: an RBF network supplies ∂y/∂u for gradient steps on the gains.

    Δu = K · x,   x = (Δe, e, Δ²e),   K = (kp, ki, kd) · (1 + w),   Δw = rate · e · ∂y/∂u · ∂Δu/∂w

The textbook starts every unit alike, so that they stay one unit, and its ∂y/∂u is far off. Here
k-means places them, and they are fitted to the plant's test before the first episode.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nc_agents.control.adaptation import Guards, held, length, pace
from nc_agents.control.pid import predictor
from nc_agents.control.pid.design import Design
from nc_agents.control.pid.law import INCREMENTS, finish, incremental, increments
from nc_agents.control.pid.pid import PID
from nc_agents.control.pid.predictor import predicted
from nc_agents.networks import rbf
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined
from nc_envs.tracking.observation import wrap


@inlined
def rbf_pid_law(seen: Record, gains: Record, state: Record) -> float:
    if gains.rate:
        state.sensitivity = clip(predicted(seen, gains, state, rbf.forward, rbf.backward), -3, 3)
        state.rise = wrap(seen.outputs[0, gains.output] - state.y, gains.turn) * state.started
    step = state.sensitivity * pace(gains, seen.error[0, gains.output], length(state.gradient))
    forward = increments(seen, gains, state)
    for i, gain in enumerate((gains.kp, gains.ki, gains.kd)):
        state.change[i] = gains.momentum * state.change[i] + step * state.gradient[i]
        state.moved[i] = max(held(gains, state.moved[i], state.change[i]), -1.0)
        state.pid[i], state.gradient[i] = gain * (1 + state.moved[i]), gain * state.x[i]
    return finish(seen, gains, state, incremental(state) + forward)


class RBFPID(PID):
    """A PID whose gains descend the error's gradient, with ∂y/∂u from an RBF identifier."""

    @dataclass(frozen=True)
    class Settings(Guards, PID.Settings):
        """
        Attributes:
            hidden: The identifier's units.
        """

        hidden: int = within(10, 2, 32, search=(6, 24))

    step, rates, traced = rbf_pid_law, ("rate",), ("pid", "sensitivity")

    def _memory(self) -> dict[str, Any]:
        vectors = dict.fromkeys(("pid", "moved", "change", "gradient"), np.zeros(3))
        identifier = {"predictor": rbf.network([3, self.settings.hidden, 1])}
        return super()._memory() | INCREMENTS | predictor.STATE | vectors | identifier

    def _initial(self) -> dict[str, Any]:
        return predictor.GAINS | super()._initial()

    def _teach(self, gains: Array, design: Design) -> None:
        for gain in gains:
            net = rbf.network([3, self.settings.hidden, 1])
            rbf.train(net, *predictor.examples(design.runs, gain, self.layout.past_inputs))
            gain["predictor"] = net.weights

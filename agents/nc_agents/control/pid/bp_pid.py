"""The BP-network PID: a network sets the three gains at every sample.

    (Kp, Ki, Kd) = (kp, ki, kd) · (1 + tanh(W₂ tanh(W₁ (r, y, e, 1)))),   Δu = K · (Δe, e, Δ²e)
    Δw = rate · e · ∂y/∂u · ∂Δu/∂w

With kp = ki = kd = ½, the gains run from 0 to 1 as in the textbook. The gain search also shapes W₂,
so the network begins each episode as a gain schedule.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nc_agents.control.adaptation import Guards, adapt
from nc_agents.control.pid import predictor
from nc_agents.control.pid.design import Design
from nc_agents.control.pid.law import INCREMENTS, drive, incremental, increments, saturate
from nc_agents.control.pid.pid import PID
from nc_agents.control.pid.predictor import predicted
from nc_agents.networks import bp, marquardt
from nc_agents.networks.neuron import Output
from nc_agents.settings import within
from nc_envs.arrays import Array, Record
from nc_envs.compiled import clip, inlined
from nc_envs.tracking.observation import wrap

SIGN, DIFFERENCES = 0, 1


@inlined
def bp_pid_law(seen: Record, gains: Record, state: Record) -> float:
    y, error = np.float64(seen.outputs[0, gains.output]), np.float64(seen.error[0, gains.output])
    rise = wrap(y - state.y, gains.turn) if state.started else 0.0
    if gains.rate:
        state.sensitivity = math.copysign(1.0, gains.unit)
        if gains.sensitivity == DIFFERENCES:
            state.sensitivity = np.sign(
                (state.rise if gains.credit else rise) / (state.move + 1e-7)
            )
        elif gains.sensitivity != SIGN:
            state.sensitivity = clip(predicted(seen, gains, state, bp.forward, bp.backward), -2, 2)
        adapt(
            state.net, gains.net, gains, state.error if gains.credit else error, state.sensitivity
        )
    forward, x = increments(seen, gains, state), state.x
    place = (0.0, 0.0) if gains.turn else (state.r, y)
    shares = bp.forward(state.net, (place[0], place[1], state.last_error, 1.0))
    for i, gain in enumerate((gains.kp, gains.ki, gains.kd)):
        state.pid[i] = gain * (1 + shares[i])
    if gains.rate:
        bp.backward(state.net, (gains.kp * x[0], gains.ki * x[1], gains.kd * x[2]))
    u = saturate(gains, state, incremental(state) + forward, gains.limit)
    state.error, state.rise, state.move, state.u = error, rise, u - state.u, u
    return drive(seen, gains, state, u)


class BPPID(PID):
    """A BP network that sets a PID's gains at every sample, and learns in the loop."""

    @dataclass(frozen=True)
    class Settings(Guards, PID.Settings):
        """
        Attributes:
            hidden: The network's hidden units.
            sensitivity: ∂y/∂u is its known "sign", the sign of "differences", or comes from a
                "linear" prediction model or a "network" predictor, each of which learns online.
            credit: An action answers for the "next" error, or as printed for the "same" sample's.
        """

        hidden: int = within(5, 1, 64, search=(3, 8))
        sensitivity: Literal["sign", "differences", "linear", "network"] = "sign"
        credit: Literal["next", "same"] = "next"

    step, rates, traced = bp_pid_law, ("rate",), ("pid", "net")

    def _memory(self) -> dict[str, Any]:
        net = bp.network([4, self.settings.hidden, 3], output=Output.TANH, bias=False)
        inner, outer = bp.layers(net)
        inner *= 2
        outer[:] = 0.0
        own = {"net": net, "predictor": self._predictor(), "pid": np.zeros(3)}
        own |= dict.fromkeys(("error", "move", "u"), 0.0)
        return super()._memory() | INCREMENTS | predictor.STATE | own

    def _predictor(self) -> bp.BP:
        return bp.network([3, 6, 1] if self.settings.sensitivity == "network" else [3, 1])

    def _initial(self) -> dict[str, Any]:
        return predictor.GAINS | super()._initial()

    def _shaped(self) -> dict[str, Array]:
        hidden = self.settings.hidden
        return {"net": 5 * hidden + np.arange(3 * (hidden + 1)).reshape(3, -1)[:, :-1].ravel()}

    def _teach(self, gains: Array, design: Design) -> None:
        for gain in gains if self.settings.sensitivity in ("linear", "network") else ():
            net, pairs = (
                self._predictor(),
                predictor.examples(design.runs, gain, self.layout.past_inputs),
            )
            marquardt.train(net, *pairs)
            gain["predictor"] = net.weights
